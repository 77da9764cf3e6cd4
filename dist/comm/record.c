#include "record.h"

#include "kernels/base/buffer.h"

#include <stdio.h>

#if defined(SHARD_RANGES_NVTX)
#include <nvtx3/nvToolsExt.h>
static void push_range(const char *name) { nvtxRangePushA(name); }
static void pop_range(void) { nvtxRangePop(); }
#elif defined(SHARD_RANGES_ROCTX)
#include <roctx.h>
static void push_range(const char *name) { roctxRangePushA(name); }
static void pop_range(void) { roctxRangePop(); }
#else
static void push_range(const char *name) { (void)name; }
static void pop_range(void) {}
#endif

_Thread_local shard_profile *shard_recording;

const char *const shard_phase_names[] = {"read",   "assemble", "filter", "setup",     "spmv",
                                         "sptrsv", "precond",  "vector", "reduction", "write"};

/* Runs a step whose failure is the profile's alone, and so must not replace the message of the work's own. */
static bool attempt(shard_profile *profile, shard_status (*step)(shard_profile *profile)) {
    if (profile->failure != SHARD_OK) return false;
    const shard_error earlier = *shard_thread_error();
    profile->failure = step(profile);
    if (profile->failure == SHARD_OK) return true;
    (void)snprintf(profile->message, sizeof profile->message, "%s", shard_last_error());
    *shard_thread_error() = earlier;
    return false;
}

static shard_status wait_for_stream(shard_profile *profile) {
    return profile->device->kernels.runtime.wait(profile->device);
}

static double time_when_idle(shard_profile *profile) {
    if (profile->device && profile->device->backend == SHARD_BACKEND_GPU) attempt(profile, wait_for_stream);
    return MPI_Wtime();
}

/* A phase within another is measured only if it brings in another device. */
shard_stay shard_phase_enter(shard_device *device, shard_phase phase) {
    push_range(shard_phase_names[phase]);
    shard_profile *profile = shard_recording;
    if (!profile || (profile->open && device == profile->device)) return (shard_stay){0};
    shard_stay stay = {.profile = profile, .outer_device = profile->device, .outermost = !profile->open};
    profile->device = device;
    if (stay.outermost) profile->open = &profile->records[phase];
    if (device) {
        stay.transferred = device->bytes_transferred;
        stay.earlier_peak = device->peak_bytes;
        device->peak_bytes = device->bytes_in_use;
    }
    stay.started = time_when_idle(profile);
    return stay;
}

static void account_for_device(const shard_stay *stay, shard_device *device, int64_t *counts) {
    counts[SHARD_COUNT_HOST_DEVICE_BYTES] += (int64_t)(device->bytes_transferred - stay->transferred);
    if ((int64_t)device->peak_bytes > counts[SHARD_COUNT_PEAK_BYTES])
        counts[SHARD_COUNT_PEAK_BYTES] = (int64_t)device->peak_bytes;
    if (stay->earlier_peak > device->peak_bytes) device->peak_bytes = stay->earlier_peak;
}

void shard_phase_leave(const shard_stay *stay) {
    shard_profile *profile = stay->profile;
    if (profile) {
        const double seconds = time_when_idle(profile) - stay->started;
        if (profile->device) account_for_device(stay, profile->device, profile->open->counts);
        profile->device = stay->outer_device;
        if (stay->outermost) {
            profile->open->seconds += seconds;
            profile->open->counts[SHARD_COUNT_CALLS]++;
            profile->open = NULL;
        }
    }
    pop_range();
}

static shard_status grow_history(shard_profile *profile) {
    const int64_t room = 2 * profile->history_room + 256;
    SHARD_CHECK(shard_host_resize(room, sizeof *profile->history, (void *)&profile->history));
    profile->history_room = room;
    return SHARD_OK;
}

void shard_record_residual(int64_t iteration, double residual) {
    shard_profile *profile = shard_recording;
    if (!profile || profile->open) return; /* a solve within a phase is another's callback */
    if (iteration == 0) profile->history_length = 0;
    if (profile->history_length > 0 && profile->history[profile->history_length - 1].iteration == iteration)
        profile->history_length--;
    if (profile->history_length == profile->history_room && !attempt(profile, grow_history)) return;
    profile->history[profile->history_length++] = (shard_history_point){iteration, residual};
}
