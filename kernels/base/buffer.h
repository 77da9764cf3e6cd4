/* Allocation and copies, with sizes checked and failures turned into statuses. */
#ifndef SHARD_BUFFER_H
#define SHARD_BUFFER_H

#include "kernels/table/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Memory that knows its way back. It starts as {0}; an empty one has NULL data. */
typedef struct shard_buffer {
    void *data;
    size_t bytes;
    shard_device *device; /* NULL for memory from shard_host_alloc() */
    shard_space space;
} shard_buffer;

/* Replaces what `buffer` holds by `count` uncleared elements. A failure leaves it empty. */
shard_status shard_buffer_alloc_in(shard_device *device, shard_space space, int64_t count, size_t element_bytes,
                                   shard_buffer *buffer);
/* The same, from the pool or the caller's allocator. */
shard_status shard_buffer_alloc(shard_device *device, int64_t count, size_t element_bytes, shard_buffer *buffer);
/* The same, holding a copy of `from`. */
shard_status shard_buffer_clone(shard_device *device, shard_memory where, const void *from, int64_t count,
                                size_t element_bytes, shard_buffer *buffer);
void shard_buffer_free(shard_buffer *buffer);

/* An empty array may be NULL, to which C lets nothing be added. */
static inline void *shard_address_of(const void *array, int64_t position, size_t bytes) {
    return array ? (char *)array + (size_t)position * bytes : NULL;
}

/* Queued on the stream. The host side must be pinned, or stay as it is until the next wait. */
shard_status shard_copy_async(shard_device *device, shard_copy_direction direction, void *to, const void *from,
                              size_t bytes);
/* Into back-end memory. Waits only if `from` is on the host. */
shard_status shard_copy_in(shard_device *device, void *to, shard_memory where, const void *from, size_t bytes);
/* Out of back-end memory. Waits only if `to` is on the host. */
shard_status shard_copy_out(shard_device *device, shard_memory where, void *to, const void *from, size_t bytes);

/* For a total that the caller wants at `total`: the place for a kernel to write it, and then its delivery, which waits
 * only if it goes to the host. This is quicker than a copy. `total` may be NULL. */
int64_t *shard_total_place(const shard_device *device, shard_memory where, int64_t *total);
shard_status shard_total_deliver(shard_device *device, shard_memory where, int64_t *total);

/* Cleared host memory, never NULL on success, to be released with free(). `out` is the address of a pointer. */
shard_status shard_host_alloc(int64_t count, size_t element_bytes, void *out);
/* Changes the size of such memory, without clearing what it adds. A failure leaves it as it was. */
shard_status shard_host_resize(int64_t count, size_t element_bytes, void *in_out);

#ifdef __cplusplus
}
#endif

/* Allocates `count` of whatever `pointer` points to. */
#define SHARD_HOST_ALLOC(pointer, count) shard_host_alloc(count, sizeof *(pointer), (void *)&(pointer))

#endif
