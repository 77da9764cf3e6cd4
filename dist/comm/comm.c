#include "comm.h"
#include "arguments.h"

#include <stdlib.h>
#include <string.h>

#if defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

enum { SMALLEST_TAG_LIMIT = 32767 }; /* that the MPI standard promises */

shard_status shard_mpi(int code) {
    if (code == MPI_SUCCESS) return SHARD_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return SHARD_FAIL(SHARD_ERR_MPI, "MPI failed: %s", text);
}

shard_status shard_check_mpi(const char *caller, MPI_Comm mpi) {
    int started = 0, finished = 0, joins_two_groups = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, mpi, started && !finished, "is used before MPI_Init or after its end");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, mpi, mpi != MPI_COMM_NULL, "is MPI_COMM_NULL");
    SHARD_CHECK(shard_mpi(MPI_Comm_test_inter(mpi, &joins_two_groups)));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, mpi, !joins_two_groups, "is an intercommunicator");
    return SHARD_OK;
}

shard_comm shard_comm_over(MPI_Comm mpi) {
    shard_comm comm = {.mpi = mpi, .references = 1, .next_tag = SHARD_TAG_PLANS, .reduction = MPI_REQUEST_NULL};
    MPI_Comm_rank(mpi, &comm.rank);
    MPI_Comm_size(mpi, &comm.size);
    return comm;
}

static bool mpi_takes_gpu_memory(void) {
    int supported = 0;
#if defined(SHARD_HALO_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT)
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

static shard_status choose_halo_path(shard_comm *comm, shard_halo_path asked) {
    const char *forced = getenv("SHARD_HALO");
    if (asked != SHARD_HALO_AUTO) comm->staged = asked == SHARD_HALO_STAGED;
    else if (!forced || !*forced || strcmp(forced, "auto") == 0)
        comm->staged = comm->device->backend == SHARD_BACKEND_GPU && !mpi_takes_gpu_memory();
    else if (strcmp(forced, "direct") == 0 || strcmp(forced, "staged") == 0) comm->staged = forced[0] == 's';
    else return SHARD_FAIL(SHARD_ERR_ARGUMENT, "SHARD_HALO must be auto, direct or staged, got '%s'", forced);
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

static shard_status equip(shard_comm *comm, const shard_comm_options *options, shard_comm *const *out) {
    static const char caller[] = "shard_comm_create";
    shard_comm_options taken = shard_comm_defaults();
    SHARD_CHECK(shard_check_present(caller, "out", out));
    SHARD_CHECK(shard_take_options(caller, options, &taken));
    SHARD_CHECK(shard_check_choice(caller, "options->halo", taken.halo, SHARD_HALO_STAGED));
    SHARD_CHECK(choose_halo_path(comm, taken.halo));
    SHARD_CHECK(SHARD_HOST_ALLOC(comm->rank_scratch, comm->size));
    if (comm->size == 1) return SHARD_OK;
    return shard_buffer_alloc_in(comm->device, SHARD_SPACE_PINNED, SHARD_MAX_SUMS + 1, sizeof(shard_scalar),
                                 &comm->sums);
}

static void release(shard_comm *comm) {
    if (comm->sums.data) (void)comm->device->kernels.runtime.wait(comm->device); /* a copy may still read them */
    shard_buffer_free(&comm->sums);
    free(comm->rank_scratch);
    shard_context_destroy(comm->context);
    int finished = 0;
    MPI_Finalized(&finished);
    if (!finished) MPI_Comm_free(&comm->mpi);
}

shard_status shard_comm_create(shard_context *context, MPI_Comm mpi, const shard_comm_options *options,
                               shard_comm **out) {
    if (out) *out = NULL;
    SHARD_TRACE(context, "options=%p", (const void *)options);
    SHARD_CHECK(shard_check_mpi(__func__, mpi));
    MPI_Comm duplicate = MPI_COMM_NULL;
    SHARD_CHECK(shard_mpi(MPI_Comm_dup(mpi, &duplicate)));
    shard_comm comm = shard_comm_over(duplicate), *kept = NULL;
    shard_placement placement = {0};
    shard_status status = shard_mpi(MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN));
    status = shard_agree_equal(&comm, status, "whether the context is NULL", context == NULL);
    if (status == SHARD_OK && !context) status = shard_place_rank(duplicate, SHARD_BACKEND_AUTO, &placement);
    if (status == SHARD_OK) status = take_context(&comm, context, &placement);
    if (status == SHARD_OK) status = equip(&comm, options, out);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(kept, 1);
    status = shard_agree(&comm, status);
    if (status == SHARD_OK) {
        *kept = comm;
        *out = kept;
    } else {
        release(&comm);
        free(kept);
    }
    return status;
}

shard_comm *shard_comm_retain(shard_comm *comm) {
    comm->references++;
    return comm;
}

void shard_comm_destroy(shard_comm *comm) {
    if (!comm || --comm->references > 0) return;
    release(comm);
    free(comm);
}

shard_status shard_comm_describe(const shard_comm *comm, shard_comm_info *info) {
    SHARD_REQUIRE_POINTER(comm);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_comm_info){comm->context, comm->rank, comm->size,
                              comm->staged ? SHARD_HALO_STAGED : SHARD_HALO_DIRECT, comm->halo_bytes_sent};
    return SHARD_OK;
}

/* Two plans that come to share a tag still work, because all ranks start their exchanges in the same order. */
int shard_comm_tag(shard_comm *comm) {
    const int tag = comm->next_tag;
    comm->next_tag = tag < SMALLEST_TAG_LIMIT ? tag + 1 : SHARD_TAG_PLANS;
    return tag;
}
