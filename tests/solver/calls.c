/* The ways to call a solve: several right-hand sides, host arrays, a rank's own CSR, and the structs of older programs.
 */
#include "parts.h"

#include <string.h>

#define QUICKLY "precond=jacobi check-error=no "

static ref_value *with_nan(const problem *p, const ref_value *x) {
    ref_value *copy = combined(p, 1, x, NULL);
    copy[p->a.rows - 1] = NAN;
    return copy;
}

TEST(calls_solve_several_right_hand_sides_wherever_they_are) {
    for (size_t i = 0; i < 3; i++) {
        const problem p = small_problem(env, i, true);
        const bool in_place = i == 0, b_on_host = i != 1, x_on_host = i != 2;
        const ref_value *zero = combined(&p, 0, p.b, NULL);
        shard_solver *solver = new_solver(&p, "precond=amg check-error=no");
        const shard_dense b = batch_of(&p, 3, (const ref_value *[]){p.b, zero, combined(&p, -2, p.b, NULL)}, b_on_host);
        const shard_dense x = in_place ? b : batch_of(&p, 3, (const ref_value *[3]){NULL}, x_on_host);
        shard_solver_result result;
        MUST(shard_solver_solve(solver, b, x, &result));
        EXPECT_EQ("reason", result.reason, SHARD_STOP_CONVERGED);
        EXPECT_EQ("the steps of both", result.iterations, 2 * solve_with(&p, solver, NULL).result.iterations);
        for (int j = 0; j < 3; j++)
            EXPECT_CLOSE("x", &p, batch_vector(&p, x, j, x_on_host), combined(&p, j ? 2 - 2 * j : 1, p.exact, NULL));
    }
}

TEST(calls_report_the_worst_of_several_and_refuse_mismatches) {
    const problem p = small_problem(env, 0, true);
    shard_solver *solver = new_solver(&p, QUICKLY "max-iterations=1");
    const shard_dense b = batch_of(&p, 2, (const ref_value *[]){p.b, combined(&p, 0, p.b, NULL)}, true);
    shard_dense x = batch_of(&p, 2, (const ref_value *[2]){NULL}, true), fewer_b = b;
    shard_solver_result result;
    MUST(shard_solver_solve(solver, b, x, &result));
    EXPECT("the first", result.reason == SHARD_STOP_MAX_ITERATIONS && result.iterations == 1 && result.residual > 0.01);
    x.cols = fewer_b.cols = p.rank == p.ranks - 1 ? 1 : 2;
    expect_same_error("x", shard_solver_solve(solver, b, x, &result), SHARD_ERR_SIZE, "has 1 vectors");
    if (p.ranks > 1)
        expect_same_error("ranks", shard_solver_solve(solver, fewer_b, x, &result), SHARD_ERR_ARGUMENT, "same on all");
}

TEST(calls_name_what_is_not_finite_and_leave_x_alone) {
    for (size_t i = 0; i < 2; i++) {
        problem p = small_problem(env, i, true);
        const bool on_host = i == 0;
        const double huge = tolerance_of(p.type) > 1e-6 ? 3e38 : 1.7e308;
        shard_solver *solver = new_solver(&p, "precond=amg check-error=no"),
                     *guessing = new_solver(&p, QUICKLY "initial-guess=yes");
        const shard_dense b = batch_of(&p, 3, (const ref_value *[]){p.b, with_nan(&p, p.b), p.b}, on_host);
        const shard_dense x = batch_of(&p, 3, (const ref_value *[3]){NULL}, on_host);
        shard_solver_result result;
        MUST(shard_solver_solve(solver, b, x, &result));
        EXPECT("b", result.reason == SHARD_STOP_NONFINITE && result.nonfinite == SHARD_NONFINITE_RHS);
        EXPECT_CLOSE("the x before", &p, batch_vector(&p, x, 0, on_host), p.exact);
        EXPECT("the rest",
               batch_vector_is_untouched(&p, x, 1, on_host) && batch_vector_is_untouched(&p, x, 2, on_host));
        EXPECT_EQ("the guess", solve_loosely(&p, guessing, with_nan(&p, p.exact)).result.nonfinite,
                  SHARD_NONFINITE_GUESS);
        EXPECT_EQ("a huge one", solve_loosely(&p, guessing, combined(&p, huge / 2, p.exact, NULL)).result.nonfinite,
                  SHARD_NONFINITE_RESIDUAL);
        EXPECT_EQ("a good one", solve_loosely(&p, guessing, p.exact).result.nonfinite, SHARD_NONFINITE_NOTHING);
        scale_values(&p, 1e-3);
        p.b = combined(&p, huge / 2, p.exact, NULL);
        EXPECT_EQ("the solution", solve_loosely(&p, solver, NULL).result.nonfinite, SHARD_NONFINITE_SOLUTION);
        scale_values(&p, INFINITY);
        EXPECT_EQ("the matrix", solve_loosely(&p, solver, NULL).result.nonfinite, SHARD_NONFINITE_MATRIX);
    }
}

