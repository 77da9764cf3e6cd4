/* Runs a schedule's tiles on several threads. A thread takes the next tile from a queue and waits for those that it
 * needs. They were all taken earlier, by threads that exist, so there is progress however few threads or cores we get.
 */
#include "schedule.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    SPINS_BEFORE_YIELDING = 2000,
    MIN_THREAD_WORK = 1 << 17 /* rows plus entries; less stays in one core's cache, and is quicker there */
};

/* What building the graph needs for a while; all int32_t. */
typedef struct {
    shard_buffer tile_of_row, last_needed_by, depths, depth_starts;
} graph_scratch;

/* Lists, once each, the other tiles that hold rows that this one reads. Returns their number. */
SHARD_INLINE int64_t list_needs(const shard_csr_view *a, const shard_cpu_schedule *schedule,
                                const graph_scratch *scratch, int32_t tile, int32_t *needs) {
    const shard_triangle triangle = shard_triangle_of(schedule);
    const int32_t *tile_of_row = scratch->tile_of_row.data;
    int32_t *last_needed_by = scratch->last_needed_by.data;
    const shard_range places = shard_tile_places(schedule, tile);
    int64_t count = 0;
    last_needed_by[tile] = tile;
    for (int64_t place = places.begin; place < places.end; place++) {
        const shard_triangle_row row = shard_take_row(a, triangle, place, 0);
        for (int64_t k = 0; k < row.length; k++) {
            const int32_t other = tile_of_row[shard_column_of(a, shard_entry_at(row, k))];
            if (last_needed_by[other] == tile) continue;
            last_needed_by[other] = tile;
            needs[count++] = other;
        }
    }
    return count;
}

static shard_status find_needs(shard_device *device, shard_cpu_schedule *schedule, const graph_scratch *scratch) {
    shard_tile_graph *graph = &schedule->graph;
    const int64_t tiles = schedule->tile_count;
    const int32_t *order = schedule->order.data;
    for (int32_t tile = 0; tile < tiles; tile++) {
        const shard_range places = shard_tile_places(schedule, tile);
        for (int64_t i = places.begin; i < places.end; i++) ((int32_t *)scratch->tile_of_row.data)[order[i]] = tile;
    }
    shard_buffer all = {0}; /* room for the worst case, of which little is touched */
    SHARD_CHECK(shard_buffer_alloc(device, tiles + 1, sizeof(int64_t), &graph->need_starts));
    SHARD_CHECK(shard_buffer_alloc(device, schedule->entries + 1, sizeof(int32_t), &all));
    int64_t *starts = graph->need_starts.data;
    starts[0] = 0;
    for (int32_t tile = 0; tile < tiles; tile++) {
        int32_t *needs = (int32_t *)all.data + starts[tile];
        starts[tile + 1] =
            starts[tile] + SHARD_SPECIALISE(list_needs, &schedule->pattern, schedule, scratch, tile, needs);
    }
    const shard_status status =
        shard_buffer_clone(device, SHARD_MEMORY_BACKEND, all.data, starts[tiles], sizeof(int32_t), &graph->needs);
    shard_buffer_free(&all);
    return status;
}

/* Queues the tiles by their depth in the graph, and returns the number of depths. */
static int64_t queue_tiles(const shard_cpu_schedule *schedule, const graph_scratch *scratch) {
    const int64_t *starts = schedule->graph.need_starts.data;
    const int32_t *needs = schedule->graph.needs.data;
    int32_t *depths = scratch->depths.data;
    int64_t count = 1;
    for (int64_t tile = 0; tile < schedule->tile_count; tile++) {
        int64_t depth = 0;
        for (int64_t i = starts[tile]; i < starts[tile + 1]; i++) depth = shard_max(depth, depths[needs[i]] + 1);
        depths[tile] = (int32_t)depth;
        count = shard_max(count, depth + 1);
    }
    shard_counting_sort(schedule->tile_count, NULL, depths, count, scratch->depth_starts.data,
                        schedule->graph.queue.data);
    return count;
}

