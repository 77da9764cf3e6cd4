/* PETSc, as a string of its options sets it up. Assembling the matrix in the format that they ask for is not timed. */
#include "rates.h"
#include "system.h"

enum { MOST_ITERATIONS = 10000, MOST_RESUMPTIONS = 3, MOST_GAMG_LEVELS = 10 };

typedef struct {
    double deadline;
    bool late;
    void *usual; /* the context of PETSc's own test */
} stopper;

static PetscErrorCode converged_or_late(KSP solver, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                        void *context) {
    stopper *stop = context;
    must(KSPConvergedDefault(solver, iteration, norm, reason, stop->usual));
    stop->late = *reason == KSP_CONVERGED_ITERATING && bench_slowest(bench_now() - stop->deadline) > 0;
    if (stop->late) *reason = KSP_DIVERGED_ITS;
    return PETSC_SUCCESS;
}

/* PETSc wants them orthonormal. BoomerAMG finds the translations itself, and is quicker with the rotations alone. */
static void attach_modes(const linear_system *system, Mat a) {
    PetscBool rotations_only = PETSC_FALSE;
    must(PetscOptionsGetBool(NULL, NULL, "-rotations_only", &rotations_only, NULL));
    Vec basis[6];
    int count = 0;
    for (int64_t j = rotations_only ? 3 : 0; j < system->modes.cols; j++, count++) {
        double *values = NULL, overlap = 0;
        must(MatCreateVecs(system->a, &basis[count], NULL));
        must(VecGetArray(basis[count], &values));
        must(PetscArraycpy(values, (double *)system->modes.values + j * system->modes.ld, system->modes.rows));
        must(VecRestoreArray(basis[count], &values));
        for (int i = 0; i < count; i++) {
            must(VecDot(basis[count], basis[i], &overlap));
            must(VecAXPY(basis[count], -overlap, basis[i]));
        }
        must(VecNormalize(basis[count], NULL));
    }
    MatNullSpace space = NULL;
    must(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, count, basis, &space));
    must(MatSetNearNullSpace(a, space));
    must(MatNullSpaceDestroy(&space));
    for (int i = 0; i < count; i++) must(VecDestroy(&basis[i]));
}

static void declare_symmetry(const linear_system *system, Mat a) {
    if (system->kind == KIND_NONSYMMETRIC) return;
    must(MatSetOption(a, MAT_SPD, PETSC_TRUE));
    must(MatSetOption(a, MAT_SPD_ETERNAL, PETSC_TRUE));
}

/* A copy of the matrix in the format that an option names, or NULL without the option or a `usual` format. */
static Mat assemble(const linear_system *system, const char *option, const char *usual) {
    char format[32] = "";
    PetscBool given = PETSC_FALSE;
    must(PetscOptionsGetString(NULL, NULL, option, format, sizeof format, &given));
    if (!given && !usual) return NULL;
    Mat a = NULL;
    declare_symmetry(system, system->a);
    must(MatConvert(system->a, given ? format : usual, MAT_INITIAL_MATRIX, &a));
    declare_symmetry(system, a);
    if (system->kind == KIND_STRUCTURE) attach_modes(system, a);
    return a;
}

static KSP create_solver(Mat multiplied, Mat a, stopper *stop) {
    KSP solver = NULL;
    PC precond = NULL;
    must(KSPCreate(PETSC_COMM_WORLD, &solver));
    must(KSPSetOperators(solver, multiplied ? multiplied : a, a));
    must(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
    must(KSPSetTolerances(solver, BENCH_RTOL, 0, PETSC_MAX_REAL, MOST_ITERATIONS));
    must(KSPSetFromOptions(solver));
    must(KSPGetPC(solver, &precond));
    must(PCGAMGSetNlevels(precond, MOST_GAMG_LEVELS)); /* or a W-cycle takes minutes where coarsening stalls */
    must(KSPSetConvergenceTest(solver, converged_or_late, stop, NULL));
    must(KSPSetUp(solver));
    must(KSPSetUpOnBlocks(solver));
    return solver;
}

/* A method whose own residual has drifted below the true one goes on from where it stopped. */
static void iterate(const linear_system *system, KSP solver, Vec x, attempt *result) {
    KSPConvergedReason reason = KSP_CONVERGED_RTOL;
    for (int pass = 0; pass <= MOST_RESUMPTIONS && reason > 0 && (pass == 0 || result->failure); pass++) {
        PetscInt iterations = 0;
        const double start = bench_now();
        must(KSPSetInitialGuessNonzero(solver, pass > 0));
        must(KSPSolve(solver, system->b, x));
        result->solve += bench_slowest(bench_now() - start);
        must(KSPGetIterationNumber(solver, &iterations));
        must(KSPGetConvergedReason(solver, &reason));
        result->iterations += iterations;
        system_judge(system, x, result);
    }
}

attempt solve_with_petsc(const linear_system *system, const char *options, double limit) {
    must(PetscOptionsClear(NULL));
    must(PetscOptionsInsertString(NULL, options));
    Mat a = assemble(system, "-format", MATAIJ), multiplied = assemble(system, "-product_format", NULL);
    Vec x = NULL;
    stopper stop = {0};
    must(VecDuplicate(system->b, &x));
    must(VecSet(x, 1)); /* touches its pages; it is no initial guess */
    must(KSPConvergedDefaultCreate(&stop.usual));

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = bench_now();
    stop.deadline = start + limit;
    KSP solver = create_solver(multiplied, a, &stop);
    attempt result = {.setup = bench_slowest(bench_now() - start)};
    iterate(system, solver, x, &result);
    if (result.failure && stop.late) result.failure = "stopped";

    must(KSPDestroy(&solver));
    must(KSPConvergedDefaultDestroy(&stop.usual));
    must(VecDestroy(&x));
    must(MatDestroy(&multiplied));
    must(MatDestroy(&a));
    return result;
}
