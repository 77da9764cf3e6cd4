/* The loops behind vector steps. See shard_simd_loops. */

static void TYPED(set)(int64_t length, void *out, shard_scalar a) {
    const VALUE value = TYPED(from_scalar)(a);
    for (int64_t i = 0; i < length; i++) ((VALUE *)out)[i] = value;
}

static void TYPED(scale)(int64_t length, void *out, shard_scalar a, const void *x) {
    const VALUE weight = TYPED(from_scalar)(a);
#pragma omp simd
    for (int64_t i = 0; i < length; i++) ((VALUE *)out)[i] = weight * ((const VALUE *)x)[i];
}

static void TYPED(combine)(int64_t length, void *out, shard_scalar a, const void *x, shard_scalar b, const void *y) {
    const VALUE x_weight = TYPED(from_scalar)(a), y_weight = TYPED(from_scalar)(b);
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        ((VALUE *)out)[i] = x_weight * ((const VALUE *)x)[i] + y_weight * ((const VALUE *)y)[i];
}

static void TYPED(multiply)(int64_t length, void *out, const void *x, const void *y) {
#pragma omp simd
    for (int64_t i = 0; i < length; i++) ((VALUE *)out)[i] = ((const VALUE *)x)[i] * ((const VALUE *)y)[i];
}

static void TYPED(quotient)(int64_t length, void *out, const void *x, const void *y) {
    for (int64_t i = 0; i < length; i++)
        ((VALUE *)out)[i] = TYPED(divide)(((const VALUE *)x)[i], ((const VALUE *)y)[i]);
}

/* Adds x^H y to a sum for each of `count` vectors x. Each has as many running sums as keep the adders busy. */
SHARD_INLINE void TYPED(dots)(int64_t length, const VALUE *x, int64_t stride, int count, const VALUE *y,
                              shard_scalar *sums) {
    enum { WIDTH = VECTOR_BYTES / sizeof(double) };
    const int64_t step = SHARD_BASIS_GROUP / count * WIDTH / REALS_IN_VALUE;
    vector_F64 straight[SHARD_BASIS_GROUP] = {0}, crossed[SHARD_BASIS_GROUP] = {0};
    int64_t i = 0;
    for (; i + step <= length; i += step) {
        UNROLLED for (int j = 0; j < SHARD_BASIS_GROUP; j++) {
            const vector_F64 a = load_reals_F64(x + j % count * stride + i, j / count * WIDTH, TYPED(SHARD));
            const vector_F64 b = load_reals_F64(y + i, j / count * WIDTH, TYPED(SHARD));
            vector_F64 swapped = {0};
            UNROLLED for (int lane = 0; lane < WIDTH; lane++) swapped[lane] = b[lane ^ 1];
            straight[j] += a * b;
            if (IS_COMPLEX) crossed[j] += a * swapped;
        }
    }
    UNROLLED for (int j = count; j < SHARD_BASIS_GROUP; j++) {
        straight[j % count] += straight[j];
        crossed[j % count] += crossed[j];
    }
    UNROLLED for (int j = 0; j < count; j++) {
        value_C64 sum = 0;
        UNROLLED for (int lane = 0; lane < WIDTH; lane += 2) {
            __real__ sum += straight[j][lane] + straight[j][lane + 1];
            __imag__ sum += crossed[j][lane] - crossed[j][lane + 1];
        }
        for (int64_t k = i; k < length; k++) sum += TYPED(conjugate)(x[j * stride + k]) * (y[k] * 1.0);
        sums[j].re += __real__ sum;
        sums[j].im += __imag__ sum;
    }
}

static void TYPED(dot)(int64_t length, const void *x, const void *y, shard_scalar *sum) {
    TYPED(dots)(length, x, 0, 1, y, sum);
}

static void TYPED(project)(int64_t length, const void *basis, int64_t stride, const void *w, shard_scalar *sums) {
    TYPED(dots)(length, basis, stride, SHARD_BASIS_GROUP, w, sums);
}

static void TYPED(expand)(int64_t length, const void *basis, int64_t stride, const shard_scalar *weights, void *w) {
    const VALUE a = TYPED(from_scalar)(weights[0]), b = TYPED(from_scalar)(weights[1]);
    const VALUE c = TYPED(from_scalar)(weights[2]), d = TYPED(from_scalar)(weights[3]);
    const VALUE *v = basis;
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        ((VALUE *)w)[i] += a * v[i] + b * v[stride + i] + c * v[2 * stride + i] + d * v[3 * stride + i];
}
