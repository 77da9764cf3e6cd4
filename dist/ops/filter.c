/* Matrices that are derived block by block: prune and extract. */
#include "src/ops/filter.h"

#include "dist/matrix/build.h"

/* Collective. The interior keeps what `inner` says, and the boundary what `outer` says. */
static shard_status filter(const shard_dist_matrix *a, shard_status status, const shard_rule *inner,
                           const shard_rule *outer, shard_dist_matrix **out) {
    shard_dist_matrix *result = NULL;
    shard_matrix *remainder = NULL;
    if (status == SHARD_OK) status = shard_dist_matrix_start(a->rows, a->columns, a->type, &result);
    if (status == SHARD_OK) status = shard_matrix_filter(a->interior, inner, &result->interior);
    if (status == SHARD_OK && a->ghost_count > 0) status = shard_matrix_filter(a->boundary.matrix, outer, &remainder);
    if (status == SHARD_OK)
        status = remainder ? shard_attach_block(result, remainder, &a->boundary.targets, a->ghosts)
                           : shard_attach_no_boundary(result);
    shard_matrix_destroy(remainder);
    return shard_dist_matrix_connect(a->comm, status, result, out);
}

static shard_status sum_counts(void *comm, shard_status status, int64_t *counts, int length) {
    return shard_allreduce(comm, status, counts, length, MPI_INT64_T, MPI_SUM);
}

shard_status shard_dist_select_threshold(shard_comm *comm, const shard_dense *parts, int part_count, double percentage,
                                         double *threshold) {
    return shard_select_threshold(comm->device, parts, part_count, percentage, comm->size > 1 ? sum_counts : NULL, comm,
                                  threshold);
}

static shard_dense values_of(const shard_matrix *block) {
    return shard_dense_vector(block->arrays.type, block->arrays.entries, block->arrays.values);
}

/* `amount` is a percentage or a threshold. */
static shard_status prune(const char *caller, const shard_dist_matrix *a, bool by_percentage, double amount,
                          shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, a, a != NULL, "is NULL");
    shard_log(a->comm->context, SHARD_LOG_TRACE, "%s(a=%p, %s=%g)", caller, (const void *)a,
              by_percentage ? "percentage" : "threshold", amount);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_FILTER);
    shard_status status = shard_check_present(caller, "out", out);
    if (status == SHARD_OK) status = (by_percentage ? shard_check_percentage : shard_check_threshold)(caller, amount);
    SHARD_CHECK(shard_agree_equal(a->comm, status, by_percentage ? "the percentage" : "the threshold", amount));
    const shard_dense parts[] = {values_of(a->interior), values_of(a->boundary.matrix)};
    shard_rule rule = shard_rule_above(amount);
    if (by_percentage) status = shard_dist_select_threshold(a->comm, parts, 2, amount, &rule.threshold);
    return filter(a, status, &rule, &rule, out);
}

shard_status shard_dist_prune(const shard_dist_matrix *a, double threshold, shard_dist_matrix **out) {
    return prune(__func__, a, false, threshold, out);
}

shard_status shard_dist_prune_percentage(const shard_dist_matrix *a, double percentage, shard_dist_matrix **out) {
    return prune(__func__, a, true, percentage, out);
}

shard_status shard_dist_extract(const shard_dist_matrix *a, shard_fill fill, shard_diag diag, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, fill=%d, diag=%d", (const void *)a, fill, diag);
    SHARD_IN_PHASE(a->comm->device, SHARD_PHASE_FILTER);
    shard_status status = shard_check_present(__func__, "out", out);
    if (status == SHARD_OK) status = shard_check_choice(__func__, "fill", fill, SHARD_UPPER);
    if (status == SHARD_OK) status = shard_check_choice(__func__, "diag", diag, SHARD_UNIT);
    SHARD_CHECK(shard_agree_equal(a->comm, status, "the triangle", 2.0 * fill + diag));
    shard_index ghosts = {0};
    status = shard_index_upload(a->comm->device, a->ghost_count, a->ghosts, NULL, 0, &ghosts);
    const shard_rule inner = shard_rule_triangle(fill, diag, a->rows->first - a->columns->first);
    shard_rule outer = shard_rule_triangle(fill, diag, a->rows->first);
    outer.row_labels = shard_row_block_targets(&a->boundary);
    outer.column_labels = ghosts.ints;
    status = filter(a, status, &inner, &outer, out);
    shard_index_free(&ghosts);
    return status;
}
