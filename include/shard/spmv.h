/** The product y = alpha * op(A) * x + beta * y, for A in any format.
 *
 *  | A                  | x    | y           | computed in |
 *  | ------------------ | ---- | ----------- | ----------- |
 *  | f32, f64, c32, c64 | as A | as A        | as A        |
 *  | i8                 | i8   | i32 or f32  | as y        |
 *  | f16, bf16          | as A | as A or f32 | f32         |
 *  | f32                | f64  | f64         | f64         |
 *  | f32                | c32  | c32         | c32         |
 *  | f64, c32           | c64  | c64         | c64         |
 */
#ifndef SHARD_SPMV_H
#define SHARD_SPMV_H

#include <shard/dense.h>
#include <shard/matrix.h>

/** The analysis of a matrix for one kind of product. */
typedef struct shard_spmv_plan shard_spmv_plan;

/** For shard_spmv_plan_create(). */
typedef struct {
    size_t size; /**< Set by shard_spmv_defaults(). */
    shard_op op;
    shard_type x_type; /**< By default A's. */
    shard_type y_type; /**< By default x's, or i32 for i8. */
    /** Of alpha and beta; by default the compute type. Also i32, f32, f64 or, for complex products, c32 or c64. */
    shard_type scalar_type;
    /** On a GPU, the plan of a large, irregular, owned matrix keeps no copy of its values, and may be a little slower.
     */
    bool save_memory;
    char reserved[7];
} shard_spmv_options;

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_spmv_options_init(shard_spmv_options *options, size_t size);

/** The default options, to be changed and passed to shard_spmv_plan_create(). */
static inline shard_spmv_options shard_spmv_defaults(void) {
    shard_spmv_options options;
    shard_spmv_options_init(&options, sizeof options);
    return options;
}

/** Analyses a matrix for products. The plan always uses the matrix's present values. Waits for the stream.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_spmv_plan_destroy(). NULL after any failure.
 *  @return SHARD_ERR_UNSUPPORTED for types outside the table, or a batch. */
SHARD_API shard_status shard_spmv_plan_create(shard_matrix *a, const shard_spmv_options *options,
                                              shard_spmv_plan **out);

/** Queues one product, which repeats bit for bit. It neither allocates nor waits, and can be captured in a graph.
 *  beta = 0 overwrites y unread. alpha = 0 only scales y. Stored zeros multiply x.
 *  @param[in]     alpha, beta Of the plan's scalar type, where the pointer mode says.
 *  @param[in,out] y           Must not overlap x.
 *  @return SHARD_ERR_SIZE for a wrong length; SHARD_ERR_UNSUPPORTED for types other than the plan's, or a batch. */
SHARD_API shard_status shard_spmv(shard_spmv_plan *plan, const void *alpha, shard_dense x, const void *beta,
                                  shard_dense y);

/** The same for all the columns of dense matrices, 16 of which share each pass over A. A, x and y have one type, which
 * is f32, f64, c32 or c64, and x and y may each be in either order. The first call with a shape may allocate and wait.
 *  A row-major x with 4, 8 or a multiple of 16 columns is the fastest, since it is not copied. */
SHARD_API shard_status shard_spmm(shard_spmv_plan *plan, const void *alpha, shard_dense x, const void *beta,
                                  shard_dense y);

/** NULL is harmless. */
SHARD_API void shard_spmv_plan_destroy(shard_spmv_plan *plan);

#endif
