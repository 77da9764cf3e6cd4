/* The steps of multigrid's set-up that are not products, filters or scans. Part of kernels.h; coarsen_jobs.h has the
 * work itself, which every back end shares.
 *
 * Matrices are zero-based, with 32-bit columns and sorted rows that repeat no column. A node is `block` consecutive
 * rows, and but for SHARD_COUNT_BROKEN_NODES, the level is made of whole blocks. */
#ifndef SHARD_TABLE_COARSEN_H
#define SHARD_TABLE_COARSEN_H

typedef enum {
#define SHARD_JOB(kind) kind,
#include "coarsen.def"
} shard_coarsen_kind;

typedef struct {
    shard_coarsen_kind kind;
    int64_t count;
    shard_csr_view a, boundary; /* the level's two blocks; the boundary has every row, or else no entries */
    int block;
    bool by_sign; /* the near-null vector is constant, so only entries that oppose the diagonal are couplings */
    int64_t stride;
    double limit, damping;
    void *weights;
    void *sizes, *coarse_sizes; /* what each row's l1 norm would be if nothing had cancelled in its making */
    double *scales;
    shard_csr_view graph;
    float *boundary_strengths;    /* NULL unless the job is `by_sign` */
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
