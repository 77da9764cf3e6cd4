/* Every conversion reads its input as sorted rows, changes the values if it must, and writes the rows out. */
#include "filter.h"
#include "src/matrix/checks.h"
#include "src/matrix/pattern.h"

#include <inttypes.h>
#include <shard/convert.h>

/* Sorted rows on their way to another form. It starts as {0}. */
typedef struct {
    shard_device *device;
    shard_csr_view view;
    shard_order order;
    shard_rows rows;
    shard_assembly merged;
    shard_buffer values; /* if its data is not NULL, the view's values, in the order of its entries */
} draft;

static void draft_free(draft *d) {
    shard_buffer_free(&d->values);
    shard_assembly_free(&d->merged);
    shard_rows_close(&d->rows);
}

static void replace_values(draft *d, shard_type type, shard_buffer values) {
    shard_buffer_free(&d->values);
    d->values = values;
    d->view.type = type;
    d->view.values = values.data;
    d->view.source = (shard_ints){0};
}

static shard_status sum_duplicates(const char *caller, draft *d) {
    const shard_csr_view *a = &d->rows.view;
    d->order = SHARD_ORDER_STRICT;
    SHARD_CHECK(shard_assembly_of_sorted(d->device, a, &d->merged));
    if (!d->merged.starts.data) return SHARD_OK;
    if (!shard_is_value_type(a->type))
        return SHARD_BAD_ARGUMENT(caller, "a", SHARD_ERR_UNSUPPORTED, "repeats a position, and %s cannot be summed",
                                  shard_type_name(a->type));
    d->view = d->merged.pattern.view;
    shard_buffer sums = {0};
    SHARD_CHECK(shard_buffer_alloc(d->device, d->view.entries, shard_type_size(a->type), &sums));
    replace_values(d, a->type, sums);
    return shard_assembly_sum(d->device, &d->merged, a->type, a->values, sums.data);
}

static shard_status draft_open(const char *caller, shard_matrix *a, bool transposed, bool summed, draft *d) {
    d->device = &a->context->device;
    SHARD_CHECK(shard_rows_open(a, transposed ? SHARD_OP_TRANSPOSE : SHARD_OP_NONE, true, &d->rows));
    d->view = d->rows.view;
    d->order = a->order == SHARD_ORDER_STRICT ? SHARD_ORDER_STRICT : SHARD_ORDER_UNKNOWN;
    return summed && d->order != SHARD_ORDER_STRICT ? sum_duplicates(caller, d) : SHARD_OK;
}

/* Gives the draft values of its own. */
static shard_status gather_values(draft *d) {
    if (d->values.data) return SHARD_OK;
    const shard_csr_view before = d->view;
    shard_buffer values = {0};
    SHARD_CHECK(shard_buffer_alloc(d->device, before.entries, shard_type_size(before.type), &values));
    replace_values(d, before.type, values);
    return shard_pick(d->device, before.entries, shard_type_size(before.type), before.source, before.values,
                      values.data);
}

static shard_status change_type(draft *d, shard_type type) {
    if (d->view.type == type) return SHARD_OK;
    if (d->view.source.data) SHARD_CHECK(gather_values(d));
    shard_buffer values = {0};
    SHARD_CHECK(shard_buffer_alloc(d->device, d->view.entries, shard_type_size(type), &values));
    const shard_status status =
        d->device->kernels.array.convert(d->device, d->view.entries, d->view.type, d->view.values, type, values.data);
    replace_values(d, type, values);
    return status;
}

/* Chooses the index types, once the number of entries is known. `shape` starts with the input's. */
static shard_status choose_index_types(const char *caller, const shard_convert_options *options, shard_sparse *shape) {
    const int64_t longest_side = shape->rows > shape->cols ? shape->rows : shape->cols;
    if (options->offset_type == SHARD_I32 && longest_side <= INT32_MAX && shape->format != SHARD_COO)
        shape->index_type = SHARD_I32;
    if (options->index_type != SHARD_TYPE_AUTO) shape->index_type = options->index_type;
    SHARD_CHECK(shard_check_index_type(caller, "options->index_type", shape->index_type, longest_side));
    if (shape->format == SHARD_COO) return SHARD_OK;
    const int64_t last_offset = shape->entries + shape->base;
    if (last_offset > INT32_MAX || shape->index_type == SHARD_I64) shape->offset_type = SHARD_I64;
    if (options->offset_type != SHARD_TYPE_AUTO) shape->offset_type = options->offset_type;
    SHARD_CHECK(shard_check_index_type(caller, "options->offset_type", shape->offset_type, last_offset));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, options->offset_type,
                     shape->offset_type == SHARD_I64 || shape->index_type == SHARD_I32,
                     "must be i64 when the indices are");
    return SHARD_OK;
}

