/* One end of some repeated messages. A rank that has failed still sends them, and they arrive as NaN. */
#ifndef SHARD_DIST_PORT_H
#define SHARD_DIST_PORT_H

#include "route.h"

/* It starts as {0}, and is used through its communicator's transport. */
struct shard_port {
    shard_comm *comm;
    shard_peers messages; /* a rank may have several, which match in order */
    int tag;
    shard_buffer data;
    /* The rest is for the MPI transports. */
    shard_buffer pinned; /* the staged one's copy of the data */
    shard_event *event;
    struct {
        MPI_Request *requests;
        size_t bytes; /* of the elements that they were made for; 0 if none are made */
    } sends, receives;
    MPI_Status *arrivals;
};

extern const shard_transport shard_mpi_direct, shard_mpi_staged;

#endif
