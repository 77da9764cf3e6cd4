/* Work that is split evenly by entries, 32 to a word, whatever the lengths of the rows. */
#ifndef SHARD_GPU_ENTRIES_H
#define SHARD_GPU_ENTRIES_H

#include "filter_rules.h"
#include "wavefront.h"

namespace shard_gpu {

static_assert(group_lanes == SHARD_WORD_BITS, "a group of lanes takes one word at a time");
constexpr int block_groups = block_threads / group_lanes;

SHARD_DEVICE int group_lane() { return int(threadIdx.x % group_lanes); }
SHARD_DEVICE int block_group() { return int(threadIdx.x / group_lanes); }

/* The votes of this lane's group. The whole wavefront, of `width` lanes, must take part. */
SHARD_DEVICE uint32_t group_vote(bool condition, int width) {
    const unsigned first_lane = has_wide_wavefronts ? threadIdx.x & unsigned(width - group_lanes) : 0;
    return uint32_t(vote(condition) >> first_lane);
}

/* One workgroup a round, within the limit on grids: many short ones leave no multiprocessor idle at the end. */
template <class... Parameters, class... Arguments>
shard_status launch_rounds(shard_device *device, int64_t rounds, void (*kernel)(Parameters...),
                           Arguments... arguments) {
    return launch_blocks(device, std::min<int64_t>(rounds, 1 << 22), block_threads, kernel, arguments...);
}

/* Reads the first `count` of N elements that are `step` apart, and clears the rest. A whole batch has no conditions,
 * which lets the compiler start every load before it waits for one. */
template <class T, int N> SHARD_DEVICE void load_batch(T (&loaded)[N], const T *from, int64_t step, int64_t count) {
    if (count >= N) {
        SHARD_UNROLL
        for (int i = 0; i < N; i++) loaded[i] = from[i * step];
        return;
    }
    const int wanted = int(greater<int64_t>(count, 0));
    SHARD_UNROLL
    for (int i = 0; i < N; i++) loaded[i] = i < wanted ? from[i * step] : T{};
}

/* The last row from `first` to `last` that starts at or before `offset`. */
template <class Offset> SHARD_DEVICE Offset row_at(const Offset *offsets, Offset first, Offset last, Offset offset) {
    while (first < last) {
        const Offset middle = last - (last - first) / 2;
        if (offsets[middle] <= offset) first = middle;
        else last = middle - 1;
    }
    return first;
}

struct Entry {
    int64_t position, row;
    int64_t column; /* as stored, with the base; only if the view has columns */
    bool exists;    /* if not, the rest describes the last entry */
};

constexpr int words_in_flight = 4;

/* A group takes `span` words in a round. Its lanes first search for the row at which each word starts, which leaves
 * each entry only a few rows to choose from. */
template <class Offset, class Index, class Visit>
__global__ void entries_kernel(shard_csr_view a, int span, Visit visit) {
    const auto *offsets = static_cast<const Offset *>(a.offsets.data);
    const auto *columns = static_cast<const Index *>(a.columns.data);
    const Offset last = Offset(a.entries - 1), base = Offset(a.base);
    const int64_t round_entries = int64_t(block_groups) * span * group_lanes;
    const int lane = group_lane();
    for (int64_t start = blockIdx.x * round_entries; start < a.entries; start += gridDim.x * round_entries) {
        const Offset first = Offset(start) + Offset(block_group() * span * group_lanes);
        const Offset bound = lesser(first + Offset(lesser(lane, span) * group_lanes), last);
        const Offset bound_row = row_at(offsets, Offset(0), Offset(a.rows - 1), bound + base);
        for (int batch = 0; batch < span; batch += words_in_flight) {
            const Offset mine = first + Offset(batch * group_lanes + lane);
            Index loaded[words_in_flight];
            SHARD_UNROLL
            for (int i = 0; i < words_in_flight; i++)
                loaded[i] = columns ? columns[lesser(mine + Offset(i * group_lanes), last)] : 0;
            SHARD_UNROLL
            for (int i = 0; i < words_in_flight; i++) {
                const Offset position = mine + Offset(i * group_lanes), clamped = lesser(position, last);
                const Offset low = shuffle(bound_row, batch + i, group_lanes);
                const Offset high = shuffle(bound_row, batch + i + 1, group_lanes);
                const Offset row = row_at(offsets, low, high, clamped + base);
                visit(Entry{int64_t(clamped), int64_t(row), loaded[i], position <= last});
            }
        }
    }
}

/* Calls visit(Entry) on the device for every entry of a view with valid offsets. Whole wavefronts call it together,
 * and a group's lanes have the entries of one word. */
template <class Visit> shard_status for_each_entry(shard_device *device, const shard_csr_view &a, Visit visit) {
    constexpr int64_t most_batches = (group_lanes - 1) / words_in_flight; /* one more lane finds the span's end */
    const int64_t words = shard_words_for(a.entries), groups = int64_t(state_of(device).resident_blocks) * block_groups;
    const int span = words_in_flight * int(std::clamp<int64_t>(words / (groups * words_in_flight), 1, most_batches));
    auto kernel = a.columns.wide ? entries_kernel<uint32_t, int64_t, Visit> : entries_kernel<uint32_t, int32_t, Visit>;
    if (a.offsets.wide)
        kernel = a.columns.wide ? entries_kernel<uint64_t, int64_t, Visit> : entries_kernel<uint64_t, int32_t, Visit>;
    return launch_rounds(device, divide_up(words, block_groups * span), kernel, a, span, visit);
}

/* The sum of the values of the workgroup's earlier threads. `total` gets the sum of them all. */
template <class T> SHARD_DEVICE T block_scan(T value, T &total) {
    SHARD_SHARED(group_sums, T[block_groups]);
    const int lane = group_lane();
    T through = value;
    for (int distance = 1; distance < group_lanes; distance *= 2) {
        const T earlier = shuffle(through, greater(lane - distance, 0), group_lanes);
        if (lane >= distance) through += earlier;
    }
    __syncthreads(); /* an earlier call may still be reading */
    if (lane == group_lanes - 1) group_sums[block_group()] = through;
    __syncthreads();
    T before = through - value;
    total = 0;
    for (int group = 0; group < block_groups; group++) {
        if (group < block_group()) before += group_sums[group];
        total += group_sums[group];
    }
    return before;
}

SHARD_DEVICE void atomic_add(int64_t *to, int64_t value) {
    atomicAdd(reinterpret_cast<unsigned long long *>(to), static_cast<unsigned long long>(value));
}

} // namespace shard_gpu

#endif
