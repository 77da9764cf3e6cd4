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
    /* Ordered parts take two: to the parts, on the original's communicator, and then into order, on the target. */
    shard_move moves[2];
    int move_count;
    bool is_for_solver;              /* which needs coordinates only for the modes of a structure */
    uint64_t hints_version;          /* of the original, when the copy last got its hints */
    char names[2][SHARD_NAME_BYTES]; /* of the latest result's method and preconditioner */
};

/* Collective. shard_redistribution_create(), for a square matrix. */
shard_status shard_redistribute(shard_dist_matrix *a, shard_comm *target, const shard_redistribution_options *options,
                                bool for_solver, shard_redistribution **out);

/* Collective. Chooses the partition, makes the moves and fills `info`, in a plan that has its two layouts. */
shard_status shard_redistribution_arrange(shard_redistribution *plan, shard_dist_matrix *a, shard_comm *target,
                                          const shard_redistribution_options *options);

/* carry.c */

/* Collective. Copies checked vectors, each in either memory, from the original's split to the copy's or back. `moved`
 * is ignored on a rank that sits out. */
shard_status shard_carry_vectors(const shard_redistribution *plan, shard_status status, bool forward,
                                 const shard_dense *original, const shard_dense *moved);

/* Collective. Replaces the copy's hints with those of the original, `a`. */
shard_status shard_carry_hints(shard_redistribution *plan, shard_dist_matrix *a);

#endif
