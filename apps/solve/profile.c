/* --profile: the library's phases, as a table. */
#include "job.h"

#include <inttypes.h>
#include <stdio.h>

shard_status start_profile(job *run) {
    return run->options.profile ? together(shard_profile_start(&run->recording)) : SHARD_OK;
}

static void report_phase(const shard_phase_info *each) {
    char rate[32] = "-";
    if (each->bytes > 0) snprintf(rate, sizeof rate, "%.1f", gigabytes_per_second(each));
    report("", "%-9s %7" PRId64 " %9.2f %9.2f %9.2f %9.2f %7s %7" PRId64 " %8" PRId64 " %8.2f %8.2f %8.1f", each->name,
           each->calls, 1e3 * each->seconds.min, 1e3 * each->seconds.mean, 1e3 * each->seconds.max,
           1e3 * each->waiting.mean, rate, each->reductions, each->messages, (double)each->halo_bytes / 1e6,
           (double)each->host_device_bytes / 1e6, (double)each->peak_bytes / 1e6);
}

shard_status report_profile(job *run) {
    if (!run->recording) return SHARD_OK;
    CHECK(shard_profile_stop(run->recording, crew(), &run->profile));
    report("profile", "%-9s %7s %9s %9s %9s %9s %7s %7s %8s %8s %8s %8s", "phase", "calls", "min ms", "mean ms",
           "max ms", "wait ms", "GB/s", "sums", "messages", "halo MB", "copy MB", "peak MB");
    for (int i = 0; i < SHARD_PHASE_COUNT; i++)
        if (run->profile.phases[i].calls > 0) report_phase(&run->profile.phases[i]);
    report("memory", "%.1f MB resident at the peak of the largest rank",
           (double)run->profile.peak_resident_bytes / 1e6);
    return SHARD_OK;
}
