/* Checking patterns, and moving between their formats. */
#include "cpu.h"
#include "kernels/common/layouts.h"
#include "moves.h"

static int parts_for_rows(const shard_device *device, const shard_csr_view *a) {
    return shard_parts_for(device, 8 * (a->rows + a->entries));
}

static shard_status check_offsets(shard_device *device, int64_t count, shard_ints offsets, int base, int64_t entries,
                                  int64_t multiple, int64_t *segment) {
    int64_t first = SHARD_NO_FAULT;
#pragma omp parallel for num_threads(shard_parts_for(device, 4 * count)) reduction(min : first) firstprivate(offsets)
    for (int64_t i = 0; i < shard_max(count, 1); i++)
        shard_note_fault(&first, shard_is_bad_segment(count, offsets, base, entries, multiple, i), i);
    *segment = first;
    return SHARD_OK;
}

typedef shard_faults find_faults(const void *a, int part, int parts);

static shard_status first_faults(find_faults *find, const void *a, int parts, shard_faults *faults) {
    int64_t outside = SHARD_NO_FAULT, descent = SHARD_NO_FAULT, repeated = SHARD_NO_FAULT;
#pragma omp parallel for num_threads(parts) reduction(min : outside, descent, repeated)
    for (int part = 0; part < parts; part++) {
        const shard_faults found = find(a, part, parts);
        outside = shard_min(outside, found.outside);
        descent = shard_min(descent, found.descent);
        repeated = shard_min(repeated, found.repeated);
    }
    *faults = (shard_faults){outside, descent, repeated};
    return SHARD_OK;
}

SHARD_INLINE shard_faults faults_in(const shard_csr_view *a, shard_range rows) {
    shard_faults faults = shard_no_faults();
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t begin = shard_row_begin(a, row), end = shard_row_begin(a, row + 1);
        if (begin < end) shard_check_entry(a, row, begin, true, &faults);
        for (int64_t k = begin + 1; k < end; k++) shard_check_entry(a, row, k, false, &faults);
    }
    return faults;
}

/* Whether 32-bit rows are all in range and strictly sorted, in loops without a branch: every entry that fails to rise
 * must start a row. */
static bool are_flawless(const shard_csr_view *a, shard_range rows) {
    const int64_t begin = shard_row_begin(a, rows.begin), end = shard_row_begin(a, rows.end);
    if (a->columns.wide || a->cols > INT32_MAX || end - begin > INT32_MAX) return false;
    if (begin == end) return true;
    const int32_t *columns = a->columns.data;
    const uint32_t base = (uint32_t)a->base, cols = (uint32_t)a->cols;
    uint32_t outside = columns[begin] - base >= cols, stalls = 0;
    for (int64_t k = begin + 1; k < end; k++) {
        outside |= columns[k] - base >= cols;
        stalls += columns[k] <= columns[k - 1];
    }
    for (int64_t row = rows.begin + 1, previous = begin; row < rows.end; row++) {
        const int64_t k = shard_row_begin(a, row);
        if (k > previous && k < end) stalls -= columns[k] <= columns[k - 1];
        previous = k;
    }
    return !outside && stalls == 0;
}

static shard_faults row_faults(const void *argument, int part, int parts) {
    enum { BLOCK_ROWS = 512 };
    const shard_csr_view *a = argument;
    shard_range rows = shard_share_rows(a, part, parts);
    for (; rows.begin < rows.end; rows.begin += BLOCK_ROWS)
        if (!are_flawless(a, (shard_range){rows.begin, shard_min(rows.begin + BLOCK_ROWS, rows.end)})) break;
    return SHARD_SPECIALISE(faults_in, a, rows);
}

static shard_faults triplet_faults(const void *argument, int part, int parts) {
    const shard_triplets a = *(const shard_triplets *)argument;
    const shard_range entries = shard_share(a.entries, part, parts);
    shard_faults faults = shard_no_faults();
    for (int64_t k = entries.begin; k < entries.end; k++) shard_check_triplet(&a, k, &faults);
    return faults;
}

static shard_faults slice_faults(const void *argument, int part, int parts) {
    const shard_sell_view a = *(const shard_sell_view *)argument;
    const shard_csr_view slices = shard_slices_as_rows(&a);
    const shard_range share = shard_share_rows(&slices, part, parts);
    shard_faults faults = shard_no_faults();
    for (int64_t slice = share.begin; slice < share.end; slice++)
        for (int64_t slot = shard_row_begin(&slices, slice); slot < shard_row_begin(&slices, slice + 1); slot++)
            shard_check_slot(&a, slice, slot, &faults);
    return faults;
}

static shard_status check_rows(shard_device *device, const shard_csr_view *a, shard_faults *faults) {
    return first_faults(row_faults, a, parts_for_rows(device, a), faults);
}

