/* Which rows belong to one node, as the pattern shows it: those that have the same columns. */
#ifndef SHARD_DIST_NODES_H
#define SHARD_DIST_NODES_H

#include "dist/comm/layout.h"

#include <shard/dist_matrix.h>

/* What a sample of the rows shows. */
typedef struct {
    int block_size;     /* the most consecutive rows that may all be nodes; 1 if there are none such */
    bool has_twins;     /* most rows have the columns of the row before or after */
    bool has_far_twins; /* the rows are in equal parts, and each is coupled to its like in the next */
} shard_node_sample;

/* Collective. */
shard_status shard_sample_nodes(const shard_dist_matrix *a, shard_node_sample *out);

/* Nodes whose rows may lie anywhere, and may be too few, as where single unknowns have been fixed and removed. They are
 * numbered in the order of their first rows. It starts as {0}, and its arrays are on the host. */
typedef struct {
    int size;        /* the rows of a whole node; 0 until they are looked for, and 1 if most rows are in none */
    int64_t count;   /* of all ranks */
    int64_t leading; /* the nodes whose first rows this rank has */
    int64_t *places; /* for each row: its node times `size`, plus the number of the node's rows before it */
    int8_t *axes;    /* for each row: which unknown of its node it is */
    bool has_axes;   /* or else they are -1 in nodes that are not whole */
} shard_node_map;

/* Collective. Fills `a->hints.nodes` unless that has been done. It reads the pattern on the host. */
shard_status shard_dist_find_nodes(shard_dist_matrix *a);

/* Collective. Completes the axes of nodes that have been found, from the present values. */
shard_status shard_dist_find_axes(shard_dist_matrix *a);

void shard_node_map_free(shard_node_map *map);

#endif