static shard_dist_csr csr_of(const problem *p) {
    const ref_matrix mine = ref_rows(&p->a, p->first, p->count);
    return (shard_dist_csr){
        SHARD_I64,         SHARD_I64,    p->type,      0,
        SHARD_MEMORY_HOST, mine.offsets, mine.columns, ref_pack(p->type, mine.entries, mine.values)};
}

/* These take the back end that the machine has, whichever the case's is. */
TEST(calls_start_from_csr_arrays) {
    problem p = small_problem(env, 3, false);
    const shard_solver_options options = options_from(&p, "precond=amg check-error=no");
    const shard_dense b = batch_of(&p, 1, (const ref_value *[]){p.b}, true),
                      x = batch_of(&p, 1, (const ref_value *[]){NULL}, true);
    shard_dist_csr csr = csr_of(&p);
    shard_solver_result result;
    MUST(shard_solve_csr(p.mpi, p.count, &csr, b.values, x.values, &options, &result));
    EXPECT_CLOSE("x", &p, batch_vector(&p, x, 0, true), p.exact);
    expect_same_error("no result",
                      shard_solve_csr(p.mpi, p.count, &csr, b.values, x.values, NULL, p.rank ? &result : NULL),
                      SHARD_ERR_ARGUMENT, "result");

    shard_solver *solver = NULL;
    shard_solver_info info;
    expect_same_error("no arrays", shard_solver_create_from_csr(p.mpi, p.count, p.rank ? &csr : NULL, NULL, &solver),
                      SHARD_ERR_ARGUMENT, "csr");
    MUST(shard_solver_create_from_csr(p.mpi, p.count, &csr, &options, &solver));
    MUST(shard_solver_setup(keep_solver(solver)));
    MUST(shard_solver_describe(solver, &info));
    scale_values(&p, 4);
    MUST(shard_dist_matrix_set_values(info.matrix, SHARD_MEMORY_HOST, csr_of(&p).values));
    MUST(shard_solver_solve(solver, b, x, &result));
    EXPECT_CLOSE("with new values", &p, batch_vector(&p, x, 0, true), combined(&p, 0.25, p.exact, NULL));
}

static bool is_poison_from(const void *object, size_t first, size_t end) {
    while (first < end && ((const unsigned char *)object)[first] == TEST_POISON) first++;
    return first == end;
}

TEST_CPU(calls_keep_within_the_shorter_structs_of_older_programs) {
    const problem p = small_problem(env, 0, true);
    const size_t options_size = offsetof(shard_solver_options, atol),
                 result_size = offsetof(shard_solver_result, method);
    shard_solver_options options, all = shard_solver_defaults();
    shard_solver_result result;
    shard_solver_info info;
    memset(&options, TEST_POISON, sizeof options);
    memset(&result, TEST_POISON, sizeof result);
    memset(&info, TEST_POISON, sizeof info);
    shard_solver_options_init(&options, options_size);
    set_options(&options, "precond=jacobi rtol=1e-3");
    EXPECT_ERROR(shard_solver_options_set(&options, "atol", "1"), SHARD_ERR_ARGUMENT, "too short");
    shard_solver *solver = NULL;
    MUST(shard_solver_create(p.matrix, &options, &solver));
    MUST(shard_solver_get_options(keep_solver(solver), &options));
    MUST(shard_solver_get_options(solver, &all));
    EXPECT("the rest are the defaults", all.rtol == 1e-3 && all.max_iterations == 10000 && all.size == sizeof all);
    MUST(shard_solver_solve_sized(solver, scatter(&p, p.b), scatter(&p, NULL), &result, result_size));
    MUST(shard_solver_describe_sized(solver, &info, offsetof(shard_solver_info, type)));
    EXPECT("what they hold", result.reason == SHARD_STOP_CONVERGED && result.iterations > 0 && info.matrix == p.matrix);
    EXPECT("behind the options",
           options.size == options_size && is_poison_from(&options, options_size, sizeof options));
    EXPECT("behind the result", is_poison_from(&result, result_size, sizeof result));
    EXPECT("behind the description", is_poison_from(&info, offsetof(shard_solver_info, type), sizeof info));
    all.size += 8;
    EXPECT_ERROR(shard_solver_set_options(solver, &all), SHARD_ERR_ARGUMENT, "size");
}
