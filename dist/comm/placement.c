/* Which GPU and how many threads a rank should take. */
#define _GNU_SOURCE
#include "arguments.h"
#include "comm.h"

#include <glob.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const visible_variables[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};

enum { VISIBLE_VARIABLES = sizeof visible_variables / sizeof *visible_variables };

static uint32_t mix_text(uint32_t key, const char *text) {
    for (; text && *text; text++) key = key * 131 + (unsigned char)*text;
    return key;
}

/* Ranks with the same key number the node's GPUs alike. A scheduler that confines each rank to a GPU of its own may
 * call every one of them 0, so the device files that the rank may open count too. */
static int visible_devices_key(void) {
    uint32_t key = 0;
    for (int i = 0; i < VISIBLE_VARIABLES; i++) key = mix_text(key, getenv(visible_variables[i]));
    glob_t files = {0};
    (void)glob("/dev/{nvidia[0-9]*,dri/renderD*}", GLOB_BRACE, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (access(files.gl_pathv[i], R_OK | W_OK) == 0) key = mix_text(key, files.gl_pathv[i]);
    globfree(&files);
    return (int)(key >> 31 ^ (key & INT32_MAX));
}

int shard_gpu_key(int device) {
    return (int)(((uint32_t)visible_devices_key() * 131 + (uint32_t)device + 1) & INT32_MAX);
}

static void name_device(shard_placement *placement) {
    const char *entry = NULL;
    for (int i = 0; !entry && i < VISIBLE_VARIABLES; i++) entry = getenv(visible_variables[i]);
    for (int i = 0; entry && i < placement->device; i++) {
        entry = strchr(entry, ',');
        if (entry) entry++;
    }
    char *id = placement->device_id;
    if (entry && *entry) (void)snprintf(id, sizeof placement->device_id, "%.*s", (int)strcspn(entry, ","), entry);
    else (void)snprintf(id, sizeof placement->device_id, "%d", placement->device);
}

/* Counting loads the driver, which a rank that will not use a GPU should be spared. */
static shard_status choose_device(MPI_Comm node, int (*count_gpus)(void), shard_placement *placement) {
    MPI_Comm alike = MPI_COMM_NULL;
    SHARD_CHECK(shard_mpi(MPI_Comm_split(node, count_gpus ? visible_devices_key() : 0, 0, &alike)));
    const shard_comm group = shard_comm_over(alike);
    int gpus = count_gpus && group.rank == 0 ? count_gpus() : 0;
    const shard_status status = shard_mpi(MPI_Bcast(&gpus, 1, MPI_INT, 0, alike));
    if (gpus > 0) {
        placement->device = group.rank % gpus;
        placement->device_rank = group.rank / gpus;
        placement->ranks_on_device = group.size / gpus + (placement->device < group.size % gpus);
        name_device(placement);
    }
    return shard_first_failure(status, shard_mpi(MPI_Comm_free(&alike)));
}

/* Each core that the rank may run on counts as a fraction, by the number of ranks that may run there. */
static shard_status choose_threads(MPI_Comm node, shard_placement *placement) {
    cpu_set_t mine;
    int users[CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mine, &mine) != 0) CPU_ZERO(&mine);
    for (int core = 0; core < CPU_SETSIZE; core++) users[core] = CPU_ISSET(core, &mine) != 0;
    SHARD_CHECK(shard_mpi(MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node)));
    double share = 1e-6; /* so that rounding cannot lose a whole core */
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &mine)) share += 1.0 / users[core];
    placement->threads = getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : (int)fmax(share, 1);
    return SHARD_OK;
}

shard_status shard_place_on_gpus(MPI_Comm mpi, int (*count_gpus)(void), shard_placement *placement) {
    *placement = (shard_placement){.device = -1};
    MPI_Comm node = MPI_COMM_NULL;
    SHARD_CHECK(shard_mpi(MPI_Comm_split_type(mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node)));
    MPI_Comm_rank(node, &placement->node_rank);
    MPI_Comm_size(node, &placement->node_ranks);
    shard_status status = choose_device(node, count_gpus, placement);
    if (status == SHARD_OK) status = choose_threads(node, placement);
    MPI_Comm_free(&node);
    return status;
}

shard_status shard_place_rank(MPI_Comm mpi, shard_backend backend, shard_placement *placement) {
    SHARD_CHECK(shard_check_mpi(__func__, mpi));
    shard_comm all = shard_comm_over(mpi);
    shard_status status = shard_check_choice(__func__, "backend", backend, SHARD_BACKEND_GPU);
    if (status == SHARD_OK) status = shard_check_present(__func__, "placement", placement);
    SHARD_CHECK(shard_agree(&all, status));
    return shard_agree(&all,
                       shard_place_on_gpus(mpi, backend == SHARD_BACKEND_CPU ? NULL : shard_gpu_count, placement));
}

/* Collective over `leaders`. */
static shard_status start_leaders(MPI_Comm leaders, const shard_context_options *options, shard_comm **out) {
    shard_comm group = shard_comm_over(leaders);
    shard_context *context = NULL;
    shard_status status = shard_agree(&group, shard_context_create(options, &context));
    if (status == SHARD_OK) status = shard_comm_create(context, leaders, NULL, out);
    shard_context_destroy(context);
    return status;
}

shard_status shard_comm_create_per_gpu(shard_comm *all, const shard_placement *placement,
                                       const shard_context_options *options, shard_comm **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(all);
    SHARD_TRACE(all->context, "placement=%p, options=%p", (const void *)placement, (const void *)options);
    shard_context_options taken = shard_context_defaults();
    shard_status status = shard_check_present(__func__, "out", (const void *)out);
    if (status == SHARD_OK) status = shard_take_options(__func__, options, &taken);
    SHARD_CHECK(shard_agree_equal(all, status, "whether the placement is NULL", placement == NULL));
    shard_placement place = {0};
    if (placement) place = *placement;
    else SHARD_CHECK(shard_place_rank(all->mpi, SHARD_BACKEND_GPU, &place));
    const bool leads = place.device >= 0 && place.device_rank == 0;
    int any_leads = leads;
    SHARD_CHECK(shard_allreduce(all, SHARD_OK, &any_leads, 1, MPI_INT, MPI_MAX));
    if (!any_leads) return SHARD_FAIL(SHARD_ERR_DEVICE, "no GPU was found");

    MPI_Comm leaders = MPI_COMM_NULL;
    shard_comm *made = NULL;
    taken.device = place.device;
    status = shard_mpi(MPI_Comm_split(all->mpi, leads ? 0 : MPI_UNDEFINED, 0, &leaders));
    if (leaders != MPI_COMM_NULL) {
        status = start_leaders(leaders, &taken, &made);
        MPI_Comm_free(&leaders);
    }
    status = shard_rejoin(all, status, !leads);
    if (status == SHARD_OK && out) *out = made;
    else shard_comm_destroy(made);
    return status;
}
