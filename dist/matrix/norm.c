/* Dot products and norms. */
#include "dist/comm/arguments.h"
#include "properties.h"
#include "src/matrix/staging.h"

#include <shard/dist_vector.h>

static shard_status take_operand(const char *caller, const char *name, const shard_layout *layout, const shard_dense *x,
                                 shard_type type, shard_staged *out) {
    SHARD_CHECK(shard_check_value_type(caller, name, x->type));
    SHARD_CHECK(
        shard_check_vector(caller, name, shard_context_holding(layout->comm->context, x), x, type, layout->count));
    return shard_stage(layout->comm->device, x, true, out);
}

static shard_status dot_product(shard_comm *comm, shard_status status, const shard_dense *x, const shard_dense *y,
                                shard_scalar *dot) {
    shard_device *device = comm->device;
    shard_buffer sum = {0};
    if (status == SHARD_OK) status = shard_buffer_alloc(device, 1, sizeof *dot, &sum);
    const shard_step step = {.kind = SHARD_STEP_DOT, .out = sum.data, .x = x->values, .y = y->values};
    if (status == SHARD_OK)
        status = device->kernels.vector.pass(device, &(shard_vector_shape){x->type, x->rows, NULL}, &step, 1);
    if (status == SHARD_OK) status = shard_copy_out(device, SHARD_MEMORY_HOST, dot, sum.data, sizeof *dot);
    shard_buffer_free(&sum);
    return shard_sum_on_host(comm, status, dot);
}

shard_status shard_dist_dot(shard_layout *layout, shard_dense x, shard_dense y, double *dot) {
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "x=%p, y=%p", x.values, y.values);
    shard_scalar sum = {0};
    shard_staged left = {0}, right = {0};
    shard_status status = shard_check_present(__func__, "dot", dot);
    if (status == SHARD_OK) status = take_operand(__func__, "x", layout, &x, x.type, &left);
    if (status == SHARD_OK) status = take_operand(__func__, "y", layout, &y, x.type, &right);
    status = shard_first_failure(dot_product(layout->comm, status, &left.on_backend, &right.on_backend, &sum), status);
    shard_staged_free(&left);
    shard_staged_free(&right);
    SHARD_CHECK(status);
    dot[0] = sum.re;
    if (shard_is_complex(x.type)) dot[1] = sum.im;
    return SHARD_OK;
}

/* Over all ranks, of the elements divided by `unit`. */
static shard_status measure(shard_comm *comm, shard_status status, const shard_dense *x, double unit,
                            shard_moduli *all) {
    if (status == SHARD_OK) status = comm->device->kernels.norm.measure(comm->device, x, unit, all);
    shard_scalar sums = {all->sum, all->squares};
    SHARD_CHECK(shard_sum_on_host(comm, status, &sums));
    all->sum = sums.re;
    all->squares = sums.im;
    return shard_mpi(MPI_Allreduce(MPI_IN_PLACE, &all->largest, 1, MPI_DOUBLE, MPI_MAX, comm->mpi));
}

shard_status shard_dist_largest(const shard_layout *layout, shard_status status, shard_type type, const void *x,
                                double *largest) {
    const shard_dense vector = shard_dense_vector(type, layout->count, x);
    shard_moduli all = {0};
    SHARD_CHECK(measure(layout->comm, status, &vector, 1, &all));
    *largest = isnan(all.sum) ? all.sum : all.largest;
    return SHARD_OK;
}

shard_status shard_dist_norm(shard_layout *layout, shard_norm kind, shard_dense x, double *norm) {
    SHARD_REQUIRE_POINTER(layout);
    shard_comm *comm = layout->comm;
    SHARD_TRACE(comm->context, "kind=%d, x=%p", kind, x.values);
    shard_moduli all = {0};
    shard_staged staged = {0};
    shard_status status = shard_check_present(__func__, "norm", norm);
    if (status == SHARD_OK) status = shard_check_choice(__func__, "kind", kind, SHARD_NORM_MAX);
    if (status == SHARD_OK) status = take_operand(__func__, "x", layout, &x, x.type, &staged);
    SHARD_TRY(shard_first_failure(measure(comm, status, &staged.on_backend, 1, &all), status));
    double norms[] = {[SHARD_NORM_2] = sqrt(all.squares), [SHARD_NORM_1] = all.sum, [SHARD_NORM_MAX] = all.largest};
    /* Decided by the values alone, so that all ranks take the second pass together. */
    const double unit = all.largest;
    if ((unit > 1e140 && unit <= DBL_MAX) || (unit > 0 && unit < 1e-140)) {
        SHARD_TRY(measure(comm, SHARD_OK, &staged.on_backend, unit, &all));
        norms[SHARD_NORM_2] = unit * sqrt(all.squares);
    }
    *norm = isnan(all.sum) ? all.sum : norms[kind];
done:
    shard_staged_free(&staged);
    return status;
}
