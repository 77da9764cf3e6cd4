/* Making matrices: validation of their patterns, and who owns what. */
#include "fixtures.h"

#include <inttypes.h>
#include <stdio.h>

/* Expects the same verdict from each way in. `bad_row` is zero-based. */
static void expect_malformed(const test_env *env, shard_sparse host, int64_t bad_row) {
    const shard_sparse arrays = upload_arrays(env, host);
    char mention[32];
    snprintf(mention, sizeof mention, " %" PRId64, bad_row + host.base);
    shard_pattern_report report = {0, true, true};
    EXPECT_ERROR(shard_sparse_validate(env->context, &arrays, &report), SHARD_ERR_PATTERN, mention);
    EXPECT_EQ("first bad row", report.first_bad_row, bad_row + host.base);
    EXPECT("not sorted", !report.sorted && !report.strictly_sorted);
    shard_matrix *matrix = NULL;
    EXPECT_ERROR(shard_matrix_borrow(env->context, &arrays, &matrix), SHARD_ERR_PATTERN, mention);
    EXPECT_ERROR(shard_matrix_create(env->context, &host, SHARD_MEMORY_HOST, &matrix), SHARD_ERR_PATTERN, mention);
    EXPECT("no matrix", matrix == NULL);
}

TEST(matrix_validation_names_the_first_bad_row) {
    static const struct {
        const char *name;
        shard_format format;
        int64_t outer[4], indices[4], bad_row;
    } cases[] = {
        /* 3 x 3, with 4 entries, and slices of 2 rows. */
        {"the first offset is not the base", SHARD_CSR, {1, 2, 3, 4}, {0, 1, 2, 0}, 0},
        {"the first offset is negative", SHARD_CSR, {-1, 2, 3, 4}, {0, 1, 2, 0}, 0},
        {"offsets fall", SHARD_CSR, {0, 3, 2, 4}, {0, 1, 2, 0}, 1},
        {"an offset is far past the end", SHARD_CSR, {0, 1, 2000000000, 4}, {0, 1, 2, 0}, 1},
        {"an offset is far below zero", SHARD_CSC, {0, 1, -2000000000, 4}, {0, 1, 2, 0}, 1},
        {"the last offset is short", SHARD_CSR, {0, 1, 2, 3}, {0, 1, 2, 0}, 2},
        {"the last offset is long", SHARD_CSC, {0, 1, 2, 5}, {0, 1, 2, 0}, 2},
        {"an index is one too large", SHARD_CSR, {0, 2, 2, 4}, {0, 1, 3, 0}, 2},
        {"an index is one too small", SHARD_CSC, {0, 1, 3, 4}, {0, 1, -1, 9}, 1},
        {"offsets come before indices", SHARD_CSR, {0, 3, 2, 4}, {7, 1, 2, 0}, 1},
        {"a triplet's row is too large", SHARD_COO, {0, 1, 3, 1}, {0, 1, 2, 0}, 2},
        {"a triplet's row is too small", SHARD_COO, {0, -1, 2, -1}, {0, 1, 2, 0}, 1},
        {"a triplet's column is too large", SHARD_COO, {2, 1, 0, 0}, {0, 1, 2, 3}, 3},
        {"a slice is no multiple of its height", SHARD_SELL, {0, 1, 4}, {0, 1, 2, 0}, 0},
        {"the last slice ends early", SHARD_SELL, {0, 2, 2}, {0, 1, 2, 0}, 2},
        {"a slot's column is too large", SHARD_SELL, {0, 4, 4}, {0, 1, 2, 3}, 1},
    };
    const ref_matrix shape = ref_diagonals(3, 0, 0);
    for (size_t variant = 0; variant < COUNT(cases) * 2 * INDEX_PAIRS; variant++) {
        const size_t i = variant / 2 / INDEX_PAIRS;
        if (env->small && variant / 2 % INDEX_PAIRS != i % INDEX_PAIRS) continue;
        const storage how = {.format = cases[i].format,
                             .indices = (index_pair)(variant / 2 % INDEX_PAIRS),
                             .base = (int)(variant % 2),
                             .slice_height = 2};
        test_describe("%s, %s", cases[i].name, storage_name(how));
        shard_sparse host = host_arrays(&shape, how);
        host.entries = 4;
        *(how.format == SHARD_COO ? &host.coo_rows : &host.offsets) =
            ref_pack_ints(host.offset_type, 4, cases[i].outer, how.base);
        host.indices = ref_pack_ints(host.index_type, 4, cases[i].indices, how.base);
        host.values = test_alloc(4, sizeof(float));
        expect_malformed(env, host, cases[i].bad_row);
    }
}

