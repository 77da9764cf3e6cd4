/* Graphs, and the halo path ccl: they change no bit, and no failure of theirs hangs a rank. */
#include "multigrid_problem.h"
#include "parts.h"

#include "dist/matrix/dist_matrix.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool has_ccl(void) {
    const char *library = getenv("SHARD_CCL_LIBRARY");
    return world_size() > 1 && library && *library;
}

static void need_ccl(void) {
    if (!has_ccl()) test_skip("this needs several ranks, and SHARD_CCL_LIBRARY");
}

static void need_stand_in(void) {
    need_ccl();
    if (!getenv("SHARD_EMULATOR_WIDTH")) test_skip("only the emulator can plant this fault");
}

static void need_queued_steps(void) {
    if (world_size() > 1) need_ccl();
}

static problem on_path(const test_env *env, const char *path, const ref_matrix *a, shard_type type) {
    test_set_variable("SHARD_HALO", path);
    return distribute(env, a, type, EVEN);
}

static shard_halo_path path_of(const problem *p) { return p->layout->comm->transport->path; }

static void plant_fault(const char *fault) {
    test_set_variable("SHARD_EMULATOR_CCL_FAULT", world_rank() == world_size() - 1 ? fault : NULL);
}

static shard_stream_kernels streams;
static int launches;

static shard_status counting_launch(shard_device *device, shard_graph *graph) {
    launches++;
    return streams.launch_graph(device, graph);
}

/* For the case's own context. */
static shard_stream_kernels *count_launches(const test_env *env) {
    shard_stream_kernels *kernels = &env->context->device.kernels.streams;
    streams = *kernels;
    kernels->launch_graph = counting_launch;
    return kernels;
}

static shard_solver *with_graphs(const problem *p, const char *text, bool graphs) {
    shard_solver_options options = options_from(p, text);
    shard_solver *solver = NULL;
    options.graphs = graphs;
    MUST(shard_solver_create(p->matrix, &options, &solver));
    return keep_solver(solver);
}

static void expect_same_bits(const problem *p, const solution *got, const solution *want) {
    EXPECT_EQ("iterations", got->result.iterations, want->result.iterations);
    EXPECT_EQ("reason", got->result.reason, want->result.reason);
    for (int64_t i = 0; i < p->a.rows; i++)
        if (!EXPECT("the bits of x", got->x[i] == want->x[i])) return;
}

static size_t bytes_sent(const problem *p) { return p->layout->comm->halo_bytes_sent; }

TEST_GPU(graphs_and_ccl_give_the_bits_of_plain_steps_over_mpi) {
    static const struct {
        const char *options;
        shard_type type;
        bool hermitian, replays;
    } cases[] = {
        {"solver=cg-classic precond=jacobi rtol=0 max-iterations=14", SHARD_F64, true, true},
        {"solver=cg-single precond=ic0 rtol=0 max-iterations=11", SHARD_C64, true, true},
        {"solver=cg-pipelined precond=jacobi rtol=0 max-iterations=52", SHARD_F64, true, true},
        {"solver=minres precond=none rtol=0 max-iterations=21", SHARD_F32, true, true},
        {"solver=bicgstab precond=jacobi rtol=0 max-iterations=12", SHARD_C32, false, true},
        {"solver=bicgstab precond=ilut drop=1 rtol=0 max-iterations=12", SHARD_F64, false, true},
        {"solver=gmres precond=jacobi rtol=0 max-iterations=12", SHARD_F64, false, false},
        {"solver=cg precond=amg level-rows=10", SHARD_F64, true, true},
        {"solver=cg precond=amg rtol=0 max-iterations=35", SHARD_F64, true, true},
        {"solver=gmres precond=amg rtol=0 max-iterations=8", SHARD_F64, false, true},
    };
    need_queued_steps();
    count_launches(env);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const size_t mark = test_mark();
        const shard_type type = cases[i].type;
        const ref_matrix a = cases[i].hermitian ? hermitian_grid(14, type, 0) : convection_grid(14, type);
        const problem plain = on_path(env, "staged", &a, type), queued = on_path(env, "ccl", &a, type);
        test_describe("%s", cases[i].options);
        launches = 0;
        const solution want = solve_loosely(&plain, with_graphs(&plain, cases[i].options, false), NULL);
        EXPECT_EQ("launches with no graphs", launches, 0);
        const solution got = solve_loosely(&queued, with_graphs(&queued, cases[i].options, true), NULL);
        EXPECT_EQ("whether a graph was launched", launches > 0, cases[i].replays);
        expect_same_bits(&plain, &got, &want);
        EXPECT_EQ("bytes sent", bytes_sent(&queued), bytes_sent(&plain));
        test_release(mark);
    }
}

