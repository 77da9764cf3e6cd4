/* What a program that keeps a solver relies on: new values, callbacks, null spaces, and failing together. */
#include "problem.h"

static bool converged(solution s) { return s.result.reason == SHARD_STOP_CONVERGED && s.residual <= 1.001e-8; }

TEST(new_values_give_the_bits_of_a_fresh_solver) {
    static const char *const options[] = {"", "precond=jacobi", "precond=ilu0 solver=gmres", "precond=ilut"};
    for (size_t i = 0; i < COUNT(options); i++) {
        const ref_matrix a = hermitian_grid(5, SHARD_F64, 0);
        problem p = distribute(env, &a, SHARD_F64, EVEN);
        shard_solver *solver = new_solver(&p, options[i]);
        MUST(shard_solver_setup(solver));
        for (int step = 0; step < 2; step++) {
            p.a.values[0] *= 3;
            if (step == 1) scale_row(&p.a, 20, 2); /* no longer Hermitian */
            update_values(&p);
            const solution kept = solve_with(&p, solver, NULL), fresh = converge(&p, options[i]);
            EXPECT_VALUES("x", a.rows, kept.x, fresh.x);
        }
    }
}

TEST(a_preconditioner_is_kept_on_request) {
    ref_matrix a = ref_diagonals(12, 0, 0);
    for (int64_t i = 0; i < a.rows; i++) a.values[i] = (double)(i + 1);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "solver=cg precond=ic0 keep-precond=yes");
    EXPECT_EQ("exact at first", solve_with(&p, solver, NULL).result.iterations, 1);
    scale_row(&p.a, 11, 3);
    update_values(&p);
    const solution stale = solve_with(&p, solver, NULL);
    EXPECT("two distinct eigenvalues", converged(stale) && stale.result.iterations == 2);
    const shard_solver_options refreshing = options_from(&p, "solver=cg precond=ic0");
    MUST(shard_solver_set_options(solver, &refreshing));
    EXPECT_EQ("exact again", solve_with(&p, solver, NULL).result.iterations, 1);
}

TEST(a_guess_is_used_only_on_request_and_x_may_be_b) {
    const ref_matrix a = convection_grid(5, SHARD_C64);
    const problem p = distribute(env, &a, SHARD_C64, EVEN);
    const solution cold = solve_with(&p, new_solver(&p, ""), p.exact);
    const solution warm = solve_with(&p, new_solver(&p, "initial-guess=yes"), p.exact);
    EXPECT("ignored", converged(cold) && cold.result.iterations > 0);
    EXPECT("used", converged(warm) && warm.result.iterations == 0);
    EXPECT("a bad guess", converged(solve_with(&p, new_solver(&p, "initial-guess=yes"), p.b)));
    const shard_dense both = scatter(&p, p.b);
    shard_solver_result result;
    EXPECT_OK(shard_solver_solve(new_solver(&p, ""), both, both, &result));
    EXPECT_VALUES("in place", a.rows, gather(&p, both), cold.x);
}

TEST(solvers_on_other_communicators_live_side_by_side) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, -world_rank(), &half);
    const ref_matrix small = hermitian_grid(4 + world_rank() % 2, SHARD_F64, 0), large = convection_grid(6, SHARD_F64);
    const problem part = distribute_on(env, half, &small, SHARD_F64, EVEN);
    const problem whole = distribute(env, &large, SHARD_F64, EVEN);
    shard_solver *inner = new_solver(&part, ""), *outer = new_solver(&whole, "");
    for (int run = 0; run < 2; run++) {
        EXPECT("on a half", converged(solve_with(&part, inner, NULL)));
        EXPECT("on all", converged(solve_with(&whole, outer, NULL)));
    }
    MPI_Comm_free(&half);
}

TEST(later_solves_do_not_allocate) {
    static const char *const options[] = {"", "solver=gmres", "solver=bicgstab precond=jacobi", "precond=ilut"};
    const ref_matrix a = hermitian_grid(5, SHARD_F64, 0);
    const problem p = distribute(test_fallible(env), &a, SHARD_F64, EVEN);
    const shard_dense b = scatter(&p, p.b), x = scatter(&p, NULL);
    for (size_t i = 0; i < COUNT(options); i++) {
        shard_solver *solver = new_solver(&p, options[i]);
        shard_solver_result result;
        EXPECT_OK(shard_solver_solve(solver, b, x, &result));
        const int64_t before = test_allocation_count();
        EXPECT_OK(shard_solver_solve(solver, b, x, &result));
        EXPECT_EQ("allocations", test_allocation_count() - before, 0);
        EXPECT("no set-up", result.setup_seconds == 0);
    }
}

/* A callback that multiplies by the problem's matrix, or solves with it roughly. */
typedef struct {
    const problem *p;
    shard_solver *inner;
    int calls, failing_call;
} callback;

