/* A multigrid solver that is kept: new values, new options, the precision of its levels, and its place in `auto`. */
#include "multigrid_problem.h"

#include "src/context/context.h"

#include <string.h>

static void take_values(problem *p, const ref_matrix *a) {
    memcpy(p->a.values, a->values, (size_t)a->entries * sizeof *a->values);
    update_values(p);
}

static shard_multigrid_info levels_of(const shard_solver *solver) {
    shard_multigrid_info info;
    MUST(shard_solver_describe_multigrid(solver, &info));
    return info;
}

static void change_options(const problem *p, shard_solver *solver, const char *text) {
    test_describe("options changed to '%s'", text);
    const shard_solver_options options = options_from(p, text);
    MUST(shard_solver_set_options(solver, &options));
}

TEST(a_hundred_steps_of_new_values_converge_as_a_fresh_build_does) {
    const int64_t n = test_size(env, 32, 12), steps = test_size(env, 100, 3);
    const ref_matrix a = floating_plate(n, 0.01);
    problem p = distribute(test_fallible(env), &a, SHARD_F64, EVEN);
    shard_solver *solver = new_multigrid(&p, "");
    int64_t allocations = test_allocation_count(), first_refresh = 0;
    MUST(shard_solver_setup(solver));
    const int64_t first_build = test_allocation_count() - allocations;
    size_t bytes = 0;
    for (int64_t step = 1; step <= steps; step++) {
        const size_t mark = test_mark();
        ref_matrix now = floating_plate(n, 0.01 / (double)step);
        scale_matrix(&now, (double)(1 + step % 7));
        take_values(&p, &now);
        allocations = test_allocation_count();
        MUST(shard_solver_setup(solver));
        allocations = test_allocation_count() - allocations;
        if (step == 1) first_refresh = allocations;
        EXPECT_AT_MOST("allocations, beside the first refresh", allocations, first_refresh);
        EXPECT("half the allocations of the first build", 2 * allocations <= first_build);
        if (step % 10 == 0 || step == steps)
            EXPECT_AT_MOST("steps", run_multigrid(&p, solver).steps, converge_by_multigrid(&p, "").steps + 1);
        test_release(mark);
        if (step == 1) bytes = p.env->context->device.bytes_in_use;
        EXPECT_EQ("bytes in use", p.env->context->device.bytes_in_use, bytes);
    }
}

/* A power of 4 scales every level exactly, and changes no aggregate. */
TEST(new_values_reach_every_level) {
    static const char *const variants[] = {"level-rows=60", "aggregation=plain single-levels=no"};
    const int64_t n = test_size(env, 40, 12);
    near_null modes, none = {0};
    const ref_matrix cases[] = {floating_plate(n, 0.01), whirl(n, 2), truss(n + 1, n / 2 - 1, 1, &modes),
                                fibres(n, 0.5)};
    for (size_t i = 0; i < COUNT(cases); i++)
        for (size_t j = 0; j < COUNT(variants); j++) {
            if (env->small && j != i % 3 % 2) continue;
            problem p = distribute(env, &cases[i], SHARD_F64, EVEN);
            shard_solver *kept = new_multigrid(&p, variants[j]), *fresh = new_multigrid(&p, variants[j]);
            set_near_null(&p, kept, i == 2 ? modes : none);
            set_near_null(&p, fresh, i == 2 ? modes : none);
            MUST(shard_solver_setup(kept));
            scale_matrix(&p.a, -16);
            update_values(&p);
            EXPECT_VALUES("x", p.a.rows, run_multigrid(&p, kept).s.x, run_multigrid(&p, fresh).s.x);
        }
}

TEST(multigrid_follows_a_change_of_symmetry_and_outlives_bad_values) {
    const int64_t n = test_size(env, 40, 12);
    const ref_matrix still = poisson(n, n, 1), windy = whirl(n, 100);
    problem p = distribute(env, &still, SHARD_F64, EVEN);
    shard_solver *solver = new_multigrid(&p, "");
    MUST(shard_solver_setup(solver));
    take_values(&p, &windy);
    EXPECT_AT_MOST("steps", run_multigrid(&p, solver).steps, POISSON_STEPS);
    p.a.values[0] = 0;
    update_values(&p);
    expect_same_error("set-up", shard_solver_setup(solver), SHARD_ERR_SINGULAR, "diagonal");
    EXPECT_EQ("levels", levels_of(solver).count, 0);
    p.a.values[0] = NAN;
    update_values(&p);
    EXPECT_EQ("reason", solve_with(&p, solver, NULL).result.reason, SHARD_STOP_NONFINITE);
    take_values(&p, &still);
    EXPECT_VALUES("x", p.a.rows, run_multigrid(&p, solver).s.x, converge_by_multigrid(&p, "").s.x);
}

