/* Agreement, and reductions on the host. Each message carries a tally of failures: new ones in `re`, deferred ones in
 * `im`. */
#include "comm.h"

#include <time.h>

shard_status shard_defer(shard_comm *comm, shard_status status) {
    if (status == SHARD_OK || comm->deferred != SHARD_OK) return status;
    comm->deferred = status;
    comm->deferred_error = *shard_thread_error();
    return status;
}

shard_status shard_unless_cut(const shard_comm *comm, shard_status status) {
    if (status != SHARD_OK || !comm->cut) return status;
    *shard_thread_error() = comm->cut_error;
    return SHARD_ERR_DEVICE;
}

static int reduce_in_place(const shard_comm *comm, void *values, int count, MPI_Datatype type, MPI_Op op) {
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    SHARD_COUNT(SHARD_COUNT_REDUCTIONS, 1);
    SHARD_ON_GPU_OF(comm);
    SHARD_WAITING();
    return MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, comm->mpi);
}

enum { ORDERED_ROUND = 64 };

static int sum_in_order(const shard_comm *comm, void *values, int count) {
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_REDUCTION);
    SHARD_ON_GPU_OF(comm);
    double parts[SHARD_SUM_PARTS * ORDERED_ROUND];
    shard_host_sum sum = {comm->mpi, &comm->sums, values, parts, .count = count};
    shard_host_sum_begin(&sum);
    return shard_host_sum_end(&sum);
}

shard_scalar shard_tally_of(const shard_comm *comm, shard_status status) {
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

shard_status shard_act_on_tally(shard_comm *comm, shard_status status, shard_scalar tally) {
    const shard_status deferred = comm->deferred;
    comm->deferred = SHARD_OK;
    if (tally.im > 0 && tally.im < comm->size) return tell_all(comm, deferred, &comm->deferred_error);
    return tally.re > 0 ? tell_all(comm, status, shard_thread_error()) : SHARD_OK;
}

shard_status shard_tally_failures(shard_comm *comm, shard_status status) {
    status = shard_unless_cut(comm, status);
    if (comm->size == 1) return status;
    shard_scalar tally = shard_tally_of(comm, status);
    SHARD_CHECK(shard_mpi(reduce_in_place(comm, &tally, 2, MPI_DOUBLE, MPI_SUM)));
    return shard_act_on_tally(comm, status, tally);
}

shard_status shard_sum_on_host(shard_comm *comm, shard_status status, shard_scalar *sum) {
    if (comm->size == 1) return status;
    status = shard_unless_cut(comm, status);
    shard_scalar message[] = {shard_tally_of(comm, status), *sum};
    SHARD_CHECK(shard_mpi(sum_in_order(comm, message, 4)));
    *sum = message[1];
    return shard_act_on_tally(comm, status, message[0]);
}

shard_status shard_allreduce(shard_comm *comm, shard_status status, void *values, int64_t count, MPI_Datatype type,
                             MPI_Op op) {
    /* A communicator with no plan may be the program's own, where messages of ours could be taken for its. */
    const bool ordered = type == MPI_DOUBLE && op == MPI_SUM && comm->sums.count > 0;
    const int64_t round = ordered ? ORDERED_ROUND : 1 << 24;
    SHARD_CHECK(shard_agree(comm, status));
    int bytes = 0;
    MPI_Type_size(type, &bytes);
    for (int64_t done = 0; done < count && comm->size > 1; done += round) {
        const int length = (int)(count - done < round ? count - done : round);
        char *first = (char *)values + done * bytes;
        SHARD_CHECK(
            shard_mpi(ordered ? sum_in_order(comm, first, length) : reduce_in_place(comm, first, length, type, op)));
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
