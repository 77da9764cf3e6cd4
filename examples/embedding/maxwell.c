/* A time step of eddy currents in the unit cube: curl curl E + sigma E = J, on the edges of a grid. Sigma is ten
 * million times larger in a block of metal than in the air around it. The solver is told the discrete gradient and the
 * nodes' coordinates, and chooses its method from those. Usage: maxwell [cells along a side of the finest mesh] */
#include "example.h"

/* A row has four edges of each of four faces, and the mass term; entries that repeat a position are summed. */
enum { AXES = 3, MOST_IN_A_ROW = 17 };

typedef struct {
    int64_t at[AXES];
} node;

/* A rank's rows of a matrix. */
typedef struct {
    int64_t count, entries, *offsets, *columns;
    double *values;
} rows;

static rows new_rows(int64_t count, int64_t longest) {
    return (rows){.offsets = allocate(count + 1, sizeof(int64_t)),
                  .columns = allocate(longest * count, sizeof(int64_t)),
                  .values = allocate(longest * count, sizeof(double))};
}

static void add(rows *m, int64_t column, double value) {
    m->columns[m->entries] = column;
    m->values[m->entries++] = value;
}

static shard_dist_matrix *finish(rows *m, shard_layout *row_layout, shard_layout *column_layout) {
    const shard_dist_csr csr = {SHARD_I64,         SHARD_I64,  SHARD_F64,  0,
                                SHARD_MEMORY_HOST, m->offsets, m->columns, m->values};
    shard_dist_matrix *matrix = NULL;
    check(shard_dist_matrix_from_csr(row_layout, column_layout, &csr, &matrix));
    free(m->offsets);
    free(m->columns);
    free(m->values);
    return matrix;
}

static node node_of(int64_t number, int64_t side) {
    return (node){{number % side, number / side % side, number / side / side}};
}

static int64_t number_of(node p, int64_t side) { return (p.at[2] * side + p.at[1]) * side + p.at[0]; }

static node step(node p, int axis, int by) {
    p.at[axis] += by;
    return p;
}

/* Each cell owns the three edges that leave its lowest corner. The field along the walls is zero. */
static bool is_free(int64_t n, node from, int axis) {
    const int64_t u = from.at[(axis + 1) % AXES], v = from.at[(axis + 2) % AXES];
    return u > 0 && u < n && v > 0 && v < n;
}

static void couple(rows *a, int64_t n, node from, int axis, double value) {
    if (is_free(n, from, axis)) add(a, AXES * number_of(from, n) + axis, value);
}

/* Adds the circulation round each face beside the edge. */
static void add_curl_curl(rows *a, int64_t n, node from, int axis) {
    for (int face = 0; face < 4; face++) {
        const int across = (axis + 1 + face / 2) % AXES, sign = face % 2 ? -1 : 1;
        const node corner = step(from, across, -(face % 2));
        couple(a, n, corner, axis, sign);
        couple(a, n, step(corner, axis, 1), across, sign);
        couple(a, n, step(corner, across, 1), axis, -sign);
        couple(a, n, corner, across, -sign);
    }
}

/* E = (sin pi y sin pi z, sin pi z sin pi x, sin pi x sin pi y), so curl curl E = 2 pi^2 E. Rows are scaled by h^2. */
static shard_dist_matrix *assemble(shard_layout *edges, shard_layout_info mine, int64_t n, double *load,
                                   double *exact) {
    const double h = 1.0 / (double)n;
    rows a = new_rows(mine.local_rows, MOST_IN_A_ROW);
    for (int64_t row = mine.first; a.count < mine.local_rows; row++, a.offsets[++a.count] = a.entries) {
        const int axis = (int)(row % AXES);
        const node from = node_of(row / AXES, n);
        if (!is_free(n, from, axis)) {
            add(&a, row, 1);
            continue;
        }
        bool in_metal = true;
        for (int d = 0; d < AXES; d++) in_metal &= 4 * from.at[d] >= n && 2 * from.at[d] + (d == axis) <= n;
        const double sigma = in_metal ? 1e4 : 1e-3;
        add_curl_curl(&a, n, from, axis);
        add(&a, row, sigma * h * h);
        exact[a.count] =
            sin(pi * h * (double)from.at[(axis + 1) % AXES]) * sin(pi * h * (double)from.at[(axis + 2) % AXES]);
        load[a.count] = (2 * pi * pi + sigma) * h * h * exact[a.count];
    }
    return finish(&a, edges, NULL);
}

