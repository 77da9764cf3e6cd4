#include "reference.h"

#include <float.h>

bool ref_is_complex(shard_type type) { return type == SHARD_C32 || type == SHARD_C64; }

size_t ref_size(shard_type type) {
    static const size_t sizes[] = {
        [SHARD_F32] = 4,  [SHARD_F64] = 8, [SHARD_C32] = 8, [SHARD_C64] = 16, [SHARD_F16] = 2,
        [SHARD_BF16] = 2, [SHARD_I8] = 1,  [SHARD_I32] = 4, [SHARD_I64] = 8};
    return sizes[type];
}

double ref_epsilon(shard_type type) {
    static const double epsilons[SHARD_I64 + 1] = {
        [SHARD_F32] = FLT_EPSILON, [SHARD_F64] = DBL_EPSILON, [SHARD_C32] = FLT_EPSILON,
        [SHARD_C64] = DBL_EPSILON, [SHARD_F16] = 0x1p-10,     [SHARD_BF16] = 0x1p-7};
    return epsilons[type];
}

/* The two 16-bit types differ only in how they split their bits. */
static int fraction_bits(shard_type type) { return type == SHARD_F16 ? 10 : 7; }
static int exponent_bias(shard_type type) { return (1 << (14 - fraction_bits(type))) - 1; }

static uint16_t encode_half(shard_type type, double value) {
    const int bits = fraction_bits(type), lowest = 1 - exponent_bias(type);
    const int infinity = 0x7FFF >> bits << bits, sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value)) return 0x7FFF;
    if (isinf(value)) return (uint16_t)(sign | infinity);
    const int exponent = fabs(value) < ldexp(1, lowest) ? lowest : ilogb(value);
    /* The leading 1, and any carry from rounding, add to the exponent field. */
    const int magnitude = ((exponent - lowest) << bits) + (int)nearbyint(ldexp(fabs(value), bits - exponent));
    return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

static double decode_half(shard_type type, uint16_t half) {
    const int bits = fraction_bits(type), field = (half & 0x7FFF) >> bits, fraction = half & ((1 << bits) - 1);
    double magnitude =
        ldexp(field ? fraction + (1 << bits) : fraction, (field ? field : 1) - exponent_bias(type) - bits);
    if (field == 0x7FFF >> bits) magnitude = fraction ? NAN : INFINITY;
    return half & 0x8000 ? -magnitude : magnitude;
}

static void store(shard_type type, void *array, int64_t i, ref_value value) {
    switch (type) {
    case SHARD_F32: ((float *)array)[i] = (float)creal(value); break;
    case SHARD_F64: ((double *)array)[i] = creal(value); break;
    case SHARD_C32: ((float complex *)array)[i] = (float complex)value; break;
    case SHARD_C64: ((double complex *)array)[i] = value; break;
    case SHARD_F16:
    case SHARD_BF16: ((uint16_t *)array)[i] = encode_half(type, creal(value)); break;
    case SHARD_I8: ((int8_t *)array)[i] = (int8_t)lrint(creal(value)); break;
    case SHARD_I32: ((int32_t *)array)[i] = (int32_t)lrint(creal(value)); break;
    default: ((int64_t *)array)[i] = llrint(creal(value)); break;
    }
}

static ref_value load(shard_type type, const void *array, int64_t i) {
    switch (type) {
    case SHARD_F32: return ((const float *)array)[i];
    case SHARD_F64: return ((const double *)array)[i];
    case SHARD_C32: return ((const float complex *)array)[i];
    case SHARD_C64: return ((const double complex *)array)[i];
    case SHARD_F16:
    case SHARD_BF16: return decode_half(type, ((const uint16_t *)array)[i]);
    case SHARD_I8: return ((const int8_t *)array)[i];
    case SHARD_I32: return ((const int32_t *)array)[i];
    default: return (double)((const int64_t *)array)[i];
    }
}

ref_value ref_round(shard_type type, ref_value value) {
    union {
        float f32;
        double f64;
        float complex c32;
        double complex c64;
        uint16_t half;
        int32_t i32;
        int64_t i64;
    } room = {0};
    store(type, &room, 0, value);
    return load(type, &room, 0);
}

ref_value ref_multiply(ref_value a, ref_value b) {
    if (cimag(a) == 0 && cimag(b) == 0) return creal(a) * creal(b);
    return ref_complex(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

void *ref_pack(shard_type type, int64_t count, const ref_value *values) {
    void *packed = test_alloc(count, ref_size(type));
    for (int64_t i = 0; i < count; i++) store(type, packed, i, values[i]);
    return packed;
}

ref_value *ref_unpack(shard_type type, int64_t count, const void *packed) {
    ref_value *values = test_alloc(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = load(type, packed, i);
    return values;
}

void *ref_pack_ints(shard_type type, int64_t count, const int64_t *ints, int base) {
    void *packed = test_alloc(count, ref_size(type));
    for (int64_t i = 0; i < count; i++) {
        if (type == SHARD_I64) ((int64_t *)packed)[i] = ints[i] + base;
        else ((int32_t *)packed)[i] = (int32_t)(ints[i] + base);
    }
    return packed;
}

int64_t *ref_unpack_ints(shard_type type, int64_t count, const void *packed, int base) {
    int64_t *ints = test_alloc(count, sizeof *ints);
    for (int64_t i = 0; i < count; i++)
        ints[i] = (type == SHARD_I64 ? ((const int64_t *)packed)[i] : ((const int32_t *)packed)[i]) - base;
    return ints;
}
