/* The steps of multigrid's set-up that are not products, filters or scans. Part of kernels.h; coarsen_jobs.h has the
 * work itself, which every back end shares.
 *
 * Matrices are zero-based, with 32-bit columns and sorted rows that repeat no column. A node is `block` consecutive
 * rows, and but for SHARD_COUNT_BROKEN_NODES, the level is made of whole blocks. */
#ifndef SHARD_TABLE_COARSEN_H
#define SHARD_TABLE_COARSEN_H

/* SHARD_JOB(kind), with what it does for each of the job's `count` items. */
#define SHARD_COARSEN_JOBS(SHARD_JOB)                                                                                  \
    /* Tallies row item * stride if it sums to nearly zero, and its off-diagonal moduli to `limit` diagonals at most.  \
     */                                                                                                                \
    SHARD_JOB(SHARD_COUNT_BALANCED_ROWS)                                                                               \
    /* Tallies the node if its rows are not made of whole, aligned blocks. */                                          \
    SHARD_JOB(SHARD_COUNT_BROKEN_NODES)                                                                                \
    /* weights[row] = 1 / the sum of its moduli, over the phase of its diagonal entry; 0 for a row of zeros. Tallies   \
     * the row unless that sum lies between 1 / `limit` and `limit`. */                                                          \
    SHARD_JOB(SHARD_WEIGH_ROWS)                                                                                        \
    /* scales[node] = 1 / the root of its largest coupling, or 0 if the smoother can deal with it alone. Tallies the   \
     * square of its number of blocks. */                                                                              \
    SHARD_JOB(SHARD_SCALE_NODES)                                                                                       \
    /* Writes the node's row of `graph`, in f32: each coupling times both scales, and FLT_MAX on the diagonal. With a  \
     * block of 1, the graph has the level's own pattern. */                                                           \
    SHARD_JOB(SHARD_MEASURE_COUPLINGS)                                                                                 \
    /* new_labels[node] = its label, or else that of its strongest neighbour in `graph` that has one, or else -1. */   \
    SHARD_JOB(SHARD_JOIN_AGGREGATES)                                                                                   \
    /* A node that has a scale and no label becomes a root. Then roots[node] and members[node] say whether it is one,  \
     * and whether it has a label. */                                                                                  \
    SHARD_JOB(SHARD_FLAG_NODES)                                                                                        \
    /* From the scans of those flags: replaces the node's label by its aggregate's number, or by the number of         \
     * aggregates, and writes its rows of `tentative`, with values of 1. */                                            \
    SHARD_JOB(SHARD_START_TENTATIVE)                                                                                   \
    /* Factors the aggregate's rows of `near_null` into orthonormal columns in `tentative` and a triangle in           \
     * `coarse_near_null`. A dependent column becomes zero. The rows of `graph` list the aggregates' nodes. */         \
    SHARD_JOB(SHARD_FIT_NEAR_NULL)                                                                                     \
    /* Writes the row of `out` and `out_boundary`: 1 - `damping` times the l1-scaled level. `out` has the diagonal and \
     * some other entries; the rest are added to the diagonal, if their columns have a row in `tentative`. */          \
    SHARD_JOB(SHARD_FILTER_SMOOTHER)                                                                                   \
    /* Turns the row of `out` and `out_boundary` from A T into T - `damping` * weight * A T. */                        \
    SHARD_JOB(SHARD_SMOOTH_PRODUCT)

#define SHARD_JOB_KIND(kind) kind,
typedef enum { SHARD_COARSEN_JOBS(SHARD_JOB_KIND) } shard_coarsen_kind;
#undef SHARD_JOB_KIND

typedef struct {
    shard_coarsen_kind kind;
    int64_t count;
    shard_csr_view a, boundary; /* the level's two blocks; the boundary has every row, or else no entries */
    int block;
    bool by_sign;   /* the near-null vector is constant, so only entries that oppose the diagonal are couplings */
    bool both_ways; /* a coupling is the larger of an entry and its mirror image */
    int64_t stride;
    double limit, damping;
    void *weights;
    double *scales;
    shard_csr_view graph;
    int32_t *labels, *new_labels; /* the root of each node's aggregate */
    int32_t *roots, *members;
    int vectors;
    const void *near_null; /* one vector after another; NULL for a constant for each unknown of a node */
    void *coarse_near_null;
    shard_csr_view tentative, out, out_boundary;
} shard_coarsen_job;

typedef struct {
    /* Set-up. `tally` is on the host; if it is NULL, the job does not wait. */
    shard_status (*run)(shard_device *device, const shard_coarsen_job *job, int64_t *tally);
    /* Set-up. Picks roots among the nodes that have a neighbour, in a scattered order, until every such node is within
     * two steps of one. If the graph is symmetric, no two roots are. Every row has its diagonal entry.
     * labels[node] = node for a root, and -1 for the rest. */
    shard_status (*choose_roots)(shard_device *device, const shard_csr_view *graph, int32_t *labels);
} shard_coarsen_kernels;

#endif
