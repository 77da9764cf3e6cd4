/* Device-wide scan and sort: rocPRIM on AMD, CUB on NVIDIA and the C++ library in the emulator.
 * They are slow to compile, so only primitives.hip includes this; the rest call the array kernels. */
#ifndef SHARD_GPU_PRIMITIVES_H
#define SHARD_GPU_PRIMITIVES_H

#include "launch.h"

#if defined(SHARD_GPU_EMULATOR)
#include <numeric>
#include <utility>
#include <vector>
#elif defined(__CUDACC__)
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#else
#include <iostream> /* rocPRIM 5 uses it without including it */
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>
#endif

namespace shard_gpu {

/* With no scratch, each only sets `bytes` to the scratch that it needs. */

struct Plus {
    template <class T> __host__ __device__ T operator()(T a, T b) const { return a + b; }
};

template <class T>
hipError_t exclusive_scan(void *scratch, size_t &bytes, T *in_out, T first, int64_t count, hipStream_t stream) {
#if defined(SHARD_GPU_EMULATOR)
    bytes = 1;
    if (scratch) emulator::launch(1, 1, stream, [=] { std::exclusive_scan(in_out, in_out + count, in_out, first); });
    return hipGetLastError(); /* as the vendors' do */
#elif defined(__CUDACC__)
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, in_out, in_out, Plus{}, first, count, stream);
#else
    return rocprim::exclusive_scan(scratch, bytes, in_out, in_out, first, size_t(count), Plus{}, stream);
#endif
}

/* Stable, on the low `bits` bits of unsigned keys. */
template <class Key, class Item>
hipError_t sort_pairs(void *scratch, size_t &bytes, const Key *keys, Key *sorted_keys, const Item *items,
                      Item *sorted_items, int64_t count, int bits, hipStream_t stream) {
#if defined(SHARD_GPU_EMULATOR)
    bytes = 1;
    const auto sort = [=] {
        const Key mask = Key(~Key{0}) >> (8 * sizeof(Key) - bits);
        std::vector<std::pair<Key, int64_t>> order;
        order.reserve(count);
        for (int64_t i = 0; i < count; i++) order.emplace_back(keys[i] & mask, i);
        std::sort(order.begin(), order.end());
        for (int64_t i = 0; i < count; i++) {
            sorted_keys[i] = keys[order[i].second];
            sorted_items[i] = items[order[i].second];
        }
    };
    if (scratch) emulator::launch(1, 1, stream, sort);
    return hipGetLastError();
#elif defined(__CUDACC__)
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, items, sorted_items, count, 0, bits,
                                           stream);
#else
    return rocprim::radix_sort_pairs(scratch, bytes, keys, sorted_keys, items, sorted_items, size_t(count), 0,
                                     unsigned(bits), stream);
#endif
}

} // namespace shard_gpu

#endif
