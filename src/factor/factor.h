/* Incomplete factorisations for the library's own code: of a view, with no checks and no trace. */
#ifndef SHARD_SRC_FACTOR_H
#define SHARD_SRC_FACTOR_H

#include "src/context/context.h"

#include <shard/factor.h>

/* How messages number a block's rows: by `numbers` if that is not NULL, or else from `first`. */
typedef struct {
    int64_t first;
    const int64_t *numbers; /* on the host; they must outlive the factor */
} shard_row_names;

/* `a` is square, with strictly sorted rows. With `negate`, the factors are those of -A. `dominance` is as in
 * shard_row_job. */
shard_status shard_factor_build(shard_context *context, const shard_csr_view *a, const shard_factor_options *options,
                                bool negate, double dominance, shard_row_names names, shard_factor **out);

/* `a` has the pattern that was analysed. */
shard_status shard_factor_refresh(shard_factor *factor, const shard_csr_view *a, bool negate);

shard_status shard_factor_run(shard_factor *factor, const void *x, void *y);

#endif
