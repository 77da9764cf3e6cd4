/* A matrix that stores only its rows that have entries, and adds its product to a longer vector. */
#ifndef SHARD_DIST_ROW_BLOCK_H
#define SHARD_DIST_ROW_BLOCK_H

#include "dist/transport/host.h"
#include "src/ops/plans.h"

/* It starts as {0}. */
typedef struct {
    shard_matrix *matrix; /* owned CSR, zero-based and sorted; its row i is row targets[i] of the whole */
    shard_buffer targets; /* int32_t, ascending */
    shard_buffer scratch; /* three elements a row, of any value type */
} shard_row_block;

/* A block in the making, with its pattern on the host. It starts as {0}. */
typedef struct {
    int64_t rows;
    int64_t *targets, *offsets, *columns;
    shard_buffer values;
} shard_block_draft;

/* Makes room for a pattern, which has no rows as yet. */
shard_status shard_block_draft_alloc(int64_t rows, int64_t entries, shard_block_draft *draft);
void shard_block_draft_free(shard_block_draft *draft);

/* Takes the draft's values. `block` needs freeing even after a failure. */
shard_status shard_row_block_create(shard_context *context, shard_type type, int64_t cols, shard_block_draft *draft,
                                    shard_row_block *block);

/* The same for a block that has its targets, from arrays in back-end memory, which it takes. */
shard_status shard_row_block_adopt(shard_context *context, const shard_csr_view *shape, shard_storage *storage,
                                   shard_row_block *block);

static inline shard_ints shard_row_block_targets(const shard_row_block *block) {
    return (shard_ints){block->targets.data, false};
}

/* y += alpha B x, for a plan of the block's matrix, and args->dot += the same addition's dot product. No beta. */
shard_status shard_row_block_add(const shard_row_block *block, shard_spmv_plan *plan, shard_type type,
                                 const shard_spmv_args *args);

/* y = alpha op(B) x, for a transposed plan. No beta and no dot product. */
shard_status shard_row_block_transposed(const shard_row_block *block, shard_spmv_plan *plan, shard_type type,
                                        const shard_spmv_args *args);

void shard_row_block_free(shard_row_block *block);

#endif
