/* The loops of a sparse product's values. */

SHARD_INLINE void TYPED(add_row)(VALUE *restrict sums, shard_operand a, shard_operand b, int64_t row) {
    const shard_range picks = shard_operand_row(a, row);
    for (int64_t k = picks.begin; k < picks.end; k++) {
        const shard_range picked = shard_operand_row(b, a.columns[k]);
        const VALUE factor = ((const VALUE *)a.values)[k];
        for (int64_t j = picked.begin; j < picked.end; j++) sums[b.columns[j]] += factor * ((const VALUE *)b.values)[j];
    }
}

SHARD_INLINE void TYPED(multiply_rows_as)(const product_job *job, shard_range rows, VALUE *restrict sums, bool narrow) {
    const shard_spgemm_operands *operands = job->operands;
    const shard_operand a = shard_operand_of(&operands->a[0], narrow), b = shard_operand_of(&operands->b[0], narrow);
    const shard_operand c = job->c;
    VALUE *values = job->values;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const shard_range entries = shard_operand_row(c, row);
        if (entries.begin == entries.end) continue;
        const bool two_terms = shard_has_second_term(operands, row);
#if defined(__AVX512F__) && !IS_COMPLEX
        if (sizeof(VALUE) == sizeof(float) && !two_terms &&
            shard_sum_in_registers(a, b, b.entries <= operands->b[0].rows, row, c.columns + entries.begin,
                                   entries.end - entries.begin, (float *)job->values + entries.begin))
            continue;
#endif
        TYPED(add_row)(sums, a, b, row);
        if (two_terms)
            TYPED(add_row)(sums, shard_operand_of(&operands->a[1], false), shard_operand_of(&operands->b[1], false),
                           row);
        for (int64_t k = entries.begin; k < entries.end; k++) {
            values[k] = sums[c.columns[k]];
            sums[c.columns[k]] = 0;
        }
    }
}

static void TYPED(multiply_rows)(const product_job *job, shard_range rows, VALUE *sums) {
    if (shard_starts_narrow(job->operands)) TYPED(multiply_rows_as)(job, rows, sums, true);
    else TYPED(multiply_rows_as)(job, rows, sums, false);
}

#if !IS_COMPLEX

/* One row of a block. The lanes past its width take what follows it in memory, and come to nothing. */
typedef VALUE TYPED(block_row) __attribute__((vector_size(SHARD_MAX_BLOCK * sizeof(VALUE)), aligned(sizeof(VALUE))));

SHARD_INLINE void TYPED(add_block_row)(TYPED(block_row) *restrict sums, const int32_t *slots, shard_operand a,
                                       shard_operand b, shard_block_shape blocks, int64_t row) {
    const shard_range picks = shard_operand_row(a, row);
    for (int64_t k = picks.begin; k < picks.end; k += blocks.inner) {
        const shard_range picked = shard_operand_row(b, a.columns[k]);
        const int64_t a_stride = picks.end - picks.begin, b_stride = picked.end - picked.begin;
        const bool may_overread = picked.begin + blocks.inner * b_stride + SHARD_MAX_BLOCK <= b.entries;
        const VALUE *factors = (const VALUE *)a.values + k;
        for (int64_t j = picked.begin; j < picked.end; j += blocks.columns) {
            TYPED(block_row) right[SHARD_MAX_BLOCK], *block = sums + slots[b.columns[j]];
            for (int q = 0; q < blocks.inner; q++) {
                const VALUE *from = (const VALUE *)b.values + j + q * b_stride;
                VALUE padded[SHARD_MAX_BLOCK];
                if (!may_overread)
                    from = memcpy(memset(padded, 0, sizeof padded), from, (size_t)blocks.columns * sizeof *from);
                right[q] = *(const TYPED(block_row) *)from;
            }
            for (int i = 0; i < blocks.rows; i++) {
                TYPED(block_row) sum = block[i];
                for (int q = 0; q < blocks.inner; q++) sum += factors[i * a_stride + q] * right[q];
                block[i] = sum;
            }
        }
    }
}

/* The blocks of elasticity in three dimensions get loops of their own. */
static void TYPED(add_any_block_row)(void *sums, const int32_t *slots, shard_operand a, shard_operand b,
                                     shard_block_shape blocks, int64_t row) {
    if (blocks.rows == 3 && blocks.inner == 3)
        TYPED(add_block_row)(sums, slots, a, b, (shard_block_shape){3, 3, blocks.columns}, row);
    else if (blocks.rows == 6 && blocks.inner == 3)
        TYPED(add_block_row)(sums, slots, a, b, (shard_block_shape){6, 3, blocks.columns}, row);
    else if (blocks.rows == 6 && blocks.inner == 6)
        TYPED(add_block_row)(sums, slots, a, b, (shard_block_shape){6, 6, blocks.columns}, row);
    else TYPED(add_block_row)(sums, slots, a, b, blocks, row);
}

static void TYPED(multiply_blocks)(const product_job *job, shard_range rows, VALUE *sums, int32_t *slots) {
    const shard_spgemm_operands *operands = job->operands;
    const shard_block_shape blocks = operands->blocks;
    for (int64_t row = rows.begin; row < rows.end; row += blocks.rows) {
        const shard_range entries = shard_operand_row(job->c, row);
        if (entries.begin == entries.end) continue;
        int32_t used = 0;
        for (int64_t k = entries.begin; k < entries.end; k += blocks.columns, used += blocks.rows)
            slots[job->c.columns[k]] = used;
        for (int term = 0; term < operands->terms; term++)
            TYPED(add_any_block_row)(sums, slots, shard_operand_of(&operands->a[term], false),
                                     shard_operand_of(&operands->b[term], false), blocks, row);
        VALUE *out = (VALUE *)job->values + entries.begin;
        const VALUE *end = out + (entries.end - entries.begin) * blocks.rows;
        for (int i = 0; i < blocks.rows; i++) {
            for (int64_t slot = i; slot < used; slot += blocks.rows, out += blocks.columns) {
                if (end - out >= SHARD_MAX_BLOCK) memcpy(out, sums + slot * SHARD_MAX_BLOCK, sizeof(TYPED(block_row)));
                else memcpy(out, sums + slot * SHARD_MAX_BLOCK, (size_t)blocks.columns * sizeof *out);
            }
        }
        memset(sums, 0, (size_t)used * sizeof(TYPED(block_row)));
    }
}

#endif

static void TYPED(multiply_part)(void *argument, int part, int parts) {
    const product_job *job = argument;
    const shard_range rows = shard_product_rows(job->operands, part, parts);
#if !IS_COMPLEX
    if (job->by_blocks) TYPED(multiply_blocks)(job, rows, job->sums[part], job->slots[part]);
#endif
    if (!job->by_blocks) TYPED(multiply_rows)(job, rows, job->sums[part]);
}
