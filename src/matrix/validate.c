#include "checks.h"

#include <inttypes.h>

static shard_status check_types(const char *caller, const shard_sparse *arrays) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, arrays->type, shard_type_size(arrays->type) > 0,
                     "is out of range, got %d", (int)arrays->type);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, arrays->type,
                     arrays->type != SHARD_I32 && arrays->type != SHARD_I64, "is %s, which a matrix cannot hold",
                     shard_type_name(arrays->type));
    const int64_t longest_side = arrays->rows > arrays->cols ? arrays->rows : arrays->cols;
    SHARD_CHECK(shard_check_index_type(caller, "arrays->index_type", arrays->index_type, longest_side));
    if (arrays->format == SHARD_COO) return SHARD_OK;
    SHARD_CHECK(
        shard_check_index_type(caller, "arrays->offset_type", arrays->offset_type, arrays->entries + arrays->base));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, arrays->offset_type,
                     arrays->offset_type == SHARD_I64 || arrays->index_type == SHARD_I32,
                     "must be i64 when the indices are");
    return SHARD_OK;
}

static shard_status check_size(const char *caller, const char *name, int64_t size, int64_t least) {
    if (size >= least && size <= SHARD_MAX_SIZE) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "must be from %" PRId64 " to %" PRId64 ", got %" PRId64,
                              least, SHARD_MAX_SIZE, size);
}

static shard_status check_sizes(const char *caller, const shard_sparse *arrays) {
    SHARD_CHECK(check_size(caller, "arrays->rows", arrays->rows, 0));
    SHARD_CHECK(check_size(caller, "arrays->cols", arrays->cols, 0));
    SHARD_CHECK(check_size(caller, "arrays->entries", arrays->entries, 0));
    if (arrays->format == SHARD_SELL) SHARD_CHECK(check_size(caller, "arrays->slice_height", arrays->slice_height, 1));
    SHARD_CHECK(check_size(caller, "arrays->batch_count", arrays->batch_count, 1));
    return check_size(caller, "arrays->batch_stride", arrays->batch_stride, 0);
}

shard_status shard_check_sparse(const char *caller, const shard_context *context, const shard_sparse *arrays,
                                shard_memory where, bool with_values) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, context, context != NULL, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, arrays, arrays != NULL, "is NULL");
    shard_log(context, SHARD_LOG_TRACE,
              "%s(format=%d, rows=%" PRId64 ", cols=%" PRId64 ", entries=%" PRId64 ", type=%s, base=%d)", caller,
              arrays->format, arrays->rows, arrays->cols, arrays->entries, shard_type_name(arrays->type), arrays->base);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, arrays->format, (unsigned)arrays->format <= SHARD_SELL,
                     "is out of range, got %d", (int)arrays->format);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, arrays->base, arrays->base == 0 || arrays->base == 1,
                     "must be 0 or 1, got %d", arrays->base);
    SHARD_CHECK(check_sizes(caller, arrays));
    SHARD_CHECK(check_types(caller, arrays));
    int64_t span = 0;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, arrays->batch_stride,
                     shard_find_span(arrays->entries, arrays->batch_count, arrays->batch_stride, arrays->type, &span),
                     "makes the batch larger than any memory");

    const shard_context *reader = where == SHARD_MEMORY_BACKEND ? context : NULL;
    const int64_t entries = arrays->entries;
    if (arrays->format == SHARD_COO)
        SHARD_CHECK(
            shard_check_array(caller, "arrays->coo_rows", reader, arrays->coo_rows, entries, arrays->index_type));
    else if (arrays->offsets || entries > 0 || shard_sparse_segments(arrays) > 0)
        SHARD_CHECK(shard_check_array(caller, "arrays->offsets", reader, arrays->offsets, 1, arrays->offset_type));
    SHARD_CHECK(shard_check_array(caller, "arrays->indices", reader, arrays->indices, entries, arrays->index_type));
    return shard_check_array(caller, "arrays->values", reader, arrays->values, with_values ? span : 0, arrays->type);
}

static const char *row_word(const shard_sparse *a) { return a->format == SHARD_CSC ? "column" : "row"; }

