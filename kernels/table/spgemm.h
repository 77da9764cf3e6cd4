/* The product of two sparse matrices, or the sum of two such products. Part of kernels.h.
 *
 * All matrices are zero-based, and have one value type, 32-bit columns, no source and no conjugation. B's rows
 * are sorted and repeat no column; A's may be in any order, and may repeat. The result has every position that some
 * pair of entries reaches, even if they cancel, in sorted rows. Each of its entries is summed in the order of the
 * terms, and then of A's row; but with a promise of blocks, the products of one block may be added up first. */
#ifndef SHARD_TABLE_SPGEMM_H
#define SHARD_TABLE_SPGEMM_H

enum { SHARD_MAX_TERMS = 2, SHARD_MAX_BLOCK = 8 };

/* A promise, which a back end may use or ignore, that rows are sorted and made of whole, aligned, dense blocks: A's of
 * rows x inner, and B's of inner x columns. Each is from 1 to SHARD_MAX_BLOCK. With all three 1, nothing is promised.
 */
typedef struct {
    int rows, inner, columns;
} shard_block_shape;

/* The sum of a[t] b[t]. Every a[t] has the rows of the result, and every b[t] its columns. */
typedef struct {
    int terms;
    shard_csr_view a[SHARD_MAX_TERMS], b[SHARD_MAX_TERMS];
    shard_block_shape blocks;
    /* NULL, or where multiply() may note what speeds up its next call with these patterns. It starts false. */
    bool *memo;
} shard_spgemm_operands;

struct shard_buffer;

typedef struct {
    /* Set-up. Allocates and writes the result's offsets and columns, and reads no values. The offsets are wide if
     * there are over INT32_MAX `entries`. The buffers start empty, and need freeing even after a failure. */
    shard_status (*find_pattern)(shard_device *device, const shard_spgemm_operands *operands,
                                 struct shard_buffer *offsets, struct shard_buffer *columns, int64_t *entries);
    /* Set-up. Writes all `values` of the result, which has the pattern `c` from find_pattern(). */
    shard_status (*multiply)(shard_device *device, const shard_spgemm_operands *operands, const shard_csr_view *c,
                             void *values);
} shard_spgemm_kernels;

#endif
