/* Multigrid with one unknown a node: its variants, its levels, and the matrices that it must cope with. */
#include "multigrid_problem.h"

#include "solvers/auto/auto.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Enough for two levels. */
enum { SIDE = 12 };

TEST(multigrid_solves_every_type_on_any_split) {
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++)
        for (split how = EVEN; how < (world_size() > 1 ? SPLITS : 1); how++) {
            if (env->small && world_size() > 1 && (int)how != ((int)type + world_size()) % SPLITS) continue;
            const size_t mark = test_mark();
            const int64_t n = test_size(env, 36, SIDE);
            ref_matrix a = poisson(n, n, 1);
            if (ref_is_complex(type)) twist(&a, 1e-3);
            const problem p = distribute(env, &a, type, how);
            const multigrid_run run = converge_by_multigrid(&p, "");
            EXPECT("cg", uses(&run.s, "cg", "amg"));
            EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
            EXPECT("several levels", run.info.count >= 2);
            EXPECT_EQ("stored as", run.info.type, ref_is_complex(type) ? SHARD_C32 : SHARD_F32);
            test_release(mark);
        }
}

TEST_CPU(multigrid_solves_900_rows_of_nine_points) {
    ref_matrix a = ref_stencil(30, 30, 1, 27);
    ref_set_constant(&a, SHARD_F64, 8, -1);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    EXPECT_AT_MOST("steps", converge_by_multigrid(&p, "").steps, POISSON_STEPS);
    EXPECT_AT_MOST("steps", converge_by_multigrid(&p, "level-rows=10 single-levels=no").steps, POISSON_STEPS);
}

TEST(multigrid_steps_hardly_grow_with_the_grid) {
    if (env->small) test_skip("it needs large grids");
    static const int64_t boxes[][2][3] = {{{48, 48, 1}, {192, 192, 1}}, {{14, 14, 14}, {34, 34, 34}}};
    for (size_t i = 0; i < COUNT(boxes); i++) {
        int64_t steps[2];
        for (int fine = 0; fine < 2; fine++) {
            const ref_matrix a = poisson(boxes[i][fine][0], boxes[i][fine][1], boxes[i][fine][2]);
            const problem p = distribute(env, &a, SHARD_F64, EVEN);
            const multigrid_run run = converge_by_multigrid(&p, "");
            EXPECT_AT_MOST("steps", steps[fine] = run.steps, POISSON_STEPS);
            EXPECT_AT_MOST("complexity", run.info.operator_complexity, 1.6);
        }
        EXPECT_AT_MOST("steps on the finer grid", steps[1], ceil(1.4 * (double)steps[0]));
    }
}

TEST(multigrid_serves_every_method_with_each_smoother_and_aggregation) {
    static const char *const methods[] = {"cg-classic", "cg-single", "cg-pipelined", "minres", "gmres", "bicgstab"};
    static const char *const variants[] = {"smoother=chebyshev aggregation=smoothed",
                                           "smoother=l1-jacobi aggregation=plain sweeps=3",
                                           "smoother=l1-jacobi aggregation=smoothed sweeps=1",
                                           "smoother=chebyshev aggregation=plain sweeps=8",
                                           "strength=0 single-levels=no",
                                           "strength=0.9"};
    const int64_t n = test_size(env, 32, SIDE);
    for (size_t i = 0; i < COUNT(methods); i++) {
        const size_t mark = test_mark();
        ref_matrix a = poisson(n, n, 1);
        for (int sign = 1; sign >= -1; sign -= 2, scale_matrix(&a, -1)) {
            const problem p = distribute(env, &a, SHARD_F64, EVEN);
            for (size_t j = 0; j < COUNT(variants); j++) {
                if (env->small ? j != i || (sign > 0) != (i % 2 == 0) : (i + j) % 2 == (sign > 0)) continue;
                char text[128];
                snprintf(text, sizeof text, "solver=%s %s", methods[i], variants[j]);
                const multigrid_run run = converge_by_multigrid(&p, text);
                EXPECT("the method asked for", uses(&run.s, methods[i], "amg"));
                EXPECT_AT_MOST("steps", run.steps, 2 * POISSON_STEPS);
                if (strcmp(methods[i], "cg-pipelined") == 0) EXPECT_EQ("levels", run.info.type, SHARD_F64);
            }
        }
        test_release(mark);
    }
}

