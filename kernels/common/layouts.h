/* Where things lie in dense and sparse arrays, and what makes a pattern malformed, alike for every back end. */
#ifndef SHARD_LAYOUTS_H
#define SHARD_LAYOUTS_H

#include "kernels/table/kernels.h"

/* A line is a column of a column-major matrix or a row of a row-major one: `ld` apart, and contiguous. */
SHARD_INLINE int64_t shard_line_count(const shard_dense *a) { return a->order == SHARD_ROW_MAJOR ? a->rows : a->cols; }
SHARD_INLINE int64_t shard_line_length(const shard_dense *a) { return a->order == SHARD_ROW_MAJOR ? a->cols : a->rows; }

SHARD_INLINE int64_t shard_dense_position(const shard_dense *a, int64_t row, int64_t column) {
    return a->order == SHARD_ROW_MAJOR ? row * a->ld + column : row + column * a->ld;
}

/* The same elements as one line, if there is no gap between the lines. */
SHARD_INLINE shard_dense shard_join_lines(const shard_dense *a) {
    const int64_t count = a->rows * a->cols;
    const shard_dense joined = {a->type, SHARD_COLUMN_MAJOR, count, 1, count, a->values, a->location};
    return count == 0 || a->ld == shard_line_length(a) ? joined : *a;
}

SHARD_INLINE int64_t shard_slice_count(int64_t rows, int64_t height) { return rows == 0 ? 0 : (rows - 1) / height + 1; }

/* The first position in [begin, end) of a sorted array whose element is above `value`; `end` if there is none. */
SHARD_INLINE int64_t shard_first_above(shard_ints array, int64_t begin, int64_t end, int64_t value) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (shard_ints_get(array, middle) <= value) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

/* The row, from `first` to `last`, that holds an entry. */
SHARD_INLINE int64_t shard_row_holding(const shard_csr_view *a, int64_t first, int64_t last, int64_t entry) {
    return shard_first_above(a->offsets, first + 1, last + 1, entry + a->base) - 1;
}

/* The slices as if each were a row, and their slots its entries. */
SHARD_INLINE shard_csr_view shard_slices_as_rows(const shard_sell_view *a) {
    const shard_csr_view view = {shard_slice_count(a->rows, a->slice_height),
                                 a->cols,
                                 a->slots,
                                 a->offsets,
                                 a->columns,
                                 a->base,
                                 {NULL, false},
                                 SHARD_TYPE_AUTO,
                                 NULL,
                                 false};
    return view;
}

/* `index` may be any number at all. */
SHARD_INLINE bool shard_is_outside(int64_t index, int base, int64_t size) {
    return (uint64_t)index - (uint64_t)base >= (uint64_t)size;
}

/* For check_offsets(). */
SHARD_INLINE bool shard_is_bad_segment(int64_t count, shard_ints offsets, int base, int64_t entries, int64_t multiple,
                                       int64_t segment) {
    const int64_t begin = shard_ints_get(offsets, segment), end = shard_ints_get(offsets, segment + (count > 0));
    if (begin < base || end < begin || end > base + entries) return true;
    if ((segment == 0 && begin != base) || (segment + 1 >= count && end != base + entries)) return true;
    return multiple > 1 && (end - begin) % multiple != 0;
}

SHARD_INLINE shard_faults shard_no_faults(void) {
    const shard_faults faults = {SHARD_NO_FAULT, SHARD_NO_FAULT, SHARD_NO_FAULT};
    return faults;
}

SHARD_INLINE void shard_note_fault(int64_t *first, bool found, int64_t place) {
    if (found && place < *first) *first = place;
}

SHARD_INLINE void shard_check_entry(const shard_csr_view *a, int64_t row, int64_t entry, bool starts_row,
                                    shard_faults *faults) {
    const int64_t column = shard_ints_get(a->columns, entry);
    shard_note_fault(&faults->outside, shard_is_outside(column, a->base, a->cols), row);
    if (starts_row) return;
    const int64_t previous = shard_ints_get(a->columns, entry - 1);
    if (column > previous) return;
    shard_note_fault(&faults->descent, column < previous, row);
    shard_note_fault(&faults->repeated, column == previous, row);
}

SHARD_INLINE void shard_check_triplet(const shard_triplets *a, int64_t entry, shard_faults *faults) {
    const int64_t row = shard_ints_get(a->row_indices, entry), column = shard_ints_get(a->columns, entry);
    const bool outside = shard_is_outside(row, a->base, a->rows) || shard_is_outside(column, a->base, a->cols);
    shard_note_fault(&faults->outside, outside, entry);
    if (entry == 0) return;
    const int64_t last_row = shard_ints_get(a->row_indices, entry - 1);
    const int64_t last_column = shard_ints_get(a->columns, entry - 1);
    shard_note_fault(&faults->descent, row < last_row || (row == last_row && column < last_column), entry);
    shard_note_fault(&faults->repeated, row == last_row && column == last_column, entry);
}

/* A slot's row, which may be past the last. */
SHARD_INLINE int64_t shard_row_of_slot(const shard_sell_view *a, int64_t slice, int64_t slot) {
    return slice * a->slice_height + slot % a->slice_height; /* slices start at multiples of their height */
}

SHARD_INLINE void shard_check_slot(const shard_sell_view *a, int64_t slice, int64_t slot, shard_faults *faults) {
    if (shard_ints_get(a->columns, slot) < a->cols + a->base) return;
    const int64_t row = shard_row_of_slot(a, slice, slot);
    shard_note_fault(&faults->outside, row < a->rows, row);
}

/* For unslice(). */
SHARD_INLINE void shard_unslice_slot(const shard_sell_view *a, int64_t slice, int64_t slot, shard_ints row_indices,
                                     shard_ints columns) {
    const int64_t row = shard_row_of_slot(a, slice, slot), column = shard_ints_get(a->columns, slot);
    const bool padding = column < a->base || row >= a->rows;
    shard_ints_set(row_indices, slot, padding ? a->rows : row);
    shard_ints_set(columns, slot, padding ? a->cols : column - a->base);
}

/* For slice(): writes a slot's column, and gives the position of its value, or -1 for padding. */
SHARD_INLINE int64_t shard_fill_slot(const shard_csr_view *a, const shard_sell_view *out, int64_t slice, int64_t slot) {
    const int64_t within = slot - (shard_ints_get(out->offsets, slice) - out->base);
    const int64_t step = within / out->slice_height, row = (slice - step) * out->slice_height + within;
    const int64_t entry = row < a->rows ? shard_row_begin(a, row) + step : -1;
    const bool padding = entry < 0 || entry >= shard_row_begin(a, row + 1);
    shard_ints_set(out->columns, slot, padding ? -1 : shard_column_of(a, entry) + out->base);
    return padding ? -1 : shard_value_position(a, entry);
}

#endif
