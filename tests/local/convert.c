/* Conversions among formats and types, sorting, and summing duplicates. */
#include "fixtures.h"

#include <stdio.h>

static shard_convert_options options_for(storage how) {
    shard_convert_options options = shard_convert_defaults();
    options.base = how.base;
    options.type = how.type;
    options.index_type = index_type_of(how.indices);
    options.offset_type = offset_type_of(how.indices);
    options.slice_height = how.slice_height;
    return options;
}

static void describe(const char *name, storage from, storage to) {
    char source[128];
    snprintf(source, sizeof source, "%s", storage_name(from));
    test_describe("%s, from %s to %s", name, source, storage_name(to));
}

static void check_conversion(const test_env *env, const char *name, const ref_matrix *a, storage from, storage to,
                             bool transpose, bool sum) {
    const size_t mark = test_mark();
    describe(name, from, to);
    shard_convert_options options = options_for(to);
    options.transpose = transpose;
    options.sum_duplicates = sum;
    shard_matrix *out = NULL;
    MUST(shard_matrix_convert(place(env, a, from).handle, to.format, &options, &out));
    const ref_matrix applied = ref_apply(a, transpose ? SHARD_OP_TRANSPOSE : SHARD_OP_NONE);
    const ref_matrix want = sum ? ref_summed(&applied, from.type) : ref_sorted(&applied);
    expect_stored(env, keep_matrix(out), &want, to);
    test_release(mark);
}

TEST(convert_worked_sliced_ell_example) {
    static const int64_t offsets[] = {0, 9, 21};
    static const int64_t columns[] = {0, 0, 2, 2, 1, -1, -1, 3, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1};
    static const ref_value values[] = {2, 1, -1, -0.5, 4, 0, 0, 0.25, 0, 3, 0, 0, -2, 0, 0, 0.5, 0, 0, 5, 0, 0};
    const ref_matrix m = example_matrix();
    shard_convert_options options = shard_convert_defaults();
    options.slice_height = 3;
    shard_matrix *out = NULL;
    MUST(shard_matrix_convert(place(env, &m, (storage){0}).handle, SHARD_SELL, &options, &out));
    const shard_sparse got = arrays_of(keep_matrix(out));
    if (!EXPECT_EQ("slots", got.entries, 21)) return;
    EXPECT_INTS("offsets", 3, read_ints(env, shard_dense_vector(got.offset_type, 3, got.offsets), 0), offsets);
    EXPECT_INTS("columns", 21, read_ints(env, shard_dense_vector(got.index_type, 21, got.indices), 0), columns);
    EXPECT_VALUES("values", 21, read_values(env, got.type, 21, got.values), values);
}

TEST(convert_between_every_pair_of_formats) {
    static const int64_t shapes[][3] = {{37, 53, 5}, {0, 0, 0}, {130, 3, 2},  {0, 6, 0},
                                        {1, 1, 4},   {6, 0, 0}, {4, 300, 90}, {9, 9, 0}};
    enum { VARIANTS = FORMATS * FORMATS * 4 };
    test_random random = {1};
    for (size_t turn = 0; turn < VARIANTS * COUNT(shapes); turn++) {
        const size_t variant = turn % VARIANTS, shape = turn / VARIANTS;
        if (env->small && shape > 0 && test_random_below(&random, 7)) continue;
        const size_t mark = test_mark();
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        const ref_matrix sorted = ref_random(shapes[shape][0], shapes[shape][1], shapes[shape][2], &random);
        const ref_matrix twice = ref_shuffled(&sorted, 30, &random);
        ref_matrix a = test_random_below(&random, 3) ? ref_shuffled(&twice, 30, &random) : sorted;
        a.values = awkward_values(type, a.entries, 20, &random);
        const storage from = random_storage(type, (shard_format)(variant % FORMATS), &random);
        const storage to = random_storage(type, (shard_format)(variant / FORMATS % FORMATS), &random);
        check_conversion(env, "random", &a, from, to, variant / 16 % 2, variant / 32);
        test_release(mark);
    }
}

TEST(convert_zoo) {
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {10 + pattern};
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        const ref_matrix sorted = zoo[pattern].make(env, &random);
        ref_matrix a = ref_shuffled(&sorted, 5, &random);
        ref_set_random(&a, type, &random);
        const storage from = random_storage(type, (shard_format)(pattern % 3), &random);
        storage to = random_storage(type, (shard_format)(pattern % FORMATS), &random);
        to.slice_height = 3;
        check_conversion(env, zoo[pattern].name, &a, from, to, pattern % 5 == 0, pattern / 2 % 2);
        test_release(mark);
    }
}

TEST(convert_value_types) {
    test_random random = {2};
    ref_matrix a = ref_random(40, 30, 4, &random);
    for (int from = SHARD_F32; from <= SHARD_I8; from++) {
        a.values = awkward_values((shard_type)from, a.entries, from < VALUE_TYPES ? 20 : 0, &random);
        for (int to = SHARD_F32; to <= SHARD_I8; to++) {
            const bool converts = from < VALUE_TYPES && to < VALUE_TYPES &&
                                  ref_is_complex((shard_type)from) <= ref_is_complex((shard_type)to);
            if (!converts && to != from) continue;
            const storage source = random_storage((shard_type)from, SHARD_CSR, &random);
            const storage result = random_storage((shard_type)to, (shard_format)((from + to + 1) % FORMATS), &random);
            check_conversion(env, "types", &a, source, result, false, false);
        }
    }
}

