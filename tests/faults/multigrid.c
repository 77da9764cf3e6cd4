/* Multigrid's set-up, and its refresh with new values, in which each allocation in turn fails on one rank. */
#include "multigrid_problem.h"

#include "dist/matrix/dist_matrix.h"

/* The same solver serves every attempt, so each also starts from what the failure before it has left. */
static void fail_each_allocation(problem *p, near_null given, bool refreshing, int victim) {
    const int64_t stride = p->env->gpu && p->env->small ? 61 : 1; /* a set-up takes the emulator long */
    const shard_dense vectors = scatter_vectors(p, given);
    shard_solver *solver = new_multigrid(p, "");
    set_near_null(p, solver, given);
    const solution first = run_multigrid(p, solver).s;
    int64_t n = 0;
    for (int failed = 1; failed; n += stride) {
        test_describe("allocation %lld of rank %d, refreshing: %d", (long long)n, victim, refreshing);
        const size_t mark = test_mark();
        if (refreshing) {
            MUST(shard_solver_setup(solver));
            update_values(p);
        }
        if (p->rank == victim) test_fail_allocation(n);
        shard_status status = SHARD_OK;
        if (!refreshing) status = shard_solver_set_near_null_space(solver, given.block_size, &vectors);
        if (status == SHARD_OK) status = shard_solver_setup(solver);
        failed = test_allocation_failed();
        MPI_Bcast(&failed, 1, MPI_INT, victim, p->mpi);
        if (failed) expect_same_error("the set-up", status, SHARD_ERR_MEMORY, "out of");
        else MUST(status);
        test_release(mark);
    }
    EXPECT("allocations were made to fail", n > (refreshing ? 2 : 50));
    p->b = multiply(p, p->exact);
    EXPECT_VALUES("x", p->a.rows, run_multigrid(p, solver).s.x, first.x);
}

TEST(no_memory_for_multigrid) {
    const ref_matrix a = poisson(12, 12, 1);
    problem p = distribute(test_fallible(env), &a, SHARD_F64, EVEN);
    fail_each_allocation(&p, (near_null){0}, false, 0);
    fail_each_allocation(&p, (near_null){0}, true, 0);
}

/* Its nodes are split between ranks, and its blocks lack their zeros. */
TEST(no_memory_for_multigrid_with_rigid_body_modes) {
    near_null modes;
    const ref_matrix whole = truss(13, 5, 1, &modes), a = ref_prune(&whole, 0);
    problem p = distribute(test_fallible(env), &a, SHARD_F64, EVEN);
    fail_each_allocation(&p, modes, false, p.ranks / 2);
    fail_each_allocation(&p, modes, true, p.ranks / 2);
}

/* The nodes are kept once they are found, so each attempt has a matrix of its own. */
TEST_CPU(no_memory_to_find_nodes) {
    near_null modes;
    const ref_matrix a = renumbered_truss((const int64_t[]){13, 11, 1}, ROLLER, &modes);
    for (int n = 0, failed = 1, found = 0; failed && !found; n++) {
        test_describe("allocation %d", n);
        const size_t mark = test_mark();
        const problem p = distribute(test_fallible(env), &a, SHARD_F64, EVEN);
        if (p.rank == p.ranks / 2) test_fail_allocation(n);
        shard_status status = shard_dist_find_nodes(p.matrix);
        if (status == SHARD_OK) status = shard_dist_find_axes(p.matrix);
        failed = test_allocation_failed();
        found = status == SHARD_OK && p.matrix->hints.nodes.has_axes;
        MPI_Bcast(&failed, 1, MPI_INT, p.ranks / 2, p.mpi);
        if (failed) expect_same_error("the search", status, SHARD_ERR_MEMORY, "out of");
        else EXPECT("they are found in the end", found && n > 10);
        test_release(mark);
    }
}

TEST_CPU(no_memory_for_multigrid_on_an_empty_rank_with_convection) {
    ref_matrix a = whirl(12, 10);
    scale_matrix(&a, 1e100); /* so that it starts over in double precision */
    problem p = distribute(test_fallible(env), &a, SHARD_F64, ODD_RANKS_EMPTY);
    fail_each_allocation(&p, (near_null){0}, false, p.ranks / 2);
}
