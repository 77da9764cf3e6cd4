/* A solver with one method and one preconditioner: all that the test of convergence sees. Whoever owns it may change
 * the two between runs. */
#ifndef SHARD_STOPPING_BASIC_SOLVER_H
#define SHARD_STOPPING_BASIC_SOLVER_H

#include "solvers/krylov/krylov.h"

#include <shard/solver.h>

/* The vectors that every solve needs. */
enum {
    SHARD_VECTOR_RESIDUAL,
    SHARD_VECTOR_OTHER_B,
    SHARD_VECTOR_PROBE, /* the probe's solution, at length 1 */
    SHARD_VECTOR_ITERATES
};
enum { SHARD_VECTORS = SHARD_VECTOR_ITERATES + 3 }; /* the best, the current one and a correction */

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

typedef struct shard_batch shard_batch;

typedef struct {
    shard_system system;
    shard_solver_options options;
    const shard_krylov_method *method;
    struct {
        const char *name;
        unsigned traits;
        bool chosen;           /* and not asked for */
        bool exact;            /* it is the inverse of these values */
        bool thorough, mild;   /* for these values, as in shard_preconditioner */
        double unseen_inverse; /* likewise */
        double condition;      /* that of M^-1 A, as the pace of inner solves suggests; 0 before any */
    } precond;
    double wait; /* the steps in which it must gain a digit; 0 goes on as long as there is any progress */
    /* Optional, and collective. Whether the owner has a quicker way than so many more steps. */
    bool (*is_outrun)(void *owner, double steps);
    void *owner;
    shard_vectors vectors;
    shard_vectors work; /* the method's; between inner solves the first two are scratch */
    shard_arnoldi *arnoldi;
    shard_batch *batch; /* for several right-hand sides; NULL until it is needed */
    shard_knowledge known;
} shard_basic_solver;

static inline void *shard_solver_vector(const shard_basic_solver *solver, int index) {
    return shard_vector_at(&solver->vectors, index);
}

/* Three vectors, of which the last is the residual. */
#define SHARD_SCRATCH(solver)                                                                                          \
    ((void *const[]){shard_vector_at(&(solver)->work, 0), shard_vector_at(&(solver)->work, 1),                         \
                     shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL)})

static inline bool shard_runs_fixed_steps(const shard_basic_solver *solver) {
    return solver->options.rtol == 0 && solver->options.atol == 0;
}

/* Whether no step may be taken in vain, even with no monitor. */
static inline bool shard_needs_every_step(const shard_basic_solver *solver) {
    return ((solver->system.a->traits | solver->precond.traits) & SHARD_CALLS_BACK) ||
           shard_system_deflates(&solver->system) || solver->precond.exact;
}

static inline bool shard_leaves_out_fixed_rows(const shard_basic_solver *solver) {
    return solver->method->is_cg && solver->system.fixed.count > 0;
}

static inline bool shard_has_fields(const shard_basic_solver *solver) { return solver->precond.traits & SHARD_COUPLED; }

/* Whether the check of the error may go by M^-1 r. */
static inline bool shard_trusts_precond(const shard_basic_solver *solver) {
    return solver->options.check_error && solver->precond.thorough;
}

#endif
