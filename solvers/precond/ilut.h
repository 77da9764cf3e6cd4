#ifndef SHARD_PRECOND_ILUT_H
#define SHARD_PRECOND_ILUT_H

#include "dist/matrix/block.h"

/* Threshold ILU of a conditioned block, with sorted rows that hold L, whose unit diagonal is implied, and U. A row of
 * each keeps the largest entries above `drop`, up to `fill` more than `a` has there. Tiny pivots are enlarged. */
shard_status shard_block_ilut(const shard_block *a, double drop, int fill, shard_block *factors);

#endif
