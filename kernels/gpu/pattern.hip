/* Checking patterns, and moving between their formats. */
#include "entries.h"
#include "sort.h"

namespace shard_gpu {
namespace {

/* Looking first spares the atomic unit when faults are everywhere, as descents are in an unsorted matrix. */
SHARD_DEVICE void report(int64_t *first, int64_t place) {
    uint64_t known = 0;
    load_relaxed_if(place != SHARD_NO_FAULT, reinterpret_cast<const uint64_t *>(first), known);
    if (uint64_t(place) < known)
        atomicMin(reinterpret_cast<unsigned long long *>(first), static_cast<unsigned long long>(place));
}

SHARD_DEVICE void report(shard_faults *first, const shard_faults &found) {
    report(&first->outside, found.outside);
    report(&first->descent, found.descent);
    report(&first->repeated, found.repeated);
}

/* Runs find(faults in device memory), and brings them to the host. */
template <class Find> shard_status first_faults(shard_device *device, shard_faults *faults, Find find) {
    Array<shard_faults> first;
    SHARD_CHECK(first.allocate_filled(device, 1, 0xff)); /* the greatest, without a sign */
    SHARD_CHECK(find(first.data()));
    SHARD_CHECK(first.read(0, faults));
    for (int64_t *place : {&faults->outside, &faults->descent, &faults->repeated})
        if (*place < 0) *place = SHARD_NO_FAULT;
    return SHARD_OK;
}

__global__ void check_offsets_kernel(int64_t count, shard_ints offsets, int base, int64_t entries, int64_t multiple,
                                     shard_faults *first) {
    for (int64_t i = grid_thread(); i < greater<int64_t>(count, 1); i += grid_size())
        if (shard_is_bad_segment(count, offsets, base, entries, multiple, i)) report(&first->outside, i);
}

shard_status check_offsets(shard_device *device, int64_t count, shard_ints offsets, int base, int64_t entries,
                           int64_t multiple, int64_t *segment) {
    shard_faults faults = shard_no_faults();
    SHARD_CHECK(first_faults(device, &faults, [=](shard_faults *first) {
        return launch(device, count + 1, check_offsets_kernel, count, offsets, base, entries, multiple, first);
    }));
    *segment = faults.outside;
    return SHARD_OK;
}

struct CheckEntry {
    shard_csr_view a;
    shard_faults *first;
    template <class Entry> SHARD_DEVICE void operator()(const Entry &entry) const {
        const bool ascends = entry.starts_row || entry.column > entry.previous;
        if (ascends && !shard_is_outside(entry.column, a.base, a.cols)) return;
        shard_faults found = shard_no_faults();
        shard_check_entry(&a, entry.row, entry.position, entry.starts_row, &found);
        report(first, found);
    }
};

shard_status check_rows(shard_device *device, const shard_csr_view *a, shard_faults *faults) {
    return first_faults(device, faults,
                        [=](shard_faults *first) { return for_each_entry<true>(device, *a, CheckEntry{*a, first}); });
}

__global__ void check_triplets_kernel(shard_triplets a, shard_faults *first) {
    shard_faults found = shard_no_faults();
    for (int64_t k = grid_thread(); k < a.entries; k += grid_size()) shard_check_triplet(&a, k, &found);
    report(first, found);
}

shard_status check_triplets(shard_device *device, const shard_triplets *a, shard_faults *faults) {
    return first_faults(device, faults, [=](shard_faults *first) {
        return launch(device, a->entries, check_triplets_kernel, *a, first);
    });
}

struct CheckSlot {
    shard_sell_view a;
    shard_faults *first;
    template <class Entry> SHARD_DEVICE void operator()(const Entry &slot) const {
        shard_faults found = shard_no_faults();
        shard_check_slot(&a, slot.row, slot.position, &found);
        report(first, found);
    }
};

shard_status check_slices(shard_device *device, const shard_sell_view *a, shard_faults *faults) {
    return first_faults(device, faults, [=](shard_faults *first) {
        return for_each_entry(device, shard_slices_as_rows(a), CheckSlot{*a, first});
    });
}

struct Expand {
    int base;
    shard_ints row_indices;
    template <class Entry> SHARD_DEVICE void operator()(const Entry &entry) const {
        shard_ints_set(row_indices, entry.position, entry.row + base);
    }
};

shard_status expand(shard_device *device, const shard_csr_view *a, int base, shard_ints row_indices) {
    return for_each_entry(device, *a, Expand{base, row_indices});
}

__global__ void compress_kernel(shard_triplets a, shard_ints offsets) {
    for (int64_t row = grid_thread(); row <= a.rows; row += grid_size())
        shard_ints_set(offsets, row, shard_first_above(a.row_indices, 0, a.entries, row + a.base - 1) + a.base);
}

shard_status compress(shard_device *device, const shard_triplets *a, shard_ints offsets) {
    return launch(device, a->rows + 1, compress_kernel, *a, offsets);
}

/* Scratch indices of a run-time width. */
class Ints {
  public:
    shard_status allocate(shard_device *device, int64_t count, bool is_wide) {
        wide = is_wide;
        return words.allocate(device, wide ? 2 * count : count);
    }
    operator shard_ints() const { return {words.data(), wide}; }