static shard_status check_triplets(shard_device *device, const shard_triplets *a, shard_faults *faults) {
    return first_faults(triplet_faults, a, shard_parts_for(device, 8 * a->entries), faults);
}

static shard_status check_slices(shard_device *device, const shard_sell_view *a, shard_faults *faults) {
    return first_faults(slice_faults, a, shard_parts_for(device, 4 * a->slots), faults);
}

static shard_status expand(shard_device *device, const shard_csr_view *a, int base, shard_ints row_indices) {
#pragma omp parallel for num_threads(parts_for_rows(device, a)) firstprivate(row_indices)
    for (int64_t row = 0; row < a->rows; row++)
        for (int64_t k = shard_row_begin(a, row), end = shard_row_begin(a, row + 1); k < end; k++)
            shard_ints_set(row_indices, k, row + base);
    return SHARD_OK;
}

/* Each entry starts the rows after the previous entry's, up to its own. */
static shard_status compress(shard_device *device, const shard_triplets *a, shard_ints offsets) {
    const shard_triplets t = *a;
#pragma omp parallel for num_threads(shard_parts_for(device, 4 * t.entries)) firstprivate(t, offsets)
    for (int64_t k = 0; k <= t.entries; k++) {
        const int64_t first = k > 0 ? shard_ints_get(t.row_indices, k - 1) - t.base + 1 : 0;
        const int64_t last = k < t.entries ? shard_ints_get(t.row_indices, k) - t.base : t.rows;
        for (int64_t row = first; row <= last; row++) shard_ints_set(offsets, row, k + t.base);
    }
    return SHARD_OK;
}

static shard_status unslice(shard_device *device, const shard_sell_view *a, shard_ints row_indices,
                            shard_ints columns) {
    const shard_csr_view slices = shard_slices_as_rows(a);
#pragma omp parallel for num_threads(parts_for_rows(device, &slices))
    for (int64_t slice = 0; slice < slices.rows; slice++)
        for (int64_t slot = shard_row_begin(&slices, slice); slot < shard_row_begin(&slices, slice + 1); slot++)
            shard_unslice_slot(a, slice, slot, row_indices, columns);
    return SHARD_OK;
}

static shard_status measure_slices(shard_device *device, const shard_csr_view *a, int64_t height, int64_t *slots) {
#pragma omp parallel for num_threads(shard_parts_for(device, 4 * a->rows))
    for (int64_t slice = 0; slice < shard_slice_count(a->rows, height); slice++) {
        const int64_t first = slice * height, end = first + shard_min(height, a->rows - first);
        int64_t longest = 0;
        for (int64_t row = first; row < end; row++)
            longest = shard_max(longest, shard_row_begin(a, row + 1) - shard_row_begin(a, row));
        slots[slice] = longest * height;
    }
    return SHARD_OK;
}

static shard_status slice_rows(shard_device *device, const shard_csr_view *a, const shard_sell_view *out) {
    static const shard_scalar zero = {0, 0};
    const shard_csr_view slices = shard_slices_as_rows(out);
    const size_t bytes = shard_type_size(a->type);
    void *values = (void *)out->values;
#pragma omp parallel for num_threads(parts_for_rows(device, &slices))
    for (int64_t slice = 0; slice < slices.rows; slice++) {
        for (int64_t slot = shard_row_begin(&slices, slice); slot < shard_row_begin(&slices, slice + 1); slot++) {
            const int64_t position = shard_fill_slot(a, out, slice, slot);
            move_element(bytes, values, slot, position < 0 ? &zero : a->values, shard_max(position, 0));
        }
    }
    return SHARD_OK;
}

static shard_status to_dense(shard_device *device, const shard_csr_view *a, const shard_dense *out) {
    const size_t bytes = shard_type_size(a->type);
#pragma omp parallel num_threads(parts_for_dense(device, out))
    {
#pragma omp for
        for (int64_t line = 0; line < shard_line_count(out); line++)
            memset((char *)out->values + line * out->ld * bytes, 0, shard_line_length(out) * bytes);
#pragma omp for
        for (int64_t row = 0; row < a->rows; row++)
            for (int64_t k = shard_row_begin(a, row); k < shard_row_begin(a, row + 1); k++)
                move_element(bytes, out->values, shard_dense_position(out, row, shard_column_of(a, k)), a->values,
                             shard_value_position(a, k));
    }
    return SHARD_OK;
}

void shard_cpu_add_pattern(shard_kernels *kernels) {
    kernels->pattern.check_offsets = check_offsets;
    kernels->pattern.check_rows = check_rows;
    kernels->pattern.check_triplets = check_triplets;
    kernels->pattern.check_slices = check_slices;
    kernels->pattern.expand = expand;
    kernels->pattern.compress = compress;
    kernels->pattern.unslice = unslice;
    kernels->pattern.measure_slices = measure_slices;
    kernels->pattern.slice = slice_rows;
    kernels->pattern.to_dense = to_dense;
}
