/* The inside of multigrid: the list of levels, and what is known of them as a whole. */
#ifndef SHARD_AMG_H
#define SHARD_AMG_H

#include "level.h"
#include "solvers/operator/replay.h"

typedef struct {
    shard_preconditioner base;
    shard_comm *comm;
    shard_dist_matrix *original;
    shard_dist_matrix *finest; /* that, or its copy in single precision */
    int block;
    bool whole_nodes;            /* or else the finest level regroups them */
    const shard_node_map *nodes; /* NULL if they are blocks of consecutive rows */
    bool hermitian;              /* but perhaps for rows that only fix their own unknowns */
    bool automatic;              /* it may turn the matrix down */
    int64_t given;               /* the near-null vectors */
    bool lacks_rotations;        /* it may be a structure, and there are none */
    int null_space;              /* the vectors that are known */
    bool lossy;                  /* rounding has taken a coarse row, or a pivot of the coarsest level */
    int64_t faint_entries;       /* of the values that the levels were chosen for; -1 until they are counted */
    bool imprecise;              /* single precision has proved too little for these values */
    bool doubtful;               /* the worst case alone would have said so */
    const shard_coarsening *coarsening;
    void *coarsening_state;
    shard_level_smoother smoother, light_smoother; /* the second has one sweep, unless more are asked for */
    shard_dist_matrix *inverse;                    /* of the last level */
    shard_replay cycle;
    int count;
    shard_level levels[SHARD_MAX_LEVELS];
} shard_amg;

static inline bool shard_level_moves(const shard_level *level) { return level->p && !level->smoother; }

#define SHARD_UNSUITED(reason) SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s", reason)

/* A stride for samples of rows. A prime keeps out of step with grids and nodes. */
enum { SHARD_SAMPLE = 17 };

typedef struct {
    int64_t sum, rows;
} shard_tally;

static inline double shard_mean_of(shard_tally tally) { return (double)tally.sum / fmax(1, (double)tally.rows); }

/* thorough.c; collective. */

/* Runs the job on `a`, and sums its tally over the ranks. A rank whose `sum` does not start at 0 gives that instead. */
shard_status shard_tally_matrix(shard_dist_matrix *a, shard_tally_rows_args job, shard_tally *tally);
/* Sets `thorough` and `mild`, for new levels. */
shard_status shard_judge_levels(shard_amg *amg, const shard_precond_request *request);
/* The same for levels that have taken new values, before which the first of these is called. */
shard_status shard_recall_faint_entries(shard_amg *amg);
shard_status shard_judge_kept_levels(shard_amg *amg, const shard_precond_request *request);

/* nodes.c */

/* Collective. Sets `block`, `whole_nodes` and `nodes`. */
shard_status shard_choose_nodes(shard_amg *amg, const shard_precond_request *request);
/* Collective. Whether a constant for each unknown of a node is a near-null vector, as in a structure. */
shard_status shard_balances_each_unknown(shard_dist_matrix *a, int block, bool *does);
/* Local. Gives the request the vectors that the coarsening needs. If they are others, they are in `own`, which starts
 * as {0} and needs freeing even after a failure. */
shard_status shard_adapt_near_null(const shard_amg *amg, shard_precond_request *request, shard_vectors *own);

/* regroup.c; collective. */

/* Whether the matrix's entries form whole blocks on each rank. */
shard_status shard_has_whole_nodes(shard_dist_matrix *a, int block, bool *whole);
/* Makes P the identity from a layout in which each of `group` ranks has given its whole nodes to the first. With `pad`,
 * it stores whole blocks, and so will the next level. */
shard_status shard_regroup(shard_level *level, int group, bool pad);
/* The same with `pad`, for nodes whose rows lie anywhere. A node that is not whole gets rows of zeros. */
shard_status shard_gather_nodes(shard_level *level, const shard_node_map *nodes);

/* coarsest.c; collective. Makes the solver of a level that lies on one rank, or gives it new values. */
shard_status shard_invert_coarsest(shard_amg *amg, shard_level *level);

/* rounding.c; collective. Sets `doubtful`, and `imprecise` if the level differs too much from the original. */
shard_status shard_check_rounding(shard_amg *amg, const shard_level *level);

/* hierarchy.c; collective. */

/* Makes all levels in `type`, from none. It stops early if it finds them `imprecise`. */
shard_status shard_amg_build(shard_amg *amg, const shard_precond_request *request, shard_type type);
shard_status shard_amg_update(shard_amg *amg);
void shard_amg_clear(shard_amg *amg);
/* The most rows of a level that is inverted. */
int64_t shard_coarsest_rows(int block);

/* smoother.c */
shard_level_smoother shard_choose_smoother(const shard_solver_options *options, bool hermitian);

/* cycle.c */

/* Local. Sets how each level is visited and smoothed, and plans their products, so that no cycle allocates. */
shard_status shard_plan_cycle(shard_amg *amg);
/* The preconditioner's `apply`. */
shard_status shard_amg_apply(shard_linop *self, shard_status status, const void *x, void *y);
extern const shard_linop_many shard_amg_many;

#endif
