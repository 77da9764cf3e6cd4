/* Dense arguments that may be on the host: finding out, and copying them to the back end and back. */
#ifndef SHARD_SRC_STAGING_H
#define SHARD_SRC_STAGING_H

#include "checks.h"

/* Vectors in back-end memory: the caller's own, or a copy. It starts as {0}, and keeps its copy's memory for the next
 * use. A copy has the caller's order, and no gaps. */
typedef struct {
    shard_dense on_backend, callers;
    shard_buffer copy;
} shard_staged;

/* Whether the device cannot compute on `a` where it is. Never on the CPU. */
bool shard_needs_staging(const shard_device *device, const shard_dense *a);

/* The context to check a stageable `a` against: NULL if it is on the host, where a GPU's rules do not hold. */
const shard_context *shard_context_holding(const shard_context *context, const shard_dense *a);

/* shard_check_vectors(), for vectors that may be on the host. */
shard_status shard_check_stageable(const char *caller, const char *name, const shard_context *context,
                                   const shard_dense *x, shard_type type, int64_t length);

/* Takes checked vectors, or a table in either order. Without `upload` a copy is not filled. Waits only to upload. */
shard_status shard_stage(shard_device *device, const shard_dense *vectors, bool upload, shard_staged *out);

/* Copies back and waits, if it is a copy. */
shard_status shard_unstage(const shard_staged *staged);

/* Vector j of a batch; NULL if there are no elements. */
static inline void *shard_dense_column(const shard_dense *all, int64_t j) {
    return shard_address_of(all->values, j * all->ld, shard_type_size(all->type));
}

void shard_staged_free(shard_staged *staged);

#endif
