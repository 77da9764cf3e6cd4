/* Starts RCCL or NCCL and tests it, within a time limit: behind a firewall, or on the wrong network interface, the
 * library waits for ever. So the calls that connect run on a thread that can be left behind. */
#define _GNU_SOURCE
#include "ccl.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

/* Belongs to whichever of the two threads is done with it last. */
typedef struct call {
    int (*make)(struct call *self);
    shard_ccl_link link;
    shard_ccl_id id;
    int rank, ranks, gpu, result;
    shard_sum_plan plan;
    int *greetings; /* the rank's number, and then those that it gets in each round */
    atomic_bool one_is_done;
} call;

enum { GREETINGS = 1 + SHARD_SUM_ROUNDS * SHARD_SUM_PARTS };

static int join_ranks(call *self) {
    return self->link.library.join(&self->link.handle, self->ranks, self->id, self->rank);
}

static int greet_partners(call *self) {
    int result = SHARD_CCL_SUCCESS;
    for (int i = 0; i < self->plan.count && result == SHARD_CCL_SUCCESS; i++)
        result = shard_ccl_queue_round(&self->link, &self->plan.rounds[i], self->greetings,
                                       (char *)&self->greetings[1 + i * SHARD_SUM_PARTS], sizeof(int));
    return result;
}

static void *make_call(void *argument) {
    call *self = argument;
    (void)shard_gpu_make_current(self->gpu);
    self->result = self->make(self);
    if (!atomic_exchange(&self->one_is_done, true)) return NULL;
    if (self->link.handle) (void)self->link.library.abort(self->link.handle);
    free(self);
    return NULL;
}

static double time_limit(void) {
    const char *named = getenv("SHARD_CCL_TIMEOUT");
    const double seconds = named ? strtod(named, NULL) : 0;
    return seconds > 0 ? fmin(seconds, 1e6) : 20;
}

static shard_status too_late(void) {
    return SHARD_FAIL(SHARD_ERR_DEVICE, "%s did not connect the GPUs within %g s", shard_ccl_vendor, time_limit());
}

static struct timespec deadline_after(double seconds) {
    struct timespec now;
    (void)timespec_get(&now, TIME_UTC);
    const double fraction = modf(seconds + 1e-9 * (double)now.tv_nsec, &seconds);
    return (struct timespec){now.tv_sec + (time_t)seconds, (long)(1e9 * fraction)};
}

/* Gives the state the call's handle, or none if the thread is left behind with it. */
static shard_status call_in_time(shard_ccl_state *state, const call *wanted, bool *left_behind) {
    call *made = malloc(sizeof *made);
    pthread_t thread = 0;
    if (made) *made = *wanted;
    if (!made || pthread_create(&thread, NULL, make_call, made) != 0) {
        free(made);
        return SHARD_FAIL(SHARD_ERR_MEMORY, "cannot start a thread for %s", shard_ccl_vendor);
    }
    const struct timespec deadline = deadline_after(time_limit());
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
        *left_behind = !atomic_exchange(&made->one_is_done, true);
        (void)(*left_behind ? pthread_detach(thread) : pthread_join(thread, NULL));
    }
    state->link.handle = *left_behind ? NULL : made->link.handle;
    if (*left_behind) return too_late(); // NOLINT(clang-analyzer-unix.Malloc): the thread frees it
    const int result = made->result;
    free(made);
    return shard_ccl_check(&state->link.library, result);
}

