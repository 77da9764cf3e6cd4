/* SpMV on a packed matrix. */
#include "spmv.h"

namespace shard_gpu {
namespace {

constexpr int slice_strands = Packed::slice_strands;
using Encoding = Packed::Encoding;

struct PackedView {
    Strands strands;
    const uint16_t *tags;
    const int32_t *table_start, *table_shift;
    const int64_t *step_start;
    const void *values;
    const int32_t *first_column;
    const int64_t *gap_start;
    const uint16_t *gaps;
};

/* What a thread must know to start on a strand. It is loaded a turn early, to hide the wait for it. */
struct Start {
    int32_t row, tag; /* the tag is -1 past the last row */
    int64_t step, gap;
    int32_t column; /* -1 where columns are stored whole */
};

template <Encoding E> SHARD_DEVICE Start load_start(const PackedView &a, int64_t strand) {
    const int64_t place = strand >> a.strands.lane_bits, slice = strand / slice_strands;
    Start start{0, -1, 0, 0, 0};
    if (place >= a.strands.rows) return start;
    start.row = int32_t(E == Encoding::stencils ? place : a.strands.row(strand));
    start.tag = a.tags[E == Encoding::shapes ? start.row : place];
    if constexpr (E != Encoding::stencils) start.step = a.step_start[slice];
    if constexpr (E == Encoding::gaps) {
        start.gap = a.gap_start[slice];
        const bool whole = a.gap_start[slice + 1] - start.gap > a.step_start[slice + 1] - start.step;
        const int32_t column = load_once(a.first_column + strand);
        start.column = whole ? -1 : column;
    }
    return start;
}

/* Sums a strand in batches, so that several loads are in flight. `read` is asked for every step's stored index before
 * `locate` turns them, in order, into columns. */
template <class P, int batch, class Value, class Read, class Locate>
SHARD_DEVICE typename P::Sum sum_strand(int steps, const typename P::X *x, Value value_at, Read read, Locate locate) {
    typename P::Sum sum{};
    for (int step = 0; step < steps; step += batch) {
        int32_t index[batch];
        typename P::A value[batch];
        typename P::X factor[batch];
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) {
            index[i] = step + i < steps ? read(step + i) : 0;
            value[i] = step + i < steps ? value_at(step + i) : typename P::A{};
        }
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) factor[i] = step + i < steps ? x[locate(index[i])] : typename P::X{};
        SHARD_UNROLL
        for (int i = 0; i < batch; i++) sum += P::term(value[i], factor[i]);
    }
    return sum;
}

template <class P, Encoding E, int B>
SHARD_DEVICE typename P::Sum multiply_strand(const PackedView &a, int64_t strand, const Start &start,
                                             const typename P::X *x) {
    const auto *values = static_cast<const typename P::A *>(a.values);
    const int slice_lane = int(strand) % slice_strands, lane_bits = a.strands.lane_bits;
    const auto *sliced = values + (E == Encoding::stencils ? 0 : start.step * slice_strands + slice_lane);
    const auto sliced_value = [=](int step) { return load_once(sliced + step * slice_strands); };
    if constexpr (E == Encoding::gaps) {
        const int steps = a.strands.steps(strand, start.tag);
        const uint16_t *gaps = a.gaps + start.gap * slice_strands;
        int32_t column = start.column;
        if (column < 0) {
            const int32_t *columns = reinterpret_cast<const int32_t *>(gaps) + slice_lane;
            return sum_strand<P, B>(
                steps, x, sliced_value, [=](int step) { return load_once(columns + step * slice_strands); },
                [](int32_t whole) { return whole; });
        }
        gaps += slice_lane;
        return sum_strand<P, B>(
            steps, x, sliced_value, [=](int step) { return int32_t(load_once(gaps + step * slice_strands)); },
            [&](int32_t gap) { return column += gap; });
    } else {
        const int32_t begin = a.table_start[start.tag], first = begin + a.strands.lane(strand), row = start.row;
        const int steps = a.strands.steps(strand, a.table_start[start.tag + 1] - begin);
        const auto shift_at = [&](int step) { return a.table_shift[first + (step << lane_bits)]; };
        const auto table_value = [=](int step) { return values[first + (step << lane_bits)]; };
        const auto column_of = [=](int32_t shift) { return row + shift; };
        if constexpr (E == Encoding::stencils) return sum_strand<P, B>(steps, x, table_value, shift_at, column_of);
        else return sum_strand<P, B>(steps, x, sliced_value, shift_at, column_of);
    }
}

template <class P, Encoding E, int B, int Blocks>
__global__ __launch_bounds__(block_threads, Blocks) void packed_kernel(PackedView a, shard_spmv_args args,
                                                               SumScratch *scratch) {
    Output<P> output(args);
    const int64_t strands = a.strands.count();
    Start next = load_start<E>(a, grid_thread());
    for (int64_t strand = grid_thread(); strand - threadIdx.x < strands; strand += grid_size()) {
        const Start start = next;
        next = load_start<E>(a, strand + grid_size());
        typename P::Sum sum{};
        if (start.tag >= 0) sum = multiply_strand<P, E, B>(a, strand, start, static_cast<const typename P::X *>(args.x));
        sum = group_sum(sum, 1 << a.strands.lane_bits);
        if (start.tag >= 0 && a.strands.lane(strand) == 0) output.store(start.row, sum);
    }
    output.finish(scratch);
}

template <class P, int B, int Blocks> auto pick(Encoding encoding) {
    return encoding == Encoding::stencils ? packed_kernel<P, Encoding::stencils, B, Blocks>
           : encoding == Encoding::shapes ? packed_kernel<P, Encoding::shapes, B, Blocks>
                                          : packed_kernel<P, Encoding::gaps, B, Blocks>;
}

} // namespace

shard_status multiply_packed(shard_device *device, const shard_csr_view &a, shard_product product, const Packed &packed,
                             const shard_spmv_args &args) {
    const PackedView view{strands_of(a, packed),      packed.tags.data(),       packed.table_start.data(),
                          packed.table_shift.data(),  packed.step_start.data(), packed.values.data(),
                          packed.first_column.data(), packed.gap_start.data(),  packed.gaps.data()};
    return with_product(product, [&](auto types) {
        using P = decltype(types);
        auto kernel = pick<P, 4, 4>(packed.encoding);
        if constexpr (std::is_same_v<P, Product<F64, F64, F64, F64>>) {
            const int v = TUNE("PV", 0);
            if (v == 1) kernel = pick<P, 8, 4>(packed.encoding);
            if (v == 2) kernel = pick<P, 4, 6>(packed.encoding);
            if (v == 3) kernel = pick<P, 4, 8>(packed.encoding);
            if (v == 4) kernel = pick<P, 8, 3>(packed.encoding);
            if (v == 5) kernel = pick<P, 8, 5>(packed.encoding);
        }
        return launch(device, std::min<int64_t>(view.strands.count(), TUNE("PG", 16) * 132 * 256), kernel, view, args, state_of(device).sums);
    });
}

} // namespace shard_gpu
