#include "filter.h"
#include "src/matrix/checks.h"

#include <inttypes.h>
#include <shard/prune.h>

shard_rule shard_rule_above(double threshold) { return (shard_rule){.kind = SHARD_KEEP_ABOVE, .threshold = threshold}; }

/* `amount` is a percentage or a threshold. */
static shard_status find_rule(const char *caller, shard_context *context, const shard_dense *elements,
                              bool by_percentage, double amount, shard_rule *rule) {
    shard_log(context, SHARD_LOG_TRACE, "%s(elements=%" PRId64 ", %s=%g)", caller, elements->rows * elements->cols,
              by_percentage ? "percentage" : "threshold", amount);
    *rule = shard_rule_above(amount);
    if (!by_percentage) return shard_check_threshold(caller, amount);
    SHARD_CHECK(shard_check_percentage(caller, amount));
    return shard_select_threshold(&context->device, elements, 1, amount, NULL, NULL, &rule->threshold);
}

static shard_status prune_sparse(const char *caller, shard_matrix *a, bool by_percentage, double amount,
                                 shard_matrix **out) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    *out = NULL;
    SHARD_CHECK(shard_check_filterable(caller, a));
    SHARD_CHECK(shard_check_value_type(caller, "a", a->arrays.type));
    const shard_dense elements = shard_dense_vector(a->arrays.type, a->arrays.entries, a->arrays.values);
    shard_rule rule;
    SHARD_CHECK(find_rule(caller, a->context, &elements, by_percentage, amount, &rule));
    return shard_matrix_filter(a, &rule, out);
}

static shard_status prune_dense(const char *caller, shard_context *context, const shard_dense *a, bool by_percentage,
                                double amount, shard_matrix **out) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    *out = NULL;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, context, context != NULL, "is NULL");
    SHARD_CHECK(shard_check_dense(caller, "a", context, a));
    shard_rule rule;
    SHARD_CHECK(find_rule(caller, context, a, by_percentage, amount, &rule));
    return shard_dense_filter(context, a, &rule, out);
}

shard_status shard_prune(shard_matrix *a, double threshold, shard_matrix **out) {
    return prune_sparse(__func__, a, false, threshold, out);
}

shard_status shard_prune_percentage(shard_matrix *a, double percentage, shard_matrix **out) {
    return prune_sparse(__func__, a, true, percentage, out);
}

shard_status shard_prune_dense(shard_context *context, shard_dense a, double threshold, shard_matrix **out) {
    return prune_dense(__func__, context, &a, false, threshold, out);
}

shard_status shard_prune_dense_percentage(shard_context *context, shard_dense a, double percentage,
                                          shard_matrix **out) {
    return prune_dense(__func__, context, &a, true, percentage, out);
}

shard_status shard_prune_count(shard_filter *filter, const double *threshold, shard_dense offsets, int64_t *total) {
    SHARD_REQUIRE_POINTER(filter);
    SHARD_TRACE(filter->context, "filter=%p, threshold=%p, offsets=%p", (void *)filter, (const void *)threshold,
                offsets.values);
    SHARD_REQUIRE_POINTER(threshold);
    SHARD_CHECK(shard_check_value_type(__func__, "filter", filter->elements.type));
    SHARD_CHECK(shard_check_count(__func__, filter, &offsets, total));
    shard_rule rule = {.kind = SHARD_KEEP_ABOVE, .threshold_pointer = threshold};
    if (filter->context->pointer_mode == SHARD_MEMORY_HOST) {
        SHARD_CHECK(shard_check_threshold(__func__, *threshold));
        rule = shard_rule_above(*threshold);
    }
    return shard_filter_count(__func__, filter, &rule, &offsets, total);
}

shard_status shard_prune_count_percentage(shard_filter *filter, double percentage, shard_dense offsets, int64_t *total,
                                          double *threshold) {
    SHARD_REQUIRE_POINTER(filter);
    shard_context *context = filter->context;
    SHARD_TRACE(context, "filter=%p, percentage=%g, offsets=%p", (void *)filter, percentage, offsets.values);
    SHARD_CHECK(shard_check_percentage(__func__, percentage));
    SHARD_CHECK(shard_check_value_type(__func__, "filter", filter->elements.type));
    SHARD_CHECK(shard_check_count(__func__, filter, &offsets, total));
    shard_selection *selection = filter->selection.data;
    SHARD_CHECK(shard_select_queued(&context->device, &filter->elements, 1, percentage, selection));
    const shard_rule rule = {.kind = SHARD_KEEP_ABOVE, .threshold_pointer = &selection->threshold};
    SHARD_CHECK(shard_filter_count(__func__, filter, &rule, &offsets, total));
    if (!threshold) return SHARD_OK;
    return shard_copy_out(&context->device, context->pointer_mode, threshold, &selection->threshold, sizeof *threshold);
}
