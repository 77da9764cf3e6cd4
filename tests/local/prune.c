/* Dropping small entries, by threshold and by percentage, from sparse and dense matrices. */
#include "filter_fixture.h"

static const double thresholds[] = {0, 0.1, 0.5, 0.99, 1.3, 1e-40, INFINITY};
static const double percentages[] = {0, 0.1, 10, 20, 33, 50, 67, 99, 100};

/* A threshold and a percentage, which run through the lists as `turn` grows. */
static const filter_rule *two_rules(size_t turn) {
    filter_rule *rules = test_alloc(2, sizeof *rules);
    rules[0] = (filter_rule){.kind = BY_THRESHOLD, .amount = thresholds[turn % COUNT(thresholds)]};
    rules[1] = (filter_rule){.kind = BY_PERCENTAGE, .amount = percentages[turn % COUNT(percentages)]};
    return rules;
}

TEST(prune_worked_examples) {
    const struct {
        filter_rule rule;
        int base;
        ref_matrix want; /* with its base */
    } examples[] = {
        {{.kind = BY_THRESHOLD, .amount = 1},
         1,
         {4, 4, 5, (int64_t[]){1, 2, 3, 3, 6}, (int64_t[]){1, 2, 1, 2, 4}, (ref_value[]){2, 4, 3, -2, 5}}},
        {{.kind = BY_PERCENTAGE, .amount = 25},
         0,
         {4, 4, 7, (int64_t[]){0, 1, 3, 4, 7}, (int64_t[]){0, 0, 1, 2, 0, 1, 3}, (ref_value[]){2, 1, 4, -1, 3, -2, 5}}},
    };
    const ref_matrix m = example_matrix();
    const storage how = {.type = SHARD_F64};
    for (size_t i = 0; i < COUNT(examples); i++) {
        shard_filter *filter = NULL;
        MUST(shard_filter_create(place(env, &m, how).handle, examples[i].base, &filter));
        const filter_arrays arrays = new_filter_arrays(env, &m, examples[i].want.entries, examples[i].rule, how);
        run_filter(keep_filter(filter), examples[i].rule, &arrays);
        expect_filtered(env, &arrays, &examples[i].want);
    }
}

TEST(prune_one_rule_for_sparse_and_dense) {
    const struct {
        const char *name;
        shard_type type;
        int kind;
        double amount;
        ref_value row[4];
        int64_t kept;
    } cases[] = {
        {"an entry equal to t goes", SHARD_F64, BY_THRESHOLD, 2, {1, -2, 2, 3}, 1},
        {"t = 0 drops both zeros", SHARD_F64, BY_THRESHOLD, 0, {0, -0.0, 1, 1}, 2},
        {"t = -0 is t = 0", SHARD_F32, BY_THRESHOLD, -0.0, {0, -0.0, 1, 1}, 2},
        {"t = 0 keeps f64 denormals", SHARD_F64, BY_THRESHOLD, 0, {5e-324, 1e-310, 1e-40, 0}, 3},
        {"t = 0 keeps f32 denormals", SHARD_F32, BY_THRESHOLD, 0, {0x1p-149, -1e-40, 0, 0}, 2},
        {"t is not rounded to f32", SHARD_F32, BY_THRESHOLD, 0.1, {0.1F, 0.05, 0, 0}, 1},
        {"NaN and infinity stay", SHARD_F32, BY_THRESHOLD, 1e300, {NAN, INFINITY, -INFINITY, 1}, 3},
        {"only NaN outlasts an infinite t", SHARD_F64, BY_THRESHOLD, INFINITY, {NAN, INFINITY, 1, 1}, 1},
        {"the modulus decides", SHARD_C32, BY_THRESHOLD, 5, {3 + 4 * I, 4 + 4 * I, -5 * I, 4 - 3 * I}, 1},
        {"the modulus does not overflow", SHARD_C64, BY_THRESHOLD, 1e300, {3e200 + 4e200 * I, 1e301, 0, 0}, 1},
        {"the modulus does not underflow", SHARD_C64, BY_THRESHOLD, 0, {1e-200 + 1e-200 * I, 5e-324 * I, 0, 0}, 2},
        {"a c32 modulus is formed in f64", SHARD_C32, BY_THRESHOLD, 1, {1 + 0x1p-14 * I, 1, 0, 0}, 1},
        {"NaN in either part stays", SHARD_C64, BY_THRESHOLD, 9, {ref_complex(1, NAN), ref_complex(NAN, 0), 0, 0}, 2},
        {"p = 0 drops only zeros", SHARD_F64, BY_PERCENTAGE, 0, {1, 2, 0, 4}, 3},
        {"the least p drops the smallest", SHARD_F64, BY_PERCENTAGE, 1e-9, {1, 2, 3, 4}, 3},
        {"ties with t go", SHARD_F32, BY_PERCENTAGE, 25, {1, -1, 1, 4}, 1},
        {"p = 100 empties it", SHARD_C64, BY_PERCENTAGE, 100, {1, I, 3, INFINITY}, 0},
        {"NaN ranks last", SHARD_F64, BY_PERCENTAGE, 50, {NAN, 3, 2, 1}, 2},
        {"NaN outlasts p = 100", SHARD_F32, BY_PERCENTAGE, 100, {NAN, 3, INFINITY, 1}, 1},
    };
    test_random random = {1};
    for (size_t i = 0; i < COUNT(cases); i++) {
        ref_value row[4];
        for (int j = 0; j < 4; j++) row[j] = ref_round(cases[i].type, cases[i].row[j]);
        const ref_matrix a = ref_from_dense(1, 4, row);
        const filter_rule rule = {.kind = cases[i].kind, .amount = cases[i].amount};
        EXPECT_EQ(cases[i].name, filter_reference(&a, rule).entries, cases[i].kept);
        check_sparse_filter(env, &a, (storage){.type = cases[i].type}, &rule, 1, &random);
        check_dense_filter(env, new_dense(env, cases[i].type, SHARD_COLUMN_MAJOR, 1, 4, 1, row), row, &rule, 1,
                           &random);
    }
}

