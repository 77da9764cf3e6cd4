/* One application: gradients, smoother, fields, smoother and gradients again, each on the residual of those before. It
 * only queues work and talks to neighbours. */
#include "maxwell.h"

static shard_status convert(const shard_dist_matrix *from, shard_status status, const void *x,
                            const shard_dist_matrix *to, void *y) {
    shard_device *device = from->comm->device;
    return status == SHARD_OK ? device->kernels.array.convert(device, from->rows->count, from->type, x, to->type, y)
                              : status;
}

/* y = start + weights (alpha M x) */
static shard_status add_weighted(shard_dist_matrix *m, shard_status status, double alpha, const void *x,
                                 const void *weights, const void *start, void *y) {
    const shard_spmv_args args = {.alpha.value.re = alpha, .x = x, .y = y, .start = start, .weights = weights};
    return shard_dist_multiply(m, status, SHARD_OP_NONE, m->type, &args);
}

/* An axis's term has the derivatives across it, so the sum has the Laplacian once for each axis but one. That also
 * charges a field for its divergence, which A does not, so the correction is stretched. */
static shard_status correct_fields(const shard_maxwell *self, shard_status status) {
    const shard_level *level = &self->level;
    const shard_nodal_space *fields = &self->fields;
    const double stretch = 1.5, laplacians = fmax(1, self->edges.count - 1);
    void *part = shard_vector_at(&self->edge_vectors, self->edges.count);
    for (int axis = 0; axis < self->edges.count; axis++) {
        const void *t = self->edges.along[axis];
        shard_pass pass = {0};
        shard_pass_multiply(&pass, part, t, level->r);
        status = shard_level_run(level, status, &pass);
        status = shard_level_multiply(fields->restriction->matrix, status, 1, part, 0, fields->b);
        status = shard_linop_run(&fields->multigrid->op, status, fields->b, fields->x);
        status = add_weighted(fields->p, status, stretch * laplacians, fields->x, t, level->x, level->x);
    }
    return status;
}

/* Replaces a residual by its correction. */
static shard_status correct_edges(const shard_maxwell *self, shard_status status, void *y) {
    const shard_level *level = &self->level;
    status = convert(self->base.matrix, status, y, level->a, level->b);
    status = self->smoother.smooth(&self->smoother, level, status, SHARD_SMOOTH_BEFORE, true);
    status = correct_fields(self, shard_level_find_residual(level, status));
    status = self->smoother.smooth(&self->smoother, level, status, SHARD_SMOOTH_AFTER, false);
    return convert(level->a, status, level->x, self->base.matrix, y);
}

/* The gradients stay on the nodes until the end. */
static shard_status apply(shard_linop *op, shard_status status, const void *r, void *y) {
    const shard_maxwell *self = (shard_maxwell *)op;
    const shard_nodal_space *nodes = &self->gradients;
    status = shard_level_multiply(nodes->restriction->matrix, status, 1, r, 0, nodes->b);
    status = shard_linop_run(&nodes->multigrid->op, status, nodes->b, nodes->x);
    status = add_weighted(self->mirror->matrix, status, -1, nodes->x, self->is_free.data, r, y);

    status = correct_edges(self, status, y);

    status = shard_level_multiply(nodes->half_product->matrix, status, -1, y, 1, nodes->b);
    status = shard_level_multiply(nodes->product->matrix, status, -1, nodes->x, 1, nodes->b);
    status = shard_linop_run(&nodes->multigrid->op, status, nodes->b, nodes->correction);
    shard_pass pass = {0};
    shard_pass_add(&pass, nodes->x, shard_constant(1), nodes->correction);
    status = shard_pass_run_on(nodes->p->columns, op->type, status, &pass);
    const double sign = self->base.negated ? -1 : 1;
    return shard_level_multiply(nodes->p, status, sign, nodes->x, sign, y);
}

static void describe(const shard_preconditioner *precond, shard_multigrid_info *info) {
    *info = ((const shard_maxwell *)precond)->gradients.multigrid->levels;
}

const shard_precond_kind shard_maxwell_kind = {.name = "maxwell",
                                               .traits = SHARD_LINEAR | SHARD_DEFINITE | SHARD_MULTILEVEL,
                                               .heeds = SHARD_WANT_LINEAR,
                                               .bytes = sizeof(shard_maxwell),
                                               .build = shard_maxwell_set_up,
                                               .refresh = shard_maxwell_set_up,
                                               .apply = apply,
                                               .release = shard_maxwell_release,
                                               .describe = describe};
