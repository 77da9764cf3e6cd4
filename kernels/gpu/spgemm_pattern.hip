/* The pattern of a sparse product. Some lanes take a row, and collect its columns in a hash table in shared memory:
 * once to count them and, unless there was room to keep them, once more to write them. A row that does not fit goes on
 * to more lanes, with a larger table, or to a bitmap if the columns are few enough. */
#include "spgemm.h"

#include <cmath>

namespace shard_gpu {
namespace {

/* What each lane adds to its row's limits. The table is at most half full, plus one column a lane. */
constexpr int lane_slot_bits = 4, lane_slots = 1 << lane_slot_bits, lane_columns = lane_slots / 2, lane_entries = 64;
constexpr int group_bits = bits_below(group_lanes), block_bits = bits_below(block_threads);
constexpr int growth_bits = 2, max_tiers = 1 + block_bits / growth_bits;
/* With an odd share of the bitmap, neighbouring lanes use different banks. */
constexpr int lane_words = 31, most_windows = 16;
constexpr uint32_t window_columns = block_threads * lane_words * SHARD_WORD_BITS;
constexpr uint32_t vacant = ~0U; /* sorts after every column */

/* Shared memory moves this much at once. */
struct alignas(16) Four {
    uint32_t words[4];
};

/* Rows that get the same number of lanes. */
struct Tier {
    const int64_t *rows; /* NULL for all that begin a block */
    int64_t count;
    int lane_bits;
    int across_bits; /* of the lanes that share one row of B */
    bool by_bitmap;
    uint32_t *kept; /* NULL, or a full set's room for each row, where the count leaves its columns; or `vacant` */

    SHARD_DEVICE uint32_t *kept_by(int64_t item) const { return kept + (item * lane_columns << lane_bits); }
    SHARD_DEVICE int lane() const { return int(threadIdx.x) & ((1 << lane_bits) - 1); }
};

struct ColumnSet {
    static constexpr uint32_t longest_b_row = ~0U; /* a long one overflows it soon */
    Four *table, *list;                            /* the list has the columns in the order found */
    int *count;
    int lane_bits;

    SHARD_DEVICE int capacity() const { return lane_columns << lane_bits; }

    SHARD_DEVICE void clear(int lane) const {
        const Four none = {{vacant, vacant, vacant, vacant}};
        for (int i = 0; i < lane_slots / 4; i++) table[(i << lane_bits) + lane] = none;
        for (int i = 0; i < lane_columns / 4; i++) list[(i << lane_bits) + lane] = none;
        if (lane == 0) *count = 0;
    }

    /* False if the set has overflowed, which leaves its count above its capacity. */
    SHARD_DEVICE bool insert(uint32_t column) const {
        auto *slots = reinterpret_cast<uint32_t *>(table);
        const int bits = lane_slot_bits + lane_bits;
        for (uint32_t slot = column * 0x9e3779b1U >> (32 - bits);; slot = (slot + 1) & ((1U << bits) - 1)) {
            uint32_t held = *static_cast<volatile uint32_t *>(slots + slot);
            if (held == vacant) held = atomicCAS(slots + slot, vacant, column);
            if (held == column) return true;
            if (held == vacant) break;
        }
        const int place = atomicAdd(count, 1);
        if (place < capacity()) reinterpret_cast<uint32_t *>(list)[place] = column;
        return place < capacity();
    }

    /* A column's place in its row is the number of lesser ones. */
    template <class Put> SHARD_DEVICE void write_sorted(int lane, Put put) const {
        const int found = *count;
        for (int i = lane; i < found; i += 1 << lane_bits) {
            const uint32_t column = reinterpret_cast<const uint32_t *>(list)[i];
            int place = 0;
            for (int j = 0; 4 * j < found; j++) {
                const Four others = list[j];
                for (const uint32_t other : others.words) place += other < column;
            }
            put(place, column);
        }
    }
};

/* A bit for each column of a window. */
struct ColumnBits {
    static constexpr uint32_t longest_b_row = 1 << 16; /* a single group of lanes would have to read it */
    uint32_t *words;
    uint32_t first;

