/* The rows of a triangular solve. */

/* The reciprocal of a row's pivot, or NaN if it is missing or zero. */
SHARD_INLINE VALUE TYPED(inverse_pivot)(const shard_csr_view *a, shard_triangle_row row, const sweep_system *system) {
    if (!shard_has_diagonal(a, row)) return TYPED(from_scalar)(shard_scalar_of(NAN, NAN));
    return TYPED(invert_pivot)(TYPED(entry_value)(a, shard_entry_at(row, row.length)), row.row, zero_pivot_of(system));
}

SHARD_INLINE void TYPED(solve_rows)(const shard_csr_view *a, const sweep_system *system, const int32_t *rows,
                                    shard_range places) {
    shard_triangle triangle = shard_triangle_of(system->sweep->schedule);
    triangle.order = rows;
    const bool unit = system->sweep->options.diag == SHARD_UNIT;
    const VALUE alpha = TYPED(from_scalar)(system->alpha), *x = system->x;
    VALUE *y = system->y;
    for (int64_t place = places.begin; place < places.end; place++) {
        shard_prefetch_unknowns(rows + place, x, y, sizeof(VALUE));
        const shard_triangle_row row = shard_take_row(a, triangle, place, sizeof(VALUE));
        /* Two sums take turns, which halves the wait for the adder. */
        VALUE sum = alpha * x[row.row], other = -(VALUE)0;
        for (int64_t k = 0, entry = row.first; k < row.length; k++, entry += row.direction) {
            const VALUE next = other - TYPED(entry_value)(a, entry) * y[shard_column_of(a, entry)];
            other = sum;
            sum = next;
        }
        sum += other;
        y[row.row] = unit ? sum : sum * TYPED(inverse_pivot)(a, row, system);
    }
}

static void TYPED(solve_direct)(const sweep_system *system, const int32_t *rows, shard_range places) {
    SHARD_SPECIALISE(TYPED(solve_rows), &system->a, system, rows, places);
}

/* The rows of a plain matrix in their natural order, with as few instructions as can be. No pivot is missing. */
SHARD_INLINE void TYPED(solve_naturally)(const sweep_system *system, int64_t direction, bool unit) {
    const int64_t rows = system->a.rows, base = system->a.base, upper = direction < 0;
    const int32_t *offsets = (const int32_t *)system->a.offsets.data + upper, *columns = system->a.columns.data;
    const int32_t *lengths = system->sweep->schedule->lengths.data;
    const VALUE alpha = TYPED(from_scalar)(system->alpha), *x = system->x, *values = system->a.values;
    VALUE *y = system->y;
    const bool long_rows = system->sweep->schedule->entries >= LONG_ROW_LENGTH * rows;
    int64_t *zero_pivot = zero_pivot_of(system);
    for (int64_t row = upper ? rows - 1 : 0; row != (upper ? -1 : rows); row += direction) {
        int64_t entry = offsets[row] - (base + upper);
        const int64_t diagonal = entry + direction * lengths[row];
        VALUE sum = alpha * x[row];
        for (; long_rows && (diagonal - entry) * direction > 4; entry += 4 * direction) {
            VALUE terms[4];
            for (int64_t k = 0; k < 4; k++)
                terms[k] = values[entry + k * direction] * y[columns[entry + k * direction] - base];
            sum -= (terms[0] + terms[1]) + (terms[2] + terms[3]);
        }
        for (; entry != diagonal; entry += direction) sum -= values[entry] * y[columns[entry] - base];
        y[row] = unit ? sum : sum * TYPED(invert_pivot)(values[diagonal], row, zero_pivot);
    }
}

static void TYPED(solve_natural)(const sweep_system *system) {
    const bool unit = system->sweep->options.diag == SHARD_UNIT;
    if (system->sweep->schedule->direction > 0) TYPED(solve_naturally)(system, 1, unit);
    else TYPED(solve_naturally)(system, -1, unit);
}