TEST_GPU(graphs_of_cycles_follow_new_values) {
    static const char *const options[] = {"precond=amg single-levels=no",
                                          "precond=amg single-levels=no keep-precond=yes"};
    need_queued_steps();
    count_launches(env);
    for (size_t i = 0; i < COUNT(options); i++) {
        solution solutions[2];
        for (int graphs = 0; graphs < 2; graphs++) {
            const ref_matrix a = poisson(14, 14, 1);
            problem p = on_path(env, "ccl", &a, SHARD_F64);
            shard_solver *solver = with_graphs(&p, options[i], graphs);
            solve_with(&p, solver, NULL);
            for (int64_t row = 0; row < a.rows; row++) *diagonal_of(&p.a, row) += 0.001 * (double)row;
            update_values(&p);
            launches = 0;
            solutions[graphs] = solve_with(&p, solver, NULL);
            EXPECT_EQ("whether a graph was launched", launches > 0, graphs);
            EXPECT_EQ("reason", solutions[graphs].result.reason, SHARD_STOP_CONVERGED);
            expect_same_bits(&p, &solutions[graphs], &solutions[0]);
        }
    }
}

static shard_status refusing_launch(shard_device *device, shard_graph *graph) {
    return launches++ == 1 ? SHARD_FAIL(SHARD_ERR_DEVICE, "a launch failed") : streams.launch_graph(device, graph);
}

static shard_status refusing_end(shard_device *device, shard_graph **out) {
    if (streams.end_graph(device, out) == SHARD_OK) streams.destroy_graph(device, *out);
    *out = NULL;
    return SHARD_FAIL(SHARD_ERR_MEMORY, "no room for a graph");
}

static shard_status solve_status(const problem *p, shard_solver *solver) {
    shard_solver_result result;
    return shard_solver_solve(solver, scatter(p, p->b), scatter(p, NULL), &result);
}

static const char long_solve[] = "solver=cg precond=none rtol=0 max-iterations=20";

TEST_GPU(graphs_hold_inner_methods_unless_those_need_the_host) {
    need_queued_steps();
    count_launches(env);
    const ref_matrix a = poisson(14, 14, 1);
    const problem p = on_path(env, "ccl", &a, SHARD_F64);
    for (int waits = 0; waits < 2; waits++) {
        shard_linop *inner =
            steps_of(linop_of(&p, SHARD_OP_NONE), NULL, waits ? SHARD_METHOD_GMRES : SHARD_METHOD_CG, 2);
        solution solutions[2];
        launches = 0;
        for (int graphs = 0; graphs < 2; graphs++) {
            shard_solver *solver = with_graphs(&p, "solver=cg rtol=0 max-iterations=11", graphs);
            MUST(shard_solver_set_preconditioner(solver, inner));
            solutions[graphs] = solve_loosely(&p, solver, NULL);
        }
        EXPECT_EQ("whether a graph was launched", launches > 0, !waits);
        expect_same_bits(&p, &solutions[1], &solutions[0]);
    }
}

TEST_GPU(graphs_that_one_rank_cannot_make_are_used_by_none) {
    need_queued_steps();
    const ref_matrix a = poisson(10, 10, 1);
    const problem p = on_path(env, "ccl", &a, SHARD_F64);
    const solution want = solve(&p, long_solve);
    shard_stream_kernels *kernels = count_launches(env);
    if (p.rank == p.ranks - 1) kernels->end_graph = refusing_end;
    launches = 0;
    const solution got = solve(&p, long_solve);
    EXPECT_EQ("launches", launches, 0);
    expect_same_bits(&p, &got, &want);
}

TEST_GPU(graphs_that_one_rank_cannot_launch_fail_all) {
    if (world_size() > 1) need_stand_in();
    const ref_matrix a = poisson(10, 10, 1);
    const problem p = on_path(env, "ccl", &a, SHARD_F64);
    shard_stream_kernels *kernels = count_launches(env);
    if (p.rank == p.ranks - 1) kernels->launch_graph = refusing_launch;
    launches = 0;
    shard_solver *solver = new_solver(&p, long_solve);
    expect_same_error("the solve", solve_status(&p, solver), SHARD_ERR_DEVICE, "a launch failed");
    EXPECT_OK(solve_status(&p, solver));
}

/* One row in forty is a ghost. The levels stay where they are until they are small, as those of a large matrix do. */
TEST_GPU(ccl_keeps_the_matrix_on_the_gpus_while_multigrid_is_set_up) {
    need_ccl();
    const ref_matrix a = poisson(18, 18, 160);
    const problem p = on_path(env, "ccl", &a, SHARD_F64);
    shard_solver *solver = new_solver(&p, "precond=amg level-rows=300");
    const size_t before = env->context->device.bytes_transferred;
    MUST(shard_solver_setup(solver));
    double bytes = (double)(env->context->device.bytes_transferred - before);
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, p.mpi);
    EXPECT_AT_MOST("the share that goes through the host", bytes / (double)(12 * a.entries + 4 * a.rows), 0.05);
}

/* A monitor has the host look at every step. */
static bool watch_nothing(void *user, int64_t step, double residual) {
    (void)user, (void)step, (void)residual;
    return false;
}

