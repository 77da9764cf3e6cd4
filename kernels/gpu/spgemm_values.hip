/* The values of a sparse product. A wavefront takes a few rows, and deals their products out to its lanes, whatever
 * the lengths of B's rows. Lanes that may meet in one entry take turns, in the order of A's row. */
#include "spgemm.h"

namespace shard_gpu {
namespace {

/* One entry of A, or one row of a block, with the row of B that it multiplies. */
struct alignas(16) Pairing {
    int64_t b_begin;
    int c_begin, c_length; /* within the wavefront's rows */
};

/* A wavefront's shared memory. */
template <class T, int Width> struct Stage {
    static constexpr int capacity = 96 * Width / int(sizeof(T) + sizeof(int32_t));
    Pairing pairings[Width];
    T sums[capacity];
    int32_t columns[capacity];
    int a_starts[Width], c_starts[Width + 1]; /* of each row */
    int product_starts[Width + 1];            /* of each pairing */
};

/* Consecutive rows of the result. */
template <class T> struct Rows {
    int64_t first;
    int count;
    const int32_t *columns;
    T *sums;
};

/* How rows are given out. A row's work is its length, plus a weight for each of its entries in A. */
struct Division {
    int wavefront_rows;
    float weights[SHARD_MAX_TERMS];
    float most_work; /* for one wavefront; it keeps every count within an int */
};

/* The last of `count` ascending numbers that is at most `sought`, or the first. */
SHARD_DEVICE int last_up_to(const int *numbers, int count, int sought) {
    int found = 0;
    for (; count > 1; count -= count / 2)
        if (numbers[found + count / 2] <= sought) found += count / 2;
    return found;
}

/* Pairs each lane's entry of A, if it is below `entries`, and returns the number of products. */
template <class T, int Width>
SHARD_DEVICE int pair_entries(const int32_t *a_columns, const shard_csr_view &b, int entry, int entries,
                              Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width);
    int length = 0;
    wave_barrier(); /* the rows' starts are written, and the last pairings are read */
    if (entry < entries) {
        const int row = last_up_to(stage.a_starts, Width, entry), c_begin = stage.c_starts[row];
        stage.pairings[lane] = {shard_ints_get(b.offsets, a_columns[entry]), c_begin,
                                stage.c_starts[row + 1] - c_begin};
        length = int(length_of(b, a_columns[entry]));
    }
    int through = length;
    SHARD_UNROLL
    for (int distance = 1; distance < Width; distance *= 2) {
        const int earlier = shuffle(through, greater(lane - distance, 0), Width);
        if (lane >= distance) through += earlier;
    }
    stage.product_starts[lane + 1] = through;
    wave_barrier();
    return stage.product_starts[Width];
}

/* How many pairings of this lane's row, which `c_begin` tells from the others, have products in earlier lanes. */
template <int Width> SHARD_DEVICE int turn_of(bool begins_pairing, int c_begin) {
    const int lane = int(threadIdx.x % Width);
    const uint64_t up_to_mine = lanes_below(lane) << 1 | 1;
    const uint64_t row_heads = vote(c_begin != shuffle(c_begin, greater(lane - 1, 0), Width)) | 1;
    return count_bits((vote(begins_pairing) & up_to_mine) >> highest_bit(row_heads & up_to_mine) >> 1);
}

template <class T, int Width>
SHARD_DEVICE void add_products(const T *a_values, const shard_csr_view &b, int inner, int products, const Rows<T> &rows,
                               const Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width);
    for (int first = 0; first < products; first += Width) {
        const int product = lesser(first + lane, products - 1);
        const int which = last_up_to(stage.product_starts, Width, product);
        const int along = product - stage.product_starts[which];
        const Pairing pairing = stage.pairings[which];
        const int32_t column = columns_of(b)[pairing.b_begin + along];
        const T *left = a_values + which * inner, *right = values_of<T>(b) + pairing.b_begin + along;
        T value = *left * *right;
        if (inner > 1) {
            const int b_length = stage.product_starts[which + 1] - stage.product_starts[which];
            SHARD_UNROLL
            for (int i = 1; i < SHARD_MAX_BLOCK; i++)
                if (i < inner) value += left[i] * right[int64_t(i) * b_length];
        }
        T *sum = rows.sums + pairing.c_begin + last_up_to(rows.columns + pairing.c_begin, pairing.c_length, column);
        int wait = turn_of<Width>(along == 0, pairing.c_begin);
        if (first + lane >= products) wait = -1;
        do {
            if (wait-- == 0) *sum += value;
            wave_barrier();
        } while (vote(wait >= 0));
    }
}

template <class T, int Width>
SHARD_DEVICE void add_terms(const Operands &operands, const Rows<T> &rows, Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width), inner = operands.blocks.inner;
    SHARD_KEEP_ROLLED
    for (int t = 0; t < operands.terms; t++) {
        const shard_csr_view &a = operands.a[t], &b = operands.b[t];
        const int64_t begin = shard_ints_get(a.offsets, rows.first);
        const int entries = int(shard_ints_get(a.offsets, rows.first + rows.count) - begin);
        stage.a_starts[lane] = int(shard_ints_get(a.offsets, rows.first + lesser(lane, rows.count)) - begin);
        for (int first = 0; first < entries; first += Width * inner) {
            const int products = pair_entries(columns_of(a) + begin, b, first + lane * inner, entries, stage);
            add_products(values_of<T>(a) + begin + first, b, inner, products, rows, stage);
        }
    }
}

