/* Prune and extract for the library's own code, whose matrices may be parts of a larger one. */
#ifndef SHARD_SRC_FILTER_H
#define SHARD_SRC_FILTER_H

#include "src/matrix/matrix.h"

#include <shard/filter.h>

/* Keeps the entries whose magnitude is not at most `threshold`. */
shard_rule shard_rule_above(double threshold);

/* Keeps a triangle of a matrix whose row i meets the diagonal in column i + shift. Labels may then be set. */
shard_rule shard_rule_triangle(shard_fill fill, shard_diag diag, int64_t shift);

/* A new owned matrix with the entries of a CSR or CSC one that the rule keeps. The rule sees shard_matrix_view().
 * Waits. */
shard_status shard_matrix_filter(shard_matrix *a, const shard_rule *rule, shard_matrix **out);

/* The same from a dense matrix to CSR with base 0, for SHARD_KEEP_ABOVE. */
shard_status shard_dense_filter(shard_context *context, const shard_dense *a, const shard_rule *rule,
                                shard_matrix **out);

/* Replaces counts on the host by their sums over all ranks. `status` is this rank's so far, and unless it is SHARD_OK
 * the counts must not be touched. Every rank must get the same result, and a failure if any rank gave one. */
typedef shard_status (*shard_sum_counts)(void *user, shard_status status, int64_t *counts, int length);

/* The threshold that prunes `percentage` of the elements of all the parts, which have one value type; there is at
 * least one part. With `sum`, which may be NULL, it is of all ranks' parts: each rank calls `sum` equally often,
 * whatever fails, though a failure after the last call is this rank's alone. Waits. */
shard_status shard_select_threshold(shard_device *device, const shard_dense *parts, int part_count, double percentage,
                                    shard_sum_counts sum, void *user, double *threshold);

/* The same on one rank, without waiting: the threshold is left in `selection`, in back-end memory. */
shard_status shard_select_queued(shard_device *device, const shard_dense *parts, int part_count, double percentage,
                                 shard_selection *selection);

/* The inside of a filter, which prune.c and extract.c count with. */
struct shard_filter {
    shard_context *context;
    shard_matrix *matrix; /* NULL for dense input */
    shard_csr_view sparse;
    shard_dense elements; /* the dense input, or the sparse one's values as a vector */
    shard_filter_input input;
    int64_t rows, cols; /* of the input, as the kernels see it */
    int base;
    shard_buffer scratch, selection;
    shard_marks marks;
    bool counted;
    int64_t total; /* of the latest count; -1 if only the back end knows it */
};

/* A matrix that can be filtered. */
shard_status shard_check_filterable(const char *caller, const shard_matrix *a);

/* The outputs of a count stage. */
shard_status shard_check_count(const char *caller, const shard_filter *filter, const shard_dense *offsets,
                               const int64_t *total);

/* The count stage, with checked outputs. */
shard_status shard_filter_count(const char *caller, shard_filter *filter, const shard_rule *rule,
                                const shard_dense *offsets, int64_t *total);

#endif
