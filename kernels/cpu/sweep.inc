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
