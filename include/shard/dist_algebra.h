/** Sub-matrices, sums and diagonals of distributed matrices. Their values are made on the back end. <shard/dist.h> has
 *  the rules for all calls; these are all collective, and may wait for the stream.
 *
 *  Release a result with shard_dist_matrix_destroy(). `out` and `plan` are NULL after any failure. A `plan` is as for
 *  shard_dist_matrix_multiply(). */
#ifndef SHARD_DIST_ALGEBRA_H
#define SHARD_DIST_ALGEBRA_H

#include <shard/dense.h>
#include <shard/dist_product.h>

/** The restriction R that has `count` rows on this rank, each with a 1 in one column. R x picks those elements of a
 *  vector x of the layout `from`, and R^T y puts them back among zeros.
 *  @param[in] rows On the host: global and zero-based, in any order and of any rank. They may repeat.
 *  @return SHARD_ERR_ARGUMENT, naming the position, for a row outside the layout. */
SHARD_API shard_status shard_dist_matrix_selection(shard_layout *from, shard_type type, int64_t count,
                                                   const int64_t *rows, shard_dist_matrix **out);

/** A(rows, columns), which is R A C^T for the selections R and C of the two lists, and has their row layouts. So the
 *  same list for both gives a matrix that a solver takes. Stored zeros, infinities and NaNs stay where they are; each
 *  is multiplied by 1, so a complex infinity becomes NaN. A plan keeps a copy of the listed rows. */
SHARD_API shard_status shard_dist_submatrix(shard_dist_matrix *a, int64_t row_count, const int64_t *rows,
                                            int64_t column_count, const int64_t *columns, shard_dist_matrix **out,
                                            shard_dist_refresh_plan **plan);

/** alpha A + beta B, which stores every position that either does, even for a factor of zero. A and B have one type
 *  and equal layouts, and any patterns.
 *  @param[in] alpha,beta Of the matrices' type, where the context's pointer mode says. A plan keeps their values.
 *  @return SHARD_ERR_SIZE if the shapes or layouts differ; SHARD_ERR_UNSUPPORTED if the types do. */
SHARD_API shard_status shard_dist_matrix_add(const void *alpha, shard_dist_matrix *a, const void *beta,
                                             shard_dist_matrix *b, shard_dist_matrix **out,
                                             shard_dist_refresh_plan **plan);

/** Writes the diagonal entries of the rank's rows, with 0 for those that are not stored.
 *  @param[out] d Of the matrix's type, on the host or the back end.
 *  @return SHARD_ERR_SIZE unless the matrix is square, with its rows and columns split alike. */
SHARD_API shard_status shard_dist_matrix_get_diagonal(const shard_dist_matrix *a, shard_dense d);

/** The diagonal matrix of a vector, which is on the host or the back end. Zeros are stored too, and
 *  shard_dist_matrix_set_values() takes a new diagonal. */
SHARD_API shard_status shard_dist_matrix_from_diagonal(shard_layout *layout, shard_dense d, shard_dist_matrix **out);

#endif