TEST(levels_appear_when_new_values_call_for_them) {
    const int64_t n = test_size(env, 60, 12);
    const ref_matrix short_step = floating_plate(n, 1e4), long_step = floating_plate(n, 1e-4);
    problem p = distribute(env, &short_step, SHARD_F64, EVEN);
    shard_solver *solver = new_multigrid(&p, "");
    run_multigrid(&p, solver);
    take_values(&p, &long_step);
    const multigrid_run run = run_multigrid(&p, solver);
    EXPECT("several levels", run.info.count > 1);
    EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
}

/* CG takes no notice of the preconditioner's scale, so the old one is as good as new. */
TEST(kept_levels_do_not_mix_old_values_with_new) {
    static const struct {
        shard_type type;
        const char *options;
    } cases[] = {{SHARD_F64, "keep-precond=yes"},
                 {SHARD_F64, "keep-precond=yes single-levels=no"},
                 {SHARD_F32, "keep-precond=yes"}};
    const int64_t n = test_size(env, 30, 12);
    const ref_matrix a = poisson(n, n, 1);
    for (size_t i = 0; i < COUNT(cases); i++) {
        problem p = distribute(env, &a, cases[i].type, EVEN);
        shard_solver *solver = new_multigrid(&p, cases[i].options);
        MUST(shard_solver_setup(solver));
        scale_matrix(&p.a, 4);
        update_values(&p);
        const multigrid_run run = run_multigrid(&p, solver);
        EXPECT("still cg", uses(&run.s, "cg", "amg"));
        EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
    }
}

TEST(levels_are_double_where_single_would_not_do) {
    static const struct {
        double scale, leak;
    } cases[] = {{1e200, 0.01}, {1e-200, 0.01}, {1, 1e-9}, {1e30, 0.01}, {1e-30, 0.01}};
    const int64_t n = test_size(env, 36, 12);
    const ref_matrix mild = floating_plate(n, 0.01);
    for (size_t i = 0; i < (env->small ? 3 : COUNT(cases)); i++) {
        const size_t mark = test_mark();
        problem p = distribute(env, &mild, i == 1 ? SHARD_C64 : SHARD_F64, EVEN);
        shard_solver *solvers[] = {new_multigrid(&p, ""), new_multigrid(&p, "")};
        test_describe("scaled by %g, with a leak of %g", cases[i].scale, cases[i].leak);
        MUST(shard_solver_setup(solvers[0]));
        EXPECT_EQ("at first", levels_of(solvers[0]).type, i == 1 ? SHARD_C32 : SHARD_F32);
        ref_matrix harsh = floating_plate(n, cases[i].leak);
        scale_matrix(&harsh, cases[i].scale);
        take_values(&p, &harsh);
        for (size_t j = 0; j < COUNT(solvers); j++) {
            if (env->small && j != i % 2) continue;
            const multigrid_run run = run_multigrid(&p, solvers[j]);
            EXPECT_EQ(j == 0 ? "with new values" : "built afresh", run.info.type, p.type);
            EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
        }
        test_release(mark);
    }
}

TEST(single_levels_serve_any_size_of_b_and_the_tightest_tolerance) {
    static const double sizes[] = {1e-200, 1e200};
    const int64_t n = test_size(env, 30, 12);
    const ref_matrix a = poisson(n, n, 1);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        problem p = distribute(env, &a, SHARD_F64, EVEN);
        for (int64_t row = 0; row < a.rows; row++) p.exact[row] *= sizes[i];
        p.b = multiply(&p, p.exact);
        const multigrid_run run = converge_by_multigrid(&p, i == 0 ? "rtol=1e-14" : "rtol=1e-14 solver=gmres");
        EXPECT_EQ("stored as", run.info.type, SHARD_F32);
        EXPECT_AT_MOST("residual", run.s.residual, 2e-14);
        EXPECT_AT_MOST("steps", run.steps, 2 * POISSON_STEPS);
        if (env->small) continue;
        const solution endless = solve(&p, "precond=amg rtol=0 max-iterations=150");
        EXPECT_EQ("steps asked for", endless.result.iterations, 150);
        EXPECT_AT_MOST("their residual", endless.residual, 1e-14);
    }
}

TEST(new_options_give_the_bits_of_a_fresh_multigrid) {
    static const char *const changes[] = {"precond=amg sweeps=4",
                                          "precond=amg sweeps=4 smoother=l1-jacobi",
                                          "precond=amg",
                                          "precond=amg aggregation=plain",
                                          "precond=amg",
                                          "precond=amg strength=0.8",
                                          "precond=amg strength=0.8 single-levels=no",
                                          "precond=amg strength=0.8 single-levels=no level-rows=1",
                                          "precond=amg solver=gmres",
                                          "precond=jacobi"};
    const ref_matrix a = floating_plate(test_size(env, 36, 12), 0.01);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_multigrid(&p, "");
    EXPECT_EQ("levels before the set-up", levels_of(solver).count, 0);
    MUST(shard_solver_setup(solver));
    for (size_t i = 0; i < COUNT(changes); i += env->small ? 9 : 1) {
        change_options(&p, solver, changes[i]);
        EXPECT_VALUES("x", a.rows, solve_with(&p, solver, NULL).x, converge(&p, changes[i]).x);
    }
    EXPECT_EQ("levels of jacobi", levels_of(solver).count, 0);
}

