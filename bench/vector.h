/* Host arrays of f32, f64, c32 or c64, read and written as double complex. */
#ifndef BENCH_VECTOR_H
#define BENCH_VECTOR_H

#include "support.h"

#include <complex.h>

typedef struct {
    shard_type type;
    void *data;
} bench_vector;

static inline bool bench_is_complex(shard_type type) { return type == SHARD_C32 || type == SHARD_C64; }
static inline bool bench_is_single(shard_type type) { return type == SHARD_F32 || type == SHARD_C32; }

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
    default: return ((const double complex *)vector.data)[i];
    }
}

/* A real vector keeps the real part. */
static inline void bench_set(bench_vector vector, int64_t i, double complex value) {
    switch (vector.type) {
    case SHARD_F32: ((float *)vector.data)[i] = (float)creal(value); break;
    case SHARD_F64: ((double *)vector.data)[i] = creal(value); break;
    case SHARD_C32: ((float complex *)vector.data)[i] = (float complex)value; break;
    default: ((double complex *)vector.data)[i] = value;
    }
}

/* One number in a type's own form, for passing by address. */
typedef union {
    _Alignas(16) double complex twice;
    float complex single;
} bench_scalar;

static inline bench_scalar bench_scalar_of(shard_type type, double complex value) {
    return bench_is_single(type) ? (bench_scalar){.single = (float complex)value} : (bench_scalar){.twice = value};
}

#endif