SHARD_INLINE void TYPED(pack_rows)(const shard_csr_view *a, const sweep_system *set, int64_t tile) {
    const shard_cpu_schedule *schedule = set->sweep->schedule;
    const shard_triangle triangle = shard_triangle_of(schedule);
    const shard_range places = shard_tile_places(schedule, tile);
    VALUE *out = packed_tile(set, tile).values;
    for (int64_t place = places.begin; place < places.end; place++) {
        const shard_triangle_row row = shard_take_row(a, triangle, place, sizeof(VALUE));
        for (int64_t k = 0; k < row.length; k++) *out++ = TYPED(entry_value)(a, shard_entry_at(row, k));
        if (set->sweep->options.diag == SHARD_NON_UNIT) *out++ = TYPED(inverse_pivot)(a, row, set);
    }
}

static void TYPED(pack_tile)(const sweep_system *set, int64_t tile) {
    SHARD_SPECIALISE(TYPED(pack_rows), &set->a, set, tile);
}

/* Whether a value has lost nothing by being scaled, but for rounding. */
SHARD_INLINE bool TYPED(survives)(VALUE value, VALUE scaled) {
    const bool single = sizeof(__real__ scaled) == sizeof(float);
    const double size = fabs((double)__real__ scaled) + fabs((double)__imag__ scaled);
    return size <= (single ? FLT_MAX : DBL_MAX) && (size >= (single ? FLT_MIN : DBL_MIN) || value == 0);
}

SHARD_INLINE void TYPED(pack_block)(const shard_csr_view *a, const sweep_system *set, int64_t number, bool *sound) {
    static const float shares[SHARD_QUAD][SHARD_QUAD] = {
        {1, 1, 1, 1}, {0.5F, 0.5F, 1, 1}, {0.25F, 0.25F, 0.5F, 1}, {0.25F, 0.25F, 0.25F, 0.25F}};
    const shard_sweep *sweep = set->sweep;
    const shard_quad_block block = ((const shard_quad_block *)sweep->quads.blocks.data)[number];
    const bool unit = sweep->options.diag == SHARD_UNIT;
    VALUE *out = packed_value(set, SHARD_QUAD * block.quads.begin);
    VALUE *inverses = packed_value(set, SHARD_QUAD * sweep->quads.count);
    int32_t next[SHARD_QUAD_BLOCK_ROWS]; /* of each row's entries; negative within its padding */
    for (int64_t i = block.rows.begin; i < block.rows.end; i++) {
        const shard_triangle_row row = shard_triangle_row_of(a, sweep->schedule, i);
        next[i - block.rows.begin] = (int32_t)-shard_quad_padding(row.length);
        if (!unit) inverses[i] = TYPED(inverse_pivot)(a, row, set);
    }
    const char *at = (const char *)sweep->quads.indices.data + block.first_byte;
    bool survived = true;
    for (int64_t q = block.quads.begin; q < block.quads.end; q++, at += shard_quad_bytes(block.wide)) {
        const int64_t i = block.origin + shard_quad_at(at, block.wide).row, first = next[i - block.rows.begin];
        const shard_triangle_row row = shard_triangle_row_of(a, sweep->schedule, i);
        const VALUE inverse = unit ? 1 : inverses[i];
        for (int j = 0; j < SHARD_QUAD; j++, out++) {
            const VALUE value = TYPED(entry_value)(a, shard_entry_at(row, shard_max(0, first + j)));
            *out = value * inverse * shares[shard_max(0, -first)][j];
            survived &= TYPED(survives)(value, *out);
        }
        next[i - block.rows.begin] += SHARD_QUAD;
    }
    *sound = survived;
}

/* Returns whether all values survived. */
static bool TYPED(pack_quads)(const sweep_system *set, int64_t block) {
    bool sound = false;
    SHARD_SPECIALISE(TYPED(pack_block), &set->a, set, block, &sound);
    return sound;
}