TEST(bad_multigrid_options_are_refused) {
    static const char *const texts[][2] = {{"sweeps", "9"},      {"sweeps", "-1"},       {"strength", "1.5"},
                                           {"strength", "nan"},  {"level-rows", "-1"},   {"smoother", "sor"},
                                           {"aggregation", "1"}, {"single-levels", "32"}};
    const ref_matrix a = poisson(3, 3, 1);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver_options options = options_from(&p, "precond=amg");
    for (size_t i = 0; i < COUNT(texts); i++)
        EXPECT_ERROR(shard_solver_options_set(&options, texts[i][0], texts[i][1]), SHARD_ERR_ARGUMENT, texts[i][0]);
    shard_solver *solver = new_multigrid(&p, "");
    options.sweeps = p.rank == p.ranks - 1 ? 9 : 1;
    expect_same_error("too many", shard_solver_set_options(solver, &options), SHARD_ERR_ARGUMENT, "sweeps");
    options.sweeps = 1 + (p.rank == 1);
    if (p.ranks > 1)
        expect_same_error("unequal", shard_solver_set_options(solver, &options), SHARD_ERR_ARGUMENT, "differs");
}

TEST(only_the_first_multigrid_solve_allocates) {
    const int64_t n = test_size(env, 36, 12);
    const ref_matrix cases[] = {poisson(n, n, 1), whirl(n, 10)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = distribute(test_fallible(env), &cases[i], SHARD_F64, EVEN);
        const shard_dense b = scatter(&p, p.b), x = scatter(&p, NULL);
        shard_solver *solver = new_multigrid(&p, "max-iterations=2");
        shard_solver_result result;
        EXPECT_OK(shard_solver_solve(solver, b, x, &result));
        const int64_t before = test_allocation_count();
        EXPECT_OK(shard_solver_solve(solver, b, x, &result));
        EXPECT_EQ("allocations", test_allocation_count() - before, 0);
    }
}

/* Large enough for `auto` to think of multigrid. */
enum { LARGE_SIDE = 250 };

TEST(auto_takes_multigrid_where_it_suits) {
    if (env->small) test_skip("it needs large grids");
    near_null modes;
    const ref_matrix cases[] = {poisson(LARGE_SIDE, LARGE_SIDE, 1), whirl(LARGE_SIDE, 0.5), truss(100, 40, 1, &modes)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = distribute(env, &cases[i], SHARD_F64, EVEN);
        shard_solver *solver = new_multigrid(&p, "precond=auto");
        if (i == 2) {
            MUST(shard_solver_setup(solver));
            EXPECT("without its modes", levels_of(solver).wants_coordinates);
            set_near_null(&p, solver, modes);
        }
        EXPECT_AT_MOST("steps", run_multigrid(&p, solver).steps, i == 0 ? POISSON_STEPS : STRUCTURE_STEPS);
    }
}

TEST(auto_passes_multigrid_over_where_the_diagonal_dominates) {
    if (env->small) test_skip("it needs large grids");
    const ref_matrix a = floating_plate(LARGE_SIDE, 20);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution s = converge(&p, "");
    EXPECT("ic0", uses(&s, "cg", "ic0"));
}

TEST(auto_moves_on_from_multigrid_that_fails) {
    if (env->small) test_skip("it needs large grids");
    ref_matrix a = poisson(80, 80, 1);
    const near_null constant = twist(&a, 0);
    *diagonal_of(&a, a.rows / 2 + 40) = 0.1; /* one negative eigenvalue */
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "");
    set_near_null(&p, solver, constant);
    MUST(shard_solver_setup(solver));
    EXPECT("it begins with multigrid", levels_of(solver).count > 1);
    EXPECT_EQ("reason", solve_with(&p, solver, NULL).result.reason, SHARD_STOP_CONVERGED);
    EXPECT_EQ("levels at the end", levels_of(solver).count, 0);
    EXPECT("the next solve starts there", solve_with(&p, solver, NULL).result.setup_seconds == 0);
}

TEST(auto_is_patient_with_multigrid_that_was_given_vectors) {
    if (env->small) test_skip("it needs large grids");
    const ref_matrix root = poisson(72, 72, 1), square = ref_unsummed_product(&root, &root);
    ref_matrix a = ref_summed(&square, SHARD_F64);
    const near_null constant = twist(&a, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "max-iterations=120 rtol=1e-12 direct=no");
    set_near_null(&p, solver, constant);
    const solution s = solve_with(&p, solver, NULL);
    EXPECT_EQ("it is slow", s.result.reason, SHARD_STOP_MAX_ITERATIONS);
    EXPECT("and is kept", levels_of(solver).count > 1);
}