/* An edge has -1 at the node that it leaves, and 1 at the node that it reaches. The nodes may be split in any way. */
static void describe_edges(shard_comm *comm, shard_dist_matrix *a, shard_layout *edges, shard_layout_info mine,
                           int64_t n) {
    shard_layout *nodes = NULL;
    shard_layout_info my_nodes;
    check(shard_layout_create_even(comm, (n + 1) * (n + 1) * (n + 1), &nodes));
    check(shard_layout_describe(nodes, &my_nodes));
    rows g = new_rows(mine.local_rows, 2);
    for (int64_t row = mine.first; g.count < mine.local_rows; row++, g.offsets[++g.count] = g.entries) {
        const node from = node_of(row / AXES, n);
        add(&g, number_of(from, n + 1), -1);
        add(&g, number_of(step(from, (int)(row % AXES), 1), n + 1), 1);
    }
    double *points = allocate(AXES * my_nodes.local_rows, sizeof *points);
    for (int64_t i = 0; i < my_nodes.local_rows; i++) {
        const node p = node_of(my_nodes.first + i, n + 1);
        for (int axis = 0; axis < AXES; axis++) points[AXES * i + axis] = (double)p.at[axis] / (double)n;
    }

    shard_dist_matrix *gradient = finish(&g, edges, nodes);
    const shard_dense coordinates =
        shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, my_nodes.local_rows, AXES, AXES, points);
    check(shard_dist_matrix_set_gradient(a, gradient, coordinates));
    shard_dist_matrix_destroy(gradient);
    shard_layout_destroy(nodes);
    free(points);
}

/* On n x n x n cells. */
static void solve_on_mesh(shard_comm *comm, int64_t n) {
    shard_layout *edges = NULL;
    shard_layout_info mine;
    check(shard_layout_create_even(comm, AXES * n * n * n, &edges));
    check(shard_layout_describe(edges, &mine));
    double *field = allocate(mine.local_rows, sizeof *field), *exact = allocate(mine.local_rows, sizeof *exact);
    shard_dist_matrix *a = assemble(edges, mine, n, field, exact);
    describe_edges(comm, a, edges, mine, n);

    shard_solver *solver = NULL;
    check(shard_solver_create(a, NULL, &solver));
    const shard_dense in_place = shard_dense_vector(SHARD_F64, mine.local_rows, field);
    const shard_solver_result result = solve_or_give_up(solver, in_place, in_place);

    double error = 0;
    for (int64_t i = 0; i < mine.local_rows; i++) error = fmax(error, fabs(field[i] - exact[i]));
    error = largest_over_ranks(error);
    if (mine.first == 0 && mine.local_rows > 0)
        printf("%3lld cells a side: %lld steps of %s with %s, error in the field %.1e\n", (long long)n,
               (long long)result.iterations, result.method, result.precond, error);
    if (error > pow((double)n, -1.5)) give_up("the error is larger than the metal's corners explain");
    if (result.iterations > 50) give_up("the steps grow with the mesh");
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(a);
    shard_layout_destroy(edges);
    free(field);
    free(exact);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const int64_t finest = argc > 1 ? strtol(argv[1], NULL, 10) : 32;
    shard_comm *comm = NULL;
    check(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm));
    for (int64_t n = 8; n <= finest; n *= 2) solve_on_mesh(comm, n);
    shard_comm_destroy(comm);
    MPI_Finalize();
    return 0;
}
