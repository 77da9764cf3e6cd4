/* The jobs of table/coarsen.h, one item at a time. A back end passes `kind` and `type` as constants, so that they
 * compile away. The fit of the near-null vectors is here, and the other jobs are in the two headers below. */
#ifndef SHARD_COARSEN_JOBS_H
#define SHARD_COARSEN_JOBS_H

#include "coarsen_nodes.h"
#include "coarsen_rows.h"

/* Only the upper triangle is used. */
typedef struct {
    shard_scalar at[SHARD_MAX_BLOCK][SHARD_MAX_BLOCK];
} shard_triangle;

SHARD_INLINE void shard_read_near_null(shard_type type, const shard_coarsen_job *job, int64_t node, int unknown,
                                       shard_scalar *row) {
    for (int j = 0; j < job->vectors; j++)
        row[j] = job->near_null ? shard_value_at(type, job->near_null, j * job->a.rows + node * job->block + unknown)
                                : shard_scalar_of(j == unknown, 0);
}

/* Cholesky's factor, in place, with a row of zeros for each column that depends on those before it. */
SHARD_INLINE void shard_factor_gram(shard_type type, int order, shard_triangle *r) {
    const double least_share = 1e-11;
    for (int i = 0; i < order; i++) {
        const double whole = r->at[i][i].re;
        for (int j = i; j < order; j++)
            for (int k = 0; k < i; k++)
                r->at[i][j] = shard_scalar_subtract(
                    r->at[i][j], shard_times(type, shard_scalar_conjugate(r->at[k][i]), r->at[k][j]));
        const double left = r->at[i][i].re, inverse = left > least_share * whole ? 1 / sqrt(left) : 0;
        for (int j = i; j < order; j++) r->at[i][j] = shard_times(type, shard_scalar_of(inverse, 0), r->at[i][j]);
    }
}

/* The columns need only be roughly orthogonal. What counts is that they give the vectors back, and that they do. */
SHARD_INLINE void shard_fit_near_null(shard_type type, const shard_coarsen_job *job, int64_t aggregate) {
    const shard_span nodes = shard_span_of(&job->graph, aggregate);
    const int vectors = job->vectors;
    shard_scalar row[SHARD_MAX_BLOCK];
    shard_triangle r = {{{{0, 0}}}};
    for (int64_t k = nodes.begin; k < nodes.end; k++) {
        for (int unknown = 0; unknown < job->block; unknown++) {
            shard_read_near_null(type, job, shard_columns_of(&job->graph)[k], unknown, row);
            for (int i = 0; i < vectors; i++)
                for (int j = i; j < vectors; j++)
                    r.at[i][j] =
                        shard_scalar_add(r.at[i][j], shard_times(type, shard_scalar_conjugate(row[i]), row[j]));
        }
    }
    shard_factor_gram(type, vectors, &r);
    for (int i = 0; i < vectors; i++) {
        for (int j = 0; j < vectors; j++)
            shard_set_value(type, job->coarse_near_null, (j * job->count + aggregate) * vectors + i, r.at[i][j]);
        r.at[i][i] = shard_scalar_of(r.at[i][i].re > 0 ? 1 / r.at[i][i].re : 0, 0);
    }
    for (int64_t k = nodes.begin; k < nodes.end; k++) {
        const int64_t node = shard_columns_of(&job->graph)[k];
        int64_t entry = shard_span_of(&job->tentative, node * job->block).begin;
        for (int unknown = 0; unknown < job->block; unknown++) {
            shard_read_near_null(type, job, node, unknown, row);
            for (int i = 0; i < vectors; i++) {
                const shard_scalar value = shard_times(type, row[i], r.at[i][i]);
                for (int j = i + 1; j < vectors; j++)
                    row[j] = shard_scalar_subtract(row[j], shard_times(type, value, r.at[i][j]));
                shard_put(type, &job->tentative, entry++, value);
            }
        }
    }
}

/* A copy of a job `by_sign` that the compiler knows to have one row a node. */
SHARD_INLINE shard_coarsen_job shard_as_scalar_job(shard_coarsen_job job) {
    job.by_sign = true;
    job.block = job.vectors = 1;
    return job;
}

/* Returns what it tallies. */
SHARD_INLINE int64_t shard_do_coarsen_item(shard_coarsen_kind kind, shard_type type, const shard_coarsen_job *job,
                                           int64_t item) {
    switch (kind) {
    case SHARD_COUNT_BALANCED_ROWS: return shard_is_balanced(type, job, item * job->stride);
    case SHARD_SCORE_ROW_SUMS: return shard_score_row_sum(type, job, item * job->stride);
    case SHARD_COUNT_BALANCED_UNKNOWNS: return shard_balances_own_unknown(type, job, item * job->stride);
    case SHARD_COUNT_BROKEN_NODES:
        return !shard_has_whole_blocks(&job->a, job->block, item) ||
               !shard_has_whole_blocks(&job->boundary, job->block, item);
    case SHARD_COUNT_FAINT_ENTRIES: return shard_count_faint_entries(type, job, item);
    case SHARD_WEIGH_ROWS: return shard_weigh_row(type, job, item);
    case SHARD_RESTRICT_SIZES: shard_restrict_size(type, job, item); break;
    case SHARD_SCALE_NODES: return shard_scale_node(type, job, item);
    case SHARD_MEASURE_COUPLINGS: shard_measure_couplings(type, job, item); break;
    case SHARD_MIRROR_COUPLINGS: shard_mirror_couplings(job, item); break;
    case SHARD_JOIN_AGGREGATES: shard_join_aggregate(job, item); break;
    case SHARD_FLAG_NODES: shard_flag_node(job, item); break;
    case SHARD_START_TENTATIVE: shard_start_tentative(type, job, item); break;
    case SHARD_FIT_NEAR_NULL: shard_fit_near_null(type, job, item); break;
    case SHARD_FILTER_SMOOTHER: shard_filter_smoother_row(type, job, item); break;
    case SHARD_SMOOTH_PRODUCT: shard_smooth_product_row(type, job, item); break;
    }
    return 0;
}

/* The order in which nodes may become roots: no two below 2^31 have the same, and all are below 2^31. */
SHARD_INLINE uint32_t shard_root_priority(uint32_t node) {
    const uint32_t mask = INT32_MAX;
    for (int round = 0; round < 2; round++) node = ((node ^ node >> 15) * 0x2c1b3c6dU + 1) & mask;
    return node ^ node >> 15;
}

#endif