    SHARD_DEVICE bool insert(uint32_t column) const {
        const uint32_t place = column - first, bit = 1U << place % SHARD_WORD_BITS;
        if (place < window_columns) atomicOr(words + place / SHARD_WORD_BITS, bit);
        return true;
    }
};

/* Adds this lane's share of one term's columns, unless the row is too much for its tier. */
template <class Set>
SHARD_DEVICE bool collect_term(const shard_csr_view &a, const shard_csr_view &b, shard_block_shape blocks, int64_t row,
                               const Tier &tier, const Set &set) {
    const int64_t length = length_of(a, row);
    if (length > int64_t{lane_entries << tier.lane_bits} * blocks.inner) return false;
    const int32_t *a_columns = columns_of(a) + shard_ints_get(a.offsets, row);
    const int a_step = blocks.inner << (tier.lane_bits - tier.across_bits), b_step = blocks.columns << tier.across_bits;
    const int b_first = (tier.lane() & ((1 << tier.across_bits) - 1)) * blocks.columns;
    for (int k = (tier.lane() >> tier.across_bits) * blocks.inner; k < int(length); k += a_step) {
        const int32_t *b_columns = columns_of(b) + shard_ints_get(b.offsets, a_columns[k]);
        const auto b_length = uint32_t(length_of(b, a_columns[k]));
        if (b_length > Set::longest_b_row) return false;
        for (uint32_t j = b_first; j < b_length; j += b_step)
            if (!set.insert(uint32_t(b_columns[j]))) return false;
    }
    return true;
}

template <class Set>
SHARD_DEVICE bool collect(const Operands &operands, int64_t row, const Tier &tier, const Set &set) {
    SHARD_UNROLL
    for (int t = 0; t < SHARD_MAX_TERMS; t++)
        if (t < operands.terms && !collect_term(operands.a[t], operands.b[t], operands.blocks, row, tier, set))
            return false;
    return true;
}

/* Here and in bitmap_kernel(), both passes give up on the same rows, which the first lists in `rest`. */
__global__ void __launch_bounds__(block_threads)
    hash_kernel(Operands operands, Tier tier, BlockPattern pattern, RowList::Writer rest) {
    SHARD_SHARED(tables, Four[block_threads * lane_slots / 4]);
    SHARD_SHARED(lists, Four[block_threads * lane_columns / 4]);
    SHARD_SHARED(counts, int[block_threads]);
    const int lane = tier.lane(), first_lane = int(threadIdx.x) - lane;
    const int group = first_lane >> tier.lane_bits, groups = block_threads >> tier.lane_bits;
    const ColumnSet set = {tables + first_lane * (lane_slots / 4), lists + first_lane * (lane_columns / 4),
                           counts + group, tier.lane_bits};
    for (int64_t first = int64_t(blockIdx.x) * groups; first < tier.count; first += int64_t(gridDim.x) * groups) {
        const int64_t item = lesser(first + group, tier.count - 1);
        const int64_t row = tier.rows ? tier.rows[item] : item * operands.blocks.rows;
        const bool exists = item == first + group;
        if (first >= int64_t(gridDim.x) * groups) __syncthreads(); /* the last round may still be reading */
        set.clear(lane);
        __syncthreads();
        const bool collected = exists && collect(operands, row, tier, set);
        __syncthreads();
        const bool fits = collected && *set.count <= set.capacity();
        if (pattern.columns) {
            const int count = *set.count;
            if (fits)
                set.write_sorted(lane,
                                 [&](int place, uint32_t column) { pattern.put(row, place, count, int32_t(column)); });
        } else if (fits) {
            if (lane == 0) pattern.set_count(row, *set.count);
            if (tier.kept)
                set.write_sorted(lane, [&](int place, uint32_t column) { tier.kept_by(item)[place] = column; });
        } else if (exists && lane == 0) {
            rest.add(row);
            if (tier.kept) *tier.kept_by(item) = vacant;
        }
    }
}

/* The second pass of a first tier that has kept its columns. */
__global__ void copy_kept_kernel(Tier tier, BlockPattern pattern) {
    for (int64_t i = grid_thread(); i < tier.count << tier.lane_bits; i += grid_size()) {
        const int64_t item = i >> tier.lane_bits, row = item * pattern.blocks.rows, count = pattern.count(row);
        const uint32_t *columns = tier.kept_by(item);
        if (count == 0 || columns[0] == vacant) continue;
        for (int place = tier.lane(); place < count; place += 1 << tier.lane_bits)
            pattern.put(row, place, count, int32_t(columns[place]));
    }
}

/* A workgroup takes a row, and reads it once for each window of the columns. */
__global__ void __launch_bounds__(block_threads)
    bitmap_kernel(Operands operands, Tier tier, BlockPattern pattern, RowList::Writer rest) {
    SHARD_SHARED(words, uint32_t[block_threads * lane_words]);
    const int64_t cols = operands.b[0].cols;
    const int share = int(lesser<int64_t>(divide_up(shard_words_for(cols), block_threads) | 1, lane_words));
    const int begin = int(threadIdx.x) * share, end = begin + share;
    for (int64_t item = blockIdx.x; item < tier.count; item += gridDim.x) {
        const int64_t row = tier.rows[item];
        int found = 0;
        bool fits = true;
        for (uint32_t first = 0; fits && first < cols; first += window_columns) {
            for (int i = begin; i < end; i++) words[i] = 0;
            __syncthreads();
            int refusals = 0, mine = 0, in_window = 0;
            block_scan(int{!collect(operands, row, tier, ColumnBits{words, first})}, refusals); /* also a barrier */
            if (refusals > 0) fits = false;
            for (int i = begin; i < end; i++) mine += count_bits(words[i]);
            int place = found + block_scan(mine, in_window);
            found += in_window;
            if (!pattern.columns || !fits) continue;
            const int64_t count = pattern.count(row);
            for (int i = begin; i < end; i++)
                for (uint32_t bits = words[i]; bits; bits &= bits - 1)
                    pattern.put(row, place++, count, int32_t(first) + i * SHARD_WORD_BITS + lowest_bit(bits));
        }
        if (pattern.columns || threadIdx.x > 0) continue;
        if (fits) pattern.set_count(row, found);
        else rest.add(row);
    }
}

int bits_for(double count) { return bits_below(uint64_t(std::ceil(std::min(count, 1e9)))); }

/* Up to a group of lanes, there is room for a typical row even if no two of its products meet. */
Tier first_tier(const shard_device *device, const Operands &operands) {
    const shard_block_shape blocks = operands.blocks;
    const int64_t rows = operands.a[0].rows / blocks.rows;
    double products = 0;
    for (int t = 0; t < operands.terms; t++)
        products +=
            mean_length(operands.a[t]) / blocks.inner * std::max(1.0, mean_length(operands.b[t]) / blocks.columns);
    const int roomy = bits_for(products / lane_columns);
    const int to_fill_device = bits_for(4.0 * state_of(device).resident_blocks * block_threads / double(rows + 1));
    const int wanted =
        std::max(std::min(roomy, std::max(group_bits, to_fill_device)), bits_for(products / lane_entries));
    const int lane_bits = std::min(wanted, block_bits);
    const int across_bits = bits_for(mean_length(operands.b[0]) / blocks.columns / 8);
    return {nullptr, rows, lane_bits, std::min(across_bits, lane_bits), false, nullptr};
}

/* For the rows that `tier` has left. It has no rows if they must be sorted. */
Tier next_tier(const Tier &tier, const RowList &left, int64_t cols) {
    const bool by_bitmap = tier.lane_bits >= group_bits && cols <= int64_t{most_windows} * window_columns;
    if (tier.by_bitmap || (tier.lane_bits == block_bits && !by_bitmap)) return {};
    const int lane_bits = by_bitmap ? block_bits : std::min(tier.lane_bits + growth_bits, block_bits);
    return {left.rows(), left.count(), lane_bits, std::max(tier.across_bits, std::min(lane_bits, group_bits)),
            by_bitmap,   nullptr};
}

/* The tiers that the count went through, for the columns to follow. */
class Search {
  public:
    Search(shard_device *device_, const Operands &operands_) : device(device_), operands(operands_) {}

