/* The two passes of prune and extract. */
#include "entries.h"

namespace shard_gpu {
namespace {

/* The words that a group of lanes reads before it uses any. */
template <class T> constexpr int batch_words = sizeof(T) > 8 ? 4 : 8;

template <class T> SHARD_DEVICE bool is_above(T value, double threshold) {
    if constexpr (is_complex<T>) return shard_complex_is_above(value.re, value.im, threshold);
    else return shard_real_is_above(value, threshold);
}

/* A group reads `words` words, alike for the whole wavefront, from element `first`. Each lane gets the bits of one.
 * They are clear from element `end`, which is positive. */
template <class T>
SHARD_DEVICE uint32_t bits_above(const T *values, int64_t first, int64_t end, int words, double threshold, int width) {
    constexpr int batch = batch_words<T>;
    const int lane = group_lane(), last = int(lesser<int64_t>(end - 1 - first, group_lanes * SHARD_WORD_BITS));
    uint32_t mine = 0;
    SHARD_KEEP_ROLLED
    for (int word = 0; word < words; word += batch) {
        T loaded[batch];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++)
            loaded[i] = load_once(values + first + lesser((word + i) * SHARD_WORD_BITS + lane, last));
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            const uint32_t bits = group_vote(is_above(loaded[i], threshold), width);
            if (lane == word + i) mine = bits;
        }
    }
    return mine & first_bits(end - first - lane * SHARD_WORD_BITS);
}

/* A group takes a batch of words from one row of a row-major matrix. */
template <class T> __global__ void mark_rows_kernel(shard_dense a, shard_rule rule, shard_marks marks, int width) {
    constexpr int batch = batch_words<T>;
    const double threshold = shard_threshold_of(&rule);
    const int64_t row_words = shard_words_for(a.cols), row_tasks = divide_up(row_words, batch);
    const int64_t tasks = a.rows * row_tasks;
    const int lane = group_lane();
    for (int64_t start = blockIdx.x * block_groups; start < tasks; start += gridDim.x * block_groups) {
        const int64_t task = lesser(start + block_group(), tasks - 1), row = task / row_tasks;
        const int64_t word = (task - row * row_tasks) * batch;
        const uint32_t bits = bits_above(static_cast<const T *>(a.values) + row * a.ld, word * SHARD_WORD_BITS, a.cols,
                                         batch, threshold, width);
        if (start + block_group() < tasks && lane < batch && word + lane < row_words)
            marks.words[row * row_words + word + lane] = {bits, 0};
    }
}

/* Each thread reads a whole word, and its neighbours the same word of the next rows. */
template <class T> __global__ void mark_columns_kernel(shard_dense a, shard_rule rule, shard_marks marks) {
    constexpr int batch = batch_words<T>;
    const double threshold = shard_threshold_of(&rule);
    const int64_t row_words = shard_words_for(a.cols), step = shard_dense_position(&a, 0, 1);
    for (int64_t task = grid_thread(); task < a.rows * row_words; task += grid_size()) {
        const int64_t word = task / a.rows, row = task - word * a.rows, column = word * SHARD_WORD_BITS;
        const T *values = static_cast<const T *>(a.values) + shard_dense_position(&a, row, column);
        const int count = int(lesser<int64_t>(a.cols - column, SHARD_WORD_BITS));
        uint32_t bits = 0;
        for (int first = 0; first < count; first += batch) {
            T loaded[batch];
            load_batch(loaded, values + first * step, step, count - first);
            SHARD_UNROLL
            for (int i = 0; i < batch; i++)
                bits |= uint32_t(first + i < count && is_above(loaded[i], threshold)) << (first + i);
        }
        marks.words[row * row_words + word] = {bits, 0};
    }
}

/* Each thread has the bits of one word of a tile. Leaves the tile's count in place of its start. */
SHARD_DEVICE void store_tile(const shard_marks &marks, int64_t tile, uint32_t bits) {
    const int64_t word = tile * SHARD_TILE_WORDS + threadIdx.x;
    uint32_t total = 0;
    const uint32_t before = block_scan(uint32_t(count_bits(bits)), total);
    if (word < marks.word_count) marks.words[word] = {bits, before};
    if (threadIdx.x == 0) marks.tile_starts[tile] = total;
}

