/* A rank's two blocks on the host, read row by row. */
#ifndef SHARD_DIST_HOST_ROWS_H
#define SHARD_DIST_HOST_ROWS_H

#include "dist_matrix.h"

/* How much of the interior is read. Each includes the ones before it. The boundary's pattern always is. */
typedef enum { SHARD_READ_OFFSETS, SHARD_READ_PATTERN, SHARD_READ_VALUES } shard_reading;

/* It starts as {0}. */
typedef struct {
    shard_host_csr interior, boundary;
    shard_host_array targets;
    int64_t ghosts_before;
} shard_host_blocks;

/* In the order of its columns, a row is the boundary's entries [left, right), the interior's [begin, end), and the
 * boundary's [right, last). */
typedef struct {
    int64_t left, right, last, begin, end;
} shard_row_parts;

shard_status shard_host_blocks_read(const shard_dist_matrix *a, shard_reading reading, shard_host_blocks *out);
/* The boundary and its targets alone. */
shard_status shard_host_boundary_read(const shard_dist_matrix *a, bool with_values, shard_host_blocks *out);
void shard_host_blocks_free(shard_host_blocks *blocks);

/* `*cursor` starts at 0 and remembers a place in the boundary, so rows that come in or near their order cost no search.
 */
static inline shard_row_parts shard_row_parts_of(const shard_host_blocks *blocks, int64_t row, int64_t *cursor) {
    const shard_csr_view *interior = &blocks->interior.view, *boundary = &blocks->boundary.view;
    const int32_t *targets = blocks->targets.data;
    shard_row_parts parts = {.begin = shard_row_begin(interior, row), .end = shard_row_begin(interior, row + 1)};
    while (*cursor > 0 && targets[*cursor - 1] >= row) --*cursor;
    while (*cursor < boundary->rows && targets[*cursor] < row) ++*cursor;
    if (*cursor == boundary->rows || targets[*cursor] != row) return parts;
    parts.left = shard_row_begin(boundary, *cursor);
    parts.last = shard_row_begin(boundary, *cursor + 1);
    parts.right = shard_find_column(boundary, parts.left, parts.last, blocks->ghosts_before);
    return parts;
}

#endif
