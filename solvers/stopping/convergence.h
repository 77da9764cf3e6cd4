/* What "converged" promises, for every method and preconditioner: small residuals, and an error in x that is estimated
 * at the root of the tolerance or less. Every function here is collective. */
#ifndef SHARD_SOLVER_CONVERGENCE_H
#define SHARD_SOLVER_CONVERGENCE_H

#include "run.h"

/* A solve for the caller's b. */
typedef struct {
    shard_run run;
    int64_t check_steps; /* on other right-hand sides */
    bool fits;           /* after SHARD_UNDETERMINED: b is in the range of A, as far as the tolerance asks */
    bool is_checking;    /* the residuals have met the tolerance on the present rung */
    double error;        /* estimated, of the best iterate; NaN if there is no estimate */
} shard_solve;

static inline double shard_default_rtol(shard_type type) { return shard_is_single(type) ? 1e-5 : 1e-8; }

/* The relative residual that the options ask for. */
double shard_solver_rtol(const shard_basic_solver *solver);

/* Iterates on the present rung until the promise is kept, which gives SHARD_MET, or until it cannot be. */
shard_verdict shard_converge(shard_solve *solve);

/* Goes as far as the first inner solve, and adds that to the solver's batch. */
void shard_converge_in_batch(shard_solve *solve);

/* excess.c */

/* What lay outside the range of A on its floating parts, once the solve has ended. */
typedef struct {
    double largest_share; /* of b on a part */
    double residual;      /* of the best iterate with the excess left in, relative to all of b; and likewise scaled */
    double scaled;
    bool fits; /* it is no more than quadrature leaves */
} shard_excess;

shard_excess shard_measure_excess(const shard_iterates *iterates);

/* error_estimates.c. These are for the current iterate, which must be the best too. Those that return a verdict
 * overwrite the residual vector. */

typedef struct {
    double error; /* if the preconditioner is as good as it has seemed */
    double doubt; /* if it is not */
} shard_rough_error;

/* From M^-1 r, for a preconditioner that shard_trusts_precond(). */
shard_rough_error shard_estimate_by_precond(shard_solve *solve);

/* Forgets what is known of a matrix-free operator, if it has changed. */
void shard_notice_new_operator(shard_basic_solver *solver);

/* Bounds the norm of the inverse if the diagonal dominates every row, and gives infinity if not. */
double shard_bound_by_dominance(shard_basic_solver *solver);

/* Solves for a random right-hand side. After a success, `known` has its length, or says "singular". */
shard_verdict shard_probe(shard_solve *solve);

/* From the probe, for nothing more than a dot product. */
double shard_estimate_by_probe(const shard_iterates *iterates);

/* Local. The backward error times the norm of the inverse of the row-scaled matrix. */
double shard_bound_error(const shard_iterates *iterates, double inverse_norm);

/* Solves for the residual, lowering it by `factor`, which gives the error itself. After a success, either `correction`
 * is in the spare vector, or `known` says "singular". */
shard_verdict shard_find_correction(shard_solve *solve, double factor, shard_iterate *correction);

#endif
