/* The jobs of table/coarsen.h that let a node join an aggregate of another rank. */
#ifndef SHARD_COARSEN_GUESTS_H
#define SHARD_COARSEN_GUESTS_H

#include "coarsen_nodes.h"

/* In one block, but for column `skipped`. */
SHARD_INLINE double shard_largest_coupling(shard_type type, const shard_node_couplings *of, const shard_csr_view *a,
                                           int64_t node, int64_t skipped) {
    const shard_scalar opposing = shard_opposing(type, of, node);
    const shard_span row = shard_span_of(a, node);
    double largest = 0;
    for (int64_t k = row.begin; k < row.end; k++)
        if (shard_columns_of(a)[k] != skipped) largest = fmax(largest, shard_coupling(type, of, a, opposing, row, k));
    return largest;
}

SHARD_INLINE int64_t shard_find_strays(shard_type type, const shard_find_strays_args *job, int64_t node) {
    const shard_node_couplings *of = &job->couplings;
    const shard_span strong = shard_span_of(&job->strong, node);
    job->hosts[node] = -1;
    job->roles[node] = (float)(job->scales[node] > 0 ? SHARD_ROLE_HOST : SHARD_ROLE_NONE);
    if (job->scales[node] == 0 || strong.end - strong.begin > 1) return 0;
    if (shard_largest_coupling(type, of, &of->a.boundary, node, -1) <=
        shard_largest_coupling(type, of, &of->a.interior, node, node))
        return 0;
    const uint32_t priority = shard_root_priority((uint32_t)(job->first_row + node) & INT32_MAX) >> 8;
    job->roles[node] = (float)(SHARD_ROLE_STRAY + priority);
    return 1;
}

SHARD_INLINE int64_t shard_find_hosts(shard_type type, const shard_find_hosts_args *job, int64_t node) {
    const float role = job->roles[node];
    if (role < (float)SHARD_ROLE_STRAY) return 0;
    const shard_node_couplings *of = &job->couplings;
    const shard_csr_view *boundary = &of->a.boundary;
    const shard_scalar opposing = shard_opposing(type, of, node);
    const shard_span row = shard_span_of(boundary, node);
    double bar = SHARD_ALWAYS_STRONG * shard_largest_coupling(type, of, boundary, node, -1);
    bool waits = false;
    for (int64_t k = row.begin; k < row.end; k++) {
        const int32_t ghost = shard_columns_of(boundary)[k];
        const double coupling = shard_coupling(type, of, boundary, opposing, row, k);
        if (coupling <= bar) continue;
        waits |= job->ghost_roles[ghost] > role;
        if (job->ghost_roles[ghost] == (float)SHARD_ROLE_HOST) job->hosts[node] = ghost, bar = coupling;
    }
    if (job->hosts[node] >= 0) {
        job->scales[node] = 0;
        job->roles[node] = SHARD_ROLE_NONE;
    } else if (job->last || !waits) {
        job->labels[node] = (int32_t)node;
        job->roles[node] = SHARD_ROLE_HOST;
    }
    return 0;
}

SHARD_INLINE int64_t shard_mark_hosts(shard_type type, const shard_mark_hosts_args *job, int64_t row) {
    (void)type;
    const shard_two_blocks *a = &job->marks.a;
    const shard_span own = shard_span_of(&a->interior, row), other = shard_span_of(&a->boundary, row);
    const int32_t host = job->hosts[row];
    for (int64_t k = own.begin; k < own.end; k++)
        job->marks.interior[k] = (float)(host < 0 && shard_columns_of(&a->interior)[k] == row);
    for (int64_t k = other.begin; k < other.end; k++)
        job->marks.boundary[k] = (float)(shard_columns_of(&a->boundary)[k] == host);
    return 0;
}

#endif
