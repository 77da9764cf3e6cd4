/* Singular systems whose null space was not declared. */
#include "networks.h"

enum { PARTS = 3 };

static box plate(const test_env *env) { return (box){test_size(env, 15, 5), test_size(env, 12, 3), 1}; }

static double norm_of(int64_t count, const ref_value *x) {
    double norm = 0;
    for (int64_t i = 0; i < count; i++) norm = hypot(norm, cabs(x[i]));
    return norm;
}

static void remove_mean(int64_t count, ref_value *x) {
    ref_value sum = 0;
    for (int64_t i = 0; i < count; i++) sum += x[i];
    for (int64_t i = 0; i < count; i++) x[i] -= sum / (double)count;
}

/* Adds a constant that is this share of the norm. */
static void add_excess(int64_t count, ref_value *b, double share) {
    const double excess = share * norm_of(count, b) / sqrt((double)count);
    for (int64_t i = 0; i < count; i++) b[i] += excess;
}

TEST(a_b_that_misses_the_range_a_little_is_fitted_to_it) {
    static const char *const options[] = {"", "precond=jacobi", "precond=amg", "solver=gmres", "check-error=no"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)((i + (size_t)world_size()) % 4);
        problem p = pose(env, leaking(plate(env), 0), type, (split)(i % SPLITS));
        remove_mean(p.a.rows, p.exact);
        add_excess(p.a.rows, p.b, 5e-5);
        const solution s = solve_loosely(&p, default_solver(&p, options[i]), NULL);
        EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
        EXPECT_NEAR("excess", s.result.excess, 5e-5, 1e-6);
        EXPECT_AT_MOST("error", s.error, promised_error(type));
        test_release(mark);
    }
}

TEST(a_b_that_misses_it_by_more_gives_the_least_squares_x) {
    problem p = pose(env, leaking(plate(env), 0), SHARD_F64, EVEN);
    remove_mean(p.a.rows, p.exact);
    add_excess(p.a.rows, p.b, 2e-4);
    shard_solver *solver = default_solver(&p, "");
    const solution s = solve_with(&p, solver, NULL);
    EXPECT("singular", s.result.reason == SHARD_STOP_SINGULAR && !s.result.one_of_many);
    EXPECT_NEAR("excess", s.result.excess, 2e-4, 1e-9);
    EXPECT_AT_MOST("error", s.error, 1e-6);
    MUST(shard_solver_set_null_space(solver, true, NULL));
    const solution declared = solve_loosely(&p, solver, NULL);
    EXPECT("a declared null space takes any b", declared.result.reason == SHARD_STOP_CONVERGED);
    EXPECT("and fixes x", !declared.result.one_of_many && declared.error < 1e-6);
}

/* Two floating plates, of which one is far fainter, and between them one that is held by penalty rows. */
static known_system three_plates(box shape) {
    const known_system one = leaking(shape, 0);
    const int64_t rows = one.a.rows;
    known_system s = {side_by_side(&one.a, PARTS), test_alloc(PARTS * rows, sizeof *s.x)};
    for (int64_t i = 0; i < s.a.rows; i++) s.x[i] = one.x[i % rows];
    *diagonal_of(&s.a, rows + 1) = 1e30;
    for (int64_t i = 2 * rows; i < s.a.rows; i++) scale_row(&s.a, i, 0x1p-30);
    remove_mean(rows, s.x);
    remove_mean(rows, s.x + 2 * rows);
    return s;
}