/* For words whose bits are already there. */
__global__ void count_tiles_kernel(shard_marks marks) {
    for (int64_t tile = blockIdx.x; tile < marks.tile_count; tile += gridDim.x) {
        const int64_t word = tile * SHARD_TILE_WORDS + threadIdx.x;
        store_tile(marks, tile, word < marks.word_count - 1 ? marks.words[word].bits : 0);
    }
}

template <class T>
shard_status mark_dense(shard_device *device, const shard_dense &a, const shard_rule &rule, const shard_marks &marks) {
    if (a.order == SHARD_ROW_MAJOR && a.cols > group_lanes) {
        const int64_t tasks = a.rows * divide_up(shard_words_for(a.cols), batch_words<T>);
        SHARD_CHECK(launch_rounds(device, divide_up(tasks, block_groups), mark_rows_kernel<T>, a, rule, marks,
                                  state_of(device).width));
    } else {
        const int64_t rounds = divide_up(marks.word_count - 1, block_threads);
        SHARD_CHECK(launch_rounds(device, rounds, mark_columns_kernel<T>, a, rule, marks));
    }
    return launch_rounds(device, marks.tile_count, count_tiles_kernel, marks);
}

template <class T>
__global__ void mark_values_kernel(const T *values, int64_t entries, shard_rule rule, shard_marks marks, int width) {
    const double threshold = shard_threshold_of(&rule);
    for (int64_t tile = blockIdx.x; tile < marks.tile_count; tile += gridDim.x) {
        const int64_t start = tile * tile_entries, first = start + block_group() * group_lanes * SHARD_WORD_BITS;
        const int words = int(lesser<int64_t>(shard_words_for(entries - start), group_lanes));
        store_tile(marks, tile, bits_above(values, first, entries, words, threshold, width));
    }
}

/* Without labels, which extracting from a whole matrix does not need. An unsigned Distance wraps around, so that one
 * comparison tests both limits. */
template <class Distance> struct InPlainBand {
    Distance lowest, width;

    InPlainBand(const shard_csr_view &a, const shard_rule &rule) {
        const int64_t low = std::max(rule.lowest, -a.rows), high = std::min(rule.highest, a.cols - 1);
        lowest = Distance((low <= high ? low : a.cols) + a.base);
        width = Distance(low <= high ? high - low : 0);
    }
    template <class Entry> SHARD_DEVICE bool operator()(const Entry &entry) const {
        return Distance(entry.column) - Distance(entry.row) - lowest <= width;
    }
};

struct FollowsRule {
    shard_rule rule;
    int base;
    template <class Entry> SHARD_DEVICE bool operator()(const Entry &entry) const {
        return rule.kind == SHARD_KEEP_BAND ? shard_is_in_band(&rule, entry.row, entry.column - base)
                                            : entry.starts_row || entry.column != entry.previous;
    }
};

template <class Offset, class Index, class Keep>
__global__ void mark_entries_kernel(shard_csr_view a, Keep keep, shard_marks marks, int width) {
    for (int64_t tile = blockIdx.x; tile < marks.tile_count; tile += gridDim.x) {
        uint32_t mine = 0;
        visit_tile<Offset, Index, true>(a, tile, [&](const auto &entry, int word) {
            const uint32_t bits = group_vote(keep(entry), width);
            if (group_lane() == word) mine = bits;
        });
        store_tile(marks, tile, mine & first_bits(a.entries - tile * tile_entries - threadIdx.x * SHARD_WORD_BITS));
    }
}

shard_status mark_tiles(shard_device *device, const shard_filter_input &input, const shard_rule &rule,
                        const shard_marks &marks) {
    if (input.dense)
        return with_value_type(input.dense->type, [&](auto zero) {
            return mark_dense<decltype(zero)>(device, *input.dense, rule, marks);
        });
    const shard_csr_view &a = *input.sparse;
    if (a.entries == 0) return launch_rounds(device, marks.tile_count, count_tiles_kernel, marks);
    const auto start = [&](auto kernel, auto... arguments) {
        return launch_rounds(device, marks.tile_count, kernel, arguments..., marks, state_of(device).width);
    };
    if (rule.kind == SHARD_KEEP_ABOVE)
        return with_value_type(
            a.type, [&](auto zero) { return start(mark_values_kernel<decltype(zero)>, a.values, a.entries, rule); });
    return with_index_types(a, [&](auto offset, auto index) {
        using Offset = decltype(offset);
        using Index = decltype(index);
        using Band = InPlainBand<std::common_type_t<Offset, Bits<Index>>>;
        if (shard_is_plain_band(&rule)) return start(mark_entries_kernel<Offset, Index, Band>, a, Band(a, rule));
        return start(mark_entries_kernel<Offset, Index, FollowsRule>, a, FollowsRule{rule, a.base});
    });
}

