/** Sparse matrices on one rank. Every matrix has a valid pattern: it is checked when the matrix is made.
 *  Indices may be in any order within a row, and may repeat; a repeated position holds the sum of its entries. */
#ifndef SHARD_MATRIX_H
#define SHARD_MATRIX_H

#include <shard/context.h>
#include <shard/dense.h>

/** A sparse matrix in back-end memory, which owns its arrays or borrows the caller's. */
typedef struct shard_matrix shard_matrix;

/** How the arrays of a shard_sparse hold its entries. */
typedef enum {
    SHARD_CSR, /**< rows + 1 offsets; `indices` are columns. */
    SHARD_CSC, /**< cols + 1 offsets; `indices` are rows. */
    SHARD_COO, /**< No offsets; `coo_rows` are rows and `indices` are columns. */
    /** Sliced ELL: ceil(rows / slice_height) + 1 offsets; `indices` are columns. Entry k of row i is at
     *  offsets[i / slice_height] - base + k * slice_height + i % slice_height. A slot whose column is below the base,
     *  or whose row is past the last, is padding, and its value is never used. */
    SHARD_SELL
} shard_format;

/** A sparse matrix as plain arrays. An array with no elements, or that the format does not use, may be NULL. */
typedef struct {
    shard_format format;
    int64_t rows, cols;
    int64_t entries; /**< The length of `indices` and `values`, padding included. */
    shard_type type; /**< Of the values; f16, bf16 and i8 are for SpMV and for calls that only move values. */
    /** (i32, i32), (i64, i32) or (i64, i64). COO uses `index_type` alone, for both of its arrays. */
    shard_type offset_type, index_type;
    int base; /**< 0 or 1, for offsets and indices alike. */
    const void *offsets, *coo_rows, *indices, *values;
    int64_t slice_height; /**< Sliced ELL only; 1 or more. */
    /** Matrix k of a batch has the same pattern, and its values at values + k * batch_stride elements.
     *  Only the triangular solve takes a count above 1. */
    int64_t batch_count, batch_stride;
} shard_sparse;

/** Describes one matrix with i32 offsets and indices and base 0; change the fields that differ.
 *  @param[in] outer The offsets, or for COO the row indices. */
SHARD_API shard_sparse shard_sparse_of(shard_format format, shard_type type, int64_t rows, int64_t cols,
                                       int64_t entries, const void *outer, const void *indices, const void *values)
    SHARD_UNREAD(6) SHARD_UNREAD(7) SHARD_UNREAD(8);

/** What shard_sparse_validate() finds. A "row" is a column in CSC, and counts from the base; -1 is none. */
typedef struct {
    /** The first row with a malformed offset, or else the first with an index out of range. In sliced ELL, a bad
     *  offset is charged to its slice's first row. In COO this is the position of the first bad entry instead. */
    int64_t first_bad_row;
    /** Indices never decrease within a row, nor do COO's rows. False for a malformed pattern and for sliced ELL. */
    bool sorted;
    bool strictly_sorted; /**< Sorted, and no position repeats. */
} shard_pattern_report;

/** Checks a pattern in back-end memory, without reading values or anything outside the arrays. Waits for the stream.
 *  @param[out] report On the host; may be NULL. Written when the result is SHARD_OK or SHARD_ERR_PATTERN.
 *  @return SHARD_ERR_PATTERN, with a message that names the first bad row and its fault. */
SHARD_API shard_status shard_sparse_validate(shard_context *context, const shard_sparse *arrays,
                                             shard_pattern_report *report);

/** Makes a view of the caller's arrays in back-end memory, which must outlive it and its plans. Every call reads the
 *  values afresh, so they may change in place at any time; the pattern may not. Waits for the stream.
 *  @param[out] out Release with shard_matrix_destroy(). NULL after any failure.
 *  @return SHARD_ERR_PATTERN as shard_sparse_validate() does; SHARD_ERR_SIZE if a size does not fit its type. */
SHARD_API shard_status shard_matrix_borrow(shard_context *context, const shard_sparse *arrays, shard_matrix **out);

/** Makes a matrix that owns a copy of the arrays. Its plans may repack the values, so it is the faster kind.
 *  Waits for the stream, and fails as shard_matrix_borrow() does.
 *  @param[in] where Where the arrays are. */
SHARD_API shard_status shard_matrix_create(shard_context *context, const shard_sparse *arrays, shard_memory where,
                                           shard_matrix **out);

/** Replaces an owned matrix's values, laid out as shard_matrix_describe() says. Its plans, and graphs captured from
 *  them, use the new values from then on. May wait for the stream.
 *  @return SHARD_ERR_ARGUMENT for a borrowed matrix, whose values are changed in place. */
SHARD_API shard_status shard_matrix_set_values(shard_matrix *matrix, shard_memory where, const void *values);

/** Gives a matrix's sizes, types and arrays. The arrays are in back-end memory, and an owned matrix's are read-only. */
SHARD_API shard_status shard_matrix_describe(const shard_matrix *matrix, shard_sparse *arrays);

/** Releases a matrix; it lives on until its last plan is destroyed. NULL is harmless. */
SHARD_API void shard_matrix_destroy(shard_matrix *matrix);

#endif