TEST(matrix_validation_finds_the_first_of_many_bad_indices) {
    static const int64_t wild[] = {INT64_MIN, INT64_MAX - 1, INT64_C(1) << 32, -1};
    for (uint64_t seed = 0; seed < 8; seed++) {
        const size_t mark = test_mark();
        test_random random = {seed};
        const int64_t size = test_size(env, 9000, 600);
        const ref_matrix a = seed % 2 ? ref_power_law(size, size, &random) : ref_random(size, size, 9, &random);
        const storage how = {.indices = seed < COUNT(wild) ? I64_I64 : I32_I32, .base = (int)(seed / 2 % 2)};
        int64_t first = a.entries;
        for (int i = 0; i < 5; i++) {
            const int64_t k = test_random_below(&random, a.entries);
            a.columns[k] = seed < COUNT(wild) ? wild[seed] : size;
            if (k < first) first = k;
        }
        expect_malformed(env, host_arrays(&a, how), ref_row_indices(&a)[first]);
        test_release(mark);
    }
}

TEST(matrix_validation_refuses_offsets_that_would_overflow) {
    static const int64_t offsets[][3] = {{0, INT64_MAX, 2}, {0, INT64_MIN, 2}, {INT64_MIN, 0, 2}}, columns[] = {1, 1};
    static const float values[2];
    for (size_t variant = 0; variant < 2 * COUNT(offsets); variant++) {
        shard_sparse host = shard_sparse_of(variant % 2 ? SHARD_SELL : SHARD_CSR, SHARD_F32, 2, 2, 2,
                                            offsets[variant / 2], columns, values);
        host.offset_type = host.index_type = SHARD_I64;
        host.slice_height = 1;
        expect_malformed(env, host, 0);
    }
}

TEST(matrix_validation_reports_order_and_repeats) {
    test_random random = {1};
    for (int variant = 0; variant < 3 * FORMATS; variant++) {
        const ref_matrix a = ref_diagonals(test_size(env, 20000, 500), -1, 1);
        const storage how = random_storage(SHARD_F32, (shard_format)(variant % FORMATS), &random);
        const int64_t k = a.offsets[1 + test_random_below(&random, a.rows - 2)], flaw = variant / FORMATS;
        if (flaw > 0) a.columns[k + 2] = a.columns[k + 2 - flaw]; /* a repeat beside its twin, or after a larger one */
        shard_sparse host = host_arrays(&a, (storage){.indices = how.indices,
                                                      .base = how.base,
                                                      .slice_height = 4,
                                                      .format = how.format == SHARD_CSC ? SHARD_CSR : how.format});
        host.format = how.format;
        test_describe("flaw %d, %s", (int)flaw, storage_name(how));
        const shard_sparse arrays = upload_arrays(env, host);
        shard_pattern_report report;
        MUST(shard_sparse_validate(env->context, &arrays, &report));
        EXPECT_EQ("first bad row", report.first_bad_row, -1);
        EXPECT_EQ("sorted", report.sorted, how.format != SHARD_SELL && flaw < 2);
        EXPECT_EQ("strictly sorted", report.strictly_sorted, how.format != SHARD_SELL && flaw < 1);
        EXPECT_OK(shard_sparse_validate(env->context, &arrays, NULL));
    }
}

