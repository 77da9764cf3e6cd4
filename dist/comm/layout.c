#include "layout.h"

#include "kernels/common/layouts.h"

#include <stdlib.h>
#include <string.h>

shard_layout *shard_layout_retain(shard_layout *layout) {
    layout->references++;
    return layout;
}

void shard_layout_destroy(shard_layout *layout) {
    if (!layout || --layout->references > 0) return;
    shard_comm_destroy(layout->comm);
    free(layout->starts);
    free(layout->origins);
    free(layout);
}

static shard_status allocate(shard_comm *comm, shard_layout **out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    **out = (shard_layout){.comm = shard_comm_retain(comm), .references = 1};
    return SHARD_HOST_ALLOC((*out)->starts, comm->size + 1);
}

static shard_status gather_starts(shard_layout *layout, int64_t local_rows) {
    const shard_comm *comm = layout->comm;
    int64_t *starts = layout->starts;
    SHARD_CHECK(shard_mpi(MPI_Allgather(&local_rows, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, comm->mpi)));
    for (int rank = 0; rank < comm->size; rank++)
        if (__builtin_add_overflow(starts[rank], starts[rank + 1], &starts[rank + 1]))
            return SHARD_FAIL(SHARD_ERR_SIZE, "a layout must have fewer than 2^63 rows in all");
    layout->global = starts[comm->size];
    layout->first = starts[comm->rank];
    layout->count = local_rows;
    return SHARD_OK;
}

shard_status shard_layout_make(shard_comm *comm, shard_status status, int64_t local_rows, shard_layout **out) {
    shard_layout *layout = NULL;
    if (out) *out = NULL;
    if (status == SHARD_OK) status = allocate(comm, &layout);
    status = shard_agree(comm, status);
    if (status == SHARD_OK) status = gather_starts(layout, local_rows);
    if (status == SHARD_OK && out) *out = layout;
    else shard_layout_destroy(layout);
    return status;
}

static shard_status check_create(const char *caller, const char *name, int64_t rows, shard_layout *const *out) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    if (rows >= 0) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "is negative, got %lld", (long long)rows);
}

shard_status shard_layout_create(shard_comm *comm, int64_t local_rows, shard_layout **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(comm);
    SHARD_TRACE(comm->context, "local_rows=%lld", (long long)local_rows);
    return shard_layout_make(comm, check_create(__func__, "local_rows", local_rows, out), local_rows, out);
}

shard_status shard_layout_create_even(shard_comm *comm, int64_t rows, shard_layout **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(comm);
    SHARD_TRACE(comm->context, "rows=%lld", (long long)rows);
    const shard_status status =
        shard_agree_equal(comm, check_create(__func__, "rows", rows, out), "the number of rows", (double)rows);
    return shard_layout_make(comm, status, rows / comm->size + (comm->rank < rows % comm->size), out);
}

shard_status shard_layout_describe(const shard_layout *layout, shard_layout_info *info) {
    SHARD_REQUIRE_POINTER(layout);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_layout_info){layout->global, layout->first, layout->count};
    return SHARD_OK;
}

int shard_block_of(const int64_t *starts, int count, int64_t position) {
    return (int)shard_first_above((shard_ints){(void *)starts, true}, 1, count, position) - 1;
}

int shard_layout_owner(const shard_layout *layout, int64_t row) {
    return shard_block_of(layout->starts, layout->comm->size, row);
}

int shard_layout_holders(const shard_layout *layout) {
    int holders = 0;
    for (int rank = 0; rank < layout->comm->size; rank++) holders += layout->starts[rank + 1] > layout->starts[rank];
    return holders;
}

uint32_t shard_layout_fingerprint(const shard_layout *layout) {
    uint64_t mixed = 0;
    for (int rank = 1; rank <= layout->comm->size; rank++)
        mixed = (mixed + (uint64_t)layout->starts[rank]) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(mixed >> 32);
}

bool shard_layout_equal(const shard_layout *a, const shard_layout *b) {
    return a->comm == b->comm && memcmp(a->starts, b->starts, ((size_t)a->comm->size + 1) * sizeof *a->starts) == 0;
}
