/* The patterns of the generated matrices. Each is symmetric and has its diagonal. */
#ifndef BENCH_GRAPHS_H
#define BENCH_GRAPHS_H

#include "csr.h"

typedef struct {
    int32_t from, to;
} bench_edge;

/* Repeated edges count once. Frees `edges`. */
bench_csr bench_graph_from_edges(int64_t nodes, bench_edge *edges, int64_t count);

/* These two renumber a graph, and free the original. */
bench_csr bench_graph_reverse_cuthill_mckee(bench_csr graph);
bench_csr bench_graph_shuffle(bench_csr graph);

/* A grid, x fastest, with `unknowns` rows a node. A node touches those across its faces, or all 26 if `is_box`. */
bench_csr bench_graph_grid(const int size[3], bool is_box, int unknowns);

/* Random points in a cube, each joined to its 13 nearest. */
bench_csr bench_graph_cloud(int64_t points);

/* R-MAT with the probabilities 0.57, 0.19, 0.19 and 0.05: 2^levels nodes and 8 edges a node. */
bench_csr bench_graph_rmat(int levels);

/* Quadratic tetrahedra, from cutting each of cells^3 cubes in six in a random but conforming way. */
bench_csr bench_graph_quadratic_mesh(int cells);

/* A band, in which four nodes also touch a quarter of all the others each. */
bench_csr bench_graph_hubs(int64_t nodes);

#endif
