/* y = A x where the matrix has been placed, so that only the copy is ever analysed for products. */
#include "job.h"

#include <inttypes.h>

void charge_move(job *run) {
    run->move_seconds += MPI_Wtime() - run->clock;
    charge(run, PHASE_SETUP);
}

void report_partition(const job *run) {
    static const char *const shapes[] = {[SHARD_PARTITION_BLOCKS] = "blocks of rows",
                                         [SHARD_PARTITION_BOXES] = "boxes of the grid",
                                         [SHARD_PARTITION_GRAPH] = "parts of the graph"};
    if (run->split.ranks > 1)
        report("partition", "%d %s, with %" PRId64 " ghosts in all", run->split.ranks, shapes[run->split.partition],
               run->split.ghosts);
}

static shard_status make_room(const job *run, bool moved, block *out) {
    shard_dist_matrix_info copy = {0};
    if (!moved) return block_create(run, run->rows, 1, out);
    if (run->split.matrix) shard_dist_matrix_describe(run->split.matrix, &copy);
    return block_create_in(context_of(run->work_comm), copy.row_layout, run->type, 1, out);
}

/* Replaces a vector with its moved copy. */
static shard_status carry(job *run, shard_redistribution *plan, bool forward, block *vector) {
    if (!run->split.moved) return SHARD_OK;
    block arrived = {0};
    charge(run, PHASE_SETUP);
    shard_status status = make_room(run, forward, &arrived);
    if (status == SHARD_OK)
        status =
            (forward ? shard_redistribution_forward : shard_redistribution_backward)(plan, vector->part, arrived.part);
    block_free(vector);
    *vector = arrived;
    charge_move(run);
    return status;
}

shard_status multiply(job *run, void *x) {
    static const double one[2] = {1, 0}, zero[2] = {0, 0};
    shard_dist_matrix *a = run->split.ranks ? run->split.matrix : run->a;
    return a ? shard_dist_spmv(a, SHARD_OP_NONE, one, ((block *)x)->part, zero, run->scratch.part) : SHARD_OK;
}

shard_status apply_matrix(job *run, shard_redistribution *plan, step product, block *vector) {
    CHECK(carry(run, plan, true, vector));
    CHECK(make_room(run, run->split.moved, &run->scratch));
    const shard_status status = product(run, vector);
    block_free(vector);
    *vector = run->scratch;
    run->scratch = (block){0};
    CHECK(plan ? shard_redistribution_join(plan, status, NULL) : together(status));
    return carry(run, plan, false, vector);
}
