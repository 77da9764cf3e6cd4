/* Copies a matrix's values into its panels. */

/* Writes a slice's values, diagonal by diagonal, and returns their end. */
SHARD_INLINE VALUE *TYPED(write_slice)(const shard_csr_view *a, int64_t first_row, const shard_diagonal *diagonals,
                                       int width, VALUE *out) {
    enum { REALS = 1 + IS_COMPLEX, ROWS = SLICE_REALS / REALS };
    int64_t next[ROWS];
    for (int lane = 0; lane < ROWS; lane++) next[lane] = shard_row_begin(a, first_row + lane);
    const int64_t ahead = 2 * shard_row_begin(a, first_row + ROWS) - next[0]; /* about two slices on */
    int64_t full = 0; /* diagonals so far that every row has, which `next` does not count */
    for (int64_t i = 0; i < width; i++, out += ROWS) {
        for (int lane = 0; lane < ROWS; lane += CACHE_LINE_BYTES / sizeof(VALUE))
            shard_prefetch(a->values, ahead + i * ROWS + lane, sizeof(VALUE));
        if (diagonals[i].mask == UINT32_MAX) {
            for (int lane = 0; lane < ROWS; lane++) out[lane] = TYPED(entry_value)(a, next[lane] + full);
            full++;
            continue;
        }
        for (int lane = 0; lane < ROWS; lane++) out[lane] = 0;
        for (uint32_t left = diagonals[i].mask & (IS_COMPLEX ? 0x55555555 : UINT32_MAX); left; left &= left - 1) {
            const int lane = __builtin_ctz(left) / REALS;
            out[lane] = TYPED(entry_value)(a, next[lane]++ + full);
        }
    }
    return out;
}

/* Whether each of a slice's diagonals has one value, bit for bit; it goes in `constants`. It must be finite too, for it
 * will multiply the zeros in masked lanes. */
SHARD_INLINE bool TYPED(find_constants)(const shard_csr_view *a, int64_t first_row, const shard_diagonal *diagonals,
                                        int width, VALUE *constants) {
    enum { REALS = 1 + IS_COMPLEX, ROWS = SLICE_REALS / REALS };
    int64_t entry = shard_row_begin(a, first_row);
    for (uint32_t lane = 0, bit = 1; lane < ROWS; lane++, bit <<= REALS) {
        for (int i = 0; i < width; i++) {
            if (!(diagonals[i].mask & bit)) continue;
            const VALUE value = TYPED(entry_value)(a, entry++);
            if (!(diagonals[i].mask & (bit - 1))) constants[i] = value;
            // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): -0 is not 0
            if (memcmp(&value, &constants[i], sizeof value) != 0 || value * 0 != 0) return false;
        }
    }
    return true;
}

SHARD_INLINE void TYPED(write_diagonal_panel)(const shard_csr_view *a, const pack_job *job, int64_t first_row,
                                              shard_panel *panel) {
    const shard_diagonal_indices *indices = indices_of(job->packed, panel);
    const int64_t slices = PANEL_ROWS / job->slice_rows;
    VALUE *constants = (VALUE *)job->packed->constants.data + panel->constants;
    panel->constant = true;
    for (int64_t slice = 0, first = 0; slice < slices && panel->constant; first += indices->widths[slice++])
        panel->constant = TYPED(find_constants)(a, first_row + slice * job->slice_rows, indices->diagonals + first,
                                                indices->widths[slice], constants + first);
    if (panel->constant) return;
    VALUE *out = (VALUE *)job->packed->values.data + panel->values;
    for (int64_t slice = 0, first = 0; slice < slices; first += indices->widths[slice++])
        out = TYPED(write_slice)(a, first_row + slice * job->slice_rows, indices->diagonals + first,
                                 indices->widths[slice], out);
}

SHARD_INLINE void TYPED(write_value)(const shard_csr_view *a, int64_t entry, const shard_panel *panel, void *out,
                                     int64_t place) {
    (void)panel;
    ((VALUE *)out)[place] = TYPED(entry_value)(a, entry);
}

static void TYPED(write_values_part)(void *argument, int part, int parts) {
    const pack_job *job = argument;
    const shard_range panels = shard_share_panels(job->a, part, parts);
    for (int64_t i = panels.begin; i < panels.end; i++) {
        shard_panel *panel = shard_panel_at(job->packed, i);
        if (panel->kind == PANEL_DIAGONAL)
            SHARD_SPECIALISE(TYPED(write_diagonal_panel), job->a, job, i * PANEL_ROWS, panel);
        else if (panel->kind != PANEL_DIRECT)
            SHARD_SPECIALISE(write_grouped, job->a, i * PANEL_ROWS, panel, indices_of(job->packed, panel),
                             TYPED(write_value), job->a->values, sizeof(VALUE),
                             (VALUE *)job->packed->values.data + panel->values);
    }
}