    shard_status count(const BlockPattern &pattern) {
        Tier tier = first_tier(device, operands);
        SHARD_CHECK(find_room(tier));
        do {
            RowList &left = rest[used];
            tiers[used++] = tier;
            SHARD_CHECK(left.open(device, tier.count));
            SHARD_CHECK(run(tier, pattern, left));
            SHARD_CHECK(left.close());
            tier = next_tier(tier, left, operands.b[0].cols);
        } while (tier.count > 0);
        return find_long_rows(device, operands, rest[used - 1], pattern);
    }

    shard_status write(const BlockPattern &pattern) const {
        for (int i = 0; i < used; i++)
            SHARD_CHECK(tiers[i].kept
                            ? launch(device, tiers[i].count << tiers[i].lane_bits, copy_kept_kernel, tiers[i], pattern)
                            : run(tiers[i], pattern, rest[i]));
        return find_long_rows(device, operands, rest[used - 1], pattern);
    }

  private:
    /* It may take twice the bytes of the operands. */
    shard_status find_room(Tier &tier) {
        constexpr int64_t words_an_entry = 4;
        const int64_t words = tier.count * lane_columns << tier.lane_bits;
        if (words > words_an_entry * (operands.a[0].entries + operands.b[0].entries)) return SHARD_OK;
        SHARD_CHECK(kept.allocate(device, words));
        tier.kept = kept.data();
        return SHARD_OK;
    }

