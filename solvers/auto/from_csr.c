/* From a rank's own arrays to a solver, or straight to a solution. */
#include "auto.h"

#include <shard/dist_solve.h>

shard_status shard_solver_create_from_csr(MPI_Comm mpi, int64_t local_rows, const shard_dist_csr *csr,
                                          const shard_solver_options *options, shard_solver **out) {
    if (out) *out = NULL;
    shard_status status = SHARD_OK;
    shard_comm *comm = NULL;
    shard_layout *rows = NULL;
    shard_dist_matrix *a = NULL;
    SHARD_TRY(shard_comm_create(NULL, mpi, NULL, &comm));
    SHARD_TRY(shard_layout_create(comm, local_rows, &rows));
    SHARD_TRY(shard_dist_matrix_from_csr(rows, NULL, csr, &a));
    SHARD_TRY(shard_solver_create(a, options, out));
    if (out) (*out)->own_matrix = shard_dist_matrix_retain(a);
done:
    shard_dist_matrix_destroy(a);
    shard_layout_destroy(rows);
    shard_comm_destroy(comm);
    return status;
}

shard_status shard_solve_csr_sized(MPI_Comm mpi, int64_t local_rows, const shard_dist_csr *csr, const void *b, void *x,
                                   const shard_solver_options *options, shard_solver_result *result, size_t size) {
    shard_solver *solver = NULL;
    SHARD_CHECK(shard_solver_create_from_csr(mpi, local_rows, csr, options, &solver));
    const shard_status status = shard_solver_solve_sized(solver, shard_dense_vector(solver->type, local_rows, b),
                                                         shard_dense_vector(solver->type, local_rows, x), result, size);
    shard_solver_destroy(solver);
    return status;
}
