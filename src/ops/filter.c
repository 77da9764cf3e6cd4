/* What prune and extract share: the stages, and the one-call form that is built on them. */
#include "filter.h"
#include "src/matrix/checks.h"
#include "src/matrix/marks.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of `matrix`, or else of `dense`. */
static shard_status open_filter(shard_context *context, shard_matrix *matrix, const shard_dense *dense, int base,
                                shard_filter *filter) {
    *filter = (shard_filter){.context = shard_context_retain(context), .base = base};
    if (matrix) {
        filter->matrix = shard_matrix_retain(matrix);
        filter->sparse = shard_matrix_view(matrix);
        filter->elements = shard_dense_vector(filter->sparse.type, filter->sparse.entries, filter->sparse.values);
        filter->input.sparse = &filter->sparse;
    } else {
        filter->elements = *dense;
        filter->input.dense = &filter->elements;
    }
    filter->rows = matrix ? filter->sparse.rows : dense->rows;
    filter->cols = matrix ? filter->sparse.cols : dense->cols;
    return shard_marks_alloc(&context->device, &filter->input, &filter->scratch, &filter->marks);
}

static void close_filter(shard_filter *filter) {
    shard_buffer_free(&filter->scratch);
    shard_buffer_free(&filter->selection);
    shard_matrix_destroy(filter->matrix);
    shard_context_destroy(filter->context);
}

void shard_filter_destroy(shard_filter *filter) {
    if (filter) close_filter(filter);
    free(filter);
}

static shard_status create(const char *caller, shard_context *context, shard_matrix *matrix, const shard_dense *dense,
                           int base, shard_filter **out) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, base, base == 0 || base == 1, "must be 0 or 1, got %d", base);
    shard_filter *filter = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(filter, 1));
    shard_status status = open_filter(context, matrix, dense, base, filter);
    if (status == SHARD_OK)
        status = shard_buffer_alloc(&context->device, 1, sizeof(shard_selection), &filter->selection);
    if (status == SHARD_OK) *out = filter;
    else shard_filter_destroy(filter);
    return status;
}

shard_status shard_check_filterable(const char *caller, const shard_matrix *a) {
    SHARD_CHECK(shard_check_single(caller, a));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, a, a->arrays.format == SHARD_CSR || a->arrays.format == SHARD_CSC,
                     "must be CSR or CSC; shard_matrix_convert() makes either");
    return SHARD_OK;
}

shard_status shard_filter_create(shard_matrix *a, int base, shard_filter **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_CHECK(shard_check_filterable(__func__, a));
    SHARD_TRACE(a->context, "a=%p, base=%d", (void *)a, base);
    return create(__func__, a->context, a, NULL, base, out);
}

shard_status shard_filter_create_dense(shard_context *context, shard_dense a, int base, shard_filter **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "rows=%" PRId64 ", cols=%" PRId64 ", base=%d", a.rows, a.cols, base);
    SHARD_CHECK(shard_check_dense(__func__, "a", context, &a));
    return create(__func__, context, NULL, &a, base, out);
}

static int64_t largest_offset(const shard_filter *filter) {
    return filter->elements.rows * filter->elements.cols + filter->base;
}

/* Filtering in place would change a pattern that must stay fixed, and overwrite entries before they were read. */
static shard_status check_apart(const char *caller, const char *name, const shard_filter *filter,
                                const shard_dense *output) {
    const shard_dense *a = &filter->elements;
    const shard_csr_view *sparse = &filter->sparse;
    const shard_dense inputs[] = {
        shard_dense_batch(a->type, shard_line_length(a), shard_line_count(a), a->ld, a->values),
        shard_dense_vector(shard_ints_type(sparse->columns), sparse->entries, sparse->columns.data),
        shard_dense_vector(shard_ints_type(sparse->offsets), filter->matrix ? sparse->rows + 1 : 0,
                           sparse->offsets.data)};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        if (shard_vectors_overlap(output, &inputs[i]))
            return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "overlaps the matrix's own arrays");
    return SHARD_OK;
}

shard_status shard_check_count(const char *caller, const shard_filter *filter, const shard_dense *offsets,
                               const int64_t *total) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, total, total != NULL, "is NULL");
    const bool sees_total = filter->context->pointer_mode == SHARD_MEMORY_HOST;
    SHARD_CHECK(shard_check_ints(caller, "offsets", filter->context, offsets, filter->rows + 1,
                                 sees_total ? 0 : largest_offset(filter)));
    return check_apart(caller, "offsets", filter, offsets);
}