/* Sums in shared memory if the rows fit there, and otherwise in place. */
template <class T, int Width>
SHARD_DEVICE void multiply_rows(const Operands &operands, const shard_csr_view &c, T *values, int64_t first, int count,
                                Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width);
    const int64_t begin = shard_ints_get(c.offsets, first);
    const int entries = int(shard_ints_get(c.offsets, first + count) - begin);
    stage.c_starts[lane + 1] = int(shard_ints_get(c.offsets, first + lesser(lane + 1, count)) - begin);
    if (entries > stage.capacity) {
        for (int i = lane; i < entries; i += Width) values[begin + i] = T{};
        add_terms(operands, Rows<T>{first, count, columns_of(c) + begin, values + begin}, stage);
        return;
    }
    for (int i = lane; i < entries; i += Width) {
        stage.columns[i] = load_once(columns_of(c) + begin + i);
        stage.sums[i] = T{};
    }
    add_terms(operands, Rows<T>{first, count, stage.columns, stage.sums}, stage);
    for (int i = lane; i < entries; i += Width) values[begin + i] = stage.sums[i];
}

SHARD_DEVICE bool is_long(const Operands &operands, const shard_csr_view &c, const Division &division, int64_t row) {
    auto work = float(length_of(c, row));
    SHARD_UNROLL
    for (int t = 0; t < SHARD_MAX_TERMS; t++)
        if (t < operands.terms) work += division.weights[t] * float(length_of(operands.a[t], row));
    return work > division.most_work;
}

template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    values_kernel(Operands operands, shard_csr_view c, T *values, Division division, RowList::Writer long_rows) {
    SHARD_SHARED(stages, Stage<T, Width>[block_threads / Width]);
    Stage<T, Width> &stage = stages[threadIdx.x / Width];
    const int lane = int(threadIdx.x % Width), share = division.wavefront_rows;
    if (lane == 0) stage.c_starts[0] = stage.product_starts[0] = 0;
    for (int64_t first = grid_thread() / Width * share; first < c.rows; first += grid_size() / Width * share) {
        const int64_t end = lesser(first + share, c.rows);
        for (int64_t row = first; row < end;) {
            const int64_t mine = lesser(row + lane, end - 1);
            const int64_t through = shard_ints_get(c.offsets, mine + 1) - shard_ints_get(c.offsets, row);
            const uint64_t too_long = vote(is_long(operands, c, division, mine));
            const uint64_t stops = too_long | vote(row + lane >= end || through > stage.capacity);
            const int count = stops ? greater(lowest_bit(stops), 1) : Width;
            if (!(too_long & 1)) multiply_rows(operands, c, values, row, count, stage);
            else if (lane == 0) long_rows.add(row);
            row += count;
        }
    }
}

/* Sorting is so much slower than a wavefront that it pays only for a row with a good part of all the work. */
constexpr double long_row_share = 1.0 / 256, least_long_work = 1 << 16, most_short_work = 1 << 23;
/* An entry of A takes a turn, even if its row of B is short. */
constexpr double least_weight = 4;

template <class T, int Width>
shard_status multiply_typed(shard_device *device, const Operands &operands, const shard_csr_view &c, T *values) {
    Division division{};
    auto work = double(c.entries);
    for (int t = 0; t < operands.terms; t++) {
        division.weights[t] = float(std::max(least_weight, mean_length(operands.b[t])) / operands.blocks.inner);
        work += division.weights[t] * double(operands.a[t].entries);
    }
    division.most_work = float(std::clamp(work * long_row_share, least_long_work, most_short_work));
    constexpr int wavefronts = block_threads / Width;
    const double that_fit = 0.8 * Stage<T, Width>::capacity / mean_length(c);
    const double to_fill_device = double(c.rows) / (4.0 * wavefronts * state_of(device).resident_blocks);
    division.wavefront_rows = int(std::clamp(std::min(that_fit, to_fill_device), 1.0, double{Width}));

    RowList long_rows;
    const auto most_long_rows = int64_t(2 * work / division.most_work); /* twice, for rounding */
    if (most_long_rows > 0) SHARD_CHECK(long_rows.open(device, most_long_rows));
    SHARD_CHECK(launch_rounds(device, divide_up(c.rows, int64_t{wavefronts} * division.wavefront_rows),
                              values_kernel<T, Width>, operands, c, values, division, long_rows.writer()));
    if (most_long_rows > 0) SHARD_CHECK(long_rows.close());
    return multiply_long_rows(device, operands, long_rows, c, values);
}

shard_status multiply(shard_device *device, const Operands *operands, const shard_csr_view *c, void *values) {
    if (c->entries == 0) return SHARD_OK;
    return with_value_type(operands->a[0].type, [=](auto zero) {
        using T = decltype(zero);
        return with_width(device, [=](auto width) {
            return multiply_typed<T, decltype(width)::value>(device, *operands, *c, static_cast<T *>(values));
        });
    });
}

} // namespace

void add_spgemm(shard_kernels *table) { table->spgemm = {find_product_pattern, multiply}; }

} // namespace shard_gpu
