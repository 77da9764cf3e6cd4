/* The jobs of table/coarsen.h that work on a level's values, one row at a time. */
#ifndef SHARD_COARSEN_ROWS_H
#define SHARD_COARSEN_ROWS_H

#include "owned_rows.h"

SHARD_INLINE bool shard_is_balanced(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const double nearly_zero = 0.002;
    const shard_row_totals totals = shard_total_row(type, &job->a, &job->boundary, row);
    const double diagonal = shard_modulus(type, totals.diagonal);
    return shard_modulus(type, totals.sum) <= nearly_zero * diagonal && totals.moduli <= (1 + job->limit) * diagonal;
}

SHARD_INLINE int64_t shard_score_row_sum(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const shard_row_totals totals = shard_total_row(type, &job->a, &job->boundary, row);
    const double sum = shard_sum_along_diagonal(type, totals), rounding = 4 * shard_epsilon(type) * totals.moduli;
    const double diagonal = shard_modulus(type, totals.diagonal);
    if (shard_modulus(type, totals.sum) > job->limit * diagonal && totals.moduli > 1.999 * diagonal) return 2;
    return (sum < -rounding) + (sum <= rounding);
}

SHARD_INLINE bool shard_balances_own_unknown(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const double nearly_zero = 0.002;
    const shard_span span = shard_span_of(&job->a, row);
    shard_scalar sum = {0, 0};
    double moduli = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        if (shard_columns_of(&job->a)[k] % job->block != row % job->block) continue;
        sum = shard_scalar_add(sum, shard_get(type, &job->a, k));
        moduli += shard_modulus(type, shard_get(type, &job->a, k));
    }
    return shard_modulus(type, sum) <= nearly_zero * moduli;
}

/* Fainter ones than these are what rounding leaves of a zero. */
SHARD_INLINE int64_t shard_count_faint_entries(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const double faint = 1e-4, faintest = 1e-15, weight = shard_modulus(type, shard_value_at(type, job->weights, row));
    const shard_span span = shard_span_of(&job->a, row);
    int64_t count = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        const double share = weight * shard_modulus(type, shard_get(type, &job->a, k));
        count += share < faint && share > faintest;
    }
    return count;
}

SHARD_INLINE double shard_safe_inverse(shard_type type, double size) {
    return size >= (shard_is_single(type) ? FLT_MIN : DBL_MIN) ? 1 / size : 0;
}

/* Such a row belongs to an aggregate that nothing holds in place, or too little for this precision. */
SHARD_INLINE bool shard_is_rounding(shard_type type, double modulus, double size) {
    return modulus < 32 * shard_epsilon(type) * size;
}

SHARD_INLINE bool shard_weigh_row(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const shard_row_totals totals = shard_total_row(type, &job->a, &job->boundary, row);
    if (job->limit > 0) shard_set_value(type, job->sizes, row, shard_scalar_of(totals.moduli, 0));
    const bool lost = shard_is_rounding(type, totals.moduli, shard_value_at(type, job->sizes, row).re);
    const double inverse = lost ? 0 : shard_safe_inverse(type, totals.moduli);
    shard_set_value(type, job->weights, row, shard_with_phase(type, inverse, shard_scalar_conjugate(totals.diagonal)));
    return job->limit > 0 ? !(totals.moduli <= job->limit && totals.moduli * job->limit >= 1) : lost;
}

SHARD_INLINE void shard_restrict_size(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const shard_span span = shard_span_of(&job->a, row);
    double size = 0;
    for (int64_t k = span.begin; k < span.end; k++) {
        const shard_scalar value = shard_get(type, &job->a, k);
        size += shard_times(type, shard_scalar_conjugate(value), value).re *
                shard_value_at(type, job->sizes, shard_columns_of(&job->a)[k]).re;
    }
    shard_set_value(type, job->coarse_sizes, row, shard_scalar_of(size, 0));
}

SHARD_INLINE void shard_scale_row(shard_type type, shard_scalar factor, const shard_csr_view *a, int64_t row) {
    const shard_span span = shard_span_of(a, row);
    for (int64_t k = span.begin; k < span.end; k++)
        shard_put(type, a, k, shard_times(type, factor, shard_get(type, a, k)));
}

typedef struct {
    shard_scalar lumped; /* the diagonal entry, plus those that were left out */
    double moduli;       /* of the others */
    int64_t middle;      /* the place of the diagonal entry */
} shard_filtered_row;

/* Copies the entries of the row that `to` has. `diagonal` is -1 for the boundary. */
SHARD_INLINE void shard_filter_block(shard_type type, const shard_coarsen_job *job, const shard_csr_view *from,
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
        } else if (diagonal < 0 ||
                   shard_row_begin(&job->tentative, column + 1) > shard_row_begin(&job->tentative, column)) {
            out->lumped = shard_scalar_add(out->lumped, value);
        }
    }
}

SHARD_INLINE void shard_filter_smoother_row(shard_type type, const shard_coarsen_job *job, int64_t row) {
    shard_filtered_row filtered = {{0, 0}, 0, 0};
    shard_filter_block(type, job, &job->a, &job->out, row, row, &filtered);
    shard_filter_block(type, job, &job->boundary, &job->out_boundary, row, -1, &filtered);
    const double size =
        filtered.moduli > 0 ? shard_safe_inverse(type, filtered.moduli + shard_modulus(type, filtered.lumped)) : 0;
    const shard_scalar factor = shard_with_phase(type, -job->damping * size, shard_value_at(type, job->weights, row));
    shard_put(type, &job->out, filtered.middle, filtered.lumped);
    shard_scale_row(type, factor, &job->out, row);
    shard_scale_row(type, factor, &job->out_boundary, row);
    shard_put(type, &job->out, filtered.middle,
              shard_scalar_add(shard_scalar_of(1, 0), shard_times(type, factor, filtered.lumped)));
}

SHARD_INLINE void shard_smooth_product_row(shard_type type, const shard_coarsen_job *job, int64_t row) {
    const shard_span own = shard_span_of(&job->out, row), tentative = shard_span_of(&job->tentative, row);
    const shard_scalar factor =
        shard_times(type, shard_scalar_of(-job->damping, 0), shard_value_at(type, job->weights, row));
    shard_scale_row(type, factor, &job->out, row);
    shard_scale_row(type, factor, &job->out_boundary, row);
    if (tentative.begin == tentative.end) return;
    int64_t to = shard_find_column(&job->out, own.begin, own.end, shard_columns_of(&job->tentative)[tentative.begin]);
    for (int64_t k = tentative.begin; k < tentative.end; k++, to++)
        shard_put(type, &job->out, to,
                  shard_scalar_add(shard_get(type, &job->out, to), shard_get(type, &job->tentative, k)));
}

#endif
