/* The inside of the transport over RCCL or NCCL. */
#ifndef SHARD_DIST_CCL_H
#define SHARD_DIST_CCL_H

#include "ccl_library.h"
#include "transports.h"

#include <pthread.h>

/* All that a call of the library needs. */
typedef struct {
    shard_ccl_library library;
    shard_ccl_handle handle;
    void *stream;
} shard_ccl_link;

typedef struct {
    shard_watch watch;
    shard_comm *comm;
    shard_ccl_link link;
    shard_device side; /* whose stream has all the messages, in the same order on every rank */
    shard_event *fork, *summed;
    shard_buffer parts;   /* of a round of a sum */
    shard_buffer spoiled; /* NaN, for the sums of a rank that has failed */
    /* After a cut. */
    bool raised_alarm, aborting;
    pthread_t aborter;
} shard_ccl_state;

/* Queues the messages of a round of a sum, and returns the library's result. */
int shard_ccl_queue_round(const shard_ccl_link *link, const shard_sum_round *round, const void *own, char *parts,
                          size_t bytes);

/* ccl_alarm.c: a rank that cannot queue its messages leaves the others' GPUs waiting, so it has all give up. */

/* Cuts the communicator off, if `status` is a failure. Returns the failure that did so, now or earlier. */
shard_status shard_ccl_guard(shard_ccl_state *state, shard_status status);
/* Has the device's waits listen for the alarm. */
void shard_ccl_watch(shard_ccl_state *state);
/* Collective. Ends that, and leaves the library's communicator. */
void shard_ccl_leave(shard_ccl_state *state);

/* ccl_start.c. The transport's `close`. */
void shard_ccl_close(shard_comm *comm);

#endif
