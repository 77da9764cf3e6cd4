/* The inside of a block preconditioner. It splits a matrix in two, as [A U; L C], and a half with several fields has a
 * block preconditioner of its own. */
#ifndef SHARD_BLOCK_BLOCK_H
#define SHARD_BLOCK_BLOCK_H

#include "parts.h"
#include "solvers/operator/pass.h"
#include "solvers/precond/preconditioner.h"

enum { SHARD_FIRST, SHARD_SECOND, SHARD_HALVES };

typedef struct {
    uint64_t fields; /* a bit for each */
    shard_group rows;
    shard_derived *block;          /* on the diagonal */
    shard_derived *coupling;       /* U or L */
    shard_derived *given;          /* its part of the caller's Schur matrix, or NULL */
    shard_preconditioner *precond; /* of the block, or of what stands for the Schur complement */
    shard_linop *solver;           /* that, or a few Krylov steps with it */
    shard_vectors vectors;
    void *b, *x, *spare;
    bool thorough; /* its solver misses no slow mode of its matrix */
    double scale;  /* times which its unknowns have the units of the other half's */
} shard_half;

/* With P = C - L D^-1 U for the diagonal D of A, or else the caller's matrix, the inverse of the Schur complement is
 * taken to be local diag(P)^-1 + global P^-1. */
typedef struct {
    shard_dist_matrix *inverse_diagonal; /* D^-1 */
    shard_derived *steps[3];             /* D^-1 U, L times that, and P */
    shard_dist_matrix *matrix;           /* P; not owned, and NULL if C stands for itself */
    shard_vectors weights;               /* diag(P)^-1 */
    double local, global;
} shard_schur;

typedef struct {
    shard_preconditioner base;
    shard_block_form form;
    bool is_saddle;
    bool negates;            /* its result, so as to be positive definite */
    bool keeps_zeros;        /* the caller's values have filled some that were left out */
    shard_derived *nonzeros; /* the matrix without its stored zeros, if those are many */
    int8_t *fields;          /* of the rank's rows, on the host */
    shard_half halves[SHARD_HALVES];
    shard_schur schur;
} shard_block_precond;

static inline shard_status shard_half_run(const shard_half *half, shard_status status, shard_pass *pass) {
    return shard_pass_run_on(half->rows.layout, half->block->matrix->type, status, pass);
}

static inline bool shard_needs_symmetry(shard_method method) {
    return method != SHARD_METHOD_AUTO && method != SHARD_METHOD_GMRES && method != SHARD_METHOD_BICGSTAB;
}

/* For a matrix whose properties are known. */
static inline bool shard_is_negative(const shard_dist_matrix *a) {
    return (a->properties.found & (SHARD_FOUND_POSITIVE_COUPLED | SHARD_FOUND_NEGATIVE_COUPLED)) ==
           SHARD_FOUND_NEGATIVE_COUPLED;
}

/* y = alpha M x + beta y */
static inline shard_status shard_block_multiply(shard_dist_matrix *m, shard_status status, double alpha, const void *x,
                                                double beta, void *y) {
    const shard_spmv_args args = {.alpha.value.re = alpha, .beta.value.re = beta, .x = x, .y = y};
    return shard_dist_multiply(m, status, SHARD_OP_NONE, m->type, &args);
}

/* halves.c; collective, but for the last two. */

/* Sets the fields of each row and of each half, and whether they make a saddle point. */
shard_status shard_choose_halves(shard_block_precond *self);
/* Makes the half's solver from `matrix`, or gives it the new values. */
shard_status shard_update_solver(shard_block_precond *self, shard_half *half, shard_dist_matrix *matrix,
                                 bool is_laplacian);
/* The real part of x^H y. */
shard_status shard_half_dot(const shard_half *half, shard_status status, const void *x, const void *y, double *dot);
shard_status shard_half_norm(const shard_half *half, shard_status status, const void *x, double *norm);
shard_status shard_half_noise(const shard_half *half, shard_status status, void *x);
void shard_half_free(shard_half *half);

/* schur.c */

/* Collective. Makes the second half's solver once the first has its own, or gives it the new values. */
shard_status shard_update_schur(shard_block_precond *self);
/* The second half's x from its b. */
shard_status shard_solve_schur(const shard_block_precond *self, shard_status status);
void shard_schur_free(shard_schur *schur);

#endif
