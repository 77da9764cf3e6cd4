/* What the two halves of the CPU's sparse product share. Both are compiled once for each instruction set. */
#ifndef SHARD_CPU_SPGEMM_H
#define SHARD_CPU_SPGEMM_H

#include "cpu.h"
#include "kernels/base/buffer.h"
#include "parallel.h"
#include "spgemm_narrow.h"

#include <string.h>

/* The arrays of an operand. */
typedef struct {
    shard_ints offsets;
    const int32_t *columns;
    const void *values;
    int64_t entries;
} shard_operand;

/* Whether the first term, which has nearly all the work, has 32-bit offsets. */
SHARD_INLINE bool shard_starts_narrow(const shard_spgemm_operands *operands) {
    return !operands->a[0].offsets.wide && !operands->b[0].offsets.wide;
}

/* A constant `narrow` tells the compiler that the offsets are. */
SHARD_INLINE shard_operand shard_operand_of(const shard_csr_view *a, bool narrow) {
    return (shard_operand){{a->offsets.data, a->offsets.wide && !narrow}, a->columns.data, a->values, a->entries};
}

SHARD_INLINE shard_range shard_operand_row(shard_operand a, int64_t row) {
    return (shard_range){shard_ints_get(a.offsets, row), shard_ints_get(a.offsets, row + 1)};
}

SHARD_INLINE bool shard_has_second_term(const shard_spgemm_operands *operands, int64_t row) {
    return operands->terms > 1 && shard_row_begin(&operands->a[1], row + 1) > shard_row_begin(&operands->a[1], row);
}

SHARD_INLINE bool shard_has_blocks(shard_block_shape blocks) { return blocks.rows * blocks.inner * blocks.columns > 1; }

/* The parts to share a product among. Each needs scratch for every column, which the work must repay. */
SHARD_INLINE int shard_product_parts(const shard_device *device, const shard_spgemm_operands *operands) {
    const int64_t work = operands->a[0].entries + operands->b[0].entries;
    return (int)shard_min(shard_parts_for_entries(device, 4 * work), 1 + 16 * work / (operands->b[0].cols + 1));
}

/* The parts' scratch is no buffer: lists grow within threads, and a dense row from calloc() costs only the pages that
 * its part reaches. This counts `bytes` of it, beside the buffers now held, in the device's peak. */
SHARD_INLINE void shard_count_scratch(shard_device *device, int64_t bytes) {
    const size_t held = device->bytes_in_use + (size_t)bytes;
    if (held > device->peak_bytes) device->peak_bytes = held;
}

/* A part's rows, which split no block. */
SHARD_INLINE shard_range shard_product_rows(const shard_spgemm_operands *operands, int part, int parts) {
    const shard_range rows = shard_share_rows(&operands->a[0], part, parts);
    const int height = operands->blocks.rows;
    return (shard_range){rows.begin / height * height, rows.end / height * height};
}

shard_status SHARD_JOIN(shard_find_product_pattern,
                        SHARD_CPU_ISA)(shard_device *device, const shard_spgemm_operands *operands,
                                       shard_buffer *offsets, shard_buffer *columns, int64_t *entries);

#endif
