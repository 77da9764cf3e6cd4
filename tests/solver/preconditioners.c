/* Preconditioners on their own, and those that a solver is given or builds from another matrix. */
#include "parts.h"

#include <string.h>

static shard_preconditioner_info described(const shard_preconditioner *precond) {
    shard_preconditioner_info info;
    MUST(shard_preconditioner_describe(precond, &info));
    return info;
}

static ref_value *over_diagonal(const problem *p, const ref_value *x) {
    const ref_value *dense = ref_to_dense(&p->a);
    ref_value *y = test_alloc(p->a.rows, sizeof *y);
    for (int64_t i = 0; i < p->a.rows; i++) y[i] = x[i] / dense[i * p->a.rows + i];
    return y;
}

static void set_first_value(problem *p, ref_value value) {
    p->a.values[0] = value;
    update_values(p);
}

/* On a dominant matrix each is within a factor of two of the inverse, so its sign and scale show. */
TEST(preconditioners_have_the_true_sign_and_scale_and_take_new_values) {
    static const struct {
        const char *options;
        unsigned traits;
    } cases[] = {{"precond=jacobi", SHARD_DEFINITE}, {"precond=ilu0", 0},
                 {"precond=ic0", SHARD_DEFINITE},    {"precond=ilut", 0},
                 {"precond=amg", SHARD_DEFINITE},    {"precond=direct", SHARD_DEFINITE}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const ref_matrix a = hermitian_grid(4, type_for(i), -8);
        problem p = distribute_small(env, &a, type_for(i), (split)(i % SPLITS));
        if (i + 1 == COUNT(cases) && !has_direct(&p)) break;
        shard_preconditioner *precond = new_precond(&p, cases[i].options);
        shard_linop *op = shard_preconditioner_linop(precond), *built_on_it = sum_of((double[]){0.5, 0.5}, op, op);
        const shard_preconditioner_info info = described(precond);
        EXPECT("name", strcmp(info.name, strchr(cases[i].options, '=') + 1) == 0);
        EXPECT_EQ("traits", info.traits & ~(unsigned)SHARD_COMMUNICATES, cases[i].traits | SHARD_LINEAR);
        EXPECT_EQ("levels", info.multigrid->count > 0, strcmp(info.name, "amg") == 0);
        const ref_value *first = applied(&p, op, p.b);
        EXPECT_NEAR("near the inverse", relative_distance(a.rows, first, p.exact), 0, 0.3);
        scale_values(&p, -64);
        MUST(shard_preconditioner_update(precond));
        EXPECT_NEAR("negative definite", relative_distance(a.rows, applied(&p, built_on_it, p.b), first), 0, 1e-4);
    }
}

TEST(preconditioners_that_are_diagonal_are_exact) {
    for (size_t i = 0; i < 2; i++) {
        ref_matrix a = i ? hermitian_grid(4, type_for(i), 4.5) : ref_stencil(4, 4, 1, 7);
        if (i == 0) ref_set_constant(&a, type_for(i), 8e10, -1);
        const problem p = distribute_small(env, &a, type_for(i), ODD_RANKS_EMPTY);
        const shard_dense y = batch_of(&p, 1, (const ref_value *[]){NULL}, true);
        MUST(shard_preconditioner_apply(new_precond(&p, "precond=jacobi"), scatter(&p, p.b), y));
        EXPECT_CLOSE("a constant diagonal, or one of both signs", &p, batch_vector(&p, y, 0, true),
                     over_diagonal(&p, p.b));
        EXPECT_CLOSE("none", &p, applied(&p, shard_preconditioner_linop(new_precond(&p, "precond=none")), p.b), p.b);
        EXPECT("for MINRES", described(new_precond(&p, "precond=jacobi solver=minres")).traits & SHARD_DEFINITE);
    }
}

TEST(preconditioners_are_chosen_as_a_solver_would) {
    for (size_t i = 0; i < 2; i++)
        EXPECT("auto",
               strcmp(described(new_precond((problem[]){small_problem(env, i, i)}, "")).name, i ? "ic0" : "ilu0") == 0);
}

