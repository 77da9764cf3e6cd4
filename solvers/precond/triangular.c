/* The exact inverse of a triangular matrix, by the distributed triangular solve. */
#include "preconditioner.h"

typedef struct {
    shard_preconditioner base;
    shard_dist_sptrsv_plan *plan;
} triangular_precond;

static shard_status apply(shard_linop *base, shard_status status, const void *x, void *y) {
    const triangular_precond *self = (triangular_precond *)base;
    const shard_sweep_args args = {{.value = {1, 0}}, 1, x, y, base->rows->count, base->rows->count};
    return shard_dist_sptrsv_run(self->plan, status, &args);
}

static void release(shard_preconditioner *base) { shard_dist_sptrsv_plan_destroy(((triangular_precond *)base)->plan); }

/* The plan follows the values by itself. */
static shard_status refresh(shard_preconditioner *base, const shard_precond_request *request) {
    (void)base, (void)request;
    return SHARD_OK;
}

static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    shard_dist_sptrsv_options options = shard_dist_sptrsv_defaults();
    options.fill = base->kind == &shard_lower_kind ? SHARD_LOWER : SHARD_UPPER;
    return shard_dist_sptrsv_plan_create(request->matrix, &options, &((triangular_precond *)base)->plan);
}

const shard_precond_kind shard_lower_kind = {.name = "none",
                                             .traits = SHARD_LINEAR,
                                             .bytes = sizeof(triangular_precond),
                                             .build = build,
                                             .refresh = refresh,
                                             .apply = apply,
                                             .release = release};

const shard_precond_kind shard_upper_kind = {.name = "none",
                                             .traits = SHARD_LINEAR,
                                             .bytes = sizeof(triangular_precond),
                                             .build = build,
                                             .refresh = refresh,
                                             .apply = apply,
                                             .release = release};
