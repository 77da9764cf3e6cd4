/* One end of some repeated messages: their place in back-end memory, its pinned copy on the staged path, and their
 * persistent requests. A rank that has failed sends empty messages, which arrive as NaN.
 *
 * To send: write `data`, stage, settle, send, and drain before the next write.
 * To receive: mark, settle, listen, collect, and read `data`. */
#ifndef SHARD_DIST_PORT_H
#define SHARD_DIST_PORT_H

#include "route.h"

/* It starts as {0}. */
typedef struct {
    shard_comm *comm;
    shard_peers messages; /* a rank may have several, which match in order */
    int tag;
    shard_buffer data, pinned;
    shard_event *event;
    struct {
        MPI_Request *requests;
        size_t bytes; /* of the elements that they were made for; 0 if none are made */
    } sends, receives;
    MPI_Status *arrivals;
} shard_port;

/* Local. Takes over `messages`. Elements have a multiple of 4 bytes, up to `max_bytes`. The caller sets the tag. */
shard_status shard_port_open(shard_comm *comm, shard_peers *messages, size_t max_bytes, shard_port *port);
void shard_port_close(shard_port *port);

/* Marks the end of the work queued so far, and waits for the mark. */
shard_status shard_port_mark(shard_port *port);
shard_status shard_port_settle(shard_port *port);

/* Queues the copy of messages [first, end) to the host, if they are staged, and marks. */
shard_status shard_port_stage(shard_port *port, int first, int end, size_t bytes);
/* Returns `status`, unless sending fails too. */
shard_status shard_port_send(shard_port *port, shard_status status, int first, int end, size_t bytes);
/* Lets MPI move what has been sent, without waiting. */
shard_status shard_port_push(shard_port *port);
shard_status shard_port_drain(shard_port *port);

shard_status shard_port_listen(shard_port *port, size_t bytes);
/* Waits for messages [first, end), and queues their copy to the back end, if they are staged. */
shard_status shard_port_collect(shard_port *port, int first, int end);

#endif
