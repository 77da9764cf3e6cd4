/* Repacks a matrix into panels. spmv.h describes the encodings.
 * One pass chooses each panel's encoding and measures it, and one writes it. A refresh writes only the values. */
#include "csr.h"
#include "elements.h"
#include "spmv.h"

#include <string.h>

enum {
    MAX_DIAGONALS = 256, /* in a slice */
    MAX_GROUPED_LENGTH = UINT16_MAX,
    MIN_BUNDLE_LENGTH = 8,   /* on average, of rows that share their columns */
    MIN_BUNDLE_ENTRIES = 28, /* on average, to repay the sums across registers */
    INDEX_ALIGNMENT = 8
};

typedef struct {
    const shard_csr_view *a;
    shard_packed_matrix *packed;
    int slice_rows;
    bool with_indices; /* as well as the values */
} pack_job;

/* The first entry of a range whose column is not `shift` more than the one `distance` entries before; or the end. */
SHARD_INLINE int64_t find_difference(const shard_csr_view *a, shard_range entries, int64_t distance, int shift) {
    enum { BLOCK = 16 };
    int64_t entry = entries.begin;
    for (; entry + BLOCK <= entries.end; entry += BLOCK) {
        shard_prefetch_int(a->columns, entry + STREAM_AHEAD_BYTES / (int64_t)sizeof(int32_t));
        uint32_t differences = 0;
#pragma omp simd reduction(| : differences)
        for (int i = 0; i < BLOCK; i++)
            differences |= (uint32_t)shard_ints_get(a->columns, entry + i) -
                           (uint32_t)shard_ints_get(a->columns, entry + i - distance) - (uint32_t)shift;
        if (differences) break;
    }
    while (entry < entries.end && shard_column_of(a, entry) == shard_column_of(a, entry - distance) + shift) entry++;
    return entry;
}

/* Marks those of some rows of a panel whose columns are `shift` more than in the row before. Returns their entries. */
SHARD_INLINE int64_t mark_repeats(const shard_csr_view *a, shard_range rows, int shift, shard_panel *panel) {
    const int64_t end = shard_row_begin(a, rows.end);
    int64_t repeated = 0;
    for (int64_t row = rows.begin + 1; row < rows.end; row++) {
        const int64_t begin = shard_row_begin(a, row), length = begin - shard_row_begin(a, row - 1);
        if (length == 0 || shard_row_begin(a, row + 1) - begin != length) continue;
        if (shard_column_of(a, begin) != shard_column_of(a, begin - length) + shift) continue;
        const int64_t same = find_difference(a, (shard_range){begin, end}, length, shift);
        for (int64_t next = begin + length; next <= same && shard_row_begin(a, row + 1) == next; next += length) {
            panel->repeats[(uint64_t)row % PANEL_ROWS / 64] |= 1ULL << (uint64_t)row % 64;
            repeated += length;
            row++;
        }
    }
    return repeated;
}

/* The first row after `row` that does not repeat the one before it. */
SHARD_INLINE int64_t end_of_run(const shard_panel *panel, int64_t row) {
    const int64_t first = row - row % PANEL_ROWS;
    for (uint64_t next = (uint64_t)row % PANEL_ROWS + 1; next < PANEL_ROWS; next += 64 - next % 64) {
        const uint64_t fresh = ~panel->repeats[next / 64] >> next % 64;
        if (fresh) return first + (int64_t)next + __builtin_ctzll(fresh);
    }
    return first + PANEL_ROWS;
}

/* Adds a row, and the rest of `bits`, which have the same diagonals, to a slice's sorted list of them. Returns their
 * new number, or -1 if the row is not strictly sorted, or has a diagonal that would overfill the list or take the slice
 * outside x. */
SHARD_INLINE int merge_row(const shard_csr_view *a, int64_t row, int64_t lane, uint32_t bits, const pack_job *job,
                           shard_diagonal *diagonals, int count) {
    const shard_range entries = shard_row_entries(a, row);
    int next = 0;
    for (int64_t entry = entries.begin; entry < entries.end; entry++, next++) {
        const int64_t column = shard_column_of(a, entry) - lane;
        while (next < count && diagonals[next].column < column) next++;
        if (next == count || diagonals[next].column != column) {
            if (count == MAX_DIAGONALS || column < 0 || column + job->slice_rows > a->cols) return -1;
            if (next > 0 && diagonals[next - 1].column >= column) return -1;
            if (next < count)
                memmove(diagonals + next + 1, diagonals + next, (size_t)(count - next) * sizeof *diagonals);
            diagonals[next] = (shard_diagonal){(int32_t)column, 0};
            count++;
        }
        diagonals[next].mask |= bits;
    }
    return count;
}

