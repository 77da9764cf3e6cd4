/* A triangular solve on one tile of a repacked triangle. sweep.h describes it. */

/* Subtracts a row's terms from `sum`, and prefetches `lead` elements past each of its values, which are `step` apart.
 */
SHARD_INLINE VALUE TYPED(subtract_row)(VALUE sum, int64_t length, const int32_t *restrict distances, const VALUE *own,
                                       const VALUE *values, int64_t step, int64_t lead) {
    int64_t k = 0;
    shard_prefetch(values, lead, sizeof(VALUE));
    for (; k + 4 < length; k += 4, values += 4 * step) {
        shard_prefetch(values, lead + 4 * step, sizeof(VALUE));
        sum -= (values[0] * own[distances[k]] + values[step] * own[distances[k + 1]]) +
               (values[2 * step] * own[distances[k + 2]] + values[3 * step] * own[distances[k + 3]]);
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        if (k + i >= length) break;
        sum -= values[i * step] * own[distances[k + i]];
    }
    return sum;
}

/* Solves a tile's first `count` rows, which have one shape, and moves the tile past them. `direction` is 0 if its
 * values are packed. A constant `length` unrolls a row completely. */
SHARD_INLINE void TYPED(sweep_run)(shard_packed_tile *tile, int64_t direction, int64_t count, int64_t length,
                                   const int32_t *distances, VALUE alpha, const VALUE *x, VALUE *y) {
    enum { SHORT_ROW = 2 * (CACHE_LINE_BYTES / sizeof(VALUE)) };
    VALUE *values = tile->values;
    for (const int32_t *end = tile->rows + count; tile->rows < end; tile->rows++) {
        const int64_t row = *tile->rows;
        shard_prefetch_unknowns(tile->rows, x, y, sizeof(VALUE));
        if (direction == 0) {
            const VALUE sum = TYPED(subtract_row)(alpha * x[row], length, distances, y + row, values, 1,
                                                  STREAM_AHEAD_BYTES / sizeof(VALUE));
            values += length;
            y[row] = tile->unit ? sum : sum * *values++;
            continue;
        }
        const int32_t *offsets = tile->offsets;
        const int64_t start = offsets[row], lead = offsets[tile->rows[SHARD_ROWS_AHEAD / 2]] - start;
        const VALUE *first = values + (start - tile->offset_excess);
        __builtin_prefetch(offsets + tile->rows[SHARD_ROWS_AHEAD]);
        shard_prefetch(first, lead + length * direction, sizeof(VALUE));
        if (length <= SHORT_ROW) {
            shard_prefetch(values, offsets[tile->upcoming_row], sizeof(VALUE));
            shard_prefetch(values, offsets[tile->upcoming_row] + direction * (SHORT_ROW / 2), sizeof(VALUE));
        }
        tile->upcoming_row += direction;
        const VALUE sum = TYPED(subtract_row)(alpha * x[row], length, distances, y + row, first, direction, lead);
        y[row] = tile->unit ? sum : sum * TYPED(invert_pivot)(first[length * direction], row, tile->zero_pivot);
    }
    tile->values = values;
}

SHARD_INLINE void TYPED(sweep_runs)(shard_packed_tile tile, int64_t direction, VALUE alpha, const void *x, void *y) {
    for (const shard_run *run = tile.runs; run < tile.runs + tile.run_count; run++) {
        const int32_t *shape = tile.shapes + run->shape;
        shard_prefetch_stream(shape, 1);
        if (*shape == 2) TYPED(sweep_run)(&tile, direction, run->rows, 2, shape + 1, alpha, x, y);
        else if (*shape == 3) TYPED(sweep_run)(&tile, direction, run->rows, 3, shape + 1, alpha, x, y);
        else TYPED(sweep_run)(&tile, direction, run->rows, *shape, shape + 1, alpha, x, y);
    }
}

static void TYPED(sweep_tile)(const shard_packed_tile *tile, shard_scalar alpha, const void *x, void *y) {
    if (!tile->offsets) TYPED(sweep_runs)(*tile, 0, TYPED(from_scalar)(alpha), x, y);
    else if (tile->direction > 0) TYPED(sweep_runs)(*tile, 1, TYPED(from_scalar)(alpha), x, y);
    else TYPED(sweep_runs)(*tile, -1, TYPED(from_scalar)(alpha), x, y);
}
