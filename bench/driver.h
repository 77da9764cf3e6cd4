/* The main program of a benchmark that times Shard's solver alone, on each problem that its arguments name. */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include <shard/dist.h>

typedef struct {
    shard_context *context;
    shard_comm *comm;
    shard_solver_options options;
    bool speaks;
} bench_machine;

int bench_drive(int argc, char **argv, const char *heading, void (*time_problem)(const bench_machine *, const char *));

/* Collective. Starts on all ranks together, and dies unless it converges. */
shard_solver_result bench_solve(shard_solver *solver, shard_dense b, shard_dense x);

#endif
