/* The jobs of table/rows.h, one row at a time. A back end passes `type` as a constant, so that it compiles away. */
#ifndef SHARD_ROW_JOBS_H
#define SHARD_ROW_JOBS_H

#include "coupling_jobs.h"

SHARD_INLINE shard_scalar shard_entry(shard_type type, const shard_csr_view *a, int64_t entry) {
    const shard_scalar value = shard_value_at(type, a->values, shard_value_position(a, entry));
    return shard_scalar_of(value.re, a->conjugate ? -value.im : value.im);
}

/* A row's entries: [begin, middle) lie left of a column, and [right, end) right of it. */
typedef struct {
    int64_t begin, middle, right, end;
} shard_split_row;

SHARD_INLINE shard_split_row shard_split_at(const shard_csr_view *a, int64_t row, int64_t column) {
    const int64_t begin = shard_row_begin(a, row), end = shard_row_begin(a, row + 1);
    const int64_t middle = shard_find_column(a, begin, end, column);
    const shard_split_row split = {begin, middle, middle + (middle < end && shard_column_of(a, middle) == column), end};
    return split;
}

SHARD_INLINE shard_scalar shard_middle_entry(shard_type type, const shard_csr_view *a, shard_split_row split) {
    return split.right > split.middle ? shard_entry(type, a, split.middle) : shard_scalar_of(0, 0);
}

/* Raises `*norm` to the largest modulus in [begin, end), and returns `side` if there is any but zero. */
SHARD_INLINE uint32_t shard_measure(shard_type type, const shard_csr_view *a, int64_t begin, int64_t end, uint32_t side,
                                    double *norm) {
    double largest = 0;
    bool finite = true;
    for (int64_t k = begin; k < end; k++) {
        const double modulus = shard_modulus(type, shard_entry(type, a, k));
        finite &= modulus <= DBL_MAX;
        largest = modulus > largest ? modulus : largest;
    }
    if (largest > *norm) *norm = largest;
    return finite ? (largest > 0 ? side : 0) : side | SHARD_FOUND_NONFINITE;
}

SHARD_INLINE uint32_t shard_boundary_norm(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_split_row split = shard_split_at(&job->a, row, job->first);
    double norm = 0;
    const uint32_t found = shard_measure(type, &job->a, split.begin, split.middle, SHARD_FOUND_LOWER, &norm) |
                           shard_measure(type, &job->a, split.middle, split.end, SHARD_FOUND_UPPER, &norm);
    const int64_t target = job->targets.data ? shard_ints_get(job->targets, row) : row;
    shard_set_value(type, job->out, target, shard_scalar_of(norm, 0));
    return found;
}

SHARD_INLINE double shard_smallest_normal(shard_type type) { return shard_is_single(type) ? FLT_MIN : DBL_MIN; }

/* Raises `*norm` to the row's, and returns what it finds. `split` is at the diagonal. */
SHARD_INLINE uint32_t shard_measure_row(shard_type type, const shard_csr_view *a, shard_split_row split, double *norm) {
    const shard_scalar diagonal = shard_middle_entry(type, a, split);
    uint32_t found = shard_measure(type, a, split.begin, split.middle, SHARD_FOUND_LOWER, norm) |
                     shard_measure(type, a, split.right, split.end, SHARD_FOUND_UPPER, norm);
    const bool is_coupled = *norm > 0x1p-64 * shard_modulus(type, diagonal); /* a penalty swamps the couplings */
    found |= shard_measure(type, a, split.middle, split.right, 0, norm);
    if (diagonal.re == 0 && diagonal.im == 0) return found | SHARD_FOUND_ZERO_DIAGONAL;
    if (diagonal.im != 0 || !(diagonal.re < 0 || diagonal.re > 0)) found |= SHARD_FOUND_UNREAL_DIAGONAL;
    if (is_coupled) found |= diagonal.re < 0 ? SHARD_FOUND_NEGATIVE_COUPLED : SHARD_FOUND_POSITIVE_COUPLED;
    return found | (diagonal.re < 0 ? SHARD_FOUND_NEGATIVE_DIAGONAL : SHARD_FOUND_POSITIVE_DIAGONAL);
}

SHARD_INLINE uint32_t shard_invert_norm(shard_type type, const shard_row_job *job, int64_t row) {
    double norm = shard_value_at(type, job->out, row).re;
    uint32_t found = shard_measure_row(type, &job->a, shard_split_at(&job->a, row, row), &norm);
    if (norm == 0) found |= SHARD_FOUND_ZERO_ROW, norm = 1;
    if (norm < shard_smallest_normal(type)) norm = shard_smallest_normal(type);
    shard_set_value(type, job->out, row, shard_scalar_of(1 / norm, 0));
    return found;
}

SHARD_INLINE uint32_t shard_invert_diagonal(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_scalar first = shard_middle_entry(type, &job->a, shard_split_at(&job->a, 0, 0));
    const shard_scalar diagonal = shard_middle_entry(type, &job->a, shard_split_at(&job->a, row, row));
    const double modulus = shard_modulus(type, diagonal);
    if (modulus < shard_smallest_normal(type)) {
        shard_set_value(type, job->out, row, shard_value_at(type, job->weights, row));
        return SHARD_FOUND_VARYING_DIAGONAL;
    }
    const shard_scalar divisor = job->positive ? shard_scalar_of(modulus, 0) : diagonal;
    shard_set_value(type, job->out, row, shard_scalar_divide(shard_scalar_of(1, 0), divisor));
    return diagonal.re == first.re && diagonal.im == first.im ? 0 : SHARD_FOUND_VARYING_DIAGONAL;
}

