/* The magnitude of a given rank, found one digit at a time without sorting or moving anything. */
#include "filter.h"
#include "kernels/common/filter_rules.h"

#include <stdlib.h>

static shard_status count_digits(shard_device *device, const shard_dense *parts, int part_count, int digit,
                                 shard_selection *selection) {
    if (digit == 0) SHARD_CHECK(device->kernels.runtime.fill(device, selection, 0, sizeof *selection));
    for (int part = 0; part < part_count; part++)
        SHARD_CHECK(device->kernels.filter.count_digits(device, &parts[part], digit, selection));
    return SHARD_OK;
}

shard_status shard_select_queued(shard_device *device, const shard_dense *parts, int part_count, double percentage,
                                 shard_selection *selection) {
    for (int digit = 0; digit < shard_digit_count(parts[0].type); digit++) {
        SHARD_CHECK(count_digits(device, parts, part_count, digit, selection));
        SHARD_CHECK(device->kernels.filter.choose_digit(device, digit, percentage, selection));
    }
    return SHARD_OK;
}

/* A failure is carried to the next sum, where every rank learns of it. */
static shard_status select_across_ranks(shard_device *device, const shard_dense *parts, int part_count,
                                        double percentage, shard_sum_counts sum, void *user, shard_status status,
                                        shard_selection *selection) {
    int64_t *counts = NULL;
    const size_t bytes = sizeof selection->counts;
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(counts, SHARD_DIGIT_VALUES);
    for (int digit = 0; digit < shard_digit_count(parts[0].type); digit++) {
        if (status == SHARD_OK) status = count_digits(device, parts, part_count, digit, selection);
        if (status == SHARD_OK) status = shard_copy_out(device, SHARD_MEMORY_HOST, counts, selection->counts, bytes);
        SHARD_TRY(sum(user, status, counts, SHARD_DIGIT_VALUES));
        status = shard_copy_in(device, selection->counts, SHARD_MEMORY_HOST, counts, bytes);
        if (status == SHARD_OK) status = device->kernels.filter.choose_digit(device, digit, percentage, selection);
    }
done:
    free(counts);
    return status;
}

shard_status shard_select_threshold(shard_device *device, const shard_dense *parts, int part_count, double percentage,
                                    shard_sum_counts sum, void *user, double *threshold) {
    shard_buffer buffer = {0};
    shard_status status = shard_buffer_alloc(device, 1, sizeof(shard_selection), &buffer);
    shard_selection *selection = buffer.data;
    if (sum) status = select_across_ranks(device, parts, part_count, percentage, sum, user, status, selection);
    else if (status == SHARD_OK) status = shard_select_queued(device, parts, part_count, percentage, selection);
    if (status == SHARD_OK)
        status = shard_copy_out(device, SHARD_MEMORY_HOST, threshold, &selection->threshold, sizeof *threshold);
    shard_buffer_free(&buffer);
    return status;
}
