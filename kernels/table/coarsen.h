/* The steps of multigrid's set-up that are not products, filters or scans, each with what it does for one of its items.
 * Part of kernels.h; coarsen_jobs.h has the work itself, which every back end shares.
 *
 * Matrices are zero-based, with 32-bit columns and sorted rows that repeat no column. A node is `block` consecutive
 * rows, and but for SHARD_TALLY_BROKEN_NODES, the level is made of whole blocks. A row's norm is what its l1 norm would
 * be if nothing had cancelled in its making. A node's label is the root of its aggregate, or -1. */
#ifndef SHARD_TABLE_COARSEN_H
#define SHARD_TABLE_COARSEN_H

typedef struct {
    shard_csr_view interior, boundary; /* the boundary has every row, or else no entries */
} shard_two_blocks;

#include "edges.h"

typedef enum {
    /* 1 if it sums to nearly zero, and its off-diagonal moduli to `most_off_diagonal` diagonals at most */
    SHARD_TALLY_BALANCED_ROWS,
    /* 2 if its sum opposes its diagonal entry, or exceeds `large_sum` times that entry though it does not dominate; and
     * 1 if the sum is zero */
    SHARD_TALLY_ROW_SUMS,
    SHARD_TALLY_BALANCED_UNKNOWNS, /* 1 if its entries for the same unknown of each `block` sum to nearly zero */
    SHARD_TALLY_BROKEN_NODES,      /* 1 unless the `block` rows from it on are made of whole, aligned blocks */
    SHARD_TALLY_CANCELLING_ROWS, /* 1 if its other entries of the diagonal's sign sum to over a tenth of the diagonal */
    SHARD_TALLY_FAINT_ENTRIES    /* its entries that are many decades below the inverse of its entry in `weights` */
} shard_row_tally;

/* Tallies `what` for row item * stride. */
typedef struct {
    shard_two_blocks a;
    int64_t stride;
    shard_row_tally what;
    union {
        double most_off_diagonal, large_sum;
        int block;
        const void *weights;
    };
} shard_tally_rows_args;

/* weights[row] = 1 / the sum of its moduli, over the phase of its diagonal entry. On the `finest` level, that sum is
 * written as the row's norm, and the row is tallied if it is out of single precision's range. On the others, a row
 * whose sum, times `slack`, is lost in the rounding of its norm is tallied, and gets a weight of 0.
 * A `sharp` weight is instead the diagonal's modulus over the sum of the squares, which brings W A closest to I. */
typedef struct {
    shard_two_blocks a;
    bool finest, sharp;
    double slack;
    void *norms, *weights;
} shard_weigh_rows_args;

/* coarse_norms[row] = the sum of `norms` times the squared moduli in the row. */
typedef struct {
    shard_csr_view restriction;
    const void *norms;
    void *coarse_norms;
} shard_restrict_norms_args;

/* The coupling of two nodes is the sum of the moduli in their block. Where the near-null vector is constant, it is
 * instead their entry's part that opposes the diagonal: `signs` then has the rows' weights, and `block` is 1. */
typedef struct {
    shard_two_blocks a;
    int block;
    const void *signs;
} shard_node_couplings;

/* scales[node] = 1 / the root of its largest coupling, or 0 if the smoother can deal with it alone. If entries of the
 * diagonal's sign `cancel` couplings, large ones make it smaller. If the node has over `hub_blocks` blocks, tallies the
 * square of their number. */
typedef struct {
    shard_node_couplings couplings;
    bool cancel;
    double hub_blocks;
    double *scales;
} shard_scale_nodes_args;

/* Writes the node's row of `graph`, in f32: each coupling times both scales, and FLT_MAX on the diagonal. With a block
 * of 1, the graph has the level's own pattern. */
typedef struct {
    shard_node_couplings couplings;
    const double *scales;
    shard_csr_view graph;
} shard_measure_couplings_args;

/* Raises the mirror images in `graph` of the node's entries in `strong` to their values. Both are in f32, and `graph`
 * has every diagonal entry. */
typedef struct {
    shard_csr_view strong, graph;
} shard_mirror_couplings_args;

/* A job marks each entry of its row: above 0 if it is to be kept, and 0 if not. */
typedef struct {
    shard_two_blocks a;
    float *interior, *boundary;
} shard_entry_marks;

/* A stray is a node whose strong couplings all lead to other ranks. It becomes a guest in the aggregate of a host
 * there, or else a root. Roles are in f32, which halos can carry, and a stray's is raised by its priority. */
enum { SHARD_ROLE_NONE, SHARD_ROLE_HOST, SHARD_ROLE_STRAY };

/* Writes the node's role, and a host of -1. Tallies the strays. There are `signs`. */
typedef struct {
    shard_node_couplings couplings;
    shard_csr_view strong;
    const double *scales;
    int64_t first_row;
    float *roles;
    int32_t *hosts;
} shard_find_strays_args;

