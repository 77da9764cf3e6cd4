/* Products and copies of several vectors. Neighbouring threads take the lanes of one row, so they read x together. */
#include "launch.h"
#include "values.h"

namespace shard_gpu {
namespace {

/* A longer row is shared among all of a workgroup's teams. */
constexpr int64_t long_row = 512;

template <class T>
SHARD_DEVICE T sum_terms(const shard_csr_view &a, const T *x, int64_t stride, int64_t first, int64_t end, int step) {
    constexpr int in_flight = 4;
    const auto *values = static_cast<const T *>(a.values);
    T sum{};
    for (; first + int64_t{in_flight - 1} * step < end; first += int64_t{in_flight} * step) {
        T value[in_flight], factor[in_flight];
        SHARD_UNROLL
        for (int i = 0; i < in_flight; i++) {
            value[i] = entry_value(a, values, first + int64_t{i} * step);
            factor[i] = x[shard_column_of(&a, first + int64_t{i} * step) * stride];
        }
        SHARD_UNROLL
        for (int i = 0; i < in_flight; i++) sum += value[i] * factor[i];
    }
    for (; first < end; first += step) sum += entry_value(a, values, first) * x[shard_column_of(&a, first) * stride];
    return sum;
}

/* Indexing a kernel's argument by the thread would copy all of it to slow memory. */
template <class T> SHARD_DEVICE T *vector_of(const shard_vector_set &set, int lane) {
    void *found = set.at[0];
    if (set.interleaved) return static_cast<T *>(found) + lane;
    SHARD_UNROLL
    for (int j = 1; j < SHARD_MOST_LANES; j++)
        if (j == lane) found = set.at[j];
    return static_cast<T *>(found);
}

template <class T>
SHARD_DEVICE void finish(const shard_spmm_args &args, T alpha, T beta, int64_t row, int lane, T sum) {
    if (!args.y.interleaved && lane >= args.count) return;
    if (args.targets) row = args.targets[row];
    const int64_t place = row * args.y.stride;
    T *y = vector_of<T>(args.y, lane) + place, result = alpha * sum;
    if (!(beta == T{})) result += beta * (args.b ? static_cast<const T *>(args.b)[place + lane] : *y);
    if (args.weights) result = static_cast<const T *>(args.weights)[row] * result;
    if (args.start) result += static_cast<const T *>(args.start)[place + lane];
    *y = result;
}

template <class T>
__global__ __launch_bounds__(block_threads) void multiply_kernel(shard_csr_view a, shard_spmm_args args, int lanes) {
    SHARD_SHARED(parts, T[block_threads]);
    const T alpha = value_of<T>(args.alpha), beta = value_of<T>(args.beta);
    if (alpha == T{} && beta == convert<T>(1.0F)) return;
    const int lane = int(threadIdx.x) % lanes, team = int(threadIdx.x) / lanes, teams = block_threads / lanes;
    const T *x = vector_of<T>(args.x, lane);
    const auto begin_of = [&](int64_t row) {
        return alpha == T{} ? 0 : shard_row_begin(&a, row < a.rows ? row : a.rows);
    };
    for (int64_t first = int64_t{blockIdx.x} * teams; first < a.rows; first += int64_t{gridDim.x} * teams) {
        const int64_t begin = begin_of(first + team), end = begin_of(first + team + 1);
        if (first + team < a.rows && end - begin <= long_row)
            finish(args, alpha, beta, first + team, lane, sum_terms(a, x, args.x.stride, begin, end, 1));
        if (begin_of(first + teams) - begin_of(first) <= long_row) continue;
        for (int64_t row = first; row < first + teams; row++) {
            if (begin_of(row + 1) - begin_of(row) <= long_row) continue;
            parts[threadIdx.x] = sum_terms(a, x, args.x.stride, begin_of(row) + team, begin_of(row + 1), teams);
            __syncthreads();
            T sum{};
            for (int other = 0; team == 0 && other < teams; other++) sum += parts[other * lanes + lane];
            if (team == 0) finish(args, alpha, beta, row, lane, sum);
            __syncthreads();
        }
    }
}

shard_status multiply(shard_device *device, const shard_csr_view *a, const shard_spmm_args *args) {
    const int lanes = shard_lanes_for(args->count);
    return with_value_type(a->type, [&](auto zero) {
        return launch_in_order(device, a->rows * lanes, multiply_kernel<decltype(zero)>, *a, *args, lanes);
    });
}

constexpr int tile_rows = 64;

/* Calls body(row, lane) for each element of a tile, in the order in which a set has them. */
template <class Body> SHARD_DEVICE void for_tile(const shard_vector_set &set, int lanes, Body body) {
    for (int i = int(threadIdx.x); i < tile_rows * lanes; i += block_threads)
        if (set.stride == 1) body(i % tile_rows, i / tile_rows);
        else body(i / lanes, i % lanes);
}

template <class From, class To>
__global__ __launch_bounds__(block_threads) void move_kernel(shard_move_args args, int lanes) {
    SHARD_SHARED(tile, To[tile_rows][SHARD_MOST_LANES + 1]);
    for (int64_t first = int64_t{blockIdx.x} * tile_rows; first < args.rows; first += int64_t{gridDim.x} * tile_rows) {
        for_tile(args.from, lanes, [&](int row, int lane) {
            tile[row][lane] = To{};
            if (first + row >= args.rows || (!args.from.interleaved && lane >= args.count)) return;
            const int64_t source = args.index.data ? shard_ints_get(args.index, first + row) : first + row;
            tile[row][lane] = convert<To>(vector_of<From>(args.from, lane)[source * args.from.stride]);
        });
        __syncthreads();
        for_tile(args.to, lanes, [&](int row, int lane) {
            if (first + row >= args.rows || (!args.to.interleaved && lane >= args.count)) return;
            To value = tile[row][lane];
            if (args.weights) value = static_cast<const To *>(args.weights)[first + row] * value;
            if (args.factor != 1) value = convert<To>(args.factor) * value;
            vector_of<To>(args.to, lane)[(first + row) * args.to.stride] = value;
        });
        __syncthreads();
    }
}

shard_status move(shard_device *device, const shard_move_args *args) {
    return with_value_type(args->to_type, [&](auto zero) {
        using To = decltype(zero);
        using Single = std::conditional_t<is_complex<To>, C32, F32>;
        const bool single = shard_type_size(args->from_type) == sizeof(Single);
        return launch_rounds(device, divide_up(args->rows, tile_rows),
                             single ? move_kernel<Single, To> : move_kernel<Wide<To>, To>, *args,
                             shard_lanes_for(args->count));
    });
}

} // namespace

void add_spmm(shard_kernels *table) { table->spmm = {multiply, move}; }

} // namespace shard_gpu
