#include "product.h"

#include "src/matrix/pattern.h"

shard_status shard_product_pattern(shard_context *context, const shard_spgemm_operands *operands, shard_matrix **out) {
    shard_device *device = &context->device;
    shard_csr_view shape = {.rows = operands->a[0].rows, .cols = operands->b[0].cols, .type = operands->a[0].type};
    shard_storage storage = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(device->kernels.spgemm.find_pattern(device, operands, &storage.outer, &storage.indices, &shape.entries));
    shape.offsets.wide = shape.entries > INT32_MAX;
    SHARD_TRY(shard_adopt_block(context, &shape, &storage, out));
done:
    shard_storage_free(&storage);
    return status;
}

shard_status shard_product_values(const shard_spgemm_operands *operands, shard_matrix *c) {
    shard_device *device = &c->context->device;
    const shard_csr_view pattern = shard_matrix_view(c);
    SHARD_CHECK(device->kernels.spgemm.multiply(device, operands, &pattern, shard_matrix_values(c)));
    return shard_matrix_values_changed(c);
}

shard_status shard_transposed_pattern(shard_context *context, const shard_csr_view *a, shard_buffer *source,
                                      shard_matrix **out) {
    shard_pattern pattern;
    SHARD_CHECK(shard_pattern_transpose(&context->device, a, &pattern));
    *source = pattern.source;
    pattern.view.type = a->type;
    return shard_adopt_block(context, &pattern.view,
                             &(shard_storage){.outer = pattern.offsets, .indices = pattern.columns}, out);
}

shard_status shard_transposed_values(const void *values, const shard_buffer *source, bool conjugate,
                                     shard_matrix *transposed) {
    shard_device *device = &transposed->context->device;
    const shard_csr_view view = shard_matrix_view(transposed);
    SHARD_CHECK(device->kernels.array.gather(device, view.entries, shard_type_size(view.type),
                                             (shard_ints){source->data, view.offsets.wide}, values,
                                             shard_matrix_values(transposed)));
    return shard_transposed_finish(transposed, conjugate);
}

shard_status shard_transposed_finish(shard_matrix *transposed, bool conjugate) {
    shard_device *device = &transposed->context->device;
    const shard_csr_view view = shard_matrix_view(transposed);
    if (conjugate && shard_is_complex(view.type)) {
        const shard_row_job job = {.kind = SHARD_ROWS_CONJUGATE, .a = view, .out = shard_matrix_values(transposed)};
        SHARD_CHECK(device->kernels.rows.run(device, &job, NULL));
    }
    return shard_matrix_values_changed(transposed);
}