TEST(prune_drops_exactly_p_of_100_entries) {
    ref_matrix a = ref_diagonals(100, 0, 0);
    for (int k = 0; k < 100; k++) a.values[k] = 1 + k * 37 % 100;
    shard_matrix *matrix = place(env, &a, (storage){.type = SHARD_F64}).handle;
    for (int percentage = 0; percentage <= 100; percentage += (int)test_size(env, 1, 7)) {
        shard_matrix *out = NULL;
        MUST(shard_prune_percentage(matrix, percentage, &out));
        EXPECT_EQ("entries", arrays_of(keep_matrix(out)).entries, 100 - percentage);
    }
}

static void check_sparse(const test_env *env, const ref_matrix *pattern, size_t turn, test_random *random) {
    const storage how =
        random_storage((shard_type)(turn % VALUE_TYPES), test_random_below(random, 4) ? SHARD_CSR : SHARD_CSC, random);
    ref_matrix a = *pattern;
    a.values = awkward_values(how.type, a.entries, turn % 5 ? 10 : 0, random);
    check_sparse_filter(env, &a, how, two_rules(turn), 2, random);
}

TEST(prune_sparse_grid_unsorted_and_with_repeats) {
    static const int64_t rows[] = {0, 1, 10, 325, 1107}, cols[] = {0, 1, 33, 435, 1089};
    test_random random = {2};
    for (size_t turn = 0; turn < COUNT(rows) * COUNT(cols) * (size_t)test_size(env, 5, 1); turn++) {
        const size_t mark = test_mark();
        const ref_matrix sorted =
            ref_random(rows[turn % 5], cols[turn / 5 % 5], test_random_below(&random, 8), &random);
        const ref_matrix pattern = turn % 3 ? sorted : ref_shuffled(&sorted, 10, &random);
        check_sparse(env, &pattern, turn + turn / 25, &random);
        test_release(mark);
    }
}

TEST(prune_long_rows_empty_rows_and_large_matrices) {
    test_random random = {3};
    const ref_matrix sparse = ref_random(test_size(env, 3001, 301), test_size(env, 20011, 2003), 0, &random);
    const ref_matrix patterns[] = {ref_with_full_rows(&sparse, 3), ref_power_law(sparse.rows, sparse.cols, &random),
                                   ref_random(test_size(env, 92835, 2835), 78583, 1, &random)};
    for (size_t i = 0; i < COUNT(patterns); i++) check_sparse(env, &patterns[i], 2 + i, &random);
}

TEST(prune_percentage_of_values_that_differ_only_in_their_last_bits) {
    test_random random = {4};
    ref_matrix a = ref_random(test_size(env, 3000, 200), 500, 5, &random);
    for (int variant = 0; variant < 2 * VALUE_TYPES; variant++) {
        const storage how = {.type = (shard_type)(variant / 2)};
        for (int64_t k = 0; k < a.entries; k++)
            a.values[k] = -1 - (double)test_random_below(&random, variant % 2 ? 3 : 5000) * ref_epsilon(how.type);
        const filter_rule rule = {.kind = BY_PERCENTAGE, .amount = test_random_between(&random, 0, 60)};
        check_sparse_filter(env, &a, how, &rule, 1, &random);
    }
}

