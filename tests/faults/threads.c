/* Threads with their own contexts and communicators work at the same time, also where a library below has global state.
 * Expectations are for the main thread, so the others only keep what they find. */
#include "dist/partition/partition.h"
#include "runner.h"
#include "solvers/precond/direct/exclusive.h"
#include "solvers/precond/preconditioner.h"

#include <pthread.h>
#include <sched.h>
#include <shard/dist.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 3, SKIPPED = 77 };

typedef struct worker {
    shard_status (*job)(struct worker *self, int round);
    int number, rounds;
    shard_comm *comm;
    shard_status status;
    double error;     /* the worst */
    uint64_t outcome; /* a hash of what must repeat */
} worker;

static void release_comm(void *comm) { shard_comm_destroy(comm); }

/* The communicators differ in their first rank and in their order, and the last splits the processes in two. */
static worker *hire(const test_env *env) {
    worker *workers = test_alloc(THREADS, sizeof *workers);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < THREADS; i++) {
        shard_context *context = NULL;
        MPI_Comm mpi = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, i == THREADS - 1 && rank > 0, i % 2 ? -rank : rank, &mpi);
        MUST(shard_context_create(&env->options, &context));
        MUST(shard_comm_create(context, mpi, NULL, &workers[i].comm));
        test_defer(release_comm, workers[i].comm);
        shard_context_destroy(context);
        MPI_Comm_free(&mpi);
        workers[i].number = i;
    }
    return workers;
}

static void *work(void *argument) {
    worker *self = argument;
    self->outcome = 0;
    for (int round = 0; round < self->rounds && self->status == SHARD_OK; round++)
        self->status = self->job(self, round);
    return NULL;
}

/* Does the job in turn and then all at once, with the same outcome. */
static void expect_independent(worker *workers, shard_status (*job)(worker *, int), int rounds) {
    pthread_t threads[THREADS];
    uint64_t alone[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].job = job;
        workers[i].rounds = rounds;
        work(&workers[i]);
        alone[i] = workers[i].outcome;
    }
    for (int i = 0; i < THREADS; i++)
        if (!EXPECT_EQ("thread", pthread_create(&threads[i], NULL, work, &workers[i]), 0)) test_abandon();
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        EXPECT_OK(workers[i].status);
        EXPECT_EQ("outcome", workers[i].outcome, alone[i]);
        EXPECT_NEAR("error", workers[i].error, 0, 1e-9);
    }
}

static void record(worker *self, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) self->outcome = 31 * self->outcome + ((const unsigned char *)data)[i];
}

/* Like MUMPS, it communicates during its turn. */
static shard_status take_turn(worker *self, int round) {
    static atomic_int inside;
    if ((round + self->number + self->comm->rank) % 3 == 0) sched_yield();
    SHARD_CHECK(shard_exclusive_begin(self->comm->mpi));
    self->error += inside++;
    MPI_Barrier(self->comm->mpi);
    sched_yield();
    self->error += --inside;
    shard_exclusive_end();
    return SHARD_OK;
}

TEST_CPU(threads_take_turns_without_deadlock) { expect_independent(hire(env), take_turn, 100); }

/* Solves A x = A 1, by the first rank alone and by all, in real and in complex numbers. */
static shard_status solve_directly(worker *self, int round) {
    enum { ROWS = 9 * 9 * 9 };
    const shard_type type = round / 2 % 2 ? SHARD_C64 : SHARD_F64;
    const bool alone = (round + self->number) % 2;
    const double one[2] = {1, 0}, zero[2] = {0, 0};
    double x_values[2 * ROWS], b_values[2 * ROWS] = {0};
    shard_status status = SHARD_OK;
    shard_dist_matrix *a = NULL;
    shard_solver *solver = NULL;
    shard_solver_result result;
    shard_solver_options options = shard_solver_defaults();
    options.precond = SHARD_PRECOND_DIRECT;
    if (!alone) options.serial_direct_limit = 0;
    SHARD_TRY(shard_problem_create(self->comm, "convection7:9", type, &a));
    const int64_t rows = a->rows->count;
    const shard_dense x = shard_dense_vector(type, rows, x_values), b = shard_dense_vector(type, rows, b_values);
    for (int64_t i = 0; i < rows; i++) shard_set_value(type, x_values, i, shard_scalar_of(1, 0));
    SHARD_TRY(shard_dist_spmv(a, SHARD_OP_NONE, one, x, zero, b));
    SHARD_TRY(shard_solver_create(a, &options, &solver));
    SHARD_TRY(shard_solver_solve(solver, b, b, &result));
    for (int64_t i = 0; i < rows; i++) self->error += fabs(shard_value_at(type, b_values, i).re - 1) / ROWS;
    if (alone) record(self, b_values, (size_t)rows * shard_type_size(type));
done:
    shard_solver_destroy(solver);
    shard_dist_matrix_destroy(a);
    return status;
}

TEST_CPU(threads_solve_directly) {
    if (!shard_has_direct) test_skip("this build has no direct solver");
    expect_independent(hire(env), solve_directly, 4);
}

static shard_status partition(worker *self, int round) {
    const shard_redistribution_options options = {
        .size = sizeof options, .partition = SHARD_PARTITION_GRAPH, .block_size = 1};
    shard_status status = SHARD_OK;
    shard_dist_matrix *a = NULL;
    shard_redistribution *plan = NULL;
    shard_redistribution_info info;
    SHARD_TRY(shard_problem_create(self->comm, round % 2 ? "poisson7:14" : "poisson27:9", SHARD_F64, &a));
    SHARD_TRY(shard_redistribution_create(a, self->comm, &options, &plan));
    SHARD_TRY(shard_redistribution_describe(plan, &info));
    record(self, info.origins, (size_t)info.matrix->rows->count * sizeof *info.origins);
done:
    shard_redistribution_destroy(plan);
    shard_dist_matrix_destroy(a);
    return status;
}

TEST_CPU(threads_partition_graphs) {
    worker *workers = hire(env);
    shard_dist_matrix *a = NULL;
    MUST(shard_problem_create(workers[0].comm, "poisson7:2", SHARD_F64, &a));
    const char *obstacle = shard_scotch_obstacle(a);
    shard_dist_matrix_destroy(a);
    if (obstacle) test_skip(obstacle);
    expect_independent(workers, partition, 4);
}

static int sum(int value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static void abort_job(void) { MPI_Abort(MPI_COMM_WORLD, 1); }

static int no_handles(void) { return 0; }

int main(int count, char **arguments) {
    test_ranks ranks = {.sum = sum, .abort = abort_job, .take_leaked_handles = no_handles};
    int provided = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    const int status = provided == MPI_THREAD_MULTIPLE ? test_run(count, arguments, ranks) : SKIPPED;
    MPI_Finalize();
    return status;
}
