/* The order in which the CPU takes a triangle's rows.
 *
 * In their natural order each row waits for the one before it, and in the order of their levels rows are scattered over
 * memory. So the rows are cut into blocks of neighbours, each just large enough to have enough work in a level, and
 * a block is sorted by its own levels. The processor then overlaps independent rows, and stays within its cache.
 * That order is cut again into tiles, which are what threads take. */
#ifndef SHARD_CPU_SCHEDULE_H
#define SHARD_CPU_SCHEDULE_H

#include "csr.h"
#include "kernels/base/buffer.h"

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
    shard_buffer levels, lengths;    /* int32_t for each row; a length counts the row's share of `entries` */
    shard_buffer order, tile_starts; /* int32_t */
    shard_tile_graph graph;
} shard_cpu_schedule;

enum { SHARD_UNEVEN_BLOCK_ROWS = 1 << 12 }; /* the least in a block whose rows differ in length */

/* How many places on the rows are whose data is prefetched. An order ends with as many spare places. */
enum { SHARD_ROWS_AHEAD = 160 };

/* A row's part in a triangle: the entries first, first + direction and so on, which start with those that have been
 * ready longest. The diagonal entry, if it is stored, comes next. */
typedef struct {
    int64_t row, first, length, direction;
} shard_triangle_row;

/* What finds them. */
typedef struct {
    const int32_t *order, *lengths;
    int64_t direction;
} shard_triangle;

SHARD_INLINE shard_triangle shard_triangle_of(const shard_cpu_schedule *schedule) {
    return (shard_triangle){schedule->order.data, schedule->lengths.data, schedule->direction};
}

SHARD_INLINE int64_t shard_far_entry(const shard_csr_view *a, int64_t direction, int64_t row) {
    return shard_row_begin(a, row + (direction < 0)) - (direction < 0);
}

SHARD_INLINE int64_t shard_entry_at(shard_triangle_row row, int64_t k) { return row.first + k * row.direction; }

SHARD_INLINE bool shard_has_diagonal(const shard_csr_view *a, shard_triangle_row row) {
    const shard_range entries = shard_row_entries(a, row.row);
    return row.length < entries.end - entries.begin && shard_column_of(a, shard_entry_at(row, row.length)) == row.row;
}

SHARD_INLINE shard_triangle_row shard_triangle_row_of(const shard_csr_view *a, const shard_cpu_schedule *schedule,
                                                      int64_t row) {
    return (shard_triangle_row){row, shard_far_entry(a, schedule->direction, row),
                                ((const int32_t *)schedule->lengths.data)[row], schedule->direction};
}

SHARD_INLINE shard_triangle_row shard_peek_row(const shard_csr_view *a, shard_triangle triangle, int64_t place) {
    const int64_t row = triangle.order[place];
    return (shard_triangle_row){row, shard_far_entry(a, triangle.direction, row), triangle.lengths[row],
                                triangle.direction};
}

/* The row at a place in the order. The processor cannot foresee that order, so this also prefetches for later places:
 * their columns, and their values unless `value_bytes` is 0. */
SHARD_INLINE shard_triangle_row shard_take_row(const shard_csr_view *a, shard_triangle triangle, int64_t place,
                                               size_t value_bytes) {
    shard_prefetch_int(a->offsets, triangle.order[place + SHARD_ROWS_AHEAD]);
    __builtin_prefetch(triangle.lengths + triangle.order[place + SHARD_ROWS_AHEAD]);
    const shard_triangle_row later = shard_peek_row(a, triangle, place + SHARD_ROWS_AHEAD / 2);
    enum { STEP = CACHE_LINE_BYTES / sizeof(double) };
    /* One step more for all but short rows, since a row seldom starts where a cache line does. */
    for (int64_t k = 0; k <= later.length + STEP / 2; k += STEP) {
        shard_prefetch_int(a->columns, shard_entry_at(later, k));
        if (value_bytes > 0) shard_prefetch(a->values, shard_entry_at(later, k), value_bytes);
    }
    return shard_peek_row(a, triangle, place);
}

/* A tile's places in the order. */
SHARD_INLINE shard_range shard_tile_places(const shard_cpu_schedule *schedule, int64_t tile) {
    const int32_t *starts = schedule->tile_starts.data;
    return (shard_range){starts[tile], starts[tile + 1]};
}

/* Lowers *first, which any thread may share, to `row`. It starts as -1. */
void shard_note_first_row(int64_t *first, int64_t row);

shard_status shard_cpu_analyse(shard_device *device, const shard_csr_view *a, shard_fill fill,
                               const shard_schedule *mirror, shard_schedule **out);
void shard_cpu_destroy_schedule(shard_device *device, shard_schedule *schedule);
shard_status shard_cpu_factor(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                              int64_t *failed_row);

/* Allocates an order of `rows` places, and clears the spare ones. */
shard_status shard_order_alloc(shard_device *device, int64_t rows, shard_buffer *order);

/* Sorts `count` items stably by keys[item], which are less than `limit`. NULL `items` are 0, 1, 2 and so on.
 * `starts`, which has room for limit + 2, gets where each key starts in `sorted`, and the end. */
void shard_counting_sort(int64_t count, const int32_t *items, const int32_t *keys, int64_t limit, int32_t *starts,
                         int32_t *sorted);

shard_status shard_link_tiles(shard_device *device, shard_cpu_schedule *schedule);
void shard_tile_graph_free(shard_tile_graph *graph);

/* Runs the task on each tile, after those that it needs, on `parts` threads. More than 1 needs a graph. */
typedef void shard_tile_task(void *job, int part, int64_t tile);
void shard_run_tiles(const shard_cpu_schedule *schedule, int parts, shard_tile_task *task, void *job);

#endif
