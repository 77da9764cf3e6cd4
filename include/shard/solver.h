/** Solving A x = b across ranks.
 *
 *  Vectors have the solver's value type, and one element for each of the rank's rows, on the host or in back-end
 * memory. Every collective call returns the same status and message on all ranks, and a failed one leaves the solver
 * usable. */
#ifndef SHARD_SOLVER_H
#define SHARD_SOLVER_H

#include <shard/dist_hints.h>
#include <shard/preconditioner.h>

/** From <shard/dist_comm.h>, which this header leaves out because it needs MPI. */
typedef struct shard_comm shard_comm;
/** Likewise, from <shard/dist_redistribute.h>. */
typedef struct shard_redistribution shard_redistribution;

/** A system, with the options, the preconditioner and the vectors for solving it. */
typedef struct shard_solver shard_solver;

/** Why a solve ended. None of these is an error of the call. */
typedef enum {
    SHARD_STOP_CONVERGED, /**< The recomputed residual meets the tolerance, and x is estimated to be right. */
    SHARD_STOP_MAX_ITERATIONS,
    SHARD_STOP_STAGNATED,      /**< The residual stopped falling, or the error in x could not be bounded. */
    SHARD_STOP_ACCURACY_LIMIT, /**< Rounding keeps the residual above the tolerance. */
    SHARD_STOP_BREAKDOWN,      /**< The method divided by zero, and restarting did not help. */
    SHARD_STOP_SINGULAR,       /**< The matrix is singular, and no x was found that fits b. */
    SHARD_STOP_NONFINITE,      /**< A, b or the initial guess holds an infinity or a NaN, or x would. */
    SHARD_STOP_MONITOR         /**< The monitor asked to stop. */
} shard_stop_reason;

/** What made a solve end with SHARD_STOP_NONFINITE. */
typedef enum {
    SHARD_NONFINITE_NOTHING,
    SHARD_NONFINITE_MATRIX,
    SHARD_NONFINITE_RHS,
    SHARD_NONFINITE_GUESS,
    SHARD_NONFINITE_RESIDUAL, /**< That of the initial guess. */
    SHARD_NONFINITE_SOLUTION  /**< It is too large for the type. */
} shard_nonfinite;

/** The share of b on a floating part that may lie outside the range of A, as quadrature leaves it. */
#define SHARD_MAX_EXCESS 1e-4

enum { SHARD_EXPLANATION_BYTES = 2048 };

/** What a solve did; the same on every rank, but for the seconds. Over several right-hand sides, counts and times are
 *  sums, the rest is the worst, and the reason is that of the first that did not converge. */
typedef struct {
    shard_stop_reason reason;
    int64_t iterations;
    double residual;        /**< |b - A x| / |b|, recomputed from the x returned; 0 if b is zero. */
    double scaled_residual; /**< The same with each row divided by its largest entry of A. */
    double condition;       /**< A lower bound on the row-scaled condition number, or 0 if none was found. */
    bool ill_conditioned;   /**< The residuals promise little about the error in x. */
    const char *method;     /**< The last one used, by its name in the option "solver"; or "triangular". Static. */
    const char *precond;    /**< Likewise: "none", "jacobi", "ilu0", "ic0", "ilut", "direct", "amg" or "user". */
    double setup_seconds;   /**< On this rank: all set-up since the previous solve, including any within this one. */
    double solve_seconds;   /**< On this rank: the rest of this solve. */
    double estimated_error; /**< Of x, relative and in the 2-norm; usually too high. NaN if none was found. */
    /** The share of b that lay outside the range of A and was removed, on the connected part where it is largest. The
     *  residuals leave it out, unless it made the ending singular. */
    double excess;
    int64_t check_iterations; /**< Steps on other right-hand sides, to estimate the error; not among `iterations`. */
    bool one_of_many;         /**< A is singular to working precision, and x is only one of the solutions that fit b. */
    shard_nonfinite nonfinite;
} shard_solver_result;

/** What shard_solver_describe() gives. The handles live as long as the solver. */
typedef struct {
    /** For new values and hints. NULL for an operator, and once a moved matrix has been destroyed by its owner. */
    shard_dist_matrix *matrix;
    shard_layout *layout; /**< The split of b and x. */
    shard_type type;
    bool moved;       /**< The options 'partition' and 'one-rank-per-gpu' have made a copy of the system. */
    shard_comm *comm; /**< Where the work is done; NULL on a rank that sits out. */
    int ranks;        /**< That work. */
    shard_partition partition;
    int64_t local_ghosts;                  /**< Of this rank's rows where they are solved. */
    double start_seconds;                  /**< On this rank: starting GPUs for the copy. */
    double move_seconds;                   /**< On this rank so far: partitioning, and moving the matrix and vectors. */
    const shard_multigrid_info *multigrid; /**< Until the next set-up; never NULL. */
    shard_redistribution *redistribution;  /**< Leads to the copy, for products with it; NULL unless `moved`. */
} shard_solver_info;

/** "converged", "max-iterations", "stagnated", "accuracy-limit", "breakdown", "singular", "non-finite" or "stopped". */
SHARD_API const char *shard_stop_reason_name(shard_stop_reason reason);

