/* A matrix that every rank holds whole, with the rows split to balance the entries, and the checks on its results. */
#ifndef BENCH_PETSC_PROBLEM_H
#define BENCH_PETSC_PROBLEM_H

#include "matrices.h"

typedef struct {
    bench_matrix whole;
    int32_t first, rows; /* this rank's */
    bench_csr local;     /* those rows, with global columns */
    bench_csr block;     /* their diagonal block, with local columns */
    bench_csr factors;   /* its ILU(0), after bench_problem_factorise() */
    double *x, *b;       /* whole: a random vector, and A x */
} bench_problem;

bench_problem bench_problem_load(const char *name, double scale);
void bench_problem_factorise(bench_problem *problem);
void bench_problem_free(bench_problem *problem);

/* These are collective, and take the rank's part of a result. */
bool bench_problem_is_product(const bench_problem *problem, const double *y);
bool bench_problem_is_sweep(const bench_problem *problem, const double *y); /* of b */
double bench_problem_residual(const bench_problem *problem, const double *solution);

#endif
