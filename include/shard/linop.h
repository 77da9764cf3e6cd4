/** Linear operators: matrices, callbacks, preconditioners and Krylov methods of fixed length, and their sums and
 *  products. They nest to any depth, and applying one adds no reduction and no wait for the host to what its parts
 *  need. <shard/dist.h> has the rules for all calls.
 *
 *  Release an operator with shard_linop_destroy(). `out` is NULL after any failure. */
#ifndef SHARD_LINOP_H
#define SHARD_LINOP_H

#include <shard/dense.h>
#include <shard/solver_options.h>

/** These two are from <shard/dist_matrix.h>, which this header leaves out because it needs MPI. */
typedef struct shard_dist_matrix shard_dist_matrix;
typedef struct shard_layout shard_layout;

/** A map from vectors that are split as its columns are to vectors that are split as its rows are. */
typedef struct shard_linop shard_linop;

/** What an operator declares, as a sum of these. A solver chooses its method from them. */
enum {
    SHARD_LINEAR = 1 << 0,      /**< It is the same linear map at every call, as an inner Krylov solve is not. */
    SHARD_DEFINITE = 1 << 1,    /**< It is Hermitian, with eigenvalues of one sign. */
    SHARD_COMMUNICATES = 1 << 2 /**< It takes collective steps, such as sums, and not only those between neighbours. */
};

/** What shard_linop_describe() gives. */
typedef struct {
    shard_layout *row_layout, *column_layout; /**< They live as long as the operator. */
    shard_type type;
    int64_t local_rows, local_cols;
    unsigned traits;
} shard_linop_info;

/** op(A), with the matrix's present values at each call. Collective. */
SHARD_API shard_status shard_linop_from_matrix(shard_dist_matrix *a, shard_op op, shard_linop **out);

/** The caller's function. Collective.
 *  @param[in] columns NULL for a square operator.
 *  @param[in] traits  0 promises nothing, and then the function may not communicate through Shard's collective calls.
 */
SHARD_API shard_status shard_linop_from_callback(shard_layout *rows, shard_layout *columns, shard_type type,
                                                 shard_operator callback, unsigned traits, shard_linop **out);

/** An approximate inverse of `a`: so many steps of a method from zero, with no test of convergence. On one GPU, CG and
 *  MINRES never wait for the host; BiCGStab and GMRES wait at the start and the end. Collective.
 *  @param[in] precond NULL for none.
 *  @param[in] method  Any but SHARD_METHOD_AUTO.
 *  @param[in] steps   From 1 to 50. */
SHARD_API shard_status shard_linop_from_krylov(shard_linop *a, shard_linop *precond, shard_method method, int steps,
                                               shard_linop **out);

/** factors[0] factors[1] ... factors[count - 1], of which the last is applied first. Collective.
 *  @return SHARD_ERR_SIZE, naming the factors, if their layouts do not match. */
SHARD_API shard_status shard_linop_product(int count, shard_linop *const *factors, shard_linop **out);

/** weights[0] terms[0] + weights[1] terms[1] + ..., for terms with the same layouts. Collective.
 *  @param[in] weights NULL for ones. */
SHARD_API shard_status shard_linop_sum(int count, const double *weights, shard_linop *const *terms, shard_linop **out);

/** Adds SHARD_DEFINITE to what is known, as for a sum whose terms are each only semidefinite. Local, but all ranks must
 *  call it. */
SHARD_API shard_status shard_linop_declare_definite(shard_linop *op);

/** Sets each vector of y from that of x. They are apart, and may be on the host. With vectors in back-end memory it
 * only queues work. Neighbourly; or collective, if the operator communicates. */
SHARD_API shard_status shard_linop_apply(shard_linop *op, shard_dense x, shard_dense y);

/** Local. */
SHARD_API shard_status shard_linop_describe(const shard_linop *op, shard_linop_info *info);

/** Collective. NULL is harmless. */
SHARD_API void shard_linop_destroy(shard_linop *op);

#endif
