/* Multigrid on matrices as finite-element codes leave them: with rows that fix values, and in their own numberings. */
#include "multigrid_problem.h"

#include <stdlib.h>

static void fix_row(const ref_matrix *a, int64_t row, bool and_column) {
    for (int64_t k = a->offsets[row]; k < a->offsets[row + 1]; k++) a->values[k] = 0;
    for (int64_t k = 0; and_column && k < a->entries; k++)
        if (a->columns[k] == row) a->values[k] = 0;
    *diagonal_of(a, row) = 1;
}

static void expect_cg(const multigrid_run *run, int most_steps) {
    EXPECT("cg", uses(&run->s, "cg", "amg"));
    EXPECT_AT_MOST("steps", run->steps, most_steps);
    EXPECT_AT_MOST("error", run->s.error, 1e-4);
}

TEST(cg_serves_a_matrix_of_either_sign_with_a_pinned_row) {
    for (int kind = 0; kind < 3; kind++) {
        ref_matrix a = floating_plate(test_size(env, 40, 12), 0);
        if (kind > 0) scale_matrix(&a, -1);
        fix_row(&a, a.rows / 2, kind == 2);
        const problem p = distribute(env, &a, kind == 1 ? SHARD_C64 : SHARD_F64, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, env->small ? "" : "precond=auto");
        expect_cg(&run, 2 * POISSON_STEPS);
    }
}

TEST(identity_rows_may_fix_single_unknowns_and_may_move) {
    near_null modes;
    const int64_t length = test_size(env, 61, 13);
    const ref_matrix a = truss(length, 11, 1, &modes);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_multigrid(&p, "");
    set_near_null(&p, solver, modes);
    MUST(shard_solver_setup(solver));
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t i = 0; i < length; i++) fix_row(&p.a, 2 * (10 * length * axis + i) + axis, false);
        update_values(&p);
        const multigrid_run run = run_multigrid(&p, solver);
        expect_cg(&run, STRUCTURE_STEPS);
    }
}

/* The first rank gives them all. */
static shard_status give_points(const problem *p, const int64_t box[3], int dimensions, int64_t nodes) {
    double *points = test_alloc(nodes * dimensions, sizeof *points);
    for (int64_t node = 0; node < nodes; node++) {
        const int64_t at[] = {node % box[0], node / box[0] % box[1], node / box[0] / box[1]};
        for (int axis = 0; axis < dimensions; axis++) points[axis * nodes + node] = (double)at[axis];
    }
    const shard_dense table = shard_dense_batch(SHARD_F64, p->rank == 0 ? nodes : 0, dimensions, nodes, points);
    return shard_dist_matrix_set_coordinates(p->matrix, shard_dense_at(table, SHARD_LOCATION_HOST));
}

static void expect_nodes(const problem *p, shard_solver *solver, int size, bool has_modes) {
    const multigrid_run run = run_multigrid(p, solver);
    EXPECT_EQ("block size", run.info.block_size, size);
    EXPECT_EQ("rows", run.info.levels[0].rows, p->a.rows);
    EXPECT_EQ("wants coordinates", run.info.wants_coordinates, !has_modes);
    EXPECT_AT_MOST("steps", run.steps, (has_modes ? 1 : 2) * STRUCTURE_STEPS);
    EXPECT_AT_MOST("complexity", run.info.operator_complexity, 1.8);
}

TEST(nodes_are_found_in_any_numbering_and_need_not_be_whole) {
    const int64_t boxes[][3] = {{test_size(env, 61, 13), 11, 1}, {25, 5, 5}};
    for (int size = 2; size <= (env->small ? 2 : 3); size++)
        for (int how = BY_AXIS; how <= (BY_AXIS | ROLLER); how++) {
            if (env->small && how != 1 + world_size() % 3) continue;
            const size_t mark = test_mark();
            const int64_t *box = boxes[size - 2], nodes = box[0] * box[1] * box[2];
            near_null modes;
            const ref_matrix a = renumbered_truss(box, how, &modes);
            const problem p =
                distribute(env, &a, how == size ? SHARD_C64 : SHARD_F64, size == 2 ? EVEN : ODD_RANKS_EMPTY);
            if (how != (BY_AXIS | ROLLER) && !env->small) expect_nodes(&p, new_multigrid(&p, ""), size, false);
            shard_solver *solver = new_multigrid(&p, "");
            set_near_null(&p, solver, modes);
            if (!env->small) expect_nodes(&p, solver, size, true);
            expect_same_error("a node too many", give_points(&p, box, size, nodes + 1), SHARD_ERR_SIZE, "nodes");
            MUST(give_points(&p, box, size, nodes));
            expect_nodes(&p, new_multigrid(&p, ""), size, true);
            if (!env->small)
                EXPECT_AT_MOST("steps on a moved copy", converge_by_multigrid(&p, "partition=boxes").steps,
                               STRUCTURE_STEPS);
            test_release(mark);
        }
}

TEST(the_blocks_of_discontinuous_elements_are_no_nodes) {
    const ref_matrix cells = poisson(test_size(env, 30, 12), 12, 1);
    ref_matrix a = ref_blocks(&cells, 2);
    ref_set_constant(&a, SHARD_F64, 0, -1);
    for (int64_t row = 0; row < a.rows; row++) *diagonal_of(&a, row) = 9;
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const multigrid_run run = converge_by_multigrid(&p, "");
    EXPECT_EQ("block size", run.info.block_size, 1);
    expect_cg(&run, POISSON_STEPS);
}

