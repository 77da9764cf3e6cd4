/* Communicators, layouts, placement and reductions. */
#include "ranks.h"

#include "dist/comm/comm.h"

#include <stdlib.h>
#include <string.h>

TEST(comm_describes_even_layouts) {
    const test_team team = team_of(env);
    shard_layout *layout = NULL;
    shard_layout_info info;
    MUST(shard_layout_create_even(team.comm, 3, &layout));
    MUST(shard_layout_describe(layout, &info));
    shard_layout_destroy(layout);
    const int64_t wanted = team.size == 1 ? 3 : team.size == 2 ? 2 - team.rank : team.rank < 3;
    int64_t before = 0;
    MPI_Exscan(&wanted, &before, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ("rows", info.rows, 3);
    EXPECT_EQ("local rows", info.local_rows, wanted);
    EXPECT_EQ("first", info.first, team.rank > 0 ? before : 0);
}

/* More than the 65536 communicators that some MPIs can have at once. */
TEST_CPU(comm_is_made_and_destroyed_without_end) {
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &part);
    for (int cycle = 0; cycle < (size == 1 ? 70000 : 50); cycle++) {
        shard_comm *comm = NULL;
        shard_layout *layout = NULL;
        shard_layout_info info;
        MUST(shard_comm_create(env->context, part, NULL, &comm));
        MUST(shard_layout_create(comm, 1, &layout));
        shard_comm_destroy(comm);
        MUST(shard_layout_describe(layout, &info));
        EXPECT_EQ("rows of the part", info.rows, (size + 1 - rank % 2) / 2);
        shard_layout_destroy(layout);
    }
    MPI_Comm_free(&part);
}

static int mocked_gpus, times_counted;

static int count_mocked_gpus(void) {
    times_counted++;
    return mocked_gpus;
}

static shard_status place_on(int gpus, const char *visible, shard_placement *placement) {
    if (getenv("HIP_VISIBLE_DEVICES")) test_skip("HIP_VISIBLE_DEVICES is in use");
    mocked_gpus = gpus;
    times_counted = 0;
    setenv("HIP_VISIBLE_DEVICES", visible, 1);
    const shard_status status = shard_place_on_gpus(MPI_COMM_WORLD, count_mocked_gpus, placement);
    unsetenv("HIP_VISIBLE_DEVICES");
    return status;
}

TEST_CPU(comm_places_ranks_within_their_cores) {
    const test_team team = team_of(env);
    shard_placement placement;
    MUST(shard_place_rank(MPI_COMM_WORLD, SHARD_BACKEND_CPU, &placement));
    EXPECT_EQ("ranks of the node", placement.node_ranks, team.size);
    EXPECT_EQ("rank in the node", placement.node_rank, team.rank);
    EXPECT_EQ("no GPU", placement.device, -1);
    EXPECT("a thread", placement.threads >= 1);
    MUST(place_on(4, "7,5,GPU-a1,0", &placement));
    EXPECT_EQ("four GPUs are taken in turn", placement.device, team.rank % 4);
    EXPECT_EQ("and shared", placement.ranks_on_device, (team.size + 3 - team.rank % 4) / 4);
    EXPECT_EQ("in the order of the ranks", placement.device_rank, team.rank / 4);
    EXPECT("its name", !strcmp(placement.device_id, (const char *[]){"7", "5", "GPU-a1", "0"}[team.rank % 4]));
    EXPECT_EQ("only the first rank asks the driver", times_counted, team.rank == 0);
}

TEST_CPU(comm_gives_each_rank_its_one_visible_gpu) {
    const test_team team = team_of(env);
    const char own[] = {(char)('0' + team.rank), 0};
    shard_placement placement;
    MUST(place_on(1, own, &placement));
    EXPECT("its name", !strcmp(placement.device_id, own));
    EXPECT_EQ("device", placement.device, 0);
    EXPECT_EQ("not shared", placement.ranks_on_device, 1);
}

TEST_CPU(comm_makes_its_own_context) {
    shard_comm *comm = NULL;
    shard_comm_info info;
    shard_context_info context;
    MUST(shard_comm_create(NULL, MPI_COMM_WORLD, NULL, &comm));
    MUST(shard_comm_describe(comm, &info));
    MUST(shard_context_describe(info.context, &context));
    EXPECT_EQ("back end", context.backend, shard_gpu_count() > 0 ? SHARD_BACKEND_GPU : SHARD_BACKEND_CPU);
    shard_comm_destroy(comm);
}

