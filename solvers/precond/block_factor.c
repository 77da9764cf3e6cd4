/* ILU(0) or IC(0) of each rank's diagonal block. */
#include "preconditioner.h"

#include "src/factor/factor.h"
#include "src/matrix/matrix.h"

typedef struct {
    shard_preconditioner base;
    shard_factor *factor;
    int64_t bytes; /* that two sweeps move */
} block_precond;

static shard_status apply(shard_linop *base, shard_status status, const void *x, void *y) {
    const block_precond *self = (block_precond *)base;
    SHARD_COUNT(SHARD_COUNT_BYTES, self->bytes);
    return status == SHARD_OK ? shard_factor_run(self->factor, x, y) : status;
}

/* A factor that exists only takes the new values. */
static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    block_precond *self = (block_precond *)base;
    shard_comm *comm = request->matrix->comm;
    const shard_csr_view block = shard_matrix_view(request->matrix->interior);
    shard_factor_options options = shard_factor_defaults();
    options.type = base->kind == &shard_ic0_kind ? SHARD_IC0 : SHARD_ILU0;
    base->negated = options.type == SHARD_IC0 && !(request->found & SHARD_FOUND_POSITIVE_DIAGONAL);
    self->bytes = shard_csr_pass_bytes(block.type, 2 * block.rows, block.entries);
    const shard_row_names names = {request->matrix->rows->first, request->matrix->rows->origins};
    const double dominance = options.type == SHARD_ILU0 ? request->options->dominance : 0;
    shard_status status = self->factor ? shard_factor_refresh(self->factor, &block, base->negated)
                                       : shard_factor_build(comm->context, &block, &options, base->negated, dominance,
                                                            names, &self->factor);
    shard_factor_info info = {0};
    if (status == SHARD_OK) status = shard_factor_describe(self->factor, &info);
    SHARD_CHECK(shard_allreduce(comm, status, &info.shift, 1, MPI_DOUBLE, MPI_MAX));
    if (info.shift > 0)
        SHARD_LOG_ONCE(comm, SHARD_LOG_INFO, "%s: a pivot failed, so the diagonal was shifted by up to %g of its size",
                       base->kind->name, info.shift);
    return SHARD_OK;
}

static void release(shard_preconditioner *base) { shard_factor_destroy(((block_precond *)base)->factor); }

const shard_precond_kind shard_ilu0_kind = {.name = "ilu0",
                                            .traits = SHARD_LINEAR,
                                            .bytes = sizeof(block_precond),
                                            .build = build,
                                            .refresh = build,
                                            .apply = apply,
                                            .release = release};

const shard_precond_kind shard_ic0_kind = {.name = "ic0",
                                           .traits = SHARD_LINEAR | SHARD_DEFINITE,
                                           .bytes = sizeof(block_precond),
                                           .build = build,
                                           .refresh = build,
                                           .apply = apply,
                                           .release = release};
