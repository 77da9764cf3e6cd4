#include "pattern.h"

#include <inttypes.h>

void shard_pattern_free(shard_pattern *pattern) {
    shard_buffer_free(&pattern->offsets);
    shard_buffer_free(&pattern->columns);
    shard_buffer_free(&pattern->source);
    *pattern = (shard_pattern){0};
}

static shard_status allocate(shard_device *device, int64_t rows, int64_t cols, int64_t entries, shard_pattern *pattern,
                             shard_pattern_arrays *arrays) {
    const bool wide_columns = rows > INT32_MAX || cols > INT32_MAX, wide = wide_columns || entries > INT32_MAX;
    SHARD_CHECK(shard_ints_alloc(device, rows + 1, wide, &pattern->offsets, &arrays->offsets));
    SHARD_CHECK(shard_ints_alloc(device, entries, wide_columns, &pattern->columns, &arrays->columns));
    SHARD_CHECK(shard_ints_alloc(device, entries, wide, &pattern->source, &arrays->source));
    pattern->view = (shard_csr_view){.rows = rows,
                                     .cols = cols,
                                     .entries = entries,
                                     .offsets = arrays->offsets,
                                     .columns = arrays->columns,
                                     .source = arrays->source};
    return SHARD_OK;
}

shard_status shard_pattern_transpose(shard_device *device, const shard_csr_view *a, shard_pattern *out) {
    *out = (shard_pattern){0};
    shard_pattern_arrays arrays;
    shard_status status = allocate(device, a->cols, a->rows, a->entries, out, &arrays);
    if (status == SHARD_OK) status = device->kernels.pattern.transpose(device, a, &arrays);
    if (status != SHARD_OK) shard_pattern_free(out);
    return status;
}

shard_status shard_pattern_group(shard_device *device, const shard_triplets *triplets, shard_pattern *out) {
    *out = (shard_pattern){0};
    shard_pattern_arrays arrays;
    shard_status status = allocate(device, triplets->rows, triplets->cols, triplets->entries, out, &arrays);
    if (status == SHARD_OK) status = device->kernels.pattern.group(device, triplets, &arrays);
    if (status != SHARD_OK) shard_pattern_free(out);
    return status;
}

static shard_status group_either_way(shard_device *device, const shard_triplets *a, bool transposed,
                                     shard_pattern *out) {
    const shard_triplets swapped = {a->cols, a->rows, a->entries, a->columns, a->row_indices, a->base};
    return shard_pattern_group(device, transposed ? &swapped : a, out);
}

static shard_status sort_rows(shard_device *device, const shard_csr_view *a, shard_pattern *out) {
    shard_status status = SHARD_OK;
    shard_buffer rows = {0};
    shard_triplets triplets = {a->rows, a->cols, a->entries, {0}, a->columns, a->base};
    SHARD_TRY(shard_ints_alloc(device, a->entries, a->rows > INT32_MAX, &rows, &triplets.row_indices));
    SHARD_TRY(device->kernels.pattern.expand(device, a, a->base, triplets.row_indices));
    status = shard_pattern_group(device, &triplets, out);
done:
    shard_buffer_free(&rows);
    return status;
}

/* Padding is gathered in one more row, which is then left out. */
static shard_status unslice(shard_device *device, const shard_sell_view *a, bool transposed, shard_pattern *out) {
    shard_status status = SHARD_OK;
    shard_buffer rows = {0}, columns = {0};
    shard_triplets triplets = {.rows = a->rows + 1, .cols = a->cols + 1, .entries = a->slots};
    SHARD_TRY(shard_ints_alloc(device, a->slots, a->columns.wide, &rows, &triplets.row_indices));
    SHARD_TRY(shard_ints_alloc(device, a->slots, a->columns.wide, &columns, &triplets.columns));
    SHARD_TRY(device->kernels.pattern.unslice(device, a, triplets.row_indices, triplets.columns));
    SHARD_TRY(group_either_way(device, &triplets, transposed, out));
    out->view.rows--;
    out->view.cols--;
    status = shard_ints_read(device, out->view.offsets, out->view.rows, &out->view.entries);
done:
    shard_buffer_free(&rows);
    shard_buffer_free(&columns);
    return status;
}