/* Lists the diagonals of the slice that starts at `first`. Returns their number, or -1 if there are over `limit`. */
SHARD_INLINE int find_diagonals(const shard_csr_view *a, const pack_job *job, const shard_panel *panel, int64_t first,
                                int64_t limit, shard_diagonal *diagonals) {
    const int reals = job->packed->x_reals;
    int count = 0;
    for (int64_t lane = 0, end = 0; lane < job->slice_rows; lane = end) {
        end = end_of_run(panel, first + lane) - first;
        const uint32_t bits = (uint32_t)((1ULL << (end * reals)) - (1ULL << (lane * reals)));
        count = merge_row(a, first + lane, lane, bits, job, diagonals, count);
        if (count < 0 || count > limit) return -1;
    }
    return count;
}

/* Until the sizes are summed, a panel's positions hold its sizes. */
SHARD_INLINE bool measure_diagonals(const shard_csr_view *a, const pack_job *job, shard_range rows, int64_t entries,
                                    shard_panel *out) {
    if (rows.end - rows.begin < PANEL_ROWS) return false;
    /* Masked lanes take room among the values, which soon outweighs the indices saved. */
    const int64_t limit = entries * 4 / 3 / job->slice_rows, slice_limit = 2 * entries / PANEL_ROWS + 1;
    shard_diagonal diagonals[MAX_DIAGONALS];
    shard_panel panel = {.kind = PANEL_DIAGONAL};
    for (int64_t row = rows.begin; row < rows.end; row += job->slice_rows) {
        mark_repeats(a, (shard_range){row, row + job->slice_rows}, 1, &panel);
        const int count =
            find_diagonals(a, job, &panel, row, shard_min(slice_limit, limit - panel.constants), diagonals);
        if (count < 0) return false;
        panel.constants += count;
    }
    panel.indices = (int64_t)(sizeof(shard_diagonal_indices) + panel.constants * sizeof(shard_diagonal));
    panel.values = panel.constants * job->slice_rows;
    *out = panel;
    return true;
}

/* Gives a panel the narrowest columns that serve, and returns their bytes. Rows that repeat need not be read. */
SHARD_INLINE int64_t choose_columns(const shard_csr_view *a, shard_range rows, bool has_blocks, shard_panel *panel) {
    int32_t least = INT32_MAX, most = 0;
    for (int64_t row = rows.begin; row < rows.end && most - least <= UINT16_MAX;) {
        const int64_t end = has_blocks ? row + 1 : shard_min(rows.end, row + PANEL_ROWS / 4);
        for (int64_t entry = shard_row_begin(a, row); entry < shard_row_begin(a, end); entry++) {
            const int32_t column = (int32_t)shard_ints_get(a->columns, entry);
            least = column < least ? column : least;
            most = column > most ? column : most;
        }
        row = has_blocks ? end_of_run(panel, row) : end;
    }
    panel->near = most - least <= UINT16_MAX;
    panel->first_column = panel->near ? least - a->base : 0;
    return panel->near ? 2 : 4;
}

SHARD_INLINE bool has_long_row(const shard_csr_view *a, shard_range rows) {
    for (int64_t row = rows.begin; row < rows.end; row++)
        if (shard_row_begin(a, row + 1) - shard_row_begin(a, row) > MAX_GROUPED_LENGTH) return true;
    return false;
}

