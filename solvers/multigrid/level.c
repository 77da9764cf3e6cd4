/* A level's vectors and products, and the steps that all parts of multigrid take on one. */
#include "level.h"

#include "src/ops/product.h"
#include "src/ops/spmm.h"

shard_status shard_level_open(shard_dist_matrix *a, int depth, int block, shard_level *level) {
    *level = (shard_level){.depth = depth, .a = a, .block = block, .stretch = 1};
    void **vectors[] = {&level->b, &level->x, &level->r, &level->weights, &level->norms};
    const int count = sizeof vectors / sizeof *vectors;
    SHARD_CHECK(shard_vectors_reserve(a->rows, a->type, count, &level->vectors));
    for (int i = 0; i < count; i++) *vectors[i] = shard_vector_at(&level->vectors, i);
    return SHARD_OK;
}

void shard_level_close(shard_level *level) {
    shard_vectors_free(&level->vectors);
    shard_vectors_free(&level->wide);
    shard_derived_destroy(level->restriction);
    shard_derived_destroy(level->half_product);
    shard_derived_destroy(level->coarse);
    *level = (shard_level){0};
}

/* A level that only moves may not have whole blocks. */
static shard_block_shape blocks_of(const shard_level *level, int rows) {
    return level->smoother ? (shard_block_shape){rows, level->block, level->coarse_block} : shard_no_blocks();
}

shard_status shard_level_set_p(shard_level *level, shard_dist_matrix *p, int coarse_block) {
    shard_derived_destroy(level->half_product);
    level->half_product = NULL;
    level->p = p;
    level->coarse_block = coarse_block;
    return shard_derive_product(level->a, p, SHARD_OK, blocks_of(level, level->block), &level->half_product);
}

shard_status shard_level_set_r(shard_level *level, shard_dist_matrix *from) {
    SHARD_CHECK(shard_derive_transpose(from, SHARD_OK, true, &level->restriction));
    return shard_derive_product(level->restriction->matrix, level->half_product->matrix, SHARD_OK,
                                blocks_of(level, level->coarse_block), &level->coarse);
}

shard_status shard_level_weigh(shard_level *level, double slack, int64_t *troubles) {
    shard_device *device = level->a->comm->device;
    shard_weigh_rows_args job = {.finest = level->depth == 0,
                                 .sharp = level->sharp,
                                 .slack = slack,
                                 .norms = level->norms,
                                 .weights = level->weights};
    SHARD_CHECK(shard_two_blocks_of(level->a, &job.a));
    level->weighed = level->a->version;
    return device->kernels.coarsen.weigh_rows(device, shard_nodes_of(level->a, 1), &job, troubles);
}

/* By the power method. It watches the largest element, since a mean would overlook a mode that lives in a few rows. */
shard_status shard_level_tame_weights(shard_level *level) {
    enum { STEPS = 12, WATCHED = 4 };
    const double margin = 1.1;
    shard_dist_matrix *a = level->a;
    shard_device *device = a->comm->device;
    void *const vectors[] = {level->x, level->r};
    const shard_row_job noise = {SHARD_ROWS_NOISE, shard_matrix_view(a->interior), .out = level->x,
                                 .first = a->rows->first};
    shard_status status = device->kernels.rows.run(device, &noise, NULL);
    double before = 0, after = 0;
    for (int i = 0; i < STEPS; i++) {
        if (i == STEPS - WATCHED) SHARD_CHECK(shard_dist_largest(a->rows, status, a->type, vectors[i % 2], &before));
        const shard_spmv_args args = {
            .alpha.value.re = 1, .x = vectors[i % 2], .y = vectors[1 - i % 2], .weights = level->weights};
        status = shard_dist_multiply(a, status, SHARD_OP_NONE, a->type, &args);
    }
    SHARD_CHECK(shard_dist_largest(a->rows, status, a->type, vectors[STEPS % 2], &after));
    shard_pass pass = {0};
    const double largest = fmax(1, pow(after / before, 1.0 / WATCHED));
    shard_pass_scale(&pass, level->weights, shard_constant(1 / (margin * largest)), level->weights);
    return shard_agree(a->comm, shard_level_run(level, SHARD_OK, &pass));
}

/* They need only be roughly right, so other ranks' parts of a coarse row's surroundings are left out. */
shard_status shard_level_restrict_norms(const shard_level *finer, shard_status status) {
    shard_dist_matrix *r = finer->restriction->matrix;
    shard_device *device = r->comm->device;
    const shard_restrict_norms_args job = {shard_matrix_view(r->interior), finer->norms, finer[1].norms};
    if (!finer->smoother) return shard_level_multiply(r, status, 1, job.norms, 0, job.coarse_norms);
    return status == SHARD_OK ? device->kernels.coarsen.restrict_norms(device, shard_nodes_of(r, 1), &job, NULL)
                              : status;
}

/* A GPU reads such a matrix nearly as fast where it is, so one solve would not repay a repacked copy. */
shard_status shard_plan_transfer(shard_dist_matrix *m, const shard_solver_options *options) {
    m->interior->stays_plain = m->comm->device->backend == SHARD_BACKEND_GPU && options->expected_solves <= 1;
    return shard_dist_prepare(m, SHARD_OP_NONE, m->type);
}

shard_status shard_level_multiply(shard_dist_matrix *m, shard_status status, double alpha, const void *x, double beta,
                                  void *y) {
    const shard_spmv_args args = {.alpha.value.re = alpha, .beta.value.re = beta, .x = x, .y = y};
    return shard_dist_multiply(m, status, SHARD_OP_NONE, m->type, &args);
}

shard_status shard_level_product(const shard_level *level, shard_dist_matrix *m, shard_status status,
                                 shard_spmv_args args) {
    const int width = level->width;
    if (width == 0) return shard_dist_multiply(m, status, SHARD_OP_NONE, m->type, &args);
    return shard_dist_multiply_many(m, status,
                                    (shard_spmm_args){args.alpha, args.beta, width, shard_lanes_at(args.x, width),
                                                      shard_lanes_at(args.y, width), args.start, args.weights, args.b,
                                                      NULL});
}

shard_status shard_level_find_residual(const shard_level *level, shard_status status) {
    const shard_spmv_args args = {
        .alpha.value.re = -1, .beta.value.re = 1, .x = level->x, .y = level->r, .b = level->b};
    return shard_level_product(level, level->a, status, args);
}

shard_status shard_level_run(const shard_level *level, shard_status status, shard_pass *pass) {
    const shard_vector_shape shape = {level->a->type,
                                      level->a->rows->count * (level->width ? shard_lanes_for(level->width) : 1), NULL};
    return shard_pass_run(level->a->comm->device, &shape, status, pass);
}

shard_status shard_two_blocks_of(shard_dist_matrix *a, shard_two_blocks *blocks) {
    *blocks = (shard_two_blocks){.interior = shard_matrix_view(a->interior)};
    return a->ghost_count > 0 ? shard_dist_boundary_view(a, &blocks->boundary) : SHARD_OK;
}
