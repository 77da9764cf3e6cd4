/* The rows of a triangular solve. */

/* The reciprocal of the pivot that a walk has reached, or NaN if it is missing or zero. */
SHARD_INLINE VALUE TYPED(inverse_pivot)(const shard_csr_view *a, const shard_walk *walk, const sweep_system *system) {
    if (shard_on_diagonal(a, walk)) {
        const VALUE pivot = TYPED(entry_value)(a, walk->entry);
        if (pivot != 0) return TYPED(divide)(1, pivot);
        shard_note_first_row((int64_t *)system->sweep->zero_pivots.data + system->set, walk->row);
    }
    return TYPED(from_scalar)(shard_scalar_of(NAN, NAN));
}

SHARD_INLINE void TYPED(solve_rows)(const shard_csr_view *a, const sweep_system *system, const int32_t *rows,
                                    shard_range places) {
    const int64_t direction = system->sweep->schedule->direction;
    const bool unit = system->sweep->options.diag == SHARD_UNIT;
    const VALUE alpha = TYPED(from_scalar)(system->alpha), *x = system->x;
    VALUE *y = system->y;
    for (int64_t place = places.begin; place < places.end; place++) {
        shard_walk walk = shard_start_walk(a, direction, rows[place]);
        VALUE sum = alpha * x[walk.row];
        for (; shard_before_diagonal(a, &walk); walk.entry += direction)
            sum -= TYPED(entry_value)(a, walk.entry) * y[shard_column_of(a, walk.entry)];
        y[walk.row] = unit ? sum : sum * TYPED(inverse_pivot)(a, &walk, system);
    }
}

static void TYPED(solve_direct)(const sweep_system *system, const int32_t *rows, shard_range places) {
    SHARD_SPECIALISE(TYPED(solve_rows), &system->a, system, rows, places);
}

SHARD_INLINE VALUE *TYPED(tile_values)(const sweep_system *system, int64_t tile) {
    const shard_sweep *sweep = system->sweep;
    return (VALUE *)sweep->values.data + system->set * sweep->set_values + ((int64_t *)sweep->tile_values.data)[tile];
}

SHARD_INLINE void TYPED(pack_rows)(const shard_csr_view *a, const sweep_system *set, int64_t tile) {
    const shard_cpu_schedule *schedule = set->sweep->schedule;
    const int32_t *rows = schedule->order.data;
    const shard_range places = shard_tile_places(schedule, tile);
    VALUE *out = TYPED(tile_values)(set, tile);
    for (int64_t place = places.begin; place < places.end; place++) {
        shard_walk walk = shard_start_walk(a, schedule->direction, rows[place]);
        for (; shard_before_diagonal(a, &walk); walk.entry += walk.direction)
            *out++ = TYPED(entry_value)(a, walk.entry);
        if (set->sweep->options.diag == SHARD_NON_UNIT) *out++ = TYPED(inverse_pivot)(a, &walk, set);
    }
}

static void TYPED(pack_tile)(const sweep_system *set, int64_t tile) {
    SHARD_SPECIALISE(TYPED(pack_rows), &set->a, set, tile);
}

static void TYPED(solve_packed)(const sweep_system *system, int64_t tile) {
    const shard_sweep *sweep = system->sweep;
    const shard_range places = shard_tile_places(sweep->schedule, tile);
    const int32_t *rows = sweep->schedule->order.data, *shapes = sweep->shapes.data;
    const uint32_t *row_shapes = sweep->row_shapes.data;
    const bool unit = sweep->options.diag == SHARD_UNIT;
    const VALUE alpha = TYPED(from_scalar)(system->alpha), *x = system->x, *values = TYPED(tile_values)(system, tile);
    for (int64_t place = places.begin; place < places.end; place++) {
        const int32_t *shape = shapes + row_shapes[place], *distances = shape + 1;
        const int64_t length = shape[0];
        VALUE *y = (VALUE *)system->y + rows[place], sum = alpha * x[rows[place]];
        for (int64_t k = 0; k < length; k++) sum -= values[k] * y[distances[k]];
        values += length;
        *y = unit ? sum : sum * *values++;
    }
}
