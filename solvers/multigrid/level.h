/* A level of multigrid, and the two parts that work on one: a smoother, and a coarsening that makes its P and R. The
 * next level is R A P, out of products that remember how, so new values only run through the same steps again. */
#ifndef SHARD_MULTIGRID_LEVEL_H
#define SHARD_MULTIGRID_LEVEL_H

#include "dist/ops/derived.h"
#include "solvers/operator/pass.h"
#include "solvers/precond/preconditioner.h"

typedef struct shard_level_smoother shard_level_smoother;

/* It starts as {0}. One with P and no smoother only moves its residual to the same matrix, split in another way. The
 * last has no P, and has either a solver or, if there was no coarser level to be had, a smoother. */
typedef struct {
    int depth;
    shard_dist_matrix *a; /* the level before keeps it alive */
    int block;            /* the rows of a node */
    shard_dist_matrix *p; /* A P keeps it alive */
    int coarse_block;
    shard_derived *restriction, *half_product, *coarse; /* R, A P and R A P */
    const shard_level_smoother *smoother;               /* these two belong to the hierarchy */
    shard_dist_matrix *solver;                          /* the inverse of A */
    int visits;                                         /* to the next level */
    double stretch;                                     /* the weight of its correction */
    bool sharp;    /* its weights are not l1 norms, and so need shard_level_tame_weights() */
    bool shortcut; /* the residual after that correction is best found through A P */
    shard_vectors vectors;
    void *b, *x, *r;
    int width;             /* 0, or how many vectors those three each hold, interleaved */
    shard_vectors wide;    /* room for that, once it has been asked for */
    void *weights, *norms; /* as in shard_weigh_rows_args */
    uint64_t weighed;      /* the version of A that those are for */
} shard_level;

typedef enum {
    SHARD_SMOOTH_BEFORE, /* a correction, from zero */
    SHARD_SMOOTH_AFTER,  /* one from the next level's x, with r still the residual before it */
    SHARD_SMOOTH_ALONE   /* does the work of both, where there is no correction */
} shard_smoothing_stage;

struct shard_level_smoother {
    /* Improves the level's x for its b, and may use r. It only queues work and talks to neighbours. */
    shard_status (*smooth)(const shard_level_smoother *self, const shard_level *level, shard_status status,
                           shard_smoothing_stage stage, bool from_zero);
    int sweeps;
    double steps[SHARD_MAX_SWEEPS];
};

/* The levels are made from the finest down, so a coarsening passes what it knows from one to the next in `state`. */
typedef struct {
    /* Local. `state` starts as NULL, and needs releasing even after a failure. */
    shard_status (*start)(const shard_precond_request *request, const shard_level *finest, void **state);
    /* Collective. Calls shard_level_set_p() and shard_level_set_r(), or leaves the level without P if it is not worth
     * another. It raises `stretch` above 1 if P corrects too little, and sets `suited` unless a cheaper preconditioner
     * would do for such a level. */
    shard_status (*coarsen)(void *state, shard_level *level, bool *suited);
    /* Collective. Follows a level that only moves. */
    shard_status (*move)(void *state, const shard_level *level);
    /* Collective. Brings the P and R that it made up to date with the level's values and weights. */
    shard_status (*update)(void *state, shard_level *level);
    void (*release)(void *state);
    const char *refusal; /* why a matrix is not `suited` */
} shard_coarsening;

extern const shard_coarsening shard_aggregation_coarsening;

/* level.c; these are local unless they say otherwise. */

shard_status shard_level_open(shard_dist_matrix *a, int depth, int block, shard_level *level);
void shard_level_close(shard_level *level);

/* Collective. Sets P, whose columns come in nodes of `coarse_block`, and forms A P. */
shard_status shard_level_set_p(shard_level *level, shard_dist_matrix *p, int coarse_block);
/* Collective. Sets R to the adjoint of `from`, and forms R A P. */
shard_status shard_level_set_r(shard_level *level, shard_dist_matrix *from);

/* Finds the weights from the level's values, and on the finest the norms too. `troubles` may be NULL. */
shard_status shard_level_weigh(shard_level *level, double slack, int64_t *troubles);
/* Collective. Scales `sharp` weights, so that W A has no eigenvalue much above 1. It uses x and r. */
shard_status shard_level_tame_weights(shard_level *level);
/* Neighbourly. Finds the norms of the level after `finer`. */
shard_status shard_level_restrict_norms(const shard_level *finer, shard_status status);

/* Plans the product with a matrix that goes between two levels, and is used once in a cycle. */
shard_status shard_plan_transfer(shard_dist_matrix *m, const shard_solver_options *options);

/* Neighbourly. y = alpha M x + beta y, with failures as for shard_dist_multiply(). */
shard_status shard_level_multiply(shard_dist_matrix *m, shard_status status, double alpha, const void *x, double beta,
                                  void *y);
/* Neighbourly. shard_dist_multiply() in a cycle, for as many vectors as the level holds. */
shard_status shard_level_product(const shard_level *level, shard_dist_matrix *m, shard_status status,
                                 shard_spmv_args args);
/* Neighbourly. r = b - A x. */
shard_status shard_level_find_residual(const shard_level *level, shard_status status);
shard_status shard_level_run(const shard_level *level, shard_status status, shard_pass *pass);

shard_status shard_two_blocks_of(shard_dist_matrix *a, shard_two_blocks *blocks);

/* The matrix's nodes of `block` rows, as the items of a job. */
static inline shard_items shard_nodes_of(const shard_dist_matrix *a, int block) {
    return (shard_items){a->type, a->rows->count / block, a->interior->arrays.entries};
}

#endif
