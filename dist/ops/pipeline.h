/* A rank's share of a triangular solve: its windows, and the messages between them. */
#ifndef SHARD_DIST_PIPELINE_H
#define SHARD_DIST_PIPELINE_H

#include "schedule.h"

typedef struct shard_pipeline shard_pipeline;

/* Collective. The triangle of `a`, which outlives the pipeline, is never transposed. `out` needs destroying even after
 * a failure, which may be this rank's alone. It is NULL on a rank that sends and receives nothing. */
shard_status shard_pipeline_create(const shard_dist_matrix *a, shard_fill fill, shard_diag diag, bool conjugate,
                                   int windows, shard_pipeline **out);
/* NULL is harmless. */
void shard_pipeline_destroy(shard_pipeline *pipeline);

/* Talks to neighbours only, who get NaN if `status` is a failure. */
shard_status shard_pipeline_solve(shard_pipeline *pipeline, shard_status status, const shard_sweep_args *args);

/* The rank's first row, counted from its own first, whose pivot is missing, or else, with `zeros`, was zero in a solve
 * with the present values; -1 for none. */
shard_status shard_pipeline_singular_row(const shard_pipeline *pipeline, bool zeros, int64_t *row);

#endif
