#include "quads.h"

/* Returns the most quads in a block. `bytes` gets the size of all indices. */
static int64_t plan_blocks(const shard_cpu_schedule *schedule, shard_quads *out, int64_t *bytes) {
    const shard_csr_view *a = &schedule->pattern;
    int64_t most = 0;
    for (int64_t b = 0; b < out->block_count; b++) {
        const int64_t first = (schedule->direction > 0 ? b : out->block_count - 1 - b) * SHARD_QUAD_BLOCK_ROWS;
        const shard_range rows = {first, shard_min(a->rows, first + SHARD_QUAD_BLOCK_ROWS)};
        int64_t lowest = rows.begin, highest = rows.end - 1, count = 0;
        for (int64_t i = rows.begin; i < rows.end; i++) {
            const shard_triangle_row row = shard_triangle_row_of(a, schedule, i);
            if (row.length == 0) continue;
            lowest = shard_min(lowest, shard_column_of(a, row.first));
            highest = shard_max(highest, shard_column_of(a, row.first));
            count += (row.length + SHARD_QUAD - 1) / SHARD_QUAD;
        }
        const bool wide = highest - lowest > UINT16_MAX;
        ((shard_quad_block *)out->blocks.data)[b] =
            (shard_quad_block){rows, {out->count, out->count + count}, lowest, *bytes, wide};
        out->count += count;
        *bytes += count * shard_quad_bytes(wide);
        most = shard_max(most, count);
    }
    return most;
}

static void put_quad(char *at, bool wide, shard_quad quad) {
    const uint64_t c[] = {quad.columns[0], quad.columns[1], quad.columns[2], quad.columns[3]};
    const uint64_t words[] = {wide ? c[0] | c[1] << 32 : c[0] | c[1] << 16 | c[2] << 32 | c[3] << 48,
                              c[2] | c[3] << 32};
    if (wide) {
        memcpy(at, words, sizeof words);
        memcpy(at + sizeof words, &quad.row, sizeof quad.row);
    } else {
        memcpy(at, words, sizeof *words);
        memcpy(at + sizeof *words, &(uint16_t){(uint16_t)quad.row}, sizeof(uint16_t));
    }
}

/* An element for each quad of a block, in the order of its rows. */
typedef struct {
    shard_quad *quads;
    int32_t *levels, *order, *starts;
} block_scratch;

SHARD_INLINE void fill_block(const shard_csr_view *a, const shard_cpu_schedule *schedule, const shard_quad_block *block,
                             block_scratch scratch, char *indices) {
    const int64_t rows = block->rows.end - block->rows.begin;
    int32_t ready[SHARD_QUAD_BLOCK_ROWS + 1]; /* the level after each row's last quad; the last is for other blocks */
    int32_t count = 0, depth = 0;
    ready[rows] = 0;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t own = schedule->direction > 0 ? i : rows - 1 - i;
        const shard_triangle_row row = shard_triangle_row_of(a, schedule, block->rows.begin + own);
        int32_t level = 0;
        for (int64_t k = -shard_quad_padding(row.length); k < row.length; k += SHARD_QUAD, count++) {
            shard_quad *quad = &scratch.quads[count];
            for (int j = 0; j < SHARD_QUAD; j++) {
                const int64_t column = shard_column_of(a, shard_entry_at(row, shard_max(0, k + j)));
                const uint64_t place = (uint64_t)(column - block->rows.begin);
                level = (int32_t)shard_max(level, ready[place < (uint64_t)rows ? place : (uint64_t)rows]);
                quad->columns[j] = (uint32_t)(column - block->origin);
            }
            quad->row = (uint32_t)(row.row - block->origin);
            scratch.levels[count] = level++;
        }
        ready[own] = level;
        depth = (int32_t)shard_max(depth, level);
    }
    shard_counting_sort(count, NULL, scratch.levels, depth, scratch.starts, scratch.order);
    for (int64_t i = 0; i < count; i++)
        put_quad(indices + block->first_byte + i * shard_quad_bytes(block->wide), block->wide,
                 scratch.quads[scratch.order[i]]);
}

shard_status shard_quads_create(shard_device *device, const shard_cpu_schedule *schedule, shard_quads *out) {
    out->block_count = (schedule->pattern.rows + SHARD_QUAD_BLOCK_ROWS - 1) / SHARD_QUAD_BLOCK_ROWS;
    SHARD_CHECK(shard_buffer_alloc(device, out->block_count, sizeof(shard_quad_block), &out->blocks));
    int64_t bytes = 1;
    const int64_t room = plan_blocks(schedule, out, &bytes) + 2;
    shard_buffer memory = {0};
    SHARD_CHECK(shard_buffer_alloc(device, bytes, 1, &out->indices));
    SHARD_CHECK(shard_buffer_alloc(device, room, sizeof(shard_quad) + 3 * sizeof(int32_t), &memory));
    int32_t *words = memory.data;
    const block_scratch scratch = {(shard_quad *)(words + 3 * room), words, words + room, words + 2 * room};
    for (int64_t b = 0; b < out->block_count; b++)
        SHARD_SPECIALISE(fill_block, &schedule->pattern, schedule, (const shard_quad_block *)out->blocks.data + b,
                         scratch, out->indices.data);
    shard_buffer_free(&memory);
    return SHARD_OK;
}

void shard_quads_free(shard_quads *quads) {
    shard_buffer_free(&quads->blocks);
    shard_buffer_free(&quads->indices);
}
