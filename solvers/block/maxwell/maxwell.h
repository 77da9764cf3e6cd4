/* The auxiliary-space preconditioner of Hiptmair and Xu, for A = curl curl + mass on lowest-order edge elements.
 *
 * A smoother on the edges misses two kinds of error, and multigrid on the nodes corrects each. Gradients G p feel only
 * the mass term, in G^T A G. Smooth fields come from a nodal vector z, as the sum over the axes of t (E z), where t is
 * the edges' extent along the axis, and E adds up an edge's two ends. The axes share one matrix, the sum of their
 * E^T t A t E. That is a Laplacian, which suits aggregation as the anisotropic terms of the sum would not. */
#ifndef SHARD_BLOCK_MAXWELL_H
#define SHARD_BLOCK_MAXWELL_H

#include "solvers/multigrid/level.h"

/* It starts as {0}. */
typedef struct {
    shard_dist_matrix *p;                                /* G or E, with zeros for fixed unknowns */
    shard_derived *restriction, *half_product, *product; /* P^T, P^T A and P^T A P */
    shard_preconditioner *multigrid;
    shard_vectors vectors;
    void *b, *x, *correction;
} shard_nodal_space;

typedef struct {
    shard_preconditioner base;
    /* The smoother and the fields work on a copy of A, in single precision if it can be. Gradients never do, since the
     * mass term would be lost in the rounding of the rest. */
    shard_level level;
    shard_level_smoother smoother;
    shard_nodal_space gradients, fields;
    shard_derived *mirror;      /* of G^T A, which is A G in the rows that are free */
    bool self_adjoint;          /* so that the mirror is conjugated */
    shard_buffer is_free;       /* 0 for a row that only fixes its own unknown, and otherwise 1 */
    shard_dist_matrix *aligned; /* the sum of t A t */
    shard_axes edges;           /* t, in `edge_vectors`, where one more is scratch */
    shard_vectors edge_vectors;
} shard_maxwell;

/* setup.c. The first is collective; it makes what is missing, and gives the rest new values. */
shard_status shard_maxwell_set_up(shard_preconditioner *precond, const shard_precond_request *request);
void shard_maxwell_release(shard_preconditioner *precond);

#endif
