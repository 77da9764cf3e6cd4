/* The ways to share a square matrix's rows among `parts`. Each sets part_of[i], from 0, for the rank's i-th row. */
#ifndef SHARD_REDISTRIBUTE_PARTITION_H
#define SHARD_REDISTRIBUTE_PARTITION_H

#include "dist/matrix/dist_matrix.h"

/* Local. Consecutive rows, with every part taking the same number of the layout's blocks, whole or not. */
void shard_partition_blocks(const shard_layout *rows, int parts, int *part_of);

/* Local. The rows [first, end) of the block that has most of the rank's. */
void shard_block_of_rank(const shard_layout *rows, int parts, int64_t *first, int64_t *end);

/* Collective. Boxes around about the same number of nodes, for a matrix with coordinates. `fullest` is the most rows in
 * one. It gives up, with 0 for that, if every cut would be across an axis that has its bit set in `slab_axes`. */
shard_status shard_partition_boxes(const shard_dist_matrix *a, int parts, int slab_axes, int *part_of,
                                   int64_t *fullest);

/* Collective. Sets a bit for each axis along which the ranks' nodes follow one another, as slabs do. */
shard_status shard_find_slab_axes(const shard_dist_matrix *a, int *axes);

/* Collective. The pattern of A + A^T without the diagonal. `graph` needs freeing even after a failure. */
shard_status shard_graph_of(shard_dist_matrix *a, shard_host_rows *graph);

static inline int64_t shard_degree(const shard_host_rows *graph, int64_t i) {
    return graph->offsets[i + 1] - graph->offsets[i];
}

/* Collective. Parts with about the same number of entries, and few between them. It uses up the graph's edges. */
shard_status shard_partition_graph(const shard_dist_matrix *a, shard_host_rows *graph, int parts, int *part_of);

/* Collective. SHARD_ERR_MEMORY unless there is room for that, since PT-Scotch may hang or crash if it runs out. */
shard_status shard_require_room_to_partition(const shard_dist_matrix *a, bool mesh);

/* Collective. Whether the graph, without its hubs, is of the kind on which a partition can repay itself. */
shard_status shard_grows_like_a_mesh(const shard_dist_matrix *a, const shard_host_rows *graph, bool *answer);

/* A longer row is a hub. */
int64_t shard_longest_plain_length(int64_t entries, int64_t rows);
static inline int64_t shard_longest_plain_row(const shard_dist_matrix *a) {
    return shard_longest_plain_length(a->entries, a->rows->global);
}

/* Local. How many of the rank's ghosts outside the rows [first, end) are there for rows that are not hubs. */
shard_status shard_count_plain_ghosts(const shard_dist_matrix *a, int64_t first, int64_t end, int64_t *count);

/* Collective. Drops edges of hubs, from both ends, until no row is one. */
shard_status shard_thin_hubs(const shard_dist_matrix *a, shard_status status, shard_host_rows *graph);

/* Local. An order of the rank's rows that keeps neighbours near each other. Release it with free(). */
shard_status shard_order_for_locality(const shard_dist_matrix *a, int64_t **order);

/* The answer is the same on every rank. */
bool shard_splits_nodes(const shard_layout *rows, int size);

/* Collective. Gives each row the part of its node's first row. */
shard_status shard_keep_nodes_whole(const shard_layout *rows, int size, int *part_of);

/* Local. Changes an order of whole nodes' rows, so that the rest of each node follows its first row. */
void shard_order_by_nodes(int64_t rows, int size, int64_t *order);

/* Why PT-Scotch cannot take `a`, or NULL if it can. The same on all ranks. */
const char *shard_scotch_obstacle(const shard_dist_matrix *a);

/* Collective, but a failure may be this rank's alone. `graph` is symmetric, with no diagonal and no values. */
shard_status shard_scotch_partition(const shard_layout *rows, shard_status status, const shard_host_rows *graph,
                                    const int64_t *weights, int parts, int *part_of);

/* On one rank's host. It is symmetric, with no diagonal and no repeats. */
typedef struct {
    int32_t count;
    int64_t *offsets;
    int32_t *neighbours, *weights;
} shard_weighted_graph;

/* Local. The vertices in an order of elimination, by nested dissection. It fails if Scotch is missing or cannot take
 * the graph, and without trying if memory is short. */
shard_status shard_scotch_dissect(const shard_weighted_graph *graph, int32_t *order);

#endif
