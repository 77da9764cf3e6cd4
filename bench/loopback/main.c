/* What halos and sums add to a step of CG, measured on one GPU: a line of JSON for each preconditioner and halo path.
 *
 *   shard-bench-loopback [--one-message] [SIDE]...
 *
 * The grids have SIDE^3 points; by default 40, 100 and 200. A halo is a message for each face, edge and corner, or one.
 */
#include "periodic.h"

#include "dist/transport/gpu_aware.h"
#include "dist/transport/port.h"
#include "dist/transport/transports.h"
#include "generated.h"
#include "solvers/auto/auto.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name, *alone, *with_halo; /* the form of CG is the one that `auto` takes on one rank, and on several */
    int fewer, more;                      /* steps */
} method;

static const method methods[] = {{"jacobi", "solver=cg-classic", "solver=cg-single", 50, 150},
                                 {"amg", "solver=cg-classic", "solver=cg-classic", 10, 30}};

typedef struct {
    shard_solver *solver;
    shard_dense b, x;
} linear_system;

/* NULL for Jacobi. */
static shard_amg *amg_of(const linear_system *system) {
    shard_linop *precond = system->solver->basic.system.precond;
    return precond->apply == shard_amg_apply ? (shard_amg *)precond : NULL;
}

static double take_steps(const linear_system *system, int steps, shard_solver_result *result) {
    shard_solver_options options = shard_solver_defaults();
    bench_must(shard_solver_get_options(system->solver, &options));
    options.max_iterations = steps;
    bench_must(shard_solver_set_options(system->solver, &options));
    const double started = bench_now();
    bench_must(shard_solver_solve(system->solver, system->b, system->x, result));
    if (result->iterations != steps)
        bench_die("a solve took %lld steps, and not %d", (long long)result->iterations, steps);
    return bench_now() - started;
}

static double best_time(const linear_system *system, int steps, shard_solver_result *result) {
    enum { ROUNDS = 5 };
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) best = fmin(best, take_steps(system, steps, result));
    return best;
}

typedef struct {
    long long bytes, messages, exchanges, sums;
} traffic;

static traffic counted;
static const shard_transport *uncounted;

static shard_status counting_send(const shard_exchange *exchange, shard_status status) {
    counted.bytes += exchange->out->messages.items * (long long)exchange->bytes;
    counted.messages += exchange->out->messages.count;
    counted.exchanges++;
    return uncounted->send(exchange, status);
}

static void counting_sum(shard_comm *comm, shard_scalar *sums, int count) {
    counted.sums++;
    uncounted->begin_sum(comm, sums, count);
}

/* A solve of two steps less one of one, with no graph to hide any of them. */
static traffic traffic_of_a_step(shard_comm *comm, const linear_system *system) {
    shard_transport counting = *comm->transport;
    shard_solver_result result;
    counting.send = counting_send;
    counting.begin_sum = counting_sum;
    uncounted = comm->transport;
    comm->transport = &counting;
    counted = (traffic){0};
    for (int steps = 1; steps <= 2; steps++) {
        if (amg_of(system)) shard_replay_forget(&amg_of(system)->cycle, comm);
        counted = (traffic){-counted.bytes, -counted.messages, -counted.exchanges, -counted.sums};
        take_steps(system, steps, &result);
    }
    comm->transport = uncounted;
    return counted;
}

/* The rank is its own partner in a sum, which doubles them all and so changes nothing in CG. */
static bool open_transport(shard_comm *comm, shard_halo_path path) {
    comm->sums = (shard_sum_plan){.count = 1, .rounds = {{.parts = 2, .targets = 1}}};
    if ((path == SHARD_HALO_CCL ? shard_ccl_start(comm) : shard_mpi_open(comm)) == SHARD_OK) return true;
    fprintf(stderr, "%s is left out: %s\n", shard_halo_path_name(path), shard_last_error());
    return false;
}