/* Moving the last row to the front leaves no pair in a block, and most rows beside their twins. */
TEST_CPU(discontinuous_elements_are_no_nodes_in_another_order) {
    const ref_matrix cells = poisson(60, 60, 1);
    ref_matrix a = ref_blocks(&cells, 2);
    ref_set_constant(&a, SHARD_F64, 0, -1);
    for (int64_t row = 0; row < a.rows; row++) *diagonal_of(&a, row) = 9;
    int64_t *rows = ref_row_indices(&a);
    for (int64_t k = 0; k < a.entries; k++)
        rows[k] = (rows[k] + 1) % a.rows, a.columns[k] = (a.columns[k] + 1) % a.rows;
    a = ref_from_triplets(a.rows, a.cols, a.entries, rows, a.columns, a.values);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    EXPECT_EQ("block size", converge_by_multigrid(&p, "").info.block_size, 1);
}

/* The energy of its constant is the leak, which rounding first only blurs, and then hides. */
TEST(single_precision_is_kept_as_long_as_it_gets_the_weakest_mode_right) {
    if (env->small) test_skip("it needs large grids");
    static const double leaks[] = {1e-6, 1e-11};
    for (size_t i = 0; i < COUNT(leaks); i++) {
        const ref_matrix a = floating_plate(60, leaks[i]);
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, "");
        EXPECT_EQ("stored as", run.info.type, i == 0 ? SHARD_F32 : SHARD_F64);
        expect_cg(&run, 2 * POISSON_STEPS);
    }
}

static bool is_in_inclusion(int64_t row, int64_t n) { return llabs(row % n - n / 2) < 3 && llabs(row / n - n / 2) < 3; }

/* A stiff inclusion becomes one coarse row, which rounding likewise blurs, and then hides. */
TEST(single_precision_is_kept_as_long_as_it_gets_an_inclusion_right) {
    static const double contrasts[] = {2e5, 1e10};
    const int64_t n = test_size(env, 60, 24);
    for (size_t i = 0; i < COUNT(contrasts); i++) {
        const ref_matrix a = poisson(n, n, 1);
        for (int64_t row = 0; row < a.rows; row++)
            for (int64_t k = a.offsets[row]; k < a.offsets[row + 1]; k++) {
                if (a.columns[k] == row || !is_in_inclusion(row, n) || !is_in_inclusion(a.columns[k], n)) continue;
                const double stiffness = contrasts[i] * (1 + sin((double)(row + a.columns[k])) / 4);
                a.values[k] -= stiffness;
                *diagonal_of(&a, row) += stiffness;
            }
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, "");
        EXPECT_EQ("stored as", run.info.type, i == 0 ? SHARD_F32 : SHARD_F64);
        expect_cg(&run, 2 * POISSON_STEPS);
    }
}

TEST(penalty_rows_leave_the_levels_single_unless_they_overflow) {
    static const double penalties[] = {1e30, 1e40};
    const int64_t n = test_size(env, 40, 16);
    for (size_t i = 0; i < COUNT(penalties); i++) {
        const ref_matrix a = floating_plate(n, 0);
        for (int64_t row = 0; row < n; row++) *diagonal_of(&a, row) = penalties[i];
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const multigrid_run run = converge_by_multigrid(&p, "");
        EXPECT_EQ("stored as", run.info.type, i == 0 ? SHARD_F32 : SHARD_F64);
        expect_cg(&run, 2 * POISSON_STEPS);
    }
}

TEST(auto_takes_multigrid_on_a_small_matrix_unless_its_shift_is_large) {
    if (env->small) test_skip("it needs large grids");
    static const double leaks[] = {0.011, 0.013, 0.04, 0.2}; /* on a diagonal of about 6 */
    for (size_t i = 0; i < COUNT(leaks); i++) {
        const ref_matrix a = floating_plate(40, leaks[i]);
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const solution s = converge(&p, "");
        EXPECT("the preconditioner", uses(&s, "cg", leaks[i] < 0.06 ? "amg" : "ic0"));
    }
}

/* Central differences, with a cell Peclet number of 4 and then of 20. */
TEST(auto_starts_with_multigrid_on_a_flow_only_where_ilu_is_dear) {
    if (env->small) test_skip("it needs large grids");
    for (int fast = 0; fast < 2; fast++) {
        const ref_matrix a = poisson(40, 40, 1);
        for (int64_t row = 0; row < a.rows; row++)
            for (int64_t k = a.offsets[row]; k < a.offsets[row + 1]; k++)
                if (llabs(a.columns[k] - row) == 1) a.values[k] += (fast ? 10 : 2) * (double)(a.columns[k] - row);
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        shard_solver *solver = new_solver(&p, "");
        shard_multigrid_info info;
        MUST(shard_solver_setup(solver));
        MUST(shard_solver_describe_multigrid(solver, &info));
        EXPECT_EQ("multigrid", info.count > 0, !fast && env->gpu);
        EXPECT_EQ("reason", solve_with(&p, solver, NULL).result.reason, SHARD_STOP_CONVERGED);
    }
}
