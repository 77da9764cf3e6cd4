/* Jacobi, and no preconditioner at all. A multiple of the identity changes no iterate of a Krylov method, so it is
 * applied only where it keeps squares of the matrix's entries in range. */
#include "preconditioner.h"

#include "src/matrix/matrix.h"

#include <shard/dist_vector.h>

typedef struct {
    shard_preconditioner base;
    shard_buffer values;
} diagonal_precond;

static void release(shard_preconditioner *self) { shard_buffer_free(&((diagonal_precond *)self)->values); }

static shard_status allocate(shard_preconditioner *base) {
    diagonal_precond *self = (diagonal_precond *)base;
    const shard_dist_matrix *a = base->matrix;
    const shard_status status =
        shard_buffer_alloc(a->comm->device, a->rows->count, shard_type_size(a->type), &self->values);
    base->op.diagonal = self->values.data;
    return shard_agree(a->comm, status);
}

static shard_status build_identity(shard_preconditioner *self, const shard_precond_request *request) {
    const shard_dist_matrix *a = request->matrix;
    double weight = 0;
    const shard_dense weights = shard_dense_vector(a->type, a->rows->count, request->weights);
    SHARD_CHECK(shard_dist_norm(a->rows, SHARD_NORM_MAX, weights, &weight));
    const double safe = shard_is_single(a->type) ? 1e6 : 1e40;
    if (!request->any_scale || weight == 0 || (weight >= 1 / safe && weight <= safe)) {
        self->op.traits |= SHARD_IDENTITY;
        return SHARD_OK;
    }
    SHARD_CHECK(allocate(self));
    const shard_step fill = {.kind = SHARD_STEP_SET, .out = (void *)self->op.diagonal, .a = {weight, NULL}};
    return shard_agree(a->comm, shard_run_step(a->rows, a->type, fill));
}

/* Collective. Whether a vector that is constant on each rank, unless `varies` there, is so over all. */
static shard_status find_constant(const shard_dist_matrix *a, shard_status status, const void *vector, bool varies,
                                  bool *constant) {
    double highest[] = {varies, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
    if (status == SHARD_OK && a->rows->count > 0) {
        shard_scalar stored = {0, 0};
        status = shard_copy_out(a->comm->device, SHARD_MEMORY_HOST, &stored, vector, shard_type_size(a->type));
        const shard_scalar first = shard_value_at(a->type, &stored, 0);
        highest[1] = first.re;
        highest[2] = -first.re;
        highest[3] = first.im;
        highest[4] = -first.im;
    }
    SHARD_CHECK(shard_allreduce(a->comm, status, highest, 5, MPI_DOUBLE, MPI_MAX));
    *constant = highest[0] == 0 && highest[1] == -highest[2] && highest[3] == -highest[4];
    return SHARD_OK;
}

static shard_status build_jacobi(shard_preconditioner *self, const shard_precond_request *request) {
    const shard_dist_matrix *a = request->matrix;
    shard_device *device = a->comm->device;
    SHARD_CHECK(allocate(self));
    const shard_row_job job = {.kind = SHARD_ROWS_INVERT_DIAGONAL,
                               .a = shard_matrix_view(a->interior),
                               .out = (void *)self->op.diagonal,
                               .weights = request->weights,
                               .positive = request->wants & SHARD_WANT_POSITIVE};
    uint32_t found = 0;
    bool constant = false;
    const shard_status status = device->kernels.rows.run(device, &job, &found);
    SHARD_CHECK(find_constant(a, status, job.out, found & SHARD_FOUND_VARYING_DIAGONAL, &constant));
    if (!constant || !request->any_scale) return SHARD_OK;
    release(self);
    return build_identity(self, request);
}

const shard_precond_kind shard_none_kind = {.name = "none",
                                            .traits = SHARD_LINEAR | SHARD_DEFINITE,
                                            .bytes = sizeof(diagonal_precond),
                                            .build = build_identity,
                                            .release = release};

const shard_precond_kind shard_jacobi_kind = {.name = "jacobi",
                                              .traits = SHARD_LINEAR | SHARD_DEFINITE,
                                              .heeds = SHARD_WANT_POSITIVE,
                                              .bytes = sizeof(diagonal_precond),
                                              .build = build_jacobi,
                                              .release = release};
