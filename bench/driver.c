#include "driver.h"

#include "support.h"

#include <stdio.h>
#include <string.h>

shard_solver_result bench_solve(shard_solver *solver, shard_dense b, shard_dense x) {
    shard_solver_result result;
    MPI_Barrier(MPI_COMM_WORLD);
    bench_must(shard_solver_solve(solver, b, x, &result));
    if (result.reason != SHARD_STOP_CONVERGED) bench_die("not converged: %s", shard_stop_reason_name(result.reason));
    return result;
}

static bench_machine open_machine(shard_backend backend, const char *heading) {
    bench_machine on = {.options = shard_solver_defaults()};
    shard_placement placement;
    shard_context_info device;
    shard_comm_info world;
    bench_must(shard_place_rank(MPI_COMM_WORLD, backend, &placement));
    shard_context_options options = shard_context_defaults();
    options.backend = backend;
    options.device = placement.device;
    options.threads = placement.threads;
    bench_must(shard_context_create(&options, &on.context));
    bench_must(shard_comm_create(on.context, MPI_COMM_WORLD, NULL, &on.comm));
    bench_must(shard_context_describe(on.context, &device));
    bench_must(shard_comm_describe(on.comm, &world));
    on.speaks = world.rank == 0;
    if (on.speaks) printf("%s, %d rank(s). %s\n", device.name, world.ranks, heading);
    return on;
}

int bench_drive(int argc, char **argv, const char *heading, void (*time_problem)(const bench_machine *, const char *)) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (argc < 3 || (strcmp(argv[1], "cpu") != 0 && strcmp(argv[1], "gpu") != 0))
        bench_die("usage: %s cpu|gpu [OPTION=VALUE | PROBLEM]...; a solver option holds for the problems after it",
                  argv[0]);
    bench_machine on = open_machine(strcmp(argv[1], "gpu") == 0 ? SHARD_BACKEND_GPU : SHARD_BACKEND_CPU, heading);
    for (int i = 2; i < argc; i++) {
        char *value = strchr(argv[i], '=');
        if (value) {
            *value++ = '\0';
            bench_must(shard_solver_options_set(&on.options, argv[i], value));
        } else {
            time_problem(&on, argv[i]);
        }
    }
    shard_comm_destroy(on.comm);
    shard_context_destroy(on.context);
    MPI_Finalize();
    return 0;
}
