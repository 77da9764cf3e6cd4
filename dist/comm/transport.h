/* What carries the repeated traffic between back-end memories: an exchange with neighbours, and a sum. Each step is
 * ordered on the device's stream; a transport that cannot queue a step there waits for it. Set-up stays on MPI.
 * A new transport is a file in dist/transport, and a row in choice.c there. */
#ifndef SHARD_DIST_TRANSPORT_H
#define SHARD_DIST_TRANSPORT_H

#include "kernels/table/kernels.h"

#include <shard/dist_comm.h>

typedef struct shard_peers shard_peers;
typedef struct shard_port shard_port;

/* The messages of `out` leave, and those of `in` arrive. Their elements have `bytes`, a multiple of 4. */
typedef struct {
    shard_port *out, *in;
    size_t bytes;
} shard_exchange;

typedef struct {
    const char *name; /* for SHARD_HALO */
    shard_halo_path path;
    /* It never waits, so its steps can go into a graph, and its sums carry a failure only as NaN. */
    bool queues;
    /* Releases the communicator's transport_state. */
    void (*close)(shard_comm *comm);

    /* The three steps of an exchange, once its data are queued. They return `status`, unless they fail first; the
     * messages of a rank that has failed arrive as NaN. After the last, both ports' data are free for later work. */
    shard_status (*prepare)(const shard_exchange *exchange, shard_status status);
    shard_status (*send)(const shard_exchange *exchange, shard_status status);
    shard_status (*receive)(const shard_exchange *exchange, shard_status status);

    /* The halves of shard_reduce(), in the order of ordered_sum.h. The rank's status is the communicator's own_share.
     */
    void (*begin_sum)(shard_comm *comm, shard_scalar *sums, int count);
    shard_status (*end_sum)(shard_comm *comm, shard_scalar *sums, int count);
} shard_transport;

#endif
