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

/* A tally has the number of shares that have come above the bits of their sum. */
constexpr int sum_bits = 48, most_shares = 1 << (63 - sum_bits);

/* Adds one of `shares`. The last gets true, with the whole sum in `count`, and clears the tally. */
SHARD_DEVICE bool add_share(unsigned long long *tally, unsigned shares, int64_t &count) {
    const uint64_t earlier = atomicAdd(tally, count + (1ULL << sum_bits));
    if (earlier >> sum_bits != shares - 1) return false;
    count += int64_t(earlier & ((1ULL << sum_bits) - 1));
    *tally = 0;
    return true;
}

struct Counts {
    shard_ints each;
    int64_t *total;
    SumScratch *scratch;
    unsigned shares; /* of each count; 1 if there are more counts than tallies */

    SHARD_DEVICE void put(int64_t i, int64_t count) const {
        if (shares == 1 || add_share(scratch->tallies + i, shares, count)) shard_ints_set(each, i, count);
    }
    /* Whole counts that are `step` apart, as far as `room` after the first. Returns the sum of those. */
    SHARD_DEVICE uint32_t put(int64_t first, int step, int room, const uint32_t (&counts)[loads]) const {
        uint32_t sum = 0;
        const auto store = [&](auto *to) {
            SHARD_UNROLL
            for (int i = 0; i < loads; i++)
                if (i * step < room) to[i * step] = counts[i], sum += counts[i];
        };
        if (each.wide) store(static_cast<uint64_t *>(each.data) + first);
        else store(static_cast<uint32_t *>(each.data) + first);
        return sum;
    }
    /* Every thread of the workgroup calls it. */
    template <int Threads = block_threads> SHARD_DEVICE void finish(int64_t found) const {
        if (!total) return;
        found = block_sum<Threads>(found);
        if (threadIdx.x == 0 && add_share(&scratch->total, gridDim.x, found)) *total = found;
    }
};

template <class T> SHARD_DEVICE bool is_nonzero(T value) { return !(value == T{}); }

/* Of `count` elements that are `step` apart. */
template <class T, class Step> SHARD_DEVICE uint32_t count_run(const T *from, Step step, int count) {
    uint32_t found = 0;
    SHARD_KEEP_ROLLED
    for (; count > 0; count -= loads, from += loads * step) {
        T loaded[loads];
        load_batch(loaded, from, step, count);
        SHARD_UNROLL
        for (int i = 0; i < loads; i++) found += is_nonzero(loaded[i]) & (i < count);
    }
    return found;
}

/* One count a line, for lines of at most 32 elements: a group takes `depth` whole lines with each load. */
template <class T> __global__ void short_lines_kernel(Lines<T> a, int width, Counts counts) {
    const int length = int(a.length), lane = group_lane(), depth = group_lanes / length, group_lines = depth * loads;
    const int down = lesser(lane / length, depth - 1), across = lane % length;
    const uint32_t mine = lane < depth ? first_bits(length) << lane * length : 0;
    const int64_t round_lines = block_groups * group_lines;
    int64_t found = 0;
    for (int64_t start = blockIdx.x * round_lines; start < a.count; start += gridDim.x * round_lines) {
        const int64_t first = start + block_group() * group_lines;
        const int last = int(lesser<int64_t>(a.count - 1 - first, group_lines));
        const T *from = a.values + first * a.ld + across;
        T loaded[loads];
        SHARD_UNROLL
        for (int i = 0; i < loads; i++) loaded[i] = from[lesser(i * depth + down, last) * a.ld];
        uint32_t tallies[loads];
        SHARD_UNROLL
        for (int i = 0; i < loads; i++) tallies[i] = count_bits(group_vote(is_nonzero(loaded[i]), width) & mine);
        if (mine) found += counts.put(first + lane, depth, last + 1 - lane, tallies);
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
        uint32_t count =
            count_run(a.values + line * a.ld + begin + lane, lanes, (length - lane + lanes - 1) >> lane_bits);
        found += count;
        count = group_sum(count, lanes);
        if (lane == 0 && task < tasks) counts.put(line, count);
    }
    counts.finish(found);
}

/* One count a place, for a few lines: a thread takes `loads` places. */
template <class T> __global__ void few_lines_kernel(Lines<T> a, Counts counts) {
    constexpr int round_places = block_threads * loads;
    int64_t found = 0;
    for (int64_t place = int64_t(blockIdx.x) * round_places + threadIdx.x; place < a.length;
         place += int64_t(gridDim.x) * round_places) {
        const int places = int(lesser<int64_t>(a.length - place, round_places));
        uint32_t tallies[loads] = {};
        SHARD_KEEP_ROLLED
        for (int line = 0; line < int(a.count); line++) {
            T loaded[loads];
            load_batch(loaded, a.values + line * a.ld + place, block_threads,
                       (places + block_threads - 1) / block_threads);
            SHARD_UNROLL
            for (int i = 0; i < loads; i++) tallies[i] += is_nonzero(loaded[i]);
        }
        found += counts.put(place, block_threads, places, tallies);
    }
    counts.finish(found);
}

constexpr int strip_threads = 1024;

/* A workgroup takes a strip of `width` places in a band of lines, `depth` lines at a time. */
struct Strips {
    int width, depth, band_steps;
    unsigned count, tasks;
};

