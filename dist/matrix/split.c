/* Splits a rank's rows, with global columns, into the interior block and the boundary. */
#include "build.h"

#include <string.h>

typedef struct {
    int64_t boundary_rows, boundary_entries;
    bool sorted;
} row_counts;

static shard_csr_view interior_shape(const shard_dist_matrix *a, int64_t entries) {
    const bool wide = a->columns->count > INT32_MAX;
    return (shard_csr_view){.rows = a->rows->count,
                            .cols = a->columns->count,
                            .entries = entries,
                            .offsets.wide = wide || entries > INT32_MAX,
                            .columns.wide = wide,
                            .type = a->type};
}

/* On one rank, sound and sorted rows are the interior as they stand. Their pattern is in back-end memory. */
static shard_status copy_whole(shard_dist_matrix *a, const shard_csr_view *rows, shard_memory values_in, bool *copied) {
    shard_device *device = a->comm->device;
    const shard_kernels *kernels = &device->kernels;
    shard_faults faults = {0};
    int64_t bad_row = 0;
    SHARD_CHECK(
        kernels->pattern.check_offsets(device, rows->rows, rows->offsets, rows->base, rows->entries, 1, &bad_row));
    if (bad_row == SHARD_NO_FAULT) SHARD_CHECK(kernels->pattern.check_rows(device, rows, &faults));
    *copied = faults.outside == SHARD_NO_FAULT && faults.descent == SHARD_NO_FAULT && faults.repeated == SHARD_NO_FAULT;
    if (!*copied) return SHARD_OK;
    const shard_csr_view shape = interior_shape(a, rows->entries);
    SHARD_CHECK(shard_copy_block(a->comm->context, rows, &shape, &a->interior));
    const shard_buffer *values = &a->interior->storage.values;
    if (values->data) SHARD_CHECK(shard_copy_in(device, values->data, values_in, rows->values, values->bytes));
    return shard_attach_no_boundary(a);
}

static shard_status check_offsets(const shard_dist_matrix *a, const shard_csr_view *rows) {
    const int64_t first = shard_ints_get(rows->offsets, 0);
    if (first != rows->base)
        return SHARD_FAIL(SHARD_ERR_PATTERN, "the offsets of rank %d start at %lld, and not at the base, %d",
                          a->comm->rank, (long long)first, rows->base);
    for (int64_t row = 0; row < rows->rows; row++)
        if (shard_ints_get(rows->offsets, row + 1) < shard_ints_get(rows->offsets, row))
            return SHARD_FAIL(SHARD_ERR_PATTERN, "row %lld ends before it begins: the offsets of rank %d decrease",
                              (long long)(a->rows->first + row + rows->base), a->comm->rank);
    return SHARD_OK;
}

/* copy_whole() from the host. A GPU checks and copies far faster than the host could before sending. */
static shard_status upload_whole(shard_dist_matrix *a, shard_csr_view rows, bool *copied) {
    shard_device *device = a->comm->device;
    shard_storage copies = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(check_offsets(a, &rows));
    SHARD_TRY(shard_backend_ints(device, SHARD_MEMORY_HOST, rows.rows + 1, &copies.outer, &rows.offsets));
    SHARD_TRY(shard_backend_ints(device, SHARD_MEMORY_HOST, rows.entries, &copies.indices, &rows.columns));
    SHARD_TRY(copy_whole(a, &rows, SHARD_MEMORY_HOST, copied));
done:
    shard_storage_free(&copies);
    return status;
}

static shard_status count_edge_row(const shard_dist_matrix *a, const shard_csr_view *rows, int64_t row,
                                   row_counts *counts) {
    const int64_t before = counts->boundary_entries, last = a->columns->global - 1 + rows->base;
    for (int64_t k = shard_row_begin(rows, row); k < shard_row_begin(rows, row + 1); k++) {
        const int64_t column = shard_ints_get(rows->columns, k);
        if (column < rows->base || column > last)
            return SHARD_FAIL(SHARD_ERR_PATTERN, "row %lld has column %lld, outside %d to %lld",
                              (long long)(a->rows->first + row + rows->base), (long long)column, rows->base,
                              (long long)last);
        counts->boundary_entries += !shard_layout_owns(a->columns, column - rows->base);
    }
    counts->boundary_rows += counts->boundary_entries > before;
    return SHARD_OK;
}

/* Whether a sorted row lies within the rank's own columns. */
SHARD_INLINE bool is_inside(const shard_layout *columns, const shard_csr_view *rows, int64_t begin, int64_t end) {
    const int64_t first = columns->first + rows->base;
    return begin == end || (shard_ints_get(rows->columns, begin) >= first &&
                            shard_ints_get(rows->columns, end - 1) < first + columns->count);
}

static shard_status check_and_count(const shard_dist_matrix *a, shard_csr_view rows, row_counts *counts) {
    for (int64_t row = 0; row < rows.rows; row++) {
        const int64_t begin = shard_row_begin(&rows, row), end = shard_row_begin(&rows, row + 1);
        bool sorted = true;
        for (int64_t k = begin + 1; k < end; k++)
            sorted &= shard_ints_get(rows.columns, k - 1) < shard_ints_get(rows.columns, k);
        if (sorted && is_inside(a->columns, &rows, begin, end)) continue;
        counts->sorted &= sorted;
        SHARD_CHECK(count_edge_row(a, &rows, row, counts));
    }
    return SHARD_OK;
}

