/* Products and solves for the library's own code: they run with no checks or trace, and scalars wherever the arguments
 * say. */
#ifndef SHARD_SRC_PLANS_H
#define SHARD_SRC_PLANS_H

#include "src/matrix/pattern.h"

#include <shard/spmv.h>
#include <shard/sptrsv.h>

/* A borrowed, untransposed sliced-ELL matrix forms no dot product. */
shard_status shard_spmv_run(shard_spmv_plan *plan, const shard_spmv_args *args);

/* The kernel table's add_to_targets(), where the back end has it. */
shard_status shard_spmv_add_to_targets(shard_spmv_plan *plan, const int32_t *targets, const shard_spmv_args *args,
                                       bool *done);

/* Checks a caller's right-hand sides and solutions, and sets all of `args` but alpha. A failure leaves it alone. */
shard_status shard_take_systems(const char *caller, const shard_context *context, shard_type type, int64_t rows,
                                const shard_dense *x, const shard_dense *y, shard_sweep_args *args);

/* Takes any number of systems if they share the matrix. */
shard_status shard_sptrsv_run(shard_sptrsv_plan *plan, const shard_sweep_args *args);

/* As shard_sptrsv_singularity(), with zero-based rows, one for each matrix of the batch, on the host. */
shard_status shard_sptrsv_singular_rows(shard_sptrsv_plan *plan, int64_t *rows);

#endif
