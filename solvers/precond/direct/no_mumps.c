/* Stands in for mumps.c in a build without MUMPS. */
#include "solvers/precond/preconditioner.h"

const bool shard_has_direct = false;

static shard_status build(shard_preconditioner *self, const shard_precond_request *request) {
    (void)self, (void)request;
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "this build of Shard has no MUMPS");
}

const shard_precond_kind shard_direct_kind = {.name = "direct", .bytes = sizeof(shard_preconditioner), .build = build};
