/* Runs the row jobs on the GPU. */
#include "kernels/common/row_jobs.h"
#include "launch.h"

namespace shard_gpu {
namespace {

template <shard_type type> __global__ void rows_kernel(shard_row_job job, int lane_bits, uint32_t *all_found) {
    const int lanes = 1 << lane_bits;
    uint32_t found = 0;
    for (int64_t i = grid_thread(); i < job.a.rows << lane_bits; i += grid_size())
        found |= shard_do_row(type, &job, i >> lane_bits, int(i & (lanes - 1)), lanes);
    if (all_found && found) atomicOr(all_found, found);
}

shard_status run(shard_device *device, const shard_row_job *job, uint32_t *found) {
    void (*const kernels[])(shard_row_job, int, uint32_t *) = {rows_kernel<SHARD_F32>, rows_kernel<SHARD_F64>,
                                                               rows_kernel<SHARD_C32>, rows_kernel<SHARD_C64>};
    const int64_t mean_length = job->a.entries / std::max<int64_t>(job->a.rows, 1);
    const int lane_bits = job->kind == SHARD_ROWS_COPY ? std::min(bits_below(mean_length / 4), 5) : 0;
    Array<uint32_t> all_found;
    if (found) SHARD_CHECK(all_found.allocate_filled(device, 1, 0));
    SHARD_CHECK(launch(device, job->a.rows << lane_bits, kernels[job->a.type], *job, lane_bits, all_found.data()));
    return found ? all_found.read(0, found) : SHARD_OK;
}

} // namespace

void add_rows(shard_kernels *table) { table->rows.run = run; }

} // namespace shard_gpu
