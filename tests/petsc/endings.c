/* Tolerances, guesses, monitors and tests, and the reason that a solve gives. */
#include "fixture.h"

#define SHARD "-ksp_type shard "
#define SLOW SHARD "-shard_precond jacobi "

TEST(endings_become_reasons) {
    static const struct {
        const char *options;
        KSPConvergedReason reason;
        int steps;                       /* -1 for any number */
        double least_norm, largest_norm; /* of the residual, where b's is 1 */
    } cases[] = {
        {SLOW "-ksp_rtol 1e-4", KSP_CONVERGED_RTOL, -1, 1e-7, 1e-4},
        {SLOW "-ksp_rtol 1e-4 -shard_rtol 1e-11", KSP_CONVERGED_RTOL, -1, 0, 1e-11},
        {SLOW "-ksp_rtol 1e-4 -ksp_pc_side right -ksp_norm_type natural", KSP_CONVERGED_RTOL, -1, 1e-7, 1e-4},
        {SLOW "-ksp_atol 1e-2", KSP_CONVERGED_ATOL, -1, 1e-4, 1e-2},
        {SLOW "-ksp_max_it 3", KSP_DIVERGED_ITS, 3, 1e-3, 1},
        {SLOW "-ksp_max_it 3 -ksp_converged_maxits", KSP_CONVERGED_ITS, 3, 1e-3, 1},
        {SLOW "-ksp_max_it 7 -ksp_rtol 0.9 -ksp_norm_type none", KSP_CONVERGED_ITS, 7, 1e-4, 1},
        {SLOW "-ksp_max_it 7 -ksp_rtol 0.9 -ksp_convergence_test skip", KSP_CONVERGED_ITS, 7, 1e-4, 1},
        {SHARD "-ksp_norm_type none", KSP_CONVERGED_ITS, -1, 0, 1e-14},
        {SHARD "-ksp_rtol 1e-20", KSP_CONVERGED_HAPPY_BREAKDOWN, -1, 0, 1e-14},
        {SHARD "-ksp_rtol 0 -ksp_atol 0", KSP_CONVERGED_HAPPY_BREAKDOWN, -1, 0, 1e-14},
        {SLOW "-ksp_rtol 1e-5 -pc_type lu", KSP_CONVERGED_RTOL, -1, 0, 1e-11},
#if PETSC_VERSION_GE(3, 20, 0)
        {SLOW "-ksp_rtol 0.9 -ksp_min_it 5", KSP_CONVERGED_RTOL, 5, 1e-4, 1},
#endif
    };
    start_petsc(env);
    const known_system system = system_of(diffusion(2 * SMALL, 0));
    PETSC(VecNormalize(system.b, NULL));
    for (size_t i = 0; i < COUNT(cases); i++) {
        KSP ksp = solver_for(system.a, cases[i].options);
        PetscReal reported = 0;
        PETSC(KSPSolve(ksp, system.b, system.x));
        PETSC(KSPGetResidualNorm(ksp, &reported));
        const double residual = residual_of(&system);
        EXPECT_EQ("reason", reason_of(ksp), cases[i].reason);
        EXPECT("steps", cases[i].steps < 0 || steps_of(ksp) == cases[i].steps);
        EXPECT("residual", residual >= cases[i].least_norm && residual <= cases[i].largest_norm);
        EXPECT_NEAR("reported norm", reported, residual, 1e-14);
    }
}

TEST(bad_systems_are_endings_and_spoil_nothing) {
    start_petsc(env);
    const known_system system = system_of(floating_diffusion(SMALL));
    KSP ksp = solver_for(system.a, SHARD);
    PETSC(VecSet(system.b, 1));
    PETSC(KSPSolve(ksp, system.b, system.x));
    EXPECT_EQ("no x fits", reason_of(ksp), KSP_DIVERGED_NULL);
    PETSC(MatShift(system.a, 1));
    PETSC(VecSet(system.b, INFINITY));
    PETSC(KSPSolve(ksp, system.b, system.x));
    EXPECT_EQ("not finite", reason_of(ksp), KSP_DIVERGED_NANORINF);
    expect_solved("afterwards", ksp, &system);

    ksp = solver_for(system.a, SHARD "-shard_precond amg");
    PETSC(MatShift(system.a, -5));
    PETSC(KSPSolve(ksp, system.b, system.x));
    EXPECT_EQ("zeros on the diagonal", reason_of(ksp), KSP_DIVERGED_PC_FAILED);
    PETSC(MatShift(system.a, 5));
    expect_solved("without them", ksp, &system);
}

