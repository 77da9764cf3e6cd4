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

shard_status shard_copy_packed(shard_device *device, shard_copy_direction direction, const shard_dense *vectors,
                               void *packed) {
    const size_t size = shard_type_size(vectors->type);
    const int64_t elements = vectors->rows * vectors->cols;
    int64_t run = vectors->order == SHARD_ROW_MAJOR ? vectors->cols : vectors->rows;
    if (run == vectors->ld) run = elements;
    const bool up = direction == SHARD_COPY_UP, on_host = shard_needs_staging(device, vectors);
    shard_status status = SHARD_OK;
    for (int64_t line = 0; line * run < elements && status == SHARD_OK; line++) {
        char *host = (char *)packed + (size_t)(line * run) * size;
        char *given = (char *)vectors->values + (size_t)(line * vectors->ld) * size;
        char *to = up ? given : host, *from = up ? host : given;
        if (on_host) memcpy(to, from, (size_t)run * size);
        else status = shard_copy_async(device, direction, to, from, (size_t)run * size);
    }
    const shard_status waited = device->kernels.runtime.wait(device); /* even after a failure: `packed` is freed next */
    return shard_first_failure(status, waited);
}
