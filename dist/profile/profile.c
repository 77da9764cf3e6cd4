/* A profile's public calls, and the combining of the ranks' records. */
#include "dist/comm/arguments.h"
#include "dist/comm/comm.h"

#include <stdlib.h>
#include <sys/resource.h>

shard_status shard_profile_start(shard_profile **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    if (shard_recording) return SHARD_FAIL(SHARD_ERR_ARGUMENT, "%s: this thread is recording already", __func__);
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    (*out)->started = MPI_Wtime();
    shard_recording = *out;
    return SHARD_OK;
}

static void stop_recording(shard_profile *profile) {
    if (shard_recording == profile) shard_recording = NULL;
}

static shard_status spread(shard_comm *comm, bool took_part, double value, shard_spread *out) {
    double extremes[] = {took_part ? -value : -INFINITY, value}, sums[] = {value, took_part};
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, extremes, 2, MPI_DOUBLE, MPI_MAX));
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, sums, 2, MPI_DOUBLE, MPI_SUM));
    *out = sums[1] > 0 ? (shard_spread){-extremes[0], sums[0] / sums[1], extremes[1]} : (shard_spread){0};
    return SHARD_OK;
}

static shard_status combine(shard_comm *comm, shard_phase phase, const shard_phase_record *own, shard_phase_info *out) {
    /* Others count only the products and vector steps within them. */
    const bool bytes_known = phase == SHARD_PHASE_SPMV || phase == SHARD_PHASE_PRECOND || phase == SHARD_PHASE_VECTOR;
    shard_phase_record total = *own, most = *own;
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, total.counts, SHARD_COUNTS, MPI_INT64_T, MPI_SUM));
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, most.counts, SHARD_COUNTS, MPI_INT64_T, MPI_MAX));
    *out = (shard_phase_info){.name = shard_phase_names[phase],
                              .calls = most.counts[SHARD_COUNT_CALLS],
                              .reductions = most.counts[SHARD_COUNT_REDUCTIONS],
                              .bytes = bytes_known ? total.counts[SHARD_COUNT_BYTES] : 0,
                              .messages = total.counts[SHARD_COUNT_MESSAGES],
                              .halo_bytes = total.counts[SHARD_COUNT_HALO_BYTES],
                              .host_device_bytes = total.counts[SHARD_COUNT_HOST_DEVICE_BYTES],
                              .peak_bytes = most.counts[SHARD_COUNT_PEAK_BYTES]};
    const bool took_part = own->counts[SHARD_COUNT_CALLS] > 0;
    SHARD_CHECK(spread(comm, took_part, own->seconds, &out->seconds));
    return spread(comm, took_part, own->waiting, &out->waiting);
}

static int64_t peak_resident_bytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (int64_t)usage.ru_maxrss * 1024;
}

shard_status shard_profile_stop(shard_profile *profile, MPI_Comm mpi, shard_profile_info *info) {
    SHARD_REQUIRE_POINTER(profile);
    SHARD_CHECK(shard_check_mpi(__func__, mpi));
    shard_comm comm = shard_comm_over(mpi);
    if (shard_recording == profile) profile->seconds = MPI_Wtime() - profile->started;
    stop_recording(profile);
    shard_status status = shard_check_present(__func__, "info", info);
    if (profile->failure != SHARD_OK) status = SHARD_FAIL(profile->failure, "%s", profile->message);
    shard_profile_info found = {.phases = profile->phases,
                                .peak_resident_bytes = peak_resident_bytes(),
                                .history = profile->history,
                                .history_length = profile->history_length};
    SHARD_CHECK(shard_allreduce(&comm, status, &found.peak_resident_bytes, 1, MPI_INT64_T, MPI_MAX));
    SHARD_CHECK(spread(&comm, true, profile->seconds, &found.seconds));
    for (int i = 0; i < SHARD_PHASE_COUNT; i++)
        SHARD_CHECK(combine(&comm, (shard_phase)i, &profile->records[i], &profile->phases[i]));
    if (info) *info = found;
    return SHARD_OK;
}

void shard_profile_destroy(shard_profile *profile) {
    if (!profile) return;
    stop_recording(profile);
    free(profile->history);
    free(profile);
}
