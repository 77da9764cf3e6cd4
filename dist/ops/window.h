/* The rows that a rank solves between two messages. They are gathered into a short vector that stays in cache, lose
 * what earlier windows and other ranks contribute, and are solved by the back end's own sweep. */
#ifndef SHARD_DIST_WINDOW_H
#define SHARD_DIST_WINDOW_H

#include "schedule.h"

/* Entries of some of a window's rows, in columns that are solved already. The values stay in the matrix's blocks. */
typedef struct {
    shard_pattern pattern;
    shard_buffer targets; /* int32_t: the place of each row in the window */
    shard_spmv_analysis *analysis;
} shard_coupling;

/* It starts as {0}. */
typedef struct {
    int64_t count;
    shard_buffer rows; /* int32_t, ascending */
    int32_t *runs;     /* on a CPU, if they are long: the first row and the length of each run of consecutive rows */
    int64_t run_count;
    shard_coupling earlier, ghosts;
    shard_pattern triangle;
    shard_schedule *schedule;
    shard_sweep *sweep;
    int awaited; /* the messages, from the first on, that it needs */
} shard_window;

/* What all windows are made from. */
typedef struct {
    const shard_dist_matrix *a;
    const shard_dist_schedule *schedule;
    const int32_t *places; /* of each row in its window */
    shard_diag diag;
    bool conjugate;
} shard_window_source;

typedef struct {
    shard_type type;
    const shard_scalar *alpha; /* in back-end memory; NULL for 1 */
    const void *x, *ghosts;
    void *y;
    void *work, *products; /* each as long as the window */
} shard_window_args;

/* Of `count` rows, which is not 0. `window` needs freeing even after a failure. */
shard_status shard_window_create(const shard_window_source *source, int64_t count, const int32_t *rows,
                                 shard_window *window);
void shard_window_free(shard_device *device, shard_window *window);

/* The matrix has new values. */
shard_status shard_window_refresh(shard_device *device, shard_window *window);
shard_status shard_window_solve(shard_device *device, shard_window *window, const shard_window_args *args);

#endif
