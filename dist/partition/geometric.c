/* The partitions that need no look at the entries. */
#include "partition.h"

#include "dist/problems/generator.h"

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

/* Recursive bisection, which suits any number of parts. Of equal sides z is cut first and x last, since long lines in x
 * make the fastest kernels. Returns the part of the point `at`, and where its box ends in x. */
static int box_with(const int64_t grid[3], int parts, const int64_t at[3], int64_t *end_in_x) {
    int64_t low[3] = {0, 0, 0}, high[3] = {grid[0], grid[1], grid[2]};
    int part = 0;
    while (parts > 1) {
        int axis = 2;
        for (int other = 1; other >= 0; other--)
            if (high[other] - low[other] > high[axis] - low[axis]) axis = other;
        const int below = parts / 2;
        const int64_t cut = low[axis] + fraction_of(high[axis] - low[axis], below, parts);
        const bool is_below = at[axis] < cut;
        (is_below ? high : low)[axis] = cut;
        part += is_below ? 0 : below;
        parts = is_below ? below : parts - below;
    }
    *end_in_x = high[0];
    return part;
}

/* The last cut is through two slabs, so it decides. */
bool shard_boxes_are_slabs(const shard_problem_info *problem, int parts) {
    const int64_t *grid = problem->grid;
    const int slowest = grid[2] > 1 ? 2 : grid[1] > 1 ? 1 : 0;
    for (int axis = 0; axis < slowest; axis++)
        if (grid[axis] > 2 * grid[slowest] / parts) return false;
    return true;
}

void shard_partition_boxes(const shard_dist_matrix *a, int parts, int *part_of) {
    const shard_problem_info *problem = &a->problem;
    for (int64_t i = 0; i < a->rows->count;) {
        const int64_t point = (a->rows->first + i) / problem->unknowns;
        int64_t at[3], end_in_x = 0;
        shard_position_of(problem->grid, point, at);
        const int part = box_with(problem->grid, parts, at, &end_in_x);
        const int64_t end = (point + end_in_x - at[0]) * problem->unknowns - a->rows->first;
        for (; i < end && i < a->rows->count; i++) part_of[i] = part;
    }
}
