/* A square matrix or graph on the host: CSR, base 0, sorted rows. */
#ifndef BENCH_CSR_H
#define BENCH_CSR_H

#include "support.h"

#include <complex.h>

typedef struct {
    int32_t rows;
    int32_t *offsets, *columns;
    double *values;    /* NULL in a graph */
    double *imaginary; /* NULL in a real matrix */
} bench_csr;

static inline int32_t bench_entries(const bench_csr *a) { return a->offsets[a->rows]; }

static inline int32_t bench_row_length(const bench_csr *a, int32_t row) {
    return a->offsets[row + 1] - a->offsets[row];
}

static inline double complex bench_value(const bench_csr *a, int32_t entry) {
    return __builtin_complex(a->values[entry], a->imaginary ? a->imaginary[entry] : 0.0);
}

static inline void bench_set_value(bench_csr *a, int32_t entry, double complex value) {
    a->values[entry] = creal(value);
    if (a->imaginary) a->imaginary[entry] = cimag(value);
}

/* The position of a row's diagonal entry, which must be stored. */
static inline int32_t bench_diagonal(const bench_csr *a, int32_t row) {
    int32_t entry = a->offsets[row];
    while (a->columns[entry] != row) entry++;
    return entry;
}

/* Starts a matrix: the caller stores row i's length in offsets[i + 1], and then calls bench_csr_reserve(). */
bench_csr bench_csr_begin(int64_t rows);

/* Turns the lengths into offsets, and allocates the columns. */
void bench_csr_reserve(bench_csr *a);

void bench_csr_free(bench_csr *a);

/* The entries for which `keep` is true. */
typedef bool bench_filter(const bench_csr *a, int32_t row, int32_t entry, double parameter);
bench_csr bench_csr_filter(const bench_csr *a, bench_filter *keep, double parameter);

/* A triangle with its diagonal. */
bench_csr bench_csr_triangle(const bench_csr *a, bool upper);

#endif
