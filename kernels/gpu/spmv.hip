/* The SpMV table: the choice between packed and direct products, and the sliced-ELL product. */
#include "spmv.h"

using namespace shard_gpu;

struct shard_spmv_analysis {
    shard_csr_view a;
    shard_product product;
    Tiles tiles;
    Owner<Packed> packed;
};

namespace shard_gpu {
namespace {

shard_status repack(shard_device *device, shard_spmv_analysis *analysis) {
    analysis->packed.reset();
    Owner<Packed> packed;
    SHARD_CHECK(create(packed));
    SHARD_CHECK(pack(device, analysis->a, analysis->tiles.longest_row, *packed));
    if (packed->encoding != Packed::Encoding::none) analysis->packed = std::move(packed);
    return SHARD_OK;
}

shard_status analyse(shard_device *device, const shard_csr_view *a, shard_product product, bool may_repack,
                     shard_spmv_analysis **out) {
    Owner<shard_spmv_analysis> analysis;
    SHARD_CHECK(create(analysis));
    analysis->a = *a;
    analysis->product = product;
    SHARD_CHECK(cut_tiles(device, *a, analysis->tiles));
    if (may_repack) SHARD_CHECK(repack(device, analysis.get()));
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

    /* A graph outlives a change of encoding, so it reads the CSR arrays, which hold any values. */
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (analysis->packed && device->stream) SHARD_CHECK(check(hipStreamIsCapturing(stream_of(device), &capture)));
    if (analysis->packed && capture == hipStreamCaptureStatusNone)
        return multiply_packed(device, analysis->a, analysis->product, *analysis->packed, *args);
    return multiply_tiles(device, analysis->a, analysis->product, analysis->tiles, *args);
}

void destroy(shard_device * /*device*/, shard_spmv_analysis *analysis) { Destroy{}(analysis); }

template <class P, class Index, int Batch> __global__ void sell_kernel(shard_sell_view a, shard_spmv_args args) {

    const auto *columns = static_cast<const Index *>(a.columns.data);
    const auto *values = static_cast<const typename P::A *>(a.values);
    const auto *x = static_cast<const typename P::X *>(args.x);
    Output<P> output(args);
    for (int64_t row = grid_thread(); row < a.rows; row += grid_size()) {
        const int64_t slice = row / a.slice_height, end = shard_ints_get(a.offsets, slice + 1) - a.base;
        int64_t slot = shard_ints_get(a.offsets, slice) - a.base + (row - slice * a.slice_height);
        typename P::Sum sum{};
        while (slot < end) {
            Index column[Batch];
            typename P::A value[Batch] = {};
            typename P::X factor[Batch] = {};
            SHARD_UNROLL
            for (int i = 0; i < Batch; i++, slot += a.slice_height) {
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
        output.store(row, sum);
    }
}

shard_status multiply_sell(shard_device *device, const shard_sell_view *a, shard_product product,
                           const shard_spmv_args *args) {
    return with_product(product, [=](auto types) {
        using P = decltype(types);
        /* Few rows need more loads in flight each; many rows do better with more threads. */
        const bool few =
            a->rows < int64_t{2} * state_of(device).resident_blocks * block_threads && a->slots > 8 * a->rows;
        const auto kernel = a->columns.wide ? sell_kernel<P, int64_t, 4>
                            : few           ? sell_kernel<P, int32_t, P::batch>
                                            : sell_kernel<P, int32_t, 4>;
        return launch(device, a->rows, kernel, *a, *args);
    });
}

} // namespace

void add_spmv(shard_kernels *table) { table->spmv = {analyse, refresh, multiply, destroy, multiply_sell, nullptr}; }

} // namespace shard_gpu
