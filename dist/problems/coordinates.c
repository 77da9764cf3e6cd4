/* Where a problem's points lie. */
#include "generator.h"

#include "dist/io/operands.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"

#include <stdlib.h>

static shard_status write_coordinates(const char *caller, const shard_layout *points, const char *name,
                                      const shard_dense *coordinates) {
    shard_problem_info info;
    SHARD_CHECK(shard_check_present(caller, "name", name));
    SHARD_CHECK(shard_problem_describe(name, &info));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, points, points->global == info.rows / info.unknowns,
                     "has %lld rows, and the problem has %lld points", (long long)points->global,
                     (long long)(info.rows / info.unknowns));
    SHARD_CHECK(shard_check_dense(caller, "coordinates", points->comm->context, coordinates));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, coordinates, coordinates->rows == points->count && coordinates->cols == 3,
                     "must be %lld x 3, got %lld x %lld", (long long)points->count, (long long)coordinates->rows,
                     (long long)coordinates->cols);
    void *packed = NULL;
    SHARD_CHECK(shard_bulk_alloc(3 * points->count, shard_type_size(coordinates->type), &packed));
    for (int64_t i = 0; i < points->count; i++) {
        int64_t at[3];
        shard_position_of(info.grid, points->first + i, at);
        for (int axis = 0; axis < 3; axis++)
            shard_set_value(coordinates->type, packed, shard_packed_place(coordinates, i, axis),
                            (shard_scalar){(double)at[axis], 0});
    }
    const shard_status status = shard_copy_packed(points->comm->device, SHARD_COPY_UP, coordinates, packed);
    free(packed);
    return status;
}

shard_status shard_problem_coordinates(shard_layout *points, const char *name, shard_dense coordinates) {
    SHARD_REQUIRE_POINTER(points);
    SHARD_TRACE(points->comm->context, "points=%p, name=%s", (void *)points, name ? name : "NULL");
    return shard_agree(points->comm, write_coordinates(__func__, points, name, &coordinates));
}