SHARD_INLINE shard_panel measure_panel(const shard_csr_view *a, const pack_job *job, shard_range rows) {
    const shard_range entries = {shard_row_begin(a, rows.begin), shard_row_begin(a, rows.end)};
    const int64_t count = entries.end - entries.begin, height = rows.end - rows.begin;
    const shard_panel direct = {.kind = PANEL_DIRECT};
    if (count < PANEL_ROWS / 2) return direct;
    shard_panel panel = {.kind = PANEL_BUNDLED, .values = shard_has_values_in_order(a) ? 0 : count};
    const int64_t listed = count >= MIN_BUNDLE_LENGTH * height ? count - mark_repeats(a, rows, 0, &panel) : count;
    const bool has_blocks = 3 * listed <= 2 * count;
    if (!has_blocks && measure_diagonals(a, job, rows, count, &panel)) return panel;
    const int64_t column_bytes = choose_columns(a, rows, has_blocks, &panel);
    if (has_blocks || count >= MIN_BUNDLE_ENTRIES * height) {
        panel.indices = listed * column_bytes;
        return has_blocks || panel.near || !shard_is_plain(a) ? panel : direct;
    }
    if (count > MAX_GROUPED_LENGTH && has_long_row(a, rows)) return direct;
    panel.kind = PANEL_GROUPED;
    panel.indices = (int64_t)sizeof(shard_grouped_indices) + count * column_bytes;
    panel.values = count;
    return panel;
}

static void measure_part(void *argument, int part, int parts) {
    const pack_job *job = argument;
    const shard_range panels = shard_share_panels(job->a, part, parts);
    for (int64_t i = panels.begin; i < panels.end; i++)
        *shard_panel_at(job->packed, i) =
            SHARD_SPECIALISE(measure_panel, job->a, job, shard_panel_rows(job->a->rows, i));
}

/* Where a panel is written. `value_bytes` is constant in each instance of write_panel(). */
typedef struct {
    const pack_job *job;
    shard_panel *panel;
    shard_range rows;
    void *indices;
    char *values, *constants;
    int64_t value_bytes;
} panel_target;

SHARD_INLINE void copy_value(const shard_csr_view *a, int64_t entry, int64_t bytes, void *to) {
    memcpy(to, (const char *)a->values + shard_value_position(a, entry) * bytes, (size_t)bytes);
    if (a->conjugate && bytes == 8 && a->type == SHARD_C32) ((float *)to)[1] = -((float *)to)[1];
    if (a->conjugate && bytes == 16) ((double *)to)[1] = -((double *)to)[1];
}

SHARD_INLINE void copy_column(const shard_csr_view *a, int64_t entry, bool near, int32_t first_column, void *columns,
                              int64_t place) {
    const int32_t column = (int32_t)shard_ints_get(a->columns, entry) - (a->base + first_column);
    if (near) ((uint16_t *)columns)[place] = (uint16_t)column;
    else ((int32_t *)columns)[place] = column;
}

/* Whether the values of a range of entries have the bits of those `distance` entries before. */
SHARD_INLINE bool values_repeat(const shard_csr_view *a, shard_range entries, int64_t distance, int64_t bytes) {
    const char *values = a->values;
    if (!a->source.data)
        return memcmp(values + entries.begin * bytes, values + (entries.begin - distance) * bytes,
                      (size_t)((entries.end - entries.begin) * bytes)) == 0;
    for (int64_t entry = entries.begin; entry < entries.end; entry++)
        if (memcmp(values + shard_value_position(a, entry) * bytes,
                   values + shard_value_position(a, entry - distance) * bytes, (size_t)bytes) != 0)
            return false;
    return true;
}

/* Whether each of a slice's diagonals has one value, bit for bit; it goes in `constants`. It must be finite too, for it
 * will multiply the zeros in masked lanes. */
SHARD_INLINE bool find_constants(const shard_csr_view *a, panel_target to, int64_t first,
                                 const shard_diagonal *diagonals, int width, char *constants) {
    const int64_t bytes = to.value_bytes;
    for (int64_t row = first, end = 0; row < first + to.job->slice_rows; row = end) {
        end = end_of_run(to.panel, row);
        const shard_range entries = shard_row_entries(a, row);
        if (!values_repeat(a, (shard_range){entries.end, shard_row_begin(a, end)}, entries.end - entries.begin, bytes))
            return false;
        const uint32_t bit = 1U << (row - first) * to.job->packed->x_reals;
        for (int64_t i = 0, entry = entries.begin; i < width; i++) {
            if (!(diagonals[i].mask & bit)) continue;
            _Alignas(value_C64) char value[sizeof(value_C64)];
            char *constant = constants + i * bytes;
            const bool is_new = !(diagonals[i].mask & (bit - 1));
            copy_value(a, entry++, bytes, is_new ? constant : value);
            if (is_new ? load_C64(constant, 0, a->type) * 0 != 0 : memcmp(value, constant, (size_t)bytes) != 0)
                return false;
        }
    }
    return true;
}

