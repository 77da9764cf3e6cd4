/** What the Fortran module binds to, where the other headers' calls do not suit it. C programs have no need of these.
 *
 *  Each is its namesake in <shard/dist.h>, with one-based arrays whose types and lengths are checked. */
#ifndef SHARD_FORTRAN_H
#define SHARD_FORTRAN_H

#include <shard/dist_matrix.h>
#include <shard/solver.h>

/** A Fortran array of one dimension. */
typedef struct {
    shard_type type; /**< SHARD_TYPE_AUTO for one that Shard lacks. */
    shard_memory memory;
    int64_t length;
    void *values; /**< NULL if there are none, or if they are not contiguous. */
} shard_fortran_array;

/** A Fortran array of two dimensions, a(rows, cols). */
typedef struct {
    shard_fortran_array elements;
    int64_t rows, cols;
} shard_fortran_table;

/** The part of shard_solver_result that the module shows. The strings are static. */
typedef struct {
    int64_t iterations;
    double residual, scaled_residual, condition, setup_seconds, solve_seconds, estimated_error, excess;
    const char *reason, *method, *precond;
    bool converged, ill_conditioned, one_of_many;
} shard_fortran_result;

/** With the default context and options. */
SHARD_API shard_status shard_fortran_comm_create(MPI_Fint mpi, shard_comm **out);

/** For a square matrix. `columns` and `values` may be longer than the offsets need. */
SHARD_API shard_status shard_fortran_matrix_from_csr(shard_layout *layout, const shard_fortran_array *offsets,
                                                     const shard_fortran_array *columns,
                                                     const shard_fortran_array *values, shard_dist_matrix **out);

/** For a square matrix. The three arrays have one length. */
SHARD_API shard_status shard_fortran_matrix_from_triplets(shard_layout *layout, const shard_fortran_array *rows,
                                                          const shard_fortran_array *columns,
                                                          const shard_fortran_array *values, shard_dist_matrix **out);

/** `values` may be longer than is needed. */
SHARD_API shard_status shard_fortran_matrix_set_values(shard_dist_matrix *a, const shard_fortran_array *values);

/** `coordinates` has a column for each node. */
SHARD_API shard_status shard_fortran_matrix_set_coordinates(shard_dist_matrix *a,
                                                            const shard_fortran_table *coordinates);

/** Changes the options named in `text`, as in "solver=cg rtol=1e-10"; see shard_solver_options_set(). */
SHARD_API shard_status shard_fortran_solver_set_options(shard_solver *solver, const char *text);

/** With no columns there are no vectors. Columns may go on past the rank's rows. */
SHARD_API shard_status shard_fortran_solver_set_near_null_space(shard_solver *solver, int block_size,
                                                                const shard_fortran_table *vectors);

/** `coordinates` has a column for each node. The columns of `modes` may go on past the rank's rows. */
SHARD_API shard_status shard_fortran_rigid_body_modes(shard_layout *layout, const shard_fortran_table *coordinates,
                                                      const shard_fortran_table *modes);

/** Each column is a vector, and may go on past the rank's rows, as with ghosts. */
SHARD_API shard_status shard_fortran_solver_solve(shard_solver *solver, const shard_fortran_table *b,
                                                  const shard_fortran_table *x, shard_fortran_result *result);

#endif
