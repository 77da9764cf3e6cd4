/* Partitioning and ordering by the matrix's graph. */
#include "dist/ops/derived.h"
#include "partition.h"

#include "dist/comm/memory_load.h"
#include "dist/matrix/block.h"

#include <stdlib.h>

/* The union of two patterns, without the diagonal. */
static shard_status merge(const shard_host_rows *a, const shard_host_rows *b, int64_t first, shard_host_rows *out) {
    out->rows = a->rows;
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, a->rows + 1));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->columns, a->offsets[a->rows] + b->offsets[a->rows]));
    for (int64_t row = 0, i = 0, j = 0, count = 0; row < a->rows; out->offsets[++row] = count)
        while (i < a->offsets[row + 1] || j < b->offsets[row + 1]) {
            const int64_t in_a = i < a->offsets[row + 1] ? a->columns[i] : INT64_MAX;
            const int64_t in_b = j < b->offsets[row + 1] ? b->columns[j] : INT64_MAX;
            const int64_t column = in_a < in_b ? in_a : in_b;
            i += in_a == column;
            j += in_b == column;
            if (column != first + row) out->columns[count++] = column;
        }
    return SHARD_OK;
}

shard_status shard_graph_of(shard_dist_matrix *a, shard_host_rows *graph) {
    shard_derived *transposed = NULL;
    shard_host_rows rows = {0}, columns = {0};
    shard_status status = shard_derive_transpose(a, SHARD_OK, false, &transposed);
    if (status == SHARD_OK) status = shard_dist_host_rows(transposed->matrix, &columns);
    shard_derived_destroy(transposed);
    if (status == SHARD_OK) status = shard_dist_host_rows(a, &rows);
    if (status == SHARD_OK) status = merge(&rows, &columns, a->rows->first, graph);
    shard_host_rows_free(&rows);
    shard_host_rows_free(&columns);
    return shard_agree(a->comm, status);
}

/* Where no cut is small, PT-Scotch copies most of the graph to some ranks. Those copies count only against a rank's own
 * limit, since it is not known how many ranks of a node get one. */
shard_status shard_require_room_to_partition(const shard_dist_matrix *a, bool mesh) {
    enum { BYTES_AN_ENTRY = 80, BYTES_A_ROW = 320, SPARE_BYTES = 16 << 20 };
    const double whole = BYTES_AN_ENTRY * (double)a->entries + BYTES_A_ROW * (double)a->rows->global;
    const double own = BYTES_AN_ENTRY * (double)a->local_entries + BYTES_A_ROW * (double)a->rows->count;
    double load = 0;
    SHARD_CHECK(
        shard_host_load(a->comm, fmax(own, whole / a->comm->size), SPARE_BYTES + (mesh ? 0 : whole / 2), &load));
    if (load <= 1) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_MEMORY, "partitioning the graph needs about %.0f %% of the memory that is available",
                      100 * load);
}

shard_status shard_partition_graph(const shard_dist_matrix *a, shard_host_rows *graph, int parts, int *part_of) {
    const int64_t share = a->entries / parts; /* no row can do more than fill a part */
    int64_t *weights = NULL;
    shard_status status = SHARD_HOST_ALLOC(weights, graph->rows);
    for (int64_t i = 0; status == SHARD_OK && i < graph->rows; i++)
        weights[i] = 1 + (shard_degree(graph, i) < share ? shard_degree(graph, i) : share);
    status = shard_thin_hubs(a, status, graph);
    status = shard_scotch_partition(a->rows, status, graph, weights, parts, part_of);
    free(weights);
    return shard_agree(a->comm, status);
}

shard_status shard_order_for_locality(const shard_dist_matrix *a, int64_t **order) {
    shard_status status = SHARD_OK;
    shard_host_csr interior = {0};
    shard_block block = {.rows = (int32_t)a->rows->count};
    int32_t *narrow = NULL;
    SHARD_TRY(shard_host_csr_of(a->interior, false, &interior));
    SHARD_TRY(SHARD_HOST_ALLOC(block.offsets, a->rows->count + 1));
    SHARD_TRY(SHARD_HOST_ALLOC(narrow, block.rows));
    SHARD_TRY(SHARD_HOST_ALLOC(*order, block.rows));
    for (int64_t i = 0; i <= block.rows; i++) block.offsets[i] = shard_row_begin(&interior.view, i);
    block.columns = interior.view.columns.data; /* narrow, since the block is square */
    SHARD_TRY(shard_block_order(&block, narrow));
    for (int32_t i = 0; i < block.rows; i++) (*order)[i] = narrow[i];
done:
    shard_host_csr_free(&interior);
    free(block.offsets);
    free(narrow);
    return status;
}
