/* Hands a PETSc Mat and Vec to Shard in place of KSPSolve(), and has PETSc check the result.
 * Both libraries must be built with the same MPI. The matrix is AIJ, on the host. */
#include <petscmat.h>
#include <shard/dist.h>

static const shard_type integer_type = sizeof(PetscInt) == 8 ? SHARD_I64 : SHARD_I32;
static const shard_type scalar_type = sizeof(PetscScalar) > sizeof(PetscReal)
                                          ? (sizeof(PetscReal) == 8 ? SHARD_C64 : SHARD_C32)
                                          : (sizeof(PetscReal) == 8 ? SHARD_F64 : SHARD_F32);

#define ShardCall(call) PetscCheck((call) == SHARD_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", shard_last_error())

/* Shard copies each rank's rows, so it keeps PETSc's split of them. */
static PetscErrorCode copy_matrix(shard_comm *comm, Mat from, shard_dist_matrix **to) {
    Mat own_rows = NULL;
    PetscInt rows = 0;
    const PetscInt *offsets = NULL, *columns = NULL;
    const PetscScalar *values = NULL;
    PetscBool done = PETSC_FALSE;
    shard_layout *layout = NULL;
    PetscFunctionBeginUser;
    PetscCall(MatAIJGetLocalMat(from, &own_rows));
    PetscCall(MatGetRowIJ(own_rows, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done));
    PetscCall(MatSeqAIJGetArrayRead(own_rows, &values));
    const shard_dist_csr csr = {integer_type,      integer_type, scalar_type, 0,
                                SHARD_MEMORY_HOST, offsets,      columns,     values};
    ShardCall(shard_layout_create(comm, rows, &layout));
    ShardCall(shard_dist_matrix_from_csr(layout, NULL, &csr, to));
    shard_layout_destroy(layout);
    PetscCall(MatSeqAIJRestoreArrayRead(own_rows, &values));
    PetscCall(MatRestoreRowIJ(own_rows, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done));
    PetscCall(MatDestroy(&own_rows));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The copies suit any back end. If both libraries compute in the same memory, pass the Vecs' own arrays instead. */
static PetscErrorCode solve(shard_context *context, shard_solver *solver, Vec b, Vec x, shard_solver_result *result) {
    PetscInt rows = 0;
    const PetscScalar *from = NULL;
    PetscScalar *to = NULL;
    void *memory = NULL;
    PetscFunctionBeginUser;
    PetscCall(VecGetLocalSize(b, &rows));
    const size_t bytes = (size_t)rows * sizeof(PetscScalar);
    ShardCall(shard_malloc(context, bytes, &memory));
    PetscCall(VecGetArrayRead(b, &from));
    ShardCall(shard_upload(context, memory, from, bytes));
    PetscCall(VecRestoreArrayRead(b, &from));
    const shard_dense vector = shard_dense_vector(scalar_type, rows, memory);
    ShardCall(shard_solver_solve(solver, vector, vector, result));
    PetscCall(VecGetArrayWrite(x, &to));
    ShardCall(shard_download(context, to, memory, bytes));
    PetscCall(VecRestoreArrayWrite(x, &to));
    shard_free(context, memory);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Convection and diffusion on a square grid. */
static PetscErrorCode assemble(PetscInt side, Mat *a) {
    PetscInt first = 0, end = 0;
    PetscFunctionBeginUser;
    PetscCall(
        MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, side * side, side * side, 5, NULL, 4, NULL, a));
    PetscCall(MatGetOwnershipRange(*a, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        const PetscInt i = row % side, j = row / side; /* PETSc ignores a negative column */
        const PetscInt columns[] = {row - side, i > 0 ? row - 1 : -1, row, i + 1 < side ? row + 1 : -1,
                                    j + 1 < side ? row + side : -1};
        const PetscScalar values[] = {-1, -2, 5, -1, -1};
        PetscCall(MatSetValues(*a, 1, &row, 5, columns, values, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode check_residual(Mat a, Vec b, Vec x, const shard_solver_result *result) {
    Vec r = NULL;
    PetscReal residual = 0, size = 0;
    PetscFunctionBeginUser;
    PetscCheck(result->reason == SHARD_STOP_CONVERGED, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "%s",
               shard_stop_reason_name(result->reason));
    PetscCall(VecDuplicate(b, &r));
    PetscCall(MatResidual(a, b, x, r));
    PetscCall(VecNorm(r, NORM_2, &residual));
    PetscCall(VecNorm(b, NORM_2, &size));
    PetscCall(VecDestroy(&r));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s with %s: residual %.2e by Shard, %.2e by PETSc\n", result->method,
                          result->precond, result->residual, (double)(residual / size)));
    PetscCheck(residual <= 2 * shard_solver_defaults().rtol * size, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "x is wrong");
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
    Mat a = NULL;
    Vec b = NULL, x = NULL;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(assemble(40, &a));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecSet(b, 1));

    shard_comm *comm = NULL;
    shard_comm_info info;
    shard_dist_matrix *matrix = NULL;
    shard_solver *solver = NULL;
    shard_solver_result result;
    ShardCall(shard_comm_create(NULL, PETSC_COMM_WORLD, NULL, &comm));
    ShardCall(shard_comm_describe(comm, &info));
    PetscCall(copy_matrix(comm, a, &matrix));
    ShardCall(shard_solver_create(matrix, NULL, &solver));
    PetscCall(solve(info.context, solver, b, x, &result));
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(matrix);
    shard_comm_destroy(comm);

    PetscCall(check_residual(a, b, x, &result));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&a));
    return PetscFinalize();
}