TEST(comm_sums_scalars_in_back_end_memory) {
    const test_team team = team_of(env);
    enum { SUMS = SHARD_MAX_SUMS };
    shard_scalar mine[SUMS];
    for (int i = 0; i < SUMS; i++) mine[i] = (shard_scalar){i, team.rank};
    shard_scalar *sums = test_upload(env, mine, sizeof mine);
    MUST(shard_reduce(team.comm, SHARD_OK, sums, SUMS));
    shard_reduce_begin(team.comm, SHARD_OK, sums, 2);
    MUST(shard_reduce_end(team.comm, sums, 2));
    const shard_scalar *got = test_download(env, sums, sizeof mine);
    for (int i = 0; i < SUMS; i++) {
        const double times = i < 2 ? team.size : 1;
        EXPECT_NEAR("real part", got[i].re, times * i * team.size, 0);
        EXPECT_NEAR("imaginary part", got[i].im, times * team.size * (team.size - 1) / 2, 0);
    }
}

static void expect_blame(const char *name, const char *argument, const char *cause) {
    EXPECT(name, !strcmp(shard_last_error_argument(), argument));
    EXPECT(name, !strcmp(shard_last_error_cause(), cause));
}

TEST_CPU(comm_agrees_on_the_argument_and_the_cause) {
    const test_team team = team_of(env);
    shard_layout *layout = NULL;
    expect_same_error("a collective call", shard_layout_create(team.comm, is_last(&team) ? -2 : 1, &layout),
                      SHARD_ERR_SIZE, "shard_layout_create: argument 'local_rows' is negative, got -2");
    expect_blame("a collective call", "local_rows", "is negative, got -2");
    const shard_status local = is_last(&team) ? shard_context_wait(NULL) : SHARD_OK;
    expect_same_error("a local call", shard_agree_on_status(MPI_COMM_WORLD, local), SHARD_ERR_ARGUMENT, "'context'");
    expect_blame("a local call", "context", "is NULL");
    EXPECT_OK(shard_agree_on_status(MPI_COMM_WORLD, SHARD_OK));
    expect_blame("a success changes nothing", "context", "is NULL");
    shard_set_error("rank %d: 'mesh' %s", team.rank, shard_last_error_cause());
    expect_same_error("the program's own",
                      shard_agree_on_status(MPI_COMM_WORLD, team.rank ? SHARD_ERR_MEMORY : SHARD_ERR_INPUT),
                      SHARD_ERR_INPUT, "rank 0");
    expect_blame("the program's own", "", "rank 0: 'mesh' is NULL");
    EXPECT_ERROR(shard_agree_on_status(MPI_COMM_NULL, SHARD_OK), SHARD_ERR_ARGUMENT, "'mpi'");
}

TEST(comm_carries_a_failure_in_a_reduction) {
    const test_team team = team_of(env);
    const shard_scalar one = {1, 0};
    shard_scalar *sum = test_upload(env, &one, sizeof one);
    shard_status status = is_last(&team) ? SHARD_FAIL(SHARD_ERR_CALLBACK, "the last rank gave up") : SHARD_OK;
    const bool agrees = team.size == 1 || shard_sums_agree(team.comm);
    const shard_status at_once = shard_reduce(team.comm, status, sum, 1);
    expect_same_error("at once", agrees ? at_once : shard_agree(team.comm, at_once), SHARD_ERR_CALLBACK, "gave up");
    status = SHARD_FAIL(SHARD_ERR_INPUT, "rank %d gave up", team.rank);
    shard_reduce_begin(team.comm, status, NULL, 1);
    status = shard_reduce_end(team.comm, sum, 1);
    expect_same_error("in halves", agrees ? status : shard_agree(team.comm, status), SHARD_ERR_INPUT, "rank 0 gave up");
    const shard_scalar *left = test_download(env, sum, sizeof one);
    if (agrees || is_last(&team)) EXPECT_BYTES("the sum is not written", left, &one, sizeof one);
    else EXPECT_NEAR("the failure travels as data", left->re, NAN, 0);
    EXPECT_OK(shard_reduce(team.comm, SHARD_OK, sum, 1));
}
