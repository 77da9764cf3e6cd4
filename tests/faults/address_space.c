/* Under `ulimit -v` and `ulimit -d`, work is done or cleanly refused, whatever the limit. */
#include "dist/partition/partition.h"
#include "kernels/base/host_memory.h"
#include "ranks.h"
#include "solvers/precond/preconditioner.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MEGABYTE = 1 << 20 };

static void release_comm(void *comm) { shard_comm_destroy(comm); }
static void release_matrix(void *matrix) { shard_dist_matrix_destroy(matrix); }

static size_t in_use(int resource) {
    const char *key = resource == RLIMIT_AS ? "VmSize:" : "VmData:";
    char text[256];
    size_t kilobytes = 0;
    FILE *file = fopen("/proc/self/status", "re");
    while (file && !kilobytes && fgets(text, sizeof text, file))
        if (strncmp(text, key, strlen(key)) == 0) kilobytes = strtoull(text + strlen(key), NULL, 10);
    if (file) fclose(file);
    return 1024 * kilobytes;
}

static void set_limit(int resource, rlim_t bytes) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = bytes;
    EXPECT_EQ("setrlimit", setrlimit(resource, &limit), 0);
}

static void leave(int resource, int megabytes) {
    malloc_trim(0);
    set_limit(resource, in_use(resource) + (size_t)megabytes * MEGABYTE);
}

static void lift(int resource) { set_limit(resource, RLIM_INFINITY); }

static shard_comm *limitable_comm(const test_env *env) {
    if (shard_address_space_left() != SIZE_MAX) test_skip("there is a limit already");
    if (in_use(RLIMIT_AS) >> 40) test_skip("a sanitizer has an allocator and address space of its own");
    mallopt(M_MMAP_THRESHOLD, 1 << 16); /* or what one round frees would be room for the next */
    shard_comm *comm = NULL;
    MUST(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &comm));
    test_defer(release_comm, comm);
    return comm;
}

static shard_dist_matrix *problem(shard_comm *comm, const char *name, shard_type type) {
    shard_dist_matrix *a = NULL;
    MUST(shard_problem_create(comm, name, type, &a));
    test_defer(release_matrix, a);
    return a;
}

/* Whether the factors were made. If so, they must solve A x = A 1 within the limit too. */
static bool factorises_within(const shard_precond_request *request, int resource, int megabytes) {
    shard_dist_matrix *a = request->matrix;
    const size_t mark = test_mark(), bytes = shard_type_size(a->type);
    const int64_t rows = a->rows->count;
    void *x = test_alloc(rows, bytes), *b = test_alloc(rows, bytes);
    const double one[2] = {1, 0}, zero[2] = {0, 0};
    for (int64_t i = 0; i < rows; i++) shard_set_value(a->type, x, i, shard_scalar_of(1, 0));
    MUST(shard_dist_spmv(a, SHARD_OP_NONE, one, shard_dense_vector(a->type, rows, x), zero,
                         shard_dense_vector(a->type, rows, b)));
    memset(x, 0, (size_t)rows * bytes);
    shard_preconditioner *direct = NULL;
    test_describe("%d MB left", megabytes);
    leave(resource, megabytes);
    const shard_status status = shard_precond_build(&shard_direct_kind, request, true, &direct);
    if (status == SHARD_OK) EXPECT_OK(shard_linop_run(&direct->op, SHARD_OK, b, x));
    shard_preconditioner_destroy(direct);
    lift(resource);
    if (status != SHARD_OK)
        expect_same_error("refused", status, request->optional ? SHARD_ERR_UNSUPPORTED : SHARD_ERR_MEMORY, "memory");
    for (int64_t i = 0; status == SHARD_OK && i < rows; i++)
        if (!EXPECT_NEAR("x", shard_value_at(a->type, x, i).re, 1, 1e-9)) break;
    test_release(mark);
    return status == SHARD_OK;
}

/* Raises the limit until the factors are made. */
static void sweep(shard_dist_matrix *a, const shard_solver_options *options, int resource, int most_megabytes) {
    shard_precond_request request = {.matrix = a, .options = options};
    int megabytes = 1;
    for (; megabytes < most_megabytes && !factorises_within(&request, resource, megabytes); megabytes += 3)
        request.optional = !request.optional;
    EXPECT("a tight limit is refused, and an ample one is not", megabytes > 1 && megabytes < most_megabytes);
}

static void sweep_direct_solves(const test_env *env, int resource) {
    if (!shard_has_direct) test_skip("this build has no direct solver");
    shard_comm *comm = limitable_comm(env);
    shard_solver_options options = shard_solver_defaults();
    /* The first rank's BLAS takes its buffer here, and the others' in the last sweep. */
    sweep(problem(comm, "poisson7:6", SHARD_F64), &options, resource, 400);
    sweep(problem(comm, "poisson7:18", SHARD_C64), &options, resource, 120);
    sweep(problem(comm, "poisson7:100000x1x1", SHARD_F64), &options, resource, 160);
    options.serial_direct_limit = options.matching_limit = 0;
    sweep(problem(comm, "poisson7:16", SHARD_F64), &options, resource, 400);
}

