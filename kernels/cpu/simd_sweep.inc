/* A triangular solve on one tile of a repacked triangle. sweep.h describes it. */

/* Solves the rows of one run, and returns the end of their values. A constant `length` unrolls a row completely. */
SHARD_INLINE const VALUE *TYPED(sweep_run)(int64_t length, const int32_t *restrict distances, const int32_t *rows,
                                           const int32_t *end, const VALUE *values, bool unit, VALUE alpha,
                                           const VALUE *x, VALUE *y) {
    for (; rows < end; rows++) {
        shard_prefetch_unknowns(rows, x, y, sizeof(VALUE));
        shard_prefetch_stream(values, 1);
        VALUE *own = y + *rows, sum = alpha * x[*rows];
        int64_t k = 0;
        for (; k + 4 < length; k += 4) {
            shard_prefetch_stream(values + k + 4, 1);
            sum -= (values[k] * own[distances[k]] + values[k + 1] * own[distances[k + 1]]) +
                   (values[k + 2] * own[distances[k + 2]] + values[k + 3] * own[distances[k + 3]]);
        }
        UNROLLED for (int i = 0; i < 4; i++) {
            if (k + i >= length) break;
            sum -= values[k + i] * own[distances[k + i]];
        }
        values += length;
        *own = unit ? sum : sum * *values++;
    }
    return values;
}

static void TYPED(sweep_tile)(const shard_packed_tile *packed, shard_scalar scalar, const void *x, void *y) {
    const shard_packed_tile tile = *packed;
    const VALUE alpha = TYPED(from_scalar)(scalar), *values = tile.values;
    const int32_t *rows = tile.rows;
    for (const shard_run *run = tile.runs; run < tile.runs + tile.run_count; rows += run++->rows) {
        const int32_t *shape = tile.shapes + run->shape, *end = rows + run->rows;
        shard_prefetch_stream(shape, 1);
        if (*shape == 2) values = TYPED(sweep_run)(2, shape + 1, rows, end, values, tile.unit, alpha, x, y);
        else if (*shape == 3) values = TYPED(sweep_run)(3, shape + 1, rows, end, values, tile.unit, alpha, x, y);
        else values = TYPED(sweep_run)(*shape, shape + 1, rows, end, values, tile.unit, alpha, x, y);
    }
}
