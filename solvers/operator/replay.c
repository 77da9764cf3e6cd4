#include "replay.h"

#include <string.h>

void shard_replay_forget(shard_replay *replay, shard_comm *comm) {
    if (replay->graph) comm->device->kernels.streams.destroy_graph(comm->device, replay->graph);
    *replay = (shard_replay){.patience = replay->patience};
}

static bool may_replay(shard_comm *comm) {
    shard_device *device = comm->device;
    const bool queues = comm->sums.count == 0 || comm->transport->queues;
    return device->backend == SHARD_BACKEND_GPU && queues && !device->kernels.streams.is_captured(device);
}

/* A message may be in a graph only if its other end is. */
static bool holds_on_all(const shard_comm *comm, bool holds) {
    int all = holds;
    return comm->size == 1 ? holds
                           : MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, comm->mpi) == MPI_SUCCESS && all;
}

/* What the work would have counted is kept, for each launch to add. */
static bool capture(shard_replay *replay, shard_comm *comm, shard_repeated_work *work, void *argument) {
    shard_device *device = comm->device;
    if (device->kernels.streams.begin_graph(device) != SHARD_OK) return false;
    shard_profile *outer = shard_recording, counting = {.open = counting.records, .device = device};
    const size_t sent = comm->halo_bytes_sent;
    shard_recording = &counting;
    const shard_status status = work(argument, SHARD_OK);
    shard_recording = outer;
    memcpy(replay->counts, counting.open->counts, sizeof replay->counts);
    replay->halo_bytes = comm->halo_bytes_sent - sent;
    comm->halo_bytes_sent = sent;
    return device->kernels.streams.end_graph(device, &replay->graph) == SHARD_OK && status == SHARD_OK;
}

static void make_graph(shard_replay *replay, shard_comm *comm, bool sound, shard_repeated_work *work, void *argument) {
    if (!holds_on_all(comm, sound) || !holds_on_all(comm, capture(replay, comm, work, argument)))
        shard_replay_forget(replay, comm);
    replay->runs = replay->patience + 1;
}

shard_status shard_replay_run(shard_replay *replay, shard_comm *comm, shard_status status, shard_repeated_work *work,
                              void *argument) {
    shard_device *device = comm->device;
    if (replay->patience == 0 || !may_replay(comm)) return work(argument, status);
    if (replay->runs == replay->patience)
        make_graph(replay, comm, status == SHARD_OK && !replay->stalled && !comm->cut, work, argument);
    if (!replay->graph || comm->cut) {
        const int64_t stalls = device->stalls;
        status = work(argument, status);
        replay->stalled = device->stalls != stalls;
        replay->runs += replay->runs < replay->patience;
        return status;
    }
    /* A rank that has failed launches it too, since the others wait for its messages. */
    const shard_status launched = device->kernels.streams.launch_graph(device, replay->graph);
    if (launched != SHARD_OK) return work(argument, shard_first_failure(status, launched));
    comm->halo_bytes_sent += replay->halo_bytes;
    for (int i = 0; i < SHARD_COUNTS; i++) SHARD_COUNT(i, replay->counts[i]);
    return status;
}
