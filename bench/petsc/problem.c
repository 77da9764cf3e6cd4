#include "problem.h"
#include "checks.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static int32_t first_row_of(const bench_csr *a, int rank, int ranks) {
    const int64_t work = ((int64_t)a->rows + bench_entries(a)) * rank / ranks;
    int32_t row = 0;
    while ((int64_t)row + a->offsets[row] < work) row++;
    return row;
}

/* The rank's rows, with the columns in [begin, end) counted from `begin`. */
static bench_csr cut(const bench_problem *problem, int32_t begin, int32_t end) {
    const bench_csr *a = &problem->whole.csr;
    const int32_t *offsets = a->offsets + problem->first, most = offsets[problem->rows] - offsets[0];
    bench_csr part = bench_csr_begin(problem->rows);
    part.columns = bench_alloc(most, sizeof *part.columns);
    part.values = bench_alloc(most, sizeof *part.values);
    for (int32_t i = 0, count = 0; i < problem->rows; part.offsets[++i] = count) {
        for (int32_t k = offsets[i]; k < offsets[i + 1]; k++) {
            if (a->columns[k] < begin || a->columns[k] >= end) continue;
            part.columns[count] = a->columns[k] - begin;
            part.values[count++] = a->values[k];
        }
    }
    return part;
}

static bench_vector as_vector(const double *values) { return (bench_vector){SHARD_F64, (void *)values}; }

bench_problem bench_problem_load(const char *name, double scale) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bench_problem problem = {.whole = bench_matrix_load(name, scale, SHARD_F64)};
    const bench_csr *a = &problem.whole.csr;
    problem.first = first_row_of(a, rank, ranks);
    problem.rows = first_row_of(a, rank + 1, ranks) - problem.first;
    problem.local = cut(&problem, 0, a->rows);
    problem.block = cut(&problem, problem.first, problem.first + problem.rows);
    problem.x = bench_random_vector(SHARD_F64, a->rows).data;
    problem.b = bench_multiply(a, as_vector(problem.x)).data;
    return problem;
}

void bench_problem_factorise(bench_problem *problem) {
    if (!problem->factors.offsets) problem->factors = bench_ilu0(&problem->block);
}

void bench_problem_free(bench_problem *problem) {
    bench_csr_free(&problem->factors);
    bench_csr_free(&problem->whole.csr);
    bench_csr_free(&problem->local);
    bench_csr_free(&problem->block);
    free(problem->x);
    free(problem->b);
}

static bool on_every_rank(bool held) {
    MPI_Allreduce(MPI_IN_PLACE, &held, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    return held;
}

bool bench_problem_is_product(const bench_problem *problem, const double *y) {
    return on_every_rank(bench_is_product(&problem->local, as_vector(problem->x), as_vector(y)));
}

bool bench_problem_is_sweep(const bench_problem *problem, const double *y) {
    return on_every_rank(
        bench_is_factor_product(&problem->factors, as_vector(y), as_vector(problem->b + problem->first)));
}

double bench_problem_residual(const bench_problem *problem, const double *solution) {
    double *whole = bench_alloc(problem->whole.csr.rows, sizeof *whole), squares[2] = {0, 0};
    for (int32_t i = 0; i < problem->rows; i++) whole[problem->first + i] = solution[i];
    MPI_Allreduce(MPI_IN_PLACE, whole, problem->whole.csr.rows, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double *product = bench_multiply(&problem->local, as_vector(whole)).data;
    for (int32_t i = 0; i < problem->rows; i++) {
        const double b = problem->b[problem->first + i];
        squares[0] += (b - product[i]) * (b - product[i]);
        squares[1] += b * b;
    }
    MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    free(whole);
    free(product);
    return sqrt(squares[0] / squares[1]);
}