TEST(the_guess_is_used_only_if_it_is_declared) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 1));
    KSP ksp = solver_for(system.a, SHARD);
    PETSC(VecCopy(system.exact, system.x));
    expect_solved("undeclared", ksp, &system);
    EXPECT("undeclared", steps_of(ksp) > 0);
    PETSC(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
    PETSC(VecCopy(system.exact, system.x));
    expect_solved("declared", ksp, &system);
    EXPECT_EQ("declared", steps_of(ksp), 0);

    ksp =
        solver_for(system.a, SLOW "-ksp_rtol 1e-3 -ksp_initial_guess_nonzero -ksp_converged_use_initial_residual_norm");
    PETSC(VecShift(system.x, 1e-6));
    const double first = residual_of(&system);
    expect_solved("relative to the guess", ksp, &system);
    EXPECT("relative to the guess", residual_of(&system) <= 1e-3 * first);
}

typedef struct {
    PetscInt calls;
    PetscReal first, last;
} sightings;

static PetscErrorCode watch(KSP ksp, PetscInt step, PetscReal norm, void *user) {
    sightings *seen = user;
    EXPECT_EQ("steps come in order", step, seen->calls++);
    EXPECT_EQ("the KSP knows the step", steps_of(ksp), step);
    *(step == 0 ? &seen->first : &seen->last) = norm;
    return 0;
}

TEST(monitors_see_every_step_even_on_one_rank) {
    start_petsc(env);
    const known_system system = system_of(diffusion(2 * SMALL, 0));
    KSP ksp = solver_for(system.a, SHARD "-ksp_initial_guess_nonzero -ksp_monitor_true_residual :/dev/null");
    sightings seen = {0};
    PetscInt logged = 0;
    if (PetscGlobalRank == 0) PETSC(KSPMonitorSet(ksp, watch, &seen, NULL));
    PETSC(KSPSetResidualHistory(ksp, NULL, 100, PETSC_TRUE));
    PETSC(VecSet(system.x, 3));
    const double first = residual_of(&system);
    expect_solved("watched", ksp, &system);
    const double last = residual_of(&system);
    PETSC(KSPGetResidualHistory(ksp, NULL, &logged));
    EXPECT_EQ("history", logged, steps_of(ksp) + 1);
    if (PetscGlobalRank > 0) return;
    EXPECT_EQ("calls", seen.calls, logged);
    EXPECT_NEAR("first norm", seen.first, first, 1e-12 * first);
    EXPECT_NEAR("last norm", seen.last, last, 1e-3 * last);
}

static PetscErrorCode stop_at_step(KSP ksp, PetscInt step, PetscReal norm, KSPConvergedReason *reason, void *user) {
    (void)ksp, (void)norm;
    *reason = step == *(PetscInt *)user ? KSP_CONVERGED_STEP_LENGTH : KSP_CONVERGED_ITERATING;
    return 0;
}

static PetscErrorCode ask_for_x(KSP ksp, PetscInt step, PetscReal norm, void *user) {
    (void)step, (void)norm;
    return KSPBuildSolution(ksp, user, NULL);
}

TEST(the_programs_test_alone_ends_a_solve) {
    start_petsc(env);
    const known_system system = system_of(diffusion(2 * SMALL, 0));
    KSP ksp = solver_for(system.a, SLOW "-ksp_rtol 0.9");
    PetscInt last = 0;
    PETSC(KSPSetConvergenceTest(ksp, stop_at_step, &last, NULL));
    for (; last <= 20; last += 20) {
        PETSC(KSPSolve(ksp, system.b, system.x));
        EXPECT_EQ("reason", reason_of(ksp), KSP_CONVERGED_STEP_LENGTH);
        EXPECT_EQ("steps", steps_of(ksp), last);
    }
    EXPECT("x has moved", error_of(&system) < 0.1);
    PETSC(KSPMonitorSet(ksp, ask_for_x, system.exact, NULL));
    EXPECT_PETSC_ERROR(KSPSolve(ksp, system.b, system.x), "only at the end");
    PETSC(VecLockReadPop(system.b));
}

/* Its derivative at 0 is the matrix. */
static PetscErrorCode curved(void *user, Vec u, Vec f) {
    PETSC(VecPointwiseMult(f, u, u));
    PETSC(VecScale(f, 1e4));
    return MatMultAdd(user, u, f, f);
}

TEST(finite_differences_do_not_stop_convergence) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 1));
    Mat differences = NULL;
    Vec origin = NULL;
    PetscInt rows = 0;
    PETSC(VecGetLocalSize(system.b, &rows));
    PETSC(VecDuplicate(system.b, &origin));
    PETSC(VecSet(kept(origin), 0));
    PETSC(MatCreateMFFD(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, &differences));
    PETSC(MatMFFDSetFunction(kept(differences), curved, system.a));
    PETSC(MatMFFDSetBase(differences, origin, NULL));
    KSP ksp = solver_for(system.a, SHARD "-ksp_rtol 1e-7");
    PETSC(KSPSetOperators(ksp, differences, system.a));
    PETSC(KSPSolve(ksp, system.b, system.x));
    EXPECT_EQ("reason", reason_of(ksp), KSP_CONVERGED_RTOL);
    EXPECT_NEAR("error", error_of(&system), 0, 1e-3);
}
