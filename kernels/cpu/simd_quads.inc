/* A triangular solve on one block of quads, which quads.h describes. */

SHARD_INLINE void TYPED(subtract_quads)(const char *at, bool wide, int64_t count, const VALUE *values, VALUE *y) {
    for (const VALUE *end = values + SHARD_QUAD * count; values < end; values += SHARD_QUAD) {
        shard_prefetch(values, STREAM_AHEAD_BYTES / 2 / sizeof(VALUE), sizeof(VALUE));
        const shard_quad quad = shard_quad_at(at, wide);
        const VALUE far =
            values[0] * y[quad.columns[0]] + values[1] * y[quad.columns[1]] + values[2] * y[quad.columns[2]];
        y[quad.row] = (y[quad.row] - far) - values[3] * y[quad.columns[3]];
        at += shard_quad_bytes(wide);
    }
}

static void TYPED(sweep_quads)(const shard_quads *quads, int64_t number, const void *set, bool unit,
                               shard_scalar scalar, const void *from, void *to) {
    const shard_quad_block block = ((const shard_quad_block *)quads->blocks.data)[number];
    const VALUE alpha = TYPED(from_scalar)(scalar), *x = from, *values = set;
    const VALUE *inverses = values + SHARD_QUAD * quads->count;
    VALUE *y = to;
#pragma omp simd
    for (int64_t i = block.rows.begin; i < block.rows.end; i++) y[i] = unit ? alpha * x[i] : alpha * x[i] * inverses[i];
    const char *indices = (const char *)quads->indices.data + block.first_byte;
    const int64_t count = block.quads.end - block.quads.begin;
    values += SHARD_QUAD * block.quads.begin;
    if (block.wide) TYPED(subtract_quads)(indices, true, count, values, y + block.origin);
    else TYPED(subtract_quads)(indices, false, count, values, y + block.origin);
}
