/* Estimates a factor's size by a rough nested dissection, whose separators are the middle levels of breadth-first
 * searches. After the first few cuts it follows only one side, and takes the other to be like it. */
#include "node_graph.h"

#include <stdlib.h>
#include <string.h>

enum { FULL_DEPTH = 5, MOST_DEPTH = 48, SEPARATOR = -1 };

/* Levels are more jagged than a partitioner's separators, which have about this share of their nodes. */
static const double smoothness = 0.75;

typedef struct {
    const shard_weighted_graph *graph;
    int32_t *list, *queue; /* each part is a stretch of the list */
    int32_t *mark;         /* the last search that met the node */
    int32_t *level;        /* in the last search of its part, or SEPARATOR */
    int32_t searches;
    double hubs;
    shard_factor_size fill;
} dissection;

/* Sorts a part by its distance from its last node. Only separators surround it, and their weight is returned. */
static double search(dissection *d, int32_t begin, int32_t end) {
    const shard_weighted_graph *graph = d->graph;
    const int32_t mark = ++d->searches;
    int32_t count = 0;
    double border = 0;
    for (int32_t next = 0, seed = end - 1; next < end - begin; next++) {
        if (next == count) { /* another connected piece */
            while (d->mark[d->list[seed]] == mark) seed--;
            const int32_t root = d->queue[count++] = d->list[seed];
            d->mark[root] = mark;
            d->level[root] = next > 0 ? d->level[d->queue[next - 1]] + 1 : 0;
        }
        const int32_t u = d->queue[next];
        for (int64_t k = graph->offsets[u]; k < graph->offsets[u + 1]; k++) {
            const int32_t v = graph->neighbours[k];
            if (d->mark[v] == mark) continue;
            d->mark[v] = mark;
            if (d->level[v] == SEPARATOR) border += graph->weights[v];
            else d->level[d->queue[count++] = v] = d->level[u] + 1;
        }
    }
    memcpy(d->list + begin, d->queue, (size_t)count * sizeof *d->list);
    return border;
}

static bool reaches_further(const dissection *d, int32_t u) {
    for (int64_t k = d->graph->offsets[u]; k < d->graph->offsets[u + 1]; k++)
        if (d->level[d->graph->neighbours[k]] > d->level[u]) return true;
    return false;
}

static void add_front(shard_factor_size *fill, double copies, double pivots, double border) {
    fill->operations += copies * pivots * (pivots * pivots / 3 + pivots * border + border * border);
    fill->entries += copies * pivots * (pivots / 2 + border);
}

/* The part stands for `copies` like it. */
static void dissect(dissection *d, int32_t begin, int32_t end, int depth,
                    double copies) { /* NOLINT(misc-no-recursion) */
    if (begin == end) return;
    search(d, begin, end);
    const double border = search(d, begin, end);
    const int32_t middle = d->level[d->list[begin + (end - begin - 1) / 2]];
    const bool last = middle == d->level[d->list[end - 1]]; /* so that only the whole level can separate */
    int32_t near_end = begin, far = begin;
    double pivots = 0;
    for (; far < end && d->level[d->list[far]] <= middle; far++) {
        const int32_t u = d->list[far];
        if (depth < MOST_DEPTH && (d->level[u] < middle || !(last || reaches_further(d, u)))) d->list[near_end++] = u;
        else pivots += d->graph->weights[u], d->level[u] = SEPARATOR;
    }
    add_front(&d->fill, copies, smoothness * pivots, smoothness * border + d->hubs);
    if (depth == 0) d->fill.is_mesh = far - near_end <= (end - begin) / 6;
    const double near_count = near_end - begin, far_count = end - far;
    if (depth < FULL_DEPTH) {
        dissect(d, begin, near_end, depth + 1, copies);
        dissect(d, far, end, depth + 1, copies);
    } else if (near_count > far_count) {
        dissect(d, begin, near_end, depth + 1, copies * (1 + far_count / near_count));
    } else if (far_count > 0) {
        dissect(d, far, end, depth + 1, copies * (1 + near_count / far_count));
    }
}

shard_status shard_estimate_fill(const shard_node_graph *graph, shard_factor_size *out) {
    const int32_t count = graph->nodes.count;
    int32_t *room = NULL, joined = 0;
    SHARD_CHECK(SHARD_HOST_ALLOC(room, 4 * (int64_t)count));
    dissection d = {
        &graph->nodes, room, room + count, room + 2L * count, room + 3L * count, .hubs = (double)graph->hubs};
    for (int32_t u = 0; u < count; u++)
        if (graph->nodes.offsets[u + 1] > graph->nodes.offsets[u]) d.list[joined++] = u;
    add_front(&d.fill, 1, d.hubs, 0);
    dissect(&d, 0, joined, 0, 1);
    free(room);
    *out = d.fill;
    return SHARD_OK;
}
