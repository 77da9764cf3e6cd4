/* A register of real numbers, in which complex values lie as they do in memory. */

#define VECTOR TYPED(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define IS_SINGLE (sizeof(REAL) == 4)
#define REALS_IN_VALUE (1 + IS_COMPLEX)
#define VECTOR_VALUES (LANES / REALS_IN_VALUE)

typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES)));

/* From an array of `type`, starting at its real number `first`. */
SHARD_INLINE VECTOR TYPED(load_reals)(const void *array, int64_t first, shard_type type) {
    const int64_t real_bytes = shard_element_bytes(type) / shard_reals_in(type);
    const char *from = (const char *)array + first * real_bytes;
    if (real_bytes < 4) {
        const vector_words words = shard_widen(from, type);
        const shard_type compute = TYPED(SHARD);
        const bool to_float = type == SHARD_I8 && compute != SHARD_I32;
        return to_float ? (VECTOR) __builtin_convertvector(words, vector_floats) : (VECTOR)words;
    }
    typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
    floats narrow = {0};
    VECTOR vector = {0};
    if (real_bytes < (int64_t)sizeof(REAL)) memcpy(&narrow, from, sizeof narrow);
    else memcpy(&vector, from, sizeof vector);
    return real_bytes < (int64_t)sizeof(REAL) ? __builtin_convertvector(narrow, VECTOR) : vector;
}

/* From element `first` of an array of `type`. Beside complex values, a real one fills both lanes. */
SHARD_INLINE VECTOR TYPED(load_values)(const void *array, int64_t first, shard_type type) {
    if (!IS_COMPLEX || shard_is_complex(type)) return TYPED(load_reals)(array, first * REALS_IN_VALUE, type);
    REAL half __attribute__((vector_size(VECTOR_BYTES / 2)));
    memcpy(&half, (const REAL *)array + first, sizeof half);
    VECTOR vector = {0};
    UNROLLED for (int i = 0; i < LANES; i++) vector[i] = half[i / 2];
    return vector;
}

/* Lanes whose bit is clear become zero, whatever they held. */
SHARD_INLINE VECTOR TYPED(masked)(VECTOR vector, uint32_t mask) {
#ifdef __AVX512F__
    if (IS_SINGLE) return (VECTOR)_mm512_maskz_mov_ps((__mmask16)mask, (__m512)vector);
    return (VECTOR)_mm512_maskz_mov_pd((__mmask8)mask, (__m512d)vector);
#else
    vector_words bits = {0};
    UNROLLED for (int i = 0; i < VECTOR_BYTES / 4; i++) bits[i] = 1 << (4 * i / (int)sizeof(REAL));
    return (VECTOR)((vector_words)vector & ((bits & (int32_t)mask) == bits));
#endif
}

/* One element in every place, laid out as by load_values(). */
SHARD_INLINE VECTOR TYPED(broadcast)(const void *element, shard_type type) {
    const VALUE value = TYPED(load)(element, 0, type);
    VECTOR vector = {0};
    UNROLLED for (int i = 0; i < LANES; i++) vector[i] = i % shard_reals_in(type) ? __imag__ value : __real__ value;
    return vector;
}

/* Products value by value, where b came from an array of `type`. For a complex b that is a re(b) + i a im(b). */
SHARD_INLINE VECTOR TYPED(multiply_vectors)(VECTOR a, VECTOR b, shard_type type) {
    if (!shard_is_complex(type)) return a * b;
    VECTOR swapped = {0}, re = {0}, im = {0}, signs = {0};
    UNROLLED for (int i = 0; i < LANES; i++) {
        swapped[i] = a[i ^ 1];
        re[i] = b[i & ~1];
        im[i] = b[i | 1];
        signs[i] = i % 2 ? 1 : -1;
    }
    return a * re + swapped * (im * signs);
}

SHARD_INLINE VALUE TYPED(sum_of)(VECTOR vector) {
    UNROLLED for (int distance = LANES / 2; distance >= REALS_IN_VALUE; distance /= 2) {
        VECTOR swapped = {0};
        UNROLLED for (int i = 0; i < LANES; i++) swapped[i] = vector[i ^ distance];
        vector += swapped;
    }
    VALUE sum = 0;
    memcpy(&sum, &vector, sizeof sum);
    return sum;
}
