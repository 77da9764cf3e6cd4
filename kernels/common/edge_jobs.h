/* The jobs of table/edges.h, one item at a time. */
#ifndef SHARD_EDGE_JOBS_H
#define SHARD_EDGE_JOBS_H

#include "coarsen_rows.h"

SHARD_INLINE int64_t shard_trace_edges(shard_type type, const shard_trace_edges_args *job, int64_t edge) {
    const shard_row_totals totals = shard_totals_of(type, &job->a, edge);
    const double is_free = totals.moduli > shard_modulus(type, totals.diagonal);
    double square = 0;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *from = side ? &job->gradient.boundary : &job->gradient.interior;
        const shard_span span = shard_span_of(from, edge);
        for (int64_t k = span.begin; k < span.end; k++) {
            const double value = is_free * shard_get(type, from, k).re;
            shard_put(type, side ? &job->free_gradient.boundary : &job->free_gradient.interior, k,
                      shard_scalar_of(value, 0));
            shard_put(job->inner, side ? &job->ends.boundary : &job->ends.interior, k, shard_scalar_of(is_free, 0));
            square = value * value;
        }
    }
    for (int axis = 0; axis < job->edges.count; axis++)
        shard_set_value(
            job->inner, job->unit_edges.along[axis], edge,
            shard_scalar_of(is_free * job->scale * shard_value_at(type, job->edges.along[axis], edge).re, 0));
    shard_set_value(type, job->is_free, edge, shard_scalar_of(is_free, 0));
    shard_set_value(type, job->norms, edge, shard_times(type, shard_scalar_of(square, 0), totals.diagonal));
    return 0;
}

SHARD_INLINE void shard_align_block(shard_type type, const shard_csr_view *a, const shard_csr_view *out, int64_t row,
                                    const shard_axes *rows, const shard_axes *columns) {
    const shard_span span = shard_span_of(a, row);
    const void *along[3];
    double own[3];
    for (int axis = 0; axis < 3; axis++) { /* an axis that is not there repeats the first, with a weight of 0 */
        along[axis] = columns->along[axis < rows->count ? axis : 0];
        own[axis] = axis < rows->count ? shard_value_at(type, rows->along[axis], row).re : 0;
    }
    for (int64_t k = span.begin; k < span.end; k++) {
        double dot = 0;
        for (int axis = 0; axis < 3; axis++)
            dot += own[axis] * shard_value_at(type, along[axis], shard_columns_of(a)[k]).re;
        shard_put(type, out, k, shard_times(type, shard_scalar_of(dot, 0), shard_get(type, a, k)));
    }
}

SHARD_INLINE int64_t shard_align_edges(shard_type type, const shard_align_edges_args *job, int64_t row) {
    shard_align_block(type, &job->a.interior, &job->out.interior, row, &job->edges, &job->edges);
    shard_align_block(type, &job->a.boundary, &job->out.boundary, row, &job->edges, &job->ghost_edges);
    return 0;
}

SHARD_INLINE int64_t shard_shift_nodes(shard_type type, const shard_shift_nodes_args *job, int64_t row) {
    int64_t k = shard_span_of(&job->a, row).begin;
    while (shard_columns_of(&job->a)[k] != row) k++;
    shard_scalar entry = shard_get(type, &job->a, k);
    const shard_scalar norm = job->norms ? shard_value_at(type, job->norms, row) : entry;
    const shard_scalar shift = shard_times(type, shard_scalar_of(job->shift, 0), norm);
    const bool is_lost = shard_modulus(type, entry) < shard_modulus(type, shift);
    entry = is_lost ? norm : shard_scalar_add(entry, shift);
    if (entry.re == 0 && entry.im == 0) entry.re = 1;
    shard_put(type, &job->a, k, entry);
    if (job->norms) shard_set_value(type, job->norms, row, shard_scalar_divide(norm, entry));
    return is_lost;
}

#endif
