/* What a sample of a matrix's rows says of multigrid, before any level is made. */
#ifndef SHARD_MULTIGRID_SUITABILITY_H
#define SHARD_MULTIGRID_SUITABILITY_H

#include "dist/matrix/dist_matrix.h"

typedef enum {
    /* Constants are far from null vectors, so it is either easy for a cheaper preconditioner, or not a PDE's. */
    SHARD_UNBALANCED,
    /* Most rows sum to nearly zero, as those of diffusion, of a structure and of an upwinded flow do. */
    SHARD_BALANCED,
    /* So they do, but they are neither self-adjoint nor nearly dominant, as with stabilised elements in a fast flow. */
    SHARD_BALANCED_FLOW
} shard_balance;

/* Collective. `scratch` is as for shard_dist_has_symmetry(). */
shard_status shard_find_balance(shard_dist_matrix *a, bool hermitian, void *const *scratch, shard_balance *out);

#endif
