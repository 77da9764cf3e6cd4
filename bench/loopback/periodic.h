/* A periodic grid on one rank, which is its own neighbour: what wraps round goes through a real halo. */
#ifndef BENCH_PERIODIC_H
#define BENCH_PERIODIC_H

#include "solvers/multigrid/amg.h"

/* Diffusion with rough coefficients and a slight decay, on side^3 points. As yet it has no halo. */
shard_dist_matrix *periodic_matrix(shard_comm *comm, int side);

/* Gives a halo to that matrix, and to every matrix in the cycle of `amg`, if any. Each direction may be a message. */
void loop_back(shard_dist_matrix *a, shard_amg *amg, int side, bool by_direction);

#endif
