/* A triangle as a sweep repacks it. Columns are kept as distances from the row, so that rows of one shape share them.
 */
#ifndef SHARD_CPU_SWEEP_H
#define SHARD_CPU_SWEEP_H

#include "schedule.h"
#include "values.h"

/* Rows of one shape that follow each other in the schedule's order. */
typedef struct {
    uint32_t shape; /* where it starts among the shapes */
    uint32_t rows;
} shard_run;

typedef struct {
    const shard_run *runs;
    int64_t run_count;
    const int32_t *rows;
    const int32_t *shapes; /* each is a length, and then as many distances, the farthest first */
    void *values;          /* row after row, each followed by the reciprocal of its pivot unless that is a unit */
    bool unit;

    /* If `offsets` is not NULL, `values` is the matrix's own array, and a row's are read in the triangle's direction
     * from offsets[row] - offset_excess. Memory is slow to serve short rows in the schedule's order, so later ones are
     * prefetched in their natural order too, from `upcoming_row`. */
    const int32_t *offsets;
    int64_t offset_excess, direction, upcoming_row;
    int64_t *zero_pivot;
} shard_packed_tile;

SHARD_INLINE void shard_prefetch_unknowns(const int32_t *order, const void *x, void *y, int64_t value_bytes) {
    __builtin_prefetch((const char *)x + order[SHARD_ROWS_AHEAD] * value_bytes);
    __builtin_prefetch((char *)y + order[SHARD_ROWS_AHEAD] * value_bytes);
}

#define TEMPLATE "pivot.inc"
#include "each_value_type.inc"

#endif
