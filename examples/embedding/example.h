/* What the examples share: giving up on an error, and finding the largest of a number over the ranks. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <math.h>
#include <shard/dist.h>
#include <stdio.h>
#include <stdlib.h>

static const double pi = 3.14159265358979323846;

__attribute__((noreturn)) static inline void give_up(const char *message) {
    fprintf(stderr, "%s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static inline void check(shard_status status) {
    if (status != SHARD_OK) give_up(shard_last_error());
}

/* Not converging is no error of the call, so a program must look at the result too. */
static inline shard_solver_result solve_or_give_up(shard_solver *solver, shard_dense b, shard_dense x) {
    shard_solver_result result;
    check(shard_solver_solve(solver, b, x, &result));
    if (result.reason != SHARD_STOP_CONVERGED) give_up(shard_stop_reason_name(result.reason));
    return result;
}

static inline void *allocate(int64_t count, size_t element_bytes) {
    void *memory = calloc((size_t)count + 1, element_bytes);
    if (!memory) give_up("out of memory");
    return memory;
}

static inline double largest_over_ranks(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

#endif