shard_status shard_filter_count(const char *caller, shard_filter *filter, const shard_rule *rule,
                                const shard_dense *offsets, int64_t *total) {
    shard_device *device = &filter->context->device;
    const shard_filter_kernels *kernels = &device->kernels.filter;
    const shard_memory where = filter->context->pointer_mode;
    filter->counted = false;
    filter->total = -1;
    SHARD_CHECK(kernels->mark(device, &filter->input, rule, &filter->marks));
    if (offsets->type == SHARD_I32 && largest_offset(filter) > INT32_MAX) {
        SHARD_CHECK(shard_marks_total(device, &filter->marks, &filter->total));
        SHARD_CHECK(shard_check_index_type(caller, "offsets", offsets->type, filter->total + filter->base));
    }
    SHARD_CHECK(kernels->offsets(device, &filter->input, &filter->marks, filter->base,
                                 shard_ints_of(offsets->values, offsets->type),
                                 shard_total_place(device, where, total)));
    SHARD_CHECK(shard_total_deliver(device, where, total));
    if (where == SHARD_MEMORY_HOST) filter->total = *total;
    filter->counted = true;
    return SHARD_OK;
}

shard_status shard_filter_fill(shard_filter *filter, shard_dense indices, shard_dense values) {
    SHARD_REQUIRE_POINTER(filter);
    shard_context *context = filter->context;
    SHARD_TRACE(context, "filter=%p, indices=%p, values=%p", (void *)filter, indices.values, values.values);
    SHARD_REQUIRE(filter, filter->counted, "has not counted yet");
    SHARD_CHECK(shard_check_ints(__func__, "indices", context, &indices, indices.rows, filter->cols));
    SHARD_CHECK(shard_check_vector(__func__, "values", context, &values, filter->elements.type, values.rows));
    SHARD_REQUIRE_SIZE(indices, indices.rows >= filter->total, "has room for %" PRId64 " of %" PRId64 " entries",
                       indices.rows, filter->total);
    SHARD_REQUIRE_SIZE(values, values.rows >= filter->total, "has room for %" PRId64 " of %" PRId64 " entries",
                       values.rows, filter->total);
    SHARD_CHECK(check_apart(__func__, "indices", filter, &indices));
    SHARD_CHECK(check_apart(__func__, "values", filter, &values));
    const shard_filter_output output = {.capacity = indices.rows < values.rows ? indices.rows : values.rows,
                                        .base = filter->base,
                                        .columns = shard_ints_of(indices.values, indices.type),
                                        .values = values.values};
    return context->device.kernels.filter.compact(&context->device, &filter->input, &filter->marks, &output);
}

/* `shape` has all but the number of entries, and its offsets are widened if they must be. */
static shard_status filter_into(const shard_filter *filter, const shard_rule *rule, shard_sparse *shape,
                                shard_storage *storage) {
    shard_device *device = &filter->context->device;
    const shard_filter_kernels *kernels = &device->kernels.filter;
    SHARD_CHECK(kernels->mark(device, &filter->input, rule, &filter->marks));
    SHARD_CHECK(shard_marks_total(device, &filter->marks, &shape->entries));
    if (shape->entries + shape->base > INT32_MAX) shape->offset_type = SHARD_I64;
    shard_ints offsets;
    shard_filter_output output = {.capacity = shape->entries, .base = shape->base};
    SHARD_CHECK(shard_ints_alloc(device, filter->rows + 1, shape->offset_type == SHARD_I64, &storage->outer, &offsets));
    SHARD_CHECK(
        shard_ints_alloc(device, shape->entries, shape->index_type == SHARD_I64, &storage->indices, &output.columns));
    SHARD_CHECK(shard_buffer_alloc(device, shape->entries, shard_type_size(shape->type), &storage->values));
    output.values = storage->values.data;
    SHARD_CHECK(kernels->offsets(device, &filter->input, &filter->marks, shape->base, offsets, NULL));
    return kernels->compact(device, &filter->input, &filter->marks, &output);
}

static shard_status filter_once(shard_context *context, shard_matrix *matrix, const shard_dense *dense,
                                const shard_rule *rule, shard_sparse shape, shard_matrix **out) {
    *out = NULL;
    shard_status status = SHARD_OK;
    shard_filter filter;
    shard_storage storage = {0};
    const shard_order order = !matrix || matrix->order == SHARD_ORDER_STRICT ? SHARD_ORDER_STRICT : SHARD_ORDER_UNKNOWN;
    SHARD_TRY(open_filter(context, matrix, dense, shape.base, &filter));
    SHARD_TRY(filter_into(&filter, rule, &shape, &storage));
    status = shard_matrix_adopt(context, &shape, order, &storage, out);
done:
    shard_storage_free(&storage);
    close_filter(&filter);
    return status;
}

shard_status shard_matrix_filter(shard_matrix *a, const shard_rule *rule, shard_matrix **out) {
    return filter_once(a->context, a, NULL, rule, a->arrays, out);
}

shard_status shard_dense_filter(shard_context *context, const shard_dense *a, const shard_rule *rule,
                                shard_matrix **out) {
    shard_sparse shape = shard_sparse_of(SHARD_CSR, a->type, a->rows, a->cols, 0, NULL, NULL, NULL);
    shape.offset_type = shape.index_type = shard_index_type_for(a->rows > a->cols ? a->rows : a->cols);
    return filter_once(context, NULL, a, rule, shape, out);
}
