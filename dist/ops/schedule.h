/* When a rank solves each row of a triangle, and what it sends and waits for on the way.
 *
 * Rows get levels across all ranks. The rows that other ranks need, taken by level, are cut into equal windows, and
 * each window's are sent as soon as it is solved. Any other row joins the first window that needs it, or else waits
 * until all are sent. So a rank does no more before a message than the message takes, and the next rank starts after
 * one window. A rank that sends nothing solves each row in the window whose messages allow it. */
#ifndef SHARD_DIST_SCHEDULE_H
#define SHARD_DIST_SCHEDULE_H

#include "dist/matrix/host_rows.h"

/* It starts as {0}. */
typedef struct {
    shard_host_blocks blocks;
    int64_t rows;
    bool lower;
    int windows;        /* those that may send; one more follows them */
    int16_t *window_of; /* each row */
    /* Messages in both directions go by the sender's window, and then by rank. */
    shard_peers in, out;
    int64_t first_ghost; /* the triangle needs in.items ghosts, from this one on */
    int64_t *slots;      /* where each of them arrives */
    int *out_windows;    /* after which each message leaves */
    int64_t *exports;    /* the local row of each item sent */
} shard_dist_schedule;

/* What a row needs: interior entries [begin, end), and boundary entries [ghost_begin, ghost_end). */
typedef struct {
    int64_t begin, end, ghost_begin, ghost_end;
    int64_t diagonal; /* its entry, or -1 */
} shard_needs;

enum { SHARD_MAX_WINDOWS = 1024 };

/* Collective. `windows` may be 0, to choose from the size. `schedule` needs freeing even after a failure. */
shard_status shard_dist_schedule_create(const shard_dist_matrix *a, shard_fill fill, int windows,
                                        shard_dist_schedule *schedule);
void shard_dist_schedule_free(shard_dist_schedule *schedule);

/* `cursor` is as for shard_row_parts_of(). */
static inline shard_needs shard_needs_of(const shard_dist_schedule *schedule, int64_t row, int64_t *cursor) {
    const shard_csr_view *interior = &schedule->blocks.interior.view;
    const shard_row_parts parts = shard_row_parts_of(&schedule->blocks, row, cursor);
    int64_t middle = parts.begin;
    while (middle < parts.end && shard_column_of(interior, middle) < row) middle++;
    const bool stored = middle < parts.end && shard_column_of(interior, middle) == row;
    const int64_t diagonal = stored ? middle : -1;
    if (schedule->lower) return (shard_needs){parts.begin, middle, parts.left, parts.right, diagonal};
    return (shard_needs){middle + stored, parts.end, parts.right, parts.last, diagonal};
}

/* The ghost of a boundary entry, counted from the first that the triangle needs. */
static inline int64_t shard_needed_ghost(const shard_dist_schedule *schedule, int64_t entry) {
    return shard_column_of(&schedule->blocks.boundary.view, entry) - schedule->first_ghost;
}

#endif
