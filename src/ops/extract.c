#include "filter.h"

#include <shard/extract.h>

shard_rule shard_rule_triangle(shard_fill fill, shard_diag diag, int64_t shift) {
    const int gap = diag == SHARD_UNIT;
    return (shard_rule){.kind = SHARD_KEEP_BAND,
                        .lowest = fill == SHARD_UPPER ? shift + gap : INT64_MIN,
                        .highest = fill == SHARD_LOWER ? shift - gap : INT64_MAX};
}

static shard_status find_rule(const char *caller, const shard_matrix *a, shard_fill fill, shard_diag diag,
                              shard_rule *rule) {
    shard_log(a->context, SHARD_LOG_TRACE, "%s(a=%p, fill=%d, diag=%d)", caller, (const void *)a, fill, diag);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, fill, (unsigned)fill <= SHARD_UPPER, "is out of range, got %d", fill);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, diag, (unsigned)diag <= SHARD_UNIT, "is out of range, got %d", diag);
    const bool transposed = a->arrays.format == SHARD_CSC;
    *rule = shard_rule_triangle((fill == SHARD_UPPER) != transposed ? SHARD_UPPER : SHARD_LOWER, diag, 0);
    return SHARD_OK;
}

shard_status shard_extract(shard_matrix *a, shard_fill fill, shard_diag diag, shard_matrix **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_CHECK(shard_check_filterable(__func__, a));
    shard_rule rule;
    SHARD_CHECK(find_rule(__func__, a, fill, diag, &rule));
    return shard_matrix_filter(a, &rule, out);
}

shard_status shard_extract_count(shard_filter *filter, shard_fill fill, shard_diag diag, shard_dense offsets,
                                 int64_t *total) {
    SHARD_REQUIRE_POINTER(filter);
    SHARD_REQUIRE_IN(__func__, SHARD_ERR_UNSUPPORTED, filter, filter->matrix != NULL,
                     "is of a dense matrix, which can only be pruned");
    shard_rule rule;
    SHARD_CHECK(find_rule(__func__, filter->matrix, fill, diag, &rule));
    SHARD_CHECK(shard_check_count(__func__, filter, &offsets, total));
    return shard_filter_count(__func__, filter, &rule, &offsets, total);
}
