#include "src/matrix/checks.h"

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
    int64_t *place = shard_total_place(device, context->pointer_mode, total);
    SHARD_CHECK(device->kernels.filter.count_nonzeros(device, &a, by_row, ints, place));
    return shard_total_deliver(device, context->pointer_mode, total);
}
