/* PETSc's tolerances, tests and monitors in Shard's terms, and Shard's endings in PETSc's. */
#include "ksp.h"

#include <float.h>
#include <string.h>

typedef enum {
    BY_TOLERANCES,
    BY_COUNT,  /* nothing is tested */
    BY_PROGRAM /* a function is asked after each step */
} stopping_rule;

/* A finite difference is not quite linear, so a residual that is recomputed with it stays far above rounding. PETSc's
 * own test then goes by the estimate of GMRES, as it does for PETSc's. */
static bool has_inexact_products(KSP ksp) {
    const char *type = ((PetscObject)ksp->pc->mat)->type_name;
    return type && strcmp(type, MATMFFD) == 0;
}

static stopping_rule rule_of(KSP ksp) {
    if (ksp->converged == KSPConvergedSkip || ksp->normtype == KSP_NORM_NONE) return BY_COUNT;
#if PETSC_VERSION_GE(3, 20, 0)
    if (ksp->min_it > 0) return BY_PROGRAM;
#endif
    return ksp->converged == KSPConvergedDefault && !has_inexact_products(ksp) ? BY_TOLERANCES : BY_PROGRAM;
}

static KSPConvergedDefaultCtx variants_of(KSP ksp) {
    return rule_of(ksp) == BY_TOLERANCES ? *(KSPConvergedDefaultCtx *)ksp->cnvP : (KSPConvergedDefaultCtx){0};
}

PetscErrorCode shard_petsc_find_terms(KSP ksp, shard_petsc_terms *terms) {
    const shard_petsc_ksp *self = ksp->data;
    const stopping_rule rule = rule_of(ksp);
    const PetscReal petsc_default_rtol = (PetscReal)1e-5;
    PetscFunctionBegin;
    *terms = (shard_petsc_terms){.method = has_inexact_products(ksp) ? SHARD_METHOD_GMRES : SHARD_METHOD_AUTO,
                                 .max_iterations = ksp->max_it,
                                 .initial_guess = !ksp->guess_zero,
                                 .keep_precond = ksp->pc->reusepreconditioner,
                                 .check_error = rule == BY_TOLERANCES,
                                 .watched = rule == BY_PROGRAM || ksp->numbermonitors > 0 || ksp->res_hist};
    if (rule == BY_PROGRAM) terms->rtol = PETSC_MACHINE_EPSILON;
    if (rule == BY_TOLERANCES) {
        /* A program that chose a direct solve had no reason to set a tolerance, and expects most digits. */
        const bool wants_all = self->replaces_direct_solve && ksp->rtol == petsc_default_rtol;
        terms->rtol = wants_all ? fmin(ksp->rtol, pow(PETSC_MACHINE_EPSILON, 0.75)) : ksp->rtol;
        terms->atol = fmin(fmax(ksp->abstol, DBL_MIN), DBL_MAX); /* two zeros would mean BY_COUNT */
    }
    PetscCall(shard_petsc_any(shard_petsc_comm(ksp), &terms->watched)); /* one rank alone may print */
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Shard forms x only at the end, so this monitor sees only the first step and the last. */
static bool needs_iterate(KSP ksp, PetscInt monitor) {
    return (void (*)(void))ksp->monitor[monitor] == (void (*)(void))KSPMonitorTrueResidual;
}

static PetscErrorCode call_monitors(KSP ksp, bool those_that_need_iterate) {
    PetscFunctionBegin;
    for (PetscInt i = 0; i < ksp->numbermonitors; i++)
        if (needs_iterate(ksp, i) == those_that_need_iterate)
            PetscCall(ksp->monitor[i](ksp, ksp->its, ksp->rnorm, ksp->monitorcontext[i]));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode report_step(KSP ksp, int64_t iteration, double norm) {
    PetscFunctionBegin;
    ksp->its = (PetscInt)iteration;
    ksp->rnorm = (PetscReal)norm;
    PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
    PetscCall(call_monitors(ksp, false));
    if (rule_of(ksp) == BY_PROGRAM) PetscCall(ksp->converged(ksp, ksp->its, ksp->rnorm, &ksp->reason, ksp->cnvP));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_start_solve(KSP ksp, shard_petsc_terms *terms) {
    shard_petsc_ksp *self = ksp->data;
    const KSPConvergedDefaultCtx variants = variants_of(ksp);
    const bool is_relative_to_guess = terms->initial_guess && (variants.initialrtol || variants.mininitialrtol);
    PetscFunctionBegin;
    ksp->its = 0;
    PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &self->b_norm));
    PetscReal first = self->b_norm;
    if (terms->initial_guess && (terms->watched || is_relative_to_guess)) {
        Vec residual = NULL;
        PetscCall(KSPBuildResidual(ksp, NULL, NULL, &residual));
        PetscCall(VecNorm(residual, NORM_2, &first));
        PetscCall(VecDestroy(&residual));
    }
    if (is_relative_to_guess && self->b_norm > 0 && isfinite(first)) {
        const double share = first / self->b_norm;
        terms->rtol = fmin(terms->rtol * (variants.mininitialrtol ? fmin(share, 1) : share), fmax(terms->rtol, 0.5));
    }
    PetscCall(report_step(ksp, 0, first));
    PetscCall(call_monitors(ksp, true));
    PetscFunctionReturn(PETSC_SUCCESS);
}

bool shard_petsc_watch(void *user, int64_t iteration, double residual) {
    KSP ksp = user;
    shard_petsc_ksp *self = ksp->data;
    if (!self->callback_error) self->callback_error = report_step(ksp, iteration, residual * self->b_norm);
    return self->callback_error || ksp->reason != KSP_CONVERGED_ITERATING;
}

/* PETSc's methods meet any tolerance, by a residual that they update and never recompute. So a program may ask for less
 * than rounding allows, and expect success if x is good. */
static bool is_good_at_limit(const shard_solver_result *result) {
    const double half_the_digits = sqrt(PETSC_MACHINE_EPSILON);
    return result->residual <= half_the_digits || result->estimated_error <= sqrt(half_the_digits);
}

static KSPConvergedReason reason_for(KSP ksp, const shard_solver_result *result) {
    const bool counts = rule_of(ksp) == BY_COUNT;
    switch (result->reason) {
    case SHARD_STOP_CONVERGED:
        return counts ? KSP_CONVERGED_ITS : ksp->rnorm < ksp->abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
    case SHARD_STOP_MAX_ITERATIONS: return counts || variants_of(ksp).convmaxits ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
    case SHARD_STOP_ACCURACY_LIMIT:
        return is_good_at_limit(result) ? KSP_CONVERGED_HAPPY_BREAKDOWN : KSP_DIVERGED_BREAKDOWN;
    case SHARD_STOP_SINGULAR: return KSP_DIVERGED_NULL;
    case SHARD_STOP_NONFINITE: return KSP_DIVERGED_NANORINF;
    default: return KSP_DIVERGED_BREAKDOWN;
    }
}

PetscErrorCode shard_petsc_end_solve(KSP ksp) {
    const shard_petsc_ksp *self = ksp->data;
    PetscFunctionBegin;
    ksp->its = (PetscInt)self->result.iterations;
    ksp->rnorm = (PetscReal)(self->result.residual * self->b_norm);
    if (ksp->its > 0) PetscCall(call_monitors(ksp, true));
    if (ksp->reason == KSP_CONVERGED_ITERATING) ksp->reason = reason_for(ksp, &self->result);
    PetscFunctionReturn(PETSC_SUCCESS);
}
