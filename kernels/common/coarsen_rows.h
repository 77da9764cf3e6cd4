/* The jobs of table/coarsen.h that work on a level's values, one row at a time. */
#ifndef SHARD_COARSEN_ROWS_H
#define SHARD_COARSEN_ROWS_H

#include "owned_rows.h"

SHARD_INLINE shard_row_totals shard_totals_of(shard_type type, const shard_two_blocks *a, int64_t row) {
    return shard_total_row(type, &a->interior, &a->boundary, row);
}

SHARD_INLINE bool shard_is_nearly_zero(shard_type type, shard_scalar sum, double beside) {
    return shard_modulus(type, sum) <= 0.002 * beside;
}

/* A shift of 1 % of the diagonal is about where incomplete factors become as quick as multigrid. One against the
 * diagonal makes the matrix indefinite, and must be smaller. */
SHARD_INLINE bool shard_is_balanced(shard_type type, shard_row_totals totals, double most_off_diagonal) {
    const double diagonal = shard_modulus(type, totals.diagonal);
    const double allowance = shard_sum_along_diagonal(type, totals) > 0 ? 5 : 1;
    return shard_is_nearly_zero(type, totals.sum, allowance * diagonal) &&
           totals.moduli <= (1 + most_off_diagonal) * diagonal;
}

SHARD_INLINE int64_t shard_score_row_sum(shard_type type, shard_row_totals totals, double large_sum) {
    const double sum = shard_sum_along_diagonal(type, totals), rounding = 4 * shard_epsilon(type) * totals.moduli;
    const double diagonal = shard_modulus(type, totals.diagonal);
    if (shard_modulus(type, totals.sum) > large_sum * diagonal && totals.moduli > 1.999 * diagonal) return 2;
    return (sum < -rounding) + (sum <= rounding);
}

SHARD_INLINE bool shard_is_cancelling(shard_type type, shard_row_totals totals) {
    return shard_unopposed(type, totals) / 2 > 0.1 * shard_modulus(type, totals.diagonal);
}

SHARD_INLINE bool shard_balances_own_unknown(shard_type type, const shard_csr_view *a, int block, int64_t row) {
    const shard_span span = shard_span_of(a, row);
    shard_scalar sum = {0, 0};
    double moduli = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        if (shard_columns_of(a)[k] % block != row % block) continue;
        sum = shard_scalar_add(sum, shard_get(type, a, k));
        moduli += shard_modulus(type, shard_get(type, a, k));
    }
    return shard_is_nearly_zero(type, sum, moduli);
}

SHARD_INLINE bool shard_has_whole_blocks(const shard_csr_view *a, int block, int64_t row) {
    const shard_span first = shard_span_of(a, row);
    const int32_t *columns = shard_columns_of(a);
    const int64_t length = first.end - first.begin;
    if (length % block != 0) return false;
    for (int i = 1; i < block; i++)
        if (shard_span_of(a, row + i).end != first.end + i * length) return false;
    /* Rows are strictly sorted, so a block's two ends vouch for what lies between. */
    for (int64_t k = first.begin; k < first.end; k += block) {
        const int32_t left = columns[k];
        bool whole = left % block == 0;
        for (int i = 0; i < block; i++)
            whole &= columns[k + i * length] == left && columns[k + i * length + block - 1] == left + block - 1;
        if (!whole) return false;
    }
    return true;
}

/* Fainter ones than these are what rounding leaves of a zero. */
SHARD_INLINE int64_t shard_count_faint_entries(shard_type type, const shard_csr_view *a, const void *weights,
                                               int64_t row) {
    const double faint = 1e-4, faintest = 1e-15, weight = shard_modulus(type, shard_value_at(type, weights, row));
    const shard_span span = shard_span_of(a, row);
    int64_t count = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        const double share = weight * shard_modulus(type, shard_get(type, a, k));
        count += share < faint && share > faintest;
    }
    return count;
}

