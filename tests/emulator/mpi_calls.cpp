/* Checks the current GPU in the MPI calls that carry halos and sums, through MPI's profiling interface. */
#include "internal.h"

#include <map>
#include <mpi.h>

namespace {

std::map<MPI_Request, const void *> &buffers() {
    static thread_local std::map<MPI_Request, const void *> of_requests;
    return of_requests;
}

int remember(int code, const void *buffer, const MPI_Request *request) {
    emulator::require_gpu_of(buffer);
    buffers()[*request] = buffer;
    return code;
}

void check(int count, const MPI_Request *requests) {
    for (int i = 0; i < count; i++)
        if (const auto found = buffers().find(requests[i]); found != buffers().end())
            emulator::require_gpu_of(found->second);
}

} // namespace

int MPI_Send_init(const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *out) {
    return remember(PMPI_Send_init(from, count, type, peer, tag, comm, out), from, out);
}

int MPI_Recv_init(void *to, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *out) {
    return remember(PMPI_Recv_init(to, count, type, peer, tag, comm, out), to, out);
}

int MPI_Isend(const void *from, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *out) {
    emulator::require_gpu_of(from);
    return PMPI_Isend(from, count, type, peer, tag, comm, out);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    emulator::require_gpu_of(out);
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Start(MPI_Request *request) {
    check(1, request);
    return PMPI_Start(request);
}

int MPI_Testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses) {
    check(count, requests);
    return PMPI_Testall(count, requests, done, statuses);
}

int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
    check(count, requests);
    return PMPI_Waitall(count, requests, statuses);
}

int MPI_Request_free(MPI_Request *request) {
    check(1, request);
    buffers().erase(*request);
    return PMPI_Request_free(request);
}
