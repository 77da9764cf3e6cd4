/* Taking the system to the ranks and the order in which it is best solved, and its solution back. */
#include "job.h"

#include <inttypes.h>

/* Moving is part of the set-up, and is also shown alone. */
static void charge_move(job *run) {
    run->move_seconds += MPI_Wtime() - run->clock;
    charge(run, PHASE_SETUP);
}

shard_status move_matrix(job *run) {
    static const char *const shapes[] = {[SHARD_PARTITION_BLOCKS] = "blocks of rows",
                                         [SHARD_PARTITION_BOXES] = "boxes of the grid",
                                         [SHARD_PARTITION_GRAPH] = "parts of the graph"};
    shard_redistribution_options wanted = shard_redistribution_defaults();
    wanted.partition = run->options.partition;
    wanted.updatable = false;
    wanted.block_size = may_use_multigrid(&run->options) || run->options.block_size ? run->block_size : 1;
    show_progress("partitioning");
    charge(run, PHASE_SETUP);
    CHECK(shard_redistribution_create(run->a, run->work_comm, &wanted, &run->plan));
    CHECK(shard_redistribution_describe(run->plan, &run->split));
    shard_dist_matrix_destroy(run->a);
    run->a = NULL;
    charge_move(run);
    if (run->split.ranks > 1)
        report("partition", "%d %s, with %" PRId64 " ghosts in all", run->split.ranks, shapes[run->split.partition],
               run->split.ghosts);
    return SHARD_OK;
}

shard_status block_create_moved(const job *run, int64_t count, block *out) {
    shard_dist_matrix_info moved = {0};
    if (!run->split.moved) return block_create(run, run->matrix.row_layout, count, out);
    if (run->split.matrix) shard_dist_matrix_describe(run->split.matrix, &moved);
    return block_create_in(context_of(run->work_comm), moved.row_layout, run->type, count, out);
}

static shard_status carry(job *run, bool forward, block *vectors) {
    if (!run->split.moved) return SHARD_OK;
    const int64_t count = vectors->part.cols;
    block arrived = {0};
    charge(run, PHASE_SETUP);
    shard_status status =
        forward ? block_create_moved(run, count, &arrived) : block_create(run, run->matrix.row_layout, count, &arrived);
    for (int64_t j = 0; status == SHARD_OK && j < count; j++)
        status = (forward ? shard_redistribution_forward : shard_redistribution_backward)(
            run->plan, block_column(run, vectors, j), block_column(run, &arrived, j));
    block_free(vectors);
    *vectors = arrived;
    charge_move(run);
    return status;
}

shard_status move_forward(job *run, block *vectors) { return carry(run, true, vectors); }

shard_status move_back(job *run, block *vectors) { return carry(run, false, vectors); }
