/* Products with several vectors, for one rank and for many. */
#ifndef SHARD_SRC_SPMM_H
#define SHARD_SRC_SPMM_H

#include "src/matrix/checks.h"

/* The lanes for `count` vectors, with no gap between the rows. */
static inline shard_vector_set shard_lanes_at(const void *first, int count) {
    return (shard_vector_set){.at = {(void *)first}, .stride = shard_lanes_for(count), .interleaved = true};
}

/* Checks a caller's x and y, which may be in either order, and of the given lengths. */
shard_status shard_check_spmm(const char *caller, const shard_context *context, shard_type type, const shard_dense *x,
                              int64_t x_rows, const shard_dense *y, int64_t y_rows);

/* Sets `count`, `x` and `y` to as many of the columns from `first` on as one product takes. */
void shard_take_columns(const shard_dense *x, const shard_dense *y, int64_t first, shard_spmm_args *args);

/* Makes `scratch` large enough for the next call. */
shard_status shard_reserve_lanes(shard_device *device, shard_type type, int64_t rows, int count, shard_buffer *scratch);

/* Unless x is interleaved, replaces it by a copy that is. `scratch` grows as needed. */
shard_status shard_interleave_x(shard_device *device, shard_type type, int64_t rows, shard_buffer *scratch,
                                shard_spmm_args *args);

#endif
