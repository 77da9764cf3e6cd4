#include "numbering.h"

#include "src/matrix/pattern.h"

static shard_index take(shard_buffer *buffer, bool wide) {
    const shard_index index = {*buffer, {buffer->data, wide}};
    *buffer = (shard_buffer){0};
    return index;
}

/* The keys are taken for the columns of one row, whose repeats are merged. */
shard_status shard_find_runs(shard_device *device, int64_t limit, int64_t count, shard_ints keys,
                             shard_numbering *out) {
    const bool wide = count > INT32_MAX;
    shard_index ends = {0};
    shard_assembly merged = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_index_alloc(device, 2, wide || keys.wide, &ends));
    SHARD_TRY(device->kernels.array.sequence(device, 2, 0, count, ends.ints));
    const shard_csr_view row = {.rows = 1, .cols = limit, .entries = count, .offsets = ends.ints, .columns = keys};
    SHARD_TRY(shard_assembly_of_sorted(device, &row, &merged));
    out->count = merged.pattern.view.entries;
    out->keys = take(&merged.pattern.columns, keys.wide);
    out->starts = take(&merged.starts, ends.ints.wide);
    if (out->starts.ints.data) goto done;
    SHARD_TRY(shard_index_alloc(device, count + 1, ends.ints.wide, &out->starts));
    SHARD_TRY(device->kernels.array.sequence(device, count + 1, 0, 1, out->starts.ints));
done:
    shard_assembly_free(&merged);
    shard_index_free(&ends);
    return status;
}

shard_status shard_number_keys(shard_device *device, int64_t limit, int64_t count, shard_ints keys,
                               shard_numbering *out) {
    const shard_kernels *kernels = &device->kernels;
    shard_index sorted = {0}, order = {0}, runs = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_index_alloc(device, count, limit > INT32_MAX, &sorted));
    SHARD_TRY(shard_index_alloc(device, count, count > INT32_MAX, &order));
    SHARD_TRY(kernels->array.shift(device, count, keys, 0, sorted.ints));
    SHARD_TRY(kernels->array.sort(device, count, limit, sorted.ints, order.ints));
    SHARD_TRY(shard_find_runs(device, limit, count, sorted.ints, out));
    const bool wide = out->count > INT32_MAX;
    SHARD_TRY(shard_index_alloc(device, count, wide, &runs));
    SHARD_TRY(shard_index_alloc(device, count, wide, &out->numbers));
    const shard_csr_view by_run = {.rows = out->count, .entries = count, .offsets = out->starts.ints};
    SHARD_TRY(kernels->pattern.expand(device, &by_run, 0, runs.ints));
    SHARD_TRY(kernels->array.scatter(device, count, shard_int_bytes(wide), order.ints, runs.ints.data,
                                     out->numbers.ints.data));
done:
    shard_index_free(&sorted);
    shard_index_free(&order);
    shard_index_free(&runs);
    return status;
}

void shard_numbering_free(shard_numbering *numbering) {
    shard_index_free(&numbering->keys);
    shard_index_free(&numbering->starts);
    shard_index_free(&numbering->numbers);
}
