/* The scratch of the filter kernels. */
#ifndef SHARD_SRC_MARKS_H
#define SHARD_SRC_MARKS_H

#include "kernels/base/buffer.h"

/* `marks` points into `buffer`. */
shard_status shard_marks_alloc(shard_device *device, const shard_filter_input *input, shard_buffer *buffer,
                               shard_marks *marks);

/* Brings the number of marked entries to the host, and waits. */
shard_status shard_marks_total(shard_device *device, const shard_marks *marks, int64_t *total);

#endif
