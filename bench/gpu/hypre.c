/* hypre's BoomerAMG, or AMS for edge elements, under a Krylov method. Matrices are assembled on the host and then
 * moved, since assembly on the GPU would set the peak of memory. */
#include "side.h"

#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(HYPRE_BigInt) == sizeof(int32_t) && sizeof(HYPRE_Complex) == sizeof(double),
               "hypre must have 32-bit integers and real doubles");

enum { PMIS = 8, L1_JACOBI = 18, TWO_STAGE_EXTENDED_E = 7, MOST_WEIGHTS = 4, COARSEST_ROWS = 64, RESTART = 30 };

/* The numbers of interpolations, relaxations and cycles are hypre's own. */
enum { STRENGTH, AGGRESSIVE_LEVELS, INTERPOLATION, RELAXATION, CYCLE, KRYLOV, SETTINGS };
static const char *const names[SETTINGS] = {
    "strength=", "aggressive-levels=", "interpolation=", "relaxation=", "cycle=", "krylov="};
static const char *settings[SETTINGS] = {"0.25", "0", "6", "18", "1", "PCG"};

typedef HYPRE_Int system_call(HYPRE_Solver, HYPRE_ParCSRMatrix, HYPRE_ParVector, HYPRE_ParVector);

typedef struct {
    const char *name;
    HYPRE_Int (*create)(MPI_Comm, HYPRE_Solver *), (*destroy)(HYPRE_Solver);
    HYPRE_Int (*set_tolerance)(HYPRE_Solver, HYPRE_Real), (*set_most_steps)(HYPRE_Solver, HYPRE_Int);
    HYPRE_Int (*set_precond)(HYPRE_Solver, system_call *, system_call *, HYPRE_Solver);
    system_call *set_up, *solve;
    HYPRE_Int (*get_steps)(HYPRE_Solver, HYPRE_Int *);
} krylov_method;

#define CALLS(name)                                                                                                    \
    HYPRE_ParCSR##name##Create, HYPRE_ParCSR##name##Destroy, HYPRE_ParCSR##name##SetTol,                               \
        HYPRE_ParCSR##name##SetMaxIter, HYPRE_ParCSR##name##SetPrecond, HYPRE_ParCSR##name##Setup,                     \
        HYPRE_ParCSR##name##Solve, HYPRE_ParCSR##name##GetNumIterations
static const krylov_method methods[] = {{"PCG", CALLS(PCG)}, {"BiCGSTAB", CALLS(BiCGSTAB)}, {"GMRES", CALLS(GMRES)}};

enum { A, GRADIENT, MATRICES };
enum { B, X, NODES_X, NODES_Y, NODES_Z, VECTORS };

static const task *given;
static const krylov_method *method;
static HYPRE_BigInt *numbers; /* 0, 1, 2 and so on */
static HYPRE_IJMatrix matrices[MATRICES];
static HYPRE_IJVector vectors[VECTORS];
static HYPRE_Solver krylov, precond;

/* hypre's errors stick, so one look after several calls sees them all. Some are only warnings, and the residual judges.
 */
static void check(const char *what) {
    if (HYPRE_GetError()) fprintf(stderr, "hypre reported error %d in %s\n", HYPRE_GetError(), what);
    HYPRE_ClearAllErrors();
}

static int whole(int setting) { return (int)strtol(settings[setting], NULL, 10); }

void side_start(const task *asked) {
    given = asked;
    for (char **setting = asked->settings; *setting; setting++) {
        int which = 0;
        while (which < SETTINGS && strncmp(*setting, names[which], strlen(names[which])) != 0) which++;
        if (which == SETTINGS) bench_die("'%s' is no setting of hypre's side", *setting);
        settings[which] = *setting + strlen(names[which]);
    }
    for (size_t i = 0; i < COUNT(methods); i++)
        if (strcmp(methods[i].name, settings[KRYLOV]) == 0) method = &methods[i];
    if (!method) bench_die("krylov must be PCG, BiCGSTAB or GMRES");
    const int64_t count = asked->system.a.rows + asked->system.coordinates.rows;
    numbers = bench_alloc(count, sizeof *numbers);
    for (HYPRE_BigInt i = 0; i < count; i++) numbers[i] = i;
    HYPRE_Initialize();
    HYPRE_SetMemoryLocation(HYPRE_MEMORY_DEVICE);
    HYPRE_SetExecutionPolicy(HYPRE_EXEC_DEVICE);
    HYPRE_SetSpGemmUseVendor(0); /* its own products are the quicker */
    check("starting");
}

