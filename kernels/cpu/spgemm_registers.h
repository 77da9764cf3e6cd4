/* Short rows of a product in f32, as multigrid has them, summed in AVX-512 registers. A loop over a short row of B is
 * mispredicted at its end. Here the row is loaded whole, and each lane of the result searches it for its own column. */
#ifndef SHARD_CPU_SPGEMM_REGISTERS_H
#define SHARD_CPU_SPGEMM_REGISTERS_H

#include "spgemm.h"

#include <immintrin.h>

enum { RESULT_LANES = 16, MOST_RESULT_REGISTERS = 2, SEARCHED_PIECE = 8 };

typedef struct {
    __m512i columns[MOST_RESULT_REGISTERS];
    __m512 sums[MOST_RESULT_REGISTERS];
} shard_register_row;

SHARD_INLINE __mmask16 shard_first_lanes(int64_t count) {
    return (__mmask16)((1U << shard_min(count, RESULT_LANES)) - 1);
}

/* Adds `factor` times the first `piece` entries of `picked`, or as many as it has. */
SHARD_INLINE void shard_add_piece(shard_register_row *row, int registers, __m512 factor, shard_operand b,
                                  shard_range picked, int piece) {
    const float *from = (const float *)b.values + picked.begin;
    const __mmask16 present = shard_first_lanes(picked.end - picked.begin);
    const __m512i columns =
        piece == 1 ? _mm512_set1_epi32(b.columns[picked.begin])
                   : _mm512_mask_loadu_epi32(_mm512_set1_epi32(INT32_MAX), present, b.columns + picked.begin);
    const __m512 values = piece == 1 ? _mm512_set1_ps(*from) : _mm512_maskz_loadu_ps(present, from);
    for (int i = 0; i < registers; i++) {
        __m512i places = _mm512_setzero_si512();
        for (int step = piece / 2; step > 0; step /= 2) {
            const __m512i further = _mm512_or_si512(places, _mm512_set1_epi32(step));
            const __mmask16 go = _mm512_cmple_epi32_mask(_mm512_permutexvar_epi32(further, columns), row->columns[i]);
            places = _mm512_mask_mov_epi32(places, go, further);
        }
        const __m512i found = piece == 1 ? columns : _mm512_permutexvar_epi32(places, columns);
        row->sums[i] = _mm512_mask3_fmadd_ps(factor, piece == 1 ? values : _mm512_permutexvar_ps(places, values),
                                             row->sums[i], _mm512_cmpeq_epi32_mask(found, row->columns[i]));
    }
}

SHARD_INLINE void shard_sum_in(int registers, int piece, shard_operand a, shard_operand b, int64_t row,
                               const int32_t *columns, int64_t length, float *out) {
    shard_register_row result;
    for (int64_t i = 0; i < registers; i++) {
        result.columns[i] =
            _mm512_maskz_loadu_epi32(shard_first_lanes(length - i * RESULT_LANES), columns + i * RESULT_LANES);
        result.sums[i] = _mm512_setzero_ps();
    }
    const shard_range picks = shard_operand_row(a, row);
    for (int64_t k = picks.begin; k < picks.end; k++) {
        const __m512 factor = _mm512_set1_ps(((const float *)a.values)[k]);
        for (shard_range picked = shard_operand_row(b, a.columns[k]); picked.begin < picked.end; picked.begin += piece)
            shard_add_piece(&result, registers, factor, b, picked, piece);
    }
    for (int64_t i = 0; i < registers; i++)
        _mm512_mask_storeu_ps(out + i * RESULT_LANES, shard_first_lanes(length - i * RESULT_LANES), result.sums[i]);
}

/* Writes a row of A B, which has `length` entries in `columns`, unless it is too long. With `single`, B's rows have
 * about one entry. */
SHARD_INLINE bool shard_sum_in_registers(shard_operand a, shard_operand b, bool single, int64_t row,
                                         const int32_t *columns, int64_t length, float *out) {
    if (length > (int64_t)MOST_RESULT_REGISTERS * RESULT_LANES) return false;
    if (single && length <= RESULT_LANES) shard_sum_in(1, 1, a, b, row, columns, length, out);
    else if (length <= RESULT_LANES) shard_sum_in(1, SEARCHED_PIECE, a, b, row, columns, length, out);
    else shard_sum_in(MOST_RESULT_REGISTERS, SEARCHED_PIECE, a, b, row, columns, length, out);
    return true;
}

#endif
