/* Memory and the stream. Part of kernels.h; buffer.h is the convenient way in. */
#ifndef SHARD_TABLE_RUNTIME_H
#define SHARD_TABLE_RUNTIME_H

typedef enum {
    SHARD_SPACE_POOL,     /* back-end memory, allocated and released in stream order */
    SHARD_SPACE_EXCHANGE, /* back-end memory that a GPU-aware MPI can map, which a pool's may not be */
    SHARD_SPACE_PINNED    /* host memory that copies reach without a wait */
} shard_space;

typedef enum { SHARD_COPY_WITHIN, SHARD_COPY_UP, SHARD_COPY_DOWN } shard_copy_direction;

/* A point in the stream that the host can wait for while later work runs. */
typedef struct shard_event shard_event;

typedef struct {
    void (*close)(shard_device *device);
    /* Set-up. `bytes` is not zero. The memory is not cleared. */
    shard_status (*allocate)(shard_device *device, shard_space space, size_t bytes, void **out);
    void (*release)(shard_device *device, shard_space space, void *memory);
    /* An estimate of the bytes that could still be allocated. */
    size_t (*available)(shard_device *device);
    /* Where a caller's array lives. It neither waits nor fails. Only a GPU has it. */
    shard_memory (*locate)(const shard_device *device, const void *memory);
    /* Host memory must stay as it is until the next wait. */
    shard_status (*copy)(shard_device *device, shard_copy_direction direction, void *to, const void *from,
                         size_t bytes);
    shard_status (*fill)(shard_device *device, void *memory, int byte, size_t bytes);
    /* Waits for the stream, and reports any failure in its work. */
    shard_status (*wait)(shard_device *device);
    /* Only a GPU has events. Creating one is set-up. */
    shard_status (*event_create)(shard_device *device, shard_event **out);
    shard_status (*event_record)(shard_device *device, shard_event *event);
    shard_status (*event_wait)(shard_device *device, shard_event *event);
    void (*event_destroy)(shard_device *device, shard_event *event);
} shard_runtime_kernels;

#endif
