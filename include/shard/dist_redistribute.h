/** A copy of a matrix that is better placed for solving: on fewer ranks, such as one for each GPU, or with a smaller
 *  halo. The caller's own vectors keep their ranks and numbering. <shard/dist.h> has the rules for all calls.
 *
 *  Calls here are collective over all ranks of the original matrix, those that sit out included. */
#ifndef SHARD_DIST_REDISTRIBUTE_H
#define SHARD_DIST_REDISTRIBUTE_H

#include <shard/dist_matrix.h>
#include <shard/solver.h>

/** The copy, and the routes by which values and vectors reach it. */
typedef struct shard_redistribution shard_redistribution;

/** For shard_redistribution_create(). */
typedef struct {
    size_t size; /**< Set by shard_redistribution_defaults(). */
    shard_partition partition;
    bool updatable; /**< Keep the original alive, for shard_redistribution_refresh(). */
    /** The rows of a node, which are consecutive. No partition splits or reorders one, which multigrid is quicker for.
     *  0 takes the matrix's block size; 1 lets any row go anywhere. */
    int block_size;
    char reserved[4];
} shard_redistribution_options;

/** What shard_redistribution_describe() gives. */
typedef struct {
    shard_dist_matrix *matrix; /**< The copy, which lives as long as the plan; NULL on a rank that sits out. */
    bool moved;                /**< If not, `matrix` is the original, and vectors need no moving. */
    shard_partition partition; /**< Never SHARD_PARTITION_AUTO. */
    int ranks;                 /**< That hold the copy. */
    int64_t ghosts;            /**< Of the copy, over all ranks. */
    /** On the host: the zero-based original row of each of this rank's rows of the copy. NULL for blocks. */
    const int64_t *origins;
} shard_redistribution_info;

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_redistribution_options_init(shard_redistribution_options *options, size_t size);

/** The default options, to be changed and passed to shard_redistribution_create(). */
static inline shard_redistribution_options shard_redistribution_defaults(void) {
    shard_redistribution_options options;
    shard_redistribution_options_init(&options, sizeof options);
    return options;
}

/** Moves a copy of a square matrix, whose rows and columns are split alike, to `target`, with all that
 *  <shard/dist_hints.h> has set. The same input always gives the same copy. Collective; waits for the stream.
 *  @param[in]  target  The matrix's own communicator, or one over some of its ranks, in their order and on any back
 *                      end, such as shard_comm_create_per_gpu() makes. NULL on the ranks that sit out.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_redistribution_destroy(). NULL after any failure.
 *  @return SHARD_ERR_UNSUPPORTED if the partition asked for cannot be had, and SHARD_ERR_MEMORY if it would not fit. */
SHARD_API shard_status shard_redistribution_create(shard_dist_matrix *a, shard_comm *target,
                                                   const shard_redistribution_options *options,
                                                   shard_redistribution **out);

/** Local. */
SHARD_API shard_status shard_redistribution_describe(const shard_redistribution *plan, shard_redistribution_info *info);

/** Gives the copy the original's present values, and its hints if they have changed. The parts stay as they are.
 *  Collective; waits for the stream. */
SHARD_API shard_status shard_redistribution_refresh(shard_redistribution *plan);

/** Copies vectors that are split as the original is into `moved`, which is split as the copy is, and is ignored on a
 *  rank that sits out. Each is on the host or in its own back end's memory. Collective; waits for the stream. */
SHARD_API shard_status shard_redistribution_forward(shard_redistribution *plan, shard_dense original,
                                                    shard_dense moved);

/** The way back. */
SHARD_API shard_status shard_redistribution_backward(shard_redistribution *plan, shard_dense moved,
                                                     shard_dense original);

/** Ends work on the copy. Ranks that sit out sleep here, leaving their cores free, until the others arrive. Collective.
 *  @param[in]     status Of that work. A failure is returned on all ranks, with its message.
 *  @param[in,out] result NULL on all ranks, or a solve's, which ranks that sat out get from the first that worked.
 *                        The names in their copy live as long as the plan. */
SHARD_API shard_status shard_redistribution_join(shard_redistribution *plan, shard_status status,
                                                 shard_solver_result *result);

/** Collective. NULL is harmless. */
SHARD_API void shard_redistribution_destroy(shard_redistribution *plan);

#endif
