/* Shard with the command's defaults. A structure's rigid-body modes come from its coordinates, within the set-up. */
#include "rates.h"
#include "system.h"

#include <math.h>
#include <shard/dist.h>

static attempt solve_with_new_values(shard_solver *solver, shard_dense b, shard_dense x) {
    shard_solver_info before, after;
    shard_redistribution_info copy = {0};
    shard_solver_result result;
    bench_must(shard_solver_describe(solver, &before));
    if (before.moved) bench_must(shard_redistribution_describe(before.redistribution, &copy));
    bench_change_values(before.moved ? copy.matrix : before.matrix);
    MPI_Barrier(MPI_COMM_WORLD);
    bench_must(shard_solver_solve(solver, b, x, &result));
    bench_must(shard_solver_describe(solver, &after));
    const double setup = bench_slowest(result.setup_seconds - (after.move_seconds - before.move_seconds));
    return (attempt){setup,
                     bench_slowest(result.solve_seconds),
                     result.iterations,
                     result.residual,
                     NAN,
                     result.reason == SHARD_STOP_CONVERGED ? NULL : "not converged"};
}

shard_attempts solve_with_shard(const linear_system *system) {
    shard_dist_matrix *a = system_matrix(system), *gradient = bench_folder_gradient(&system->files, bench_shard_comm());
    shard_solver *solver = NULL;
    shard_solver_result result;
    shard_solver_info info;
    PetscInt rows = 0;
    Vec solution = NULL, answer = NULL;
    const double *b = NULL;
    double *values = NULL;
    must(VecGetLocalSize(system->b, &rows));
    must(VecDuplicate(system->b, &solution));
    must(VecDuplicate(system->b, &answer));
    must(VecSet(solution, 1)); /* touches its pages; it is no initial guess */
    must(VecGetArrayRead(system->b, &b));
    must(VecGetArray(solution, &values));
    const shard_dense rhs = shard_dense_vector(SHARD_F64, rows, b), x = shard_dense_vector(SHARD_F64, rows, values);
    shard_solver_options options = shard_solver_defaults();
    options.partition = SHARD_PARTITION_AUTO;

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = bench_now();
    bench_give_hints(a, gradient, bench_folder_coordinates(&system->files));
    bench_must(shard_solver_create(a, &options, &solver));
    bench_must(shard_solver_solve(solver, rhs, x, &result));
    const double total = bench_slowest(bench_now() - start), solve = bench_slowest(result.solve_seconds);

    bench_must(shard_solver_describe(solver, &info));
    shard_attempts made = {.first = {.setup = total - solve, .solve = solve, .iterations = result.iterations},
                           .solver_setup = bench_slowest(result.setup_seconds - info.move_seconds)};
    snprintf(made.method, sizeof made.method, "%s, %s", result.method, result.precond);
    must(VecPlaceArray(answer, values));
    system_judge(system, answer, &made.first);
    must(VecResetArray(answer));
    if (result.reason != SHARD_STOP_CONVERGED) made.first.failure = shard_stop_reason_name(result.reason);
    made.again = solve_with_new_values(solver, rhs, x);
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(a);
    shard_dist_matrix_destroy(gradient);
    must(VecRestoreArrayRead(system->b, &b));
    must(VecRestoreArray(solution, &values));
    must(VecDestroy(&solution));
    must(VecDestroy(&answer));
    return made;
}
