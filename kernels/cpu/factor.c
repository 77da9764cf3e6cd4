/* ILU(0) and IC(0), row by row in the order of the lower triangle's schedule.
 *
 * A thread spreads its row over a dense window, where the rows above find its entries by column without a search. The
 * window wraps around, and is as long as the matrix's band is wide. */
#include "schedule.h"
#include "values.h"

#include <string.h>

typedef struct {
    const shard_cpu_schedule *schedule;
    const shard_factor_args *args;
    void *windows;         /* one for each thread, starting as zeros */
    int64_t window_length; /* a power of two */
    int64_t failed_row;
} factor_job;

/* A very long row must not be read through for every short one that meets it; it is searched instead. */
SHARD_INLINE bool is_far_longer(shard_range theirs, shard_range ours) {
    return theirs.end - theirs.begin > 32 * (ours.end - ours.begin + 1);
}

/* Moves the start of `entries` up to `column`. False if they lack it. */
SHARD_INLINE bool seek_column(const shard_csr_view *a, shard_range *entries, int64_t column) {
    entries->begin = shard_find_column(a, entries->begin, entries->end, column);
    return entries->begin < entries->end && shard_column_of(a, entries->begin) == column;
}

#define TEMPLATE "factor.inc"
#include "each_value_type.inc"

/* A row meets the columns of the rows above that it needs: in their upper parts for LU, their lower for Cholesky. */
SHARD_INLINE int64_t window_length(const shard_csr_view *a, bool cholesky) {
    int64_t below = 0, above = 0, length = 1;
    for (int64_t row = 0; row < a->rows; row++) {
        const shard_range entries = shard_row_entries(a, row);
        below = shard_max(below, row - shard_column_of(a, entries.begin));
        above = shard_max(above, shard_column_of(a, entries.end - 1) - row);
    }
    while (length < shard_min(a->rows, below + (cholesky ? below : above) + 1)) length *= 2;
    return length;
}

shard_status shard_cpu_factor(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                              int64_t *failed_row) {
    static shard_tile_task *const tasks[] = BY_VALUE_TYPE(factor_tile);
    factor_job job = {.schedule = (const shard_cpu_schedule *)lower, .args = args, .failed_row = -1};
    job.window_length = SHARD_SPECIALISE(window_length, &args->a, args->kind == SHARD_FACTOR_IC0);
    /* The windows together stay within the size of the matrix. */
    const int parts = (int)shard_max(1, shard_min(job.schedule->graph.parts, args->a.entries / job.window_length));
    shard_buffer windows = {0};
    SHARD_CHECK(shard_buffer_alloc(device, parts * job.window_length, shard_type_size(args->a.type), &windows));
    job.windows = memset(windows.data, 0, windows.bytes);
    shard_run_tiles(job.schedule, parts, tasks[args->a.type], &job);
    shard_buffer_free(&windows);
    *failed_row = job.failed_row;
    return SHARD_OK;
}
