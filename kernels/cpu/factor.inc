/* One row of each factorisation. Both leave the pivot in the diagonal entry's place. */

/* Fill lands in parts of the window that the row does not read back. */
SHARD_INLINE void TYPED(eliminate_lu)(const shard_csr_view *a, const int32_t *lower_lengths, int64_t row, VALUE *values,
                                      VALUE *window, int64_t wrap) {
    const shard_range entries = shard_row_entries(a, row);
    for (int64_t k = entries.begin; k < entries.end; k++) window[shard_column_of(a, k) & wrap] = values[k];
    const int64_t diagonal = entries.begin + lower_lengths[row];
    for (int64_t entry = entries.begin; entry < diagonal; entry++) {
        const int64_t above = shard_column_of(a, entry), pivot = shard_row_begin(a, above) + lower_lengths[above];
        const VALUE multiplier = values[entry] = TYPED(divide)(window[above & wrap], values[pivot]);
        shard_range theirs = {pivot + 1, shard_row_begin(a, above + 1)};
        if (is_far_longer(theirs, (shard_range){entry + 1, entries.end})) {
            for (int64_t k = entry + 1; k < entries.end; k++)
                if (seek_column(a, &theirs, shard_column_of(a, k)))
                    window[shard_column_of(a, k) & wrap] -= multiplier * values[theirs.begin];
        } else {
            for (int64_t k = theirs.begin; k < theirs.end; k++)
                window[shard_column_of(a, k) & wrap] -= multiplier * values[k];
        }
    }
    for (int64_t k = diagonal; k < entries.end; k++) values[k] = window[shard_column_of(a, k) & wrap];
}

/* The window holds the row's finished entries, and zeros elsewhere. */
SHARD_INLINE void TYPED(eliminate_cholesky)(const shard_csr_view *a, const int32_t *lower_lengths, int64_t row,
                                            VALUE *values, VALUE *window, int64_t wrap) {
    const int64_t first = shard_row_begin(a, row), diagonal = first + lower_lengths[row];
    REAL squares = 0;
    for (int64_t entry = first; entry < diagonal; entry++) {
        const int64_t above = shard_column_of(a, entry);
        shard_range theirs = {shard_row_begin(a, above), shard_row_begin(a, above) + lower_lengths[above]};
        VALUE sum = values[entry];
        if (is_far_longer(theirs, (shard_range){first, entry})) {
            for (int64_t k = first; k < entry; k++)
                if (seek_column(a, &theirs, shard_column_of(a, k)))
                    sum -= values[k] * TYPED(conjugate)(values[theirs.begin]);
        } else if (entry > first) {
            for (int64_t k = theirs.begin; k < theirs.end; k++)
                sum -= window[shard_column_of(a, k) & wrap] * TYPED(conjugate)(values[k]);
        }
        sum /= (REAL)values[theirs.end];
        window[above & wrap] = values[entry] = sum;
        squares += (REAL)(sum * TYPED(conjugate)(sum));
    }
    for (int64_t k = first; k < diagonal; k++) window[shard_column_of(a, k) & wrap] = 0;
    values[diagonal] = (REAL)values[diagonal] - squares;
}

SHARD_INLINE void TYPED(factor_rows)(const shard_csr_view *a, factor_job *job, shard_range places, VALUE *window) {
    const shard_triangle triangle = shard_triangle_of(job->schedule);
    const bool cholesky = job->args->kind == SHARD_FACTOR_IC0;
    VALUE *values = job->args->values;
    for (int64_t place = places.begin; place < places.end; place++) {
        const shard_triangle_row lower = shard_take_row(a, triangle, place, sizeof(VALUE));
        const int64_t row = lower.row, diagonal = lower.first + lower.length;
        const double least = job->args->tolerance * TYPED(modulus)(values[diagonal]);
        if (cholesky) TYPED(eliminate_cholesky)(a, triangle.lengths, row, values, window, job->window_length - 1);
        else TYPED(eliminate_lu)(a, triangle.lengths, row, values, window, job->window_length - 1);
        const double size = cholesky ? (REAL)values[diagonal] : TYPED(modulus)(values[diagonal]);
        if (!(size > least && size <= DBL_MAX)) shard_note_first_row(&job->failed_row, row);
        else if (cholesky) values[diagonal] = (REAL)sqrt(size);
    }
}

static void TYPED(factor_tile)(void *argument, int part, int64_t tile) {
    factor_job *job = argument;
    SHARD_SPECIALISE(TYPED(factor_rows), &job->args->a, job, shard_tile_places(job->schedule, tile),
                     (VALUE *)job->windows + part * job->window_length);
}