    shard_status run(const Tier &tier, const BlockPattern &pattern, const RowList &left) const {
        return launch_rounds(device, divide_up(tier.count, block_threads >> tier.lane_bits),
                             tier.by_bitmap ? bitmap_kernel : hash_kernel, operands, tier, pattern, left.writer());
    }

    shard_device *device;
    const Operands &operands;
    Tier tiers[max_tiers] = {};
    RowList rest[max_tiers];
    Array<uint32_t> kept;
    int used = 0;
};

} // namespace

shard_status find_product_pattern(shard_device *device, const Operands *operands, shard_buffer *offsets,
                                  shard_buffer *columns, int64_t *entries) {
    const int64_t rows = operands->a[0].rows;
    Search search(device, *operands);
    Array<int64_t> counts;
    SHARD_CHECK(counts.allocate(device, rows + 1));
    const shard_ints starts = {counts.data(), true};
    SHARD_CHECK(search.count({operands->blocks, starts, nullptr}));
    SHARD_CHECK(device->kernels.array.scan(device, rows, 0, starts));
    SHARD_CHECK(counts.read(rows, entries));

    const bool wide = *entries > INT32_MAX;
    SHARD_CHECK(shard_buffer_alloc(device, rows + 1, wide ? sizeof(int64_t) : sizeof(int32_t), offsets));
    SHARD_CHECK(device->kernels.array.shift(device, rows + 1, starts, 0, {offsets->data, wide}));
    counts.release();
    SHARD_CHECK(shard_buffer_alloc(device, *entries, sizeof(int32_t), columns));
    if (*entries == 0) return SHARD_OK;
    return search.write({operands->blocks, {offsets->data, wide}, static_cast<int32_t *>(columns->data)});
}

} // namespace shard_gpu
