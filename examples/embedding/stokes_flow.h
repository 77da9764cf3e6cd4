/* Stokes flow in the unit square, on a staggered grid: K = [A B^T; B 0]. It is solved on finer and finer meshes, up to
 * the cells along a side that the program's argument gives. */
#ifndef STOKES_FLOW_H
#define STOKES_FLOW_H

#include "example.h"

/* A cell's unknowns: the velocities through its left and lower sides, and the pressure at its centre. */
enum { U, V, P, UNKNOWNS };
enum { MOST_IN_A_ROW = 7 };

/* A rank's rows of K, with the load and the true solution. */
typedef struct {
    int64_t n, count, entries;
    int64_t *offsets, *columns;
    double *values, *load, *exact;
} flow;

/* Velocities on the walls are zero, and cells beyond them have no unknowns. */
static bool is_free(int64_t n, int64_t i, int64_t j, int unknown) {
    return i >= (unknown == U) && i < n && j >= (unknown == V) && j < n;
}

static void couple(flow *f, int64_t i, int64_t j, int unknown, double value) {
    if (!is_free(f->n, i, j, unknown)) return;
    f->columns[f->entries] = UNKNOWNS * (j * f->n + i) + unknown;
    f->values[f->entries++] = value;
}

/* u = sin^2(pi x) sin(2 pi y), v = -sin^2(pi y) sin(2 pi x), p = cos(pi x) cos(pi y). Rows are scaled by h^2. */
static void add_row(flow *f, int64_t row) {
    const int unknown = (int)(row % UNKNOWNS), di = unknown == U, dj = unknown == V;
    const int64_t n = f->n, i = row / UNKNOWNS % n, j = row / UNKNOWNS / n, k = f->count++;
    const int64_t along = di ? i : j, across = di ? j : i;
    const double h = 1.0 / (double)n, s = pi * h * (double)along, t = pi * h * ((double)across + 0.5);
    if (unknown == P) {
        couple(f, i, j, U, h);
        couple(f, i + 1, j, U, -h);
        couple(f, i, j, V, h);
        couple(f, i, j + 1, V, -h);
    } else {
        f->columns[f->entries] = row;
        f->values[f->entries++] = 4 + (across == 0 || across == n - 1);
    }
    if (unknown != P && along > 0) {
        couple(f, i - 1, j, unknown, -1);
        couple(f, i + 1, j, unknown, -1);
        couple(f, i, j - 1, unknown, -1);
        couple(f, i, j + 1, unknown, -1);
        couple(f, i, j, P, h);
        couple(f, i - di, j - dj, P, -h);
        f->exact[k] = (di - dj) * sin(s) * sin(s) * sin(2 * t);
        f->load[k] = h * h * pi * ((di - dj) * 2 * pi * (1 - 2 * cos(2 * s)) * sin(2 * t) - sin(s) * cos(t));
    }
    f->offsets[f->count] = f->entries;
}

static flow assemble(int64_t n, int64_t first, int64_t count) {
    flow f = {.n = n,
              .offsets = allocate(count + 1, sizeof(int64_t)),
              .columns = allocate(MOST_IN_A_ROW * count, sizeof(int64_t)),
              .values = allocate(MOST_IN_A_ROW * count, sizeof(double)),
              .load = allocate(count, sizeof(double)),
              .exact = allocate(count, sizeof(double))};
    for (int64_t row = first; row < first + count; row++) add_row(&f, row);
    return f;
}

static void release(const flow *f) {
    void *arrays[] = {f->offsets, f->columns, f->values, f->load, f->exact};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
}

/* What each example does in its own way. */
static shard_solver *new_solver(shard_dist_matrix *k);

/* Returns the steps taken on n x n cells. */
static int64_t solve_on_mesh(shard_comm *comm, int64_t n) {
    shard_layout *layout = NULL;
    shard_layout_info mine;
    check(shard_layout_create_even(comm, UNKNOWNS * n * n, &layout));
    check(shard_layout_describe(layout, &mine));
    const flow f = assemble(n, mine.first, mine.local_rows);
    const shard_dist_csr csr = {SHARD_I64, SHARD_I64, SHARD_F64, 0, SHARD_MEMORY_HOST, f.offsets, f.columns, f.values};
    shard_dist_matrix *k = NULL;
    check(shard_dist_matrix_from_csr(layout, NULL, &csr, &k));

    shard_solver *solver = new_solver(k);
    const shard_dense in_place = shard_dense_vector(SHARD_F64, f.count, f.load);
    const shard_solver_result result = solve_or_give_up(solver, in_place, in_place);

    double error = 0;
    for (int64_t i = 0; i < f.count; i++)
        if ((mine.first + i) % UNKNOWNS != P) error = fmax(error, fabs(f.load[i] - f.exact[i]));
    error = largest_over_ranks(error);
    if (mine.first == 0 && f.count > 0)
        printf("%3lld cells a side: %lld steps of %s with %s, error in the velocity %.1e\n", (long long)n,
               (long long)result.iterations, result.method, result.precond, error);
    if (error > 4.0 / (double)(n * n)) give_up("the error is not of second order");
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(k);
    shard_layout_destroy(layout);
    release(&f);
    return result.iterations;
}

static int solve_on_meshes(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const int64_t finest = argc > 1 ? strtol(argv[1], NULL, 10) : 128;
    shard_comm *comm = NULL;
    check(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm));
    int64_t before = 0;
    for (int64_t n = 32; n <= finest; n *= 2) {
        const int64_t steps = solve_on_mesh(comm, n);
        if (before > 0 && 3 * steps > 4 * before) give_up("the steps grow with the mesh");
        before = steps;
    }
    shard_comm_destroy(comm);
    MPI_Finalize();
    return 0;
}

#endif
