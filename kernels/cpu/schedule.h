/* The order in which the CPU takes a triangle's rows.
 *
 * In their natural order each row waits for the one before it, and in the order of their levels rows are scattered over
 * memory. So the rows are cut into blocks of neighbours, each just large enough to have several rows in a level, and
 * only a block is sorted by level. The processor then overlaps independent rows, and stays within its cache.
 * That order is cut again into tiles, which are what threads take. */
#ifndef SHARD_CPU_SCHEDULE_H
#define SHARD_CPU_SCHEDULE_H

#include "buffer.h"
#include "csr.h"

/* Which tiles wait for which. It is empty if they are best taken in order by one thread. */
typedef struct {
    int parts;
    shard_buffer queue;       /* int32_t: the tiles, each after all that it needs */
    shard_buffer need_starts; /* int64_t, for each tile and one more */
    shard_buffer needs;       /* int32_t */
    shard_buffer finished;    /* atomic_bool for each tile; scratch */
} shard_tile_graph;

typedef struct {
    shard_schedule common;
    shard_csr_view pattern;
    int direction;   /* +1 for a lower triangle, -1 for an upper: the way that both rows and their entries are read */
    int64_t entries; /* in the triangle, off the diagonal */
    int64_t tile_count;
    shard_buffer levels, order, tile_starts; /* int32_t */
    shard_tile_graph graph;
} shard_cpu_schedule;

/* Reading a row from its far end, where the entries lie that have been ready longest. */
typedef struct {
    int64_t entry, end, row, direction;
} shard_walk;

SHARD_INLINE shard_walk shard_start_walk(const shard_csr_view *a, int64_t direction, int64_t row) {
    const shard_range entries = shard_row_entries(a, row);
    if (direction > 0) return (shard_walk){entries.begin, entries.end, row, direction};
    return (shard_walk){entries.end - 1, entries.begin - 1, row, direction};
}

SHARD_INLINE bool shard_before_diagonal(const shard_csr_view *a, const shard_walk *walk) {
    return walk->entry != walk->end && (shard_column_of(a, walk->entry) - walk->row) * walk->direction < 0;
}

SHARD_INLINE bool shard_on_diagonal(const shard_csr_view *a, const shard_walk *walk) {
    return walk->entry != walk->end && shard_column_of(a, walk->entry) == walk->row;
}

/* A tile's places in the order. */
SHARD_INLINE shard_range shard_tile_places(const shard_cpu_schedule *schedule, int64_t tile) {
    const int32_t *starts = schedule->tile_starts.data;
    return (shard_range){starts[tile], starts[tile + 1]};
}

/* Lowers *first, which any thread may share, to `row`. It starts as -1. */
void shard_note_first_row(int64_t *first, int64_t row);

shard_status shard_cpu_analyse(shard_device *device, const shard_csr_view *a, shard_fill fill, shard_schedule **out);
void shard_cpu_destroy_schedule(shard_device *device, shard_schedule *schedule);
shard_status shard_cpu_factor(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                              int64_t *failed_row);

/* A stable counting sort of the `count` items first, first + direction, ..., by (levels[item] - lowest) >> shift,
 * which is less than `keys`. `starts` gets where each key starts in `order`, and the end; it has room for keys + 2. */
typedef struct {
    const int32_t *levels;
    int64_t first, count, direction, lowest, keys;
    int shift;
} shard_level_sort;
void shard_sort_by_level(const shard_level_sort *sort, int32_t *starts, int32_t *order);

shard_status shard_link_tiles(shard_device *device, shard_cpu_schedule *schedule);
void shard_tile_graph_free(shard_tile_graph *graph);

/* Runs the task on each tile, after those that it needs. */
typedef void shard_tile_task(void *job, int64_t tile);
void shard_run_tiles(const shard_cpu_schedule *schedule, shard_tile_task *task, void *job);

#endif
