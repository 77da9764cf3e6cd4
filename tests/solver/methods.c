/* Each method with each preconditioner, and what `auto` picks. */
#include "problem.h"

#include <stdio.h>

static const struct {
    const char *method, *precond;
    bool hermitian;
} pairs[] = {{"cg", "none", true},        {"cg", "jacobi", true},      {"cg", "ic0", true},
             {"cg", "ilu0", true},        {"minres", "none", true},    {"minres", "jacobi", true},
             {"minres", "ic0", true},     {"bicgstab", "none", false}, {"bicgstab", "jacobi", false},
             {"bicgstab", "ilu0", false}, {"bicgstab", "ilut", false}, {"gmres", "none", false},
             {"gmres", "jacobi", false},  {"gmres", "ilu0", false},    {"gmres", "ilut", false}};

static const char *pair_options(size_t pair, const char *more) {
    static char text[128];
    snprintf(text, sizeof text, "solver=%s precond=%s %s", pairs[pair].method, pairs[pair].precond, more);
    return text;
}

static ref_matrix matrix_for(size_t pair, int64_t n, shard_type type) {
    return pairs[pair].hermitian ? hermitian_grid(n, type, 0) : convection_grid(n, type);
}

TEST(every_pair_converges_in_every_type_on_any_split) {
    for (size_t pair = 0; pair < COUNT(pairs); pair++)
        for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
            if (env->gpu && world_size() > 1 && type != (shard_type)((pair + (size_t)world_size()) % 4)) continue;
            const size_t mark = test_mark();
            const ref_matrix a = matrix_for(pair, 6, type);
            const problem p = distribute(env, &a, type, (split)((pair / 4 + (size_t)type) % SPLITS));
            const solution s = converge(&p, pair_options(pair, ""));
            EXPECT("the pair asked for", uses(&s, pairs[pair].method, pairs[pair].precond));
            EXPECT("few iterations", s.result.iterations <= 30);
            EXPECT_NEAR("error", s.error, 0, 10 * tolerance_of(type));
            test_release(mark);
        }
}

TEST(three_rows_and_none_suit_any_number_of_ranks) {
    const ref_matrix a = from_dense(3, (ref_value[]){4, -1, 0, -1, 5, -1, 0, -1, 3}), nothing = ref_new(0, 0, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN), empty = distribute(env, &nothing, SHARD_F64, EVEN);
    for (size_t pair = 0; pair < COUNT(pairs); pair++) {
        EXPECT("at most a step a row", converge(&p, pair_options(pair, "")).result.iterations <= 3);
        EXPECT_EQ("no step", converge(&empty, pair_options(pair, "")).result.iterations, 0);
    }
    converge(&empty, "");
}

/* One step from zero, worked by hand for A = diag(1, 3) and b = (1, 1). */
TEST(the_first_step_is_the_textbook_one) {
    static const struct {
        const char *options;
        double x[2];
    } cases[] = {{"solver=cg", {0.5, 0.5}},
                 {"solver=gmres", {0.4, 0.4}},
                 {"solver=minres", {0.4, 0.4}},
                 {"solver=bicgstab", {0.7, 0.3}}};
    const ref_matrix a = from_dense(2, (ref_value[]){1, 0, 0, 3});
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    p.b = (ref_value[]){1, 1};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[96];
        snprintf(text, sizeof text, "%s precond=none rtol=0 max-iterations=1", cases[i].options);
        const solution s = solve(&p, text);
        for (int j = 0; j < 2; j++) EXPECT_NEAR("x", creal(s.x[j]), cases[i].x[j], 1e-15);
    }
}

TEST(a_tolerance_of_zero_runs_exactly_the_steps_asked_for) {
    for (size_t pair = 0; pair < COUNT(pairs); pair += 4) {
        const ref_matrix a = matrix_for(pair, 6, SHARD_F64);
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const solution s = solve(&p, pair_options(pair, "rtol=0 max-iterations=57 restart=9"));
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_MAX_ITERATIONS);
        EXPECT_EQ("iterations", s.result.iterations, 57);
        EXPECT_NEAR("steps past convergence do no harm", s.residual, 0, 1e-9);
    }
}

static bool watch_idly(void *user, int64_t iteration, double residual) {
    (void)user, (void)iteration, (void)residual;
    return false;
}

