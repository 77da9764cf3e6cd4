/** The staged form of prune and extract, which writes to the caller's arrays:
 *
 *  1. Make a filter for a matrix.
 *  2. Count, with shard_prune_count(), shard_prune_count_percentage() or shard_extract_count(). This chooses the
 *     entries, and writes the result's offsets and its number of entries.
 *  3. Fill the result's indices and values with shard_filter_fill().
 *
 *  Stages 2 and 3 may be repeated. They never allocate, and refuse outputs that overlap the matrix. Counting waits for
 * the stream if the pointer mode is the host; otherwise neither stage waits, and both can be captured in a graph. */
#ifndef SHARD_FILTER_H
#define SHARD_FILTER_H

#include <shard/dense.h>
#include <shard/matrix.h>

/** The workspace of the stages, and the choice that the latest count made. */
typedef struct shard_filter shard_filter;

/** Makes a filter from CSR to CSR, or from CSC to CSC. Kept entries retain their order and their bits.
 *  @param[in]  base The result's, 0 or 1.
 *  @param[out] out  Release with shard_filter_destroy(). NULL after any failure.
 *  @return SHARD_ERR_UNSUPPORTED for another format, or a batch. */
SHARD_API shard_status shard_filter_create(shard_matrix *a, int base, shard_filter **out);

/** Makes a filter that prunes a dense matrix to CSR with ascending columns. Each stage reads the array afresh. */
SHARD_API shard_status shard_filter_create_dense(shard_context *context, shard_dense a, int base, shard_filter **out);

/** Copies the entries that the latest count chose, with the values that they have now.
 *  @param[out] indices A vector of i32 or i64, with room for the count's total or more.
 *  @param[out] values  A vector of the matrix's type, with room for as many.
 *  @return SHARD_ERR_ARGUMENT before any count. SHARD_ERR_SIZE if there is too little room; if the total went to a
 *          GPU's memory, nothing is written and the next wait reports the failure. */
SHARD_API shard_status shard_filter_fill(shard_filter *filter, shard_dense indices, shard_dense values);

/** NULL is harmless. */
SHARD_API void shard_filter_destroy(shard_filter *filter);

#endif
