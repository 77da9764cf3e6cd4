/* The set-up jobs of the preconditioner for edge elements. Part of coarsen.h, whose rules they follow. */
#ifndef SHARD_TABLE_EDGES_H
#define SHARD_TABLE_EDGES_H

/* A vector for each axis of space. */
typedef struct {
    int count;
    void *along[3];
} shard_axes;

/* Writes the edge's rows of `free_gradient` and `ends`, which have the pattern of `gradient`. The first is a copy, and
 * the second has ones. `unit_edges` are `edges` times `scale`. Those and `ends` are of the type `inner`. `norms` gets
 * the diagonal entry of A times the square of the gradient's. `is_free` gets 1. But a row of A that only fixes its
 * unknown, to within rounding, gets zeros in all. */
typedef struct {
    shard_two_blocks a, gradient, free_gradient, ends;
    shard_axes edges, unit_edges;
    shard_type inner;
    double scale;
    void *norms, *is_free;
} shard_trace_edges_args;

/* Writes the row of `out`: each entry of `a` times the dot product of the edges of its row and its column. */
typedef struct {
    shard_two_blocks a, out;
    shard_axes edges, ghost_edges;
} shard_align_edges_args;

/* Adds `shift` times the row's norm to its diagonal entry, which is stored. An entry that is less than that is tallied
 * and becomes the norm, and one with no norm becomes 1. If `norms` is NULL, the norm is the entry itself. Otherwise it
 * is then divided by the new entry. */
typedef struct {
    shard_csr_view a;
    double shift;
    void *norms;
} shard_shift_nodes_args;

#endif
