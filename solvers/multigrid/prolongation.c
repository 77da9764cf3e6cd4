/* From aggregates to the tentative prolongation T, which gives back the near-null vectors exactly, and from T to P, by
 * one step of damped l1-Jacobi. For a constant vector, that step leaves out the weak couplings. */
#include "amg.h"

#include "dist/matrix/build.h"
#include "src/ops/product.h"

/* The l1-scaled matrix has no eigenvalue above 1, and on most levels none above 0.8. Where the restriction is not
 * smoothed alike, the larger step would bring the next level close to singular. */
static const double hermitian_damping = 1.6, other_damping = 1.35;

static shard_status fit_near_null(shard_device *device, shard_coarsen_job job, int64_t aggregates,
                                  shard_buffer *coarse_near_null) {
    const shard_triplets labelled = {.rows = aggregates + 1, .entries = job.count, .row_indices = {job.labels, false}};
    shard_buffer offsets = {0};
    /* The flags have done their work, and leave room for the lists of nodes. */
    job.graph = (shard_csr_view){.rows = aggregates, .entries = job.count, .columns = {job.members, false}};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_ints_alloc(device, aggregates + 2, false, &offsets, &job.graph.offsets));
    SHARD_TRY(device->kernels.array.sort(device, job.count, aggregates + 1, labelled.row_indices, job.graph.columns));
    SHARD_TRY(device->kernels.pattern.compress(device, &labelled, job.graph.offsets));
    SHARD_TRY(shard_buffer_alloc(device, aggregates * job.vectors * job.vectors, shard_type_size(job.a.type),
                                 coarse_near_null));
    job.coarse_near_null = coarse_near_null->data;
    job.count = aggregates;
    SHARD_TRY(shard_run_job(device, &job, SHARD_FIT_NEAR_NULL, NULL));
done:
    shard_buffer_free(&offsets);
    return status;
}

static shard_status write_tentative(const shard_amg *amg, shard_aggregates *aggregates, shard_buffer *coarse_near_null,
                                    shard_matrix **out) {
    shard_device *device = amg->comm->device;
    shard_coarsen_job *job = &aggregates->job;
    shard_csr_view *t = &job->tentative;
    *t = (shard_csr_view){.rows = job->a.rows,
                          .cols = aggregates->count * job->vectors,
                          .entries = aggregates->member_count * job->block * job->vectors,
                          .type = job->a.type};
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_ints_alloc(device, t->rows + 1, t->entries > INT32_MAX, &storage.outer, &t->offsets));
    SHARD_TRY(shard_ints_alloc(device, t->entries, false, &storage.indices, &t->columns));
    SHARD_TRY(shard_buffer_alloc(device, t->entries, shard_type_size(t->type), &storage.values));
    t->values = storage.values.data;
    if (t->rows == 0) SHARD_TRY(device->kernels.array.sequence(device, 1, 0, 0, t->offsets));
    SHARD_TRY(shard_run_job(device, job, SHARD_START_TENTATIVE, NULL));
    if (!amg->constant && t->entries > 0) SHARD_TRY(fit_near_null(device, *job, aggregates->count, coarse_near_null));
    SHARD_TRY(shard_adopt_block(amg->comm->context, t, &storage, out));
done:
    shard_storage_free(&storage);
    return status;
}

shard_status shard_make_tentative(const shard_amg *amg, shard_level *level, shard_aggregates *aggregates,
                                  shard_buffer *coarse_near_null) {
    shard_layout *coarse = NULL;
    shard_dist_matrix *t = NULL;
    SHARD_CHECK(shard_layout_make(amg->comm, SHARD_OK, aggregates->count * amg->vectors, &coarse));
    shard_status status = shard_dist_matrix_start(level->a->rows, coarse, level->a->type, &t);
    if (status == SHARD_OK) status = write_tentative(amg, aggregates, coarse_near_null, &t->interior);
    if (status == SHARD_OK) status = shard_attach_no_boundary(t);
    shard_layout_destroy(coarse);
    return shard_dist_matrix_connect(amg->comm, status, t, &level->tentative);
}

/* Runs a job that writes the values of `out`. */
static shard_status smooth(const shard_amg *amg, const shard_level *level, shard_coarsen_kind kind,
                           shard_dist_matrix *out) {
    shard_coarsen_job job;
    SHARD_CHECK(shard_level_job(amg, level, &job));
    job.count = job.a.rows;
    job.damping = amg->hermitian ? hermitian_damping : other_damping;
    job.tentative = shard_matrix_view(level->tentative->interior);
    job.out = shard_matrix_view(out->interior);
    if (out->ghost_count > 0) SHARD_CHECK(shard_dist_boundary_view(out, &job.out_boundary));
    if (out == level->smoothing) job.out_boundary.columns.data = level->smoothing_columns.data;
    SHARD_CHECK(shard_run_job(amg->comm->device, &job, kind, NULL));
    return shard_dist_values_changed(out);
}

static shard_status make_room_for(shard_type type, shard_matrix *strong) {
    if (type == strong->arrays.type) return SHARD_OK;
    return shard_buffer_alloc(&strong->context->device, strong->arrays.entries, shard_type_size(type),
                              &strong->storage.values);
}

/* S takes the arrays of the strong couplings. */
static shard_status start_smoothing(shard_level *level, const shard_aggregates *aggregates) {
    const shard_dist_matrix *a = level->a;
    shard_matrix *boundary = aggregates->strong_boundary;
    shard_csr_view shape = shard_matrix_view(aggregates->strong);
    shape.type = a->type;
    shard_dist_matrix *s = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_dist_matrix_start(a->rows, a->columns, a->type, &s));
    SHARD_TRY(make_room_for(a->type, aggregates->strong));
    SHARD_TRY(shard_adopt_block(a->comm->context, &shape, &aggregates->strong->storage, &s->interior));
    if (!boundary) {
        status = shard_attach_no_boundary(s);
        goto done;
    }
    SHARD_TRY(make_room_for(a->type, boundary));
    SHARD_TRY(shard_attach_block(s, boundary, &a->boundary.targets, a->ghosts));
    level->smoothing_columns = boundary->storage.indices;
    boundary->storage.indices = (shard_buffer){0};
done:
    return shard_dist_matrix_connect(a->comm, status, s, &level->smoothing);
}

shard_status shard_smooth_tentative(const shard_amg *amg, shard_level *level, shard_aggregates *aggregates) {
    if (amg->constant) {
        SHARD_CHECK(start_smoothing(level, aggregates));
        const shard_status status = smooth(amg, level, SHARD_FILTER_SMOOTHER, level->smoothing);
        return shard_derive_product(level->smoothing, level->tentative, status, shard_no_blocks(), &level->smoothed);
    }
    const shard_block_shape blocks = {level->block, level->block, amg->vectors};
    SHARD_CHECK(shard_derive_product(level->a, level->tentative, SHARD_OK, blocks, &level->smoothed));
    return shard_agree(amg->comm, smooth(amg, level, SHARD_SMOOTH_PRODUCT, level->smoothed->matrix));
}

shard_status shard_smooth_again(const shard_amg *amg, shard_level *level) {
    if (level->smoothing)
        return shard_derived_update(level->smoothed, smooth(amg, level, SHARD_FILTER_SMOOTHER, level->smoothing));
    SHARD_CHECK(shard_derived_update(level->smoothed, SHARD_OK));
    return shard_agree(amg->comm, smooth(amg, level, SHARD_SMOOTH_PRODUCT, level->smoothed->matrix));
}
