/* Shard inside PETSc's own methods. */
#include "fixture.h"

TEST(petscs_methods_reach_a_true_residual_with_multigrid) {
    static const char *const options[] = {"-pc_type shard -ksp_rtol 1e-12 -ksp_type cg",
                                          "-pc_type shard -ksp_rtol 1e-12 -ksp_type gmres"};
    start_petsc(env);
    const known_system system = system_of(diffusion(LARGE, 0));
    for (size_t i = 0; i < COUNT(options); i++) {
        KSP ksp = solver_for(system.a, options[i]);
        expect_solved("solved", ksp, &system);
        EXPECT("multigrid", view_has(ksp, "preconditioner: amg") && steps_of(ksp) < 30);
        EXPECT_NEAR("error", error_of(&system), 0, 1e-10);
        PETSC(MatScale(system.a, -2));
        expect_solved("new values", ksp, &system);
        EXPECT("analysis kept", view_has(ksp, "patterns analysed: 1, sets of values: 2"));
    }
}

TEST(the_transposed_application_is_that_of_the_transpose) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 3));
    PC pc = NULL;
    PetscScalar one = 0, other = 0;
    PETSC(KSPGetPC(solver_for(system.a, "-pc_type shard -shard_precond ilu0"), &pc));
    PETSC(PCApply(pc, system.b, system.x));
    PETSC(VecTDot(system.exact, system.x, &one));
    PETSC(PCApplyTranspose(pc, system.exact, system.x));
    PETSC(VecTDot(system.b, system.x, &other));
    EXPECT_NEAR("u^T M v", PetscAbsScalar(one - other), 0, 1e-12 * PetscAbsScalar(one));
}

TEST(a_failed_set_up_is_an_ending) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 0));
    KSP ksp = solver_for(system.a, "-pc_type shard -shard_precond amg");
    expect_solved("before", ksp, &system);
    PETSC(MatShift(system.a, -4));
    PETSC(KSPSolve(ksp, system.b, system.x));
    EXPECT_EQ("reason", reason_of(ksp), KSP_DIVERGED_PC_FAILED);
    PETSC(MatShift(system.a, 4));
    PETSC(KSPSetOperators(ksp, system.a, system.a)); /* or PETSc's method keeps its last reason */
    expect_solved("after", ksp, &system);
}

TEST(parts_of_a_method_have_their_own_options) {
    static const struct {
        bool is_mixed;
        const char *options, *shown[2];
    } cases[] = {
        {true,
         "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp "
         "-fieldsplit_0_ksp_type preonly -fieldsplit_0_pc_type shard -fieldsplit_0_shard_precond jacobi "
         "-fieldsplit_1_ksp_type shard -fieldsplit_1_shard_precond ilu0",
         {"preconditioner: jacobi", "with ilu0"}},
        {false,
         "-pc_type bjacobi -sub_pc_type shard -sub_shard_precond ilut",
         {"preconditioner: ilut", "precond=ilut"}},
    };
    start_petsc(env);
    for (size_t i = 0; i < COUNT(cases); i++) {
        Mat a = cases[i].is_mixed ? mixed_diffusion(SMALL) : diffusion(SMALL, 1), below = NULL, transpose = NULL;
        if (cases[i].is_mixed) { /* PETSc's own product needs the entries */
            PETSC(MatNestGetSubMat(a, 0, 1, &transpose));
            PETSC(MatTranspose(transpose, MAT_INITIAL_MATRIX, &below));
            PETSC(MatNestSetSubMat(a, 1, 0, kept(below)));
        }
        const known_system system = system_of(a);
        KSP ksp = solver_for(a, cases[i].options);
        expect_solved("solved", ksp, &system);
        for (int k = 0; k < 2; k++) EXPECT(cases[i].shown[k], view_has(ksp, cases[i].shown[k]));
    }
}

TEST(the_types_can_be_changed_and_leave_nothing_behind) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 1));
    PetscLogDouble bytes[2] = {0};
    for (int round = 0; round < 2; round++) { /* in the first, PETSc registers its types */
        const size_t mark = test_mark();
        KSP ksp = solver_for(system.a, "-ksp_type shard");
        PC pc = NULL;
        PETSC(KSPGetPC(ksp, &pc));
        PETSC(PCSetCoordinates(pc, 2, 1, coordinates_of(SMALL, 0, 1)));
        expect_solved("Shard", ksp, &system);
        PETSC(KSPSetType(ksp, KSPBCGS));
        expect_solved("PETSc's method, with the PC that is left", ksp, &system);
        PETSC(PCSetType(pc, PCJACOBI));
        PETSC(KSPSetType(ksp, "shard"));
        expect_solved("Shard again", ksp, &system);
        test_release(mark);
        PETSC(PetscMallocGetCurrentUsage(&bytes[round]));
    }
    EXPECT("memory is counted", bytes[0] > 0);
    EXPECT_EQ("bytes", bytes[1], bytes[0]);
}
