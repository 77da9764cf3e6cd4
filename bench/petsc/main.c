/* Times Shard's CPU back end beside PETSc, on the same ranks and in the same run. */
#include "checks.h"
#include "contender.h"
#include "rates.h"
#include "report.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static const bench_operation operations[] = {
    {"spmv", TASK_SPMV, NULL, NULL},
    {"spmv-transposed", TASK_TRANSPOSED, NULL, NULL},
    {"ilu0-solve", TASK_SWEEP, NULL, "ilu0"},
    {"ilu0-solve-borrowed", TASK_BORROWED_SWEEP, NULL, "ilu0"},
    {"cg-jacobi", TASK_STEPS, "cg", "jacobi"},
    {"cg-ic0", TASK_STEPS, "cg", "ic0"},
    {"bicgstab-jacobi", TASK_STEPS, "bicgstab", "jacobi"},
    {"bicgstab-ilu0", TASK_STEPS, "bicgstab", "ilu0"},
    {"gmres-jacobi", TASK_STEPS, "gmres", "jacobi"},
    {"gmres-ilu0", TASK_STEPS, "gmres", "ilu0"},
    {"solve-cg-ic0", TASK_SOLVE, "cg", "ic0"},
};

enum { SOLVE_ROUNDS = 5, LEAST_SAMPLES = 3, MOST_SAMPLES = 200 };
static const double sampling_seconds = 0.3, enough_seconds = 1;

typedef struct {
    double seconds; /* the median; for one step, if the task is steps */
    int64_t steps;
    double residual; /* of a solver */
    bool right;
} outcome;

static void check(const bench_problem *problem, bench_task task, const double *out, outcome *result) {
    if (bench_is_spmv(task)) {
        result->right = bench_problem_is_product(problem, out);
    } else if (bench_is_sweep(task)) {
        result->right = bench_problem_is_sweep(problem, out);
    } else {
        result->residual = bench_problem_residual(problem, out);
        result->right = result->steps > 0 && result->residual <= (task == TASK_SOLVE ? BENCH_RTOL : INFINITY);
    }
}

/* A solve is timed once, from the assembled matrix. Anything else is set up first, and then sampled. */
static outcome measure(const bench_contender *contender, int variant, const bench_problem *problem,
                       const bench_operation *operation) {
    const bench_task task = operation->task;
    const double *in = (bench_is_spmv(task) ? problem->x : problem->b) + problem->first;
    void *state = contender->create(problem, operation, variant, in);
    if (task != TASK_SOLVE) contender->run(state);
    outcome result = {0};
    double samples[MOST_SAMPLES], total = 0;
    int count = 0;
    do {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = bench_now();
        result.steps = contender->run(state);
        total += samples[count++] = bench_slowest(bench_now() - start);
    } while (task != TASK_SOLVE && count < MOST_SAMPLES &&
             total < (count < LEAST_SAMPLES ? enough_seconds : sampling_seconds));
    result.seconds = bench_median(samples, count) / (task == TASK_STEPS ? (double)result.steps : 1);
    double *out = bench_alloc(problem->rows, sizeof *out);
    contender->finish(state, out);
    check(problem, task, out, &result);
    free(out);
    return result;
}

/* Shard and each of PETSc's variants take turns, so that a busy spell slows them alike. Only right results count. */
static void compete(const bench_problem *problem, const bench_operation *operation, int variants, outcome *ours,
                    outcome *theirs) {
    const int rounds = operation->task == TASK_SOLVE ? SOLVE_ROUNDS : 1;
    outcome outcomes[1 + BENCH_PETSC_VARIANTS] = {0};
    double seconds[1 + BENCH_PETSC_VARIANTS][SOLVE_ROUNDS];
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i <= variants; i++) {
            outcomes[i] = measure(i == 0 ? &bench_shard : &bench_petsc, i - 1, problem, operation);
            seconds[i][round] = outcomes[i].seconds;
        }
    }
    for (int i = 0; i <= variants; i++) outcomes[i].seconds = bench_median(seconds[i], rounds);
    *ours = outcomes[0];
    for (int i = 1; i <= variants; i++)
        if (outcomes[i].right && (!theirs->right || outcomes[i].seconds < theirs->seconds)) *theirs = outcomes[i];
}

static bench_row contest(const bench_problem *problem, const bench_operation *operation, bool use_peer) {
    outcome ours = {0}, theirs = {0};
    compete(problem, operation, use_peer ? BENCH_PETSC_VARIANTS : 0, &ours, &theirs);
    bench_row row = {.operation = operation->name,
                     .group = problem->whole.group,
                     .seconds = ours.seconds,
                     .peer_seconds = theirs.seconds,
                     .failed = !ours.right};
    const bench_csr *a = &problem->whole.csr;
    if (bench_is_spmv(operation->task) || bench_is_sweep(operation->task))
        row.bytes = 12.0 * bench_entries(a) + 20.0 * a->rows;
    if (operation->task == TASK_SOLVE && theirs.right) {
        row.figure = (double)ours.steps / (double)theirs.steps;
        row.unit = "of PETSc's iterations";
    }
    /* The same steps must get about as far, though BiCGStab's path is sensitive to rounding. */
    if (operation->task == TASK_STEPS && theirs.right && ours.residual > 2 * theirs.residual)
        row.failed |= !bench_residuals_agree(SHARD_F64, theirs.residual, ours.residual);
    return row;
}

/* Whole solves can take many minutes, so they run only when they are named. */
static bool applies(const bench_options *options, const bench_matrix *matrix, const bench_operation *operation) {
    if (!bench_wants(options, operation->name) || (operation->task == TASK_SOLVE && !options->operations)) return false;
    if (operation->task == TASK_TRANSPOSED) return matrix->suits_cg; /* so that it is checked as the plain product */
    if (operation->method && strcmp(operation->method, "cg") == 0) return matrix->suits_cg;
    if (!operation->precond) return true;
    return strcmp(operation->precond, "jacobi") == 0 ? matrix->has_diagonal : matrix->suits_ilu;
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *names[COUNT(operations) + 1] = {NULL};
    for (size_t i = 0; i < COUNT(operations); i++) names[i] = operations[i].name;
    bench_options options = bench_parse_options(argc, argv, names);
    if (options.type != SHARD_F64 || options.backend == SHARD_BACKEND_GPU)
        bench_die("the comparison with PETSc is in f64 on the CPU");
    bench_report report = {.options = &options, .device = bench_shard_start()};
    if (options.use_peer) report.peer = bench_petsc_start();
    report.bandwidth = bench_triad_bandwidth();
    if (rank == 0) bench_report_begin(&report);
    for (int i = 0; i < options.matrices.count; i++) {
        bench_problem problem = bench_problem_load(options.matrices.names[i], options.scale);
        for (const bench_operation *each = operations; each < operations + COUNT(operations); each++) {
            if (!applies(&options, &problem.whole, each)) continue;
            if (bench_is_sweep(each->task)) bench_problem_factorise(&problem);
            const bench_row row = contest(&problem, each, options.use_peer);
            if (rank == 0) bench_report_add(&report, problem.whole.name, row);
        }
        bench_problem_free(&problem);
    }
    const int status = rank == 0 ? bench_report_end(&report) : 0;
    if (options.use_peer) bench_petsc_stop();
    bench_shard_stop();
    bench_names_free(&options.matrices);
    MPI_Finalize();
    return status;
}