static shard_status write_rows(const char *caller, draft *d, const shard_convert_options *options, shard_sparse *shape,
                               shard_storage *to) {
    shard_device *device = d->device;
    const shard_csr_view *a = &d->view;
    const int shift = shape->base - a->base;
    shape->entries = a->entries;
    SHARD_CHECK(choose_index_types(caller, options, shape));
    if (shape->format == SHARD_COO) {
        shard_ints rows;
        SHARD_CHECK(shard_ints_alloc(device, a->entries, shape->index_type == SHARD_I64, &to->outer, &rows));
        SHARD_CHECK(device->kernels.pattern.expand(device, a, shape->base, rows));
    } else {
        SHARD_CHECK(shard_ints_copy(device, a->rows + 1, a->offsets, shift, shape->offset_type, &to->outer));
    }
    SHARD_CHECK(shard_ints_copy(device, a->entries, a->columns, shift, shape->index_type, &to->indices));
    SHARD_CHECK(gather_values(d));
    to->values = d->values;
    d->values = (shard_buffer){0};
    return SHARD_OK;
}

static shard_status write_slices(const char *caller, const draft *d, const shard_convert_options *options,
                                 shard_sparse *shape, shard_storage *to) {
    shard_device *device = d->device;
    shard_status status = SHARD_OK;
    shard_buffer sizes = {0};
    shard_ints offsets;
    const int64_t slices = shard_sparse_segments(shape);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, options->slice_height,
                     d->view.entries <= SHARD_MAX_SIZE / shape->slice_height, "could pad the matrix past any memory");
    SHARD_TRY(shard_ints_alloc(device, slices + 1, true, &sizes, &offsets));
    SHARD_TRY(device->kernels.pattern.measure_slices(device, &d->view, shape->slice_height, sizes.data));
    SHARD_TRY(device->kernels.array.scan(device, slices, 0, offsets));
    SHARD_TRY(shard_ints_read(device, offsets, slices, &shape->entries));
    SHARD_TRY(choose_index_types(caller, options, shape));
    SHARD_TRY(shard_ints_copy(device, slices + 1, offsets, shape->base, shape->offset_type, &to->outer));
    SHARD_TRY(shard_buffer_alloc(device, shape->entries, shard_type_size(shape->index_type), &to->indices));
    SHARD_TRY(shard_buffer_alloc(device, shape->entries, shard_type_size(shape->type), &to->values));
    shape->offsets = to->outer.data;
    shape->indices = to->indices.data;
    shape->values = to->values.data;
    const shard_sell_view out = shard_sparse_slices(shape);
    status = device->kernels.pattern.slice(device, &d->view, &out);
done:
    shard_buffer_free(&sizes);
    return status;
}

/* The options are checked, and their base and value type resolved. */
static shard_status convert(const char *caller, shard_matrix *a, shard_format format,
                            const shard_convert_options *options, shard_matrix **out) {
    shard_sparse shape = {.format = format,
                          .rows = options->transpose ? a->arrays.cols : a->arrays.rows,
                          .cols = options->transpose ? a->arrays.rows : a->arrays.cols,
                          .type = options->type,
                          .offset_type = a->arrays.offset_type,
                          .index_type = a->arrays.index_type,
                          .base = options->base,
                          .slice_height = format == SHARD_SELL ? options->slice_height : 0,
                          .batch_count = 1};
    shard_status status = SHARD_OK;
    draft d = {0};
    shard_storage storage = {0};
    SHARD_TRY(draft_open(caller, a, options->transpose != (format == SHARD_CSC), options->sum_duplicates, &d));
    SHARD_TRY(change_type(&d, shape.type));
    if (format == SHARD_SELL) SHARD_TRY(write_slices(caller, &d, options, &shape, &storage));
    else SHARD_TRY(write_rows(caller, &d, options, &shape, &storage));
    SHARD_TRY(d.device->kernels.runtime.wait(d.device));
    status = shard_matrix_adopt(a->context, &shape, d.order, &storage, out);
done:
    shard_storage_free(&storage);
    draft_free(&d);
    return status;
}

void shard_convert_options_init(shard_convert_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_convert_options, reserved);
    static const shard_convert_options defaults = {.base = -1,
                                                   .type = SHARD_TYPE_AUTO,
                                                   .offset_type = SHARD_TYPE_AUTO,
                                                   .index_type = SHARD_TYPE_AUTO,
                                                   .slice_height = 32};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

