/* What all preconditioners share, and the one that is the caller's. */
#include "preconditioner.h"

#include <stdlib.h>

shard_status shard_preconditioner_create(shard_comm *comm, size_t bytes, shard_preconditioner base,
                                         shard_preconditioner **out) {
    shard_preconditioner *precond = NULL;
    const shard_status status = shard_agree(comm, shard_host_alloc(1, bytes, (void *)&precond));
    if (status != SHARD_OK) {
        free(precond);
        return status;
    }
    *precond = base;
    *out = precond;
    return SHARD_OK;
}

void shard_preconditioner_destroy(shard_preconditioner *precond) {
    if (precond && precond->release) precond->release(precond);
    free(precond);
}

shard_status shard_call_operator(const shard_operator *callback, shard_status status, const char *name, const void *x,
                                 void *y) {
    const int code = callback->apply(callback->user, x, y);
    if (status != SHARD_OK || code == 0) return status;
    return SHARD_FAIL(SHARD_ERR_CALLBACK, "the %s callback returned %d", name, code);
}

typedef struct {
    shard_preconditioner base;
    shard_operator callback;
} user_precond;

static shard_status apply(shard_preconditioner *self, shard_status status, const void *x, void *y) {
    return shard_call_operator(&((user_precond *)self)->callback, status, "preconditioner", x, y);
}

shard_status shard_make_callback(const shard_precond_request *request, shard_preconditioner **out) {
    SHARD_CHECK(
        shard_preconditioner_create(request->comm, sizeof(user_precond), (shard_preconditioner){.apply = apply}, out));
    ((user_precond *)*out)->callback = request->options->user_precond;
    return SHARD_OK;
}