/* Each row has a word of its own, which gives the tiles of a far larger matrix. */
TEST_EACH_BACKEND(prune_dense_column_of_a_million_rows) {
    test_random random = {6};
    const int64_t rows = test_size(env, 1000000, 1000);
    const ref_value *elements = awkward_values(SHARD_F32, rows, 40, &random);
    const filter_rule rule = {.kind = BY_THRESHOLD, .amount = 0.5};
    check_dense_filter(env, new_dense(env, SHARD_F32, SHARD_COLUMN_MAJOR, rows, 1, 0, elements), elements, &rule, 1,
                       &random);
}

TEST(prune_dense_grid) {
    static const int64_t shapes[][2] = {{0, 0},   {0, 5},    {5, 0},    {1, 1},     {3, 64},   {64, 3},
                                        {8, 13},  {5, 2},    {7, 17},   {10, 33},   {13, 256}, {256, 13},
                                        {64, 64}, {2, 3001}, {3001, 2}, {500, 242}, {872, 623}};
    test_random random = {5};
    for (size_t turn = 0; turn < 6 * (COUNT(shapes) - (size_t)test_size(env, 0, 2)); turn++) {
        const int64_t rows = shapes[turn / 6][0], cols = shapes[turn / 6][1];
        if (turn % 6 >= 2 && (env->small || rows * cols > 100000)) continue;
        if (rows * cols > 200000 && turn % 2 != (size_t)env->options.isa % 2) continue;
        const size_t mark = test_mark();
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        const ref_value *elements = awkward_values(type, rows * cols, 40, &random);
        const shard_dense dense =
            new_dense(env, type, (shard_dense_order)(turn % 2), rows, cols, test_random_below(&random, 3), elements);
        check_dense_filter(env, dense, elements, two_rules(turn), 2, &random);
        test_release(mark);
    }
}

TEST(prune_follows_the_rule_for_a_threshold_that_it_cannot_check) {
    const ref_matrix m = example_matrix();
    m.values[3] = 0;
    const storage how = {.type = SHARD_F32};
    shard_filter *filter = NULL;
    MUST(shard_filter_create(place(env, &m, how).handle, 0, &filter));
    keep_filter(filter);
    use_pointer_mode(env, SHARD_MEMORY_BACKEND);
    for (int i = 0; i < 2; i++) {
        const filter_rule rule = {.kind = BY_THRESHOLD, .amount = i ? NAN : -1};
        const filter_arrays arrays = new_filter_arrays(env, &m, m.entries, rule, how);
        run_filter(filter, rule, &arrays);
        expect_filtered(env, &arrays, &m);
    }
}

TEST(prune_reads_present_values_and_leaves_spare_room_alone) {
    test_random random = {6};
    const filter_rule rule = {.kind = BY_THRESHOLD, .amount = 0.5};
    for (int variant = 0; variant < 4; variant++) {
        ref_matrix a = ref_random(90, 70, 5, &random);
        const storage how = {.type = SHARD_F64, .owned = variant % 2};
        const placed_matrix matrix = place(env, &a, how);
        shard_filter *filter = NULL;
        MUST(shard_filter_create(matrix.handle, 0, &filter));
        use_pointer_mode(env, (shard_memory)(variant / 2));
        ref_set_random(&a, how.type, &random);
        change_values(env, &matrix, &a);
        const filter_arrays arrays = new_filter_arrays(env, &a, a.entries, rule, how);
        run_filter(keep_filter(filter), rule, &arrays);
        const ref_matrix want = filter_reference(&a, rule);
        expect_filtered(env, &arrays, &want);

        for (int64_t k = 0; k < a.entries; k++) a.values[k] = creal(a.values[k]) / 4;
        for (int64_t k = 0; k < want.entries; k++) want.values[k] = creal(want.values[k]) / 4;
        change_values(env, &matrix, &a);
        MUST(shard_filter_fill(filter, arrays.indices, arrays.values));
        expect_filtered(env, &arrays, &want);
        const size_t spare = (size_t)(a.entries - want.entries);
        EXPECT("spare values",
               test_untouched(env, (double *)arrays.values.values + want.entries, spare * sizeof(double)));
        EXPECT("spare indices",
               test_untouched(env, (int32_t *)arrays.indices.values + want.entries, spare * sizeof(int32_t)));
    }
}
