/* Makes a communicator, and chooses its transport. */
#include "ccl_library.h"
#include "dist/comm/arguments.h"
#include "gpu_aware.h"
#include "transports.h"

#include <stdlib.h>
#include <string.h>

static const shard_transport *const transports[] = {&shard_mpi_direct, &shard_mpi_staged, &shard_ccl, NULL};

const char *shard_halo_path_name(shard_halo_path path) {
    for (const shard_transport *const *row = transports; *row; row++)
        if ((*row)->path == path) return (*row)->name;
    return "auto";
}

/* The variable is meant for a program's GPUs, so it leaves a communicator of CPUs on MPI. */
static shard_status ask_environment(bool on_gpu, shard_halo_path *path) {
    const char *named = getenv("SHARD_HALO");
    if (!named || !*named || strcmp(named, "auto") == 0) return SHARD_OK;
    for (const shard_transport *const *row = transports; *row; row++) {
        if (strcmp(named, (*row)->name) != 0) continue;
        if (on_gpu || !(*row)->queues) *path = (*row)->path;
        return SHARD_OK;
    }
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "SHARD_HALO must be auto, direct, staged or ccl, got '%s'", named);
}

/* Every communicator starts on MPI. */
static shard_status open_mpi(shard_comm *comm, shard_halo_path *path) {
    const bool on_gpu = comm->device->backend == SHARD_BACKEND_GPU;
    if (*path == SHARD_HALO_AUTO) SHARD_CHECK(ask_environment(on_gpu, path));
    if (*path == SHARD_HALO_CCL && !on_gpu)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "the halo path ccl is for GPUs, and rank %d has none", comm->rank);
    comm->staged =
        *path == SHARD_HALO_STAGED || (*path != SHARD_HALO_DIRECT && on_gpu && !shard_mpi_takes_gpu_memory());
    comm->transport = comm->staged ? &shard_mpi_staged : &shard_mpi_direct;
    comm->upgrade.open = *path == SHARD_HALO_AUTO && on_gpu && comm->size > 1;
    return comm->size == 1 ? SHARD_OK : shard_mpi_open(comm);
}

/* Collective. MPI's two paths can talk to each other, but not to the third. */
static shard_status settle_path(shard_comm *comm, shard_status status, shard_halo_path path) {
    int most[] = {path == SHARD_HALO_CCL, path != SHARD_HALO_CCL, !comm->upgrade.open};
    SHARD_CHECK(shard_allreduce(comm, status, most, 3, MPI_INT, MPI_MAX));
    if (most[0] && most[1]) return SHARD_FAIL(SHARD_ERR_ARGUMENT, "the halo path must be ccl on all ranks or on none");
    comm->upgrade.open = !most[2];
    comm->sums = shard_plan_sums(comm->rank, comm->size);
    return most[0] && comm->size > 1 ? shard_ccl_start(comm) : SHARD_OK;
}

/* A start takes about a second, and a wait for the GPU with the launches that it holds up about 25 microseconds. To
 * start when both have cost the same is never worse than twice the better choice. */
shard_status shard_review_transport(shard_comm *comm) {
    enum { WAITS_WORTH_A_START = 40000, LOOKS_A_REVIEW = 16 };
    if (!comm->upgrade.open || ++comm->upgrade.looks % LOOKS_A_REVIEW != 0) return SHARD_OK;
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &comm->upgrade.waits, 1, MPI_INT64_T, MPI_MAX));
    if (comm->upgrade.waits < WAITS_WORTH_A_START) return SHARD_OK;
    comm->upgrade.open = false;
    if (shard_ccl_start(comm) == SHARD_OK)
        SHARD_LOG_ONCE(comm, SHARD_LOG_PROGRESS, "halos and sums now go through %s", shard_ccl_vendor);
    else SHARD_LOG_ONCE(comm, SHARD_LOG_PROGRESS, "halos and sums stay on MPI: %s", shard_last_error());
    return SHARD_OK;
}

static shard_status take_context(shard_comm *comm, shard_context *context, const shard_placement *placement) {
    shard_context_options options = shard_context_defaults();
    options.device = placement->device;
    options.threads = placement->threads;
    if (context) comm->context = shard_context_retain(context);
    else SHARD_CHECK(shard_context_create(&options, &comm->context));
    comm->device = &comm->context->device;
    return SHARD_OK;
}

void shard_comm_options_init(shard_comm_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_comm_options, reserved);
    static const shard_comm_options defaults = {.halo = SHARD_HALO_AUTO};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

static shard_status equip(shard_comm *comm, const shard_comm_options *options, shard_comm *const *out,
                          shard_halo_path *path) {
    static const char caller[] = "shard_comm_create";
    shard_comm_options taken = shard_comm_defaults();
    SHARD_CHECK(shard_check_present(caller, "out", out));
    SHARD_CHECK(shard_take_options(caller, options, &taken));
    SHARD_CHECK(shard_check_choice(caller, "options->halo", taken.halo, SHARD_HALO_CCL));
    SHARD_CHECK(SHARD_HOST_ALLOC(comm->rank_scratch, comm->size));
    *path = taken.halo;
    return open_mpi(comm, path);
}

shard_status shard_comm_create(shard_context *context, MPI_Comm mpi, const shard_comm_options *options,
                               shard_comm **out) {
    if (out) *out = NULL;
    SHARD_TRACE(context, "options=%p", (const void *)options);
    SHARD_CHECK(shard_check_mpi(__func__, mpi));
    MPI_Comm duplicate = MPI_COMM_NULL;
    SHARD_CHECK(shard_mpi(MPI_Comm_dup(mpi, &duplicate)));
    shard_comm bare = shard_comm_over(duplicate), *kept = NULL;
    shard_placement placement = {0};
    shard_halo_path path = SHARD_HALO_AUTO;
    shard_status status = shard_mpi(MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN));
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(kept, 1);
    if (kept) *kept = bare;
    shard_comm *comm = kept ? kept : &bare;
    status = shard_agree_equal(comm, status, "whether the context is NULL", context == NULL);
    if (status == SHARD_OK && !context) status = shard_place_rank(duplicate, SHARD_BACKEND_AUTO, &placement);
    if (status == SHARD_OK) status = take_context(comm, context, &placement);
    if (status == SHARD_OK) status = equip(comm, options, out, &path);
    status = shard_first_failure(settle_path(comm, status, path), status);
    if (status == SHARD_OK) {
        *out = kept;
    } else {
        shard_comm_release(comm);
        free(kept);
    }
    return status;
}
