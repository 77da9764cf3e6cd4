#include "fixture.h"

#include <stdlib.h>

static char first_message[2048];
static const char *backend;

static PetscErrorCode note_error(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                 PetscErrorType type, const char *message, void *user) {
    (void)comm, (void)line, (void)file, (void)user;
    if (type == PETSC_ERROR_INITIAL) snprintf(first_message, sizeof first_message, "%s: %s", function, message);
    return code;
}

const char *last_petsc_error(void) { return first_message; }

static int stop_petsc(MPI_Comm comm, int key, void *value, void *user) {
    (void)comm, (void)key, (void)value, (void)user;
    return PetscOptionsClear(NULL) || PetscFinalize();
}

/* PETSc does not register all its types a second time, so it runs until MPI_Finalize() frees MPI_COMM_SELF. */
void start_petsc(const test_env *env) {
    static char *words[] = {"test_petsc", "-dll_append", PLUGIN, "-malloc_debug", NULL}, **list = words;
    int count = COUNT(words) - 1, key = 0;
    backend = env->gpu ? "gpu" : "cpu";
    if (PetscInitializeCalled) return;
    PETSC(PetscInitialize(&count, &list, NULL, NULL));
    PETSC(PetscPushErrorHandler(note_error, NULL));
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_petsc, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void destroy(void *object) { PETSC(PetscObjectDestroy((PetscObject *)&object)); }

void *kept(void *object) {
    test_defer(destroy, object);
    return object;
}

void set_options(const char *options) {
    PETSC(PetscOptionsClear(NULL));
    PETSC(PetscOptionsSetValue(NULL, "-shard_backend", backend));
    PETSC(PetscOptionsInsertString(NULL, options));
}

KSP solver_for(Mat a, const char *options) {
    KSP ksp = NULL;
    test_describe("%s", options);
    set_options(options);
    PETSC(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PETSC(KSPSetOperators(ksp, a, a));
    PETSC(KSPSetTolerances(ksp, 1e-9, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PETSC(KSPSetFromOptions(ksp));
    return kept(ksp);
}

known_system system_of(Mat a) {
    known_system system = {.a = a};
    PetscInt first = 0, end = 0;
    PetscScalar *values = NULL;
    PETSC(MatCreateVecs(a, &system.x, &system.b));
    PETSC(VecDuplicate(system.x, &system.exact));
    kept(system.x), kept(system.b), kept(system.exact);
    PETSC(VecGetOwnershipRange(system.exact, &first, &end));
    PETSC(VecGetArray(system.exact, &values));
    for (PetscInt i = first; i < end; i++) values[i - first] = 1 + sin(0.37 * (double)i);
    PETSC(VecRestoreArray(system.exact, &values));
    renew_rhs(&system);
    return system;
}

void renew_rhs(const known_system *system) { PETSC(MatMult(system->a, system->exact, system->b)); }

double norm_of(Vec v) {
    PetscReal norm = 0;
    PETSC(VecNorm(v, NORM_2, &norm));
    return norm;
}

double error_of(const known_system *system) {
    Vec difference = NULL;
    PETSC(VecDuplicate(system->x, &difference));
    PETSC(VecWAXPY(difference, -1, system->exact, system->x));
    return norm_of(kept(difference)) / norm_of(system->exact);
}

double residual_of(const known_system *system) {
    Vec residual = NULL;
    PETSC(VecDuplicate(system->b, &residual));
    PETSC(MatResidual(system->a, system->b, system->x, residual));
    return norm_of(kept(residual));
}

KSPConvergedReason reason_of(KSP ksp) {
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    PETSC(KSPGetConvergedReason(ksp, &reason));
    return reason;
}

PetscInt steps_of(KSP ksp) {
    PetscInt steps = 0;
    PETSC(KSPGetIterationNumber(ksp, &steps));
    return steps;
}

void expect_solved(const char *name, KSP ksp, const known_system *system) {
    renew_rhs(system);
    PETSC(KSPSolve(ksp, system->b, system->x));
    EXPECT_EQ(name, reason_of(ksp), KSP_CONVERGED_RTOL);
    EXPECT_NEAR(name, error_of(system), 0, 1e-5);
}

bool view_has(KSP ksp, const char *text) {
    char *printed = NULL;
    size_t length = 0;
    PetscViewer viewer = NULL;
    FILE *file = open_memstream(&printed, &length);
    PETSC(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
    PETSC(KSPView(ksp, viewer));
    PETSC(PetscViewerDestroy(&viewer));
    fclose(file);
    int found = strstr(printed, text) != NULL;
    free(printed);
    MPI_Bcast(&found, 1, MPI_INT, 0, PETSC_COMM_WORLD);
    return found;
}
