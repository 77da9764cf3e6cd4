/* A level's vectors, and the steps that all parts of multigrid take on one. */
#include "amg.h"

shard_status shard_job_on(shard_dist_matrix *a, int block, shard_coarsen_job *job) {
    *job = (shard_coarsen_job){.count = a->rows->count / block, .a = shard_matrix_view(a->interior), .block = block};
    return a->ghost_count > 0 ? shard_dist_boundary_view(a, &job->boundary) : SHARD_OK;
}

shard_status shard_level_job(const shard_amg *amg, const shard_level *level, shard_coarsen_job *job) {
    SHARD_CHECK(shard_job_on(level->a, level->block, job));
    job->by_sign = amg->constant;
    job->weights = shard_level_vector(level, SHARD_LEVEL_WEIGHTS);
    job->vectors = amg->vectors;
    job->near_null = level->near_null.data;
    return SHARD_OK;
}

shard_status shard_run_job(shard_device *device, shard_coarsen_job *job, shard_coarsen_kind kind, int64_t *tally) {
    job->kind = kind;
    return device->kernels.coarsen.run(device, job, tally);
}

shard_status shard_sample_rows(const shard_amg *amg, shard_coarsen_kind kind, double limit, double *mean) {
    enum { STRIDE = 17 }; /* a prime keeps out of step with grids and nodes */
    shard_coarsen_job job;
    shard_status status = shard_job_on(amg->original, 1, &job);
    job.block = amg->block;
    job.stride = STRIDE;
    job.count = (job.count + STRIDE - 1) / STRIDE;
    job.limit = limit;
    int64_t counts[] = {0, job.count};
    if (status == SHARD_OK) status = shard_run_job(amg->comm->device, &job, kind, &counts[0]);
    SHARD_CHECK(shard_allreduce(amg->comm, status, counts, 2, MPI_INT64_T, MPI_SUM));
    *mean = (double)counts[0] / fmax(1, (double)counts[1]);
    return SHARD_OK;
}

shard_status shard_level_open(shard_dist_matrix *a, int block, shard_level *level) {
    level->a = a;
    level->block = block;
    level->system = (shard_system){.layout = a->rows, .comm = a->comm, .device = a->comm->device, .type = a->type};
    return shard_vectors_reserve(level->system.layout, level->system.type, SHARD_LEVEL_VECTORS, &level->vectors);
}

shard_status shard_find_weights(shard_amg *amg, shard_level *level, int64_t *troubles) {
    /* Single precision must also hold a residual that has fallen by 1e-20, times or over a row's size. */
    const double single_range = 0x1p50;
    shard_coarsen_job job;
    SHARD_CHECK(shard_level_job(amg, level, &job));
    job.count = job.a.rows;
    job.sizes = shard_level_vector(level, SHARD_LEVEL_SIZES);
    job.limit = level == amg->levels ? single_range : 0;
    if (level == amg->levels) amg->weighed = level->a->version;
    return shard_run_job(amg->comm->device, &job, SHARD_WEIGH_ROWS, troubles);
}

/* They need only be roughly right, so other ranks' parts of an aggregate's surroundings are left out. */
static shard_status restrict_sizes(const shard_level *finer, shard_status status) {
    shard_dist_matrix *r = finer->restriction->matrix;
    shard_coarsen_job job = {.count = r->rows->count,
                             .a = shard_matrix_view(r->interior),
                             .sizes = shard_level_vector(finer, SHARD_LEVEL_SIZES),
                             .coarse_sizes = shard_level_vector(finer + 1, SHARD_LEVEL_SIZES)};
    if (finer->role == SHARD_LEVEL_REGROUPS) return shard_level_multiply(r, status, 1, job.sizes, 0, job.coarse_sizes);
    return status == SHARD_OK ? shard_run_job(r->comm->device, &job, SHARD_RESTRICT_SIZES, NULL) : status;
}

shard_status shard_level_weigh(shard_amg *amg, shard_level *level, shard_status status) {
    const bool narrowed = amg->finest != amg->original, coarse = level > amg->levels;
    int64_t troubles = 0;
    if (coarse) status = restrict_sizes(level - 1, status);
    if (status == SHARD_OK) status = shard_find_weights(amg, level, narrowed || coarse ? &troubles : NULL);
    SHARD_CHECK(shard_allreduce(amg->comm, status, &troubles, 1, MPI_INT64_T, MPI_SUM));
    amg->imprecise |= narrowed && troubles > 0;
    amg->lossy |= troubles > 0;
    return SHARD_OK;
}

shard_status shard_level_multiply(shard_dist_matrix *m, shard_status status, double alpha, const void *x, double beta,
                                  void *y) {
    const shard_spmv_args args = {.alpha.value.re = alpha, .beta.value.re = beta, .x = x, .y = y};
    return shard_dist_multiply(m, status, SHARD_OP_NONE, m->type, &args);
}

void shard_level_close(shard_level *level) {
    shard_vectors_free(&level->vectors);
    shard_buffer_free(&level->near_null);
    shard_buffer_free(&level->smoothing_columns);
    shard_dist_matrix_destroy(level->tentative);
    shard_dist_matrix_destroy(level->smoothing);
    shard_dist_matrix_destroy(level->inverse);
    shard_derived_destroy(level->smoothed);
    shard_derived_destroy(level->restriction);
    shard_derived_destroy(level->half_product);
    shard_derived_destroy(level->coarse);
    *level = (shard_level){0};
}
