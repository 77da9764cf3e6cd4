/* Whether the levels reach every slow mode, so that a cycle on the residual is a guide to the error. Where they might
 * not, the solver checks the error as it would behind a weak preconditioner. */
#include "amg.h"

shard_status shard_tally_matrix(shard_dist_matrix *a, shard_tally_rows_args job, shard_tally *tally) {
    shard_device *device = a->comm->device;
    shard_items rows = shard_nodes_of(a, 1);
    rows.count = (rows.count + job.stride - 1) / job.stride;
    int64_t totals[] = {tally->sum, rows.count};
    shard_status status = shard_two_blocks_of(a, &job.a);
    if (status == SHARD_OK && totals[0] == 0)
        status = device->kernels.coarsen.tally_rows(device, rows, &job, &totals[0]);
    status = shard_allreduce(a->comm, status, totals, 2, MPI_INT64_T, MPI_SUM);
    *tally = (shard_tally){totals[0], totals[1]};
    return status;
}

/* Each unknown of a structure has a constant of its own among the near-null vectors, and those of one field have not.
 */
static shard_status lacks_rotations(const shard_amg *amg, const shard_precond_request *request, bool *lacks) {
    *lacks = amg->block > 1 && request->near_null.cols == 0;
    return *lacks && amg->whole_nodes ? shard_balances_each_unknown(amg->original, amg->block, lacks) : SHARD_OK;
}

/* The coarse levels get the lowest eigenvalue only roughly right. So they are far out where a flow runs into a trap,
 * and where a shift, which makes the rows' sums oppose the diagonal, brings it near zero. Large sums mean that the
 * slow modes are not constants. */
shard_status shard_judge_levels(shard_amg *amg, const shard_precond_request *request) {
    amg->base.mild = amg->finest != amg->original && !amg->doubtful; /* or single precision would not have done */
    amg->base.thorough = amg->lacks_rotations = false;
    if (request->self_adjoint) SHARD_CHECK(lacks_rotations(amg, request, &amg->lacks_rotations));
    if (amg->lossy || !amg->levels[amg->count - 1].solver || !request->self_adjoint) return SHARD_OK;
    const double large_sum = request->near_null.cols > 0 ? INFINITY : 0.1;
    const shard_tally_rows_args job = {.stride = SHARD_SAMPLE, .what = SHARD_TALLY_ROW_SUMS, .large_sum = large_sum};
    shard_tally score = {0};
    SHARD_CHECK(shard_tally_matrix(amg->original, job, &score));
    /* Rounding falls on both sides alike, and scores 1. */
    amg->base.thorough = shard_mean_of(score) <= 1.1 && !amg->lacks_rotations;
    return SHARD_OK;
}

static shard_status count_faint_entries(const shard_amg *amg, int64_t *count) {
    const shard_tally_rows_args job = {.stride = 1, .what = SHARD_TALLY_FAINT_ENTRIES, .weights = amg->levels->weights};
    shard_tally faint = {0};
    SHARD_CHECK(shard_tally_matrix(amg->finest, job, &faint));
    *count = faint.sum;
    return SHARD_OK;
}

/* The old values are still there only where the finest level is a copy. Without them, any faint entry may be new. */
shard_status shard_recall_faint_entries(shard_amg *amg) {
    if (amg->faint_entries >= 0) return SHARD_OK;
    amg->faint_entries = 0;
    return amg->finest == amg->original ? SHARD_OK : count_faint_entries(amg, &amg->faint_entries);
}

/* New values may run a crack or a contrast through the old coarse nodes. That shows as more faint entries than chance
 * would add. */
shard_status shard_judge_kept_levels(shard_amg *amg, const shard_precond_request *request) {
    SHARD_CHECK(shard_judge_levels(amg, request));
    if (!amg->base.thorough) return SHARD_OK;
    int64_t now = 0;
    SHARD_CHECK(count_faint_entries(amg, &now));
    amg->base.thorough = (double)(now - amg->faint_entries) <= 3 * sqrt((double)amg->faint_entries);
    return SHARD_OK;
}
