/* One end of some repeated messages. Any transport can carry its data, and the steps here do so over MPI. */
#ifndef SHARD_DIST_PORT_H
#define SHARD_DIST_PORT_H

#include "route.h"

/* It starts as {0}. */
struct shard_port {
    shard_comm *comm;
    shard_peers messages; /* a rank may have several, which match in order */
    size_t max_bytes;
    shard_buffer data;
    shard_event *event; /* on a GPU, if there are messages */
    /* The rest is for MPI. */
    int tag;
    shard_buffer pinned; /* the copy of the data, if they are staged */
    struct {
        MPI_Request *requests;
        size_t bytes; /* of the elements that they were made for; 0 if none are made */
    } sends, receives;
    MPI_Status *arrivals;
};

/* Local. Takes over `messages`. Elements have a multiple of 4 bytes, up to `max_bytes`. The caller sets the tag. */
shard_status shard_port_open(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port);
void shard_port_close(shard_port *port);

/* To send messages [first, end) of elements of `bytes`: write the data, say so, and then send, which returns `status`
 * unless it fails too. A rank that has failed still sends, and its messages arrive as NaN. A push lets them move
 * without waiting. Drain before the next write. */
shard_status shard_port_written(shard_port *port, int first, int end, size_t bytes);
shard_status shard_port_send(shard_port *port, shard_status status, int first, int end, size_t bytes);
shard_status shard_port_push(shard_port *port);
shard_status shard_port_drain(shard_port *port);

/* To receive: vacate once no later work reads the old data, listen, and collect messages before reading them. */
shard_status shard_port_vacate(shard_port *port);
shard_status shard_port_listen(shard_port *port, size_t bytes);
shard_status shard_port_collect(shard_port *port, int first, int end);

/* Adds messages [first, end) to the communicator's and the profile's counts. */
void shard_port_count_sent(const shard_port *port, int first, int end, size_t bytes);

#endif
