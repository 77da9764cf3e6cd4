/* Finds a triangle's levels, and orders its rows by them. */
#include "schedule.h"

#include <stdlib.h>
#include <string.h>

/* Work is counted in rows plus entries. */
enum {
    LEVEL_WORK = 24,     /* in an average level: enough to hide the wait for the level before */
    TILE_WORK = 1 << 12, /* a few microseconds */
    MIN_BLOCK_ROWS = 128,
    MAX_BLOCK_ROWS = 1 << 15,
    LENGTH_KEYS = 32
};

void shard_note_first_row(int64_t *first, int64_t row) {
    int64_t seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while ((seen < 0 || row < seen) &&
           !__atomic_compare_exchange_n(first, &seen, row, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

shard_status shard_order_alloc(shard_device *device, int64_t rows, shard_buffer *order) {
    SHARD_CHECK(shard_buffer_alloc(device, rows + SHARD_ROWS_AHEAD, sizeof(int32_t), order));
    memset((int32_t *)order->data + rows, 0, SHARD_ROWS_AHEAD * sizeof(int32_t));
    return SHARD_OK;
}

void shard_counting_sort(int64_t count, const int32_t *items, const int32_t *keys, int64_t limit, int32_t *starts,
                         int32_t *sorted) {
    memset(starts, 0, (size_t)(limit + 2) * sizeof *starts);
    for (int64_t i = 0; i < count; i++) starts[(int64_t)keys[i] + 2]++;
    for (int64_t key = 2; key < limit + 2; key++) starts[key] += starts[key - 1];
    for (int32_t i = 0; i < count; i++) {
        const int32_t item = items ? items[i] : i;
        sorted[starts[keys[item] + 1]++] = item;
    }
}

/* The block being gathered. Its rows are numbered from 0 in the order in which they come. */
typedef struct {
    int64_t place, first_row, count, work, length_changes;
    int64_t depth;        /* the number of its own levels, which ignore rows before it */
    int64_t lowest_level; /* of the triangle's levels */
    int64_t fresh_level;  /* one below this starts afresh: the lowest of the block before, unless that was short */
} row_block;

/* An element for each row of a block. own_levels[-1] is -1. */
typedef struct {
    int32_t *own_levels, *lengths, *by_length, *starts;
} block_scratch;

/* A block ends where the levels fall back, as they do at the start of a grid's line. It must end where they fall far,
 * as at the start of a plane, or it would tie together rows that threads could take apart. */
SHARD_INLINE bool ends_before(const row_block *block, int64_t level, int64_t previous_level) {
    if (block->count == MAX_BLOCK_ROWS || level < shard_min(block->lowest_level, block->fresh_level)) return true;
    if (block->count < MIN_BLOCK_ROWS || level > previous_level) return false;
    /* Rows of uneven lengths need levels wide enough to hold several of each length. */
    if (2 * block->length_changes > block->count) return block->count >= SHARD_UNEVEN_BLOCK_ROWS;
    return block->work >= LEVEL_WORK * block->depth;
}

/* Orders a block's rows by level, and within a level by length, which makes the loops over them predictable. */
static void finish_block(shard_cpu_schedule *schedule, row_block block, const block_scratch *scratch) {
    int32_t *order = (int32_t *)schedule->order.data + block.place;
    shard_counting_sort(block.count, NULL, scratch->lengths, LENGTH_KEYS, scratch->starts, scratch->by_length);
    shard_counting_sort(block.count, scratch->by_length, scratch->own_levels, block.depth, scratch->starts, order);
    const int32_t first_row = (int32_t)block.first_row, direction = schedule->direction;
    for (int64_t i = 0; i < block.count; i++) order[i] = first_row + order[i] * direction;
    const int tiles = (int)shard_min(block.count, shard_max(1, block.work / TILE_WORK));
    for (int i = 0; i < tiles; i++)
        ((int32_t *)schedule->tile_starts.data)[++schedule->tile_count] =
            (int32_t)(block.place + shard_share(block.count, i, tiles).end);
    schedule->entries += block.work - block.count;
}

SHARD_INLINE void scan_rows(const shard_csr_view *a, shard_cpu_schedule *schedule, block_scratch scratch) {
    const int64_t direction = schedule->direction;
    int32_t *levels = schedule->levels.data, *lengths = schedule->lengths.data;
    int64_t level_count = 0, missing = a->rows, previous_level = 0;
    row_block block = {.first_row = direction > 0 ? 0 : a->rows - 1};
    for (int64_t place = 0, row = block.first_row; place < a->rows; place++, row += direction) {
        const shard_range entries = shard_row_entries(a, row);
        shard_triangle_row part = {row, shard_far_entry(a, direction, row), 0, direction};
        int64_t level = 0, own_level = 0;
        for (; part.length < entries.end - entries.begin; part.length++) {
            const int64_t column = shard_column_of(a, shard_entry_at(part, part.length));
            if ((column - row) * direction >= 0) break;
            level = shard_max(level, levels[column] + 1);
            own_level =
                shard_max(own_level, scratch.own_levels[shard_max(-1, (column - block.first_row) * direction)] + 1);
        }
        if (!shard_has_diagonal(a, part)) missing = shard_min(missing, row);
        if (ends_before(&block, level, previous_level)) {
            finish_block(schedule, block, &scratch);
            const int64_t fresh_level = block.count < MIN_BLOCK_ROWS ? 0 : block.lowest_level;
            block = (row_block){.place = place, .first_row = row, .lowest_level = level, .fresh_level = fresh_level};
            own_level = 0;
        }
        scratch.own_levels[block.count] = (int32_t)own_level;
        scratch.lengths[block.count++] = (int32_t)shard_min(part.length, LENGTH_KEYS - 1);
        block.length_changes += place > 0 && part.length != lengths[row - direction];
        lengths[row] = (int32_t)part.length;
        block.work += 1 + part.length;
        block.depth = shard_max(block.depth, own_level + 1);
        block.lowest_level = shard_min(block.lowest_level, level);
        levels[row] = (int32_t)(previous_level = level);
        level_count = shard_max(level_count, level + 1);
    }
    finish_block(schedule, block, &scratch);
    schedule->common = (shard_schedule){level_count, missing < a->rows ? missing : -1, levels};
}

static shard_status order_rows(shard_device *device, shard_cpu_schedule *schedule) {
    const int64_t rows = schedule->pattern.rows, room = shard_min(rows, MAX_BLOCK_ROWS) + LENGTH_KEYS + 2;
    const int64_t most_tiles = (rows + schedule->pattern.entries) / TILE_WORK + 2 * (rows / MIN_BLOCK_ROWS + 1);
    shard_buffer scratch = {0};
    SHARD_CHECK(shard_buffer_alloc(device, rows, sizeof(int32_t), &schedule->levels));
    SHARD_CHECK(shard_buffer_alloc(device, rows, sizeof(int32_t), &schedule->lengths));
    SHARD_CHECK(shard_order_alloc(device, rows, &schedule->order));
    SHARD_CHECK(shard_buffer_alloc(device, most_tiles + 1, sizeof(int32_t), &schedule->tile_starts));
    SHARD_CHECK(shard_buffer_alloc(device, 4 * room, sizeof(int32_t), &scratch));
    int32_t *words = scratch.data;
    words[0] = -1;
    *(int32_t *)schedule->tile_starts.data = 0;
    SHARD_SPECIALISE(scan_rows, &schedule->pattern, schedule,
                     (block_scratch){words + 1, words + room, words + 2 * room, words + 3 * room});
    shard_buffer_free(&scratch);
    return SHARD_OK;
}

shard_status shard_cpu_analyse(shard_device *device, const shard_csr_view *a, shard_fill fill,
                               const shard_schedule *mirror, shard_schedule **out) {
    (void)mirror;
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
    shard_buffer_free(&own->lengths);
    shard_buffer_free(&own->order);
    shard_buffer_free(&own->tile_starts);
    shard_tile_graph_free(&own->graph);
    free(own);
}
