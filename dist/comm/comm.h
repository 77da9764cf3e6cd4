/* The inside of a communicator, and how ranks come to fail together.
 *
 * A collective step does the local work that can fail, agrees, and only then communicates. So internal collectives
 * take the `status` of the work before them: if it is a failure on any rank, they do nothing and return it on all. */
#ifndef SHARD_DIST_INTERNAL_COMM_H
#define SHARD_DIST_INTERNAL_COMM_H

#include "ordered_sum.h"
#include "record.h"
#include "src/context/context.h"
#include "transport.h"

#include <shard/dist_comm.h>

struct shard_comm {
    shard_context *context;
    shard_device *device; /* the context's */
    MPI_Comm mpi;
    int rank, size;
    int references, next_tag;
    const shard_transport *transport;
    void *transport_state;
    bool staged; /* MPI must not be given back-end memory */
    struct {
        bool open; /* a transport that queues may still be started */
        int64_t waits, looks;
    } upgrade;
    bool cut; /* that transport has failed for good, and so does every agreement */
    shard_error cut_error;
    shard_sum_plan sums;
    size_t halo_bytes_sent;
    shard_status deferred; /* a failure that this rank has returned, and that the others do not know of yet */
    shard_error deferred_error;
    int64_t *rank_scratch;  /* one a rank, so that finding neighbours cannot fail */
    shard_status own_share; /* this rank's status in the sum that is in flight */
};

/* Logs on the first rank only. */
#define SHARD_LOG_ONCE(comm, level, ...) ((comm)->rank == 0 ? shard_log((comm)->context, level, __VA_ARGS__) : (void)0)

/* Set-up steps use tags below SHARD_TAG_PLANS. Files and solvers may use SHARD_TAG_FREE for messages of their own. */
enum { SHARD_TAG_COUNT, SHARD_TAG_ITEMS, SHARD_TAG_FREE, SHARD_TAG_SUM, SHARD_TAG_ALARM, SHARD_TAG_PLANS };

/* Refuses a communicator that cannot be used, even to tell the other ranks so. */
shard_status shard_check_mpi(const char *caller, MPI_Comm mpi);

/* A communicator with no context, which can do no more than agree. */
shard_comm shard_comm_over(MPI_Comm mpi);

/* Collective. shard_place_rank(), with a function that counts the GPUs; NULL counts none. */
shard_status shard_place_on_gpus(MPI_Comm mpi, int (*count_gpus)(void), shard_placement *placement);

/* The same for the ranks of a node that mean one GPU by their `device`, and not negative. */
int shard_gpu_key(int device);

shard_comm *shard_comm_retain(shard_comm *comm);
void shard_comm_release(shard_comm *comm); /* all but the struct itself */

/* A tag for a plan's messages. All ranks ask together, after an agreement. */
int shard_comm_tag(shard_comm *comm);

/* Turns the result of an MPI call into a status. */
shard_status shard_mpi(int code);

static inline int shard_enter_gpu(const shard_device *device) {
    return device && device->backend == SHARD_BACKEND_GPU ? shard_gpu_make_current(device->id) : -1;
}

static inline void shard_leave_gpu(const int *replaced) {
    if (*replaced >= 0) (void)shard_gpu_make_current(*replaced);
}

/* The communicator's GPU, if it has one, is current for the rest of the enclosing block. A GPU-aware MPI needs that in
 * any call that is given the GPU's memory or pinned memory, or that may move such messages on. */
#define SHARD_ON_GPU_OF(comm)                                                                                          \
    __attribute__((cleanup(shard_leave_gpu), unused)) const int replaced_gpu_ = shard_enter_gpu((comm)->device)

static inline shard_status shard_wait_all(int count, MPI_Request *requests, MPI_Status *statuses) {
    SHARD_WAITING();
    return shard_mpi(MPI_Waitall(count, requests, statuses));
}

