/* SpMV on a packed matrix. */
#include "spmv.h"

namespace shard_gpu {
namespace {

constexpr int slice_strands = Packed::slice_strands;
using Encoding = Packed::Encoding;

constexpr int bundle = Packed::bundle;
/* Workgroups on a compute unit, which leaves each thread the registers for a batch. */
constexpr int unit_blocks = 4;

struct PackedView {
    Strands strands;
    const uint16_t *tags;
    const Packed::Shape *shapes;
    const int32_t *shifts;
    const uint32_t *step_start;
    const void *values;
    const int32_t *first_column;
    const uint32_t *gap_start;
    const uint16_t *gaps;
};

/* What a thread must know to start on a strand. It is loaded a turn early, to hide the wait for it. */
struct Start {
    uint32_t row;
    int32_t tag; /* -1 past the last row */
    uint32_t step, gap;
    int32_t column; /* -1 where columns are stored whole */
};

template <Encoding E> SHARD_DEVICE Start load_start(const PackedView &a, uint32_t strand) {
    const uint32_t place = strand >> a.strands.lane_bits, slice = strand / slice_strands;
    Start start{0, -1, 0, 0, 0};
    if (place >= a.strands.rows) return start;
    start.row = E == Encoding::stencils ? place : a.strands.row(strand);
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

/* A strand's items in the table, which are read a bundle at a time. */
template <class T> struct FromTable {
    struct alignas(bundle * sizeof(T) < 16 ? bundle * sizeof(T) : 16) Bundle {
        T at[bundle];
    };
    const T *next;

    template <int Batch> SHARD_DEVICE void read(T (&items)[Batch], int left) {
        SHARD_UNROLL
        for (int first = 0; first < Batch; first += bundle) {
            Bundle loaded{};
            if (first == 0 || first < left) loaded = *reinterpret_cast<const Bundle *>(next + first);
            SHARD_UNROLL
            for (int i = 0; i < bundle; i++) items[first + i] = loaded.at[i];
        }
        next += Batch;
    }
};

/* A strand's items in its slice. */
template <class T, class Stored = T> struct FromSlice {
    const Stored *next;

    template <int Batch> SHARD_DEVICE void read(T (&items)[Batch], int left) {
        SHARD_UNROLL
        for (int i = 0; i < Batch; i++) items[i] = i == 0 || i < left ? T(load_once(next + i * slice_strands)) : T{};
        next += Batch * slice_strands;
    }
};

/* Sums a strand in batches, so that several loads are in flight. `locate` turns its indices, in order, into x. */
template <class P, class Values, class Indices, class Locate>
SHARD_DEVICE typename P::Sum sum_strand(int steps, Values values, Indices indices, Locate locate) {
    constexpr int Batch = P::batch;
    typename P::Sum sum{};
    SHARD_KEEP_ROLLED
    for (int left = steps; left > 0; left -= Batch) {
        int32_t index[Batch];
        typename P::A value[Batch];
        typename P::X factor[Batch];
        indices.read(index, left);
        values.read(value, left);
        SHARD_UNROLL
        for (int i = 0; i < Batch; i++) {
            const auto *from = locate(index[i]);
            factor[i] = i == 0 || i < left ? *from : typename P::X{};
        }
        SHARD_UNROLL
        for (int i = 0; i < Batch; i++) sum += P::term(value[i], factor[i]);
    }
    return sum;
}

template <class P, Encoding E>
SHARD_DEVICE typename P::Sum multiply_strand(const PackedView &a, uint32_t strand, const Start &start,
                                             const typename P::X *x) {
    using A = typename P::A;
    const auto *values = static_cast<const A *>(a.values);
    const uint32_t slice_lane = strand % slice_strands;
    const FromSlice<A> sliced{values +
                              (E == Encoding::stencils ? 0 : uint64_t{start.step} * slice_strands + slice_lane)};
    if constexpr (E == Encoding::gaps) {
        const int steps = a.strands.steps(strand, start.tag);
        const uint16_t *gaps = a.gaps + uint64_t{start.gap} * slice_strands;
        if (start.column < 0) {
            const FromSlice<int32_t> columns{reinterpret_cast<const int32_t *>(gaps) + slice_lane};
            return sum_strand<P>(steps, sliced, columns, [=](int32_t column) { return x + column; });
        }
        x += start.column;
        return sum_strand<P>(steps, sliced, FromSlice<int32_t, uint16_t>{gaps + slice_lane},
                             [&](int32_t gap) { return x += gap; });
    } else {
        const Packed::Shape shape = a.shapes[start.tag];
        const uint32_t first =
            shape.start + a.strands.lane(strand) * Packed::table_stride(shape.length, a.strands.lane_bits);
        const int steps = a.strands.steps(strand, int(shape.length));
        const FromTable<int32_t> shifts{a.shifts + first};
        const auto locate = [=](int32_t shift) { return x + (start.row + shift); };
        if constexpr (E == Encoding::stencils)
            return sum_strand<P>(steps, FromTable<A>{values + first}, shifts, locate);
        else return sum_strand<P>(steps, sliced, shifts, locate);
    }
}

/* A smoother's step has a kernel of its own, since a test for it would slow a stencil's product by a tenth. */
template <class P, Encoding E, bool Relaxes>
__global__ __launch_bounds__(block_threads, unit_blocks) void packed_kernel(PackedView a, shard_spmv_args args,
                                                                            SumScratch *scratch) {
    Wide<typename P::Y> dot{};
    Output<P> output(args, dot);
    /* A window's first slices are its longest. With a stride a little short of the grid, wavefronts take turns at them.
     */
    const auto grid = uint32_t(grid_size());
    const uint32_t stride = a.strands.order && grid < a.strands.count ? grid - 2 * slice_strands : grid;
    const uint32_t end = grid_thread() < stride ? a.strands.count : 0;
    Start next = load_start<E>(a, uint32_t(grid_thread()));
    for (auto strand = uint32_t(grid_thread()); strand < end; strand += stride) {
        const Start start = next;
        next = load_start<E>(a, strand + stride);
        const bool stores = start.tag >= 0 && a.strands.lane(strand) == 0;
        const auto step = Relaxes && stores ? output.load_step(start.row) : typename Output<P>::Step{};
        typename P::Sum sum{};
        if (start.tag >= 0) sum = multiply_strand<P, E>(a, strand, start, static_cast<const typename P::X *>(args.x));
        sum = group_sum(sum, 1 << a.strands.lane_bits);
        if (Relaxes && stores) output.store_step(start.row, sum, step);
        else if (stores) output.store(start.row, sum);
    }
    if (!Relaxes) finish_dot<P>(args, dot, scratch);
}

template <class P, bool Relaxes> auto kernel_for(Encoding encoding) {
    return encoding == Encoding::stencils ? packed_kernel<P, Encoding::stencils, Relaxes>
           : encoding == Encoding::shapes ? packed_kernel<P, Encoding::shapes, Relaxes>
                                          : packed_kernel<P, Encoding::gaps, Relaxes>;
}

} // namespace

shard_status multiply_packed(shard_device *device, const shard_csr_view &a, shard_product product, const Packed &packed,
                             const shard_spmv_args &args) {
    const PackedView view{strands_of(a, packed),      packed.tags.data(),       packed.shapes.data(),
                          packed.shifts.data(),       packed.step_start.data(), packed.values.data(),
                          packed.first_column.data(), packed.gap_start.data(),  packed.gaps.data()};
    return with_product(product, [&](auto types) {
        using P = decltype(types);
        const auto kernel = shard_spmv_relaxes(&args) ? kernel_for<P, P::may_relax>(packed.encoding)
                                                      : kernel_for<P, false>(packed.encoding);
        const int64_t resident = int64_t{unit_blocks} * state_of(device).compute_units * block_threads;
        return launch(device, std::min<int64_t>(view.strands.count, resident), kernel, view, args,
                      state_of(device).sums);
    });
}

} // namespace shard_gpu
