/* The loops of shard_row_product, for one compute type. spmv.h describes the encodings. */

static shard_scalar TYPED(round)(shard_scalar scalar) { return TYPED(to_scalar)(TYPED(from_scalar)(scalar)); }

SHARD_INLINE void TYPED(scale_rows)(shard_range rows, shard_spmv_terms terms, shard_type type) {
    const VALUE beta = TYPED(from_scalar)(terms.beta);
    for (int64_t row = rows.begin; row < rows.end; row++)
        TYPED(store)(terms.y, row, type, beta == 0 ? 0 : beta * TYPED(load)(terms.y, row, type));
}

/* One vector at a time, in the cache, since any of them may be y. */
static void TYPED(relax_rows)(shard_range rows, VALUE *restrict sums, const shard_spmv_terms *terms) {
    const VALUE alpha = TYPED(from_scalar)(terms->alpha), beta = TYPED(from_scalar)(terms->beta);
    const VALUE *b = terms->b ? terms->b : terms->y, *weights = terms->weights, *start = terms->start;
    const int64_t first = rows.begin, count = rows.end - first;
    if (beta == 0)
        for (int64_t i = 0; i < count; i++) sums[i] *= alpha;
    else
        for (int64_t i = 0; i < count; i++) sums[i] = alpha * sums[i] + beta * b[first + i];
    if (weights)
        for (int64_t i = 0; i < count; i++) sums[i] *= weights[first + i];
    if (start)
        for (int64_t i = 0; i < count; i++) sums[i] += start[first + i];
    memcpy((VALUE *)terms->y + first, sums, (size_t)count * sizeof *sums);
}

SHARD_INLINE void TYPED(finish_rows)(shard_range rows, VALUE *restrict sums, shard_spmv_terms terms, shard_type type) {
    if (type == TYPED(SHARD) && (terms.b || terms.weights || terms.start)) {
        TYPED(relax_rows)(rows, sums, &terms);
        return;
    }
    const VALUE alpha = TYPED(from_scalar)(terms.alpha), beta = TYPED(from_scalar)(terms.beta);
    void *y = (char *)terms.y + rows.begin * shard_element_bytes(type);
    const int64_t count = rows.end - rows.begin;
    if (beta == 0) {
        for (int64_t i = 0; i < count; i++) TYPED(store)(y, i, type, alpha * sums[i]);
        return;
    }
    for (int64_t i = 0; i < count; i++) TYPED(store)(y, i, type, alpha * sums[i] + beta * TYPED(load)(y, i, type));
}

/* A real entry stays real, which halves the work for a complex x. */
SHARD_INLINE VALUE TYPED(times_entry)(const void *values, int64_t position, bool conjugate, VALUE factor,
                                      shard_type type) {
    const VALUE entry = TYPED(load)(values, position, type);
    if (!shard_is_complex(type)) return (REAL)entry * factor;
    return (conjugate ? TYPED(conjugate)(entry) : entry) * factor;
}

SHARD_INLINE VALUE TYPED(term)(const void *values, int64_t position, bool conjugate, const void *x, int64_t column,
                               shard_operand_types types) {
    return TYPED(times_entry)(values, position, conjugate, TYPED(load)(x, column, types.x), types.a);
}

/* A register of x, at the columns from place `k`. It takes plain loads, which few processors' gathers beat. */
SHARD_INLINE VECTOR TYPED(gather)(const void *x, column_list columns, int64_t k, shard_type type) {
    if (shard_element_bytes(type) == 2) {
        uint16_t halves __attribute__((vector_size(VECTOR_BYTES / 2))) = {0};
        UNROLLED for (int i = 0; i < VECTOR_BYTES / 4; i++) halves[i] =
            ((const uint16_t *)x)[column_at(columns, k + i)];
        return TYPED(load_reals)(&halves, 0, type);
    }
    if (type == SHARD_I8) {
        int8_t bytes __attribute__((vector_size(16))) = {0};
        UNROLLED for (int i = 0; i < VECTOR_BYTES / 4; i++) bytes[i] = ((const int8_t *)x)[column_at(columns, k + i)];
        return TYPED(load_reals)(&bytes, 0, type);
    }
    VECTOR vector = {0};
    UNROLLED for (int i = 0; i < LANES; i++) vector[i] =
        ((const REAL *)x)[column_at(columns, k + i / REALS_IN_VALUE) * REALS_IN_VALUE + i % REALS_IN_VALUE];
    return vector;
}