void side_stop(void) {
    free(numbers);
    HYPRE_Finalize();
}

static void load_matrix(int which, const bench_csr *host, int64_t cols) {
    HYPRE_Int *lengths = bench_alloc(host->rows, sizeof *lengths), *none = bench_alloc(host->rows, sizeof *none);
    for (int32_t i = 0; i < host->rows; i++) lengths[i] = bench_row_length(host, i);
    HYPRE_IJMatrixCreate(MPI_COMM_WORLD, 0, host->rows - 1, 0, (HYPRE_BigInt)cols - 1, &matrices[which]);
    HYPRE_IJMatrixSetObjectType(matrices[which], HYPRE_PARCSR);
    HYPRE_IJMatrixSetDiagOffdSizes(matrices[which], lengths, none);
    HYPRE_IJMatrixInitialize_v2(matrices[which], HYPRE_MEMORY_HOST);
    HYPRE_IJMatrixSetValues(matrices[which], host->rows, lengths, numbers, host->columns, host->values);
    HYPRE_IJMatrixAssemble(matrices[which]);
    HYPRE_IJMatrixMigrate(matrices[which], HYPRE_MEMORY_DEVICE);
    free(lengths);
    free(none);
}

static void load_vector(int which, shard_dense host, int column) {
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, 0, (HYPRE_BigInt)host.rows - 1, &vectors[which]);
    HYPRE_IJVectorSetObjectType(vectors[which], HYPRE_PARCSR);
    HYPRE_IJVectorInitialize_v2(vectors[which], HYPRE_MEMORY_HOST);
    HYPRE_IJVectorSetValues(vectors[which], (HYPRE_Int)host.rows, numbers, (double *)host.values + column * host.ld);
    HYPRE_IJVectorAssemble(vectors[which]);
    HYPRE_IJVectorMigrate(vectors[which], HYPRE_MEMORY_DEVICE);
}

static HYPRE_ParCSRMatrix matrix(int which) {
    void *object = NULL;
    HYPRE_IJMatrixGetObject(matrices[which], &object);
    return object;
}

static HYPRE_ParVector vector(int which) {
    void *object = NULL;
    HYPRE_IJVectorGetObject(vectors[which], &object);
    return object;
}

static bool has_edges(void) { return given->system.kind == KIND_EDGES; }

void side_load(void) {
    const bench_folder *system = &given->system;
    load_matrix(A, &system->a, system->a.rows);
    load_vector(B, system->b, 0);
    load_vector(X, system->b, 0);
    if (has_edges()) load_matrix(GRADIENT, &system->gradient, system->coordinates.rows);
    for (int axis = 0; has_edges() && axis < 3; axis++) load_vector(NODES_X + axis, system->coordinates, axis);
    check("assembly");
}

static void choose_boomeramg(void) {
    HYPRE_BoomerAMGCreate(&precond);
    HYPRE_BoomerAMGSetTol(precond, 0);
    HYPRE_BoomerAMGSetMaxIter(precond, 1);
    HYPRE_BoomerAMGSetCoarsenType(precond, PMIS);
    HYPRE_BoomerAMGSetStrongThreshold(precond, strtod(settings[STRENGTH], NULL));
    HYPRE_BoomerAMGSetMaxCoarseSize(precond, COARSEST_ROWS);
    HYPRE_BoomerAMGSetInterpType(precond, whole(INTERPOLATION));
    HYPRE_BoomerAMGSetPMaxElmts(precond, MOST_WEIGHTS);
    HYPRE_BoomerAMGSetAggNumLevels(precond, whole(AGGRESSIVE_LEVELS));
    HYPRE_BoomerAMGSetAggInterpType(precond, TWO_STAGE_EXTENDED_E);
    HYPRE_BoomerAMGSetAggPMaxElmts(precond, MOST_WEIGHTS);
    HYPRE_BoomerAMGSetAggP12MaxElmts(precond, MOST_WEIGHTS);
    HYPRE_BoomerAMGSetRelaxType(precond, whole(RELAXATION)); /* the coarsest level is eliminated */
    HYPRE_BoomerAMGSetRelaxOrder(precond, 0);
    HYPRE_BoomerAMGSetKeepTranspose(precond, 1);
    HYPRE_BoomerAMGSetModuleRAP2(precond, 1);
    HYPRE_BoomerAMGSetNumFunctions(precond, given->system.kind == KIND_STRUCTURE ? 3 : 1);
    HYPRE_BoomerAMGSetFilterFunctions(precond, given->system.kind == KIND_STRUCTURE);
    method->set_precond(krylov, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, precond);
}

