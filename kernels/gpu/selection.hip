/* The search for a magnitude of given rank, one digit at a time. */
#include "entries.h"

namespace shard_gpu {
namespace {

constexpr int loads = 8;

template <class T> SHARD_DEVICE uint64_t key_of(T value) {
    if constexpr (is_complex<T>) return shard_key_of(shard_modulus(value.re, value.im));
    else return shard_key_of(fabs(double(value)));
}

template <class T> __global__ void count_digits_kernel(shard_dense a, int digit, shard_selection *selection) {
    SHARD_SHARED(counts, uint32_t[SHARD_DIGIT_VALUES]);
    for (unsigned value = threadIdx.x; value < SHARD_DIGIT_VALUES; value += block_threads) counts[value] = 0;
    __syncthreads();
    const uint64_t found = shard_key_of(selection->threshold);
    const int64_t count = a.rows * a.cols, length = shard_line_length(&a), stride = grid_size();
    for (int64_t first = grid_thread(); first < count; first += loads * stride) {
        T loaded[loads];
        SHARD_UNROLL
        for (int i = 0; i < loads; i++) {
            const int64_t k = lesser(first + i * stride, count - 1);
            loaded[i] = static_cast<const T *>(a.values)[k < length ? k : k / length * a.ld + k % length];
        }
        SHARD_UNROLL
        for (int i = 0; i < loads; i++) {
            const int value = shard_digit_of(key_of(loaded[i]), found, digit);
            if (value >= 0 && first + i * stride < count) atomicAdd(&counts[value], 1U);
        }
    }
    __syncthreads();
    for (unsigned value = threadIdx.x; value < SHARD_DIGIT_VALUES; value += block_threads)
        if (counts[value]) atomic_add(&selection->counts[value], counts[value]);
}

shard_status count_digits(shard_device *device, const shard_dense *a, int digit, shard_selection *selection) {
    /* Each workgroup pays for a whole histogram, and takes enough shared memory that only half as many fit. */
    const int64_t blocks =
        std::min(divide_up(a->rows * a->cols, SHARD_DIGIT_VALUES), divide_up(state_of(device).resident_blocks, 2));
    return with_value_type(a->type, [=](auto zero) {
        return launch_blocks(device, blocks, block_threads, count_digits_kernel<decltype(zero)>, shard_join_lines(a),
                             digit, selection);
    });
}

/* One workgroup. */
__global__ void choose_digit_kernel(int digit, double percentage, shard_selection *selection) {
    constexpr int share = SHARD_DIGIT_VALUES / block_threads;
    int64_t *counts = selection->counts + threadIdx.x * share;
    int64_t rank = selection->rank, sum = 0, total = 0;
    for (int i = 0; i < share; i++) sum += counts[i];
    const int64_t before = block_scan(sum, total);
    if (digit == 0) rank = shard_rank_for(total, percentage);
    if (rank > before && rank <= before + sum) {
        int value = 0;
        for (rank -= before; rank > counts[value]; value++) rank -= counts[value];
        selection->rank = rank;
        selection->threshold = shard_with_digit(selection->threshold, digit, int(threadIdx.x) * share + value);
    }
    for (int i = 0; i < share; i++) counts[i] = 0;
}

shard_status choose_digit(shard_device *device, int digit, double percentage, shard_selection *selection) {
    return launch_blocks(device, 1, block_threads, choose_digit_kernel, digit, percentage, selection);
}

} // namespace

void add_selection(shard_kernels *table) {
    table->filter.count_digits = count_digits;
    table->filter.choose_digit = choose_digit;
}

} // namespace shard_gpu
