/** Solving A x = b across ranks.
 *
 *  Vectors have the solver's value type, and one element in back-end memory for each of the rank's rows. Every
 *  collective call returns the same status and message on all ranks, and a failed one leaves the solver usable. */
#ifndef SHARD_SOLVER_H
#define SHARD_SOLVER_H

#include <shard/dense.h>
#include <shard/dist_hints.h>

/** These two are from <shard/dist_matrix.h>, which this header leaves out because it needs MPI. */
typedef struct shard_dist_matrix shard_dist_matrix;
typedef struct shard_layout shard_layout;

/** A system, with the options, the preconditioner and the vectors for solving it. */
typedef struct shard_solver shard_solver;

/** The Krylov method. */
typedef enum {
    SHARD_METHOD_AUTO,
    SHARD_METHOD_CG, /**< For Hermitian definite systems. It takes the classic or the single form, by the rows a rank.
                      */
    SHARD_METHOD_GMRES,       /**< For any system; restarted and right-preconditioned. */
    SHARD_METHOD_BICGSTAB,    /**< For any system, in less memory and less surely than GMRES. */
    SHARD_METHOD_MINRES,      /**< For Hermitian systems, with a positive definite preconditioner. */
    SHARD_METHOD_CG_CLASSIC,  /**< Two reductions a step, and the least memory traffic. */
    SHARD_METHOD_CG_SINGLE,   /**< One reduction a step. */
    SHARD_METHOD_CG_PIPELINED /**< One, which travels during the preconditioner and the product. */
} shard_method;

/** The preconditioner. */
typedef enum {
    SHARD_PRECOND_AUTO, /**< Starts with the cheapest that suits the values, and moves up when that stalls. */
    SHARD_PRECOND_NONE,
    SHARD_PRECOND_JACOBI,
    SHARD_PRECOND_ILU0,   /**< Of each rank's diagonal block, shifted if a pivot fails. */
    SHARD_PRECOND_IC0,    /**< Likewise, for Hermitian matrices. */
    SHARD_PRECOND_ILUT,   /**< Threshold ILU of overlapping blocks, after scaling, matching and reordering. */
    SHARD_PRECOND_DIRECT, /**< A sparse LU of the whole matrix, in builds with MUMPS. */
    SHARD_PRECOND_AMG     /**< Aggregation multigrid, for a diagonal of one sign. */
} shard_precond;

/** What multigrid does on a level, before and after its visit to the next. */
typedef enum {
    SHARD_SMOOTHER_AUTO,      /**< Chebyshev for a Hermitian matrix, and otherwise l1-Jacobi. */
    SHARD_SMOOTHER_CHEBYSHEV, /**< A polynomial in the l1-scaled matrix, for real eigenvalues. */
    SHARD_SMOOTHER_L1_JACOBI
} shard_smoother;

/** How multigrid carries a correction to a finer level. */
typedef enum {
    SHARD_AGGREGATION_AUTO, /**< Smoothed, but for the finest level of a Hermitian matrix: the quickest single solve. */
    SHARD_AGGREGATION_SMOOTHED, /**< On every level, in a V-cycle: a longer set-up, and the fewest steps. */
    SHARD_AGGREGATION_PLAIN     /**< On none, in a W-cycle: the least memory. */
} shard_aggregation;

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

/** A linear map of the caller's: a matrix-free operator, or the inverse of a preconditioner. */
typedef struct {
    /** Sets y from x, on the context's stream, and returns 0; anything else ends the solve with SHARD_ERR_CALLBACK.
     *  x and y do not overlap. All ranks call it together, even after it has failed, so it may communicate. */
    int (*apply)(void *user, const void *x, void *y);
    void *user;
} shard_operator;

/** Watches a solve. Having one makes a GPU wait for the host in every iteration. */
typedef struct {
    /** Gets the method's estimate of |b - A x| / |b| after each iteration. Returning true on any rank stops the solve
     *  on all. */
    bool (*watch)(void *user, int64_t iteration, double residual);
    void *user;
} shard_monitor;