static ref_value *precondition(const problem *p, shard_solver *solver, const ref_value *x) {
    const shard_dense y = scatter(p, NULL);
    MUST(shard_preconditioner_apply(solver->precond, scatter(p, x), y));
    return gather(p, y);
}

/* The power method on 1 - M A turns x to the error that the cycle reduces least. */
static void expect_hermitian_and_definite(const problem *p, shard_solver *solver) {
    const int64_t rows = p->a.rows;
    MUST(shard_solver_setup(solver));
    const ref_value *y = p->exact, *my = precondition(p, solver, y);
    const double ymy = creal(ref_dot(rows, y, my).values[0]);
    test_random random = {3};
    ref_value *x = ref_random_values(p->type, rows, &random);
    for (int step = 0; step < test_size(p->env, 8, 1); step++) {
        const ref_value *r = multiply(p, x), *mr = precondition(p, solver, r);
        const double rmr = creal(ref_dot(rows, r, mr).values[0]), energy = creal(ref_dot(rows, x, r).values[0]);
        EXPECT("positive", rmr > 0 && ymy > 0);
        EXPECT("the cycle converges", rmr < 2 * energy);
        EXPECT_AT_MOST("asymmetry", cabs(ref_dot(rows, y, mr).values[0] - ref_dot(rows, my, r).values[0]),
                       1e-11 * sqrt(rmr * ymy));
        for (int64_t i = 0; i < rows; i++) x[i] -= mr[i];
    }
}

TEST(multigrid_is_hermitian_and_definite) {
    static const char *const variants[] = {"single-levels=no", "single-levels=no aggregation=plain level-rows=40",
                                           "single-levels=no smoother=l1-jacobi sweeps=3"};
    const int64_t n = test_size(env, 40, SIDE);
    near_null modes;
    ref_matrix plate = floating_plate(n, 1e-3), frame = truss(n, n / 2, 1, &modes);
    twist(&plate, 0.01);
    const problem scalar = distribute(env, &plate, SHARD_C64, EVEN), nodes = distribute(env, &frame, SHARD_F64, EVEN);
    for (size_t i = 0; i < COUNT(variants); i++) {
        if (!env->small || i != 1) expect_hermitian_and_definite(&scalar, new_multigrid(&scalar, variants[i]));
        if (env->small && i != 1) continue;
        shard_solver *solver = new_multigrid(&nodes, variants[i]);
        set_near_null(&nodes, solver, modes);
        expect_hermitian_and_definite(&nodes, solver);
    }
}

TEST(multigrid_repeats_bit_for_bit) {
    const int64_t n = test_size(env, 40, SIDE);
    const ref_matrix cases[] = {floating_plate(n, 0.01), whirl(n, 5)};
    for (size_t i = 0; i < (env->small ? 1 : COUNT(cases)); i++) {
        const problem p = distribute(env, &cases[i], SHARD_F64, EVEN);
        const problem poisoned = distribute(test_fallible(env), &cases[i], SHARD_F64, EVEN);
        const solution first = converge_by_multigrid(&p, "").s;
        shard_solver *solver = new_multigrid(&poisoned, "");
        for (int run = 0; run < 2; run++) EXPECT_VALUES("x", p.a.rows, run_multigrid(&poisoned, solver).s.x, first.x);
    }
}

TEST(multigrid_solves_convection_of_any_strength) {
    static const double peclets[] = {1e-3, 0.1, 3, 1000};
    for (size_t i = 0; i < COUNT(peclets); i++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)((i + 1) % 4);
        ref_matrix a = whirl(test_size(env, i == 0 ? 200 : 60, SIDE), peclets[i]);
        scale_matrix(&a, ref_is_complex(type) ? ref_complex(0.6, -0.8) : i == 0 ? 1 : -1);
        const problem p = distribute(env, &a, type, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, i == 2 ? "aggregation=plain" : "");
        EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
        EXPECT_AT_MOST("complexity", run.info.operator_complexity, 1.6);
        test_release(mark);
    }
}

TEST(multigrid_follows_anisotropy_at_any_angle) {
    static const struct {
        double angle;
        shard_type type;
        const char *options;
        int64_t most_steps;
    } cases[] = {{0.5, SHARD_C64, "level-rows=1", 20},
                 {0, SHARD_F64, "", 18},
                 {0.8, SHARD_F64, "single-levels=no", 23},
                 {0.15, SHARD_F64, "aggregation=plain", 40},
                 {0.15, SHARD_F64, "aggregation=plain level-rows=50000", 34}};
    for (size_t i = 0; i < (env->small ? 1 : COUNT(cases)); i++) {
        const size_t mark = test_mark();
        ref_matrix a = fibres(test_size(env, 80, SIDE), cases[i].angle);
        if (ref_is_complex(cases[i].type)) scale_matrix(&a, -1);
        const problem p = distribute(env, &a, cases[i].type, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, cases[i].options);
        EXPECT_AT_MOST("steps", run.steps, cases[i].most_steps);
        EXPECT_AT_MOST("complexity", run.info.operator_complexity, 2);
        test_release(mark);
    }
}

