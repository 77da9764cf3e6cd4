/* Types of matrix, changes to them, transposes, and a preconditioning matrix of its own. */
#include "fixture.h"

static Mat converted(Mat a, MatType type) {
    Mat other = NULL;
    PETSC(MatConvert(a, type, MAT_INITIAL_MATRIX, &other));
    return kept(other);
}

static void assemble_again(Mat a) {
    PETSC(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PETSC(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
}

TEST(each_type_is_solved_and_keeps_its_analysis) {
    static const char *const types[] = {MATAIJ, MATBAIJ, MATSBAIJ, MATDENSE};
    start_petsc(env);
    Mat springs = truss(SMALL);
    PETSC(MatSetBlockSize(springs, 2));
    PETSC(MatSetOption(springs, MAT_SYMMETRIC, PETSC_TRUE));
    for (size_t i = 0; i < COUNT(types); i++) {
        const known_system system = system_of(converted(springs, types[i]));
        KSP ksp = solver_for(system.a, "-ksp_type shard");
        expect_solved(types[i], ksp, &system);
        expect_solved(types[i], ksp, &system);
        PETSC(MatShift(system.a, 1));
        expect_solved(types[i], ksp, &system);
        EXPECT(types[i], view_has(ksp, "patterns analysed: 1, sets of values: 2"));
    }
}

TEST(changes_are_noticed_without_being_announced) {
    start_petsc(env);
    known_system system = system_of(diffusion(LARGE, 0));
    KSP ksp = solver_for(system.a, "-ksp_type shard");
    expect_solved("first", ksp, &system);
    EXPECT("multigrid", view_has(ksp, "cg with amg"));

    Mat own_block = NULL;
    PETSC(MatGetDiagonalBlock(system.a, &own_block));
    if (PetscGlobalRank == 0) PETSC(MatShift(own_block, 0.01));
    expect_solved("one rank's block", ksp, &system);
    system.a = diffusion(LARGE, 0);
    PETSC(KSPSetOperators(ksp, system.a, system.a));
    expect_solved("another Mat", ksp, &system);
    EXPECT("the same pattern", view_has(ksp, "patterns analysed: 1, sets of values: 3"));

    PETSC(MatSetOption(system.a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PETSC(MatSetValue(system.a, 0, LARGE * LARGE - 1, -0.1, ADD_VALUES));
    EXPECT_PETSC_ERROR(KSPSetOperators(ksp, system.a, system.a) || KSPSetUp(ksp), "assembled");
    assemble_again(system.a);
    expect_solved("a new entry", ksp, &system);
    EXPECT("a new pattern", view_has(ksp, "patterns analysed: 2, sets of values: 4"));

    system = system_of(diffusion(SMALL, 1));
    PETSC(KSPReset(ksp));
    PETSC(KSPSetOperators(ksp, system.a, system.a));
    expect_solved("another size", ksp, &system);
}

TEST(a_nest_follows_its_blocks) {
    start_petsc(env);
    Mat nest = mixed_diffusion(SMALL), first = NULL;
    PETSC(MatNestSetVecType(nest, VECNEST));
    const known_system system = system_of(nest);
    KSP ksp = solver_for(nest, "-ksp_type shard");
    expect_solved("first", ksp, &system);
    PETSC(MatNestGetSubMat(nest, 0, 0, &first));
    PETSC(MatScale(first, 3));
    expect_solved("a block has changed", ksp, &system);
    EXPECT("the same pattern", view_has(ksp, "patterns analysed: 1, sets of values: 2"));
}

TEST(a_rank_may_have_no_rows) {
    start_petsc(env);
    const known_system system = system_of(diffusion(1, 0));
    expect_solved("KSP", solver_for(system.a, "-ksp_type shard -ksp_atol 0"), &system);
    expect_solved("PC", solver_for(system.a, "-pc_type shard -ksp_atol 0"), &system);
}

TEST(a_reused_preconditioner_solves_the_new_system) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 0));
    KSP ksp = solver_for(system.a, "-ksp_type shard -ksp_reuse_preconditioner");
    expect_solved("first", ksp, &system);
    PETSC(MatShift(system.a, 100));
    expect_solved("reused", ksp, &system);
    const PetscInt with_old = steps_of(ksp);
    PETSC(KSPSetReusePreconditioner(ksp, PETSC_FALSE));
    expect_solved("renewed", ksp, &system);
    EXPECT("the old one was used", 2 * steps_of(ksp) < with_old);
}

/* The same operator, with no entries to read. */
static Mat hidden(Mat a) {
    Mat product = NULL;
    PETSC(MatCreateComposite(PETSC_COMM_WORLD, 1, &a, &product));
    return kept(product);
}

TEST(both_directions_are_solved_with_any_preconditioning_matrix) {
    static const char *const options[] = {"-ksp_type shard", "-pc_type shard"};
    start_petsc(env);
    Mat a = diffusion(SMALL, 2), near = diffusion(SMALL, 1);
    const known_system system = system_of(a);
    const Mat pairs[][2] = {{a, a}, {a, near}, {hidden(a), near}};
    for (size_t i = 0; i < COUNT(options); i++) {
        KSP ksp = solver_for(a, options[i]);
        for (size_t k = 0; k < COUNT(pairs); k++) {
            test_describe("%s, pair %zu", options[i], k);
            PETSC(KSPSetOperators(ksp, pairs[k][0], pairs[k][1]));
            expect_solved("forward", ksp, &system);
            PETSC(MatShift(a, 0.5));
            PETSC(MatMultTranspose(a, system.exact, system.b));
            PETSC(KSPSolveTranspose(ksp, system.b, system.x));
            EXPECT_NEAR("transposed", error_of(&system), 0, 1e-6);
        }
    }
}

TEST(the_preconditioner_comes_from_the_second_matrix) {
    start_petsc(env);
    const known_system system = system_of(diffusion(2 * SMALL, 0));
    KSP ksp = solver_for(system.a, "-ksp_type shard -shard_precond ic0");
    expect_solved("its own", ksp, &system);
    const PetscInt with_own = steps_of(ksp);
    Mat poor = diffusion(2 * SMALL, 0);
    PETSC(MatShift(poor, 1e3));
    PETSC(KSPSetOperators(ksp, system.a, poor));
    expect_solved("a poor one", ksp, &system);
    EXPECT("more steps", steps_of(ksp) > 3 * with_own / 2);
}

TEST(matrices_that_cannot_be_solved_are_refused) {
    start_petsc(env);
    Mat shell = hidden(diffusion(SMALL, 0)), nest = NULL;
    PETSC(MatCreateNest(PETSC_COMM_WORLD, 1, NULL, 1, NULL, &shell, &nest));
    EXPECT_PETSC_ERROR(KSPSetUp(solver_for(shell, "-ksp_type shard")), "of type composite");
    EXPECT_PETSC_ERROR(KSPSetUp(solver_for(kept(nest), "-pc_type shard")), "needs the entries");
    EXPECT_PETSC_ERROR(KSPSetUp(solver_for(gradient(SMALL), "-ksp_type shard")), "must be square");
}
