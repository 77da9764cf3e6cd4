/** The five operations on row-partitioned matrices, with the results that one rank would give. Triangles, percentages
 *  and positions refer to the whole matrix. <shard/dist.h> has the rules for all calls.
 *
 *  A shard_dense is the rank's own rows of a vector or of a dense matrix. alpha and beta have the vectors' type, and
 * are where the context's pointer mode says. Arguments that choose the operation must be the same on all ranks. */
#ifndef SHARD_DIST_OPS_H
#define SHARD_DIST_OPS_H

#include <shard/dist_matrix.h>
#include <shard/nnz.h>
#include <shard/sptrsv.h>

/** The analysis of one triangular solve. */
typedef struct shard_dist_sptrsv_plan shard_dist_sptrsv_plan;

/** The first three choices are as in shard_sptrsv_options. */
typedef struct {
    size_t size; /**< Set by shard_dist_sptrsv_defaults(). */
    shard_fill fill;
    shard_diag diag;
    shard_op op;
    int windows; /**< The steps of the pipeline between ranks, up to 1024; 0 chooses from the size. */
    /** How many to solve at a time, on a rank whose rows neither need nor serve another's; 0 means 1. A solve may have
     * more. */
    int right_hand_sides;
    char reserved[4];
} shard_dist_sptrsv_options;

/** Counts the nonzeros of a dense matrix, as shard_nnz() does. Collective; waits for the stream.
 *  @param[out] counts A vector of i32 or i64: for each of the rank's rows, or for each column over all ranks.
 *  @param[out] total  Over all ranks, on the host; may be NULL. */
SHARD_API shard_status shard_dist_nnz(shard_layout *rows, shard_dense a, shard_direction direction, shard_dense counts,
                                      int64_t *total);

/** Copies `a` without the entries whose magnitude is `threshold` or less; NaN stays. The result exchanges only the
 *  ghosts that it still needs. Collective; waits for the stream.
 *  @param[out] out Release with shard_dist_matrix_destroy(). NULL after any failure. */
SHARD_API shard_status shard_dist_prune(const shard_dist_matrix *a, double threshold, shard_dist_matrix **out);

/** The same, with the threshold that drops `percentage` of all entries, and any that tie with the last of them. */
SHARD_API shard_status shard_dist_prune_percentage(const shard_dist_matrix *a, double percentage,
                                                   shard_dist_matrix **out);

/** shard_dist_prune() from a dense matrix; a threshold of 0 keeps all nonzeros.
 *  @param[in] columns The split of the result's columns; NULL for a square matrix split as its rows are. */
SHARD_API shard_status shard_dist_prune_dense(shard_layout *rows, shard_layout *columns, shard_dense a,
                                              double threshold, shard_dist_matrix **out);

/** The same by a percentage of all elements, zeros included. */
SHARD_API shard_status shard_dist_prune_dense_percentage(shard_layout *rows, shard_layout *columns, shard_dense a,
                                                         double percentage, shard_dist_matrix **out);

/** Copies one triangle, without its diagonal for SHARD_UNIT. Otherwise as shard_dist_prune(). */
SHARD_API shard_status shard_dist_extract(const shard_dist_matrix *a, shard_fill fill, shard_diag diag,
                                          shard_dist_matrix **out);

/** y = alpha op(A) x + beta y, with x and y apart. beta = 0 overwrites y unread. Neighbourly.
 *  The first product with an `op` and a vector type analyses the matrix. On one rank, later ones neither allocate nor
 *  wait, and can be captured in a graph.
 *  @param[in] x Of y's type: the matrix's own, f64 or c32 for an f32 matrix, or c64 for an f64 or c32 one. */
SHARD_API shard_status shard_dist_spmv(shard_dist_matrix *a, shard_op op, const void *alpha, shard_dense x,
                                       const void *beta, shard_dense y);

/** y = alpha A x + beta y for all the columns of dense matrices, as shard_spmm() does. A neighbour gets one message for
 *  each 16 columns, whose number must be the same on all ranks. Collective; it does not wait for the product. */
SHARD_API shard_status shard_dist_spmm(shard_dist_matrix *a, const void *alpha, shard_dense x, const void *beta,
                                       shard_dense y);

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_dist_sptrsv_options_init(shard_dist_sptrsv_options *options, size_t size);

/** The options for a lower, non-unit solve, to be changed and passed to shard_dist_sptrsv_plan_create(). */
static inline shard_dist_sptrsv_options shard_dist_sptrsv_defaults(void) {
    shard_dist_sptrsv_options options;
    shard_dist_sptrsv_options_init(&options, sizeof options);
    return options;
}

/** Analyses a triangle T of `a`, whose rows and columns are split alike; the other triangle is ignored. Solves always
 *  use the matrix's present values. Collective; waits for the stream.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_dist_sptrsv_plan_destroy(). NULL after any failure but SHARD_ERR_SINGULAR.
 *  @return SHARD_ERR_SINGULAR if a diagonal entry is missing, with a plan that can still be queried and run. */
SHARD_API shard_status shard_dist_sptrsv_plan_create(shard_dist_matrix *a, const shard_dist_sptrsv_options *options,
                                                     shard_dist_sptrsv_plan **out);

/** Solves op(T) y = alpha x for each vector of y. A missing or zero pivot puts NaN in its row of y, and in the rows
 * that depend on it. Neighbourly; but the first transposed solve after new values is collective.
 *  @param[in]  x One vector, which all systems share, or as many as y has.
 *  @param[out] y Either x itself, with the same count and stride, or apart from it. */
SHARD_API shard_status shard_dist_sptrsv(shard_dist_sptrsv_plan *plan, const void *alpha, shard_dense x, shard_dense y);

/** Finds the first row whose pivot is missing, or was zero in the latest solve since the values were set. A unit
 *  diagonal has none. Collective; waits for the stream.
 *  @param[out] row  Global and zero-based, or -1 for none. On the host; may be NULL.
 *  @param[out] kind The fault in that row. On the host; may be NULL. */
SHARD_API shard_status shard_dist_sptrsv_singularity(shard_dist_sptrsv_plan *plan, int64_t *row,
                                                     shard_singularity *kind);

/** Collective. NULL is harmless. */
SHARD_API void shard_dist_sptrsv_plan_destroy(shard_dist_sptrsv_plan *plan);

#endif
