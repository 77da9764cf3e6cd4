/* What a program tells its Mat and its PC reaches Shard, whichever type the PC had. */
#include "fixture.h"

#include <petscdmcomposite.h>
#include <petscdmda.h>

static PC pc_of(KSP ksp) {
    PC pc = NULL;
    PETSC(KSPGetPC(ksp, &pc));
    return pc;
}

static void give_coordinates(KSP ksp, Mat a) {
    PetscInt first = 0, end = 0;
    PETSC(MatGetOwnershipRange(a, &first, &end));
    PETSC(PCSetCoordinates(pc_of(ksp), 2, (end - first) / 2, coordinates_of(LARGE, first / 2, (end - first) / 2)));
}

TEST(coordinates_give_the_rigid_body_modes) {
    static const char *const options[] = {"-ksp_type shard", "-ksp_type shard -pc_type gamg",
                                          "-ksp_type cg -pc_type shard"};
    start_petsc(env);
    const known_system system = system_of(truss(LARGE));
    for (size_t i = 0; i < COUNT(options); i++) {
        KSP ksp = solver_for(system.a, options[i]);
        give_coordinates(ksp, system.a);
        expect_solved("solved", ksp, &system);
        EXPECT("modes", view_has(ksp, "block size 2, near-null vectors 3"));
    }
}

TEST(a_near_null_space_may_come_late) {
    start_petsc(env);
    const known_system system = system_of(truss(LARGE));
    PETSC(MatSetBlockSize(system.a, 2));
    KSP ksp = solver_for(system.a, "-ksp_type shard");
    PETSC(PCSetCoordinates(pc_of(ksp), 2, 1, coordinates_of(LARGE, 0, 1)));
    expect_solved("without", ksp, &system);
    EXPECT("block size alone", view_has(ksp, "block size 2, near-null vectors 0"));
    EXPECT("too few coordinates", view_has(ksp, "a hint is not used"));
    const PetscInt without = steps_of(ksp);

    PetscInt first = 0, end = 0;
    Vec nodes = NULL;
    MatNullSpace modes = NULL;
    PETSC(MatCreateVecs(system.a, &nodes, NULL));
    PETSC(VecGetOwnershipRange(kept(nodes), &first, &end));
    const PetscReal *table = coordinates_of(LARGE, first / 2, (end - first) / 2);
    for (PetscInt i = first; i < end; i++) PETSC(VecSetValue(nodes, i, table[i - first], INSERT_VALUES));
    PETSC(VecAssemblyBegin(nodes));
    PETSC(VecAssemblyEnd(nodes));
    PETSC(MatNullSpaceCreateRigidBody(nodes, &modes));
    PETSC(MatSetNearNullSpace(system.a, kept(modes)));
    expect_solved("with", ksp, &system);
    EXPECT("modes", view_has(ksp, "block size 2, near-null vectors 3"));
    EXPECT("fewer steps", steps_of(ksp) < without);
}

