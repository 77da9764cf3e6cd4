/* Rigid-body modes, made on the host from the coordinates of the nodes that a rank's rows belong to. */
#include "dist/io/operands.h"
#include "dist/transport/route.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"

#include <math.h>
#include <shard/rigid_body.h>
#include <stdlib.h>

typedef struct {
    double at[3];
} point;

/* The box around the body, with `low` negated so that one maximum finds both corners. */
typedef struct {
    double low[3], high[3];
} bounds;

static int dimensions_of(const shard_dense *coordinates) { return coordinates->cols == 2 ? 2 : 3; }

static shard_status check_arguments(const char *caller, const shard_layout *rows, const shard_dense *coordinates,
                                    const shard_dense *modes) {
    const shard_context *context = rows->comm->context;
    SHARD_CHECK(shard_check_dense(caller, "coordinates", context, coordinates));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, coordinates, !shard_is_complex(coordinates->type), "must be real");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, coordinates, coordinates->cols == 2 || coordinates->cols == 3,
                     "must have 2 or 3 columns, got %lld", (long long)coordinates->cols);
    SHARD_CHECK(shard_check_dense(caller, "modes", context, modes));
    const int count = coordinates->cols == 2 ? 3 : 6;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, modes, modes->rows == rows->count && modes->cols == count,
                     "must be %lld x %d, got %lld x %lld", (long long)rows->count, count, (long long)modes->rows,
                     (long long)modes->cols);
    return SHARD_OK;
}

static shard_status read_points(const char *caller, const shard_layout *nodes, const shard_dense *coordinates,
                                point **points, bounds *box) {
    shard_status status = SHARD_OK;
    void *packed = NULL;
    for (int axis = 0; axis < 3; axis++) box->low[axis] = box->high[axis] = -INFINITY;
    SHARD_TRY(SHARD_HOST_ALLOC(*points, nodes->count));
    SHARD_TRY(shard_bulk_alloc(nodes->count * coordinates->cols, shard_type_size(coordinates->type), &packed));
    SHARD_TRY(shard_copy_packed(nodes->comm->device, SHARD_COPY_DOWN, coordinates, packed));
    for (int64_t i = 0; i < nodes->count && status == SHARD_OK; i++) {
        for (int axis = 0; axis < dimensions_of(coordinates); axis++) {
            const double value = shard_value_at(coordinates->type, packed, shard_packed_place(coordinates, i, axis)).re;
            if (!isfinite(value))
                status = SHARD_BAD_ARGUMENT(caller, "coordinates", SHARD_ERR_ARGUMENT,
                                            "holds an infinity or a NaN at node %lld, counting from 0",
                                            (long long)(nodes->first + i));
            if (-value > box->low[axis]) box->low[axis] = -value;
            if (value > box->high[axis]) box->high[axis] = value;
            (*points)[i].at[axis] = value;
        }
    }
done:
    free(packed);
    return status;
}

/* Fits the points into [-1, 1] on each axis. Halving first keeps the sums finite. */
static void centre(const bounds *box, int dimensions, int64_t count, point *points) {
    double radius = 0;
    for (int axis = 0; axis < dimensions; axis++) radius = fmax(radius, box->high[axis] / 2 + box->low[axis] / 2);
    for (int axis = 0; axis < dimensions; axis++) {
        const double middle = box->high[axis] / 2 - box->low[axis] / 2;
        for (int64_t i = 0; i < count; i++)
            points[i].at[axis] = radius > 0 ? (points[i].at[axis] - middle) / radius : 0;
    }
}

/* Collective. Gets `count` points, from node `first` on, from the ranks that hold them. */
static shard_status fetch_points(const shard_layout *nodes, const point *own, int64_t first, int64_t count,
                                 point **out) {
    shard_route route = {0};
    int64_t *wanted = NULL, *asked = NULL;
    point *replies = NULL;
    shard_status status = SHARD_HOST_ALLOC(wanted, count);
    for (int64_t i = 0; status == SHARD_OK && i < count; i++) wanted[i] = first + i;
    SHARD_TRY(shard_route_to_owners(nodes, status, count, wanted, &route));
    SHARD_TRY(shard_route_send(&route, SHARD_OK, sizeof *wanted, wanted, (void *)&asked));
    status = SHARD_HOST_ALLOC(replies, route.from.items);
    for (int64_t i = 0; status == SHARD_OK && i < route.from.items; i++) replies[i] = own[asked[i] - nodes->first];
    status = shard_route_reply(&route, status, sizeof *replies, replies, (void *)out);
done:
    shard_route_free(&route);
    free(wanted);
    free(asked);
    free(replies);
    return status;
}

/* Rotation r turns axis r towards the next one. */
static double displacement(const point *node, int dimensions, int mode, int axis) {
    if (mode < dimensions) return mode == axis;
    const int from = mode - dimensions, to = (from + 1) % 3;
    return axis == from ? -node->at[to] : axis == to ? node->at[from] : 0;
}

static shard_status write_modes(const shard_layout *rows, int dimensions, const point *points,
                                const shard_dense *modes) {
    void *packed = NULL;
    SHARD_CHECK(shard_bulk_alloc(modes->rows * modes->cols, shard_type_size(modes->type), &packed));
    for (int64_t i = 0, axis = rows->first % dimensions; i < modes->rows; i++) {
        for (int mode = 0; mode < modes->cols; mode++)
            shard_set_value(modes->type, packed, shard_packed_place(modes, i, mode),
                            (shard_scalar){displacement(points, dimensions, mode, (int)axis), 0});
        if (++axis == dimensions) axis = 0, points++;
    }
    const shard_status status = shard_copy_packed(rows->comm->device, SHARD_COPY_UP, modes, packed);
    free(packed);
    return status;
}

shard_status shard_rigid_body_modes(shard_layout *rows, shard_dense coordinates, shard_dense modes) {
    SHARD_REQUIRE_POINTER(rows);
    shard_comm *comm = rows->comm;
    SHARD_TRACE(comm->context, "rows=%p, coordinates=%p, modes=%p", (void *)rows, coordinates.values, modes.values);
    shard_layout *nodes = NULL;
    point *own = NULL, *needed = NULL;
    bounds box;
    shard_status status = check_arguments(__func__, rows, &coordinates, &modes);
    SHARD_TRY(shard_agree_equal(comm, status, "the columns of the coordinates", (double)coordinates.cols));
    SHARD_TRY(shard_layout_make(comm, SHARD_OK, coordinates.rows, &nodes));
    const int dimensions = dimensions_of(&coordinates);
    if (nodes->global * dimensions != rows->global)
        status = SHARD_BAD_ARGUMENT(__func__, "coordinates", SHARD_ERR_SIZE,
                                    "has %lld nodes in %d dimensions, which do not make %lld rows",
                                    (long long)nodes->global, dimensions, (long long)rows->global);
    if (status == SHARD_OK) status = read_points(__func__, nodes, &coordinates, &own, &box);
    SHARD_TRY(shard_agree(comm, status));
    SHARD_TRY(shard_allreduce(comm, SHARD_OK, &box, sizeof box / sizeof(double), MPI_DOUBLE, MPI_MAX));
    centre(&box, dimensions, nodes->count, own);
    const int64_t first = rows->first / dimensions, end = (rows->first + rows->count + dimensions - 1) / dimensions;
    SHARD_TRY(fetch_points(nodes, own, first, end - first, &needed));
    status = shard_agree(comm, write_modes(rows, dimensions, needed, &modes));
done:
    shard_layout_destroy(nodes);
    free(own);
    free(needed);
    return status;
}
