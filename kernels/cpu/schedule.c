/* Finds a triangle's levels, and orders its rows by them. */
#include "schedule.h"

#include <stdlib.h>

enum {
    LEVEL_WIDTH = 8, /* rows in a level, on average, that are enough to hide the wait for the level before */
    MIN_BLOCK_ROWS = 128,
    MAX_BLOCK_ROWS = 1 << 15,
    TILE_ENTRIES = 1 << 12 /* a few microseconds of work */
};

void shard_note_first_row(int64_t *first, int64_t row) {
    int64_t seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while ((seen < 0 || row < seen) &&
           !__atomic_compare_exchange_n(first, &seen, row, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static int64_t first_row(const shard_cpu_schedule *schedule) {
    return schedule->direction > 0 ? 0 : schedule->pattern.rows - 1;
}

SHARD_INLINE void find_levels(const shard_csr_view *a, shard_cpu_schedule *schedule) {
    const int64_t direction = schedule->direction;
    int32_t *levels = schedule->levels.data;
    int64_t level_count = 0, entries = 0, missing = a->rows;
    for (int64_t i = 0, row = first_row(schedule); i < a->rows; i++, row += direction) {
        int64_t level = 0;
        shard_walk walk = shard_start_walk(a, direction, row);
        for (; shard_before_diagonal(a, &walk); walk.entry += direction, entries++)
            level = shard_max(level, levels[shard_column_of(a, walk.entry)] + 1);
        if (!shard_on_diagonal(a, &walk)) missing = shard_min(missing, row);
        levels[row] = (int32_t)level;
        level_count = shard_max(level_count, level + 1);
    }
    schedule->common = (shard_schedule){level_count, missing < a->rows ? missing : -1, levels};
    schedule->entries = entries;
}

void shard_sort_by_level(const shard_level_sort *sort, int32_t *starts, int32_t *order) {
    const shard_level_sort s = *sort;
    for (int64_t key = 0; key < s.keys + 2; key++) starts[key] = 0;
    for (int64_t i = 0, item = s.first; i < s.count; i++, item += s.direction)
        starts[((s.levels[item] - s.lowest) >> s.shift) + 2]++;
    for (int64_t key = 2; key < s.keys + 2; key++) starts[key] += starts[key - 1];
    for (int64_t i = 0, item = s.first; i < s.count; i++, item += s.direction)
        order[starts[((s.levels[item] - s.lowest) >> s.shift) + 1]++] = (int32_t)item;
}

/* The block that starts at row `first`, of the `left` rows that remain. It ends where the levels fall back, as they do
 * at the start of a grid's line or plane, so that it does not tie together rows that threads could take apart. */
static shard_level_sort next_block(const shard_cpu_schedule *schedule, int64_t first, int64_t left) {
    const int32_t *levels = schedule->common.levels;
    const int64_t direction = schedule->direction, most = shard_min(left, MAX_BLOCK_ROWS);
    int64_t lowest = levels[first], highest = lowest, count = 1;
    for (int64_t row = first + direction; count < most; count++, row += direction) {
        const int64_t level = levels[row];
        if (level <= levels[row - direction] && count >= MIN_BLOCK_ROWS &&
            (level < lowest || count >= LEVEL_WIDTH * (highest - lowest + 1)))
            break;
        lowest = shard_min(lowest, level);
        highest = shard_max(highest, level);
    }
    /* Levels far apart share keys, to keep the sort's cost in proportion. Rows with one key keep their natural order.
     */
    int shift = 0;
    while ((highest - lowest) >> shift >= count) shift++;
    return (shard_level_sort){levels, first, count, direction, lowest, ((highest - lowest) >> shift) + 1, shift};
}

static shard_status order_rows(shard_device *device, shard_cpu_schedule *schedule) {
    const int64_t rows = schedule->pattern.rows;
    const int64_t tile_rows = shard_max(LEVEL_WIDTH, TILE_ENTRIES * rows / shard_max(1, rows + schedule->entries));
    const int64_t most_tiles = rows / tile_rows + rows / MIN_BLOCK_ROWS + 1;
    shard_buffer key_starts = {0};
    SHARD_CHECK(shard_buffer_alloc(device, rows, sizeof(int32_t), &schedule->order));
    SHARD_CHECK(shard_buffer_alloc(device, most_tiles + 1, sizeof(int32_t), &schedule->tile_starts));
    SHARD_CHECK(shard_buffer_alloc(device, shard_min(rows, MAX_BLOCK_ROWS) + 2, sizeof(int32_t), &key_starts));
    int32_t *tile_starts = schedule->tile_starts.data;
    for (int64_t place = 0; place < rows;) {
        const int64_t first = first_row(schedule) + place * schedule->direction;
        const shard_level_sort block = next_block(schedule, first, rows - place);
        shard_sort_by_level(&block, key_starts.data, (int32_t *)schedule->order.data + place);
        const int tiles = (int)shard_max(1, block.count / tile_rows);
        for (int i = 0; i < tiles; i++)
            tile_starts[schedule->tile_count++] = (int32_t)(place + shard_share(block.count, i, tiles).begin);
        place += block.count;
    }
    tile_starts[schedule->tile_count] = (int32_t)rows;
    shard_buffer_free(&key_starts);
    return SHARD_OK;
}

shard_status shard_cpu_analyse(shard_device *device, const shard_csr_view *a, shard_fill fill, shard_schedule **out) {
    shard_status status = SHARD_OK;
    shard_cpu_schedule *schedule = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(schedule, 1));
    schedule->pattern = (shard_csr_view){.rows = a->rows,
                                         .cols = a->cols,
                                         .entries = a->entries,
                                         .offsets = a->offsets,
                                         .columns = a->columns,
                                         .base = a->base};
    schedule->direction = fill == SHARD_LOWER ? 1 : -1;
    SHARD_TRY(shard_buffer_alloc(device, a->rows, sizeof(int32_t), &schedule->levels));
    SHARD_SPECIALISE(find_levels, &schedule->pattern, schedule);
    SHARD_TRY(order_rows(device, schedule));
    SHARD_TRY(shard_link_tiles(device, schedule));
    *out = &schedule->common;
    schedule = NULL;
done:
    shard_cpu_destroy_schedule(device, (shard_schedule *)schedule);
    return status;
}

void shard_cpu_destroy_schedule(shard_device *device, shard_schedule *schedule) {
    (void)device;
    shard_cpu_schedule *own = (shard_cpu_schedule *)schedule;
    if (!own) return;
    shard_buffer_free(&own->levels);
    shard_buffer_free(&own->order);
    shard_buffer_free(&own->tile_starts);
    shard_tile_graph_free(&own->graph);
    free(own);
}
