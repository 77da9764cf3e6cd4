/* The steps that the layers above build on, in the forms and corners that the other cases do not reach. */
#include "fixtures.h"

#include "kernels/common/filter_rules.h"
#include "src/matrix/pattern.h"
#include "src/ops/filter.h"

static shard_ints upload_ints(const test_env *env, shard_type type, int64_t count, const int64_t *ints) {
    return shard_ints_of(test_upload(env, ref_pack_ints(type, count, ints, 0), count * ref_size(type)), type);
}

static int64_t *download_ints(const test_env *env, shard_ints array, int64_t count) {
    return read_ints(env, shard_dense_vector(shard_ints_type(array), count, array.data), 0);
}

static int64_t *random_ints(int64_t count, int64_t limit, test_random *random) {
    int64_t *ints = test_alloc(count, sizeof *ints);
    for (int64_t i = 0; i < count; i++) ints[i] = test_random_below(random, limit);
    return ints;
}

TEST_EACH_BACKEND(array_sort_is_stable_for_keys_of_any_length) {
    static const int64_t limits[] = {1, 2, 2048, 2049, INT32_MAX, INT64_C(1) << 40, INT64_MAX};
    shard_device *device = &env->context->device;
    test_random random = {1};
    for (size_t i = 0; i < 2 * COUNT(limits); i++) {
        const int64_t limit = limits[i / 2], count = 3001, *keys = random_ints(count, limit, &random);
        const shard_ints sorted = upload_ints(env, shard_index_type_for(limit), count, keys);
        const shard_ints order = {test_output(env, count * (i % 2 ? 8 : 4)), i % 2};
        MUST(device->kernels.array.sort(device, count, limit, sorted, order));
        const int64_t *got = download_ints(env, sorted, count), *from = download_ints(env, order, count);
        int64_t wrong = got[0] != keys[from[0]];
        for (int64_t k = 1; k < count; k++)
            wrong += got[k] != keys[from[k]] || got[k] < got[k - 1] || (got[k] == got[k - 1] && from[k] <= from[k - 1]);
        EXPECT_EQ("keys out of place", wrong, 0);
    }
}

TEST(array_scatter_undoes_gather_and_scatter_add_doubles) {
    enum { LENGTH = 20011, STEP = 7919 }; /* both prime, so that the index is a permutation */
    shard_device *device = &env->context->device;
    const shard_array_kernels *array = &device->kernels.array;
    int64_t *permutation = test_alloc(LENGTH, sizeof *permutation);
    ref_value *values = test_alloc(LENGTH, sizeof *values), *doubled = test_alloc(LENGTH, sizeof *doubled);
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        for (int64_t i = 0; i < LENGTH; i++) {
            permutation[i] = i * STEP % LENGTH;
            values[i] = ref_round(type, ref_complex(i, -i));
            doubled[i] = 2 * values[i];
        }
        const shard_ints index = upload_ints(env, type % 2 ? SHARD_I64 : SHARD_I32, LENGTH, permutation);
        const shard_dense in = new_vector(env, type, LENGTH, values), moved = new_vector(env, type, LENGTH, NULL);
        const shard_dense out = new_vector(env, type, LENGTH, NULL);
        MUST(array->gather(device, LENGTH, ref_size(type), index, in.values, moved.values));
        EXPECT("gathered", read_vector(env, moved)[1] == values[STEP]);
        MUST(array->scatter(device, LENGTH, ref_size(type), index, moved.values, out.values));
        MUST(array->scatter_add(device, LENGTH, type, index, moved.values, out.values));
        EXPECT_VALUES("sums", LENGTH, read_vector(env, out), doubled);
    }
}

TEST(extract_follows_labels_and_a_shifted_diagonal) {
    enum { SHIFT = 5 };
    test_random random = {2};
    ref_matrix a = ref_random(300, 200, 9, &random);
    ref_set_random(&a, SHARD_F64, &random);
    const int64_t *row_labels = random_ints(a.rows, 50, &random), *column_labels = random_ints(a.cols, 50, &random);
    const int64_t *rows = ref_row_indices(&a);
    ref_matrix want = ref_new(a.rows, a.cols, a.entries);
    want.entries = 0;
    for (int64_t k = 0; k < a.entries; k++) {
        if (column_labels[a.columns[k]] >= row_labels[rows[k]] + SHIFT) continue;
        want.columns[want.entries] = a.columns[k];
        want.values[want.entries++] = a.values[k];
        want.offsets[rows[k] + 1]++;
    }
    for (int64_t row = 0; row < a.rows; row++) want.offsets[row + 1] += want.offsets[row];

    const storage how = {.type = SHARD_F64, .base = 1};
    shard_rule rule = shard_rule_triangle(SHARD_LOWER, SHARD_UNIT, SHIFT);
    rule.row_labels = upload_ints(env, SHARD_I32, a.rows, row_labels);
    rule.column_labels = upload_ints(env, SHARD_I64, a.cols, column_labels);
    shard_matrix *got = NULL;
    MUST(shard_matrix_filter(place(env, &a, how).handle, &rule, &got));
    expect_stored(env, keep_matrix(got), &want, how);
}

