/* A matrix with the same pattern as another, in another type. */
#include "dist/matrix/build.h"

static shard_status copy_pattern(const shard_matrix *block, shard_type type, shard_matrix **out) {
    shard_csr_view shape = shard_matrix_view(block);
    shape.type = type;
    return shard_copy_block(block->context, &shape, &shape, out);
}

static shard_status convert_values(const shard_dist_matrix *a, shard_dist_matrix *converted) {
    shard_device *device = a->comm->device;
    const shard_matrix *from[] = {a->interior, a->boundary.matrix};
    shard_matrix *to[] = {converted->interior, converted->boundary.matrix};
    for (int i = 0; i < 2; i++)
        SHARD_CHECK(device->kernels.array.convert(device, from[i]->arrays.entries, a->type, from[i]->arrays.values,
                                                  converted->type, shard_matrix_values(to[i])));
    return shard_dist_values_changed(converted);
}

shard_status shard_dist_convert(const shard_dist_matrix *a, shard_type type, bool share_pattern,
                                shard_dist_matrix **out) {
    shard_status status = SHARD_OK;
    shard_dist_matrix *result = NULL;
    shard_matrix *boundary = NULL;
    SHARD_TRY(shard_dist_matrix_start(a->rows, a->columns, type, &result));
    SHARD_TRY(share_pattern ? shard_matrix_share_pattern(a->interior, type, &result->interior)
                            : copy_pattern(a->interior, type, &result->interior));
    SHARD_TRY(copy_pattern(a->boundary.matrix, type, &boundary));
    SHARD_TRY(shard_attach_block(result, boundary, &a->boundary.targets, a->ghosts));
    SHARD_TRY(convert_values(a, result));
    if ((result->value_map = a->value_map)) result->value_map->references++;
done:
    shard_matrix_destroy(boundary);
    return shard_dist_matrix_connect(a->comm, status, result, out);
}

shard_status shard_dist_convert_again(const shard_dist_matrix *a, shard_dist_matrix *converted) {
    converted->version++;
    return convert_values(a, converted);
}

shard_status shard_dist_matrix_convert(const shard_dist_matrix *a, shard_type type, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, type=%s", (const void *)a, shard_type_name(type));
    shard_status status = shard_check_present(__func__, "out", out);
    if (status == SHARD_OK) status = shard_check_value_type(__func__, "type", type);
    if (status == SHARD_OK && shard_is_complex(a->type) && !shard_is_complex(type))
        status = SHARD_BAD_ARGUMENT(__func__, "type", SHARD_ERR_UNSUPPORTED, "is real, and the matrix is complex");
    SHARD_CHECK(shard_agree_equal(a->comm, status, "the type of the values", type));
    shard_dist_matrix *converted = NULL;
    SHARD_CHECK(shard_dist_convert(a, type, false, &converted));
    status = shard_convert_hints(a, converted);
    if (status == SHARD_OK) *out = converted;
    else shard_dist_matrix_destroy(converted);
    return status;
}
