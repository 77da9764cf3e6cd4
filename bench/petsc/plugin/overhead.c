/* What a further solve costs through KSPSolve(), beside the same solve from C.
 * Usage: shard-bench-plugin [PROBLEM]... */
#include <petscksp.h>
#include <shard/dist.h>

#define ShardCall(call) PetscCheck((call) == SHARD_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", shard_last_error())

static const shard_type scalar_type = sizeof(PetscReal) == 8 ? (PetscDefined(USE_COMPLEX) ? SHARD_C64 : SHARD_F64)
                                                             : (PetscDefined(USE_COMPLEX) ? SHARD_C32 : SHARD_F32);

/* Both sides get the same rows, and no hints. */
static PetscErrorCode make_sides(const char *problem, Mat *a, shard_solver **solver) {
    shard_comm *comm = NULL;
    shard_dist_matrix *generated = NULL;
    shard_dist_matrix_info info;
    int64_t *offsets = NULL, *columns = NULL;
    PetscInt *petsc_offsets = NULL, *petsc_columns = NULL;
    PetscScalar *values = NULL;
    PetscFunctionBeginUser;
    ShardCall(shard_comm_create(NULL, PETSC_COMM_WORLD, NULL, &comm));
    ShardCall(shard_problem_create(comm, problem, scalar_type, &generated));
    ShardCall(shard_dist_matrix_describe(generated, &info));
    const PetscInt rows = (PetscInt)info.local_rows, entries = (PetscInt)info.local_entries;
    PetscCall(PetscMalloc5(rows + 1, &offsets, entries, &columns, rows + 1, &petsc_offsets, entries, &petsc_columns,
                           entries, &values));
    ShardCall(shard_dist_matrix_get_csr(generated, offsets, columns, values));
    for (PetscInt i = 0; i <= rows; i++) petsc_offsets[i] = (PetscInt)offsets[i];
    for (PetscInt k = 0; k < entries; k++) petsc_columns[k] = (PetscInt)columns[k];
    PetscCall(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, petsc_offsets,
                                        petsc_columns, values, a));
    const shard_dist_csr csr = {SHARD_I64, SHARD_I64, scalar_type, 0, SHARD_MEMORY_HOST, offsets, columns, values};
    shard_solver_options options = shard_solver_defaults();
    options.rtol = 1e-5; /* PETSc's default */
    ShardCall(shard_solver_create_from_csr(PETSC_COMM_WORLD, rows, &csr, &options, solver));
    PetscCall(PetscFree5(offsets, columns, petsc_offsets, petsc_columns, values));
    shard_dist_matrix_destroy(generated);
    shard_comm_destroy(comm);
    PetscFunctionReturn(0);
}

/* Writing to b keeps PETSc from remembering its norm. */
static PetscErrorCode time_round(KSP ksp, shard_solver *solver, Vec b, Vec x, double best[2]) {
    PetscScalar *from = NULL, *to = NULL;
    PetscInt rows = 0, steps = 0;
    shard_solver_result result;
    PetscFunctionBeginUser;
    PetscCall(VecGetLocalSize(b, &rows));
    PetscCall(VecGetArray(b, &from));
    PetscCall(VecGetArray(x, &to));
    double start = MPI_Wtime();
    ShardCall(shard_solver_solve(solver, shard_dense_vector(scalar_type, rows, from),
                                 shard_dense_vector(scalar_type, rows, to), &result));
    best[0] = fmin(best[0], MPI_Wtime() - start);
    PetscCall(VecRestoreArray(x, &to));
    PetscCall(VecRestoreArray(b, &from));
    start = MPI_Wtime();
    PetscCall(KSPSolve(ksp, b, x));
    best[1] = fmin(best[1], MPI_Wtime() - start);
    PetscCall(KSPGetIterationNumber(ksp, &steps));
    PetscCheck(result.reason == SHARD_STOP_CONVERGED && steps == result.iterations, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
               "the two solves differ");
    PetscFunctionReturn(0);
}

static PetscErrorCode compare(const char *problem) {
    Mat a = NULL;
    Vec b = NULL, x = NULL;
    KSP ksp = NULL;
    shard_solver *solver = NULL;
    PetscInt rows = 0;
    double best[] = {INFINITY, INFINITY};
    PetscFunctionBeginUser;
    PetscCall(make_sides(problem, &a, &solver));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecSetRandom(b, NULL));
    PetscCall(VecGetSize(b, &rows));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, a, a));
    PetscCall(KSPSetType(ksp, "shard"));
    for (PetscInt round = 0; round < 100 + 500000 / rows; round++) PetscCall(time_round(ksp, solver, b, x, best));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s, %d rows: %.1f us from C, %.1f us through PETSc: %+.1f us, %+.1f %%\n",
                          problem, (int)rows, 1e6 * best[0], 1e6 * best[1], 1e6 * (best[1] - best[0]),
                          100 * (best[1] / best[0] - 1)));
    shard_solver_destroy(solver);
    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&a));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    static const char *const usual[] = {"poisson7:5x5x4", "poisson7:50x50x40", "diffusion7:50x50x40"};
    PetscCall(PetscOptionsSetValue(NULL, "-dll_append", PLUGIN));
    PetscCall(PetscInitializeNoArguments());
    for (int i = 1; i < argc; i++) PetscCall(compare(argv[i]));
    for (size_t i = 0; argc == 1 && i < PETSC_STATIC_ARRAY_LENGTH(usual); i++) PetscCall(compare(usual[i]));
    return PetscFinalize();
}
