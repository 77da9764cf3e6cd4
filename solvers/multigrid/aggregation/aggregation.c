/* Aggregation as a coarsening: the near-null vectors that pass from level to level, and where P is smoothed. */
#include "aggregation.h"

#include "solvers/multigrid/amg.h"

#include <stdlib.h>

_Static_assert((int)SHARD_MAX_NEAR_NULL <= (int)SHARD_MAX_BLOCK, "a coarse node has a row for each vector");

/* Smoothing the finest prolongation is half of the whole set-up, and the steps that it saves repay that only for a
 * matrix that is not Hermitian, whose aggregates are smaller, or with the second solve. */
static int64_t smooths_below(const shard_precond_request *request) {
    const shard_aggregation choice = request->options->aggregation;
    const bool repays = !request->hermitian || request->options->expected_solves > 1;
    if (choice == SHARD_AGGREGATION_AUTO) return repays ? INT64_MAX : request->matrix->rows->global;
    return choice == SHARD_AGGREGATION_SMOOTHED ? INT64_MAX : 0;
}

static shard_status start(const shard_precond_request *request, const shard_level *finest, void **state) {
    const shard_dist_matrix *a = finest->a;
    const shard_dense *given = &request->near_null;
    SHARD_CHECK(shard_host_alloc(1, sizeof(shard_aggregator), (void *)state));
    shard_aggregator *self = *state;
    self->hermitian = request->hermitian;
    self->strength = request->options->strength;
    self->smooths_below = smooths_below(request);
    self->may_smooth_finest = request->options->aggregation != SHARD_AGGREGATION_PLAIN;
    self->has_near_null = given->cols > 0;
    self->vectors = self->has_near_null ? (int)given->cols : finest->block;
    self->constant = !self->has_near_null && finest->block == 1;
    shard_device *device = a->comm->device;
    const size_t bytes = shard_type_size(a->type);
    SHARD_CHECK(shard_buffer_alloc(device, a->rows->count * given->cols, bytes, &self->near_null));
    for (int64_t j = 0; j < given->cols; j++) {
        const void *vector = shard_address_of(given->values, j * given->ld, shard_type_size(given->type));
        SHARD_CHECK(device->kernels.array.convert(device, a->rows->count, given->type, vector, a->type,
                                                  shard_address_of(self->near_null.data, j * a->rows->count, bytes)));
    }
    return SHARD_OK;
}

static shard_status move(void *state, const shard_level *level) {
    shard_aggregator *self = state;
    if (!self->has_near_null) return SHARD_OK;
    shard_dist_matrix *r = level->restriction->matrix;
    const size_t bytes = shard_type_size(r->type);
    shard_buffer moved = {0};
    shard_status status = shard_buffer_alloc(r->comm->device, r->rows->count * self->vectors, bytes, &moved);
    for (int j = 0; j < self->vectors; j++)
        status =
            shard_level_multiply(r, status, 1, shard_address_of(self->near_null.data, j * r->columns->count, bytes), 0,
                                 shard_address_of(moved.data, j * r->rows->count, bytes));
    shard_buffer_free(&self->near_null);
    self->near_null = moved;
    return shard_agree(r->comm, status);
}

/* Smoothing joins each node's neighbours to each other. That is cheap on a mesh, but can fill the next level where a
 * few nodes have many neighbours, or where neighbours have none in common. Such a level stays plain. */
