/* The inside of coarsening by aggregation. */
#ifndef SHARD_MULTIGRID_AGGREGATION_H
#define SHARD_MULTIGRID_AGGREGATION_H

#include "thinned.h"

/* How a level's P is made. It is the last of these that is there. */
typedef struct {
    shard_dist_matrix *tentative; /* T */
    shard_thinned smoothing;      /* S, for a constant vector */
    shard_derived *smoothed;      /* S T, or what A T is turned into */
    shard_derived *twice;         /* S S T */
    shard_thinned truncated;      /* the largest entries of that */
} shard_prolongation;

typedef struct {
    bool hermitian;
    double strength;
    int64_t smooths_below;  /* P is smoothed on levels of fewer rows than this */
    bool may_smooth_finest; /* even so, if it is `cancelling` */
    bool cancelling; /* the finest level's rows are short, and far from an M-matrix's; P is then smoothed twice */
    int vectors;     /* in the near-null space */
    bool constant;   /* that is one constant vector */
    bool has_near_null;
    shard_buffer near_null; /* of the level that is next to be coarsened; as in shard_fit_near_null_args */
    shard_prolongation levels[SHARD_MAX_LEVELS];
} shard_aggregator;

/* aggregates.c */

/* A rank's aggregates, without their guests from other ranks. It starts as {0}. */
typedef struct {
    shard_buffer scales, labels, roots, members; /* as shard_start_tentative_args takes them */
    shard_buffer hosts;                          /* as in shard_find_hosts_args */
    bool has_guests;                             /* on any rank, perhaps */
    int64_t count, member_count;
    int64_t hub_squares; /* over the nodes with far more blocks than most, the sum of the squares of their numbers */
} shard_aggregates;

/* Collective, but a failure may be this rank's alone. `out` needs freeing even after a failure. */
shard_status shard_aggregate(const shard_aggregator *self, const shard_level *level, shard_aggregates *out);
void shard_aggregates_free(shard_aggregates *aggregates);

/* guests.c; collective, and only for a constant vector. */

/* Follows the choice of roots, and adds to them. A failure may be this rank's alone. */
shard_status shard_place_strays(const shard_level *level, shard_status status, const shard_matrix *strong,
                                shard_aggregates *out);
/* Replaces T, whose rows for the guests are empty, by one in which they have those of their hosts. */
shard_status shard_admit_guests(const shard_level *level, const shard_aggregates *aggregates, shard_dist_matrix **t);

/* prolongation.c; collective. */

/* Makes T, and replaces the near-null vectors by the next level's. */
shard_status shard_make_tentative(shard_aggregator *self, const shard_level *level, const shard_aggregates *aggregates);
/* Makes P from T. */
shard_status shard_smooth_tentative(shard_aggregator *self, const shard_level *level, shard_dist_matrix **p);
/* Brings that P up to date with the level's values and weights. */
shard_status shard_smooth_again(const shard_aggregator *self, const shard_level *level);
/* Local. Leaves only T. */
void shard_unsmooth(shard_prolongation *p);

#endif