/* The smallest legs, the largest, and hypotenuses that a careless formula misses by one place. */
TEST_CPU(prune_modulus_is_exact_for_whole_triangles_at_any_scale) {
    static const int exponents[] = {-1074, -600, -420, 0, 390, 600, 970};
    test_random random = {3};
    int64_t wrong = 0;
    for (int i = 0; i < 20000; i++) {
        const double m = (double)test_random_below(&random, 1 << 26), n = (double)test_random_below(&random, 1 << 26);
        const int exponent = exponents[i % COUNT(exponents)];
        const double re = ldexp(m * m - n * n, exponent), im = ldexp(2 * m * n, exponent);
        const double want = ldexp(m * m + n * n, exponent);
        wrong += shard_modulus(re, im) != want || shard_complex_is_above(re, im, want) ||
                 !shard_complex_is_above(re, im, nextafter(want, 0));
    }
    EXPECT_EQ("wrong moduli", wrong, 0);
    EXPECT("NaN in either part", isnan(shard_modulus(NAN, 1)) && isnan(shard_modulus(1, NAN)));
    EXPECT("infinity beside NaN", isinf(shard_modulus(NAN, -INFINITY)));
}

/* As if a second rank held the same values. */
static shard_status add_a_twin(void *calls, shard_status status, int64_t *counts, int length) {
    ++*(int *)calls;
    for (int i = 0; status == SHARD_OK && i < length; i++) counts[i] *= 2;
    return status;
}

TEST(prune_percentage_spans_parts_and_ranks) {
    static const ref_value first[] = {-4, 0.5, 3, 7, -1, 2}, second[] = {6, -5, 8, 1.5};
    static const struct {
        double percentage, threshold;
    } cases[] = {{0, 0}, {5, 0.5}, {10, 0.5}, {15, 1}, {50, 3}, {51, 4}, {100, 8}};
    for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
        const shard_dense parts[] = {new_dense(env, type, SHARD_ROW_MAJOR, 2, 3, 2, first),
                                     new_vector(env, type, 0, NULL), new_vector(env, type, COUNT(second), second)};
        for (size_t i = 0; i < COUNT(cases); i++) {
            int calls = 0;
            double threshold = -1;
            MUST(shard_select_threshold(&env->context->device, parts, COUNT(parts), cases[i].percentage, add_a_twin,
                                        &calls, &threshold));
            EXPECT_NEAR("threshold", threshold, cases[i].threshold, 0);
            EXPECT_EQ("sums", calls, type == SHARD_F32 ? 3 : 5);
        }
    }
}

TEST_EACH_BACKEND(filter_refuses_to_write_over_its_matrix) {
    const ref_matrix a = example_matrix();
    shard_matrix *matrix = place(env, &a, (storage){.type = SHARD_F64}).handle;
    const shard_sparse own = arrays_of(matrix);
    const shard_dense indices = new_vector(env, SHARD_I32, a.entries, NULL);
    const shard_dense values = new_vector(env, SHARD_F64, a.entries, NULL);
    shard_filter *filter = NULL;
    int64_t total = 0;
    MUST(shard_filter_create(matrix, 0, &filter));
    keep_filter(filter);
    const shard_dense own_offsets = shard_dense_vector(SHARD_I32, a.rows + 1, own.offsets);
    EXPECT_ERROR(shard_extract_count(filter, SHARD_LOWER, SHARD_UNIT, own_offsets, &total), SHARD_ERR_ARGUMENT,
                 "overlaps");
    MUST(shard_extract_count(filter, SHARD_LOWER, SHARD_UNIT, new_vector(env, SHARD_I32, a.rows + 1, NULL), &total));
    EXPECT_ERROR(shard_filter_fill(filter, shard_dense_vector(SHARD_I32, total, own.indices), values),
                 SHARD_ERR_ARGUMENT, "overlaps");
    EXPECT_ERROR(shard_filter_fill(filter, indices, shard_dense_vector(SHARD_F64, total, own.values)),
                 SHARD_ERR_ARGUMENT, "overlaps");
    expect_stored(env, matrix, &a, (storage){.type = SHARD_F64});
}