/* A monitor makes the host look after every step. */
TEST(results_repeat_bit_for_bit_however_often_the_host_looks) {
    for (size_t pair = 1; pair < COUNT(pairs); pair += env->gpu && world_size() > 1 ? 4 : 1) {
        const ref_matrix a = matrix_for(pair, 7, SHARD_F64);
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const solution first = converge(&p, pair_options(pair, ""));
        shard_solver_options options = options_from(&p, pair_options(pair, ""));
        shard_solver *solver = new_solver(&p, pair_options(pair, ""));
        for (int run = 0; run < 2; run++) {
            const solution again = solve_with(&p, solver, NULL);
            EXPECT_EQ("iterations", again.result.iterations, first.result.iterations);
            EXPECT_VALUES("x", a.rows, again.x, first.x);
            options.monitor.watch = watch_idly;
            MUST(shard_solver_set_options(solver, &options));
        }
    }
}

TEST(gmres_goes_on_across_restarts_and_across_looks) {
    const ref_matrix a = convection_grid(6, SHARD_C64);
    const problem p = distribute(env, &a, SHARD_C64, EVEN);
    EXPECT("several cycles", converge(&p, "solver=gmres precond=jacobi restart=3").result.iterations > 6);
    ref_matrix chain = ref_diagonals(60, -1, 1);
    ref_set_constant(&chain, SHARD_F64, 2, -1);
    const problem slow = distribute(env, &chain, SHARD_F64, EVEN);
    EXPECT_EQ("a step a row", converge(&slow, "solver=gmres precond=none").result.iterations, 60);
}

TEST(auto_picks_from_the_values) {
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        ref_matrix negative = hermitian_grid(5, type, 0), lopsided = hermitian_grid(5, type, 0);
        ref_matrix mixed = hermitian_grid(5, type, 0);
        for (int64_t i = 0; i < negative.rows; i++) scale_row(&negative, i, -1);
        lopsided.values[lopsided.entries - 2] *= 1.25;
        mixed.values[0] *= -1;
        const ref_matrix full = convection_grid(5, type);
        const struct {
            ref_matrix a;
            const char *options, *method, *precond;
        } cases[] = {{hermitian_grid(5, type, 0), "", "cg", "ic0"},
                     {negative, "", "cg", "ic0"},
                     {lopsided, "", "bicgstab", "ilu0"},
                     {mixed, "", "minres", "jacobi"},
                     {ref_extract(&full, SHARD_LOWER, SHARD_NON_UNIT), "", "triangular", "none"},
                     {ref_extract(&full, SHARD_UPPER, SHARD_NON_UNIT), "", "triangular", "none"},
                     {negative, "precond=jacobi", "cg", "jacobi"},
                     {full, "solver=gmres", "gmres", "ilu0"}};
        for (size_t i = 0; i < COUNT(cases); i++) {
            if (env->gpu && (i + (size_t)type) % 2) continue;
            const problem p = distribute(env, &cases[i].a, type, EVEN);
            const solution s = converge(&p, cases[i].options);
            if (!uses(&s, cases[i].method, cases[i].precond))
                FAIL("case %zu used %s with %s", i, s.result.method, s.result.precond);
            if (uses(&s, "triangular", "none")) EXPECT_EQ("one substitution", s.result.iterations, 1);
        }
    }
}

TEST(complex_symmetric_is_not_hermitian) {
    ref_matrix a = ref_stencil(5, 5, 1, 7);
    ref_set_constant(&a, SHARD_C64, 6, ref_complex(-1, 0.5));
    const problem p = distribute(env, &a, SHARD_C64, EVEN);
    const solution s = converge(&p, "");
    EXPECT("not cg", uses(&s, "bicgstab", "ilu0"));
}

TEST(minres_solves_an_indefinite_system) {
    for (shard_type type = SHARD_F64; type <= SHARD_C64; type += 2) {
        const ref_matrix a = hermitian_grid(4, type, 4.7);
        const problem p = distribute(env, &a, type, EVEN);
        converge(&p, "solver=minres");
        converge(&p, "solver=minres precond=none");
    }
}

TEST(huge_and_tiny_entries_give_the_same_x) {
    static const double sizes[] = {1e200, 1e-200, 1e30, 1e-30};
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (size_t pair = env->gpu ? i : 0; pair < COUNT(pairs); pair += env->gpu ? 4 : 1) {
            const size_t mark = test_mark();
            const shard_type type = i < 2 ? SHARD_F64 : SHARD_C32;
            ref_matrix a = matrix_for(pair, 4, type);
            for (int64_t row = 0; row < a.rows; row++) scale_row(&a, row, sizes[i]);
            const problem p = distribute(env, &a, type, EVEN);
            const solution s = converge(&p, pair == 2 ? "" : pair_options(pair, ""));
            EXPECT("the pair", uses(&s, pairs[pair].method, pairs[pair].precond));
            EXPECT_NEAR("error", s.error, 0, 10 * tolerance_of(type));
            test_release(mark);
        }
}