/* Each rank has one layer, and all strong couplings run between the layers. */
TEST(aggregates_follow_strong_couplings_across_ranks) {
    const int64_t n = test_size(env, 30, SIDE), layer = n * n;
    const ref_matrix a = poisson(n, n, world_size() > 1 ? world_size() : 2);
    for (int64_t i = 0; i < a.rows; i++) {
        *diagonal_of(&a, i) = 4;
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
            if (llabs(a.columns[k] - i) == layer) *diagonal_of(&a, i) -= a.values[k] = -500;
    }
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    static const char *const variants[] = {"level-rows=1", "aggregation=smoothed single-levels=no"};
    for (size_t i = 0; i < COUNT(variants); i++) {
        const multigrid_run run = converge_by_multigrid(&p, variants[i]);
        EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
        EXPECT("two nodes or so to an aggregate", run.info.count > 1 && 3 * run.info.levels[1].rows < 2 * a.rows);
    }
}

static void expect_consistent_levels(const problem *p, const shard_multigrid_info *info) {
    EXPECT_EQ("finest rows", info->levels[0].rows, p->a.rows);
    EXPECT_EQ("finest entries", info->levels[0].entries, p->a.entries);
    EXPECT_EQ("finest ranks", info->levels[0].ranks, p->ranks);
    EXPECT_EQ("coarsest ranks", info->levels[info->count - 1].ranks, 1);
    EXPECT_EQ("block size", info->block_size, 1);
    double entries = (double)p->a.entries;
    for (int i = 1; i < info->count; i++) {
        EXPECT("fewer rows", info->levels[i].rows < info->levels[i - 1].rows);
        EXPECT("no more ranks", info->levels[i].ranks <= info->levels[i - 1].ranks);
        entries += (double)info->levels[i].entries;
    }
    EXPECT_NEAR("complexity", info->operator_complexity, entries / (double)p->a.entries, 1e-12);
}

TEST(multigrid_moves_coarse_levels_to_fewer_ranks) {
    const ref_matrix a = poisson(test_size(env, 60, 32), 32, 1);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const multigrid_run spread = converge_by_multigrid(&p, "level-rows=1");
    EXPECT("three levels", spread.info.count >= 3);
    EXPECT_EQ("ranks of the second level", spread.info.levels[1].ranks, p.ranks);
    expect_consistent_levels(&p, &spread.info);
    for (int wanted = env->small ? p.ranks / 2 : 1; wanted > 0 && 2 * wanted <= p.ranks; wanted++) {
        char text[64];
        snprintf(text, sizeof text, "level-rows=%lld", (long long)(spread.info.levels[1].rows / wanted));
        const multigrid_run moved = converge_by_multigrid(&p, text);
        EXPECT("ranks of the second level", moved.info.levels[1].ranks <= wanted);
        EXPECT("not all on one", wanted == 1 || moved.info.levels[1].ranks > 1);
        EXPECT_EQ("its entries", moved.info.levels[1].entries, spread.info.levels[1].entries);
        EXPECT_AT_MOST("steps", moved.steps, POISSON_STEPS);
        expect_consistent_levels(&p, &moved.info);
    }
}

TEST(multigrid_solves_a_neumann_problem_whether_declared_or_not) {
    const ref_matrix a = floating_plate(test_size(env, 50, SIDE), 0);
    for (shard_type type = SHARD_F32; type <= SHARD_F64; type++) {
        const problem p = distribute(env, &a, type, EVEN);
        for (int declared = 0; declared < 2; declared++) {
            shard_solver *solver = new_multigrid(&p, "");
            MUST(shard_solver_set_null_space(solver, declared, NULL));
            const multigrid_run run = run_multigrid(&p, solver);
            EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
            EXPECT_AT_MOST("the part of x in the null space", run.s.error, 1);
        }
    }
}

