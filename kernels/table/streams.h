/* What lets a GPU run ahead of the host: further streams, and graphs. Part of kernels.h; the CPU has none of it. */
#ifndef SHARD_TABLE_STREAMS_H
#define SHARD_TABLE_STREAMS_H

/* Queued work that can be launched again as a whole. */
typedef struct shard_graph shard_graph;

/* `count` vectors of `length`, to be added up in `own_values`. Those stand in for the vector numbered `own`. */
typedef struct {
    double *own_values;
    const double *vectors;
    int length, count, own;
} shard_sum_parts;

SHARD_INLINE void shard_add_parts(const shard_sum_parts *parts, int element) {
    double total = -0.0; /* changes no bit of what is added to it */
    for (int j = 0; j < parts->count; j++)
        total += j == parts->own ? parts->own_values[element] : parts->vectors[j * parts->length + element];
    parts->own_values[element] = total;
}

/* Is looked at over and over while the host waits for the device, whose work may wait for other ranks in turn. */
typedef struct shard_watch {
    void (*look)(struct shard_watch *self, bool device_failed);
    struct shard_watch *next;
} shard_watch;

typedef struct {
    /* Set-up. Makes `side` the same device with a stream of its own, whose kernels start before those of others. It
     * must not allocate, nor run kernels that use the device's scratch. */
    shard_status (*open_side)(shard_device *device, shard_device *side);
    void (*close_side)(shard_device *side);
    /* Later work waits for the event's last record, in any stream. */
    shard_status (*follow)(shard_device *device, shard_event *event);
    /* Whether the stream has work left. It does not wait. */
    bool (*is_busy)(shard_device *device);
    /* shard_add_parts() for every element. */
    shard_status (*add_parts)(shard_device *device, const shard_sum_parts *parts);

    /* Whether the work that is queued now goes into a graph, which may be the program's. */
    bool (*is_captured)(shard_device *device);
    /* Set-up. Work between these two goes into a graph and is not run. Only a beginning that succeeded is ended.
     * The graph holds for the present values of the matrices in it. `out` is NULL after a failure. */
    shard_status (*begin_graph)(shard_device *device);
    shard_status (*end_graph)(shard_device *device, shard_graph **out);
    shard_status (*launch_graph)(shard_device *device, shard_graph *graph);
    void (*destroy_graph)(shard_device *device, shard_graph *graph);
} shard_stream_kernels;

#endif
