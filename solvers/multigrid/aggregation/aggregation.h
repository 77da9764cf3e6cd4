/* The inside of coarsening by aggregation. */
#ifndef SHARD_MULTIGRID_AGGREGATION_H
#define SHARD_MULTIGRID_AGGREGATION_H

#include "solvers/multigrid/level.h"

/* How a level's P is made. */
typedef struct {
    shard_dist_matrix *tentative;   /* T */
    shard_dist_matrix *smoothing;   /* S, if P is S T */
    shard_buffer smoothing_columns; /* of the boundary of S, as the level numbers its ghosts */
    shard_derived *smoothed;        /* P, unless that is T */
} shard_prolongation;

typedef struct {
    bool hermitian;
    double strength;
    int64_t smooths_below; /* P is smoothed on levels of fewer rows than this */
    int vectors;           /* in the near-null space */
    bool constant;         /* that is one constant vector */
    bool has_near_null;
    shard_buffer near_null; /* of the level that is next to be coarsened; as in shard_fit_near_null_args */
    shard_prolongation levels[SHARD_MAX_LEVELS];
} shard_aggregator;

static inline bool shard_may_smooth(const shard_aggregator *self, const shard_level *level) {
    return level->a->rows->global < self->smooths_below;
}

/* aggregates.c */

/* A rank's aggregates, none of which reaches another rank. It starts as {0}. */
typedef struct {
    shard_buffer scales, labels, roots, members; /* as shard_start_tentative_args takes them */
    shard_matrix *strong;                        /* the couplings that are, in f32, with the diagonal */
    shard_matrix *strong_boundary;               /* likewise in the boundary, if it has any and S is to be made */
    int64_t count, member_count;
    int64_t hub_squares; /* over the nodes with far more blocks than most, the sum of the squares of their numbers */
} shard_aggregates;

/* Local. `out` needs freeing even after a failure. */
shard_status shard_aggregate(const shard_aggregator *self, const shard_level *level, shard_aggregates *out);
void shard_aggregates_free(shard_aggregates *aggregates);

/* prolongation.c; collective. */

/* Makes T, and replaces the near-null vectors by the next level's. */
shard_status shard_make_tentative(shard_aggregator *self, const shard_level *level, const shard_aggregates *aggregates);
/* Makes P from T, and may take the strong couplings. */
shard_status shard_smooth_tentative(shard_aggregator *self, const shard_level *level,
                                    const shard_aggregates *aggregates);
/* Brings that P up to date with the level's values and weights. */
shard_status shard_smooth_again(const shard_aggregator *self, const shard_level *level);

#endif
