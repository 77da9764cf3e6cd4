#include "runner.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int sum(int value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static void abort_job(void) { MPI_Abort(MPI_COMM_WORLD, 1); }

enum { MOST_REQUESTS = 1 << 12 };

/* Requests are listed, because MPI_Request_free() also takes those that are not persistent. */
static int communicators, request_count;
static MPI_Request requests[MOST_REQUESTS];

static int take_leaked_handles(void) {
    const int count = communicators + request_count;
    communicators = request_count = 0;
    return count;
}

static int count_new(int code, const MPI_Comm *made) {
    communicators += code == MPI_SUCCESS && *made != MPI_COMM_NULL;
    return code;
}

static int list_new(int code, const MPI_Request *made) {
    if (code == MPI_SUCCESS && request_count < MOST_REQUESTS) requests[request_count++] = *made;
    return code;
}

WRAPPED(int, MPI_Comm_dup, (MPI_Comm from, MPI_Comm *out)) { return count_new(real_MPI_Comm_dup(from, out), out); }

WRAPPED(int, MPI_Comm_split, (MPI_Comm from, int colour, int key, MPI_Comm *out)) {
    return count_new(real_MPI_Comm_split(from, colour, key, out), out);
}

WRAPPED(int, MPI_Comm_split_type, (MPI_Comm from, int type, int key, MPI_Info info, MPI_Comm *out)) {
    return count_new(real_MPI_Comm_split_type(from, type, key, info, out), out);
}

WRAPPED(int, MPI_Send_init,
        (const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *out)) {
    return list_new(real_MPI_Send_init(from, count, type, peer, tag, comm, out), out);
}

WRAPPED(int, MPI_Recv_init,
        (void *to, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *out)) {
    return list_new(real_MPI_Recv_init(to, count, type, peer, tag, comm, out), out);
}

WRAPPED(int, MPI_Comm_free, (MPI_Comm * comm)) {
    communicators--;
    return real_MPI_Comm_free(comm);
}

WRAPPED(int, MPI_Request_free, (MPI_Request * request)) {
    for (int i = request_count - 1; i >= 0; i--)
        if (requests[i] == *request) requests[i] = requests[--request_count];
    return real_MPI_Request_free(request);
}

int main(int argc, char **argv) {
    test_ranks ranks = {.sum = sum, .abort = abort_job, .take_leaked_handles = take_leaked_handles};
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    /* The tests' ranks share a GPU, which RCCL and NCCL allow only if each seems to be on a host of its own. */
    char host[32];
    snprintf(host, sizeof host, "rank-%d", ranks.rank);
    setenv("NCCL_HOSTID", host, 1);
    const int status = test_run(argc, argv, ranks);
    MPI_Finalize();
    return status;
}
