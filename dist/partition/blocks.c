/* Blocks of consecutive rows. */
#include "partition.h"

/* `share` of `shares` of `count`, rounded, with no overflow. */
static int64_t fraction_of(int64_t count, int64_t share, int64_t shares) {
    return count / shares * share + (count % shares * share + shares / 2) / shares;
}

static int64_t block_start(const shard_layout *rows, int part, int parts) {
    const int64_t position = (int64_t)part * rows->comm->size, rank = position / parts, rest = position % parts;
    return rows->starts[rank] + (rest ? fraction_of(rows->starts[rank + 1] - rows->starts[rank], rest, parts) : 0);
}

/* The part that has `row`, looking from `part` on. */
static int block_with(const shard_layout *rows, int64_t row, int part, int parts) {
    while (part + 1 < parts && block_start(rows, part + 1, parts) <= row) part++;
    return part;
}

void shard_partition_blocks(const shard_layout *rows, int parts, int *part_of) {
    int part = 0;
    for (int64_t i = 0; i < rows->count;) {
        part = block_with(rows, rows->first + i, part, parts);
        const int64_t end = block_start(rows, part + 1, parts) - rows->first;
        for (; i < end && i < rows->count; i++) part_of[i] = part;
    }
}

void shard_block_of_rank(const shard_layout *rows, int parts, int64_t *first, int64_t *end) {
    const int part = block_with(rows, rows->first + rows->count / 2, 0, parts);
    *first = block_start(rows, part, parts);
    *end = block_start(rows, part + 1, parts);
}
