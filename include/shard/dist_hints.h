/** What the caller knows of a matrix. */
#ifndef SHARD_DIST_HINTS_H
#define SHARD_DIST_HINTS_H

#include <shard/dense.h>

/** The most near-null vectors, which is also the largest block size; and the most null vectors beside the constant. */
enum { SHARD_MAX_NEAR_NULL = 8, SHARD_MAX_NULL_VECTORS = 63 };

#endif
