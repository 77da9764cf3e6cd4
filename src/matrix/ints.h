/* Index arrays in back-end memory. */
#ifndef SHARD_SRC_INTS_H
#define SHARD_SRC_INTS_H

#include "kernels/base/buffer.h"

static inline shard_ints shard_ints_of(const void *data, shard_type type) {
    return (shard_ints){(void *)data, type == SHARD_I64};
}

/* The narrower of i32 and i64 that holds `largest`. */
static inline shard_type shard_index_type_for(int64_t largest) { return largest > INT32_MAX ? SHARD_I64 : SHARD_I32; }

static inline shard_type shard_ints_type(shard_ints array) { return array.wide ? SHARD_I64 : SHARD_I32; }

static inline size_t shard_int_bytes(bool wide) { return wide ? sizeof(int64_t) : sizeof(int32_t); }

/* shard_buffer_alloc(), and a view of the result. */
shard_status shard_ints_alloc(shard_device *device, int64_t count, bool wide, shard_buffer *buffer, shard_ints *ints);

/* A new array of `type`, with `shift` added to each element. */
shard_status shard_ints_copy(shard_device *device, int64_t count, shard_ints from, int shift, shard_type type,
                             shard_buffer *to);

/* Brings one element to the host, and waits. */
shard_status shard_ints_read(shard_device *device, shard_ints array, int64_t position, int64_t *value);

/* out[i] = in[index[i]], or a plain copy for an index with NULL data. */
shard_status shard_pick(shard_device *device, int64_t count, size_t bytes, shard_ints index, const void *in, void *out);

static inline shard_ints shard_ints_from(shard_ints array, int64_t first) {
    if (array.data) array.data = (char *)array.data + (size_t)first * shard_int_bytes(array.wide);
    return array;
}

#endif
