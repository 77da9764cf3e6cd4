/* Right-hand sides that take their steps together. */
#include "multigrid_problem.h"
#include "parts.h"

#include "src/context/context.h"

static shard_spmm_kernels kernels;
static int shared_products, products_left;

static shard_status counting_multiply(shard_device *device, const shard_csr_view *a, const shard_spmm_args *args) {
    shared_products++;
    if (products_left-- == 0) return SHARD_FAIL(SHARD_ERR_DEVICE, "a product failed");
    return kernels.multiply(device, a, args);
}

static void count_products(const test_env *env) {
    kernels = env->context->device.kernels.spmm;
    env->context->device.kernels.spmm.multiply = counting_multiply;
    products_left = -1;
}

enum { MOST_CASES = 19 };

typedef struct {
    int count;
    const ref_value *exact[MOST_CASES], *b[MOST_CASES];
} load_cases;

/* They differ in size by powers of ten. The third is smooth, and the fourth is zero. */
static load_cases make_cases(const problem *p, int count) {
    test_random random = {7};
    load_cases cases = {.count = count};
    for (int j = 0; j < count; j++) {
        ref_value *x = ref_random_values(p->type, p->a.rows, &random);
        for (int64_t i = 0; i < p->a.rows; i++) x[i] = j == 3 ? 0 : pow(10, j % 5 - 2) * (j == 2 ? 1 : x[i]);
        cases.exact[j] = x;
        cases.b[j] = multiply(p, x);
    }
    return cases;
}

static shard_status solve_cases(const problem *p, shard_solver *solver, const load_cases *cases, bool on_host) {
    const shard_dense in_place = batch_of(p, cases->count, cases->b, on_host);
    shard_solver_result result;
    shared_products = 0;
    SHARD_CHECK(shard_solver_solve(solver, in_place, in_place, &result));
    EXPECT_EQ("reason", result.reason, SHARD_STOP_CONVERGED);
    for (int j = 0; j < cases->count; j++) {
        const ref_value *x = batch_vector(p, in_place, j, on_host);
        if (j == 3) EXPECT_VALUES("the x of no load", p->a.rows, x, cases->exact[j]);
        else EXPECT_NEAR("x", relative_distance(p->a.rows, x, cases->exact[j]), 0, 100 * tolerance_of(p->type));
    }
    return SHARD_OK;
}

/* Its rows are long enough for a product to be worth sharing on one rank, and it has several levels. */
static ref_matrix wide_band(shard_type type, bool hermitian) {
    ref_matrix a = ref_diagonals(200, -8, 8);
    ref_set_constant(&a, type, 18, -1);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
            const double side = (a.columns[k] > i) - (a.columns[k] < i);
            a.values[k] = ref_round(type, a.values[k] + ref_complex(hermitian ? 0 : side / 2, side / 4));
        }
    return a;
}

TEST(columns_are_solved_together_by_every_method) {
    static const struct {
        const char *options;
        bool hermitian;
        int count;
    } cases[] = {{"solver=cg precond=amg level-rows=10", true, 6},
                 {"solver=gmres precond=amg level-rows=10", false, 5},
                 {"solver=bicgstab precond=ilu0", false, 5},
                 {"solver=cg-pipelined precond=jacobi", true, MOST_CASES},
                 {"solver=cg-classic precond=none initial-guess=yes", true, 9},
                 {"solver=minres precond=jacobi", true, 5},
                 {"solver=gmres precond=jacobi restart=4", false, 17},
                 {"solver=cg-single precond=ic0", true, 5},
                 {"solver=bicgstab precond=amg level-rows=10", false, 12}};
    count_products(env);
    for (size_t i = 0; i < (size_t)test_size(env, COUNT(cases), 3); i++) {
        test_describe("options '%s'", cases[i].options);
        const size_t mark = test_mark();
        const ref_matrix a = wide_band(type_for(i), cases[i].hermitian);
        const problem p = distribute_small(env, &a, type_for(i), (split)(i % SPLITS));
        const load_cases loads = make_cases(&p, cases[i].count);
        MUST(solve_cases(&p, new_solver(&p, cases[i].options), &loads, i % 2));
        EXPECT("products are shared", shared_products > 0);
        test_release(mark);
    }
}

