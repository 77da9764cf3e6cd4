/* Arithmetic that differs between real and complex values. */

SHARD_INLINE shard_scalar TYPED(to_scalar)(VALUE value) {
#if IS_COMPLEX
    return shard_scalar_of(__real__ value, __imag__ value);
#else
    return shard_scalar_of(value, 0);
#endif
}

/* A real type takes the real part. */
SHARD_INLINE VALUE TYPED(from_scalar)(shard_scalar scalar) {
#if IS_COMPLEX
    return __builtin_complex((REAL)scalar.re, (REAL)scalar.im);
#else
    return (REAL)scalar.re;
#endif
}

SHARD_INLINE VALUE TYPED(conjugate)(VALUE value) {
#if IS_COMPLEX
    return __builtin_complex(__real__ value, -__imag__ value);
#else
    return value;
#endif
}

SHARD_INLINE VALUE TYPED(divide)(VALUE a, VALUE b) {
#if IS_COMPLEX
    return TYPED(from_scalar)(shard_scalar_divide(TYPED(to_scalar)(a), TYPED(to_scalar)(b)));
#else
    return a / b;
#endif
}

SHARD_INLINE double TYPED(modulus)(VALUE value) {
#if IS_COMPLEX
    return hypot((double)__real__ value, (double)__imag__ value);
#else
    return fabs((double)value);
#endif
}

SHARD_INLINE VALUE TYPED(entry_value)(const shard_csr_view *a, int64_t entry) {
    const VALUE value = ((const VALUE *)a->values)[shard_value_position(a, entry)];
    return a->conjugate ? TYPED(conjugate)(value) : value;
}
