/* Steps on plain arrays. */
#include "entries.h"

namespace shard_gpu {
namespace {

__global__ void sequence_kernel(int64_t count, int64_t first, int64_t step, shard_ints out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size()) shard_ints_set(out, i, first + i * step);
}

__global__ void shift_kernel(int64_t count, shard_ints in, int64_t by, shard_ints out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size()) shard_ints_set(out, i, shard_ints_get(in, i) + by);
}

__global__ void look_up_kernel(int64_t count, shard_lookup lookup, shard_ints out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size()) shard_ints_set(out, i, shard_looked_up(&lookup, i));
}

/* New values pass through this on their way into a matrix, so each thread keeps several loads in flight.
 * Workgroups take neighbouring runs in order, so that a line of `in` is used up while it is in the cache. */
constexpr int gathers_in_flight = 4;

template <class T, class Index> __global__ void gather_kernel(int64_t count, const Index *index, const T *in, T *out) {
    constexpr int64_t stride = block_threads, run = gathers_in_flight * stride;
    for (int64_t first = blockIdx.x * run + threadIdx.x; first < count; first += gridDim.x * run) {
        T values[gathers_in_flight];
        SHARD_UNROLL
        for (int i = 0; i < gathers_in_flight; i++) values[i] = in[index[lesser(first + i * stride, count - 1)]];
        SHARD_UNROLL
        for (int i = 0; i < gathers_in_flight; i++)
            if (first + i * stride < count) out[first + i * stride] = values[i];
    }
}

template <class T> __global__ void scatter_kernel(int64_t count, shard_ints index, const T *in, T *out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size()) out[shard_ints_get(index, i)] = in[i];
}

template <class T> __global__ void scatter_add_kernel(int64_t count, shard_ints index, const T *in, T *out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size())
        if (!(in[i] == T{})) out[shard_ints_get(index, i)] += in[i];
}

template <class From, class To> __global__ void convert_kernel(int64_t count, const From *in, To *out) {
    for (int64_t i = grid_thread(); i < count; i += grid_size()) out[i] = convert<To>(in[i]);
}

template <class T> __global__ void sum_runs_kernel(shard_csr_view runs, const T *in, T *out) {
    for (int64_t i = grid_thread(); i < runs.rows; i += grid_size()) {
        const int64_t begin = shard_row_begin(&runs, i), end = shard_row_begin(&runs, i + 1);
        T sum = entry_value(runs, in, begin);
        for (int64_t k = begin + 1; k < end; k++) sum += entry_value(runs, in, k);
        out[i] = sum;
    }
}

shard_status sequence(shard_device *device, int64_t count, int64_t first, int64_t step, shard_ints out) {
    return launch(device, count, sequence_kernel, count, first, step, out);
}

shard_status shift(shard_device *device, int64_t count, shard_ints in, int64_t by, shard_ints out) {
    if (by == 0 && in.wide == out.wide && in.data != out.data)
        return shard_copy_async(device, SHARD_COPY_WITHIN, out.data, in.data, size_t(count) * (in.wide ? 8 : 4));
    return launch(device, count, shift_kernel, count, in, by, out);
}

shard_status look_up(shard_device *device, int64_t count, const shard_lookup *lookup, shard_ints out) {
    return launch(device, count, look_up_kernel, count, *lookup, out);
}

template <class Body> shard_status with_size(size_t bytes, Body body) {
    const shard_type by_bits[] = {SHARD_I8, SHARD_F16, SHARD_I32, SHARD_I64, SHARD_C64};
    return with_stored_type(by_bits[bits_below(bytes)], body);
}

shard_status gather(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in, void *out) {
    return with_size(bytes, [=](auto zero) {
        using T = decltype(zero);
        const int64_t threads = divide_up(count, gathers_in_flight);
        return index.wide ? launch_in_order(device, threads, gather_kernel<T, int64_t>, count, index.data, in, out)
                          : launch_in_order(device, threads, gather_kernel<T, int32_t>, count, index.data, in, out);
    });
}

shard_status scatter(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in, void *out) {
    return with_size(
        bytes, [=](auto zero) { return launch(device, count, scatter_kernel<decltype(zero)>, count, index, in, out); });
}

shard_status scatter_add(shard_device *device, int64_t count, shard_type type, shard_ints index, const void *in,
                         void *out) {
    return with_value_type(type, [=](auto zero) {
        return launch(device, count, scatter_add_kernel<decltype(zero)>, count, index, in, out);
    });
}

template <class From>
shard_status convert_from(shard_device *device, int64_t count, const From *in, shard_type to, void *out) {
    return with_value_type(
        to, [=](auto zero) { return launch(device, count, convert_kernel<From, decltype(zero)>, count, in, out); });
}

shard_status convert_array(shard_device *device, int64_t count, shard_type from, const void *in, shard_type to,
                           void *out) {
    return with_value_type(
        from, [=](auto zero) { return convert_from(device, count, static_cast<const decltype(zero) *>(in), to, out); });
}

shard_status sum_runs(shard_device *device, int64_t count, shard_type type, shard_ints starts, shard_ints source,
                      const void *in, void *out) {
    shard_csr_view runs{};
    runs.rows = count;
    runs.offsets = starts;
    runs.source = source;
    return with_value_type(
        type, [=](auto zero) { return launch(device, count, sum_runs_kernel<decltype(zero)>, runs, in, out); });
}

/* Takes evenly spaced groups of indices, and counts those that have no other of their group within `near`. */
__global__ void isolated_kernel(shard_ints indices, int64_t spacing, int64_t near, unsigned *count) {
    const int64_t mine = shard_ints_get(indices, grid_thread() / group_lanes * spacing + group_lane());
    unsigned isolated = 1;
    for (int distance = 1; distance < group_lanes; distance++) {
        const int64_t other = shuffle(mine, group_lane() ^ distance, group_lanes);
        if (other - near <= mine && mine <= other + near) isolated = 0;
    }
    isolated = block_sum(isolated);
    if (threadIdx.x == 0) atomicAdd(count, isolated);
}

} // namespace

shard_status are_scattered(shard_device *device, shard_ints indices, int64_t count, int64_t element_bytes,
                           bool *scattered) {
    const State &state = state_of(device);
    const int64_t blocks = std::min<int64_t>(count / block_threads, state.compute_units);
    const int64_t room = state.cache_bytes / 3; /* the cache holds other arrays too, and may keep two copies */
    *scattered = false;
    if (blocks == 0 || count * element_bytes <= room) return SHARD_OK;
    /* Random indices are isolated half of the time once their range is about as large as the room. */
    const int64_t near = room / (4 * group_lanes * element_bytes);
    Array<unsigned> isolated;
    SHARD_CHECK(isolated.allocate_filled(device, 1, 0));
    SHARD_CHECK(launch_blocks(device, blocks, block_threads, isolated_kernel, indices, count / (blocks * block_groups),
                              near, isolated.data()));
    unsigned found = 0;
    SHARD_CHECK(isolated.read(0, &found));
    *scattered = found > blocks * block_threads / 2;
    return SHARD_OK;
}

void add_array(shard_kernels *table) {
    table->array.sequence = sequence;
    table->array.shift = shift;
    table->array.look_up = look_up;
    table->array.gather = gather;
    table->array.scatter = scatter;
    table->array.scatter_add = scatter_add;
    table->array.convert = convert_array;
    table->pattern.sum_runs = sum_runs;
}

} // namespace shard_gpu
