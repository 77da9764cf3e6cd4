/* The alarm is an empty MPI message to every other rank, which sees it while it waits for its GPU. */
#include "ccl.h"

static void *abort_link(void *state) {
    const shard_ccl_link *link = &((const shard_ccl_state *)state)->link;
    (void)link->library.abort(link->handle);
    return NULL;
}

/* An abort ends the library's kernels at once, but returns only when the graphs that hold them are gone. */
static void cut_off(shard_ccl_state *state) {
    state->comm->cut = true;
    state->comm->cut_error = *shard_thread_error();
    state->aborting = pthread_create(&state->aborter, NULL, abort_link, state) == 0;
}

static void raise_alarm(shard_ccl_state *state) {
    const shard_comm *comm = state->comm;
    shard_log(comm->context, SHARD_LOG_WARNING, "rank %d has lost its link to the other GPUs: %s", comm->rank,
              shard_last_error());
    for (int rank = 0; rank < comm->size; rank++) {
        MPI_Request alarm = MPI_REQUEST_NULL;
        if (rank != comm->rank && MPI_Isend(NULL, 0, MPI_BYTE, rank, SHARD_TAG_ALARM, comm->mpi, &alarm) == MPI_SUCCESS)
            MPI_Request_free(&alarm);
    }
    state->raised_alarm = true;
    cut_off(state);
}

shard_status shard_ccl_guard(shard_ccl_state *state, shard_status status) {
    shard_device *device = state->comm->device;
    /* Nothing has been sent from a graph that is still being made. */
    if (status != SHARD_OK && device->kernels.streams.is_captured(device)) return status;
    if (status != SHARD_OK && !state->comm->cut) raise_alarm(state);
    return shard_unless_cut(state->comm, SHARD_OK);
}

static shard_status find_trouble(const shard_ccl_link *link) {
    int trouble = SHARD_CCL_SUCCESS;
    SHARD_CHECK(shard_ccl_check(&link->library, link->library.trouble(link->handle, &trouble)));
    return shard_ccl_check(&link->library, trouble);
}

/* The probe also moves MPI's messages on, for which another rank may be waiting before it can queue its own. */
static void look(shard_watch *watch, bool device_failed) {
    shard_ccl_state *state = (shard_ccl_state *)watch;
    shard_comm *comm = state->comm;
    int finished = 0, ringing = 0;
    MPI_Status alarm;
    MPI_Finalized(&finished);
    if (comm->cut || finished) return;
    MPI_Iprobe(MPI_ANY_SOURCE, SHARD_TAG_ALARM, comm->mpi, &ringing, &alarm);
    if (ringing) {
        (void)SHARD_FAIL(SHARD_ERR_DEVICE, "rank %d has lost its link to the other GPUs", alarm.MPI_SOURCE);
        cut_off(state);
    } else {
        (void)shard_ccl_guard(state, device_failed ? SHARD_FAIL(SHARD_ERR_DEVICE, "the GPU failed")
                                                   : find_trouble(&state->link));
    }
}

void shard_ccl_watch(shard_ccl_state *state) {
    shard_device *device = state->comm->device;
    state->watch = (shard_watch){look, device->watches};
    device->watches = &state->watch;
}

/* An alarm that was left unread could reach a later communicator. Returns whether there was any. */
static bool collect_alarms(const shard_ccl_state *state) {
    MPI_Comm mpi = state->comm->mpi;
    int finished = 0, raised = state->raised_alarm;
    MPI_Finalized(&finished);
    if (finished) return state->comm->cut;
    MPI_Allreduce(MPI_IN_PLACE, &raised, 1, MPI_INT, MPI_SUM, mpi);
    for (int i = state->raised_alarm; i < raised; i++)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, SHARD_TAG_ALARM, mpi, MPI_STATUS_IGNORE);
    return raised > 0;
}

void shard_ccl_leave(shard_ccl_state *state) {
    shard_device *device = state->comm->device;
    shard_ccl_link *link = &state->link;
    (void)device->kernels.runtime.wait(device);
    shard_watch **place = &device->watches;
    while (*place != &state->watch) place = &(*place)->next;
    *place = state->watch.next;
    const bool broken = collect_alarms(state);
    if (state->aborting) pthread_join(state->aborter, NULL);
    else (void)(broken ? link->library.abort : link->library.leave)(link->handle);
    link->handle = NULL;
}
