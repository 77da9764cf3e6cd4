/* Turns the entries in other ranks' columns into a block over ghosts. */
#include "build.h"
#include "numbering.h"
#include "src/matrix/pattern.h"

#include <stdlib.h>

/* Lists the distinct columns, ascending, and replaces each by its place in that list. */
static shard_status number_columns(shard_device *device, int64_t limit, int64_t count, int64_t *columns,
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

static void count_entries(shard_dist_matrix *a, int64_t boundary_entries) {
    for (int64_t i = 0; i < a->ghost_count; i++) a->ghosts_before += a->ghosts[i] < a->columns->first;
    a->local_entries = a->interior->arrays.entries + boundary_entries;
}

shard_status shard_attach_boundary(shard_dist_matrix *a, shard_block_draft *draft) {
    const int64_t entries = draft->offsets[draft->rows];
    SHARD_CHECK(
        number_columns(a->comm->device, a->columns->global, entries, draft->columns, &a->ghosts, &a->ghost_count));
    count_entries(a, entries);
    return shard_row_block_create(a->comm->context, a->type, a->ghost_count, draft, &a->boundary);
}

shard_status shard_attach_no_boundary(shard_dist_matrix *a) {
    int64_t nothing = 0;
    return shard_attach_boundary(a,
                                 &(shard_block_draft){.targets = &nothing, .offsets = &nothing, .columns = &nothing});
}

/* The boundary has a row for each of `rows` and a ghost for each of `columns`; the two tables, if any, rename them. */
static shard_status attach_numbered(shard_dist_matrix *a, const shard_numbering *rows, const shard_buffer *row_table,
                                    const shard_numbering *columns, const int64_t *column_table, shard_csr_view shape,
                                    shard_storage *storage) {
    shard_device *device = a->comm->device;
    shard_buffer *targets = &a->boundary.targets;
    SHARD_CHECK(shard_buffer_alloc(device, rows->count, sizeof(int32_t), targets));
    const shard_lookup lookup = row_table ? (shard_lookup){.table.data = row_table->data, .index = rows->keys.ints}
                                          : (shard_lookup){.table = rows->keys.ints};
    SHARD_CHECK(device->kernels.array.look_up(device, rows->count, &lookup, shard_row_block_targets(&a->boundary)));
    SHARD_CHECK(shard_ints_download(device, columns->count, columns->keys.ints, &a->ghosts));
    shape.rows = rows->count;
    shape.cols = a->ghost_count = columns->count;
    shape.type = a->type;
    for (int64_t i = 0; column_table && i < a->ghost_count; i++) a->ghosts[i] = column_table[a->ghosts[i]];
    count_entries(a, shape.entries);
    return shard_row_block_adopt(a->comm->context, &shape, storage, &a->boundary);
}

shard_status shard_attach_block(shard_dist_matrix *a, shard_matrix *block, const shard_buffer *rows,
                                const int64_t *columns) {
    shard_device *device = a->comm->device;
    shard_csr_view view = shard_matrix_view(block);
    if (view.entries == 0) return shard_attach_no_boundary(a);
    shard_index row_of = {0};
    shard_numbering filled = {0}, used = {0};
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_index_alloc(device, view.entries, false, &row_of));
    SHARD_TRY(device->kernels.pattern.expand(device, &view, 0, row_of.ints));
    SHARD_TRY(shard_find_runs(device, view.rows, view.entries, row_of.ints, &filled));
    SHARD_TRY(shard_number_keys(device, view.cols, view.entries, view.columns, &used));
    view.offsets = filled.starts.ints;
    view.columns = used.numbers.ints;
    storage =
        (shard_storage){.outer = filled.starts.buffer, .indices = used.numbers.buffer, .values = block->storage.values};
    filled.starts.buffer = used.numbers.buffer = block->storage.values = (shard_buffer){0};
    status = attach_numbered(a, &filled, rows, &used, columns, view, &storage);
done:
    shard_storage_free(&storage);
    shard_numbering_free(&filled);
    shard_numbering_free(&used);
    shard_index_free(&row_of);
    return status;
}

shard_status shard_attach_entries(shard_dist_matrix *a, const shard_triplets *entries, shard_buffer *source) {
    shard_device *device = a->comm->device;
    if (entries->entries == 0) return shard_attach_no_boundary(a);
    shard_numbering rows = {0}, columns = {0};
    shard_pattern pattern = {0};
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_number_keys(device, a->rows->count, entries->entries, entries->row_indices, &rows));
    SHARD_TRY(shard_number_keys(device, a->columns->global, entries->entries, entries->columns, &columns));
    const shard_triplets numbered = {rows.count,        columns.count,        entries->entries,
                                     rows.numbers.ints, columns.numbers.ints, 0};
    SHARD_TRY(shard_pattern_group(device, &numbered, &pattern));
    storage = (shard_storage){.outer = pattern.offsets, .indices = pattern.columns};
    *source = pattern.source;
    status = attach_numbered(a, &rows, NULL, &columns, NULL, pattern.view, &storage);
done:
    shard_storage_free(&storage);
    shard_numbering_free(&rows);
    shard_numbering_free(&columns);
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
