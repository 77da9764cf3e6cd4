/* From aggregates to the tentative prolongation T, which gives back the near-null vectors exactly, and from T to P, by
 * one step of damped l1-Jacobi. For a constant vector, that step leaves out the weak couplings. */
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
    return shard_dist_matrix_connect(comm, status, t, &self->levels[level->depth].tentative);
}

/* The l1-scaled matrix has no eigenvalue above 1, and on most levels none above 0.8. Where the restriction is not
 * smoothed alike, the larger step would bring the next level close to singular. */
static double damping_of(const shard_aggregator *self) { return self->hermitian ? 1.6 : 1.35; }

/* Writes the values of S. */
static shard_status write_smoothing(const shard_aggregator *self, const shard_level *level) {
    shard_device *device = level->a->comm->device;
    const shard_prolongation *p = &self->levels[level->depth];
    shard_filter_smoother_args job = {
        .tentative = shard_matrix_view(p->tentative->interior), .weights = level->weights, .damping = damping_of(self)};
    SHARD_CHECK(shard_two_blocks_of(level->a, &job.a));
    SHARD_CHECK(shard_two_blocks_of(p->smoothing, &job.out));
    job.out.boundary.columns.data = p->smoothing_columns.data;
    SHARD_CHECK(device->kernels.coarsen.filter_smoother(device, shard_nodes_of(level->a, 1), &job, NULL));
    return shard_dist_values_changed(p->smoothing);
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

static shard_status make_room_for(shard_type type, shard_matrix *strong) {
    if (type == strong->arrays.type) return SHARD_OK;
    return shard_buffer_alloc(&strong->context->device, strong->arrays.entries, shard_type_size(type),
                              &strong->storage.values);
}

/* S takes the arrays of the strong couplings. */
static shard_status start_smoothing(const shard_dist_matrix *a, const shard_aggregates *aggregates,
                                    shard_prolongation *p) {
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
    p->smoothing_columns = boundary->storage.indices;
    boundary->storage.indices = (shard_buffer){0};
done:
    return shard_dist_matrix_connect(a->comm, status, s, &p->smoothing);
}

shard_status shard_smooth_tentative(shard_aggregator *self, const shard_level *level,
                                    const shard_aggregates *aggregates) {
    shard_prolongation *p = &self->levels[level->depth];
    if (self->constant) {
        SHARD_CHECK(start_smoothing(level->a, aggregates, p));
        return shard_derive_product(p->smoothing, p->tentative, write_smoothing(self, level), shard_no_blocks(),
                                    &p->smoothed);
    }
    const shard_block_shape blocks = {level->block, level->block, self->vectors};
    SHARD_CHECK(shard_derive_product(level->a, p->tentative, SHARD_OK, blocks, &p->smoothed));
    return shard_agree(level->a->comm, smooth_product(self, level));
}

shard_status shard_smooth_again(const shard_aggregator *self, const shard_level *level) {
    const shard_prolongation *p = &self->levels[level->depth];
    if (p->smoothing) return shard_derived_update(p->smoothed, write_smoothing(self, level));
    SHARD_CHECK(shard_derived_update(p->smoothed, SHARD_OK));
    return shard_agree(level->a->comm, smooth_product(self, level));
}
