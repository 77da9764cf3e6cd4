/* What cannot fit is refused before any of it is allocated, with the memory that it would need. */
#define _GNU_SOURCE
#include "files.h"
#include "kernels/base/host_memory.h"
#include "src/context/context.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static size_t two_megabytes(shard_device *device) {
    (void)device;
    return 2000000;
}

TEST(a_restart_length_that_cannot_fit_is_refused_and_a_shorter_one_is_not) {
    const workspace space = workspace_for(env);
    shard_dist_matrix *a = NULL;
    shard_solver *solver = NULL;
    MUST(shard_problem_create(space.comm, "convection7:12", SHARD_F64, &a));
    kept_matrix(a);
    env->context->device.kernels.runtime.available = two_megabytes;
    shard_solver_options options = shard_solver_defaults();
    options.method = SHARD_METHOD_GMRES;
    options.restart = 1000; /* vectors of 1728 doubles, and their padding */
    MUST(shard_solver_create(a, &options, &solver));
    expect_same_error("setting up", shard_solver_setup(solver), SHARD_ERR_MEMORY, "length of 1000 needs 0.0");
    EXPECT("the basis was not allocated", env->context->device.peak_bytes < two_megabytes(NULL));
    const int shorter[] = {30, 0};
    for (size_t i = 0; i < COUNT(shorter); i++) {
        options.restart = shorter[i];
        EXPECT_OK(shard_solver_set_options(solver, &options));
        EXPECT_OK(shard_solver_setup(solver));
    }
    shard_solver_destroy(solver);
}

TEST(a_problem_that_cannot_fit_is_refused) {
    const workspace space = workspace_for(env);
    shard_dist_matrix *a = NULL;
    expect_same_error("generating", shard_problem_create(space.comm, "poisson27:100000", SHARD_F64, &a),
                      SHARD_ERR_MEMORY, "GB of memory");
    EXPECT("nothing large was allocated", env->context->device.peak_bytes < two_megabytes(NULL));
}

/* Makes the file's folders first. */
static void put_nested(const workspace *space, const char *name, const char *text) {
    char *path = (char *)path_in(space, name);
    for (char *slash = strchr(path + strlen(space->folder) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (space->rank == 0) mkdir(path, 0700);
        *slash = '/';
    }
    put_text(space, name, text);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file;
    (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

TEST_CPU(available_memory_is_the_least_that_the_machine_and_the_control_groups_leave) {
    static const struct {
        const char *file, *text;
        size_t available;
    } steps[] = {
        {"proc/meminfo", "MemTotal: 9000 kB\nMemFree: 1 kB\nMemAvailable:    8000 kB\n", 8192000},
        {"proc/self/cgroup", "5:cpu:/other\n4:memory:/old\n0::/job/step\n", 8192000},
        {"sys/fs/cgroup/job/step/memory.max", "max\n", 8192000},
        {"sys/fs/cgroup/job/memory.max", "7000000\n", 7000000},
        {"sys/fs/cgroup/job/memory.stat", "anon_thp 5\nfile 4000000\nanon 1000000\n", 6000000},
        {"sys/fs/cgroup/job/memory.stat", "anon 1000000\nshmem_thp 7\nshmem 200000\n", 5800000},
        {"sys/fs/cgroup/job/memory.high", "6500000\n", 5300000},
        {"sys/fs/cgroup/memory.max", "5000000\n", 5000000},
        {"sys/fs/cgroup/memory/old/memory.limit_in_bytes", "9223372036854771712\n", 5000000},
        {"sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000000\n", 3000000},
        {"proc/self/cgroup", "6:name=memory:/other\n4:cpu,memory,pids:/old/hidden\n", 3000000},
        {"sys/fs/cgroup/memory/old/memory.stat", "hierarchical_memory_limit 2000000\ntotal_shmem 500000\n", 1500000},
        {"sys/fs/cgroup/memory/old/memory.stat", "rss 1\ntotal_rss 3000001\n", 0},
    };
    const workspace space = workspace_for(env);
    for (size_t i = 0; i < COUNT(steps); i++) {
        put_nested(&space, steps[i].file, steps[i].text);
        EXPECT_EQ(steps[i].file, shard_host_available_under(space.folder), steps[i].available);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (space.rank == 0) nftw(space.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