static shard_status choose_p(shard_aggregator *self, shard_level *level, double hub_squares) {
    const double most_growth = 4, most_aggregates_a_node = 16;
    const double plain_stretch = 1.5; /* plain aggregates correct too little */
    const double blocks = (double)level->a->entries / level->block / level->block;
    shard_prolongation *made = &self->levels[level->depth];
    const bool smooths = level->a->rows->global < self->smooths_below && hub_squares <= most_growth * blocks;
    shard_dist_matrix *p = NULL;
    if (smooths) SHARD_CHECK(shard_smooth_tentative(self, level, &p));
    if (p && (double)p->entries / self->vectors <= most_aggregates_a_node * (double)p->rows->global) {
        SHARD_CHECK(shard_level_set_p(level, p, self->vectors));
        if ((double)level->half_product->matrix->entries / level->block / self->vectors <= most_growth * blocks)
            return SHARD_OK;
    }
    shard_unsmooth(made);
    level->stretch = plain_stretch;
    return shard_level_set_p(level, made->tentative, self->vectors);
}

/* Plain aggregates are only sure to be good for an M-matrix. Where couplings cancel, as when the anisotropy crosses the
 * mesh, they take up to four times the steps of a P that is smoothed twice. That costs about the square of the rows'
 * length, so it is kept to rows as short as a plane mesh's. */
static shard_status find_cancelling(shard_aggregator *self, const shard_level *level) {
    const double longest_rows = 12;
    if (!self->may_smooth_finest || !self->constant || !self->hermitian) return SHARD_OK;
    if ((double)level->a->entries > longest_rows * (double)level->a->rows->global) return SHARD_OK;
    const shard_tally_rows_args job = {.stride = SHARD_SAMPLE, .what = SHARD_TALLY_CANCELLING_ROWS};
    shard_tally cancelling = {0};
    SHARD_CHECK(shard_tally_matrix(level->a, job, &cancelling));
    self->cancelling = shard_mean_of(cancelling) >= 0.5;
    if (self->cancelling) self->smooths_below = INT64_MAX;
    return SHARD_OK;
}

static shard_status coarsen(void *state, shard_level *level, bool *suited) {
    const double least_ratio = 1.25;
    /* If most couplings run between plain aggregates, the graph is no mesh, and is so well connected that a cheaper
     * preconditioner will do. */
    const double most_kept = 0.7;
    shard_aggregator *self = state;
    const shard_prolongation *made = &self->levels[level->depth];
    if (level->depth == 0) SHARD_CHECK(find_cancelling(self, level));
    shard_aggregates aggregates = {0};
    shard_status status = shard_aggregate(self, level, &aggregates);
    double totals[] = {(double)aggregates.count * self->vectors, (double)aggregates.hub_squares};
    SHARD_TRY(shard_allreduce(level->a->comm, status, totals, 2, MPI_DOUBLE, MPI_SUM));
    if (totals[0] == 0 || least_ratio * totals[0] > (double)level->a->rows->global) goto done;
    SHARD_TRY(shard_make_tentative(self, level, &aggregates));
    shard_aggregates_free(&aggregates);
    SHARD_TRY(choose_p(self, level, totals[1]));
    /* A smoothed restriction would reach against the flow, and spoil the next level's diagonal. */
    SHARD_TRY(shard_level_set_r(level, self->hermitian ? level->p : made->tentative));
    *suited = made->smoothed || (double)level->coarse->matrix->entries <= most_kept * (double)level->a->entries;
done:
    if (!level->p) shard_buffer_free(&self->near_null);
    shard_aggregates_free(&aggregates);
    return status;
}

static shard_status update(void *state, shard_level *level) {
    const shard_aggregator *self = state;
    if (!self->levels[level->depth].smoothed) return SHARD_OK;
    SHARD_CHECK(shard_smooth_again(self, level));
    return self->hermitian ? shard_derived_update(level->restriction, SHARD_OK) : SHARD_OK;
}

static void release(void *state) {
    shard_aggregator *self = state;
    for (int i = 0; i < SHARD_MAX_LEVELS; i++) {
        shard_unsmooth(&self->levels[i]);
        shard_dist_matrix_destroy(self->levels[i].tentative);
    }
    shard_buffer_free(&self->near_null);
    free(self);
}

const shard_coarsening shard_aggregation_coarsening = {start,  coarsen, move,
                                                       update, release, "the rows do not form aggregates"};
