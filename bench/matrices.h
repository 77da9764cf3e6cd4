/* The benchmarks' matrices, by name. */
#ifndef BENCH_MATRICES_H
#define BENCH_MATRICES_H

#include "csr.h"

#include <shard/types.h>
#include <stdio.h>

typedef struct {
    const char *name;
    const char *group; /* "constant", "general", "nonsymmetric" or "other"; each has its own means */
    bench_csr csr;
    bool has_diagonal; /* with no zero on it */
    bool suits_ilu;    /* it has a diagonal, and no rows so long that ILU(0) would take minutes */
    bool suits_cg;     /* it suits ILU(0), and is Hermitian with a positive diagonal */
} bench_matrix;

/* Splits a comma-separated list of matrices, sets and files into single names. Release them with bench_names_free(). */
typedef struct {
    int count;
    char **names;
} bench_names;
bench_names bench_matrix_names(const char *list);
void bench_names_free(bench_names *names);

void bench_print_matrix_names(FILE *stream);

/* Generates a matrix with about `scale` times its usual rows, or reads a file, for which MPI must be running. The
 * values are rounded to `type`, and brought within the range of a narrow one. Release `csr` with bench_csr_free(). */
bench_matrix bench_matrix_load(const char *name, double scale, shard_type type);

#endif
