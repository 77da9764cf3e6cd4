/* Checking results on the host. */
#ifndef BENCH_CHECKS_H
#define BENCH_CHECKS_H

#include "csr.h"
#include "vector.h"

/* Parts uniform in [-1, 1). A narrow type has steps of 1/64, or for i8 that many times the range. */
bench_vector bench_random_vector(shard_type type, int64_t length);

/* A new vector, A x. */
bench_vector bench_multiply(const bench_csr *a, bench_vector x);

/* Whether every element of y is within rounding of A x. This checks a solve too, with the roles swapped. */
bool bench_is_product(const bench_csr *a, bench_vector x, bench_vector y);

/* Whether y is near A A x. */
bool bench_is_square_product(const bench_csr *a, bench_vector x, bench_vector y);

/* ILU(0), as one matrix. `a` has a diagonal. */
bench_csr bench_ilu0(const bench_csr *a);

/* Whether y is near L U x. */
bool bench_is_factor_product(const bench_csr *factors, bench_vector x, bench_vector y);

/* Whether x could be an iterate of CG from zero: it lowers the energy, and is orthogonal to its residual. Also gives
 * |b - A x| / |b|. */
bool bench_is_cg_iterate(const bench_csr *a, bench_vector b, bench_vector x, double *residual);

/* Whether two runs of an iteration reached the same relative residual, but for rounding. */
bool bench_residuals_agree(shard_type type, double first, double second);

#endif
