/** A sparse matrix whose rows are split among ranks. <shard/dist.h> has the rules for all calls. */
#ifndef SHARD_DIST_MATRIX_H
#define SHARD_DIST_MATRIX_H

#include <shard/dist_comm.h>

/** It owns a copy of its entries, with each row sorted and no position repeated. Stored zeros are kept. */
typedef struct shard_dist_matrix shard_dist_matrix;

/** A rank's rows in CSR form, with global columns in any order. Entries that repeat a position are summed. */
typedef struct {
    shard_type offset_type, index_type; /**< SHARD_I32 or SHARD_I64. */
    shard_type value_type;              /**< f32, f64, c32 or c64; the same on all ranks. */
    int base;                           /**< 0 or 1. It is the first offset, and the number of the first column. */
    shard_memory memory;                /**< Where all three arrays are. */
    const void *offsets;                /**< One more than the rank has rows; may be NULL if it has none. */
    const void *columns, *values;
} shard_dist_csr;

/** Entries anywhere in the matrix, by global row and column. Those of one position are summed, in the order of their
 *  ranks and then of their places in the arrays. */
typedef struct {
    int64_t count;
    shard_type index_type; /**< SHARD_I32 or SHARD_I64. */
    shard_type value_type; /**< f32, f64, c32 or c64; the same on all ranks. */
    int base;              /**< 0 or 1. */
    shard_memory memory;   /**< Where all three arrays are. */
    const void *rows, *columns, *values;
} shard_dist_triplets;

/** What shard_dist_matrix_describe() gives. */
typedef struct {
    shard_layout *row_layout;    /**< The split of y in y = A x. Lives as long as the matrix. */
    shard_layout *column_layout; /**< The split of x. Likewise. */
    shard_type type;
    int64_t rows, cols, entries; /**< Over all ranks. */
    int64_t first_row, local_rows, local_cols, local_entries;
    int64_t ghosts; /**< The elements of x that this rank needs from others. */
    int neighbours; /**< The ranks that hold them. */
} shard_dist_matrix_info;

/** What the values of a matrix say about it; the same on every rank. Positions are global and zero-based. */
typedef struct {
    bool symmetric, hermitian;      /**< To the tolerance below. False unless all values are finite. */
    bool positive_diagonal;         /**< Every diagonal entry is stored, real and above zero. */
    bool negative_diagonal;         /**< Likewise, below zero. */
    bool lower, upper;              /**< No nonzero value lies above, or below, the diagonal. */
    bool finite;                    /**< No value is infinite or NaN. */
    int64_t first_missing_diagonal; /**< The first row that stores no diagonal entry, or -1. */
    int64_t first_zero_diagonal;    /**< The first whose diagonal entry is missing or zero, or -1. */
} shard_dist_properties;

/** Makes a matrix from each rank's own rows. Collective; waits for the stream.
 *  @param[in]  columns The split of x in y = A x; NULL for a square matrix with x split as the rows are.
 *  @param[out] out     Release with shard_dist_matrix_destroy(). NULL after any failure.
 *  @return SHARD_ERR_PATTERN, naming the row, if offsets or columns are malformed. */
SHARD_API shard_status shard_dist_matrix_from_csr(shard_layout *rows, shard_layout *columns, const shard_dist_csr *csr,
                                                  shard_dist_matrix **out);

/** The same from triplets, which go to the ranks that own their rows. */
SHARD_API shard_status shard_dist_matrix_from_triplets(shard_layout *rows, shard_layout *columns,
                                                       const shard_dist_triplets *triplets, shard_dist_matrix **out);

/** Replaces the values, and repeats no analysis. Products, triangular solves and solvers all see the new ones.
 *  Collective. Values in back-end memory stay there, but for off-rank triplets on the staged halo path.
 *  @param[in] values Of the matrix's type, in the order of the CSR or triplet arrays that it was made from. For a
 *                    matrix made in any other way, in the order of shard_dist_matrix_get_csr(). */
SHARD_API shard_status shard_dist_matrix_set_values(shard_dist_matrix *a, shard_memory memory, const void *values);

/** Copies this rank's rows to the host, sorted, zero-based and with global columns. Local; waits for the stream.
 *  @param[out] offsets local_rows + 1 of them.
 *  @param[out] columns,values local_entries of each. */
SHARD_API shard_status shard_dist_matrix_get_csr(const shard_dist_matrix *a, int64_t *offsets, int64_t *columns,
                                                 void *values);

/** Copies a matrix with its values in another type, such as f32 for a faster product with f64 vectors. Complex values
 *  cannot become real. The copy takes new values from the same kind of arrays as `a`, in its own type. Collective. */
SHARD_API shard_status shard_dist_matrix_convert(const shard_dist_matrix *a, shard_type type, shard_dist_matrix **out);

/** Local. */
SHARD_API shard_status shard_dist_matrix_describe(const shard_dist_matrix *a, shard_dist_matrix_info *info);

/** Looks at the values as the solver does, on the back end, and keeps the findings until the values change.
 *  Collective; waits for the stream. Rows are copied to the host only to find a zero on the diagonal, or if the rows
 *  and columns are split differently.
 *
 *  Symmetry is judged by two products. With each row and column divided by the root of the row's largest modulus, a
 *  fixed pseudo-random x and y = A x, the matrix is Hermitian if x^H A y differs from y^H y by at most 1e-11 of it, or
 *  2e-6 in single precision. That is a tolerance on the whole matrix: a few entries of a large one may differ from
 *  their mirror images by more. */
SHARD_API shard_status shard_dist_matrix_properties(shard_dist_matrix *a, shard_dist_properties *properties);

/** Collective. NULL is harmless. */
SHARD_API void shard_dist_matrix_destroy(shard_dist_matrix *a);

#endif
