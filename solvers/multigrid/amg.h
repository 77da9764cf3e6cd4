/* The inside of aggregation multigrid. Each level is made from the one before as R A P, out of products and transposes
 * that remember how, so new values only run through the same steps again. */
#ifndef SHARD_AMG_H
#define SHARD_AMG_H

#include "dist/ops/derived.h"
#include "solvers/operator/system.h"
#include "solvers/precond/preconditioner.h"

/* What a level does with a residual. */
typedef enum {
    SHARD_LEVEL_RELAXES,  /* smooths it, and nothing more: there is no coarser level to be had */
    SHARD_LEVEL_COARSENS, /* smooths it before and after a correction from the next level */
    SHARD_LEVEL_REGROUPS, /* hands it on to the same matrix, in whole nodes or on fewer ranks */
    SHARD_LEVEL_INVERTS
} shard_level_role;

enum { SHARD_LEVEL_B, SHARD_LEVEL_X, SHARD_LEVEL_R, SHARD_LEVEL_WEIGHTS, SHARD_LEVEL_SIZES, SHARD_LEVEL_VECTORS };

/* It starts as {0}. */
typedef struct {
    shard_level_role role;
    shard_dist_matrix *a; /* the level before keeps it alive */
    int block;            /* the rows of a node */
    shard_system system;  /* only for its steps on vectors */
    shard_vectors vectors;
    shard_buffer near_null; /* until the next level has its own; as in shard_coarsen_job */

    shard_dist_matrix *tentative;                       /* T */
    shard_dist_matrix *smoothing;                       /* S, if P is S T */
    shard_derived *smoothed;                            /* P, unless that is T */
    shard_derived *restriction, *half_product, *coarse; /* R, A P and R A P */
    shard_buffer smoothing_columns;                     /* of the boundary of S, as the level numbers its ghosts */
    shard_dist_matrix *inverse;
} shard_level;

typedef struct {
    shard_preconditioner base;
    shard_comm *comm;
    shard_dist_matrix *original;
    shard_dist_matrix *finest; /* that, or its copy in single precision */
    int block;
    bool whole_nodes; /* or else the finest level regroups them */
    bool hermitian, negative;
    bool automatic; /* it may turn the matrix down */
    shard_aggregation aggregation;
    bool constant;         /* the near-null space is one constant vector */
    int vectors;           /* in the near-null space */
    int64_t given;         /* of those, by the caller */
    int null_space;        /* the vectors that are known */
    bool lossy;            /* rounding has taken a coarse row, or a pivot of the coarsest level */
    int64_t faint_entries; /* of the values that the aggregates were chosen for; -1 until they are counted */
    bool imprecise;        /* single precision has proved too little for these values */
    uint64_t weighed;      /* the version of the finest level that its weights are for */
    int sweeps;
    double steps[SHARD_MAX_SWEEPS]; /* the smoother's */
    int count;
    shard_level levels[SHARD_MAX_LEVELS];
} shard_amg;

static inline void *shard_level_vector(const shard_level *level, int which) {
    return shard_vector_at(&level->vectors, which);
}

static inline shard_dist_matrix *shard_level_prolongation(const shard_level *level) {
    return level->smoothed ? level->smoothed->matrix : level->tentative;
}

/* Smoothing the finest prolongation is half of the whole set-up, and the steps that it saves repay that only for a
 * matrix that is not Hermitian, whose aggregates are smaller. */
static inline bool shard_may_smooth(const shard_amg *amg, const shard_level *level) {
    if (amg->aggregation != SHARD_AGGREGATION_AUTO) return amg->aggregation == SHARD_AGGREGATION_SMOOTHED;
    return !amg->hermitian || level->a->rows->global < amg->original->rows->global;
}

#define SHARD_UNSUITED(reason) SHARD_FAIL(SHARD_ERR_UNSUPPORTED, reason)

/* level.c; these are local unless they take a status. */

