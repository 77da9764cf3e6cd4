#include "gpu_aware.h"

#include "dist/comm/comm.h"

#include <stdlib.h>
#include <string.h>

#if defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

#if defined(SHARD_HALO_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT)
enum { BUILT_FOR_GPUS = MPIX_CUDA_AWARE_SUPPORT };
#elif defined(SHARD_HALO_HIP) && defined(MPIX_ROCM_AWARE_SUPPORT)
enum { BUILT_FOR_GPUS = MPIX_ROCM_AWARE_SUPPORT };
#else
enum { BUILT_FOR_GPUS = false };
#endif

/* By the library and not its header, since it stands in for any MPICH at run time. */
static bool is_cray_mpich(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    return strstr(version, "CRAY MPICH") != NULL;
}

/* With this variable, Cray MPICH does not start unless its library for GPUs is linked. */
static bool cray_takes_gpu_memory(void) {
    const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    return enabled && strcmp(enabled, "1") == 0 && is_cray_mpich();
}

bool shard_mpi_takes_gpu_memory(void) {
    if (is_cray_mpich()) return cray_takes_gpu_memory();
    int supported = 0;
#if defined(CRAY_MPICH_VERSION) /* its header is no promise that it has MPICH's query */
#elif defined(SHARD_HALO_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT)
    supported = MPIX_Query_cuda_support();
#elif defined(SHARD_HALO_CUDA) && defined(MPIX_GPU_SUPPORT_CUDA)
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported);
#elif defined(SHARD_HALO_HIP) && defined(MPIX_ROCM_AWARE_SUPPORT)
    supported = MPIX_Query_rocm_support();
#elif defined(SHARD_HALO_HIP) && defined(MPIX_GPU_SUPPORT_HIP)
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &supported);
#endif
    return supported != 0;
}

static bool mpi_may_take_gpu_memory(void) {
    const char *forced = getenv("SHARD_HALO");
    return BUILT_FOR_GPUS || cray_takes_gpu_memory() || (forced && strcmp(forced, "direct") == 0);
}

/* -1 if no launcher tells it. Slurm's comes last, since mpirun's ranks inherit that of the daemon that starts them. */
static long node_rank_from_launcher(void) {
    static const char *const variables[] = {
        "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
        "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rank = getenv(variables[i]);
        if (rank && *rank) return strtol(rank, NULL, 10);
    }
    return -1;
}

void shard_select_gpu(const shard_placement *placement) {
    if (placement) {
        if (placement->device >= 0) (void)shard_gpu_make_current(placement->device);
        return;
    }
    /* GPU 0 is current already, and ranks beyond the GPUs may never use one. */
    const long rank = node_rank_from_launcher();
    if (rank > 0 && mpi_may_take_gpu_memory() && rank < shard_gpu_count()) (void)shard_gpu_make_current((int)rank);
}
