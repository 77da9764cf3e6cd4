/* The values of a sparse product. A wavefront sums a piece of the result in shared memory: a few rows, or part of a
 * wide one. It deals the products out to its lanes, whatever the lengths of B's rows, and lanes that may meet in one
 * entry take turns, in the order of A's row. */
#include "spgemm.h"

namespace shard_gpu {
namespace {

/* A bit for each lane. */
template <int Width> using Lanes = std::conditional_t<Width == 64, uint64_t, uint32_t>;

/* An entry of A, or one row of a block, with the part of B's row that reaches the piece. That part is not empty. */
struct alignas(16) Pairing {
    int64_t b_origin; /* plus a product's number, it gives the place in B */
    int b_stride;     /* to the next row of a block */
    unsigned c_first : 10, c_last : 10;
    unsigned lane : 6;    /* that had the entry of A */
    unsigned earlier : 6; /* pairings of the same row */
};

constexpr int rounds_in_flight = 2, rounds_marked = sizeof(uint64_t);

/* A wavefront's shared memory. */
template <class T, int Width> struct Stage {
    static constexpr int capacity = (Width == 64 ? 6144 : 4608) / int(sizeof(T) + sizeof(int32_t));
    static_assert(capacity <= 1 << 10, "a pairing has ten bits for a place");
    Pairing pairings[Width];
    T sums[capacity];
    int32_t columns[capacity];
    uint64_t heads[Width]; /* a byte for each product of the next rounds: whether it begins a pairing */
    int a_starts[Width], c_starts[Width + 1]; /* of each row */
};

/* The products of a wavefront's pairings, numbered in order. */
struct Deal {
    int products;
    int start; /* of this lane's pairing, or -1 */
};

/* The factors of a deal. */
template <class T> struct Factors {
    const T *a_values, *b_values;
    const int32_t *b_columns;
    int inner;
    int longest; /* row of the piece */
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

/* The last of one ascending number for each lane that is at most `sought`. */
template <int Width> SHARD_DEVICE int last_lane_up_to(const int *numbers, int sought) {
    int found = 0;
    SHARD_UNROLL
    for (int half = Width / 2; half > 0; half /= 2)
        if (numbers[found + half] <= sought) found += half;
    return found;
}

template <int Width> SHARD_DEVICE Lanes<Width> up_to_my_lane() {
    return Lanes<Width>(~Lanes<Width>{0}) >> (Width - 1 - threadIdx.x % Width);
}

template <int Width> SHARD_DEVICE int sum_of_earlier_lanes(int value) {
    const int lane = int(threadIdx.x % Width);
    int through = value;
    SHARD_UNROLL
    for (int distance = 1; distance < Width; distance *= 2) {
        const int earlier = shuffle(through, greater(lane - distance, 0), Width);
        if (lane >= distance) through += earlier;
    }
    return through - value;
}

/* Pairs each lane's entry of A, if it is below `entries`. */
template <bool Wide, class T, int Width>
SHARD_DEVICE Deal pair_entries(int32_t a_column, const shard_csr_view &b, int entry, int entries,
                               Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width);
    wave_barrier(); /* the piece is staged, and the last pairings are read */
    const int row = Wide ? 0 : last_lane_up_to<Width>(stage.a_starts, entry);
    const int c_begin = stage.c_starts[row], c_end = stage.c_starts[row + 1];
    int64_t begin = 0;
    int length = 0, b_stride = 0;
    if (entry < entries) {
        begin = shard_ints_get(b.offsets, a_column);
        b_stride = length = int(length_of(b, a_column));
        if constexpr (Wide) {
            const int32_t *columns = columns_of(b) + begin, least = stage.columns[0], most = stage.columns[c_end - 1];
            int before = 0, through = 0;
            for (int count = length; count > 0; count /= 2) { /* both searches at once */
                const int half = count - count / 2;
                if (columns[before + half - 1] < least) before += half;
                if (columns[through + half - 1] <= most) through += half;
            }
            begin += before;
            length = through - before;
        }
    }
    const auto paired = Lanes<Width>(vote(length > 0) & up_to_my_lane<Width>() >> 1);
    const int start = vote(length > 1) ? sum_of_earlier_lanes<Width>(length) : count_bits(paired);
    const int row_head = highest_bit((vote(entry == stage.a_starts[row]) & up_to_my_lane<Width>()) | 1);
    if (length > 0)
        stage.pairings[count_bits(paired)] = {begin - start,     b_stride,
                                              unsigned(c_begin), unsigned(c_end - 1),
                                              unsigned(lane),    unsigned(count_bits(paired >> row_head))};
    return {shuffle(start + length, Width - 1, Width), length > 0 ? start : -1};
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

/* A lane's product. Places are in bytes of the piece's columns, which spares the search a step. */
template <class T> struct Term {
    T value;
    int32_t column;
    int place, last_place;
    int turn; /* or -1, past the last product */
};

/* Every lane takes the same steps, those of the longest row, so its searches overlap. */
template <class T, int N> SHARD_DEVICE void find_places(const int32_t *columns, int longest, Term<T> (&terms)[N]) {
    SHARD_KEEP_ROLLED
    for (int count = longest; count > 1; count -= count >> 1) {
        SHARD_UNROLL
        for (Term<T> &term : terms) {
            const int probe = lesser(term.place + (count >> 1) * int(sizeof *columns), term.last_place);
            if (*reinterpret_cast<const int32_t *>(reinterpret_cast<const char *>(columns) + probe) <= term.column)
                term.place = probe;
        }
    }
}

template <class T> SHARD_DEVICE void add_in_turn(const Term<T> &term, T *sums) {
    constexpr int turns_a_vote = 3;
    T &sum = sums[unsigned(term.place) / sizeof(int32_t)];
    int wait = term.turn;
    do {
        SHARD_UNROLL
        for (int i = 0; i < turns_a_vote; i++) {
            if (wait == i) sum += term.value;
            wave_barrier();
        }
        wait -= turns_a_vote;
    } while (vote(wait >= 0));
}

/* Adds N rounds of products from number `first` on. `begun` counts the pairings that have had one. */
template <int N, class T, int Width>
SHARD_DEVICE void add_rounds(const Factors<T> &factors, int first, int products, int &begun, Stage<T, Width> &stage) {
    constexpr int bytes = sizeof(int32_t);
    const uint8_t *marks =
        reinterpret_cast<uint8_t *>(stage.heads) + unsigned(first) % (rounds_marked * Width) + threadIdx.x % Width;
    Term<T> terms[N];
    Pairing pairings[N];
    int64_t in_b[N];
    SHARD_UNROLL
    for (int i = 0; i < N; i++) {
        const int product = first + i * Width + int(threadIdx.x % Width);
        const auto heads = Lanes<Width>(vote(marks[i * Width]));
        const Lanes<Width> mine = heads & up_to_my_lane<Width>();
        const Pairing pairing = pairings[i] = stage.pairings[begun + count_bits(mine) - 1];
        begun += count_bits(heads);
        in_b[i] = pairing.b_origin + lesser(product, products - 1);
        const int turn = product < products ? lesser(int(pairing.earlier), count_bits(mine >> 1)) : -1;
        terms[i] = {T{}, factors.b_columns[in_b[i]], int(pairing.c_first) * bytes, int(pairing.c_last) * bytes, turn};
    }
    if (factors.inner == 1) {
        SHARD_UNROLL
        for (int i = 0; i < N; i++) terms[i].value = factors.a_values[pairings[i].lane] * factors.b_values[in_b[i]];
    } else {
        SHARD_UNROLL
        for (int i = 0; i < N; i++)
            terms[i].value = block_product(factors.a_values + pairings[i].lane * factors.inner,
                                           factors.b_values + in_b[i], pairings[i].b_stride, factors.inner);
    }
    find_places(stage.columns, factors.longest, terms);
    SHARD_UNROLL
    for (const Term<T> &term : terms) add_in_turn(term, stage.sums);
}

template <class T, int Width>
SHARD_DEVICE void add_products(const Factors<T> &factors, Deal deal, Stage<T, Width> &stage) {
    int begun = 0;
    for (int first = 0; first < deal.products;) {
        const int end = lesser(first + rounds_marked * Width, deal.products);
        stage.heads[threadIdx.x % Width] = 0;
        wave_barrier();
        if (deal.start >= first && deal.start < end) reinterpret_cast<uint8_t *>(stage.heads)[deal.start - first] = 1;
        wave_barrier();
        SHARD_KEEP_ROLLED
        for (; first + (rounds_in_flight - 1) * Width < end; first += rounds_in_flight * Width)
            add_rounds<rounds_in_flight>(factors, first, end, begun, stage);
        SHARD_KEEP_ROLLED
        for (; first < end; first += Width) add_rounds<1>(factors, first, end, begun, stage);
    }
}

template <bool Wide, class T, int Width>
SHARD_DEVICE void multiply_piece(const Product<T> &product, const Piece &piece, Stage<T, Width> &stage) {
    const int lane = int(threadIdx.x % Width), inner = product.operands.blocks.inner;
    const int64_t my_row = piece.first_row + lesser(lane, piece.rows);
    const int64_t my_end = shard_ints_get(product.c.offsets, piece.first_row + lesser(lane + 1, piece.rows));
    stage.c_starts[lane + 1] = lesser(int(my_end - piece.first_entry), piece.entries);
    if (lane == 0) stage.c_starts[0] = 0;
    const int my_length = int(my_end - shard_ints_get(product.c.offsets, my_row));
    const int longest = Wide ? piece.entries : group_max(my_length, Width);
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
        const int32_t *a_columns = columns_of(a) + begin;
        int32_t next = lane * inner < entries ? a_columns[lane * inner] : 0; /* loaded a deal ahead */
        for (int first = 0; first < entries; first += Width * inner) {
            const int entry = first + lane * inner;
            const int32_t a_column = next;
            if (entry + Width * inner < entries) next = a_columns[entry + Width * inner];
            const Deal deal = pair_entries<Wide>(a_column, b, entry, entries, stage);
            add_products<T>({values_of<T>(a) + begin + first, values_of<T>(b), columns_of(b), inner, longest}, deal,
                            stage);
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
    Stage<T, Width> &stage = *evaluate_shared(stages + threadIdx.x / Width);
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
    Stage<T, Width> &stage = *evaluate_shared(stages + threadIdx.x / Width);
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
    bool *const all_narrow = operands.memo;
    const bool known_narrow = all_narrow && *all_narrow;
    if (!known_narrow && most_long_rows > 0) SHARD_CHECK(long_rows.open(device, most_long_rows));
    if (!known_narrow) SHARD_CHECK(has_wide_rows.allocate_filled(device, 1, 0));

    /* A small result is cut finer, so that the device has enough wavefronts at work. */
    constexpr int wavefronts = block_threads / Width;
    const int64_t resident = int64_t{wavefronts} * state_of(device).resident_blocks;
    const auto capacity = int(std::clamp<int64_t>(2 * c.entries / resident, Width, Stage<T, Width>::capacity));
    const double that_fit = 0.8 * capacity / mean_length(c), to_fill_device = double(c.rows) / double(4 * resident);
    const double to_fill_lanes = double(Width * c.rows) / double(pairings);
    const int share = int(std::clamp(std::min(that_fit, std::max(to_fill_device, to_fill_lanes)), 1.0, double{Width}));
    const Product<T> product = {
        operands, c, values, capacity, most_narrow_pairings * inner, most_wide_pairings * inner, has_wide_rows.data()};
    SHARD_CHECK(launch_rounds(device, divide_up(c.rows, int64_t{wavefronts} * share), narrow_rows_kernel<T, Width>,
                              product, share, long_rows.writer()));
    if (known_narrow) return SHARD_OK;
    SHARD_CHECK(launch(device, divide_up(c.entries, capacity) * Width, wide_rows_kernel<T, Width>, product));
    if (most_long_rows > 0) SHARD_CHECK(long_rows.close());
    if (all_narrow && long_rows.count() == 0) {
        int found = 0;
        SHARD_CHECK(has_wide_rows.read(0, &found));
        *all_narrow = !found;
    }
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
