/** The rigid-body modes of a structure, which are the null space of one that floats. For multigrid it is enough to call
 *  shard_dist_matrix_set_coordinates(). <shard/dist.h> has the rules for all calls. */
#ifndef SHARD_RIGID_BODY_H
#define SHARD_RIGID_BODY_H

#include <shard/dense.h>
#include <shard/dist_comm.h>

/** Makes the translations along each axis, and then the rotations about z, x and y. With d dimensions, row d n + i is
 *  node n's displacement along axis i. Rotations are about the middle of the body, and scaled to at most 1, so they
 *  lose no accuracy far from the origin. The result is the same on any number of ranks.
 *  Collective; waits for the stream. Either array may be on the host.
 *  @param[in]  rows        The split of the matrix's rows, which may cut through nodes.
 *  @param[in]  coordinates f32 or f64, with a row for each node and 2 or 3 columns. Each rank passes any number of
 *                          nodes, which follow those of the rank before.
 *  @param[out] modes       The rank's rows of 3 vectors in 2 dimensions, or of 6 in 3, of any value type.
 *  @return SHARD_ERR_SIZE if the nodes do not fit the rows; SHARD_ERR_ARGUMENT, naming the node, for an infinity or a
 *          NaN. */
SHARD_API shard_status shard_rigid_body_modes(shard_layout *rows, shard_dense coordinates, shard_dense modes);

#endif