SHARD_INLINE void shard_make_noise(shard_type type, const shard_row_job *job, int64_t row) {
    uint64_t bits = (uint64_t)(job->first + row + 1) * 0xd1342543de82ef95U;
    for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
    const double scale = job->weights ? sqrt(shard_value_at(type, job->weights, row).re) : 1;
    shard_set_value(type, job->out, row, shard_scalar_of(((double)(bits >> 11) * 0x1p-52 - 1) * scale, 0));
}

SHARD_INLINE shard_split_row shard_split_for_copy(const shard_row_job *job, int64_t row) {
    shard_split_row split = shard_split_at(&job->a, row, row);
    if (job->lower_only) split.end = split.right;
    return split;
}

SHARD_INLINE int64_t shard_copy_length(shard_split_row split) {
    return split.middle - split.begin + 1 + split.end - split.right;
}

SHARD_INLINE shard_scalar shard_shifted(shard_type type, const shard_row_job *job, shard_split_row split,
                                        shard_scalar diagonal) {
    const double modulus = shard_modulus(type, diagonal);
    double base = modulus;
    if (job->shift_by_row || modulus == 0) shard_measure(type, &job->a, split.begin, split.end, 0, &base);
    double sum = 0;
    for (int64_t k = split.begin; job->dominance > 0 && k < split.end; k++)
        sum += shard_modulus(type, shard_entry(type, &job->a, k));
    const double moved = fmax(modulus + job->shift * (base == 0 ? 1 : base), job->dominance * sum);
    if (job->positive || modulus == 0) return shard_scalar_of(moved, 0);
    return shard_scalar_of(diagonal.re / modulus * moved, diagonal.im / modulus * moved);
}

SHARD_INLINE void shard_copy_row(shard_type type, const shard_row_job *job, int64_t row, int lane, int lanes) {
    const shard_split_row split = shard_split_for_copy(job, row);
    const int64_t to = shard_ints_get(job->offsets, row), left = split.middle - split.begin;
    const double sign = job->negate ? -1 : 1;
    /* The two differ only if a caller has changed the pattern, which must not reach outside the arrays. */
    const int64_t room = shard_ints_get(job->offsets, row + 1) - to, length = shard_copy_length(split);
    for (int64_t k = lane; k < length && k < room; k += lanes) {
        const int64_t from = k < left ? split.begin + k : split.right + k - left - 1;
        shard_scalar value = k == left ? shard_middle_entry(type, &job->a, split) : shard_entry(type, &job->a, from);
        value = shard_scalar_of(sign * value.re, sign * value.im);
        if (k == left && job->shift + job->dominance > 0) value = shard_shifted(type, job, split, value);
        shard_set_value(type, job->out, to + k, value);
        if (job->columns.data) shard_ints_set(job->columns, to + k, k == left ? row : shard_column_of(&job->a, from));
    }
}

SHARD_INLINE void shard_conjugate_row(shard_type type, const shard_row_job *job, int64_t row) {
    for (int64_t k = shard_row_begin(&job->a, row); k < shard_row_begin(&job->a, row + 1); k++) {
        shard_set_value(type, job->out, k, shard_scalar_conjugate(shard_entry(type, &job->a, k)));
    }
}

SHARD_INLINE void shard_square_element(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_scalar x = shard_value_at(type, job->x, row);
    shard_set_value(type, job->out, row, shard_scalar_of(x.re * x.re + x.im * x.im, 0));
}

/* Several lanes may share the copy of a row; every other job takes one. Returns what it found. */
SHARD_INLINE uint32_t shard_do_row(shard_type type, const shard_row_job *job, int64_t row, int lane, int lanes) {
    switch (job->kind) {
    case SHARD_ROWS_BOUNDARY_NORMS: return shard_boundary_norm(type, job, row);
    case SHARD_ROWS_INVERSE_NORMS: return shard_invert_norm(type, job, row);
    case SHARD_ROWS_DIAGONAL:
        shard_set_value(type, job->out, row, shard_middle_entry(type, &job->a, shard_split_at(&job->a, row, row)));
        break;
    case SHARD_ROWS_INVERT_DIAGONAL: return shard_invert_diagonal(type, job, row);
    case SHARD_ROWS_NOISE: shard_make_noise(type, job, row); break;
    case SHARD_ROWS_COUNT: shard_ints_set(job->offsets, row, shard_copy_length(shard_split_for_copy(job, row))); break;
    case SHARD_ROWS_COPY: shard_copy_row(type, job, row, lane, lanes); break;
    case SHARD_ROWS_CONJUGATE: shard_conjugate_row(type, job, row); break;
    case SHARD_ROWS_CONJUGATE_VECTOR:
        shard_set_value(type, job->out, row, shard_scalar_conjugate(shard_value_at(type, job->out, row)));
        break;
    case SHARD_ROWS_SQUARE: shard_square_element(type, job, row); break;
    case SHARD_ROWS_DOMINANCE: shard_find_dominance(type, job, row); break;
    case SHARD_ROWS_WEIGH_AS_NEIGHBOURS: shard_weigh_as_neighbours(type, job, row); break;
    case SHARD_ROWS_CLEAR_FIXED: shard_clear_if_fixed(type, job, row); break;
    case SHARD_ROWS_START_PARTS: return shard_start_part(type, job, row);
    case SHARD_ROWS_JOIN_PARTS: return shard_join_parts(type, job, row);
    }
    return 0;
}

#endif