/* The sums of `height` rows that have the same columns, and whose values follow each other. */
SHARD_INLINE void TYPED(sum_bundle)(int height, int64_t length, column_list columns, const char *values, const void *x,
                                    VALUE *sums, shard_operand_types types) {
    const int64_t value_bytes = shard_element_bytes(types.a), last = length - VECTOR_VALUES;
    if (last < 0) {
        for (int i = 0; i < height; i++) {
            VALUE sum = 0;
            for (int64_t k = 0; k < length; k++)
                sum += TYPED(term)(values, i * length + k, false, x, column_at(columns, k), types);
            sums[i] = sum;
        }
        return;
    }
    const int64_t lead = height > 1 ? height * length : 0; /* several rows at once are not read from end to end */
    VECTOR sum[BUNDLE_ROWS] = {0};
    int64_t k = 0;
    for (; k < last; k += VECTOR_VALUES) {
        shard_prefetch_stream(values + (height * k + lead) * value_bytes, height * value_bytes * VECTOR_VALUES);
        shard_prefetch_stream(columns_from(columns, k).data, 1);
        const VECTOR factors = TYPED(gather)(x, columns, k, types.x);
        UNROLLED for (int i = 0; i < height; i++) sum[i] +=
            TYPED(multiply_vectors)(factors, TYPED(load_values)(values, i * length + k, types.a), types.a);
    }
    /* The last register ends with the row, and drops the products that it repeats. */
    shard_prefetch_stream(values + (height * k + lead) * value_bytes, height * value_bytes * VECTOR_VALUES);
    const VECTOR factors = TYPED(gather)(x, columns, last, types.x);
    const uint32_t fresh = UINT32_MAX << (k - last) * REALS_IN_VALUE;
    UNROLLED for (int i = 0; i < height; i++) {
        const VECTOR entries = TYPED(load_values)(values, i * length + last, types.a);
        sums[i] = TYPED(sum_of)(sum[i] + TYPED(masked)(TYPED(multiply_vectors)(factors, entries, types.a), fresh));
    }
}

SHARD_INLINE void TYPED(sum_bundles)(const shard_panel_view *view, int column_bytes, const char *x, VALUE *sums,
                                     shard_operand_types types) {
    const shard_panel *panel = view->panel;
    column_list columns = {view->indices, column_bytes, 0};
    const char *values = view->values;
    x += panel->first_column * shard_element_bytes(types.x);
    for (int64_t row = 0; row < view->rows.end - view->rows.begin;) {
        const shard_range entries = shard_row_entries(view->a, view->rows.begin + row);
        const int64_t length = entries.end - entries.begin;
        const int height = !shard_repeats(panel, row + 1) ? 1 : !shard_repeats(panel, row + 2) ? 2 : BUNDLE_ROWS;
        if (height == 1) TYPED(sum_bundle)(1, length, columns, values, x, sums + row, types);
        else if (height == 2) TYPED(sum_bundle)(2, length, columns, values, x, sums + row, types);
        else TYPED(sum_bundle)(BUNDLE_ROWS, length, columns, values, x, sums + row, types);
        values += height * length * shard_element_bytes(types.a);
        row += height;
        if (!shard_repeats(panel, row)) columns = columns_from(columns, length);
    }
}

