#include "buffer.h"

#include <stdlib.h>
#include <string.h>

static shard_status out_of_memory(const char *where, int64_t count, size_t element_bytes) {
    return SHARD_FAIL(SHARD_ERR_MEMORY, "out of %s memory: cannot allocate %.6g MB", where,
                      (double)count * (double)element_bytes / 1e6);
}

static bool byte_count(int64_t count, size_t element_bytes, size_t *bytes) {
    return count >= 0 && !__builtin_mul_overflow((size_t)count, element_bytes, bytes) && *bytes <= PTRDIFF_MAX;
}

static bool from_caller(const shard_device *device, shard_space space) {
    return space == SHARD_SPACE_POOL && device->allocator.allocate;
}

shard_status shard_buffer_alloc_in(shard_device *device, shard_space space, int64_t count, size_t element_bytes,
                                   shard_buffer *buffer) {
    shard_buffer_free(buffer);
    const char *where = device->backend == SHARD_BACKEND_GPU && space != SHARD_SPACE_PINNED ? "GPU" : "host";
    size_t bytes = 0;
    if (!byte_count(count, element_bytes, &bytes)) return out_of_memory(where, count, element_bytes);
    if (bytes == 0) return SHARD_OK;
    void *data = NULL;
    if (from_caller(device, space)) {
        data = device->allocator.allocate(device->allocator.user, bytes, device->stream);
    } else {
        const shard_status status = device->kernels.runtime.allocate(device, space, bytes, &data);
        if (status != SHARD_OK && status != SHARD_ERR_MEMORY) return status;
    }
    if (!data) return out_of_memory(where, count, element_bytes);
    *buffer = (shard_buffer){data, bytes, device, space};
    device->bytes_in_use += bytes;
    if (device->bytes_in_use > device->peak_bytes) device->peak_bytes = device->bytes_in_use;
    return SHARD_OK;
}

shard_status shard_buffer_alloc(shard_device *device, int64_t count, size_t element_bytes, shard_buffer *buffer) {
    return shard_buffer_alloc_in(device, SHARD_SPACE_POOL, count, element_bytes, buffer);
}

shard_status shard_buffer_clone(shard_device *device, shard_memory where, const void *from, int64_t count,
                                size_t element_bytes, shard_buffer *buffer) {
    SHARD_CHECK(shard_buffer_alloc(device, count, element_bytes, buffer));
    const shard_status status = shard_copy_in(device, buffer->data, where, from, buffer->bytes);
    if (status != SHARD_OK) shard_buffer_free(buffer);
    return status;
}

void shard_buffer_free(shard_buffer *buffer) {
    shard_device *device = buffer->device;
    if (!buffer->data) return;
    if (!device) free(buffer->data);
    else if (from_caller(device, buffer->space))
        device->allocator.release(device->allocator.user, buffer->data, device->stream);
    else device->kernels.runtime.release(device, buffer->space, buffer->data);
    if (device) device->bytes_in_use -= buffer->bytes;
    *buffer = (shard_buffer){0};
}

shard_status shard_copy_async(shard_device *device, shard_copy_direction direction, void *to, const void *from,
                              size_t bytes) {
    if (bytes == 0) return SHARD_OK;
    if (device->backend == SHARD_BACKEND_GPU && direction != SHARD_COPY_WITHIN) device->bytes_transferred += bytes;
    return device->kernels.runtime.copy(device, direction, to, from, bytes);
}

shard_status shard_copy_in(shard_device *device, void *to, shard_memory where, const void *from, size_t bytes) {
    if (where == SHARD_MEMORY_BACKEND) return shard_copy_async(device, SHARD_COPY_WITHIN, to, from, bytes);
    SHARD_CHECK(shard_copy_async(device, SHARD_COPY_UP, to, from, bytes));
    return device->kernels.runtime.wait(device);
}

shard_status shard_copy_out(shard_device *device, shard_memory where, void *to, const void *from, size_t bytes) {
    if (where == SHARD_MEMORY_BACKEND) return shard_copy_async(device, SHARD_COPY_WITHIN, to, from, bytes);
    SHARD_CHECK(shard_copy_async(device, SHARD_COPY_DOWN, to, from, bytes));
    return device->kernels.runtime.wait(device);
}

int64_t *shard_total_place(const shard_device *device, shard_memory where, int64_t *total) {
    return total && where == SHARD_MEMORY_HOST && device->mailbox ? device->mailbox : total;
}

shard_status shard_total_deliver(shard_device *device, shard_memory where, int64_t *total) {
    const int64_t *place = shard_total_place(device, where, total);
    if (place == total) return SHARD_OK;
    SHARD_CHECK(device->kernels.runtime.wait(device));
    device->bytes_transferred += sizeof *total;
    *total = *place;
    return SHARD_OK;
}

shard_status shard_host_alloc(int64_t count, size_t element_bytes, void *out) {
    size_t bytes = 0;
    void *data = byte_count(count, element_bytes, &bytes) ? calloc(bytes ? bytes : 1, 1) : NULL;
    memcpy(out, (const void *)&data, sizeof data);
    return data ? SHARD_OK : out_of_memory("host", count, element_bytes);
}

shard_status shard_host_resize(int64_t count, size_t element_bytes, void *in_out) {
    size_t bytes = 0;
    void *data = NULL;
    memcpy((void *)&data, in_out, sizeof data);
    void *resized = byte_count(count, element_bytes, &bytes) ? realloc(data, bytes ? bytes : 1) : NULL;
    if (!resized) return out_of_memory("host", count, element_bytes);
    memcpy(in_out, (const void *)&resized, sizeof resized);
    return SHARD_OK;
}
