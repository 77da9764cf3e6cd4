/* Elements of any type, including those that C has no arithmetic for. */
#ifndef SHARD_CPU_ELEMENTS_H
#define SHARD_CPU_ELEMENTS_H

#include "values.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

typedef union {
    float number;
    uint32_t bits;
} shard_float_bits;

enum { F32_INFINITY = 0x7f800000, F32_MAGNITUDE = 0x7fffffff, F16_INFINITY = 0x7c00, F16_NAN = 0x7e00 };
enum { BIAS_GAP = (127 - 15) << 23 }; /* between the exponents of f32 and f16 */

/* Drops the lowest bits, rounding to the nearest and ties to even. */
SHARD_INLINE uint32_t shard_round_off(uint32_t bits, int dropped) {
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

#ifdef __F16C__
SHARD_INLINE float shard_from_f16(uint16_t half) { return _cvtsh_ss(half); }
SHARD_INLINE uint16_t shard_to_f16(float number) { return _cvtss_sh(number, _MM_FROUND_TO_NEAREST_INT); }
#else
SHARD_INLINE float shard_from_f16(uint16_t half) {
    const uint32_t exponent = half & F16_INFINITY, bits = (uint32_t)(int32_t)(int16_t)half << 13 & 0x8fffe000;
    if (__builtin_expect(exponent != 0 && exponent != F16_INFINITY, 1))
        return (shard_float_bits){.bits = bits + BIAS_GAP}.number;
    if (exponent != 0) return (shard_float_bits){.bits = bits | F32_INFINITY}.number;
    return (half & 0x8000 ? -0x1p-24F : 0x1p-24F) * (float)(half & 0x3ff);
}

SHARD_INLINE uint16_t shard_to_f16(float number) {
    const uint32_t bits = (shard_float_bits){number}.bits, sign = bits >> 16 & 0x8000;
    const float size = fabsf(number);
    if (isnan(size)) return (uint16_t)(sign | F16_NAN);
    if (size >= 65520) return (uint16_t)(sign | F16_INFINITY);
    /* Beside 0.5, a float's last place is worth the least f16, so the addition does the rounding. */
    if (size < 0x1p-14F) return (uint16_t)(sign | ((shard_float_bits){size + 0.5F}.bits & 0x7ff));
    return (uint16_t)(sign | shard_round_off((bits & F32_MAGNITUDE) - BIAS_GAP, 13));
}
#endif

SHARD_INLINE float shard_from_bf16(uint16_t half) { return (shard_float_bits){.bits = (uint32_t)half << 16}.number; }

SHARD_INLINE uint16_t shard_to_bf16(float number) {
    const uint32_t bits = (shard_float_bits){number}.bits;
    return (uint16_t)(isnan(number) ? bits >> 16 | 0x40 : shard_round_off(bits, 16));
}

/* Integer products are summed without a sign, so that overflow wraps. */
typedef uint32_t value_I32;

SHARD_INLINE value_I32 conjugate_I32(value_I32 value) { return value; }

SHARD_INLINE value_I32 from_scalar_I32(shard_scalar scalar) {
    return fabs(scalar.re) < 0x1p63 ? (value_I32)(int64_t)scalar.re : 0;
}

SHARD_INLINE shard_scalar to_scalar_I32(value_I32 value) { return shard_scalar_of((int32_t)value, 0); }

/* shard_type_size(), for the compiler to fold. */
SHARD_INLINE int64_t shard_element_bytes(shard_type type) {
    static const int64_t sizes[] = {
#define SHARD_TYPE(tag, name, bytes) [tag] = (bytes),
#include "kernels/base/types.def"
    };
    return sizes[type];
}

#define TEMPLATE "elements.inc"
#include "each_compute_type.inc"

SHARD_INLINE shard_scalar shard_read_coefficient(const shard_coefficient *coefficient) {
    if (!coefficient->pointer) return coefficient->value;
    return to_scalar_C64(load_C64(coefficient->pointer, 0, coefficient->type));
}

#endif
