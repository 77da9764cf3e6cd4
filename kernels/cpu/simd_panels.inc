/* SpMV on one panel of a repacked matrix. spmv.h describes the encodings.
 * If `single`, the matrix's values have single precision, whatever that of the vectors. */

/* The sums of a diagonal panel's rows. */
SHARD_INLINE void TYPED(sum_diagonals)(const shard_diagonal_indices *indices, const char *values, bool single,
                                       bool constant, const REAL *x, REAL *sums) {
    enum { VECTORS = SLICE_REALS / LANES };
    const size_t real_bytes = TYPED(real_bytes)(single);
    const shard_diagonal *diagonal = indices->diagonals;
    for (int slice = 0; slice < PANEL_ROWS * REALS_IN_VALUE / SLICE_REALS; slice++) {
        VECTOR sum[VECTORS] = {0};
        const REAL *factors = x;
        for (const shard_diagonal *end = diagonal + indices->widths[slice]; diagonal < end; diagonal++) {
            factors = x + (int64_t)diagonal->column * REALS_IN_VALUE;
            if (!constant) shard_prefetch_stream(values, SLICE_REALS * real_bytes);
            UNROLLED for (int64_t i = 0; i < VECTORS; i++) {
                const VECTOR entries = constant ? TYPED(broadcast)(TYPED(value_at)(values, 0, single))
                                                : TYPED(load_reals)(values, i * LANES, single);
                const VECTOR masked = TYPED(load_masked)(factors + i * LANES, diagonal->mask >> (i * LANES));
                sum[i] += TYPED(multiply_vectors)(masked, entries);
            }
            values += (constant ? REALS_IN_VALUE : SLICE_REALS) * real_bytes;
        }
        /* The last diagonal is the first to reach each part of x. */
        shard_prefetch_stream(factors, SLICE_REALS * sizeof(REAL));
        UNROLLED for (int64_t i = 0; i < VECTORS; i++, sums += LANES) memcpy(sums, &sum[i], sizeof(VECTOR));
    }
}

#ifndef __AVX512F__
/* The sums of a grouped panel's rows. x is read with plain loads, which few processors' gathers beat. */
SHARD_INLINE void TYPED(sum_groups)(const shard_grouped_indices *indices, const char *values, bool single, bool near,
                                    const VALUE *x, VALUE *sums) {
    enum { VECTORS = GROUP_ROWS * REALS_IN_VALUE / LANES };
    const size_t value_bytes = REALS_IN_VALUE * TYPED(real_bytes)(single);
    int64_t k = 0;
    for (int first = 0; first < PANEL_ROWS; first += GROUP_ROWS) {
        const uint16_t *lengths = indices->lengths + first;
        const uint8_t *rows = indices->rows + first;
        const int width = lengths[GROUP_ROWS - 1];
        VECTOR sum[VECTORS] = {0};
        for (int step = 0; step < width; step++, k += GROUP_ROWS) {
            shard_prefetch_stream(values + k * value_bytes, GROUP_ROWS * value_bytes);
            shard_prefetch_stream((const char *)indices + k * (near ? 2 : 4), 1);
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                VECTOR factors = {0};
                UNROLLED for (int lane = 0; lane < LANES; lane++) {
                    const int64_t column = shard_grouped_column(indices, near, k + (i * LANES + lane) / REALS_IN_VALUE);
                    factors[lane] = ((const REAL *)(x + column))[lane % REALS_IN_VALUE];
                }
                const VECTOR entries = TYPED(load_reals)(values, k * REALS_IN_VALUE + i * LANES, single);
                sum[i] += TYPED(multiply_vectors)(factors, entries);
            }
        }
        VALUE group_sums[GROUP_ROWS];
        memcpy(group_sums, sum, sizeof group_sums);
        UNROLLED for (int i = 0; i < GROUP_ROWS; i++) sums[rows[i]] = group_sums[i];
        for (int i = 0; lengths[i] > width; i++) {
            VALUE rest = 0;
            for (const int64_t end = k + lengths[i] - width; k < end; k++)
                rest += TYPED(value_at)(values, k, single) * x[shard_grouped_column(indices, near, k)];
            sums[rows[i]] += rest;
        }
    }
}
#endif

SHARD_INLINE void TYPED(sum_panel)(const shard_packed_matrix *a, const shard_panel *panel, bool single, const VALUE *x,
                                   VALUE *sums) {
    const size_t value_bytes = REALS_IN_VALUE * TYPED(real_bytes)(single);
    const void *indices = (const char *)a->indices.data + panel->indices;
    const char *values = panel->constant ? (const char *)a->constants.data + panel->constants * value_bytes
                                         : (const char *)a->values.data + panel->values * value_bytes;
#ifndef __AVX512F__
    if (panel->kind == PANEL_NEAR) TYPED(sum_groups)(indices, values, single, true, x + panel->first_column, sums);
    if (panel->kind == PANEL_FAR) TYPED(sum_groups)(indices, values, single, false, x + panel->first_column, sums);
    if (panel->kind != PANEL_DIAGONAL) return;
#endif
    if (panel->constant) TYPED(sum_diagonals)(indices, values, single, true, (const REAL *)x, (REAL *)sums);
    else TYPED(sum_diagonals)(indices, values, single, false, (const REAL *)x, (REAL *)sums);
}

static void TYPED(multiply_panel)(const shard_packed_matrix *a, int64_t number, const shard_spmv_terms *terms) {
#ifdef __AVX512F__
    /* Filling the widest registers value by value costs more than they save. */
    if (shard_panel_at(a, number)->kind != PANEL_DIAGONAL) {
        shard_simd_loops_avx2[TYPED(SHARD)].multiply_panel(a, number, terms);
        return;
    }
#endif
    _Alignas(VECTOR_BYTES) VALUE sums[PANEL_ROWS];
    if (!IS_SINGLE && a->single) TYPED(sum_panel)(a, shard_panel_at(a, number), true, terms->x, sums);
    else TYPED(sum_panel)(a, shard_panel_at(a, number), false, terms->x, sums);
    const shard_range rows = shard_panel_rows(a->rows, number);
    VALUE *y = (VALUE *)terms->y + rows.begin;
    if (terms->beta.re == 0 && terms->beta.im == 0) TYPED(scale)(rows.end - rows.begin, y, terms->alpha, sums);
    else TYPED(combine)(rows.end - rows.begin, y, terms->alpha, sums, terms->beta, y);
}
