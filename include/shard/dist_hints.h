/** What the caller knows of a matrix, beyond its entries. Partitions and solvers use it. It is copied, outlasts new
 *  values, and follows the matrix through shard_redistribution_create() and shard_dist_matrix_convert().
 *
 *  Arrays may be on the host. All calls are collective and wait for the stream; <shard/dist.h> has their rules. */
#ifndef SHARD_DIST_HINTS_H
#define SHARD_DIST_HINTS_H

#include <shard/dense.h>

/** From <shard/dist_matrix.h>, which this header leaves out because it needs MPI. */
typedef struct shard_dist_matrix shard_dist_matrix;

/** The most near-null vectors, which is also the largest block size; and the most null vectors beside the constant. */
enum { SHARD_MAX_NEAR_NULL = 8, SHARD_MAX_NULL_VECTORS = 63 };

/** The most fields of a coupled system. */
enum { SHARD_MAX_FIELDS = 64 };

/** Gives the rows of a node, which are consecutive. Partitions keep nodes whole, and multigrid coarsens them as one.
 *  @param[in] block_size Up to SHARD_MAX_NEAR_NULL. 0 takes it from the coordinates, or else finds it from the pattern.
 *                        Any other value overrides coordinates that were given before.
 *  @return SHARD_ERR_SIZE if it does not divide the rows. */
SHARD_API shard_status shard_dist_matrix_set_block_size(shard_dist_matrix *a, int block_size);

/** Gives the positions of the nodes, by which the matrix can be split into boxes. Their number implies the block size.
 *  A matrix with 2 rows a node in 2 dimensions, or 3 in 3, is taken for a structure: unless other near-null vectors are
 *  given, its rigid-body modes serve as those. If its rows are numbered axis by axis, or some nodes have lost an
 * unknown, the nodes are found from the pattern, which must store its blocks' zeros; they then come in the order of
 * their first rows.
 *  @param[in] coordinates f32 or f64, with a row for each node and 1 to 3 columns. Each rank passes any number of
 *                         nodes, which follow those of the rank before. With no columns, there are no coordinates.
 *  @return SHARD_ERR_SIZE if the nodes do not fit the rows and the block size. SHARD_ERR_ARGUMENT for an infinity or a
 *          NaN, naming the node, and for a structure that lies at one point, or in 3 dimensions on one line. */
SHARD_API shard_status shard_dist_matrix_set_coordinates(shard_dist_matrix *a, shard_dense coordinates);

/** Declares the null space of a square matrix, which must also be that of its conjugate transpose, as in a structure
 *  that floats. Solves then ignore b's part in it, however large, and return the x that has none.
 *  @param[in] constant Whether the constant vector is in it.
 *  @param[in] vectors  NULL, or up to SHARD_MAX_NULL_VECTORS more, of the matrix's type and all independent. With
 *                      neither there is no null space. */
SHARD_API shard_status shard_dist_matrix_set_null_space(shard_dist_matrix *a, bool constant,
                                                        const shard_dense *vectors);

/** Tells multigrid which vectors a square matrix nearly annihilates. Without them it takes a structure's rigid-body
 *  modes, or else a constant for each unknown of a node.
 *  @param[in] vectors NULL, or up to SHARD_MAX_NEAR_NULL, of the matrix's type and all independent. */
SHARD_API shard_status shard_dist_matrix_set_near_null_space(shard_dist_matrix *a, const shard_dense *vectors);

/** Says which field, such as velocity or pressure, each row belongs to, for the block preconditioner.
 *  @param[in] fields A vector of i32, i64, f32 or f64 with the rank's rows: whole numbers below SHARD_MAX_FIELDS, which
 *                    count from 0 with no gaps, in any order. With no columns, there are no fields.
 *  @return SHARD_ERR_ARGUMENT, naming the row, for any other number. */
SHARD_API shard_status shard_dist_matrix_set_fields(shard_dist_matrix *a, shard_dense fields);

/** Gives an approximation to a saddle point's Schur complement, of either sign, such as the pressure mass matrix over
 *  the viscosity. It stands for the last field that has as many rows, in their order; so set the fields first. Without
 *  fields it stands for the constraints that the diagonal shows.
 *  @param[in] schur NULL, or a square matrix on the same communicator, split in any way.
 *  @return SHARD_ERR_SIZE if there are no such rows. */
SHARD_API shard_status shard_dist_matrix_set_schur_matrix(shard_dist_matrix *a, shard_dist_matrix *schur);

/** Says that the rows are lowest-order edge elements. It replaces any coordinates by the middles of the edges.
 *  @param[in] gradient    NULL, or edges by nodes, on the same communicator and split in any way. A row has
 *                         two opposite values, such as -1 and 1, or fewer where nodes were removed.
 *  @param[in] coordinates Of the gradient's nodes, as for shard_dist_matrix_set_coordinates(); it may have no columns.
 *  @return SHARD_ERR_SIZE if the edges or the nodes do not match; SHARD_ERR_ARGUMENT, naming it, for any other row. */
SHARD_API shard_status shard_dist_matrix_set_gradient(shard_dist_matrix *a, shard_dist_matrix *gradient,
                                                      shard_dense coordinates);

#endif
