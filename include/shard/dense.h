/** Dense matrices and vectors: the caller's arrays in back-end memory, described with their sizes and passed by value.
 *  On a GPU, every array must be aligned to the size of its elements. */
#ifndef SHARD_DENSE_H
#define SHARD_DENSE_H

#include <shard/types.h>

/** How a dense matrix lies in memory. */
typedef enum {
    SHARD_COLUMN_MAJOR, /**< Element (i, j) is values[i + j * ld], with ld >= rows. */
    SHARD_ROW_MAJOR     /**< Element (i, j) is values[i * ld + j], with ld >= cols. */
} shard_dense_order;

/** The gap up to `ld` is never read or written. `values` may be NULL if there are no elements. */
typedef struct {
    shard_type type;
    shard_dense_order order;
    int64_t rows, cols, ld;
    void *values;
} shard_dense;

/** Describes a matrix. A call writes to `values` only where it documents the array as an output. */
static inline shard_dense shard_dense_matrix(shard_type type, shard_dense_order order, int64_t rows, int64_t cols,
                                             int64_t ld, const void *values) {
    const shard_dense dense = {type, order, rows, cols, ld, (void *)values};
    return dense;
}

/** Describes `count` vectors, each `stride` elements after the one before: the columns of a column-major matrix. */
static inline shard_dense shard_dense_batch(shard_type type, int64_t length, int64_t count, int64_t stride,
                                            const void *values) {
    return shard_dense_matrix(type, SHARD_COLUMN_MAJOR, length, count, stride, values);
}

/** Describes one vector. */
static inline shard_dense shard_dense_vector(shard_type type, int64_t length, const void *values) {
    return shard_dense_batch(type, length, 1, length, values);
}

#endif
