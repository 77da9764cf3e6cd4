/* The scan and sort of the array table. */
#include "primitives.h"

#include "entries.h"
#include "sort.h"

namespace shard_gpu {
namespace {

template <class Primitive> shard_status with_scratch(shard_device *device, Primitive primitive) {
    const CurrentDevice current(device->id);
    size_t bytes = 0;
    forget_last_error();
    SHARD_CHECK(check(primitive(nullptr, bytes)));
    Array<char> scratch;
    SHARD_CHECK(scratch.allocate(device, int64_t(std::max<size_t>(bytes, 1))));
    return check(primitive(scratch.data(), bytes));
}

/* Unsigned, so that the sort need not order a sign bit. */
template <class Body> shard_status with_unsigned(shard_ints array, Body body) {
    return array.wide ? body(static_cast<uint64_t *>(array.data)) : body(static_cast<uint32_t *>(array.data));
}

shard_status scan(shard_device *device, int64_t count, int64_t first, shard_ints counts) {
    return with_unsigned(counts, [=](auto *data) {
        using Count = std::remove_pointer_t<decltype(data)>;
        constexpr int64_t longest_short = 20000; /* where one launch is quicker than three */
        if (count <= longest_short) return launch_rounds(device, 1, short_scan_kernel<Count>, data, count, first);
        SHARD_CHECK(device->kernels.runtime.fill(device, data + count, 0, sizeof(Count)));
        return with_scratch(device, [=](void *scratch, size_t &bytes) {
            return exclusive_scan(scratch, bytes, data, Count(first), count + 1, stream_of(device));
        });
    });
}

template <class Key, class Item>
shard_status sort_typed(shard_device *device, int64_t count, int bits, const Key *keys, Key *sorted, Item *order) {
    Array<Item> positions;
    SHARD_CHECK(positions.allocate(device, count));
    SHARD_CHECK(device->kernels.array.sequence(device, count, 0, 1, {positions.data(), sizeof(Item) == 8}));
    return with_scratch(device, [&](void *scratch, size_t &bytes) {
        return sort_pairs(scratch, bytes, keys, sorted, positions.data(), order, count, bits, stream_of(device));
    });
}

shard_status sort(shard_device *device, int64_t count, int64_t limit, shard_ints keys, shard_ints order) {
    return sort_from(device, count, limit, keys, 0, keys, order);
}

} // namespace

shard_status sort_from(shard_device *device, int64_t count, int64_t limit, shard_ints keys, int base, shard_ints sorted,
                       shard_ints order) {
    if (count == 0) return SHARD_OK;
    Array<int32_t> copy;
    if (base != 0 || keys.wide != sorted.wide || keys.data == sorted.data) {
        SHARD_CHECK(copy.allocate(device, sorted.wide ? 2 * count : count));
        SHARD_CHECK(device->kernels.array.shift(device, count, keys, -base, {copy.data(), sorted.wide}));
        keys.data = copy.data();
    }
    const int bits = std::clamp(bits_below(uint64_t(limit)), 1, sorted.wide ? 64 : 32);
    return with_unsigned(sorted, [=](auto *to) {
        return with_unsigned(order, [=](auto *items) {
            return sort_typed(device, count, bits, static_cast<decltype(to)>(keys.data), to, items);
        });
    });
}

void add_primitives(shard_kernels *table) {
    table->array.scan = scan;
    table->array.sort = sort;
}

} // namespace shard_gpu
