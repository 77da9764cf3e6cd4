/* The loops of spmm.c, for one value type. `lanes` is constant in each instance. */

typedef REAL TYPED(reals) __attribute__((vector_size(REGISTER_BYTES)));

enum { TYPED(MOST_REGISTERS) = SHARD_MOST_LANES * sizeof(VALUE) / REGISTER_BYTES };

/* The sums of x times the real parts of some of a row's values, and times their imaginary parts. */
typedef struct {
    TYPED(reals) of[1 + IS_COMPLEX][TYPED(MOST_REGISTERS)];
} TYPED(lane_sums);

SHARD_INLINE void TYPED(add_entry)(TYPED(lane_sums) * sums, const shard_csr_view *a, int64_t entry, const VALUE *x,
                                   int64_t stride, int lanes) {
    const size_t bytes = (size_t)lanes * sizeof *x, each = bytes < REGISTER_BYTES ? bytes : REGISTER_BYTES;
    const VALUE value = TYPED(entry_value)(a, entry);
    x += shard_column_of(a, entry) * stride;
    const size_t registers = bytes / each;
#pragma GCC unroll 16
    for (size_t i = 0; i < registers; i++) {
        TYPED(reals) some = {0};
        memcpy(&some, (const char *)x + i * each, each);
#if IS_COMPLEX
        sums->of[0][i] += __real__ value * some;
        sums->of[1][i] += __imag__ value * some;
#else
        sums->of[0][i] += value * some;
#endif
    }
}

/* Several sets of sums take the entries in turn, so that no addition waits for the one before. */
SHARD_INLINE void TYPED(sum_row)(const shard_csr_view *a, int64_t row, const VALUE *x, int64_t stride, int lanes,
                                 VALUE *out) {
    const int registers = (int)shard_max(1, lanes * (int)sizeof *x / REGISTER_BYTES);
    const int ways = (int)shard_max(1, shard_min(2, SUM_REGISTERS / registers / (1 + IS_COMPLEX)));
    const int64_t end = shard_row_begin(a, row + 1);
    TYPED(lane_sums) sums[2] = {0};
    int64_t k = shard_row_begin(a, row);
    for (; ways == 2 && k + 1 < end; k += 2) {
        TYPED(add_entry)(&sums[0], a, k, x, stride, lanes);
        TYPED(add_entry)(&sums[1], a, k + 1, x, stride, lanes);
    }
    for (; k < end; k++) TYPED(add_entry)(&sums[0], a, k, x, stride, lanes);
    const size_t each = (size_t)lanes * sizeof *x / (size_t)registers;
#pragma GCC unroll 16
    for (int i = 0; i < registers; i++) {
        TYPED(reals) total = ways == 2 ? sums[0].of[0][i] + sums[1].of[0][i] : sums[0].of[0][i];
#if IS_COMPLEX
        const TYPED(reals) turned = ways == 2 ? sums[0].of[1][i] + sums[1].of[1][i] : sums[0].of[1][i];
        for (size_t j = 0; j < REGISTER_BYTES / sizeof(REAL); j++) total[j] += j % 2 ? turned[j - 1] : -turned[j + 1];
#endif
        memcpy((char *)out + (size_t)i * each, &total, each);
    }
}

SHARD_INLINE void TYPED(sum_tile)(shard_csr_view a, const shard_vector_set *x, shard_range rows, int lanes,
                                  VALUE *tile) {
    const bool plain = !a.columns.wide && !a.source.data && !a.conjugate && a.base == 0 && x->stride == lanes;
    if (plain) { /* restated, so that the compiler knows */
        a.columns.wide = a.conjugate = false;
        a.source.data = NULL;
        a.base = 0;
        for (int64_t row = rows.begin; row < rows.end; row++)
            TYPED(sum_row)(&a, row, x->at[0], lanes, lanes, tile + (row - rows.begin) * lanes);
    } else {
        for (int64_t row = rows.begin; row < rows.end; row++)
            TYPED(sum_row)(&a, row, x->at[0], x->stride, lanes, tile + (row - rows.begin) * lanes);
    }
}

SHARD_INLINE void TYPED(finish_lanes)(const shard_spmm_args *args, VALUE alpha, VALUE beta, int64_t row, int lanes,
                                      const VALUE *sums) {
    static const VALUE zeros[SHARD_MOST_LANES];
    const int64_t first = row * args->y.stride;
    VALUE *y = (VALUE *)args->y.at[0] + first;
    const VALUE *b = beta == 0 ? zeros : args->b ? (const VALUE *)args->b + first : y;
    const VALUE *start = args->start ? (const VALUE *)args->start + first : zeros;
    const VALUE weight = args->weights ? ((const VALUE *)args->weights)[row] : 1;
#pragma omp simd
    for (int j = 0; j < lanes; j++) y[j] = start[j] + weight * (alpha * sums[j] + beta * b[j]);
}