/* The first of two failures. For steps that must run even after one. */
static inline shard_status shard_first_failure(shard_status earlier, shard_status later) {
    return earlier != SHARD_OK ? earlier : later;
}

/* Collective. Agrees as shard_agree() does, and sums a scalar on the host in the same messages. */
shard_status shard_sum_on_host(shard_comm *comm, shard_status status, shard_scalar *sum);

/* The body of shard_agree(). */
shard_status shard_tally_failures(shard_comm *comm, shard_status status);

/* Collective. Gives every rank the status and message of the lowest rank that failed, now or in a deferred failure. */
static inline shard_status shard_agree(shard_comm *comm, shard_status status) {
    /* Spelled so that static analysis sees that a failure never becomes a success. */
    return shard_first_failure(shard_tally_failures(comm, status), status);
}

/* Collective. Returns once all ranks have called it. MPI spins while it waits, so an `idle` rank sleeps instead. */
shard_status shard_wait_for_all(const shard_comm *comm, bool idle);

/* Collective. shard_agree(), after work in which `idle` ranks had no part. */
static inline shard_status shard_rejoin(shard_comm *comm, shard_status status, bool idle) {
    return shard_agree(comm, shard_first_failure(status, shard_wait_for_all(comm, idle)));
}

/* The body of shard_agree_equal(). */
shard_status shard_compare_ranks(shard_comm *comm, shard_status status, const char *what, double value);

/* Collective. Agrees, and then refuses a `value` that is not the same on all ranks. `what` names it in the message. */
static inline shard_status shard_agree_equal(shard_comm *comm, shard_status status, const char *what, double value) {
    return shard_first_failure(shard_compare_ranks(comm, status, what, value), status);
}

/* Collective. Agrees, and then combines `count` values on the host, in place. Doubles are summed in the fixed order. */
shard_status shard_allreduce(shard_comm *comm, shard_status status, void *values, int64_t count, MPI_Datatype type,
                             MPI_Op op);

/* Keeps a failure, with the thread's message, for the next agreement or reduction to tell the other ranks. It is
 * forgotten there if every rank has one, since then all have returned an error already. Returns `status`. */
shard_status shard_defer(shard_comm *comm, shard_status status);

/* `status`, unless that is success and the communicator is cut off. */
shard_status shard_unless_cut(const shard_comm *comm, shard_status status);

/* For transports, whose sums carry a tally of failures. Every rank then acts on the same total, and returns the same.
 */
shard_scalar shard_tally_of(const shard_comm *comm, shard_status status);
shard_status shard_act_on_tally(shard_comm *comm, shard_status status, shard_scalar tally);

enum { SHARD_MAX_SUMS = SHARD_MAX_BASIS + 8 };

/* Whether a sum gives every rank the same status. If not, it gives each its own, for the next agreement. */
static inline bool shard_sums_agree(const shard_comm *comm) { return !comm->transport->queues; }

/* The halves of shard_reduce(), with no other reduction between them, nor any use of the sums. */
static inline void shard_reduce_begin(shard_comm *comm, shard_status status, shard_scalar *sums, int count) {
    comm->own_share = status;
    if (comm->sums.count > 0) comm->transport->begin_sum(comm, sums, count);
}

static inline shard_status shard_reduce_end(shard_comm *comm, shard_scalar *sums, int count) {
    return comm->sums.count > 0 ? comm->transport->end_sum(comm, sums, count) : comm->own_share;
}

/* Collective. Sums up to SHARD_MAX_SUMS scalars in back-end memory over the ranks, in place. On one rank it returns
 * `status` and does nothing else; on more, it may wait for the stream. A rank that has failed need not have valid sums,
 * and leaves the others' unwritten or NaN. */
static inline shard_status shard_reduce(shard_comm *comm, shard_status status, shard_scalar *sums, int count) {
    if (comm->sums.count == 0) return status;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    shard_reduce_begin(comm, status, sums, count);
    return shard_reduce_end(comm, sums, count);
}

#endif
