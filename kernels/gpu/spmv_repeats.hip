/* Finds the few distinct rows that a matrix from a regular grid is made of. Rows are the same if their columns, taken
 * relative to the row, are the same; and, if asked, the bits of their values too. */
#include "spin.h"
#include "spmv.h"

namespace shard_gpu {
namespace {

constexpr int table_slots = 4096, most_shapes = table_slots / 4;
constexpr int sample_rows = 8192;

/* A hash table. A taken slot holds a row's hash above one more than its number: the example of its shape. */
struct Census {
    uint64_t slots[table_slots];
    uint32_t shapes, gave_up;
};

SHARD_DEVICE int64_t example_in(uint64_t slot) { return int64_t(uint32_t(slot)) - 1; }

SHARD_DEVICE uint32_t mix(uint32_t hash, uint32_t word) {
    hash = (hash ^ word) * 0x9e3779b1U;
    return (hash ^ hash >> 15) * 0x85ebca77U;
}

/* All that must be equal in two entries. */
template <class Value> struct Signature {
    uint32_t words[1 + (sizeof(Value) + 3) / 4] = {};

    SHARD_DEVICE Signature(const shard_csr_view &a, bool with_values, int64_t row, int64_t entry) {
        words[0] = uint32_t(shard_column_of(&a, entry) - row);
        if (!with_values) return;
        const Value value = entry_value(a, static_cast<const Value *>(a.values), entry);
        __builtin_memcpy(words + 1, &value, sizeof value);
    }
    SHARD_DEVICE uint32_t hash(uint32_t position) const {
        uint32_t hash = position * 0x632be5abU + 1;
        for (const uint32_t word : words) hash = mix(hash, word);
        return hash ^ hash >> 16;
    }
    SHARD_DEVICE bool operator!=(const Signature &other) const {
        uint32_t difference = 0;
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) difference |= words[i] ^ other.words[i];
        return difference != 0;
    }
};

struct Found {
    int32_t slot, example;
};

SHARD_DEVICE Found find_or_add(Census *census, uint32_t hash, int64_t row) {
    const unsigned long long mine = uint64_t{hash} << 32 | uint64_t(row + 1);
    for (uint32_t probe = 0; probe < table_slots; probe++) {
        const auto slot = int32_t((hash + probe) % table_slots);
        uint64_t held = census->slots[slot]; /* a stale zero only costs the swap below */
        if (held == 0) {
            if (peek(&census->shapes) > most_shapes) break;
            held = atomicCAS(reinterpret_cast<unsigned long long *>(census->slots + slot), 0ULL, mine);
        }
        if (held == 0) return atomicAdd(&census->shapes, 1U) < most_shapes ? Found{slot, int32_t(row)} : Found{-1, 0};
        if (held >> 32 == hash) return {slot, int32_t(example_in(held))};
    }
    return {-1, 0};
}

/* Tags every `stride`-th row with its slot, by 2^lane_bits lanes a row. Equal hashes are never taken on trust. */
template <class Value>
__global__ void census_kernel(shard_csr_view a, bool with_values, int64_t stride, int lane_bits, Census *census,
                              uint16_t *tags) {
    const int lanes = 1 << lane_bits, lane = int(threadIdx.x) & (lanes - 1);
    const int64_t threads = divide_up(a.rows, stride) << lane_bits;
    for (int64_t thread = grid_thread(); thread - threadIdx.x < threads; thread += grid_size()) {
        wave_barrier();
        if (vote(peek(&census->gave_up) != 0)) return;
        const int64_t row = (thread >> lane_bits) * stride;
        const int64_t begin = row < a.rows ? shard_row_begin(&a, row) : 0;
        const int length = row < a.rows ? int(shard_row_begin(&a, row + 1) - begin) : 0;
        uint32_t hash = 0;
        for (int k = lane; k < length; k += lanes) hash += Signature<Value>(a, with_values, row, begin + k).hash(k);
        hash = group_sum(hash, lanes);
        Found found{};
        if (lane == 0 && row < a.rows) found = find_or_add(census, hash, row);
        found = shuffle(found, 0, lanes);
        if (row >= a.rows) continue;
        const int64_t other = shard_row_begin(&a, found.example);
        bool differs = found.slot < 0 || shard_row_begin(&a, found.example + 1) - other != length;
        for (int k = lane, end = differs ? 0 : length; k < end; k += lanes)
            differs |= Signature<Value>(a, with_values, row, begin + k) !=
                       Signature<Value>(a, with_values, found.example, other + k);
        if (differs) store_relaxed(&census->gave_up, 1U);
        if (lane == 0) tags[row] = uint16_t(found.slot);
    }
}

SHARD_DEVICE uint32_t length_of(const shard_csr_view &a, int64_t example) {
    return example < 0 ? 0 : uint32_t(shard_row_begin(&a, example + 1) - shard_row_begin(&a, example));
}

/* A census that gave up gets a table too large to use, so that the host has one number to read. */
__global__ void sizes_kernel(shard_csr_view a, const Census *census, int lane_bits, int32_t *sizes) {
    for (int64_t slot = grid_thread(); slot < table_slots; slot += grid_size()) {
        const uint32_t length = length_of(a, example_in(census->slots[slot]));
        if (census->gave_up) sizes[slot] = slot == 0 ? INT32_MAX : 0;
        else sizes[slot] = int32_t(Packed::table_stride(length, lane_bits) << lane_bits);
    }
}

template <class Value>
__global__ void table_kernel(shard_csr_view a, const Census *census, int lane_bits, const int32_t *start,
                             Packed::Shape *shapes, int32_t *shifts, Value *values) {
    for (int64_t slot = grid_thread() / group_lanes; slot < table_slots; slot += grid_size() / group_lanes) {
        const int64_t row = example_in(census->slots[slot]);
        const uint32_t length = length_of(a, row), stride = Packed::table_stride(length, lane_bits);
        if (threadIdx.x % group_lanes == 0) shapes[slot] = {uint32_t(start[slot]), length};
        for (uint32_t at = threadIdx.x % group_lanes; at < stride << lane_bits; at += group_lanes) {
            const uint32_t k = (at % stride << lane_bits) + at / stride;
            const int64_t entry = shard_row_begin(&a, row) + k;
            shifts[start[slot] + at] = k < length ? int32_t(shard_column_of(&a, entry) - row) : 0;
            if (values)
                values[start[slot] + at] =
                    k < length ? entry_value(a, static_cast<const Value *>(a.values), entry) : Value{};
        }
    }
}

template <class Value>
shard_status find_typed(shard_device *device, const shard_csr_view &a, bool with_values, Packed &packed, bool *found) {
    Array<Census> census;
    SHARD_CHECK(census.allocate_filled(device, 1, 0));
    Array<int32_t> start;
    SHARD_CHECK(start.allocate(device, table_slots + 1));
    const int lane_bits = std::min(bits_below(uint64_t(a.entries / a.rows / 8)), bits_below(group_lanes));
    const auto count_rows = [&](int64_t stride) {
        return launch(device, divide_up(a.rows, stride) << lane_bits, census_kernel<Value>, a, with_values, stride,
                      lane_bits, census.data(), packed.tags.data());
    };
    /* A sample gives up early on an irregular matrix, and spares a regular one a rush on its empty slots. */
    if (a.rows > 4 * sample_rows) SHARD_CHECK(count_rows(a.rows / sample_rows | 1));
    SHARD_CHECK(count_rows(1));
    SHARD_CHECK(launch(device, table_slots, sizes_kernel, a, census.data(), packed.lane_bits, start.data()));
    SHARD_CHECK(device->kernels.array.scan(device, table_slots, 0, {start.data(), false}));
    int32_t size = 0;
    SHARD_CHECK(start.read(table_slots, &size));
    *found = size < INT32_MAX && size <= a.entries / 4;
    if (!*found) return SHARD_OK;
    SHARD_CHECK(packed.shapes.allocate(device, table_slots));
    SHARD_CHECK(packed.shifts.allocate(device, size));
    SHARD_CHECK(packed.values.allocate(device, with_values ? size * int64_t{sizeof(Value)} : 0));
    return launch(device, int64_t{table_slots} * group_lanes, table_kernel<Value>, a, census.data(), packed.lane_bits,
                  start.data(), packed.shapes.data(), packed.shifts.data(), packed.values.as<Value>());
}

} // namespace

shard_status find_repeats(shard_device *device, const shard_csr_view &a, bool with_values, Packed &packed,
                          bool *found) {
    return with_stored_type(
        a.type, [&](auto zero) { return find_typed<decltype(zero)>(device, a, with_values, packed, found); });
}

} // namespace shard_gpu
