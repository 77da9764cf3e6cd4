/* Turns the entries in other ranks' columns into a block over ghosts. */
#include "build.h"

#include <stdlib.h>

shard_status shard_number_columns(shard_device *device, int64_t limit, int64_t count, int64_t *columns,
                                  int64_t **distinct, int64_t *distinct_count) {
    int64_t *order = NULL, found = 0;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_sort(device, count, limit, columns, &order));
    for (int64_t i = 0; i < count; i++) found += i == 0 || columns[order[i]] != columns[order[i - 1]];
    SHARD_TRY(SHARD_HOST_ALLOC(*distinct, found));
    *distinct_count = found;
    found = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t *column = &columns[order[i]];
        if (i == 0 || *column != (*distinct)[found - 1]) (*distinct)[found++] = *column;
        *column = found - 1;
    }
done:
    free(order);
    return status;
}

shard_status shard_attach_boundary(shard_dist_matrix *a, shard_block_draft *draft) {
    const int64_t entries = draft->offsets[draft->rows];
    SHARD_CHECK(shard_number_columns(a->comm->device, a->columns->global, entries, draft->columns, &a->ghosts,
                                     &a->ghost_count));
    for (int64_t i = 0; i < a->ghost_count; i++) a->ghosts_before += a->ghosts[i] < a->columns->first;
    a->local_entries = a->interior->arrays.entries + entries;
    return shard_row_block_create(a->comm->context, a->type, a->ghost_count, draft, &a->boundary);
}

shard_status shard_attach_no_boundary(shard_dist_matrix *a) {
    int64_t nothing = 0;
    return shard_attach_boundary(a,
                                 &(shard_block_draft){.targets = &nothing, .offsets = &nothing, .columns = &nothing});
}

shard_status shard_attach_block(shard_dist_matrix *a, shard_matrix *block, const shard_buffer *rows,
                                const int64_t *columns) {
    shard_host_csr pattern = {0};
    shard_host_array targets = {0};
    shard_block_draft draft = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_csr_of(block, false, &pattern));
    const shard_csr_view *view = &pattern.view;
    if (rows)
        SHARD_TRY(
            shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, rows->data, view->rows, sizeof(int32_t), &targets));
    SHARD_TRY(shard_block_draft_alloc(view->rows < view->entries ? view->rows : view->entries, view->entries, &draft));
    for (int64_t row = 0; row < view->rows; row++) {
        if (shard_row_begin(view, row + 1) == draft.offsets[draft.rows]) continue;
        draft.targets[draft.rows] = rows ? ((const int32_t *)targets.data)[row] : row;
        draft.offsets[++draft.rows] = shard_row_begin(view, row + 1);
    }
    for (int64_t k = 0; k < view->entries; k++) draft.columns[k] = columns[shard_column_of(view, k)];
    draft.values = block->storage.values;
    block->storage.values = (shard_buffer){0};
    SHARD_TRY(shard_attach_boundary(a, &draft));
done:
    shard_block_draft_free(&draft);
    shard_host_array_free(&targets);
    shard_host_csr_free(&pattern);
    return status;
}

static shard_status spread_offsets(shard_dist_matrix *a, const shard_csr_view *packed) {
    shard_device *device = a->comm->device;
    const shard_kernels *kernels = &device->kernels;
    shard_index packed_rows = {0}, rows = {0}, offsets = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_ints_alloc(device, packed->entries, false, &packed_rows.buffer, &packed_rows.ints));
    SHARD_TRY(shard_ints_alloc(device, packed->entries, false, &rows.buffer, &rows.ints));
    SHARD_TRY(shard_ints_alloc(device, a->rows->count + 1, packed->offsets.wide, &offsets.buffer, &offsets.ints));
    SHARD_TRY(kernels->pattern.expand(device, packed, 0, packed_rows.ints));
    SHARD_TRY(kernels->array.gather(device, packed->entries, sizeof(int32_t), packed_rows.ints,
                                    a->boundary.targets.data, rows.ints.data));
    const shard_triplets entries = {.rows = a->rows->count, .entries = packed->entries, .row_indices = rows.ints};
    SHARD_TRY(kernels->pattern.compress(device, &entries, offsets.ints));
    a->boundary_offsets = offsets;
    offsets = (shard_index){0};
done:
    shard_index_free(&packed_rows);
    shard_index_free(&rows);
    shard_index_free(&offsets);
    return status;
}

shard_status shard_dist_boundary_view(shard_dist_matrix *a, shard_csr_view *view) {
    *view = shard_matrix_view(a->boundary.matrix);
    if (!a->boundary_offsets.ints.data) SHARD_CHECK(spread_offsets(a, view));
    view->rows = a->rows->count;
    view->offsets = a->boundary_offsets.ints;
    return SHARD_OK;
}
