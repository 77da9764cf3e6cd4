/* Dot products and norms. */
#include "dist/comm/arguments.h"
#include "properties.h"
#include "vectors.h"

#include <shard/dist_vector.h>

shard_status shard_dist_dot(shard_layout *layout, shard_dense x, shard_dense y, double *dot) {
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "x=%p, y=%p", x.values, y.values);
    shard_device *device = layout->comm->device;
    shard_scalar sum = {0};
    shard_buffer share = {0};
    shard_staged left = {0}, right = {0};
    shard_status status = shard_check_present(__func__, "dot", dot);
    if (status == SHARD_OK) status = shard_stage_vector(__func__, "x", layout, x.type, &x, true, &left);
    if (status == SHARD_OK) status = shard_stage_vector(__func__, "y", layout, x.type, &y, true, &right);
    if (status == SHARD_OK) status = shard_buffer_alloc(device, 1, sizeof sum, &share);
    const shard_step step = {
        .kind = SHARD_STEP_DOT, .out = share.data, .x = left.on_backend.values, .y = right.on_backend.values};
    if (status == SHARD_OK) status = shard_run_step(layout, x.type, step);
    if (status == SHARD_OK) status = shard_copy_out(device, SHARD_MEMORY_HOST, &sum, share.data, sizeof sum);
    status = shard_first_failure(shard_sum_on_host(layout->comm, status, &sum), status);
    shard_buffer_free(&share);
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
    if (status == SHARD_OK) status = shard_stage_vector(__func__, "x", layout, x.type, &x, true, &staged);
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