/* Triplets that are in order lack only their offsets. */
static shard_status compress(shard_device *device, const shard_triplets *a, shard_pattern *out) {
    shard_csr_view *view = &out->view;
    *view = (shard_csr_view){
        .rows = a->rows, .cols = a->cols, .entries = a->entries, .columns = a->columns, .base = a->base};
    const bool wide = a->columns.wide || a->entries + a->base > INT32_MAX;
    SHARD_CHECK(shard_ints_alloc(device, a->rows + 1, wide, &out->offsets, &view->offsets));
    return device->kernels.pattern.compress(device, a, view->offsets);
}

static bool is_stored_by_rows(const shard_sparse *a, bool transposed) {
    return a->format == (transposed ? SHARD_CSC : SHARD_CSR);
}

static shard_status build(shard_matrix *matrix, bool transposed, shard_pattern *out) {
    shard_device *device = &matrix->context->device;
    const shard_sparse *a = &matrix->arrays;
    if (a->format == SHARD_SELL) {
        const shard_sell_view slices = shard_sparse_slices(a);
        return unslice(device, &slices, transposed, out);
    }
    if (a->format == SHARD_COO) {
        const shard_triplets triplets = shard_sparse_triplets(a);
        if (!transposed && matrix->order >= SHARD_ORDER_SORTED) return compress(device, &triplets, out);
        return group_either_way(device, &triplets, transposed, out);
    }
    const shard_csr_view view = shard_sparse_view(a);
    return (is_stored_by_rows(a, transposed) ? sort_rows : shard_pattern_transpose)(device, &view, out);
}

shard_status shard_rows_open(shard_matrix *matrix, shard_op op, bool sorted, shard_rows *rows) {
    *rows = (shard_rows){0};
    const bool transposed = op != SHARD_OP_NONE;
    bool built = !is_stored_by_rows(&matrix->arrays, transposed);
    if (!built && sorted) {
        shard_order order = SHARD_ORDER_UNKNOWN;
        SHARD_CHECK(shard_matrix_order(matrix, &order));
        built = order == SHARD_ORDER_UNSORTED;
    }
    shard_csr_view view = shard_matrix_view(matrix);
    if (built) {
        shard_pattern *pattern = &matrix->patterns[transposed].pattern;
        const shard_status status = matrix->patterns[transposed].users ? SHARD_OK : build(matrix, transposed, pattern);
        if (status != SHARD_OK) {
            shard_pattern_free(pattern);
            return status;
        }
        matrix->patterns[transposed].users++;
        view = pattern->view;
        view.type = matrix->arrays.type;
        view.values = matrix->arrays.values;
    }
    view.conjugate = op == SHARD_OP_CONJUGATE_TRANSPOSE && shard_is_complex(view.type);
    *rows = (shard_rows){view, shard_matrix_retain(matrix), transposed, built};
    return SHARD_OK;
}

void shard_rows_close(shard_rows *rows) {
    shard_matrix *matrix = rows->matrix;
    if (rows->built && --matrix->patterns[rows->transposed].users == 0)
        shard_pattern_free(&matrix->patterns[rows->transposed].pattern);
    shard_matrix_destroy(matrix);
    *rows = (shard_rows){0};
}

shard_status shard_rows_refuse_repeats(const char *caller, const shard_rows *rows) {
    shard_device *device = &rows->matrix->context->device;
    if (rows->matrix->order == SHARD_ORDER_STRICT) return SHARD_OK;
    shard_faults faults;
    SHARD_CHECK(device->kernels.pattern.check_rows(device, &rows->view, &faults));
    if (faults.repeated == SHARD_NO_FAULT) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_PATTERN,
                      "%s: %s %" PRId64 " holds one position twice; shard_matrix_sum_duplicates() adds such entries",
                      caller, rows->transposed ? "column" : "row", faults.repeated + rows->matrix->arrays.base);
}
