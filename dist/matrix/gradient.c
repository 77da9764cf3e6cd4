/* The discrete gradient of a matrix whose rows are edges, and what its nodes' positions say of those. */
#include "dist_matrix.h"

#include "dist/transport/route.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"

#include <stdlib.h>

/* Two entries of a row are opposite if they cancel to this share, which a file with few digits still does. */
static const double opposite = 1e-5;

/* The nodes at which a rank's edges end, by their global numbers. */
typedef struct {
    int64_t count, *nodes;
} node_list;

/* Replaces each column by its place in the list. A node has a dozen edges, so the rank's own are listed only once. */
static shard_status list_nodes(const shard_layout *nodes, shard_host_rows *rows, node_list *list) {
    const int64_t entries = rows->offsets[rows->rows];
    int64_t *places = NULL; /* from 1 */
    SHARD_CHECK(SHARD_HOST_ALLOC(list->nodes, entries));
    SHARD_CHECK(SHARD_HOST_ALLOC(places, nodes->count));
    for (int64_t k = 0; k < entries; k++) {
        const int64_t node = rows->columns[k];
        int64_t foreign = 0, *place = shard_layout_owns(nodes, node) ? &places[node - nodes->first] : &foreign;
        if (*place == 0) list->nodes[list->count] = node, *place = ++list->count;
        rows->columns[k] = *place - 1;
    }
    free(places);
    return SHARD_OK;
}

/* Each node is won by the first item that asks its owner for it. */
static shard_status award_nodes(const shard_layout *nodes, const shard_route *route, int64_t **numbers, bool **awards) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*numbers, nodes->count));
    SHARD_CHECK(SHARD_HOST_ALLOC(*awards, route->from.items));
    for (int64_t k = 0; k < route->from.items; k++) (*awards)[k] = (*numbers)[route->asked[k]]++ == 0;
    return SHARD_OK;
}

/* Keeps each row sorted, which spares the assembly its slow way. */
static void renumber(shard_type type, const int64_t *numbers, shard_host_rows *rows) {
    for (int64_t i = 0; i < rows->rows; i++) {
        const int64_t first = rows->offsets[i], last = rows->offsets[i + 1] - 1;
        if (last < first) continue;
        const int64_t from = numbers[rows->columns[first]], to = numbers[rows->columns[last]];
        rows->columns[from <= to ? first : last] = from;
        rows->columns[from <= to ? last : first] = to;
        if (from <= to) continue;
        const shard_scalar value = shard_value_at(type, rows->values, first);
        shard_set_value(type, rows->values, first, shard_value_at(type, rows->values, last));
        shard_set_value(type, rows->values, last, value);
    }
}

/* Collective. It overwrites the list. */
static shard_status place_listed(const shard_layout *nodes, shard_status status, node_list list, shard_layout *edges,
                                 shard_type type, shard_host_rows *rows, shard_dist_matrix **out) {
    shard_route route = {0};
    shard_layout *placed = NULL;
    int64_t *numbers = NULL, *claims = NULL, *listed_numbers = NULL, count = 0;
    bool *awards = NULL, *won = NULL;
    SHARD_TRY(shard_route_to_owners(nodes, status, list.count, list.nodes, &route));
    status = award_nodes(nodes, &route, &numbers, &awards);
    SHARD_TRY(shard_route_reply(&route, status, sizeof *won, awards, (void *)&won));
    for (int64_t k = 0; k < list.count; k++) count += won[k];
    if (edges) status = shard_layout_make(edges->comm, SHARD_OK, count, &placed);
    for (int64_t k = 0, next = placed ? placed->first : 0; k < list.count; k++) list.nodes[k] = won[k] ? next++ : -1;
    SHARD_TRY(shard_route_send(&route, status, sizeof *claims, list.nodes, (void *)&claims));
    for (int64_t k = 0; k < route.from.items; k++)
        if (claims[k] >= 0) numbers[route.asked[k]] = claims[k];
    SHARD_TRY(shard_route_look_up(&route, SHARD_OK, sizeof *numbers, numbers, (void *)&listed_numbers));
    renumber(type, listed_numbers, rows);
    status = shard_agree(nodes->comm, edges ? shard_assemble_rows(edges, placed, SHARD_OK, type, rows, out) : SHARD_OK);
done:
    shard_route_free(&route);
    shard_layout_destroy(placed);
    free(numbers);
    free(claims);
    free(listed_numbers);
    free(awards);
    free(won);
    return status;
}

shard_status shard_place_gradient(const shard_layout *nodes, shard_status status, shard_layout *edges, shard_type type,
                                  shard_host_rows *rows, shard_dist_matrix **out) {
    node_list list = {0};
    if (status == SHARD_OK) status = list_nodes(nodes, rows, &list);
    status = place_listed(nodes, status, list, edges, type, rows, out);
    free(list.nodes);
    return status;
}

