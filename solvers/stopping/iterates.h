/* The iterates for one right-hand side, and what is measured about them. Every function here is collective, and may
 * overwrite the first two work vectors. */
#ifndef SHARD_SOLVER_ITERATES_H
#define SHARD_SOLVER_ITERATES_H

#include "basic_solver.h"

typedef struct {
    void *x;                 /* one of the solver's vectors; NULL for zero */
    double residual, scaled; /* recomputed, and relative to b's */
    double length;           /* |x| */
} shard_iterate;

typedef struct {
    shard_basic_solver *solver;
    const void *b;
    bool homogeneous;     /* b is zero and is not read, and the residuals are absolute */
    double rtol;          /* ranks the iterates; with 0, the latest is the best */
    const void *reserved; /* a vector that belongs to another right-hand side */
    double b_factor;      /* a power of two that keeps numbers in range; all that follows is for b times it */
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

/* r = b - A x, with any part in the null space. */
void shard_iterates_subtract(const shard_iterates *iterates, const void *x, void *r, shard_pass *pass);

/* The relative residuals that rounding alone may give the current iterate. */
shard_iterate shard_iterates_rounding(const shard_iterates *iterates);

/* For a Hermitian matrix: the energy of the current iterate, which is not zero, in units of the rounding in it. */
double shard_iterates_energy(const shard_iterates *iterates);

/* Whether the current iterate, which comes from CG, is a null vector of A to working precision. */
bool shard_iterates_found_null_vector(const shard_iterates *iterates);

/* |W (b - A x)| / |x|, where W scales each row's largest entry to 1. */
static inline double shard_backward_error(const shard_iterates *iterates, const shard_iterate *iterate) {
    return iterate->scaled * iterates->scaled_b_norm / iterate->length;
}

#endif
