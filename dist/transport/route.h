/* Set-up traffic on the host: items go to the ranks that they name, and replies come back. Only ranks with items for
 * each other talk, in rounds of bounded size. */
#ifndef SHARD_DIST_ROUTE_H
#define SHARD_DIST_ROUTE_H

#include "dist/comm/layout.h"

/* Ranks, each with the items [starts[i], starts[i + 1]). This rank may be among them. A route's are ascending. */
struct shard_peers {
    int count;
    int *ranks;
    int64_t *starts;
    int64_t items;
};

/* Makes room in empty peers for up to `most` of them, to be added in order. */
shard_status shard_peers_alloc(int most, shard_peers *peers);
void shard_peers_free(shard_peers *peers);

/* The peer that has an item in [0, items). */
int shard_peer_of(const shard_peers *peers, int64_t item);

static inline void shard_peers_add(shard_peers *peers, int rank, int64_t items) {
    peers->ranks[peers->count++] = rank;
    peers->starts[peers->count] = peers->items += items;
}

/* It starts as {0}. */
typedef struct {
    shard_comm *comm;
    shard_peers to, from;
    int64_t *order; /* the k-th item sent is item order[k]; NULL if the items were in rank order already */
    int64_t *asked; /* if it leads to the owners of rows: the row of each item received, from the rank's first */
} shard_route;

/* Collective. Plans to send item i to rank owners[i]. `route` needs freeing even after a failure. */
shard_status shard_route_create(shard_comm *comm, shard_status status, int64_t count, const int *owners,
                                shard_route *route);

/* Collective. The same, to the owner of the zero-based row rows[i], which learns that it is `asked`. */
shard_status shard_route_to_owners(const shard_layout *layout, shard_status status, int64_t count, const int64_t *rows,
                                   shard_route *route);

/* Collective. Sends one array of items of `bytes` each; a route serves any number of arrays. `received`, the address
 * of a pointer, gets route->from.items of them, by source rank and then position. Release it with free(). */
shard_status shard_route_send(const shard_route *route, shard_status status, size_t bytes, const void *items,
                              void *received);

/* Collective. The way back: one reply for each item received arrives in the place of the item that was sent. */
shard_status shard_route_reply(const shard_route *route, shard_status status, size_t bytes, const void *replies,
                               void *received);

/* Collective. The same, where each reply is the element of `own` that was `asked`. */
shard_status shard_route_look_up(const shard_route *route, shard_status status, size_t bytes, const void *own,
                                 void *received);

/* Collective. Sending and replying, with the receivers' items in their back-end memory, which a GPU's reach one round
 * at a time, and with no array allocated. `device` may be NULL on a rank that receives nothing. */
shard_status shard_route_deliver(const shard_route *route, shard_status status, size_t bytes, const void *items,
                                 shard_device *device, void *received);
shard_status shard_route_retrieve(const shard_route *route, shard_status status, size_t bytes, shard_device *device,
                                  const void *replies, void *received);

/* Collective. Gets the items of the `count` zero-based rows in `wanted`, where `own` has one of `bytes` for each of the
 * rank's rows. `fetched` is the address of a pointer; release that with free(). */
shard_status shard_fetch_items(const shard_layout *layout, shard_status status, size_t bytes, const void *own,
                               int64_t count, const int64_t *wanted, void *fetched);

void shard_route_free(shard_route *route);

#endif
