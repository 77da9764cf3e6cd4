/** The product of two distributed matrices, and the transpose of one, as new matrices. They store what those of
 *  <shard/product.h> do, and repeat bit for bit on the same layouts. <shard/dist.h> has the rules for all calls.
 *
 *  Release a result with shard_dist_matrix_destroy(). `out` and `plan` are NULL after any failure. */
#ifndef SHARD_DIST_PRODUCT_H
#define SHARD_DIST_PRODUCT_H

#include <shard/dist_matrix.h>

/** How the values of a result follow from those of its operands. It keeps them all alive. */
typedef struct shard_dist_refresh_plan shard_dist_refresh_plan;

/** C = A B, with A's row layout and B's column layout. A and B have one type and communicator, and A's columns are
 *  split as B's rows are. Collective; waits for the stream.
 *  @param[out] plan For shard_dist_refresh(); NULL on all ranks if it is not wanted. Release with
 *                   shard_dist_refresh_plan_destroy().
 *  @return SHARD_ERR_SIZE if the shapes or layouts do not match, or if a rank would use over 2^31 - 1 columns of its
 *          own or of others; SHARD_ERR_UNSUPPORTED if the types differ. */
SHARD_API shard_status shard_dist_matrix_multiply(shard_dist_matrix *a, shard_dist_matrix *b, shard_dist_matrix **out,
                                                  shard_dist_refresh_plan **plan);

/** A^T, or A^H with `conjugate`, with A's two layouts swapped. Collective; waits for the stream.
 *  @param[out] plan As for shard_dist_matrix_multiply(). */
SHARD_API shard_status shard_dist_matrix_transpose(shard_dist_matrix *a, bool conjugate, shard_dist_matrix **out,
                                                   shard_dist_refresh_plan **plan);

/** Gives the result the values that a new call would, from its operands' present values, with no new analysis. All
 *  that uses the result sees them, as after shard_dist_matrix_set_values(). Collective. After a failure the result's
 *  values are unspecified until a refresh succeeds. */
SHARD_API shard_status shard_dist_refresh(shard_dist_refresh_plan *plan);

/** Collective. NULL is harmless. */
SHARD_API void shard_dist_refresh_plan_destroy(shard_dist_refresh_plan *plan);

#endif
