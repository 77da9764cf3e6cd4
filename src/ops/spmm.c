#include "spmm.h"

static shard_status check_operand(const char *caller, const char *name, const shard_context *context,
                                  const shard_dense *a, shard_type type, int64_t rows) {
    SHARD_CHECK(shard_check_dense(caller, name, context, a));
    if (a->type != type)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED, "must hold %s, as the matrix does, not %s",
                                  shard_type_name(type), shard_type_name(a->type));
    if (a->rows == rows) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "must have %lld rows, not %lld", (long long)rows,
                              (long long)a->rows);
}

static shard_dense by_runs(const shard_dense *a) {
    return a->order == SHARD_ROW_MAJOR ? shard_dense_batch(a->type, a->cols, a->rows, a->ld, a->values) : *a;
}

shard_status shard_check_spmm(const char *caller, const shard_context *context, shard_type type, const shard_dense *x,
                              int64_t x_rows, const shard_dense *y, int64_t y_rows) {
    SHARD_CHECK(check_operand(caller, "x", context, x, type, x_rows));
    SHARD_CHECK(check_operand(caller, "y", context, y, type, y_rows));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, y, y->cols == x->cols, "has %lld columns, and x has %lld",
                     (long long)y->cols, (long long)x->cols);
    const shard_dense x_runs = by_runs(x), y_runs = by_runs(y);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, y, !shard_vectors_overlap(&x_runs, &y_runs), "overlaps x");
    return SHARD_OK;
}

static shard_vector_set columns_of(const shard_dense *a, int64_t first, int count) {
    const bool by_rows = a->order == SHARD_ROW_MAJOR;
    const bool aligned = ((uintptr_t)a->values | (size_t)a->ld * shard_type_size(a->type)) % SHARD_LANE_ALIGNMENT == 0;
    shard_vector_set set = {.stride = by_rows ? a->ld : 1,
                            .interleaved = by_rows && aligned && count == shard_lanes_for(count)};
    for (int j = 0; a->values && j < count; j++)
        set.at[j] = shard_address_of(a->values, (first + j) * (by_rows ? 1 : a->ld), shard_type_size(a->type));
    return set;
}

void shard_take_columns(const shard_dense *x, const shard_dense *y, int64_t first, shard_spmm_args *args) {
    args->count = x->cols - first < SHARD_MOST_LANES ? (int)(x->cols - first) : SHARD_MOST_LANES;
    args->x = columns_of(x, first, args->count);
    args->y = columns_of(y, first, args->count);
}

shard_status shard_reserve_lanes(shard_device *device, shard_type type, int64_t rows, int count,
                                 shard_buffer *scratch) {
    const size_t row_bytes = (size_t)shard_lanes_for(count) * shard_type_size(type);
    return scratch->bytes < (size_t)rows * row_bytes ? shard_buffer_alloc(device, rows, row_bytes, scratch) : SHARD_OK;
}

shard_status shard_interleave_x(shard_device *device, shard_type type, int64_t rows, shard_buffer *scratch,
                                shard_spmm_args *args) {
    if (args->x.interleaved) return SHARD_OK;
    SHARD_CHECK(shard_reserve_lanes(device, type, rows, args->count, scratch));
    const shard_move_args move = {
        rows, args->count, type, type, args->x, shard_lanes_at(scratch->data, args->count), .factor = 1};
    args->x = move.to;
    return device->kernels.spmm.move(device, &move);
}
