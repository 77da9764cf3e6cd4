/* The values of a sparse product. A wavefront sums a piece of the result in shared memory: a few rows, or part of a
 * wide one. It deals the products out to its lanes, whatever the lengths of B's rows, and lanes that may meet in one
 * entry take turns, in the order of A's row. */
#include "spgemm.h"

namespace shard_gpu {
namespace {

/* An entry of A, or one row of a block, with the part of B's row that reaches the piece. */
struct alignas(16) Pairing {
    int64_t b_begin;
    int b_stride; /* to the next row of a block */
    uint16_t c_begin, c_length;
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

struct Piece {
    int64_t first_row, first_entry;
    int rows, entries;
};

template <class T> struct Product {
    Operands operands;
    shard_csr_view c;
    T *values;
    int piece_entries;
    /* A row with more entries in A is long: the second limit is for rows too wide for one piece. */
    int64_t most_in_narrow, most_in_wide;
    int *has_wide_rows;

    SHARD_DEVICE bool is_long(int64_t row, bool wide) const {
        int64_t entries = 0;
        SHARD_UNROLL
        for (int t = 0; t < SHARD_MAX_TERMS; t++)
            if (t < operands.terms) entries += length_of(operands.a[t], row);
        return entries > (wide ? most_in_wide : most_in_narrow);
    }
};

/* The last of `count` ascending numbers, from place `first` on, that is at most `sought`. */
SHARD_DEVICE unsigned last_up_to(const int *numbers, unsigned first, unsigned count, int sought) {
    SHARD_KEEP_ROLLED
    do {
        const unsigned half = count / 2;
        if (numbers[first + half] <= sought) first += half;
        count -= half;
    } while (count > 1);
    return first;
}

/* The same among one number for each lane. */
template <int Width> SHARD_DEVICE int last_lane_up_to(const int *numbers, int sought) {
    int found = 0;
    SHARD_UNROLL
    for (int half = Width / 2; half > 0; half /= 2)
        if (numbers[found + half] <= sought) found += half;
    return found;
}

/* Pairs each lane's entry of A, if it is below `entries`, and returns the number of products. */
template <bool Wide, class T, int Width>
SHARD_DEVICE int pair_entries(const int32_t *a_columns, const shard_csr_view &b, int entry, int entries,
                              Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width);
    int length = 0;
    wave_barrier(); /* the piece is staged, and the last pairings are read */
    if (entry < entries) {
        const int row = Wide ? 0 : last_lane_up_to<Width>(stage.a_starts, entry);
        const int c_begin = stage.c_starts[row], c_end = stage.c_starts[row + 1];
        int64_t begin = shard_ints_get(b.offsets, a_columns[entry]);
        const int b_stride = length = int(length_of(b, a_columns[entry]));
        if constexpr (Wide) {
            const int32_t *columns = columns_of(b), least = stage.columns[0], most = stage.columns[c_end - 1];
            const int64_t end = begin + length;
            begin = bisect(begin, end, [=](int64_t k) { return columns[k] < least; });
            length =
                int(bisect(begin, lesser(end, begin + c_end), [=](int64_t k) { return columns[k] <= most; }) - begin);
        }
        stage.pairings[lane] = {begin, b_stride, uint16_t(c_begin), uint16_t(c_end - c_begin)};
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
    using Lanes = std::conditional_t<Width == 64, uint64_t, uint32_t>;
    const int lane = int(threadIdx.x % Width);
    const Lanes up_to_mine = Lanes(~Lanes{0}) >> (Width - 1 - lane);
    const Lanes row_heads = Lanes(vote(c_begin != shuffle(c_begin, greater(lane - 1, 0), Width))) | 1;
    const int row_head = highest_bit(row_heads & up_to_mine) & (Width - 1);
    return count_bits((Lanes(vote(begins_pairing)) & up_to_mine) >> row_head >> 1);
}

/* A row of A's block times a column of B's, with the loads of three products in flight. */
template <class T> SHARD_DEVICE T block_product(const T *left, const T *right, int64_t stride, int count) {
    T sum{};
    SHARD_KEEP_ROLLED
    for (; count >= 3; count -= 3, left += 3, right += 3 * stride)
        sum += left[0] * right[0] + left[1] * right[stride] + left[2] * right[2 * stride];
    if (count > 0) sum += left[0] * right[0];
    if (count > 1) sum += left[1] * right[stride];
    return sum;
}

template <class T, int Width>
SHARD_DEVICE void add_products(const T *a_values, const int32_t *b_columns, const T *b_values, int inner, int products,
                               Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width);
    constexpr int turns_a_vote = 3;
    for (int first = 0; first < products; first += Width) {
        const int product = lesser(first + lane, products - 1);
        const int which = last_lane_up_to<Width>(stage.product_starts, product);
        const int along = product - stage.product_starts[which];
        const Pairing pairing = stage.pairings[which];
        /* Settled, or its load would start only after the values have arrived. */
        const auto column = int32_t(settle(uint32_t(b_columns[pairing.b_begin + along])));
        const T *left = a_values + which * inner, *right = b_values + pairing.b_begin + along;
        const T value = inner == 1 ? *left * *right : block_product(left, right, pairing.b_stride, inner);
        T &sum = stage.sums[last_up_to(stage.columns, pairing.c_begin, pairing.c_length, column)];
        const int turn = turn_of<Width>(along == 0, pairing.c_begin);
        int wait = first + lane < products ? turn : -1;
        do {
            SHARD_UNROLL
            for (int i = 0; i < turns_a_vote; i++) {
                if (wait == i) sum += value;
                wave_barrier();
            }
            wait -= turns_a_vote;
        } while (vote(wait >= 0));
    }
}

template <bool Wide, class T, int Width>
SHARD_DEVICE void multiply_piece(const Product<T> &product, const Piece &piece, Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width), inner = product.operands.blocks.inner;
    const int64_t my_row = piece.first_row + lesser(lane, piece.rows);
    const int64_t my_end = shard_ints_get(product.c.offsets, piece.first_row + lesser(lane + 1, piece.rows));
    stage.c_starts[lane + 1] = lesser(int(my_end - piece.first_entry), piece.entries);
    if (lane == 0) stage.c_starts[0] = stage.product_starts[0] = 0;
    for (int i = lane; i < piece.entries; i += Width) {
        stage.columns[i] = load_once(columns_of(product.c) + piece.first_entry + i);
        stage.sums[i] = T{};
    }
    SHARD_KEEP_ROLLED
    for (int t = 0; t < product.operands.terms; t++) {
        const shard_csr_view &a = product.operands.a[t], &b = product.operands.b[t];
        const int64_t begin = shard_ints_get(a.offsets, piece.first_row);
        const int entries = int(shard_ints_get(a.offsets, piece.first_row + piece.rows) - begin);
        stage.a_starts[lane] = int(shard_ints_get(a.offsets, my_row) - begin);
        for (int first = 0; first < entries; first += Width * inner) {
            const int products = pair_entries<Wide>(columns_of(a) + begin, b, first + lane * inner, entries, stage);
            add_products(values_of<T>(a) + begin + first, columns_of(b), values_of<T>(b), inner, products, stage);
        }
    }
    for (int i = lane; i < piece.entries; i += Width) product.values[piece.first_entry + i] = stage.sums[i];
    wave_barrier();
}

/* Each wavefront has a `share` of the rows, and cuts it into pieces. It passes over wide rows, and lists long ones. */
template <class T, int Width>
__global__ void __launch_bounds__(block_threads)
    narrow_rows_kernel(Product<T> product, int share, RowList::Writer long_rows) {
    SHARD_SHARED(stages, Stage<T, Width>[block_threads / Width]);
    Stage<T, Width> &stage = *settle_shared(stages + threadIdx.x / Width);
    const int capacity = product.piece_entries;
    const shard_csr_view &c = product.c;
    const int lane = int(threadIdx.x % Width);
    for (int64_t first = grid_thread() / Width * share; first < c.rows; first += grid_size() / Width * share) {
        const int64_t end = lesser(first + share, c.rows);
        for (int64_t row = first; row < end;) {
            const int64_t mine = lesser(row + lane, end - 1), begin = shard_ints_get(c.offsets, row);
            const bool is_long = product.is_long(mine, length_of(c, mine) > capacity);
            const uint64_t stops =
                vote(is_long || row + lane >= end || shard_ints_get(c.offsets, mine + 1) - begin > capacity);
            const int rows = stops ? lowest_bit(stops) : Width;
            const int entries = int(shard_ints_get(c.offsets, row + rows) - begin);
            if (entries > 0) multiply_piece<false>(product, {row, begin, rows, entries}, stage);
            if (rows == 0 && lane == 0) {
                if (is_long) long_rows.add(row);
                else *product.has_wide_rows = 1;
            }
            row += greater(rows, 1);
        }
    }
}

/* Each wavefront has a piece's worth of the result's entries. Only the first and the last of their rows can be wide. */
template <class T, int Width> __global__ void __launch_bounds__(block_threads) wide_rows_kernel(Product<T> product) {
    SHARD_SHARED(stages, Stage<T, Width>[block_threads / Width]);
    Stage<T, Width> &stage = *settle_shared(stages + threadIdx.x / Width);
    const int capacity = product.piece_entries;
    const shard_csr_view &c = product.c;
    if (!*product.has_wide_rows) return;
    for (int64_t first = grid_thread() / Width * capacity; first < c.entries; first += grid_size() / Width * capacity) {
        const int64_t end = lesser(first + capacity, c.entries);
        const int64_t sought = threadIdx.x % 2 ? end - 1 : first; /* lanes 0 and 1 search together */
        const int64_t found = bisect(0, c.rows, [&](int64_t i) { return shard_ints_get(c.offsets, i + 1) <= sought; });
        const int64_t first_row = shuffle(found, 0, Width), last_row = shuffle(found, 1, Width);
        SHARD_KEEP_ROLLED
        for (int64_t row = first_row; row <= last_row; row = greater(row + 1, last_row)) {
            if (length_of(c, row) <= capacity || product.is_long(row, true)) continue;
            const int64_t begin = greater(first, shard_ints_get(c.offsets, row));
            const int entries = int(lesser(end, shard_ints_get(c.offsets, row + 1)) - begin);
            multiply_piece<true>(product, {row, begin, 1, entries}, stage);
        }
    }
}

/* In pairings. Sorting is so much slower than a wavefront that it pays only for a row with many products and a good
 * part of all the work. But each piece of a wide row pairs all its entries again. */
constexpr double long_row_products = 1 << 16, long_row_share = 1.0 / 256, least_products_a_pairing = 4;
constexpr double most_pairings = 1 << 20; /* so that every count fits an int */
constexpr int64_t most_wide_pairings = 8192;

template <class T, int Width>
shard_status multiply_typed(shard_device *device, const Operands &operands, const shard_csr_view &c, T *values) {
    const int inner = operands.blocks.inner;
    int64_t pairings = 0;
    for (int t = 0; t < operands.terms; t++) pairings += operands.a[t].entries / inner;
    const double many = long_row_products / std::max(least_products_a_pairing, mean_length(operands.b[0]));
    const auto most_narrow_pairings =
        int64_t(std::clamp(std::max(many, double(pairings) * long_row_share), 1.0, most_pairings));
    const int64_t most_long_rows = pairings / std::min(most_narrow_pairings, most_wide_pairings);
    RowList long_rows;
    Array<int> has_wide_rows;
    if (most_long_rows > 0) SHARD_CHECK(long_rows.open(device, most_long_rows));
    SHARD_CHECK(has_wide_rows.allocate_filled(device, 1, 0));

    /* A small result is cut finer, so that the device has enough wavefronts at work. */
    constexpr int wavefronts = block_threads / Width;
    const int64_t resident = int64_t{wavefronts} * state_of(device).resident_blocks;
    const auto capacity = int(std::clamp<int64_t>(2 * c.entries / resident, Width, Stage<T, Width>::capacity));
    const double that_fit = 0.8 * capacity / mean_length(c), to_fill_device = double(c.rows) / double(4 * resident);
    const int share = int(std::clamp(std::min(that_fit, to_fill_device), 1.0, double{Width}));
    const Product<T> product = {
        operands, c, values, capacity, most_narrow_pairings * inner, most_wide_pairings * inner, has_wide_rows.data()};
    SHARD_CHECK(launch_rounds(device, divide_up(c.rows, int64_t{wavefronts} * share), narrow_rows_kernel<T, Width>,
                              product, share, long_rows.writer()));
    SHARD_CHECK(launch(device, divide_up(c.entries, capacity) * Width, wide_rows_kernel<T, Width>, product));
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
