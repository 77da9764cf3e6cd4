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

/* A group takes a batch of words from one row of a row-major matrix, and each lane one element of each word. */
template <class T> __global__ void mark_rows_kernel(shard_dense a, shard_rule rule, shard_marks marks, int width) {
    constexpr int batch = batch_words<T>;
    const double threshold = shard_threshold_of(&rule);
    const int64_t row_words = shard_words_for(a.cols), row_tasks = divide_up(row_words, batch);
    const int lane = group_lane();
    for (int64_t start = blockIdx.x * block_groups; start < a.rows * row_tasks; start += gridDim.x * block_groups) {
        const int64_t task = start + block_group(), row = task < row_tasks ? 0 : task / row_tasks;
        const int64_t word = (task - row * row_tasks) * batch, column = word * group_lanes + lane;
        const int count = row < a.rows ? int(lesser<int64_t>(shard_words_for(a.cols - column), batch)) : 0;
        T loaded[batch];
        load_batch(loaded, static_cast<const T *>(a.values) + row * a.ld + column, group_lanes, count);
        uint32_t mine = 0;
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            const uint32_t bits = group_vote(is_above(loaded[i], threshold) && i < count, width);
            if (lane == i) mine = bits;
        }
        if (row < a.rows && lane < batch && word + lane < row_words)
            marks.words[row * row_words + word + lane] = {mine, 0};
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

template <class T>
shard_status mark_above(shard_device *device, const shard_dense &a, const shard_rule &rule, const shard_marks &marks) {
    const int64_t words = marks.word_count - 1;
    if (a.order == SHARD_ROW_MAJOR && a.cols > group_lanes)
        return launch_rounds(device,
                             divide_up(a.rows * divide_up(shard_words_for(a.cols), batch_words<T>), block_groups),
                             mark_rows_kernel<T>, a, rule, marks, state_of(device).width);
    return launch_rounds(device, divide_up(words, block_threads), mark_columns_kernel<T>, a, rule, marks);
}

/* Without labels, which extracting from a whole matrix does not need. */
struct InPlainBand {
    int64_t lowest, highest;
    int base;
    SHARD_DEVICE bool operator()(Entry entry) const {
        const int64_t distance = entry.column - base - entry.row;
        return distance >= lowest && distance <= highest;
    }
};

struct FollowsRule {
    shard_csr_view a;
    shard_rule rule;
    SHARD_DEVICE bool operator()(Entry entry) const {
        return rule.kind == SHARD_KEEP_BAND ? shard_is_in_band(&rule, entry.row, entry.column - a.base)
                                            : shard_is_distinct(&a, entry.row, entry.position);
    }
};

template <class Keep> struct MarkEntry {
    Keep keep;
    shard_mark_word *words;
    int width;
    SHARD_DEVICE void operator()(Entry entry) const {
        const uint32_t bits = group_vote(entry.exists && keep(entry), width);
        if (entry.exists && group_lane() == 0) words[uint64_t(entry.position) / SHARD_WORD_BITS] = {bits, 0};
    }
};

shard_status mark_bits(shard_device *device, const shard_filter_input &input, const shard_rule &rule,
                       const shard_marks &marks) {
    const shard_csr_view *a = input.sparse;
    if (rule.kind == SHARD_KEEP_ABOVE) {
        const shard_dense elements = shard_filter_elements(&input);
        return with_value_type(elements.type,
                               [&](auto zero) { return mark_above<decltype(zero)>(device, elements, rule, marks); });
    }
    const int width = state_of(device).width;
    if (shard_is_plain_band(&rule))
        return for_each_entry(device, *a,
                              MarkEntry<InPlainBand>{{rule.lowest, rule.highest, a->base}, marks.words, width});
    return for_each_entry(device, *a, MarkEntry<FollowsRule>{{*a, rule}, marks.words, width});
}

constexpr int thread_words = SHARD_TILE_WORDS / block_threads;

/* Turns the tiles' counts, which other workgroups wrote, into their starts. */
SHARD_DEVICE void scan_tiles(const shard_marks &marks) {
    auto *starts = reinterpret_cast<uint64_t *>(marks.tile_starts);
    uint64_t carried = 0;
    for (int64_t chunk = 0; chunk < marks.tile_count; chunk += SHARD_TILE_WORDS) {
        const int64_t first = chunk + threadIdx.x * thread_words;
        uint64_t counts[thread_words] = {}, sum = 0, total = 0;
        SHARD_UNROLL
        for (int i = 0; i < thread_words; i++)
            load_relaxed_if(first + i < marks.tile_count, starts + first + i, counts[i]);
        for (const uint64_t count : counts) sum += count;
        uint64_t before = carried + block_scan(sum, total);
        SHARD_UNROLL
        for (int i = 0; i < thread_words; i++) {
            if (first + i < marks.tile_count) starts[first + i] = before;
            before += counts[i];
        }
        carried += total;
    }
    if (threadIdx.x == 0) starts[marks.tile_count] = carried;
}

/* Counts the bits of each tile, and clears the word after the last bit. The last workgroup to finish does the rest. */
__global__ void count_tiles_kernel(shard_marks marks) {
    SHARD_SHARED(is_last, bool);
    for (int64_t tile = blockIdx.x; tile < marks.tile_count; tile += gridDim.x) {
        const int64_t first = tile * SHARD_TILE_WORDS + threadIdx.x * thread_words;
        uint32_t bits[thread_words], sum = 0, total = 0;
        SHARD_UNROLL
        for (int i = 0; i < thread_words; i++) {
            bits[i] = first + i < marks.word_count - 1 ? marks.words[first + i].bits : 0;
            sum += count_bits(bits[i]);
        }
        uint32_t before = block_scan(sum, total);
        SHARD_UNROLL
        for (int i = 0; i < thread_words; i++) {
            if (first + i < marks.word_count) marks.words[first + i] = {bits[i], before};
            before += count_bits(bits[i]);
        }
        if (threadIdx.x == 0) marks.tile_starts[tile] = total;
    }
    if (threadIdx.x == 0) {
        auto *arrived = reinterpret_cast<unsigned *>(marks.tile_starts + marks.tile_count + 1);
        __threadfence();
        is_last = atomicAdd(arrived, 1U) == gridDim.x - 1;
        if (is_last) *arrived = 0;
    }
    __syncthreads();
    if (!is_last) return;
    __threadfence();
    scan_tiles(marks);
}

shard_status mark(shard_device *device, const shard_filter_input *input, const shard_rule *rule,
                  const shard_marks *marks) {
    SHARD_CHECK(mark_bits(device, *input, *rule, *marks));
    return launch(device, marks->tile_count * block_threads, count_tiles_kernel, *marks);
}

constexpr int thread_rows = 4;

/* Row i starts at bit starts[i] - start_base, or without those at bit i * row_bits. */
template <class Offset>
__global__ void offsets_kernel(int64_t rows, const Offset *starts, int start_base, int64_t row_bits, shard_marks marks,
                               int base, shard_ints offsets, int64_t *total) {
    constexpr int64_t round_rows = block_threads * thread_rows;
    for (int64_t first = blockIdx.x * round_rows + threadIdx.x; first <= rows; first += gridDim.x * round_rows) {
        int64_t found[thread_rows];
        SHARD_UNROLL
        for (int i = 0; i < thread_rows; i++) {
            const int64_t row = lesser(first + i * block_threads, rows);
            found[i] = starts ? starts[row] : row * row_bits;
        }
        SHARD_UNROLL
        for (int i = 0; i < thread_rows; i++) found[i] = shard_marked_before(&marks, found[i] - start_base);
        SHARD_UNROLL
        for (int i = 0; i < thread_rows; i++)
            if (first + i * block_threads <= rows) shard_ints_set(offsets, first + i * block_threads, base + found[i]);
    }
    if (total && grid_thread() == 0) *total = marks.tile_starts[marks.tile_count];
}

shard_status write_offsets(shard_device *device, const shard_filter_input *input, const shard_marks *marks, int base,
                           shard_ints offsets, int64_t *total) {
    const shard_csr_view a = input->dense ? shard_csr_view{} : *input->sparse;
    const int64_t rows = input->dense ? input->dense->rows : a.rows;
    const int64_t row_bits = input->dense ? shard_words_for(input->dense->cols) * SHARD_WORD_BITS : 0;
    const auto start = [&](auto kernel) {
        return launch_rounds(device, divide_up(rows + 1, block_threads * thread_rows), kernel, rows, a.offsets.data,
                             a.base, row_bits, *marks, base, offsets, total);
    };
    return a.offsets.wide ? start(offsets_kernel<int64_t>) : start(offsets_kernel<int32_t>);
}

struct Output : shard_filter_output {
    uint32_t *overflowed;

    SHARD_DEVICE bool has_room(const shard_marks &marks) const {
        if (marks.tile_starts[marks.tile_count] <= capacity) return true;
        if (grid_thread() == 0) *overflowed = 1;
        return false;
    }
};

/* Each lane takes one entry of a word, and reads it only if it is kept. A plain output has values, no positions, and
 * 32-bit columns. */
template <class T, class Index, bool Plain>
__global__ void compact_sparse_kernel(const Index *columns, const T *values, int base, shard_marks marks, Output out) {
    constexpr int batch = batch_words<T>, stride = block_groups * batch;
    const int lane = group_lane();
    const uint32_t mine = 1U << lane;
    const bool with_values = Plain || out.values;
    if (Plain) out.columns.wide = false;
    for (int64_t first = int64_t(blockIdx.x) * stride + block_group() * batch; first < marks.word_count - 1;
         first += int64_t(gridDim.x) * stride) {
        shard_mark_word words[batch];
        load_batch(words, marks.words + first, 1, marks.word_count - first);
        const int64_t tile_start = marks.tile_starts[uint64_t(first) / SHARD_TILE_WORDS];
        if (!out.has_room(marks)) return;
        const int64_t entry = first * SHARD_WORD_BITS + lane;
        Index kept_columns[batch] = {};
        T kept_values[batch] = {};
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            const bool kept = words[i].bits & mine;
            if (kept) kept_columns[i] = load_once(columns + entry + i * SHARD_WORD_BITS);
            if (kept && with_values) kept_values[i] = load_once(values + entry + i * SHARD_WORD_BITS);
        }
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            if (!(words[i].bits & mine)) continue;
            const int64_t to = tile_start + (words[i].before + count_bits(words[i].bits & (mine - 1)));
            if (Plain || out.columns.data) shard_ints_set(out.columns, to, kept_columns[i] + (out.base - base));
            if (with_values) static_cast<T *>(out.values)[to] = kept_values[i];
            if (!Plain && out.positions.data) shard_ints_set(out.positions, to, entry + i * SHARD_WORD_BITS);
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
    const auto start = [&](auto kernel) {
        return launch_rounds(device, divide_up(marks.word_count - 1, block_groups * batch_words<T>), kernel,
                             a.columns.data, a.values, a.base, marks, out);
    };
    if (a.columns.wide) return start(compact_sparse_kernel<T, int64_t, false>);
    const bool plain = out.values && out.columns.data && !out.columns.wide && !out.positions.data;
    return plain ? start(compact_sparse_kernel<T, int32_t, true>) : start(compact_sparse_kernel<T, int32_t, false>);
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
