/* Where the work runs, and what it cost there. */
#include "job.h"

#include <stdio.h>

shard_context *context_of(const shard_comm *comm) {
    shard_comm_info info = {0};
    if (comm) shard_comm_describe(comm, &info);
    return info.context;
}

shard_status join_all(job *run, shard_backend backend, const shard_placement *place) {
    shard_context_options wanted = shard_context_defaults();
    wanted.backend = backend;
    wanted.device = place->device;
    wanted.threads = run->options.threads ? run->options.threads : place->threads;
    wanted.logger = console_logger();
    shard_context *context = NULL;
    shard_comm *comm = NULL;
    shard_status status = together(shard_context_create(&wanted, &context));
    if (status == SHARD_OK) status = shard_comm_create(context, crew(), NULL, &comm);
    if (status == SHARD_OK) {
        run->comm = run->work_comm = comm;
        run->context = context;
    }
    shard_context_destroy(context); /* the communicator keeps it */
    return status;
}

shard_status start_host(job *run) {
    shard_placement place;
    CHECK(shard_place_rank(crew(), SHARD_BACKEND_CPU, &place));
    CHECK(join_all(run, SHARD_BACKEND_CPU, &place));
    run->host_comm = run->comm;
    return SHARD_OK;
}

const char *halo_path_name(const job *run) {
    shard_comm_info comm;
    shard_comm_describe(run->work_comm, &comm);
    return shard_halo_path_name(comm.halo);
}

void report_machine(const job *run) {
    if (run->rank != 0) return;
    shard_comm_info comm;
    shard_context_info context;
    shard_comm_describe(run->work_comm, &comm);
    shard_context_describe(comm.context, &context);
    char halo[32] = "";
    if (comm.ranks > 1) snprintf(halo, sizeof halo, ", %s halo", halo_path_name(run));
    if (context.backend == SHARD_BACKEND_CPU)
        report("machine", "cpu (%s), %d rank%s of %d thread%s%s", context.name, run->ranks, plural(run->ranks),
               context.threads, plural(context.threads), halo);
    else report("machine", "gpu (%s), %d rank%s%s", context.name, comm.ranks, plural(comm.ranks), halo);
    report_gpus(run);
}

shard_status choose_backend(job *run) {
    CHECK(start_gpus(run));
    if (!run->options.solver.one_rank_per_gpu) report_machine(run);
    return SHARD_OK;
}

void report_costs(job *run) {
    shard_context_info context = {0};
    shard_comm_info comm = {0};
    if (run->work_comm) {
        shard_comm_describe(run->work_comm, &comm);
        shard_context_describe(comm.context, &context);
    }
    int64_t bytes[2] = {(int64_t)comm.halo_bytes_sent, (int64_t)context.bytes_transferred};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_SUM, crew());
    MPI_Allreduce(MPI_IN_PLACE, run->seconds, PHASE_COUNT, MPI_DOUBLE, MPI_MAX, crew());
    MPI_Allreduce(MPI_IN_PLACE, &run->move_seconds, 1, MPI_DOUBLE, MPI_MAX, crew());
    run->halo_bytes = bytes[0];
    run->host_device_bytes = bytes[1];
    if (run->ranks > 1 || context.backend == SHARD_BACKEND_GPU)
        report("traffic", "%.3g MB of halos%s, %.3g MB between host and device", (double)bytes[0] / 1e6,
               comm.halo == SHARD_HALO_CCL ? " (ccl at the end)" : "", (double)bytes[1] / 1e6);
    const double *seconds = run->seconds;
    report("seconds", "start %.3f, read %.3f, setup %.3f, solve %.3f, write %.3f", seconds[PHASE_START],
           seconds[PHASE_READ], seconds[PHASE_SETUP], seconds[PHASE_SOLVE], seconds[PHASE_WRITE]);
    if (run->split.moved) report("note", "%.3f s of the setup went on partitioning and moving", run->move_seconds);
}
