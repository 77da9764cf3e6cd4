/* The direct products, for one compute type. */

static shard_scalar TYPED(round)(shard_scalar scalar) { return TYPED(to_scalar)(TYPED(from_scalar)(scalar)); }

SHARD_INLINE void TYPED(scale_rows)(shard_range rows, shard_spmv_terms terms, shard_type type) {
    const VALUE beta = TYPED(from_scalar)(terms.beta);
    for (int64_t row = rows.begin; row < rows.end; row++)
        TYPED(store)(terms.y, row, type, beta == 0 ? 0 : beta * TYPED(load)(terms.y, row, type));
}

SHARD_INLINE void TYPED(finish_row)(int64_t row, VALUE sum, VALUE alpha, VALUE beta, void *y, shard_type type) {
    sum *= alpha;
    if (beta != 0) sum += beta * TYPED(load)(y, row, type);
    TYPED(store)(y, row, type, sum);
}

/* A real entry stays real, which halves the work for a complex x. */
SHARD_INLINE VALUE TYPED(term)(const void *values, int64_t position, bool conjugate, const void *x, int64_t column,
                               operand_types types) {
    const VALUE entry = TYPED(load)(values, position, types.a), factor = TYPED(load)(x, column, types.x);
    if (!shard_is_complex(types.a)) return (REAL)entry * factor;
    return (conjugate ? TYPED(conjugate)(entry) : entry) * factor;
}

SHARD_INLINE VALUE TYPED(csr_term)(const shard_csr_view *a, int64_t entry, const void *x, operand_types types) {
    return TYPED(term)(a->values, shard_value_position(a, entry), a->conjugate, x, shard_column_of(a, entry), types);
}

SHARD_INLINE void TYPED(csr_rows)(const shard_csr_view *a, shard_range rows, shard_spmv_terms terms,
                                  operand_types types) {
    const VALUE alpha = TYPED(from_scalar)(terms.alpha), beta = TYPED(from_scalar)(terms.beta);
    int64_t entry = shard_row_begin(a, rows.begin);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t end = shard_row_begin(a, row + 1);
        shard_prefetch_int(a->columns, entry + STREAM_AHEAD_BYTES / (int64_t)sizeof(int32_t));
        shard_prefetch_stream((const char *)a->values + entry * shard_element_bytes(types.a), 1);
        VALUE even = 0, odd = 0;
        for (; entry + 1 < end; entry += 2) {
            even += TYPED(csr_term)(a, entry, terms.x, types);
            odd += TYPED(csr_term)(a, entry + 1, terms.x, types);
        }
        if (entry < end) even += TYPED(csr_term)(a, entry, terms.x, types);
        entry = end;
        TYPED(finish_row)(row, even + odd, alpha, beta, terms.y, types.y);
    }
}

/* Wide columns are common enough, in matrices that are otherwise plain, to get a loop of their own. */
SHARD_INLINE void TYPED(multiply_csr)(const shard_csr_view *a, shard_range rows, shard_spmv_terms terms,
                                      operand_types types) {
    shard_csr_view view = *a;
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is compiled knowing the tests that led to it
    if (view.source.data || view.conjugate) TYPED(csr_rows)(&view, rows, terms, types);
    else if (view.columns.wide) TYPED(csr_rows)(&view, rows, terms, types);
    else TYPED(csr_rows)(&view, rows, terms, types);
}

SHARD_INLINE void TYPED(multiply_sell)(shard_sell_view a, shard_range rows, shard_spmv_terms terms,
                                       operand_types types) {
    const VALUE alpha = TYPED(from_scalar)(terms.alpha), beta = TYPED(from_scalar)(terms.beta);
    int64_t slice = rows.begin / a.slice_height, lane = rows.begin % a.slice_height;
    for (int64_t row = rows.begin; row < rows.end;) {
        const int64_t lanes = shard_min(SELL_LANES, shard_min(a.slice_height - lane, rows.end - row));
        const int64_t first = shard_ints_get(a.offsets, slice) - a.base + lane;
        const int64_t end = shard_ints_get(a.offsets, slice + 1) - a.base;
        VALUE sums[SELL_LANES];
        for (int64_t i = 0; i < lanes; i++) sums[i] = 0;
        for (int64_t slot = first; slot < end; slot += a.slice_height) {
            for (int64_t i = 0; i < lanes; i++) {
                const int64_t column = shard_ints_get(a.columns, slot + i);
                if (column >= a.base)
                    sums[i] += TYPED(term)(a.values, slot + i, false, terms.x, column - a.base, types);
            }
        }
        for (int64_t i = 0; i < lanes; i++) TYPED(finish_row)(row + i, sums[i], alpha, beta, terms.y, types.y);
        row += lanes;
        lane += lanes;
        if (lane < a.slice_height) continue;
        slice++;
        lane = 0;
    }
}
