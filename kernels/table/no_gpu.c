/* Takes the place of kernels/gpu when SHARD_GPU is off. */
#include "kernels.h"

int shard_gpu_count(void) { return 0; }

int shard_gpu_make_current(int id) {
    (void)id;
    return -1;
}

shard_status shard_gpu_open(const shard_context_options *options, shard_device *device) {
    (void)options;
    (void)device;
    return SHARD_FAIL(SHARD_ERR_DEVICE, "this build of Shard has no GPU back end (see SHARD_GPU)");
}
