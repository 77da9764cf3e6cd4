/* Times a solver as a simulation uses it: the first set-up and solve, further solves, and new values on the pattern. */
#include "driver.h"
#include "generated.h"
#include "rates.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 3 };
enum { SETUP, SOLVE, FURTHER, NEW_VALUES, TIMES };

typedef struct {
    shard_dist_matrix *a;
    shard_dense b, x, modes;
} linear_system;

/* b is A times the solve command's random x. */
static linear_system make_system(const bench_machine *on, const char *name) {
    static const double one = 1, zero = 0;
    linear_system system = {0};
    shard_dist_matrix_info info;
    bench_must(shard_problem_create(on->comm, name, SHARD_F64, &system.a));
    bench_must(shard_dist_matrix_describe(system.a, &info));
    system.b = bench_new_vectors(on->context, info.local_rows, 1);
    system.x = bench_new_vectors(on->context, info.local_rows, 1);
    system.modes = bench_modes(on->context, on->comm, name, system.a);
    double *exact = bench_alloc(info.local_rows, sizeof *exact);
    for (int64_t i = 0; i < info.local_rows; i++) exact[i] = 2 * shard_problem_random(0, info.first_row + i) - 1;
    bench_must(shard_upload(on->context, system.x.values, exact, (size_t)info.local_rows * sizeof *exact));
    free(exact);
    bench_must(shard_dist_spmv(system.a, SHARD_OP_NONE, &one, system.x, &zero, system.b));
    return system;
}

/* Each round has a matrix of its own. The first also pays for what the process has never done: loading kernels, and
 * taking memory from the system. */
static void time_problem(const bench_machine *on, const char *name) {
    double seconds[TIMES][ROUNDS];
    shard_solver_result first;
    shard_multigrid_info levels;
    for (int round = 0; round < ROUNDS; round++) {
        const linear_system system = make_system(on, name);
        shard_solver *solver = NULL;
        bench_must(shard_solver_create(system.a, &on->options, &solver));
        bench_must(shard_solver_set_near_null_space(solver, 0, system.modes.cols > 0 ? &system.modes : NULL));
        first = bench_solve(solver, system.b, system.x);
        bench_must(shard_solver_describe_multigrid(solver, &levels));
        seconds[SETUP][round] = bench_slowest(first.setup_seconds);
        seconds[SOLVE][round] = bench_slowest(first.solve_seconds);
        seconds[FURTHER][round] = bench_slowest(bench_solve(solver, system.b, system.x).solve_seconds);
        bench_change_values(system.a);
        seconds[NEW_VALUES][round] = bench_slowest(bench_solve(solver, system.b, system.x).setup_seconds);
        shard_solver_destroy(solver);
        shard_dist_matrix_destroy(system.a);
        shard_free(on->context, system.b.values);
        shard_free(on->context, system.x.values);
        shard_free(on->context, system.modes.values);
    }
    if (!on->speaks) return;
    printf("%-20s %-8s %5lld %10.2f %11.4f", name, first.precond, (long long)first.iterations,
           levels.operator_complexity, seconds[SETUP][0] + seconds[SOLVE][0]);
    for (int each = 0; each < TIMES; each++) printf(" %10.4f", bench_median(seconds[each], ROUNDS));
    printf("\n");
}

int main(int argc, char **argv) {
    return bench_drive(
        argc, argv,
        "Seconds; after the first round, medians of 3.\n"
        "problem              precond  steps complexity first round     set-up      solve    further new values",
        time_problem);
}