/* Writes a slice's values, diagonal by diagonal. */
SHARD_INLINE void write_slice(const shard_csr_view *a, panel_target to, int64_t first, const shard_diagonal *diagonals,
                              int width, char *values) {
    const int64_t bytes = to.value_bytes, height = to.job->slice_rows;
    const int64_t ahead = 2 * shard_row_begin(a, first + height) - shard_row_begin(a, first); /* about two slices on */
    for (int64_t i = 0; i < width; i++) {
        for (int64_t lane = 0; lane < height; lane += CACHE_LINE_BYTES / bytes)
            shard_prefetch(a->values, ahead + i * height + lane, (size_t)bytes);
        if (diagonals[i].mask != UINT32_MAX) memset(values + i * height * bytes, 0, (size_t)(height * bytes));
    }
    for (int64_t lane = 0, end = 0; lane < height; lane = end) {
        end = end_of_run(to.panel, first + lane) - first;
        const shard_range entries = shard_row_entries(a, first + lane);
        const uint32_t bit = 1U << lane * to.job->packed->x_reals;
        for (int64_t i = 0, entry = entries.begin; entry < entries.end; i++) {
            if (!(diagonals[i].mask & bit)) continue;
#pragma GCC unroll 4
            for (int64_t k = 0; k < end - lane; k++)
                copy_value(a, entry + k * (entries.end - entries.begin), bytes,
                           values + (i * height + lane + k) * bytes);
            entry++;
        }
    }
}

SHARD_INLINE void write_diagonals(const shard_csr_view *a, panel_target to) {
    shard_diagonal_indices *indices = to.indices;
    const int64_t height = to.job->slice_rows, slices = PANEL_ROWS / height;
    const int64_t ahead = shard_row_begin(a, to.rows.end), count = ahead - shard_row_begin(a, to.rows.begin);
    for (int64_t slice = 0, first = 0; slice < slices && to.job->with_indices; first += indices->widths[slice++]) {
        /* Only the first row of each run is read, which the processor cannot foresee. */
        for (int64_t k = slice * count / slices; k < (slice + 1) * count / slices;
             k += CACHE_LINE_BYTES / sizeof(int32_t))
            shard_prefetch_int(a->columns, ahead + k);
        indices->widths[slice] = (uint16_t)find_diagonals(a, to.job, to.panel, to.rows.begin + slice * height,
                                                          MAX_DIAGONALS, indices->diagonals + first);
    }
    bool constant = true;
    for (int64_t slice = 0, first = 0; slice < slices && constant; first += indices->widths[slice++])
        constant = find_constants(a, to, to.rows.begin + slice * height, indices->diagonals + first,
                                  indices->widths[slice], to.constants + first * to.value_bytes);
    to.panel->constant = constant;
    for (int64_t slice = 0, first = 0; slice < slices && !constant; first += indices->widths[slice++])
        write_slice(a, to, to.rows.begin + slice * height, indices->diagonals + first, indices->widths[slice],
                    to.values + first * height * to.value_bytes);
}

SHARD_INLINE void write_bundles(const shard_csr_view *a, panel_target to) {
    const shard_panel panel = *to.panel;
    for (int64_t row = to.rows.begin, place = 0; row < to.rows.end && to.job->with_indices;
         row = end_of_run(to.panel, row)) {
        const shard_range entries = shard_row_entries(a, row);
        for (int64_t entry = entries.begin; entry < entries.end; entry++)
            copy_column(a, entry, panel.near, panel.first_column, to.indices, place++);
    }
    if (shard_has_values_in_order(a)) return;
    const int64_t first = shard_row_begin(a, to.rows.begin), count = shard_row_begin(a, to.rows.end) - first;
    for (int64_t k = 0; k < count; k++) copy_value(a, first + k, to.value_bytes, to.values + k * to.value_bytes);
}

