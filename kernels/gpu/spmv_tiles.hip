/* SpMV straight from CSR arrays. A workgroup forms a tile's terms side by side in shared memory, and then sums them by
 * row, so reads are coalesced and work is even whatever the rows' lengths. */
#include "spmv.h"

namespace shard_gpu {
namespace {

/* The terms that a thread forms. A skewed matrix reads x all over, and does better with less shared memory, which
 * leaves more for the cache. */
constexpr int even_terms = 8, skewed_terms = 4;
constexpr int long_row = 128;

using Corner = Tiles::Corner;

template <class Sum> struct Pieces {
    Sum head, tail; /* of the row that an earlier tile began, and of the one that a later tile ends */
};

/* A tile's edge moves back to the start of a row up to `whole_row` long. Only longer rows are cut. */
__global__ void corners_kernel(shard_csr_view a, int64_t tiles, int tile_work, int whole_row, Corner *corners) {
    for (int64_t tile = grid_thread(); tile <= tiles; tile += grid_size()) {
        const int64_t work = lesser(tile * tile_work, a.rows + a.entries);
        const int64_t row = bisect(0, a.rows, [&](int64_t i) { return shard_row_begin(&a, i + 1) + i < work; });
        const int64_t begin = row < a.rows ? shard_row_begin(&a, row) : a.entries;
        const bool cut = row < a.rows && shard_row_begin(&a, row + 1) - begin > whole_row;
        corners[tile] = {row, cut ? work - row : begin};
    }
}

struct Lengths {
    unsigned long long longest, long_rows;
};

__global__ void lengths_kernel(shard_csr_view a, Lengths *lengths) {
    unsigned long long longest = 0, long_rows = 0;
    for (int64_t row = grid_thread(); row < a.rows; row += grid_size()) {
        const unsigned long long length = shard_row_begin(&a, row + 1) - shard_row_begin(&a, row);
        longest = greater(longest, length);
        long_rows += length > long_row;
    }
    longest = group_max(longest, group_lanes);
    long_rows = group_sum(long_rows, group_lanes);
    if (threadIdx.x % group_lanes != 0) return;
    if (longest > lengths->longest) atomicMax(&lengths->longest, longest);
    if (long_rows > 0) atomicAdd(&lengths->long_rows, long_rows);
}

/* Which of a tile's terms a thread forms. Spare threads repeat the last one, so that no load sits behind a branch. */
SHARD_DEVICE uint32_t term_of(int i, int count) {
    return uint32_t(lesser(i * block_threads + int(threadIdx.x), count - 1));
}

template <class Stored, class T, int Terms>
SHARD_DEVICE void load_terms(const void *array, int64_t first, int count, T (&out)[Terms]) {
    const Stored *from = static_cast<const Stored *>(array) + first;
    SHARD_UNROLL
    for (int i = 0; i < Terms; i++) out[i] = load_once(from + term_of(i, count));
}

template <int Terms> SHARD_DEVICE void load_terms(shard_ints array, int64_t first, int count, int64_t (&out)[Terms]) {
    if (array.wide) load_terms<int64_t>(array.data, first, count, out);
    else load_terms<int32_t>(array.data, first, count, out);
}

/* The usual matrix: 32-bit columns, and values as they lie. */
bool is_plain(const shard_csr_view &a) { return !a.columns.wide && !a.source.data && !a.conjugate; }

template <class P, bool Plain, int Terms>
SHARD_DEVICE void form_terms(const shard_csr_view &a, const typename P::X *x, int64_t first, int count,
                             typename P::Sum *terms) {
    using A = typename P::A;
    if (count == 0) return;
    std::conditional_t<Plain, int32_t, int64_t> column[Terms];
    A value[Terms] = {};
    typename P::X factor[Terms];
    if constexpr (Plain) load_terms<int32_t>(a.columns.data, first, count, column);
    else load_terms(a.columns, first, count, column);
    if (Plain || !a.source.data) {
        if constexpr (!std::is_same_v<A, One>) load_terms<A>(a.values, first, count, value);
    } else {
        int64_t position[Terms];
        load_terms(a.source, first, count, position);
        SHARD_UNROLL
        for (int i = 0; i < Terms; i++) value[i] = static_cast<const A *>(a.values)[position[i]];
    }
    SHARD_UNROLL
    for (int i = 0; i < Terms; i++) factor[i] = x[column[i] - a.base];
    SHARD_UNROLL
    for (int i = 0; i < Terms; i++)
        terms[i * block_threads + threadIdx.x] =
            P::term(!Plain && a.conjugate ? conjugate(value[i]) : value[i], factor[i]);
}

template <class Sum> SHARD_DEVICE Sum sum_terms(const Sum *terms, int begin, int end, int lanes) {
    Sum sum{};
    for (int term = begin + (int(threadIdx.x) & (lanes - 1)); term < end; term += lanes) sum += terms[term];
    return group_sum(sum, lanes);
}

/* Each `lanes` lanes sum one row, but the whole wavefront joins in on a row that would keep them long. */
template <int Width, class Sum> SHARD_DEVICE Sum sum_rows(const Sum *terms, int begin, int end, int lanes) {
    const int lane = int(threadIdx.x) % Width;
    const bool is_long = end - begin > Width * lanes;
    Sum sum = sum_terms(terms, begin, is_long ? begin : end, lanes);
    for (uint64_t waiting = vote(is_long && (lane & (lanes - 1)) == 0); waiting; waiting &= waiting - 1) {
        const int owner = lowest_bit(waiting);
        const Sum total = sum_terms(terms, shuffle(begin, owner, Width), shuffle(end, owner, Width), Width);
        if (lane == owner) sum = total;
    }
    return sum;
}

template <class P, bool Plain, int Width, int Terms = even_terms>
__global__ __launch_bounds__(block_threads) void tiles_kernel(shard_csr_view a, int64_t tiles, const Corner *corners,
                                                              Pieces<typename P::Sum> *pieces, shard_spmv_args args,
                                                              SumScratch *scratch) {
    SHARD_SHARED(terms, typename P::Sum[Terms * block_threads]);
    Output<P> output(args);
    for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const Corner from = corners[tile], to = corners[tile + 1];
        const int count = int(to.entry - from.entry), ended = int(to.row - from.row);
        const int rows = ended + (pieces && to.row < a.rows);
        int lane_bits = 0;
        while (1 << lane_bits < group_lanes && rows << (lane_bits + 1) <= block_threads) lane_bits++;
        const int lanes = 1 << lane_bits;
        /* Negative for the row that an earlier tile began. */
        const auto edge = [&](int i) {
            return i > ended ? count : int(greater<int64_t>(shard_row_begin(&a, from.row + i) - from.entry, -1));
        };
        int i = int(threadIdx.x) >> lane_bits, begin = edge(i), end = edge(i + 1);
        form_terms<P, Plain, Terms>(a, static_cast<const typename P::X *>(args.x), from.entry, count, terms);
        __syncthreads();
        for (int done = 0; done < rows; done += block_threads >> lane_bits) {
            if (done > 0) {
                i += block_threads >> lane_bits;
                begin = edge(i);
                end = edge(i + 1);
            }
            const auto sum = sum_rows<Width>(terms, greater(begin, 0), end, lanes);
            if (i >= rows || (threadIdx.x & (lanes - 1)) != 0) continue;
            if (pieces && i == ended) pieces[tile].tail = sum;
            else if (pieces && begin < 0) pieces[tile].head = sum;
            else output.store_either(from.row + i, sum);
        }
        __syncthreads();
    }
    output.finish(scratch);
}

/* A group of lanes adds up the pieces of each row that was cut, for the tile in which it ends. */
template <class P>
__global__ void pieces_kernel(shard_csr_view a, int64_t tiles, int tile_work, const Corner *corners,
                              const Pieces<typename P::Sum> *pieces, shard_spmv_args args, SumScratch *scratch) {
    Output<P> output(args);
    const int lane = int(threadIdx.x) % group_lanes;
    constexpr int groups = block_threads / group_lanes;
    for (int64_t base = int64_t(blockIdx.x) * groups; base < tiles; base += int64_t(gridDim.x) * groups) {
        const int64_t tile = base + threadIdx.x / group_lanes;
        const Corner from = corners[lesser(tile, tiles)];
        const bool ends_row =
            tile < tiles && corners[tile + 1].row > from.row && from.entry > shard_row_begin(&a, from.row);
        typename P::Sum sum{};
        if (ends_row) {
            const int64_t first = (shard_row_begin(&a, from.row) + from.row) / tile_work;
            for (int64_t earlier = first + lane; earlier < tile; earlier += group_lanes) sum += pieces[earlier].tail;
        }
        sum = group_sum(sum, group_lanes);
        if (ends_row && lane == 0) output.store_either(from.row, sum + pieces[tile].head);
    }
    output.finish(scratch);
}

template <class P, int Width>
shard_status multiply_typed(shard_device *device, const shard_csr_view &a, const Tiles &tiles, shard_spmv_args args) {
    SumScratch *scratch = state_of(device).sums;
    auto *pieces = tiles.pieces.as<Pieces<typename P::Sum>>();
    constexpr bool always_plain = std::is_same_v<typename P::A, One>;
    auto kernel = is_plain(a) ? tiles_kernel<P, true, Width> : tiles_kernel<P, always_plain, Width>;
    if (tiles.skewed) {
        kernel = tiles_kernel<P, true, Width, skewed_terms>;
        const CurrentDevice current(device->id);
        SHARD_CHECK(check(prefer_cache(kernel)));
    }
    /* With a workgroup each, neighbouring tiles run together and share the cache. Long plain rows read too little of x
     * to repay the workgroups' starts. A dot product limits the grid too, and exists even without rows. */
    const bool limited = args.dot || (is_plain(a) && a.entries > long_row / 2 * a.rows);
    const int64_t blocks = limited ? blocks_for(device, std::max<int64_t>(tiles.count, 1) * block_threads)
                                   : std::min(tiles.count, most_rounds);
    SHARD_CHECK(launch_blocks(device, blocks, block_threads, kernel, a, tiles.count, tiles.corners.data(), pieces, args,
                              scratch));
    if (!pieces) return SHARD_OK;
    args.add_to_dot = true;
    return launch(device, tiles.count * group_lanes, pieces_kernel<P>, a, tiles.count, tiles.work, tiles.corners.data(),
                  pieces, args, scratch);
}

} // namespace