shard_status mark(shard_device *device, const shard_filter_input *input, const shard_rule *rule,
                  const shard_marks *marks) {
    SHARD_CHECK(mark_tiles(device, *input, *rule, *marks));
    return launch_rounds(device, 1, short_scan_kernel<int64_t>, marks->tile_starts, marks->tile_count, 0);
}

/* Stores value(i) at start + first + i * block_threads, wherever that is within `count` of the start. */
template <int N, class T, class Value> SHARD_DEVICE void store_batch(T *start, int first, int count, Value value) {
    SHARD_UNROLL
    for (int i = 0; i < N; i++)
        if (unsigned(first + i * block_threads) < unsigned(count)) (start + first)[i * block_threads] = T(value(i));
}

template <int N, class Value>
SHARD_DEVICE void store_ints(shard_ints to, int64_t start, int first, int count, Value value) {
    if (to.wide) store_batch<N>(static_cast<int64_t *>(to.data) + start, first, count, value);
    else store_batch<N>(static_cast<int32_t *>(to.data) + start, first, count, value);
}

/* The bit at which a row starts. */
template <class Offset> struct SparseStart {
    const Offset *offsets;
    Offset base;
    SHARD_DEVICE Offset operator()(int64_t first, int row) const { return (offsets + first)[row] - base; }
};

struct DenseStart {
    int64_t row_bits;
    SHARD_DEVICE int64_t operator()(int64_t first, int row) const { return (first + row) * row_bits; }
};

constexpr int thread_rows = 4, round_rows = block_threads * thread_rows;

template <class Start>
__global__ void offsets_kernel(int64_t rows, Start start, shard_marks marks, int base, shard_ints offsets,
                               int64_t *total) {
    if (total && grid_thread() == 0) *total = marks.tile_starts[marks.tile_count];
    for (int64_t first = int64_t(blockIdx.x) * round_rows; first <= rows; first += int64_t(gridDim.x) * round_rows) {
        const int thread = int(threadIdx.x), count = int(lesser<int64_t>(rows + 1 - first, round_rows));
        decltype(start(0, 0)) found[thread_rows];
        SHARD_UNROLL
        for (int i = 0; i < thread_rows; i++) found[i] = start(first, lesser(thread + i * block_threads, count - 1));
        SHARD_UNROLL
        for (auto &bit : found) bit = shard_marked_before(&marks, bit) + base;
        store_ints<thread_rows>(offsets, first, thread, count, [&](int i) { return found[i]; });
    }
}

shard_status write_offsets(shard_device *device, const shard_filter_input *input, const shard_marks *marks, int base,
                           shard_ints offsets, int64_t *total) {
    const auto write = [&](int64_t rows, auto start) {
        return launch_rounds(device, divide_up(rows + 1, round_rows), offsets_kernel<decltype(start)>, rows, start,
                             *marks, base, offsets, total);
    };
    if (const shard_dense *a = input->dense)
        return write(a->rows, DenseStart{shard_words_for(a->cols) * SHARD_WORD_BITS});
    const shard_csr_view &a = *input->sparse;
    return with_index_types(a, [&](auto offset, auto) {
        using Offset = decltype(offset);
        return write(a.rows, SparseStart<Offset>{static_cast<const Offset *>(a.offsets.data), Offset(a.base)});
    });
}

struct Output : shard_filter_output {
    uint32_t *overflowed;

    SHARD_DEVICE bool has_room(const shard_marks &marks) const {
        if (marks.tile_starts[marks.tile_count] <= capacity) return true;
        if (grid_thread() == 0) *overflowed = 1;
        return false;
    }
};