/* Drops stored zeros too. */
static shard_status check_edges(const char *caller, const shard_dist_matrix *a, shard_host_rows *rows) {
    for (int64_t i = 0, k = 0, kept = 0; i < rows->rows; rows->offsets[++i] = kept) {
        double sum = 0, size = 0;
        for (; k < rows->offsets[i + 1]; k++) {
            const shard_scalar value = shard_value_at(a->type, rows->values, k);
            if (value.re == 0 && value.im == 0) continue;
            sum += value.re, size += value.im == 0 ? fabs(value.re) : NAN;
            rows->columns[kept] = rows->columns[k];
            shard_set_value(a->type, rows->values, kept++, value);
        }
        const int64_t ends = kept - rows->offsets[i];
        const char *fault = !isfinite(size)                            ? "a value that is not finite and real"
                            : ends > 2                                 ? "more than two nodes"
                            : ends == 2 && fabs(sum) > opposite * size ? "two values that are not opposite"
                                                                       : NULL;
        if (fault)
            return SHARD_BAD_ARGUMENT(
                caller, "gradient", SHARD_ERR_ARGUMENT,
                "has %s in row %lld, counting from 0; an edge has -1 at one end and 1 at the other", fault,
                (long long)(a->rows->first + i));
    }
    return SHARD_OK;
}

/* `ends` has the point of each listed node. */
static shard_status measure_edges(const shard_dist_matrix *a, const shard_host_rows *rows,
                                  const shard_coordinates *ends, shard_hints *out) {
    const int dimensions = ends->dimensions;
    const size_t bytes = shard_type_size(a->type);
    shard_coordinates *middles = &out->coordinates;
    void *along = NULL;
    *middles = (shard_coordinates){.dimensions = dimensions, .node_rows = 1, .type = SHARD_F64, .count = rows->rows};
    SHARD_CHECK(shard_bulk_alloc(rows->rows, shard_node_bytes(middles), (void *)&middles->values));
    SHARD_CHECK(shard_vectors_reserve(a->rows, a->type, dimensions, &out->edges));
    shard_status status = shard_bulk_alloc(rows->rows, bytes, (void *)&along);
    for (int axis = 0; status == SHARD_OK && axis < dimensions; axis++) {
        for (int64_t i = 0; i < rows->rows; i++) {
            const int64_t first = rows->offsets[i], last = rows->offsets[i + 1] - 1;
            const double from = last < first ? 0 : shard_coordinate(ends, rows->columns[first], axis);
            const double to = last < first ? 0 : shard_coordinate(ends, rows->columns[last], axis);
            const double value = last < first ? 0 : shard_value_at(a->type, rows->values, last).re;
            ((double *)middles->values)[i * dimensions + axis] = from / 2 + to / 2;
            shard_set_value(a->type, along, i, shard_scalar_of(value * (to - from), 0));
        }
        status = shard_copy_in(a->comm->device, shard_vector_at(&out->edges, axis), SHARD_MEMORY_HOST, along,
                               (size_t)rows->rows * bytes);
    }
    free(along);
    return status;
}

/* Collective. */
static shard_status take_points(const char *caller, const shard_dist_matrix *a, shard_layout *nodes,
                                const shard_dense *coordinates, const shard_host_rows *rows, node_list list,
                                shard_hints *out) {
    int64_t given = coordinates->rows;
    SHARD_CHECK(shard_allreduce(a->comm, SHARD_OK, &given, 1, MPI_INT64_T, MPI_SUM));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, coordinates, given == nodes->global,
                     "has %lld nodes, and the gradient has %lld", (long long)given, (long long)nodes->global);
    shard_coordinates points = {0};
    shard_status status = shard_take_coordinates(caller, nodes, NULL, SHARD_OK, coordinates, 1, &points);
    shard_coordinates ends = {.dimensions = points.dimensions, .type = points.type};
    SHARD_TRY(shard_fetch_items(nodes, status, shard_node_bytes(&points), points.values, list.count, list.nodes,
                                (void *)&ends.values));
    status = shard_agree(a->comm, measure_edges(a, rows, &ends, out));
done:
    free(points.values);
    free(ends.values);
    return status;
}

shard_status shard_dist_matrix_set_gradient(shard_dist_matrix *a, shard_dist_matrix *gradient,
                                            shard_dense coordinates) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, gradient=%p, coordinates=%p", (void *)a, (void *)gradient, coordinates.values);
    SHARD_CHECK(shard_agree_on_hint(__func__, "gradient", a, gradient));
    SHARD_CHECK(shard_agree_equal(a->comm, SHARD_OK, "the columns of the coordinates", (double)coordinates.cols));
    shard_hints made = {0}, *hints = &a->hints;
    shard_host_rows rows = {0};
    node_list list = {0};
    shard_status status = SHARD_OK;
    if (gradient) {
        SHARD_REQUIRE_SIZE(gradient, gradient->rows->global == a->rows->global,
                           "is %lld x %lld, and needs a row for each of the matrix's %lld edges",
                           (long long)gradient->rows->global, (long long)gradient->columns->global,
                           (long long)a->rows->global);
        SHARD_TRY(shard_copy_rows(gradient, SHARD_OK, a->type, a->rows->first, a->rows->count, NULL, &rows));
        status = check_edges(__func__, a, &rows);
        SHARD_TRY(shard_agree(a->comm, status == SHARD_OK ? list_nodes(gradient->columns, &rows, &list) : status));
        if (coordinates.cols) SHARD_TRY(take_points(__func__, a, gradient->columns, &coordinates, &rows, list, &made));
        SHARD_TRY(place_listed(gradient->columns, SHARD_OK, list, a->rows, a->type, &rows, &made.gradient));
    }
    const shard_hints old = {.gradient = hints->gradient, .edges = hints->edges, .coordinates = hints->coordinates};
    hints->gradient = made.gradient, hints->edges = made.edges, hints->coordinates = made.coordinates;
    made = old;
    status = shard_note_new_hints(hints);
done:
    shard_hints_free(&made);
    shard_host_rows_free(&rows);
    free(list.nodes);
    return status;
}
