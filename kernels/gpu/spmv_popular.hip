/* Renumbers the columns of a power-law matrix by how often they are used. */
#include "spmv.h"

namespace shard_gpu {
namespace {

/* Uses are counted this far, which spares the busiest counters most of their atomics. */
constexpr int32_t most_uses = 4095;

struct Tally {
    unsigned long long used, busy_entries;
};

/* A column's key falls from most_uses as it is used. */
__global__ void uses_kernel(shard_csr_view a, int32_t *keys) {
    for (int64_t entry = grid_thread(); entry < a.entries; entry += grid_size()) {
        int32_t *key = keys + shard_column_of(&a, entry);
        if (*key > 0 && atomicAdd(key, -1) <= 0) atomicAdd(key, 1);
    }
}

__global__ void tally_kernel(int64_t cols, int64_t busy_columns, const int32_t *sorted_keys, Tally *tally) {
    unsigned long long used = 0, busy_entries = 0;
    for (int64_t rank = grid_thread(); rank < cols; rank += grid_size()) {
        used += sorted_keys[rank] < most_uses;
        if (rank < busy_columns) busy_entries += most_uses - sorted_keys[rank];
    }
    used = block_sum(used);
    busy_entries = block_sum(busy_entries);
    if (threadIdx.x != 0) return;
    atomicAdd(&tally->used, used);
    atomicAdd(&tally->busy_entries, busy_entries);
}

__global__ void invert_kernel(int64_t count, const int32_t *old_number, int base, int32_t *new_number) {
    for (int64_t rank = grid_thread(); rank < count; rank += grid_size())
        new_number[old_number[rank]] = int32_t(rank + base);
}

__global__ void renumber_kernel(shard_csr_view a, const int32_t *new_number, int32_t *columns) {
    for (int64_t entry = grid_thread(); entry < a.entries; entry += grid_size())
        columns[entry] = new_number[shard_column_of(&a, entry)];
}

} // namespace

shard_status rank_columns(shard_device *device, const shard_csr_view &a, size_t x_bytes, Popular &popular) {
    /* Gathering x must cost little beside the product, and the product more than a launch. */
    const int64_t least_entries = int64_t{16} * state_of(device).resident_blocks * block_threads;
    if (a.cols >= INT32_MAX || a.entries < 8 * a.cols || a.entries < least_entries) return SHARD_OK;
    const shard_array_kernels &array = device->kernels.array;
    Array<int32_t> keys, old_number;
    Array<Tally> tally;
    SHARD_CHECK(keys.allocate(device, a.cols));
    SHARD_CHECK(old_number.allocate(device, a.cols));
    SHARD_CHECK(tally.allocate_filled(device, 1, 0));
    SHARD_CHECK(array.sequence(device, a.cols, most_uses, 0, {keys.data(), false}));
    SHARD_CHECK(launch(device, a.entries, uses_kernel, a, keys.data()));
    SHARD_CHECK(array.sort(device, a.cols, most_uses + 1, {keys.data(), false}, {old_number.data(), false}));
    SHARD_CHECK(launch(device, a.cols, tally_kernel, a.cols, a.cols / 64, keys.data(), tally.data()));
    Tally found{};
    SHARD_CHECK(tally.read(0, &found));
    if (int64_t(found.busy_entries) < a.entries / 4) return SHARD_OK;

    const auto count = int64_t(found.used);
    SHARD_CHECK(popular.columns.allocate(device, a.entries));
    SHARD_CHECK(popular.x.allocate(device, count * int64_t(x_bytes)));
    SHARD_CHECK(launch(device, count, invert_kernel, count, old_number.data(), a.base, keys.data()));
    SHARD_CHECK(launch(device, a.entries, renumber_kernel, a, keys.data(), popular.columns.data()));
    popular.old_number.swap(old_number);
    popular.count = count;
    return SHARD_OK;
}

} // namespace shard_gpu
