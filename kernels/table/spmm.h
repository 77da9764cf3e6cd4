/* Several vectors at once: their product with a matrix, which is then read only once, and their copies. Part of
 * kernels.h. Vectors are *interleaved* if their elements for one row lie side by side, in `lanes`. */
#ifndef SHARD_TABLE_SPMM_H
#define SHARD_TABLE_SPMM_H

enum { SHARD_FEWEST_LANES = 4, SHARD_MOST_LANES = 16, SHARD_LANE_ALIGNMENT = 16 /* bytes */ };

SHARD_INLINE int shard_lanes_for(int vectors) { return vectors <= 4 ? 4 : vectors <= 8 ? 8 : 16; }

/* Element i of vector j is at[j][i * stride]. */
typedef struct {
    void *at[SHARD_MOST_LANES];
    int64_t stride;
    bool interleaved; /* each at[j] is one element after the last, all lanes may be used, and each row's are aligned */
} shard_vector_set;

/* y = alpha A x + beta y for `count` vectors, with the scalars as for SpMV. A, x and y have one value type. */
typedef struct {
    shard_coefficient alpha, beta;
    int count;
    shard_vector_set x, y; /* x is interleaved */
    /* As in shard_spmv_args, for an interleaved y. `start` and `b` are laid out as it is; a row has one weight. */
    const void *start, *weights, *b;
    const int32_t *targets; /* unless it is NULL, row i of A is row targets[i] of all but x */
} shard_spmm_args;

/* to[j][i] = factor weights[i] from[j][index[i]]. The weights, of the type of `to`, and the index may be NULL. The
 * spare lanes of an interleaved `to` get those of `from`, or zeros. Both types are real, or both complex. */
typedef struct {
    int64_t rows;
    int count;
    shard_type from_type, to_type;
    shard_vector_set from, to;
    double factor;
    const void *weights;
    shard_ints index;
} shard_move_args;

typedef struct {
    shard_status (*multiply)(shard_device *device, const shard_csr_view *a, const shard_spmm_args *args);
    shard_status (*move)(shard_device *device, const shard_move_args *args);
} shard_spmm_kernels;

#endif
