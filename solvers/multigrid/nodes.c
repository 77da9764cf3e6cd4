/* The nodes of the finest level, and whether their entries form whole blocks on each rank. */
#include "amg.h"

#include "dist/partition/partition.h"

/* The boundary numbers its columns by the ghosts, so its blocks are whole only if the ghosts' are. */
static bool has_whole_ghosts(const shard_dist_matrix *a, int block) {
    if (a->ghost_count % block != 0) return false;
    for (int64_t i = 0; i < a->ghost_count; i += block)
        if (a->ghosts[i] % block != 0 || a->ghosts[i + block - 1] != a->ghosts[i] + block - 1) return false;
    return true;
}

static shard_status has_whole_nodes(shard_dist_matrix *a, int block, bool *whole) {
    *whole = !shard_splits_nodes(a->rows, block);
    if (block == 1 || !*whole) return SHARD_OK;
    shard_coarsen_job job;
    int64_t broken = !has_whole_ghosts(a, block);
    shard_status status = shard_job_on(a, block, &job);
    if (status == SHARD_OK && !broken) status = shard_run_job(a->comm->device, &job, SHARD_COUNT_BROKEN_NODES, &broken);
    SHARD_CHECK(shard_allreduce(a->comm, status, &broken, 1, MPI_INT64_T, MPI_SUM));
    *whole = broken == 0;
    return SHARD_OK;
}

shard_status shard_find_nodes(shard_amg *amg, const shard_precond_request *request) {
    amg->block = request->block_size;
    if (amg->block == 0) SHARD_CHECK(shard_guess_node_size(amg->original, &amg->block));
    amg->vectors = request->near_null.cols > 0 ? (int)request->near_null.cols : amg->block;
    amg->constant = request->near_null.cols == 0 && amg->block == 1;
    return has_whole_nodes(amg->original, amg->block, &amg->whole_nodes);
}
