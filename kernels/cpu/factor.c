/* ILU(0) and IC(0), row by row in the order of the lower triangle's schedule. */
#include "schedule.h"
#include "values.h"

typedef struct {
    const shard_cpu_schedule *schedule;
    const shard_factor_args *args;
    int32_t *lower_lengths; /* of the rows that are done, which finds their diagonals */
    int64_t failed_row;
} factor_job;

/* The first entry of a sorted row's `entries` whose column is at least `column`; it is not the first. That is usually
 * close by, but a very long row must not be read through for every short one that meets it. */
SHARD_INLINE int64_t skip_to(const shard_csr_view *a, shard_range entries, int64_t column) {
    enum { CLOSE_BY = 16 };
    if (entries.end - entries.begin > CLOSE_BY && shard_column_of(a, entries.begin + CLOSE_BY) < column)
        return shard_find_column(a, entries.begin + CLOSE_BY, entries.end, column);
    do entries.begin++;
    while (entries.begin < entries.end && shard_column_of(a, entries.begin) < column);
    return entries.begin;
}

/* Moves the starts of two runs of entries to the next column that they share. False if there is none. */
SHARD_INLINE bool find_shared_column(const shard_csr_view *a, shard_range *ours, shard_range *theirs) {
    while (ours->begin < ours->end && theirs->begin < theirs->end) {
        const int64_t our_column = shard_column_of(a, ours->begin), their_column = shard_column_of(a, theirs->begin);
        if (our_column == their_column) return true;
        if (our_column < their_column) ours->begin = skip_to(a, *ours, their_column);
        else theirs->begin = skip_to(a, *theirs, our_column);
    }
    return false;
}

#define TEMPLATE "factor.inc"
#include "each_value_type.inc"

shard_status shard_cpu_factor(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                              int64_t *failed_row) {
    static shard_tile_task *const tasks[] = BY_VALUE_TYPE(factor_tile);
    shard_buffer lower_lengths = {0};
    SHARD_CHECK(shard_buffer_alloc(device, args->a.rows, sizeof(int32_t), &lower_lengths));
    factor_job job = {(const shard_cpu_schedule *)lower, args, lower_lengths.data, -1};
    shard_run_tiles(job.schedule, tasks[args->a.type], &job);
    shard_buffer_free(&lower_lengths);
    *failed_row = job.failed_row;
    return SHARD_OK;
}
