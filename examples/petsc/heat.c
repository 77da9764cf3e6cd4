/* A PETSc program that knows nothing of Shard, to try the plug-in on. A square plate is heated evenly, and its edges
 * are held at 0 C: -div grad T = 1000. The series solution has 73.67 C in the middle. */
#include <petscksp.h>

enum { SIDE = 99, POINTS = SIDE * SIDE };

static PetscErrorCode assemble(Mat *a) {
    PetscInt first = 0, end = 0;
    PetscFunctionBeginUser;
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, POINTS, POINTS, 5, NULL, 4, NULL, a));
    PetscCall(MatGetOwnershipRange(*a, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        const PetscInt i = row % SIDE, above = row + SIDE; /* PETSc ignores a negative column */
        const PetscInt columns[] = {row - SIDE, i > 0 ? row - 1 : -1, row, i + 1 < SIDE ? row + 1 : -1,
                                    above < POINTS ? above : -1};
        PetscCall(MatSetValues(*a, 1, &row, 5, columns, (const PetscScalar[]){-1, -1, 4, -1, -1}, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
    Mat a = NULL;
    Vec heat = NULL, temperature = NULL;
    KSP ksp = NULL;
    PetscReal hottest = 0;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(assemble(&a));
    PetscCall(MatCreateVecs(a, &temperature, &heat));
    PetscCall(VecSet(heat, 1000.0 / (SIDE + 1) / (SIDE + 1)));

    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, a, a));
    PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(KSPSolve(ksp, heat, temperature));
    PetscCall(VecMax(temperature, NULL, &hottest));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "the middle is at %.1f C\n", (double)hottest));

    PetscCall(KSPDestroy(&ksp));
    PetscCall(VecDestroy(&temperature));
    PetscCall(VecDestroy(&heat));
    PetscCall(MatDestroy(&a));
    return PetscFinalize();
}
