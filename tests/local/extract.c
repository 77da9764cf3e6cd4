/* Copying one triangle. */
#include "filter_fixture.h"

static const filter_rule triangles[] = {{BY_TRIANGLE, 0, SHARD_LOWER, SHARD_NON_UNIT},
                                        {BY_TRIANGLE, 0, SHARD_LOWER, SHARD_UNIT},
                                        {BY_TRIANGLE, 0, SHARD_UPPER, SHARD_NON_UNIT},
                                        {BY_TRIANGLE, 0, SHARD_UPPER, SHARD_UNIT}};

TEST(extract_worked_examples) {
    const struct {
        shard_format format;
        filter_rule rule;
        int base;
        ref_matrix want; /* the result's own arrays, with their base */
    } examples[] = {
        {SHARD_CSR,
         triangles[1],
         0,
         {4, 4, 4, (int64_t[]){0, 0, 1, 1, 4}, (int64_t[]){0, 0, 1, 2}, (ref_value[]){1, 3, -2, 0.5}}},
        {SHARD_CSC,
         triangles[2],
         1,
         {4, 4, 6, (int64_t[]){1, 2, 3, 5, 7}, (int64_t[]){1, 2, 1, 3, 2, 4}, (ref_value[]){2, 4, -0.5, -1, 0.25, 5}}},
    };
    const ref_matrix m = example_matrix();
    for (size_t i = 0; i < COUNT(examples); i++) {
        shard_filter *filter = NULL;
        MUST(shard_filter_create(place(env, &m, (storage){.format = examples[i].format}).handle, examples[i].base,
                                 &filter));
        const filter_arrays arrays =
            new_filter_arrays(env, &m, examples[i].want.entries, examples[i].rule, (storage){0});
        run_filter(keep_filter(filter), examples[i].rule, &arrays);
        expect_filtered(env, &arrays, &examples[i].want);
    }
}

TEST(extract_grid_unsorted_and_with_repeats) {
    static const int64_t shapes[][3] = {{0, 0, 0},  {0, 7, 0},   {17, 0, 0},    {17, 17, 0},
                                        {1, 1, 2},  {17, 7, 3},  {17, 17, 9},   {17, 203, 30},
                                        {49, 7, 2}, {49, 17, 5}, {49, 203, 60}, {49, 419, 9}};
    enum { VARIANTS = 2 * 2 * INDEX_PAIRS };
    test_random random = {1};
    for (size_t turn = 0; turn < COUNT(shapes) * VARIANTS; turn++) {
        const size_t variant = turn % VARIANTS, shape = turn / VARIANTS;
        if (env->small && variant / 2 != shape % (VARIANTS / 2)) continue;
        const size_t mark = test_mark();
        const storage how = {.type = (shard_type)test_random_below(&random, VALUE_TYPES),
                             .format = (shard_format)(variant % 2),
                             .indices = (index_pair)(variant / 4),
                             .base = (int)(variant / 2 % 2),
                             .owned = test_random_below(&random, 2)};
        const ref_matrix sorted = ref_random(shapes[shape][0], shapes[shape][1], shapes[shape][2], &random);
        ref_matrix a = test_random_below(&random, 2) ? sorted : ref_shuffled(&sorted, 20, &random);
        a.values = awkward_values(how.type, a.entries, 30, &random);
        check_sparse_filter(env, &a, how, triangles, COUNT(triangles), &random);
        test_release(mark);
    }
}

TEST(extract_zoo) {
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {10 + pattern};
        const storage how =
            random_storage((shard_type)(pattern % VALUE_TYPES), (shard_format)(pattern / 4 % 2), &random);
        ref_matrix a = zoo[pattern].make(env, &random);
        ref_set_random(&a, how.type, &random);
        check_sparse_filter(env, &a, how, &triangles[test_random_below(&random, COUNT(triangles))], 1, &random);
        test_release(mark);
    }
}

/* Runs of rows of one length, with the columns around the diagonal. The first runs have no empty rows. */
static ref_matrix runs_of_rows(int64_t entries, test_random *random) {
    static const int64_t lengths[] = {1, 2, 7, 31, 32, 33, 1100}, gaps[] = {0, 0, 1, 30, 31, 32, 33, 200};
    int64_t *row_of = test_alloc(entries, sizeof *row_of), *columns = test_alloc(entries, sizeof *columns), row = 0;
    for (int64_t k = 0; k < entries;) {
        const int64_t length = lengths[test_random_below(random, COUNT(lengths))];
        for (const int64_t end = k + test_random_between(random, 1, 200); k < end && k < entries; row++)
            for (int64_t i = 0; i < length && k < entries; i++, k++) {
                row_of[k] = row;
                columns[k] = row + test_random_below(random, 3) - (row > 0);
            }
        if (k > 5000) row += gaps[test_random_below(random, COUNT(gaps))];
    }
    return ref_from_triplets(row, row + 2, entries, row_of, columns, ref_random_values(SHARD_F64, entries, random));
}

TEST(extract_finds_the_rows_at_the_edges_of_words_and_tiles) {
    static const int64_t sizes[] = {8191, 8192, 8193, 16384, 30000};
    test_random random = {4};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const ref_matrix a = runs_of_rows(sizes[i], &random);
        const storage how = random_storage(SHARD_F64, SHARD_CSR, &random);
        check_sparse_filter(env, &a, how, &triangles[i % COUNT(triangles)], 1, &random);
    }
}

TEST_EACH_BACKEND(extract_large_rectangles) {
    static const int64_t shapes[][2] = {{79392, 419}, {49, 65402}, {931392, 739392}};
    test_random random = {2};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const storage how = random_storage(SHARD_F32, (shard_format)(i % 2), &random);
        ref_matrix a = ref_random(test_size(env, shapes[i][0], 1 + shapes[i][0] / 100),
                                  test_size(env, shapes[i][1], shapes[i][1] / 100), 1, &random);
        ref_set_random(&a, how.type, &random);
        check_sparse_filter(env, &a, how, &triangles[i], 1, &random);
    }
}

TEST(extract_and_prune_keep_the_bits_of_nans) {
    const ref_matrix a = ref_diagonals(40, -2, 0);
    for (int variant = 0; variant < 2 * VALUE_TYPES; variant++) {
        const storage how = {.type = (shard_type)(variant / 2)};
        shard_sparse host = host_arrays(&a, how);
        host.values = packed_nans(how.type, a.entries);
        shard_matrix *matrix = place_arrays(env, host, how).handle, *out = NULL;
        MUST(variant % 2 ? shard_prune(matrix, 1, &out) : shard_extract(matrix, SHARD_LOWER, SHARD_NON_UNIT, &out));
        const shard_sparse got = arrays_of(keep_matrix(out));
        const size_t bytes = (size_t)a.entries * ref_size(how.type);
        if (EXPECT_EQ("entries", got.entries, a.entries))
            EXPECT_BYTES("values", test_download(env, got.values, bytes), host.values, bytes);
    }
}

TEST(extract_moves_narrow_values) {
    test_random random = {3};
    ref_matrix a = ref_random(50, 60, 6, &random);
    for (int type = SHARD_F16; type <= SHARD_I8; type++) {
        ref_set_random(&a, (shard_type)type, &random);
        check_sparse_filter(env, &a, (storage){.type = (shard_type)type}, triangles, 1, &random);
    }
}
