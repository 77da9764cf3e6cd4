/* A plain serial oracle, which calls nothing in the library.
 *
 * Every value is held as a double complex, which holds those of all the other types exactly, and every index as a
 * zero-based int64_t. Results come from test_alloc(), so nothing is freed by hand. */
#ifndef SHARD_REFERENCE_H
#define SHARD_REFERENCE_H

#include "test.h"

#include <complex.h>
#include <math.h>

typedef double complex ref_value;

/* CMPLX(), which glibc hides from Clang. Unlike re + im * I, it keeps infinities and signs of zeros apart. */
#define ref_complex(re, im) __builtin_complex((double)(re), (double)(im))

/* Row by row. Rows may be unsorted and may repeat a column, unless a function says otherwise. */
typedef struct {
    int64_t rows, cols, entries;
    int64_t *offsets, *columns;
    ref_value *values;
} ref_matrix;

/* values.c: to and from the library's types. */

bool ref_is_complex(shard_type type);
size_t ref_size(shard_type type);
/* The gap between 1 and the next value; 0 for integers. */
double ref_epsilon(shard_type type);
/* The nearest value of the type, ties to even. A real type drops the imaginary part. */
ref_value ref_round(shard_type type, ref_value value);
/* Without C's rules for complex infinities, and with no imaginary NaN from real operands. */
ref_value ref_multiply(ref_value a, ref_value b);
void *ref_pack(shard_type type, int64_t count, const ref_value *values);
ref_value *ref_unpack(shard_type type, int64_t count, const void *packed);
/* To and from SHARD_I32 or SHARD_I64, adding or removing the base. */
void *ref_pack_ints(shard_type type, int64_t count, const int64_t *ints, int base);
int64_t *ref_unpack_ints(shard_type type, int64_t count, const void *packed, int base);

/* formats.c. All of these keep entries in their order, as far as the result allows. */

/* With cleared arrays. */
ref_matrix ref_new(int64_t rows, int64_t cols, int64_t entries);
ref_matrix ref_from_triplets(int64_t rows, int64_t cols, int64_t entries, const int64_t *row_of,
                             const int64_t *column_of, const ref_value *values);
/* The row of each entry. */
int64_t *ref_row_indices(const ref_matrix *a);
/* op(A), as a copy. The arrays of the transpose are those of A in CSC. */
ref_matrix ref_apply(const ref_matrix *a, shard_op op);
ref_matrix ref_sorted(const ref_matrix *a);
/* Sorted, with repeated columns added up in the order in which they stood, rounding each sum to `type`. */
ref_matrix ref_summed(const ref_matrix *a, shard_type type);
/* `count` rows from `first` on, with their columns as they were: one rank's share. */
ref_matrix ref_rows(const ref_matrix *a, int64_t first, int64_t count);
/* Dense arrays are in row order with no gaps. Repeated columns add up. */
ref_value *ref_to_dense(const ref_matrix *a);
/* Stores every element, zeros too. */
ref_matrix ref_from_dense(int64_t rows, int64_t cols, const ref_value *dense);

/* Sliced ELL. Padding has column -1 and value 0. */
typedef struct {
    int64_t slices, slots;
    int64_t *offsets, *columns;
    ref_value *values;
} ref_sell;

ref_sell ref_to_sell(const ref_matrix *a, int64_t slice_height);

/* operations.c */

int64_t *ref_count_nonzeros(int64_t rows, int64_t cols, const ref_value *dense, shard_direction direction);
ref_matrix ref_prune(const ref_matrix *a, double threshold);
double ref_percentage_threshold(const ref_matrix *a, double percentage);
ref_matrix ref_extract(const ref_matrix *a, shard_fill fill, shard_diag diag);

/* A B before its sums are formed: one entry for each pair that meets, in the order of A's row. See ref_summed(). */
ref_matrix ref_unsummed_product(const ref_matrix *a, const ref_matrix *b);

/* A result that rounding may move: element i by some units of roundoff times scale[i]. */
typedef struct {
    int64_t length;
    ref_value *values;
    double *scale;
} ref_result;

/* alpha A x + beta y. y may be NULL if beta is 0. */
ref_result ref_spmv(const ref_matrix *a, ref_value alpha, const ref_value *x, ref_value beta, const ref_value *y);
/* The values of A B, in sorted rows. */
ref_result ref_product_values(const ref_matrix *a, const ref_matrix *b);
/* x^H y, as a result of length 1. */
ref_result ref_dot(int64_t length, const ref_value *x, const ref_value *y);
/* Solves op(T) y = alpha x. No row repeats a column. A missing or zero pivot gives NaN. The scale suits diagonally
 * dominant matrices. */
