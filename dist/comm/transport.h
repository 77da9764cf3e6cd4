/* What carries the repeated traffic between back-end memories: an exchange with neighbours, and a sum. Each step is
 * ordered on the device's stream; a transport that cannot queue a step there waits for it. Set-up stays on MPI.
 * A new transport is a file in dist/transport, and a row in choice.c there. */
#ifndef SHARD_DIST_TRANSPORT_H
#define SHARD_DIST_TRANSPORT_H

#include "kernels/table/kernels.h"

#include <shard/dist_comm.h>

typedef struct shard_peers shard_peers;
typedef struct shard_port shard_port;

typedef struct {
    const char *name; /* for SHARD_HALO */
    shard_halo_path path;
    bool (*suits)(const shard_device *device); /* NULL if it suits all */
    /* Only for more than one rank. If `open` has set transport_state, `close` follows, even after a failure. */
    shard_status (*open)(shard_comm *comm);
    void (*close)(shard_comm *comm);

    /* Local. Takes over `messages`. Elements have a multiple of 4 bytes, up to `max_bytes`. The caller sets the tag. */
    shard_status (*open_port)(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port);
    void (*close_port)(shard_port *port);

    /* To send messages [first, end) of elements of `bytes`: write the port's data, call `written`, and then `send`,
     * which returns `status` unless it fails too. `push` lets them move without waiting. Drain before the next write.
     */
    shard_status (*written)(shard_port *port, int first, int end, size_t bytes);
    shard_status (*send)(shard_port *port, shard_status status, int first, int end, size_t bytes);
    shard_status (*push)(shard_port *port);
    shard_status (*drain)(shard_port *port);

    /* To receive: `vacate` says that no later work reads the old data; listen; and collect messages before reading. */
    shard_status (*vacate)(shard_port *port);
    shard_status (*listen)(shard_port *port, size_t bytes);
    shard_status (*collect)(shard_port *port, int first, int end);

    /* shard_reduce() and its halves, on more than one rank. */
    shard_status (*sum)(shard_comm *comm, shard_status status, shard_scalar *sums, int count);
    void (*begin_sum)(shard_comm *comm, shard_status status, const shard_scalar *sums, int count);
    shard_status (*end_sum)(shard_comm *comm, shard_scalar *sums, int count);
} shard_transport;

#endif