TEST(each_floating_part_is_judged_alone_in_any_order) {
    for (int turn = 0; turn < 4; turn++) {
        const size_t mark = test_mark();
        const bool fits = turn % 2, is_shuffled = turn / 2;
        const known_system ordered = three_plates(plate(env));
        const int64_t rows = ordered.a.rows / PARTS;
        const known_system loads = {ordered.a, ref_spmv(&ordered.a, 1, ordered.x, 0, NULL).values};
        add_excess(rows, loads.x + 2 * rows, fits ? 1e-5 : 1e-2);
        problem p = pose(env, is_shuffled ? shuffled(ordered) : ordered, SHARD_F64, EVEN);
        p.b = is_shuffled ? shuffled(loads).x : loads.x;
        const solution s = solve_loosely(&p, default_solver(&p, ""), NULL);
        EXPECT_EQ("reason", s.result.reason, fits ? SHARD_STOP_CONVERGED : SHARD_STOP_SINGULAR);
        EXPECT_NEAR("excess", s.result.excess / (fits ? 1e-5 : 1e-2), 1, 1e-3);
        EXPECT_AT_MOST("error", s.error, 1e-4);
        test_release(mark);
    }
}

TEST(many_small_parts_and_stored_zeros_are_found_in_single_precision) {
    const box shape = {10, test_size(env, 30, 4), 1};
    const known_system system = {network(shape, islands, 0, 0), smooth_values(shape)};
    problem p = pose(env, system, world_size() % 2 ? SHARD_F32 : SHARD_C32, EVEN);
    const solution s = solve_with(&p, default_solver(&p, ""), NULL);
    EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
    EXPECT("a row of zeros gets a zero", s.x[2] == 0);
    p.b[2] = 1;
    EXPECT_EQ("and can take no load", solve_with(&p, default_solver(&p, ""), NULL).result.reason, SHARD_STOP_SINGULAR);
}

/* In random order, nearly every coupling of a chain crosses ranks. */
TEST(a_long_chain_is_followed_across_ranks_to_its_one_anchor) {
    const box shape = {test_size(env, 200, 24), 1, 1};
    for (int anchored = 0; anchored < 2; anchored++) {
        const known_system chain = leaking(shape, 0);
        *diagonal_of(&chain.a, shape.nx - 1) += anchored;
        if (!anchored) remove_mean(shape.nx, chain.x);
        const problem p = pose(env, shuffled(chain), SHARD_F64, EVEN);
        const solution s = solve_loosely(&p, default_solver(&p, "precond=jacobi"), NULL);
        EXPECT_EQ("reason", s.result.reason, SHARD_STOP_CONVERGED);
        EXPECT_EQ("one of many", s.result.one_of_many, !anchored);
        EXPECT_AT_MOST("error", s.error, 1e-4);
    }
}

/* As from ghost points, where the rows at the ends count their one neighbour twice. b does not sum to zero. */
TEST(a_neumann_matrix_need_not_be_symmetric) {
    static const char *const options[] = {"", "solver=gmres precond=jacobi"};
    known_system system = leaking(plate(env), 0);
    for (int64_t i = 0; i < system.a.rows; i += plate(env).nx) scale_row(&system.a, i, 2);
    remove_mean(system.a.rows, system.x);
    problem p = pose(env, system, SHARD_F64, EVEN);
    add_excess(p.a.rows, p.b, 1e-6);
    for (size_t i = 0; i < COUNT(options); i++) {
        const solution s = solve_loosely(&p, default_solver(&p, options[i]), NULL);
        EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
        EXPECT_NEAR("excess", s.result.excess, 1e-6, 2e-8);
        EXPECT_AT_MOST("error", s.error, 1e-6);
    }
}

/* The last row takes from the first two, so a constant on those alone is no null vector. */
TEST(a_part_that_others_depend_on_is_not_taken_for_floating) {
    const ref_matrix a = from_dense(3, (ref_value[]){1, -1, 0, -1, 1, 0, 0, 1, 1});
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    p.b = (ref_value[]){1, -1, 5};
    const solution s = solve_with(&p, default_solver(&p, ""), NULL);
    EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
    EXPECT_AT_MOST("residual", s.residual, 1e-14);
}

