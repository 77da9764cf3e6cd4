/* Conversions between an array of `type` and the type that we compute in. A constant `type` leaves just one case. */

SHARD_INLINE VALUE TYPED(load)(const void *array, int64_t i, shard_type type) {
    switch (type) {
    case SHARD_F32: return (VALUE)((const value_F32 *)array)[i];
    case SHARD_F64: return (VALUE)((const value_F64 *)array)[i];
    case SHARD_C32: return (VALUE)((const value_C32 *)array)[i];
    case SHARD_C64: return (VALUE)((const value_C64 *)array)[i];
    case SHARD_F16: return (VALUE)shard_from_f16(((const uint16_t *)array)[i]);
    case SHARD_BF16: return (VALUE)shard_from_bf16(((const uint16_t *)array)[i]);
    case SHARD_I8: return (VALUE)(int32_t)((const int8_t *)array)[i];
    case SHARD_I32: return (VALUE)((const int32_t *)array)[i];
    default: return (VALUE)((const int64_t *)array)[i];
    }
}

/* `type` is the one that we compute in, or a 16-bit one. */
SHARD_INLINE void TYPED(store)(void *array, int64_t i, shard_type type, VALUE value) {
    if (type == SHARD_F16) ((uint16_t *)array)[i] = shard_to_f16((float)value);
    else if (type == SHARD_BF16) ((uint16_t *)array)[i] = shard_to_bf16((float)value);
    else ((VALUE *)array)[i] = value;
}
