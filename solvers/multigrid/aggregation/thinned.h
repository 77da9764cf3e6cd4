/* Matrices with some of the entries of another. All calls but shard_thin() are local. */
#ifndef SHARD_MULTIGRID_THINNED_H
#define SHARD_MULTIGRID_THINNED_H

#include "solvers/multigrid/level.h"

/* It starts as {0}. */
typedef struct {
    shard_dist_matrix *matrix;
    shard_buffer boundary_columns; /* as the other matrix numbers its ghosts */
} shard_thinned;

/* The entries above `threshold`, with the graph's values read as f32. */
shard_status shard_keep_above(shard_context *context, const shard_csr_view *graph, double threshold,
                              shard_matrix **out);

/* Allocates `room` for a mark on each entry. */
shard_status shard_start_marks(shard_dist_matrix *a, shard_buffer *room, shard_entry_marks *marks);
/* Collective. Makes the matrix of the marked entries, with their marks as values, and frees `room`. */
shard_status shard_thin(const shard_dist_matrix *a, shard_status status, shard_buffer *room,
                        const shard_entry_marks *marks, shard_thinned *out);
/* The blocks, with the column numbers of the other matrix. */
shard_status shard_thinned_blocks(const shard_thinned *thinned, shard_two_blocks *blocks);
void shard_thinned_free(shard_thinned *thinned);

#endif
