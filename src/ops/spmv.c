#include "plans.h"
#include "spmm.h"

#include <stdlib.h>

struct shard_spmv_plan {
    shard_matrix *matrix;
    shard_spmv_options options; /* with every type resolved */
    shard_product product;
    shard_rows rows;
    shard_spmv_analysis *analysis;
    bool from_slices;  /* multiplies straight from sliced-ELL arrays, and has no rows or analysis */
    bool from_columns; /* likewise, from the arrays of the transpose */
    shard_watcher watcher;
    shard_buffer interleaved; /* x of a product with several vectors */
};

static shard_device *device_of(const shard_spmv_plan *plan) { return &plan->matrix->context->device; }

static shard_status refresh(void *owner) {
    shard_spmv_plan *plan = owner;
    return device_of(plan)->kernels.spmv.refresh(device_of(plan), plan->analysis);
}

/* One thread reads a borrowed transpose several times faster in the order in which it is stored. */
static bool suits_columns(const shard_spmv_plan *plan) {
    const shard_device *device = device_of(plan);
    const shard_format by_columns = plan->options.op == SHARD_OP_NONE ? SHARD_CSC : SHARD_CSR;
    return device->kernels.spmv.multiply_transposed && device->threads == 1 && !plan->matrix->owned &&
           plan->matrix->arrays.format == by_columns && shard_type_size(plan->options.y_type) >= 4;
}

static shard_status analyse(shard_spmv_plan *plan) {
    shard_matrix *a = plan->matrix;
    shard_device *device = device_of(plan);
    plan->from_slices = a->arrays.format == SHARD_SELL && !a->owned && plan->options.op == SHARD_OP_NONE;
    plan->from_columns = suits_columns(plan);
    if (plan->from_slices || plan->from_columns) return SHARD_OK;
    SHARD_CHECK(shard_rows_open(a, plan->options.op, false, &plan->rows));
    const shard_repacking repacking = !a->owned || a->stays_plain ? SHARD_REPACK_NOTHING
                                      : plan->options.save_memory ? SHARD_REPACK_FOR_MEMORY
                                                                  : SHARD_REPACK_FOR_SPEED;
    SHARD_CHECK(device->kernels.spmv.analyse(device, &plan->rows.view, plan->product, repacking, &plan->analysis));
    plan->watcher = (shard_watcher){refresh, plan, NULL};
    shard_matrix_watch(a, &plan->watcher);
    return SHARD_OK;
}

static shard_status take_types(const char *caller, shard_type stored, shard_spmv_options *options,
                               shard_product *product) {
    SHARD_CHECK(shard_take_type(caller, "options->x_type", stored, &options->x_type));
    const shard_type x = options->x_type;
    SHARD_CHECK(shard_take_type(caller, "options->y_type", x == SHARD_I8 ? SHARD_I32 : x, &options->y_type));
    shard_type compute = stored;
    if (!shard_product_find(stored, x, options->y_type, product, &compute))
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s: there is no product of a matrix in %s with x in %s and y in %s",
                          caller, shard_type_name(stored), shard_type_name(x), shard_type_name(options->y_type));
    return shard_take_scalar_type(caller, compute, &options->scalar_type);
}

void shard_spmv_options_init(shard_spmv_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_spmv_options, reserved);
    static const shard_spmv_options defaults = {
        .op = SHARD_OP_NONE, .x_type = SHARD_TYPE_AUTO, .y_type = SHARD_TYPE_AUTO, .scalar_type = SHARD_TYPE_AUTO};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

shard_status shard_spmv_plan_create(shard_matrix *a, const shard_spmv_options *options, shard_spmv_plan **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_CHECK(shard_check_single(__func__, a));
    shard_spmv_options taken = shard_spmv_defaults();
    SHARD_CHECK(shard_take_options(__func__, options, &taken));
    options = &taken;
    SHARD_TRACE(a->context, "a=%p, op=%d, x_type=%d, y_type=%d, scalar_type=%d", (void *)a, options->op,
                options->x_type, options->y_type, options->scalar_type);
    SHARD_REQUIRE_ENUM(options->op, SHARD_OP_CONJUGATE_TRANSPOSE);
    shard_product product = SHARD_PRODUCT_COUNT;
    SHARD_CHECK(take_types(__func__, a->arrays.type, &taken, &product));

    shard_spmv_plan *plan = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(plan, 1));
    *plan = (shard_spmv_plan){.matrix = shard_matrix_retain(a), .options = taken, .product = product};
    const shard_status status = analyse(plan);
    if (status == SHARD_OK) *out = plan;
    else shard_spmv_plan_destroy(plan);
    return status;
}

