/* What MUMPS is given: the entries, and the order in which to eliminate. */
#include "direct.h"
#include "node_graph.h"

#include <stdlib.h>

static int64_t end_of_listed(const shard_direct *self, const shard_csr_view *rows, int64_t i, int64_t row) {
    const int64_t end = shard_row_begin(rows, i + 1);
    return self->pivoting.symmetric ? shard_find_column(rows, shard_row_begin(rows, i), end, row + 1) : end;
}

/* MUMPS refuses a matrix with no entries, so an empty row gets a zero on its diagonal. */
shard_status shard_list_entries(shard_direct *self, const shard_csr_view *rows, int64_t first) {
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    int64_t room = rows->rows, count = 0;
    for (int64_t i = 0; i < rows->rows; i++) room += end_of_listed(self, rows, i, first + i) - shard_row_begin(rows, i);
    if (!self->rows) SHARD_CHECK(SHARD_HOST_ALLOC(self->rows, room));
    if (!self->columns) SHARD_CHECK(SHARD_HOST_ALLOC(self->columns, room));
    if (!self->values) SHARD_CHECK(shard_host_alloc(room, shard_type_size(self->wide), (void *)&self->values));
    for (int64_t i = 0; i < rows->rows; i++) {
        const MUMPS_INT row = (MUMPS_INT)(first + i + 1);
        const int64_t begin = shard_row_begin(rows, i), end = end_of_listed(self, rows, i, first + i);
        if (begin == end) {
            self->rows[count] = self->columns[count] = row;
            count++;
        }
        for (int64_t k = begin; k < end; k++, count++) {
            self->rows[count] = row;
            self->columns[count] = (MUMPS_INT)(shard_column_of(rows, k) + 1);
            shard_set_value(self->wide, self->values, count, shard_value_at(rows->type, rows->values, k));
        }
    }
    mumps->nnz = mumps->nnz_loc = count;
    mumps->irn = mumps->irn_loc = self->rows;
    mumps->jcn = mumps->jcn_loc = self->columns;
    mumps->a = mumps->a_loc = self->values;
    return SHARD_OK;
}

/* Dissection takes as long as this many operations. Where it leaves N of them on a mesh, minimum fill leaves 1.2 N to
 * 5 N. */
static double dissection_operations(const shard_weighted_graph *nodes) {
    enum { AN_EDGE = 5000, A_NODE = 150000 };
    return AN_EDGE * (double)nodes->offsets[nodes->count] + A_NODE * (double)nodes->count;
}

/* Leaves `places` NULL if Scotch cannot help. It uses up the graph's weights. */
static shard_status dissect(shard_direct *self, shard_node_graph *graph) {
    shard_status status = SHARD_OK;
    int32_t *order = NULL, *next_place = graph->nodes.weights, place = 1;
    SHARD_TRY(SHARD_HOST_ALLOC(order, graph->nodes.count));
    if (shard_scotch_dissect(&graph->nodes, order) != SHARD_OK) goto done;
    SHARD_TRY(SHARD_HOST_ALLOC(self->places, graph->rows));
    for (int32_t i = 0; i < graph->nodes.count; i++) {
        const int32_t rows = graph->nodes.weights[order[i]];
        next_place[order[i]] = place;
        place += rows;
    }
    for (int64_t i = 0; i < graph->rows; i++)
        self->places[i] = graph->node_of[i] < 0 ? place++ : next_place[graph->node_of[i]]++;
done:
    free(order);
    return status;
}

/* All three repeat from run to run. MUMPS matches only a matrix that it orders itself. */
shard_status shard_choose_elimination(shard_direct *self, const shard_csr_view *whole, int block_size) {
    enum { GIVEN = 1, MINIMUM_FILL = 2, MINIMUM_DEGREE_WITH_DENSE_ROWS = 6, LEAST_ROWS = 2000 };
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    mumps->ICNTL(7) = MINIMUM_DEGREE_WITH_DENSE_ROWS;
    if (whole->rows < LEAST_ROWS || (self->pivoting.needs_matching && self->gathered)) return SHARD_OK;
    shard_status status = SHARD_OK;
    shard_node_graph graph = {0};
    shard_factor_size fill = {0};
    SHARD_TRY(shard_node_graph_create(whole, block_size, &graph));
    SHARD_TRY(shard_estimate_fill(&graph, &fill));
    const double operations = fill.operations * (self->pivoting.symmetric ? 1 : 2) * (self->wide == SHARD_C64 ? 4 : 1);
    if (fill.is_mesh && graph.hubs == 0) mumps->ICNTL(7) = MINIMUM_FILL;
    if (fill.is_mesh && 2 * operations > dissection_operations(&graph.nodes)) SHARD_TRY(dissect(self, &graph));
    if (!self->places) goto done;
    mumps->perm_in = self->places;
    mumps->ICNTL(6) = 0;
    mumps->ICNTL(7) = GIVEN;
    mumps->ICNTL(58) = 2; /* find the factor's pattern by column counts, which is quicker */
done:
    shard_node_graph_free(&graph);
    return status;
}