/* One count a place. */
template <class T>
__global__ __launch_bounds__(strip_threads, 2) void many_lines_kernel(Lines<T> a, Strips strips, Counts counts) {
    SHARD_SHARED(tallies, uint32_t[strip_threads]);
    const int across = int(threadIdx.x) % strips.width, down = int(threadIdx.x) / strips.width;
    const int band_lines = strips.band_steps * strips.depth;
    int64_t found = 0;
    for (unsigned task = blockIdx.x; task < strips.tasks; task += gridDim.x) {
        const int64_t place = int64_t(task % strips.count) * strips.width + across;
        const int64_t first = int64_t(task / strips.count) * band_lines;
        const bool active = place < a.length && down < strips.depth;
        const unsigned lines = active ? unsigned(lesser<int64_t>(a.count - first, band_lines)) : 0;
        uint32_t count = count_run(a.values + (first + down) * a.ld + place, strips.depth * a.ld,
                                   active ? int((lines - down + strips.depth - 1) / strips.depth) : 0);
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
    counts.finish<strip_threads>(found);
}

/* The grid is large enough to balance, and small enough that its atomics cost nothing. */
template <class... Parameters, class... Arguments>
shard_status start(shard_device *device, int64_t rounds, void (*kernel)(Parameters...), Arguments... arguments) {
    const int most = std::min(16 * state_of(device).resident_blocks, most_shares);
    return launch_blocks(device, divide_up(rounds, divide_up(rounds, most)), block_threads, kernel, arguments...);
}

template <class T> shard_status count_by_line(shard_device *device, Lines<T> a, Counts counts) {
    if (group_lanes / a.length * a.length > group_lanes * 3 / 4) { /* whole lines keep most lanes busy */
        const int64_t rounds = divide_up(a.count, group_lanes / a.length * loads * block_groups);
        return start(device, rounds, short_lines_kernel<T>, a, state_of(device).width, counts);
    }
    /* Lines are cut if they would leave most of the device idle, or make its last tasks long. */
    constexpr int shortest_piece = 8 * loads * group_lanes, longest_piece = 8 * shortest_piece;
    const int64_t filling = int64_t(state_of(device).resident_blocks) * block_groups / a.count;
    const int64_t wanted =
        std::clamp(filling < 3 ? 1 : filling, divide_up(a.length, longest_piece), divide_up(a.length, shortest_piece));
    const int64_t pieces = a.count > SumScratch::max_tallies ? 1 : std::min<int64_t>(wanted, most_shares);
    const int lane_bits = std::min(bits_below(divide_up(a.length, loads)), bits_below(group_lanes));
    const int piece_length = int(divide_up(a.length, pieces * group_lanes)) * group_lanes;
    counts.shares = unsigned(pieces);
    return start(device, divide_up(a.count * pieces, block_threads >> lane_bits), long_lines_kernel<T>, a, lane_bits,
                 pieces, piece_length, counts);
}

template <class T> shard_status count_by_place(shard_device *device, Lines<T> a, Counts counts) {
    if (a.count < 2 * loads)
        return start(device, divide_up(a.length, block_threads * loads), few_lines_kernel<T>, a, counts);
    /* Every band adds to every count, so workgroups are large, and there are no more of them than run at once. */
    const int blocks = std::max(state_of(device).resident_blocks * block_threads / strip_threads, 1);
    int widest = block_threads;
    while (widest < strip_threads && a.length > int64_t{widest} * blocks) widest *= 2;
    Strips strips{};
    strips.count = unsigned(divide_up(a.length, widest));
    strips.width =
        int(strips.count == 1 ? a.length : divide_up(a.length, int64_t(strips.count) * group_lanes) * group_lanes);
    strips.depth = strip_threads / strips.width;
    const int64_t wanted_bands = a.length > SumScratch::max_tallies ? 1 : std::max(unsigned(blocks) / strips.count, 1U);
    const int64_t batches = divide_up(a.count, wanted_bands * strips.depth * loads);
    strips.band_steps = int(std::clamp<int64_t>(batches, 4, (1 << 30) / (loads * strips.depth))) * loads;
    counts.shares = unsigned(divide_up(a.count, int64_t(strips.band_steps) * strips.depth));
    strips.tasks = strips.count * counts.shares;
    return launch_blocks(device, std::min<unsigned>(strips.tasks, most_shares), strip_threads, many_lines_kernel<T>, a,
                         strips, counts);
}

shard_status count_nonzeros(shard_device *device, const shard_dense *a, bool by_row, shard_ints each, int64_t *total) {
    if (a->rows == 0 || a->cols == 0) {
        SHARD_CHECK(device->kernels.array.sequence(device, total ? 1 : 0, 0, 0, {total, true}));
        return device->kernels.array.sequence(device, by_row ? a->rows : a->cols, 0, 0, each);
    }
    return with_value_type(a->type, [=](auto zero) {
        using T = decltype(zero);
        const Lines<T> lines = {static_cast<const T *>(a->values), shard_line_count(a), shard_line_length(a), a->ld};
        const Counts counts = {each, total, state_of(device).sums, 1};
        return by_row == (a->order == SHARD_ROW_MAJOR) ? count_by_line(device, lines, counts)
                                                       : count_by_place(device, lines, counts);
    });
}

} // namespace

void add_nnz(shard_kernels *table) { table->filter.count_nonzeros = count_nonzeros; }

} // namespace shard_gpu
