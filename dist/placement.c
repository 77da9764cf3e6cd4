/* Which GPU and how many threads a rank should take. */
#define _GNU_SOURCE
#include "arguments.h"
#include "comm.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>

/* Ranks with the same key number the node's GPUs alike. */
static int visible_devices_key(void) {
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};
    uint32_t key = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        for (const char *text = getenv(names[i]); text && *text; text++) key = key * 131 + (unsigned char)*text;
    return (int)(key >> 31 ^ (key & INT32_MAX));
}

static shard_status choose_device(MPI_Comm node, int gpus, shard_placement *placement) {
    MPI_Comm alike = MPI_COMM_NULL;
    SHARD_CHECK(shard_mpi(MPI_Comm_split(node, visible_devices_key(), 0, &alike)));
    const shard_comm group = shard_comm_over(alike);
    placement->device = gpus > 0 ? group.rank % gpus : -1;
    placement->ranks_on_device = gpus > 0 ? group.size / gpus + (placement->device < group.size % gpus) : 0;
    return shard_mpi(MPI_Comm_free(&alike));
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

shard_status shard_place_on_gpus(MPI_Comm mpi, int gpus, shard_placement *placement) {
    MPI_Comm node = MPI_COMM_NULL;
    SHARD_CHECK(shard_mpi(MPI_Comm_split_type(mpi, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node)));
    MPI_Comm_rank(node, &placement->node_rank);
    MPI_Comm_size(node, &placement->node_ranks);
    shard_status status = choose_device(node, gpus, placement);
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
    return shard_agree(&all, shard_place_on_gpus(mpi, backend == SHARD_BACKEND_CPU ? 0 : shard_gpu_count(), placement));
}
