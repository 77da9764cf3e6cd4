#include "ints.h"

shard_status shard_ints_alloc(shard_device *device, int64_t count, bool wide, shard_buffer *buffer, shard_ints *ints) {
    SHARD_CHECK(shard_buffer_alloc(device, count, wide ? sizeof(int64_t) : sizeof(int32_t), buffer));
    *ints = (shard_ints){buffer->data, wide};
    return SHARD_OK;
}

shard_status shard_ints_copy(shard_device *device, int64_t count, shard_ints from, int shift, shard_type type,
                             shard_buffer *to) {
    SHARD_CHECK(shard_buffer_alloc(device, count, shard_type_size(type), to));
    return device->kernels.array.shift(device, count, from, shift, shard_ints_of(to->data, type));
}

shard_status shard_ints_read(shard_device *device, shard_ints array, int64_t position, int64_t *value) {
    union {
        int64_t wide;
        int32_t narrow;
    } read = {0};
    const size_t bytes = array.wide ? sizeof read.wide : sizeof read.narrow;
    SHARD_CHECK(shard_copy_out(device, SHARD_MEMORY_HOST, &read, (const char *)array.data + position * bytes, bytes));
    *value = array.wide ? read.wide : read.narrow;
    return SHARD_OK;
}
