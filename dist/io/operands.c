#include "operands.h"
#include "src/matrix/staging.h"

#include <inttypes.h>
#include <string.h>

shard_status shard_share_text(shard_comm *comm, shard_status status, const char *text, char **out) {
    int64_t bytes = status == SHARD_OK && comm->rank == 0 && text ? (int64_t)strlen(text) + 1 : 0;
    SHARD_CHECK(shard_allreduce(comm, status, &bytes, 1, MPI_INT64_T, MPI_MAX));
    if (bytes == 0) return SHARD_OK;
    SHARD_CHECK(shard_agree(comm, SHARD_HOST_ALLOC(*out, bytes)));
    if (comm->rank == 0 && text) memcpy(*out, text, (size_t)bytes);
    return shard_mpi(MPI_Bcast(*out, (int)bytes, MPI_CHAR, 0, comm->mpi));
}

shard_status shard_check_same_ranks(const char *caller, const char *name, const shard_comm *of_file,
                                    const shard_comm *other) {
    SHARD_CHECK(shard_check_present(caller, name, other));
    int likeness = MPI_UNEQUAL;
    SHARD_CHECK(shard_mpi(MPI_Comm_compare(of_file->mpi, other->mpi, &likeness)));
    if (likeness == MPI_IDENT || likeness == MPI_CONGRUENT) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "has other ranks than the file was opened on");
}

shard_status shard_check_file_vectors(const char *caller, const shard_comm *of_file, const shard_layout *layout,
                                      const shard_dense *vectors) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, layout, layout != NULL, "is NULL");
    SHARD_CHECK(shard_check_same_ranks(caller, "layout", of_file, layout->comm));
    SHARD_CHECK(shard_check_dense(caller, "vectors", shard_context_holding(layout->comm->context, vectors), vectors));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, vectors, vectors->rows == layout->count,
                     "has %" PRId64 " rows, and the layout gives this rank %" PRId64, vectors->rows, layout->count);
    return SHARD_OK;
}
