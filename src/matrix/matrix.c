#include "matrix.h"

#include "checks.h"

#include <stdlib.h>

int64_t shard_sparse_segments(const shard_sparse *a) {
    if (a->format == SHARD_COO) return 0;
    if (a->format == SHARD_SELL) return shard_slice_count(a->rows, a->slice_height);
    return a->format == SHARD_CSC ? a->cols : a->rows;
}

shard_csr_view shard_sparse_view(const shard_sparse *a) {
    const bool by_column = a->format == SHARD_CSC;
    return (shard_csr_view){.rows = by_column ? a->cols : a->rows,
                            .cols = by_column ? a->rows : a->cols,
                            .entries = a->entries,
                            .offsets = shard_ints_of(a->offsets, a->offset_type),
                            .columns = shard_ints_of(a->indices, a->index_type),
                            .base = a->base,
                            .type = a->type,
                            .values = a->values};
}

shard_sell_view shard_sparse_slices(const shard_sparse *a) {
    return (shard_sell_view){.rows = a->rows,
                             .cols = a->cols,
                             .slice_height = a->slice_height,
                             .slots = a->entries,
                             .offsets = shard_ints_of(a->offsets, a->offset_type),
                             .columns = shard_ints_of(a->indices, a->index_type),
                             .base = a->base,
                             .values = a->values};
}

shard_triplets shard_sparse_triplets(const shard_sparse *a) {
    return (shard_triplets){.rows = a->rows,
                            .cols = a->cols,
                            .entries = a->entries,
                            .row_indices = shard_ints_of(a->coo_rows, a->index_type),
                            .columns = shard_ints_of(a->indices, a->index_type),
                            .base = a->base};
}

shard_csr_view shard_matrix_view(const shard_matrix *matrix) { return shard_sparse_view(&matrix->arrays); }

void shard_storage_free(shard_storage *storage) {
    shard_buffer_free(&storage->outer);
    shard_buffer_free(&storage->indices);
    shard_buffer_free(&storage->values);
}

shard_matrix *shard_matrix_retain(shard_matrix *matrix) {
    matrix->references++;
    return matrix;
}

void shard_matrix_destroy(shard_matrix *matrix) {
    while (matrix && --matrix->references == 0) {
        shard_matrix *lender = matrix->lender;
        shard_storage_free(&matrix->storage);
        shard_context_destroy(matrix->context);
        free(matrix);
        matrix = lender;
    }
}

/* A matrix with no rows may come without its only offset, which kernels still read. */
static shard_status supply_offset(shard_matrix *matrix) {
    shard_sparse *a = &matrix->arrays;
    shard_device *device = &matrix->context->device;
    if (a->format == SHARD_COO || a->offsets) return SHARD_OK;
    SHARD_CHECK(shard_buffer_alloc(device, 1, shard_type_size(a->offset_type), &matrix->storage.outer));
    a->offsets = matrix->storage.outer.data;
    return device->kernels.array.sequence(device, 1, a->base, 0, shard_ints_of(a->offsets, a->offset_type));
}

shard_status shard_matrix_adopt(shard_context *context, const shard_sparse *arrays, shard_order order,
                                shard_storage *storage, shard_matrix **out) {
    shard_matrix *matrix = *out = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(matrix, 1));
    matrix->context = shard_context_retain(context);
    matrix->references = 1;
    matrix->order = arrays->format == SHARD_SELL ? SHARD_ORDER_UNSORTED : order;
    shard_sparse *a = &matrix->arrays;
    *a = *arrays;
    if (a->batch_count < 1) a->batch_count = 1;
    if (a->format == SHARD_COO) a->offset_type = a->index_type;
    if (storage) {
        matrix->owned = true;
        matrix->storage = *storage;
        a->offsets = a->coo_rows = storage->outer.data;
        a->indices = storage->indices.data;
        a->values = storage->values.data;
        *storage = (shard_storage){0};
    }
    if (a->format == SHARD_COO) a->offsets = NULL;
    else a->coo_rows = NULL;
    const shard_status status = supply_offset(matrix);
    if (status == SHARD_OK) *out = matrix;
    else shard_matrix_destroy(matrix);
    return status;
}

shard_status shard_adopt_block(shard_context *context, const shard_csr_view *shape, shard_storage *storage,
                               shard_matrix **out) {
    shard_sparse arrays =
        shard_sparse_of(SHARD_CSR, shape->type, shape->rows, shape->cols, shape->entries, NULL, NULL, NULL);
    arrays.offset_type = shard_ints_type(shape->offsets);
    arrays.index_type = shard_ints_type(shape->columns);
    shard_status status = SHARD_OK;
    if (!storage->values.data)
        status = shard_buffer_alloc(&context->device, shape->entries, shard_type_size(shape->type), &storage->values);
    if (status == SHARD_OK) status = shard_matrix_adopt(context, &arrays, SHARD_ORDER_STRICT, storage, out);
    shard_storage_free(storage);
    return status;
}

shard_status shard_copy_block(shard_context *context, const shard_csr_view *a, const shard_csr_view *shape,
                              shard_matrix **out) {
    shard_device *device = &context->device;
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(
        shard_ints_copy(device, a->rows + 1, a->offsets, -a->base, shard_ints_type(shape->offsets), &storage.outer));
    SHARD_TRY(
        shard_ints_copy(device, a->entries, a->columns, -a->base, shard_ints_type(shape->columns), &storage.indices));
    SHARD_TRY(shard_adopt_block(context, shape, &storage, out));
done:
    shard_storage_free(&storage);
    return status;
}

