/* Shard. The settings are its solver's options. */
#include "generated.h"
#include "side.h"

#include <string.h>

static const bench_folder *given;
static shard_solver_options options;
static shard_context *context;
static shard_comm *comm;
static shard_dist_matrix *a, *gradient;
static shard_dense b, x, coordinates;
static shard_solver *solver;

void side_start(const task *asked) {
    given = &asked->system;
    options = shard_solver_defaults();
    options.rtol = asked->rtol;
    for (char **setting = asked->settings; *setting; setting++) {
        char *value = strchr(*setting, '=');
        *value++ = '\0';
        bench_must(shard_solver_options_set(&options, *setting, value));
    }
    shard_context_options device = shard_context_defaults();
    device.backend = SHARD_BACKEND_GPU;
    bench_must(shard_context_create(&device, &context));
    bench_must(shard_comm_create(context, MPI_COMM_WORLD, NULL, &comm));
}

void side_stop(void) {
    shard_comm_destroy(comm);
    shard_context_destroy(context);
}

static shard_dense upload(shard_dense host) {
    const shard_dense copy = bench_new_vectors(context, host.rows, host.cols);
    bench_must(shard_upload(context, copy.values, host.values, (size_t)(host.rows * host.cols) * sizeof(double)));
    return copy;
}

void side_load(void) {
    a = bench_folder_matrix(given, comm);
    gradient = bench_folder_gradient(given, comm);
    b = upload(given->b);
    x = bench_new_vectors(context, b.rows, 1);
    if (given->kind == KIND_STRUCTURE || given->kind == KIND_EDGES) coordinates = upload(given->coordinates);
}

void side_set_up(void) {
    bench_give_hints(a, gradient, coordinates);
    bench_must(shard_solver_create(a, &options, &solver));
    bench_must(shard_solver_setup(solver));
}

int64_t side_solve(void) {
    shard_solver_result result;
    bench_must(shard_solver_solve(solver, shard_dense_vector(SHARD_F64, b.rows, b.values), x, &result));
    if (result.reason != SHARD_STOP_CONVERGED) bench_die("not converged: %s", shard_stop_reason_name(result.reason));
    return result.iterations;
}

void side_unload(double *solution) {
    bench_must(shard_download(context, solution, x.values, (size_t)x.rows * sizeof *solution));
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(a);
    shard_dist_matrix_destroy(gradient);
    shard_free(context, b.values);
    shard_free(context, x.values);
    shard_free(context, coordinates.values);
}
