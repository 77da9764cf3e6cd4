#include "dist/partition/partition.h"

shard_status shard_dist_block_size(shard_dist_matrix *a, int *size) { return shard_guess_node_size(a, size); }

shard_status shard_dist_near_null(shard_dist_matrix *a, const shard_vectors **out) {
    *out = &a->hints.near_null;
    return SHARD_OK;
}

bool shard_dist_has_near_null(const shard_dist_matrix *a) { return a->hints.near_null.count > 0; }
