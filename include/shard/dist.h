/** Shard across MPI ranks.
 *
 *  A call marked Collective is made by all ranks of the communicator, in the same order, and returns the same status
 *  and message on each; after a failure its objects are as they were. The one exception is a NULL first handle, which
 *  leaves a rank no way to tell the others.
 *
 *  A call marked Neighbourly is also made by all ranks in the same order, but talks only to neighbours. If it fails on
 *  one rank, that rank returns the error, its neighbours get NaN for its values, and the next collective call returns
 *  the error on all ranks.
 *
 *  An object keeps alive those it was made from, so they may be destroyed in any order, before MPI_Finalize(). */
#ifndef SHARD_DIST_H
#define SHARD_DIST_H

#include <shard/dist_algebra.h>
#include <shard/dist_comm.h>
#include <shard/dist_hints.h>
#include <shard/dist_matrix.h>
#include <shard/dist_ops.h>
#include <shard/dist_product.h>
#include <shard/dist_redistribute.h>
#include <shard/dist_solve.h>
#include <shard/dist_vector.h>
#include <shard/io.h>
#include <shard/problems.h>
#include <shard/profile.h>
#include <shard/rigid_body.h>
#include <shard/shard.h>
#include <shard/solver.h>

#endif
