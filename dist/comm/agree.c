/* Agreement and reductions. Each message carries a tally of failures: new ones in `re`, deferred ones in `im`. */
#include "comm.h"

#include <time.h>

shard_status shard_defer(shard_comm *comm, shard_status status) {
    if (status == SHARD_OK || comm->deferred != SHARD_OK) return status;
    comm->deferred = status;
    comm->deferred_error = *shard_thread_error();
    return status;
}

static int reduce_in_place(const shard_comm *comm, void *values, int count, MPI_Datatype type, MPI_Op op) {
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    SHARD_COUNT(SHARD_COUNT_REDUCTIONS, 1);
    SHARD_WAITING();
    return MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, comm->mpi);
}

static int wait_for_reduction(shard_comm *comm) {
    SHARD_COUNT(SHARD_COUNT_REDUCTIONS, 1);
    SHARD_WAITING();
    return MPI_Wait(&comm->reduction, MPI_STATUS_IGNORE);
}

static shard_scalar tally_of(const shard_comm *comm, shard_status status) {
    return shard_scalar_of(status != SHARD_OK, comm->deferred != SHARD_OK);
}

/* Gives every rank the status and error of the lowest that failed, if any did. */
static shard_status tell_all(const shard_comm *comm, shard_status status, const shard_error *error) {
    int teller = status != SHARD_OK ? comm->rank : comm->size;
    SHARD_CHECK(shard_mpi(MPI_Allreduce(MPI_IN_PLACE, &teller, 1, MPI_INT, MPI_MIN, comm->mpi)));
    if (teller == comm->size) return SHARD_OK;
    struct {
        shard_status status;
        shard_error error;
    } failure = {status, *error};
    SHARD_CHECK(shard_mpi(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, teller, comm->mpi)));
    *shard_thread_error() = failure.error;
    return failure.status;
}

shard_status shard_agree_on_status(MPI_Comm mpi, shard_status status) {
    SHARD_CHECK(shard_check_mpi(__func__, mpi));
    const shard_comm comm = shard_comm_over(mpi);
    return tell_all(&comm, status, shard_thread_error());
}

/* Every rank has the same tally, and so takes the same branch. */
static shard_status act_on_tally(shard_comm *comm, shard_status status, shard_scalar tally) {
    const shard_status deferred = comm->deferred;
    comm->deferred = SHARD_OK;
    if (tally.im > 0 && tally.im < comm->size) return tell_all(comm, deferred, &comm->deferred_error);
    return tally.re > 0 ? tell_all(comm, status, shard_thread_error()) : SHARD_OK;
}

shard_status shard_sum_on_host(shard_comm *comm, shard_status status, shard_scalar *sum) {
    if (comm->size == 1) return status;
    shard_scalar message[] = {tally_of(comm, status), *sum};
    SHARD_CHECK(shard_mpi(reduce_in_place(comm, message, 4, MPI_DOUBLE, MPI_SUM)));
    *sum = message[1];
    return act_on_tally(comm, status, message[0]);
}

shard_status shard_allreduce(shard_comm *comm, shard_status status, void *values, int64_t count, MPI_Datatype type,
                             MPI_Op op) {
    enum { ROUND = 1 << 24 };
    SHARD_CHECK(shard_agree(comm, status));
    int bytes = 0;
    MPI_Type_size(type, &bytes);
    for (int64_t done = 0; done < count && comm->size > 1; done += ROUND) {
        const int length = (int)(count - done < ROUND ? count - done : ROUND);
        SHARD_CHECK(shard_mpi(reduce_in_place(comm, (char *)values + done * bytes, length, type, op)));
    }
    return SHARD_OK;
}

shard_status shard_wait_for_all(const shard_comm *comm, bool idle) {
    enum { LONGEST_NAP = 1000000 }; /* nanoseconds */
    MPI_Request barrier = MPI_REQUEST_NULL;
    struct timespec nap = {.tv_nsec = LONGEST_NAP / 64};
    SHARD_CHECK(shard_mpi(MPI_Ibarrier(comm->mpi, &barrier)));
    for (int over = 0;;) {
        SHARD_CHECK(shard_mpi(MPI_Test(&barrier, &over, MPI_STATUS_IGNORE)));
        if (over) return SHARD_OK;
        if (idle) (void)nanosleep(&nap, NULL);
        if (nap.tv_nsec < LONGEST_NAP) nap.tv_nsec *= 2;
    }
}

shard_status shard_compare_ranks(shard_comm *comm, shard_status status, const char *what, double value) {
    double extremes[2] = {value, -value};
    SHARD_CHECK(shard_allreduce(comm, status, extremes, 2, MPI_DOUBLE, MPI_MAX));
    if (extremes[0] == -extremes[1]) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "%s must be the same on all ranks", what);
}

/* The message is the tally and then the sums. Waiting here also ends the last reduction's copy out of it. */
static shard_scalar *write_message(shard_comm *comm, shard_status status, const shard_scalar *sums, int count) {
    shard_scalar *message = comm->sums.data;
    if (status == SHARD_OK)
        status = shard_copy_out(comm->device, SHARD_MEMORY_HOST, message + 1, sums, (size_t)count * sizeof *sums);
    message[0] = tally_of(comm, status);
    comm->own_share = status;
    return message;
}

static shard_status read_message(shard_comm *comm, int code, shard_scalar *sums, int count) {
    const shard_scalar *message = comm->sums.data;
    SHARD_CHECK(shard_mpi(code));
    SHARD_CHECK(act_on_tally(comm, comm->own_share, message[0]));
    /* The ranks have just agreed to go on, so a failure from here waits for their next message. */
    (void)shard_defer(comm,
                      shard_copy_async(comm->device, SHARD_COPY_UP, sums, message + 1, (size_t)count * sizeof *sums));
    return SHARD_OK;
}

shard_status shard_reduce(shard_comm *comm, shard_status status, shard_scalar *sums, int count) {
    if (comm->size == 1) return status;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    shard_scalar *message = write_message(comm, status, sums, count);
    const int code = reduce_in_place(comm, message, 2 * (count + 1), MPI_DOUBLE, MPI_SUM);
    return read_message(comm, code, sums, count);
}

void shard_reduce_begin(shard_comm *comm, shard_status status, const shard_scalar *sums, int count) {
    comm->own_share = status;
    if (comm->size == 1) return;
    shard_scalar *message = write_message(comm, status, sums, count);
    comm->reduction_code =
        MPI_Iallreduce(MPI_IN_PLACE, message, 2 * (count + 1), MPI_DOUBLE, MPI_SUM, comm->mpi, &comm->reduction);
}

shard_status shard_reduce_end(shard_comm *comm, shard_scalar *sums, int count) {
    if (comm->size == 1) return comm->own_share;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    SHARD_CHECK(shard_mpi(comm->reduction_code));
    return read_message(comm, wait_for_reduction(comm), sums, count);
}
