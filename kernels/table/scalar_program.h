/* Short programs over an array of scalars, run alike by every back end. */
#ifndef SHARD_SCALAR_PROGRAM_H
#define SHARD_SCALAR_PROGRAM_H

#include "kernels/base/data.h"

#include <float.h>
#include <math.h>

/* Scalar 0 is the stop flag: zero while the solver runs, and then the reason why it stopped. */
enum { SHARD_STOP_SCALAR = 0 };

typedef enum {
    SHARD_COPY,             /* out = a */
    SHARD_CONJUGATE,        /* out = conj(a) */
    SHARD_MODULUS,          /* out = |a| */
    SHARD_ROOT,             /* out = sqrt(re a) */
    SHARD_ADD,              /* out = a + b */
    SHARD_SUBTRACT,         /* out = a - b */
    SHARD_MULTIPLY,         /* out = a b */
    SHARD_DIVIDE,           /* out = a / b */
    SHARD_STOP_IF_AT_MOST,  /* stop, with `out` as the reason, if re a <= re b */
    SHARD_STOP_IF_NONFINITE /* stop, with `out` as the reason, if a is infinite or NaN */
} shard_opcode;

/* out, a and b are positions in the array. */
typedef struct {
    uint16_t opcode, out, a, b;
} shard_instruction;

SHARD_INLINE shard_scalar shard_scalar_of(double re, double im) {
    const shard_scalar value = {re, im};
    return value;
}

SHARD_INLINE shard_scalar shard_scalar_conjugate(shard_scalar a) { return shard_scalar_of(a.re, -a.im); }

SHARD_INLINE shard_scalar shard_scalar_add(shard_scalar a, shard_scalar b) {
    return shard_scalar_of(a.re + b.re, a.im + b.im);
}

SHARD_INLINE shard_scalar shard_scalar_subtract(shard_scalar a, shard_scalar b) {
    return shard_scalar_of(a.re - b.re, a.im - b.im);
}

SHARD_INLINE shard_scalar shard_scalar_multiply(shard_scalar a, shard_scalar b) {
    return shard_scalar_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Scaled by the divisor's larger part, so that no square overflows and real operands divide exactly. */
SHARD_INLINE shard_scalar shard_scalar_divide(shard_scalar a, shard_scalar b) {
    if (b.im == 0) return shard_scalar_of(a.re / b.re, a.im / b.re);
    const double scale = fmax(fabs(b.re), fabs(b.im)), re = b.re / scale, im = b.im / scale;
    const double divisor = re * b.re + im * b.im;
    return shard_scalar_of((a.re * re + a.im * im) / divisor, (a.im * re - a.re * im) / divisor);
}

/* Does nothing once the stop flag is set, so a stop also skips the rest of its own program. */
SHARD_INLINE void shard_run_program(shard_scalar *scalars, const shard_instruction *program, int count) {
    for (int i = 0; i < count && scalars[SHARD_STOP_SCALAR].re == 0; i++) {
        const int out = program[i].out;
        const shard_scalar a = scalars[program[i].a], b = scalars[program[i].b];
        switch ((shard_opcode)program[i].opcode) {
        case SHARD_COPY: scalars[out] = a; break;
        case SHARD_CONJUGATE: scalars[out] = shard_scalar_conjugate(a); break;
        case SHARD_MODULUS: scalars[out] = shard_scalar_of(hypot(a.re, a.im), 0); break;
        case SHARD_ROOT: scalars[out] = shard_scalar_of(sqrt(a.re), 0); break;
        case SHARD_ADD: scalars[out] = shard_scalar_add(a, b); break;
        case SHARD_SUBTRACT: scalars[out] = shard_scalar_subtract(a, b); break;
        case SHARD_MULTIPLY: scalars[out] = shard_scalar_multiply(a, b); break;
        case SHARD_DIVIDE: scalars[out] = shard_scalar_divide(a, b); break;
        case SHARD_STOP_IF_AT_MOST:
            if (a.re <= b.re) scalars[SHARD_STOP_SCALAR].re = out;
            break;
        case SHARD_STOP_IF_NONFINITE:
            if (!(fabs(a.re) <= DBL_MAX && fabs(a.im) <= DBL_MAX)) scalars[SHARD_STOP_SCALAR].re = out;
            break;
        }
    }
}

#endif