TEST_CPU(columns_take_the_steps_that_they_would_alone_and_follow_new_values) {
    const ref_matrix a = poisson(24, 24, 1);
    problem p = distribute(env, &a, SHARD_F64, EVEN);
    const char *options = "level-rows=10 check-error=no single-levels=no";
    shard_solver *together = new_multigrid(&p, options), *apart = new_multigrid(&p, options);
    count_products(env);
    for (int round = 0; round < 2; round++) {
        const load_cases loads = make_cases(&p, 9);
        shard_solver_result all, one;
        const shard_dense x = batch_of(&p, loads.count, loads.b, false);
        shared_products = 0;
        MUST(shard_solver_solve(together, x, x, &all));
        EXPECT("products are shared", shared_products > 0);
        for (int j = 0; j < loads.count; j++) {
            const shard_dense alone = scatter(&p, loads.b[j]);
            MUST(shard_solver_solve(apart, alone, alone, &one));
            all.iterations -= one.iterations;
            if (j != 3)
                EXPECT_NEAR("x", relative_distance(a.rows, batch_vector(&p, x, j, false), gather(&p, alone)), 0, 1e-12);
        }
        EXPECT_EQ("more steps", all.iterations, 0);
        scale_values(&p, -3);
    }
}

TEST_CPU(columns_are_solved_together_on_a_moved_copy) {
    const ref_matrix a = wide_band(SHARD_F64, true);
    const problem p = distribute(env, &a, SHARD_F64, ON_FIRST_RANK);
    const load_cases loads = make_cases(&p, 7);
    shard_solver_options options = options_from(&p, "precond=jacobi initial-guess=yes partition=blocks");
    shard_solver *solver = NULL;
    MUST(shard_solver_create(p.matrix, &options, &solver));
    count_products(env);
    MUST(solve_cases(&p, keep_solver(solver), &loads, true));
    EXPECT("products are shared", shared_products > 0);
}

TEST_CPU(columns_before_one_that_is_not_finite_are_solved_and_the_rest_left_alone) {
    const ref_matrix a = wide_band(SHARD_F64, true);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    load_cases loads = make_cases(&p, 8);
    loads.b[5] = combined(&p, NAN, p.b, NULL);
    const shard_dense x = batch_of(&p, 8, (const ref_value *[8]){NULL}, false);
    shard_solver *solver = new_solver(&p, "precond=jacobi");
    shard_solver_result result;
    MUST(shard_solver_solve(solver, batch_of(&p, 8, loads.b, false), x, &result));
    EXPECT_EQ("reason", result.reason, SHARD_STOP_NONFINITE);
    EXPECT_CLOSE("the one before", &p, batch_vector(&p, x, 4, false), loads.exact[4]);
    for (int j = 5; j < 8; j++) EXPECT("untouched", batch_vector_is_untouched(&p, x, j, false));
    EXPECT_CLOSE("the next solve", &p, solve_with(&p, solver, NULL).x, p.exact);
}

TEST_CPU(a_rank_that_fails_in_a_shared_product_fails_all) {
    const ref_matrix a = wide_band(SHARD_F64, true);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const load_cases loads = make_cases(&p, 6);
    shard_solver *solver = new_multigrid(&p, "level-rows=10");
    count_products(env);
    for (int sound = 0; sound < 12; sound++) {
        products_left = p.rank == p.ranks - 1 ? sound : -1;
        expect_same_error("solve", solve_cases(&p, solver, &loads, false), SHARD_ERR_DEVICE, "a product failed");
    }
    MUST(solve_cases(&p, solver, &loads, false));
}

TEST_CPU(columns_go_one_by_one_without_the_memory_for_more) {
    env = test_fallible(env);
    const ref_matrix a = wide_band(SHARD_F64, true);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const load_cases loads = make_cases(&p, 5);
    shard_solver *solver = new_multigrid(&p, "solver=gmres level-rows=10 check-error=no");
    solve_with(&p, solver, NULL);
    int n = 0;
    for (int failed = 1; failed; n++) {
        test_describe("allocation %d", n);
        const size_t mark = test_mark();
        if (p.rank == p.ranks / 2) test_fail_allocation(n);
        EXPECT_OK(solve_cases(&p, solver, &loads, false));
        failed = test_allocation_failed();
        MPI_Bcast(&failed, 1, MPI_INT, p.ranks / 2, p.mpi);
        test_release(mark);
    }
    EXPECT("allocations were made to fail", n > 10);
}
