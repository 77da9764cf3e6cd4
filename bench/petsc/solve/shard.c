/* Shard with its defaults, taking the steps that the solve command takes. */
#include "rates.h"
#include "system.h"

#include <shard/dist.h>
#include <stdlib.h>

/* The system where it is solved. The vectors are the caller's own, unless the matrix moved. */
typedef struct {
    shard_redistribution *plan;
    shard_redistribution_info split;
    shard_dense b, x, modes;
    shard_solver *solver;
} placed_system;

static shard_dense column_of(shard_dense vectors, int64_t j) {
    return shard_dense_vector(SHARD_F64, vectors.rows, (double *)vectors.values + j * vectors.ld);
}

static shard_dense moved_copy(const placed_system *placed, shard_dense vectors) {
    if (!placed->split.moved) return vectors;
    shard_dist_matrix_info info;
    bench_must(shard_dist_matrix_describe(placed->split.matrix, &info));
    const shard_dense copy = shard_dense_batch(SHARD_F64, info.local_rows, vectors.cols, info.local_rows,
                                               bench_alloc(info.local_rows * vectors.cols, sizeof(double)));
    for (int64_t j = 0; j < vectors.cols; j++)
        bench_must(shard_redistribution_forward(placed->plan, column_of(vectors, j), column_of(copy, j)));
    return copy;
}

static placed_system place(const linear_system *system, shard_dist_matrix *a, shard_dense b, shard_dense x) {
    placed_system placed = {0};
    shard_redistribution_options options = shard_redistribution_defaults();
    options.updatable = false;
    options.block_size = system->size.unknowns;
    bench_must(shard_redistribution_create(a, bench_shard_comm(), &options, &placed.plan));
    bench_must(shard_redistribution_describe(placed.plan, &placed.split));
    placed.b = moved_copy(&placed, b);
    placed.x = moved_copy(&placed, x);
    placed.modes = moved_copy(&placed, system->modes);
    bench_must(shard_solver_create(placed.split.matrix, NULL, &placed.solver));
    bench_must(shard_solver_set_near_null_space(placed.solver, system->size.unknowns,
                                                placed.modes.cols > 0 ? &placed.modes : NULL));
    return placed;
}

static void release(const placed_system *placed) {
    shard_solver_destroy(placed->solver);
    shard_redistribution_destroy(placed->plan);
    if (!placed->split.moved) return;
    free(placed->b.values);
    free(placed->x.values);
    free(placed->modes.values);
}

static attempt solve_with_new_values(const placed_system *placed) {
    bench_change_values(placed->split.matrix);
    shard_solver_result result;
    MPI_Barrier(MPI_COMM_WORLD);
    bench_must(shard_solver_solve(placed->solver, placed->b, placed->x, &result));
    const double setup = bench_slowest(result.setup_seconds), solve = bench_slowest(result.solve_seconds);
    return (attempt){setup, solve, result.iterations, result.residual,
                     result.reason == SHARD_STOP_CONVERGED ? NULL : "not converged"};
}

shard_attempts solve_with_shard(const linear_system *system) {
    shard_dist_matrix *a = NULL;
    shard_solver_result result;
    PetscInt rows = 0;
    Vec solution = NULL, answer = NULL;
    const double *b = NULL;
    double *values = NULL;
    bench_must(shard_problem_create(bench_shard_comm(), system->name, SHARD_F64, &a));
    must(VecGetLocalSize(system->b, &rows));
    must(VecDuplicate(system->b, &solution));
    must(VecDuplicate(system->b, &answer));
    must(VecSet(solution, 1)); /* touches its pages; it is no initial guess */
    must(VecGetArrayRead(system->b, &b));
    must(VecGetArray(solution, &values));
    const shard_dense x = shard_dense_vector(SHARD_F64, rows, values);

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = bench_now();
    const placed_system placed = place(system, a, shard_dense_vector(SHARD_F64, rows, b), x);
    bench_must(shard_solver_solve(placed.solver, placed.b, placed.x, &result));
    if (placed.split.moved) bench_must(shard_redistribution_backward(placed.plan, placed.x, x));
    const double total = bench_slowest(bench_now() - start), solve = bench_slowest(result.solve_seconds);

    shard_attempts made = {.first = {.setup = total - solve, .solve = solve, .iterations = result.iterations},
                           .solver_setup = bench_slowest(result.setup_seconds)};
    snprintf(made.method, sizeof made.method, "%s, %s", result.method, result.precond);
    must(VecPlaceArray(answer, values));
    system_judge(system, answer, &made.first);
    must(VecResetArray(answer));
    made.again = solve_with_new_values(&placed);
    release(&placed);
    shard_dist_matrix_destroy(a);
    must(VecRestoreArrayRead(system->b, &b));
    must(VecRestoreArray(solution, &values));
    must(VecDestroy(&solution));
    must(VecDestroy(&answer));
    return made;
}
