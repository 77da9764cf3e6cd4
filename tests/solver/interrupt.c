/* A context's interrupt, and a solver's account of its choice. */
#include "problem.h"

#include <string.h>

static bool counts_down(void *polls_left) { return --*(int *)polls_left == 0; }

static void release_context(void *context) { shard_context_destroy(context); }

/* It is indefinite, with a positive diagonal, so `auto` gives up its first rung. */
static ref_matrix hard_matrix(void) { return hermitian_grid(6, SHARD_F64, 3.3); }

TEST(an_interrupt_on_one_rank_ends_the_solve_on_all_and_leaves_the_solver_usable) {
    int polls_left = -1, interrupted = 0;
    test_env polled = *env;
    polled.options.interrupt = (shard_interrupt){counts_down, &polls_left};
    MUST(shard_context_create(&polled.options, &polled.context));
    test_defer(release_context, polled.context);
    if (env->small && world_size() > 2) test_skip("the emulator is slow on many ranks");
    const ref_matrix a = hard_matrix();
    const problem p = distribute(&polled, &a, SHARD_F64, EVEN);
    for (int poll = 1; poll < test_size(env, 1000, 8); poll += 1 + poll / (env->small ? 1 : 8)) {
        test_describe("poll %d", poll);
        const size_t mark = test_mark();
        shard_solver *solver = new_solver(&p, "direct=no");
        shard_solver_result result;
        polls_left = p.rank == p.ranks - 1 ? poll : -1;
        const shard_status status = shard_solver_solve(solver, scatter(&p, p.b), scatter(&p, NULL), &result);
        EXPECT("it is heeded", p.rank != p.ranks - 1 || (status == SHARD_OK) == (polls_left > 0));
        polls_left = -1;
        if (status == SHARD_OK) break;
        interrupted++;
        expect_same_error("solve", status, SHARD_ERR_CALLBACK, "interrupted");
        const solution again = solve_with(&p, solver, NULL);
        EXPECT("the next solve", again.result.reason == SHARD_STOP_CONVERGED && again.error < 1e-5);
        test_release(mark);
    }
    EXPECT("there were polls", interrupted >= 3);
}

TEST_CPU(a_solver_explains_its_choice) {
    const ref_matrix a = hard_matrix();
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    shard_solver *solver = new_solver(&p, "direct=no");
    char text[SHARD_EXPLANATION_BYTES], little[8];
    MUST(shard_solver_explain(solver, text, sizeof text));
    EXPECT("before", strstr(text, "system: 36 rows") && strstr(text, "will choose"));
    MUST(shard_solver_setup(solver));
    MUST(shard_solver_explain(solver, text, sizeof text));
    EXPECT("at first", strstr(text, "method: cg, since the matrix is self-adjoint") && !strstr(text, "given up"));
    solve_with(&p, solver, NULL);
    MUST(shard_solver_explain(solver, text, sizeof text));
    EXPECT("then", strstr(text, "preconditioner: ilut") && strstr(text, "given up: cg with ic0, which found the"));
    MUST(shard_solver_explain(solver, little, sizeof little));
    EXPECT("it is cut", strcmp(little, "system:") == 0);
    EXPECT_ERROR(shard_solver_explain(solver, text, 0), SHARD_ERR_SIZE, "bytes");
}
