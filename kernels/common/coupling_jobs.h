/* The jobs of table/rows.h that look at how a row is coupled to others. */
#ifndef SHARD_COUPLING_JOBS_H
#define SHARD_COUPLING_JOBS_H

#include "owned_rows.h"

SHARD_INLINE double shard_row_weight(shard_type type, const shard_row_job *job, int64_t row) {
    return shard_value_at(type, job->weights, row).re;
}

SHARD_INLINE void shard_find_dominance(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_row_totals totals = shard_total_row(type, &job->a, &job->boundary, row);
    const double margin = (2 * shard_modulus(type, totals.diagonal) - totals.moduli) * shard_row_weight(type, job, row);
    const bool dominant = margin > 64 * shard_epsilon(type);
    shard_set_value(type, job->out, row, shard_scalar_of(dominant ? 1 / margin : INFINITY, 0));
}

SHARD_INLINE bool shard_is_fixed(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_row_totals totals = shard_total_row(type, &job->a, &job->boundary, row);
    return totals.moduli == shard_modulus(type, totals.diagonal);
}

/* A row that is smaller than its coupling to this one has been replaced, as by a boundary value, and is no neighbour.
 * Nor is one that is plainly such, however faint the coupling. */
SHARD_INLINE void shard_weigh_as_neighbours(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_span span = shard_span_of(&job->a, row);
    double weight = shard_row_weight(type, job, row);
    const bool is_plain = weight * shard_unopposed(type, shard_total_row(type, &job->a, &job->boundary, row)) < 0.01;
    for (int64_t k = span.begin; !is_plain && k < span.end; k++) {
        const double coupling = shard_modulus(type, shard_get(type, &job->a, k));
        const double theirs = shard_row_weight(type, job, shard_columns_of(&job->a)[k]);
        const double counted = coupling > 0 && coupling * theirs <= 2 ? theirs : 0;
        if (counted > weight && (counted < 16 * weight || !shard_is_fixed(type, job, shard_columns_of(&job->a)[k])))
            weight = counted;
    }
    shard_set_value(type, job->out, row,
                    shard_times(type, shard_scalar_of(weight, 0), shard_value_at(type, job->x, row)));
}

SHARD_INLINE void shard_clear_if_fixed(shard_type type, const shard_row_job *job, int64_t row) {
    if (shard_is_fixed(type, job, row)) shard_set_value(type, job->out, row, shard_scalar_of(0, 0));
}

SHARD_INLINE bool shard_is_coupling(shard_type type, const shard_csr_view *a, int64_t entry) {
    const shard_scalar value = shard_get(type, a, entry);
    return value.re != 0 || value.im != 0;
}

/* Whether a row's sum is no more than the rounding of its entries, in assembly or in a file of 15 digits. */
SHARD_INLINE bool shard_sums_to_zero(shard_type type, double scaled_sum, int64_t entries) {
    return scaled_sum <= shard_epsilon(type) * ((shard_is_single(type) ? 8 : 128) + 2 * sqrt((double)entries));
}

SHARD_INLINE uint32_t shard_start_part(shard_type type, const shard_row_job *job, int64_t row) {
    const shard_span span = shard_span_of(&job->a, row);
    const double sum = shard_modulus(type, shard_value_at(type, job->x, row)) * shard_row_weight(type, job, row);
    if (!shard_sums_to_zero(type, sum, span.end - span.begin)) {
        job->parents[row] = SHARD_ANCHORED;
        return SHARD_FOUND_ANCHORED;
    }
    int64_t k = span.begin;
    while (k < span.end && !shard_is_coupling(type, &job->a, k)) k++;
    const int64_t first = k < span.end ? shard_columns_of(&job->a)[k] : row;
    job->parents[row] = (int32_t)(first < row ? first : row);
    return SHARD_FOUND_FLOATING;
}

/* Halves the path on its way. Whatever another row writes meanwhile is also an earlier row of the same part. */
SHARD_INLINE int32_t shard_root_of(volatile int32_t *parents, int32_t row) {
    for (;;) {
        const int32_t parent = parents[row];
        if (parent == row || parent == SHARD_ANCHORED) return parent;
        const int32_t grandparent = parents[parent];
        if (grandparent == parent) return parent;
        parents[row] = grandparent;
        if (grandparent == SHARD_ANCHORED) return grandparent;
        row = grandparent;
    }
}

SHARD_INLINE uint32_t shard_join_parts(shard_type type, const shard_row_job *job, int64_t row) {
    volatile int32_t *parents = job->parents;
    int32_t root = shard_root_of(parents, (int32_t)row);
    if (root == SHARD_ANCHORED) return SHARD_FOUND_ANCHORED;
    const shard_span span = shard_span_of(&job->a, row);
    uint32_t found = 0;
    for (int64_t k = span.begin; k < span.end && root != SHARD_ANCHORED; k++) {
        const int32_t column = shard_columns_of(&job->a)[k];
        if (parents[column] == root) continue;
        const int32_t other = shard_root_of(parents, column);
        if (other == root || !shard_is_coupling(type, &job->a, k)) continue;
        if (other < root) parents[root] = other, root = other;
        else parents[other] = root;
        found = SHARD_FOUND_JOINED;
    }
    if (root == SHARD_ANCHORED) return found | SHARD_FOUND_ANCHORED;
    return found | SHARD_FOUND_FLOATING | (root > 0 ? SHARD_FOUND_SECOND_PART : 0);
}

#endif
