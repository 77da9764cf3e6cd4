/* The sort of primitives.hip, for kernels whose keys must stay as they are. */
#ifndef SHARD_GPU_SORT_H
#define SHARD_GPU_SORT_H

#include "launch.h"

namespace shard_gpu {

/* Set-up. As the array table's sort, of the keys less `base`, but into `sorted`, which may be `keys` itself. */
shard_status sort_from(shard_device *device, int64_t count, int64_t limit, shard_ints keys, int base, shard_ints sorted,
                       shard_ints order);

} // namespace shard_gpu

#endif
