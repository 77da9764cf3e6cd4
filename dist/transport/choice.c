/* Makes a communicator, and chooses its transport. */
#include "dist/comm/arguments.h"
#include "port.h"

#include <stdlib.h>
#include <string.h>

/* Unless one is asked for, the first that suits the device is taken. The last suits all. */
static const shard_transport *const transports[] = {&shard_mpi_direct, &shard_mpi_staged, NULL};

static shard_status choose_transport(shard_comm *comm, shard_halo_path asked) {
    const char *forced = getenv("SHARD_HALO");
    const bool named = forced && *forced && strcmp(forced, "auto") != 0;
    for (const shard_transport *const *row = transports; (comm->transport = *row); row++) {
        if (asked != SHARD_HALO_AUTO ? (*row)->path == asked
            : named                  ? strcmp(forced, (*row)->name) == 0
                                     : !(*row)->suits || (*row)->suits(comm->device))
            return SHARD_OK;
    }
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "SHARD_HALO must be auto, direct or staged, got '%s'", named ? forced : "");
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
    SHARD_CHECK(choose_transport(comm, taken.halo));
    SHARD_CHECK(SHARD_HOST_ALLOC(comm->rank_scratch, comm->size));
    return comm->size == 1 ? SHARD_OK : comm->transport->open(comm);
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
        shard_comm_release(&comm);
        free(kept);
    }
    return status;
}
