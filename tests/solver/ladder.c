/* Hard systems: the way up the ladder, and the named endings. */
#include "problem.h"

#include <string.h>

TEST(missing_diagonals_are_no_obstacle) {
    const ref_matrix small[] = {from_dense(2, (ref_value[]){0, 1, 1, 0}), from_dense(2, (ref_value[]){1, 1, 1, 0}),
                                from_dense(2, (ref_value[]){0, 1, -1, 0})};
    ref_matrix grid = convection_grid(5, SHARD_F64);
    grid.values[grid.entries - 1] = 0; /* on the last rank only */
    const ref_matrix cases[] = {small[0], small[1], small[2], ref_prune(&grid, 0)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = distribute(env, &cases[i], SHARD_F64, EVEN);
        converge(&p, "direct=no");
        converge(&p, "solver=gmres precond=ilu0");
        converge(&p, "solver=gmres precond=jacobi");
    }
}

TEST(bicgstab_restarts_after_a_breakdown) {
    const ref_matrix a = from_dense(3, (ref_value[]){0, 1, 0, 1, 0, 1, 0, 2, 3});
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    p.b = (ref_value[]){1, 0, 0}; /* b^H A b is zero */
    converge(&p, "solver=bicgstab precond=none");
}

TEST(cg_says_when_it_breaks_down) {
    const ref_matrix a = from_dense(2, (ref_value[]){0, 1, 1, 0});
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    p.b = (ref_value[]){1, 0};
    const solution s = solve(&p, "solver=cg precond=none");
    EXPECT_EQ("reason", s.result.reason, SHARD_STOP_BREAKDOWN);
    EXPECT_VALUES("x", 2, s.x, ((ref_value[]){0, 0}));
}

TEST(a_matching_undoes_shuffled_and_scaled_rows) {
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        const ref_matrix grid = convection_grid(8, type);
        ref_matrix a = with_shuffled_rows(&grid);
        for (int64_t i = 0; i < a.rows; i++) scale_row(&a, i, pow(10, (double)(i % 7 - 3)));
        const problem p = distribute(env, &a, type, (split)type);
        const solution s = converge(&p, "precond=ilut");
        EXPECT("few iterations", s.result.iterations <= 15);
        EXPECT_NEAR("error", s.error, 0, 1e3 * tolerance_of(type));
    }
}

TEST(above_the_limit_each_rank_matches_its_own_block) {
    const int64_t n = 2 * (int64_t)world_size();
    const ref_matrix grid = convection_grid(n, SHARD_F64);
    int64_t *rows = ref_row_indices(&grid);
    for (int64_t k = 0; k < grid.entries; k++) rows[k] = rows[k] / n * n + (n - 1 - rows[k] % n);
    const ref_matrix a = ref_from_triplets(grid.rows, grid.rows, grid.entries, rows, grid.columns, grid.values);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    EXPECT("few iterations", converge(&p, "precond=ilut matching-limit=0 overlap=0").result.iterations <= 25);
    converge(&p, "precond=ilut matching-limit=0");
}

TEST(overlap_and_fill_make_ilut_exact) {
    const ref_matrix a = convection_grid(5, SHARD_C64);
    const problem p = distribute(env, &a, SHARD_C64, EVEN);
    EXPECT_EQ("steps", converge(&p, "precond=ilut overlap=8 drop=0").result.iterations, 1);
    EXPECT_EQ("steps", converge(&p, "precond=ilut overlap=8 drop=0 matching-limit=0").result.iterations, 1);
    EXPECT_EQ("one block", converge(&p, "precond=ilut overlap=0 drop=0 block-rows=13").result.iterations, 1);
    converge(&p, "precond=ilut block-rows=10");
    EXPECT("no fill is not exact", converge(&p, "precond=ilut fill=0 overlap=0").result.iterations > 2);
}

static void count_steps_up(void *user, shard_log_level level, const char *line) {
    if (level == SHARD_LOG_INFO && strstr(line, "; trying gmres with ilut")) ++*(int *)user;
}

static void release_context(void *context) { shard_context_destroy(context); }

