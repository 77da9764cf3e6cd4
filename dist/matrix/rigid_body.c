/* Rigid-body modes, made from the coordinates of the nodes that a rank's rows belong to. */
#include "coordinates.h"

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

static double middle_of(const frame *cube, int axis) { return cube->box.high[axis] / 2 - cube->box.low[axis] / 2; }

/* From -1 to 1 across the cube. */
static double centred(const frame *cube, const shard_coordinates *nodes, int64_t node, int axis) {
    return (shard_coordinate(nodes, node, axis) - middle_of(cube, axis)) / cube->radius;
}

static bool is_off_the_line(int strays) { return (strays & 3) == 3 || strays >> 2 == 3; }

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
    for (int64_t i = 0; i < nodes->count && !is_off_the_line(strays); i++)
        for (int k = 0; k < 2; k++) {
            const double slope = shard_half_width(&cube.box, others[k]) / cube.radius;
            const double at = centred(&cube, nodes, i, others[k]),
                         line = slope * centred(&cube, nodes, i, cube.longest);
            strays |= ((fabs(at - line) > 64 * DBL_EPSILON) | (fabs(at + line) > 64 * DBL_EPSILON) << 1) << 2 * k;
        }
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &strays, 1, MPI_INT, MPI_BOR));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, coordinates, is_off_the_line(strays),
                     "has nodes that lie on one line, so they have too few rigid-body modes");
    return SHARD_OK;
}

shard_status shard_make_modes(const shard_layout *rows, shard_status status, const shard_coordinates *nodes,
                              const int8_t *axes, const shard_dense *modes) {
    shard_device *device = rows->comm->device;
    shard_buffer points = {0}, own_axes = {0};
    shard_staged staged = {0};
    frame cube;
    SHARD_TRY(find_frame(rows->comm, status, nodes, &cube));
    SHARD_TRY(
        shard_buffer_clone(device, SHARD_MEMORY_HOST, nodes->values, nodes->count, shard_node_bytes(nodes), &points));
    if (axes) SHARD_TRY(shard_buffer_clone(device, SHARD_MEMORY_HOST, axes, rows->count, sizeof *axes, &own_axes));
    SHARD_TRY(shard_stage(device, modes, false, &staged));
    const shard_dense *out = &staged.on_backend;
    const bool by_row = out->order == SHARD_ROW_MAJOR;
    const shard_write_modes_args job = {.points = points.data,
                                        .point_type = nodes->type,
                                        .dimensions = nodes->dimensions,
                                        .first_axis = (int)(rows->first % nodes->dimensions),
                                        .axes = own_axes.data,
                                        .middle = {middle_of(&cube, 0), middle_of(&cube, 1), middle_of(&cube, 2)},
                                        .radius = cube.radius,
                                        .modes = out->values,
                                        .count = (int)out->cols,
                                        .row_stride = by_row ? out->ld : 1,
                                        .mode_stride = by_row ? 1 : out->ld};
    const shard_items items = {out->type, out->rows, out->rows * out->cols};
    SHARD_TRY(device->kernels.coarsen.write_modes(device, items, &job, &(int64_t){0})); /* a tally makes it wait */
    status = shard_unstage(&staged);
done:
    shard_buffer_free(&points);
    shard_buffer_free(&own_axes);
    shard_staged_free(&staged);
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
    status = shard_agree(rows->comm, shard_make_modes(rows, SHARD_OK, &nodes, NULL, &modes));
done:
    free(nodes.values);
    return status;
}
