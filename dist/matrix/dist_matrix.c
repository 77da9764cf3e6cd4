/* The life of a distributed matrix. */
#include "build.h"

#include <stdlib.h>

shard_status shard_agree_on_matrix(const char *caller, shard_status status, shard_layout *rows, shard_layout **columns,
                                   shard_type type, shard_dist_matrix *const *out) {
    if (!*columns) *columns = rows;
    if (status == SHARD_OK) status = shard_check_present(caller, "out", out);
    if (status == SHARD_OK && (*columns)->comm != rows->comm)
        status = SHARD_BAD_ARGUMENT(caller, "columns", SHARD_ERR_ARGUMENT, "is on another communicator than the rows");
    SHARD_CHECK(shard_agree_equal(rows->comm, status, "the type of the values", type));
    return shard_agree_equal(rows->comm, status, "the layout of the columns", shard_layout_fingerprint(*columns));
}

shard_status shard_dist_matrix_start(shard_layout *rows, shard_layout *columns, shard_type type,
                                     shard_dist_matrix **out) {
    if (rows->count > INT32_MAX)
        return SHARD_FAIL(SHARD_ERR_SIZE,
                          "rank %d has %lld rows of a matrix, and the limit is 2^31 - 1: use more ranks",
                          rows->comm->rank, (long long)rows->count);
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    **out = (shard_dist_matrix){.comm = rows->comm,
                                .rows = shard_layout_retain(rows),
                                .columns = shard_layout_retain(columns),
                                .references = 1,
                                .type = type,
                                .version = 1};
    return SHARD_OK;
}

shard_dist_matrix *shard_dist_matrix_retain(shard_dist_matrix *a) {
    a->references++;
    return a;
}

void shard_dist_matrix_destroy(shard_dist_matrix *a) {
    if (!a || --a->references > 0) return;
    for (int op = 0; op <= SHARD_OP_CONJUGATE_TRANSPOSE; op++)
        for (int type = 0; type <= SHARD_C64; type++) {
            shard_spmv_plan_destroy(a->products[op][type].interior);
            shard_spmv_plan_destroy(a->products[op][type].boundary);
        }
    shard_properties_free(&a->properties);
    shard_value_map_destroy(a->value_map);
    shard_hints_free(&a->hints);
    shard_halo_destroy(a->halo);
    shard_halo_destroy(a->wide_halo);
    shard_buffer_free(&a->interleaved);
    shard_row_block_free(&a->boundary);
    shard_index_free(&a->boundary_offsets);
    shard_matrix_destroy(a->interior);
    free(a->ghosts);
    shard_layout_destroy(a->rows);
    shard_layout_destroy(a->columns);
    free(a);
}

shard_status shard_dist_matrix_connect(shard_comm *comm, shard_status status, shard_dist_matrix *a,
                                       shard_dist_matrix **out) {
    *out = NULL;
    int64_t entries = status == SHARD_OK ? a->local_entries : 0;
    SHARD_TRY(shard_allreduce(comm, status, &entries, 1, MPI_INT64_T, MPI_SUM));
    a->entries = entries;
    SHARD_TRY(shard_halo_create(a->columns, SHARD_OK, a->ghost_count, a->ghosts, shard_type_size(SHARD_C64), &a->halo));
    *out = a;
    a = NULL;
done:
    shard_dist_matrix_destroy(a);
    return status;
}

shard_status shard_dist_matrix_describe(const shard_dist_matrix *a, shard_dist_matrix_info *info) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_dist_matrix_info){.row_layout = a->rows,
                                     .column_layout = a->columns,
                                     .type = a->type,
                                     .rows = a->rows->global,
                                     .cols = a->columns->global,
                                     .entries = a->entries,
                                     .first_row = a->rows->first,
                                     .local_rows = a->rows->count,
                                     .local_cols = a->columns->count,
                                     .local_entries = a->local_entries,
                                     .ghosts = a->ghost_count,
                                     .neighbours = shard_halo_sources(a->halo)->count};
    return SHARD_OK;
}