/** Makes a solver for a square matrix, which it keeps alive and whose new values it notices. Collective.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_solver_destroy(). NULL after any failure. */
SHARD_API shard_status shard_solver_create(shard_dist_matrix *a, const shard_solver_options *options,
                                           shard_solver **out);

/** The same for any square operator. Without a matrix, `auto` means CG where both the operator and the preconditioner
 *  are declared linear and definite, and otherwise GMRES. */
SHARD_API shard_status shard_solver_create_from_linop(shard_linop *a, const shard_solver_options *options,
                                                      shard_solver **out);

/** The same for an operator given as a callback, on vectors of `type` split by `layout`. `auto` means GMRES, with the
 *  caller's preconditioner or none. Collective. */
SHARD_API shard_status shard_solver_create_matrix_free(shard_layout *layout, shard_type type, shard_operator a,
                                                       const shard_solver_options *options, shard_solver **out);

/** Replaces the options. The preconditioner is kept if the new ones ask for the same. Collective. */
SHARD_API shard_status shard_solver_set_options(shard_solver *solver, const shard_solver_options *options);

/** Gives the present options, in a struct that started as the defaults. Local. */
SHARD_API shard_status shard_solver_get_options(const shard_solver *solver, shard_solver_options *options);

/** Has the solver apply `precond`, which it keeps alive, in place of any that the options ask for. New values are the
 *  caller's to pass on. `auto` chooses the method from its traits. NULL takes it away. Collective. */
SHARD_API shard_status shard_solver_set_preconditioner(shard_solver *solver, shard_linop *precond);

/** Has the solver build its preconditioners from another matrix than A, such as one of lower order, which it keeps
 *  alive and whose new values it notices. This also gives a matrix-free solver all of them, through
 *  shard_solver_set_options(). NULL goes back to A. Collective. */
SHARD_API shard_status shard_solver_set_preconditioner_matrix(shard_solver *solver, shard_dist_matrix *matrix);

/** shard_dist_matrix_set_null_space() for this solver alone, which need have no matrix. With no vectors at all, the
 *  matrix's null space holds. */
SHARD_API shard_status shard_solver_set_null_space(shard_solver *solver, bool constant, const shard_dense *vectors);

/** shard_dist_matrix_set_block_size() and shard_dist_matrix_set_near_null_space() for this solver alone. With 0 and
 *  NULL, the matrix's hold. The next set-up builds the levels of multigrid anew. */
SHARD_API shard_status shard_solver_set_near_null_space(shard_solver *solver, int block_size,
                                                        const shard_dense *vectors);

/** Looks at the values, chooses a method and builds or refreshes the preconditioner. Optional: a solve does whatever
 *  of this is due. Collective; waits for the stream.
 *  @return SHARD_ERR_SINGULAR if no shift lets the factorisation that was asked for succeed. */
SHARD_API shard_status shard_solver_setup(shard_solver *solver);

/** The calls below, for a result of `size` bytes, of which they write no more. Results grow only at their ends. */
SHARD_API shard_status shard_solver_solve_sized(shard_solver *solver, shard_dense b, shard_dense x,
                                                shard_solver_result *result, size_t size);
SHARD_API shard_status shard_solver_describe_sized(const shard_solver *solver, shard_solver_info *info, size_t size);
SHARD_API shard_status shard_solver_describe_multigrid_sized(const shard_solver *solver, shard_multigrid_info *info,
                                                             size_t size);

/** Solves A x = b for each vector of b. Up to 16 take their steps together, and each has its own test of convergence.
 *  Not converging is no error: see `result->reason`; x is then the best iterate found. Collective; waits for the
 *  stream. Only the first solve with a method allocates, and the first with more vectors than before.
 *  @param[in,out] x      Read only with the option `initial_guess`. A failed call or non-finite input leaves its
 *                        vector, and those after it, as they were. It may be b.
 *  @param[out]    result Required, so that no solve goes unchecked. */
static inline shard_status shard_solver_solve(shard_solver *solver, shard_dense b, shard_dense x,
                                              shard_solver_result *result) {
    return shard_solver_solve_sized(solver, b, x, result, sizeof *result);
}

/** Local. */
static inline shard_status shard_solver_describe(const shard_solver *solver, shard_solver_info *info) {
    return shard_solver_describe_sized(solver, info, sizeof *info);
}

/** Describes the multigrid levels of the latest set-up. Local. */
static inline shard_status shard_solver_describe_multigrid(const shard_solver *solver, shard_multigrid_info *info) {
    return shard_solver_describe_multigrid_sized(solver, info, sizeof *info);
}

/** Says in a few lines what the latest set-up found in the matrix, what it chose and why, and what it gave up. The
 *  words are for people, and may change. Each line ends with a newline. Local.
 *  @param[out] text Is cut to `bytes`, of which SHARD_EXPLANATION_BYTES are enough. */
SHARD_API shard_status shard_solver_explain(const shard_solver *solver, char *text, size_t bytes);

/** Collective. NULL is harmless. */
SHARD_API void shard_solver_destroy(shard_solver *solver);

#endif
