/* The jobs of table/coarsen.h, one item at a time. A back end passes `kind` and `type` as constants, so that they
 * compile away. The fit of the near-null vectors is here, and the other jobs are in the headers that this includes. */
#ifndef SHARD_COARSEN_JOBS_H
#define SHARD_COARSEN_JOBS_H

#include "coarsen_guests.h"
#include "coarsen_smoothing.h"
#include "edge_jobs.h"

SHARD_INLINE int64_t shard_write_modes(shard_type type, const shard_write_modes_args *job, int64_t row) {
    const int dimensions = job->dimensions;
    const int64_t node = job->axes ? row : (row + job->first_axis) / dimensions;
    const int axis = job->axes ? (uint8_t)job->axes[row] : (int)(row + job->first_axis - node * dimensions);
    for (int mode = 0; mode < job->count; mode++) {
        const int from = mode - dimensions, to = (from + 1) % 3, other = axis == from ? to : from;
        double value = mode == axis;
        if (from >= 0 && (axis == from || axis == to) && job->radius > 0) {
            const double at = shard_value_at(job->point_type, job->points, node * dimensions + other).re;
            value = (axis == from ? job->middle[other] - at : at - job->middle[other]) / job->radius;
        }
        shard_set_value(type, job->modes, row * job->row_stride + mode * job->mode_stride, shard_scalar_of(value, 0));
    }
    return 0;
}

/* Only the upper triangle is used. */
typedef struct {
    shard_scalar at[SHARD_MAX_BLOCK][SHARD_MAX_BLOCK];
} shard_triangle;

SHARD_INLINE void shard_read_near_null(shard_type type, const shard_fit_near_null_args *job, int64_t node, int unknown,
                                       shard_scalar *row) {
    for (int j = 0; j < job->vectors; j++)
        row[j] = job->near_null
                     ? shard_value_at(type, job->near_null, j * job->tentative.rows + node * job->block + unknown)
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
SHARD_INLINE int64_t shard_fit_near_null(shard_type type, const shard_fit_near_null_args *job, int64_t aggregate) {
    const shard_span nodes = shard_span_of(&job->nodes, aggregate);
    const int vectors = job->vectors;
    shard_scalar row[SHARD_MAX_BLOCK];
    shard_triangle r = {{{{0, 0}}}};
    for (int64_t k = nodes.begin; k < nodes.end; k++) {
        for (int unknown = 0; unknown < job->block; unknown++) {
            shard_read_near_null(type, job, shard_columns_of(&job->nodes)[k], unknown, row);
            for (int i = 0; i < vectors; i++)
                for (int j = i; j < vectors; j++)
                    r.at[i][j] =
                        shard_scalar_add(r.at[i][j], shard_times(type, shard_scalar_conjugate(row[i]), row[j]));
        }
    }
    shard_factor_gram(type, vectors, &r);
    for (int i = 0; i < vectors; i++) {
        for (int j = 0; j < vectors; j++)
            shard_set_value(type, job->coarse_near_null, (j * job->nodes.rows + aggregate) * vectors + i, r.at[i][j]);
        r.at[i][i] = shard_scalar_of(r.at[i][i].re > 0 ? 1 / r.at[i][i].re : 0, 0);
    }
    for (int64_t k = nodes.begin; k < nodes.end; k++) {
        const int64_t node = shard_columns_of(&job->nodes)[k];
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
    return 0;
}

typedef enum {
#define SHARD_JOB(name) SHARD_JOB_##name,
#include "kernels/table/coarsen.def"
} shard_coarsen_kind;

SHARD_INLINE bool shard_is_dealt(shard_coarsen_kind kind) {
#define SHARD_JOB(name)
#define SHARD_DEALT_JOB(name)                                                                                          \
    if (kind == SHARD_JOB_##name) return true;
#include "kernels/table/coarsen.def"
    return false;
}

/* Returns what it tallies. */
SHARD_INLINE int64_t shard_do_coarsen_item(shard_coarsen_kind kind, shard_type type, const void *args, int64_t item,
                                           shard_lane lane) {
    switch (kind) {
#define SHARD_JOB(name)                                                                                                \
    case SHARD_JOB_##name: return shard_##name(type, (const shard_##name##_args *)args, item);
#define SHARD_DEALT_JOB(name)                                                                                          \
    case SHARD_JOB_##name: return shard_##name(type, (const shard_##name##_args *)args, item, lane);
#include "kernels/table/coarsen.def"
    }
    return 0;
}

#endif