static shard_status equip(shard_ccl_state *state, shard_ccl_id *id) {
    shard_device *device = state->comm->device;
    const shard_kernels *kernels = &device->kernels;
    SHARD_CHECK(shard_ccl_load(&state->link.library));
    SHARD_CHECK(kernels->streams.open_side(device, &state->side));
    state->link.stream = state->side.stream;
    SHARD_CHECK(kernels->runtime.event_create(device, &state->fork));
    SHARD_CHECK(kernels->runtime.event_create(device, &state->summed));
    SHARD_CHECK(shard_buffer_alloc_in(device, SHARD_SPACE_EXCHANGE, (int64_t)SHARD_SUM_PARTS * SHARD_MAX_SUMS,
                                      sizeof(shard_scalar), &state->parts));
    SHARD_CHECK(
        shard_buffer_alloc_in(device, SHARD_SPACE_EXCHANGE, SHARD_MAX_SUMS, sizeof(shard_scalar), &state->spoiled));
    SHARD_CHECK(kernels->runtime.fill(device, state->spoiled.data, 0xFF, state->spoiled.bytes));
    SHARD_CHECK(kernels->runtime.fill(device, state->parts.data, 0xFF, state->parts.bytes));
    SHARD_CHECK(shard_copy_in(device, state->parts.data, SHARD_MEMORY_HOST, &state->comm->rank, sizeof(int)));
    return state->comm->rank == 0 ? shard_ccl_check(&state->link.library, state->link.library.make_id(id)) : SHARD_OK;
}

/* Every rank sends its number along the paths of a sum. */
static shard_status test_link(shard_ccl_state *state, call *greeting) {
    shard_device *side = &state->side;
    const shard_sum_plan *plan = &state->comm->sums;
    bool left_behind = false;
    const shard_status status = call_in_time(state, greeting, &left_behind);
    if (left_behind) { /* it may yet use these */
        side->stream = NULL;
        state->comm->device->bytes_in_use -= state->parts.bytes;
        state->parts = (shard_buffer){0};
    }
    SHARD_CHECK(status);
    for (const double deadline = MPI_Wtime() + time_limit(); side->kernels.streams.is_busy(side);)
        if (MPI_Wtime() > deadline) return too_late();
    int heard[GREETINGS];
    SHARD_CHECK(shard_copy_out(side, SHARD_MEMORY_HOST, heard, state->parts.data, sizeof heard));
    for (int i = 0; i < plan->count; i++)
        for (int j = 0; j < plan->rounds[i].parts; j++)
            if (j != plan->rounds[i].own && heard[1 + i * SHARD_SUM_PARTS + j] != plan->rounds[i].from[j])
                return SHARD_FAIL(SHARD_ERR_DEVICE, "%s gave rank %d wrong data from rank %d", shard_ccl_vendor,
                                  state->comm->rank, plan->rounds[i].from[j]);
    return SHARD_OK;
}

static void release(shard_ccl_state *state) {
    if (!state) return;
    shard_device *device = state->comm->device;
    if (state->link.handle) (void)state->link.library.abort(state->link.handle);
    shard_buffer_free(&state->parts);
    shard_buffer_free(&state->spoiled);
    device->kernels.runtime.event_destroy(device, state->fork);
    device->kernels.runtime.event_destroy(device, state->summed);
    if (state->side.stream) device->kernels.streams.close_side(&state->side);
    free(state);
}

shard_status shard_ccl_start(shard_comm *comm) {
    SHARD_ON_GPU_OF(comm);
    shard_ccl_state *state = NULL;
    call next = {join_ranks, .rank = comm->rank, .ranks = comm->size, .gpu = comm->device->id, .plan = comm->sums};
    bool left_behind = false;
    shard_status status = SHARD_HOST_ALLOC(state, 1);
    if (status == SHARD_OK) state->comm = comm;
    SHARD_TRY(shard_agree(comm, status == SHARD_OK ? equip(state, &next.id) : status));
    SHARD_TRY(shard_mpi(MPI_Bcast(&next.id, sizeof next.id, MPI_BYTE, 0, comm->mpi)));
    next.link = state->link;
    SHARD_TRY(shard_agree(comm, call_in_time(state, &next, &left_behind)));
    next.make = greet_partners;
    next.link = state->link;
    next.greetings = state->parts.data;
    SHARD_TRY(shard_agree(comm, test_link(state, &next)));
    if (comm->transport_state) comm->transport->close(comm);
    comm->transport = &shard_ccl;
    comm->transport_state = state;
    shard_ccl_watch(state);
    state = NULL;
done:
    release(state);
    return status;
}

void shard_ccl_close(shard_comm *comm) {
    SHARD_ON_GPU_OF(comm);
    shard_ccl_leave(comm->transport_state);
    release(comm->transport_state);
}
