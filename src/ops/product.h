/* Sparse products and transposes for the library's own code, which has checked the operands. */
#ifndef SHARD_SRC_PRODUCT_H
#define SHARD_SRC_PRODUCT_H

#include "src/matrix/matrix.h"

static inline shard_block_shape shard_no_blocks(void) { return (shard_block_shape){1, 1, 1}; }

/* An owned CSR matrix with the pattern of the result, and with values that are not yet written. Waits. */
shard_status shard_product_pattern(shard_context *context, const shard_spgemm_operands *operands, shard_matrix **out);

/* Writes the values of such a matrix, and refreshes its plans. */
shard_status shard_product_values(const shard_spgemm_operands *operands, shard_matrix *c);

/* The same two steps for the transpose of `a`, which has no source. `source` gets the position in `a` of each entry,
 * as wide as the result's offsets, and needs freeing even after a failure. */
shard_status shard_transposed_pattern(shard_context *context, const shard_csr_view *a, shard_buffer *source,
                                      shard_matrix **out);
shard_status shard_transposed_values(const void *values, const shard_buffer *source, bool conjugate,
                                     shard_matrix *transposed);
/* The end of that, for a transpose whose values have just been moved into place. */
shard_status shard_transposed_finish(shard_matrix *transposed, bool conjugate);

#endif