SHARD_INLINE void TYPED(sum_groups)(const shard_panel_view *view, int column_bytes, const char *x, VALUE *sums,
                                    shard_operand_types types) {
    enum { VECTORS = GROUP_ROWS / VECTOR_VALUES };
    const int64_t value_bytes = shard_element_bytes(types.a);
    const shard_grouped_indices *indices = view->indices;
    const column_list columns = {indices + 1, column_bytes, 0};
    const char *values = view->values;
    x += view->panel->first_column * shard_element_bytes(types.x);
    int64_t k = 0;
    for (int first = 0; first < PANEL_ROWS; first += GROUP_ROWS) {
        const uint16_t *lengths = indices->lengths + first;
        const uint8_t *rows = indices->rows + first;
        const int width = lengths[GROUP_ROWS - 1];
        VECTOR sum[VECTORS] = {0};
        for (int step = 0; step < width; step++, k += GROUP_ROWS) {
            shard_prefetch_stream(values + k * value_bytes, GROUP_ROWS * value_bytes);
            shard_prefetch_stream(columns_from(columns, k).data, 1);
            UNROLLED for (int64_t i = 0; i < VECTORS; i++) {
                const VECTOR factors = TYPED(gather)(x, columns, k + i * VECTOR_VALUES, types.x);
                const VECTOR entries = TYPED(load_values)(values, k + i * VECTOR_VALUES, types.a);
                sum[i] += TYPED(multiply_vectors)(factors, entries, types.a);
            }
        }
        VALUE group_sums[GROUP_ROWS];
        memcpy(group_sums, sum, sizeof group_sums);
        UNROLLED for (int i = 0; i < GROUP_ROWS; i++) sums[rows[i]] = group_sums[i];
        for (int i = 0; lengths[i] > width; i++) {
            VALUE rest = 0;
            for (const int64_t end = k + lengths[i] - width; k < end; k++)
                rest += TYPED(term)(values, k, false, x, column_at(columns, k), types);
            sums[rows[i]] += rest;
        }
    }
}

SHARD_INLINE VALUE TYPED(csr_term)(const shard_csr_view *a, int64_t entry, const void *x, shard_operand_types types) {
    if (a->source.data)
        shard_prefetch(a->values, shard_value_position(a, shard_min(a->entries - 1, entry + SOURCES_AHEAD)),
                       shard_element_bytes(types.a));
    return TYPED(term)(a->values, shard_value_position(a, entry), a->conjugate, x, shard_column_of(a, entry), types);
}

SHARD_INLINE void TYPED(sum_csr_rows)(const shard_csr_view *a, shard_range rows, const void *x, VALUE *sums,
                                      shard_operand_types types) {
    const int64_t value_bytes = shard_element_bytes(types.a);
    int64_t entry = shard_row_begin(a, rows.begin);
    if (shard_has_values_in_order(a) &&
        shard_row_begin(a, rows.end) - entry >= LONG_ROW_LENGTH * (rows.end - rows.begin)) {
        const column_list columns = {a->columns.data, a->columns.wide ? 8 : 4, a->base};
        for (int64_t row = rows.begin; row < rows.end; row++) {
            const int64_t end = shard_row_begin(a, row + 1);
            TYPED(sum_bundle)(1, end - entry, columns_from(columns, entry),
                              (const char *)a->values + entry * value_bytes, x, sums++, types);
            entry = end;
        }
        return;
    }
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t end = shard_row_begin(a, row + 1);
        shard_prefetch_int(a->columns, entry + STREAM_AHEAD_BYTES / (int64_t)sizeof(int32_t));
        if (a->source.data) shard_prefetch_int(a->source, entry + STREAM_AHEAD_BYTES / (int64_t)sizeof(int32_t));
        else shard_prefetch_stream((const char *)a->values + entry * value_bytes, 1);
        VALUE even = 0, odd = 0;
        for (; entry + 1 < end; entry += 2) {
            even += TYPED(csr_term)(a, entry, x, types);
            odd += TYPED(csr_term)(a, entry + 1, x, types);
        }
        if (entry < end) even += TYPED(csr_term)(a, entry, x, types);
        entry = end;
        *sums++ = even + odd;
    }
}

/* Transposes with 32-bit indices, and wide columns without a source, are common enough to get loops of their own. */
SHARD_INLINE void TYPED(sum_direct)(shard_csr_view a, shard_range rows, const void *x, VALUE *sums,
                                    shard_operand_types types) {
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is compiled knowing the tests that led to it
    if (a.source.data && !a.source.wide && !a.columns.wide) TYPED(sum_csr_rows)(&a, rows, x, sums, types);
    else if (!shard_has_values_in_order(&a)) TYPED(sum_csr_rows)(&a, rows, x, sums, types);
    else if (a.columns.wide) TYPED(sum_csr_rows)(&a, rows, x, sums, types);
    else TYPED(sum_csr_rows)(&a, rows, x, sums, types);
}

