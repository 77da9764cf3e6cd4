/* Where a problem's points lie. */
#include "generator.h"

#include "dist/comm/arguments.h"
#include "dist/matrix/dist_matrix.h"
#include "dist/transport/host.h"
#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"

#include <stdlib.h>

/* Makes a packed copy of what `table` describes, with the points from `first` on. */
static shard_status list_points(const int64_t grid[3], int64_t first, shard_dense table, void **packed) {
    SHARD_CHECK(shard_bulk_alloc(3 * table.rows, shard_type_size(table.type), (void *)packed));
    void *values = *packed;
    int64_t at[3];
    shard_position_of(grid, first, at);
    for (int64_t i = 0; i < table.rows; i++, shard_step_to_next(grid, at))
        for (int axis = 0; axis < 3; axis++)
            shard_set_value(table.type, values, shard_packed_place(&table, i, axis),
                            (shard_scalar){(double)at[axis], 0});
    return SHARD_OK;
}

shard_status shard_give_coordinates(const shard_problem_info *info, shard_dist_matrix *a) {
    const int64_t *grid = info->grid, exact = 1 << FLT_MANT_DIG;
    const shard_type type = grid[0] <= exact && grid[1] <= exact && grid[2] <= exact ? SHARD_F32 : SHARD_F64;
    shard_dense table = shard_dense_matrix(type, SHARD_ROW_MAJOR, a->rows->count / info->unknowns, 3, 3, NULL);
    shard_status status =
        shard_agree(a->comm, list_points(grid, a->rows->first / info->unknowns, table, &table.values));
    if (status == SHARD_OK) status = shard_dist_matrix_set_coordinates(a, shard_dense_at(table, SHARD_LOCATION_HOST));
    free(table.values);
    return status;
}

static shard_status write_coordinates(const char *caller, const shard_layout *points, const char *name,
                                      const shard_dense *coordinates) {
    shard_problem_info info;
    SHARD_CHECK(shard_check_present(caller, "name", name));
    SHARD_CHECK(shard_problem_describe(name, &info));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, points, points->global == info.rows / info.unknowns,
                     "has %lld rows, and the problem has %lld points", (long long)points->global,
                     (long long)(info.rows / info.unknowns));
    SHARD_CHECK(shard_check_dense(caller, "coordinates", shard_context_holding(points->comm->context, coordinates),
                                  coordinates));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, coordinates, coordinates->rows == points->count && coordinates->cols == 3,
                     "must be %lld x 3, got %lld x %lld", (long long)points->count, (long long)coordinates->rows,
                     (long long)coordinates->cols);
    void *packed = NULL;
    SHARD_CHECK(list_points(info.grid, points->first, *coordinates, &packed));
    const shard_status status = shard_copy_packed(points->comm->device, SHARD_COPY_UP, coordinates, packed);
    free(packed);
    return status;
}

shard_status shard_problem_coordinates(shard_layout *points, const char *name, shard_dense coordinates) {
    SHARD_REQUIRE_POINTER(points);
    SHARD_TRACE(points->comm->context, "points=%p, name=%s", (void *)points, name ? name : "NULL");
    return shard_agree(points->comm, write_coordinates(__func__, points, name, &coordinates));
}