shard_status cut_tiles(shard_device *device, const shard_csr_view &a, Tiles &tiles) {
    if (a.rows == 0) return SHARD_OK;
    Array<Lengths> lengths;
    SHARD_CHECK(lengths.allocate_filled(device, 1, 0));
    SHARD_CHECK(launch(device, a.rows, lengths_kernel, a, lengths.data()));
    Lengths found{};
    SHARD_CHECK(lengths.read(0, &found));
    tiles.longest_row = int64_t(found.longest);
    /* Smaller tiles cut more rows, and a small matrix is better off without the launch that joins them. */
    const bool may_shrink = a.entries > int64_t{even_terms} * state_of(device).resident_blocks * block_threads ||
                            tiles.longest_row > even_terms * block_threads / 3;
    tiles.skewed =
        is_plain(a) && may_shrink && int64_t(found.long_rows) > a.rows / 1024 && a.entries / a.rows < long_row / 4;
    const int terms = (tiles.skewed ? skewed_terms : even_terms) * block_threads;
    const bool cuts_rows = tiles.longest_row > terms / 3;
    const int whole_row = cuts_rows ? terms / 8 : int(tiles.longest_row);
    tiles.work = terms - whole_row;
    tiles.count = divide_up(a.rows + a.entries, tiles.work);
    SHARD_CHECK(tiles.corners.allocate(device, tiles.count + 1));
    SHARD_CHECK(
        launch(device, tiles.count + 1, corners_kernel, a, tiles.count, tiles.work, whole_row, tiles.corners.data()));
    return tiles.pieces.allocate(device, cuts_rows ? tiles.count * int64_t{sizeof(Pieces<C64>)} : 0);
}

shard_status multiply_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                            const shard_spmv_args &args) {
    return with_product(product, [&](auto types) {
        return with_width(device, [&](auto width) {
            return multiply_typed<decltype(types), decltype(width)::value>(device, a, tiles, args);
        });
    });
}

shard_status sum_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                       const shard_spmv_args &args) {
    return with_product(product, [&](auto types) {
        using P = decltype(types);
        using Ones = Product<One, typename P::Sum, typename P::Y, typename P::Sum>;
        return with_width(
            device, [&](auto width) { return multiply_typed<Ones, decltype(width)::value>(device, a, tiles, args); });
    });
}

} // namespace shard_gpu
