/* The exact inverse of a triangular matrix, by the distributed triangular solve. */
#include "preconditioner.h"

typedef struct {
    shard_preconditioner base;
    shard_dist_sptrsv_plan *plan;
    int64_t length;
} triangular_precond;

static shard_status apply(shard_preconditioner *base, shard_status status, const void *x, void *y) {
    const triangular_precond *self = (triangular_precond *)base;
    const shard_sweep_args args = {{.value = {1, 0}}, 1, x, y, self->length, self->length};
    return shard_dist_sptrsv_run(self->plan, status, &args);
}

static void release(shard_preconditioner *base) { shard_dist_sptrsv_plan_destroy(((triangular_precond *)base)->plan); }

/* The plan follows the values by itself. */
static shard_status refresh(shard_preconditioner *base, const shard_precond_request *request) {
    (void)base, (void)request;
    return SHARD_OK;
}

static shard_status make(const shard_precond_request *request, shard_fill fill, shard_preconditioner **out) {
    shard_dist_matrix *a = request->matrix;
    const shard_preconditioner base = {.apply = apply, .refresh = refresh, .release = release};
    SHARD_CHECK(shard_preconditioner_create(a->comm, sizeof(triangular_precond), base, out));
    triangular_precond *self = (triangular_precond *)*out;
    self->length = a->rows->count;
    shard_dist_sptrsv_options options = shard_dist_sptrsv_defaults();
    options.fill = fill;
    return shard_dist_sptrsv_plan_create(a, &options, &self->plan);
}

shard_status shard_make_lower(const shard_precond_request *request, shard_preconditioner **out) {
    return make(request, SHARD_LOWER, out);
}

shard_status shard_make_upper(const shard_precond_request *request, shard_preconditioner **out) {
    return make(request, SHARD_UPPER, out);
}
