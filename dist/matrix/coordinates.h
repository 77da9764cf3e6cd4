/* Where a matrix's nodes lie, and the rigid-body modes that follow. */
#ifndef SHARD_DIST_COORDINATES_H
#define SHARD_DIST_COORDINATES_H

#include "nodes.h"

#include <math.h>

/* The nodes that a rank's rows belong to; ranks that split a node each have it. It starts as {0}. */
typedef struct {
    int dimensions; /* 0 if there are no coordinates */
    int node_rows;
    bool by_row; /* each row of a structure has its node's point, since the matrix's node map is needed to find it */
    shard_type type; /* f32 if that loses nothing on any rank, and else f64 */
    int64_t count;
    void *values; /* on the host, a node after another */
} shard_coordinates;

static inline size_t shard_node_bytes(const shard_coordinates *nodes) {
    return (size_t)nodes->dimensions * shard_type_size(nodes->type);
}

static inline double shard_coordinate(const shard_coordinates *nodes, int64_t node, int axis) {
    const int64_t i = node * nodes->dimensions + axis;
    return nodes->type == SHARD_F32 ? ((const float *)nodes->values)[i] : ((const double *)nodes->values)[i];
}

static inline int64_t shard_nodes_held(const shard_layout *rows, int node_rows) {
    return rows->count > 0 ? (rows->first + rows->count - 1) / node_rows - rows->first / node_rows + 1 : 0;
}

/* Collective. Checks and copies what a user gave to `caller`, in any split. `node_rows` is 0 to find it from the number
 * of nodes, and from the pattern of `a` unless that is NULL. `out->values` needs freeing even after a failure. */
shard_status shard_take_coordinates(const char *caller, shard_layout *rows, shard_dist_matrix *a, shard_status status,
                                    const shard_dense *given, int node_rows, shard_coordinates *out);

/* A box around some nodes. `low` is negated, so that a maximum joins two boxes. */
typedef struct {
    double low[3], high[3];
} shard_bounds;

enum { SHARD_BOUNDS_DOUBLES = 6 };

static const shard_bounds shard_no_bounds = {{-INFINITY, -INFINITY, -INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

/* Halving first keeps it finite. */
static inline double shard_half_width(const shard_bounds *box, int axis) {
    return box->high[axis] / 2 + box->low[axis] / 2;
}

/* Local. Widens `box` to hold the rank's nodes in [first, end). */
void shard_bound_nodes(const shard_coordinates *nodes, int64_t first, int64_t end, shard_bounds *box);

/* rigid_body.c */

static inline int shard_count_modes(int64_t dimensions) { return dimensions == 2 ? 3 : 6; }

/* Collective. Refuses nodes whose modes are not independent. */
shard_status shard_require_body(const char *caller, shard_comm *comm, const shard_coordinates *nodes);

/* Collective, but a failure may be this rank's alone. The nodes have a row for each dimension, or else are
 * `by_row`, and `axes` has each row's. */
shard_status shard_make_modes(const shard_layout *rows, shard_status status, const shard_coordinates *nodes,
                              const int8_t *axes, const shard_dense *modes);

#endif
