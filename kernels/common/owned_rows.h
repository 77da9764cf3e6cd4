/* The rows of a rank's two blocks, which are zero-based and sorted, with 32-bit columns. A boundary has every row, or
 * else no entries. */
#ifndef SHARD_OWNED_ROWS_H
#define SHARD_OWNED_ROWS_H

#include "any_value.h"
#include "kernels/table/kernels.h"

typedef struct {
    int64_t begin, end;
} shard_span;

SHARD_INLINE shard_span shard_span_of(const shard_csr_view *a, int64_t row) {
    shard_span span = {0, 0};
    if (a->entries > 0) span.begin = shard_ints_get(a->offsets, row), span.end = shard_ints_get(a->offsets, row + 1);
    return span;
}

SHARD_INLINE int32_t *shard_columns_of(const shard_csr_view *a) { return (int32_t *)a->columns.data; }

SHARD_INLINE shard_scalar shard_get(shard_type type, const shard_csr_view *a, int64_t entry) {
    return shard_value_at(type, a->values, entry);
}

SHARD_INLINE void shard_put(shard_type type, const shard_csr_view *a, int64_t entry, shard_scalar value) {
    shard_set_value(type, (void *)a->values, entry, value);
}

typedef struct {
    shard_scalar sum, diagonal;
    double moduli;
} shard_row_totals;

SHARD_INLINE shard_row_totals shard_total_row(shard_type type, const shard_csr_view *a, const shard_csr_view *boundary,
                                              int64_t row) {
    shard_row_totals totals = {{0, 0}, {0, 0}, 0};
    const shard_span own = shard_span_of(a, row), other = shard_span_of(boundary, row);
    int64_t middle = own.begin;
    for (int64_t k = own.begin; k < own.end; k++) {
        const shard_scalar value = shard_get(type, a, k);
        totals.sum = shard_scalar_add(totals.sum, value);
        totals.moduli += shard_modulus(type, value);
        middle += shard_columns_of(a)[k] < row;
    }
    if (middle < own.end && shard_columns_of(a)[middle] == row) totals.diagonal = shard_get(type, a, middle);
    for (int64_t k = other.begin; k < other.end; k++) {
        const shard_scalar value = shard_get(type, boundary, k);
        totals.sum = shard_scalar_add(totals.sum, value);
        totals.moduli += shard_modulus(type, value);
    }
    return totals;
}

/* `size` times the phase of `value`, which is 1 for zero. */
SHARD_INLINE shard_scalar shard_with_phase(shard_type type, double size, shard_scalar value) {
    if (!shard_is_complex(type)) return shard_scalar_of(value.re < 0 ? -size : size, 0);
    const double modulus = shard_modulus(type, value);
    return modulus > 0 ? shard_scalar_of(value.re / modulus * size, value.im / modulus * size)
                       : shard_scalar_of(size, 0);
}

/* The real part of the row's sum, once the diagonal entry has been turned positive. */
SHARD_INLINE double shard_sum_along_diagonal(shard_type type, shard_row_totals totals) {
    if (totals.diagonal.re == 0 && totals.diagonal.im == 0) return 0;
    return shard_times(type, shard_with_phase(type, 1, shard_scalar_conjugate(totals.diagonal)), totals.sum).re;
}

/* The moduli of the row's entries off the diagonal, less their sum against it: zero for the rows of an M-matrix. */
SHARD_INLINE double shard_unopposed(shard_type type, shard_row_totals totals) {
    const double diagonal = shard_modulus(type, totals.diagonal);
    return totals.moduli - 2 * diagonal + shard_sum_along_diagonal(type, totals);
}

#endif
