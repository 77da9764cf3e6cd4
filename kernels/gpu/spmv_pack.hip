/* Chooses an encoding for an owned matrix, and lays its slices out. */
#include "spmv.h"

namespace shard_gpu {
namespace {

constexpr int slice_strands = Packed::slice_strands, window_rows = Packed::window_rows;
using Encoding = Packed::Encoding;

/* A strand's entries in the CSR arrays. */
struct Entries {
    int64_t row, first;
    int row_length, steps, lane_bits;

    SHARD_DEVICE Entries(const shard_csr_view &a, const Strands &strands, int64_t strand)
        : row(strands.row(strand)), first(0), row_length(0), steps(0), lane_bits(strands.lane_bits) {
        if (row >= a.rows) return;
        const int64_t begin = shard_row_begin(&a, row);
        row_length = int(shard_row_begin(&a, row + 1) - begin);
        first = begin + strands.lane(strand);
        steps = strands.steps(strand, row_length);
    }
    SHARD_DEVICE int64_t operator[](int step) const { return first + (step << lane_bits); }
};

/* The steps of each slice and, if asked, the room for its columns. */
__global__ void measure_kernel(shard_csr_view a, Strands strands, uint32_t *steps, uint32_t *gap_steps) {
    for (int64_t strand = grid_thread(); strand - threadIdx.x < strands.count; strand += grid_size()) {
        const Entries entries(a, strands, strand);
        int too_wide = 0;
        for (int step = 1; gap_steps && step < entries.steps; step++)
            too_wide |=
                uint64_t(shard_column_of(&a, entries[step]) - shard_column_of(&a, entries[step - 1])) > UINT16_MAX;
        const int longest = group_max(entries.steps, slice_strands);
        too_wide = group_max(too_wide, slice_strands);
        if (strand % slice_strands != 0 || strand >= strands.count) continue;
        steps[strand / slice_strands] = longest;
        if (gap_steps) gap_steps[strand / slice_strands] = longest << too_wide;
    }
}

__global__ void order_kernel(shard_csr_view a, uint8_t *order) {
    SHARD_SHARED(keys, int32_t[window_rows]);
    const int me = int(threadIdx.x);
    for (int64_t row = grid_thread(); row - me < a.rows; row += grid_size()) {
        const int length = row < a.rows ? int(shard_row_begin(&a, row + 1) - shard_row_begin(&a, row)) : -1;
        const int32_t key = length * window_rows - me;
        keys[me] = key;
        __syncthreads();
        int ahead = 0;
        for (const int32_t other : keys) ahead += other > key;
        if (row < a.rows) order[row - me + ahead] = uint8_t(me);
        __syncthreads();
    }
}

__global__ void gaps_kernel(shard_csr_view a, Strands strands, const uint32_t *step_start, const uint32_t *gap_start,
                            uint16_t *lengths, int32_t *first_column, uint16_t *gaps) {
    for (int64_t strand = grid_thread(); strand < strands.count; strand += grid_size()) {
        const Entries entries(a, strands, strand);
        const int64_t slice = strand / slice_strands, lane = strand % slice_strands;
        const bool whole = gap_start[slice + 1] - gap_start[slice] > step_start[slice + 1] - step_start[slice];
        uint16_t *out = gaps + int64_t{gap_start[slice]} * slice_strands;
        auto previous = int32_t(entries.steps > 0 ? shard_column_of(&a, entries[0]) : 0);
        first_column[strand] = previous;
        if (entries.row < a.rows && strands.lane(strand) == 0)
            lengths[strand >> strands.lane_bits] = uint16_t(entries.row_length);
        for (int step = 0; step < entries.steps; step++) {
            const auto column = int32_t(shard_column_of(&a, entries[step]));
            const int64_t at = int64_t{step} * slice_strands + lane;
            if (whole) reinterpret_cast<int32_t *>(out)[at] = column;
            else out[at] = uint16_t(column - previous);
            previous = column;
        }
    }
}

template <class Value>
__global__ void values_kernel(shard_csr_view a, Strands strands, const uint32_t *step_start, Value *values) {
    constexpr int batch = 8;
    for (int64_t strand = grid_thread(); strand < strands.count; strand += grid_size()) {
        const Entries entries(a, strands, strand);
        Value *out = values + int64_t{step_start[strand / slice_strands]} * slice_strands + strand % slice_strands;
        for (int step = 0; step < entries.steps; step += batch) {
            Value value[batch] = {};
            SHARD_UNROLL
            for (int i = 0; i < batch; i++)
                if (step + i < entries.steps)
                    value[i] = entry_value(a, static_cast<const Value *>(a.values), entries[step + i]);
            SHARD_UNROLL
            for (int i = 0; i < batch; i++)
                if (step + i < entries.steps) out[int64_t{step + i} * slice_strands] = value[i];
        }
    }
}

/* More lanes a row while the device is short of threads and each lane still has a few entries. */
int choose_lane_bits(const shard_device *device, const shard_csr_view &a) {
    const int64_t wanted = int64_t{2} * state_of(device).resident_blocks * block_threads;
    int bits = 0;
    while (1 << bits < slice_strands && a.rows << bits < wanted && a.entries / a.rows >> (bits + 1) >= 6) bits++;
    return bits;
}

/* Places the slices, and gives the slots that their values and their gaps take. */
shard_status lay_out(shard_device *device, const shard_csr_view &a, Packed &packed, int64_t *slots,
                     int64_t *gap_slots) {
    const Strands strands = strands_of(a, packed);
    const int64_t slices = strands.count / slice_strands;
    SHARD_CHECK(packed.step_start.allocate(device, slices + 1));
    SHARD_CHECK(packed.gap_start.allocate(device, gap_slots ? slices + 1 : 0));
    SHARD_CHECK(
        launch(device, strands.count, measure_kernel, a, strands, packed.step_start.data(), packed.gap_start.data()));
    const auto total = [=](const Array<uint32_t> &starts, int64_t *out) {
        SHARD_CHECK(device->kernels.array.scan(device, slices, 0, {starts.data(), false}));
        uint32_t steps = 0;
        SHARD_CHECK(starts.read(slices, &steps));
        *out = int64_t{steps} * slice_strands;
        return SHARD_OK;
    };
    SHARD_CHECK(total(packed.step_start, slots));
    return gap_slots ? total(packed.gap_start, gap_slots) : SHARD_OK;
}

shard_status pack_slices(shard_device *device, const shard_csr_view &a, Encoding encoding, Packed &packed) {
    int64_t slots = 0, gap_slots = 0;
    SHARD_CHECK(lay_out(device, a, packed, &slots, nullptr));
    if (slots > a.entries + a.entries / 8) {
        SHARD_CHECK(packed.order.allocate(device, a.rows));
        SHARD_CHECK(launch(device, a.rows, order_kernel, a, packed.order.data()));
    }
    if (packed.order.data() || encoding == Encoding::gaps)
        SHARD_CHECK(lay_out(device, a, packed, &slots, encoding == Encoding::gaps ? &gap_slots : nullptr));

    const Strands strands = strands_of(a, packed);
    const auto value_bytes = int64_t(shard_type_size(a.type));
    const int64_t csr_bytes = a.entries * (value_bytes + 4) + a.rows * 4;
    const int64_t bytes = slots * value_bytes + gap_slots * 2 + a.rows * 3 + (gap_slots ? strands.count * 4 : 0);
    if (bytes > csr_bytes + csr_bytes / 6) return SHARD_OK;

    if (encoding == Encoding::gaps) {
        SHARD_CHECK(packed.first_column.allocate(device, strands.count));
        SHARD_CHECK(packed.gaps.allocate(device, gap_slots));
        SHARD_CHECK(launch(device, strands.count, gaps_kernel, a, strands, packed.step_start.data(),
                           packed.gap_start.data(), packed.tags.data(), packed.first_column.data(),
                           packed.gaps.data()));
    }
    SHARD_CHECK(packed.values.allocate(device, slots * value_bytes));
    packed.encoding = encoding;
    return pack_values(device, a, packed);
}

} // namespace

bool suits_strands(const shard_device *device, const shard_csr_view &a, int64_t longest_row) {
    if (a.entries == 0 || a.rows >= INT32_MAX || a.cols >= INT32_MAX) return false;
    /* One thread would still be on a much longer row when the rest had finished. */
    const int64_t bearable = 4 * (a.entries / a.rows) + (64 << choose_lane_bits(device, a));
    const int64_t most_steps = std::min(a.entries, (a.rows / slice_strands + 1) * (longest_row + slice_strands));
    return longest_row <= std::min<int64_t>(bearable, UINT16_MAX) && most_steps <= INT32_MAX;
}

shard_status pack_repeats(shard_device *device, const shard_csr_view &a, Packed &packed) {
    packed.lane_bits = choose_lane_bits(device, a);
    SHARD_CHECK(packed.tags.allocate(device, a.rows));
    bool found = false;
    SHARD_CHECK(find_repeats(device, a, true, packed, &found));
    if (found) {
        packed.encoding = Encoding::stencils;
        return SHARD_OK;
    }
    SHARD_CHECK(find_repeats(device, a, false, packed, &found));
    return found ? pack_slices(device, a, Encoding::shapes, packed) : SHARD_OK;
}

shard_status pack_gaps(shard_device *device, const shard_csr_view &a, Packed &packed) {
    packed.lane_bits = choose_lane_bits(device, a);
    /* Lanes that share a row gather from the same lines of x, which pays once rows are long. */
    while (packed.lane_bits < 2 && a.entries / a.rows >> (packed.lane_bits + 1) >= 12) packed.lane_bits++;
    SHARD_CHECK(packed.tags.allocate(device, a.rows));
    return pack_slices(device, a, Encoding::gaps, packed);
}

shard_status pack_values(shard_device *device, const shard_csr_view &a, const Packed &packed) {
    const Strands strands = strands_of(a, packed);
    return with_stored_type(a.type, [&](auto zero) {
        using Value = decltype(zero);
        return launch_in_order(device, strands.count, values_kernel<Value>, a, strands, packed.step_start.data(),
                               packed.values.as<Value>());
    });
}

} // namespace shard_gpu
