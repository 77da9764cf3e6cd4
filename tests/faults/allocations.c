/* A whole run, from files to a written solution, in which each allocation in turn fails on one rank. Host, pinned and
 * back-end allocations all count. */
#include "files.h"
#include "kernels/base/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 9, MOST_BYTES = ROWS * sizeof(double) };

typedef struct run {
    shard_status (*attempt)(const struct run *job);
    workspace space;
    const char *matrix, *rhs, *solution;
    void *b, *x;
    shard_solver_options options;
    shard_partition partition;
    shard_comm *target; /* of a move */
} run;

static shard_status read_solve_and_write(const run *job) {
    shard_status status = SHARD_OK;
    shard_comm *comm = NULL;
    shard_dist_matrix *a = NULL;
    shard_solver *solver = NULL;
    shard_dist_matrix_info info;
    shard_solver_result result;
    SHARD_TRY(shard_comm_create(job->space.env->context, MPI_COMM_WORLD, NULL, &comm));
    SHARD_TRY(shard_read_matrix(comm, job->matrix, SHARD_F64, &a));
    SHARD_TRY(shard_dist_matrix_describe(a, &info));
    const shard_dense b = shard_dense_vector(SHARD_F64, info.local_rows, job->b);
    const shard_dense x = shard_dense_vector(SHARD_F64, info.local_rows, job->x);
    SHARD_TRY(shard_read_vectors(info.row_layout, job->rhs, b));
    SHARD_TRY(shard_solver_create(a, &job->options, &solver));
    SHARD_TRY(shard_solver_setup(solver));
    SHARD_TRY(shard_solver_solve(solver, b, x, &result));
    EXPECT_EQ("reason", result.reason, SHARD_STOP_CONVERGED);
    SHARD_TRY(shard_write_vectors(info.row_layout, job->solution, x));
done:
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(a);
    shard_comm_destroy(comm);
    return status;
}

/* On the ranks that hold the copy. */
static shard_status solve_in_place(const run *job, shard_dist_matrix *a, shard_dense x, shard_solver_result *result) {
    shard_solver *solver = NULL;
    SHARD_CHECK(shard_solver_create(a, &job->options, &solver));
    const shard_status status = shard_solver_solve(solver, x, x, result);
    shard_solver_destroy(solver);
    return status;
}

static shard_status generate_move_and_solve(const run *job) {
    shard_status status = SHARD_OK;
    shard_dist_matrix *a = NULL;
    shard_redistribution *plan = NULL;
    shard_dist_matrix_info original, copy = {0};
    shard_redistribution_info info;
    shard_solver_result result;
    const shard_redistribution_options options = {
        .size = sizeof options, .partition = job->partition, .updatable = true};
    SHARD_TRY(shard_problem_create(job->space.comm, "poisson7:3x3x1", SHARD_F64, &a));
    SHARD_TRY(shard_dist_matrix_describe(a, &original));
    SHARD_TRY(shard_redistribution_create(a, job->target, &options, &plan));
    SHARD_TRY(shard_redistribution_refresh(plan));
    SHARD_TRY(shard_redistribution_describe(plan, &info));
    if (info.matrix) SHARD_TRY(shard_dist_matrix_describe(info.matrix, &copy));
    const shard_dense b = shard_dense_vector(SHARD_F64, original.local_rows, job->b);
    const shard_dense x = shard_dense_vector(SHARD_F64, copy.local_rows, job->x);
    SHARD_TRY(shard_read_vectors(original.row_layout, job->rhs, b));
    SHARD_TRY(shard_redistribution_forward(plan, b, x));
    SHARD_TRY(shard_redistribution_join(plan, info.matrix ? solve_in_place(job, info.matrix, x, &result) : SHARD_OK,
                                        &result));
    EXPECT_EQ("reason", result.reason, SHARD_STOP_CONVERGED);
    SHARD_TRY(shard_redistribution_backward(plan, x, b));
    SHARD_TRY(shard_write_vectors(original.row_layout, job->solution, b));
done:
    shard_redistribution_destroy(plan);
    shard_dist_matrix_destroy(a);
    return status;
}

