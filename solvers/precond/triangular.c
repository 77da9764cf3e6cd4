/* The exact inverse of a triangular matrix, by the distributed triangular solve. */
#include "preconditioner.h"

typedef struct {
    shard_preconditioner base;
    shard_dist_sptrsv_plan *plan;
    shard_fill fill;
} triangular_precond;

static shard_status apply(shard_linop *base, shard_status status, const void *x, void *y) {
    const triangular_precond *self = (triangular_precond *)base;
    const shard_sweep_args args = {{.value = {1, 0}}, 1, x, y, base->rows->count, base->rows->count};
    return shard_dist_sptrsv_run(self->plan, status, &args);
}

static void release(shard_preconditioner *base) { shard_dist_sptrsv_plan_destroy(((triangular_precond *)base)->plan); }

/* The plan follows the values by itself, unless they have moved to the other triangle. */
static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    triangular_precond *self = (triangular_precond *)base;
    shard_dist_sptrsv_options options = shard_dist_sptrsv_defaults();
    options.fill = request->found & SHARD_FOUND_UPPER ? SHARD_UPPER : SHARD_LOWER;
    const bool has_both = (request->found & SHARD_FOUND_UPPER) && (request->found & SHARD_FOUND_LOWER);
    if (self->plan && (has_both || self->fill == options.fill)) return SHARD_OK;
    release(base);
    self->fill = options.fill;
    return shard_dist_sptrsv_plan_create(request->matrix, &options, &self->plan);
}

const shard_precond_kind shard_triangular_kind = {.name = "triangular",
                                                  .traits = SHARD_LINEAR,
                                                  .bytes = sizeof(triangular_precond),
                                                  .build = build,
                                                  .refresh = build,
                                                  .apply = apply,
                                                  .release = release};