TEST(a_null_space_takes_its_part_out_of_b_and_x) {
    start_petsc(env);
    const known_system system = system_of(floating_diffusion(SMALL));
    MatNullSpace constants = NULL;
    PETSC(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
    PETSC(MatSetNullSpace(system.a, kept(constants)));
    PETSC(MatNullSpaceRemove(constants, system.exact));
    PETSC(VecShift(system.b, 1));
    const Mat sources[] = {system.a, diffusion(SMALL, 0)};
    for (size_t i = 0; i < COUNT(sources); i++) {
        KSP ksp = solver_for(system.a, "-ksp_type shard");
        PETSC(KSPSetOperators(ksp, system.a, sources[i]));
        PETSC(KSPSolve(ksp, system.b, system.x));
        EXPECT_EQ("reason", reason_of(ksp), KSP_CONVERGED_RTOL);
        EXPECT_NEAR("error", error_of(&system), 0, 1e-6);
    }
}

TEST(a_gradient_selects_the_preconditioner_for_edges) {
#if defined(PETSC_HAVE_HYPRE) || PETSC_VERSION_GE(3, 25, 0)
    start_petsc(env);
    const known_system system = system_of(curl_curl(LARGE));
    KSP ksp = solver_for(system.a, "-ksp_type shard");
    PETSC(PCHYPRESetDiscreteGradient(pc_of(ksp), gradient(LARGE)));
    give_coordinates(ksp, system.a);
    expect_solved("solved", ksp, &system);
    EXPECT("chosen", view_has(ksp, "cg with maxwell"));
    EXPECT("all is used", !view_has(ksp, "a hint is not used"));
#else
    test_skip("this PETSc has no call that takes a gradient");
#endif
}

/* Its diagonal shows no fields, and the block preconditioner refuses a matrix that has none. */
#define BY_FIELDS "-ksp_type shard -shard_precond block -shard_field1_precond jacobi "

TEST(fields_come_from_index_sets) {
    static const char *const options[] = {BY_FIELDS, BY_FIELDS "-pc_type fieldsplit -pc_fieldsplit_type schur"};
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 1));
    PetscInt first = 0, end = 0;
    IS half = NULL;
    PETSC(MatGetOwnershipRange(system.a, &first, &end));
    PETSC(ISCreateStride(PETSC_COMM_WORLD, (end - first) / 2, first, 2, &half));
    kept(half);
    EXPECT_PETSC_ERROR(KSPSetUp(solver_for(system.a, BY_FIELDS "-ksp_error_if_not_converged")), "field");
    for (size_t i = 0; i < COUNT(options); i++) {
        KSP ksp = solver_for(system.a, options[i]);
        PETSC(PCFieldSplitSetIS(pc_of(ksp), "half", half));
        expect_solved("solved", ksp, &system);
    }
}

TEST(fields_come_from_a_nest_or_a_dm) {
    start_petsc(env);
    Mat blocks[] = {diffusion(SMALL, 0), NULL, NULL, diffusion(SMALL, 1)}, nest = NULL, flat = NULL;
    PETSC(MatCreateNest(PETSC_COMM_WORLD, 2, NULL, 2, NULL, blocks, &nest));
    const known_system system = system_of(kept(nest));
    expect_solved("nest", solver_for(nest, BY_FIELDS), &system);

    DM line = NULL, both = NULL;
    PETSC(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, SMALL * SMALL, 1, 1, NULL, &line));
    PETSC(DMSetUp(kept(line)));
    PETSC(DMCompositeCreate(PETSC_COMM_WORLD, &both));
    for (int i = 0; i < 2; i++) PETSC(DMCompositeAddDM(both, line));
    PETSC(DMSetUp(kept(both)));
    PETSC(MatConvert(nest, MATAIJ, MAT_INITIAL_MATRIX, &flat));
    KSP ksp = solver_for(kept(flat), BY_FIELDS);
    PETSC(PCSetDM(pc_of(ksp), both));
    expect_solved("DM", ksp, &system);
}

TEST(the_splits_schur_matrix_is_used) {
    start_petsc(env);
    const known_system system = system_of(mixed_diffusion(2 * SMALL));
    Mat poor = diffusion(2 * SMALL, 0);
    PETSC(MatShift(poor, 1e3));
    PetscInt steps[2];
    for (int given = 0; given < 2; given++) {
        KSP ksp =
            solver_for(system.a, "-ksp_type shard -shard_precond block -pc_type fieldsplit -pc_fieldsplit_type schur");
        if (given) PETSC(PCFieldSplitSetSchurPre(pc_of(ksp), PC_FIELDSPLIT_SCHUR_PRE_USER, poor));
        expect_solved("solved", ksp, &system);
        steps[given] = steps_of(ksp);
    }
    EXPECT("a poor one costs steps", steps[1] > 2 * steps[0]);
}