TEST(auto_climbs_with_one_line_and_remembers_the_rung) {
    int lines = 0;
    test_env logging = *env;
    logging.options.logger = (shard_logger){count_steps_up, &lines, SHARD_LOG_INFO};
    MUST(shard_context_create(&logging.options, &logging.context));
    test_defer(release_context, logging.context);
    const ref_matrix a = hermitian_grid(6, SHARD_F64, 3.3); /* indefinite, with a positive diagonal */
    const problem p = distribute(&logging, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "direct=no");
    for (int run = 0; run < 2; run++) {
        const solution s = solve_with(&p, solver, NULL);
        EXPECT("the second rung", s.result.reason == SHARD_STOP_CONVERGED && uses(&s, "gmres", "ilut"));
        EXPECT_EQ("lines", lines, p.rank == 0);
    }
}

TEST(every_solve_meets_the_row_scaled_tolerance_too) {
    ref_matrix a = convection_grid(7, SHARD_F64);
    for (int64_t i = 0; i < a.rows; i++) scale_row(&a, i, pow(10, 8 - (double)i / 3));
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution plain = converge(&p, "solver=gmres precond=jacobi check-error=no"), careful = converge(&p, "");
    EXPECT_NEAR("row-scaled residual", fmax(plain.result.scaled_residual, careful.result.scaled_residual), 0, 1e-8);
    EXPECT_NEAR("error", fmax(plain.error, careful.error), 0, 1e-7);
    EXPECT("no warning", !careful.result.ill_conditioned);
}

TEST(a_direct_solve_takes_one_step_gathered_or_not) {
    static const char *const ways[] = {"precond=direct", "precond=direct serial-direct-limit=0",
                                       "precond=direct serial-direct-limit=0 matching-limit=0"};
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        const ref_matrix grid = convection_grid(6, type), a = with_shuffled_rows(&grid);
        problem p = distribute(env, &a, type, (split)type);
        if (!has_direct(&p)) test_skip("this build has no MUMPS");
        for (int spread = 0; spread < 3; spread++) {
            shard_solver *solver = new_solver(&p, ways[spread]);
            for (int run = 0; run < 2; run++) {
                const solution s = solve_with(&p, solver, NULL);
                EXPECT("one step", s.result.iterations == 1 && uses(&s, "gmres", "direct"));
                EXPECT_NEAR("error", s.error, 0, tolerance_of(type));
                scale_row(&p.a, 3, -2);
                update_values(&p);
            }
        }
    }
}

TEST(an_ill_conditioned_system_is_called_so) {
    ref_value hilbert[64];
    for (int i = 0; i < 64; i++) hilbert[i] = 1.0 / (i / 8 + i % 8 + 1); /* NOLINT(bugprone-integer-division) */
    const ref_matrix a = from_dense(8, hilbert);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution s = converge(&p, "precond=ilut drop=0 rtol=1e-6");
    EXPECT("a bound near the true 1e10", s.result.condition > 1e8 && s.result.condition < 1e11);
    problem loose = p;
    shard_solver *solver = new_solver(&loose, "precond=ilut drop=0 rtol=1e-6 initial-guess=yes");
    ref_value *guess = test_alloc(8, sizeof *guess);
    for (int i = 0; i < 8; i++) guess[i] = p.exact[i] * (1 + 1e-7);
    EXPECT("a warning", solve_with(&loose, solver, guess).result.ill_conditioned);
}

TEST(a_tolerance_below_the_precision_ends_at_the_accuracy_limit) {
    static const char *const options[] = {"rtol=1e-30", "rtol=1e-30 solver=gmres precond=jacobi",
                                          "rtol=1e-30 solver=bicgstab precond=none"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const shard_type type = i == 1 ? SHARD_F32 : SHARD_F64;
        const ref_matrix a = hermitian_grid(6, type, 0);
        const problem p = distribute(env, &a, type, EVEN);
        const solution s = solve(&p, options[i]);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_ACCURACY_LIMIT);
        EXPECT_NEAR("residual", s.residual, 0, 8 * ref_epsilon(type));
        EXPECT("promptly", s.result.iterations < 150);
    }
}

