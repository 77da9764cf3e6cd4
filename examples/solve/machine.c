/* Where the work runs, and what it cost there. */
#include "job.h"

#include <stdio.h>

/* Starting a GPU takes about as long as a CPU needs to solve a system of this size. */
static const double least_entries_for_a_gpu = 2e6;

static shard_status join(job *run, shard_backend backend, const shard_placement *place, shard_comm **out) {
    shard_context_options wanted = shard_context_defaults();
    wanted.backend = backend;
    wanted.device = place->device;
    wanted.threads = run->options.threads ? run->options.threads : place->threads;
    wanted.logger = console_logger();
    shard_context *context = NULL;
    shard_status status = together(shard_context_create(&wanted, &context));
    if (status == SHARD_OK) status = shard_comm_create(context, MPI_COMM_WORLD, NULL, out);
    if (status == SHARD_OK) {
        run->comm = *out;
        run->context = context;
    }
    shard_context_destroy(context); /* the communicator keeps it */
    return status;
}

shard_status start_host(job *run) {
    shard_placement place;
    CHECK(shard_place_rank(MPI_COMM_WORLD, SHARD_BACKEND_CPU, &place));
    return join(run, SHARD_BACKEND_CPU, &place, &run->host_comm);
}

const char *halo_path_name(const job *run) {
    shard_comm_info comm;
    shard_comm_describe(run->comm, &comm);
    return comm.halo == SHARD_HALO_STAGED ? "staged" : "direct";
}

static void report_machine(const job *run, int most_on_a_gpu) {
    shard_context_info context;
    shard_context_describe(run->context, &context);
    char halo[32] = "";
    if (run->ranks > 1) snprintf(halo, sizeof halo, ", %s halo", halo_path_name(run));
    if (context.backend == SHARD_BACKEND_CPU)
        report("machine", "cpu (%s), %d rank%s of %d thread%s%s", context.name, run->ranks, plural(run->ranks),
               context.threads, plural(context.threads), halo);
    else
        report("machine", "gpu (%s), %d rank%s, up to %d on a GPU, rank 0 on GPU %d%s", context.name, run->ranks,
               plural(run->ranks), most_on_a_gpu, context.device, halo);
    if (most_on_a_gpu < 2) return;
    if (context.backend == SHARD_BACKEND_CPU)
        report("note", "%d ranks would take turns on one GPU; start one rank for each GPU to use them", most_on_a_gpu);
    else report("note", "ranks that share a GPU take turns on it; one rank for each GPU is faster");
}

shard_status choose_backend(job *run) {
    const shard_backend asked = run->options.backend;
    const double entries = (double)run->declared.entries * (run->declared.mirrored ? 2 : 1);
    const bool worthwhile = !run->options.info && entries / run->ranks >= least_entries_for_a_gpu;
    int most_on_a_gpu = 0;
    if (asked == SHARD_BACKEND_GPU || (asked == SHARD_BACKEND_AUTO && worthwhile)) {
        show_progress("starting the GPU");
        shard_placement place;
        CHECK(shard_place_rank(MPI_COMM_WORLD, SHARD_BACKEND_AUTO, &place));
        int worst[2] = {place.device < 0, place.device < 0 ? 0 : place.ranks_on_device};
        MPI_Allreduce(MPI_IN_PLACE, worst, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        most_on_a_gpu = worst[1];
        shard_comm *on_gpu = NULL;
        if (asked == SHARD_BACKEND_GPU || (!worst[0] && most_on_a_gpu == 1))
            CHECK(join(run, SHARD_BACKEND_GPU, &place, &on_gpu));
    }
    report_machine(run, most_on_a_gpu);
    return SHARD_OK;
}

void report_costs(job *run) {
    shard_context_info context;
    shard_comm_info comm;
    shard_context_describe(run->context, &context);
    shard_comm_describe(run->comm, &comm);
    int64_t bytes[2] = {(int64_t)comm.halo_bytes_sent, (int64_t)context.bytes_transferred};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, run->seconds, PHASE_COUNT, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    run->halo_bytes = bytes[0];
    run->host_device_bytes = bytes[1];
    if (run->ranks > 1 || context.backend == SHARD_BACKEND_GPU)
        report("traffic", "%.3g MB of halos, %.3g MB between host and device", (double)bytes[0] / 1e6,
               (double)bytes[1] / 1e6);
    const double *seconds = run->seconds;
    report("seconds", "start %.3f, read %.3f, setup %.3f, solve %.3f, write %.3f", seconds[PHASE_START],
           seconds[PHASE_READ], seconds[PHASE_SETUP], seconds[PHASE_SOLVE], seconds[PHASE_WRITE]);
}
