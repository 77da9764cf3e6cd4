/* The checks that arrays pass on their way to becoming a matrix. */
#ifndef SHARD_SRC_VALIDATE_H
#define SHARD_SRC_VALIDATE_H

#include "matrix.h"

/* Everything but the contents of the arrays. */
shard_status shard_check_sparse(const char *caller, const shard_context *context, const shard_sparse *arrays,
                                shard_memory where, bool with_values);

/* The contents of checked arrays in back-end memory. `first_bad_row` is as in shard_pattern_report. Waits. */
shard_status shard_check_pattern(const char *caller, shard_device *device, const shard_sparse *a, shard_order *order,
                                 int64_t *first_bad_row);

#endif
