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

/* Collective. The same for any route, whose peers it takes over. In the forward direction, element picks[i] of `own`
 * is the route's item i, and `ghosts` get the items received. */
shard_status shard_halo_along(shard_route *route, shard_status status, const int64_t *picks, size_t max_bytes,
                              shard_halo **out);

/* Collective. The same for any messages, which it takes over. Their elements are the halo's own array of them. */
shard_status shard_halo_between(shard_comm *comm, shard_status status, shard_peers *out, shard_peers *in,
                                size_t max_bytes, shard_halo **halo);
void *shard_halo_outbox(const shard_halo *halo);

/* Collective. A halo with the messages of `like`, for larger elements, and with no picks of its own. */
shard_status shard_halo_widen(const shard_halo *like, size_t max_bytes, shard_halo **out);
/* The elements of `own` that a forward exchange sends. */
shard_ints shard_halo_picks(const shard_halo *halo, int64_t *count);

/* The ranks that this one gets its ghosts from. */
const shard_peers *shard_halo_sources(const shard_halo *halo);

/* Whether the rank sends and receives nothing. */
bool shard_halo_is_idle(const shard_halo *halo);

/* The halo's own array of ghosts, if they were given in ascending order. Passing it as `ghosts` saves a copy. */
void *shard_halo_ghosts(const shard_halo *halo);

/* An exchange between the rank's own elements and its ghosts, both in back-end memory. All ranks call it, but it talks
 * to neighbours only. If `status` is a failure, the neighbours get NaN and the failure is returned; `type` still sizes
 * the messages.
 *
 * Work between begin and end overlaps the exchange. On a GPU with MPI, begin only queues the packing, and the messages
 * leave in end, or in shard_halo_send() if that is called between them. Each returns the status so far. */
shard_status shard_halo_begin(shard_halo *halo, shard_status status, shard_halo_direction direction, shard_type type,
                              void *own, void *ghosts);
/* The same from the halo's outbox to its own array of ghosts, for elements of any size. */
shard_status shard_halo_begin_packed(shard_halo *halo, shard_status status, size_t bytes);
shard_status shard_halo_send(shard_halo *halo);
shard_status shard_halo_end(shard_halo *halo, shard_status status);

/* NULL is harmless. */
void shard_halo_destroy(shard_halo *halo);

#endif