/* Each body shrinks to one row of a coarse level, which holds nothing but its leak and the rounding. */
TEST(multigrid_solves_many_bodies_that_nearly_float) {
    static const double leaks[] = {1e-3, 1e-9, 0};
    for (size_t i = 0; i < COUNT(leaks); i++) {
        const ref_matrix body = floating_plate(test_size(env, 6, 3), leaks[i]);
        const ref_matrix a = side_by_side(&body, test_size(env, 150, 15));
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, "max-iterations=100");
        EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
        EXPECT_AT_MOST("the part of x in the null space", run.s.error, 1);
    }
}

TEST(multigrid_copes_with_dirichlet_rows_of_each_kind) {
    enum { IDENTITY_ROWS, IDENTITY_ROWS_AND_COLUMNS, PENALTY, KINDS };
    const int64_t n = test_size(env, 70, SIDE);
    for (int kind = 0; kind < KINDS; kind++) {
        const ref_matrix a = floating_plate(n, 0);
        for (int64_t i = 0; i < a.rows; i++) {
            for (int64_t k = a.offsets[i]; k < a.offsets[i + 1] && kind != PENALTY; k++)
                if (i % n == 0 || (kind == IDENTITY_ROWS_AND_COLUMNS && a.columns[k] % n == 0)) a.values[k] = 0;
            if (i % n == 0) *diagonal_of(&a, i) = kind == PENALTY ? 1e30 : 1;
        }
        problem p = distribute(env, &a, SHARD_F64, EVEN);
        for (int64_t i = 0; i < a.rows; i += n) p.exact[i] = 0; /* or else the penalty would be all of b */
        p.b = multiply(&p, p.exact);
        const multigrid_run run = converge_by_multigrid(&p, "");
        EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
        EXPECT_AT_MOST("error", run.s.error, 1e-4);
    }
}

TEST(multigrid_inverts_tiny_matrices_and_relaxes_diagonal_ones) {
    const ref_matrix tiny[] = {ref_new(0, 0, 0), poisson(1, 1, 1), poisson(3, 1, 1), whirl(5, 10)};
    for (size_t i = 0; i < COUNT(tiny); i++) {
        const problem p = distribute(env, &tiny[i], i % 2 ? SHARD_C64 : SHARD_F64, i == 1 ? ON_SECOND_RANK : EVEN);
        const multigrid_run run = converge_by_multigrid(&p, "");
        EXPECT_EQ("steps", run.steps, i > 0);
        EXPECT_EQ("levels", run.info.count, 1);
    }
    const ref_matrix diagonal = ref_diagonals(300, 0, 0);
    for (int64_t i = 0; i < diagonal.rows; i++) diagonal.values[i] = (double)(i + 1);
    const problem p = distribute(env, &diagonal, SHARD_F64, ODD_RANKS_EMPTY);
    const multigrid_run run = converge_by_multigrid(&p, "");
    EXPECT_AT_MOST("steps", run.steps, 2);
    EXPECT_EQ("levels", run.info.count, 1);
}

TEST(multigrid_stays_sparse_on_graphs_that_are_no_meshes) {
    test_random random = {5};
    const int64_t n = test_size(env, 50, SIDE);
    const ref_matrix grid = poisson(n, n, 1);
    const ref_matrix graphs[] = {ref_with_full_rows(&grid, 1), ref_random(n * n, n * n, 3, &random),
                                 ref_power_law(n * n, n * n, &random), poisson(n * n, 1, 1)};
    for (size_t i = 0; i < COUNT(graphs); i++) {
        ref_matrix a = undirected(&graphs[i]);
        ref_set_constant(&a, SHARD_F64, 0, -1);
        for (int64_t row = 0; row < a.rows; row++)
            *diagonal_of(&a, row) = (double)(a.offsets[row + 1] - a.offsets[row]) - 0.999;
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, "");
        EXPECT_AT_MOST("steps", run.steps, 2 * POISSON_STEPS);
        EXPECT_AT_MOST("complexity", run.info.operator_complexity, 4);
    }
}

TEST(multigrid_refuses_a_zero_on_the_diagonal_of_one_rank) {
    const ref_matrix stored = poisson(SIDE, SIDE, 1);
    *diagonal_of(&stored, stored.rows - 1) = 0;
    const ref_matrix cases[] = {stored, ref_prune(&stored, 0)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = distribute(env, &cases[i], SHARD_F64, EVEN);
        expect_same_error("set-up", shard_solver_setup(new_multigrid(&p, "")), SHARD_ERR_SINGULAR, "diagonal");
    }
}
