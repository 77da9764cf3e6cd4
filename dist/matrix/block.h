/* A square matrix on the host, and the serial set-up that makes a hard one fit to be factorised. Values of every type
 * are held as double complex. Every output needs freeing, even after a failure. */
#ifndef SHARD_DIST_BLOCK_H
#define SHARD_DIST_BLOCK_H

#include "dist_matrix.h"
#include "kernels/common/any_value.h"

#include <complex.h>

/* CSR with no repeated column. It starts as {0}. */
typedef struct {
    int32_t rows;
    int64_t *offsets;
    int32_t *columns;
    double complex *values;
} shard_block;

/* hypot() is slow, and most values are real. */
static inline double shard_size_of(double complex value) {
    return cimag(value) == 0 ? fabs(creal(value)) : cabs(value);
}

shard_status shard_block_alloc(int32_t rows, int64_t entries, shard_block *out);
void shard_block_free(shard_block *block);

/* The position of `id` among ascending `ids`, or -1. */
int64_t shard_find_id(const int64_t *ids, int64_t count, int64_t id);

/* Keeps the entries of `rows` whose columns are among the ascending `ids`, of which there is one for each row, and
 * numbers the columns by their positions there. NULL stands for 0, 1, 2 and so on. Zeros are left out. */
shard_status shard_block_from_rows(const shard_host_rows *rows, shard_type type, const int64_t *ids, shard_block *out);

/* Moves row row_order[i] to i and, unless that is NULL, column column_order[j] to j. Rows may become unsorted. */
shard_status shard_block_permute(shard_block *a, const int32_t *row_order, const int32_t *column_order);

/* What shard_block_condition() did: the block's row i is the original row origin[i], times row_scale[origin[i]]; and
 * column j was multiplied by column_scale[j]. It starts as {0}. */
typedef struct {
    int32_t *origin;
    double *row_scale, *column_scale;
    bool singular; /* no order of the rows gives a diagonal without zeros */
} shard_conditioning;

/* Equilibrates `a`, and orders its rows so that the product of the diagonal's sizes is the largest possible. It is
 * then scaled so that those sizes are 1, and no entry is larger. */
shard_status shard_block_condition(shard_block *a, shard_conditioning *out);
void shard_conditioning_free(shard_conditioning *conditioning);

/* The maximum-product matching: column j is given row row_of[j], and the logarithms of the scales prove it the best.
 * Rows and columns that cannot be matched are paired in order. The caller provides the arrays. */
shard_status shard_block_match(const shard_block *a, int32_t *row_of, double *row_log, double *column_log,
                               bool *singular);

/* Reverse Cuthill-McKee on the symmetrised pattern, with dense rows last: order[i] is to become number i. The caller
 * provides the array. */
shard_status shard_block_order(const shard_block *a, int32_t *order);

/* Whether a row is so long that it ties together parts of the matrix that are otherwise far apart. */
static inline bool shard_is_dense_row(int64_t length, int64_t rows) {
    return length > 100 && (double)length > 5 * sqrt((double)rows);
}

#endif
