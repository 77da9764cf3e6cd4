/* What the caller has told of a matrix, and what follows from it. */
#ifndef SHARD_DIST_INTERNAL_HINTS_H
#define SHARD_DIST_INTERNAL_HINTS_H

#include "vectors.h"

#include <shard/dist_hints.h>
#include <shard/dist_matrix.h>

/* It starts as {0}. */
typedef struct {
    uint64_t version;                    /* rises, on all ranks together, with each change by the caller */
    int block_size;                      /* as given, or 0 */
    shard_vectors null_space, near_null; /* orthonormal, and of the matrix's type */
} shard_hints;

/* Collective. The rows in a node: as given, or from the coordinates, or what a sample of the pattern allows. */
shard_status shard_dist_block_size(shard_dist_matrix *a, int *size);

/* Collective. The near-null vectors that were given, or else a structure's rigid-body modes; there may be none. They
 * last until the hints change. */
shard_status shard_dist_near_null(shard_dist_matrix *a, const shard_vectors **out);

/* Whether that would give any. The same on all ranks. */
bool shard_dist_has_near_null(const shard_dist_matrix *a);

#endif
