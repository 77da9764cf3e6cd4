/* Level-scheduled triangular solves and incomplete factorisations. Part of kernels.h.
 *
 * The matrix is square, with fewer than 2^31 rows, of a value type. Its rows are sorted and repeat no column.
 * Entries of the other triangle are ignored. */
#ifndef SHARD_TABLE_TRIANGULAR_H
#define SHARD_TABLE_TRIANGULAR_H

/* The analysis of one triangle's pattern, which any number of solvers may share. A back end's own struct begins with
 * this one. A row's level is 0 if it needs no other row, or else one more than the highest that it needs. */
typedef struct {
    int64_t level_count;
    int64_t first_missing_diagonal; /* zero-based; -1 for none */
    const int32_t *levels;          /* one a row, in back-end memory */
} shard_schedule;

/* Values in the schedule's order, and scratch. The schedule outlives it. */
typedef struct shard_sweep shard_sweep;

typedef struct {
    shard_diag diag;
    bool by_level;      /* the classic algorithm, with a barrier between levels and no polling */
    int64_t systems;    /* the most that one solve takes */
    int64_t value_sets; /* 1 if the systems share their values, or else `systems` */
    int64_t value_stride;
    bool may_repack; /* as for SpMV: without it, every solve reads the values afresh */
} shard_sweep_options;

/* Solves T y = alpha x for each system. x may be y, with equal strides. x_stride 0 shares x.
 * A missing or zero pivot puts NaN in its row of y. */
typedef struct {
    shard_coefficient alpha;
    int64_t systems;
    const void *x;
    void *y;
    int64_t x_stride, y_stride;
} shard_sweep_args;

typedef enum {
    SHARD_FACTOR_ILU0, /* A becomes L below the diagonal, with ones implied on it, and U on and above */
    SHARD_FACTOR_IC0   /* A's lower triangle becomes L, where A is near L L^H; the rest is left alone */
} shard_factor_kind;

typedef struct {
    shard_factor_kind kind;
    shard_csr_view a; /* every diagonal entry is stored; it has no source and is not conjugated */
    void *values;     /* a.values, to be overwritten */
    /* A pivot fails if it is not finite, if its size is at most `tolerance` times that of the diagonal entry that it
     * replaces, or, for IC(0), if it is not positive. The factors are then of no use. */
    double tolerance;
} shard_factor_args;

typedef struct {
    /* Set-up. Reads the pattern only, and keeps the view, whose pattern arrays outlive the schedule. Given `mirror`, a
     * schedule of the other fill and the same size, it may take that one's levels in reverse if they order the rows. */
    shard_status (*analyse)(shard_device *device, const shard_csr_view *a, shard_fill fill,
                            const shard_schedule *mirror, shard_schedule **out);
    /* NULL is harmless. */
    void (*destroy_schedule)(shard_device *device, shard_schedule *schedule);
    /* Set-up. `a` has the schedule's pattern, with the values to use; the sweep keeps the view. */
    shard_status (*prepare)(shard_device *device, const shard_schedule *schedule, const shard_csr_view *a,
                            const shard_sweep_options *options, shard_sweep **out);
    /* The view's value array has new contents. Later solves, and replays of captured ones, use them. */
    shard_status (*refresh)(shard_device *device, shard_sweep *sweep);
    shard_status (*solve)(shard_device *device, shard_sweep *sweep, const shard_sweep_args *args);
    /* Set-up. For each value set, the first zero-based row whose stored diagonal was zero in the latest solve, or -1
     * (always, for a unit diagonal). `rows` is on the host. Call it only after a solve. Between a refresh and the next
     * solve, it gives the new values' row or -1. */
    shard_status (*zero_pivots)(shard_device *device, shard_sweep *sweep, int64_t *rows);
    /* NULL is harmless. */
    void (*destroy_sweep)(shard_device *device, shard_sweep *sweep);
    /* Set-up. `lower` is the schedule of a's lower triangle. `failed_row`, on the host, gets the first zero-based row
     * whose pivot failed, or -1. */
    shard_status (*factor)(shard_device *device, const shard_schedule *lower, const shard_factor_args *args,
                           int64_t *failed_row);
} shard_triangular_kernels;

#endif
