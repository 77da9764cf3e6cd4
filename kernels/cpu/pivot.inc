/* The reciprocal of a row's pivot. If that is zero it is NaN, and the row is noted in *zero_pivot. */
SHARD_INLINE VALUE TYPED(invert_pivot)(VALUE pivot, int64_t row, int64_t *zero_pivot) {
    if (__builtin_expect(pivot != 0, 1)) return TYPED(divide)(1, pivot);
    shard_note_first_row(zero_pivot, row);
    return TYPED(from_scalar)(shard_scalar_of(NAN, NAN));
}
