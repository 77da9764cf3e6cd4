/** Incomplete factorisations without fill, ILU(0) and IC(0), of a matrix on one rank. */
#ifndef SHARD_FACTOR_H
#define SHARD_FACTOR_H

#include <shard/dense.h>
#include <shard/matrix.h>

/** Incomplete factors, with the analysis of their two sweeps. */
typedef struct shard_factor shard_factor;

/** Which factorisation to make. */
typedef enum {
    SHARD_ILU0, /**< A is near L U, where L has a unit diagonal. */
    SHARD_IC0   /**< A is near L L^H. Only the lower triangle of A is read. */
} shard_factor_type;

/** For shard_factor_create(). */
typedef struct {
    size_t size; /**< Set by shard_factor_defaults(). */
    shard_factor_type type;
    /** When a pivot fails: true starts again with a larger diagonal, until none does; false reports the row. */
    bool shift;
    char reserved[3];
} shard_factor_options;

/** What shard_factor_describe() gives. */
typedef struct {
    /** Each diagonal entry was moved away from zero by this times its own size, or its row's where that is not
     *  enough. 0 if the factors are those of A itself. */
    double shift;
    int64_t failed_row; /**< The first zero-based row whose pivot failed without a shift, or -1. */
    int64_t entries;    /**< In the factors: those of A that are read, and any diagonal entries that A lacks. */
    int64_t levels;     /**< Of the lower triangle: the length of its longest chain of dependent rows. */
} shard_factor_info;

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_factor_options_init(shard_factor_options *options, size_t size);

/** ILU(0), with shifts. */
static inline shard_factor_options shard_factor_defaults(void) {
    shard_factor_options options;
    shard_factor_options_init(&options, sizeof options);
    return options;
}

/** Analyses and factorises a square matrix of f32, f64, c32 or c64 values, with fewer than 2^31 rows. A diagonal entry
 *  that is not stored counts as a stored zero. The factors are a copy: `a` may change or go. Waits for the stream.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_factor_destroy(). NULL after any failure.
 *  @return SHARD_ERR_SINGULAR, naming the row, if a pivot fails and no shift is allowed or none helps;
 *          SHARD_ERR_PATTERN if a position repeats; shard_matrix_sum_duplicates() cures that. */
SHARD_API shard_status shard_factor_create(shard_matrix *a, const shard_factor_options *options, shard_factor **out);

/** Factorises new values, with no new analysis. Waits for the stream. After SHARD_ERR_SINGULAR the object can be
 *  updated again, but not applied.
 *  @param[in] a The matrix that was analysed, or another with the same format, type and pattern. */
SHARD_API shard_status shard_factor_update(shard_factor *factor, shard_matrix *a);

/** y = (L U)^-1 x, or (L L^H)^-1 x, for one vector. x may be y. Neither allocates nor waits. */
SHARD_API shard_status shard_factor_apply(shard_factor *factor, shard_dense x, shard_dense y);

/** Tells the size of the factors, and how the latest factorisation went. */
SHARD_API shard_status shard_factor_describe(const shard_factor *factor, shard_factor_info *info);

/** NULL is harmless. */
SHARD_API void shard_factor_destroy(shard_factor *factor);

#endif
