#include "coordinates.h"

#include "dist/comm/arguments.h"
#include "dist/transport/host.h"
#include "dist/transport/route.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "src/matrix/staging.h"

#include <shard/dist_hints.h>
#include <stdlib.h>
#include <string.h>

shard_status shard_host_table(shard_device *device, const shard_dense *a, shard_dense *table) {
    *table = *a;
    if (device->backend != SHARD_BACKEND_GPU || shard_needs_staging(device, a)) return SHARD_OK;
    table->ld = shard_line_length(a);
    table->values = NULL;
    return shard_bulk_alloc(a->rows * a->cols, shard_type_size(a->type), (void *)&table->values);
}

shard_status shard_host_table_end(shard_device *device, const shard_dense *a, shard_dense *table, bool written) {
    if (table->values == a->values) return SHARD_OK;
    const shard_status status = written ? shard_copy_packed(device, SHARD_COPY_UP, a, table->values) : SHARD_OK;
    free(table->values);
    return status;
}

void shard_bound_nodes(const shard_coordinates *nodes, int64_t first, int64_t end, shard_bounds *box) {
    shard_bounds found = *box;
    for (int64_t i = first; i < end; i++)
        for (int axis = 0; axis < 3 && axis < nodes->dimensions; axis++) {
            const double value = shard_coordinate(nodes, i, axis);
            found.low[axis] = -value > found.low[axis] ? -value : found.low[axis];
            found.high[axis] = value > found.high[axis] ? value : found.high[axis];
        }
    *box = found;
}

static shard_status check_table(const char *caller, const shard_context *context, const shard_dense *coordinates) {
    SHARD_CHECK(shard_check_dense(caller, "coordinates", shard_context_holding(context, coordinates), coordinates));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, coordinates, !shard_is_complex(coordinates->type), "must be real");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, coordinates, coordinates->cols >= 1 && coordinates->cols <= 3,
                     "must have 1 to 3 columns, got %lld", (long long)coordinates->cols);
    return SHARD_OK;
}

static shard_status count_node_rows(const char *caller, int64_t rows, int64_t nodes, shard_coordinates *out) {
    const int asked = out->node_rows;
    for (int size = asked ? asked : 1; size <= (asked ? asked : SHARD_MAX_NEAR_NULL); size++) {
        out->node_rows = size;
        if (rows % size == 0 && rows / size == nodes) return SHARD_OK;
    }
    return SHARD_BAD_ARGUMENT(caller, "coordinates", SHARD_ERR_SIZE,
                              "has %lld nodes in %d dimensions, which do not make %lld rows with %s%d to a node",
                              (long long)nodes, out->dimensions, (long long)rows, asked ? "" : "1 to ", out->node_rows);
}

/* Refuses what is not finite, and finds whether single precision would lose anything. */
static shard_status inspect(const char *caller, const shard_dense *table, int64_t first, int *wide) {
    bool loses = false;
    for (int64_t i = 0; i < table->rows; i++)
        for (int axis = 0; axis < table->cols; axis++) {
            const double value = shard_value_at(table->type, table->values, shard_dense_position(table, i, axis)).re;
            if (!isfinite(value))
                return SHARD_BAD_ARGUMENT(caller, "coordinates", SHARD_ERR_ARGUMENT,
                                          "holds an infinity or a NaN at node %lld, counting from 0",
                                          (long long)(first + i));
            loses |= fabs(value) > FLT_MAX || (float)value != value;
        }
    *wide = loses;
    return SHARD_OK;
}

static shard_status store(const shard_dense *table, shard_coordinates *out) {
    SHARD_CHECK(shard_bulk_alloc(table->rows, shard_node_bytes(out), (void *)&out->values));
    for (int64_t i = 0; i < table->rows; i++)
        for (int axis = 0; axis < table->cols; axis++)
            shard_set_value(out->type, out->values, i * table->cols + axis,
                            shard_value_at(table->type, table->values, shard_dense_position(table, i, axis)));
    return SHARD_OK;
}

/* Collective. Swaps the rank's share of `split` for the nodes from `first` on. */
static shard_status fetch(const shard_layout *split, int64_t first, shard_coordinates *nodes) {
    const size_t bytes = shard_node_bytes(nodes);
    shard_route route = {0};
    int64_t *wanted = NULL, *asked = NULL;
    char *own = nodes->values, *replies = NULL;
    nodes->values = NULL;
    shard_status status = SHARD_HOST_ALLOC(wanted, nodes->count);
    for (int64_t i = 0; status == SHARD_OK && i < nodes->count; i++) wanted[i] = first + i;
    SHARD_TRY(shard_route_to_owners(split, status, nodes->count, wanted, &route));
    SHARD_TRY(shard_route_send(&route, SHARD_OK, sizeof *wanted, wanted, (void *)&asked));
    status = shard_bulk_alloc(route.from.items, bytes, (void *)&replies);
    for (int64_t i = 0; status == SHARD_OK && i < route.from.items; i++)
        memcpy(replies + (size_t)i * bytes, own + (size_t)(asked[i] - split->first) * bytes, bytes);
    status = shard_route_reply(&route, status, bytes, replies, (void *)&nodes->values);
done:
    shard_route_free(&route);
    free(wanted);
    free(asked);
    free(own);
    free(replies);
    return status;
}

shard_status shard_take_coordinates(const char *caller, shard_layout *rows, shard_status status,
                                    const shard_dense *given, int node_rows, shard_coordinates *out) {
    shard_comm *comm = rows->comm;
    shard_layout *split = NULL;
    shard_dense table = *given;
    if (status == SHARD_OK) status = check_table(caller, comm->context, given);
    SHARD_TRY(shard_agree_equal(comm, status, "the columns of the coordinates", (double)given->cols));
    SHARD_TRY(shard_layout_make(comm, SHARD_OK, given->rows, &split));
    *out = (shard_coordinates){.dimensions = (int)given->cols, .node_rows = node_rows};
    SHARD_TRY(count_node_rows(caller, rows->global, split->global, out));
    out->count = shard_nodes_held(rows, out->node_rows);
    const int64_t first = rows->first / out->node_rows;
    enum { WIDE, ELSEWHERE, FINDINGS };
    int found[FINDINGS] = {[ELSEWHERE] = split->count != out->count || (out->count > 0 && split->first != first)};
    status = shard_host_table(comm->device, given, &table);
    if (status == SHARD_OK && table.values != given->values)
        status = shard_copy_packed(comm->device, SHARD_COPY_DOWN, given, table.values);
    if (status == SHARD_OK) status = inspect(caller, &table, split->first, &found[WIDE]);
    SHARD_TRY(shard_allreduce(comm, status, found, FINDINGS, MPI_INT, MPI_MAX));
    out->type = found[WIDE] ? SHARD_F64 : SHARD_F32;
    SHARD_TRY(shard_agree(comm, store(&table, out)));
    if (found[ELSEWHERE]) status = fetch(split, first, out);
done:
    (void)shard_host_table_end(comm->device, given, &table, false);
    shard_layout_destroy(split);
    return status;
}