static void TYPED(finish_apart)(const shard_spmm_args *args, VALUE alpha, VALUE beta, shard_range rows, int lanes,
                                const VALUE *tile) {
    for (int j = 0; j < args->count; j++)
        for (int64_t row = rows.begin; row < rows.end; row++) {
            VALUE *y = (VALUE *)args->y.at[j] + (args->targets ? args->targets[row] : row) * args->y.stride;
            const VALUE product = alpha * tile[(row - rows.begin) * lanes + j];
            *y = beta == 0 ? product : product + beta * *y;
        }
}

SHARD_INLINE void TYPED(multiply_rows)(const product_job *job, shard_range all, int lanes) {
    const shard_spmm_args *args = job->args;
    const VALUE alpha = TYPED(from_scalar)(shard_read_coefficient(&args->alpha));
    const VALUE beta = TYPED(from_scalar)(shard_read_coefficient(&args->beta));
    _Alignas(CACHE_LINE_BYTES) VALUE tile[TILE_ROWS * SHARD_MOST_LANES];
    if (alpha == 0 && beta == 1) return;
    for (int64_t first = all.begin; first < all.end; first += TILE_ROWS) {
        const shard_range rows = {first, shard_min(all.end, first + TILE_ROWS)};
        if (alpha == 0) memset(tile, 0, sizeof tile);
        else TYPED(sum_tile)(*job->a, &args->x, rows, lanes, tile);
        if (!args->y.interleaved) TYPED(finish_apart)(args, alpha, beta, rows, lanes, tile);
        for (int64_t row = rows.begin; args->y.interleaved && row < rows.end; row++)
            TYPED(finish_lanes)(args, alpha, beta, args->targets ? args->targets[row] : row, lanes,
                                tile + (row - first) * lanes);
    }
}

static void TYPED(multiply_part)(void *argument, int part, int parts) {
    const product_job *job = argument;
    const shard_range rows = shard_share_rows(job->a, part, parts);
    switch (shard_lanes_for(job->args->count)) {
    case 4: TYPED(multiply_rows)(job, rows, 4); break;
    case 8: TYPED(multiply_rows)(job, rows, 8); break;
    default: TYPED(multiply_rows)(job, rows, 16);
    }
}

SHARD_INLINE VALUE TYPED(element_of)(const void *vector, int64_t i, bool single) {
#if IS_COMPLEX
    return single ? (VALUE)((const value_C32 *)vector)[i] : (VALUE)((const value_C64 *)vector)[i];
#else
    return single ? (VALUE)((const value_F32 *)vector)[i] : (VALUE)((const value_F64 *)vector)[i];
#endif
}

SHARD_INLINE void TYPED(read_tile)(const shard_move_args *args, shard_range rows, bool single,
                                   VALUE (*tile)[SHARD_MOST_LANES]) {
    const shard_vector_set *from = &args->from;
    const int lanes = shard_lanes_for(args->count);
    for (int64_t row = rows.begin; from->interleaved && row < rows.end; row++) {
        const int64_t first = (args->index.data ? shard_ints_get(args->index, row) : row) * from->stride;
        for (int j = 0; j < lanes; j += SHARD_FEWEST_LANES)
            for (int i = j; i < j + SHARD_FEWEST_LANES; i++)
                tile[row - rows.begin][i] = TYPED(element_of)(from->at[0], first + i, single);
    }
    for (int j = 0; !from->interleaved && j < args->count; j++)
        for (int64_t row = rows.begin; row < rows.end; row++)
            tile[row - rows.begin][j] = TYPED(element_of)(
                from->at[j], (args->index.data ? shard_ints_get(args->index, row) : row) * from->stride, single);
}

static void TYPED(move_part)(void *argument, int part, int parts) {
    const shard_move_args args = *(const shard_move_args *)argument;
    const shard_range all = shard_share(args.rows, part, parts);
    const size_t bytes = (size_t)shard_lanes_for(args.count) * sizeof(VALUE);
    _Alignas(CACHE_LINE_BYTES) VALUE tile[TILE_ROWS][SHARD_MOST_LANES] = {0};
    for (int64_t first = all.begin; first < all.end; first += TILE_ROWS) {
        const shard_range rows = {first, shard_min(all.end, first + TILE_ROWS)};
        if (shard_type_size(args.from_type) == (1 + IS_COMPLEX) * sizeof(float))
            TYPED(read_tile)(&args, rows, true, tile);
        else TYPED(read_tile)(&args, rows, false, tile);
        for (int64_t row = first; (args.weights || args.factor != 1) && row < rows.end; row++) {
            const VALUE factor = (REAL)args.factor * (args.weights ? ((const VALUE *)args.weights)[row] : 1);
            for (int j = 0; j < SHARD_MOST_LANES; j++) tile[row - first][j] *= factor;
        }
        for (int64_t row = first; args.to.interleaved && row < rows.end; row++)
            for (size_t done = 0; done < bytes; done += SHARD_FEWEST_LANES * sizeof(VALUE))
                memcpy((char *)((VALUE *)args.to.at[0] + row * args.to.stride) + done, (char *)tile[row - first] + done,
                       SHARD_FEWEST_LANES * sizeof(VALUE));
        for (int j = 0; !args.to.interleaved && j < args.count; j++)
            for (int64_t row = first; row < rows.end; row++)
                ((VALUE *)args.to.at[j])[row * args.to.stride] = tile[row - first][j];
    }
}
