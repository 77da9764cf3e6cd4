#include "node_graph.h"

#include <stdlib.h>
#include <string.h>

static int64_t length_of(const shard_csr_view *a, int64_t i) {
    return shard_row_begin(a, i + 1) - shard_row_begin(a, i);
}

static uint64_t hash_of(const shard_csr_view *a, int64_t i) {
    uint64_t hash = 0;
    for (int64_t k = shard_row_begin(a, i), end = shard_row_begin(a, i + 1); k < end; k++) {
        const uint64_t spread = ((uint64_t)shard_column_of(a, k) + 1) * 0x9e3779b97f4a7c15U;
        hash += (spread ^ spread >> 29) * spread;
    }
    return hash;
}

/* An earlier row with the same columns is among those columns, since it has a diagonal. A false match would cost only
 * a little fill. */
static int64_t first_of_node(const shard_csr_view *a, const uint64_t *hashes, int64_t i) {
    for (int64_t k = shard_row_begin(a, i); k < shard_row_begin(a, i + 1) && shard_column_of(a, k) < i; k++)
        if (hashes[shard_column_of(a, k)] == hashes[i]) return shard_column_of(a, k);
    return i;
}

/* A node's first row stands for it. Hubs are found by rows and by columns, in `node_of` while it is still free. */
static shard_status find_nodes(const shard_csr_view *a, int block_size, shard_node_graph *graph, int32_t *first_rows) {
    const int64_t entries = shard_row_begin(a, a->rows), longest = shard_longest_plain_length(entries, a->rows);
    uint64_t *hashes = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(hashes, a->rows));
    for (int64_t k = 0; k < entries; k++) graph->node_of[shard_column_of(a, k)]++;
    for (int64_t i = 0; i < a->rows; i++) {
        const bool hub = graph->node_of[i] > longest || length_of(a, i) > longest;
        if (block_size == 1) hashes[i] = hash_of(a, i);
        const int64_t first = block_size == 1 ? first_of_node(a, hashes, i) : i - i % block_size;
        graph->hubs += hub;
        if (hub) graph->node_of[i] = -1;
        else if (first < i && graph->node_of[first] >= 0) graph->node_of[i] = graph->node_of[first];
        else first_rows[graph->node_of[i] = graph->nodes.count++] = (int32_t)i;
        if (!hub) graph->nodes.weights[graph->node_of[i]]++;
    }
    free(hashes);
    return SHARD_OK;
}

/* Enters each edge of the first rows at both of its ends, going down from `offsets`; or only counts them there. */
static void enter_edges(const shard_csr_view *a, const int32_t *first_rows, int32_t *seen_from,
                        shard_node_graph *graph) {
    shard_weighted_graph *nodes = &graph->nodes;
    memset(seen_from, -1, (size_t)nodes->count * sizeof *seen_from);
    for (int32_t u = 0; u < nodes->count; u++)
        for (int64_t k = shard_row_begin(a, first_rows[u]), end = k + length_of(a, first_rows[u]); k < end; k++) {
            const int32_t v = graph->node_of[shard_column_of(a, k)];
            if (v < 0 || v == u || seen_from[v] == u) continue;
            seen_from[v] = u;
            if (nodes->neighbours)
                nodes->neighbours[--nodes->offsets[u]] = v, nodes->neighbours[--nodes->offsets[v]] = u;
            else nodes->offsets[u]++, nodes->offsets[v]++;
        }
}

static void drop_repeats(int32_t *seen_from, shard_weighted_graph *nodes) {
    memset(seen_from, -1, (size_t)nodes->count * sizeof *seen_from);
    int64_t kept = 0, k = 0;
    for (int32_t u = 0; u < nodes->count; nodes->offsets[++u] = kept)
        for (; k < nodes->offsets[u + 1]; k++) {
            const int32_t v = nodes->neighbours[k];
            if (seen_from[v] != u) nodes->neighbours[kept++] = v;
            seen_from[v] = u;
        }
}

shard_status shard_node_graph_create(const shard_csr_view *a, int block_size, shard_node_graph *out) {
    shard_weighted_graph *nodes = &out->nodes;
    shard_status status = SHARD_OK;
    int32_t *first_rows = NULL, *seen_from = NULL;
    out->rows = a->rows;
    SHARD_TRY(SHARD_HOST_ALLOC(out->node_of, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(nodes->weights, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(first_rows, a->rows));
    SHARD_TRY(find_nodes(a, block_size, out, first_rows));
    SHARD_TRY(SHARD_HOST_ALLOC(seen_from, nodes->count));
    SHARD_TRY(SHARD_HOST_ALLOC(nodes->offsets, nodes->count + 1));
    enter_edges(a, first_rows, seen_from, out);
    for (int32_t u = 0; u < nodes->count; u++) nodes->offsets[u + 1] += nodes->offsets[u];
    SHARD_TRY(SHARD_HOST_ALLOC(nodes->neighbours, nodes->offsets[nodes->count]));
    enter_edges(a, first_rows, seen_from, out);
    drop_repeats(seen_from, nodes);
done:
    free(first_rows);
    free(seen_from);
    return status;
}

void shard_node_graph_free(shard_node_graph *graph) {
    free(graph->node_of);
    free(graph->nodes.offsets);
    free(graph->nodes.neighbours);
    free(graph->nodes.weights);
}
