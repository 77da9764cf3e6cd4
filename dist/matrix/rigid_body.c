/* Rigid-body modes, made on the host from the coordinates of the nodes that a rank's rows belong to. */
#include "coordinates.h"

#include "dist/transport/host.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "src/matrix/staging.h"

#include <shard/rigid_body.h>
#include <stdlib.h>

/* The smallest cube around the body. */
typedef struct {
    shard_bounds box;
    int longest;
    double radius;
} frame;

/* Collective. */
static shard_status find_frame(shard_comm *comm, shard_status status, const shard_coordinates *nodes, frame *out) {
    *out = (frame){.box = shard_no_bounds};
    shard_bound_nodes(nodes, 0, nodes->count, &out->box);
    SHARD_CHECK(shard_allreduce(comm, status, &out->box, SHARD_BOUNDS_DOUBLES, MPI_DOUBLE, MPI_MAX));
    for (int axis = 0; axis < 3; axis++)
        if (shard_half_width(&out->box, axis) > out->radius)
            out->longest = axis, out->radius = shard_half_width(&out->box, axis);
    return SHARD_OK;
}

/* From -1 to 1 across the cube. */
static double centred(const frame *cube, const shard_coordinates *nodes, int64_t node, int axis) {
    const double middle = cube->box.high[axis] / 2 - cube->box.low[axis] / 2;
    return cube->radius > 0 ? (shard_coordinate(nodes, node, axis) - middle) / cube->radius : 0;
}

/* A line is a diagonal of its own box, so each coordinate either rises or falls in step with the longest. */
shard_status shard_require_body(const char *caller, shard_comm *comm, const shard_coordinates *nodes) {
    frame cube;
    SHARD_CHECK(find_frame(comm, SHARD_OK, nodes, &cube));
    if (shard_half_width(&cube.box, 0) < 0) return SHARD_OK; /* there are no nodes */
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, coordinates, cube.radius > 0,
                     "has nodes that lie at one point, so they have too few rigid-body modes");
    if (nodes->dimensions == 2) return SHARD_OK;
    int strays = 0; /* two bits for each axis: some node is off the rising line, and some node is off the falling one */
    const int others[] = {(cube.longest + 1) % 3, (cube.longest + 2) % 3};
    for (int64_t i = 0; i < nodes->count; i++)
        for (int k = 0; k < 2; k++) {
            const double slope = shard_half_width(&cube.box, others[k]) / cube.radius;
            const double at = centred(&cube, nodes, i, others[k]),
                         line = slope * centred(&cube, nodes, i, cube.longest);
            strays |= ((fabs(at - line) > 64 * DBL_EPSILON) | (fabs(at + line) > 64 * DBL_EPSILON) << 1) << 2 * k;
        }
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &strays, 1, MPI_INT, MPI_BOR));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, coordinates, (strays & 3) == 3 || strays >> 2 == 3,
                     "has nodes that lie on one line, so they have too few rigid-body modes");
    return SHARD_OK;
}

/* Rotation r turns axis r towards the next one. */
static double displacement(const frame *cube, const shard_coordinates *nodes, int64_t node, int mode, int axis) {
    if (mode < nodes->dimensions) return mode == axis;
    const int from = mode - nodes->dimensions, to = (from + 1) % 3;
    return axis == from ? -centred(cube, nodes, node, to) : axis == to ? centred(cube, nodes, node, from) : 0;
}

shard_status shard_write_modes(const shard_layout *rows, shard_status status, const shard_coordinates *nodes,
                               const int8_t *axes, const shard_dense *modes) {
    frame cube;
    void *packed = NULL;
    SHARD_CHECK(find_frame(rows->comm, status, nodes, &cube));
    SHARD_CHECK(shard_bulk_alloc(modes->rows * modes->cols, shard_type_size(modes->type), (void *)&packed));
    for (int64_t i = 0, node = 0, axis = rows->first % nodes->dimensions; i < modes->rows; i++) {
        if (axes) node = i, axis = (uint8_t)axes[i];
        for (int mode = 0; mode < modes->cols; mode++)
            shard_set_value(modes->type, packed, shard_packed_place(modes, i, mode),
                            (shard_scalar){displacement(&cube, nodes, node, mode, (int)axis), 0});
        if (++axis == nodes->dimensions) axis = 0, node++;
    }
    status = shard_copy_packed(rows->comm->device, SHARD_COPY_UP, modes, packed);
    free(packed);
    return status;
}

static shard_status check_shapes(const char *caller, const shard_layout *rows, const shard_dense *coordinates,
                                 const shard_dense *modes) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, coordinates, coordinates->cols == 2 || coordinates->cols == 3,
                     "must have 2 or 3 columns, got %lld", (long long)coordinates->cols);
    SHARD_CHECK(shard_check_dense(caller, "modes", shard_context_holding(rows->comm->context, modes), modes));
    const int count = shard_count_modes(coordinates->cols);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, modes, modes->rows == rows->count && modes->cols == count,
                     "must be %lld x %d, got %lld x %lld", (long long)rows->count, count, (long long)modes->rows,
                     (long long)modes->cols);
    return SHARD_OK;
}

shard_status shard_rigid_body_modes(shard_layout *rows, shard_dense coordinates, shard_dense modes) {
    SHARD_REQUIRE_POINTER(rows);
    SHARD_TRACE(rows->comm->context, "rows=%p, coordinates=%p, modes=%p", (void *)rows, coordinates.values,
                modes.values);
    shard_coordinates nodes = {0};
    shard_status status = check_shapes(__func__, rows, &coordinates, &modes);
    SHARD_TRY(shard_take_coordinates(__func__, rows, NULL, status, &coordinates, (int)coordinates.cols, &nodes));
    status = shard_agree(rows->comm, shard_write_modes(rows, SHARD_OK, &nodes, NULL, &modes));
done:
    free(nodes.values);
    return status;
}
