/* -laplace(u) = f on the unit square, with u = 0 on its edges, by bilinear finite elements. Each rank assembles a share
 * of the elements, and Shard sums their entries on the ranks that own the rows. Halving the mesh width quarters the
 * error. It runs on a GPU where there is one, with no GPU code of its own. */
#include "example.h"

static double exact(double x, double y) { return sin(pi * x) * sin(pi * y); }

/* The unknown at corner 0 to 3 of an element of the n x n mesh; -1 on the boundary. */
static int64_t unknown_at(int64_t n, int64_t element, int corner) {
    const int64_t i = element % n + corner % 2, j = element / n + corner / 2;
    return i == 0 || i == n || j == 0 || j == n ? -1 : (j - 1) * (n - 1) + i - 1;
}

static double exact_at(int64_t n, int64_t unknown) {
    const int64_t i = unknown % (n - 1) + 1, j = unknown / (n - 1) + 1;
    return exact((double)i / (double)n, (double)j / (double)n);
}

static shard_dist_matrix *assemble(shard_layout *layout, int64_t n, const shard_comm_info *where) {
    static const double stiffness[] = {4.0 / 6, -1.0 / 6, -1.0 / 6, -2.0 / 6}; /* by which coordinates differ */
    const int64_t begin = n * n * where->rank / where->ranks, end = n * n * (where->rank + 1) / where->ranks;
    int64_t *rows = allocate(16 * (end - begin), sizeof *rows),
            *columns = allocate(16 * (end - begin), sizeof *columns);
    double *values = allocate(16 * (end - begin), sizeof *values);
    int64_t count = 0;
    for (int64_t element = begin; element < end; element++)
        for (int a = 0; a < 4; a++)
            for (int b = 0; b < 4; b++) {
                rows[count] = unknown_at(n, element, a);
                columns[count] = unknown_at(n, element, b);
                values[count] = stiffness[a ^ b];
                if (rows[count] >= 0 && columns[count] >= 0) count++;
            }
    const shard_dist_triplets triplets = {.count = count,
                                          .index_type = SHARD_I64,
                                          .value_type = SHARD_F64,
                                          .memory = SHARD_MEMORY_HOST,
                                          .rows = rows,
                                          .columns = columns,
                                          .values = values};
    shard_dist_matrix *matrix = NULL;
    check(shard_dist_matrix_from_triplets(layout, NULL, &triplets, &matrix));
    free(rows);
    free(columns);
    free(values);
    return matrix;
}

/* The largest error at a node. */
static double solve_on_mesh(shard_comm *comm, const shard_comm_info *where, int64_t n) {
    shard_layout *layout = NULL;
    shard_layout_info mine;
    check(shard_layout_create_even(comm, (n - 1) * (n - 1), &layout));
    check(shard_layout_describe(layout, &mine));
    shard_dist_matrix *matrix = assemble(layout, n, where);

    double *on_host = allocate(mine.local_rows, sizeof *on_host);
    const size_t bytes = (size_t)mine.local_rows * sizeof *on_host;
    for (int64_t i = 0; i < mine.local_rows; i++)
        on_host[i] = 2 * pi * pi * exact_at(n, mine.first + i) / (double)(n * n);
    shard_dense u = shard_dense_vector(SHARD_F64, mine.local_rows, NULL);
    check(shard_malloc(where->context, bytes, &u.values));
    check(shard_upload(where->context, u.values, on_host, bytes));

    shard_solver *solver = NULL;
    check(shard_solver_create(matrix, NULL, &solver));
    const shard_solver_result result = solve_or_give_up(solver, u, u);
    check(shard_download(where->context, on_host, u.values, bytes));
    double error = 0;
    for (int64_t i = 0; i < mine.local_rows; i++) error = fmax(error, fabs(on_host[i] - exact_at(n, mine.first + i)));
    error = largest_over_ranks(error);
    if (where->rank == 0)
        printf("h = 1/%d: error %.3e, after %d steps of %s with %s\n", (int)n, error, (int)result.iterations,
               result.method, result.precond);

    shard_solver_destroy(solver);
    shard_free(where->context, u.values);
    free(on_host);
    shard_dist_matrix_destroy(matrix);
    shard_layout_destroy(layout);
    return error;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_comm *comm = NULL;
    shard_comm_info where;
    check(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm));
    check(shard_comm_describe(comm, &where));
    const double coarse = solve_on_mesh(comm, &where, 16), fine = solve_on_mesh(comm, &where, 32);
    const double order = log2(coarse / fine);
    if (where.rank == 0) printf("order of convergence: %.2f\n", order);
    shard_comm_destroy(comm);
    MPI_Finalize();
    return fabs(order - 2) < 0.05 ? 0 : 1;
}
