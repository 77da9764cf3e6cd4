#include "row_block.h"

#include <stdlib.h>

static shard_status upload(shard_device *device, int64_t count, const int64_t *values, bool wide, shard_buffer *out) {
    if (count == 1 && values[0] == 0) { /* the offsets of an empty block need no wait */
        SHARD_CHECK(shard_buffer_alloc(device, 1, shard_int_bytes(wide), out));
        return device->kernels.runtime.fill(device, out->data, 0, out->bytes);
    }
    SHARD_CHECK(shard_host_draft(device, count, shard_int_bytes(wide), out));
    for (int64_t i = 0; i < count; i++) shard_ints_set((shard_ints){out->data, wide}, i, values[i]);
    return shard_host_publish(device, out);
}

shard_status shard_row_block_adopt(shard_context *context, const shard_csr_view *shape, shard_storage *storage,
                                   shard_row_block *block) {
    SHARD_CHECK(shard_buffer_alloc(&context->device, 3 * shape->rows, shard_type_size(SHARD_C64), &block->scratch));
    return shard_adopt_block(context, shape, storage, &block->matrix);
}

shard_status shard_row_block_create(shard_context *context, shard_type type, int64_t cols, shard_block_draft *draft,
                                    shard_row_block *block) {
    shard_device *device = &context->device;
    const int64_t entries = draft->offsets[draft->rows];
    const bool wide = cols > INT32_MAX;
    const shard_csr_view shape = {.rows = draft->rows,
                                  .cols = cols,
                                  .entries = entries,
                                  .offsets.wide = wide || entries > INT32_MAX,
                                  .columns.wide = wide,
                                  .type = type};
    shard_storage storage = {.values = draft->values};
    draft->values = (shard_buffer){0};
    shard_status status = SHARD_OK;
    SHARD_TRY(upload(device, shape.rows + 1, draft->offsets, shape.offsets.wide, &storage.outer));
    SHARD_TRY(upload(device, entries, draft->columns, wide, &storage.indices));
    SHARD_TRY(upload(device, shape.rows, draft->targets, false, &block->targets));
    SHARD_TRY(shard_row_block_adopt(context, &shape, &storage, block));
done:
    shard_storage_free(&storage);
    return status;
}

shard_status shard_block_draft_alloc(int64_t rows, int64_t entries, shard_block_draft *draft) {
    SHARD_CHECK(SHARD_HOST_ALLOC(draft->targets, rows));
    SHARD_CHECK(SHARD_HOST_ALLOC(draft->offsets, rows + 1));
    return SHARD_HOST_ALLOC(draft->columns, entries);
}

void shard_block_draft_free(shard_block_draft *draft) {
    free(draft->targets);
    free(draft->offsets);
    free(draft->columns);
    shard_buffer_free(&draft->values);
    *draft = (shard_block_draft){0};
}

shard_status shard_row_block_add(const shard_row_block *block, shard_spmv_plan *plan, shard_type type,
                                 const shard_spmv_args *args) {
    shard_spmv_args adding = *args;
    bool done = false;
    adding.add_to_dot = true;
    SHARD_CHECK(shard_spmv_add_to_targets(plan, block->targets.data, &adding, &done));
    if (done) return SHARD_OK;
    shard_device *device = &block->matrix->context->device;
    const int64_t rows = block->matrix->arrays.rows;
    const shard_ints targets = shard_row_block_targets(block);
    const size_t bytes = shard_type_size(type);
    void *products = block->scratch.data, *partners = shard_address_of(products, rows, bytes);
    void *weights = args->weights ? shard_address_of(partners, rows, bytes) : NULL;
    if (args->dot) SHARD_CHECK(device->kernels.array.gather(device, rows, bytes, targets, args->dot_with, partners));
    if (weights) SHARD_CHECK(device->kernels.array.gather(device, rows, bytes, targets, args->weights, weights));
    const shard_spmv_args compact = {.alpha = args->alpha,
                                     .x = args->x,
                                     .y = products,
                                     .dot_with = partners,
                                     .dot = args->dot,
                                     .add_to_dot = true,
                                     .weights = weights};
    SHARD_CHECK(shard_spmv_run(plan, &compact));
    return device->kernels.array.scatter_add(device, rows, type, targets, products, args->y);
}

shard_status shard_row_block_transposed(const shard_row_block *block, shard_spmv_plan *plan, shard_type type,
                                        const shard_spmv_args *args) {
    SHARD_CHECK(shard_pick(&block->matrix->context->device, block->matrix->arrays.rows, shard_type_size(type),
                           shard_row_block_targets(block), args->x, block->scratch.data));
    return shard_spmv_run(plan, &(shard_spmv_args){.alpha = args->alpha, .x = block->scratch.data, .y = args->y});
}

void shard_row_block_free(shard_row_block *block) {
    shard_matrix_destroy(block->matrix);
    shard_buffer_free(&block->targets);
    shard_buffer_free(&block->scratch);
    block->matrix = NULL;
}
