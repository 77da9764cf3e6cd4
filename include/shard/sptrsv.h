/** The triangular solve op(T) * y = alpha * x, where T is one triangle of a square f32, f64, c32 or c64 matrix in any
 *  format. Entries of the other triangle are ignored, so one matrix can hold both LU factors. */
#ifndef SHARD_SPTRSV_H
#define SHARD_SPTRSV_H

#include <shard/dense.h>
#include <shard/matrix.h>

/** The analysis of one triangle, and the workspace for solving with it. */
typedef struct shard_sptrsv_plan shard_sptrsv_plan;

/** How the rows of a solve wait for those that they need. */
typedef enum {
    SHARD_SPTRSV_DEFAULT, /**< The fastest that the back end has. */
    SHARD_SPTRSV_BY_LEVEL /**< The classic algorithm, with a barrier between levels and no polling. */
} shard_sptrsv_algorithm;

/** A pivot is usable, is not stored, or is a stored zero. */
typedef enum { SHARD_SINGULARITY_NONE, SHARD_SINGULARITY_STRUCTURAL, SHARD_SINGULARITY_ZERO } shard_singularity;

/** For shard_sptrsv_plan_create(). */
typedef struct {
    size_t size; /**< Set by shard_sptrsv_defaults(). */
    shard_op op;
    shard_fill fill; /**< The triangle, taken before `op`; the lower one by default. */
    shard_diag diag; /**< With SHARD_UNIT, stored diagonal entries are ignored. */
    shard_sptrsv_algorithm algorithm;
    shard_type scalar_type; /**< Of alpha; by default the matrix's. The choices are as for SpMV. */
    /** How many right-hand sides to solve at a time when they share the matrix; 1 by default. A solve may have more. */
    int64_t right_hand_sides;
    bool share_analysis; /**< With the matrix's other plans for the same op and triangle; true by default. */
    char reserved[7];
} shard_sptrsv_options;

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_sptrsv_options_init(shard_sptrsv_options *options, size_t size);

/** The default options, to be changed and passed to shard_sptrsv_plan_create(). */
static inline shard_sptrsv_options shard_sptrsv_defaults(void) {
    shard_sptrsv_options options;
    shard_sptrsv_options_init(&options, sizeof options);
    return options;
}

/** Analyses a triangle. The plan always uses the matrix's present values. Waits for the stream.
 *  @param[in]  a       Has fewer than 2^31 rows. Its indices need not be sorted.
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_sptrsv_plan_destroy(). NULL after any failure but SHARD_ERR_SINGULAR.
 *  @return SHARD_ERR_SINGULAR if a non-unit diagonal entry is not stored, with a plan that can be queried and run.
 *          SHARD_ERR_PATTERN if a position repeats; shard_matrix_sum_duplicates() cures that. */
SHARD_API shard_status shard_sptrsv_plan_create(shard_matrix *a, const shard_sptrsv_options *options,
                                                shard_sptrsv_plan **out);

/** Queues a solve for each vector of y. It neither allocates nor waits, and can be captured in a graph.
 *  A missing or zero pivot puts NaN in its row of y and in the rows that depend on it, and the solve succeeds.
 *  @param[in]  alpha Of the plan's scalar type, where the pointer mode says.
 *  @param[in]  x     One vector, which all systems share, or as many as y has. The same goes for the matrix's batch.
 *  @param[out] y     Either x itself, with the same count and stride, or apart from it.
 *  @return SHARD_ERR_SIZE for a wrong length, count or stride; SHARD_ERR_ARGUMENT for any other overlap. */
SHARD_API shard_status shard_sptrsv(shard_sptrsv_plan *plan, const void *alpha, shard_dense x, shard_dense y);

/** Finds each system's smallest row, counted from the matrix's base, whose pivot is missing, or was zero in the latest
 *  solve, a replayed one included. New values' zeros are sure to show only after a solve. A unit diagonal has none.
 *  Waits for the stream.
 *  @param[in]  count     The length of each output: the matrix's batch count, or any if that is 1.
 *  @param[out] positions -1 for none. Where the pointer mode says; may be NULL.
 *  @param[out] kinds     The fault at each position. Where the pointer mode says; may be NULL. */
SHARD_API shard_status shard_sptrsv_singularity(shard_sptrsv_plan *plan, int64_t count, int64_t *positions,
                                                shard_singularity *kinds);

/** Gives the level schedule. A row of op(T) has level 0 if it needs no other row, or else one more than the highest
 *  that it needs; so the rows of one level can be solved at once.
 *  @param[out] level_count On the host.
 *  @param[out] levels      Set to the plan's array of one level a row, in back-end memory; may be NULL. */
SHARD_API shard_status shard_sptrsv_levels(const shard_sptrsv_plan *plan, int64_t *level_count, const int32_t **levels);

/** NULL is harmless. */
SHARD_API void shard_sptrsv_plan_destroy(shard_sptrsv_plan *plan);

#endif