SHARD_INLINE int64_t shard_tally_rows(shard_type type, const shard_tally_rows_args *job, int64_t item) {
    const shard_two_blocks *a = &job->a;
    const int64_t row = item * job->stride;
    switch (job->what) {
    case SHARD_TALLY_BALANCED_ROWS:
        return shard_is_balanced(type, shard_totals_of(type, a, row), job->most_off_diagonal);
    case SHARD_TALLY_ROW_SUMS: return shard_score_row_sum(type, shard_totals_of(type, a, row), job->large_sum);
    case SHARD_TALLY_BALANCED_UNKNOWNS: return shard_balances_own_unknown(type, &a->interior, job->block, row);
    case SHARD_TALLY_BROKEN_NODES:
        return !shard_has_whole_blocks(&a->interior, job->block, row) ||
               !shard_has_whole_blocks(&a->boundary, job->block, row);
    case SHARD_TALLY_CANCELLING_ROWS: return shard_is_cancelling(type, shard_totals_of(type, a, row));
    case SHARD_TALLY_FAINT_ENTRIES: return shard_count_faint_entries(type, &a->interior, job->weights, row);
    }
    return 0;
}

SHARD_INLINE double shard_safe_inverse(shard_type type, double norm) {
    return norm >= (shard_is_single(type) ? FLT_MIN : DBL_MIN) ? 1 / norm : 0;
}

/* Such a row belongs to an aggregate that nothing holds in place, or too little for this precision. */
SHARD_INLINE bool shard_is_rounding(shard_type type, double modulus, double norm) {
    return modulus < 32 * shard_epsilon(type) * norm;
}

/* Of the row's entries times `scale`. */
SHARD_INLINE double shard_sum_of_squares(shard_type type, const shard_csr_view *a, int64_t row, double scale) {
    const shard_span span = shard_span_of(a, row);
    double sum = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        const double modulus = scale * shard_modulus(type, shard_get(type, a, k));
        sum += modulus * modulus;
    }
    return sum;
}

/* Single precision must also hold a residual that has fallen by 1e-20, times or over a row's norm. But one step solves
 * a row that a penalty swamps. */
SHARD_INLINE bool shard_is_in_single_range(shard_type type, shard_row_totals totals) {
    const bool is_penalty = shard_modulus(type, totals.diagonal) >= (1 - 0x1p-40) * totals.moduli;
    return totals.moduli >= 0x1p-50 && totals.moduli <= (is_penalty ? 0x1p110 : 0x1p50);
}

SHARD_INLINE int64_t shard_weigh_rows(shard_type type, const shard_weigh_rows_args *job, int64_t row) {
    const shard_row_totals totals = shard_totals_of(type, &job->a, row);
    if (job->finest) shard_set_value(type, job->norms, row, shard_scalar_of(totals.moduli, 0));
    const bool lost = shard_is_rounding(type, job->slack * totals.moduli, shard_value_at(type, job->norms, row).re);
    double inverse = lost ? 0 : shard_safe_inverse(type, totals.moduli);
    if (job->sharp && inverse > 0)
        inverse *= inverse * shard_modulus(type, totals.diagonal) /
                   (shard_sum_of_squares(type, &job->a.interior, row, inverse) +
                    shard_sum_of_squares(type, &job->a.boundary, row, inverse));
    shard_set_value(type, job->weights, row, shard_with_phase(type, inverse, shard_scalar_conjugate(totals.diagonal)));
    return job->finest ? !shard_is_in_single_range(type, totals) : lost;
}

SHARD_INLINE int64_t shard_restrict_norms(shard_type type, const shard_restrict_norms_args *job, int64_t row) {
    const shard_span span = shard_span_of(&job->restriction, row);
    double norm = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        const shard_scalar value = shard_get(type, &job->restriction, k);
        norm += shard_times(type, shard_scalar_conjugate(value), value).re *
                shard_value_at(type, job->norms, shard_columns_of(&job->restriction)[k]).re;
    }
    shard_set_value(type, job->coarse_norms, row, shard_scalar_of(norm, 0));
    return 0;
}

#endif
