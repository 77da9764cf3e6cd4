/* Multigrid with several unknowns a node, and with the caller's near-null vectors. */
#include "multigrid_problem.h"

#include <string.h>

/* The numbers of nodes are prime to 2 and 3, so that most even splits cut through one. */
static ref_matrix structure(const test_env *env, int dimensions, near_null *modes) {
    if (dimensions == 2) return truss(test_size(env, 61, 13), 11, 1, modes);
    return truss(test_size(env, 25, 5), 5, 5, modes);
}

static multigrid_run converge_with(const problem *p, near_null given, const char *text) {
    shard_solver *solver = new_multigrid(p, text);
    set_near_null(p, solver, given);
    return run_multigrid(p, solver);
}

TEST(rigid_body_modes_serve_every_type_on_any_split) {
    for (int dimensions = 2; dimensions <= 3; dimensions++)
        for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
            if (env->small && ((int)type + dimensions + world_size()) % 4 != 0) continue;
            const size_t mark = test_mark();
            near_null modes;
            const ref_matrix a = structure(env, dimensions, &modes);
            const problem p = distribute(env, &a, type, (split)(((int)type + dimensions) % SPLITS));
            const multigrid_run run = converge_with(&p, modes, "");
            EXPECT_AT_MOST("steps", run.steps, STRUCTURE_STEPS);
            EXPECT_EQ("block size", run.info.block_size, dimensions);
            EXPECT("a coarse row for each mode", run.info.count > 1 && run.info.levels[1].rows % modes.count == 0);
            test_release(mark);
        }
}

TEST(rotations_save_steps_over_translations_alone) {
    for (int dimensions = 2; dimensions <= (env->small ? 2 : 3); dimensions++) {
        near_null modes;
        const ref_matrix a = structure(env, dimensions, &modes);
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        const multigrid_run bare = converge_with(&p, (near_null){.block_size = dimensions}, "");
        EXPECT("a coarse row for each axis", bare.info.count > 1 && bare.info.levels[1].rows % dimensions == 0);
        EXPECT("fewer steps", converge_with(&p, modes, "").steps < bare.steps);
    }
}

TEST(the_block_size_is_found_from_the_pattern) {
    near_null modes;
    const ref_matrix a = truss(test_size(env, 61, 7 * world_size() + 6), 5, 1, &modes);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const multigrid_run given = converge_with(&p, modes, "");
    modes.block_size = 0;
    const multigrid_run found = converge_with(&p, modes, "");
    EXPECT_EQ("block size", found.info.block_size, 2);
    EXPECT_VALUES("x", a.rows, found.s.x, given.s.x);
}

TEST(blocks_need_not_store_their_zeros) {
    for (int dimensions = 2; dimensions <= (env->small ? 2 : 3); dimensions++) {
        near_null modes;
        const ref_matrix whole = structure(env, dimensions, &modes), a = ref_prune(&whole, 0);
        EXPECT("zeros were dropped", a.entries < whole.entries);
        problem p = distribute(env, &a, SHARD_F64, EVEN);
        shard_solver *solver = new_multigrid(&p, "level-rows=50");
        set_near_null(&p, solver, modes);
        const int64_t steps = run_multigrid(&p, solver).steps;
        EXPECT_AT_MOST("steps", steps, STRUCTURE_STEPS);
        scale_matrix(&p.a, 4);
        update_values(&p);
        EXPECT_EQ("steps with new values", run_multigrid(&p, solver).steps, steps);
        if (env->small) continue;
        modes.block_size = 0;
        EXPECT_AT_MOST("steps without the block size", converge_with(&p, modes, "").steps, 2 * STRUCTURE_STEPS);
    }
}

TEST(a_free_structure_is_solved_with_its_modes_as_the_null_space) {
    near_null modes;
    const ref_matrix a = structure(env, 2, &modes);
    for (int64_t row = 0; row < a.rows; row++)
        if (modes.vectors[2 * a.rows + row / 2 * 2 + 1] == 0) *diagonal_of(&a, row) -= 1; /* untied, where x is 0 */
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const shard_dense null_space = scatter_vectors(&p, modes);
    shard_solver *solver = new_multigrid(&p, "");
    set_near_null(&p, solver, modes);
    if (!env->small) {
        const multigrid_run undeclared = run_multigrid(&p, solver);
        EXPECT("undeclared, it goes on to rounding", undeclared.s.result.one_of_many && undeclared.s.residual < 1e-12);
        EXPECT_AT_MOST("steps for each 8 digits", undeclared.steps * 8 / -log10(undeclared.s.residual),
                       STRUCTURE_STEPS);
    }
    MUST(shard_solver_set_null_space(solver, false, &null_space));
    EXPECT_AT_MOST("steps", run_multigrid(&p, solver).steps, STRUCTURE_STEPS);
}

