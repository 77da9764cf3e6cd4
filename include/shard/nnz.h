/** Counting the nonzeros of a dense matrix. */
#ifndef SHARD_NNZ_H
#define SHARD_NNZ_H

#include <shard/context.h>
#include <shard/dense.h>

/** Whether there is one count for each row, or for each column. */
typedef enum { SHARD_BY_ROW, SHARD_BY_COLUMN } shard_direction;

/** Counts the elements with `v != 0`: NaN, infinities and denormals count, and neither zero does. A complex element
 *  counts if either part does. Waits only for a total on the host; otherwise it can be captured in a graph.
 *  @param[in]  a      f32, f64, c32 or c64.
 *  @param[out] counts A vector of i32 or i64, with one element for each row or for each column.
 *  @param[out] total  Where the pointer mode says; may be NULL.
 *  @return SHARD_ERR_SIZE if `counts` has another length, or a count could overflow its type. */
SHARD_API shard_status shard_nnz(shard_context *context, shard_dense a, shard_direction direction, shard_dense counts,
                                 int64_t *total);

#endif