TEST(convert_sorts_and_sums_in_the_same_storage) {
    test_random random = {3};
    for (int variant = 0; variant < FORMATS * INDEX_PAIRS; variant++) {
        storage how = random_storage((shard_type)(variant / 3), (shard_format)(variant % FORMATS), &random);
        how.indices = (index_pair)(variant % INDEX_PAIRS);
        test_describe("%s", storage_name(how));
        const ref_matrix pattern = ref_random(60, 45, 8, &random);
        ref_matrix a = ref_shuffled(&pattern, 40, &random);
        ref_set_random(&a, how.type, &random);
        shard_matrix *matrix = place(env, &a, how).handle, *out = NULL;
        const ref_matrix sorted = ref_sorted(&a), summed = ref_summed(&a, how.type);
        MUST(shard_matrix_sort(matrix, &out));
        expect_stored(env, keep_matrix(out), &sorted, how);
        MUST(shard_matrix_sum_duplicates(matrix, &out));
        expect_stored(env, keep_matrix(out), &summed, how);
        MUST(shard_matrix_convert(matrix, SHARD_SELL, NULL, &out));
        how.indices = how.format == SHARD_COO && how.indices == I64_I32 ? I32_I32 : how.indices;
        how.format = SHARD_SELL;
        how.slice_height = 32;
        expect_stored(env, keep_matrix(out), &sorted, how);
    }
}

TEST(convert_sums_triplets_in_their_stored_order) {
    /* (1, 0) is (1e16 + 1) - 1e16, which is 0 in this order alone, and stays stored. */
    static const int32_t rows[] = {1, 0, 1, 2, 1, 0}, columns[] = {0, 2, 0, 1, 0, 1};
    static const double values[] = {1e16, 5, 1, 7, -1e16, 6};
    const ref_matrix want = {3, 3, 4, (int64_t[]){0, 2, 3, 4}, (int64_t[]){1, 2, 0, 1}, (ref_value[]){6, 5, 0, 7}};
    const shard_sparse triplets = shard_sparse_of(SHARD_COO, SHARD_F64, 3, 3, COUNT(values), rows, columns, values);
    const storage how = {.type = SHARD_F64, .format = SHARD_COO};
    shard_matrix *out = NULL;
    MUST(shard_matrix_sum_duplicates(place_arrays(env, triplets, how).handle, &out));
    expect_stored(env, keep_matrix(out), &want, how);
}

TEST(convert_to_and_from_dense) {
    static const int64_t shapes[][2] = {{33, 70}, {0, 4}, {4, 0}, {1, 1}, {300, 5}, {129, 257}};
    test_random random = {4};
    for (size_t turn = 0; turn < FORMATS * 2 * (size_t)test_size(env, COUNT(shapes), 3); turn++) {
        const size_t mark = test_mark();
        const int64_t rows = shapes[turn / 8][0], cols = shapes[turn / 8][1], gap = test_random_below(&random, 3);
        const shard_dense_order order = (shard_dense_order)(turn / FORMATS % 2);
        const storage how = random_storage((shard_type)test_random_below(&random, VALUE_TYPES),
                                           (shard_format)(turn % FORMATS), &random);
        test_describe("%d x %d, order %d, %s", (int)rows, (int)cols, order, storage_name(how));
        const ref_value *elements = awkward_values(how.type, rows * cols, 80, &random);
        const shard_dense dense = new_dense(env, how.type, order, rows, cols, gap, elements);
        shard_convert_options options = options_for(how);
        options.transpose = test_random_below(&random, 2);
        shard_matrix *out = NULL;
        MUST(shard_matrix_from_dense(env->context, dense, how.format, &options, &out));
        const ref_matrix all = ref_from_dense(rows, cols, elements), nonzeros = ref_prune(&all, 0);
        const ref_matrix want = options.transpose ? ref_apply(&nonzeros, SHARD_OP_TRANSPOSE) : nonzeros;
        expect_stored(env, keep_matrix(out), &want, how);

        const ref_matrix pattern = ref_random(rows, cols, 4, &random);
        ref_matrix a = ref_shuffled(&pattern, 30, &random);
        ref_set_random(&a, how.type, &random);
        MUST(shard_matrix_to_dense(place(env, &a, how).handle, dense));
        const shard_dense sums = new_dense(env, how.type, order, rows, cols, gap, ref_to_dense(&a));
        const int64_t length = rows * cols == 0 ? 0 : (order == SHARD_ROW_MAJOR ? rows : cols) * dense.ld - gap;
        EXPECT_VALUES("elements and gaps", length, read_values(env, how.type, length, dense.values),
                      read_values(env, how.type, length, sums.values));
        test_release(mark);
    }
}

TEST_EACH_BACKEND(convert_and_filter_columns_beyond_32_bits) {
    const int64_t far = INT64_C(1) << 40;
    const ref_matrix a = {
        2, far + 1, 4, (int64_t[]){0, 3, 4}, (int64_t[]){far, 0, (INT64_C(1) << 32), 1}, (ref_value[]){4, 1, 3, 2}};
    const storage how = {.type = SHARD_F32, .indices = I64_I64, .base = 1};
    check_conversion(env, "wide", &a, how, (storage){.format = SHARD_COO, .indices = I64_I64}, false, true);
    shard_matrix *matrix = place(env, &a, how).handle, *out = NULL;
    const ref_matrix upper = ref_extract(&a, SHARD_UPPER, SHARD_UNIT), pruned = ref_prune(&a, 1);
    MUST(shard_extract(matrix, SHARD_UPPER, SHARD_UNIT, &out));
    expect_stored(env, keep_matrix(out), &upper, how);
    MUST(shard_prune(matrix, 1, &out));
    expect_stored(env, keep_matrix(out), &pruned, how);
    const shard_convert_options narrow = options_for((storage){.slice_height = 1});
    EXPECT_STATUS("i32 indices", shard_matrix_convert(matrix, SHARD_CSR, &narrow, &out), SHARD_ERR_SIZE);
}
