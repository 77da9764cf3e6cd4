/* Repacks a matrix into panels. spmv.h describes the encodings.
 * One pass chooses each panel's encoding and measures it, one writes the indices, and one, repeated by every refresh,
 * writes the values. */
#include "csr.h"
#include "spmv.h"
#include "values.h"

#include <string.h>

enum {
    MAX_DIAGONALS = 256, /* in a slice */
    MAX_GROUPED_LENGTH = UINT16_MAX,
    INDEX_ALIGNMENT = 8
};

typedef struct {
    const shard_csr_view *a;
    shard_packed_matrix *packed;
    int reals, slice_rows;
} pack_job;

static void *indices_of(const shard_packed_matrix *packed, const shard_panel *panel) {
    return (char *)packed->indices.data + panel->indices;
}

/* Writes something of a matrix's entry to a place in `out`. */
typedef void entry_writer(const shard_csr_view *a, int64_t entry, const shard_panel *panel, void *out, int64_t place);

/* Takes a grouped panel's entries in the order of their places. That order hides from the processor that the array `in`
 * is read from end to end, so the next panel's share of it is prefetched. */
SHARD_INLINE void write_grouped(const shard_csr_view *a, int64_t first_row, const shard_panel *panel,
                                const shard_grouped_indices *indices, entry_writer *write, const void *in,
                                size_t entry_bytes, void *out) {
    const int64_t ahead = shard_row_begin(a, shard_min(a->rows, first_row + PANEL_ROWS));
    int64_t place = 0;
    for (int group = 0; group < PANEL_ROWS && indices->lengths[group] > 0; group += GROUP_ROWS) {
        const uint16_t *lengths = indices->lengths + group;
        const int width = lengths[GROUP_ROWS - 1];
        int64_t firsts[GROUP_ROWS];
        for (int i = 0; i < GROUP_ROWS; i++)
            firsts[i] = shard_row_begin(a, shard_min(a->rows, first_row + indices->rows[group + i]));
        for (int k = 0; k < width; k++) {
            shard_prefetch(in, ahead + place, entry_bytes);
            for (int i = 0; i < GROUP_ROWS; i++) write(a, firsts[i] + k, panel, out, place++);
        }
        for (int i = 0; lengths[i] > width; i++)
            for (int k = width; k < lengths[i]; k++) write(a, firsts[i] + k, panel, out, place++);
    }
}

#define TEMPLATE "spmv_pack.inc"
#include "each_value_type.inc"

/* Adds a row, and the rest of `bits`, which have the same diagonals, to a slice's sorted list of them. Returns their
 * new number, or -1 if the row is not strictly sorted, or has a diagonal that would overfill the list or take the slice
 * outside x. */
SHARD_INLINE int merge_row(const shard_csr_view *a, int64_t row, int lane, uint32_t bits, const pack_job *job,
                           shard_diagonal *diagonals, int count) {
    const shard_range entries = shard_row_entries(a, row);
    int next = 0;
    for (int64_t entry = entries.begin; entry < entries.end; entry++, next++) {
        const int64_t column = shard_column_of(a, entry) - lane;
        while (next < count && diagonals[next].column < column) next++;
        if (next == count || diagonals[next].column != column) {
            if (count == MAX_DIAGONALS || column < 0 || column + job->slice_rows > a->cols) return -1;
            if (next > 0 && diagonals[next - 1].column >= column) return -1;
            memmove(diagonals + next + 1, diagonals + next, (size_t)(count++ - next) * sizeof *diagonals);
            diagonals[next] = (shard_diagonal){(int32_t)column, 0};
        }
        diagonals[next].mask |= bits;
    }
    return count;
}

SHARD_INLINE bool has_diagonals_of_row_before(const shard_csr_view *a, int64_t row) {
    const shard_range entries = shard_row_entries(a, row);
    const int64_t length = entries.end - entries.begin;
    if (entries.begin - shard_row_begin(a, row - 1) != length) return false;
    for (int64_t entry = entries.begin; entry < entries.end; entry++)
        if (shard_column_of(a, entry) != shard_column_of(a, entry - length) + 1) return false;
    return true;
}

/* Lists the diagonals of the slice that starts at `first_row`. Returns their number, or -1 if there are over `limit`.
 */
