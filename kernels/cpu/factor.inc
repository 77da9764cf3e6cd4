/* One row of each factorisation. Both leave the pivot in the diagonal entry's place. */

SHARD_INLINE void TYPED(eliminate_lu)(const shard_csr_view *a, const factor_job *job, int64_t row, VALUE *values) {
    const shard_range entries = shard_row_entries(a, row);
    int64_t entry = entries.begin;
    for (int64_t above; (above = shard_column_of(a, entry)) < row; entry++) {
        const int64_t pivot = shard_row_begin(a, above) + job->lower_lengths[above];
        const VALUE multiplier = values[entry] = TYPED(divide)(values[entry], values[pivot]);
        shard_range ours = {entry + 1, entries.end}, theirs = {pivot + 1, shard_row_begin(a, above + 1)};
        while (find_shared_column(a, &ours, &theirs)) values[ours.begin++] -= multiplier * values[theirs.begin++];
    }
}

SHARD_INLINE void TYPED(eliminate_cholesky)(const shard_csr_view *a, const factor_job *job, int64_t row,
                                            VALUE *values) {
    const int64_t first = shard_row_begin(a, row);
    int64_t entry = first;
    REAL squares = 0;
    for (int64_t above; (above = shard_column_of(a, entry)) < row; entry++) {
        const int64_t their_first = shard_row_begin(a, above), pivot = their_first + job->lower_lengths[above];
        shard_range ours = {first, entry}, theirs = {their_first, pivot};
        VALUE sum = values[entry];
        while (find_shared_column(a, &ours, &theirs))
            sum -= values[ours.begin++] * TYPED(conjugate)(values[theirs.begin++]);
        values[entry] = sum / (REAL)values[pivot];
        squares += (REAL)(values[entry] * TYPED(conjugate)(values[entry]));
    }
    values[entry] = (REAL)values[entry] - squares;
}

SHARD_INLINE void TYPED(factor_rows)(const shard_csr_view *a, factor_job *job, shard_range places) {
    VALUE *values = job->args->values;
    const bool cholesky = job->args->kind == SHARD_FACTOR_IC0;
    for (int64_t place = places.begin; place < places.end; place++) {
        const int64_t row = ((const int32_t *)job->schedule->order.data)[place];
        const shard_range entries = shard_row_entries(a, row);
        int64_t diagonal = entries.begin;
        while (shard_column_of(a, diagonal) < row) diagonal++;
        job->lower_lengths[row] = (int32_t)(diagonal - entries.begin);
        const double least = job->args->tolerance * TYPED(modulus)(values[diagonal]);
        if (cholesky) TYPED(eliminate_cholesky)(a, job, row, values);
        else TYPED(eliminate_lu)(a, job, row, values);
        const double size = cholesky ? (REAL)values[diagonal] : TYPED(modulus)(values[diagonal]);
        if (!(size > least && size <= DBL_MAX)) shard_note_first_row(&job->failed_row, row);
        else if (cholesky) values[diagonal] = (REAL)sqrt(size);
    }
}

static void TYPED(factor_tile)(void *argument, int64_t tile) {
    factor_job *job = argument;
    SHARD_SPECIALISE(TYPED(factor_rows), &job->args->a, job, shard_tile_places(job->schedule, tile));
}
