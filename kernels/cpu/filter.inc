/* The loops of nnz and prune that read values. They are written so that the compiler vectorises them. */

SHARD_INLINE bool TYPED(is_nonzero)(VALUE value) {
#if IS_COMPLEX
    return (__real__ value != 0) | (__imag__ value != 0);
#else
    return value != 0;
#endif
}

SHARD_INLINE bool TYPED(is_above)(VALUE value, double threshold) {
#if IS_COMPLEX
    return shard_complex_is_above(__real__ value, __imag__ value, threshold);
#else
    return shard_real_is_above(value, threshold);
#endif
}

static int64_t TYPED(count_line)(const void *values, int64_t first, int64_t length) {
    const VALUE *restrict line = (const VALUE *)values + first;
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) count += TYPED(is_nonzero)(line[i]);
    return count;
}

static void TYPED(tally_lines)(const shard_dense *a, shard_range lines, shard_range places, int64_t *restrict tally) {
    const int64_t length = places.end - places.begin;
    for (int64_t j = lines.begin; j < lines.end; j++) {
        const VALUE *restrict line = (const VALUE *)a->values + j * a->ld + places.begin;
        for (int64_t i = 0; i < length; i++) tally[i] += TYPED(is_nonzero)(line[i]);
    }
}

SHARD_INLINE uint32_t TYPED(mark_word)(const VALUE *values, int count, double threshold) {
    shard_prefetch_stream(values, SHARD_WORD_BITS * sizeof(VALUE));
    uint32_t bits = 0;
#pragma omp simd reduction(| : bits)
    for (int i = 0; i < count; i++) bits |= (uint32_t)TYPED(is_above)(values[i], threshold) << i;
    return bits;
}

/* Marks some words of some rows, reading memory in order either way. */
static void TYPED(mark_above)(const shard_dense *dense, shard_range rows, shard_range words, double threshold,
                              shard_mark_word *marks) {
    enum { BAND = 512 };
    const shard_dense a = *dense;
    const VALUE *values = a.values;
    const int64_t row_words = shard_words_for(a.cols);
    if (a.order == SHARD_ROW_MAJOR) {
        for (int64_t row = rows.begin; row < rows.end; row++) {
            for (int64_t word = words.begin; word < words.end; word++) {
                const VALUE *from = values + row * a.ld + word * SHARD_WORD_BITS;
                const int64_t left = a.cols - word * SHARD_WORD_BITS;
                marks[row * row_words + word].bits = left >= SHARD_WORD_BITS
                                                         ? TYPED(mark_word)(from, SHARD_WORD_BITS, threshold)
                                                         : TYPED(mark_word)(from, (int)left, threshold);
            }
        }
        return;
    }
    for (int64_t first = rows.begin; first < rows.end; first += BAND) {
        const int64_t height = shard_min(BAND, rows.end - first);
        for (int64_t word = words.begin; word < words.end; word++) {
            uint32_t bits[BAND];
            memset(bits, 0, height * sizeof *bits);
            for (int bit = 0; bit < shard_min(SHARD_WORD_BITS, a.cols - word * SHARD_WORD_BITS); bit++) {
                const VALUE *column = values + (word * SHARD_WORD_BITS + bit) * a.ld + first;
                for (int64_t i = 0; i < height; i++) bits[i] |= (uint32_t)TYPED(is_above)(column[i], threshold) << bit;
            }
            for (int64_t i = 0; i < height; i++) marks[(first + i) * row_words + word].bits = bits[i];
        }
    }
}

static void TYPED(count_digits)(const void *values, int64_t first, int64_t length, int digit, uint64_t found,
                                int64_t *restrict counts) {
    const VALUE *restrict line = (const VALUE *)values + first;
    for (int64_t i = 0; i < length; i++) {
#if IS_COMPLEX
        const double magnitude = shard_modulus(__real__ line[i], __imag__ line[i]);
#else
        const double magnitude = fabs((double)line[i]);
#endif
        const int value = shard_digit_of(shard_key_of(magnitude), found, digit);
        if (value >= 0) counts[value]++;
    }
}
