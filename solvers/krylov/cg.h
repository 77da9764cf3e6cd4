/* What the forms of conjugate gradients share. */
#ifndef SHARD_KRYLOV_CG_H
#define SHARD_KRYLOV_CG_H

#include "krylov.h"

/* Instructions that count a step, with its gain of alpha rho in energy, and stop if the residual whose square is in
 * slot `square` is small enough. */
/* clang-format off */
#define SHARD_CG_JUDGE_STEP(square, alpha, rho)                                                                        \
    {SHARD_STOP_IF_NONFINITE, SHARD_KRYLOV_BREAKDOWN, square, 0},                                                       \
    {SHARD_ADD, SHARD_SLOT_STEPS, SHARD_SLOT_STEPS, SHARD_SLOT_ONE},                                                   \
    {SHARD_MULTIPLY, SHARD_SLOT_GAIN, alpha, rho},                                                                     \
    {SHARD_ADD, SHARD_SLOT_ENERGY, SHARD_SLOT_ENERGY, SHARD_SLOT_GAIN},                                                \
    {SHARD_ROOT, SHARD_SLOT_ESTIMATE, square, 0},                                                                      \
    {SHARD_DIVIDE, SHARD_SLOT_ESTIMATE, SHARD_SLOT_ESTIMATE, SHARD_SLOT_FIRST_NORM},                                   \
    {SHARD_STOP_IF_AT_MOST, SHARD_KRYLOV_REACHED, SHARD_SLOT_ESTIMATE, SHARD_SLOT_TARGET}
/* clang-format on */

/* The square of r's norm. Weights change only this measure, and no iterate. */
static inline void shard_cg_measure(const shard_krylov *krylov, shard_pass *pass, int slot, void *scratch) {
    const void *measured = krylov->weights ? scratch : krylov->r;
    if (krylov->weights) shard_pass_multiply(pass, scratch, krylov->weights, krylov->r);
    shard_pass_dot(pass, shard_slot(krylov, slot), measured, measured);
}

/* For the product of successive step lengths, which is negative only in an indefinite system. */
static inline double shard_cg_tolerance(const shard_krylov *krylov) {
    return krylov->need_definite ? -DBL_MIN : -INFINITY;
}

#endif
