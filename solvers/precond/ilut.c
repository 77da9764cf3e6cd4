/* ILU with a drop tolerance and a limit on fill, row by row. */
#include "subdomain.h"

#include "dist/matrix/heap.h"

#include <stdlib.h>

typedef struct {
    const shard_block *a;
    shard_block *factors;
    int64_t capacity;
    double drop;
    int fill;
    int64_t *pivot_at;              /* for each finished row, in the factors */
    double complex *inverse_pivots; /* likewise */
    /* The row being made: dense values, and the columns that are in use. */
    double complex *values;
    bool *in_use;
    int32_t *used;
    int32_t used_count;
    shard_heap pending, largest;
} elimination;

static void use(elimination *e, int32_t row, int32_t column) {
    e->in_use[column] = true;
    e->used[e->used_count++] = column;
    e->values[column] = 0;
    if (column < row) shard_heap_push(&e->pending, column, column);
}

/* An entry of L is still multiplied by its pivot, and counts as large if it is so in either form. */
static double importance(const elimination *e, int32_t row, int32_t column) {
    const double size = shard_size_of(e->values[column]);
    return column < row ? size * fmax(1, shard_size_of(e->inverse_pivots[column])) : size;
}

static void eliminate(elimination *e, int32_t row) {
    const shard_block *factors = e->factors;
    while (e->pending.count > 0) {
        const int32_t earlier = shard_heap_pop(&e->pending).item;
        if (importance(e, row, earlier) <= e->drop) continue;
        const double complex multiplier = e->values[earlier] * e->inverse_pivots[earlier];
        for (int64_t k = e->pivot_at[earlier] + 1; k < factors->offsets[earlier + 1]; k++) {
            const int32_t column = factors->columns[k];
            if (!e->in_use[column]) use(e, row, column);
            e->values[column] -= multiplier * factors->values[k];
        }
    }
}

/* Appends, in order, up to `most` of the largest entries with columns in [begin, end), and returns where they end. */
static int64_t keep(elimination *e, int32_t row, int32_t begin, int32_t end, int64_t most, int64_t to) {
    for (int32_t u = 0; u < e->used_count; u++) {
        const int32_t column = e->used[u];
        if (column < begin || column >= end) continue;
        const double size = importance(e, row, column);
        if (!(size > e->drop && size <= FLT_MAX)) continue;
        shard_heap_push(&e->largest, size, column);
        if (e->largest.count > most) shard_heap_pop(&e->largest);
    }
    for (; e->largest.count > 0; e->largest.count--) {
        const int32_t column = e->largest.entries[e->largest.count - 1].item;
        shard_heap_push(&e->pending, column, column);
    }
    for (; e->pending.count > 0; to++) {
        const int32_t column = shard_heap_pop(&e->pending).item;
        e->factors->columns[to] = column;
        e->factors->values[to] = column < row ? e->values[column] * e->inverse_pivots[column] : e->values[column];
    }
    return to;
}

/* A pivot no larger than the entries that were dropped around it is mostly their absence. */
static double complex safe_pivot(double complex pivot, double drop) {
    const double size = shard_size_of(pivot), least = fmax(drop, 1e-10);
    if (size >= least && size <= FLT_MAX) return pivot;
    return size > 0 && size < least ? pivot / size * least : size == 0 ? least : 1;
}

static shard_status make_room(elimination *e, int64_t entries) {
    if (entries <= e->capacity) return SHARD_OK;
    e->capacity = entries + entries / 2;
    SHARD_CHECK(shard_host_resize(e->capacity, sizeof *e->factors->columns, (void *)&e->factors->columns));
    return shard_host_resize(e->capacity, sizeof *e->factors->values, (void *)&e->factors->values);
}

static shard_status make_row(elimination *e, int32_t row) {
    const shard_block *a = e->a;
    shard_block *factors = e->factors;
    e->used_count = 0;
    use(e, row, row);
    for (int64_t k = a->offsets[row]; k < a->offsets[row + 1]; k++) {
        if (a->columns[k] != row) use(e, row, a->columns[k]);
        e->values[a->columns[k]] = a->values[k];
    }
    const int64_t left = e->pending.count, right = e->used_count - 1 - left;
    eliminate(e, row);

    SHARD_CHECK(make_room(e, factors->offsets[row] + e->used_count));
    const int64_t pivot_at = keep(e, row, 0, row, left + e->fill, factors->offsets[row]);
    e->pivot_at[row] = pivot_at;
    factors->columns[pivot_at] = row;
    factors->values[pivot_at] = safe_pivot(e->values[row], e->drop);
    e->inverse_pivots[row] = 1 / factors->values[pivot_at];
    factors->offsets[row + 1] = keep(e, row, row + 1, a->rows, right + e->fill, pivot_at + 1);
    for (int32_t u = 0; u < e->used_count; u++) e->in_use[e->used[u]] = false;
    return SHARD_OK;
}

shard_status shard_block_ilut(const shard_block *a, double drop, int fill, shard_block *factors) {
    shard_status status = SHARD_OK;
    elimination e = {.a = a, .factors = factors, .drop = drop, .fill = fill};
    SHARD_TRY(shard_block_alloc(a->rows, 0, factors));
    SHARD_TRY(SHARD_HOST_ALLOC(e.pivot_at, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(e.inverse_pivots, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(e.values, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(e.in_use, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(e.used, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(e.pending.entries, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(e.largest.entries, a->rows));
    for (int32_t row = 0; row < a->rows; row++) SHARD_TRY(make_row(&e, row));
done:
    free(e.pivot_at);
    free(e.inverse_pivots);
    free(e.values);
    free(e.in_use);
    free(e.used);
    free(e.pending.entries);
    free(e.largest.entries);
    return status;
}
