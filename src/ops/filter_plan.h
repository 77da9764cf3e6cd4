/* The inside of a filter, which prune.c and extract.c count with. */
#ifndef SHARD_SRC_FILTER_PLAN_H
#define SHARD_SRC_FILTER_PLAN_H

#include "filter.h"

#include <shard/filter.h>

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
