#include "sides.h"

#include "dist/matrix/build.h"
#include "src/ops/product.h"

#include <stdlib.h>

shard_status shard_check_column_count(const shard_comm *comm, int64_t count) {
    if (count <= INT32_MAX) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_SIZE, "rank %d has over 2^31 - 1 columns of a product or sum: use more ranks",
                      comm->rank);
}

shard_status shard_sides_number(shard_sides *sides, const shard_layout *layout, const int64_t counts[2],
                                int64_t *const lists[2]) {
    SHARD_CHECK(shard_check_column_count(layout->comm, layout->count));
    SHARD_CHECK(SHARD_HOST_ALLOC(sides->candidates, counts[0] + counts[1]));
    for (int64_t done[2] = {0}; done[0] < counts[0] || done[1] < counts[1];) {
        const int next = done[0] == counts[0] || (done[1] < counts[1] && lists[1][done[1]] < lists[0][done[0]]);
        int64_t *column = &lists[next][done[next]++];
        const bool own = shard_layout_owns(layout, *column);
        if (!own && (sides->count == 0 || sides->candidates[sides->count - 1] != *column))
            sides->candidates[sides->count++] = *column;
        *column = own ? *column - layout->first : sides->count - 1;
    }
    return shard_check_column_count(layout->comm, sides->count);
}

shard_status shard_sides_boundary(shard_sides *sides, int term, shard_dist_matrix *b, const int64_t *numbers) {
    shard_device *device = b->comm->device;
    shard_csr_view *factor = &sides->operands[SHARD_BOUNDARY].b[term];
    shard_index uploaded = {0}, *columns = &sides->renumbered[term];
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_dist_boundary_view(b, factor));
    SHARD_TRY(shard_index_upload(device, b->ghost_count, numbers, NULL, 0, &uploaded));
    SHARD_TRY(shard_ints_alloc(device, factor->entries, false, &columns->buffer, &columns->ints));
    SHARD_TRY(device->kernels.array.gather(device, factor->entries, sizeof(int32_t), factor->columns,
                                           uploaded.ints.data, columns->ints.data));
    factor->cols = sides->count;
    factor->columns = columns->ints;
done:
    shard_index_free(&uploaded);
    return status;
}

shard_status shard_sides_build(shard_sides *sides, shard_dist_matrix *result) {
    shard_context *context = result->comm->context;
    SHARD_CHECK(shard_product_pattern(context, &sides->operands[SHARD_INTERIOR], &result->interior));
    if (sides->count == 0) return shard_attach_no_boundary(result);
    SHARD_CHECK(shard_product_pattern(context, &sides->operands[SHARD_BOUNDARY], &sides->boundary));
    SHARD_CHECK(shard_attach_block(result, sides->boundary, NULL, sides->candidates));
    free(sides->candidates);
    sides->candidates = NULL;
    return SHARD_OK;
}

shard_status shard_sides_write(const shard_sides *sides, shard_dist_matrix *result) {
    shard_device *device = result->comm->device;
    SHARD_CHECK(shard_product_values(&sides->operands[SHARD_INTERIOR], result->interior));
    if (!sides->boundary) return SHARD_OK;
    const shard_csr_view pattern = shard_matrix_view(sides->boundary);
    SHARD_CHECK(device->kernels.spgemm.multiply(device, &sides->operands[SHARD_BOUNDARY], &pattern,
                                                shard_matrix_values(result->boundary.matrix)));
    return shard_matrix_values_changed(result->boundary.matrix);
}

void shard_sides_free(shard_sides *sides) {
    free(sides->candidates);
    for (int term = 0; term < SHARD_MAX_TERMS; term++) shard_index_free(&sides->renumbered[term]);
    shard_matrix_destroy(sides->boundary);
}
