/* Times several right-hand sides in one call beside a call for each, with the same options and a solver apiece. */
#include "driver.h"
#include "folder.h"
#include "generated.h"
#include "rates.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 16, ROUNDS = 3 };
enum { APART, TOGETHER, WAYS };

/* Each case weighs the load, or a uniform one, by a wave of its own along the rows. */
static shard_dense load_cases(const bench_machine *on, const shard_dist_matrix *a, const double *load) {
    shard_dist_matrix_info info;
    bench_must(shard_dist_matrix_describe(a, &info));
    const int64_t rows = info.local_rows;
    const shard_dense b = bench_new_vectors(on->context, rows, COLUMNS);
    double *cases = bench_alloc(rows * COLUMNS, sizeof *cases);
    for (int j = 0; j < COLUMNS; j++)
        for (int64_t i = 0, row = info.first_row; i < rows; i++, row++)
            cases[j * rows + i] = (load ? load[row] : 1) * (1 + cos(j * M_PI * (double)row / (double)info.rows));
    bench_must(shard_upload(on->context, b.values, cases, (size_t)rows * COLUMNS * sizeof *cases));
    free(cases);
    return b;
}

static shard_dense columns_of(shard_dense all, int64_t first, int64_t count) {
    return shard_dense_batch(SHARD_F64, all.rows, count, all.ld, (double *)all.values + first * all.ld);
}

static double time_calls(shard_solver *solver, shard_dense b, shard_dense x, int width, int64_t *steps) {
    const double start = bench_now();
    *steps = 0;
    for (int j = 0; j < COLUMNS; j += width)
        *steps += bench_solve(solver, columns_of(b, j, width), columns_of(x, j, width)).iterations;
    return bench_slowest(bench_now() - start);
}

static void compare(const bench_machine *on, const char *name, shard_dist_matrix *a, const double *load) {
    const shard_dense b = load_cases(on, a, load), x = bench_new_vectors(on->context, b.rows, COLUMNS);
    shard_solver_options options = on->options;
    shard_solver *solvers[WAYS] = {0};
    double seconds[WAYS][ROUNDS];
    int64_t steps[WAYS] = {0};
    options.expected_solves = COLUMNS;
    for (int way = 0; way < WAYS; way++) {
        bench_must(shard_solver_create(a, &options, &solvers[way]));
        bench_must(shard_solver_setup(solvers[way]));
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < WAYS; way++)
            seconds[way][round] = time_calls(solvers[way], b, x, way == APART ? 1 : COLUMNS, &steps[way]);
    const double apart = fmin(seconds[APART][1], seconds[APART][2]);
    const double together = fmin(seconds[TOGETHER][1], seconds[TOGETHER][2]);
    if (on->speaks)
        printf("%-30s %5lld %8.4f %8.4f %6.2f %11.2f\n", name, (long long)steps[APART], apart, together,
               apart / together, seconds[APART][0] / seconds[TOGETHER][0]);
    for (int way = 0; way < WAYS; way++) shard_solver_destroy(solvers[way]);
    shard_free(on->context, b.values);
    shard_free(on->context, x.values);
}

static void time_problem(const bench_machine *on, const char *name) {
    shard_dist_matrix *a = NULL, *gradient = NULL;
    bench_folder folder = {0};
    if (bench_is_folder(name)) {
        folder = bench_folder_read(name);
        a = bench_folder_matrix(&folder, on->comm);
        gradient = bench_folder_gradient(&folder, on->comm);
        bench_give_hints(a, gradient, bench_folder_coordinates(&folder));
    } else {
        bench_must(shard_problem_create(on->comm, name, SHARD_F64, &a));
    }
    compare(on, name, a, folder.b.values);
    shard_dist_matrix_destroy(gradient);
    shard_dist_matrix_destroy(a);
    bench_folder_free(&folder);
}

int main(int argc, char **argv) {
    return bench_drive(argc, argv,
                       "Seconds for 16 right-hand sides after set-up; after the first round, the better of 2.\n"
                       "problem                        steps    apart together  ratio first round",
                       time_problem);
}
