/* A profile's counts, against those worked by hand. */
#include "problem.h"

#include "dist/comm/layout.h"

static void release_profile(void *profile) { shard_profile_destroy(profile); }

static shard_profile *start_profile(void) {
    shard_profile *profile = NULL;
    MUST(shard_profile_start(&profile));
    test_defer(release_profile, profile);
    return profile;
}

static shard_profile_info stop(shard_profile *profile) {
    shard_profile_info info;
    MUST(shard_profile_stop(profile, MPI_COMM_WORLD, &info));
    return info;
}

TEST(a_profile_counts_the_products_and_their_halos) {
    const int64_t rows = 40, calls = 3, links = world_size() - 1;
    ref_matrix a = ref_diagonals(rows, -1, 1);
    ref_set_constant(&a, SHARD_F64, 2, -1);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const shard_dense x = scatter(&p, p.b), y = scatter(&p, NULL);
    const double one = 1, zero = 0;
    shard_profile *profile = start_profile();
    for (int i = 0; i < calls; i++) MUST(shard_dist_spmv(p.matrix, SHARD_OP_NONE, &one, x, &zero, y));
    stop(profile);
    MUST(shard_dist_spmv(p.matrix, SHARD_OP_NONE, &one, x, &zero, y));
    const shard_profile_info info = stop(profile);
    const shard_phase_info *spmv = &info.phases[SHARD_PHASE_SPMV];
    EXPECT_EQ("calls", spmv->calls, calls);
    EXPECT_EQ("analyses", info.phases[SHARD_PHASE_SETUP].calls, 1);
    EXPECT_EQ("bytes", spmv->bytes, calls * (12 * a.entries + 20 * rows));
    EXPECT_EQ("messages", spmv->messages, calls * 2 * links);
    EXPECT_EQ("halo bytes", spmv->halo_bytes, calls * 2 * links * 8);
    EXPECT_EQ("each goes down and up", spmv->host_device_bytes,
              p.layout->comm->transport->path == SHARD_HALO_STAGED ? 2 * spmv->halo_bytes : 0);
    EXPECT("memory", spmv->peak_bytes > 0 && info.peak_resident_bytes > 0);
    EXPECT("in order", spmv->waiting.max <= spmv->seconds.max && spmv->seconds.max <= info.seconds.max &&
                           spmv->seconds.min <= spmv->seconds.mean && spmv->seconds.min > 0);
    EXPECT("nothing else", info.phases[SHARD_PHASE_VECTOR].calls == 0 && info.history_length == 0);
}

TEST(a_profile_follows_a_solve_without_changing_it) {
    const ref_matrix a = hermitian_grid(7, SHARD_F64, 0);
    const problem p = distribute(env, &a, SHARD_F64, EVEN);
    const solution plain = converge(&p, "solver=cg-classic");
    shard_context_info before, after;
    MUST(shard_context_describe(env->context, &before));
    shard_profile *profile = start_profile();
    converge(&p, "solver=gmres precond=none");
    const solution s = converge(&p, "solver=cg-classic");
    const shard_profile_info info = stop(profile);
    MUST(shard_context_describe(env->context, &after));
    EXPECT_VALUES("x", a.rows, s.x, plain.x);
    EXPECT("the context's peak is kept", after.peak_bytes >= before.peak_bytes);
    EXPECT("a preconditioning a step", info.phases[SHARD_PHASE_PRECOND].calls > s.result.iterations);
    EXPECT_EQ("reductions", info.phases[SHARD_PHASE_REDUCTION].reductions > 2 * s.result.iterations, p.ranks > 1);
    if (!env->gpu) EXPECT_EQ("the latest solve's steps", info.history_length, s.result.iterations + 1);
    const shard_history_point first = info.history[0], last = info.history[info.history_length - 1];
    EXPECT("the start", first.iteration == 0 && first.residual == 1);
    EXPECT_EQ("the last iteration", last.iteration, s.result.iterations);
    EXPECT_NEAR("the last residual", last.residual, s.residual, 1e-3 * s.residual);
}

TEST(a_profile_refuses_misuse_on_all_ranks) {
    shard_profile *profile = start_profile(), *second = profile;
    shard_profile_info info;
    EXPECT_ERROR(shard_profile_start(&second), SHARD_ERR_ARGUMENT, "recording already");
    EXPECT("no second one", second == NULL);
    EXPECT_ERROR(shard_profile_stop(profile, MPI_COMM_WORLD, world_rank() == 0 ? NULL : &info), SHARD_ERR_ARGUMENT,
                 "'info'");
}

TEST(a_history_that_does_not_fit_fails_the_profile_and_not_the_solve) {
    const ref_matrix a = hermitian_grid(4, SHARD_F64, 0);
    const problem p = distribute(test_fallible(env), &a, SHARD_F64, EVEN);
    const shard_dense b = scatter(&p, p.b), x = scatter(&p, NULL);
    shard_solver *solver = new_solver(&p, "");
    shard_solver_result result;
    MUST(shard_solver_solve(solver, b, x, &result));
    shard_profile *profile = start_profile();
    if (p.rank == 0) test_fail_allocation(0);
    EXPECT_OK(shard_solver_solve(solver, b, x, &result));
    EXPECT_EQ("failed", test_allocation_failed(), p.rank == 0);
    shard_profile_info info;
    EXPECT_ERROR(shard_profile_stop(profile, MPI_COMM_WORLD, &info), SHARD_ERR_MEMORY, "out of host memory");
}
