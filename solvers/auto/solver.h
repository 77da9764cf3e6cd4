/* The inside of a solver. It surveys the values, lays out a ladder of ever stronger methods that suit them, and climbs
 * it while the true residual says that it must. */
#ifndef SHARD_SOLVER_INTERNAL_H
#define SHARD_SOLVER_INTERNAL_H

#include "solvers/krylov/cycle.h"

enum { SHARD_MAX_RUNGS = 8, SHARD_MAX_RESTART = 1000 };

/* The vectors that every solve needs. */
enum {
    SHARD_VECTOR_RESIDUAL,
    SHARD_VECTOR_WEIGHTS,
    SHARD_VECTOR_OTHER_B,
    SHARD_VECTOR_PROBE, /* the probe's solution, at length 1 */
    SHARD_VECTOR_ITERATES
};
enum { SHARD_VECTORS = SHARD_VECTOR_ITERATES + 3 }; /* the best, the current one and a correction */

typedef struct {
    const char *name;
    shard_precond_maker *make;
    /* It is near the inverse, and so as ill-conditioned as the matrix: GMRES is flexible, cautious and weighted. */
    bool exacting;
    bool rapid; /* where it suits the matrix, it gains a digit every few steps */
} shard_precond_kind;

typedef struct {
    const shard_krylov_method *method;
    const shard_precond_kind *precond;
    bool positive, strong, linear; /* as in shard_precond_request */
    int patience;                  /* times the usual wait for progress; 0 waits as long as there is any */
    bool retry;                    /* only worth running if the same pair was cut short on a lower rung */
    bool conclusive;               /* if it runs and fails, so would the rungs above it */
} shard_rung;

/* What solves have shown of the present values. It starts as {0}. W scales each row's largest entry to 1. */
typedef struct {
    double condition;       /* the best lower bound so far on that of W A */
    double probe_length;    /* of the probe's solution; 0 before that */
    double dominance_bound; /* on the norm of the inverse of W A; likewise */
    double largest_weight;  /* likewise */
    double fingerprint;     /* of a matrix-free operator, which has no version */
    bool samples;           /* the probe was of a self-adjoint matrix, and so gives a sample of any error */
    bool singular;          /* to working precision, beyond the null space that is deflated */
} shard_knowledge;

/* What earlier solves say about the rung to start on. It starts as {0}. */
typedef struct {
    int64_t steps;              /* of the latest solve, on its last rung */
    int lowest_rung;            /* that could be set up */
    uint64_t values_seen_above; /* sets of new values, since that rung last worked */
    bool needs_multigrid;
    bool multigrid_failed; /* in the latest solve, or would have */
    int64_t steps_to_beat; /* that called for multigrid, until it has had its trial */
    int64_t steps_for_next_trial;
} shard_reuse;

struct shard_solver {
    shard_system system;
    shard_solver_options options;
    shard_vectors vectors;
    shard_vectors work; /* the method's; between cycles the first two are scratch */
    shard_arnoldi *arnoldi;
    bool arnoldi_is_flexible;

    shard_vectors near_null; /* orthonormal */
    int block_size;

    uint64_t surveyed; /* the version of the values that `found` and the weights describe; 0 for none */
    uint32_t found;    /* SHARD_FOUND_ flags, of all ranks */
    shard_knowledge known;

    shard_rung ladder[SHARD_MAX_RUNGS];
    int rungs, rung;
    bool self_adjoint; /* as in shard_precond_request */
    shard_reuse reuse;
    uint64_t planned; /* the version that the ladder was laid out for; 0 for none */

    shard_rung built;         /* the rung that system.precond was made for; its `precond` is NULL for none */
    uint64_t built_version;   /* of the values that it was made from */
    bool inherited;           /* it is multigrid, with the aggregates of earlier values */
    bool stale;               /* they no longer serve */
    double first_pace;        /* the steps that a digit took in its first solve; 0 before that */
    bool ready;               /* the present rung has all that it needs */
    double precond_condition; /* that of M^-1 A, as the pace of cycles suggests; 0 before any */
    double setup_seconds;
};

shard_status shard_check_solver_options(const char *caller, const shard_solver_options *options);
/* A number that differs for different options, callbacks counting only as present or absent. */
double shard_solver_options_digest(const shard_solver_options *options);

/* The present method, as it was asked for. */
const char *shard_solver_method_name(const shard_solver *solver);

/* Collective. Sets `found`, the weights and the floating parts. */
shard_status shard_solver_survey(shard_solver *solver);
/* Collective. With the weights, of finite values, and no floating parts as yet. */
shard_status shard_find_floating_parts(shard_solver *solver);
/* Collective. After the survey, of finite values. With `but_for_fixed`, rows that only fix their own unknowns are left
 * out, with their columns. */
shard_status shard_solver_find_hermitian(shard_solver *solver, bool but_for_fixed, bool *hermitian);

/* Collective. Lays out the ladder for the surveyed values, and stays on the same rung if it is still there. */
shard_status shard_solver_plan(shard_solver *solver);

/* Whether `auto` puts multigrid on the ladder. */
bool shard_may_suit_multigrid(const shard_solver *solver);

/* reuse.c */

/* After a solve that took steps, and lowered the residual by so many `digits`. */
void shard_review_solve(shard_solver *solver, bool worked, double digits);
/* For new values, before the plan. */
void shard_reconsider_rung(shard_solver *solver);

/* Collective. Gives back the memory of the present rung, and keeps the vectors that every solve needs. */
shard_status shard_solver_unbuild(shard_solver *solver);

/* Collective. Does all set-up that is due. If the present rung cannot be set up for this matrix, it moves to the first
 * above that can. */
shard_status shard_solver_prepare(shard_solver *solver);

/* Collective. The whole of a solve, with checked arguments. */
shard_status shard_solver_run(shard_solver *solver, const void *b, void *x, shard_solver_result *result);

static inline const shard_rung *shard_solver_rung(const shard_solver *solver) { return &solver->ladder[solver->rung]; }

static inline bool shard_solver_has_multigrid(const shard_solver *solver) {
    return solver->built.precond && solver->built.precond->make == shard_make_amg;
}

static inline bool shard_chooses_precond(const shard_solver *solver) {
    const shard_solver_options *options = &solver->options;
    return options->precond == SHARD_PRECOND_AUTO && !options->user_precond.apply && solver->system.matrix;
}

static inline bool shard_runs_fixed_steps(const shard_solver *solver) {
    return solver->options.rtol == 0 && solver->options.atol == 0;
}

static inline void *shard_solver_vector(const shard_solver *solver, int index) {
    return shard_vector_at(&solver->vectors, index);
}

/* NULL without a matrix. */
static inline void *shard_solver_weights(const shard_solver *solver) {
    return solver->system.matrix ? shard_solver_vector(solver, SHARD_VECTOR_WEIGHTS) : NULL;
}

/* The version of the operator's values. */
static inline uint64_t shard_solver_version(const shard_solver *solver) {
    return solver->system.matrix ? solver->system.matrix->version : 1;
}

/* Whether the check of the error may go by M^-1 r. */
static inline bool shard_trusts_precond(const shard_solver *solver) {
    const shard_preconditioner *precond = solver->system.precond;
    return solver->options.check_error && precond && precond->thorough &&
           solver->built_version == shard_solver_version(solver);
}

#endif