TEST(another_null_vector_sends_the_solve_to_rounding_and_is_flagged) {
    static const char *const options[] = {"", "precond=jacobi", "solver=minres", "solver=gmres precond=ilu0"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const size_t mark = test_mark();
        const shard_type type = i % 2 ? SHARD_C64 : SHARD_F64;
        problem p = pose(env, in_other_units(leaking(plate(env), 0), 1), type, EVEN);
        shard_solver *solver = default_solver(&p, options[i]);
        const solution s = solve_with(&p, solver, NULL);
        EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
        EXPECT_AT_MOST("residual", s.residual, 1e-13);
        if (i == 0) EXPECT("on the first rung", uses(&s, "cg", "ic0"));
        for (int64_t row = 0; row < p.a.rows; row++) p.b[row] += 0.01;
        if (i == 0)
            EXPECT_EQ("a b that does not fit", solve_loosely(&p, solver, NULL).result.reason, SHARD_STOP_SINGULAR);
        test_release(mark);
    }
}

/* A third at each point pulls one half of a long, free chain against the other. */
TEST(a_b_fits_though_rounding_keeps_its_residual_above_the_tolerance) {
    if (env->small || world_size() > 1) test_skip("it needs a long chain, and one rank is enough");
    const box shape = {60000, 1, 1};
    problem p = pose(env, in_other_units(leaking(shape, 0), 1), SHARD_F64, EVEN);
    for (int64_t i = 0; i < shape.nx; i++) p.b[i] = (2 * i < shape.nx ? 1.0 : -1.0) / 3 * (double)(1 + i % 2);
    shard_solver *solver = default_solver(&p, "");
    const solution s = solve_loosely(&p, solver, NULL);
    EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
    EXPECT("at rounding", s.result.residual > 1e-8 && s.residual < 1e-5);
    p.b[0] += 100;
    EXPECT_EQ("with a net force", solve_loosely(&p, solver, NULL).result.reason, SHARD_STOP_SINGULAR);
}

TEST(a_matrix_that_is_singular_only_to_working_precision_is_flagged_too) {
    enum { ORDER = 13 };
    ref_value hilbert[ORDER * ORDER];
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++) hilbert[i * ORDER + j] = 1.0 / (i + j + 1);
    const ref_matrix a = from_dense(ORDER, hilbert);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution s = solve_loosely(&p, default_solver(&p, ""), NULL);
    EXPECT("converged, to one of many", s.result.reason == SHARD_STOP_CONVERGED && s.result.one_of_many);
    EXPECT_AT_MOST("residual", s.residual, 1e-13);
}

/* Small whole numbers, with one row twice the first, and a b that misses that by `miss`. No row sums to zero. */
static problem pose_without_solution(const test_env *env, double miss, test_random *random) {
    const int64_t rows = 3 + test_random_below(random, 5), twin = 1 + test_random_below(random, rows - 1);
    ref_value *dense = test_alloc(rows * rows, sizeof *dense);
    for (int64_t k = 0; k < rows * rows; k++) dense[k] = k % (rows + 1) == 0 ? 0.5 : 0;
    for (int64_t k = 0; k < rows * rows; k++)
        if (test_random_below(random, 2)) dense[k] += (double)test_random_below(random, 9) - 4;
    for (int64_t j = 0; j < rows; j++) dense[twin * rows + j] = 2 * dense[j];
    const ref_matrix a = from_dense(rows, dense);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    p.b = ref_random_values(SHARD_F64, rows, random);
    p.b[twin] = 2 * p.b[0] + miss;
    return p;
}

/* BiCGStab runs off along the null vector, until rounding seems to excuse any residual. */
TEST(a_nonsymmetric_system_without_a_solution_never_converges) {
    static const char *const options[] = {"direct=no", "precond=jacobi"};
    static const double misses[] = {0.3, 1e-3, 1e-5};
    test_random random = {13};
    for (int trial = 0; trial < (env->gpu || env->small || world_size() > 1 ? 6 : 3000); trial++) {
        const size_t mark = test_mark();
        const problem p = pose_without_solution(env, misses[trial % 3], &random);
        const solution s = solve_loosely(&p, default_solver(&p, options[trial % 2]), NULL);
        EXPECT("not converged", s.result.reason != SHARD_STOP_CONVERGED);
        test_release(mark);
    }
}
