/* Argument checks that several public functions share. `caller` is the function and `name` its argument. */
#ifndef SHARD_SRC_CHECKS_H
#define SHARD_SRC_CHECKS_H

#include "kernels/common/layouts.h"
#include "matrix.h"

/* The most rows, columns or entries: far past any memory, yet counts of bytes do not overflow. */
#define SHARD_MAX_SIZE (INT64_MAX / 32)

/* An array of `count` elements: not NULL unless it is empty, and aligned as a GPU needs. With a NULL context it is on
 * the host. */
shard_status shard_check_array(const char *caller, const char *name, const shard_context *context, const void *array,
                               int64_t count, shard_type type);

/* The elements that `count` runs of `length`, `stride` apart, reach over. False if no memory could hold them. */
bool shard_find_span(int64_t length, int64_t count, int64_t stride, shard_type type, int64_t *span);

shard_status shard_check_value_type(const char *caller, const char *name, shard_type type);

/* i32 or i64, and able to hold `largest`. */
shard_status shard_check_index_type(const char *caller, const char *name, shard_type type, int64_t largest);

/* A dense matrix of any type. */
shard_status shard_check_any_dense(const char *caller, const char *name, const shard_context *context,
                                   const shard_dense *a);

/* A dense matrix of one of the four value types. */
shard_status shard_check_dense(const char *caller, const char *name, const shard_context *context,
                               const shard_dense *a);

/* Any number of vectors of this type and length. */
shard_status shard_check_vectors(const char *caller, const char *name, const shard_context *context,
                                 const shard_dense *x, shard_type type, int64_t length);

/* One vector of this type and length. */
shard_status shard_check_vector(const char *caller, const char *name, const shard_context *context,
                                const shard_dense *x, shard_type type, int64_t length);

/* One vector of i32 or i64 that has this length and can hold `largest`. */
shard_status shard_check_ints(const char *caller, const char *name, const shard_context *context, const shard_dense *x,
                              int64_t length, int64_t largest);

/* A matrix that is not NULL and not a batch. Inline, so that static analysis sees the first. */
static inline shard_status shard_check_single(const char *caller, const shard_matrix *a) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, a, a != NULL, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, a, a->arrays.batch_count == 1,
                     "is a batch, which only the triangular solve takes");
    return SHARD_OK;
}

/* The arguments 'a' and 'b' of a matrix product have one type, and sizes that match. */
shard_status shard_check_factors(const char *caller, shard_type a_type, int64_t a_cols, shard_type b_type,
                                 int64_t b_rows);

shard_status shard_check_threshold(const char *caller, double threshold);
shard_status shard_check_percentage(const char *caller, double percentage);

/* Resolves SHARD_TYPE_AUTO to `automatic`, and refuses a value that is no type. */
shard_status shard_take_type(const char *caller, const char *name, shard_type automatic, shard_type *type);

/* Resolves SHARD_TYPE_AUTO to `compute`, and refuses a type that cannot be converted to it. */
shard_status shard_take_scalar_type(const char *caller, shard_type compute, shard_type *scalar_type);

/* A caller's scalar, of a type that shard_take_scalar_type() accepts, where the pointer mode says. */
shard_coefficient shard_take_scalar(const shard_context *context, const void *scalar, shard_type type);

/* Whether two checked batches of vectors have a byte in common. */
bool shard_vectors_overlap(const shard_dense *x, const shard_dense *y);

/* validate.c: the checks that arrays pass on their way to becoming a matrix. */

/* Everything but the contents of the arrays. */
shard_status shard_check_sparse(const char *caller, const shard_context *context, const shard_sparse *arrays,
                                shard_memory where, bool with_values);

/* The contents of checked arrays in back-end memory. `first_bad_row` is as in shard_pattern_report. Waits. */
shard_status shard_check_pattern(const char *caller, shard_device *device, const shard_sparse *a, shard_order *order,
                                 int64_t *first_bad_row);

#endif
