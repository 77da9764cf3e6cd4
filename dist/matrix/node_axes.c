/* Which unknowns a node has kept, where it is not whole. The pattern cannot tell, but a structure's values can. */
#include "dist_matrix.h"

#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "src/matrix/matrix.h"

#include <stdlib.h>

/* It starts as {0}. */
typedef struct {
    shard_vectors work;
    void *values, *diagonal; /* on the host, as the rest are */
    int64_t count;           /* of the rows whose nodes are not whole */
    int64_t *unsure;         /* those rows */
    double *pulls;           /* on each of them, along each axis */
} axis_finder;

static shard_status start_axes(const shard_dist_matrix *a, axis_finder *self) {
    shard_device *device = a->comm->device;
    const size_t bytes = shard_type_size(a->type);
    SHARD_CHECK(shard_vectors_reserve(a->rows, a->type, 2, &self->work));
    SHARD_CHECK(SHARD_HOST_ALLOC(self->unsure, a->rows->count));
    for (int64_t row = 0; row < a->rows->count; row++)
        if (a->hints.nodes.axes[row] < 0) self->unsure[self->count++] = row;
    SHARD_CHECK(SHARD_HOST_ALLOC(self->pulls, self->count * a->hints.nodes.size));
    SHARD_CHECK(shard_bulk_alloc(a->rows->count, bytes, &self->values));
    SHARD_CHECK(shard_bulk_alloc(a->rows->count, bytes, &self->diagonal));
    const shard_row_job job = {SHARD_ROWS_DIAGONAL, shard_matrix_view(a->interior), .out = self->work.memory.data};
    SHARD_CHECK(device->kernels.rows.run(device, &job, NULL));
    return shard_copy_out(device, SHARD_MEMORY_HOST, self->diagonal, job.out, (size_t)a->rows->count * bytes);
}

/* Neighbourly. Moves the unknowns that seem to lie along `axis`, and adds the pull of the others on each to half of the
 * last. */
static shard_status push_along(shard_dist_matrix *a, shard_status status, int axis, axis_finder *self) {
    const int8_t *axes = a->hints.nodes.axes;
    const size_t bytes = (size_t)a->rows->count * shard_type_size(a->type);
    void *x = shard_vector_at(&self->work, 0);
    const shard_spmv_args args = {.alpha.value.re = 1, .x = x, .y = shard_vector_at(&self->work, 1)};
    for (int64_t row = 0; row < a->rows->count; row++)
        shard_set_value(a->type, self->values, row, shard_scalar_of(axes[row] == axis, 0));
    if (status == SHARD_OK) status = shard_copy_in(a->comm->device, x, SHARD_MEMORY_HOST, self->values, bytes);
    SHARD_CHECK(shard_dist_multiply(a, status, SHARD_OP_NONE, a->type, &args));
    SHARD_CHECK(shard_copy_out(a->comm->device, SHARD_MEMORY_HOST, self->values, args.y, bytes));
    for (int64_t i = 0; i < self->count; i++) {
        const int64_t row = self->unsure[i];
        const shard_scalar diagonal = shard_value_at(a->type, self->diagonal, row);
        const shard_scalar force = shard_value_at(a->type, self->values, row);
        double *pull = &self->pulls[i * a->hints.nodes.size + axis];
        *pull = *pull / 2 + (axes[row] == axis) - shard_scalar_divide(force, diagonal).re;
    }
    return SHARD_OK;
}

static void guess_axes(const axis_finder *self, const shard_node_map *map) {
    for (int64_t i = 0; i < self->count; i++) {
        const double *pulls = self->pulls + i * map->size;
        int best = 0;
        for (int axis = 1; axis < map->size; axis++) best = pulls[axis] > pulls[best] ? axis : best;
        map->axes[self->unsure[i]] = (int8_t)best;
    }
}

/* An unknown that is held while its neighbours move is pulled most along the way that they go. In the first round only
 * whole nodes move, and the later ones mend the few guesses that this gets wrong; their memory stops two neighbours
 * from misleading each other for ever. */
shard_status shard_dist_find_axes(shard_dist_matrix *a) {
    enum { ROUNDS = 5 };
    shard_node_map *map = &a->hints.nodes;
    if (map->has_axes || map->count * map->size == a->rows->global) return SHARD_OK;
    axis_finder self = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_agree(a->comm, start_axes(a, &self)));
    for (int round = 0; round < ROUNDS; round++) {
        for (int axis = 0; axis < map->size; axis++) status = push_along(a, status, axis, &self);
        guess_axes(&self, map);
    }
    status = shard_agree(a->comm, status);
    map->has_axes = status == SHARD_OK;
    for (int64_t i = 0; !map->has_axes && i < self.count; i++) map->axes[self.unsure[i]] = -1;
done:
    shard_vectors_free(&self.work);
    free(self.unsure);
    free(self.pulls);
    free(self.values);
    free(self.diagonal);
    return status;
}