/** The default `rtol`: 1e-8, or 1e-5 in single precision, or as far as rounding allows. Any other number is taken
 *  literally, 1e-8 too, from which this differs in its last bit. */
#define SHARD_DEFAULT_RTOL 0.9999999999999999e-8

/** The share of b on a floating part that may lie outside the range of A, as quadrature leaves it. */
#define SHARD_MAX_EXCESS 1e-4

/** All but the callbacks' `user` pointers must be the same on every rank. */
typedef struct {
    size_t size; /**< Set by shard_solver_defaults(). */
    shard_method method;
    shard_precond precond;
    /** Of |b - A x| / |b|; its root bounds the relative error in x. With this and `atol` at 0, a solve runs exactly
     *  `max_iterations` steps, unless the method can go no further. */
    double rtol;
    int64_t max_iterations; /**< In all, over every method that `auto` tries. */
    int restart;            /**< Of GMRES, up to 1000. 0 is 100, or less if memory is short. */
    bool initial_guess;     /**< Start from the x passed in, and not from zero. */
    bool keep_precond;      /**< Go on using the preconditioner when the matrix has new values. */
    bool direct;            /**< Whether `auto` may end with a direct solve. */
    int overlap;            /**< ILUT: layers of neighbouring rows that a rank's block takes in. */
    int fill;               /**< ILUT: entries that a row of L, and one of U, may keep beyond the matrix's own. */
    double drop;            /**< ILUT: smaller entries of the scaled factors are dropped. */
    int64_t matching_limit; /**< ILUT and direct: up to this many entries are gathered, to match the whole matrix. */
    int64_t block_rows;     /**< ILUT: a gathered matrix is split into blocks no smaller, and so over fewer ranks. */
    int64_t serial_direct_limit; /**< A direct solve with up to this many entries runs on the first rank alone. */
    shard_operator user_precond; /**< If `apply` is not NULL, it is the preconditioner, and `precond` must be auto. */
    shard_monitor monitor;
    shard_smoother smoother; /**< AMG, as are the rest. */
    shard_aggregation aggregation;
    int sweeps;         /**< Steps of the smoother on each side, up to 8. 0 chooses them. */
    double strength;    /**< A coupling is weak below this share of the largest ones in its row and its column. */
    int64_t level_rows; /**< A coarse level moves to fewer ranks, to give each this many rows. 0 chooses them. */
    bool single_levels; /**< Whether the levels may be in single precision, where the values allow. */
    double atol;        /**< A solve has also converged once |b - A x| <= atol, whatever the error in x. */
    bool check_error;   /**< Whether converging takes a small estimate of the error in x, besides small residuals. */
} shard_solver_options;

/** What a solve did; the same on every rank, but for the seconds. */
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
} shard_solver_result;

enum { SHARD_MAX_LEVELS = 32 };

/** The levels of a multigrid preconditioner, finest first; the same on every rank. */
typedef struct {
    int count;                  /**< 0 if the present preconditioner is not multigrid. */
    shard_type type;            /**< That they are stored in. */
    int block_size;             /**< Of the finest, as given or found. */
    double operator_complexity; /**< The entries of all levels, over those of the finest. */
    struct {
        int64_t rows, entries;
        int ranks; /**< That hold any of its rows. */
    } levels[SHARD_MAX_LEVELS];
} shard_multigrid_info;

/** The default options, to be changed and passed to shard_solver_create(). */
static inline shard_solver_options shard_solver_defaults(void) {
    const shard_solver_options options = {sizeof options,
                                          SHARD_METHOD_AUTO,
                                          SHARD_PRECOND_AUTO,
                                          SHARD_DEFAULT_RTOL,
                                          10000,
                                          0,
                                          false,
                                          false,
                                          true,
                                          1,
                                          20,
                                          1e-3,
                                          20000000,
                                          5000,
                                          1000000,
                                          {NULL, NULL},
                                          {NULL, NULL},
                                          SHARD_SMOOTHER_AUTO,
                                          SHARD_AGGREGATION_AUTO,
                                          0,
                                          0.35,
                                          0,
                                          true,
                                          0,
                                          true};
    return options;
}

