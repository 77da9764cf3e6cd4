/* Writes a rank's rows in their new numbering. */
#include "move.h"

#include "dist/matrix/host_rows.h"
#include "kernels/base/host_memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t column;
    const char *value;
} row_entry;

void shard_packed_rows_free(shard_packed_rows *packed) {
    free(packed->lengths.data);
    free(packed->columns.data);
    free(packed->values);
    *packed = (shard_packed_rows){0};
}

static int64_t length_of(const shard_csr_view *block, int64_t row) {
    return shard_row_begin(block, row + 1) - shard_row_begin(block, row);
}

shard_status shard_pack_lengths(const shard_dist_matrix *a, shard_packed_rows *out) {
    shard_host_blocks blocks = {0};
    out->lengths.wide = a->entries > INT32_MAX; /* they become offsets in place */
    shard_status status = shard_host_blocks_read(a, SHARD_READ_OFFSETS, &blocks);
    if (status == SHARD_OK)
        status = shard_bulk_alloc(a->rows->count, shard_int_bytes(out->lengths.wide), (void *)&out->lengths.data);
    const shard_csr_view interior = blocks.interior.view, boundary = blocks.boundary.view;
    const shard_ints lengths = out->lengths;
    const int32_t *targets = blocks.targets.data;
    for (int64_t i = 0; status == SHARD_OK && i < interior.rows; i++)
        shard_ints_set(lengths, i, length_of(&interior, i));
    for (int64_t i = 0; status == SHARD_OK && i < boundary.rows; i++)
        shard_ints_set(lengths, targets[i], length_of(&interior, targets[i]) + length_of(&boundary, i));
    shard_host_blocks_free(&blocks);
    return status;
}

#include "kernels/common/sort_row.inc"

SHARD_INLINE row_entry *take(const shard_csr_view *block, int64_t begin, int64_t end, const int64_t *numbers,
                             size_t bytes, row_entry *next) {
    for (int64_t k = begin; k < end; k++)
        *next++ = (row_entry){numbers[shard_column_of(block, k)], (const char *)block->values + (size_t)k * bytes};
    return next;
}

SHARD_INLINE void put(row_entry *row, int64_t length, size_t bytes, shard_packed_rows out, int64_t place) {
    bool sorted = true;
    for (int64_t k = 1; k < length; k++) sorted &= row[k - 1].column < row[k].column;
    if (!sorted) sort_row(row, length, row + length);
    for (int64_t k = 0; k < length; k++) {
        char *value = (char *)out.values + (size_t)(place + k) * bytes;
        shard_ints_set(out.columns, place + k, row[k].column);
        if (bytes == sizeof(double)) memcpy(value, row[k].value, sizeof(double)); /* inline, for the usual size */
        else memcpy(value, row[k].value, bytes);
    }
}

/* Where each row starts, if they are not sent in their own order. */
static shard_status find_places(int64_t rows, const int64_t *order, shard_ints lengths, int64_t **places) {
    if (!order) return SHARD_OK;
    SHARD_CHECK(SHARD_HOST_ALLOC(*places, rows));
    for (int64_t k = 0, place = 0; k < rows; place += shard_ints_get(lengths, order[k++])) (*places)[order[k]] = place;
    return SHARD_OK;
}

shard_status shard_pack_entries(const shard_dist_matrix *a, const int64_t *order, const int64_t *own,
                                const int64_t *ghosts, shard_packed_rows *out) {
    const size_t bytes = shard_type_size(a->type);
    const int64_t rows = a->rows->count;
    shard_status status = SHARD_OK;
    shard_host_blocks blocks = {0};
    int64_t *places = NULL, longest = 0;
    row_entry *scratch = NULL;
    for (int64_t row = 0; row < rows; row++)
        if (shard_ints_get(out->lengths, row) > longest) longest = shard_ints_get(out->lengths, row);
    out->columns.wide = a->columns->global > INT32_MAX;
    SHARD_TRY(SHARD_HOST_ALLOC(scratch, longest + longest / 2));
    SHARD_TRY(find_places(rows, order, out->lengths, &places));
    SHARD_TRY(shard_bulk_alloc(a->local_entries, shard_int_bytes(out->columns.wide), (void *)&out->columns.data));
    SHARD_TRY(shard_bulk_alloc(a->local_entries, bytes, (void *)&out->values));
    SHARD_TRY(shard_host_blocks_read(a, SHARD_READ_VALUES, &blocks));
    const shard_csr_view interior = blocks.interior.view, boundary = blocks.boundary.view;
    for (int64_t row = 0, cursor = 0, place = 0; row < rows; row++) {
        const shard_row_parts parts = shard_row_parts_of(&blocks, row, &cursor);
        row_entry *end = take(&boundary, parts.left, parts.right, ghosts, bytes, scratch);
        end = take(&interior, parts.begin, parts.end, own, bytes, end);
        end = take(&boundary, parts.right, parts.last, ghosts, bytes, end);
        put(scratch, end - scratch, bytes, *out, places ? places[row] : place);
        place += end - scratch;
    }
done:
    shard_host_blocks_free(&blocks);
    free(places);
    free(scratch);
    return status;
}
