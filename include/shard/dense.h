/** Dense matrices and vectors: the caller's arrays, described with their sizes and passed by value.
 *
 *  They are in back-end memory, unless a call says that they may be on the host. On the CPU the two are one.
 *  In a GPU's memory, every array must be aligned to the size of its elements. */
#ifndef SHARD_DENSE_H
#define SHARD_DENSE_H

#include <shard/types.h>

/** How a dense matrix lies in memory. */
typedef enum {
    SHARD_COLUMN_MAJOR, /**< Element (i, j) is values[i + j * ld], with ld >= rows. */
    SHARD_ROW_MAJOR     /**< Element (i, j) is values[i * ld + j], with ld >= cols. */
} shard_dense_order;

/** Where a dense matrix lives. */
typedef enum {
    /** A call that takes host arrays asks the GPU's runtime: device and managed memory are the back end's, and all
     *  else, pinned memory too, is the host's. Any other call takes it for back-end memory, without asking. */
    SHARD_LOCATION_AUTO,
    SHARD_LOCATION_HOST, /**< On a GPU, a call copies it there and back, or else refuses it. */
    SHARD_LOCATION_BACKEND
} shard_location;

/** The gap up to `ld` is never read or written. `values` may be NULL if there are no elements. */
typedef struct {
    shard_type type;
    shard_dense_order order;
    int64_t rows, cols, ld;
    void *values;
    shard_location location; /**< SHARD_LOCATION_AUTO from the calls below; see shard_dense_at(). */
} shard_dense;

/* Or GCC would warn of an array that is described before it has been written. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__clang__) && !defined(__CUDACC__) && !defined(__NVCOMPILER)
#define SHARD_UNREAD(argument) __attribute__((access(none, argument)))
#else
#define SHARD_UNREAD(argument)
#endif

/** Describes a matrix. A call writes to `values` only where it documents the array as an output. */
SHARD_API shard_dense shard_dense_matrix(shard_type type, shard_dense_order order, int64_t rows, int64_t cols,
                                         int64_t ld, const void *values) SHARD_UNREAD(6);

/** Describes `count` vectors, each `stride` elements after the one before: the columns of a column-major matrix. */
SHARD_API shard_dense shard_dense_batch(shard_type type, int64_t length, int64_t count, int64_t stride,
                                        const void *values) SHARD_UNREAD(5);

/** Describes one vector. */
SHARD_API shard_dense shard_dense_vector(shard_type type, int64_t length, const void *values) SHARD_UNREAD(3);

/** The same array, said to live at `location`. */
SHARD_API shard_dense shard_dense_at(shard_dense dense, shard_location location);

#endif