/* A job on the matrix's rows, with `count` set to its nodes. */
shard_status shard_job_on(shard_dist_matrix *a, int block, shard_coarsen_job *job);
/* The same for a level, with its weights and near-null space. */
shard_status shard_level_job(const shard_amg *amg, const shard_level *level, shard_coarsen_job *job);
shard_status shard_run_job(shard_device *device, shard_coarsen_job *job, shard_coarsen_kind kind, int64_t *tally);
shard_status shard_level_open(shard_dist_matrix *a, int block, shard_level *level);
/* Finds the smoother's weights from the level's values. `troubles` may be NULL. */
shard_status shard_find_weights(shard_amg *amg, shard_level *level, int64_t *troubles);
/* The same after the rows' sizes, and sets `imprecise` if single precision does not suit them. */
shard_status shard_level_weigh(shard_amg *amg, shard_level *level, shard_status status);
/* y = alpha M x + beta y, with failures as for shard_dist_multiply(). */
shard_status shard_level_multiply(shard_dist_matrix *m, shard_status status, double alpha, const void *x, double beta,
                                  void *y);
void shard_level_close(shard_level *level);

/* Collective. The mean tally of a job over a sample of the matrix's rows. */
shard_status shard_sample_rows(const shard_amg *amg, shard_coarsen_kind kind, double limit, double *mean);

/* thorough.c; collective. */

/* Sets `thorough` and `mild`, for new levels. */
shard_status shard_judge_levels(shard_amg *amg, const shard_precond_request *request);
/* The same for levels that have taken new values, before which the first of these is called. */
shard_status shard_recall_faint_entries(shard_amg *amg);
shard_status shard_judge_kept_levels(shard_amg *amg, const shard_precond_request *request);

/* nodes.c; collective. Sets what `amg` says of nodes and of the near-null space. */
shard_status shard_find_nodes(shard_amg *amg, const shard_precond_request *request);

/* aggregates.c */

/* A rank's aggregates, none of which reaches another rank. It starts as {0}. */
typedef struct {
    shard_coarsen_job job; /* with the labels, and the scanned flags */
    shard_buffer scales, labels[2], roots, members;
    shard_matrix *strong;          /* the couplings that are, in f32, with the diagonal */
    shard_matrix *strong_boundary; /* likewise in the boundary, if it has any and S is to be made */
    int64_t count, member_count;
    int64_t hub_squares; /* over the nodes with far more blocks than most, the sum of the squares of their numbers */
} shard_aggregates;

/* Local. `out` needs freeing even after a failure. */
shard_status shard_aggregate(const shard_amg *amg, const shard_level *level, double strength, shard_aggregates *out);
void shard_aggregates_free(shard_aggregates *aggregates);

/* prolongation.c; collective. */

/* Makes T, and the next level's near-null space. */
shard_status shard_make_tentative(const shard_amg *amg, shard_level *level, shard_aggregates *aggregates,
                                  shard_buffer *coarse_near_null);
/* Makes P from T, and may take the strong couplings. */
shard_status shard_smooth_tentative(const shard_amg *amg, shard_level *level, shard_aggregates *aggregates);
/* Brings P up to date with the level's values and weights. */
shard_status shard_smooth_again(const shard_amg *amg, shard_level *level);

/* regroup.c; collective. Makes T the identity from a layout in which each of `group` ranks has given its whole nodes to
 * the first. With `pad`, it stores whole blocks, and so will the next level. */
shard_status shard_make_regrouping(shard_level *level, int group, bool pad);

/* coarsest.c; collective. Makes the inverse of a level that lies on one rank, or gives it new values. */
shard_status shard_invert_coarsest(shard_amg *amg, shard_level *level);

/* hierarchy.c; collective. */

/* Makes all levels in `type`, from none. It stops early if it finds them `imprecise`. */
shard_status shard_amg_build(shard_amg *amg, const shard_precond_request *request, shard_type type);
shard_status shard_amg_update(shard_amg *amg);
void shard_amg_clear(shard_amg *amg);
/* The most rows of a level that is inverted. */
int64_t shard_coarsest_rows(int block);

/* cycle.c */

/* Local. */
void shard_choose_smoother(shard_amg *amg, const shard_solver_options *options);
/* The preconditioner's `apply`. */
shard_status shard_amg_apply(shard_linop *self, shard_status status, const void *x, void *y);

#endif
