/* PETSc, in whichever of its ways of taking a CSR matrix is the fastest for the work. */
#include "contender.h"

#include <petscksp.h>
#include <stdlib.h>
#include <string.h>

#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
#error "This comparison needs a PETSc for real doubles"
#endif

/* PETSc has printed the cause by now. */
static void must(PetscErrorCode code) {
    if (code != PETSC_SUCCESS) bench_die("PETSc failed");
}

const char *bench_petsc_start(void) {
    must(PetscInitializeNoArguments());
    static char description[32];
    snprintf(description, sizeof description, "PETSc %d.%d", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
    return description;
}

void bench_petsc_stop(void) { must(PetscFinalize()); }

typedef struct {
    const bench_operation *operation;
    int variant;
    size_t vector_bytes;
    Mat assembled, multiplied; /* the second is made by the first run, and may be the first */
    Vec in, out;
    KSP solver;
    PC precond; /* the solver's */
} petsc_state;

static PetscInt *as_petsc_ints(const int32_t *ints, int64_t count) {
    PetscInt *copy = bench_alloc(count, sizeof *copy);
    for (int64_t i = 0; i < count; i++) copy[i] = ints[i];
    return copy;
}

static void *create(const bench_problem *problem, const bench_operation *operation, int variant, const double *in) {
    const bench_csr *a = &problem->local;
    petsc_state *state = bench_alloc(1, sizeof *state);
    *state = (petsc_state){.operation = operation, .variant = variant, .vector_bytes = (size_t)a->rows * sizeof *in};
    must(PetscOptionsSetValue(NULL, "-mat_no_inode", variant == AIJ_WITHOUT_INODES ? "true" : "false"));
    PetscInt *offsets = as_petsc_ints(a->offsets, a->rows + 1), *columns = as_petsc_ints(a->columns, bench_entries(a));
    must(MatCreate(PETSC_COMM_WORLD, &state->assembled));
    must(MatSetSizes(state->assembled, a->rows, a->rows, PETSC_DETERMINE, PETSC_DETERMINE));
    must(MatSetType(state->assembled, MATAIJ));
    must(MatSeqAIJSetPreallocationCSR(state->assembled, offsets, columns, a->values));
    must(MatMPIAIJSetPreallocationCSR(state->assembled, offsets, columns, a->values));
    if (problem->whole.suits_cg) must(MatSetOption(state->assembled, MAT_SPD, PETSC_TRUE));
    free(offsets);
    free(columns);
    must(MatCreateVecs(state->assembled, &state->in, &state->out));
    double *values = NULL;
    must(VecGetArray(state->in, &values));
    memcpy(values, in, state->vector_bytes);
    must(VecRestoreArray(state->in, &values));
    must(VecCopy(state->in, state->out));
    return state;
}

static void choose_method(petsc_state *state) {
    const bench_operation *operation = state->operation;
    const bool steps = operation->task == TASK_STEPS;
    if (strcmp(operation->method, "cg") == 0) {
        must(KSPSetType(state->solver, KSPCG));
        /* The natural norm costs nothing, but does not measure the residual that a solve must reach. */
        must(KSPSetNormType(state->solver, steps ? KSP_NORM_NATURAL : KSP_NORM_UNPRECONDITIONED));
    } else {
        must(KSPSetType(state->solver, strcmp(operation->method, "gmres") == 0 ? KSPGMRES : KSPBCGS));
        must(KSPGMRESSetRestart(state->solver, BENCH_STEPS));
        must(KSPSetPCSide(state->solver, PC_RIGHT));
    }
    must(KSPSetTolerances(state->solver, steps ? 0 : BENCH_RTOL, 0, PETSC_MAX_REAL, steps ? BENCH_STEPS : 10000));
}

static void set_up(petsc_state *state) {
    const bench_operation *operation = state->operation;
    if (state->variant == SLICED_ELL && !bench_is_sweep(operation->task)) {
        must(MatConvert(state->assembled, MATSELL, MAT_INITIAL_MATRIX, &state->multiplied));
    } else {
        must(PetscObjectReference((PetscObject)state->assembled));
        state->multiplied = state->assembled;
    }
    if (bench_is_spmv(operation->task)) return;
    must(KSPCreate(PETSC_COMM_WORLD, &state->solver));
    must(KSPSetOperators(state->solver, state->multiplied, state->assembled));
    if (operation->method) choose_method(state);
    must(KSPGetPC(state->solver, &state->precond));
    const bool jacobi = strcmp(operation->precond, "jacobi") == 0;
    must(PCSetType(state->precond, jacobi ? PCJACOBI : PCBJACOBI));
    must(PCSetUp(state->precond));
    if (jacobi) return;
    KSP *blocks = NULL;
    PC factor = NULL;
    must(PCBJacobiGetSubKSP(state->precond, NULL, NULL, &blocks));
    must(KSPGetPC(blocks[0], &factor));
    must(PCSetType(factor, strcmp(operation->precond, "ic0") == 0 ? PCICC : PCILU));
    must(PCSetUpOnBlocks(state->precond));
}

static int64_t run(void *argument) {
    petsc_state *state = argument;
    PetscInt steps = 1;
    if (!state->multiplied) set_up(state);
    if (state->operation->task == TASK_SPMV) {
        must(MatMult(state->multiplied, state->in, state->out));
    } else if (state->operation->task == TASK_TRANSPOSED) {
        must(MatMultTranspose(state->multiplied, state->in, state->out));
    } else if (bench_is_sweep(state->operation->task)) {
        must(PCApply(state->precond, state->in, state->out));
    } else {
        must(KSPSolve(state->solver, state->in, state->out));
        must(KSPGetIterationNumber(state->solver, &steps));
    }
    return steps;
}

static void finish(void *argument, double *out) {
    petsc_state *state = argument;
    const double *values = NULL;
    must(VecGetArrayRead(state->out, &values));
    memcpy(out, values, state->vector_bytes);
    must(VecRestoreArrayRead(state->out, &values));
    must(KSPDestroy(&state->solver));
    must(MatDestroy(&state->multiplied));
    must(MatDestroy(&state->assembled));
    must(VecDestroy(&state->in));
    must(VecDestroy(&state->out));
    free(state);
}

const bench_contender bench_petsc = {create, run, finish};
