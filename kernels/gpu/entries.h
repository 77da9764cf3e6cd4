/* Work that is split evenly by entries, 32 to a word, whatever the lengths of the rows. */
#ifndef SHARD_GPU_ENTRIES_H
#define SHARD_GPU_ENTRIES_H

#include "kernels/common/filter_rules.h"
#include "wavefront.h"

namespace shard_gpu {

static_assert(group_lanes == SHARD_WORD_BITS, "a group of lanes takes one word at a time");
static_assert(block_threads == SHARD_TILE_WORDS, "a workgroup takes a tile, with a thread for each word");
constexpr int block_groups = block_threads / group_lanes, tile_entries = SHARD_TILE_WORDS * SHARD_WORD_BITS;

SHARD_DEVICE int group_lane() { return int(threadIdx.x % group_lanes); }
SHARD_DEVICE int block_group() { return int(threadIdx.x / group_lanes); }

/* The votes of this lane's group. The whole wavefront, of `width` lanes, must take part. */
SHARD_DEVICE uint32_t group_vote(bool condition, int width) {
    const unsigned first_lane = has_wide_wavefronts ? threadIdx.x & unsigned(width - group_lanes) : 0;
    return uint32_t(vote(condition) >> first_lane);
}

/* Reads `count` elements, at least one, that are `step` apart, and fills the rest of the batch with the last. With no
 * conditions, the compiler starts every load before it waits for one. */
template <class T, int N, class Step>
SHARD_DEVICE void load_batch(T (&loaded)[N], const T *from, Step step, int count) {
    SHARD_UNROLL
    for (int i = 0; i < N; i++) loaded[i] = from[lesser(i, count - 1) * step];
}

/* A word whose lowest `count` bits are set, for any count. */
SHARD_DEVICE uint32_t first_bits(int64_t count) {
    return count >= SHARD_WORD_BITS ? ~0U : (1U << greater<int64_t>(count, 0)) - 1;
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

template <class Offset, class Index> struct Entry {
    Offset position, row;
    Index column, previous; /* only if asked for: as stored here, and at the position before if there is one */
    bool starts_row;
    bool exists; /* if not, it has the last entry's position, row and columns */
};

/* The rows of a word's entries. An entry's row is `before`, plus the starts up to it, plus at most `unseen`. */
template <class Offset> struct alignas(16) WordRows {
    Offset before;
    uint32_t starts;
    Offset unseen; /* zero unless some rows are empty */
};

/* For the entries from `first` to `last`, as offsets, which lie in one word. */
template <class Offset>
SHARD_DEVICE WordRows<Offset> find_rows(const Offset *offsets, Offset last_row, Offset first, Offset last) {
    const Offset first_row = row_at(offsets, Offset(0), last_row, first);
    uint32_t starts = offsets[first_row] == first;
    const Offset before = first_row - starts;
    Offset row = first_row;
    for (Offset next = offsets[row + 1]; next <= last; next = offsets[row + 1]) {
        starts |= 1U << (next - first);
        if (++row - first_row == SHARD_WORD_BITS) row = row_at(offsets, row, last_row, last);
    }
    return {before, starts, row - before - Offset(count_bits(starts))};
}

/* Calls visit(Entry, word) for each of a group's words in turn. Regular words are whole, have no unseen rows, and are
 * not the matrix's first, so they need no branches. */
template <class Index, bool WithColumns, bool Regular, class Offset, class Visit>
SHARD_DEVICE void visit_words(const shard_csr_view &a, const WordRows<Offset> *words, int count, Offset first,
                              Visit visit) {
    constexpr int batch = WithColumns ? 8 : 1;
    const auto *offsets = static_cast<const Offset *>(a.offsets.data);
    const auto *columns = static_cast<const Index *>(a.columns.data);
    const Offset last = Offset(a.entries - 1), base = Offset(a.base);
    const uint32_t mine = 1U << group_lane(), up_to_mine = mine | (mine - 1);
    SHARD_KEEP_ROLLED
    for (int word = 0; word < count; word += batch, first += batch * SHARD_WORD_BITS) {
        Entry<Offset, Index> entries[batch] = {};
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            entries[i].exists = Regular || first + i * SHARD_WORD_BITS <= last;
            entries[i].position = entries[i].exists ? first + i * SHARD_WORD_BITS : last;
            if (!WithColumns) continue;
            const Index *column = Regular ? columns + first + i * SHARD_WORD_BITS : columns + entries[i].position;
            entries[i].column = load_once(column);
            entries[i].previous = column[Regular || entries[i].position > 0 ? -1 : 0];
        }
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            Entry<Offset, Index> &entry = entries[i];
            const WordRows<Offset> rows = words[word + i];
            entry.row = rows.before + Offset(count_bits(rows.starts & up_to_mine));
            entry.starts_row = rows.starts & mine;
            if (!Regular && rows.unseen) {
                entry.row = row_at(offsets, entry.row, entry.row + rows.unseen, entry.position + base);
                entry.starts_row = offsets[entry.row] == entry.position + base;
            }
            visit(entry, word + i);
        }
    }
}