/* Adds a register's worth of slots with 32-bit columns to their sums. Padding reads x[0], and its products are dropped.
 */
SHARD_INLINE void TYPED(add_slots)(const shard_sell_view *a, int64_t slot, const void *x, VALUE *sums,
                                   shard_operand_types types) {
    int32_t columns __attribute__((vector_size(VECTOR_VALUES * sizeof(int32_t))));
    memcpy(&columns, (const int32_t *)a->columns.data + slot, sizeof columns);
    const __typeof__(columns) stored = columns >= a->base;
    columns = (columns - a->base) & stored;
    vector_words keep = {0};
    UNROLLED for (int i = 0; i < VECTOR_BYTES / 4; i++) keep[i] = stored[i / (sizeof(VALUE) / 4)];
    const VECTOR factors = TYPED(gather)(x, (column_list){&columns, 4, 0}, 0, types.x);
    const VECTOR products = TYPED(multiply_vectors)(factors, TYPED(load_values)(a->values, slot, types.a), types.a);
    const VECTOR sum = TYPED(load_reals)(sums, 0, TYPED(SHARD)) + (VECTOR)((vector_words)products & keep);
    memcpy(sums, &sum, sizeof sum);
}

SHARD_INLINE void TYPED(sum_sell)(shard_sell_view a, shard_range rows, const void *x, VALUE *restrict sums,
                                  shard_operand_types types) {
    const int64_t value_bytes = shard_element_bytes(types.a);
    int64_t slice = rows.begin / a.slice_height, lane = rows.begin % a.slice_height;
    for (int64_t row = rows.begin; row < rows.end; slice++, lane = 0) {
        const int64_t lanes = shard_min(a.slice_height - lane, rows.end - row);
        const int64_t first = shard_ints_get(a.offsets, slice) - a.base + lane;
        const int64_t end = shard_ints_get(a.offsets, slice + 1) - a.base;
        for (int64_t i = 0; i < lanes; i++) sums[i] = 0;
        for (int64_t slot = first; slot < end; slot += a.slice_height) {
            int64_t i = 0;
            for (; !a.columns.wide && i + VECTOR_VALUES <= lanes; i += VECTOR_VALUES) {
                shard_prefetch_stream((const int32_t *)a.columns.data + slot + i, 1);
                shard_prefetch_stream((const char *)a.values + (slot + i) * value_bytes, 1);
                TYPED(add_slots)(&a, slot + i, x, sums + i, types);
            }
            for (; i < lanes; i++) {
                const int64_t column = shard_ints_get(a.columns, slot + i);
                if (column >= a.base) sums[i] += TYPED(term)(a.values, slot + i, false, x, column - a.base, types);
            }
        }
        row += lanes;
        sums += lanes;
    }
}

/* y += alpha A^T x, for a y of the compute type. */
SHARD_INLINE void TYPED(scatter_rows)(const shard_csr_view *a, shard_spmv_terms terms, shard_operand_types types) {
    const int64_t value_bytes = shard_element_bytes(types.a), mean_length = a->entries / a->rows;
    const VALUE alpha = TYPED(from_scalar)(terms.alpha);
    VALUE *restrict y = terms.y;
    for (int64_t row = 0, entry = 0; row < a->rows; row++) {
        const int64_t end = shard_row_begin(a, row + 1), column_bytes = a->columns.wide ? 8 : 4;
        const VALUE factor = alpha * TYPED(load)(terms.x, row, types.x);
        shard_prefetch_stream((const char *)a->columns.data + entry * column_bytes, (mean_length + 1) * column_bytes);
        shard_prefetch_stream((const char *)a->values + entry * value_bytes, (mean_length + 1) * value_bytes);
        for (; entry < end; entry++)
            y[shard_column_of(a, entry)] += TYPED(times_entry)(a->values, entry, a->conjugate, factor, types.a);
    }
}
