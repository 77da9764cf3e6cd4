/* nnz, prune and extract, which must match one rank exactly. */
#include "ranks.h"

/* Random, with stored zeros, ties, an infinity and a NaN. */
static void set_awkward(ref_matrix *a, shard_type type, test_random *random) {
    static const double special[] = {0, -0.0, 0.5, -0.5, 0.5, 0, INFINITY, NAN};
    ref_set_random(a, type, random);
    for (int64_t k = 0; k < a->entries; k += 3) a->values[k] = special[k / 3 % (k < 24 ? 8 : 6)];
}

static void expect_result(const test_dist *like, shard_dist_matrix *got, ref_matrix want) {
    const test_dist result = adopt(like, got);
    expect_matrix(&result, &want);
}

TEST(filter_matches_one_rank_and_shrinks_the_halo) {
    static const double thresholds[] = {0.5, 0, 0.9, INFINITY, 1e-3}, percentages[] = {50, 100, 7, 0, 99.9};
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 20); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const int64_t rows = round == 5 ? 0 : 3 + test_random_below(&team.random, 60);
        ref_matrix a = ref_random(rows, round % 2 ? rows : 1 + test_random_below(&team.random, 90), 4, &team.random);
        set_awkward(&a, value_types[round % 4], &team.random);
        const test_dist dist = distribute(&team, &a, value_types[round % 4], round % SPLIT_COUNT);
        shard_dist_matrix *got = NULL;
        MUST(shard_dist_prune(dist.matrix, thresholds[round % 5], &got));
        expect_result(&dist, got, ref_prune(&a, thresholds[round % 5]));
        MUST(shard_dist_prune_percentage(dist.matrix, percentages[round % 5], &got));
        expect_result(&dist, got, ref_prune(&a, ref_percentage_threshold(&a, percentages[round % 5])));
        for (int triangle = 0; triangle < 4; triangle++) {
            MUST(shard_dist_extract(dist.matrix, triangle % 2, triangle / 2, &got));
            expect_result(&dist, got, ref_extract(&a, triangle % 2, triangle / 2));
        }
        test_release(mark);
    }
}

TEST(filter_results_multiply_and_take_new_values) {
    test_team team = team_of(env);
    ref_matrix a = ref_random(70, 70, 6, &team.random);
    ref_set_random(&a, SHARD_F64, &team.random);
    test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    MUST(shard_dist_prune(dist.matrix, 0.6, &dist.matrix));
    adopt(&dist, dist.matrix);
    ref_matrix kept = ref_prune(&a, 0.6);
    expect_product(&team, &dist, &kept, SHARD_OP_NONE, SHARD_F64);
    ref_set_random(&kept, SHARD_F64, &team.random);
    set_values(&team, &dist, &kept);
    expect_product(&team, &dist, &kept, SHARD_OP_NONE, SHARD_F64);
}

/* With a gap of NaN, which would count if it were read. */
static shard_dense upload_dense(const test_team *team, const ref_matrix *full, test_share rows, shard_type type,
                                shard_dense_order order) {
    const bool by_rows = order == SHARD_ROW_MAJOR;
    const int64_t ld = (by_rows ? full->cols : rows.count) + 2, count = ld * (by_rows ? rows.count : full->cols);
    ref_value *values = test_alloc(count, sizeof *values);
    for (int64_t k = 0; k < count; k++) values[k] = NAN;
    for (int64_t i = 0; i < rows.count; i++)
        for (int64_t j = 0; j < full->cols; j++)
            values[by_rows ? i * ld + j : i + j * ld] = full->values[(rows.first + i) * full->cols + j];
    return shard_dense_matrix(type, order, rows.count, full->cols, ld,
                              test_upload(team->env, ref_pack(type, count, values), (size_t)count * ref_size(type)));
}

static void expect_counts(const test_team *team, test_share rows, shard_dense a, const ref_matrix *full,
                          shard_type type) {
    for (shard_direction direction = SHARD_BY_ROW; direction <= SHARD_BY_COLUMN; direction++) {
        const bool by_row = direction == SHARD_BY_ROW;
        const ref_matrix lines = by_row ? ref_rows(full, rows.first, rows.count) : *full;
        const int64_t length = by_row ? lines.rows : lines.cols;
        const size_t bytes = (size_t)length * ref_size(type);
        void *counts = test_output(team->env, bytes);
        int64_t total = -1;
        MUST(shard_dist_nnz(rows.layout, a, direction, shard_dense_vector(type, length, counts), &total));
        EXPECT_EQ("total", total, ref_prune(full, 0).entries);
        EXPECT_INTS("counts", length, ref_unpack_ints(type, length, test_download(team->env, counts, bytes), 0),
                    ref_count_nonzeros(lines.rows, lines.cols, lines.values, direction));
    }
}

TEST(filter_counts_and_prunes_dense_rows) {
    static const int64_t shapes[][2] = {{37, 21}, {3, 70}, {0, 4}, {19, 19}, {6, 0}};
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 16); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const int64_t rows = shapes[round % 5][0], cols = shapes[round % 5][1];
        const shard_type type = value_types[round % 4];
        ref_matrix full = ref_from_dense(rows, cols, test_alloc(rows * cols, sizeof(ref_value)));
        set_awkward(&full, type, &team.random);
        const test_dist like = {NULL, share_of(&team, rows, round % SPLIT_COUNT), share_of(&team, cols, SPLIT_EVEN),
                                type};
        const shard_dense a = upload_dense(&team, &full, like.rows, type, (round + round / 4) % 2);
        expect_counts(&team, like.rows, a, &full, round % 3 ? SHARD_I32 : SHARD_I64);
        shard_dist_matrix *got = NULL;
        MUST(shard_dist_prune_dense(like.rows.layout, like.columns.layout, a, round % 2 * 0.5, &got));
        expect_result(&like, got, ref_prune(&full, round % 2 * 0.5));
        MUST(shard_dist_prune_dense_percentage(like.rows.layout, like.columns.layout, a, 60, &got));
        expect_result(&like, got, ref_prune(&full, ref_percentage_threshold(&full, 60)));
        test_release(mark);
    }
}