static int apply(void *user, const void *x, void *y) {
    callback *self = user;
    const problem *p = self->p;
    const double one = 1, zero = 0;
    shard_solver_result result;
    const shard_dense in = shard_dense_vector(p->type, p->count, x), out = shard_dense_vector(p->type, p->count, y);
    const shard_status status = self->inner ? shard_solver_solve(self->inner, in, out, &result)
                                            : shard_dist_spmv(p->matrix, SHARD_OP_NONE, &one, in, &zero, out);
    return ++self->calls == self->failing_call && p->rank == p->ranks - 1 ? 42 : (int)status;
}

static shard_solver *matrix_free(const problem *p, callback *product, const shard_solver_options *options) {
    shard_solver *solver = NULL;
    MUST(shard_solver_create_matrix_free(p->layout, p->type, (shard_operator){apply, product}, options, &solver));
    return keep_solver(solver);
}

TEST(callbacks_serve_as_operator_and_as_a_varying_preconditioner) {
    static const char *const methods[] = {
        "", "solver=cg", "solver=bicgstab", "solver=minres", "solver=cg-single", "solver=cg-pipelined"};
    const ref_matrix a = hermitian_grid(5, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, ODD_RANKS_EMPTY);
    callback product = {.p = &p}, rough = {.p = &p, .inner = new_solver(&p, "precond=jacobi rtol=0.05")};
    for (size_t i = 0; i < COUNT(methods); i++) {
        const shard_solver_options options = options_from(&p, methods[i]);
        EXPECT(methods[i], converged(solve_with(&p, matrix_free(&p, &product, &options), NULL)));
    }
    shard_solver_options options = options_from(&p, "");
    options.user_precond = (shard_operator){apply, &rough};
    const solution s = solve_with(&p, matrix_free(&p, &product, &options), NULL);
    EXPECT("flexible GMRES", converged(s) && uses(&s, "gmres", "user"));
    EXPECT("one call a step",
           rough.calls == s.result.iterations + s.result.check_iterations && s.result.iterations <= 7);
}