  private:
    Array<int32_t> words;
    bool wide = false;
};

/* out[i] = in[index[i]] + shift */
__global__ void pick_kernel(int64_t count, shard_ints index, shard_ints in, int shift, shard_ints out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size())
        shard_ints_set(out, i, shard_ints_get(in, shard_ints_get(index, i)) + shift);
}

/* Sorts the triplets' rows into zero-based `sorted`, and finds their offsets. */
shard_status sort_into_rows(shard_device *device, const shard_triplets &a, shard_ints sorted, shard_ints order,
                            shard_ints offsets) {
    SHARD_CHECK(sort_from(device, a.entries, a.rows, a.row_indices, a.base, sorted, order));
    const shard_triplets in_order = {a.rows, 0, a.entries, sorted, {}, 0};
    return compress(device, &in_order, offsets);
}

/* By column, and then stably by row. */
shard_status group(shard_device *device, const shard_triplets *a, const shard_pattern_arrays *out) {
    const int64_t count = a->entries;
    Ints by_column, by_row, rows;
    SHARD_CHECK(by_column.allocate(device, count, out->source.wide));
    SHARD_CHECK(sort_from(device, count, a->cols, a->columns, a->base, out->columns, by_column));
    SHARD_CHECK(rows.allocate(device, count, a->rows > INT32_MAX));
    SHARD_CHECK(by_row.allocate(device, count, out->source.wide));
    SHARD_CHECK(
        launch(device, count, pick_kernel, count, shard_ints(by_column), a->row_indices, -a->base, shard_ints(rows)));
    SHARD_CHECK(sort_into_rows(device, {a->rows, 0, count, rows, {}, 0}, rows, by_row, out->offsets));
    SHARD_CHECK(launch(device, count, pick_kernel, count, shard_ints(by_row), shard_ints(by_column), 0, out->source));
    return launch(device, count, pick_kernel, count, out->source, a->columns, -a->base, out->columns);
}

shard_status transpose(shard_device *device, const shard_csr_view *a, const shard_pattern_arrays *out) {
    const int64_t count = a->entries;
    SHARD_CHECK(
        sort_into_rows(device, {a->cols, 0, count, a->columns, {}, a->base}, out->columns, out->source, out->offsets));
    Ints rows;
    SHARD_CHECK(rows.allocate(device, count, out->columns.wide));
    SHARD_CHECK(expand(device, a, 0, rows));
    return device->kernels.array.gather(device, count, out->columns.wide ? 8 : 4, out->source, shard_ints(rows).data,
                                        out->columns.data);
}

struct Unslice {
    shard_sell_view a;
    shard_ints row_indices, columns;
    template <class Entry> SHARD_DEVICE void operator()(const Entry &slot) const {
        shard_unslice_slot(&a, slot.row, slot.position, row_indices, columns);
    }
};

shard_status unslice(shard_device *device, const shard_sell_view *a, shard_ints row_indices, shard_ints columns) {
    return for_each_entry(device, shard_slices_as_rows(a), Unslice{*a, row_indices, columns});
}

__global__ void measure_slices_kernel(shard_csr_view a, int64_t height, unsigned long long *slots) {
    for (int64_t row = grid_thread(); row < a.rows; row += grid_size()) {
        const int64_t needed = (shard_row_begin(&a, row + 1) - shard_row_begin(&a, row)) * height;
        atomicMax(&slots[row / height], static_cast<unsigned long long>(needed));
    }
}

shard_status measure_slices(shard_device *device, const shard_csr_view *a, int64_t height, int64_t *slots) {
    SHARD_CHECK(device->kernels.runtime.fill(device, slots, 0, shard_slice_count(a->rows, height) * sizeof *slots));
    return launch(device, a->rows, measure_slices_kernel, *a, height, reinterpret_cast<unsigned long long *>(slots));
}

/* to[i] = from[j], or zero if j is negative. Conversions are too rare to be compiled for each size. */
SHARD_DEVICE void move_element(size_t bytes, void *to, int64_t i, const void *from, int64_t j) {
    const auto move = [=](auto zero) {
        using T = decltype(zero);
        static_cast<T *>(to)[i] = j < 0 ? zero : static_cast<const T *>(from)[j];
    };
    if (bytes == 8) move(uint64_t{});
    else if (bytes == 4) move(uint32_t{});
    else if (bytes == 16) move(Quad{});
    else if (bytes == 2) move(uint16_t{});
    else move(uint8_t{});
}

struct FillSlot {
    shard_csr_view a;
    shard_sell_view out;
    size_t bytes;
    template <class Entry> SHARD_DEVICE void operator()(const Entry &slot) const {
        const int64_t position = shard_fill_slot(&a, &out, slot.row, slot.position);
        move_element(bytes, const_cast<void *>(out.values), slot.position, a.values, position);
    }
};

shard_status slice(shard_device *device, const shard_csr_view *a, const shard_sell_view *out) {
    return for_each_entry(device, shard_slices_as_rows(out), FillSlot{*a, *out, shard_type_size(a->type)});
}

__global__ void clear_kernel(shard_dense out, size_t bytes) {
    const int64_t length = shard_line_length(&out);
    for (int64_t i = grid_thread(); i < out.rows * out.cols; i += grid_size())
        move_element(bytes, out.values, i / length * out.ld + i % length, nullptr, -1);
}

struct PlaceEntry {
    shard_csr_view a;
    shard_dense out;
    size_t bytes;
    template <class Entry> SHARD_DEVICE void operator()(const Entry &entry) const {
        move_element(bytes, out.values, shard_dense_position(&out, entry.row, shard_column_of(&a, entry.position)),
                     a.values, shard_value_position(&a, entry.position));
    }
};

shard_status to_dense(shard_device *device, const shard_csr_view *a, const shard_dense *out) {
    const size_t bytes = shard_type_size(a->type);
    SHARD_CHECK(launch(device, out->rows * out->cols, clear_kernel, *out, bytes));
    return for_each_entry(device, *a, PlaceEntry{*a, *out, bytes});
}

} // namespace

void add_pattern(shard_kernels *table) {
    shard_pattern_kernels &pattern = table->pattern;
    pattern.check_offsets = check_offsets;
    pattern.check_rows = check_rows;
    pattern.check_triplets = check_triplets;
    pattern.check_slices = check_slices;
    pattern.expand = expand;
    pattern.compress = compress;
    pattern.group = group;
    pattern.transpose = transpose;
    pattern.unslice = unslice;
    pattern.measure_slices = measure_slices;
    pattern.slice = slice;
    pattern.to_dense = to_dense;
}

} // namespace shard_gpu
