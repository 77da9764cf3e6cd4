/* SpMV straight from CSR arrays. A workgroup forms a tile's terms side by side in shared memory, and then sums them by
 * row, so reads are coalesced and work is even whatever the rows' lengths. */
#include "spmv_terms.h"

namespace shard_gpu {
namespace {

constexpr int even_terms = Tiles::even_terms, skewed_terms = Tiles::skewed_terms;
constexpr int long_row = 128;

using Corner = Tiles::Corner;

template <class Sum> struct Pieces {
    Sum head, tail; /* of the row that an earlier tile began, and of the one that a later tile ends */
};

/* A tile's edge moves back to the start of a row up to `whole_row` long. Only longer rows are cut. */
__global__ void corners_kernel(shard_csr_view a, int64_t tiles, Tiles::Work tile_work, int whole_row, Corner *corners) {
    for (int64_t tile = grid_thread(); tile <= tiles; tile += grid_size()) {
        const int64_t work = tile * tile_work.each;
        const int64_t row = bisect(0, a.rows, [&](int64_t i) {
            return tile == tiles || tile_work.before(i, shard_row_begin(&a, i + 1)) < work;
        });
        const int64_t begin = row < a.rows ? shard_row_begin(&a, row) : a.entries;
        const bool cut = row < a.rows && shard_row_begin(&a, row + 1) - begin > whole_row;
        corners[tile] = {row, cut ? work - tile_work.before(row, 0) : begin};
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

/* Workgroups on a compute unit, which leaves each thread the registers to have all its loads in flight. */
template <class P, Reading How, int Terms>
constexpr int unit_blocks = sizeof(typename P::Sum) > 8            ? (Terms < even_terms ? 4 : 3)
                            : How == Reading::any_view             ? 4
                            : sizeof(typename P::Sum) * Terms > 32 ? 6
                                                                   : 8;

/* A tile, and how its rows are dealt out to the threads. */
struct alignas(16) Tile {
    Corner from;
    int count, ended, rows, lane_bits;

    Tile() = default;
    SHARD_DEVICE Tile(const shard_csr_view &a, const Corner *corners, bool cuts_rows)
        : from(corners[0]), count(int(corners[1].entry - from.entry)), ended(int(corners[1].row - from.row)),
          rows(ended + (cuts_rows && from.row + ended < a.rows)),
          lane_bits(greater(0, lesser(leading_zeros(greater(rows, 1) - 1) - (32 - bits_below(block_threads)), 5))) {}

    /* The low half of where row i starts, whatever the width of the offsets, so that nothing waits to widen it. */
    SHARD_DEVICE uint32_t offset(const shard_csr_view &a, int i) const {
        return static_cast<const uint32_t *>(a.offsets.data)[(from.row + lesser(i, ended)) << a.offsets.wide];
    }
    /* The same place among the terms. */
    SHARD_DEVICE int term(const shard_csr_view &a, int i, uint32_t offset) const {
        return i == 0 ? 0 : i > ended ? count : int(offset - a.base - uint32_t(from.entry));
    }
};

template <class P, Reading How, int Width, int Terms>
__global__ __launch_bounds__(block_threads, (unit_blocks<P, How, Terms>)) void tiles_kernel(
    shard_csr_view a, uint32_t tiles, const Corner *corners, RunsView runs, Pieces<typename P::Sum> *pieces,
    shard_spmv_args args, SumScratch *scratch) {
    SHARD_SHARED(terms, typename P::Sum[Terms * block_threads]);
    SHARD_SHARED(kept, Tile); /* so that the terms can have its registers */
    Wide<typename P::Y> dot{};
    for (uint32_t index = blockIdx.x; index < tiles; index += gridDim.x) {
        const RunReader reader = How == Reading::runs ? RunReader(runs, index) : RunReader();
        Tile tile(a, corners + index, pieces);
        if (threadIdx.x == 0) kept = tile;
        int i = int(threadIdx.x) >> tile.lane_bits;
        uint32_t begin = tile.offset(a, i), end = tile.offset(a, i + 1);
        const auto *x = static_cast<const typename P::X *>(args.x);
        if constexpr (How == Reading::runs)
            form_terms_of_runs<P>(a, reader, x, Runs::first_entry(a, tile.from.entry), terms);
        else form_terms<P, How, Terms>(a, x, tile.from.entry, tile.count, terms);
        __syncthreads();
        tile = kept;
        const auto *own =
            terms + (How == Reading::runs ? int(tile.from.entry - Runs::first_entry(a, tile.from.entry)) : 0);
        Output<P> output(args, dot);
        const int lanes = 1 << tile.lane_bits;
        for (int done = 0; done < tile.rows; done += block_threads >> tile.lane_bits) {
            i = done + (int(threadIdx.x) >> tile.lane_bits);
            if (done > 0) begin = tile.offset(a, i), end = tile.offset(a, i + 1);
            const auto sum = sum_rows<Width>(own, tile.term(a, i, begin), tile.term(a, i + 1, end), lanes);
            if (i >= tile.rows || (threadIdx.x & (lanes - 1)) != 0) continue;
            if (pieces && i == tile.ended) pieces[index].tail = sum;
            else if (pieces && i == 0 && shard_row_begin(&a, tile.from.row) < tile.from.entry) pieces[index].head = sum;
            else output.store_either(tile.from.row + i, sum);
        }
        if (gridDim.x < tiles) __syncthreads();
    }
    finish_dot<P>(args, dot, scratch);
}

/* A group of lanes adds up the pieces of each row that was cut, for the tile in which it ends. */
template <class P>
__global__ void pieces_kernel(shard_csr_view a, int64_t tiles, Tiles::Work tile_work, const Corner *corners,
                              const Pieces<typename P::Sum> *pieces, shard_spmv_args args, SumScratch *scratch) {
    Wide<typename P::Y> dot{};
    Output<P> output(args, dot);
    const int lane = int(threadIdx.x) % group_lanes;
    constexpr int groups = block_threads / group_lanes;
    for (int64_t base = int64_t(blockIdx.x) * groups; base < tiles; base += int64_t(gridDim.x) * groups) {
        const int64_t tile = base + threadIdx.x / group_lanes;
        const Corner from = corners[lesser(tile, tiles)];
        const bool ends_row =
            tile < tiles && corners[tile + 1].row > from.row && from.entry > shard_row_begin(&a, from.row);
        typename P::Sum sum{};
        if (ends_row) {
            const int64_t first = tile_work.before(from.row, shard_row_begin(&a, from.row)) / tile_work.each;
            for (int64_t earlier = first + lane; earlier < tile; earlier += group_lanes) sum += pieces[earlier].tail;
        }
        sum = group_sum(sum, group_lanes);
        if (ends_row && lane == 0) output.store_either(from.row, sum + pieces[tile].head);
    }
    finish_dot<P>(args, dot, scratch);
}

template <class P, Reading How, int Width, int Terms = even_terms>
shard_status launch_tiles(shard_device *device, const shard_csr_view &a, const Tiles &tiles, const Runs *runs,
                          const shard_spmv_args &args) {
    const auto kernel = tiles_kernel<P, How, Width, Terms>;
    if (Terms == skewed_terms) {
        const CurrentDevice current(device->id);
        SHARD_CHECK(check(prefer_cache(kernel)));
    }
    /* With a workgroup each, neighbouring tiles run together and share the cache. Long plain rows read too little of x
     * to repay the workgroups' starts. A dot product limits the grid too, and exists even without rows. */
    const bool limited = args.dot || (is_plain(a) && a.entries > long_row / 2 * a.rows);
    const int resident = unit_blocks<P, How, Terms> * state_of(device).compute_units;
    const int64_t most = limited ? std::min(2 * resident, SumScratch::max_blocks) : most_rounds;
    return launch_blocks(device, std::clamp<int64_t>(tiles.count, limited, most), block_threads, kernel, a, tiles.count,
                         tiles.corners.data(), runs ? view_of(*runs) : RunsView{},
                         tiles.pieces.as<Pieces<typename P::Sum>>(), args, state_of(device).sums);
}

template <class P, int Width>
shard_status multiply_typed(shard_device *device, const shard_csr_view &a, const Tiles &tiles, const Runs *runs,
                            shard_spmv_args args) {
    using A = typename P::A;
    SumScratch *scratch = state_of(device).sums;
    auto *pieces = tiles.pieces.as<Pieces<typename P::Sum>>();
    constexpr Reading any_view = std::is_same_v<A, One> ? Reading::plain : Reading::any_view;
    constexpr Reading by_runs = sizeof(A) < Runs::least_value_bytes ? Reading::plain : Reading::runs;
    const auto start = runs           ? launch_tiles<P, by_runs, Width>
                       : tiles.skewed ? launch_tiles<P, Reading::plain, Width, skewed_terms>
                       : is_plain(a)  ? launch_tiles<P, Reading::plain, Width>
                                      : launch_tiles<P, any_view, Width>;
    SHARD_CHECK(start(device, a, tiles, runs, args));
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
    /* Rows count for less if a full tile would have a thread for each anyway. */
    tiles.work = {terms - whole_row, a.entries / a.rows > even_terms ? 3 : 0};
    tiles.count = divide_up(tiles.work.before(a.rows, a.entries), tiles.work.each);
    SHARD_CHECK(tiles.corners.allocate(device, tiles.count + 1));
    SHARD_CHECK(
        launch(device, tiles.count + 1, corners_kernel, a, tiles.count, tiles.work, whole_row, tiles.corners.data()));
    return tiles.pieces.allocate(device, cuts_rows ? tiles.count * int64_t{sizeof(Pieces<C64>)} : 0);
}

shard_status multiply_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                            const Runs *runs, const shard_spmv_args &args) {
    return with_product(product, [&](auto types) {
        return with_width(device, [&](auto width) {
            return multiply_typed<decltype(types), decltype(width)::value>(device, a, tiles, runs, args);
        });
    });
}

shard_status sum_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                       const shard_spmv_args &args) {
    return with_product(product, [&](auto types) {
        using P = decltype(types);
        using Ones = Product<One, typename P::Sum, typename P::Y, typename P::Sum>;
        return with_width(device, [&](auto width) {
            return multiply_typed<Ones, decltype(width)::value>(device, a, tiles, nullptr, args);
        });
    });
}

} // namespace shard_gpu
