/* A node with several GPUs, which the emulator mocks. It ends a run that calls MPI with the wrong one current. */
#include "ranks.h"

#include "dist/comm/comm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void release_context(void *context) { shard_context_destroy(context); }

static const test_env *on_gpu(const test_env *env, int device) {
    test_env *moved = test_alloc(1, sizeof *moved);
    *moved = *env;
    moved->options.device = device;
    MUST(shard_context_create(&moved->options, &moved->context));
    moved->storage = moved->context;
    test_defer(release_context, moved->context);
    return moved;
}

static int current_gpu(const test_env *env) { return on_gpu(env, -1)->context->device.id; }

static int world_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

TEST_GPU(gpus_are_current_in_mpi_calls_and_then_given_back) {
    test_set_variable("SHARD_EMULATOR_DEVICES", "64");
    test_team team = team_of(on_gpu(env, 1 + world_rank()));
    ref_matrix a = ref_diagonals(30, -1, 1);
    ref_set_dominant(&a, SHARD_F64, &team.random);
    const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    expect_product(&team, &dist, &a, SHARD_OP_NONE, SHARD_F64);

    const ref_value *b = ref_random_values(SHARD_F64, a.rows, &team.random);
    const shard_dense x = upload_share(&team, dist.rows, SHARD_F64, b);
    const shard_dist_sptrsv_options lower = {.size = sizeof lower, .fill = SHARD_LOWER};
    shard_dist_sptrsv_plan *plan = NULL;
    MUST(shard_dist_sptrsv_plan_create(dist.matrix, &lower, &plan));
    EXPECT_OK(shard_dist_sptrsv(plan, &(double){1}, x, x));
    shard_dist_sptrsv_plan_destroy(plan);
    expect_share(&team, dist.rows, x, ref_sptrsv(&a, lower.op, lower.fill, lower.diag, 1, b));

    shard_scalar *sum = test_upload(team.env, &(shard_scalar){1, 0}, sizeof *sum);
    EXPECT_OK(shard_reduce(team.comm, SHARD_OK, sum, 1));
    shard_reduce_begin(team.comm, SHARD_OK, sum, 1);
    EXPECT_OK(shard_reduce_end(team.comm, sum, 1));
    EXPECT_EQ("the sum", ((shard_scalar *)test_download(team.env, sum, sizeof *sum))->re, team.size * team.size);
    EXPECT_EQ("the program's GPU", current_gpu(env), 0);
}

static bool mocks_cray;

int MPI_Get_library_version(char *version, int *length) {
    if (!mocks_cray) return PMPI_Get_library_version(version, length);
    *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "MPI VERSION    : CRAY MPICH version 8.1.28");
    return MPI_SUCCESS;
}

TEST_GPU(gpus_are_selected_before_a_gpu_aware_mpi_starts) {
    static const struct {
        const char *name, *enabled, *launcher_rank, *slurm_rank;
        bool cray, aware;
        int gpu;
    } cases[] = {
        {"Cray MPICH under Slurm", "1", NULL, "3", true, true, 3},
        {"another launcher in a Slurm job", "1", "2", "0", true, true, 2},
        {"a rank beyond the GPUs", "1", NULL, "5", true, true, 0},
        {"no launcher", "1", NULL, NULL, true, true, 0},
        {"Cray MPICH with GPUs turned off", "0", NULL, "3", true, false, 0},
        {"Cray MPICH as it comes", NULL, NULL, "3", true, false, 0},
        {"Cray's variable with another MPI", "1", NULL, "3", false, false, 0},
    };
    test_set_variable("SHARD_EMULATOR_DEVICES", "4");
    test_set_variable("MPI_LOCALRANKID", NULL);
    test_set_variable("SHARD_HALO", NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("%s", cases[i].name);
        test_set_variable("MPICH_GPU_SUPPORT_ENABLED", cases[i].enabled);
        test_set_variable("OMPI_COMM_WORLD_LOCAL_RANK", cases[i].launcher_rank);
        test_set_variable("SLURM_LOCALID", cases[i].slurm_rank);
        mocks_cray = cases[i].cray;
        shard_select_gpu(NULL);
        EXPECT_EQ("the GPU", current_gpu(env), cases[i].gpu);
        EXPECT_EQ("the halo path", any_team_of(env).comm->transport->path == SHARD_HALO_DIRECT, cases[i].aware);
        mocks_cray = false;
        shard_select_gpu(&(shard_placement){.device = 0});
        EXPECT_EQ("the placement's GPU", current_gpu(env), 0);
    }
}

enum { ROWS_A_RANK = 16 * 16 * 8, LONGEST_RESTART = 30 };

/* A default basis may take half of it. */
static size_t room_for_61_vectors(shard_device *device) {
    (void)device;
    return (2 * LONGEST_RESTART + 1) * sizeof(double[ROWS_A_RANK]);
}

static size_t bytes_for_gmres(shard_dist_matrix *a, const shard_device *device, int restart) {
    shard_solver_options options = shard_solver_defaults();
    options.method = SHARD_METHOD_GMRES;
    options.precond = SHARD_PRECOND_NONE;
    options.restart = restart;
    shard_solver *solver = NULL;
    MUST(shard_solver_create(a, &options, &solver));
    EXPECT_OK(shard_solver_setup(solver));
    const size_t bytes = device->bytes_in_use;
    shard_solver_destroy(solver);
    return bytes;
}

TEST_GPU(gpus_limit_the_restart_only_for_the_ranks_that_share_one) {
    test_set_variable("SHARD_EMULATOR_DEVICES", "64");
    for (int shared = 0; shared < 2; shared++) {
        const test_team team = team_of(on_gpu(env, shared ? 0 : world_rank()));
        if (team.size < 2 || team.size > 3) test_skip("this is for 2 or 3 ranks");
        shard_device *device = team.comm->device;
        char problem[32];
        shard_dist_matrix *a = NULL;
        snprintf(problem, sizeof problem, "poisson7:16x16x%d", 8 * team.size);
        MUST(shard_problem_create(team.comm, problem, SHARD_F64, &a));
        device->kernels.runtime.available = room_for_61_vectors;
        const size_t want = bytes_for_gmres(a, device, LONGEST_RESTART / (shared ? team.size : 1));
        EXPECT_EQ(shared ? "bytes on one GPU" : "bytes on a GPU each", bytes_for_gmres(a, device, 0), want);
        shard_dist_matrix_destroy(a);
    }
}
