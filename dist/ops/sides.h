/* A distributed matrix whose two blocks are each a sum of local products, as those of a product and of a sum are. */
#ifndef SHARD_DIST_OPS_SIDES_H
#define SHARD_DIST_OPS_SIDES_H

#include "dist/matrix/dist_matrix.h"

enum { SHARD_INTERIOR, SHARD_BOUNDARY, SHARD_SIDES };

/* It starts as {0}. All calls are local. */
typedef struct {
    shard_spgemm_operands operands[SHARD_SIDES]; /* for the caller to set; the boundary's only if `count` is not 0 */
    bool memos[SHARD_SIDES];
    int64_t count, *candidates;              /* the global columns that the boundary may have, ascending */
    shard_index renumbered[SHARD_MAX_TERMS]; /* the columns of an operand's boundary, among those */
    shard_matrix *boundary;                  /* the result's, with every row and those columns, and no values */
} shard_sides;

/* The local products have 32-bit columns. */
shard_status shard_check_column_count(const shard_comm *comm, int64_t count);

/* Finds the candidates from two ascending lists of global columns of `layout`. Replaces each by its number among them,
 * or if it is the rank's own, among those. */
shard_status shard_sides_number(shard_sides *sides, const shard_layout *layout, const int64_t counts[2],
                                int64_t *const lists[2]);

/* Makes B's boundary the right factor of a term. `numbers` are those of B's ghosts. */
shard_status shard_sides_boundary(shard_sides *sides, int term, shard_dist_matrix *b, const int64_t *numbers);

/* Gives the result the patterns of both blocks, and then their values. */
shard_status shard_sides_build(shard_sides *sides, shard_dist_matrix *result);
shard_status shard_sides_write(const shard_sides *sides, shard_dist_matrix *result);

void shard_sides_free(shard_sides *sides);

#endif
