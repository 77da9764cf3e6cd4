#include "derived.h"

#include "dist/matrix/build.h"

#include <stdlib.h>

shard_status shard_derived_start(size_t bytes, shard_derived base, shard_derived **out) {
    SHARD_CHECK(shard_host_alloc(1, bytes, (void *)out));
    **out = base;
    for (int i = 0; i < 2 && base.operands[i]; i++) shard_dist_matrix_retain(base.operands[i]);
    return SHARD_OK;
}

shard_status shard_derived_finish(shard_comm *comm, shard_status status, shard_dist_matrix *matrix,
                                  shard_derived *derived, shard_derived **out) {
    *out = NULL;
    SHARD_TRY(shard_dist_matrix_connect(comm, status, matrix, &matrix));
    derived->matrix = matrix;
    SHARD_TRY(shard_agree(comm, derived->write_values(derived)));
    *out = derived;
    derived = NULL;
done:
    shard_derived_destroy(derived);
    return status;
}

shard_status shard_derived_update(shard_derived *derived, shard_status status) {
    shard_comm *comm = derived->matrix->comm;
    SHARD_CHECK(derived->earlier ? shard_derived_update(derived->earlier, status) : shard_agree(comm, status));
    derived->matrix->version++;
    return shard_agree(comm, derived->write_values(derived));
}

void shard_derived_destroy(shard_derived *derived) {
    if (!derived) return;
    derived->release(derived);
    shard_dist_matrix_destroy(derived->matrix);
    for (int i = 0; i < 2; i++) shard_dist_matrix_destroy(derived->operands[i]);
    shard_derived_destroy(derived->earlier);
    free(derived);
}