shard_status shard_link_tiles(shard_device *device, shard_cpu_schedule *schedule) {
    const int64_t tiles = schedule->tile_count, rows = schedule->pattern.rows;
    const int64_t parts = shard_min(device->threads, (rows + schedule->entries) / MIN_THREAD_WORK);
    if (parts <= 1) return SHARD_OK;
    shard_status status = SHARD_OK;
    shard_tile_graph *graph = &schedule->graph;
    graph_scratch scratch = {0};
    SHARD_TRY(shard_buffer_alloc(device, rows, sizeof(int32_t), &scratch.tile_of_row));
    SHARD_TRY(shard_buffer_alloc(device, tiles, sizeof(int32_t), &scratch.last_needed_by));
    SHARD_TRY(shard_buffer_alloc(device, tiles, sizeof(int32_t), &scratch.depths));
    SHARD_TRY(shard_buffer_alloc(device, tiles + 2, sizeof(int32_t), &scratch.depth_starts));
    SHARD_TRY(shard_buffer_alloc(device, tiles, sizeof(int32_t), &graph->queue));
    SHARD_TRY(shard_buffer_alloc(device, tiles, sizeof(atomic_bool), &graph->finished));
    SHARD_TRY(find_needs(device, schedule, &scratch));
    /* More threads than the graph is wide would only wait. */
    graph->parts = (int)shard_min(parts, tiles / queue_tiles(schedule, &scratch));
    if (graph->parts == 1) shard_tile_graph_free(graph);
done:
    shard_buffer_free(&scratch.tile_of_row);
    shard_buffer_free(&scratch.last_needed_by);
    shard_buffer_free(&scratch.depths);
    shard_buffer_free(&scratch.depth_starts);
    return status;
}

void shard_tile_graph_free(shard_tile_graph *graph) {
    shard_buffer_free(&graph->queue);
    shard_buffer_free(&graph->need_starts);
    shard_buffer_free(&graph->needs);
    shard_buffer_free(&graph->finished);
    graph->parts = 0;
}

typedef struct {
    const shard_cpu_schedule *schedule;
    shard_tile_task *task;
    void *job;
    _Alignas(64) atomic_llong taken; /* in a cache line of its own */
} queue_job;

/* The thread that we wait for may need our core. */
static void wait_for(const atomic_bool *finished) {
    int spins = 0;
    while (!atomic_load_explicit(finished, memory_order_acquire)) {
        if (spins < SPINS_BEFORE_YIELDING) spins++;
        else (void)sched_yield();
    }
}

static void take_tiles(void *argument, int part, int parts) {
    (void)parts;
    queue_job *queue = argument;
    const shard_tile_graph *graph = &queue->schedule->graph;
    const int64_t *starts = graph->need_starts.data;
    const int32_t *needs = graph->needs.data;
    atomic_bool *finished = graph->finished.data;
    for (;;) {
        const int64_t place = atomic_fetch_add_explicit(&queue->taken, 1, memory_order_relaxed);
        if (place >= queue->schedule->tile_count) return;
        const int32_t tile = ((const int32_t *)graph->queue.data)[place];
        for (int64_t i = starts[tile]; i < starts[tile + 1]; i++) wait_for(&finished[needs[i]]);
        queue->task(queue->job, part, tile);
        atomic_store_explicit(&finished[tile], true, memory_order_release);
    }
}

void shard_run_tiles(const shard_cpu_schedule *schedule, int parts, shard_tile_task *task, void *job) {
    const shard_tile_graph *graph = &schedule->graph;
    if (parts == 1) {
        for (int64_t tile = 0; tile < schedule->tile_count; tile++) task(job, 0, tile);
        return;
    }
    memset(graph->finished.data, 0, graph->finished.bytes);
    queue_job queue = {schedule, task, job, 0};
    shard_run_parts(take_tiles, &queue, parts);
}
