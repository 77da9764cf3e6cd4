/* A run: inner solves of the present rung on one right-hand side, for as long as the true residuals gain from them.
 * Every decision is made from numbers that all ranks share, and none from the clock. */
#ifndef SHARD_SOLVER_RUN_H
#define SHARD_SOLVER_RUN_H

#include "iterates.h"

/* What the current iterate must reach. Rounding excuses the scaled residual, and the plain one unless it is `literal`.
 */
typedef struct {
    double residual, scaled; /* relative to b's */
    double enough;           /* a residual that needs nothing else */
    double least_length;     /* a shorter x needs nothing else */
    double least_target;     /* no inner solve aims further */
    bool literal;
} shard_goal;

/* How a run ended. The first two are successes. */
typedef enum {
    SHARD_MET,
    SHARD_ROUNDED,      /* met, as far as rounding allows */
    SHARD_AT_LIMIT,     /* likewise, but the goal is literal */
    SHARD_UNDETERMINED, /* of the check of the error: the data do not fix x well enough */
    SHARD_CUT_OFF,      /* by the limit on steps, the monitor or a failure */
    SHARD_SLOW,
    SHARD_STUCK,
    SHARD_DIVERGED,
    SHARD_BROKE_DOWN,
    SHARD_INDEFINITE
} shard_verdict;

/* The lowest that a run had reached by a step. `gain` is CG's, and 0 if there is none. */
typedef struct {
    double residual, gain;
    int64_t step;
} shard_milestone;

/* The last levels that counted as progress, and the step at which any did. */
typedef struct {
    double residual, energy, gain;
    int64_t step;
    shard_milestone first, earlier, later, latest; /* the steps double between the middle two */
} shard_progress_marks;

typedef struct {
    shard_iterates iterates;
    int64_t steps, step_limit;
    int64_t least_wait;       /* for progress, in steps */
    bool is_callers;          /* its b is, so the monitor and the profile follow it */
    bool monitored;           /* the monitor has asked to stop */
    int64_t watched;          /* the last step that the monitor saw */
    double next_log;          /* the time of the next progress line */
    shard_krylov *plan;       /* unless it is NULL, the run ends by writing its first inner solve there */
    const shard_krylov *done; /* unless it is NULL, that inner solve, from a batch */
    shard_progress_marks marks;
    double start_residual; /* relative, at the start of the inner solve and in its norm */
    bool is_steady;        /* the last inner solve was of CG, and its energy was not running away */
    double preconditioned; /* |M^-1 r| of the current iterate, if its inner solve gave that for nothing; or else 0 */
} shard_run;

static inline bool shard_succeeded(shard_verdict verdict) { return verdict <= SHARD_ROUNDED; }

/* Collective. The solver's residual vector is that of the current iterate, before and after. */
shard_verdict shard_run_towards(shard_run *run, const shard_goal *goal);

/* progress.c */

/* An inner solve's observer, for a run. */
bool shard_observe(void *observer, const shard_krylov *krylov);
/* Whether the run has waited too long for progress. `step` counts from its start. */
bool shard_is_slow(shard_run *run, const shard_krylov *krylov, int64_t step);
bool shard_has_diverged(const shard_krylov *krylov);

#endif
