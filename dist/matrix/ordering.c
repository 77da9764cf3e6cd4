/* Reverse Cuthill-McKee. */
#include "block.h"
#include "heap.h"

#include <stdlib.h>

/* The pattern of A + A^T without the diagonal. A pair that A stores both ways appears twice. */
typedef struct {
    int64_t *offsets;
    int32_t *neighbours;
    bool *placed;
    shard_heap heap;
} graph;

static int64_t degree(const graph *g, int32_t vertex) { return g->offsets[vertex + 1] - g->offsets[vertex]; }

/* While the lists are filled, offsets[v + 1] is where the next neighbour of v goes. */
static void connect(const shard_block *a, graph *g) {
    for (int32_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            if (a->columns[k] == i) continue;
            g->offsets[(int64_t)i + 2]++;
            g->offsets[(int64_t)a->columns[k] + 2]++;
        }
    for (int64_t i = 0; i < a->rows; i++) g->offsets[i + 2] += g->offsets[i + 1];
    for (int32_t i = 0; i < a->rows; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const int32_t j = a->columns[k];
            if (j == i) continue;
            g->neighbours[g->offsets[i + 1]++] = j;
            g->neighbours[g->offsets[j + 1]++] = i;
        }
}

/* Places root's component in `queue`, breadth first and with low degrees first, and returns its size. */
static int32_t search(graph *g, int32_t root, int32_t *queue) {
    int32_t count = 0;
    queue[count++] = root;
    g->placed[root] = true;
    for (int32_t head = 0; head < count; head++) {
        for (int64_t k = g->offsets[queue[head]]; k < g->offsets[queue[head] + 1]; k++) {
            const int32_t next = g->neighbours[k];
            if (g->placed[next]) continue;
            g->placed[next] = true;
            shard_heap_push(&g->heap, (double)degree(g, next), next);
        }
        while (g->heap.count > 0) queue[count++] = shard_heap_pop(&g->heap).item;
    }
    return count;
}

static void arrange(graph *g, int32_t rows, int32_t *order) {
    enum { SEARCHES = 3 }; /* each starts where the last one ended, and so nearer to an end of the component */
    int32_t sparse = rows, count = 0;
    for (int32_t v = rows - 1; v >= 0; v--) {
        g->placed[v] = shard_is_dense_row(degree(g, v) / 2, rows);
        if (g->placed[v]) order[--sparse] = v;
    }
    for (int32_t v = 0; v < rows; v++) {
        if (g->placed[v]) continue;
        int32_t *queue = order + count;
        const int32_t size = search(g, v, queue);
        for (int again = 1; again < SEARCHES; again++) {
            for (int32_t i = 0; i < size; i++) g->placed[queue[i]] = false;
            search(g, queue[size - 1], queue);
        }
        count += size;
    }
    for (int32_t low = 0, high = sparse - 1; low < high; low++, high--) {
        const int32_t vertex = order[low];
        order[low] = order[high];
        order[high] = vertex;
    }
}

shard_status shard_block_order(const shard_block *a, int32_t *order) {
    shard_status status = SHARD_OK;
    graph g = {0};
    SHARD_TRY(SHARD_HOST_ALLOC(g.offsets, (int64_t)a->rows + 2));
    SHARD_TRY(SHARD_HOST_ALLOC(g.neighbours, 2 * a->offsets[a->rows]));
    SHARD_TRY(SHARD_HOST_ALLOC(g.placed, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(g.heap.entries, a->rows));
    connect(a, &g);
    arrange(&g, a->rows, order);
done:
    free(g.offsets);
    free(g.neighbours);
    free(g.placed);
    free(g.heap.entries);
    return status;
}
