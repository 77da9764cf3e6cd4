/* Counting a dense matrix's nonzeros. Each shape has a kernel in which neighbouring threads read neighbouring elements
 * and every thread has `loads` of them in flight, which is what it takes to keep memory busy. */
#include "entries.h"

namespace shard_gpu {
namespace {

constexpr int loads = 8;

template <class T> struct Lines {
    const T *values;
    int64_t count, length, ld;
};

struct Counts {
    shard_ints each;
    int64_t *total;
    bool shared; /* several workgroups add to one count, which starts as zero */

    SHARD_DEVICE void put(int64_t i, uint32_t count) const {
        if (!shared) shard_ints_set(each, i, count);
        else if (each.wide) atomic_add(static_cast<int64_t *>(each.data) + i, count);
        else atomicAdd(static_cast<uint32_t *>(each.data) + i, count);
    }
    /* Every thread of the workgroup calls it. */
    SHARD_DEVICE void finish(int64_t found) const {
        if (!total) return;
        found = block_sum(found);
        if (threadIdx.x == 0) atomic_add(total, found);
    }
};

/* Reads the first `count` of `loads` elements that are `step` apart, and gives one bit for each that is not zero. */
template <class T> SHARD_DEVICE uint32_t nonzero_bits(const T *values, int64_t first, int64_t step, int64_t count) {
    T loaded[loads];
    load_batch(loaded, values + first, step, count);
    uint32_t bits = 0;
    SHARD_UNROLL
    for (int i = 0; i < loads; i++) bits |= uint32_t(!(loaded[i] == T{})) << i;
    return bits;
}

/* How many of 0, 2^bits, 2 * 2^bits and so on are below `limit`. */
SHARD_DEVICE int64_t steps_below(int64_t limit, int bits) { return (limit + (1 << bits) - 1) >> bits; }

/* One count a line, for lines of at most 32 elements: 2^lane_bits lanes take `loads` lines. */
template <class T> __global__ void short_lines_kernel(Lines<T> a, int lane_bits, Counts counts) {
    const int lanes = 1 << lane_bits, lane = int(threadIdx.x) & (lanes - 1), team_bits = 8 - lane_bits;
    static_assert(block_threads == 1 << 8 && loads <= 8, "a byte for each line's count");
    const int64_t teams = 1 << team_bits, round_lines = teams * loads;
    int64_t found = 0;
    for (int64_t start = blockIdx.x * round_lines; start < a.count; start += gridDim.x * round_lines) {
        const int64_t line = start + (threadIdx.x >> lane_bits), lines = steps_below(a.count - line, team_bits);
        const uint32_t bits = nonzero_bits(a.values, line * a.ld + lane, teams * a.ld, lane < a.length ? lines : 0);
        found += count_bits(bits);
        uint64_t bytes = 0;
        SHARD_UNROLL
        for (int i = 0; i < loads; i++) bytes |= uint64_t(bits >> i & 1) << 8 * i;
        bytes = group_sum(bytes, lanes);
        for (int i = lane; i < loads && i < lines; i += lanes)
            counts.put(line + i * teams, uint32_t(bytes >> 8 * i & 0xff));
    }
    counts.finish(found);
}

/* One count a line: 2^lane_bits lanes take one of a line's `pieces`. */
template <class T>
__global__ void long_lines_kernel(Lines<T> a, int lane_bits, int64_t pieces, int piece_length, Counts counts) {
    const int lanes = 1 << lane_bits, lane = int(threadIdx.x) & (lanes - 1);
    const int64_t teams = block_threads >> lane_bits, tasks = a.count * pieces;
    int64_t found = 0;
    for (int64_t start = blockIdx.x * teams; start < tasks; start += gridDim.x * teams) {
        const int64_t task = start + (threadIdx.x >> lane_bits), line = pieces == 1 ? task : task / pieces;
        const int64_t begin = (task - line * pieces) * piece_length;
        const int length = task < tasks ? int(lesser<int64_t>(a.length - begin, piece_length)) : 0;
        uint32_t count = 0;
        for (int i = lane; i < length; i += lanes * loads)
            count +=
                count_bits(nonzero_bits(a.values, line * a.ld + begin + i, lanes, steps_below(length - i, lane_bits)));
        found += count;
        count = group_sum(count, lanes);
        if (lane == 0 && task < tasks) counts.put(line, count);
    }
    counts.finish(found);
}

/* One count a place, for a few lines: a thread takes `loads` places. */
template <class T> __global__ void few_lines_kernel(Lines<T> a, Counts counts) {
    constexpr int64_t round_places = block_threads * loads;
    int64_t found = 0;
    for (int64_t place = blockIdx.x * round_places + threadIdx.x; place < a.length; place += gridDim.x * round_places) {
        const int64_t places = divide_up(a.length - place, block_threads);
        uint32_t tallies[loads] = {};
        for (int64_t line = 0; line < a.count; line++) {
            const uint32_t bits = nonzero_bits(a.values, line * a.ld + place, block_threads, places);
            found += count_bits(bits);
            SHARD_UNROLL
            for (int i = 0; i < loads; i++) tallies[i] += bits >> i & 1;
        }
        SHARD_UNROLL
        for (int i = 0; i < loads; i++)
            if (i < places) counts.put(place + i * block_threads, tallies[i]);
    }
    counts.finish(found);
}

/* A workgroup takes a strip of `width` places in a band of lines, `depth` lines at a time. */
struct Strips {
    int width, depth, band_lines;
    int64_t count, bands;
};

/* One count a place. */
template <class T> __global__ void many_lines_kernel(Lines<T> a, Strips strips, Counts counts) {
    SHARD_SHARED(tallies, uint32_t[block_threads]);
    const int across = int(threadIdx.x) % strips.width, down = int(threadIdx.x) / strips.width;
    int64_t found = 0;
    for (int64_t task = blockIdx.x; task < strips.count * strips.bands; task += gridDim.x) {
        const int64_t place = task % strips.count * strips.width + across;
        const int64_t line = task / strips.count * strips.band_lines + down;
        const bool active = place < a.length && down < strips.depth && line < a.count;
        const int band = active ? int(lesser<int64_t>(a.count - line, strips.band_lines - down)) : 0;
        const int steps = (band + strips.depth - 1) / strips.depth;
        const int64_t step = strips.depth * a.ld;
        uint32_t count = 0;
        for (int i = 0; i < steps; i += loads)
            count += count_bits(nonzero_bits(a.values, line * a.ld + place + i * step, step, steps - i));
        found += count;
        if (strips.depth > 1) {
            if (down == 0) tallies[across] = 0;
            __syncthreads();
            atomicAdd(&tallies[across], count);
            __syncthreads();
            if (down == 0) count = tallies[across];
        }
        if (active && down == 0) counts.put(place, count);
    }
    counts.finish(found);
}

/* Clears the counts if it must. The grid is large enough to balance, and small enough that its atomics cost nothing. */
template <class... Parameters, class... Arguments>
shard_status start(shard_device *device, int64_t rounds, int64_t count_length, Counts counts,
                   void (*kernel)(Parameters...), Arguments... arguments) {
    if (counts.shared)
        SHARD_CHECK(
            device->kernels.runtime.fill(device, counts.each.data, 0, count_length * (counts.each.wide ? 8 : 4)));
    const int64_t blocks = std::min<int64_t>(rounds, 8 * state_of(device).resident_blocks);
    return launch_blocks(device, blocks, block_threads, kernel, arguments..., counts);
}

template <class T> shard_status count_by_line(shard_device *device, Lines<T> a, Counts counts) {
    if (a.length <= group_lanes) {
        const int lane_bits = bits_below(a.length);
        const int64_t rounds = divide_up(a.count, (block_threads >> lane_bits) * loads);
        return start(device, rounds, a.count, counts, short_lines_kernel<T>, a, lane_bits);
    }
    constexpr int longest_piece = 8 * loads * group_lanes;
    const int lane_bits = std::clamp(bits_below(divide_up(a.length, loads)), 3, bits_below(group_lanes));
    const int64_t pieces = divide_up(a.length, longest_piece);
    const int piece_length = int(divide_up(a.length, pieces * group_lanes)) * group_lanes;
    counts.shared = pieces > 1;
    return start(device, divide_up(a.count * pieces, block_threads >> lane_bits), a.count, counts, long_lines_kernel<T>,
                 a, lane_bits, pieces, piece_length);
}

template <class T> shard_status count_by_place(shard_device *device, Lines<T> a, Counts counts) {
    if (a.count < 2 * loads)
        return start(device, divide_up(a.length, block_threads * loads), a.length, counts, few_lines_kernel<T>, a);
    Strips strips{};
    strips.count = divide_up(a.length, block_threads);
    strips.width = int(strips.count == 1 ? a.length : divide_up(a.length, strips.count * group_lanes) * group_lanes);
    strips.depth = block_threads / strips.width;
    const int64_t wanted_bands = divide_up(4 * state_of(device).resident_blocks, strips.count);
    const int64_t batches = divide_up(a.count, wanted_bands * strips.depth * loads);
    strips.band_lines = int(std::clamp<int64_t>(batches, 4, 1 << 16)) * strips.depth * loads;
    strips.bands = divide_up(a.count, strips.band_lines);
    counts.shared = strips.bands > 1;
    return start(device, strips.count * strips.bands, a.length, counts, many_lines_kernel<T>, a, strips);
}

shard_status count_nonzeros(shard_device *device, const shard_dense *a, bool by_row, shard_ints each, int64_t *total) {
    if (total) SHARD_CHECK(device->kernels.runtime.fill(device, total, 0, sizeof *total));
    if (a->rows == 0 || a->cols == 0)
        return device->kernels.array.sequence(device, by_row ? a->rows : a->cols, 0, 0, each);
    return with_value_type(a->type, [=](auto zero) {
        using T = decltype(zero);
        const Lines<T> lines = {static_cast<const T *>(a->values), shard_line_count(a), shard_line_length(a), a->ld};
        const Counts counts = {each, total, false};
        return by_row == (a->order == SHARD_ROW_MAJOR) ? count_by_line(device, lines, counts)
                                                       : count_by_place(device, lines, counts);
    });
}

} // namespace

void add_nnz(shard_kernels *table) { table->filter.count_nonzeros = count_nonzeros; }

} // namespace shard_gpu
