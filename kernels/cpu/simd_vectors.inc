/* A register of real numbers, in which complex values lie as they do in memory. */

#define VECTOR TYPED(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define IS_SINGLE (sizeof(REAL) == 4)
#define REALS_IN_VALUE (1 + IS_COMPLEX)

typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES)));

SHARD_INLINE size_t TYPED(real_bytes)(bool single) { return single ? 4 : sizeof(REAL); }

/* From place `first` in an array of REAL or, if `single`, of float. */
SHARD_INLINE VECTOR TYPED(load_reals)(const void *array, int64_t first, bool single) {
    typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
    floats narrow = {0};
    VECTOR vector = {0};
    if (single) memcpy(&narrow, (const float *)array + first, sizeof narrow);
    else memcpy(&vector, (const REAL *)array + first, sizeof vector);
    return single ? __builtin_convertvector(narrow, VECTOR) : vector;
}

SHARD_INLINE VALUE TYPED(value_at)(const void *array, int64_t i, bool single) {
    if (!single) return ((const VALUE *)array)[i];
#if IS_COMPLEX
    return ((const value_C32 *)array)[i];
#else
    return ((const value_F32 *)array)[i];
#endif
}

/* Lanes whose bit is clear are zero, whatever memory holds. All must be readable. */
SHARD_INLINE VECTOR TYPED(load_masked)(const REAL *from, uint32_t mask) {
#ifdef __AVX512F__
    return _Generic(*from,
        float: _mm512_maskz_loadu_ps((__mmask16)mask, from),
        double: _mm512_maskz_loadu_pd((__mmask8)mask, from));
#else
    typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
    words bits = {0};
    UNROLLED for (int i = 0; i < VECTOR_BYTES / 4; i++) bits[i] = 1U << (4 * i / (int)sizeof(REAL));
    return (VECTOR)((words)TYPED(load_reals)(from, 0, false) & (words)((bits & mask) == bits));
#endif
}

SHARD_INLINE VECTOR TYPED(broadcast)(VALUE value) {
    VECTOR vector = {0};
    UNROLLED for (int i = 0; i < LANES; i++) vector[i] = i % REALS_IN_VALUE ? __imag__ value : __real__ value;
    return vector;
}

/* Products value by value. For complex ones that is a re(b) + i a im(b). */
SHARD_INLINE VECTOR TYPED(multiply_vectors)(VECTOR a, VECTOR b) {
#if IS_COMPLEX
    VECTOR swapped = {0}, re = {0}, im = {0}, signs = {0};
    UNROLLED for (int i = 0; i < LANES; i++) {
        swapped[i] = a[i ^ 1];
        re[i] = b[i & ~1];
        im[i] = b[i | 1];
        signs[i] = i % 2 ? 1 : -1;
    }
    return a * re + swapped * (im * signs);
#else
    return a * b;
#endif
}
