/** Distributed vectors. <shard/dist.h> has the rules for all calls.
 *
 *  A vector is an array in back-end memory, with one element for each of the rank's rows in a layout.
 *  Those of shard_dist_dot() and shard_dist_norm() may also be on the host.
 *  A shard_dist_vector is such an array followed by ghosts: copies of elements that other ranks own. */
#ifndef SHARD_DIST_VECTOR_H
#define SHARD_DIST_VECTOR_H

#include <shard/dense.h>
#include <shard/dist_comm.h>

/** A vector with ghosts, and the plan for exchanging them. */
typedef struct shard_dist_vector shard_dist_vector;

/** Which way an exchange goes. */
typedef enum {
    SHARD_HALO_FORWARD,    /**< Each ghost becomes a copy of its owner's element. */
    SHARD_HALO_REVERSE_ADD /**< Each ghost is added to its owner's element, in rank order, and stays as it is. */
} shard_halo_direction;

/** The Euclidean norm, the sum of the magnitudes, or the largest magnitude. */
typedef enum { SHARD_NORM_2, SHARD_NORM_1, SHARD_NORM_MAX } shard_norm;

/** Makes a vector of zeros. Collective.
 *  @param[in]  ghosts Global rows of other ranks, counted from `base`, on the host, in any order and none twice.
 *  @param[out] out    Release with shard_dist_vector_destroy(). NULL after any failure. */
SHARD_API shard_status shard_dist_vector_create(shard_layout *layout, shard_type type, int64_t ghost_count,
                                                const int64_t *ghosts, int base, shard_dist_vector **out);

/** The rank's own elements. Its ghosts follow them in the same array, in the order given. Empty for NULL. */
SHARD_API shard_dense shard_dist_vector_owned(const shard_dist_vector *vector);

/** Sends the values, as queued work leaves them. The vector may be read and written until the end call. Neighbourly;
 *  waits for the stream if the rank has neighbours. */
SHARD_API shard_status shard_dist_vector_halo_begin(shard_dist_vector *vector, shard_halo_direction direction);

/** Waits for the neighbours' values and queues the writing of them. Neighbourly. */
SHARD_API shard_status shard_dist_vector_halo_end(shard_dist_vector *vector);

/** Collective. NULL is harmless. */
SHARD_API void shard_dist_vector_destroy(shard_dist_vector *vector);

/** x^H y, summed in double precision. Collective; waits for the stream.
 *  @param[out] dot On the host: one double for a real type, and two for a complex one. */
SHARD_API shard_status shard_dist_dot(shard_layout *layout, shard_dense x, shard_dense y, double *dot);

/** A norm of x, with no overflow or underflow on the way; NaN if x holds one. Collective; waits for the stream.
 *  @param[out] norm On the host. */
SHARD_API shard_status shard_dist_norm(shard_layout *layout, shard_norm kind, shard_dense x, double *norm);

#endif