/* Entries are copied in runs, each of which ends where a row leaves one block for the other. */
typedef struct {
    shard_csr_view rows, interior;
    int64_t first_column;
    shard_block_draft *draft;
    char *interior_values;
    int64_t read, moved; /* entries done, and how many of them went to the boundary */
} splitter;

static void copy_values(const splitter *split, char *to, int64_t at, int64_t end) {
    const size_t bytes = shard_type_size(split->rows.type);
    if (split->rows.values && end > split->read)
        memcpy(to + (size_t)at * bytes, shard_address_of(split->rows.values, split->read, bytes),
               (size_t)(end - split->read) * bytes);
}

static void keep_until(splitter *split, int64_t end) {
    const shard_ints from = split->rows.columns, to = split->interior.columns;
    const int64_t moved = split->moved, shift = split->first_column + split->rows.base;
    copy_values(split, split->interior_values, split->read - moved, end);
    for (int64_t k = split->read; k < end; k++) shard_ints_set(to, k - moved, shard_ints_get(from, k) - shift);
    split->read = end;
}

static void move_until(splitter *split, int64_t end) {
    copy_values(split, split->draft->values.data, split->moved, end);
    for (; split->read < end; split->read++)
        split->draft->columns[split->moved++] = shard_column_of(&split->rows, split->read);
}

static void copy_rows(const shard_layout *columns, splitter *split) {
    enum { CACHED_ENTRIES = 4096 };
    const shard_csr_view rows = split->rows;
    const shard_ints offsets = split->interior.offsets;
    shard_block_draft *draft = split->draft;
    shard_ints_set(offsets, 0, 0);
    for (int64_t row = 0; row < rows.rows; row++) {
        const int64_t begin = shard_row_begin(&rows, row), end = shard_row_begin(&rows, row + 1);
        if (!is_inside(columns, &rows, begin, end)) {
            const int64_t left = shard_find_column(&rows, begin, end, columns->first);
            keep_until(split, begin);
            move_until(split, left);
            keep_until(split, shard_find_column(&rows, left, end, columns->first + columns->count));
            move_until(split, end);
            draft->targets[draft->rows++] = row;
            draft->offsets[draft->rows] = split->moved;
        }
        if (end - split->read >= CACHED_ENTRIES) keep_until(split, end);
        shard_ints_set(offsets, row + 1, end - split->moved);
    }
    keep_until(split, rows.entries);
}

/* Values are copied if `rows` has them, and otherwise only get their room. */
static shard_status split_on_host(shard_dist_matrix *a, const shard_csr_view *rows, const row_counts *counts) {
    shard_device *device = a->comm->device;
    const size_t bytes = shard_type_size(a->type);
    shard_csr_view shape = interior_shape(a, rows->entries - counts->boundary_entries);
    shard_block_draft draft = {0};
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_ints_draft(device, shape.rows + 1, shape.offsets.wide, &storage.outer, &shape.offsets));
    SHARD_TRY(shard_ints_draft(device, shape.entries, shape.columns.wide, &storage.indices, &shape.columns));
    SHARD_TRY(shard_block_draft_alloc(counts->boundary_rows, counts->boundary_entries, &draft));
    if (rows->values) SHARD_TRY(shard_host_draft(device, shape.entries, bytes, &storage.values));
    SHARD_TRY(
        (rows->values ? shard_host_draft : shard_buffer_alloc)(device, counts->boundary_entries, bytes, &draft.values));
    copy_rows(a->columns, &(splitter){*rows, shape, a->columns->first, &draft, storage.values.data, 0, 0});
    SHARD_TRY(shard_host_publish(device, &storage.outer));
    SHARD_TRY(shard_host_publish(device, &storage.indices));
    SHARD_TRY(shard_host_publish(device, &storage.values));
    SHARD_TRY(shard_host_publish(device, &draft.values));
    SHARD_TRY(shard_adopt_block(a->comm->context, &shape, &storage, &a->interior));
    SHARD_TRY(shard_attach_boundary(a, &draft));
done:
    shard_block_draft_free(&draft);
    shard_storage_free(&storage);
    return status;
}

shard_status shard_split_rows(shard_dist_matrix *a, shard_memory where, const shard_csr_view *rows, bool *sorted) {
    shard_device *device = a->comm->device;
    const bool on_cpu = device->backend == SHARD_BACKEND_CPU, values_on_host = on_cpu || where == SHARD_MEMORY_HOST;
    *sorted = false;
    if (a->comm->size == 1 && rows->rows > 0)
        SHARD_CHECK(on_cpu || !values_on_host ? copy_whole(a, rows, SHARD_MEMORY_BACKEND, sorted)
                                              : upload_whole(a, *rows, sorted));
    if (*sorted) return SHARD_OK;
    shard_host_csr host = {0};
    shard_index split = {0};
    row_counts counts = {.sorted = true};
    shard_status status = SHARD_OK;
    /* The offsets say how much else there is to read, so they are checked first. */
    SHARD_TRY(shard_host_csr_read_offsets(device, where, rows, &host));
    SHARD_TRY(check_offsets(a, &host.view));
    SHARD_TRY(shard_host_csr_read_entries(device, where, rows, values_on_host, &host));
    SHARD_TRY(check_and_count(a, host.view, &counts));
    if (!(*sorted = counts.sorted)) goto done;
    SHARD_TRY(split_on_host(a, &host.view, &counts));
    if (values_on_host) goto done;
    SHARD_TRY(shard_find_split(a, &split));
    SHARD_TRY(shard_place_values(a, split.ints, rows->values));
done:
    shard_index_free(&split);
    shard_host_csr_free(&host);
    return status;
}
