/* The blocks of a matrix between groups of its rows. No row changes rank, so no entry travels. */
#ifndef SHARD_BLOCK_PARTS_H
#define SHARD_BLOCK_PARTS_H

#include "dist/ops/derived.h"

/* Some rows of a square matrix, in their order. It starts as {0}. */
typedef struct {
    shard_layout *layout;
    shard_index list;    /* the rank's rows, and then its count of all */
    shard_index numbers; /* of each of its rows in the list, or -1 */
    shard_index bars;    /* 0 for those that are listed, and more than any number for the rest */
} shard_group;

/* Collective. Takes the rows whose field has its bit set in `wanted`. `out` needs freeing even after a failure. */
shard_status shard_group_create(const shard_layout *rows, const int8_t *fields, uint64_t wanted, shard_group *out);
void shard_group_free(shard_group *group);

/* Collective. The entries of `a` between two of its groups. */
shard_status shard_derive_part(shard_dist_matrix *a, const shard_group *rows, const shard_group *columns,
                               shard_derived **out);

/* Collective. `a` without its stored zeros. New values in their places are left out too. */
shard_status shard_derive_nonzeros(shard_dist_matrix *a, shard_derived **out);

/* Collective. */
shard_status shard_count_nonzeros(shard_dist_matrix *a, int64_t *count);

#endif