SHARD_INLINE int merge_rows(const shard_csr_view *a, const pack_job *job, int64_t first_row, int64_t limit,
                            shard_diagonal *diagonals) {
    int count = 0;
    for (int lane = 0, end = 1; lane < job->slice_rows; lane = end++) {
        while (end < job->slice_rows && has_diagonals_of_row_before(a, first_row + end)) end++;
        const uint32_t bits = (uint32_t)((1ULL << (end * job->reals)) - (1ULL << (lane * job->reals)));
        count = merge_row(a, first_row + lane, lane, bits, job, diagonals, count);
        if (count < 0 || count > limit) return -1;
    }
    return count;
}

static int find_diagonals(const pack_job *job, int64_t first_row, int64_t limit, shard_diagonal *diagonals) {
    return SHARD_SPECIALISE(merge_rows, job->a, job, first_row, limit, diagonals);
}

/* Until the sizes are summed, a panel's positions hold its sizes. */
static bool measure_diagonals(const pack_job *job, shard_range rows, int64_t entries, shard_panel *panel) {
    if (rows.end - rows.begin < PANEL_ROWS) return false;
    /* Masked lanes take room among the values, which soon outweighs the indices saved. */
    const int64_t limit = entries * 4 / 3 / job->slice_rows;
    shard_diagonal diagonals[MAX_DIAGONALS];
    int64_t total = 0;
    for (int64_t row = rows.begin; row < rows.end; row += job->slice_rows) {
        const int count = find_diagonals(job, row, limit - total, diagonals);
        if (count < 0) return false;
        total += count;
    }
    *panel = (shard_panel){.kind = PANEL_DIAGONAL,
                           .indices = (int64_t)(sizeof(shard_diagonal_indices) + total * sizeof(shard_diagonal)),
                           .values = total * job->slice_rows,
                           .constants = total};
    return true;
}

SHARD_INLINE shard_range column_span(const shard_csr_view *a, shard_range entries) {
    shard_range span = {a->cols, 0};
    for (int64_t entry = entries.begin; entry < entries.end; entry++) {
        span.begin = shard_min(span.begin, shard_column_of(a, entry));
        span.end = shard_max(span.end, shard_column_of(a, entry) + 1);
    }
    return span;
}

static shard_panel measure_panel(const pack_job *job, shard_range rows) {
    const shard_csr_view *a = job->a;
    const shard_range entries = {shard_row_begin(a, rows.begin), shard_row_begin(a, rows.end)};
    const int64_t count = entries.end - entries.begin;
    shard_panel panel = {.kind = PANEL_DIRECT};
    if (count < PANEL_ROWS / 2 || measure_diagonals(job, rows, count, &panel)) return panel;
    for (int64_t row = rows.begin; row < rows.end; row++)
        if (shard_row_begin(a, row + 1) - shard_row_begin(a, row) > MAX_GROUPED_LENGTH) return panel;
    const shard_range span = SHARD_SPECIALISE(column_span, a, entries);
    const bool near = span.end - span.begin <= UINT16_MAX + 1;
    return (shard_panel){.kind = near ? PANEL_NEAR : PANEL_FAR,
                         .first_column = (int32_t)span.begin,
                         .indices = (int64_t)sizeof(shard_grouped_indices) + count * (near ? 2 : 4),
                         .values = count};
}

static void measure_part(void *argument, int part, int parts) {
    const pack_job *job = argument;
    const shard_range panels = shard_share_panels(job->a, part, parts);
    for (int64_t i = panels.begin; i < panels.end; i++)
        *shard_panel_at(job->packed, i) = measure_panel(job, shard_panel_rows(job->a->rows, i));
}

static void write_diagonals(const pack_job *job, shard_range rows, shard_diagonal_indices *indices) {
    shard_diagonal *diagonals = indices->diagonals;
    uint16_t *width = indices->widths;
    for (int64_t row = rows.begin; row < rows.end; row += job->slice_rows, diagonals += *width++)
        *width = (uint16_t)find_diagonals(job, row, MAX_DIAGONALS, diagonals);
}

