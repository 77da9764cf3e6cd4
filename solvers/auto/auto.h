/* The inside of a solver. It lays out a ladder of ever stronger methods that suit the matrix's properties, and climbs
 * it while the test of convergence says that it must. */
#ifndef SHARD_AUTO_AUTO_H
#define SHARD_AUTO_AUTO_H

#include "dist/matrix/hints.h"
#include "ladder.h"
#include "solvers/precond/direct/node_graph.h"
#include "solvers/stopping/batch.h"
#include "src/matrix/staging.h"

/* What earlier solves say about the rung to start on. It starts as {0}. */
typedef struct {
    int64_t steps;              /* of the latest solve, on its last rung */
    bool worked;                /* that rung did */
    int lowest_rung;            /* that could be set up */
    uint64_t values_seen_above; /* sets of new values, since that rung last worked */
    bool needs_multigrid;
    bool multigrid_failed; /* in the latest solve, or would have */
    int64_t steps_to_beat; /* that called for multigrid, until it has had its trial */
    int64_t steps_for_next_trial;
} shard_reuse;

/* What is known of the factorisation, which may be tried out of turn. It starts as {0}. */
typedef struct {
    int cores; /* of all ranks; 0 until they are counted */
    shard_factor_size size;
    bool estimated;
    bool refused; /* it was tried out of turn, and did not suit; so it waits for its own */
    /* From when it has beaten a rung until it is set up: that rung, and the operations that would still be a gain. */
    int turn;
    double most_operations; /* 0 at other times */
} shard_rival;

/* A copy of the system on other ranks or in another order, with a solver of its own. */
typedef struct shard_moved_solver shard_moved_solver;

struct shard_solver {
    shard_layout *rows; /* as the caller splits them */
    shard_type type;
    shard_staged b, x;
    shard_dist_matrix *own_matrix; /* if the solver made it, and so lends it to the caller */
    shard_moved_solver *moved;     /* if it is not NULL, it does the work */

    /* What the caller has given this solver. Each stands in for what the matrix would give. */
    shard_linop *given_precond;
    shard_dist_matrix *precond_matrix;
    shard_vectors null_space, near_null;
    int block_size;

    shard_basic_solver basic;
    uint64_t examined;      /* the version of the values that `basic` knows; 0 for none */
    uint64_t hints_version; /* of the matrices, when they were last looked at */

    shard_ladder ladder;
    shard_balance balance; /* as in the facts that it was laid out from */
    int rung;
    const char *faults[SHARD_MAX_RUNGS]; /* why each lower rung was left; NULL if it was never tried */
    uint64_t planned;                    /* the version that the ladder was laid out for; 0 for none */
    shard_reuse reuse;
    shard_rival rival;

    shard_preconditioner *precond; /* the latest that was built, or NULL */
    shard_linop *callback;         /* for the option `user_precond` */
    bool must_rebuild;             /* its options or hints have changed */
    bool stale;                    /* its levels no longer serve, so new values choose others */
    double first_pace;             /* the steps that a digit took in its first solve; 0 before that */
    bool arnoldi_is_flexible, arnoldi_is_short;
    bool ready;                          /* the present rung has all that it needs */
    double setup_seconds, batch_seconds; /* that no result has counted yet */
};

static inline const shard_rung *shard_solver_rung(const shard_solver *solver) {
    return &solver->ladder.rungs[solver->rung];
}

static inline bool shard_solver_has_multigrid(const shard_solver *solver) {
    return solver->precond && solver->precond->version && (solver->precond->kind->traits & SHARD_MULTILEVEL);
}

/* Whether it has multigrid, with levels that were chosen for earlier values. */
static inline bool shard_has_inherited_levels(const shard_solver *solver) {
    return shard_solver_has_multigrid(solver) && solver->precond->refreshed && !solver->must_rebuild;
}

/* Starts again from the lowest rung of a new ladder. */
static inline void shard_solver_replan(shard_solver *solver) {
    solver->rung = 0;
    solver->planned = 0;
    solver->ready = false;
}

/* solver.c. Collective. A solver for checked options, which it does not move. */
shard_status shard_solver_make(shard_linop *a, const shard_solver_options *options, shard_solver **out);

/* setup.c */

/* Local. After the properties have been found. */
shard_ladder_facts shard_solver_facts(const shard_solver *solver);

/* Local. Takes checked options, and forgets what they make stale. */
void shard_solver_take_options(shard_solver *solver, const shard_solver_options *options);

/* Collective. Does all set-up that is due. If the present rung cannot be set up for this matrix, it moves to the first
 * above that can. */
shard_status shard_solver_prepare(shard_solver *solver);

/* Collective. Gives back the memory of the present rung, and keeps the vectors that every solve needs. */
shard_status shard_solver_unbuild(shard_solver *solver);

/* Local. Whether any of its matrices holds an infinity or a NaN. */
bool shard_solver_is_nonfinite(const shard_solver *solver);

/* hints.c. Local. These make a solver notice that what it was told has changed. */
void shard_notice_null_space(shard_solver *solver, bool has_other_size);
void shard_notice_near_null(shard_solver *solver);

/* reuse.c; local. */

/* After a solve that took steps, and lowered the residual by so many `digits`. */
void shard_review_solve(shard_solver *solver, bool worked, double digits);
/* For new values, before the plan. */
void shard_reconsider_rung(shard_solver *solver);

/* rival.c; collective. */

/* Whether the factorisation would cost less than so many more steps on the present rung. `owner` is the solver. */
bool shard_is_outrun(void *owner, double steps);
/* Before a rung is set up. Moves to the factorisation if that has outrun it, or would. `expected_steps` is the least
 * that earlier rungs give reason to expect. */
shard_status shard_consider_rival(shard_solver *solver, double expected_steps);
/* Local. After a rung has been found unsuited: the next one, or back to that whose turn the factorisation took. */
void shard_pass_over(shard_solver *solver);

/* climb.c. Collective. Solves for one right-hand side, in back-end memory, and leaves x where its owner has it. */
shard_status shard_solver_run(shard_solver *solver, const void *b, const shard_staged *x, shard_solver_result *result);

/* Collective. Opens a batch for `count` of the `wanted` right-hand sides that come next, or sets it to 0. All of them
 * must then be added, in their order, before shard_solver_run() is called for each. */
shard_status shard_solver_open_batch(shard_solver *solver, int64_t wanted, int *count);
shard_status shard_solver_add_to_batch(shard_solver *solver, const void *b, const void *guess);

/* names.c; local. */

/* The present method, as it was asked for. */
const char *shard_solver_method_name(const shard_solver *solver);
/* The static string that equals the name of a method or a preconditioner. */
const char *shard_static_name(const char *name);

/* moved.c; collective, but for the last three. */

/* Moves a copy of the system if the options ask for that, and it gains anything. */
shard_status shard_solver_place(shard_solver *solver, const shard_solver_options *options);
shard_status shard_moved_prepare(shard_solver *solver);
shard_status shard_moved_run(shard_solver *solver, shard_solver_result *result);
shard_status shard_moved_open_batch(shard_solver *solver, int64_t wanted, int *count);
shard_status shard_moved_add_to_batch(shard_solver *solver);
void shard_moved_destroy(shard_moved_solver *moved);
/* Hands on checked options, or the news that the solver's hints have changed. */
void shard_moved_notice(shard_moved_solver *moved, const shard_solver_options *options, bool has_new_hints);
/* The solver of the copy; NULL on a rank that sits out. */
shard_solver *shard_moved_worker(const shard_moved_solver *moved);
void shard_moved_describe(const shard_moved_solver *moved, shard_solver_info *info);

#endif
