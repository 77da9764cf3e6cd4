/** The shortest way to a solution: from each rank's own CSR arrays, on the GPUs if there are any.
 *  <shard/dist.h> has the rules for all calls. */
#ifndef SHARD_DIST_SOLVE_H
#define SHARD_DIST_SOLVE_H

#include <shard/dist_matrix.h>
#include <shard/solver.h>

/** Makes a solver, with a communicator, a layout and a matrix of its own, which shard_solver_describe() lends. The
 *  ranks' rows follow each other in rank order. Collective; waits for the stream.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_solver_destroy(). NULL after any failure. */
SHARD_API shard_status shard_solver_create_from_csr(MPI_Comm mpi, int64_t local_rows, const shard_dist_csr *csr,
                                                    const shard_solver_options *options, shard_solver **out);

/** shard_solve_csr(), for a result of `size` bytes. */
SHARD_API shard_status shard_solve_csr_sized(MPI_Comm mpi, int64_t local_rows, const shard_dist_csr *csr, const void *b,
                                             void *x, const shard_solver_options *options, shard_solver_result *result,
                                             size_t size);

/** Makes such a solver, solves once, and releases it. b and x have `local_rows` values of the matrix's type, on the
 *  host or in back-end memory. */
static inline shard_status shard_solve_csr(MPI_Comm mpi, int64_t local_rows, const shard_dist_csr *csr, const void *b,
                                           void *x, const shard_solver_options *options, shard_solver_result *result) {
    return shard_solve_csr_sized(mpi, local_rows, csr, b, x, options, result, sizeof *result);
}

#endif
