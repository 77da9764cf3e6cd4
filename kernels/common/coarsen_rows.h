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

SHARD_INLINE int64_t shard_weigh_rows(shard_type type, const shard_weigh_rows_args *job, int64_t row) {
    /* Single precision must also hold a residual that has fallen by 1e-20, times or over a row's norm. */
    const double single_range = 0x1p50;
    const shard_row_totals totals = shard_totals_of(type, &job->a, row);
    if (job->finest) shard_set_value(type, job->norms, row, shard_scalar_of(totals.moduli, 0));
    const bool lost = shard_is_rounding(type, totals.moduli, shard_value_at(type, job->norms, row).re);
    const double inverse = lost ? 0 : shard_safe_inverse(type, totals.moduli);
    shard_set_value(type, job->weights, row, shard_with_phase(type, inverse, shard_scalar_conjugate(totals.diagonal)));
    return job->finest ? !(totals.moduli <= single_range && totals.moduli * single_range >= 1) : lost;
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

SHARD_INLINE void shard_scale_row(shard_type type, shard_scalar factor, const shard_two_blocks *a, int64_t row) {
    const shard_span own = shard_span_of(&a->interior, row), other = shard_span_of(&a->boundary, row);
    for (int64_t k = own.begin; k < own.end; k++)
        shard_put(type, &a->interior, k, shard_times(type, factor, shard_get(type, &a->interior, k)));
    for (int64_t k = other.begin; k < other.end; k++)
        shard_put(type, &a->boundary, k, shard_times(type, factor, shard_get(type, &a->boundary, k)));
}

typedef struct {
    shard_scalar lumped; /* the diagonal entry, plus those that were left out */
    double moduli;       /* of the others */
    int64_t middle;      /* the place of the diagonal entry */
} shard_filtered_row;

/* Copies the entries of the row that `to` has. `diagonal` is -1 for the boundary. */
SHARD_INLINE void shard_filter_block(shard_type type, const shard_csr_view *tentative, const shard_csr_view *from,
                                     const shard_csr_view *to, int64_t row, int64_t diagonal, shard_filtered_row *out) {
    const shard_span all = shard_span_of(from, row), kept = shard_span_of(to, row);
    for (int64_t k = all.begin, next = kept.begin; k < all.end; k++) {
        const int32_t column = shard_columns_of(from)[k];
        const shard_scalar value = shard_get(type, from, k);
        if (column == diagonal) {
            out->lumped = shard_scalar_add(out->lumped, value);
            out->middle = next++;
        } else if (next < kept.end && shard_columns_of(to)[next] == column) {
            out->moduli += shard_modulus(type, value);
            shard_put(type, to, next++, value);
        } else if (diagonal < 0 || shard_row_begin(tentative, column + 1) > shard_row_begin(tentative, column)) {
            out->lumped = shard_scalar_add(out->lumped, value);
        }
    }
}

SHARD_INLINE int64_t shard_filter_smoother(shard_type type, const shard_filter_smoother_args *job, int64_t row) {
    const shard_csr_view *own = &job->out.interior;
    shard_filtered_row filtered = {{0, 0}, 0, 0};
    shard_filter_block(type, &job->tentative, &job->a.interior, own, row, row, &filtered);
    shard_filter_block(type, &job->tentative, &job->a.boundary, &job->out.boundary, row, -1, &filtered);
    const double inverse =
        filtered.moduli > 0 ? shard_safe_inverse(type, filtered.moduli + shard_modulus(type, filtered.lumped)) : 0;
    const shard_scalar factor =
        shard_with_phase(type, -job->damping * inverse, shard_value_at(type, job->weights, row));
    shard_put(type, own, filtered.middle, filtered.lumped);
    shard_scale_row(type, factor, &job->out, row);
    shard_put(type, own, filtered.middle,
              shard_scalar_add(shard_scalar_of(1, 0), shard_times(type, factor, filtered.lumped)));
    return 0;
}

SHARD_INLINE int64_t shard_smooth_product(shard_type type, const shard_smooth_product_args *job, int64_t row) {
    const shard_csr_view *own = &job->product.interior, *t = &job->tentative;
    const shard_span span = shard_span_of(own, row), tentative = shard_span_of(t, row);
    const shard_scalar factor =
        shard_times(type, shard_scalar_of(-job->damping, 0), shard_value_at(type, job->weights, row));
    shard_scale_row(type, factor, &job->product, row);
    if (tentative.begin == tentative.end) return 0;
    int64_t to = shard_find_column(own, span.begin, span.end, shard_columns_of(t)[tentative.begin]);
    for (int64_t k = tentative.begin; k < tentative.end; k++, to++)
        shard_put(type, own, to, shard_scalar_add(shard_get(type, own, to), shard_get(type, t, k)));
    return 0;
}

#endif