TEST(a_callback_that_fails_on_one_rank_fails_all_and_harms_nothing) {
    static const char *const methods[] = {"solver=gmres",  "solver=cg",        "solver=bicgstab",
                                          "solver=minres", "solver=cg-single", "solver=cg-pipelined"};
    const ref_matrix a = hermitian_grid(4, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    for (size_t i = 0; i < COUNT(methods); i++) {
        callback product = {.p = &p}, precond = {.p = &p};
        shard_solver_options options = options_from(&p, methods[i]);
        options.user_precond = (shard_operator){apply, &precond};
        shard_solver *solver = matrix_free(&p, &product, &options);
        const shard_dense x = scatter(&p, NULL);
        shard_solver_result result;
        product.failing_call = 2;
        EXPECT_ERROR(shard_solver_solve(solver, scatter(&p, p.b), x, &result), SHARD_ERR_CALLBACK,
                     "operator callback returned 42");
        precond.failing_call = precond.calls + 3;
        EXPECT_ERROR(shard_solver_solve(solver, scatter(&p, p.b), x, &result), SHARD_ERR_CALLBACK, "preconditioner");
        EXPECT("x is as it was", test_untouched(env, x.values, (size_t)p.count * sizeof(double)));
        EXPECT("usable", converged(solve_with(&p, solver, NULL)));
    }
}

typedef struct {
    int64_t calls, stop_at;
    double last;
} watcher;

static bool watch(void *user, int64_t iteration, double residual) {
    watcher *self = user;
    EXPECT_EQ("iterations count from 1", iteration, ++self->calls);
    self->last = residual;
    return iteration == self->stop_at && world_rank() == world_size() - 1;
}

TEST(a_monitor_sees_every_step_and_one_rank_can_stop_all) {
    static const char *const methods[] = {"solver=gmres precond=jacobi restart=2", "solver=cg precond=jacobi",
                                          "solver=bicgstab precond=none", "solver=minres precond=none"};
    const ref_matrix a = hermitian_grid(6, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    for (size_t i = 0; i < COUNT(methods); i++) {
        watcher seen = {.stop_at = 5};
        shard_solver *solver = new_solver(&p, "");
        shard_solver_options options = options_from(&p, methods[i]);
        options.monitor = (shard_monitor){watch, &seen};
        MUST(shard_solver_set_options(solver, &options));
        const solution s = solve_with(&p, solver, NULL);
        EXPECT(methods[i], s.result.reason == SHARD_STOP_MONITOR && s.result.iterations == 5 && seen.calls == 5);
        EXPECT_NEAR("the estimate", seen.last, s.residual, 1e-6 * s.residual);
    }
}

static ref_value mean_of(int64_t count, const ref_value *x) {
    ref_value sum = 0;
    for (int64_t i = 0; i < count; i++) sum += x[i];
    return sum / (double)count;
}

TEST(a_null_space_is_removed_from_b_and_x) {
    static const char *const options[] = {"", "precond=none", "solver=gmres precond=jacobi", "precond=ilut",
                                          "solver=cg-pipelined"};
    const ref_matrix a = neumann_grid(5);
    const problem p = distribute(env, &a, SHARD_F64, ODD_RANKS_EMPTY);
    ref_value *tainted = test_alloc(a.rows, sizeof *tainted), *threes = test_alloc(a.rows, sizeof *threes);
    for (int64_t i = 0; i < a.rows; i++) tainted[i] = p.b[i] + 2, threes[i] = 3;
    for (size_t i = 0; i < COUNT(options); i++) {
        shard_solver *solver = new_solver(&p, options[i]);
        const shard_dense given = scatter(&p, threes);
        EXPECT_OK(shard_solver_set_null_space(solver, i % 2 == 0, i % 2 ? &given : NULL));
        const shard_dense x = scatter(&p, NULL);
        shard_solver_result result;
        EXPECT_OK(shard_solver_solve(solver, scatter(&p, tainted), x, &result));
        EXPECT_EQ(options[i], result.reason, SHARD_STOP_CONVERGED);
        const ref_value *got = gather(&p, x), mean = mean_of(a.rows, p.exact);
        for (int64_t row = 0; row < a.rows; row++) EXPECT_NEAR("x", cabs(got[row] - (p.exact[row] - mean)), 0, 1e-6);
    }
}

TEST(a_null_space_may_have_several_vectors_but_no_dependent_one) {
    const ref_matrix a = from_dense(4, (ref_value[]){1, -1, 0, 0, -1, 1, 0, 0, 0, 0, 2, -2, 0, 0, -2, 2});
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const double good[2][4] = {{1, 1, 1, 1}, {1, 1, 0, 0}}, bad[2][4] = {{1, 1, 1, 1}, {2, 2, 2, 2}};
    shard_solver *solver = new_solver(&p, "");
    for (int dependent = 0; dependent < 2; dependent++) {
        double mine[8];
        for (int64_t i = 0; i < 2 * p.count; i++)
            mine[i] = (dependent ? bad : good)[i / p.count][p.first + i % p.count];
        const shard_dense vectors =
            shard_dense_batch(p.type, p.count, 2, p.count, test_upload(env, mine, 2 * (size_t)p.count * sizeof *mine));
        EXPECT_STATUS("status", shard_solver_set_null_space(solver, false, &vectors),
                      dependent ? SHARD_ERR_ARGUMENT : SHARD_OK);
    }
    const shard_dense x = scatter(&p, NULL);
    shard_solver_result result;
    EXPECT_OK(shard_solver_solve(solver, scatter(&p, (ref_value[]){3, 1, 4, 0}), x, &result));
    const ref_value *got = gather(&p, x);
    for (int i = 0; i < 4; i++) EXPECT_NEAR("x", creal(got[i]), i % 2 ? -0.5 : 0.5, 1e-8);
}

TEST_CPU(options_are_parsed_or_refused_with_the_choices) {
    shard_solver_options options = shard_solver_defaults();
    EXPECT_OK(shard_solver_options_set(&options, "max-iterations", "1e6"));
    EXPECT_OK(shard_solver_options_set(&options, "direct", "no"));
    EXPECT_ERROR(shard_solver_options_set(&options, "solver", "qmr"), SHARD_ERR_ARGUMENT,
                 "auto, cg, gmres, bicgstab, minres, cg-classic, cg-single or cg-pipelined, got 'qmr'");
    EXPECT_ERROR(shard_solver_options_set(&options, "tolerance", "1"), SHARD_ERR_ARGUMENT, "rtol");
    static const char *const bad[][2] = {
        {"rtol", "-1"},      {"rtol", "nan"},    {"rtol", "1e-8x"},         {"rtol", ""},
        {"restart", "1001"}, {"restart", "2.5"}, {"max-iterations", "1e30"}};
    for (size_t i = 0; i < COUNT(bad); i++)
        EXPECT_ERROR(shard_solver_options_set(&options, bad[i][0], bad[i][1]), SHARD_ERR_ARGUMENT, bad[i][0]);
    EXPECT("only good values stick",
           options.max_iterations == 1000000 && !options.direct && options.rtol == SHARD_DEFAULT_RTOL);
}

TEST(a_bad_argument_on_one_rank_fails_all) {
    const ref_matrix a = hermitian_grid(4, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const bool last = p.rank == p.ranks - 1;
    shard_solver *solver = NULL;
    shard_solver_options options = shard_solver_defaults();
    options.rtol = last ? NAN : 1e-8;
    EXPECT_ERROR(shard_solver_create(p.matrix, &options, &solver), SHARD_ERR_ARGUMENT, "rtol");
    EXPECT_ERROR(shard_solver_create(p.matrix, NULL, last ? NULL : &solver), SHARD_ERR_ARGUMENT, "'out'");
    options = options_from(&p, "precond=ilu0");
    EXPECT_ERROR(shard_solver_create_matrix_free(p.layout, p.type, (shard_operator){apply, NULL}, &options, &solver),
                 SHARD_ERR_ARGUMENT, "needs the entries");
    EXPECT("no solver", solver == NULL);

    solver = new_solver(&p, "");
    options.restart = last ? 5 : 6;
    if (p.ranks > 1) EXPECT_ERROR(shard_solver_set_options(solver, &options), SHARD_ERR_ARGUMENT, "differs between");
    const shard_dense b = scatter(&p, p.b);
    shard_solver_result result;
    const shard_dense uneven = shard_dense_vector(p.type, p.count - last, b.values);
    EXPECT_ERROR(shard_solver_solve(solver, uneven, b, &result), SHARD_ERR_SIZE, "'b'");
    EXPECT_ERROR(shard_solver_solve(solver, b, b, last ? NULL : &result), SHARD_ERR_ARGUMENT, "'result'");
    EXPECT_ERROR(shard_solver_set_null_space(solver, true, &uneven), SHARD_ERR_SIZE, "'vectors'");
    const solution s = solve_with(&p, solver, NULL);
    EXPECT("usable, with its old options", converged(s) && uses(&s, "cg", "ic0"));
}

/* Fails the n-th allocation of the last rank, for every `stride`-th n, and expects the same solver to work then.
 * Once it has taken steps, a solve that `climbs` must not fail, but go on or end with the best x so far. */
static void fail_allocations(const problem *p, const char *text, int64_t stride, bool climbs) {
    const shard_solver_options options = options_from(p, text);
    const shard_dense b = scatter(p, p->b), x = scatter(p, NULL);
    int failed = 1;
    for (int64_t n = 0; failed; n += stride) {
        test_describe("options '%s', allocation %lld", text, (long long)n);
        shard_solver *solver = NULL;
        shard_solver_result result = {.reason = SHARD_STOP_BREAKDOWN};
        if (p->rank == p->ranks - 1) test_fail_allocation(n);
        shard_status status = shard_solver_create(p->matrix, &options, &solver);
        if (status == SHARD_OK) status = shard_solver_setup(solver);
        const bool was_set_up = status == SHARD_OK;
        if (was_set_up) status = shard_solver_solve(solver, b, x, &result);
        failed = p->rank == p->ranks - 1 && test_allocation_failed();
        MPI_Bcast(&failed, 1, MPI_INT, p->ranks - 1, p->mpi);
        const bool survives = climbs && was_set_up;
        EXPECT_STATUS("status", status, failed && !survives ? SHARD_ERR_MEMORY : SHARD_OK);
        if (survives) EXPECT("a report", result.iterations > 0 && result.residual <= 1);
        if (solver && failed) EXPECT_OK(shard_solver_solve(solver, b, x, &result));
        if (solver) EXPECT_EQ("reason", result.reason, SHARD_STOP_CONVERGED);
        shard_solver_destroy(solver);
    }
}

TEST(a_failed_allocation_on_one_rank_fails_all_and_leaks_nothing) {
    const int64_t stride = env->gpu ? 8 * world_size() - 1 : world_size() > 3 ? 7 : 1;
    env = test_fallible(env);
    const ref_matrix indefinite = hermitian_grid(3, SHARD_F64, 3.3),
                     lower = ref_extract(&indefinite, SHARD_LOWER, SHARD_NON_UNIT);
    const problem p = distribute(env, &indefinite, SHARD_F64, EVEN),
                  triangle = distribute(env, &lower, SHARD_F64, EVEN);
    fail_allocations(&p, "", stride, true);
    fail_allocations(&p, "solver=gmres precond=jacobi", stride, false);
    fail_allocations(&triangle, "", stride, false);
    if (has_direct(&p)) fail_allocations(&p, "precond=direct", stride, false);
}

/* Most MPIs have at most 65536 communicators, so the run by request outlasts any leak of them. */
static void cycle_solvers(const test_env *env, int cycles) {
    const ref_matrix a = from_dense(2, (ref_value[]){2, 1, 1, 3});
    for (int cycle = 0; cycle < cycles; cycle++) {
        const size_t mark = test_mark();
        const problem p = distribute(env, &a, SHARD_F64, EVEN);
        converge(&p, "");
        test_release(mark);
    }
}

TEST_CPU(solvers_come_and_go_without_leaks) { cycle_solvers(test_fallible(env), 20); }
TEST_IN(TEST_ON_REQUEST, seventy_thousand_solvers_come_and_go) { cycle_solvers(env, 70000); }