static shard_status refuse_offsets(const char *caller, shard_device *device, const shard_sparse *a, int64_t segment,
                                   int64_t row) {
    const shard_ints offsets = shard_ints_of(a->offsets, a->offset_type);
    int64_t begin = 0, end = 0;
    SHARD_CHECK(shard_ints_read(device, offsets, segment, &begin));
    SHARD_CHECK(shard_ints_read(device, offsets, segment + (shard_sparse_segments(a) > 0), &end));
    return SHARD_FAIL(SHARD_ERR_PATTERN,
                      "%s: %s %" PRId64 " has offsets %" PRId64 " to %" PRId64
                      ", but the offsets must rise from %d to %" PRId64 "%s",
                      caller, row_word(a), row, begin, end, a->base, a->entries + a->base,
                      a->format == SHARD_SELL ? " in multiples of the slice height" : "");
}

static shard_status refuse_index(const char *caller, const shard_sparse *a, int64_t row) {
    return SHARD_FAIL(SHARD_ERR_PATTERN,
                      "%s: %s %" PRId64 " has an index outside the %" PRId64 " x %" PRId64 " matrix with base %d",
                      caller, a->format == SHARD_COO ? "entry" : row_word(a), row, a->rows, a->cols, a->base);
}

static shard_status find_faults(shard_device *device, const shard_sparse *a, shard_faults *faults) {
    const shard_pattern_kernels *kernels = &device->kernels.pattern;
    if (a->format == SHARD_COO) {
        const shard_triplets triplets = shard_sparse_triplets(a);
        return kernels->check_triplets(device, &triplets, faults);
    }
    if (a->format == SHARD_SELL) {
        const shard_sell_view slices = shard_sparse_slices(a);
        return kernels->check_slices(device, &slices, faults);
    }
    const shard_csr_view view = shard_sparse_view(a);
    return kernels->check_rows(device, &view, faults);
}

shard_status shard_check_pattern(const char *caller, shard_device *device, const shard_sparse *a, shard_order *order,
                                 int64_t *first_bad_row) {
    *order = SHARD_ORDER_UNSORTED;
    *first_bad_row = -1;
    if (a->format != SHARD_COO && a->offsets) {
        const int64_t height = a->format == SHARD_SELL ? a->slice_height : 1;
        int64_t segment = SHARD_NO_FAULT;
        SHARD_CHECK(device->kernels.pattern.check_offsets(device, shard_sparse_segments(a),
                                                          shard_ints_of(a->offsets, a->offset_type), a->base,
                                                          a->entries, height, &segment));
        if (segment != SHARD_NO_FAULT) {
            *first_bad_row = segment * height + a->base;
            return refuse_offsets(caller, device, a, segment, *first_bad_row);
        }
    }
    shard_faults faults = {SHARD_NO_FAULT, SHARD_NO_FAULT, SHARD_NO_FAULT};
    if (a->entries > 0) SHARD_CHECK(find_faults(device, a, &faults));
    if (faults.outside != SHARD_NO_FAULT) {
        *first_bad_row = faults.outside + a->base;
        return refuse_index(caller, a, *first_bad_row);
    }
    if (a->format != SHARD_SELL && faults.descent == SHARD_NO_FAULT)
        *order = faults.repeated == SHARD_NO_FAULT ? SHARD_ORDER_STRICT : SHARD_ORDER_SORTED;
    return SHARD_OK;
}

shard_status shard_sparse_validate(shard_context *context, const shard_sparse *arrays, shard_pattern_report *report) {
    SHARD_CHECK(shard_check_sparse(__func__, context, arrays, SHARD_MEMORY_BACKEND, false));
    shard_order order = SHARD_ORDER_UNKNOWN;
    int64_t row = -1;
    const shard_status status = shard_check_pattern(__func__, &context->device, arrays, &order, &row);
    if (report && (status == SHARD_OK || status == SHARD_ERR_PATTERN))
        *report = (shard_pattern_report){row, order >= SHARD_ORDER_SORTED, order == SHARD_ORDER_STRICT};
    return status;
}
