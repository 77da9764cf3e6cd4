/* The C side of overhead.py. Usage: shard-bench-further-solves PROBLEM
 * For each count that it reads, it solves that many times on one thread, and prints the seconds of one solve. */
#include <shard/dist.h>

#include <stdio.h>
#include <stdlib.h>

static void check(shard_status status) {
    if (status == SHARD_OK) return;
    fprintf(stderr, "%s\n", shard_last_error());
    exit(1);
}

static void serve(shard_solver *solver, int64_t rows) {
    double *b = calloc(2 * (size_t)rows, sizeof *b);
    if (!b) exit(1);
    for (int64_t i = 0; i < rows; i++) b[i] = 1;
    const shard_dense side = shard_dense_vector(SHARD_F64, rows, b), x = shard_dense_vector(SHARD_F64, rows, b + rows);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        const long count = strtol(line, NULL, 10);
        shard_solver_result result = {0};
        const double start = MPI_Wtime();
        for (long i = 0; i < count; i++) check(shard_solver_solve(solver, side, x, &result));
        printf("%.9g %lld\n", (MPI_Wtime() - start) / (double)count, (long long)result.iterations);
        fflush(stdout);
    }
    free(b);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_CPU;
    options.threads = 1;
    shard_context *context = NULL;
    shard_comm *comm = NULL;
    shard_dist_matrix *a = NULL;
    shard_solver *solver = NULL;
    shard_problem_info problem;
    check(shard_problem_describe(argv[1], &problem));
    check(shard_context_create(&options, &context));
    check(shard_comm_create(context, MPI_COMM_SELF, NULL, &comm));
    check(shard_problem_create(comm, argv[1], SHARD_F64, &a));
    check(shard_solver_create(a, NULL, &solver));
    serve(solver, problem.rows);
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(a);
    shard_comm_destroy(comm);
    shard_context_destroy(context);
    return MPI_Finalize();
}
