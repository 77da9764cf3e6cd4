/* A failure on one rank comes back from all, and nothing hangs or leaks. */
#include "files.h"

typedef shard_status (*attempt)(const workspace *space, const char *from, const char *to);

static shard_status copy_matrix(const workspace *space, const char *from, const char *to) {
    shard_dist_matrix *a = NULL;
    shard_status status = from ? shard_read_matrix(space->comm, from, SHARD_C64, &a)
                               : shard_problem_create(space->comm, "diffusion7:3", SHARD_F32, &a);
    if (status == SHARD_OK) status = shard_write_matrix(a, to);
    shard_dist_matrix_destroy(a);
    return status;
}

static shard_status copy_vector(const workspace *space, const char *from, const char *to) {
    shard_layout *layout = NULL;
    shard_status status = shard_layout_create(space->comm, space->rank == space->ranks - 1 ? 3 : 0, &layout);
    const shard_dense x = shard_dense_vector(SHARD_F64, space->rank == space->ranks - 1 ? 3 : 0,
                                             test_output(space->env, sizeof(double[3])));
    if (status == SHARD_OK) status = shard_read_vectors(layout, from, x);
    if (status == SHARD_OK) status = shard_write_vectors(layout, to, x);
    shard_layout_destroy(layout);
    return status;
}

static void fail_each_allocation(const workspace *space, attempt run, const char *from, const char *to) {
    for (int victim = 0; victim < space->ranks; victim += space->ranks > 1 ? space->ranks - 1 : 1) {
        for (int n = 0, failed = 1; failed; n++) {
            test_describe("writing %s, allocation %d of rank %d", to, n, victim);
            if (space->rank == victim) test_fail_allocation(n);
            const shard_status status = run(space, from, to);
            failed = space->rank == victim && test_allocation_failed();
            MPI_Bcast(&failed, 1, MPI_INT, victim, MPI_COMM_WORLD);
            EXPECT_STATUS("status", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
        }
    }
}

TEST_CPU(any_allocation_may_fail) {
    const workspace space = workspace_for(test_fallible(env));
    if (space.ranks > 3) test_skip("three ranks show it");
    const char *plain = put_text(&space, "a.mtx", GENERAL "3 4 4\n3 2 1\n1 4 2\n3 1 3\n2 2 4\n");
    const char *zipped = path_in(&space, "a.gz"), *binary = path_in(&space, "a.petsc"), *last = path_in(&space, "last");
    fail_each_allocation(&space, copy_matrix, plain, zipped);
    fail_each_allocation(&space, copy_matrix, zipped, binary);
    fail_each_allocation(&space, copy_matrix, binary, last);
    fail_each_allocation(&space, copy_matrix, NULL, last);
    fail_each_allocation(&space, copy_vector, put_text(&space, "b", "1\n2\n3\n"), last);
    EXPECT_EQ("files", files_in(&space), 5);
}

TEST_CPU(a_bad_argument_on_one_rank_fails_on_all) {
    const workspace space = workspace_for(env);
    const bool odd_one = space.rank == space.ranks - 1;
    const char *path = put_text(&space, "a.mtx", GENERAL "1 1 1\n1 1 2\n");
    shard_dist_matrix *a = NULL;
    EXPECT_ERROR(shard_read_matrix(space.comm, NULL, SHARD_F64, &a), SHARD_ERR_ARGUMENT, "'path'");
    EXPECT_ERROR(shard_read_matrix(space.comm, path, SHARD_F64, odd_one ? NULL : &a), SHARD_ERR_ARGUMENT, "'out'");
    EXPECT_ERROR(shard_problem_create(space.comm, odd_one ? "poisson7" : "poisson7:2", SHARD_F64, &a),
                 SHARD_ERR_ARGUMENT, "needs a positive size");
    shard_input *input = NULL;
    MUST(shard_input_open(space.comm, path, SHARD_INPUT_MATRIX, &input));
    EXPECT_ERROR(shard_input_read_matrix(input, space.comm, odd_one ? SHARD_I8 : SHARD_F64, &a), SHARD_ERR_UNSUPPORTED,
                 "'type'");
    EXPECT_ERROR(shard_input_read_matrix(input, odd_one ? NULL : space.comm, SHARD_F64, &a), SHARD_ERR_ARGUMENT,
                 "'comm'");
    MUST(shard_input_read_matrix(input, space.comm, SHARD_F64, &a));
    expect_dense(kept_matrix(a), 1, 1, (double[]){2});
    EXPECT_ERROR(shard_input_read_matrix(input, space.comm, SHARD_F64, &a), SHARD_ERR_ARGUMENT, "read already");
    shard_input_close(input);
}
