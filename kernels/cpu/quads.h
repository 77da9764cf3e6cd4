/* An irregular triangle, repacked for one thread.
 *
 * Its rows differ in length, and the processor would lose more time by mispredicting their ends than it spends on their
 * entries. So rows are cut into quads of four entries, and one loop without branches subtracts each quad's terms from
 * its row of y. A row that falls short splits its farthest entry into halves or quarters, which, unlike zeros, keep an
 * infinity what it is. Values are divided by their pivots beforehand, so a row's last quad is like any other. Within a
 * block of rows, quads are sorted by level, so that neighbours seldom wait for each other. */
#ifndef SHARD_CPU_QUADS_H
#define SHARD_CPU_QUADS_H

#include "schedule.h"

#include <string.h>

enum { SHARD_QUAD = 4, SHARD_QUAD_BLOCK_ROWS = 1 << 11 };

typedef struct {
    shard_range rows, quads;
    int64_t origin;     /* the row from which its indices count */
    int64_t first_byte; /* of its indices: for each quad, its columns in 64-bit words, and then its row */
    bool wide;          /* they have 32 bits, and not 16 */
} shard_quad_block;

/* It starts as {0}. A set of values has four for each quad, and then the reciprocals of any pivots. */
typedef struct {
    int64_t block_count, count;
    shard_buffer blocks, indices;
} shard_quads;

typedef struct {
    uint32_t columns[SHARD_QUAD], row;
} shard_quad;

SHARD_INLINE int64_t shard_quad_bytes(bool wide) { return (SHARD_QUAD + 1) * (wide ? 4 : 2); }

/* Loads are what limits a solve, so several columns come in one. */
SHARD_INLINE shard_quad shard_quad_at(const char *at, bool wide) {
    uint64_t first = 0, second = 0;
    memcpy(&first, at, sizeof first);
    if (!wide) {
        uint16_t row = 0;
        memcpy(&row, at + sizeof first, sizeof row);
        return (shard_quad){{(uint16_t)first, (uint32_t)first >> 16, (uint16_t)(first >> 32), first >> 48}, row};
    }
    uint32_t row = 0;
    memcpy(&second, at + sizeof first, sizeof second);
    memcpy(&row, at + sizeof first + sizeof second, sizeof row);
    return (shard_quad){{(uint32_t)first, first >> 32, (uint32_t)second, second >> 32}, row};
}

/* The extra parts of the farthest entry of a row of that length. */
SHARD_INLINE int64_t shard_quad_padding(int64_t length) { return -length & (SHARD_QUAD - 1); }

/* `out` needs freeing even after a failure. */
shard_status shard_quads_create(shard_device *device, const shard_cpu_schedule *schedule, shard_quads *out);
void shard_quads_free(shard_quads *quads);

#endif
