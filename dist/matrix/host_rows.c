#include "host_rows.h"

#include "kernels/base/host_memory.h"

#include <stdlib.h>
#include <string.h>

shard_status shard_host_boundary_read(const shard_dist_matrix *a, bool with_values, shard_host_blocks *out) {
    out->ghosts_before = a->ghosts_before;
    SHARD_CHECK(shard_host_csr_of(a->boundary.matrix, with_values, &out->boundary));
    return shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, a->boundary.targets.data, out->boundary.view.rows,
                           sizeof(int32_t), &out->targets);
}

shard_status shard_host_blocks_read(const shard_dist_matrix *a, shard_reading reading, shard_host_blocks *out) {
    const shard_csr_view interior = shard_matrix_view(a->interior);
    SHARD_CHECK(shard_host_boundary_read(a, reading == SHARD_READ_VALUES, out));
    if (reading != SHARD_READ_OFFSETS)
        return shard_host_csr_of(a->interior, reading == SHARD_READ_VALUES, &out->interior);
    return shard_host_csr_read_offsets(a->comm->device, SHARD_MEMORY_BACKEND, &interior, &out->interior);
}

void shard_host_blocks_free(shard_host_blocks *blocks) {
    shard_host_csr_free(&blocks->interior);
    shard_host_csr_free(&blocks->boundary);
    shard_host_array_free(&blocks->targets);
}

shard_status shard_host_rows_alloc(int64_t rows, int64_t entries, shard_type type, shard_host_rows *out) {
    out->rows = rows;
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, rows + 1));
    SHARD_CHECK(shard_bulk_alloc(entries, sizeof *out->columns, (void *)&out->columns));
    return shard_bulk_alloc(entries, shard_type_size(type), (void *)&out->values);
}

void shard_host_rows_free(shard_host_rows *rows) {
    free(rows->offsets);
    free(rows->columns);
    free(rows->values);
    *rows = (shard_host_rows){0};
}

/* Adds a block's entries to the row being written, whose end moves. Columns go through `labels` or else get `shift`. */
static void append(const shard_csr_view *block, int64_t begin, int64_t end, const int64_t *labels, int64_t shift,
                   const shard_host_rows *out, int64_t *place) {
    if (begin == end) return;
    const size_t bytes = shard_type_size(block->type);
    memcpy(shard_address_of(out->values, *place, bytes), shard_address_of(block->values, begin, bytes),
           (size_t)(end - begin) * bytes);
    for (int64_t k = begin; k < end; k++) {
        const int64_t column = shard_column_of(block, k);
        out->columns[(*place)++] = labels ? labels[column] : column + shift;
    }
}

static shard_status write_rows(const shard_dist_matrix *a, const shard_host_rows *out) {
    shard_host_blocks blocks = {0};
    const shard_status status = shard_host_blocks_read(a, SHARD_READ_VALUES, &blocks);
    if (status == SHARD_OK) out->offsets[0] = 0;
    for (int64_t row = 0, cursor = 0, place = 0; status == SHARD_OK && row < out->rows; row++) {
        const shard_row_parts parts = shard_row_parts_of(&blocks, row, &cursor);
        append(&blocks.boundary.view, parts.left, parts.right, a->ghosts, 0, out, &place);
        append(&blocks.interior.view, parts.begin, parts.end, NULL, a->columns->first, out, &place);
        append(&blocks.boundary.view, parts.right, parts.last, a->ghosts, 0, out, &place);
        out->offsets[row + 1] = place;
    }
    shard_host_blocks_free(&blocks);
    return status;
}

shard_status shard_dist_host_rows(const shard_dist_matrix *a, shard_host_rows *out) {
    SHARD_CHECK(shard_host_rows_alloc(a->rows->count, a->local_entries, a->type, out));
    return write_rows(a, out);
}

shard_status shard_dist_matrix_get_csr(const shard_dist_matrix *a, int64_t *offsets, int64_t *columns, void *values) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p", (const void *)a);
    SHARD_REQUIRE_POINTER(offsets);
    if (a->local_entries == 0) {
        memset(offsets, 0, ((size_t)a->rows->count + 1) * sizeof *offsets);
        return SHARD_OK;
    }
    SHARD_REQUIRE_POINTER(columns);
    SHARD_REQUIRE_POINTER(values);
    return write_rows(a, &(shard_host_rows){a->rows->count, offsets, columns, values});
}
