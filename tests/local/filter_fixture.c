#include "filter_fixture.h"

#include <inttypes.h>

ref_matrix filter_reference(const ref_matrix *a, filter_rule rule) {
    if (rule.kind == BY_TRIANGLE) return ref_extract(a, rule.fill, rule.diag);
    return ref_prune(a, rule.kind == BY_THRESHOLD ? rule.amount : ref_percentage_threshold(a, rule.amount));
}

filter_arrays new_filter_arrays(const test_env *env, const ref_matrix *a, int64_t room, filter_rule rule, storage how) {
    return (filter_arrays){.how = how,
                           .offsets = new_vector(env, offset_type_of(how.indices),
                                                 (how.format == SHARD_CSC ? a->cols : a->rows) + 1, NULL),
                           .indices = new_vector(env, index_type_of(how.indices), room, NULL),
                           .values = new_vector(env, how.type, room, NULL),
                           .threshold_in = scalar_argument(env, SHARD_F64, rule.amount),
                           .total = scalar_result(env, sizeof(int64_t)),
                           .threshold_out = scalar_result(env, sizeof(double))};
}

void run_filter(shard_filter *filter, filter_rule rule, const filter_arrays *arrays) {
    switch (rule.kind) {
    case BY_THRESHOLD: MUST(shard_prune_count(filter, arrays->threshold_in, arrays->offsets, arrays->total)); break;
    case BY_PERCENTAGE:
        MUST(shard_prune_count_percentage(filter, rule.amount, arrays->offsets, arrays->total, arrays->threshold_out));
        break;
    case BY_TRIANGLE: MUST(shard_extract_count(filter, rule.fill, rule.diag, arrays->offsets, arrays->total)); break;
    }
    MUST(shard_filter_fill(filter, arrays->indices, arrays->values));
}

void expect_filtered(const test_env *env, const filter_arrays *got, const ref_matrix *want) {
    const ref_matrix outer = got->how.format == SHARD_CSC ? ref_apply(want, SHARD_OP_TRANSPOSE) : *want;
    const ref_matrix read = {outer.rows,
                             outer.cols,
                             *(const int64_t *)read_scalars(env, got->total, sizeof *got->total),
                             read_ints(env, got->offsets, got->how.base),
                             read_ints(env, got->indices, got->how.base),
                             read_vector(env, got->values)};
    EXPECT_MATRIX("the stages' result", &read, &outer);
}

static void check_stages(const test_env *env, shard_filter *filter, const ref_matrix *a, const ref_matrix *want,
                         filter_rule rule, storage how, test_random *random) {
    use_pointer_mode(env, (shard_memory)test_random_below(random, 2));
    how.indices = (index_pair)test_random_below(random, INDEX_PAIRS);
    const filter_arrays arrays = new_filter_arrays(env, a, want->entries, rule, how);
    run_filter(filter, rule, &arrays);
    expect_filtered(env, &arrays, want);
    if (rule.kind != BY_PERCENTAGE) return;
    const double threshold = ref_percentage_threshold(a, rule.amount);
    EXPECT_NEAR("threshold", *(const double *)read_scalars(env, arrays.threshold_out, sizeof threshold), threshold,
                ref_is_complex(how.type) ? threshold * 0x1p-51 : 0);
}

static void describe(const char *source, const ref_matrix *a, storage how, filter_rule rule) {
    test_describe("%s %" PRId64 " x %" PRId64 ", %s, rule %d, amount %g, fill %d, diag %d", source, a->rows, a->cols,
                  storage_name(how), rule.kind, rule.amount, rule.fill, rule.diag);
}

void check_sparse_filter(const test_env *env, const ref_matrix *a, storage how, const filter_rule *rules, size_t count,
                         test_random *random) {
    const size_t outer_mark = test_mark();
    shard_matrix *matrix = place(env, a, how).handle;
    storage result = how;
    result.base = (int)test_random_below(random, 2);
    shard_filter *filter = NULL;
    MUST(shard_filter_create(matrix, result.base, &filter));
    keep_filter(filter);
    for (size_t i = 0; i < count; i++) {
        const size_t mark = test_mark();
        const filter_rule rule = rules[i];
        describe("sparse", a, how, rule);
        const ref_matrix want = filter_reference(a, rule);
        check_stages(env, filter, a, &want, rule, result, random);
        shard_matrix *out = NULL;
        if (rule.kind == BY_TRIANGLE) MUST(shard_extract(matrix, rule.fill, rule.diag, &out));
        else MUST((rule.kind == BY_THRESHOLD ? shard_prune : shard_prune_percentage)(matrix, rule.amount, &out));
        expect_stored(env, keep_matrix(out), &want, how);
        test_release(mark);
    }
    test_release(outer_mark);
}

void check_dense_filter(const test_env *env, shard_dense dense, const ref_value *elements, const filter_rule *rules,
                        size_t count, test_random *random) {
    const ref_matrix a = ref_from_dense(dense.rows, dense.cols, elements);
    const storage result = {.type = dense.type, .base = (int)test_random_below(random, 2)};
    shard_filter *filter = NULL;
    MUST(shard_filter_create_dense(env->context, dense, result.base, &filter));
    keep_filter(filter);
    for (size_t i = 0; i < count; i++) {
        const size_t mark = test_mark();
        const filter_rule rule = rules[i];
        describe(dense.order == SHARD_ROW_MAJOR ? "row-major" : "column-major", &a, result, rule);
        const ref_matrix want = filter_reference(&a, rule);
        check_stages(env, filter, &a, &want, rule, result, random);
        shard_matrix *out = NULL;
        MUST((rule.kind == BY_THRESHOLD ? shard_prune_dense : shard_prune_dense_percentage)(env->context, dense,
                                                                                            rule.amount, &out));
        expect_stored(env, keep_matrix(out), &want, (storage){.type = dense.type});
        test_release(mark);
    }
}
