/* The set-up for edge elements, and its refresh with new values, in which allocations fail in turn on one rank. */
#include "edge_problem.h"

static void fail_allocations(problem *p, bool refreshing, int64_t stride) {
    const int victim = p->ranks / 2;
    const shard_solver_options options = options_from(p, "precond=maxwell");
    int64_t n = 0;
    for (int failed = 1; failed; n += stride) {
        test_describe("allocation %lld, refreshing: %d", (long long)n, refreshing);
        const size_t mark = test_mark();
        shard_preconditioner *precond = NULL;
        if (refreshing) {
            MUST(shard_preconditioner_create(p->matrix, &options, &precond));
            update_values(p);
        }
        if (p->rank == victim) test_fail_allocation(n);
        const shard_status status = refreshing ? shard_preconditioner_update(precond)
                                               : shard_preconditioner_create(p->matrix, &options, &precond);
        failed = test_allocation_failed();
        MPI_Bcast(&failed, 1, MPI_INT, victim, p->mpi);
        if (failed) expect_same_error("the set-up", status, SHARD_ERR_MEMORY, "out of");
        else MUST(status);
        shard_preconditioner_destroy(precond);
        test_release(mark);
    }
    EXPECT("allocations were made to fail", n > stride);
}

TEST_CPU(no_memory_for_maxwell) {
    const edge_system system = edges_of((cavity){.air = 1, .metal = 1}, 2);
    problem p = distribute(test_fallible(env), &system.a, SHARD_F64, EVEN);
    set_gradient(&p, &system, 3);
    fail_allocations(&p, false, test_size(env, 3, 23));
    fail_allocations(&p, true, test_size(env, 3, 23));
}
