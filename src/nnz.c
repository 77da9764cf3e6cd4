#include "checks.h"

#include <inttypes.h>
#include <shard/nnz.h>

shard_status shard_nnz(shard_context *context, shard_dense a, shard_direction direction, shard_dense counts,
                       int64_t *total) {
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "rows=%" PRId64 ", cols=%" PRId64 ", ld=%" PRId64 ", order=%d, type=%s, direction=%d", a.rows,
                a.cols, a.ld, a.order, shard_type_name(a.type), direction);
    SHARD_REQUIRE_ENUM(direction, SHARD_BY_COLUMN);
    SHARD_CHECK(shard_check_dense(__func__, "a", context, &a));
    const bool by_row = direction == SHARD_BY_ROW;
    SHARD_CHECK(
        shard_check_ints(__func__, "counts", context, &counts, by_row ? a.rows : a.cols, by_row ? a.cols : a.rows));

    shard_device *device = &context->device;
    const shard_ints ints = shard_ints_of(counts.values, counts.type);
    if (!total || context->pointer_mode == SHARD_MEMORY_BACKEND || device->backend == SHARD_BACKEND_CPU)
        return device->kernels.filter.count_nonzeros(device, &a, by_row, ints, total);
    shard_status status = SHARD_OK;
    shard_buffer sum = {0};
    SHARD_TRY(shard_buffer_alloc(device, 1, sizeof *total, &sum));
    SHARD_TRY(device->kernels.filter.count_nonzeros(device, &a, by_row, ints, sum.data));
    status = shard_copy_out(device, SHARD_MEMORY_HOST, total, sum.data, sizeof *total);
done:
    shard_buffer_free(&sum);
    return status;
}
