/* How `auto` judges progress, and how a solver that is used again changes its mind. */
#include "networks.h"

#include <string.h>

static void take_values(problem *p, const ref_matrix *a) {
    memcpy(p->a.values, a->values, (size_t)a->entries * sizeof *a->values);
    update_values(p);
}

static bool note_largest(void *largest, int64_t iteration, double residual) {
    if (iteration >= 40) *(double *)largest = fmax(*(double *)largest, residual);
    return false;
}

/* A slender beam under its own weight, without its rigid-body modes. */
static problem sagging_beam(const test_env *env, int64_t length, int64_t width) {
    near_null modes;
    const ref_matrix a = truss(length, width, width, &modes);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    for (int64_t i = 0; i < a.rows; i++) p.b[i] = i % 3 == 2 ? -1 : 0;
    return p;
}

TEST(cg_is_not_dropped_for_a_residual_that_stays_above_b) {
    if (env->small) test_skip("it needs large grids");
    const problem p = sagging_beam(env, 120, 12);
    double largest = 0;
    shard_solver_options options = shard_solver_defaults();
    options.monitor = (shard_monitor){note_largest, &largest};
    options.direct = false; /* which would be quicker */
    shard_solver *solver = default_solver(&p, "");
    MUST(shard_solver_set_options(solver, &options));
    const solution s = solve_loosely(&p, solver, NULL);
    EXPECT("it does stay above", largest > 1);
    EXPECT("multigrid to the end", s.result.reason == SHARD_STOP_CONVERGED && uses(&s, "cg", "amg"));
}

TEST(a_cg_that_is_cut_short_keeps_its_progress_whatever_its_residual) {
    const box shape = {test_size(env, 200, 40), 1, 1};
    problem p = pose(env, penalised(shape, 1), SHARD_F64, EVEN);
    for (int64_t i = 0; i < shape.nx; i++) p.b[i] = 1, p.exact[i] = (double)((i + 1) * (shape.nx - i)) / 2;
    const solution s = solve_with(
        &p, default_solver(&p, env->small ? "precond=none max-iterations=14" : "precond=none max-iterations=70"), NULL);
    EXPECT_EQ("reason", s.result.reason, SHARD_STOP_MAX_ITERATIONS);
    EXPECT("nearer than zero, with a larger residual", s.error < 0.2 && s.residual > 1);
}

TEST(a_solver_moves_back_down_and_tries_ever_more_seldom) {
    const ref_matrix definite = hermitian_grid(6, SHARD_F64, 0), indefinite = hermitian_grid(6, SHARD_F64, 3.3);
    problem p = distribute(env, &indefinite, SHARD_F64, EVEN);
    shard_solver *solver = default_solver(&p, "direct=no");
    solution s = solve_with(&p, solver, NULL);
    EXPECT("it climbs", uses(&s, "gmres", "ilut"));
    for (int values = 1; values <= 4; values++) {
        take_values(&p, values <= 2 ? &indefinite : &definite);
        s = solve_with(&p, solver, NULL);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        EXPECT_EQ("back on the first rung", uses(&s, "cg", "ic0"), values == 4);
    }
}

TEST(a_solver_moves_up_to_multigrid_when_its_steps_grow) {
    if (env->small) test_skip("it needs large grids");
    const ref_matrix short_step = floating_plate(120, 1), long_step = floating_plate(120, 1e-4);
    /* Most rows keep their heavy diagonal, so that only the steps tell. */
    for (int64_t i = long_step.rows * 2 / 5; i < long_step.rows; i++) *diagonal_of(&long_step, i) += 1;
    problem p = distribute(env, &short_step, SHARD_F64, EVEN);
    shard_solver *solver = default_solver(&p, "");
    for (int step = 0; step < 5; step++) {
        take_values(&p, step < 2 ? &short_step : &long_step);
        const solution s = solve_with(&p, solver, NULL);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        EXPECT("the preconditioner", uses(&s, "cg", step < 3 ? "ic0" : "amg"));
    }
}

/* Random signs change no step with IC(0), and leave multigrid no near-null vector. */
TEST(and_leaves_it_again_if_it_is_no_quicker) {
    if (env->small) test_skip("it needs large grids");
    ref_matrix a = floating_plate(120, 1e-4);
    test_random random = {3};
    double *signs = test_alloc(a.rows, sizeof *signs);
    for (int64_t i = 0; i < a.rows; i++) signs[i] = test_random_below(&random, 2) ? 1 : -1;
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++) a.values[k] *= signs[i] * signs[a.columns[k]];
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = default_solver(&p, "");
    for (int run = 0; run < 5; run++) {
        const solution s = solve_with(&p, solver, NULL);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        if (run > 1) EXPECT("ic0", uses(&s, "cg", "ic0"));
        if (run > 2) EXPECT("with no more trials", s.result.setup_seconds == 0);
    }
}

TEST(rows_that_fix_boundary_values_do_not_turn_multigrid_off) {
    if (env->small) test_skip("it needs large grids");
    const int64_t n = 230;
    ref_matrix a = ref_stencil(n, n, 1, 27);
    /* Bilinear elements, twice as long as they are wide, have couplings of both signs. */
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
            const int64_t j = a.columns[k];
            const bool same_x = i % n == j % n, same_y = i / n == j / n;
            a.values[k] = i < n ? i == j : same_x && same_y ? 40 : same_x ? -14 : same_y ? 4 : -5;
        }
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution s = solve_with(&p, default_solver(&p, ""), NULL);
    EXPECT("multigrid", s.result.reason == SHARD_STOP_CONVERGED && uses(&s, "cg", "amg"));
    EXPECT_EQ("steps to check it", s.result.check_iterations, 0);
}
