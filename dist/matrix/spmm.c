/* The product with several vectors, whose ghosts travel together. */
#include "src/ops/spmm.h"
#include "dist/comm/arguments.h"
#include "dist_matrix.h"

shard_status shard_dist_widen(shard_dist_matrix *a) {
    return a->wide_halo ? SHARD_OK
                        : shard_halo_widen(a->halo, SHARD_MOST_LANES * shard_type_size(a->type), &a->wide_halo);
}

static shard_status pack(const shard_dist_matrix *a, const shard_spmm_args *args) {
    shard_device *device = a->comm->device;
    shard_move_args move = {0,          args->count, a->type,
                            a->type,    args->x,     shard_lanes_at(shard_halo_outbox(a->wide_halo), args->count),
                            .factor = 1};
    move.index = shard_halo_picks(a->halo, &move.rows);
    return device->kernels.spmm.move(device, &move);
}

static shard_status add_boundary(const shard_dist_matrix *a, shard_spmm_args args) {
    const shard_csr_view boundary = shard_matrix_view(a->boundary.matrix);
    args.x = shard_lanes_at(shard_halo_ghosts(a->wide_halo), args.count);
    args.targets = a->boundary.targets.data;
    args.b = NULL;
    args.start = args.weights ? args.y.at[0] : NULL;
    args.beta = (shard_coefficient){.value.re = args.weights ? 0 : 1};
    return a->comm->device->kernels.spmm.multiply(a->comm->device, &boundary, &args);
}

shard_status shard_dist_multiply_many(shard_dist_matrix *a, shard_status status, shard_spmm_args args) {
    shard_device *device = a->comm->device;
    const shard_csr_view interior = shard_matrix_view(a->interior);
    const size_t bytes = shard_type_size(a->type);
    const bool exchanges = !shard_halo_is_idle(a->halo);
    SHARD_IN_PHASE(device, SHARD_PHASE_SPMV);
    SHARD_COUNT(SHARD_COUNT_BYTES, shard_csr_pass_bytes(a->type, a->rows->count, a->local_entries) +
                                       2 * (int64_t)bytes * a->rows->count * (args.count - 1));
    if (status == SHARD_OK) status = shard_interleave_x(device, a->type, a->columns->count, &a->interleaved, &args);
    if (exchanges)
        status = shard_halo_begin_packed(a->wide_halo, status == SHARD_OK ? pack(a, &args) : status,
                                         (size_t)shard_lanes_for(args.count) * bytes);
    if (status == SHARD_OK) status = device->kernels.spmm.multiply(device, &interior, &args);
    SHARD_CHECK(exchanges ? shard_halo_end(a->wide_halo, status) : status);
    return a->ghost_count > 0 ? add_boundary(a, args) : SHARD_OK;
}

shard_status shard_dist_spmm(shard_dist_matrix *a, const void *alpha, shard_dense x, const void *beta, shard_dense y) {
    SHARD_REQUIRE_POINTER(a);
    const shard_context *context = a->comm->context;
    SHARD_TRACE(context, "a=%p, x=%p, y=%p", (void *)a, x.values, y.values);
    shard_status status = shard_check_present(__func__, "alpha", alpha);
    if (status == SHARD_OK) status = shard_check_present(__func__, "beta", beta);
    if (status == SHARD_OK)
        status = shard_check_spmm(__func__, context, a->type, &x, a->columns->count, &y, a->rows->count);
    SHARD_CHECK(shard_agree_equal(a->comm, status, "the number of columns", (double)x.cols));
    SHARD_CHECK(shard_dist_widen(a));
    shard_spmm_args args = {.alpha = shard_take_scalar(context, alpha, a->type),
                            .beta = shard_take_scalar(context, beta, a->type)};
    for (int64_t first = 0; first < x.cols; first += args.count) {
        shard_take_columns(&x, &y, first, &args);
        status = shard_dist_multiply_many(a, status, args);
    }
    return shard_agree(a->comm, status);
}
