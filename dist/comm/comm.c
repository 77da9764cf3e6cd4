#include "comm.h"

#include <stdlib.h>

enum { SMALLEST_TAG_LIMIT = 32767 }; /* that the MPI standard promises */

shard_status shard_mpi(int code) {
    if (code == MPI_SUCCESS) return SHARD_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return SHARD_FAIL(SHARD_ERR_MPI, "MPI failed: %s", text);
}

shard_status shard_check_mpi(const char *caller, MPI_Comm mpi) {
    int started = 0, finished = 0, joins_two_groups = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, mpi, started && !finished, "is used before MPI_Init or after its end");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, mpi, mpi != MPI_COMM_NULL, "is MPI_COMM_NULL");
    SHARD_CHECK(shard_mpi(MPI_Comm_test_inter(mpi, &joins_two_groups)));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, mpi, !joins_two_groups, "is an intercommunicator");
    return SHARD_OK;
}

shard_comm shard_comm_over(MPI_Comm mpi) {
    shard_comm comm = {.mpi = mpi, .references = 1, .next_tag = SHARD_TAG_PLANS};
    MPI_Comm_rank(mpi, &comm.rank);
    MPI_Comm_size(mpi, &comm.size);
    return comm;
}

void shard_comm_release(shard_comm *comm) {
    if (comm->transport_state) comm->transport->close(comm);
    free(comm->rank_scratch);
    shard_context_destroy(comm->context);
    int finished = 0;
    MPI_Finalized(&finished);
    if (!finished) MPI_Comm_free(&comm->mpi);
}

shard_comm *shard_comm_retain(shard_comm *comm) {
    comm->references++;
    return comm;
}

void shard_comm_destroy(shard_comm *comm) {
    if (!comm || --comm->references > 0) return;
    shard_comm_release(comm);
    free(comm);
}

shard_status shard_comm_describe(const shard_comm *comm, shard_comm_info *info) {
    SHARD_REQUIRE_POINTER(comm);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_comm_info){comm->context, comm->rank, comm->size, comm->transport->path, comm->halo_bytes_sent};
    return SHARD_OK;
}

/* Two plans that come to share a tag still work, because all ranks start their exchanges in the same order. */
int shard_comm_tag(shard_comm *comm) {
    const int tag = comm->next_tag;
    comm->next_tag = tag < SMALLEST_TAG_LIMIT ? tag + 1 : SHARD_TAG_PLANS;
    return tag;
}
