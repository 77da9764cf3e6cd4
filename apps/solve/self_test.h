/* --self-test: checks every GPU and every halo path, and prints what they cost. */
#ifndef SOLVE_SELF_TEST_H
#define SOLVE_SELF_TEST_H

#include "job.h"

shard_status self_test(job *run);

/* self_test_trials.c. These are collective over `mpi`, which has the ranks of `comm`. */

typedef struct {
    double seconds;      /* of the set-up and one solve with multigrid */
    double step_seconds; /* of CG with Jacobi */
    int64_t rows, iterations;
    uint64_t fingerprint; /* of the bits of the rank's x */
} solve_trial;

/* Fails unless the solve finds the x that it should. */
shard_status try_solves(MPI_Comm mpi, shard_comm *comm, const char *problem, solve_trial *trial);

typedef struct {
    double seconds, bytes_a_second;
} exchange_trial;

/* Every rank takes a halo from the rank `distance` after it. Fails if a wrong value arrives. */
shard_status try_exchanges(MPI_Comm mpi, shard_comm *comm, int distance, exchange_trial *trial);

#endif
