/* From aggregates to the tentative prolongation T, which gives back the near-null vectors exactly, and from T to P, by
 * one step of damped l1-Jacobi. For a constant vector, that step leaves out the weak couplings, and may be
 * taken twice, after which each row keeps only its largest entries. */
#include "aggregation.h"

#include "dist/matrix/build.h"
#include "src/ops/product.h"

static shard_status fit_near_null(shard_aggregator *self, const shard_level *level, const shard_aggregates *aggregates,
                                  const shard_csr_view *t) {
    shard_device *device = level->a->comm->device;
    const int64_t count = aggregates->count, nodes = t->rows / level->block;
    const shard_triplets labelled = {
        .rows = count + 1, .entries = nodes, .row_indices = {aggregates->labels.data, false}};
    shard_buffer offsets = {0}, fine = self->near_null;
    self->near_null = (shard_buffer){0};
    /* The flags have done their work, and leave room for the lists of nodes. */
    shard_csr_view lists = {.rows = count, .entries = nodes, .columns = {aggregates->members.data, false}};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_ints_alloc(device, count + 2, false, &offsets, &lists.offsets));
    SHARD_TRY(device->kernels.array.sort(device, nodes, count + 1, labelled.row_indices, lists.columns));
    SHARD_TRY(device->kernels.pattern.compress(device, &labelled, lists.offsets));
    SHARD_TRY(shard_buffer_alloc(device, t->cols * self->vectors, shard_type_size(t->type), &self->near_null));
    const shard_fit_near_null_args job = {level->block, self->vectors, lists, fine.data, self->near_null.data, *t};
    const shard_items items = {t->type, count, level->a->interior->arrays.entries};
    SHARD_TRY(device->kernels.coarsen.fit_near_null(device, items, &job, NULL));
done:
    shard_buffer_free(&fine);
    shard_buffer_free(&offsets);
    return status;
}

static shard_status write_tentative(shard_aggregator *self, const shard_level *level,
                                    const shard_aggregates *aggregates, shard_matrix **out) {
    const shard_dist_matrix *a = level->a;
    shard_device *device = a->comm->device;
    shard_csr_view t = {.rows = a->rows->count,
                        .cols = aggregates->count * self->vectors,
                        .entries = aggregates->member_count * level->block * self->vectors,
                        .type = a->type};
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_ints_alloc(device, t.rows + 1, t.entries > INT32_MAX, &storage.outer, &t.offsets));
    SHARD_TRY(shard_ints_alloc(device, t.entries, false, &storage.indices, &t.columns));
    SHARD_TRY(shard_buffer_alloc(device, t.entries, shard_type_size(t.type), &storage.values));
    t.values = storage.values.data;
    if (t.rows == 0) SHARD_TRY(device->kernels.array.sequence(device, 1, 0, 0, t.offsets));
    const shard_start_tentative_args job = {level->block,
                                            self->vectors,
                                            (int)aggregates->count,
                                            aggregates->roots.data,
                                            aggregates->members.data,
                                            aggregates->labels.data,
                                            t};
    SHARD_TRY(device->kernels.coarsen.start_tentative(device, shard_nodes_of(a, level->block), &job, NULL));
    if (!self->constant && t.entries > 0) SHARD_TRY(fit_near_null(self, level, aggregates, &t));
    else shard_buffer_free(&self->near_null);
    SHARD_TRY(shard_adopt_block(a->comm->context, &t, &storage, out));
done:
    shard_storage_free(&storage);
    return status;
}

shard_status shard_make_tentative(shard_aggregator *self, const shard_level *level,
                                  const shard_aggregates *aggregates) {
    shard_comm *comm = level->a->comm;
    shard_layout *coarse = NULL;
    shard_dist_matrix *t = NULL;
    self->has_near_null = !self->constant;
    SHARD_CHECK(shard_layout_make(comm, SHARD_OK, aggregates->count * self->vectors, &coarse));
    shard_status status = shard_dist_matrix_start(level->a->rows, coarse, level->a->type, &t);
    if (status == SHARD_OK) status = write_tentative(self, level, aggregates, &t->interior);
    if (status == SHARD_OK) status = shard_attach_no_boundary(t);
    shard_layout_destroy(coarse);
    shard_dist_matrix **out = &self->levels[level->depth].tentative;
    SHARD_CHECK(shard_dist_matrix_connect(comm, status, t, out));
    return aggregates->has_guests ? shard_admit_guests(level, aggregates, out) : SHARD_OK;
}

/* The l1-scaled matrix has no eigenvalue above 1, and on most levels none above 0.8. Where the restriction is not
 * smoothed alike, the larger step would bring the next level close to singular. */
static double damping_of(const shard_aggregator *self) { return self->hermitian ? 1.6 : 1.35; }