/* A workgroup takes a tile, and a group as many words as it has lanes, each of which first finds the rows of one. Whole
 * wavefronts call `visit` together. */
template <class Offset, class Index, bool WithColumns, class Visit>
SHARD_DEVICE void visit_tile(const shard_csr_view &a, int64_t tile, Visit visit) {
    SHARD_SHARED(words, WordRows<Offset>[block_threads]);
    const Offset start = Offset(tile) * tile_entries, last = Offset(a.entries - 1), base = Offset(a.base);
    const Offset mine = start + threadIdx.x * SHARD_WORD_BITS, my_last = mine + SHARD_WORD_BITS - 1;
    const WordRows<Offset> rows = find_rows(static_cast<const Offset *>(a.offsets.data), Offset(a.rows - 1),
                                            lesser(mine, last) + base, lesser(my_last, last) + base);
    const bool regular = !vote(rows.unseen || mine == 0 || my_last > last);
    wave_barrier(); /* an earlier call may still be reading */
    words[threadIdx.x] = rows;
    wave_barrier();
    const int first_word = block_group() * group_lanes;
    const int count = int(lesser<int64_t>(shard_words_for(a.entries - tile * tile_entries), group_lanes));
    const Offset first = start + first_word * SHARD_WORD_BITS + group_lane();
    if (WithColumns && regular) visit_words<Index, WithColumns, true>(a, words + first_word, group_lanes, first, visit);
    else visit_words<Index, WithColumns, false>(a, words + first_word, count, first, visit);
}

/* Calls `body` with zeros of the types of a view's offsets, without their sign, and of its columns. */
template <class Body> shard_status with_index_types(const shard_csr_view &a, Body body) {
    if (a.offsets.wide) return a.columns.wide ? body(uint64_t{}, int64_t{}) : body(uint64_t{}, int32_t{});
    return a.columns.wide ? body(uint32_t{}, int64_t{}) : body(uint32_t{}, int32_t{});
}

template <class Offset, class Index, bool WithColumns, class Visit>
__global__ void entries_kernel(shard_csr_view a, Visit visit) {
    for (int64_t tile = blockIdx.x; tile * tile_entries < a.entries; tile += gridDim.x)
        visit_tile<Offset, Index, WithColumns>(a, tile, [&](const auto &entry, int) {
            if (entry.exists) visit(entry);
        });
}

/* Calls visit(Entry) on the device for every entry of a view with valid offsets. */
template <bool WithColumns = false, class Visit>
shard_status for_each_entry(shard_device *device, const shard_csr_view &a, Visit visit) {
    return with_index_types(a, [&](auto offset, auto index) {
        return launch_rounds(device, divide_up(a.entries, tile_entries),
                             entries_kernel<decltype(offset), decltype(index), WithColumns, Visit>, a, visit);
    });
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

/* One workgroup turns counts into their starts, and appends their end. An odd share keeps its threads in different
 * banks. */
template <class T> __global__ void short_scan_kernel(T *in_out, int64_t length, T carried) {
    constexpr int share = 15, chunk = share * block_threads;
    SHARD_SHARED(counts, T[chunk]);
    for (int64_t start = 0; start < length; start += chunk) {
        T *items = in_out + start;
        const int thread = int(threadIdx.x), count = int(lesser<int64_t>(length - start, chunk));
        SHARD_UNROLL
        for (int i = 0; i < share; i++) {
            const int item = thread + i * block_threads;
            counts[item] = items[lesser(item, count - 1)] * (item < count);
        }
        __syncthreads();
        T *mine = counts + thread * share, sum = 0, total = 0;
        for (int i = 0; i < share; i++) sum += mine[i];
        T after = block_scan(sum, total) + sum;
        for (int i = share - 1; i >= 0; i--) mine[i] = after -= mine[i];
        __syncthreads();
        for (int item = thread; item < count; item += block_threads) items[item] = carried + counts[item];
        carried += total;
    }
    if (threadIdx.x == 0) in_out[length] = carried;
}

SHARD_DEVICE void atomic_add(int64_t *to, int64_t value) {
    atomicAdd(reinterpret_cast<unsigned long long *>(to), static_cast<unsigned long long>(value));
}

} // namespace shard_gpu

#endif
