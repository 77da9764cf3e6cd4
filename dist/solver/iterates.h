/* The iterates of one solve, and what is measured about them. Every function here is collective. */
#ifndef SHARD_SOLVER_ITERATES_H
#define SHARD_SOLVER_ITERATES_H

#include "solver.h"

typedef struct {
    void *x;                 /* one of the solver's vectors; NULL for zero */
    double residual, scaled; /* recomputed, and relative to b's */
} shard_iterate;

typedef struct {
    shard_solver *solver;
    const void *b;
    double b_norm, scaled_b_norm;
    shard_iterate current, best;
} shard_iterates;

/* Measures b, and starts from `guess` or, if `has_guess` is false, from zero. Unless a norm is then zero or not finite,
 * the solver's residual vector is that of the current iterate. */
void shard_iterates_start(shard_iterates *iterates, bool has_guess, const void *guess);

/* A vector that holds neither the current iterate nor the best. */
void *shard_iterates_spare(const shard_iterates *iterates);

/* Adds `correction` / `scale`, which is in the spare vector, to the current iterate, and measures the result. Returns
 * false, having gone back to the best, if that is not finite. */
bool shard_iterates_advance(shard_iterates *iterates, void *correction, double scale);

/* Makes the best iterate the current one, and recomputes the residual vector. */
void shard_iterates_rewind(shard_iterates *iterates);

/* Whether what is left to gain on the best iterate is no more than the rounding in A x. */
bool shard_iterates_at_limit(const shard_iterates *iterates);

/* Whether the current iterate, which comes from CG, is a null vector of A to working precision. */
bool shard_iterates_found_null_vector(const shard_iterates *iterates);

/* Raises the solver's bound on the condition number by inverse iteration, with cycles like `rough`. It overwrites the
 * residual vector and the spare one. */
void shard_probe_condition(const shard_iterates *iterates, shard_cycle rough);

#endif
