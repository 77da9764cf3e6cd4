/* y = alpha * A * x + beta * y. Part of kernels.h.
 *
 * beta = 0 overwrites y unread. alpha = 0 only scales y, and with beta = 1 leaves its bits alone, wherever the scalars
 * live. Stored zeros multiply x; padding never does. Rows may be unsorted and may repeat a column. */
#ifndef SHARD_TABLE_SPMV_H
#define SHARD_TABLE_SPMV_H

/* A back end's analysis of one matrix, with its scratch. It keeps the view, whose arrays outlive it. */
typedef struct shard_spmv_analysis shard_spmv_analysis;

typedef struct {
    shard_coefficient alpha, beta;
    const void *x;
    void *y;
    /* If `dot` is not NULL, the same pass forms dot_with^H y from the new y. Only when y has a value type. */
    const void *dot_with;
    shard_scalar *dot;
    bool add_to_dot; /* instead of overwriting it */
    /* For a step of a smoother, in the same pass: y = start + weights (alpha A x + beta b), row by row. Each may be
     * NULL: for zeros, for ones, and for y itself. Only with one value type throughout, no dot product, and an
     * alpha that is not 0. */
    const void *start, *weights, *b;
} shard_spmv_args;

SHARD_INLINE bool shard_spmv_relaxes(const shard_spmv_args *args) { return args->b || args->weights || args->start; }

/* What an analysis may keep. A copy of the values needs them to change only just before refresh(). */
typedef enum {
    SHARD_REPACK_NOTHING, /* every product reads the values afresh */
    SHARD_REPACK_FOR_SPEED,
    SHARD_REPACK_FOR_MEMORY /* no copy of a large matrix's values, unless it is much quicker */
} shard_repacking;

typedef struct {
    /* Set-up. */
    shard_status (*analyse)(shard_device *device, const shard_csr_view *a, shard_product product,
                            shard_repacking repacking, shard_spmv_analysis **out);
    /* Set-up. The view's value array has new contents. Later products, and replays of captured ones, use them, even
     * if this fails. */
    shard_status (*refresh)(shard_device *device, shard_spmv_analysis *analysis);
    shard_status (*multiply)(shard_device *device, shard_spmv_analysis *analysis, const shard_spmv_args *args);
    /* NULL is harmless. */
    void (*destroy)(shard_device *device, shard_spmv_analysis *analysis);
    /* Straight from sliced-ELL arrays. It forms no dot product. */
    shard_status (*multiply_sell)(shard_device *device, const shard_sell_view *a, shard_product product,
                                  const shard_spmv_args *args);
    /* With the transpose of a view that has no source, by adding each row to y in turn, on one thread. It forms no dot
     * product, and y has at least 32 bits. NULL in a back end that cannot do so in a fixed order. */
    shard_status (*multiply_transposed)(shard_device *device, const shard_csr_view *a, shard_product product,
                                        const shard_spmv_args *args);
    /* Adds row i of weights (alpha A x) to row targets[i] of y, and forms the dot product with what it adds. All but x
     * are indexed by target, and the vectors have one value type. It is not `done` if the matrix is large enough to do
     * better by multiply(). NULL in a back end where further launches cost nothing. */
    shard_status (*add_to_targets)(shard_device *device, shard_spmv_analysis *analysis, const int32_t *targets,
                                   const shard_spmv_args *args, bool *done);
} shard_spmv_kernels;

#endif