/* Writes the values of S. */
static shard_status write_smoothing(const shard_aggregator *self, const shard_level *level) {
    shard_device *device = level->a->comm->device;
    const shard_prolongation *p = &self->levels[level->depth];
    shard_filter_smoother_args job = {.weights = level->weights, .damping = damping_of(self)};
    SHARD_CHECK(shard_two_blocks_of(p->tentative, &job.tentative));
    SHARD_CHECK(shard_two_blocks_of(level->a, &job.a));
    SHARD_CHECK(shard_thinned_blocks(&p->smoothing, &job.out));
    SHARD_CHECK(device->kernels.coarsen.filter_smoother(device, shard_nodes_of(level->a, 1), &job, NULL));
    return shard_dist_values_changed(p->smoothing.matrix);
}

/* Turns A T into P. */
static shard_status smooth_product(const shard_aggregator *self, const shard_level *level) {
    shard_device *device = level->a->comm->device;
    const shard_prolongation *p = &self->levels[level->depth];
    shard_smooth_product_args job = {
        .tentative = shard_matrix_view(p->tentative->interior), .weights = level->weights, .damping = damping_of(self)};
    SHARD_CHECK(shard_two_blocks_of(p->smoothed->matrix, &job.product));
    SHARD_CHECK(device->kernels.coarsen.smooth_product(device, shard_nodes_of(level->a, 1), &job, NULL));
    return shard_dist_values_changed(p->smoothed->matrix);
}

static shard_status start_smoothing(const shard_aggregator *self, const shard_level *level, shard_prolongation *p) {
    shard_device *device = level->a->comm->device;
    shard_mark_strong_args job = {.signs = level->weights, .cancel = self->hermitian};
    shard_buffer room = {0};
    shard_status status = shard_two_blocks_of(p->tentative, &job.tentative);
    if (status == SHARD_OK) status = shard_start_marks(level->a, &room, &job.marks);
    if (status == SHARD_OK)
        status = device->kernels.coarsen.mark_strong(device, shard_nodes_of(level->a, 1), &job, NULL);
    return shard_thin(level->a, status, &room, &job.marks, &p->smoothing);
}

static shard_status start_truncated(shard_prolongation *p) {
    shard_dist_matrix *full = p->twice->matrix;
    shard_device *device = full->comm->device;
    shard_mark_largest_args job = {.most = 5, .share = 0.05};
    shard_buffer room = {0};
    shard_status status = shard_start_marks(full, &room, &job.marks);
    if (status == SHARD_OK) status = device->kernels.coarsen.mark_largest(device, shard_nodes_of(full, 1), &job, NULL);
    return shard_thin(full, status, &room, &job.marks, &p->truncated);
}

/* Local. */
static shard_status write_truncated(const shard_prolongation *p) {
    shard_dist_matrix *full = p->twice->matrix;
    shard_device *device = full->comm->device;
    shard_truncate_row_args job;
    SHARD_CHECK(shard_two_blocks_of(full, &job.a));
    SHARD_CHECK(shard_thinned_blocks(&p->truncated, &job.out));
    SHARD_CHECK(device->kernels.coarsen.truncate_row(device, shard_nodes_of(full, 1), &job, NULL));
    return shard_dist_values_changed(p->truncated.matrix);
}

static shard_status smooth_constant(const shard_aggregator *self, const shard_level *level, shard_prolongation *p) {
    SHARD_CHECK(start_smoothing(self, level, p));
    shard_dist_matrix *s = p->smoothing.matrix;
    SHARD_CHECK(shard_derive_product(s, p->tentative, write_smoothing(self, level), shard_no_blocks(), &p->smoothed));
    if (!self->cancelling) return SHARD_OK;
    SHARD_CHECK(shard_derive_product(s, p->smoothed->matrix, SHARD_OK, shard_no_blocks(), &p->twice));
    SHARD_CHECK(start_truncated(p));
    return shard_agree(s->comm, write_truncated(p));
}

shard_status shard_smooth_tentative(shard_aggregator *self, const shard_level *level, shard_dist_matrix **p) {
    shard_prolongation *made = &self->levels[level->depth];
    if (self->constant) {
        SHARD_CHECK(smooth_constant(self, level, made));
    } else {
        const shard_block_shape blocks = {level->block, level->block, self->vectors};
        SHARD_CHECK(shard_derive_product(level->a, made->tentative, SHARD_OK, blocks, &made->smoothed));
        SHARD_CHECK(shard_agree(level->a->comm, smooth_product(self, level)));
    }
    *p = made->twice ? made->truncated.matrix : made->smoothed->matrix;
    return SHARD_OK;
}

shard_status shard_smooth_again(const shard_aggregator *self, const shard_level *level) {
    const shard_prolongation *p = &self->levels[level->depth];
    SHARD_CHECK(shard_derived_update(p->smoothed, self->constant ? write_smoothing(self, level) : SHARD_OK));
    if (!self->constant) return shard_agree(level->a->comm, smooth_product(self, level));
    if (!p->twice) return SHARD_OK;
    SHARD_CHECK(shard_derived_update(p->twice, SHARD_OK));
    return shard_agree(level->a->comm, write_truncated(p));
}

void shard_unsmooth(shard_prolongation *p) {
    shard_thinned_free(&p->truncated);
    shard_derived_destroy(p->twice);
    shard_derived_destroy(p->smoothed);
    shard_thinned_free(&p->smoothing);
    *p = (shard_prolongation){.tentative = p->tentative};
}
