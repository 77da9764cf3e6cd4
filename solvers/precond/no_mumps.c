/* Stands in for mumps.c in a build without MUMPS. */
#include "preconditioner.h"

const bool shard_has_direct = false;

shard_status shard_make_direct(const shard_precond_request *request, shard_preconditioner **out) {
    (void)request, (void)out;
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "this build of Shard has no MUMPS");
}