/* The nodal matrices may be singular, so their coarsest levels are only smoothed. */
static void choose_ams(void) {
    enum { EDGE_L1_JACOBI = 1 };
    const double strength = strtod(settings[STRENGTH], NULL);
    const int aggressive = whole(AGGRESSIVE_LEVELS), relaxation = whole(RELAXATION), weights = whole(INTERPOLATION);
    HYPRE_AMSCreate(&precond);
    HYPRE_AMSSetTol(precond, 0);
    HYPRE_AMSSetMaxIter(precond, 1);
    HYPRE_AMSSetPrintLevel(precond, 0);
    HYPRE_AMSSetCycleType(precond, whole(CYCLE));
    HYPRE_AMSSetDiscreteGradient(precond, matrix(GRADIENT));
    HYPRE_AMSSetCoordinateVectors(precond, vector(NODES_X), vector(NODES_Y), vector(NODES_Z));
    HYPRE_AMSSetSmoothingOptions(precond, EDGE_L1_JACOBI, 1, 1, 1);
    HYPRE_AMSSetAlphaAMGOptions(precond, PMIS, aggressive, relaxation, strength, weights, MOST_WEIGHTS);
    HYPRE_AMSSetBetaAMGOptions(precond, PMIS, aggressive, relaxation, strength, weights, MOST_WEIGHTS);
    HYPRE_AMSSetAlphaAMGCoarseRelaxType(precond, L1_JACOBI);
    HYPRE_AMSSetBetaAMGCoarseRelaxType(precond, L1_JACOBI);
    method->set_precond(krylov, HYPRE_AMSSolve, HYPRE_AMSSetup, precond);
}

void side_set_up(void) {
    method->create(MPI_COMM_WORLD, &krylov);
    method->set_tolerance(krylov, given->rtol);
    method->set_most_steps(krylov, MOST_PEER_STEPS);
    if (method->solve == HYPRE_ParCSRPCGSolve) HYPRE_ParCSRPCGSetTwoNorm(krylov, 1);
    if (method->solve == HYPRE_ParCSRGMRESSolve) HYPRE_ParCSRGMRESSetKDim(krylov, RESTART);
    if (has_edges()) choose_ams();
    else choose_boomeramg();
    method->set_up(krylov, matrix(A), vector(B), vector(X));
    check("the set-up");
}

int64_t side_solve(void) {
    HYPRE_Int steps = 0;
    HYPRE_ParVectorSetConstantValues(vector(X), 0);
    method->solve(krylov, matrix(A), vector(B), vector(X));
    method->get_steps(krylov, &steps);
    check("the solve");
    return steps;
}

void side_unload(double *x) {
    method->destroy(krylov);
    if (has_edges()) HYPRE_AMSDestroy(precond);
    else HYPRE_BoomerAMGDestroy(precond);
    HYPRE_IJVectorMigrate(vectors[X], HYPRE_MEMORY_HOST);
    HYPRE_IJVectorGetValues(vectors[X], given->system.a.rows, numbers, x);
    for (int i = 0; i < (has_edges() ? MATRICES : GRADIENT); i++) HYPRE_IJMatrixDestroy(matrices[i]);
    for (int i = 0; i < (has_edges() ? VECTORS : NODES_X); i++) HYPRE_IJVectorDestroy(vectors[i]);
    check("the clean-up");
}
