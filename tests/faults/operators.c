/* Operators, preconditioners and the solvers built from them, with each allocation in turn failing on one rank. */
#include "kernels/base/error.h"
#include "parts.h"

typedef struct {
    problem p;
    shard_dense b, x; /* on the host */
    const void *values;
} job;

static shard_status build_and_apply(const job *j) {
    shard_status status = SHARD_OK;
    shard_preconditioner *precond = NULL;
    shard_solver *solver = NULL;
    shard_solver_result result;
    shard_linop *a = NULL, *steps = NULL, *product = NULL, *sum = NULL, *callback = NULL;
    const shard_solver_options jacobi = options_from(&j->p, "precond=jacobi"),
                               briefly = options_from(&j->p, "rtol=0 max-iterations=1");
    SHARD_TRY(shard_preconditioner_create(j->p.matrix, &jacobi, &precond));
    SHARD_TRY(shard_dist_matrix_set_values(j->p.matrix, SHARD_MEMORY_HOST, j->values));
    SHARD_TRY(shard_preconditioner_update(precond));
    SHARD_TRY(shard_linop_from_matrix(j->p.matrix, SHARD_OP_NONE, &a));
    SHARD_TRY(shard_linop_from_callback(j->p.layout, NULL, j->p.type, callback_for(a), 0, &callback));
    SHARD_TRY(shard_linop_from_krylov(a, shard_preconditioner_linop(precond), SHARD_METHOD_GMRES, 1, &steps));
    SHARD_TRY(shard_linop_product(2, (shard_linop *[]){a, steps}, &product));
    SHARD_TRY(shard_linop_sum(2, NULL, (shard_linop *[]){product, a}, &sum));
    SHARD_TRY(shard_linop_apply(sum, j->b, j->x));
    SHARD_TRY(shard_solver_create_from_linop(a, &briefly, &solver));
    SHARD_TRY(shard_solver_set_preconditioner(solver, steps));
    SHARD_TRY(shard_solver_solve(solver, j->b, j->x, &result));
done:
    shard_preconditioner_destroy(precond);
    shard_linop_destroy(a);
    shard_linop_destroy(callback);
    shard_linop_destroy(steps);
    shard_linop_destroy(product);
    shard_linop_destroy(sum);
    shard_solver_destroy(solver);
    return status;
}

static shard_status move_and_solve(const job *j) {
    shard_status status = SHARD_OK;
    shard_solver *solver = NULL;
    shard_solver_result result;
    const shard_solver_options options =
        options_from(&j->p, "partition=blocks one-rank-per-gpu=yes precond=jacobi rtol=0 max-iterations=1");
    SHARD_TRY(shard_solver_create(j->p.matrix, &options, &solver));
    SHARD_TRY(shard_solver_set_null_space(solver, true, NULL));
    SHARD_TRY(shard_dist_matrix_set_values(j->p.matrix, SHARD_MEMORY_HOST, j->values));
    SHARD_TRY(shard_solver_solve(solver, j->b, j->x, &result));
done:
    shard_solver_destroy(solver);
    return status;
}

static shard_status solve_from_csr(const job *j) {
    const ref_matrix mine = ref_rows(&j->p.a, j->p.first, j->p.count);
    const shard_dist_csr csr = {SHARD_I64,         SHARD_I64,    j->p.type,    0,
                                SHARD_MEMORY_HOST, mine.offsets, mine.columns, j->values};
    const shard_solver_options options = options_from(&j->p, "precond=jacobi rtol=0 max-iterations=1");
    return shard_solve_csr(j->p.mpi, j->p.count, &csr, j->b.values, j->x.values, &options, &(shard_solver_result){0});
}

static void fail_each_allocation(const test_env *env, shard_status (*attempt)(const job *), split how, int stride) {
    const ref_matrix a = neumann_grid(3);
    job j = {.p = distribute(test_fallible(env), &a, SHARD_F64, how)};
    const ref_matrix mine = ref_rows(&j.p.a, j.p.first, j.p.count);
    const int victim = j.p.ranks - 1;
    j.values = ref_pack(SHARD_F64, mine.entries, mine.values);
    j.b = batch_of(&j.p, 1, (const ref_value *[]){j.p.b}, true);
    j.x = batch_of(&j.p, 1, (const ref_value *[]){NULL}, true);
    int64_t n = 0;
    for (int failed = 1; failed; n += test_size(env, 1, 3) * stride) {
        test_describe("allocation %lld of rank %d", (long long)n, victim);
        if (j.p.rank == victim) test_fail_allocation(n);
        const shard_status status = attempt(&j);
        failed = test_allocation_failed();
        MPI_Bcast(&failed, 1, MPI_INT, victim, j.p.mpi);
        if (failed) expect_same_error("the calls", status, SHARD_ERR_MEMORY, "out of");
        else MUST(status);
    }
    EXPECT("allocations were made to fail", n > 10);
}

TEST(no_memory_for_operators) { fail_each_allocation(env, build_and_apply, EVEN, 1); }
TEST(no_memory_for_a_solver_that_moves) { fail_each_allocation(env, move_and_solve, ODD_RANKS_EMPTY, 1); }
/* Its steps are each swept elsewhere, so one failure in each will do. */
TEST_CPU(no_memory_for_a_solve_from_csr) { fail_each_allocation(env, solve_from_csr, EVEN, 7); }
