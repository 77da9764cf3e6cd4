/* The repeated exchange of a fixed set of elements with neighbours. */
#ifndef SHARD_DIST_HALO_H
#define SHARD_DIST_HALO_H

#include "route.h"

#include <shard/dist_vector.h>

typedef struct shard_halo shard_halo;

/* Collective. `ghosts` are zero-based rows in `layout`, on the host, in any order and none twice; unlike a vector's,
 * they may include the rank's own. Exchanges may use elements of up to `max_bytes`. `out` is NULL after a failure. */
shard_status shard_halo_create(shard_layout *layout, shard_status status, int64_t count, const int64_t *ghosts,
                               size_t max_bytes, shard_halo **out);

/* A whole exchange between the rank's own elements and its ghosts, both in back-end memory. All ranks call it, but it
 * talks to neighbours only. If `status` is a failure, the neighbours get NaN and the failure is returned. */
shard_status shard_halo_exchange(shard_halo *halo, shard_status status, shard_halo_direction direction, shard_type type,
                                 void *own, void *ghosts);

/* NULL is harmless. */
void shard_halo_destroy(shard_halo *halo);

#endif
