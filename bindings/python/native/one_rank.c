/* The MPI calls that the library makes on one rank, answered here for MPI_COMM_SELF and passed on for any other
 * communicator. These definitions are private to the module. */
#include "one_rank.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { OBSTRUCTED = -1 }; /* MPI's own error codes are positive */

static _Thread_local bool has_real_comm;

bool took_real_comm(void) {
    const bool took = has_real_comm;
    has_real_comm = false;
    return took;
}

static int give(int *out, int value) {
    *out = value;
    return MPI_SUCCESS;
}

/* The state of MPI. A session that does use it checks the real one before each call. */

int MPI_Initialized(int *flag) { return give(flag, 1); }

int MPI_Finalized(int *flag) { return give(flag, 0); }

double MPI_Wtime(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int MPI_Error_string(int errorcode, char *string, int *resultlen) {
    if (errorcode != OBSTRUCTED) return PMPI_Error_string(errorcode, string, resultlen);
    return give(resultlen, snprintf(string, MPI_MAX_ERROR_STRING, "a direct solve needs it, but %s", mpi_obstacle()));
}

int MPI_Type_size(MPI_Datatype type, int *size) {
    if (type == MPI_BYTE || type == MPI_CHAR || type == MPI_UINT8_T || type == MPI_C_BOOL) return give(size, 1);
    if (type == MPI_INT || type == MPI_UNSIGNED || type == MPI_INT32_T || type == MPI_UINT32_T) return give(size, 4);
    if (type == MPI_DOUBLE || type == MPI_INT64_T || type == MPI_UINT64_T) return give(size, 8);
    return type == MPI_C_DOUBLE_COMPLEX ? give(size, 16) : PMPI_Type_size(type, size);
}

/* Communicators. */

static int give_self(MPI_Comm *out) {
    *out = MPI_COMM_SELF;
    return MPI_SUCCESS;
}

int MPI_Comm_rank(MPI_Comm comm, int *rank) {
    return comm == MPI_COMM_SELF ? give(rank, 0) : PMPI_Comm_rank(comm, rank);
}

int MPI_Comm_size(MPI_Comm comm, int *size) {
    return comm == MPI_COMM_SELF ? give(size, 1) : PMPI_Comm_size(comm, size);
}

int MPI_Comm_test_inter(MPI_Comm comm, int *flag) {
    return comm == MPI_COMM_SELF ? give(flag, 0) : PMPI_Comm_test_inter(comm, flag);
}

int MPI_Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result) {
    return comm1 == comm2 ? give(result, MPI_IDENT) : PMPI_Comm_compare(comm1, comm2, result);
}

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
    return comm == MPI_COMM_SELF ? MPI_SUCCESS : PMPI_Comm_set_errhandler(comm, errhandler);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    return comm == MPI_COMM_SELF ? give_self(newcomm) : PMPI_Comm_dup(comm, newcomm);
}

/* The library splits a node only to place ranks and to share out memory, for which MPI_COMM_SELF does as well. */
static _Thread_local bool has_node;

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    has_node = comm == MPI_COMM_SELF;
    return has_node ? give_self(newcomm) : PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
}

/* Any other split is for MUMPS, which calls MPI itself. */
int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm) {
    if (comm != MPI_COMM_SELF) return PMPI_Comm_split(comm, color, key, newcomm);
    if (has_node) return give_self(newcomm);
    if (mpi_obstacle()) return OBSTRUCTED;
    has_real_comm = true;
    return split_real_self(color, newcomm);
}

int MPI_Comm_free(MPI_Comm *comm) {
    if (*comm != MPI_COMM_SELF) return PMPI_Comm_free(comm);
    has_node = false;
    *comm = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

/* Collectives. */

static size_t bytes_of(int count, MPI_Datatype type) {
    int size = 0;
    MPI_Type_size(type, &size);
    return (size_t)count * (size_t)size;
}

static int copy(const void *from, void *to, int count, MPI_Datatype type) {
    if (from != MPI_IN_PLACE && count > 0) memcpy(to, from, bytes_of(count, type));
    return MPI_SUCCESS;
}

int MPI_Barrier(MPI_Comm comm) { return comm == MPI_COMM_SELF ? MPI_SUCCESS : PMPI_Barrier(comm); }

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
    return comm == MPI_COMM_SELF ? MPI_SUCCESS : PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
    if (comm == MPI_COMM_SELF) return copy(sendbuf, recvbuf, count, datatype);
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
    if (comm == MPI_COMM_SELF) return copy(sendbuf, recvbuf, count, datatype);
    return PMPI_Scan(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
    return comm == MPI_COMM_SELF ? MPI_SUCCESS : PMPI_Exscan(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm) {
    if (comm == MPI_COMM_SELF) return copy(sendbuf, recvbuf, sendcount, sendtype);
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                const int displs[], MPI_Datatype recvtype, int root, MPI_Comm comm) {
    if (comm == MPI_COMM_SELF) return copy(sendbuf, (char *)recvbuf + bytes_of(*displs, recvtype), sendcount, sendtype);
    return PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm);
}

int MPI_Scatterv(const void *sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
    if (comm == MPI_COMM_SELF)
        return copy((const char *)sendbuf + bytes_of(*displs, sendtype), recvbuf, recvcount, recvtype);
    return PMPI_Scatterv(sendbuf, sendcounts, displs, sendtype, recvbuf, recvcount, recvtype, root, comm);
}

/* Messages. A rank has one at a time in flight to itself, and posts both ends before it waits for either. So the
 * second end copies it, and both get the null request. */

static _Thread_local struct {
    const void *from;
    void *to;
    int count;
} message;

static int complete(MPI_Request *request) {
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

static int deliver(MPI_Datatype type) {
    if (!message.from || !message.to) return MPI_SUCCESS;
    copy(message.from, message.to, message.count, type);
    message.from = message.to = NULL;
    return MPI_SUCCESS;
}

static int send_to_self(const void *from, int count, MPI_Datatype type) {
    message.from = from;
    message.count = count;
    return deliver(type);
}

static int receive_from_self(void *to, MPI_Datatype type) {
    message.to = to;
    return deliver(type);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    if (comm != MPI_COMM_SELF) return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
    send_to_self(buf, count, datatype);
    return complete(request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request) {
    return (comm == MPI_COMM_SELF ? MPI_Isend : PMPI_Issend)(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request) {
    if (comm != MPI_COMM_SELF) return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
    receive_from_self(buf, datatype);
    return complete(request);
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Status *status) {
    if (comm == MPI_COMM_SELF) return receive_from_self(buf, datatype);
    return PMPI_Recv(buf, count, datatype, source, tag, comm, status);
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status) {
    if (comm != MPI_COMM_SELF) return PMPI_Iprobe(source, tag, comm, flag, status);
    *status = (MPI_Status){.MPI_SOURCE = 0, .MPI_TAG = tag};
    return give(flag, message.from != NULL);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request) {
    return comm == MPI_COMM_SELF ? complete(request) : PMPI_Ibarrier(comm, request);
}

static bool are_null(int count, const MPI_Request *requests) {
    while (count > 0 && requests[count - 1] == MPI_REQUEST_NULL) count--;
    return count == 0;
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    return are_null(1, request) ? give(flag, 1) : PMPI_Test(request, flag, status);
}

int MPI_Testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[]) {
    return are_null(count, requests) ? give(flag, 1) : PMPI_Testall(count, requests, flag, statuses);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[]) {
    return are_null(count, requests) ? MPI_SUCCESS : PMPI_Waitall(count, requests, statuses);
}
