#include "dist_matrix.h"

#include "dist/transport/host.h"
#include "dist/transport/route.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "src/matrix/staging.h"

#include <shard/dist_hints.h>
#include <stdlib.h>

/* Lanes that each see one axis, in any dimension, let the compiler use vector instructions. */
enum { LANES = 12 };

SHARD_INLINE void widen_lanes(shard_type type, const void *values, int64_t first, int lanes, double *low,
                              double *high) {
#ifndef __clang__ /* which declines this loop, and warns of that */
#pragma omp simd
#endif
    for (int k = 0; k < lanes; k++) {
        const double value = shard_value_at(type, values, first + k).re;
        low[k] = value < low[k] ? value : low[k];
        high[k] = value > high[k] ? value : high[k];
    }
}

void shard_bound_nodes(const shard_coordinates *nodes, int64_t first, int64_t end, shard_bounds *box) {
    const void *values = shard_address_of(nodes->values, first, shard_node_bytes(nodes));
    const int64_t count = (end - first) * nodes->dimensions, rest = count % LANES;
    double low[LANES], high[LANES];
    for (int k = 0; k < LANES; k++) low[k] = INFINITY, high[k] = -INFINITY;
    for (int64_t i = 0; i < count - rest; i += LANES) {
        if (nodes->type == SHARD_F32) widen_lanes(SHARD_F32, values, i, LANES, low, high);
        else widen_lanes(SHARD_F64, values, i, LANES, low, high);
    }
    widen_lanes(nodes->type, values, count - rest, (int)rest, low, high);
    for (int k = 0, axis = 0; k < LANES && k < count; k++, axis = axis + 1 < nodes->dimensions ? axis + 1 : 0) {
        if (-low[k] > box->low[axis]) box->low[axis] = -low[k];
        if (high[k] > box->high[axis]) box->high[axis] = high[k];
    }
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

/* Copies the table to the host, a node after another. */
static shard_status read_table(shard_device *device, const shard_dense *given, shard_coordinates *out) {
    const size_t bytes = shard_type_size(given->type);
    out->type = given->type;
    SHARD_CHECK(shard_bulk_alloc(given->rows * given->cols, bytes, (void *)&out->values));
    if (given->order == SHARD_ROW_MAJOR) return shard_copy_packed(device, SHARD_COPY_DOWN, given, out->values);
    void *packed = NULL;
    SHARD_CHECK(shard_bulk_alloc(given->rows * given->cols, bytes, (void *)&packed));
    const shard_status status = shard_copy_packed(device, SHARD_COPY_DOWN, given, packed);
    for (int64_t i = 0; status == SHARD_OK && i < given->rows; i++)
        for (int axis = 0; axis < given->cols; axis++)
            shard_set_value(out->type, out->values, i * given->cols + axis,
                            shard_value_at(given->type, packed, shard_packed_place(given, i, axis)));
    free(packed);
    return status;
}

/* Refuses what is not finite, and finds whether single precision would lose anything. */
static shard_status inspect(const char *caller, const shard_layout *split, const shard_coordinates *nodes, int *wide) {
    const int64_t count = split->count * nodes->dimensions;
    const float *singles = nodes->values;
    int suspect = nodes->type == SHARD_F64;
    for (int64_t k = 0; nodes->type == SHARD_F32 && k < count; k++) suspect |= !(fabsf(singles[k]) <= FLT_MAX);
    for (int64_t k = 0; suspect && k < count; k++) {
        const double value = shard_value_at(nodes->type, nodes->values, k).re;
        if (!isfinite(value))
            return SHARD_BAD_ARGUMENT(caller, "coordinates", SHARD_ERR_ARGUMENT,
                                      "holds an infinity or a NaN at node %lld, counting from 0",
                                      (long long)(split->first + k / nodes->dimensions));
        *wide |= fabs(value) > FLT_MAX || (float)value != value;
    }
    return SHARD_OK;
}

static shard_status change_type(int64_t count, shard_type type, shard_coordinates *nodes) {
    void *changed = NULL;
    if (type == nodes->type) return SHARD_OK;
    SHARD_CHECK(shard_bulk_alloc(count * nodes->dimensions, shard_type_size(type), (void *)&changed));
    for (int64_t k = 0; k < count * nodes->dimensions; k++)
        shard_set_value(type, changed, k, shard_value_at(nodes->type, nodes->values, k));
    free(nodes->values);
    nodes->values = changed;
    nodes->type = type;
    return SHARD_OK;
}

/* Collective. Swaps the rank's share of `split` for the nodes from `first` on, or for those of the map's rows. */
static shard_status fetch(const shard_layout *split, int64_t first, const shard_node_map *map,
                          shard_coordinates *nodes) {
    int64_t *wanted = NULL;
    void *own = nodes->values;
    nodes->values = NULL;
    shard_status status = SHARD_HOST_ALLOC(wanted, nodes->count);
    for (int64_t i = 0; status == SHARD_OK && i < nodes->count; i++)
        wanted[i] = map ? map->places[i] / map->size : first + i;
    status =
        shard_fetch_items(split, status, shard_node_bytes(nodes), own, nodes->count, wanted, (void *)&nodes->values);
    free(wanted);
    free(own);
    return status;
}

/* Collective. Whether the nodes are those of a structure whose rows are not a node after another. */
static shard_status fits_scattered_rows(shard_dist_matrix *a, int64_t nodes, int dimensions, bool *fits) {
    const int64_t rows = a->rows->global;
    if (dimensions == 1 || nodes >= rows || nodes * dimensions < rows) return SHARD_OK;
    if (rows % nodes == 0 && rows / nodes != dimensions) return SHARD_OK;
    shard_node_sample sample = {.has_far_twins = true};
    if (nodes * dimensions == rows) SHARD_CHECK(shard_sample_nodes(a, &sample));
    if (!sample.has_far_twins || sample.block_size == dimensions) return SHARD_OK;
    SHARD_CHECK(shard_dist_find_nodes(a));
    *fits = a->hints.nodes.size == dimensions && a->hints.nodes.count == nodes;
    return SHARD_OK;
}

shard_status shard_take_coordinates(const char *caller, shard_layout *rows, shard_dist_matrix *a, shard_status status,
                                    const shard_dense *given, int node_rows, shard_coordinates *out) {
    shard_comm *comm = rows->comm;
    shard_layout *split = NULL;
    if (status == SHARD_OK) status = check_table(caller, comm->context, given);
    SHARD_TRY(shard_agree_equal(comm, status, "the columns of the coordinates", (double)given->cols));
    SHARD_TRY(shard_layout_make(comm, SHARD_OK, given->rows, &split));
    *out = (shard_coordinates){.dimensions = (int)given->cols, .node_rows = node_rows};
    if (a && node_rows == 0) SHARD_TRY(fits_scattered_rows(a, split->global, out->dimensions, &out->by_row));
    if (out->by_row) out->node_rows = 1;
    else SHARD_TRY(count_node_rows(caller, rows->global, split->global, out));
    out->count = shard_nodes_held(rows, out->node_rows);
    const int64_t first = rows->first / out->node_rows;
    enum { WIDE, ELSEWHERE, FINDINGS };
    int found[FINDINGS] = {[ELSEWHERE] = split->count != out->count || (out->count > 0 && split->first != first)};
    status = read_table(comm->device, given, out);
    if (status == SHARD_OK) status = inspect(caller, split, out, &found[WIDE]);
    SHARD_TRY(shard_allreduce(comm, status, found, FINDINGS, MPI_INT, MPI_MAX));
    SHARD_TRY(shard_agree(comm, change_type(split->count, found[WIDE] ? SHARD_F64 : SHARD_F32, out)));
    if (found[ELSEWHERE] || out->by_row) status = fetch(split, first, a && out->by_row ? &a->hints.nodes : NULL, out);
done:
    shard_layout_destroy(split);
    return status;
}
