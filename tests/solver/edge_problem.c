#include "edge_problem.h"

enum { AXES = 3 };

typedef struct {
    int64_t cells[AXES], strides[AXES], nodes, edges;
    int64_t *rows; /* of the edge along each axis from each node, or -1 */
    bool *fixed;   /* for each row */
} grid;

typedef struct {
    int64_t count, *rows, *columns;
    ref_value *values;
} triplets;

static triplets new_triplets(int64_t most) {
    return (triplets){0, test_alloc(most, sizeof(int64_t)), test_alloc(most, sizeof(int64_t)),
                      test_alloc(most, sizeof(ref_value))};
}

static void add(triplets *list, int64_t row, int64_t column, ref_value value) {
    if (row < 0 || column < 0) return;
    list->rows[list->count] = row;
    list->columns[list->count] = column;
    list->values[list->count++] = value;
}

static ref_matrix sum_of(const triplets *list, int64_t rows, int64_t cols) {
    const ref_matrix all = ref_from_triplets(rows, cols, list->count, list->rows, list->columns, list->values);
    return ref_summed(&all, SHARD_C64);
}

static int64_t place(const grid *g, int64_t node, int axis) { return node / g->strides[axis] % (g->cells[axis] + 1); }

static grid number_edges(cavity shape, int64_t n) {
    const int64_t side = shape.plane ? 4 * n : n;
    grid g = {.cells = {side, side, shape.plane ? 0 : n}, .strides = {1, side + 1, (side + 1) * (side + 1)}};
    g.nodes = g.strides[2] * (g.cells[2] + 1);
    g.rows = test_alloc(AXES * g.nodes, sizeof *g.rows);
    g.fixed = test_alloc(AXES * g.nodes, sizeof *g.fixed);
    for (int64_t k = 0; k < AXES * g.nodes; k++) {
        const int axis = (int)(k % AXES);
        bool fixed = false;
        for (int d = 0; d < AXES; d++)
            fixed |=
                shape.walls != OPEN_WALLS && d != axis && g.cells[d] > 0 && place(&g, k / AXES, d) % g.cells[d] == 0;
        const bool exists = place(&g, k / AXES, axis) < g.cells[axis] && !(fixed && shape.walls == ELIMINATED_WALLS);
        g.fixed[g.edges] = fixed;
        g.rows[k] = exists ? g.edges++ : -1;
    }
    return g;
}

static void add_face(triplets *a, const grid *g, int64_t corner, int u, int v) {
    if (place(g, corner, u) == g->cells[u] || place(g, corner, v) == g->cells[v]) return;
    const int64_t round[] = {g->rows[AXES * corner + u], g->rows[AXES * (corner + g->strides[u]) + v],
                             g->rows[AXES * (corner + g->strides[v]) + u], g->rows[AXES * corner + v]};
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) add(a, round[i], round[j], i / 2 == j / 2 ? 1 : -1);
}

static bool is_metal(const grid *g, int64_t node, int axis) {
    bool inside = true;
    for (int d = 0; d < AXES; d++)
        inside &= 4 * place(g, node, d) >= g->cells[d] && 3 * (place(g, node, d) + (d == axis)) <= 2 * g->cells[d];
    return inside;
}

edge_system edges_of(cavity shape, int64_t n) {
    const grid g = number_edges(shape, n);
    const double h = 1 / (double)g.cells[0];
    triplets a = new_triplets(AXES * 17 * g.nodes), gradient = new_triplets(2 * g.edges);
    edge_system system = {.points = test_alloc(AXES * g.nodes, sizeof(double))};
    for (int64_t k = 0; k < AXES * g.nodes; k++) {
        const int64_t node = k / AXES, row = g.rows[k];
        const int axis = (int)(k % AXES);
        const bool in_hole = shape.hole && axis == 0 && place(&g, node, 0) == n / 2 && place(&g, node, 1) == n / 2;
        if (!in_hole) add_face(&a, &g, node, axis, (axis + 1) % AXES);
        add(&a, row, row, h * h * (is_metal(&g, node, axis) ? shape.metal : shape.air));
        add(&gradient, row, node, -1);
        add(&gradient, row, node + g.strides[axis], 1);
        system.points[k] = h * (double)place(&g, node, axis) * (shape.length > 0 ? shape.length : 1);
    }
    system.a = sum_of(&a, g.edges, g.edges);
    system.gradient = sum_of(&gradient, g.edges, g.nodes);
    for (int64_t row = 0; row < g.edges; row++) {
        if (g.fixed[row] && shape.walls == IDENTITY_WALLS) scale_row(&system.a, row, 0);
        if (g.fixed[row]) *diagonal_of(&system.a, row) += shape.walls == PENALTY_WALLS ? 1e30 : 1;
    }
    return system;
}

void set_gradient(const problem *p, const edge_system *system, int dimensions) {
    const ref_matrix mine = ref_rows(&system->gradient, p->first, p->count);
    const int64_t nodes = p->rank == 0 ? mine.cols : 0;
    const shard_dist_csr csr = {
        SHARD_I64,         SHARD_I64,    SHARD_F64,    0,
        SHARD_MEMORY_HOST, mine.offsets, mine.columns, ref_pack(SHARD_F64, mine.entries, mine.values)};
    shard_solver_info info;
    shard_layout *columns = NULL;
    shard_dist_matrix *gradient = NULL;
    MUST(shard_solver_describe(new_solver(p, ""), &info));
    MUST(shard_layout_create(info.comm, nodes, &columns));
    MUST(shard_dist_matrix_from_csr(p->layout, columns, &csr, &gradient));
    MUST(shard_dist_matrix_set_gradient(
        p->matrix, gradient, shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, nodes, dimensions, AXES, system->points)));
    shard_dist_matrix_destroy(gradient);
    shard_layout_destroy(columns);
}
