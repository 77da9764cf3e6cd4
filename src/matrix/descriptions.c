/* The structs that describe a caller's arrays. They are checked where they are used. */
#include <shard/dense.h>
#include <shard/matrix.h>

shard_dense shard_dense_matrix(shard_type type, shard_dense_order order, int64_t rows, int64_t cols, int64_t ld,
                               const void *values) {
    return (shard_dense){type, order, rows, cols, ld, (void *)values, SHARD_LOCATION_AUTO};
}

shard_dense shard_dense_batch(shard_type type, int64_t length, int64_t count, int64_t stride, const void *values) {
    return shard_dense_matrix(type, SHARD_COLUMN_MAJOR, length, count, stride, values);
}

shard_dense shard_dense_vector(shard_type type, int64_t length, const void *values) {
    return shard_dense_batch(type, length, 1, length, values);
}

shard_dense shard_dense_at(shard_dense dense, shard_location location) {
    dense.location = location;
    return dense;
}

shard_sparse shard_sparse_of(shard_format format, shard_type type, int64_t rows, int64_t cols, int64_t entries,
                             const void *outer, const void *indices, const void *values) {
    const void *offsets = format == SHARD_COO ? NULL : outer, *coo_rows = format == SHARD_COO ? outer : NULL;
    return (shard_sparse){format,  rows,     cols,    entries, type, SHARD_I32, SHARD_I32, 0,
                          offsets, coo_rows, indices, values,  0,    1,         0};
}
