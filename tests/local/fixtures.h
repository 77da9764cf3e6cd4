/* Moves reference data into and out of the library, in any storage. All of it lasts until test_release(). */
#ifndef SHARD_TEST_FIXTURES_H
#define SHARD_TEST_FIXTURES_H

#include "reference.h"

enum { VALUE_TYPES = SHARD_C64 + 1, FORMATS = SHARD_SELL + 1, OPS = SHARD_OP_CONJUGATE_TRANSPOSE + 1 };

typedef enum { I32_I32, I64_I32, I64_I64, INDEX_PAIRS } index_pair;

/* How a matrix is handed to the library. The defaults are borrowed f32 CSR with i32 indices and base 0. */
typedef struct {
    shard_type type;
    shard_format format;
    index_pair indices;
    int base;
    int64_t slice_height;
    bool owned;
} storage;

shard_type offset_type_of(index_pair indices);
shard_type index_type_of(index_pair indices);
/* Any index pair, base, slice height and ownership. */
storage random_storage(shard_type type, shard_format format, test_random *random);
/* Valid until the next call. */
const char *storage_name(storage how);

/* In host memory. Sliced-ELL padding holds values that spoil any sum which uses them. */
shard_sparse host_arrays(const ref_matrix *a, storage how);
shard_sparse upload_arrays(const test_env *env, shard_sparse host);

typedef struct {
    shard_matrix *handle;
    storage how;
} placed_matrix;

placed_matrix place_arrays(const test_env *env, shard_sparse host, storage how);
placed_matrix place(const test_env *env, const ref_matrix *a, storage how);
/* In place if the matrix is borrowed, and through the API if it is owned. */
void change_packed_values(const test_env *env, const placed_matrix *matrix, const void *values, size_t bytes);
void change_values(const test_env *env, const placed_matrix *matrix, const ref_matrix *a);

/* Each destroys its object at test_release(), and returns it. */
shard_matrix *keep_matrix(shard_matrix *matrix);
shard_filter *keep_filter(shard_filter *filter);
shard_spmv_plan *keep_spmv_plan(shard_spmv_plan *plan);
shard_sptrsv_plan *keep_sptrsv_plan(shard_sptrsv_plan *plan);

shard_sparse arrays_of(const shard_matrix *matrix);
/* Expects the matrix to have exactly the arrays that `want` has in this storage, with padding of -1 and 0. */
void expect_stored(const test_env *env, const shard_matrix *got, const ref_matrix *want, storage how);

/* A vector that calls may write to; NULL values leave it poisoned. */
shard_dense new_vector(const test_env *env, shard_type type, int64_t length, const ref_value *values);
ref_value *read_values(const test_env *env, shard_type type, int64_t count, const void *values);
ref_value *read_vector(const test_env *env, shard_dense vector);
int64_t *read_ints(const test_env *env, shard_dense vector, int base);
bool vector_untouched(const test_env *env, shard_dense vector);

/* From elements in row order. The `gap` elements after each row or column are NaN. */
shard_dense new_dense(const test_env *env, shard_type type, shard_dense_order order, int64_t rows, int64_t cols,
                      int64_t gap, const ref_value *elements);

/* Sets the pointer mode, which the three functions after it follow. */
void use_pointer_mode(const test_env *env, shard_memory mode);
const void *scalar_argument(const test_env *env, shard_type type, ref_value value);
/* Poisoned. */
void *scalar_result(const test_env *env, size_t bytes);
const void *read_scalars(const test_env *env, const void *result, size_t bytes);

/* `count` NaNs of f32, f64, c32 or c64, packed, that run through payloads and signs, all bits set among them. */
void *packed_nans(shard_type type, int64_t count);

/* Random values of which `percentage` are NaN, infinite, denormal, huge, or a zero of either sign, in either part. */
ref_value *awkward_values(shard_type type, int64_t count, int percentage, test_random *random);

size_t bytes_in_use(const test_env *env);

/* The matrix of the worked examples:    2   .  -0.5  .
 *                                       1   4   .    0.25
 *                                       .   .  -1    .
 *                                       3  -2   0.5  5      */
ref_matrix example_matrix(void);

/* Square patterns, among them one for each encoding and schedule that a back end may choose. */
typedef struct {
    const char *name;
    ref_matrix (*make)(const test_env *env, test_random *random);
} named_pattern;

enum { ZOO_SIZE = 14, BIG_ZOO_SIZE = 4 };
extern const named_pattern zoo[ZOO_SIZE];
/* Large enough for threads to share one solve, and for each thread of a GPU to take several rows. */
extern const named_pattern big_zoo[BIG_ZOO_SIZE];

#endif
