/* Assembling and renumbering graphs. */
#include "graphs.h"

#include <stdlib.h>
#include <string.h>

static int compare_indices(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static void sort_indices(int32_t *indices, int32_t count) {
    if (count > 100) {
        qsort(indices, (size_t)count, sizeof *indices, compare_indices);
        return;
    }
    for (int32_t k = 1; k < count; k++) { /* several times faster than qsort() on the usual short row */
        const int32_t index = indices[k];
        int32_t to = k;
        for (; to > 0 && indices[to - 1] > index; to--) indices[to] = indices[to - 1];
        indices[to] = index;
    }
}

static int32_t take_slot(int32_t *counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

static bench_csr without_repeats(bench_csr loose) {
    bench_csr graph = bench_csr_begin(loose.rows);
#pragma omp parallel for schedule(dynamic, 64)
    for (int32_t i = 0; i < loose.rows; i++) {
        int32_t *row = loose.columns + loose.offsets[i], distinct = 1;
        sort_indices(row, bench_row_length(&loose, i));
        for (int32_t k = 1; k < bench_row_length(&loose, i); k++)
            if (row[k] != row[k - 1]) row[distinct++] = row[k];
        graph.offsets[i + 1] = distinct;
    }
    bench_csr_reserve(&graph);
#pragma omp parallel for
    for (int32_t i = 0; i < graph.rows; i++)
        memcpy(graph.columns + graph.offsets[i], loose.columns + loose.offsets[i],
               (size_t)bench_row_length(&graph, i) * sizeof(int32_t));
    bench_csr_free(&loose);
    return graph;
}

bench_csr bench_graph_from_edges(int64_t nodes, bench_edge *edges, int64_t count) {
    bench_csr loose = bench_csr_begin(nodes);
    for (int32_t i = 0; i < loose.rows; i++) loose.offsets[i + 1] = 1;
#pragma omp parallel for
    for (int64_t e = 0; e < count; e++) {
        take_slot(&loose.offsets[edges[e].from + 1]);
        take_slot(&loose.offsets[edges[e].to + 1]);
    }
    bench_csr_reserve(&loose);
    int32_t *next = bench_alloc(nodes, sizeof *next);
#pragma omp parallel for
    for (int32_t i = 0; i < loose.rows; i++) {
        loose.columns[loose.offsets[i]] = i;
        next[i] = loose.offsets[i] + 1;
    }
#pragma omp parallel for
    for (int64_t e = 0; e < count; e++) {
        loose.columns[take_slot(&next[edges[e].from])] = edges[e].to;
        loose.columns[take_slot(&next[edges[e].to])] = edges[e].from;
    }
    free(next);
    free(edges);
    return without_repeats(loose);
}

/* Node order[i] becomes node i. Frees both arguments. */
static bench_csr renumber(bench_csr old, int32_t *order) {
    bench_csr graph = bench_csr_begin(old.rows);
    int32_t *number = bench_alloc(old.rows, sizeof *number);
#pragma omp parallel for
    for (int32_t i = 0; i < old.rows; i++) {
        number[order[i]] = i;
        graph.offsets[i + 1] = bench_row_length(&old, order[i]);
    }
    bench_csr_reserve(&graph);
#pragma omp parallel for
    for (int32_t i = 0; i < old.rows; i++) {
        int32_t *row = graph.columns + graph.offsets[i];
        for (int32_t k = 0; k < bench_row_length(&graph, i); k++)
            row[k] = number[old.columns[old.offsets[order[i]] + k]];
        sort_indices(row, bench_row_length(&graph, i));
    }
    free(number);
    free(order);
    bench_csr_free(&old);
    return graph;
}

/* A node of least degree among the unvisited, with ties broken at random. */
static int32_t find_root(const bench_csr *graph, const bool *visited) {
    int32_t root = 0;
    uint64_t least = UINT64_MAX;
    for (int32_t i = 0; i < graph->rows; i++) {
        const uint64_t key = (uint64_t)bench_row_length(graph, i) << 32 | bench_hash(1, (uint64_t)i) >> 32;
        if (visited[i] || key >= least) continue;
        least = key;
        root = i;
    }
    return root;
}

bench_csr bench_graph_reverse_cuthill_mckee(bench_csr graph) {
    int32_t *order = bench_alloc(graph.rows, sizeof *order);
    bool *visited = bench_alloc(graph.rows, sizeof *visited);
    int32_t first = graph.rows; /* the queue grows downwards, which reverses it */
    for (int32_t head = graph.rows - 1; head >= 0; head--) {
        if (head < first) {
            order[--first] = find_root(&graph, visited);
            visited[order[first]] = true;
        }
        const int32_t earlier = first;
        for (int32_t k = graph.offsets[order[head]]; k < graph.offsets[order[head] + 1]; k++) {
            const int32_t node = graph.columns[k];
            if (visited[node]) continue;
            visited[node] = true;
            int32_t to = --first;
            for (; to + 1 < earlier && bench_row_length(&graph, order[to + 1]) > bench_row_length(&graph, node); to++)
                order[to] = order[to + 1];
            order[to] = node;
        }
    }
    free(visited);
    return renumber(graph, order);
}

bench_csr bench_graph_shuffle(bench_csr graph) {
    int32_t *order = bench_alloc(graph.rows, sizeof *order);
    for (int32_t i = 0; i < graph.rows; i++) {
        const uint64_t other = bench_hash(2, (uint64_t)i) % ((uint64_t)i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return renumber(graph, order);
}