TEST(preconditioners_of_a_triangular_matrix_are_exact_whichever_triangle_has_the_values) {
    const ref_matrix full = hermitian_grid(4, SHARD_F64, 1);
    problem p = distribute_small(env, &full, SHARD_F64, ODD_RANKS_EMPTY);
    const ref_value *values = ref_to_dense(&p.a);
    const int64_t *rows = ref_row_indices(&p.a);
    shard_preconditioner *precond = NULL;
    for (int side = -1; side <= 1; side += 2) {
        for (int64_t k = 0; k < p.a.entries; k++) {
            const int64_t column = p.a.columns[k];
            p.a.values[k] = side * (column - rows[k]) < 0 ? 0 : values[rows[k] * p.a.cols + column];
        }
        update_values(&p);
        if (precond) MUST(shard_preconditioner_update(precond));
        else precond = new_precond(&p, "");
        EXPECT("name", strcmp(described(precond).name, "triangular") == 0);
        const ref_value *b = applied(&p, linop_of(&p, SHARD_OP_NONE), p.exact);
        EXPECT_CLOSE("the inverse", &p, applied(&p, shard_preconditioner_linop(precond), b), p.exact);
    }
}

TEST(preconditioners_with_levels_take_new_hints_and_signs) {
    const ref_matrix a = hermitian_grid(12, SHARD_F64, -1);
    problem p = distribute_small(env, &a, type_for(env->gpu), ODD_RANKS_EMPTY);
    scale_values(&p, -1e3);
    shard_preconditioner *precond = new_precond(&p, "precond=amg");
    const shard_multigrid_info before = *described(precond).multigrid;
    EXPECT("the levels", before.count > 1 && before.levels[0].rows == a.rows && before.near_null == 0);
    EXPECT_NEAR("near the inverse",
                relative_distance(a.rows, applied(&p, shard_preconditioner_linop(precond), p.b), p.exact), 0, 0.3);
    const shard_dense vector = scatter(&p, p.exact);
    MUST(shard_dist_matrix_set_near_null_space(p.matrix, &vector));
    MUST(shard_preconditioner_update(precond));
    EXPECT_EQ("near-null vectors", described(precond).multigrid->near_null, 1);
}

TEST(preconditioners_are_not_applied_after_a_failed_update) {
    for (size_t i = 0; i < 2; i++) {
        problem p = small_problem(env, i, true);
        shard_preconditioner *precond = new_precond(&p, i ? "precond=amg" : "precond=jacobi"), *none = precond;
        const ref_value *b = p.b, *before = applied(&p, shard_preconditioner_linop(precond), b), kept = p.a.values[0];
        shard_solver *solver = new_solver(&p, "");
        MUST(shard_solver_set_preconditioner(solver, shard_preconditioner_linop(precond)));
        set_first_value(&p, i ? 0 : NAN);
        expect_same_error("the update", shard_preconditioner_update(precond), SHARD_ERR_SINGULAR, i ? "zeros" : "NaN");
        if (i == 0) EXPECT_ERROR(shard_preconditioner_create(p.matrix, NULL, &none), SHARD_ERR_SINGULAR, "NaN");
        EXPECT("no new one", i || none == NULL);
        EXPECT_EQ("levels", described(precond).multigrid->count, 0);
        set_first_value(&p, kept);
        shard_solver_result result;
        expect_same_error("a solve", shard_solver_solve(solver, scatter(&p, b), scatter(&p, NULL), &result),
                          SHARD_ERR_ARGUMENT, "update failed");
        EXPECT_ERROR(shard_preconditioner_apply(precond, scatter(&p, b), scatter(&p, NULL)), SHARD_ERR_ARGUMENT,
                     "update failed");
        MUST(shard_preconditioner_update(precond));
        EXPECT_CLOSE("mended", &p, applied(&p, shard_preconditioner_linop(precond), b), before);
    }
}

static void expect_solved_by(const problem *p, shard_solver *solver, const char *method, const char *precond) {
    const solution s = solve_with(p, solver, NULL);
    if (s.result.reason != SHARD_STOP_CONVERGED || !uses(&s, method, precond))
        FAIL("%s with %s and %s, not %s and %s", shard_stop_reason_name(s.result.reason), s.result.method,
             s.result.precond, method, precond);
    EXPECT_NEAR("residual", s.residual, 0, 1e-3);
}

#define ROUGHLY "rtol=1e-3 check-error=no "