ref_result ref_sptrsv(const ref_matrix *a, shard_op op, shard_fill fill, shard_diag diag, ref_value alpha,
                      const ref_value *x);
/* The first row whose diagonal is missing or, if `or_zero`, is zero; -1 for none. */
int64_t ref_first_singular_row(const ref_matrix *a, bool or_zero);
/* For each row of op(T): 0 if it needs no other row, or else one more than the highest level that it needs. */
int64_t *ref_levels(const ref_matrix *a, shard_op op, shard_fill fill);

/* generate.c. Patterns are sorted, repeat no column, and have zeros for values until one of ref_set_*() is called. */

/* Rows of 0 to 2 * per_row entries, anywhere. */
ref_matrix ref_random(int64_t rows, int64_t cols, int64_t per_row, test_random *random);
/* The same, but square and within `reach` of the diagonal. */
ref_matrix ref_banded(int64_t rows, int64_t reach, int64_t per_row, test_random *random);
/* Most rows short and a few long, with the chance of a length over k near 1/k. */
ref_matrix ref_power_law(int64_t rows, int64_t cols, test_random *random);
/* 7 or 27 points on a box of grid points; with nz = 1 they become 5 and 9. */
ref_matrix ref_stencil(int64_t nx, int64_t ny, int64_t nz, int points);
/* The diagonals from `lowest` to `highest`, where 0 is the main one. */
ref_matrix ref_diagonals(int64_t rows, int64_t lowest, int64_t highest);
/* Each entry of A made into a dense block. */
ref_matrix ref_blocks(const ref_matrix *a, int64_t block);
ref_matrix ref_oblong_blocks(const ref_matrix *a, int64_t height, int64_t width);
/* A with `count` full rows, evenly spread from the first to the last. */
ref_matrix ref_with_full_rows(const ref_matrix *a, int64_t count);
/* The positions of both. */
ref_matrix ref_union(const ref_matrix *a, const ref_matrix *b);
/* A square A with every diagonal entry. */
ref_matrix ref_with_diagonal(const ref_matrix *a);
/* A, values included, with each row in random order and with about `repeat_percentage` of its entries given twice. */
ref_matrix ref_shuffled(const ref_matrix *a, int repeat_percentage, test_random *random);

/* Each part in [-1, 1], or an integer in [-128, 127]. */
ref_value *ref_random_values(shard_type type, int64_t count, test_random *random);
void ref_set_random(ref_matrix *a, shard_type type, test_random *random);
/* Diagonal in [4, 8], and the rest so small that both triangles are dominant even with a unit diagonal. */
void ref_set_dominant(ref_matrix *a, shard_type type, test_random *random);
/* Each part an odd number of halves in [-4, 4], so that sums of products are exact in any order and no term is zero. */
void ref_set_halves(ref_matrix *a, shard_type type, test_random *random);
void ref_set_constant(ref_matrix *a, shard_type type, ref_value diagonal, ref_value others);

/* compare.c: expectations on host arrays, which report the first difference. */

bool ref_expect_ints(const char *file, int line, const char *name, int64_t count, const int64_t *got,
                     const int64_t *want);
bool ref_expect_values(const char *file, int line, const char *name, int64_t count, const ref_value *got,
                       const ref_value *want);
bool ref_expect_matrix(const char *file, int line, const char *name, const ref_matrix *got, const ref_matrix *want);
bool ref_expect_result(const char *file, int line, const char *name, shard_type type, const ref_value *got,
                       const ref_result *want);

#define EXPECT_INTS(name, count, got, want) ref_expect_ints(__FILE__, __LINE__, name, count, got, want)
/* Exactly, signs of zeros included; any NaN matches any other. */
#define EXPECT_VALUES(name, count, got, want) ref_expect_values(__FILE__, __LINE__, name, count, got, want)
#define EXPECT_MATRIX(name, got, want) ref_expect_matrix(__FILE__, __LINE__, name, got, want)
/* Within the rounding of a result of `type`. A 16-bit one must have been summed in f32 and rounded once. */
#define EXPECT_RESULT(name, type, got, want) ref_expect_result(__FILE__, __LINE__, name, type, got, want)

#endif
