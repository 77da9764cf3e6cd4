/* The inside of a redistribution. */
#ifndef SHARD_REDISTRIBUTE_PLAN_H
#define SHARD_REDISTRIBUTE_PLAN_H

#include "move.h"

#include <shard/dist_redistribute.h>

enum { SHARD_NAME_BYTES = 32 };

struct shard_redistribution {
    shard_layout *rows;          /* the original's */
    shard_layout *workers;       /* beside it, with one row on each rank of the target */
    shard_dist_matrix *original; /* NULL unless the plan is updatable */
    shard_redistribution_info info;
    /* A graph partition takes two: to the parts, on the original's communicator, and then into order, on the target. */
    shard_move moves[2];
    int move_count;
    char names[2][SHARD_NAME_BYTES]; /* of the latest result's method and preconditioner */
};

/* Collective. Chooses the partition, makes the moves and fills `info`, in a plan that has its two layouts. */
shard_status shard_redistribution_arrange(shard_redistribution *plan, shard_dist_matrix *a, shard_comm *target,
                                          const shard_redistribution_options *options);

#endif
