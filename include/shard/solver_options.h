/** The options of solvers and preconditioners. <shard/solver_options.def> lists them, with their defaults. */
#ifndef SHARD_SOLVER_OPTIONS_H
#define SHARD_SOLVER_OPTIONS_H

#include <shard/types.h>

/** The Krylov method. */
typedef enum {
    SHARD_METHOD_AUTO,
    SHARD_METHOD_CG,          /**< For Hermitian definite systems; the classic or the single form, as is quicker. */
    SHARD_METHOD_GMRES,       /**< For any system; restarted and right-preconditioned. */
    SHARD_METHOD_BICGSTAB,    /**< For any system, in less memory and less surely than GMRES. */
    SHARD_METHOD_MINRES,      /**< For Hermitian systems, with a positive definite preconditioner. */
    SHARD_METHOD_CG_CLASSIC,  /**< Two reductions a step, and the least memory traffic. */
    SHARD_METHOD_CG_SINGLE,   /**< One reduction a step. */
    SHARD_METHOD_CG_PIPELINED /**< One, which travels during the preconditioner and the product. */
} shard_method;

/** The preconditioners, each with its constant and its name. A new one goes at the end. */
#define SHARD_PRECONDITIONERS(X)                                                                                       \
    X(SHARD_PRECOND_NONE, none)                                                                                        \
    X(SHARD_PRECOND_JACOBI, jacobi)                                                                                    \
    X(SHARD_PRECOND_ILU0, ilu0)     /* of each rank's diagonal block, shifted if a pivot fails */                      \
    X(SHARD_PRECOND_IC0, ic0)       /* likewise, for Hermitian matrices */                                             \
    X(SHARD_PRECOND_ILUT, ilut)     /* threshold ILU of overlapping blocks, after scaling, matching and reordering */  \
    X(SHARD_PRECOND_DIRECT, direct) /* a sparse LU of the whole matrix, in builds with MUMPS */                        \
    X(SHARD_PRECOND_AMG, amg)       /* aggregation multigrid, for a diagonal of one sign */                            \
    X(SHARD_PRECOND_BLOCK, block)   /* field by field, for saddle points and other coupled systems */                  \
    X(SHARD_PRECOND_MAXWELL, maxwell) /* auxiliary spaces, for edge elements with their discrete gradient */

#define SHARD_CONSTANT(constant, name) , constant
/** `auto` starts with the cheapest that suits the values, and a solver moves up when that stalls. */
typedef enum { SHARD_PRECOND_AUTO SHARD_PRECONDITIONERS(SHARD_CONSTANT) } shard_precond;
#undef SHARD_CONSTANT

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

/** How a block preconditioner joins the solves for its two halves, [A U; L C]. */
typedef enum {
    SHARD_BLOCK_AUTO,       /**< Additive for CG and MINRES, Schur where A is a mass matrix, and else triangular. */
    SHARD_BLOCK_ADDITIVE,   /**< Each half alone. */
    SHARD_BLOCK_TRIANGULAR, /**< The second, and then the first with what U leaves. */
    SHARD_BLOCK_SCHUR       /**< The first, the Schur complement, and the first again. */
} shard_block_form;

/** How rows are shared out. Boxes and graph parts renumber rows and columns alike, which changes the triangles. */
typedef enum {
    /** Blocks, unless a move pays. With coordinates, boxes replace slabs if they have a smaller halo. A large halo gets
     *  boxes, or else graph parts if the graph is like a mesh, provided that they shrink it; rows are then ordered for
     *  locality. A triangular matrix, or a small indefinite one, keeps blocks. */
    SHARD_PARTITION_AUTO,
    SHARD_PARTITION_BLOCKS, /**< Consecutive rows, in their order. */
    SHARD_PARTITION_BOXES,  /**< By halving the longest side, for a matrix with coordinates. Rows keep their order. */
    SHARD_PARTITION_GRAPH,  /**< By PT-Scotch, in builds that have it, with each rank's rows ordered for locality. */
    SHARD_PARTITION_NONE    /**< Only for a solver: no copy, unless it moves to other ranks, and then blocks. */
} shard_partition;

/** A function of the caller's: a matrix-free operator, or the inverse of a preconditioner. */
typedef struct {
    /** Sets y from x, on the context's stream, and returns 0; anything else ends the solve with SHARD_ERR_CALLBACK.
     *  x and y are apart, in back-end memory. All ranks call it together, even after it has failed, so it may
     *  communicate. */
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

enum { SHARD_MAX_SWEEPS = 8, SHARD_NESTED_BYTES = 1024 };

/* Each field starts a word of its own, so that none can be added within the padding, where `size` would miss it. */
#define SHARD_FIELD(type, field) type field __attribute__((aligned(8)));
#define SHARD_CHOICE(name, type, field, ...) SHARD_FIELD(type, field)
#define SHARD_NUMBER(name, type, field, ...) SHARD_FIELD(type, field)
#define SHARD_SWITCH(name, field, ...) SHARD_FIELD(bool, field)

/** All but the callbacks' `user` pointers must be the same on every rank. */
typedef struct {
    size_t size;                 /**< Set by shard_solver_defaults(). */
    shard_operator user_precond; /**< If `apply` is not NULL, it is the preconditioner, and `precond` must be auto. */
    shard_monitor monitor;
    char nested[SHARD_NESTED_BYTES]; /**< The options of fields, as shard_solver_options_set() lists them. */
#include <shard/solver_options.def>
} shard_solver_options;
#undef SHARD_FIELD

/** One row of the table. The strings are static. */
typedef struct {
    const char *name;    /**< In full, such as "amg.sweeps". */
    const char *choices; /**< Words with spaces between them; NULL for a number. */
    const char *help;
    double most; /**< Of a number, whose least is 0. */
    bool whole;  /**< A number has no fraction. */
} shard_option_info;

/** Writes the defaults to a struct of `size` bytes. */
SHARD_API void shard_solver_options_init(shard_solver_options *options, size_t size);

/** The default options, to be changed and passed to shard_solver_create() or shard_preconditioner_create(). */
static inline shard_solver_options shard_solver_defaults(void) {
    shard_solver_options options;
    shard_solver_options_init(&options, sizeof options);
    return options;
}

/** Sets one option from text, as the solve command does. Local.
 *  @param[in] name  Such as "rtol" or "amg.sweeps". The part up to a dot may be left out. After "field0.", "field1."
 * and so on, it is the option of one field of a block preconditioner.
 *  @param[in] value A number, or one of the choices, such as "cg", "yes" or "no".
 *  @return SHARD_ERR_ARGUMENT, with a message that lists the choices, and `options` as they were. */
SHARD_API shard_status shard_solver_options_set(shard_solver_options *options, const char *name, const char *value);

/** Sets several, from a list of name=value with spaces or commas between them. A failure changes none. Local.
 *  @param[in] prefix NULL, or the name of one part of a larger method. With "velocity", only items such as
 *                    velocity.amg.sweeps=2 are read, so that one list can serve all the parts. */
SHARD_API shard_status shard_solver_options_parse(shard_solver_options *options, const char *prefix, const char *list);

/** Writes an option's value as text that sets it again, for which 32 bytes are enough. Local. */
SHARD_API shard_status shard_solver_options_get(const shard_solver_options *options, const char *name, char *text,
                                                size_t bytes);

/** The table's rows, from 0; NULL past the last. */
SHARD_API const shard_option_info *shard_solver_option_at(int index);

#endif
