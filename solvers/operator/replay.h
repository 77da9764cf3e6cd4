/* Work that a GPU is given over and over, and that becomes one graph: a launch then replaces hundreds. */
#ifndef SHARD_OPERATOR_REPLAY_H
#define SHARD_OPERATOR_REPLAY_H

#include "dist/comm/comm.h"

/* It queues the same kernels and messages every time, and returns the first failure. */
typedef shard_status shard_repeated_work(void *argument, shard_status status);

/* It starts as {0}, which never makes a graph, or with a `patience`. */
typedef struct {
    int patience; /* the plain runs before the graph is made, which costs about three */
    int runs;
    bool stalled; /* the last of them needed the host */
    shard_graph *graph;
    size_t halo_bytes;
    int64_t counts[SHARD_COUNTS];
} shard_replay;

/* All ranks call it. Does the work, with the same bits whether or not it is a graph. Work that waits stays as it is. */
shard_status shard_replay_run(shard_replay *replay, shard_comm *comm, shard_status status, shard_repeated_work *work,
                              void *argument);

/* All ranks call it, when the work or the values of its matrices change, and at the end. */
void shard_replay_forget(shard_replay *replay, shard_comm *comm);

#endif
