#include "ints.h"

shard_status shard_ints_alloc(shard_device *device, int64_t count, bool wide, shard_buffer *buffer, shard_ints *ints) {
    SHARD_CHECK(shard_buffer_alloc(device, count, shard_int_bytes(wide), buffer));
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
    SHARD_CHECK(shard_copy_out(device, SHARD_MEMORY_HOST, &read, shard_ints_from(array, position).data,
                               shard_int_bytes(array.wide)));
    *value = array.wide ? read.wide : read.narrow;
    return SHARD_OK;
}

shard_status shard_pick(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in,
                        void *out) {
    if (index.data) return device->kernels.array.gather(device, count, bytes, index, in, out);
    return in == out ? SHARD_OK : shard_copy_async(device, SHARD_COPY_WITHIN, out, in, (size_t)count * bytes);
}