/** Sets one option from text, as the solve command does. Local.
 *  @param[in] name  "solver", "precond", "rtol", "atol", "max-iterations", "restart", "overlap", "fill", "drop",
 *                   "matching-limit", "block-rows", "serial-direct-limit", "smoother", "aggregation", "sweeps",
 *                   "strength", "level-rows", "single-levels", "direct", "initial-guess", "keep-precond",
 *                   "check-error".
 *  @param[in] value A lower-case name such as "cg" or "ilu0", a number, or for the last five "yes" or "no".
 *  @return SHARD_ERR_ARGUMENT, with a message that lists the choices, and `options` as they were. */
SHARD_API shard_status shard_solver_options_set(shard_solver_options *options, const char *name, const char *value);

/** "converged", "max-iterations", "stagnated", "accuracy-limit", "breakdown", "singular", "non-finite" or "stopped". */
SHARD_API const char *shard_stop_reason_name(shard_stop_reason reason);

/** Makes a solver for a square matrix, which it keeps alive and whose new values it notices. Collective.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_solver_destroy(). NULL after any failure. */
SHARD_API shard_status shard_solver_create(shard_dist_matrix *a, const shard_solver_options *options,
                                           shard_solver **out);

/** The same for an operator given as a callback, on vectors of `type` split by `layout`. `auto` means GMRES, with the
 *  caller's preconditioner or none. Collective. */
SHARD_API shard_status shard_solver_create_matrix_free(shard_layout *layout, shard_type type, shard_operator a,
                                                       const shard_solver_options *options, shard_solver **out);

/** Replaces the options. The preconditioner is kept if the new ones ask for the same. Collective. */
SHARD_API shard_status shard_solver_set_options(shard_solver *solver, const shard_solver_options *options);

/** Declares the null space of A, which must also be that of its conjugate transpose, as in a structure that floats.
 *  Solves then ignore b's part in it, however large, in the residuals too, and return the x that has none. Collective.
 *  @param[in] constant Whether the constant vector is in it.
 *  @param[in] vectors  NULL, or up to 63 more, all independent, which are copied. With neither there is no null space.
 */
SHARD_API shard_status shard_solver_set_null_space(shard_solver *solver, bool constant, const shard_dense *vectors);

/** Tells multigrid which vectors A nearly annihilates, such as the rigid-body modes of a structure. Without them it
 *  takes a constant for each unknown of a node. The next set-up builds its levels anew. Collective.
 *  @param[in] block_size The unknowns of a node, which are consecutive rows; up to SHARD_MAX_NEAR_NULL. 0 finds it from
 *                        the pattern. Multigrid is quickest if no node is split between ranks.
 *  @param[in] vectors    NULL, or up to SHARD_MAX_NEAR_NULL, all independent, which are copied. */
SHARD_API shard_status shard_solver_set_near_null_space(shard_solver *solver, int block_size,
                                                        const shard_dense *vectors);

/** Describes the multigrid levels of the latest set-up. Local. */
SHARD_API shard_status shard_solver_describe_multigrid(const shard_solver *solver, shard_multigrid_info *info);

/** Looks at the values, chooses a method and builds or refreshes the preconditioner. Optional: a solve does whatever
 *  of this is due. Collective; waits for the stream.
 *  @return SHARD_ERR_SINGULAR if no shift lets the factorisation that was asked for succeed. */
SHARD_API shard_status shard_solver_setup(shard_solver *solver);

/** Solves A x = b. Not converging is no error: see `result->reason`; x is then the best iterate found.
 *  Collective; waits for the stream. Only the first solve with a method allocates.
 *  @param[in,out] x      Read only with the option `initial_guess`, and left as it was by a failed call or by
 *                        non-finite input. It may be b.
 *  @param[out]    result Required, so that no solve goes unchecked. */
SHARD_API shard_status shard_solver_solve(shard_solver *solver, shard_dense b, shard_dense x,
                                          shard_solver_result *result);

/** Collective. NULL is harmless. */
SHARD_API void shard_solver_destroy(shard_solver *solver);

#endif
