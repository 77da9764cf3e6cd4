/* The rows and columns that a rank factorises in a Schwarz preconditioner. */
#ifndef SHARD_PRECOND_SUBDOMAIN_H
#define SHARD_PRECOND_SUBDOMAIN_H

#include "dist/matrix/block.h"

#include <shard/solver.h>

/* It starts as {0}. */
typedef struct {
    int64_t count;
    int64_t *columns; /* global and ascending */
    int64_t *rows;    /* global: the one that is paired with each column */
    bool *owned;      /* the rank answers for this column; the others are overlap */
    shard_block block;
    bool singular; /* a matching of the whole matrix found it so; the same on every rank */
} shard_subdomain;

/* Collective. A matrix within the matching limit is first matched as a whole, and may be shared out afresh. A larger
 * one keeps its layout. `out` needs freeing even after a failure. */
shard_status shard_subdomain_create(const shard_dist_matrix *a, const shard_solver_options *options, int overlap,
                                    shard_subdomain *out);
void shard_subdomain_free(shard_subdomain *subdomain);

/* Local. Threshold ILU of a conditioned block, with sorted rows that hold L, whose unit diagonal is implied, and U. A
 * row of each keeps the largest entries above `drop`, up to `fill` more than `a` has there. Tiny pivots are enlarged.
 */
shard_status shard_block_ilut(const shard_block *a, double drop, int fill, shard_block *factors);

#endif