/* A ring, so that each rank has two neighbours. */
static run prepare(const test_env *env, double below, double above) {
    run job = {.attempt = read_solve_and_write,
               .space = workspace_for(test_fallible(env)),
               .options = shard_solver_defaults()};
    char text[1024];
    int length = snprintf(text, sizeof text, "%s%d %d %d\n", GENERAL, ROWS, ROWS, 3 * ROWS);
    for (int i = 1; i <= ROWS; i++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%d %d 4\n%d %d %g\n%d %d %g\n", i, i, i,
                           i % ROWS + 1, above, i % ROWS + 1, i, below);
    job.matrix = put_text(&job.space, "a.mtx", text);
    job.rhs = put_zipped(&job.space, "b.gz", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    job.solution = put_text(&job.space, "x.mtx", "precious");
    job.b = test_output(job.space.env, MOST_BYTES);
    job.x = test_output(job.space.env, MOST_BYTES);
    job.options.block_rows = 0;
    return job;
}

static int lowest_free_descriptor(void) {
    const int descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    close(descriptor);
    return descriptor;
}

static void fail_each_allocation(const run *job, int victim) {
    const workspace *space = &job->space;
    const int descriptor = lowest_free_descriptor();
    int64_t n = 0;
    for (int failed = 1;; n++) {
        test_describe("allocation %lld of rank %d", (long long)n, victim);
        if (space->rank == victim) test_fail_allocation(n);
        const shard_status status = job->attempt(job);
        failed = test_allocation_failed();
        MPI_Bcast(&failed, 1, MPI_INT, victim, MPI_COMM_WORLD);
        if (!failed && EXPECT_OK(status)) break;
        if (!failed) test_abandon();
        expect_same_error("the run", status, SHARD_ERR_MEMORY, "out of");
        EXPECT("the old solution", strcmp(file_bytes(job->solution, NULL), "precious") == 0);
    }
    EXPECT("allocations were made to fail", n > 50);
    EXPECT_EQ("files", files_in(space), 3);
    EXPECT_EQ("descriptors left open", lowest_free_descriptor(), descriptor);
    put_text(space, "x.mtx", "precious");
}

TEST(no_memory_in_a_default_run) {
    const run job = prepare(env, -1, -1);
    for (int victim = 0; victim < (env->small ? 1 : job.space.ranks); victim++) fail_each_allocation(&job, victim);
}

TEST(no_memory_in_a_nonsymmetric_run) {
    const run job = prepare(env, -1, -2);
    fail_each_allocation(&job, job.space.ranks / 2);
}

/* The first rank gathers a small matrix; above the limit, each rank works on its own rows. */
TEST_CPU(no_memory_in_a_run_with_ilut) {
    run job = prepare(env, -1, -2);
    job.options.precond = SHARD_PRECOND_ILUT;
    fail_each_allocation(&job, 0);
    job.options.matching_limit = 0;
    fail_each_allocation(&job, job.space.ranks / 2);
}

TEST_CPU(no_memory_in_a_direct_run) {
    run job = prepare(env, -1, -2);
    job.options.precond = SHARD_PRECOND_DIRECT;
    if (read_solve_and_write(&job) == SHARD_ERR_UNSUPPORTED) test_skip("this build has no direct solver");
    put_text(&job.space, "x.mtx", "precious");
    fail_each_allocation(&job, 0);
    job.options.matching_limit = job.options.serial_direct_limit = 0;
    fail_each_allocation(&job, job.space.ranks / 2);
}

TEST_CPU(no_memory_in_a_run_on_graph_parts) {
    run job = prepare(env, -1, -1);
    job.attempt = generate_move_and_solve;
    job.target = job.space.comm;
    job.partition = SHARD_PARTITION_GRAPH;
    if (job.attempt(&job) == SHARD_ERR_UNSUPPORTED) test_skip("this build has no partitioner");
    put_text(&job.space, "x.mtx", "precious");
    fail_each_allocation(&job, job.space.ranks / 2);
}

TEST(no_memory_in_a_run_on_boxes_that_the_last_rank_sits_out) {
    run job = prepare(env, -1, -1);
    const int last = job.space.ranks - 1;
    const bool works = job.space.rank < last || last == 0;
    MPI_Comm workers = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, works, 0, &workers);
    if (works) MUST(shard_comm_create(job.space.env->context, workers, NULL, &job.target));
    job.attempt = generate_move_and_solve;
    job.partition = SHARD_PARTITION_BOXES;
    fail_each_allocation(&job, last);
    if (!env->small) fail_each_allocation(&job, 0);
    shard_comm_destroy(job.target);
    MPI_Comm_free(&workers);
}