/* A stray takes the strongest host among its strong ghosts, and loses its scale and its role. Without one, it becomes a
 * root and a host itself, if this is the `last` round or none of those ghosts is a stray of higher priority. */
typedef struct {
    shard_node_couplings couplings;
    const float *ghost_roles;
    bool last;
    double *scales;
    float *roles;
    int32_t *labels, *hosts;
} shard_find_hosts_args;

/* Marks with 1 the entry of the row's host, or without one its diagonal entry. */
typedef struct {
    shard_entry_marks marks;
    const int32_t *hosts;
} shard_mark_hosts_args;

/* new_labels[node] = its label, or else that of its strongest neighbour in `graph` that has one, or else -1. It is also
 * -1 if that coupling is a tiny share of the node's largest. */
typedef struct {
    shard_csr_view graph;
    const double *scales;
    const int32_t *labels;
    int32_t *new_labels;
} shard_join_aggregates_args;

/* A node that has a scale and no label becomes a root. Then roots[node] and members[node] say whether it is one, and
 * whether it has a label. */
typedef struct {
    const double *scales;
    int32_t *labels, *roots, *members;
} shard_flag_nodes_args;

/* From the scans of those flags: replaces the node's label by its aggregate's number, or by `aggregates`, and writes
 * its rows of `tentative`, with values of 1. */
typedef struct {
    int block, vectors, aggregates;
    const int32_t *roots, *members;
    int32_t *labels;
    shard_csr_view tentative;
} shard_start_tentative_args;

/* Factors the aggregate's rows of `near_null` into orthonormal columns in `tentative` and a triangle in
 * `coarse_near_null`. A dependent column becomes zero. */
typedef struct {
    int block, vectors;
    shard_csr_view nodes;  /* a row for each aggregate */
    const void *near_null; /* one vector after another; NULL for a constant for each unknown of a node */
    void *coarse_near_null;
    shard_csr_view tentative;
} shard_fit_near_null_args;

/* Keeps the diagonal entry, and unless the row of `tentative` is empty, the couplings that are strong for this row,
 * whatever they are for the other. `signs` and `cancel` are as above. */
typedef struct {
    shard_entry_marks marks;
    shard_two_blocks tentative;
    const void *signs;
    bool cancel;
} shard_mark_strong_args;

/* Keeps the `most` entries of largest modulus, but none below `share` of the first. */
typedef struct {
    shard_entry_marks marks;
    int most;
    double share;
} shard_mark_largest_args;

/* Writes the row of `out`, which has some of the entries of `a` with the same column numbers. They share out the sum of
 * the rest by their moduli. */
typedef struct {
    shard_two_blocks a, out;
} shard_truncate_row_args;

/* Writes the row of `out`: 1 - `damping` times the l1-scaled level. It has the diagonal and some of the level's other
 * entries, with the same column numbers. The rest are added to the diagonal, but for those whose columns have an empty
 * row in `tentative`. */
typedef struct {
    shard_two_blocks a, tentative;
    const void *weights;
    double damping;
    shard_two_blocks out;
} shard_filter_smoother_args;

/* Writes the row of each rigid-body mode. The translations come first, and rotation r turns axis r towards the next
 * one, about `middle` and in units of `radius`. The rows take the axes of each node in turn, starting with `first_axis`
 * of node 0; or if there are `axes`, each has a point of its own. */
typedef struct {
    const void *points; /* a node after another */
    shard_type point_type;
    int dimensions, first_axis;
    const int8_t *axes;
    double middle[3], radius;
    void *modes;
    int count;
    int64_t row_stride, mode_stride;
} shard_write_modes_args;

/* Turns the row of `product` from A T into T - `damping` * weight * A T. */
typedef struct {
    shard_csr_view tentative;
    const void *weights;
    double damping;
    shard_two_blocks product;
} shard_smooth_product_args;

typedef struct {
    shard_type type; /* of the level */
    int64_t count;
    int64_t entries; /* of the level, by which the CPU chooses its threads */
} shard_items;

typedef struct {
    /* Set-up. `tally` is on the host; if it is NULL, the job does not wait. */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define SHARD_JOB(name)                                                                                                \
    shard_status (*name)(shard_device * device, shard_items items, const shard_##name##_args *args, int64_t *tally);
// NOLINTEND(bugprone-macro-parentheses)
#include "coarsen.def"
    /* Set-up. Picks roots among the nodes that have a neighbour, in a scattered order, until every such node is within
     * two steps of one. If the graph is symmetric, no two roots are. Every row has its diagonal entry.
     * labels[node] = node for a root, and -1 for the rest. */
    shard_status (*choose_roots)(shard_device *device, const shard_csr_view *graph, int32_t *labels);
} shard_coarsen_kernels;

#endif