/* A stable counting sort on one byte of the lengths, longest first. No key is above `most`. */
static void sort_by_byte(const shard_grouped_indices *in, int shift, int most, shard_grouped_indices *out) {
    int next[UINT8_MAX + 2] = {0};
    for (int i = 0; i < PANEL_ROWS; i++) next[most - (uint8_t)(in->lengths[i] >> shift) + 1]++;
    for (int key = 0; key < most; key++) next[key + 1] += next[key];
    for (int i = 0; i < PANEL_ROWS; i++) {
        const int place = next[most - (uint8_t)(in->lengths[i] >> shift)]++;
        out->rows[place] = in->rows[i];
        out->lengths[place] = in->lengths[i];
    }
}

SHARD_INLINE void sort_rows(const shard_csr_view *a, shard_range rows, shard_grouped_indices *indices) {
    shard_grouped_indices unsorted = {0};
    int bits = 0;
    for (int i = 0; i < PANEL_ROWS; i++) unsorted.rows[i] = (uint8_t)i;
    for (int64_t row = rows.begin; row < rows.end; row++)
        bits |= unsorted.lengths[row - rows.begin] = (uint16_t)(shard_row_begin(a, row + 1) - shard_row_begin(a, row));
    sort_by_byte(&unsorted, 0, (uint8_t)bits, indices);
    if (bits <= UINT8_MAX) return;
    unsorted = *indices;
    sort_by_byte(&unsorted, 8, bits >> 8, indices);
}

SHARD_INLINE void write_entry(const shard_csr_view *a, panel_target to, const shard_panel *panel, int column_bytes,
                              int64_t entry, int64_t place) {
    copy_value(a, entry, to.value_bytes, to.values + place * to.value_bytes);
    if (column_bytes > 0)
        copy_column(a, entry, column_bytes == 2, panel->first_column, (shard_grouped_indices *)to.indices + 1, place);
}

/* Takes the entries in the order of their places; their columns too, unless `column_bytes` is 0. That order hides from
 * the processor that the arrays are read from end to end, so the next panel's share of them is prefetched. */
SHARD_INLINE void write_groups(const shard_csr_view *a, panel_target to, int column_bytes) {
    const shard_grouped_indices *indices = to.indices;
    const shard_panel panel = *to.panel;
    const int64_t ahead = shard_row_begin(a, to.rows.end);
    int64_t place = 0;
    for (int group = 0; group < PANEL_ROWS && indices->lengths[group] > 0; group += GROUP_ROWS) {
        const uint16_t *lengths = indices->lengths + group;
        const int width = lengths[GROUP_ROWS - 1];
        int64_t firsts[GROUP_ROWS];
        for (int i = 0; i < GROUP_ROWS; i++)
            firsts[i] = shard_row_begin(a, shard_min(a->rows, to.rows.begin + indices->rows[group + i]));
        for (int k = 0; k < width; k++) {
            shard_prefetch(a->values, ahead + place, (size_t)to.value_bytes);
            if (column_bytes > 0) shard_prefetch_int(a->columns, ahead + place);
            for (int i = 0; i < GROUP_ROWS; i++) write_entry(a, to, &panel, column_bytes, firsts[i] + k, place++);
        }
        for (int i = 0; lengths[i] > width; i++)
            for (int k = width; k < lengths[i]; k++) write_entry(a, to, &panel, column_bytes, firsts[i] + k, place++);
    }
}

SHARD_INLINE void write_panel(const shard_csr_view *a, const pack_job *job, int64_t number, int64_t value_bytes) {
    const shard_packed_matrix *packed = job->packed;
    shard_panel *panel = shard_panel_at(packed, number);
    const panel_target to = {job,
                             panel,
                             shard_panel_rows(a->rows, number),
                             (char *)packed->indices.data + panel->indices,
                             (char *)packed->values.data + panel->values * value_bytes,
                             (char *)packed->constants.data + panel->constants * value_bytes,
                             value_bytes};
    if (panel->kind == PANEL_DIAGONAL) write_diagonals(a, to);
    if (panel->kind == PANEL_BUNDLED) write_bundles(a, to);
    if (panel->kind != PANEL_GROUPED) return;
    if (job->with_indices) sort_rows(a, to.rows, to.indices);
    if (!job->with_indices) write_groups(a, to, 0);
    else if (panel->near) write_groups(a, to, 2);
    else write_groups(a, to, 4);
}