static shard_status take_options(const char *caller, shard_format format, shard_type type, int base,
                                 const shard_convert_options *given, shard_convert_options *options) {
    *options = shard_convert_defaults();
    SHARD_CHECK(shard_take_options(caller, given, options));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, format, (unsigned)format <= SHARD_SELL, "is out of range, got %d",
                     (int)format);
    if (options->base == -1) options->base = base;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options->base, options->base == 0 || options->base == 1,
                     "must be 0, 1 or -1, got %d", options->base);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, options->slice_height, format != SHARD_SELL || options->slice_height >= 1,
                     "must be 1 or more, got %" PRId64, options->slice_height);
    SHARD_CHECK(shard_take_type(caller, "options->type", type, &options->type));
    const shard_type to = options->type;
    const bool converts =
        shard_is_value_type(type) && shard_is_value_type(to) && (shard_is_complex(to) || !shard_is_complex(type));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, options->type, to == type || converts,
                     "is %s, which %s does not convert to", shard_type_name(to), shard_type_name(type));
    return SHARD_OK;
}

static shard_status convert_checked(const char *caller, shard_matrix *a, shard_format format,
                                    const shard_convert_options *options, shard_matrix **out) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    *out = NULL;
    SHARD_CHECK(shard_check_single(caller, a));
    shard_log(a->context, SHARD_LOG_TRACE, "%s(a=%p, format=%d)", caller, (void *)a, format);
    shard_convert_options taken;
    SHARD_CHECK(take_options(caller, format, a->arrays.type, a->arrays.base, options, &taken));
    return convert(caller, a, format, &taken, out);
}

shard_status shard_matrix_convert(shard_matrix *a, shard_format format, const shard_convert_options *options,
                                  shard_matrix **out) {
    return convert_checked(__func__, a, format, options, out);
}

static shard_status tidy(const char *caller, shard_matrix *a, bool summed, shard_matrix **out) {
    shard_convert_options options = shard_convert_defaults();
    options.sum_duplicates = summed;
    if (a) options.slice_height = a->arrays.slice_height;
    return convert_checked(caller, a, a ? a->arrays.format : SHARD_CSR, &options, out);
}

shard_status shard_matrix_sort(shard_matrix *a, shard_matrix **out) { return tidy(__func__, a, false, out); }

shard_status shard_matrix_sum_duplicates(shard_matrix *a, shard_matrix **out) { return tidy(__func__, a, true, out); }

shard_status shard_matrix_from_dense(shard_context *context, shard_dense a, shard_format format,
                                     const shard_convert_options *options, shard_matrix **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "rows=%" PRId64 ", cols=%" PRId64 ", format=%d", a.rows, a.cols, format);
    SHARD_CHECK(shard_check_dense(__func__, "a", context, &a));
    shard_convert_options taken;
    SHARD_CHECK(take_options(__func__, format, a.type, 0, options, &taken));
    const shard_rule nonzero = shard_rule_above(0);
    shard_matrix *csr = NULL;
    SHARD_CHECK(shard_dense_filter(context, &a, &nonzero, &csr));
    const shard_status status = convert(__func__, csr, format, &taken, out);
    shard_matrix_destroy(csr);
    return status;
}

shard_status shard_matrix_to_dense(shard_matrix *a, shard_dense out) {
    SHARD_CHECK(shard_check_single(__func__, a));
    SHARD_TRACE(a->context, "a=%p, out=%p, order=%d, ld=%" PRId64, (void *)a, out.values, out.order, out.ld);
    SHARD_CHECK(shard_check_any_dense(__func__, "out", a->context, &out));
    const shard_sparse *arrays = &a->arrays;
    SHARD_REQUIRE_IN(__func__, SHARD_ERR_UNSUPPORTED, out, out.type == arrays->type, "must hold %s, not %s",
                     shard_type_name(arrays->type), shard_type_name(out.type));
    SHARD_REQUIRE_SIZE(out, out.rows == arrays->rows && out.cols == arrays->cols,
                       "must be %" PRId64 " x %" PRId64 ", not %" PRId64 " x %" PRId64, arrays->rows, arrays->cols,
                       out.rows, out.cols);
    if (out.rows == 0 || out.cols == 0) return SHARD_OK;
    const bool transposed = arrays->format == SHARD_CSC;
    if (transposed) {
        const shard_dense_order other = out.order == SHARD_ROW_MAJOR ? SHARD_COLUMN_MAJOR : SHARD_ROW_MAJOR;
        out = shard_dense_matrix(out.type, other, out.cols, out.rows, out.ld, out.values);
    }
    shard_status status = SHARD_OK;
    draft d = {0};
    SHARD_TRY(draft_open(__func__, a, transposed, true, &d));
    SHARD_TRY(d.device->kernels.pattern.to_dense(d.device, &d.view, &out));
    status = d.device->kernels.runtime.wait(d.device);
done:
    draft_free(&d);
    return status;
}
