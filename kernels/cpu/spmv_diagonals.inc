/* The sums of a diagonal panel's rows, for one compute type. spmv.h describes the encoding. */

SHARD_INLINE void TYPED(sum_diagonals)(const shard_panel_view *view, bool constant, const char *x, REAL *sums,
                                       shard_operand_types types) {
    enum { VECTORS = SLICE_REALS / LANES, ROWS = SLICE_REALS / REALS_IN_VALUE };
    const int64_t value_bytes = shard_element_bytes(types.a), x_bytes = shard_element_bytes(types.x);
    const shard_diagonal_indices *indices = view->indices;
    const shard_diagonal *diagonal = indices->diagonals;
    const char *values = view->values;
    for (int slice = 0; slice < PANEL_ROWS / ROWS; slice++) {
        VECTOR sum[VECTORS] = {0};
        const char *factors = x;
        for (const shard_diagonal *end = diagonal + indices->widths[slice]; diagonal < end; diagonal++) {
            factors = x + diagonal->column * x_bytes;
            if (!constant) shard_prefetch_stream(values, ROWS * value_bytes);
            UNROLLED for (int64_t i = 0; i < VECTORS; i++) {
                const VECTOR entries = constant ? TYPED(broadcast)(values, types.a)
                                                : TYPED(load_values)(values, i * VECTOR_VALUES, types.a);
                const VECTOR all = TYPED(load_reals)(factors, i * LANES, types.x);
                sum[i] += TYPED(multiply_vectors)(TYPED(masked)(all, diagonal->mask >> (i * LANES)), entries, types.a);
            }
            values += (constant ? 1 : ROWS) * value_bytes;
        }
        /* The last diagonal is the first to reach each part of x. */
        shard_prefetch_stream(factors, ROWS * x_bytes);
        UNROLLED for (int64_t i = 0; i < VECTORS; i++, sums += LANES) memcpy(sums, &sum[i], sizeof(VECTOR));
    }
}
