/** The five operations on row-partitioned matrices, with the results that one rank would give. Triangles, percentages
 *  and positions refer to the whole matrix. <shard/dist.h> has the rules for all calls.
 *
 *  Vectors are arrays in back-end memory, NULL if empty. alpha and beta have the vectors' type, and are where the
 *  context's pointer mode says. Arguments that choose the operation must be the same on all ranks. */
#ifndef SHARD_DIST_OPS_H
#define SHARD_DIST_OPS_H

#include <shard/dist_matrix.h>

/** A rank's rows of a dense matrix, in back-end memory. */
typedef struct {
    shard_type type;
    int64_t cols;
    bool row_major; /**< Element (i, j) is at i * ld + j if so, or else at i + j * ld. */
    int64_t ld;
    const void *values;
} shard_dist_dense;

/** The analysis of one triangular solve. */
typedef struct shard_dist_sptrsv shard_dist_sptrsv;

typedef struct {
    size_t size; /**< Set by shard_dist_sptrsv_defaults(). */
    shard_fill fill;
    shard_diag diag;
    shard_op op;
    int windows; /**< The steps of the pipeline between ranks, up to 1024; 0 chooses from the size. */
} shard_dist_sptrsv_options;

/** Counts the nonzeros of a dense matrix; NaN is one. Collective; waits for the stream.
 *  @param[out] row_counts    NULL, or one for each of the rank's rows, in back-end memory.
 *  @param[out] column_counts NULL, or one for each column, over all ranks, in back-end memory.
 *  @param[out] total         Over all ranks, on the host. */
SHARD_API shard_status shard_dist_nnz(shard_layout *rows, const shard_dist_dense *a, int64_t *row_counts,
                                      int64_t *column_counts, int64_t *total);

/** Copies `a` without the entries whose magnitude is `threshold` or less; NaN stays. The result exchanges only the
 *  ghosts that it still needs. Collective; waits for the stream.
 *  @param[out] out Release with shard_dist_matrix_destroy(). NULL after any failure. */
SHARD_API shard_status shard_dist_prune(const shard_dist_matrix *a, double threshold, shard_dist_matrix **out);

/** The same, with the threshold that drops `percentage` of all entries, and any that tie with the last of them. */
SHARD_API shard_status shard_dist_prune_percentage(const shard_dist_matrix *a, double percentage,
                                                   shard_dist_matrix **out);

/** shard_dist_prune() from a dense matrix; a threshold of 0 keeps all nonzeros.
 *  @param[in] columns The split of the result's columns; NULL for a square matrix split as its rows are. */
SHARD_API shard_status shard_dist_prune_dense(shard_layout *rows, shard_layout *columns, const shard_dist_dense *a,
                                              double threshold, shard_dist_matrix **out);

/** The same by a percentage of all elements, zeros included. */
SHARD_API shard_status shard_dist_prune_dense_percentage(shard_layout *rows, shard_layout *columns,
                                                         const shard_dist_dense *a, double percentage,
                                                         shard_dist_matrix **out);

/** Copies one triangle, without its diagonal for SHARD_UNIT. Otherwise as shard_dist_prune(). */
SHARD_API shard_status shard_dist_extract(const shard_dist_matrix *a, shard_fill fill, shard_diag diag,
                                          shard_dist_matrix **out);

/** y = alpha op(A) x + beta y, with x and y apart. beta = 0 overwrites y unread. Neighbourly.
 *  The first product with an `op` and `type` analyses the matrix. On one rank, later ones never wait for the stream.
 *  @param[in] type Of the vectors: the matrix's own, f64 or c32 for an f32 matrix, or c64 for an f64 or c32 one. */
SHARD_API shard_status shard_dist_spmv(shard_dist_matrix *a, shard_op op, shard_type type, const void *alpha,
                                       const void *x, const void *beta, void *y);

/** The options for a lower, non-unit solve, to be changed and passed to shard_dist_sptrsv_create(). */
static inline shard_dist_sptrsv_options shard_dist_sptrsv_defaults(void) {
    const shard_dist_sptrsv_options options = {sizeof options, SHARD_LOWER, SHARD_NON_UNIT, SHARD_OP_NONE, 0};
    return options;
}

/** Analyses a triangle T of `a`, whose rows and columns are split alike; the other triangle is ignored. Solves always
 *  use the matrix's present values. Collective; waits for the stream.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_dist_sptrsv_destroy(). NULL after any failure but SHARD_ERR_SINGULAR.
 *  @return SHARD_ERR_SINGULAR if a diagonal entry is missing, with a plan that can still be queried and run. */
SHARD_API shard_status shard_dist_sptrsv_create(shard_dist_matrix *a, const shard_dist_sptrsv_options *options,
                                                shard_dist_sptrsv **out);

/** Solves op(T) y = alpha x for `count` right-hand sides, each `stride` elements after the last in both x and y.
 *  x may be y. A missing or zero pivot puts NaN in its row of y, and in the rows that depend on it. Neighbourly. */
SHARD_API shard_status shard_dist_sptrsv_solve(shard_dist_sptrsv *plan, const void *alpha, int64_t count,
                                               int64_t stride, const void *x, void *y);

/** Finds the first row whose pivot is missing or zero among the matrix's present values. Collective; waits.
 *  @param[out] row     Global and zero-based; -1 if there is none, as with any unit diagonal.
 *  @param[out] missing NULL, or whether that pivot is not stored at all. */
SHARD_API shard_status shard_dist_sptrsv_singularity(shard_dist_sptrsv *plan, int64_t *row, bool *missing);

/** Collective. NULL is harmless. */
SHARD_API void shard_dist_sptrsv_destroy(shard_dist_sptrsv *plan);

#endif