TEST(a_complex_vector_takes_the_place_of_the_constant) {
    const int64_t n = test_size(env, 50, 12);
    ref_matrix a = poisson(n, n, 1);
    const near_null twisted = twist(&a, 2);
    const problem p = distribute(env, &a, SHARD_C64, EVEN);
    EXPECT_AT_MOST("steps", converge_with(&p, twisted, "").steps, POISSON_STEPS);
}

/* In most aggregates, each step function is zero or else equal to the constant. */
TEST(vectors_may_depend_on_each_other_within_an_aggregate) {
    const int64_t n = test_size(env, 50, 12);
    const ref_matrix a = poisson(n, n, 1);
    const near_null steps = {1, 3, test_alloc(3 * a.rows, sizeof(ref_value))};
    for (int64_t j = 0; j < steps.count; j++)
        for (int64_t i = 0; i < a.rows; i++) steps.vectors[j * a.rows + i] = i % n >= j * n / steps.count;
    for (shard_type type = env->small ? SHARD_F64 : SHARD_F32; type <= SHARD_F64; type++) {
        const problem p = distribute(env, &a, type, EVEN);
        const multigrid_run run = converge_with(&p, steps, "");
        EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
        EXPECT("several levels", run.info.count > 1);
    }
}

TEST(a_node_may_have_eight_unknowns) {
    const ref_matrix scalar = poisson(test_size(env, 20, 6), 6, 1), a = ref_blocks(&scalar, SHARD_MAX_NEAR_NULL);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
            a.values[k] = (a.columns[k] / SHARD_MAX_NEAR_NULL == i / SHARD_MAX_NEAR_NULL ? 4 : -1) *
                          ((a.columns[k] - i) % SHARD_MAX_NEAR_NULL == 0 ? 2 : 0.25);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const multigrid_run run = converge_with(&p, (near_null){.block_size = SHARD_MAX_NEAR_NULL}, "");
    EXPECT_AT_MOST("steps", run.steps, POISSON_STEPS);
    EXPECT("a coarse row for each unknown", run.info.count > 1 && run.info.levels[1].rows % SHARD_MAX_NEAR_NULL == 0);
}

TEST(bad_near_null_spaces_are_refused_on_all_ranks_and_change_nothing) {
    near_null modes;
    const ref_matrix a = truss(13, 5, 1, &modes);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_multigrid(&p, "");
    set_near_null(&p, solver, modes);
    const solution before = run_multigrid(&p, solver).s;

    const near_null many = {2, SHARD_MAX_NEAR_NULL + 1, test_alloc(9 * a.rows, sizeof(ref_value))};
    shard_dense too_long = scatter_vectors(&p, modes), single = too_long;
    too_long.rows += p.rank == p.ranks - 1;
    single.type = SHARD_F32;
    memcpy(modes.vectors + 2 * a.rows, modes.vectors, (size_t)a.rows * sizeof(ref_value));
    const shard_dense too_many = scatter_vectors(&p, many), dependent = scatter_vectors(&p, modes);
    modes.vectors[2 * a.rows - 1] = NAN;
    const shard_dense not_finite = scatter_vectors(&p, modes);
    const struct {
        const shard_dense *vectors;
        int block_size;
        shard_status status;
        const char *mention;
    } cases[] = {{NULL, -1, SHARD_ERR_ARGUMENT, "block_size"},    {NULL, 9, SHARD_ERR_ARGUMENT, "block_size"},
                 {NULL, 3, SHARD_ERR_SIZE, "does not divide"},    {&too_many, 1, SHARD_ERR_SIZE, "at most 8"},
                 {&too_long, 1, SHARD_ERR_SIZE, "vectors"},       {&single, 1, SHARD_ERR_UNSUPPORTED, "vectors"},
                 {&dependent, 1, SHARD_ERR_ARGUMENT, "number 2"}, {&not_finite, 1, SHARD_ERR_ARGUMENT, "number 1"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_same_error(cases[i].mention,
                          shard_solver_set_near_null_space(solver, cases[i].block_size, cases[i].vectors),
                          cases[i].status, cases[i].mention);
    if (p.ranks > 1) {
        expect_same_error("block sizes", shard_solver_set_near_null_space(solver, 1 + (p.rank == 1), NULL),
                          SHARD_ERR_ARGUMENT, "block size");
        expect_same_error("counts", shard_solver_set_near_null_space(solver, 2, p.rank == 1 ? NULL : &dependent),
                          SHARD_ERR_ARGUMENT, "null space");
    }
    shard_multigrid_info info;
    EXPECT_ERROR(shard_solver_set_near_null_space(NULL, 0, NULL), SHARD_ERR_ARGUMENT, "solver");
    EXPECT_ERROR(shard_solver_describe_multigrid(NULL, &info), SHARD_ERR_ARGUMENT, "solver");
    EXPECT_ERROR(shard_solver_describe_multigrid(solver, NULL), SHARD_ERR_ARGUMENT, "info");
    const solution after = run_multigrid(&p, solver).s;
    EXPECT("no new set-up", after.result.setup_seconds == 0);
    EXPECT_VALUES("x", a.rows, after.x, before.x);
}
