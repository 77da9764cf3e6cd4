/* How options are spelt and refused, and where they make Shard work. */
#include "fixture.h"

#include <shard/solver_options.h>

TEST(every_option_of_the_table_is_read) {
    const shard_solver_options defaults = shard_solver_defaults();
    const shard_option_info *info = NULL;
    start_petsc(env);
    Mat a = diffusion(SMALL, 0);
    for (int row = 0; (info = shard_solver_option_at(row)); row++) {
        char value[32], text[128];
        MUST(shard_solver_options_get(&defaults, info->name, value, sizeof value));
        snprintf(text, sizeof text, "-ksp_type shard -shard_%s %s", info->name, value);
        KSP ksp = solver_for(a, text);
        snprintf(text, sizeof text, "option %s=%s", info->name, value);
        EXPECT(text, view_has(ksp, text));
    }
}

TEST(options_may_be_spelt_as_petscs_are) {
    static const char *const cases[][2] = {
        {"-shard_amg_level_rows 7", "amg.level-rows=7"},
        {"-shard_sweeps 3", "amg.sweeps=3"},
        {"-shard_keep_precond", "keep-precond=yes"},
        {"-shard_check_error false", "check-error=no"},
        {"-shard_field0_field1_ilut_drop 0.5", "field0.field1.ilut.drop=0.5"},
    };
    start_petsc(env);
    KSP ksp = solver_for(diffusion(SMALL, 0), "-ksp_type shard");
    for (size_t i = 0; i < COUNT(cases); i++) {
        set_options(cases[i][0]);
        PETSC(KSPSetFromOptions(ksp));
    }
    for (size_t i = 0; i < COUNT(cases); i++) EXPECT(cases[i][1], view_has(ksp, cases[i][1]));
}

TEST(bad_options_are_refused_and_good_ones_take_effect) {
    static const char *const cases[][2] = {
        {"-shard_sweep 2", "there is no solver option 'sweep'"},
        {"-shard_precond gamg", "jacobi, ilu0"},
        {"-shard_restart", "must be a whole number"},
        {"-shard_backend tpu", "tpu"},
    };
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 0));
    for (size_t i = 0; i < COUNT(cases); i++) {
        KSP ksp = solver_for(system.a, "-ksp_type shard");
        set_options(cases[i][0]);
        EXPECT_PETSC_ERROR(KSPSetFromOptions(ksp), cases[i][1]);
        expect_solved("after a refusal", ksp, &system);
        set_options("-shard_solver minres -shard_precond jacobi");
        PETSC(KSPSetFromOptions(ksp));
        expect_solved("with new options", ksp, &system);
        EXPECT("they are used", view_has(ksp, "minres with jacobi"));
    }
}

TEST(a_type_that_the_program_names_can_be_replaced) {
    static const char *const types[] = {KSPPREONLY, KSPCG, KSPGMRES};
    PetscErrorCode (*petscs_own[2])(KSP);
    PetscDLLibrary loaded = NULL;
    start_petsc(env);
    for (int i = 0; i < 2; i++) PETSC(PetscFunctionListFind(KSPList, types[i], &petscs_own[i]));
    set_options("-shard_replace preonly,cg");
    PETSC(PetscDLLibraryOpen(PETSC_COMM_WORLD, PLUGIN, &loaded));
    const known_system system = system_of(diffusion(SMALL, 0));
    for (size_t i = 0; i < COUNT(types); i++) {
        KSP ksp = solver_for(system.a, "-pc_type jacobi -shard_precond ilu0");
        PETSC(KSPSetType(ksp, types[i]));
        expect_solved(types[i], ksp, &system);
        EXPECT_EQ(types[i], view_has(ksp, "with ilu0"), i < 2);
    }
    for (int i = 0; i < 2; i++) PETSC(KSPRegister(types[i], petscs_own[i]));
    PETSC(PetscDLLibraryClose(loaded));
}

TEST(the_work_goes_to_the_back_end) {
    start_petsc(env);
    const known_system system = system_of(diffusion(SMALL, 0));
    KSP ksp = solver_for(system.a, "-ksp_type shard");
    expect_solved("named", ksp, &system);
    EXPECT("named", view_has(ksp, env->gpu ? "on the GPU" : "on the CPU"));
    set_options("-shard_backend auto");
    PETSC(KSPSetFromOptions(ksp));
    expect_solved("automatic", ksp, &system);
    PETSC(MatShift(system.a, 1));
    expect_solved("new values", ksp, &system);
    EXPECT("automatic", view_has(ksp, shard_gpu_count() > 0 ? "on the GPU" : "on the CPU"));
    EXPECT_EQ("one rank for each GPU", view_has(ksp, "has moved"),
              shard_gpu_count() > 0 && shard_gpu_count() < PetscGlobalSize);
}