TEST_EACH_BACKEND(matrix_triplets_may_come_in_any_order) {
    static const int32_t rows[] = {2, 0, 1, 2, 1}, columns[] = {2, 0, 1, 0, 0};
    static const double values[] = {4, 1, 2, 3, 1}, one = 1, zero = 0;
    static const ref_value x[] = {1, 2, 3}, product[] = {1, 5, 15};
    const shard_sparse triplets = shard_sparse_of(SHARD_COO, SHARD_F64, 3, 3, COUNT(values), rows, columns, values);
    shard_matrix *matrix = place_arrays(env, triplets, (storage){0}).handle;
    const shard_sparse arrays = arrays_of(matrix);
    shard_pattern_report report;
    MUST(shard_sparse_validate(env->context, &arrays, &report));
    EXPECT("not sorted", !report.sorted);
    shard_spmv_plan *multiply = NULL;
    shard_sptrsv_plan *solve = NULL;
    const shard_dense y = new_vector(env, SHARD_F64, 3, NULL);
    MUST(shard_spmv_plan_create(matrix, NULL, &multiply));
    MUST(shard_spmv(keep_spmv_plan(multiply), &one, new_vector(env, SHARD_F64, 3, x), &zero, y));
    EXPECT_VALUES("product", 3, read_vector(env, y), product);
    MUST(shard_sptrsv_plan_create(matrix, NULL, &solve));
    MUST(shard_sptrsv(keep_sptrsv_plan(solve), &one, y, y));
    EXPECT_VALUES("solution", 3, read_vector(env, y), x);
}

TEST_EACH_BACKEND(matrix_without_rows_needs_no_arrays) {
    const ref_matrix empty = ref_new(0, 0, 0);
    for (int variant = 0; variant < 2 * FORMATS; variant++) {
        const storage how = {.format = (shard_format)(variant / 2), .base = 1, .slice_height = 1};
        shard_sparse arrays = shard_sparse_of(how.format, how.type, 0, 0, 0, NULL, NULL, NULL);
        arrays.base = how.base;
        arrays.slice_height = how.slice_height;
        shard_matrix *matrix = NULL, *sorted = NULL;
        MUST(variant % 2 ? shard_matrix_borrow(env->context, &arrays, &matrix)
                         : shard_matrix_create(env->context, &arrays, SHARD_MEMORY_HOST, &matrix));
        MUST(shard_matrix_sort(keep_matrix(matrix), &sorted));
        expect_stored(env, keep_matrix(sorted), &empty, how);
    }
}

TEST_EACH_BACKEND(matrix_is_copied_only_when_owned) {
    test_random random = {2};
    ref_matrix a = ref_random(30, 20, 3, &random);
    for (int format = 0; format < FORMATS; format++) {
        const storage how = {.type = SHARD_C32, .format = (shard_format)format, .base = 1, .slice_height = 1};
        ref_set_random(&a, how.type, &random);
        const placed_matrix view = place(env, &a, how);
        const shard_sparse arrays = arrays_of(view.handle);
        shard_matrix *second_view = NULL, *copy = NULL;
        MUST(shard_matrix_borrow(env->context, &arrays, &second_view));
        EXPECT("a view has the caller's arrays", arrays_of(keep_matrix(second_view)).values == arrays.values);
        MUST(shard_matrix_create(env->context, &arrays, SHARD_MEMORY_BACKEND, &copy));
        ref_matrix changed = ref_rows(&a, 0, a.rows);
        ref_set_random(&changed, how.type, &random);
        change_values(env, &view, &changed);
        expect_stored(env, second_view, &changed, how);
        expect_stored(env, keep_matrix(copy), &a, how);
        MUST(shard_matrix_set_values(copy, SHARD_MEMORY_BACKEND, arrays.values));
        expect_stored(env, copy, &changed, how);
    }
}

TEST_EACH_BACKEND(matrix_and_context_live_until_their_last_plan_goes) {
    static const ref_value x[] = {1, 2, 3, 4}, want[] = {0.5, 10, -3, 20.5};
    const ref_matrix m = example_matrix();
    const shard_sparse host = host_arrays(&m, (storage){0});
    const shard_dense in = new_vector(env, SHARD_F32, 4, x), y = new_vector(env, SHARD_F32, 4, NULL);
    const float one = 1, zero = 0;
    env = test_fallible(env); /* for its leak checks */
    shard_context *context = NULL;
    shard_matrix *matrix = NULL;
    shard_spmv_plan *plan = NULL;
    MUST(shard_context_create(&env->options, &context));
    MUST(shard_matrix_create(context, &host, SHARD_MEMORY_HOST, &matrix));
    shard_context_destroy(context);
    MUST(shard_spmv_plan_create(matrix, NULL, &plan));
    shard_matrix_destroy(matrix);
    MUST(shard_spmv(plan, &one, in, &zero, y));
    shard_spmv_plan_destroy(plan);
    EXPECT_VALUES("y", 4, read_vector(env, y), want);
}
