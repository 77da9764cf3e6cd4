/** Copying one triangle of a CSR or CSC matrix of any shape. Only position matters: stored zeros, NaN and duplicates
 *  are copied in order. SHARD_UNIT leaves the diagonal out and stores no ones; SHARD_NON_UNIT adds no missing entry. */
#ifndef SHARD_EXTRACT_H
#define SHARD_EXTRACT_H

#include <shard/filter.h>

/** Copies a triangle into a new owned matrix with the same format, types and base. Waits for the stream.
 *  @param[out] out Release with shard_matrix_destroy(). NULL after any failure. */
SHARD_API shard_status shard_extract(shard_matrix *a, shard_fill fill, shard_diag diag, shard_matrix **out);

/** The count stage of extracting; see <shard/filter.h>. `offsets` and `total` are as for shard_prune_count().
 *  @return SHARD_ERR_UNSUPPORTED for a dense matrix's filter. */
SHARD_API shard_status shard_extract_count(shard_filter *filter, shard_fill fill, shard_diag diag, shard_dense offsets,
                                           int64_t *total);

#endif