TEST(preconditioners_that_are_given_choose_the_method_by_their_traits) {
    static const struct {
        const char *options;
        bool hermitian;
        const char *method;
    } cases[] = {{"precond=ic0", true, "cg"},
                 {"precond=none", true, "cg"},
                 {"precond=ilu0", true, "gmres"},
                 {"precond=jacobi", false, "gmres"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = small_problem(env, i, cases[i].hermitian);
        shard_solver *solver = new_solver(&p, ROUGHLY "precond=jacobi");
        const size_t mark = test_mark();
        MUST(shard_solver_set_preconditioner(solver, shard_preconditioner_linop(new_precond(&p, cases[i].options))));
        test_release(mark);
        expect_solved_by(&p, solver, cases[i].method, "user");
        if (i > 0) continue;
        MUST(shard_solver_set_preconditioner(solver, NULL));
        expect_solved_by(&p, solver, "cg", "jacobi");
        const problem other = small_problem(env, i, true);
        expect_same_error("a stranger", shard_solver_set_preconditioner(solver, linop_of(&other, SHARD_OP_NONE)),
                          SHARD_ERR_ARGUMENT, "communicator");
    }
}

TEST(preconditioners_and_operators_that_are_declared_definite_get_cg) {
    const problem p = small_problem(env, 1, true);
    shard_linop *a = linop_of(&p, SHARD_OP_NONE), *mean = sum_of((double[]){0.5, 0.5}, a, a);
    const shard_solver_options options = options_from(&p, ROUGHLY);
    for (int declared = 0; declared < 2; declared++) {
        shard_solver *solver = NULL;
        if (declared) MUST(shard_linop_declare_definite(mean));
        MUST(shard_solver_create_from_linop(mean, &options, &solver));
        expect_solved_by(&p, keep_solver(solver), declared ? "cg" : "gmres", "none");
    }
}

static void release_matrix(void *matrix) { shard_dist_matrix_destroy(matrix); }

/* A is diagonal, so Jacobi solves in one step exactly when the other matrix is a multiple of it. */
TEST(preconditioners_follow_the_matrix_that_they_are_built_from) {
    for (size_t matrix_free = 0; matrix_free < 2; matrix_free++) {
        ref_matrix a = ref_diagonals(8, 0, 0);
        for (int64_t k = 0; k < a.entries; k++) a.values[k] = (double)(2 + k);
        problem p = distribute_small(env, &a, type_for(matrix_free), ODD_RANKS_EMPTY), other = p;
        other.a = ref_sorted(&a);
        MUST(shard_dist_matrix_convert(p.matrix, p.type, &other.matrix));
        test_defer(release_matrix, other.matrix);
        const shard_solver_options options = options_from(&p, ROUGHLY "precond=jacobi solver=cg");
        shard_solver *solver = NULL;
        if (matrix_free)
            MUST(shard_solver_create_matrix_free(p.layout, p.type, callback_for(linop_of(&p, SHARD_OP_NONE)), NULL,
                                                 &solver));
        else MUST(shard_solver_create(p.matrix, NULL, &solver));
        keep_solver(solver);
        if (matrix_free) EXPECT_ERROR(shard_solver_set_options(solver, &options), SHARD_ERR_ARGUMENT, "entries");
        MUST(shard_solver_set_preconditioner_matrix(solver, other.matrix));
        if (matrix_free) EXPECT_EQ("steps with auto", solve_with(&p, solver, NULL).result.iterations, 1);
        MUST(shard_solver_set_options(solver, &options));
        EXPECT_EQ("equal matrices", solve_with(&p, solver, NULL).result.iterations, 1);
        set_first_value(&p, 8);
        EXPECT_EQ("new values in A", solve_with(&p, solver, NULL).result.iterations, 2);
        set_first_value(&other, 8);
        EXPECT_EQ("new values in the other", solve_with(&p, solver, NULL).result.iterations, 1);
        set_first_value(&other, NAN);
        EXPECT_EQ("a NaN in it", solve_with(&p, solver, NULL).result.nonfinite, SHARD_NONFINITE_MATRIX);
        MUST(shard_solver_set_preconditioner_matrix(solver, NULL));
        expect_solved_by(&p, solver, "cg", matrix_free ? "none" : "jacobi");
    }
}

/* Both rows have an l1 norm of 8, so only the first diagonal entry is raised, to 2. ILU(0) is exact for two rows. */
TEST_EACH_BACKEND(ilu0_raises_only_a_diagonal_that_is_too_small) {
    const ref_matrix a = from_dense(2, (const ref_value[]){-1, 7, -3, 5});
    const problem p = distribute(env, &a, SHARD_F64, ON_FIRST_RANK);
    const shard_solver_options options = options_from(&p, "precond=ilu0 dominance=0.25");
    const shard_dense y = scatter(&p, NULL);
    shard_preconditioner *m = NULL;
    MUST(shard_preconditioner_create(p.matrix, &options, &m));
    MUST(shard_preconditioner_apply(m, scatter(&p, (const ref_value[]){5, 2}), y));
    shard_preconditioner_destroy(m);
    EXPECT_NEAR("y", relative_distance(2, gather(&p, y), (const ref_value[]){1, 1}), 0, 1e-14);
}
