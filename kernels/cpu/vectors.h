/* SIMD registers, for the files that are compiled once for each instruction set, which SHARD_CPU_ISA names. */
#ifndef SHARD_CPU_VECTORS_H
#define SHARD_CPU_VECTORS_H

#include "elements.h"

#include <string.h>

#ifdef __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

/* For loops over a few registers, which must not become loops over memory. */
#define UNROLLED _Pragma("GCC unroll 16")

typedef int32_t vector_words __attribute__((vector_size(VECTOR_BYTES)));
typedef float vector_floats __attribute__((vector_size(VECTOR_BYTES)));

/* A register of 8-bit or 16-bit elements, as the bits of int32_t or of float. */
SHARD_INLINE vector_words shard_widen(const void *from, shard_type type) {
#ifdef __AVX512F__
    if (type == SHARD_I8) return (vector_words)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
    if (type == SHARD_F16) return (vector_words)_mm512_cvtph_ps(_mm256_loadu_si256(from));
    return (vector_words)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16);
#elif defined(__AVX2__)
    if (type == SHARD_I8) return (vector_words)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
    if (type == SHARD_F16) return (vector_words)_mm256_cvtph_ps(_mm_loadu_si128(from));
    return (vector_words)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
#else
    vector_words words = {0};
    UNROLLED for (int i = 0; i < VECTOR_BYTES / 4; i++) {
        const shard_float_bits half = {load_F32(from, i, type)};
        words[i] = (int32_t)(type == SHARD_I8 ? load_I32(from, i, type) : half.bits);
    }
    return words;
#endif
}

#define TEMPLATE "vectors.inc"
#include "each_compute_type.inc"

#endif
