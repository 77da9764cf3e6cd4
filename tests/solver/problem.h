/* Small systems that every rank holds in full, beside their distributed form. All of it lasts until test_release(). */
#ifndef SHARD_TEST_SOLVER_PROBLEM_H
#define SHARD_TEST_SOLVER_PROBLEM_H

#include "reference.h"

#include <shard/dist.h>

typedef enum { EVEN, ON_SECOND_RANK, ON_FIRST_RANK, ODD_RANKS_EMPTY, SPLITS } split;

typedef struct {
    const test_env *env;
    ref_matrix a; /* rounded to the type */
    shard_type type;
    MPI_Comm mpi;
    int rank, ranks;
    shard_layout *layout;
    shard_dist_matrix *matrix;
    int64_t first, count;
    ref_value *exact, *b; /* a random x, and A times it */
} problem;

typedef struct {
    shard_solver_result result;
    ref_value *x;    /* all of it */
    double residual; /* recomputed by the reference */
    double error;    /* against the exact x, relative */
} solution;

int world_rank(void);
int world_size(void);

problem distribute_on(const test_env *env, MPI_Comm mpi, const ref_matrix *a, shard_type type, split how);
problem distribute(const test_env *env, const ref_matrix *a, shard_type type, split how);
/* Hands over the values that p->a now has, and makes b anew. */
void update_values(problem *p);
ref_value *multiply(const problem *p, const ref_value *x);

/* The rank's share in back-end memory; NULL values leave it poisoned. */
shard_dense scatter(const problem *p, const ref_value *values);
ref_value *gather(const problem *p, shard_dense vector);

/* From text such as "solver=cg precond=none". */
void set_options(shard_solver_options *options, const char *text);
/* The defaults, with a tolerance that the type can reach and ILUT blocks on every rank; and then `text`. */
shard_solver_options options_from(const problem *p, const char *text);
shard_solver *keep_solver(shard_solver *solver);
shard_solver *new_solver(const problem *p, const char *text);

/* Solves for p->b. `guess` may be NULL. Unless there is no true residual to compare, expects the result to give it. */
solution solve_with(const problem *p, shard_solver *solver, const ref_value *guess);
solution solve(const problem *p, const char *text);
/* solve_with(), for a residual that is not that of p->b alone, or that is all rounding. */
solution solve_loosely(const problem *p, shard_solver *solver, const ref_value *guess);
/* The same, expecting convergence by the reference's residual. */
solution converge(const problem *p, const char *text);

double relative_distance(int64_t count, const ref_value *got, const ref_value *want);
double tolerance_of(shard_type type);
bool uses(const solution *s, const char *method, const char *precond);
bool has_direct(const problem *p);

/* Five-point matrices on an n x n grid. The diagonal of the Hermitian ones varies, and is lowered by `shift`; complex
 * types get complex entries. */
ref_matrix hermitian_grid(int64_t n, shard_type type, double shift);
ref_matrix convection_grid(int64_t n, shard_type type);
/* Each row sums to zero. */
ref_matrix neumann_grid(int64_t n);
/* Zeros are not stored. */
ref_matrix from_dense(int64_t rows, const ref_value *dense);
/* A's rows in random order, so that its diagonal is mostly missing. */
ref_matrix with_shuffled_rows(const ref_matrix *a);
void scale_row(ref_matrix *a, int64_t row, double factor);

#endif
