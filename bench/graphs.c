#include "graphs.h"

#include <math.h>
#include <stdlib.h>

static int at_least(int value, int least) { return value > least ? value : least; }

static int at_most(int value, int most) { return value < most ? value : most; }

/* The nodes of a grid within `reach` of one, in each direction. */
typedef struct {
    int centre[3], first[3], last[3];
} grid_window;

static grid_window window_around(const int size[3], int32_t node, int reach) {
    grid_window window;
    for (int axis = 0; axis < 3; node /= size[axis++]) {
        window.centre[axis] = node % size[axis];
        window.first[axis] = at_least(window.centre[axis] - reach, 0);
        window.last[axis] = at_most(window.centre[axis] + reach, size[axis] - 1);
    }
    return window;
}

static int grid_neighbours(const int size[3], bool is_box, int32_t node, int32_t neighbours[27]) {
    const grid_window window = window_around(size, node, 1);
    int count = 0;
    for (int z = window.first[2]; z <= window.last[2]; z++)
        for (int y = window.first[1]; y <= window.last[1]; y++)
            for (int x = window.first[0]; x <= window.last[0]; x++)
                if (is_box || (x != window.centre[0]) + (y != window.centre[1]) + (z != window.centre[2]) <= 1)
                    neighbours[count++] = (z * size[1] + y) * size[0] + x;
    return count;
}

bench_csr bench_graph_grid(const int size[3], bool is_box, int unknowns) {
    bench_csr graph = bench_csr_begin((int64_t)size[0] * size[1] * size[2] * unknowns);
    int32_t neighbours[27];
#pragma omp parallel for private(neighbours)
    for (int32_t i = 0; i < graph.rows; i++)
        graph.offsets[i + 1] = unknowns * grid_neighbours(size, is_box, i / unknowns, neighbours);
    bench_csr_reserve(&graph);
#pragma omp parallel for private(neighbours)
    for (int32_t i = 0; i < graph.rows; i++) {
        const int count = grid_neighbours(size, is_box, i / unknowns, neighbours);
        int32_t *column = graph.columns + graph.offsets[i];
        for (int k = 0; k < count; k++)
            for (int u = 0; u < unknowns; u++) *column++ = neighbours[k] * unknowns + u;
    }
    return graph;
}

enum { NEAREST = 13, POINTS_PER_CELL = 6 };

/* Points in a cube of unit cells, sorted by cell: row c of `cells` spans the points in cell c. */
typedef struct {
    int size[3];
    bench_csr cells;
    float (*points)[3];
} point_cloud;

static int32_t cell_of_point(const point_cloud *cloud, int64_t point) {
    return (int32_t)(bench_uniform(3, (uint64_t)point) * cloud->cells.rows);
}

static point_cloud scatter_points(int64_t count) {
    const int side = at_least((int)cbrt((double)count / POINTS_PER_CELL), 1);
    point_cloud cloud = {.size = {side, side, side}, .cells = bench_csr_begin((int64_t)side * side * side)};
    for (int64_t p = 0; p < count; p++) cloud.cells.offsets[cell_of_point(&cloud, p) + 1]++;
    bench_csr_reserve(&cloud.cells);
    cloud.points = bench_alloc(count, sizeof *cloud.points);
#pragma omp parallel for
    for (int32_t cell = 0; cell < cloud.cells.rows; cell++) {
        const grid_window window = window_around(cloud.size, cell, 0);
        for (int32_t p = cloud.cells.offsets[cell]; p < cloud.cells.offsets[cell + 1]; p++)
            for (int axis = 0; axis < 3; axis++)
                cloud.points[p][axis] = (float)(window.centre[axis] + bench_uniform(4 + (uint64_t)axis, (uint64_t)p));
    }
    return cloud;
}

/* Joins a point to the nearest in a window of cells, and returns the squared distance to the last of them. */
static float join_nearest(const point_cloud *cloud, int32_t point, grid_window window, bench_edge edges[NEAREST]) {
    float distances[NEAREST];
    for (int k = 0; k < NEAREST; k++) distances[k] = INFINITY;
    const float *p = cloud->points[point];
    for (int z = window.first[2]; z <= window.last[2]; z++) {
        for (int y = window.first[1]; y <= window.last[1]; y++) {
            const int32_t *line = cloud->cells.offsets + ((int64_t)z * cloud->size[1] + y) * cloud->size[0];
            for (int32_t other = line[window.first[0]]; other < line[window.last[0] + 1]; other++) {
                const float *q = cloud->points[other];
                const float dx = p[0] - q[0], dy = p[1] - q[1], dz = p[2] - q[2];
                const float distance = dx * dx + dy * dy + dz * dz;
                if (distance >= distances[NEAREST - 1] || other == point) continue;
                int to = NEAREST - 1;
                for (; to > 0 && distances[to - 1] > distance; to--) {
                    distances[to] = distances[to - 1];
                    edges[to] = edges[to - 1];
                }
                distances[to] = distance;
                edges[to] = (bench_edge){point, other};
            }
        }
    }
    return distances[NEAREST - 1];
}

