/* The inside of the KSP type. */
#ifndef SHARD_PETSC_KSP_H
#define SHARD_PETSC_KSP_H

#include "plugin.h"

/* What the KSP's own settings ask of a solve; the same on every rank. */
typedef struct {
    shard_method method;
    double rtol, atol;
    int64_t max_iterations;
    bool initial_guess, keep_precond, check_error, watched;
} shard_petsc_terms;

/* A solver for the KSP's system, or for its transpose. It starts as {0}. */
typedef struct {
    KSP ksp;
    bool transposed;
    shard_petsc_matrix a, source; /* `a` is used only if it has entries, and is not the preconditioning matrix */
    shard_solver *solver;
    uint64_t made_for, null_space; /* digests of what the solver has */
    shard_petsc_terms terms;
    int options_version; /* that the solver has, or -1 */
    Vec x, y;            /* for an operator without entries */
} shard_petsc_system;

typedef struct {
    shard_petsc_options options;
    shard_comm *comm;
    shard_petsc_system systems[2];
    bool replaces_direct_solve;

    /* Of the latest solve. */
    const shard_petsc_system *latest;
    shard_solver_result result;
    PetscReal b_norm;
    bool is_solving;
    PetscErrorCode callback_error;
} shard_petsc_ksp;

/* system.c */

/* Brings the matrices, the hints and the options up to date, and sets nothing up. */
PetscErrorCode shard_petsc_update_system(shard_petsc_system *system, const shard_petsc_terms *terms);
PetscErrorCode shard_petsc_free_system(shard_petsc_system *system);

/* convergence.c */

PetscErrorCode shard_petsc_find_terms(KSP ksp, shard_petsc_terms *terms);
/* Iteration 0, which may tighten the terms, or end the solve by giving it a reason. */
PetscErrorCode shard_petsc_start_solve(KSP ksp, shard_petsc_terms *terms);
/* Shard's monitor, for a KSP. */
bool shard_petsc_watch(void *user, int64_t iteration, double residual);
/* Gives the KSP its count, its norm and its reason. */
PetscErrorCode shard_petsc_end_solve(KSP ksp);

#endif
