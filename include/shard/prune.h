/** Dropping small entries of f32, f64, c32 and c64 matrices.
 *
 *  An entry is dropped if |v| <= t, compared in double precision, with the modulus for complex values. So NaN stays,
 *  and t = 0 drops only zeros. The diagonal is not special.
 *
 *  A percentage p in [0, 100] of N entries (all the elements, if dense) gives k = ceil(N p / 100). Then t is the k-th
 *  smallest magnitude, with NaN ranked as infinity, or 0 if k = 0. All ties with t are dropped. */
#ifndef SHARD_PRUNE_H
#define SHARD_PRUNE_H

#include <shard/filter.h>

/** Prunes a CSR or CSC matrix into a new owned one with the same format, types and base. Waits for the stream.
 *  @param[in]  threshold Zero or greater.
 *  @param[out] out       Release with shard_matrix_destroy(). NULL after any failure. */
SHARD_API shard_status shard_prune(shard_matrix *a, double threshold, shard_matrix **out);

/** As shard_prune(), by percentage. */
SHARD_API shard_status shard_prune_percentage(shard_matrix *a, double percentage, shard_matrix **out);

/** As shard_prune(), from a dense matrix to CSR with base 0, and with i32 offsets and indices where they fit. */
SHARD_API shard_status shard_prune_dense(shard_context *context, shard_dense a, double threshold, shard_matrix **out);

/** As shard_prune_dense(), by percentage. */
SHARD_API shard_status shard_prune_dense_percentage(shard_context *context, shard_dense a, double percentage,
                                                    shard_matrix **out);

/** The count stage of pruning; see <shard/filter.h>.
 *  @param[in]  threshold Where the pointer mode says. A negative or NaN one is refused on the host; in back-end
 *                        memory it follows the rule, and drops nothing.
 *  @param[out] offsets   A vector of i32 or i64, of length rows + 1 (cols + 1 for CSC).
 *  @param[out] total     Where the pointer mode says.
 *  @return SHARD_ERR_SIZE if the total overflows i32 offsets, or, when it goes to back-end memory, if it could. */
SHARD_API shard_status shard_prune_count(shard_filter *filter, const double *threshold, shard_dense offsets,
                                         int64_t *total);

/** As shard_prune_count(), by percentage.
 *  @param[out] threshold The t that was used, where the pointer mode says; may be NULL. */
SHARD_API shard_status shard_prune_count_percentage(shard_filter *filter, double percentage, shard_dense offsets,
                                                    int64_t *total, double *threshold);

#endif
