/* PETSc, as a string of its options sets it up. Assembling the matrix in the format that they ask for is not timed. */
#include "rates.h"
#include "system.h"

#include <stdlib.h>

enum { MOST_ITERATIONS = 10000, MOST_RESUMPTIONS = 3, MOST_REFINEMENTS = 5, MOST_GAMG_LEVELS = 10 };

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

static void give_gradient(const linear_system *system, PC precond) {
    const shard_dense nodes = bench_folder_coordinates(&system->files);
    double *by_node = bench_alloc(3 * nodes.rows, sizeof *by_node);
    for (int64_t k = 0; k < 3 * nodes.rows; k++) by_node[k] = ((double *)nodes.values)[k % 3 * nodes.ld + k / 3];
    must(PCHYPRESetDiscreteGradient(precond, system->gradient));
    must(PCSetCoordinates(precond, 3, (PetscInt)nodes.rows, by_node));
    free(by_node);
}

static KSP create_solver(const linear_system *system, Mat multiplied, Mat a, stopper *stop) {
    KSP solver = NULL;
    PC precond = NULL;
    must(KSPCreate(PETSC_COMM_WORLD, &solver));
    must(KSPSetOperators(solver, multiplied ? multiplied : a, a));
    must(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
    must(KSPSetTolerances(solver, BENCH_RTOL, 0, PETSC_MAX_REAL, MOST_ITERATIONS));
    must(KSPSetFromOptions(solver));
    must(KSPGetPC(solver, &precond));
    must(PCGAMGSetNlevels(precond, MOST_GAMG_LEVELS)); /* or a W-cycle takes minutes where coarsening stalls */
    if (system->gradient) give_gradient(system, precond);
    if (stop) must(KSPSetConvergenceTest(solver, converged_or_late, stop, NULL));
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

static void use_options(const linear_system *system, const char *options) {
    must(PetscOptionsClear(NULL));
    must(PetscOptionsInsertString(NULL, options));
    if (system->files.kind == KIND_NONSYMMETRIC) must(PetscOptionsSetValue(NULL, "-pc_gamg_graph_symmetrize", "1"));
}

/* The first pass solves, and the others correct. */
void refine_with_petsc(linear_system *system, const char *options) {
    static const double correction_rtol = 1e-4, settled = 1e-9;
    use_options(system, options);
    Mat a = assemble(system, "-format", MATAIJ);
    KSP solver = create_solver(system, NULL, a, NULL);
    Vec residual = NULL, correction = NULL;
    must(MatCreateVecs(system->a, &correction, &residual));
    must(VecZeroEntries(system->exact));
    bool known = false;
    for (int pass = 0; pass < MOST_REFINEMENTS && !known; pass++) {
        KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
        must(MatResidual(system->a, system->b, system->exact, residual));
        must(KSPSolve(solver, residual, correction));
        must(KSPGetConvergedReason(solver, &reason));
        if (reason < 0) break;
        must(VecAXPY(system->exact, 1, correction));
        must(KSPSetTolerances(solver, correction_rtol, 0, PETSC_MAX_REAL, MOST_ITERATIONS));
        known = relative_norm(correction, system->exact) <= settled;
    }
    if (!known) must(VecDestroy(&system->exact));
    must(VecDestroy(&residual));
    must(VecDestroy(&correction));
    must(KSPDestroy(&solver));
    must(MatDestroy(&a));
}

attempt solve_with_petsc(const linear_system *system, const char *options, double limit) {
    use_options(system, options);
    Mat a = assemble(system, "-format", MATAIJ), multiplied = assemble(system, "-product_format", NULL);
    Vec x = NULL;
    stopper stop = {0};
    must(VecDuplicate(system->b, &x));
    must(VecSet(x, 1)); /* touches its pages; it is no initial guess */
    must(KSPConvergedDefaultCreate(&stop.usual));

    MPI_Barrier(MPI_COMM_WORLD);
    const double start = bench_now();
    stop.deadline = start + limit;
    KSP solver = create_solver(system, multiplied, a, &stop);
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