/* A workgroup lists a tile's kept entries, and then copies them with every lane busy and its stores aligned. */
template <class T, class Index>
__global__ void compact_sparse_kernel(const Index *columns, const T *values, int base, shard_marks marks, Output out) {
    constexpr int batch = batch_words<T>;
    SHARD_SHARED(kept, uint16_t[tile_entries]);
    const int thread = int(threadIdx.x);
    for (int64_t tile = blockIdx.x; tile < marks.tile_count; tile += gridDim.x) {
        shard_mark_word word = marks.words[lesser(tile * SHARD_TILE_WORDS + thread, marks.word_count - 1)];
        const int64_t entry = tile * tile_entries, start = marks.tile_starts[tile];
        const int count = int(marks.tile_starts[tile + 1] - start);
        __syncthreads(); /* the last round may still be reading */
        for (; word.bits; word.bits &= word.bits - 1)
            kept[word.before++] = uint16_t(thread * SHARD_WORD_BITS + lowest_bit(word.bits));
        if (!out.has_room(marks)) return;
        __syncthreads();
        for (int first = thread - int(start & (group_lanes - 1)); count > 0 && first < count;
             first += batch * block_threads) {
            const auto source = [&](int i) {
                return entry + kept[lesser<unsigned>(first + i * block_threads, count - 1)];
            };
            Index kept_columns[batch];
            SHARD_UNROLL
            for (int i = 0; i < batch; i++) kept_columns[i] = columns[source(i)];
            if (out.values) {
                T kept_values[batch];
                SHARD_UNROLL
                for (int i = 0; i < batch; i++) kept_values[i] = values[source(i)];
                store_batch<batch>(static_cast<T *>(out.values) + start, first, count,
                                   [&](int i) { return kept_values[i]; });
            }
            if (out.columns.data)
                store_ints<batch>(out.columns, start, first, count,
                                  [&](int i) { return int64_t(kept_columns[i]) + (out.base - base); });
            if (out.positions.data) store_ints<batch>(out.positions, start, first, count, source);
        }
    }
}

/* Each group takes the same word of a few rows, so that it uses whole sectors of a column-major matrix. */
template <class T> __global__ void compact_dense_kernel(shard_dense a, shard_marks marks, Output out) {
    constexpr int batch = batch_words<T>;
    if (!out.has_room(marks)) return;
    const int lane = group_lane();
    const int64_t row_words = shard_words_for(a.cols), bands = divide_up(a.rows, batch);
    for (int64_t task = grid_thread() / group_lanes; task < bands * row_words; task += grid_size() / group_lanes) {
        const bool by_rows = a.order == SHARD_ROW_MAJOR;
        const int64_t word = by_rows ? task % row_words : task / bands;
        const int64_t first = (by_rows ? task / row_words : task % bands) * batch,
                      column = word * SHARD_WORD_BITS + lane;
        uint32_t bits[batch];
        T kept[batch] = {};
        SHARD_UNROLL
        for (int i = 0; i < batch; i++)
            bits[i] = first + i < a.rows ? marks.words[(first + i) * row_words + word].bits : 0;
        SHARD_UNROLL
        for (int i = 0; i < batch; i++)
            if (bits[i] >> lane & 1)
                kept[i] = static_cast<const T *>(a.values)[shard_dense_position(&a, first + i, column)];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            if (!(bits[i] >> lane & 1)) continue;
            const int64_t to = shard_marked_before(&marks, (first + i) * row_words * SHARD_WORD_BITS + column);
            if (out.columns.data) shard_ints_set(out.columns, to, column + out.base);
            if (out.values) static_cast<T *>(out.values)[to] = kept[i];
        }
    }
}

template <class T>
shard_status compact_as(shard_device *device, const shard_filter_input &input, const shard_marks &marks, Output out) {
    if (const shard_dense *a = input.dense) {
        const int64_t tasks = divide_up(a->rows, batch_words<T>) * shard_words_for(a->cols);
        return launch_rounds(device, divide_up(tasks, block_groups), compact_dense_kernel<T>, *a, marks, out);
    }
    const shard_csr_view &a = *input.sparse;
    return with_index_types(a, [&](auto, auto index) {
        return launch_rounds(device, marks.tile_count, compact_sparse_kernel<T, decltype(index)>, a.columns.data,
                             a.values, a.base, marks, out);
    });
}

shard_status compact(shard_device *device, const shard_filter_input *input, const shard_marks *marks,
                     const shard_filter_output *output) {
    const Output out = {*output, state_of(device).overflowed};
    return with_stored_type(shard_filter_elements(input).type,
                            [&](auto zero) { return compact_as<Bits<decltype(zero)>>(device, *input, *marks, out); });
}

} // namespace

void add_filter(shard_kernels *table) {
    table->filter.mark = mark;
    table->filter.offsets = write_offsets;
    table->filter.compact = compact;
}

} // namespace shard_gpu
