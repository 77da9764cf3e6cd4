/* The moduli of a vector, on the GPU. */
#include "launch.h"
#include "values.h"

namespace shard_gpu {
namespace {

/* Joins the threads' moduli in a fixed order, into the workgroup's element of `out`. */
SHARD_DEVICE void join_block(shard_moduli mine, shard_moduli *out) {
    SHARD_SHARED(all, shard_moduli[block_threads]);
    all[threadIdx.x] = mine;
    for (unsigned half = block_threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) all[threadIdx.x] = shard_moduli_join(all[threadIdx.x], all[threadIdx.x + half]);
    }
    if (threadIdx.x == 0) out[blockIdx.x] = all[0];
}

template <class T> __global__ void measure_kernel(int64_t length, const T *x, double unit, shard_moduli *parts) {
    shard_moduli mine{};
    for (int64_t i = grid_thread(); i < length; i += grid_size()) mine = shard_moduli_add(mine, magnitude(x[i]), unit);
    join_block(mine, parts);
}

__global__ void join_kernel(int64_t count, const shard_moduli *parts, shard_moduli *out) {
    shard_moduli mine{};
    for (int64_t i = threadIdx.x; i < count; i += block_threads) mine = shard_moduli_join(mine, parts[i]);
    join_block(mine, out);
}

shard_status measure(shard_device *device, const shard_dense *x, double unit, shard_moduli *out) {
    const int64_t blocks = blocks_for(device, x->rows);
    static_assert((SumScratch::max_blocks + 1) * sizeof(shard_moduli) <= sizeof SumScratch::partial);
    auto *parts = reinterpret_cast<shard_moduli *>(state_of(device).sums->partial);
    SHARD_CHECK(with_value_type(x->type, [&](auto zero) {
        using T = decltype(zero);
        return launch(device, x->rows, measure_kernel<T>, x->rows, static_cast<const T *>(x->values), unit, parts);
    }));
    SHARD_CHECK(launch_blocks(device, 1, block_threads, join_kernel, blocks, parts, parts + blocks));
    return shard_copy_out(device, SHARD_MEMORY_HOST, out, parts + blocks, sizeof *out);
}

} // namespace

void add_norm(shard_kernels *table) { table->norm.measure = measure; }

} // namespace shard_gpu