TEST_CPU(ulimit_v_refuses_a_direct_solve_or_lets_it_finish) { sweep_direct_solves(env, RLIMIT_AS); }
TEST_CPU(ulimit_d_refuses_a_direct_solve_or_lets_it_finish) { sweep_direct_solves(env, RLIMIT_DATA); }

/* MUMPS's analysis recurses once for each row of a line. */
TEST_CPU(ulimit_s_does_not_end_a_direct_solve_on_a_deep_tree) {
    if (!shard_has_direct) test_skip("this build has no direct solver");
    shard_comm *comm = limitable_comm(env);
    shard_solver_options options = shard_solver_defaults();
    options.serial_direct_limit = 0;
    const shard_precond_request request = {.matrix = problem(comm, "poisson7:60000x1x1", SHARD_F64),
                                           .options = &options};
    set_limit(RLIMIT_STACK, 2 * (rlim_t)MEGABYTE);
    EXPECT("it is made", factorises_within(&request, RLIMIT_AS, 1000));
}

static size_t hundred_bytes(shard_device *device) {
    (void)device;
    return 100;
}

static void expect_own_limit(const test_env *env, int resource) {
    shard_comm *comm = limitable_comm(env);
    if (shard_host_available() / (size_t)comm->size < 200 * (size_t)MEGABYTE)
        test_skip("the machine is short of memory");
    double load = 0;
    leave(resource, 100);
    EXPECT_OK(shard_backend_load(comm, 80.0 * MEGABYTE, &load));
    EXPECT_NEAR("the ranks of a node do not share it", load, 0.8, 0.02);
    EXPECT_OK(shard_host_load(comm, 0, 60.0 * MEGABYTE, &load));
    EXPECT_NEAR("what is never filled counts", load, 0.6, 0.02);
    if (comm->rank + 1 < comm->size) lift(resource);
    EXPECT_OK(shard_backend_load(comm, 80.0 * MEGABYTE, &load));
    EXPECT_NEAR("one rank's limit holds all back", load, 0.8, 0.02);
    lift(resource);
    comm->device->kernels.runtime.available = hundred_bytes;
    EXPECT_OK(shard_backend_load(comm, 80, &load));
    EXPECT_NEAR("they do share free memory", load, 0.8 * comm->size, 1e-9);
}

TEST_CPU(ulimit_v_is_for_each_rank) { expect_own_limit(env, RLIMIT_AS); }
TEST_CPU(ulimit_d_is_for_each_rank) { expect_own_limit(env, RLIMIT_DATA); }

/* Raises the limit until the graph is partitioned. Below that, `graph` is refused and `auto` keeps blocks. */
static void sweep_partitions(shard_dist_matrix *a, shard_partition partition) {
    const shard_redistribution_options options = {.size = sizeof options, .partition = partition, .block_size = 1};
    shard_redistribution_info info = {.partition = SHARD_PARTITION_BLOCKS};
    int megabytes = 8;
    for (; info.partition != SHARD_PARTITION_GRAPH && megabytes < 100; megabytes++) {
        shard_redistribution *plan = NULL;
        test_describe("partition %d, %d MB left", partition, megabytes);
        leave(RLIMIT_AS, megabytes);
        const shard_status status = shard_redistribution_create(a, a->comm, &options, &plan);
        lift(RLIMIT_AS);
        if (plan || partition == SHARD_PARTITION_AUTO) MUST(status);
        else expect_same_error("refused", status, SHARD_ERR_MEMORY, "partitioning the graph needs");
        if (plan) MUST(shard_redistribution_describe(plan, &info));
        shard_redistribution_destroy(plan);
    }
    EXPECT("a tight limit is too little, and an ample one is not", megabytes > 9 && megabytes < 100);
}

TEST_CPU(ulimit_v_refuses_a_graph_partition_or_lets_it_finish) {
    enum { ROWS = 40000, STRIDE = 15277 };
    shard_comm *comm = limitable_comm(env);
    shard_dist_matrix *mesh = problem(comm, "poisson7:36", SHARD_F64);
    if (comm->size == 1 || shard_scotch_obstacle(mesh)) test_skip("it needs PT-Scotch and several ranks");
    sweep_partitions(mesh, SHARD_PARTITION_GRAPH);

    test_team team = team_of(env);
    const ref_matrix expander = ref_random(ROWS, ROWS, 4, &team.random);
    sweep_partitions(distribute(&team, &expander, SHARD_F64, SPLIT_EVEN).matrix, SHARD_PARTITION_GRAPH);

    ref_matrix steps = ref_diagonals(ROWS, 0, 0);
    for (int64_t i = 0; i < ROWS; i++) steps.columns[i] = (i + STRIDE) % ROWS;
    ref_matrix scattered_ring = ref_with_diagonal(&steps);
    ref_set_constant(&scattered_ring, SHARD_F64, 2, -1);
    sweep_partitions(distribute(&team, &scattered_ring, SHARD_F64, SPLIT_EVEN).matrix, SHARD_PARTITION_AUTO);
}
