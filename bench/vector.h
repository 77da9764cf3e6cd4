/* Host arrays of any type that SpMV takes, read and written as double complex. */
#ifndef BENCH_VECTOR_H
#define BENCH_VECTOR_H

#include "support.h"

#include <complex.h>
#include <math.h>

typedef struct {
    shard_type type;
    void *data;
} bench_vector;

static inline bool bench_is_complex(shard_type type) { return type == SHARD_C32 || type == SHARD_C64; }
static inline bool bench_is_single(shard_type type) { return type == SHARD_F32 || type == SHARD_C32; }
/* Only SpMV and extract take these. */
static inline bool bench_is_narrow(shard_type type) { return shard_type_size(type) < 4; }

/* Of y, for an x of this type. */
static inline shard_type bench_result_type(shard_type x) {
    return x == SHARD_I8 ? SHARD_I32 : bench_is_narrow(x) ? SHARD_F32 : x;
}
/* Of a product's sums and scalars, for a y of this type. */
static inline shard_type bench_compute_type(shard_type y) { return bench_is_narrow(y) ? SHARD_F32 : y; }

static inline int bench_fraction_bits(shard_type half) { return half == SHARD_F16 ? 10 : 7; }

/* These two are for finite numbers of f16 or bf16. */
static inline double bench_from_half(shard_type half, uint16_t bits) {
    const int fraction = bench_fraction_bits(half), least = 2 - (1 << (14 - fraction));
    const int size = bits & 0x7fff, doublings = size >> fraction ? (size >> fraction) - 1 : 0;
    return ldexp(size - (doublings << fraction), least + doublings - fraction) * (bits >> 15 ? -1 : 1);
}

static inline uint16_t bench_to_half(shard_type half, double value) {
    const int fraction = bench_fraction_bits(half), least = 2 - (1 << (14 - fraction));
    const int exponent = ilogb(value) > least ? ilogb(value) : least;
    return (uint16_t)((value < 0) * 0x8000 + ((exponent - least) << fraction) +
                      lrint(ldexp(fabs(value), fraction - exponent)));
}

/* Zeros; release `data` with free(). */
static inline bench_vector bench_vector_create(shard_type type, int64_t length) {
    return (bench_vector){type, bench_alloc(length, shard_type_size(type))};
}

static inline bench_vector bench_vector_from(bench_vector vector, int64_t first) {
    return (bench_vector){vector.type, (char *)vector.data + (size_t)first * shard_type_size(vector.type)};
}

static inline double complex bench_get(bench_vector vector, int64_t i) {
    switch (vector.type) {
    case SHARD_F32: return ((const float *)vector.data)[i];
    case SHARD_F64: return ((const double *)vector.data)[i];
    case SHARD_C32: return ((const float complex *)vector.data)[i];
    case SHARD_F16:
    case SHARD_BF16: return bench_from_half(vector.type, ((const uint16_t *)vector.data)[i]);
    case SHARD_I8: return ((const int8_t *)vector.data)[i];
    case SHARD_I32: return ((const int32_t *)vector.data)[i];
    default: return ((const double complex *)vector.data)[i];
    }
}

/* A real vector keeps the real part. */
static inline void bench_set(bench_vector vector, int64_t i, double complex value) {
    switch (vector.type) {
    case SHARD_F32: ((float *)vector.data)[i] = (float)creal(value); break;
    case SHARD_F64: ((double *)vector.data)[i] = creal(value); break;
    case SHARD_C32: ((float complex *)vector.data)[i] = (float complex)value; break;
    case SHARD_F16:
    case SHARD_BF16: ((uint16_t *)vector.data)[i] = bench_to_half(vector.type, creal(value)); break;
    case SHARD_I8: ((int8_t *)vector.data)[i] = (int8_t)lrint(creal(value)); break;
    case SHARD_I32: ((int32_t *)vector.data)[i] = (int32_t)lrint(creal(value)); break;
    default: ((double complex *)vector.data)[i] = value;
    }
}

/* One number in a type's own form, for passing by address. */
typedef union {
    _Alignas(16) double complex twice;
    float complex single;
} bench_scalar;

static inline bench_scalar bench_scalar_of(shard_type type, double complex value) {
    bench_scalar scalar = {0};
    bench_set((bench_vector){type, &scalar}, 0, value);
    return scalar;
}

static inline double complex bench_rounded(shard_type type, double complex value) {
    bench_scalar scalar = bench_scalar_of(type, value);
    return bench_get((bench_vector){type, &scalar}, 0);
}

#endif
