/* Adds the product of a small block to chosen rows of y, in one launch. A rank's boundary is such a block, and the
 * time of its launches is a large part of a coarse level's. */
#include "spmv.h"

namespace shard_gpu {
namespace {

template <class P>
__global__ void targets_kernel(shard_csr_view a, int lane_bits, const int32_t *targets, shard_spmv_args args,
                               SumScratch *scratch) {
    using Y = typename P::Y;
    using Sum = typename P::Sum;
    const auto *values = static_cast<const typename P::A *>(a.values);
    const auto *columns = static_cast<const int32_t *>(a.columns.data);
    const int lanes = 1 << lane_bits, lane = int(threadIdx.x) & (lanes - 1);
    Wide<Y> dot{};
    for (int64_t thread = grid_thread(); thread - threadIdx.x < a.rows << lane_bits; thread += grid_size()) {
        const int64_t row = lesser(thread >> lane_bits, a.rows - 1), target = targets[row];
        const bool stores = lane == 0 && thread >> lane_bits < a.rows;
        const auto at_target = [=](const void *vector, int otherwise) {
            return vector && stores ? static_cast<const Y *>(vector)[target] : convert<Y>(otherwise);
        };
        const Y old = at_target(args.y, 0), weight = at_target(args.weights, 1);
        const Y partner = at_target(args.dot ? args.dot_with : nullptr, 0);
        Sum sum{};
        for (int64_t k = shard_row_begin(&a, row) + lane, end = shard_row_begin(&a, row + 1); k < end; k += lanes)
            sum += P::term(values[k], static_cast<const typename P::X *>(args.x)[columns[k] - a.base]);
        sum = group_sum(sum, lanes);
        const Sum alpha = value_of<Sum>(args.alpha);
        if (!stores || alpha == Sum{}) continue;
        const Y added = args.weights ? weight * (alpha * sum) : alpha * sum;
        if (!(added == Y{})) static_cast<Y *>(args.y)[target] = old + added;
        dot += conjugate(convert<Wide<Y>>(partner)) * convert<Wide<Y>>(added);
    }
    finish_dot<P>(args, dot, scratch);
}

} // namespace

shard_status add_to_targets(shard_device *device, const shard_csr_view &a, shard_product product, int64_t longest_row,
                            const int32_t *targets, const shard_spmv_args &args, bool *done) {
    constexpr int most_steps = 8;
    const int lane_bits = std::min(bits_below(uint64_t(divide_up(longest_row, 2))), bits_below(group_lanes));
    const int64_t resident = int64_t{state_of(device).resident_blocks} * block_threads;
    *done = a.rows > 0 && is_plain(a) && longest_row <= most_steps << lane_bits && a.rows << lane_bits <= 2 * resident;
    if (!*done) return SHARD_OK;
    return with_product(product, [&](auto types) {
        using P = decltype(types);
        if constexpr (is_value<typename P::Y> && std::is_same_v<typename P::X, typename P::Y>)
            return launch(device, a.rows << lane_bits, targets_kernel<P>, a, lane_bits, targets, args,
                          state_of(device).sums);
        else return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "the vectors must have one value type");
    });
}

} // namespace shard_gpu
