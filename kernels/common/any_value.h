/* Elements of an array whose value type is known only by its tag. */
#ifndef SHARD_ANY_VALUE_H
#define SHARD_ANY_VALUE_H

#include "kernels/table/scalar_program.h"

SHARD_INLINE bool shard_is_single(shard_type type) { return type == SHARD_F32 || type == SHARD_C32; }

SHARD_INLINE double shard_epsilon(shard_type type) { return shard_is_single(type) ? FLT_EPSILON : DBL_EPSILON; }

SHARD_INLINE shard_scalar shard_value_at(shard_type type, const void *array, int64_t i) {
    const float *narrow = (const float *)array;
    const double *wide = (const double *)array;
    if (type == SHARD_F32) return shard_scalar_of(narrow[i], 0);
    if (type == SHARD_F64) return shard_scalar_of(wide[i], 0);
    if (type == SHARD_C32) return shard_scalar_of(narrow[2 * i], narrow[2 * i + 1]);
    return shard_scalar_of(wide[2 * i], wide[2 * i + 1]);
}

SHARD_INLINE void shard_set_value(shard_type type, void *array, int64_t i, shard_scalar value) {
    float *narrow = (float *)array;
    double *wide = (double *)array;
    if (type == SHARD_F32) narrow[i] = (float)value.re;
    else if (type == SHARD_F64) wide[i] = value.re;
    else if (type == SHARD_C32) narrow[2 * i] = (float)value.re, narrow[2 * i + 1] = (float)value.im;
    else wide[2 * i] = value.re, wide[2 * i + 1] = value.im;
}

SHARD_INLINE shard_scalar shard_times(shard_type type, shard_scalar a, shard_scalar b) {
    return shard_is_complex(type) ? shard_scalar_multiply(a, b) : shard_scalar_of(a.re * b.re, 0);
}

SHARD_INLINE double shard_modulus(shard_type type, shard_scalar value) {
    return shard_is_complex(type) ? hypot(value.re, value.im) : fabs(value.re);
}

#endif
