/* Cooperation among the lanes of a wavefront, a workgroup and a grid. Sums are formed in a fixed order. */
#ifndef SHARD_GPU_WAVEFRONT_H
#define SHARD_GPU_WAVEFRONT_H

#include "launch.h"
#include "values.h"

namespace shard_gpu {

/* Every wavefront is a whole number of groups of this many lanes, so code that keeps within one needs no width. */
constexpr int group_lanes = 32;

template <class T> SHARD_DEVICE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> SHARD_DEVICE T greater(T a, T b) { return a < b ? b : a; }

SHARD_DEVICE int count_bits(uint64_t mask) { return int(__popcll(mask)); }

SHARD_DEVICE int lowest_bit(uint64_t mask) { return int(__ffsll(static_cast<unsigned long long>(mask))) - 1; }
/* Of a mask that is not empty. */
SHARD_DEVICE int highest_bit(uint64_t mask) { return (63 - __clzll(static_cast<long long>(mask))) & 63; }
/* 32 for a word of zeros. */
SHARD_DEVICE int leading_zeros(uint32_t word) { return __clz(int(word)); }
SHARD_DEVICE uint64_t lanes_below(int lane) { return (uint64_t{1} << lane) - 1; }

/* The first position in [begin, end) that is not `before` the one sought. */
template <class Before> SHARD_DEVICE int64_t bisect(int64_t begin, int64_t end, Before before) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (before(middle)) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

/* The value of lane `from`, counted within this lane's group of `group` lanes, a power of two. */
template <class T> SHARD_DEVICE T shuffle(T value, int from, int group) {
    uint32_t words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    SHARD_UNROLL
    for (uint32_t &word : words) word = shuffle_word(word, from, group);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
}

/* Gives every lane of a group its group's values combined. */
template <class T, class Combine> SHARD_DEVICE T group_reduce(T value, int group, Combine combine) {
    const int lane = int(threadIdx.x) & (group - 1);
    for (int distance = group >> 1; distance > 0; distance >>= 1)
        value = combine(value, shuffle(value, lane ^ distance, group));
    return value;
}

template <class T> SHARD_DEVICE T group_sum(T value, int group) {
    return group_reduce(value, group, [](T a, T b) { return a + b; });
}

template <class T> SHARD_DEVICE T group_max(T value, int group) {
    return group_reduce(value, group, [](T a, T b) { return greater(a, b); });
}

/* The sum over a workgroup of that many threads, valid in its first. */
template <int Threads = block_threads, class T> SHARD_DEVICE T block_sum(T value) {
    constexpr int groups = Threads / group_lanes;
    SHARD_SHARED(group_sums, T[groups]);
    value = group_sum(value, group_lanes);
    __syncthreads(); /* an earlier call may still be reading */
    if (threadIdx.x % group_lanes == 0) group_sums[threadIdx.x / group_lanes] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int group = 1; group < groups; group++) value += group_sums[group];
    return value;
}

/* Consecutive workgroups that form the same sums. */
struct Team {
    int index, blocks;
};

/* Adds up the first `count` of each thread's sums over its team. Whichever workgroup finishes last adds the others'
 * shares, in a fixed order, and one of its threads calls store(which, total). */
template <class T, int Most, class Store>
SHARD_DEVICE void team_sums(SumScratch *scratch, Team team, const T (&sums)[Most], int count, Store store) {
    static_assert(Most <= SumScratch::max_sums);
    SHARD_SHARED(is_last, bool);
    SHARD_UNROLL
    for (int which = 0; which < Most; which++) {
        if (which >= count) continue; /* with a break, hipcc cannot unroll a loop that has barriers */
        const T share = block_sum(sums[which]);
        if (threadIdx.x == 0) scratch->partial[blockIdx.x][which] = convert<shard_scalar>(share);
    }
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicAdd(&scratch->arrived[team.index], 1U) == unsigned(team.blocks - 1);
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    for (int which = 0; which < count; which++) {
        T total{};
        for (int block = int(threadIdx.x); block < team.blocks; block += block_threads)
            total += convert<T>(scratch->partial[team.index * team.blocks + block][which]);
        total = block_sum(total);
        if (threadIdx.x == 0) store(which, convert<shard_scalar>(total));
    }
    if (threadIdx.x == 0) scratch->arrived[team.index] = 0;
}

SHARD_DEVICE Team whole_grid() { return {0, int(gridDim.x)}; }

} // namespace shard_gpu

#endif
