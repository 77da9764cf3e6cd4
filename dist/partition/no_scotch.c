/* Stands in for scotch.c in a build without PT-Scotch. */
#include "partition.h"

const char *shard_scotch_obstacle(const shard_dist_matrix *a) {
    (void)a;
    return "this build of Shard has no PT-Scotch";
}

/* NOLINTBEGIN(readability-non-const-parameter): the signature is scotch.c's. */
shard_status shard_scotch_partition(const shard_layout *rows, shard_status status, const shard_host_rows *graph,
                                    const int64_t *weights, int parts, int *part_of) {
    (void)rows, (void)graph, (void)weights, (void)parts, (void)part_of;
    return shard_first_failure(status, SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s", shard_scotch_obstacle(NULL)));
}

shard_status shard_scotch_dissect(const shard_weighted_graph *graph, int32_t *order) {
    (void)graph, (void)order;
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s", shard_scotch_obstacle(NULL));
}
/* NOLINTEND(readability-non-const-parameter) */
