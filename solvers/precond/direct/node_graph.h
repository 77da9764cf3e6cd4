/* The graph that a factorisation eliminates, with a vertex for each node: what that will cost, and in which order. */
#ifndef SHARD_PRECOND_NODE_GRAPH_H
#define SHARD_PRECOND_NODE_GRAPH_H

#include "dist/partition/partition.h"

/* Of A + A^T. It starts as {0}. */
typedef struct {
    int64_t rows, hubs;
    int32_t *node_of;           /* each row; -1 for a hub, which is left out, and eliminated last */
    shard_weighted_graph nodes; /* a weight is a number of rows */
} shard_node_graph;

/* Local. For a whole matrix of fewer than 2^31 rows. A node is `block_size` rows, or if that is 1, all rows that have
 * the same columns. `out` needs freeing even after a failure. */
shard_status shard_node_graph_create(const shard_csr_view *a, int block_size, shard_node_graph *out);
void shard_node_graph_free(shard_node_graph *graph);

/* Of one triangular factor. */
typedef struct {
    double operations, entries;
    bool is_mesh; /* its separators are small; if not, minimum degree may do far better than these figures */
} shard_factor_size;

/* Local. What nested dissection would give, to a factor of about two, for the price of a few products. */
shard_status shard_estimate_fill(const shard_node_graph *graph, shard_factor_size *out);

#endif