shard_status shard_matrix_share_pattern(shard_matrix *lender, shard_type type, shard_matrix **out) {
    SHARD_CHECK(shard_matrix_adopt(lender->context, &lender->arrays, lender->order, NULL, out));
    shard_matrix *matrix = *out;
    matrix->owned = true;
    matrix->lender = shard_matrix_retain(lender);
    matrix->arrays.type = type;
    const shard_status status = shard_buffer_alloc(&lender->context->device, lender->arrays.entries,
                                                   shard_type_size(type), &matrix->storage.values);
    matrix->arrays.values = matrix->storage.values.data;
    if (status == SHARD_OK) return SHARD_OK;
    shard_matrix_destroy(matrix);
    *out = NULL;
    return status;
}

shard_status shard_matrix_wrap(shard_context *context, const shard_sparse *arrays, shard_order order,
                               shard_matrix **out) {
    return shard_matrix_adopt(context, arrays, order, NULL, out);
}

static shard_status inspect(const char *caller, shard_matrix *matrix) {
    shard_order order = SHARD_ORDER_UNKNOWN;
    int64_t bad_row = -1;
    SHARD_CHECK(shard_check_pattern(caller, &matrix->context->device, &matrix->arrays, &order, &bad_row));
    matrix->order = order;
    return SHARD_OK;
}

shard_status shard_matrix_order(shard_matrix *matrix, shard_order *order) {
    if (matrix->order == SHARD_ORDER_UNKNOWN) SHARD_CHECK(inspect(__func__, matrix));
    *order = matrix->order;
    return SHARD_OK;
}

/* Lets the caller keep a new matrix only if its pattern is valid. */
static shard_status admit(const char *caller, shard_matrix **matrix) {
    const shard_status status = inspect(caller, *matrix);
    if (status != SHARD_OK) {
        shard_matrix_destroy(*matrix);
        *matrix = NULL;
    }
    return status;
}

shard_status shard_matrix_borrow(shard_context *context, const shard_sparse *arrays, shard_matrix **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_CHECK(shard_check_sparse(__func__, context, arrays, SHARD_MEMORY_BACKEND, true));
    SHARD_CHECK(shard_matrix_wrap(context, arrays, SHARD_ORDER_UNKNOWN, out));
    return admit(__func__, out);
}

static shard_status copy_arrays(shard_device *device, const shard_sparse *a, shard_memory where, shard_storage *to) {
    const size_t index_bytes = shard_type_size(a->index_type);
    if (a->format == SHARD_COO)
        SHARD_CHECK(shard_buffer_clone(device, where, a->coo_rows, a->entries, index_bytes, &to->outer));
    else if (a->offsets)
        SHARD_CHECK(shard_buffer_clone(device, where, a->offsets, shard_sparse_segments(a) + 1,
                                       shard_type_size(a->offset_type), &to->outer));
    SHARD_CHECK(shard_buffer_clone(device, where, a->indices, a->entries, index_bytes, &to->indices));
    int64_t span = 0;
    (void)shard_find_span(a->entries, a->batch_count, a->batch_stride, a->type, &span);
    return shard_buffer_clone(device, where, a->values, span, shard_type_size(a->type), &to->values);
}

shard_status shard_matrix_create(shard_context *context, const shard_sparse *arrays, shard_memory where,
                                 shard_matrix **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_REQUIRE_ENUM(where, SHARD_MEMORY_BACKEND);
    SHARD_CHECK(shard_check_sparse(__func__, context, arrays, where, true));
    shard_status status = SHARD_OK;
    shard_storage storage = {0};
    SHARD_TRY(copy_arrays(&context->device, arrays, where, &storage));
    SHARD_TRY(shard_matrix_adopt(context, arrays, SHARD_ORDER_UNKNOWN, &storage, out));
    status = admit(__func__, out);
done:
    shard_storage_free(&storage);
    return status;
}

shard_status shard_matrix_describe(const shard_matrix *matrix, shard_sparse *arrays) {
    SHARD_REQUIRE_POINTER(matrix);
    SHARD_TRACE(matrix->context, "matrix=%p", (const void *)matrix);
    SHARD_REQUIRE_POINTER(arrays);
    *arrays = matrix->arrays;
    return SHARD_OK;
}

void shard_matrix_watch(shard_matrix *matrix, shard_watcher *watcher) {
    watcher->next = matrix->watchers;
    matrix->watchers = watcher;
}

void shard_matrix_unwatch(shard_matrix *matrix, const shard_watcher *watcher) {
    shard_watcher **link = &matrix->watchers;
    while (*link && *link != watcher) link = &(*link)->next;
    if (*link) *link = watcher->next;
}

shard_status shard_matrix_values_changed(shard_matrix *matrix) {
    shard_status status = SHARD_OK;
    for (const shard_watcher *watcher = matrix->watchers; watcher; watcher = watcher->next) {
        const shard_status refreshed = watcher->refresh(watcher->owner);
        if (refreshed != SHARD_OK) status = refreshed;
    }
    return status;
}

shard_status shard_matrix_set_values(shard_matrix *matrix, shard_memory where, const void *values) {
    SHARD_REQUIRE_POINTER(matrix);
    SHARD_TRACE(matrix->context, "matrix=%p, where=%d, values=%p", (void *)matrix, where, values);
    SHARD_REQUIRE(matrix, matrix->owned, "is borrowed: change its values in place");
    SHARD_REQUIRE_ENUM(where, SHARD_MEMORY_BACKEND);
    const shard_buffer *stored = &matrix->storage.values;
    SHARD_REQUIRE(values, values || stored->bytes == 0, "is NULL");
    SHARD_CHECK(shard_copy_in(&matrix->context->device, stored->data, where, values, stored->bytes));
    return shard_matrix_values_changed(matrix);
}
