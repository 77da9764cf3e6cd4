/* A program with a CG of its own, on plain host arrays, which borrows only Shard's product and multigrid. On a GPU each
 * of those copies its vector there and back; arrays from shard_malloc() would stay where they are.
 * Usage: own_cg [problem] */
#include "example.h"

enum { MOST_STEPS = 30 };

static double dot(int64_t n, const double *x, const double *y) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++) sum += x[i] * y[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void apply(shard_linop *op, int64_t n, const double *x, double *y) {
    check(shard_linop_apply(op, shard_dense_vector(SHARD_F64, n, x), shard_dense_vector(SHARD_F64, n, y)));
}

/* x starts as zero, and r as the right-hand side. Returns the steps taken. */
static int cg(shard_linop *a, shard_linop *precond, int64_t n, double *r, double *x) {
    double *z = allocate(n, sizeof *z), *p = allocate(n, sizeof *p), *q = allocate(n, sizeof *q);
    const double target = 1e-16 * dot(n, r, r);
    double old_rho = 1;
    int steps = 0;
    for (; dot(n, r, r) > target; steps++) {
        if (steps == MOST_STEPS) give_up("too many steps");
        apply(precond, n, r, z);
        const double rho = dot(n, r, z);
        for (int64_t i = 0; i < n; i++) p[i] = z[i] + rho / old_rho * p[i];
        apply(a, n, p, q);
        const double alpha = rho / dot(n, p, q);
        for (int64_t i = 0; i < n; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        old_rho = rho;
    }
    free(z);
    free(p);
    free(q);
    return steps;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_comm *comm = NULL;
    shard_dist_matrix *matrix = NULL;
    shard_comm_info where;
    shard_dist_matrix_info mine;
    check(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm));
    check(shard_comm_describe(comm, &where));
    check(shard_problem_create(comm, argc > 1 ? argv[1] : "poisson7:32", SHARD_F64, &matrix));
    check(shard_dist_matrix_describe(matrix, &mine));

    shard_linop *a = NULL;
    shard_preconditioner *multigrid = NULL;
    shard_solver_options options = shard_solver_defaults();
    options.precond = SHARD_PRECOND_AMG;
    check(shard_linop_from_matrix(matrix, SHARD_OP_NONE, &a));
    check(shard_preconditioner_create(matrix, &options, &multigrid));

    const int64_t n = mine.local_rows;
    double *exact = allocate(n, sizeof *exact), *b = allocate(n, sizeof *b), *x = allocate(n, sizeof *x);
    for (int64_t i = 0; i < n; i++) exact[i] = 1 + sin((double)(mine.first_row + i));
    apply(a, n, exact, b);
    const int steps = cg(a, shard_preconditioner_linop(multigrid), n, b, x);
    for (int64_t i = 0; i < n; i++) x[i] -= exact[i];
    const double error = sqrt(dot(n, x, x) / dot(n, exact, exact));
    if (where.rank == 0) printf("%lld rows: %d steps, error %.1e\n", (long long)mine.rows, steps, error);

    free(exact);
    free(b);
    free(x);
    shard_preconditioner_destroy(multigrid);
    shard_linop_destroy(a);
    shard_dist_matrix_destroy(matrix);
    shard_comm_destroy(comm);
    MPI_Finalize();
    return error < 1e-6 ? 0 : 1;
}
