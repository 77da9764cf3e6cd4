/* Splits work over a device's threads. The split depends only on the size of the work and on device->threads, never on
 * how many threads OpenMP grants, so results repeat bit for bit. */
#ifndef SHARD_CPU_PARALLEL_H
#define SHARD_CPU_PARALLEL_H

#include "kernels/table/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SHARD_MAX_PARTS = 256, /* so that one result for each part fits on the stack */
    SHARD_MIN_PART_BYTES = 1 << 17
};

typedef struct {
    int64_t begin, end;
} shard_range;

/* Does part number `part` of a job. Parts may run in any order, together or one after another. */
typedef void shard_task(void *job, int part, int parts);

SHARD_INLINE int64_t shard_min(int64_t a, int64_t b) { return a < b ? a : b; }
SHARD_INLINE int64_t shard_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* How many parts are worth their threads, for a job that touches about `bytes` of memory. At least 1. */
SHARD_INLINE int shard_parts_for(const shard_device *device, int64_t bytes) {
    return (int)shard_max(1, shard_min(device->threads, bytes / SHARD_MIN_PART_BYTES));
}

/* The same for a job on about `count` of a matrix's entries, each with its index. */
SHARD_INLINE int shard_parts_for_entries(const shard_device *device, int64_t count) {
    return shard_parts_for(device, count * (int64_t)(sizeof(double) + sizeof(int32_t)));
}

/* An even share of [0, count). */
SHARD_INLINE shard_range shard_share(int64_t count, int part, int parts) {
    const int64_t each = count / parts, extra = count % parts, begin = part * each + shard_min(part, extra);
    const shard_range share = {begin, begin + each + (part < extra)};
    return share;
}

/* A share of a matrix's rows, even in rows plus entries. */
shard_range shard_share_rows(const shard_csr_view *a, int part, int parts);

/* Runs every part, and returns when all are done. One part is a plain call. */
void shard_run_parts(shard_task *task, void *job, int parts);

#ifdef __cplusplus
}
#endif

#endif
