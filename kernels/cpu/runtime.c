/* Host memory. Kernels finish before they return, so there is nothing to wait for. */
#include "cpu.h"
#include "kernels/base/host_memory.h"
#include "parallel.h"

#include <stdlib.h>
#include <string.h>

static void close_device(shard_device *device) { free(device->state); }

/* Set-up is mostly page faults unless large blocks get huge pages. */
static shard_status allocate(shard_device *device, shard_space space, size_t bytes, void **out) {
    (void)device;
    (void)space;
    const bool huge = bytes >= SHARD_HUGE_PAGE_BYTES;
    if (posix_memalign(out, huge ? SHARD_HUGE_PAGE_BYTES : CACHE_LINE_BYTES, bytes) != 0) {
        *out = NULL;
        return SHARD_ERR_MEMORY;
    }
    if (huge) shard_ask_for_huge_pages(*out, bytes);
    return SHARD_OK;
}

static void release(shard_device *device, shard_space space, void *memory) {
    (void)device;
    (void)space;
    free(memory);
}

static size_t available(shard_device *device) {
    (void)device;
    return shard_host_available();
}

/* A copy, or a fill if `from` is NULL. */
typedef struct {
    char *to;
    const char *from;
    int byte;
    int64_t bytes;
} write_job;

static void write_part(void *argument, int part, int parts) {
    const write_job *job = argument;
    const shard_range share = shard_share(job->bytes, part, parts);
    const size_t bytes = (size_t)(share.end - share.begin);
    if (job->from) memcpy(job->to + share.begin, job->from + share.begin, bytes);
    else memset(job->to + share.begin, job->byte, bytes);
}

static shard_status write_bytes(const shard_device *device, write_job job) {
    if (job.bytes > 0 && job.to != job.from) shard_run_parts(write_part, &job, shard_parts_for(device, job.bytes));
    return SHARD_OK;
}

static shard_status copy(shard_device *device, shard_copy_direction direction, void *to, const void *from,
                         size_t bytes) {
    (void)direction;
    return write_bytes(device, (write_job){.to = to, .from = from, .bytes = (int64_t)bytes});
}

static shard_status fill(shard_device *device, void *memory, int byte, size_t bytes) {
    return write_bytes(device, (write_job){.to = memory, .byte = byte, .bytes = (int64_t)bytes});
}

static shard_status wait_for_nothing(shard_device *device) {
    (void)device;
    return SHARD_OK;
}

void shard_cpu_add_runtime(shard_kernels *kernels) {
    kernels->runtime = (shard_runtime_kernels){.close = close_device,
                                               .allocate = allocate,
                                               .release = release,
                                               .available = available,
                                               .copy = copy,
                                               .fill = fill,
                                               .wait = wait_for_nothing};
}
