/* A matrix's transpose as a matrix of its own. Its triplets are the interior's entries and then the boundary's. */
#include "host_rows.h"

#include <stdlib.h>

static shard_status join_values(const shard_dist_matrix *a, shard_buffer *values) {
    shard_device *device = a->comm->device;
    const shard_sparse *interior = &a->interior->arrays, *boundary = &a->boundary.matrix->arrays;
    const size_t bytes = shard_type_size(a->type);
    SHARD_CHECK(shard_buffer_alloc(device, a->local_entries, bytes, values));
    SHARD_CHECK(
        shard_copy_in(device, values->data, SHARD_MEMORY_BACKEND, interior->values, (size_t)interior->entries * bytes));
    return shard_copy_in(device, shard_address_of(values->data, interior->entries, bytes), SHARD_MEMORY_BACKEND,
                         boundary->values, (size_t)boundary->entries * bytes);
}

static void write_positions(const shard_dist_matrix *a, const shard_host_blocks *blocks, shard_ints rows,
                            shard_ints columns) {
    const shard_csr_view *interior = &blocks->interior.view;
    for (int64_t row = 0, cursor = 0; row < a->rows->count; row++) {
        const shard_row_parts parts = shard_row_parts_of(blocks, row, &cursor);
        for (int64_t k = parts.begin; k < parts.end; k++) {
            shard_ints_set(rows, k, a->columns->first + shard_column_of(interior, k));
            shard_ints_set(columns, k, a->rows->first + row);
        }
        for (int64_t k = parts.left; k < parts.last; k++) {
            shard_ints_set(rows, interior->entries + k, a->ghosts[shard_column_of(&blocks->boundary.view, k)]);
            shard_ints_set(columns, interior->entries + k, a->rows->first + row);
        }
    }
}

static shard_status list_positions(const shard_dist_matrix *a, bool wide, shard_storage *triplets) {
    shard_host_blocks blocks = {0};
    shard_host_array rows = {0}, columns = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_blocks_read(a, SHARD_READ_PATTERN, &blocks));
    SHARD_TRY(shard_host_draft(a->comm->device, a->local_entries, shard_int_bytes(wide), &rows));
    SHARD_TRY(shard_host_draft(a->comm->device, a->local_entries, shard_int_bytes(wide), &columns));
    write_positions(a, &blocks, (shard_ints){rows.data, wide}, (shard_ints){columns.data, wide});
    SHARD_TRY(shard_host_publish(&rows, &triplets->outer));
    SHARD_TRY(shard_host_publish(&columns, &triplets->indices));
done:
    shard_host_blocks_free(&blocks);
    shard_host_array_free(&rows);
    shard_host_array_free(&columns);
    return status;
}

shard_status shard_dist_transpose(const shard_dist_matrix *a, shard_status status, shard_dist_matrix **out) {
    const bool wide = a->rows->global > INT32_MAX || a->columns->global > INT32_MAX;
    shard_storage arrays = {0};
    if (status == SHARD_OK) status = list_positions(a, wide, &arrays);
    if (status == SHARD_OK) status = join_values(a, &arrays.values);
    const shard_dist_triplets triplets = {
        a->local_entries,  wide ? SHARD_I64 : SHARD_I32, a->type,           0, SHARD_MEMORY_BACKEND,
        arrays.outer.data, arrays.indices.data,          arrays.values.data};
    status = shard_assemble_triplets(a->columns, a->rows, status, &triplets, true, out);
    shard_storage_free(&arrays);
    return status;
}

shard_status shard_dist_transpose_again(const shard_dist_matrix *a, shard_status status,
                                        shard_dist_matrix *transposed) {
    shard_buffer values = {0};
    if (status == SHARD_OK) status = join_values(a, &values);
    status = shard_dist_update(transposed, status, SHARD_MEMORY_BACKEND, values.data);
    shard_buffer_free(&values);
    return status;
}
