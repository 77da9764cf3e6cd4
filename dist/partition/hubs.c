/* Hubs: rows far longer than the rest, such as a constraint's or a circuit's ground. A hub has ghosts wherever it goes,
 * so it says nothing about a partition. And a multilevel partitioner merges a vertex with one neighbour at a time, and
 * visits all of them whenever it moves, so its work grows with the square of a hub's length. */
#include "partition.h"

#include "dist/matrix/host_rows.h"

#include <math.h>
#include <stdlib.h>

/* The rows of a mesh differ by a small factor, and up to 100 entries are harmless in any. */
int64_t shard_longest_plain_length(int64_t entries, int64_t rows) {
    return (int64_t)fmax(100, 10 * (double)entries / fmax(1, (double)rows));
}

shard_status shard_count_plain_ghosts(const shard_dist_matrix *a, int64_t first, int64_t end, int64_t *count) {
    const int64_t longest = shard_longest_plain_row(a);
    shard_status status = SHARD_OK;
    shard_host_blocks blocks = {0};
    bool *needed = NULL;
    *count = 0;
    SHARD_TRY(shard_host_blocks_read(a, SHARD_READ_OFFSETS, &blocks));
    SHARD_TRY(SHARD_HOST_ALLOC(needed, a->ghost_count));
    const int32_t *targets = blocks.targets.data;
    for (int64_t i = 0, cursor = 0; i < blocks.boundary.view.rows; i++) {
        const shard_row_parts row = shard_row_parts_of(&blocks, targets[i], &cursor);
        if (row.last - row.left + row.end - row.begin > longest) continue;
        for (int64_t k = row.left; k < row.last; k++) needed[shard_column_of(&blocks.boundary.view, k)] = true;
    }
    for (int64_t j = 0; j < a->ghost_count; j++) *count += needed[j] && (a->ghosts[j] < first || a->ghosts[j] >= end);
done:
    shard_host_blocks_free(&blocks);
    free(needed);
    return status;
}

/* The edges that this rank's hubs give up, as the rows at their other ends have them. */
typedef struct {
    int64_t count;
    int64_t *rows, *columns;
} cuts;

/* Marks an edge to go, in a way that keeps the row searchable. */
static void mark(int64_t *column) { *column = *column < 0 ? *column : ~*column; }

static int compare_columns(const void *wanted, const void *column) {
    const int64_t a = *(const int64_t *)wanted, stored = *(const int64_t *)column, b = stored < 0 ? ~stored : stored;
    return (a > b) - (a < b);
}

/* A hub keeps `longest` edges, evenly spread, which draw it to where most of its neighbours are. */
static shard_status choose_cuts(const shard_host_rows *graph, int64_t first, int64_t longest, cuts *out) {
    int64_t count = 0;
    for (int64_t i = 0; i < graph->rows; i++)
        if (shard_degree(graph, i) > longest) count += shard_degree(graph, i) - longest;
    SHARD_CHECK(SHARD_HOST_ALLOC(out->columns, count));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->rows, count));
    for (int64_t i = 0; i < graph->rows; i++) {
        const int64_t degree = shard_degree(graph, i);
        int64_t *columns = graph->columns + graph->offsets[i];
        for (int64_t k = 0; degree > longest && k < degree; k++) {
            if (k * longest % degree < longest) continue;
            out->rows[out->count] = columns[k];
            out->columns[out->count++] = first + i;
            mark(&columns[k]);
        }
    }
    return SHARD_OK;
}

static void drop_marked(shard_host_rows *graph) {
    for (int64_t i = 0, k = 0, kept = 0; i < graph->rows; graph->offsets[++i] = kept)
        for (; k < graph->offsets[i + 1]; k++)
            if (graph->columns[k] >= 0) graph->columns[kept++] = graph->columns[k];
}

shard_status shard_thin_hubs(const shard_dist_matrix *a, shard_status status, shard_host_rows *graph) {
    cuts mine = {0};
    shard_route route = {0};
    int64_t *told = NULL;
    if (status == SHARD_OK) status = choose_cuts(graph, a->rows->first, shard_longest_plain_row(a), &mine);
    SHARD_TRY(shard_route_to_owners(a->rows, status, mine.count, mine.rows, &route));
    SHARD_TRY(shard_route_send(&route, status, sizeof *told, mine.columns, (void *)&told));
    for (int64_t k = 0; k < route.from.items; k++) {
        const int64_t i = route.asked[k];
        mark(bsearch(&told[k], graph->columns + graph->offsets[i], (size_t)shard_degree(graph, i), sizeof(int64_t),
                     compare_columns));
    }
    drop_marked(graph);
done:
    shard_route_free(&route);
    free(mine.columns);
    free(mine.rows);
    free(told);
    return status;
}
