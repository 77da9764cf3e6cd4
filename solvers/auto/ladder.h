/* The ladder: the methods and preconditioners to try, from the cheapest to the surest. */
#ifndef SHARD_AUTO_LADDER_H
#define SHARD_AUTO_LADDER_H

#include "solvers/krylov/krylov.h"
#include "solvers/multigrid/suitability.h"
#include "solvers/precond/preconditioner.h"

enum { SHARD_MAX_RUNGS = 8 };

typedef struct {
    const shard_krylov_method *method;
    const shard_precond_kind *kind; /* NULL for the caller's preconditioner, or for none without a matrix */
    unsigned wants;                 /* as in shard_precond_request */
    int patience;                   /* times the usual wait for progress; 0 waits as long as there is any */
    bool retry;                     /* only worth running if the same pair was cut short on a lower rung */
    bool conclusive;                /* if it runs and fails, so would the rungs above it */
} shard_rung;

/* As a solver reports it. A substitution is reported as the method alone. */
static inline const char *shard_rung_precond_name(const shard_rung *rung, bool given) {
    if (rung->method == &shard_substitution) return "none";
    return rung->kind ? rung->kind->name : given ? "user" : "none";
}

typedef struct {
    shard_rung rungs[SHARD_MAX_RUNGS];
    int count;
} shard_ladder;

/* What the choice is made from. */
typedef struct {
    const shard_solver_options *options;
    const shard_linop *a;
    const shard_linop *given;        /* the caller's preconditioner, or NULL */
    const shard_dist_matrix *source; /* to build one from, with its properties found; or NULL */
    bool hermitian;                  /* both the operator and the source */
    bool self_adjoint;     /* they are one matrix, which is so but for rows that only fix their own unknowns */
    shard_balance balance; /* of the source, if multigrid is in question */
    bool is_hard;          /* incomplete factors are known to be slow */
} shard_ladder_facts;

shard_ladder shard_choose_ladder(const shard_ladder_facts *facts);

/* Collective. Completes facts whose `self_adjoint` and `balance` are not yet known, as far as the choice needs them.
 * `scratch` is as for shard_dist_has_symmetry(). */
shard_status shard_study_source(shard_dist_matrix *source, void *const *scratch, shard_ladder_facts *facts);

/* Whether CG serves multigrid only once the fixed unknowns are set. */
bool shard_must_set_fixed_unknowns(const shard_ladder_facts *facts);

/* Whether `auto` puts multigrid on the ladder. */
bool shard_suits_multigrid(const shard_ladder_facts *facts);

/* preconditioner.c. Collective. Completes a request that has its matrix, options and `hermitian`, from what is known of
 * the matrix where it says nothing. `scratch` is as for shard_dist_has_symmetry(). */
shard_status shard_complete_request(const shard_precond_kind *kind, void *const *scratch,
                                    shard_precond_request *request);

/* Whether a kind's failure says only that it does not suit the matrix. */
static inline bool shard_is_unsuited(shard_status status) {
    return status == SHARD_ERR_SINGULAR || status == SHARD_ERR_UNSUPPORTED;
}

#endif
