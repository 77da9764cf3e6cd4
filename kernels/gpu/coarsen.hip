/* Runs multigrid's set-up jobs on the GPU, and chooses the roots of aggregates. */
#include "kernels/common/coarsen_jobs.h"
#include "wavefront.h"

namespace shard_gpu {
namespace {

using Tally = unsigned long long;

SHARD_DEVICE void add_to_tally(Tally *tally, Tally share) {
    share = block_sum(share);
    if (threadIdx.x == 0 && share > 0) atomicAdd(tally, share);
}

template <shard_coarsen_kind kind, shard_type type, class Args>
__global__ void job_kernel(int64_t count, int lane_bits, Args args, Tally *tally) {
    Tally share = 0;
    const shard_lane lane = {int(threadIdx.x) & ((1 << lane_bits) - 1), 1 << lane_bits};
    for (int64_t i = grid_thread(); i < count << lane_bits; i += grid_size())
        share += shard_do_coarsen_item(kind, type, &args, i >> lane_bits, lane);
    if (tally) add_to_tally(tally, share);
}

template <shard_coarsen_kind kind, class Args>
shard_status run(shard_device *device, shard_items items, const Args *args, int64_t *tally) {
    void (*const kernels[])(int64_t, int, Args,
                            Tally *) = {job_kernel<kind, SHARD_F32, Args>, job_kernel<kind, SHARD_F64, Args>,
                                        job_kernel<kind, SHARD_C32, Args>, job_kernel<kind, SHARD_C64, Args>};
    constexpr int sector_bits = 3; /* so many lanes write a whole sector of the cache */
    const int64_t mean_length = items.entries / std::max<int64_t>(items.count, 1);
    const int lane_bits = shard_is_dealt(kind) ? std::min(bits_below(mean_length / 2), sector_bits) : 0;
    Array<int64_t> total;
    if (tally) SHARD_CHECK(total.allocate_filled(device, 1, 0));
    SHARD_CHECK(launch(device, items.count << lane_bits, kernels[items.type], items.count, lane_bits, *args,
                       total.as<Tally>()));
    return tally ? total.read(0, tally) : SHARD_OK;
}

/* A node's key is its priority plus one while it is undecided. In each round, a node that finds its own key to be the
 * largest within two steps becomes a root, and one that finds a root there gives up. */
constexpr uint32_t gave_up = 0, is_root = UINT32_MAX;

SHARD_DEVICE uint32_t largest_around(const shard_csr_view &graph, int64_t node, const uint32_t *keys) {
    const shard_span row = shard_span_of(&graph, node);
    uint32_t largest = gave_up;
    for (int64_t k = row.begin; k < row.end; k++) largest = greater(largest, keys[shard_columns_of(&graph)[k]]);
    return largest;
}

__global__ void keys_kernel(shard_csr_view graph, uint32_t *keys, uint32_t *nearby, int32_t *labels) {
    for (int64_t node = grid_thread(); node < graph.rows; node += grid_size()) {
        const shard_span row = shard_span_of(&graph, node);
        keys[node] = row.end - row.begin < 2 ? gave_up : shard_root_priority(uint32_t(node)) + 1;
        nearby[node] = 1;
        labels[node] = -1;
    }
}

__global__ void spread_kernel(shard_csr_view graph, const uint32_t *keys, uint32_t *nearby) {
    for (int64_t node = grid_thread(); node < graph.rows; node += grid_size())
        if (nearby[node] != is_root && nearby[node] != gave_up) nearby[node] = largest_around(graph, node, keys);
}

__global__ void decide_kernel(shard_csr_view graph, const uint32_t *nearby, uint32_t *keys, int32_t *labels,
                              Tally *undecided) {
    Tally share = 0;
    for (int64_t node = grid_thread(); node < graph.rows; node += grid_size()) {
        const uint32_t key = keys[node];
        if (key == gave_up || key == is_root) continue;
        const uint32_t largest = largest_around(graph, node, nearby);
        if (largest == is_root) keys[node] = gave_up;
        else if (largest > key) share++;
        else keys[node] = is_root, labels[node] = int32_t(node);
    }
    if (undecided) add_to_tally(undecided, share);
}

shard_status choose_roots(shard_device *device, const shard_csr_view *graph, int32_t *labels) {
    constexpr int rounds_between_looks = 4;
    const int64_t nodes = graph->rows;
    Array<uint32_t> keys, nearby;
    Array<int64_t> tally;
    SHARD_CHECK(keys.allocate(device, nodes));
    SHARD_CHECK(nearby.allocate(device, nodes));
    SHARD_CHECK(tally.allocate(device, 1));
    SHARD_CHECK(launch(device, nodes, keys_kernel, *graph, keys.data(), nearby.data(), labels));
    for (int64_t undecided = nodes; undecided > 0;) {
        SHARD_CHECK(tally.fill(0));
        for (int round = 1; round <= rounds_between_looks; round++) {
            SHARD_CHECK(launch(device, nodes, spread_kernel, *graph, keys.data(), nearby.data()));
            SHARD_CHECK(launch(device, nodes, decide_kernel, *graph, nearby.data(), keys.data(), labels,
                               round == rounds_between_looks ? tally.as<Tally>() : nullptr));
        }
        SHARD_CHECK(tally.read(0, &undecided));
    }
    return SHARD_OK;
}

} // namespace

void add_coarsen(shard_kernels *table) {
#define SHARD_JOB(name) table->coarsen.name = run<SHARD_JOB_##name, shard_##name##_args>;
#include "kernels/table/coarsen.def"
    table->coarsen.choose_roots = choose_roots;
}

} // namespace shard_gpu
