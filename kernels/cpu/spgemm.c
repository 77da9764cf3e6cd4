/* The values of a sparse product whose pattern is known. */
#include "spgemm.h"
#include "values.h"

#ifdef __AVX512F__
#include "spgemm_registers.h"
#endif

#include <stdlib.h>

typedef struct {
    const shard_spgemm_operands *operands;
    shard_operand c;
    void *values;
    bool by_blocks;
    void *sums[SHARD_MAX_PARTS];     /* zero between rows: one for each column, or a padded block for each in a row */
    int32_t *slots[SHARD_MAX_PARTS]; /* by blocks: where the row at hand keeps the block that starts at each column */
} product_job;

#define TEMPLATE "spgemm.inc"
#include "each_value_type.inc"

static int64_t longest_block_row(const shard_csr_view *c, shard_block_shape blocks) {
    int64_t longest = 0;
    for (int64_t row = 0; row < c->rows; row += blocks.rows)
        longest = shard_max(longest, shard_row_begin(c, row + 1) - shard_row_begin(c, row));
    return longest / blocks.columns;
}

static shard_status multiply_narrow(shard_device *device, const shard_spgemm_operands *operands,
                                    const shard_csr_view *c, void *values) {
    static shard_task *const tasks[] = BY_VALUE_TYPE(multiply_part);
    const shard_block_shape blocks = operands->blocks;
    const int parts = shard_product_parts(device, operands);
    product_job job = {.operands = operands,
                       .c = shard_operand_of(c, false),
                       .values = values,
                       .by_blocks = shard_has_blocks(blocks) && !shard_is_complex(c->type)};
    const int64_t sums = job.by_blocks ? longest_block_row(c, blocks) * blocks.rows * SHARD_MAX_BLOCK : c->cols;
    shard_status status = SHARD_OK;
    for (int part = 0; part < parts; part++) {
        SHARD_TRY(shard_host_alloc(sums, shard_type_size(c->type), (void *)&job.sums[part]));
        if (job.by_blocks) SHARD_TRY(SHARD_HOST_ALLOC(job.slots[part], c->cols));
    }
    const int64_t slot_bytes = job.by_blocks ? c->cols * (int64_t)sizeof(int32_t) : 0;
    shard_count_scratch(device, parts * (sums * (int64_t)shard_type_size(c->type) + slot_bytes));
    shard_run_parts(tasks[c->type], &job, parts);
done:
    for (int part = 0; part < parts; part++) {
        free(job.sums[part]);
        free(job.slots[part]);
    }
    return status;
}

static shard_status multiply(shard_device *device, const shard_spgemm_operands *operands, const shard_csr_view *c,
                             void *values) {
    if (c->entries == 0) return SHARD_OK;
    shard_narrow_product narrow;
    shard_csr_view pattern = *c;
    shard_buffer columns = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_narrow_operands(device, operands, &narrow));
    SHARD_TRY(shard_narrow_pattern(device, &narrow, &pattern, &columns));
    status = multiply_narrow(device, &narrow.operands, &pattern, values);
done:
    shard_buffer_free(&columns);
    shard_narrow_product_free(&narrow);
    return status;
}

void SHARD_JOIN(shard_cpu_add_spgemm, SHARD_CPU_ISA)(shard_kernels *kernels) {
    kernels->spgemm = (shard_spgemm_kernels){SHARD_JOIN(shard_find_product_pattern, SHARD_CPU_ISA), multiply};
}
