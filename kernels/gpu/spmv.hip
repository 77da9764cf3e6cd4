/* The SpMV table: the choice between packed and direct products, and the sliced-ELL product. */
#include "spmv.h"

using namespace shard_gpu;

struct shard_spmv_analysis {
    shard_csr_view a;
    shard_product product;
    bool saves_memory;
    Tiles tiles;
    Owner<Runs> runs;
    Owner<Packed> packed;
    Stages stages;
};

namespace shard_gpu {
namespace {

shard_status try_packing(shard_device *device, shard_spmv_analysis *analysis, decltype(pack_gaps) *pack) {
    if (!suits_strands(device, analysis->a, analysis->tiles.longest_row)) return SHARD_OK;
    Owner<Packed> packed;
    SHARD_CHECK(create(packed));
    SHARD_CHECK(pack(device, analysis->a, *packed));
    if (packed->encoding != Packed::Encoding::none) analysis->packed = std::move(packed);
    return SHARD_OK;
}

/* Takes the first encoding that suits. */
shard_status repack(shard_device *device, shard_spmv_analysis *analysis) {
    analysis->packed.reset();
    SHARD_CHECK(try_packing(device, analysis, pack_repeats));
    if (analysis->packed) return SHARD_OK;
    if (analysis->saves_memory) SHARD_CHECK(find_runs(device, analysis->a, analysis->tiles, analysis->runs));
    return analysis->runs ? SHARD_OK : try_packing(device, analysis, pack_gaps);
}

shard_status analyse(shard_device *device, const shard_csr_view *a, shard_product product, shard_repacking repacking,
                     shard_spmv_analysis **out) {
    Owner<shard_spmv_analysis> analysis;
    SHARD_CHECK(create(analysis));
    analysis->a = *a;
    analysis->product = product;
    SHARD_CHECK(cut_tiles(device, *a, analysis->tiles));
    analysis->saves_memory = repacking == SHARD_REPACK_FOR_MEMORY;
    if (repacking != SHARD_REPACK_NOTHING) SHARD_CHECK(repack(device, analysis.get()));
    if (!analysis->packed) SHARD_CHECK(plan_stages(device, *a, product, analysis->stages));
    *out = analysis.release();
    return SHARD_OK;
}

shard_status refresh(shard_device *device, shard_spmv_analysis *analysis) {
    if (!analysis->packed) return SHARD_OK;
    if (analysis->packed->encoding == Packed::Encoding::stencils) return repack(device, analysis);
    const shard_status status = pack_values(device, analysis->a, *analysis->packed);
    if (status != SHARD_OK) analysis->packed.reset();
    return status;
}

shard_status multiply(shard_device *device, shard_spmv_analysis *analysis, const shard_spmv_args *args) {
    if (analysis->stages.batches > 0 && !shard_spmv_relaxes(args))
        return multiply_in_stages(device, analysis->a, analysis->product, analysis->tiles, analysis->stages, *args);
    /* The program's graphs outlive a change of encoding, so they read the CSR arrays, which hold any values. */
    if (analysis->packed &&
        (stream_of(device) == state_of(device).draft.stream || !device->kernels.streams.is_captured(device)))
        return multiply_packed(device, analysis->a, analysis->product, *analysis->packed, *args);
    return multiply_tiles(device, analysis->a, analysis->product, analysis->tiles, analysis->runs.get(), *args);
}

shard_status add_rows_to_targets(shard_device *device, shard_spmv_analysis *analysis, const int32_t *targets,
                                 const shard_spmv_args *args, bool *done) {
    return add_to_targets(device, analysis->a, analysis->product, analysis->tiles.longest_row, targets, *args, done);
}

void destroy(shard_device * /*device*/, shard_spmv_analysis *analysis) { Destroy{}(analysis); }

/* Every `parts`-th term of a row, from the one numbered `part`. */
template <class P, class Index, int Batch>
SHARD_DEVICE typename P::Sum sum_slots(const shard_sell_view &a, const typename P::X *x, int64_t row, int part,
                                       int parts) {
    const auto *columns = static_cast<const Index *>(a.columns.data);
    const auto *values = static_cast<const typename P::A *>(a.values);
    const int64_t slice = row / a.slice_height, end = shard_ints_get(a.offsets, slice + 1) - a.base;
    int64_t slot = shard_ints_get(a.offsets, slice) - a.base + row + (part - slice) * a.slice_height;
    typename P::Sum sum{};
    while (slot < end) {
        Index column[Batch];
        typename P::A value[Batch] = {};
        typename P::X factor[Batch] = {};
        SHARD_UNROLL
        for (int i = 0; i < Batch; i++, slot += parts * a.slice_height) {
            column[i] = slot < end ? load_once(columns + slot) : -1;
            if (slot < end) value[i] = load_once(values + slot);
        }
        SHARD_UNROLL
        for (int i = 0; i < Batch; i++)
            if (column[i] >= a.base) factor[i] = x[column[i] - a.base];
        SHARD_UNROLL
        for (int i = 0; i < Batch; i++)
            if (column[i] >= a.base) sum += P::term(value[i], factor[i]);
    }
    return sum;
}

template <class P, class Index, int Batch> __global__ void sell_kernel(shard_sell_view a, shard_spmv_args args) {
    Wide<typename P::Y> no_dot{};
    Output<P> output(args, no_dot);
    for (int64_t row = grid_thread(); row < a.rows; row += grid_size())
        output.store(row, sum_slots<P, Index, Batch>(a, static_cast<const typename P::X *>(args.x), row, 0, 1));
}

constexpr int split_batch = 4;

/* A workgroup takes 2^row_bits rows, and deals each out to several threads. */
template <class P, class Index>
__global__ void split_sell_kernel(shard_sell_view a, int row_bits, shard_spmv_args args) {
    SHARD_SHARED(sums, typename P::Sum[block_threads]);
    const int thread = int(threadIdx.x), rows = 1 << row_bits;
    const int64_t row = int64_t{blockIdx.x} * rows + (thread & (rows - 1));
    Wide<typename P::Y> no_dot{};
    Output<P> output(args, no_dot);
    auto sum = sum_slots<P, Index, split_batch>(a, static_cast<const typename P::X *>(args.x), lesser(row, a.rows - 1),
                                                thread >> row_bits, block_threads >> row_bits);
    sums[thread] = sum;
    __syncthreads();
    if (thread >= rows || row >= a.rows) return;
    for (int other = thread + rows; other < block_threads; other += rows) sum += sums[other];
    output.store(row, sum);
}

shard_status multiply_sell(shard_device *device, const shard_sell_view *a, shard_product product,
                           const shard_spmv_args *args) {
    /* Few rows need more threads each, or more loads in flight; many rows do better with more of them at once. */
    const int64_t resident = int64_t{state_of(device).resident_blocks} * block_threads;
    int rows = block_threads;
    for (int64_t threads = a->rows;
         rows > group_lanes / 2 && 2 * threads <= resident && a->slots > split_batch * threads; threads *= 2)
        rows /= 2;
    const bool few = a->rows < 2 * resident && a->slots > 8 * a->rows;
    return with_product(product, [=](auto types) {
        using P = decltype(types);
        if (rows < block_threads)
            return launch_blocks(device, divide_up(a->rows, rows), block_threads,
                                 a->columns.wide ? split_sell_kernel<P, int64_t> : split_sell_kernel<P, int32_t>, *a,
                                 bits_below(rows), *args);
        const auto kernel = a->columns.wide ? sell_kernel<P, int64_t, 4>
                            : few           ? sell_kernel<P, int32_t, P::batch>
                                            : sell_kernel<P, int32_t, 4>;
        return launch_in_order(device, a->rows, kernel, *a, *args);
    });
}

} // namespace

void add_spmv(shard_kernels *table) {
    table->spmv = {analyse, refresh, multiply, destroy, multiply_sell, nullptr, add_rows_to_targets};
}

} // namespace shard_gpu