static linear_system set_up(shard_context *context, shard_dist_matrix *a, const method *how, bool has_halo) {
    const int64_t rows = a->rows->count;
    linear_system system = {.b = bench_new_vectors(context, rows, 1), .x = bench_new_vectors(context, rows, 1)};
    double *b = bench_alloc(rows, sizeof *b);
    for (int64_t i = 0; i < rows; i++) b[i] = bench_uniform(7, (uint64_t)i) - 0.5;
    bench_must(shard_upload(context, system.b.values, b, (size_t)rows * sizeof *b));
    free(b);
    shard_solver_options options = shard_solver_defaults();
    options.rtol = 0;
    bench_must(shard_solver_options_set(&options, "precond", how->name));
    bench_must(shard_solver_options_parse(&options, NULL, has_halo ? how->with_halo : how->alone));
    bench_must(shard_solver_create(a, &options, &system.solver));
    bench_must(shard_solver_setup(system.solver));
    return system;
}

/* SHARD_HALO_AUTO stands for no halo. Every path must reach the `residual` of that. */
static void measure(shard_context *context, int side, const method *how, shard_halo_path path, bool by_direction,
                    double *residual) {
    const shard_comm_options options = {.size = sizeof options, .halo = path};
    const bool has_halo = path != SHARD_HALO_AUTO;
    shard_comm *comm = NULL;
    bench_must(shard_comm_create(context, MPI_COMM_SELF, &options, &comm));
    shard_dist_matrix *a = periodic_matrix(comm, side);
    const linear_system system = set_up(context, a, how, has_halo);
    if (!has_halo || open_transport(comm, path)) {
        if (has_halo) loop_back(a, amg_of(&system), side, by_direction);
        shard_solver_result result;
        const double fewer = best_time(&system, how->fewer, &result);
        if (!has_halo) *residual = result.residual;
        if (!(fabs(result.residual - *residual) <= 0.05 * *residual + 1e-13))
            bench_die("the residual is %g with the halo, and %g without", result.residual, *residual);
        const double more = best_time(&system, how->more, &result);
        const traffic step = traffic_of_a_step(comm, &system);
        printf("{\"rows\": %lld, \"precond\": \"%s\", \"halo\": \"%s\", \"step_us\": %.1f, \"halo_bytes\": %lld, "
               "\"messages\": %lld, \"exchanges\": %lld, \"sums\": %lld}\n",
               (long long)a->rows->count, how->name, has_halo ? shard_halo_path_name(path) : "none",
               1e6 * (more - fewer) / (how->more - how->fewer), step.bytes, step.messages, step.exchanges, step.sums);
    }
    shard_solver_destroy(system.solver);
    shard_dist_matrix_destroy(a);
    shard_comm_destroy(comm);
    shard_free(context, system.b.values);
    shard_free(context, system.x.values);
}

static void measure_all(shard_context *context, long side, bool by_direction) {
    const bool on_gpu = context->device.backend == SHARD_BACKEND_GPU;
    if (side < 8 || side > 1000) bench_die("a side is from 8 to 1000");
    for (const method *how = methods; how < methods + COUNT(methods); how++) {
        double residual = 0;
        measure(context, (int)side, how, SHARD_HALO_AUTO, false, &residual);
        if (on_gpu) measure(context, (int)side, how, SHARD_HALO_STAGED, by_direction, &residual);
        if (!on_gpu || shard_mpi_takes_gpu_memory())
            measure(context, (int)side, how, SHARD_HALO_DIRECT, by_direction, &residual);
        if (on_gpu) measure(context, (int)side, how, SHARD_HALO_CCL, by_direction, &residual);
    }
}

int main(int count, char **arguments) {
    static const int usual_sides[] = {40, 100, 200};
    int threading = 0;
    shard_context *context = NULL;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    bench_must(shard_context_create(NULL, &context));
    const bool by_direction = count < 2 || strcmp(arguments[1], "--one-message") != 0;
    const int first = by_direction ? 1 : 2;
    for (int i = first; i < count; i++) measure_all(context, strtol(arguments[i], NULL, 10), by_direction);
    for (size_t i = 0; count == first && i < COUNT(usual_sides); i++)
        measure_all(context, usual_sides[i], by_direction);
    shard_context_destroy(context);
    MPI_Finalize();
    return 0;
}