TEST(singular_systems_converge_only_if_b_fits) {
    ref_matrix zero_row = convection_grid(4, SHARD_F64);
    scale_row(&zero_row, 5, 0);
    const ref_matrix cases[] = {zero_row, neumann_grid(4), from_dense(3, (ref_value[]){1, 0, 0, 2, 0, 0, 1, 1, 1}),
                                ref_new(3, 3, 0)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        problem p = distribute(env, &cases[i], SHARD_F64, EVEN);
        converge(&p, "");
        for (int64_t row = 0; row < p.a.rows; row++) p.b[row] += 0.3;
        for (int direct = 0; direct < (env->gpu ? 1 : 2); direct++) {
            const solution s = solve(&p, direct ? "direct=no" : "");
            EXPECT_EQ("reason", s.result.reason, SHARD_STOP_SINGULAR);
            EXPECT("the best iterate is no worse than zero", s.result.residual <= 1);
            EXPECT("promptly", s.result.iterations < 1500);
        }
    }
}

TEST(a_neumann_problem_that_b_does_not_fit_ends_on_the_first_rung) {
    for (int n = 5; n <= (env->gpu ? 7 : 16); n++) {
        const ref_matrix a = neumann_grid(n);
        problem p = distribute(env, &a, SHARD_F64, EVEN);
        for (int64_t row = 0; row < p.a.rows; row++) p.b[row] += n % 2 ? 0.3 : 1e-3;
        const solution s = solve(&p, "");
        EXPECT("singular, by CG", s.result.reason == SHARD_STOP_SINGULAR && uses(&s, "cg", "ic0"));
    }
}

TEST(nonfinite_input_is_named_and_leaves_x_alone) {
    ref_matrix a = hermitian_grid(4, SHARD_F64, 0);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "initial-guess=yes");
    ref_value *guess = test_alloc(a.rows, sizeof *guess), *good_b = p.b;
    ref_value *const spoiled[] = {&guess[15], &good_b[15], &p.a.values[p.a.entries - 2]};
    for (size_t i = 0; i < 2 * COUNT(spoiled); i++) {
        const ref_value before = *spoiled[i / 2];
        *spoiled[i / 2] = i % 2 ? NAN : INFINITY;
        update_values(&p);
        p.b = good_b;
        const solution s = solve_with(&p, solver, guess);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_NONFINITE);
        EXPECT_VALUES("x", a.rows, s.x, guess);
        *spoiled[i / 2] = before;
    }
    update_values(&p);
    EXPECT_EQ("usable afterwards", solve_with(&p, solver, guess).result.reason, SHARD_STOP_CONVERGED);
}

TEST(a_zero_b_gives_a_zero_x) {
    const ref_matrix a = convection_grid(4, SHARD_F64);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    p.b = test_alloc(a.rows, sizeof *p.b);
    const solution s = solve_with(&p, new_solver(&p, "initial-guess=yes"), p.exact);
    EXPECT("converged at once", s.result.reason == SHARD_STOP_CONVERGED && s.result.iterations == 0);
    EXPECT_VALUES("x", a.rows, s.x, p.b);
}

TEST(limits_and_stagnation_are_named) {
    const ref_matrix a = hermitian_grid(6, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution cut = solve(&p, "precond=jacobi max-iterations=3");
    EXPECT("cut off", cut.result.reason == SHARD_STOP_MAX_ITERATIONS && cut.result.iterations == 3);
    EXPECT("with the progress kept", cut.residual < 0.2);
    EXPECT_EQ("no steps", solve(&p, "max-iterations=0").result.reason, SHARD_STOP_MAX_ITERATIONS);

    const ref_matrix cyclic = from_dense(3, (ref_value[]){0, 0, 1, 1, 0, 0, 0, 1, 0});
    problem stuck = distribute(env, &cyclic, SHARD_F64, EVEN);
    stuck.b = (ref_value[]){1, 0, 0};
    EXPECT_EQ("reason", solve(&stuck, "solver=gmres precond=none restart=2").result.reason, SHARD_STOP_STAGNATED);
}
