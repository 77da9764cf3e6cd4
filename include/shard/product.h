/** The product of two sparse matrices, and the transpose of one, as new matrices.
 *
 *  Operands hold f32, f64, c32 or c64 values, in any format, base, index type and order. A result is owned CSR with
 *  base 0, sorted rows and no position repeated; release it with shard_matrix_destroy(). It repeats bit for bit.
 *  Each call may wait for the stream, and leaves `out` and `plan` NULL after any failure. */
#ifndef SHARD_PRODUCT_H
#define SHARD_PRODUCT_H

#include <shard/matrix.h>

/** How the values of a result follow from those of its operands. It keeps them all alive. */
typedef struct shard_refresh_plan shard_refresh_plan;

/** C = A B, for matrices of one type and context, with at most 2^31 - 1 rows and columns each. C stores every position
 *  that a pair of stored entries reaches, even if its value is zero. Its indices are i32, and so are its offsets if
 *  they fit. CSR operands with base 0 and i32 indices are read in place, if B's rows are also sorted without repeats;
 *  others are copied first.
 *  @param[out] plan For shard_refresh(); NULL if it is not wanted. Release with shard_refresh_plan_destroy().
 *  @return SHARD_ERR_SIZE if the shapes do not match or pass the limit; SHARD_ERR_UNSUPPORTED for other types. */
SHARD_API shard_status shard_matrix_multiply(shard_matrix *a, shard_matrix *b, shard_matrix **out,
                                             shard_refresh_plan **plan);

/** A^T, or A^H with `conjugate`, with A's index types.
 *  @param[out] plan As for shard_matrix_multiply(). */
SHARD_API shard_status shard_matrix_transpose(shard_matrix *a, bool conjugate, shard_matrix **out,
                                              shard_refresh_plan **plan);

/** Gives the result the values that a new call would, from its operands' present values, with no new analysis. The
 *  result's own plans follow. After a failure its values are unspecified until a refresh succeeds. */
SHARD_API shard_status shard_refresh(shard_refresh_plan *plan);

/** NULL is harmless. */
SHARD_API void shard_refresh_plan_destroy(shard_refresh_plan *plan);

#endif