/* Only the common sizes get an instance for plain matrices. */
static void write_part(void *argument, int part, int parts) {
    const pack_job *job = argument;
    const shard_range panels = shard_share_panels(job->a, part, parts);
    for (int64_t i = panels.begin; i < panels.end; i++) {
        switch (shard_element_bytes(job->a->type)) {
        case 1: write_panel(job->a, job, i, 1); break;
        case 2: write_panel(job->a, job, i, 2); break;
        case 4: SHARD_SPECIALISE(write_panel, job->a, job, i, 4); break;
        case 8: SHARD_SPECIALISE(write_panel, job->a, job, i, 8); break;
        default: write_panel(job->a, job, i, 16);
        }
    }
}

static void run(const shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed, shard_task *task,
                bool with_indices) {
    pack_job job = {a, packed, SLICE_REALS / packed->x_reals, with_indices};
    shard_run_parts(task, &job, shard_parts_for_entries(device, a->rows + a->entries));
}

/* Turns the panels' sizes into their positions, and returns the totals. */
static shard_panel place_panels(const shard_packed_matrix *packed) {
    shard_panel total = {0};
    for (int64_t i = 0; i < packed->panel_count; i++) {
        shard_panel *panel = shard_panel_at(packed, i);
        const shard_panel size = *panel;
        panel->indices = total.indices;
        panel->values = total.values;
        panel->constants = total.constants;
        total.indices += (size.indices + INDEX_ALIGNMENT - 1) / INDEX_ALIGNMENT * INDEX_ALIGNMENT;
        total.values += size.values;
        total.constants += size.constants;
    }
    return total;
}

shard_status shard_pack_matrix(shard_device *device, const shard_csr_view *a, bool complex_x,
                               shard_packed_matrix *packed) {
    if (a->entries == 0 || a->cols > INT32_MAX) return SHARD_OK;
    const size_t value_bytes = shard_type_size(a->type);
    packed->x_reals = complex_x ? 2 : 1;
    packed->panel_count = shard_panels_for(a->rows);
    SHARD_CHECK(shard_buffer_alloc(device, packed->panel_count, sizeof(shard_panel), &packed->panels));
    run(device, a, packed, measure_part, true);
    const shard_panel total = place_panels(packed);
    /* No array is left NULL, so that every panel has an address in each. */
    SHARD_CHECK(shard_buffer_alloc(device, shard_max(1, total.indices), 1, &packed->indices));
    SHARD_CHECK(shard_buffer_alloc(device, shard_max(1, total.values), value_bytes, &packed->values));
    SHARD_CHECK(shard_buffer_alloc(device, shard_max(1, total.constants), value_bytes, &packed->constants));
    run(device, a, packed, write_part, true);
    return SHARD_OK;
}

void shard_repack_values(shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed) {
    run(device, a, packed, write_part, false);
}

shard_panel_view shard_view_panel(const shard_csr_view *a, const shard_packed_matrix *packed, int64_t number) {
    shard_panel_view view = {.a = a, .rows = shard_panel_rows(a->rows, number)};
    if (packed->panel_count == 0 || shard_panel_at(packed, number)->kind == PANEL_DIRECT) return view;
    const shard_panel *panel = view.panel = shard_panel_at(packed, number);
    const int64_t bytes = shard_element_bytes(a->type);
    view.indices = (const char *)packed->indices.data + panel->indices;
    if (panel->constant) view.values = (const char *)packed->constants.data + panel->constants * bytes;
    else if (panel->kind == PANEL_BUNDLED && shard_has_values_in_order(a))
        view.values = (const char *)a->values + shard_row_begin(a, view.rows.begin) * bytes;
    else view.values = (const char *)packed->values.data + panel->values * bytes;
    return view;
}

void shard_packed_matrix_free(shard_packed_matrix *packed) {
    shard_buffer_free(&packed->panels);
    shard_buffer_free(&packed->indices);
    shard_buffer_free(&packed->values);
    shard_buffer_free(&packed->constants);
}
