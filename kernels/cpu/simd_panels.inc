/* SpMV on one panel of a repacked matrix. spmv.h describes the encodings. */

/* The sums of a diagonal panel's rows. */
SHARD_INLINE void TYPED(sum_diagonals)(const shard_diagonal_indices *indices, const REAL *values, bool constant,
                                       const REAL *x, REAL *sums) {
    enum { VECTORS = SLICE_REALS / LANES };
    const shard_diagonal *diagonal = indices->diagonals;
    for (int slice = 0; slice < PANEL_ROWS * REALS_IN_VALUE / SLICE_REALS; slice++) {
        VECTOR sum[VECTORS] = {0};
        for (const shard_diagonal *end = diagonal + indices->widths[slice]; diagonal < end; diagonal++) {
            const REAL *factors = x + (int64_t)diagonal->column * REALS_IN_VALUE;
            const VECTOR shared = constant ? TYPED(broadcast)(values) : (VECTOR){0};
            UNROLLED for (int64_t i = 0; i < VECTORS; i++) {
                const uint32_t mask = diagonal->mask >> (i * LANES);
                const VECTOR entries = constant ? shared : TYPED(load_vector)(values + i * LANES);
                sum[i] += TYPED(multiply_vectors)(TYPED(load_masked)(factors + i * LANES, mask), entries);
            }
            if (!constant) shard_prefetch_stream(values, SLICE_REALS * sizeof(REAL));
            values += constant ? REALS_IN_VALUE : SLICE_REALS;
        }
        /* The last diagonal is the first to reach each part of x. */
        if (indices->widths[slice] > 0)
            shard_prefetch_stream(x + (int64_t)diagonal[-1].column * REALS_IN_VALUE, SLICE_REALS * sizeof(REAL));
        UNROLLED for (int64_t i = 0; i < VECTORS; i++, sums += LANES) TYPED(store_vector)(sums, sum[i]);
    }
}

SHARD_INLINE int64_t TYPED(column_at)(const shard_grouped_indices *indices, bool near, int64_t k) {
    return near ? ((const uint16_t *)(indices + 1))[k] : ((const uint32_t *)(indices + 1))[k];
}

/* The sums of a grouped panel's rows. x is read with plain loads, which few processors' gathers beat. */
SHARD_INLINE void TYPED(sum_groups)(const shard_grouped_indices *indices, bool near, const VALUE *values,
                                    const VALUE *x, VALUE *sums) {
    enum { GROUP_REALS = GROUP_ROWS * REALS_IN_VALUE, VECTORS = (GROUP_REALS + LANES - 1) / LANES };
    int64_t k = 0;
    for (int first = 0; first < PANEL_ROWS; first += GROUP_ROWS) {
        const uint16_t *lengths = indices->lengths + first;
        const uint8_t *rows = indices->rows + first;
        const int width = lengths[GROUP_ROWS - 1];
        VECTOR sum[VECTORS] = {0};
        for (int step = 0; step < width; step++, k += GROUP_ROWS) {
            shard_prefetch_stream(values + k, GROUP_ROWS * sizeof(VALUE));
            shard_prefetch_stream((const char *)indices + k * (near ? 2 : 4), 1);
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                VECTOR entries = {0}, factors = {0};
                UNROLLED for (int lane = 0; lane < LANES; lane++) {
                    const int real = i * LANES + lane;
                    if (real >= GROUP_REALS) break;
                    entries[lane] = ((const REAL *)(values + k))[real];
                    factors[lane] =
                        ((const REAL *)(x + TYPED(column_at)(indices, near,
                                                             k + real / REALS_IN_VALUE)))[real % REALS_IN_VALUE];
                }
                sum[i] += TYPED(multiply_vectors)(factors, entries);
            }
        }
        VALUE group_sums[GROUP_ROWS];
        memcpy(group_sums, sum, sizeof group_sums);
        UNROLLED for (int i = 0; i < GROUP_ROWS; i++) sums[rows[i]] = group_sums[i];
        for (int i = 0; lengths[i] > width; i++) {
            VALUE rest = 0;
            for (const int64_t end = k + lengths[i] - width; k < end; k++)
                rest += values[k] * x[TYPED(column_at)(indices, near, k)];
            sums[rows[i]] += rest;
        }
    }
}

static void TYPED(multiply_panel)(const shard_packed_matrix *a, int64_t number, const shard_spmv_terms *terms) {
    const shard_panel *panel = shard_panel_at(a, number);
    const void *indices = (const char *)a->indices.data + panel->indices;
    const VALUE *x = (const VALUE *)terms->x + panel->first_column;
    const VALUE *values = panel->constant ? (const VALUE *)a->constants.data + panel->constants
                                          : (const VALUE *)a->values.data + panel->values;
    _Alignas(VECTOR_BYTES) VALUE sums[PANEL_ROWS];
    if (panel->kind == PANEL_NEAR) TYPED(sum_groups)(indices, true, values, x, sums);
    else if (panel->kind == PANEL_FAR) TYPED(sum_groups)(indices, false, values, x, sums);
    else if (panel->constant) TYPED(sum_diagonals)(indices, (const REAL *)values, true, (const REAL *)x, (REAL *)sums);
    else TYPED(sum_diagonals)(indices, (const REAL *)values, false, (const REAL *)x, (REAL *)sums);

    const int64_t first = number * PANEL_ROWS, rows = shard_min(PANEL_ROWS, a->rows - first);
    VALUE *y = (VALUE *)terms->y + first;
    if (terms->beta.re == 0 && terms->beta.im == 0) TYPED(scale)(rows, y, terms->alpha, sums);
    else TYPED(combine)(rows, y, terms->alpha, sums, terms->beta, y);
}