void shard_spmv_plan_destroy(shard_spmv_plan *plan) {
    if (!plan) return;
    shard_matrix_unwatch(plan->matrix, &plan->watcher);
    device_of(plan)->kernels.spmv.destroy(device_of(plan), plan->analysis);
    shard_buffer_free(&plan->interleaved);
    shard_rows_close(&plan->rows);
    shard_matrix_destroy(plan->matrix);
    free(plan);
}

shard_status shard_spmv_run(shard_spmv_plan *plan, const shard_spmv_args *args) {
    shard_device *device = device_of(plan);
    if (plan->from_columns) {
        shard_csr_view stored = shard_matrix_view(plan->matrix);
        stored.conjugate = plan->options.op == SHARD_OP_CONJUGATE_TRANSPOSE && shard_is_complex(stored.type);
        return device->kernels.spmv.multiply_transposed(device, &stored, plan->product, args);
    }
    if (!plan->from_slices) return device->kernels.spmv.multiply(device, plan->analysis, args);
    const shard_sell_view slices = shard_sparse_slices(&plan->matrix->arrays);
    return device->kernels.spmv.multiply_sell(device, &slices, plan->product, args);
}

shard_status shard_spmv_add_to_targets(shard_spmv_plan *plan, const int32_t *targets, const shard_spmv_args *args,
                                       bool *done) {
    shard_device *device = device_of(plan);
    *done = false;
    if (!plan->analysis || !device->kernels.spmv.add_to_targets) return SHARD_OK;
    return device->kernels.spmv.add_to_targets(device, plan->analysis, targets, args, done);
}

shard_status shard_spmv(shard_spmv_plan *plan, const void *alpha, shard_dense x, const void *beta, shard_dense y) {
    SHARD_REQUIRE_POINTER(plan);
    const shard_context *context = plan->matrix->context;
    SHARD_TRACE(context, "plan=%p, alpha=%p, x=%p, beta=%p, y=%p", (void *)plan, alpha, x.values, beta, y.values);
    SHARD_REQUIRE_POINTER(alpha);
    SHARD_REQUIRE_POINTER(beta);
    const shard_sparse *a = &plan->matrix->arrays;
    const shard_spmv_options *options = &plan->options;
    const bool plain = options->op == SHARD_OP_NONE;
    SHARD_CHECK(shard_check_vector(__func__, "x", context, &x, options->x_type, plain ? a->cols : a->rows));
    SHARD_CHECK(shard_check_vector(__func__, "y", context, &y, options->y_type, plain ? a->rows : a->cols));
    SHARD_REQUIRE(y, !shard_vectors_overlap(&x, &y), "overlaps x");
    const shard_spmv_args args = {.alpha = shard_take_scalar(context, alpha, options->scalar_type),
                                  .beta = shard_take_scalar(context, beta, options->scalar_type),
                                  .x = x.values,
                                  .y = y.values};
    return shard_spmv_run(plan, &args);
}

shard_status shard_spmm(shard_spmv_plan *plan, const void *alpha, shard_dense x, const void *beta, shard_dense y) {
    SHARD_REQUIRE_POINTER(plan);
    const shard_context *context = plan->matrix->context;
    SHARD_TRACE(context, "plan=%p, alpha=%p, x=%p, beta=%p, y=%p", (void *)plan, alpha, x.values, beta, y.values);
    SHARD_REQUIRE_POINTER(alpha);
    SHARD_REQUIRE_POINTER(beta);
    const shard_sparse *a = &plan->matrix->arrays;
    const shard_spmv_options *options = &plan->options;
    const bool plain = options->op == SHARD_OP_NONE;
    SHARD_REQUIRE_IN(__func__, SHARD_ERR_UNSUPPORTED, plan, options->x_type == a->type && shard_is_value_type(a->type),
                     "must be for a matrix and vectors of one type, which is f32, f64, c32 or c64");
    SHARD_CHECK(
        shard_check_spmm(__func__, context, a->type, &x, plain ? a->cols : a->rows, &y, plain ? a->rows : a->cols));
    if (!plan->rows.matrix) SHARD_CHECK(shard_rows_open(plan->matrix, options->op, false, &plan->rows));
    shard_spmm_args args = {.alpha = shard_take_scalar(context, alpha, options->scalar_type),
                            .beta = shard_take_scalar(context, beta, options->scalar_type)};
    for (int64_t first = 0; first < x.cols; first += args.count) {
        shard_take_columns(&x, &y, first, &args);
        SHARD_CHECK(shard_interleave_x(device_of(plan), a->type, x.rows, &plan->interleaved, &args));
        SHARD_CHECK(device_of(plan)->kernels.spmm.multiply(device_of(plan), &plan->rows.view, &args));
    }
    return SHARD_OK;
}