/* A stable counting sort on one byte of the lengths, longest first. */
static void sort_by_byte(const shard_grouped_indices *in, int shift, shard_grouped_indices *out) {
    int next[UINT8_MAX + 2] = {0};
    for (int i = 0; i < PANEL_ROWS; i++) next[(uint8_t)~(in->lengths[i] >> shift) + 1]++;
    for (int key = 0; key < UINT8_MAX; key++) next[key + 1] += next[key];
    for (int i = 0; i < PANEL_ROWS; i++) {
        const int place = next[(uint8_t)~(in->lengths[i] >> shift)]++;
        out->rows[place] = in->rows[i];
        out->lengths[place] = in->lengths[i];
    }
}

static void sort_rows(const shard_csr_view *a, shard_range rows, shard_grouped_indices *indices) {
    for (int i = 0; i < PANEL_ROWS; i++) {
        const shard_range entries = rows.begin + i < rows.end ? shard_row_entries(a, rows.begin + i) : (shard_range){0};
        indices->rows[i] = (uint8_t)i;
        indices->lengths[i] = (uint16_t)(entries.end - entries.begin);
    }
    shard_grouped_indices halfway;
    sort_by_byte(indices, 0, &halfway);
    sort_by_byte(&halfway, 8, indices);
}

SHARD_INLINE void write_column(const shard_csr_view *a, int64_t entry, const shard_panel *panel, void *out,
                               int64_t place) {
    const int64_t column = shard_column_of(a, entry) - panel->first_column;
    if (panel->kind == PANEL_NEAR) ((uint16_t *)out)[place] = (uint16_t)column;
    else ((uint32_t *)out)[place] = (uint32_t)column;
}

static void write_indices_part(void *argument, int part, int parts) {
    const pack_job *job = argument;
    const shard_range panels = shard_share_panels(job->a, part, parts);
    for (int64_t i = panels.begin; i < panels.end; i++) {
        const shard_panel *panel = shard_panel_at(job->packed, i);
        const shard_range rows = shard_panel_rows(job->a->rows, i);
        if (panel->kind == PANEL_DIAGONAL) {
            write_diagonals(job, rows, indices_of(job->packed, panel));
        } else if (panel->kind != PANEL_DIRECT) {
            shard_grouped_indices *indices = indices_of(job->packed, panel);
            sort_rows(job->a, rows, indices);
            SHARD_SPECIALISE(write_grouped, job->a, rows.begin, panel, indices, write_column, job->a->columns.data,
                             job->a->columns.wide ? 8 : 4, indices + 1);
        }
    }
}

static void run(const shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed, shard_task *task) {
    const int reals = shard_reals_in(a->type);
    pack_job job = {a, packed, reals, SLICE_REALS / reals};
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

shard_status shard_pack_matrix(shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed) {
    if (a->entries == 0 || a->cols > INT32_MAX) return SHARD_OK;
    const size_t value_bytes = shard_type_size(a->type);
    packed->rows = a->rows;
    packed->single = a->type == SHARD_F32 || a->type == SHARD_C32;
    packed->panel_count = shard_panels_for(a->rows);
    SHARD_CHECK(shard_buffer_alloc(device, packed->panel_count, sizeof(shard_panel), &packed->panels));
    run(device, a, packed, measure_part);
    const shard_panel total = place_panels(packed);
    SHARD_CHECK(shard_buffer_alloc(device, total.indices, 1, &packed->indices));
    SHARD_CHECK(shard_buffer_alloc(device, total.values, value_bytes, &packed->values));
    SHARD_CHECK(shard_buffer_alloc(device, total.constants, value_bytes, &packed->constants));
    run(device, a, packed, write_indices_part);
    shard_repack_values(device, a, packed);
    return SHARD_OK;
}

void shard_repack_values(shard_device *device, const shard_csr_view *a, shard_packed_matrix *packed) {
    static shard_task *const tasks[] = BY_VALUE_TYPE(write_values_part);
    run(device, a, packed, tasks[a->type]);
}

void shard_packed_matrix_free(shard_packed_matrix *packed) {
    shard_buffer_free(&packed->panels);
    shard_buffer_free(&packed->indices);
    shard_buffer_free(&packed->values);
    shard_buffer_free(&packed->constants);
}
