/* What the caller has told of a matrix, and what follows from it. */
#ifndef SHARD_DIST_INTERNAL_HINTS_H
#define SHARD_DIST_INTERNAL_HINTS_H

#include "coordinates.h"
#include "vectors.h"

#include <shard/dist_hints.h>
#include <shard/dist_matrix.h>

/* It starts as {0}. */
typedef struct {
    uint64_t version;                    /* rises, on all ranks together, with each change by the caller */
    int block_size;                      /* as given, or 0 */
    shard_vectors null_space, near_null; /* orthonormal, and of the matrix's type */
    shard_coordinates coordinates;
    shard_node_sample sample; /* its block size is 0 until it is needed */
    shard_node_map nodes;
    shard_vectors modes; /* of a structure, orthonormal; none until they are needed */
} shard_hints;

void shard_hints_free(shard_hints *hints);

/* Collective. Gives a matrix that has no hints those of `a`, which is the same but for its type. */
shard_status shard_convert_hints(const shard_dist_matrix *a, shard_dist_matrix *converted);

shard_status shard_check_block_size(const char *caller, int64_t rows, int block_size);

/* Collective. The rows in a node: as given, or from the coordinates, or what a sample of the pattern allows. */
shard_status shard_dist_block_size(shard_dist_matrix *a, int *size);

/* Collective. The near-null vectors that were given, or else a structure's rigid-body modes; there may be none. They
 * last until the hints change. */
shard_status shard_dist_near_null(shard_dist_matrix *a, const shard_vectors **out);

/* Whether that would give any. The same on all ranks. */
bool shard_dist_has_near_null(const shard_dist_matrix *a);

#endif
