/* Where the ranks work: on which GPU or how many threads, and in which of Shard's communicators. */
#include "plugin.h"

static struct {
    shard_placement placement;
    int ranks;
    bool lacks_gpu, shares_gpu; /* any rank does */
} world;

PetscErrorCode shard_petsc_any(MPI_Comm mpi, bool *flag) {
    int any = *flag;
    PetscFunctionBegin;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, mpi));
    *flag = any;
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_place_ranks(void) {
    PetscFunctionBegin;
    ShardCall(PETSC_COMM_WORLD, shard_place_rank(PETSC_COMM_WORLD, SHARD_BACKEND_AUTO, &world.placement));
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &world.ranks));
    world.lacks_gpu = world.placement.device < 0;
    world.shares_gpu = world.placement.ranks_on_device > 1;
    PetscCall(shard_petsc_any(PETSC_COMM_WORLD, &world.lacks_gpu));
    PetscCall(shard_petsc_any(PETSC_COMM_WORLD, &world.shares_gpu));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static void write_info(void *user, shard_log_level level, const char *line) {
    (void)user, (void)level;
    (void)PetscInfo(NULL, "Shard: %s\n", line);
}

/* Ranks that share a GPU take turns on it, which is slower than their cores. */
PetscErrorCode shard_petsc_join_ranks(MPI_Comm mpi, shard_backend backend, shard_comm **out) {
    shard_context_options options = shard_context_defaults();
    shard_context *context = NULL;
    PetscFunctionBegin;
    options.backend =
        backend == SHARD_BACKEND_AUTO && (world.lacks_gpu || world.shares_gpu) ? SHARD_BACKEND_CPU : backend;
    options.device = world.placement.device;
    options.threads = world.placement.threads;
    options.logger = (shard_logger){.write = write_info, .level = SHARD_LOG_INFO};
    shard_status status = shard_agree_on_status(mpi, shard_context_create(&options, &context));
    if (status == SHARD_OK) status = shard_comm_create(context, mpi, NULL, out);
    shard_context_destroy(context);
    ShardCall(mpi, status);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solver on some of the ranks cannot know whether the others use their GPU too. */
bool shard_petsc_gathers_on_gpus(shard_comm *comm, shard_backend backend) {
    shard_comm_info info;
    return backend == SHARD_BACKEND_AUTO && world.shares_gpu && shard_comm_describe(comm, &info) == SHARD_OK &&
           info.ranks == world.ranks;
}