static solution solve_after_long_waits(const problem *p) {
    shard_solver_options options = options_from(p, "solver=cg precond=jacobi rtol=0 max-iterations=50");
    shard_solver *solver = NULL;
    options.monitor.watch = watch_nothing;
    MUST(shard_solver_create(p->matrix, &options, &solver));
    if (p->rank == 0) p->layout->comm->upgrade.waits = 40000 - 50;
    return solve_loosely(p, keep_solver(solver), NULL);
}

TEST_GPU(ccl_takes_over_in_the_middle_of_a_solve_once_it_pays) {
    need_ccl();
    const ref_matrix a = poisson(14, 14, 1);
    const problem staged = on_path(env, "staged", &a, SHARD_F64), p = on_path(env, NULL, &a, SHARD_F64);
    converge(&p, "solver=cg precond=jacobi");
    EXPECT("MPI after a short solve", path_of(&p) != SHARD_HALO_CCL);
    const solution want = solve_after_long_waits(&staged), got = solve_after_long_waits(&p);
    EXPECT_EQ("the path that was asked for", path_of(&staged), SHARD_HALO_STAGED);
    EXPECT_EQ("the automatic path", path_of(&p), SHARD_HALO_CCL);
    expect_same_bits(&p, &got, &want);
}

static shard_status start_ccl(const test_env *env) {
    const shard_comm_options options = {.size = sizeof options, .halo = SHARD_HALO_CCL};
    shard_comm *comm = NULL;
    const shard_status status = shard_comm_create(env->context, MPI_COMM_WORLD, &options, &comm);
    shard_comm_destroy(comm);
    return status;
}

TEST_GPU(ccl_that_does_not_start_is_an_error_if_it_was_asked_for_and_else_leaves_mpi) {
    static const struct {
        const char *fault, *library, *host;
        shard_status status;
        const char *mention;
    } cases[] = {
        {NULL, "/nowhere/librccl.so", NULL, SHARD_ERR_UNSUPPORTED, "cannot be loaded"},
        {NULL, "libm.so.6", NULL, SHARD_ERR_UNSUPPORTED, "has no nccl"},
        {"old", NULL, NULL, SHARD_ERR_UNSUPPORTED, "older than"},
        {NULL, NULL, "one-for-all", SHARD_ERR_DEVICE, "invalid usage"},
        {"lost-data", NULL, NULL, SHARD_ERR_DEVICE, "wrong data"},
        {"stuck", NULL, NULL, SHARD_ERR_DEVICE, "within 0.5 s"},
        {"late", NULL, NULL, SHARD_ERR_DEVICE, "within 0.5 s"},
    };
    need_stand_in();
    const ref_matrix a = poisson(14, 14, 1);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const size_t mark = test_mark();
        test_describe("%s", cases[i].mention);
        const problem p = on_path(env, NULL, &a, SHARD_F64);
        if (strstr(cases[i].mention, "within")) test_set_variable("SHARD_CCL_TIMEOUT", "0.5");
        if (cases[i].library && p.rank == p.ranks - 1) test_set_variable("SHARD_CCL_LIBRARY", cases[i].library);
        if (cases[i].host) test_set_variable("NCCL_HOSTID", cases[i].host);
        plant_fault(cases[i].fault);
        expect_same_error("the start", start_ccl(env), cases[i].status, cases[i].mention);
        EXPECT("a solve that tries it", solve_after_long_waits(&p).residual < 1e-8);
        EXPECT("it stays on MPI for good", path_of(&p) != SHARD_HALO_CCL && !p.layout->comm->upgrade.open);
        /* The threads that were left behind read the environment. */
        if (i == COUNT(cases) - 1) nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
        test_release(mark);
    }
}

TEST(ccl_is_refused_on_cpus_and_on_some_ranks_alone) {
    if (!env->gpu) {
        expect_same_error("on CPUs", start_ccl(env), SHARD_ERR_UNSUPPORTED, "is for GPUs");
        const ref_matrix a = poisson(4, 4, 1);
        const problem p = on_path(env, "ccl", &a, SHARD_F64);
        EXPECT_EQ("the variable is for GPUs", path_of(&p), SHARD_HALO_DIRECT);
    } else if (world_size() > 1) {
        shard_comm *comm = NULL;
        test_set_variable("SHARD_HALO", world_rank() == 0 ? "ccl" : "staged");
        expect_same_error("on one rank", shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &comm),
                          SHARD_ERR_ARGUMENT, "on all ranks or on none");
    }
}

TEST_GPU(ccl_that_fails_on_one_rank_releases_the_others) {
    need_stand_in();
    const ref_matrix a = poisson(14, 14, 1);
    const problem p = on_path(env, "ccl", &a, SHARD_F64);
    shard_solver *solver = new_solver(&p, "precond=amg");
    EXPECT_OK(solve_status(&p, solver));
    plant_fault("refusal");
    expect_same_error("the solve", solve_status(&p, solver), SHARD_ERR_DEVICE, "");
    plant_fault(NULL);
    expect_same_error("a later one", solve_status(&p, solver), SHARD_ERR_DEVICE, "has lost its link");
    const problem anew = on_path(env, "ccl", &a, SHARD_F64);
    converge(&anew, "solver=cg precond=jacobi");
}
