/* Matrices with smooth near-null vectors, and a solve that reports its levels. All of it lasts until test_release(). */
#ifndef SHARD_TEST_MULTIGRID_PROBLEM_H
#define SHARD_TEST_MULTIGRID_PROBLEM_H

#include "problem.h"

/* The most steps that a Poisson problem may take, and a structure with its rigid-body modes. */
enum { POISSON_STEPS = 25, STRUCTURE_STEPS = 50 };

typedef struct {
    int block_size, count;
    ref_value *vectors; /* one after another, each with all the rows */
} near_null;

typedef struct {
    solution s;
    int64_t steps;
    shard_multigrid_info info;
} multigrid_run;

/* Five or seven points, held at zero beyond the edges. */
ref_matrix poisson(int64_t nx, int64_t ny, int64_t nz);
/* On an n x n grid with insulated edges, whose conductances vary between 1 and 2. Each row sums to `leak`. */
ref_matrix floating_plate(int64_t n, double leak);
/* poisson(n, n, 1) plus upwind convection in a whirl, with this largest cell Peclet number. */
ref_matrix whirl(int64_t n, double peclet);
/* Bilinear elements on an n x n grid, for diffusion that is 1000 times stronger along a line at `angle` to x. */
ref_matrix fibres(int64_t n, double angle);
/* Springs between all neighbouring nodes of a box, with those at x = 0 also tied to the ground. It has 2 unknowns a
 * node if nz is 1, and otherwise 3. The blocks are stored whole. */
ref_matrix truss(int64_t nx, int64_t ny, int64_t nz, near_null *modes);
enum { BY_AXIS = 1, ROLLER = 2 };
/* A truss whose rows are numbered axis by axis, or whose nodes at y = 0 have lost that unknown, or both. */
ref_matrix renumbered_truss(const int64_t box[3], int how, near_null *modes);
/* `count` copies of A along the diagonal. */
ref_matrix side_by_side(const ref_matrix *a, int64_t count);
/* The pattern of A, its transpose and the diagonal. */
ref_matrix undirected(const ref_matrix *a);

ref_value *diagonal_of(const ref_matrix *a, int64_t row);
void scale_matrix(ref_matrix *a, ref_value factor);
/* Turns A into D^H A D, where D has the phase `angle` times the row. Its constant vector becomes the one returned. */
near_null twist(ref_matrix *a, double angle);

/* The rank's share in back-end memory, with a gap between the vectors. */
shard_dense scatter_vectors(const problem *p, near_null given);
void set_near_null(const problem *p, shard_solver *solver, near_null given);
/* A solver with "precond=amg" before `text`. */
shard_solver *new_multigrid(const problem *p, const char *text);
/* Solves for p->b, and expects multigrid to converge by the reference's residual. */
multigrid_run run_multigrid(const problem *p, shard_solver *solver);
multigrid_run converge_by_multigrid(const problem *p, const char *text);

#define EXPECT_AT_MOST(name, got, most) EXPECT_NEAR(name, (double)(got), 0, (double)(most))

#endif