bench_csr bench_graph_cloud(int64_t points) {
    if (points <= NEAREST) points = NEAREST + 1;
    point_cloud cloud = scatter_points(points);
    bench_edge *edges = bench_alloc(points * NEAREST, sizeof *edges);
#pragma omp parallel for schedule(dynamic, 256)
    for (int32_t cell = 0; cell < cloud.cells.rows; cell++) {
        for (int32_t p = cloud.cells.offsets[cell]; p < cloud.cells.offsets[cell + 1]; p++) {
            int reach = 1;
            while (join_nearest(&cloud, p, window_around(cloud.size, cell, reach), edges + (int64_t)p * NEAREST) >
                   (float)(reach * reach))
                reach++;
        }
    }
    free(cloud.points);
    bench_csr_free(&cloud.cells);
    return bench_graph_from_edges(points, edges, points * NEAREST);
}

bench_csr bench_graph_rmat(int levels) {
    const int64_t nodes = INT64_C(1) << levels, count = 8 * nodes;
    bench_edge *edges = bench_alloc(count, sizeof *edges);
#pragma omp parallel for
    for (int64_t e = 0; e < count; e++) {
        bench_edge edge = {0, 0};
        for (int level = 0; level < levels; level++) {
            const double draw = bench_uniform(100 + (uint64_t)level, (uint64_t)e);
            const int quadrant = (draw > 0.57) + (draw > 0.76) + (draw > 0.95);
            edge = (bench_edge){2 * edge.from + (quadrant >> 1), 2 * edge.to + (quadrant & 1)};
        }
        edges[e] = edge;
    }
    return bench_graph_from_edges(nodes, edges, count);
}

enum { TETRAHEDRON_NODES = 10, TETRAHEDRON_EDGES = 45 };

/* Vertices are the even points of a grid, so the node between two of them is the mean of their numbers. */
static bench_edge *join_tetrahedron(const int32_t vertices[4], bench_edge *edges) {
    int32_t nodes[TETRAHEDRON_NODES];
    int count = 0;
    for (int a = 0; a < 4; a++)
        for (int b = a; b < 4; b++) nodes[count++] = vertices[a] / 2 + vertices[b] / 2;
    for (int a = 0; a < TETRAHEDRON_NODES; a++)
        for (int b = 0; b < a; b++) *edges++ = (bench_edge){nodes[a], nodes[b]};
    return edges;
}

/* Of the corners whose bits under `mask` are `bits`, the first in a random order that all cubes share. */
static int first_corner(const int32_t corners[8], int mask, int bits) {
    int first = bits;
    for (int c = 0; c < 8; c++)
        if ((c & mask) == bits && bench_hash(7, (uint64_t)corners[c]) < bench_hash(7, (uint64_t)corners[first]))
            first = c;
    return first;
}

/* Joins the cube's first corner to the three far faces, each cut along the diagonal from its own first corner. */
static void cut_cube(const int32_t corners[8], bench_edge *edges) {
    const int apex = first_corner(corners, 0, 0);
    for (int normal = 1; normal < 8; normal *= 2) {
        const int start = first_corner(corners, normal, ~apex & normal), end = start ^ 7 ^ normal;
        for (int side = 1; side < 8; side *= 2) {
            const int32_t vertices[4] = {corners[apex], corners[start], corners[end], corners[start ^ side]};
            if (side != normal) edges = join_tetrahedron(vertices, edges);
        }
    }
}

bench_csr bench_graph_quadratic_mesh(int cells) {
    const int64_t side = 2 * cells + 1, cubes = (int64_t)cells * cells * cells, per_cube = 6 * TETRAHEDRON_EDGES;
    bench_edge *edges = bench_alloc(cubes * per_cube, sizeof *edges);
#pragma omp parallel for
    for (int64_t cube = 0; cube < cubes; cube++) {
        const int64_t x = cube % cells, y = cube / cells % cells, z = cube / cells / cells;
        int32_t corners[8];
        for (int c = 0; c < 8; c++)
            corners[c] = (int32_t)(2 * (((z + (c >> 2)) * side + y + (c >> 1 & 1)) * side + x + (c & 1)));
        cut_cube(corners, edges + cube * per_cube);
    }
    return bench_graph_from_edges(side * side * side, edges, cubes * per_cube);
}

bench_csr bench_graph_hubs(int64_t nodes) {
    bench_edge *edges = bench_alloc(2 * nodes, sizeof *edges);
#pragma omp parallel for
    for (int64_t i = 0; i < nodes; i++) {
        const int64_t hub = (int64_t)(bench_hash(8, (uint64_t)i) % 4 + 1) * nodes / 5;
        edges[2 * i] = (bench_edge){(int32_t)i, (int32_t)((i + (int64_t)sqrt((double)nodes)) % nodes)};
        edges[2 * i + 1] = (bench_edge){(int32_t)i, (int32_t)hub};
    }
    return bench_graph_from_edges(nodes, edges, 2 * nodes);
}
