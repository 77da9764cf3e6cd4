/* SpMV in two stages, which never fetches a line of memory for the sake of one value. */
#include "spmv.h"

namespace shard_gpu {
namespace {

constexpr int batch_values = Stages::batch_values, thread_values = batch_values / block_threads;

__global__ void batches_kernel(shard_csr_view a, int32_t *batch_of_entry, int32_t *last_value) {
    int32_t last = 0;
    for (int64_t entry = grid_thread(); entry < a.entries; entry += grid_size()) {
        const auto value = int32_t(shard_value_position(&a, entry));
        batch_of_entry[entry] = value / batch_values;
        last = greater(last, value);
    }
    last = group_max(last, group_lanes);
    if (threadIdx.x % group_lanes == 0) atomicMax(last_value, last);
}

/* `columns` comes in as the entry of each term. */
__global__ void links_kernel(shard_csr_view a, int32_t *columns, uint16_t *value_of_term, int32_t *term_of_entry) {
    for (int64_t term = grid_thread(); term < a.entries; term += grid_size()) {
        const int32_t entry = columns[term];
        columns[term] = int32_t(shard_column_of(&a, entry));
        value_of_term[term] = uint16_t(shard_value_position(&a, entry) % batch_values);
        term_of_entry[entry] = int32_t(term + a.base);
    }
}

struct Batches {
    int32_t last_value;
    const int32_t *start, *column_of_term;
    const uint16_t *value_of_term;
};

template <class P>
__global__ __launch_bounds__(block_threads) void terms_kernel(Batches batches, const typename P::A *values,
                                                              bool conjugated, const typename P::X *x,
                                                              typename P::Sum *terms) {
    SHARD_SHARED(batch, typename P::A[batch_values]);
    const uint32_t end = batches.start[blockIdx.x + 1];
    uint32_t first = batches.start[blockIdx.x] + threadIdx.x;
    SHARD_UNROLL
    for (uint32_t i = 0; i < thread_values; i++) {
        const uint32_t place = i * block_threads + threadIdx.x;
        batch[place] = load_once(values + lesser<uint32_t>(blockIdx.x * batch_values + place, batches.last_value));
    }
    __syncthreads();
    for (; first < end; first += batch_values) {
        int32_t column[thread_values];
        uint16_t place[thread_values];
        typename P::X factor[thread_values];
        SHARD_UNROLL
        for (uint32_t i = 0; i < thread_values; i++) {
            const uint32_t term = lesser(first + i * block_threads, end - 1);
            column[i] = load_once(batches.column_of_term + term);
            place[i] = load_once(batches.value_of_term + term);
        }
        SHARD_UNROLL
        for (uint32_t i = 0; i < thread_values; i++) factor[i] = x[column[i]];
        SHARD_UNROLL
        for (uint32_t i = 0; i < thread_values; i++) {
            const auto value = batch[place[i]];
            const auto term = P::term(conjugated ? conjugate(value) : value, factor[i]);
            if (first + i * block_threads < end) terms[first + i * block_threads] = term;
        }
    }
}

} // namespace

shard_status plan_stages(shard_device *device, const shard_csr_view &a, shard_product product, Stages &stages) {
    if (!a.source.data || a.source.wide || a.entries >= INT32_MAX || a.cols >= INT32_MAX) return SHARD_OK;
    bool scattered = false;
    SHARD_CHECK(are_scattered(device, a.source, a.entries, int64_t(shard_type_size(a.type)), &scattered));
    if (!scattered) return SHARD_OK;

    Array<int32_t> batch_of_entry, last_value;
    SHARD_CHECK(batch_of_entry.allocate(device, a.entries));
    SHARD_CHECK(last_value.allocate_filled(device, 1, 0));
    SHARD_CHECK(launch(device, a.entries, batches_kernel, a, batch_of_entry.data(), last_value.data()));
    SHARD_CHECK(last_value.read(0, &stages.last_value));
    stages.batches = stages.last_value / batch_values + 1;

    const shard_triplets sorted = {stages.batches, 0, a.entries, {batch_of_entry.data(), false}, {}, 0};
    SHARD_CHECK(stages.column_of_term.allocate(device, a.entries));
    SHARD_CHECK(device->kernels.array.sort(device, a.entries, stages.batches, sorted.row_indices,
                                           {stages.column_of_term.data(), false}));
    SHARD_CHECK(stages.batch_start.allocate(device, stages.batches + 1));
    SHARD_CHECK(device->kernels.pattern.compress(device, &sorted, {stages.batch_start.data(), false}));
    SHARD_CHECK(stages.value_of_term.allocate(device, a.entries));
    SHARD_CHECK(stages.term_of_entry.allocate(device, a.entries));
    SHARD_CHECK(launch(device, a.entries, links_kernel, a, stages.column_of_term.data(), stages.value_of_term.data(),
                       stages.term_of_entry.data()));
    return with_product(product, [&](auto types) {
        return stages.terms.allocate(device, a.entries * int64_t{sizeof(typename decltype(types)::Sum)});
    });
}

shard_status multiply_in_stages(shard_device *device, const shard_csr_view &a, shard_product product,
                                const Tiles &tiles, const Stages &stages, const shard_spmv_args &args) {
    const Batches batches{stages.last_value, stages.batch_start.data(), stages.column_of_term.data(),
                          stages.value_of_term.data()};
    SHARD_CHECK(with_product(product, [&](auto types) {
        using P = decltype(types);
        return launch_blocks(device, stages.batches, block_threads, terms_kernel<P>, batches, a.values, a.conjugate,
                             args.x, stages.terms.as<typename P::Sum>());
    }));
    shard_csr_view ones = a;
    ones.columns = {stages.term_of_entry.data(), false};
    shard_spmv_args on_terms = args;
    on_terms.x = stages.terms.data();
    return sum_tiles(device, ones, product, tiles, on_terms);
}

} // namespace shard_gpu
