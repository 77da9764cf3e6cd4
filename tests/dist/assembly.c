/* Making matrices, giving them new values, and describing them. */
#include "ranks.h"

typedef struct {
    shard_type type, offset_type, index_type;
    int base;
    shard_memory memory;
} spelling;

static spelling spell(test_team *team, int round) {
    const int bits = (int)test_random_below(&team->random, 8);
    return (spelling){value_types[round % 4], bits & 1 ? SHARD_I64 : SHARD_I32, bits & 2 ? SHARD_I64 : SHARD_I32,
                      bits >> 2, (round + round / 4) % 2 ? SHARD_MEMORY_BACKEND : SHARD_MEMORY_HOST};
}

static const void *place(const test_team *team, spelling how, const void *host, int64_t count, shard_type type) {
    return how.memory == SHARD_MEMORY_HOST ? host : test_upload(team->env, host, (size_t)count * ref_size(type));
}

static const void *place_ints(const test_team *team, spelling how, const int64_t *ints, int64_t count,
                              shard_type type) {
    return place(team, how, ref_pack_ints(type, count, ints, how.base), count, type);
}

static const void *place_values(const test_team *team, spelling how, const ref_value *values, int64_t count) {
    return place(team, how, ref_pack(how.type, count, values), count, how.type);
}

static test_dist random_layouts(test_team *team, const ref_matrix *a, shard_type type, int round) {
    const test_share rows = share_of(team, a->rows, (round + 1) % SPLIT_COUNT);
    return (test_dist){NULL, rows, share_of(team, a->cols, round / 2 % SPLIT_COUNT), type};
}

static ref_matrix random_pattern(test_team *team) {
    const int64_t rows = test_random_below(&team->random, 70), cols = 1 + test_random_below(&team->random, 70);
    return ref_random(rows, cols, 4, &team->random);
}

static size_t bytes_transferred(const test_team *team) {
    shard_context_info info;
    MUST(shard_context_describe(team->env->context, &info));
    return info.bytes_transferred;
}

TEST(assembly_takes_rows_in_any_spelling_and_then_new_values) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 24); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const spelling how = spell(&team, round);
        ref_matrix a = random_pattern(&team);
        if (round % 3) a = ref_shuffled(&a, round % 3 == 2 ? 30 : 0, &team.random);
        test_dist dist = random_layouts(&team, &a, how.type, round);
        for (int step = 0; step < 2; step++) {
            ref_set_random(&a, how.type, &team.random);
            const ref_matrix mine = ref_rows(&a, dist.rows.first, dist.rows.count), want = ref_summed(&a, how.type);
            const shard_dist_csr csr = {how.offset_type,
                                        how.index_type,
                                        how.type,
                                        how.base,
                                        how.memory,
                                        place_ints(&team, how, mine.offsets, mine.rows + 1, how.offset_type),
                                        place_ints(&team, how, mine.columns, mine.entries, how.index_type),
                                        place_values(&team, how, mine.values, mine.entries)};
            if (step == 0) {
                MUST(shard_dist_matrix_from_csr(dist.rows.layout, dist.columns.layout, &csr, &dist.matrix));
                adopt(&dist, dist.matrix);
            } else {
                MUST(shard_dist_matrix_set_values(dist.matrix, how.memory, csr.values));
            }
            expect_matrix(&dist, &want);
            expect_product(&team, &dist, &want, round % 3, how.type);
        }
        test_release(mark);
    }
}

/* The ranks hold consecutive parts of one list, so the serial sums are in (rank, position) order, and must match in
 * every bit. */
TEST(assembly_sums_triplets_in_order_and_then_new_values) {
    test_team team = team_of(env);
    for (int round = 0; round < rounds_for(&team, 16); round++) {
        test_describe("round %d", round);
        const size_t mark = test_mark();
        const spelling how = spell(&team, round);
        const ref_matrix shape = {.rows = 1 + test_random_below(&team.random, 30),
                                  .cols = 1 + test_random_below(&team.random, 30)};
        const int64_t count = round == 1 ? 0 : round % 4 == 2 ? 9 : 600;
        int64_t *rows = test_alloc(count, sizeof *rows), *columns = test_alloc(count, sizeof *columns);
        for (int64_t i = 0; i < count; i++) {
            rows[i] = test_random_below(&team.random, shape.rows);
            columns[i] = test_random_below(&team.random, shape.cols);
        }
        const test_share held = share_of(&team, count, round % SPLIT_COUNT);
        test_dist dist = random_layouts(&team, &shape, how.type, round);
        for (int step = 0; step < 2; step++) {
            const ref_value *values = ref_random_values(how.type, count, &team.random);
            const ref_matrix a = ref_from_triplets(shape.rows, shape.cols, count, rows, columns, values);
            const ref_matrix want = ref_summed(&a, how.type);
            const shard_dist_triplets triplets = {
                held.count,
                how.index_type,
                how.type,
                how.base,
                how.memory,
                place_ints(&team, how, rows + held.first, held.count, how.index_type),
                place_ints(&team, how, columns + held.first, held.count, how.index_type),
                place_values(&team, how, values + held.first, held.count)};
            if (step == 0) {
                MUST(shard_dist_matrix_from_triplets(dist.rows.layout, dist.columns.layout, &triplets, &dist.matrix));
                adopt(&dist, dist.matrix);
            } else {
                MUST(shard_dist_matrix_set_values(dist.matrix, how.memory, triplets.values));
            }
            expect_matrix(&dist, &want);
            expect_product(&team, &dist, &want, SHARD_OP_NONE, how.type);
        }
        test_release(mark);
    }
}

TEST(assembly_keeps_new_values_on_the_gpu) {
    test_team team = team_of(env);
    ref_matrix a = ref_stencil(12, 12, test_size(env, 16, 8), 7);
    ref_set_random(&a, SHARD_F64, &team.random);
    const test_dist dist = distribute(&team, &a, SHARD_F64, SPLIT_EVEN);
    expect_product(&team, &dist, &a, SHARD_OP_NONE, SHARD_F64);
    ref_set_random(&a, SHARD_F64, &team.random);
    const ref_matrix mine = ref_rows(&a, dist.rows.first, dist.rows.count);
    const void *values = test_upload(env, ref_pack(SHARD_F64, mine.entries, mine.values), (size_t)mine.entries * 8);
    const size_t before = bytes_transferred(&team);
    MUST(shard_dist_matrix_set_values(dist.matrix, SHARD_MEMORY_BACKEND, values));
    EXPECT("only a few flags cross", bytes_transferred(&team) - before <= 256);
    expect_product(&team, &dist, &a, SHARD_OP_NONE, SHARD_F64);
}

/* The first rank has more than 2^32 columns of its own, and the last needs some of them. */
TEST(assembly_takes_columns_above_32_bits) {
    test_team team = team_of(env);
    const int64_t cols = (int64_t)5 << 32, rows[] = {0, 0, 0, 8, 8, 8};
    const int64_t columns[] = {3, cols / 8 - 1, cols - 1, 0, ((int64_t)1 << 31) + 1, cols - 2};
    const ref_matrix a = ref_from_triplets(9, cols, 6, rows, columns, (const ref_value[]){1, 2, 3, 4, 5, 6});
    for (int source = 0; source < 2; source++) {
        test_dist dist = {NULL, share_of(&team, a.rows, SPLIT_EVEN), share_of(&team, cols, SPLIT_UNEVEN), SHARD_F64};
        const shard_dist_csr csr = csr_of(&a, dist.rows, SHARD_F64);
        const shard_dist_triplets triplets = {
            is_last(&team) ? 6 : 0, SHARD_I64, SHARD_F64, 0,
            SHARD_MEMORY_HOST,      rows,      columns,   ref_pack(SHARD_F64, 6, a.values)};
        MUST(source ? shard_dist_matrix_from_triplets(dist.rows.layout, dist.columns.layout, &triplets, &dist.matrix)
                    : shard_dist_matrix_from_csr(dist.rows.layout, dist.columns.layout, &csr, &dist.matrix));
        adopt(&dist, dist.matrix);
        expect_matrix(&dist, &a);
        const ref_matrix upper = ref_extract(&a, SHARD_UPPER, SHARD_UNIT);
        MUST(shard_dist_extract(dist.matrix, SHARD_UPPER, SHARD_UNIT, &dist.matrix));
        adopt(&dist, dist.matrix);
        expect_matrix(&dist, &upper);
    }
}

TEST(assembly_finds_properties_by_value) {
    static const struct {
        const char *name;
        ref_value dense[9]; /* zeros are not stored */
        shard_dist_properties want;
    } cases[] = {
        {"real symmetric", {2, 0, -1, 0, 2, 0, -1, 0, 2}, {true, true, true, false, false, false, true, -1, -1}},
        {"but for rounding", {-2, 0, 1e-17, 0, -2, 0, 0, 0, -2}, {true, true, false, true, false, true, true, -1, -1}},
        {"one huge row hides nothing",
         {1e30, 0, 0, 0, 2, 1, 0, 1.01, 2},
         {false, false, true, false, false, false, true, -1, -1}},
        {"Hermitian", {2, 0, I, 0, 2, 0, -I, 0, 2}, {false, true, true, false, false, false, true, -1, -1}},
        {"complex symmetric", {I, 0, I, 0, 2, 0, I, 0, 2}, {true, false, false, false, false, false, true, -1, -1}},
        {"complex, and neither", {2, 0, I, 0, 2, 0, 1, 0, 2}, {false, false, true, false, false, false, true, -1, -1}},
        {"NaN is not zero", {1, 0, NAN, 0, 1, 0, 0, 0, 1}, {false, false, true, false, false, true, false, -1, -1}},
        {"a saddle point", {1, 0, 1, 0, 0, 1, 1, 1, 0}, {true, true, false, false, false, false, true, 1, 1}},
        {"no last diagonal",
         {1, 0, 0, 0, 1, 0, INFINITY, 1, 0},
         {false, false, false, false, true, false, false, 2, 2}},
    };
    test_team team = team_of(env);
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("%s", cases[i].name);
        const ref_matrix full = ref_from_dense(3, 3, cases[i].dense), a = ref_prune(&full, 0);
        shard_dist_properties got;
        MUST(shard_dist_matrix_properties(distribute(&team, &a, SHARD_C64, SPLIT_EVEN).matrix, &got));
        EXPECT_BYTES("flags", &got, &cases[i].want, offsetof(shard_dist_properties, finite) + 1);
        EXPECT_EQ("missing diagonal", got.first_missing_diagonal, cases[i].want.first_missing_diagonal);
        EXPECT_EQ("zero diagonal", got.first_zero_diagonal, cases[i].want.first_zero_diagonal);
    }
}

TEST(assembly_finds_properties_of_any_shape_and_of_new_values) {
    static const struct {
        const char *name;
        int64_t rows, cols;
        ref_value dense[6];
        shard_dist_properties want;
    } cases[] = {
        {"tall", 3, 2, {1, 0, 0, 1, 1, 1}, {false, false, true, false, true, false, true, -1, -1}},
        {"wide, with a stored zero", 2, 3, {-1, 0, 1, 0, 0, 1}, {false, false, false, false, false, true, true, -1, 1}},
        {"square", 2, 2, {-2, 1, 1, -2}, {true, true, false, true, false, false, true, -1, -1}},
    };
    test_team team = team_of(env);
    shard_dist_properties got;
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_describe("%s", cases[i].name);
        const ref_matrix a = ref_from_dense(cases[i].rows, cases[i].cols, cases[i].dense);
        test_dist dist = {NULL, share_of(&team, a.rows, SPLIT_EVEN), share_of(&team, a.cols, SPLIT_ON_ONE), SHARD_F32};
        const shard_dist_csr csr = csr_of(&a, dist.rows, dist.type);
        MUST(shard_dist_matrix_from_csr(dist.rows.layout, dist.columns.layout, &csr, &dist.matrix));
        MUST(shard_dist_matrix_properties(adopt(&dist, dist.matrix).matrix, &got));
        EXPECT_BYTES("flags", &got, &cases[i].want, offsetof(shard_dist_properties, finite) + 1);
        EXPECT_EQ("missing diagonal", got.first_missing_diagonal, cases[i].want.first_missing_diagonal);
        EXPECT_EQ("zero diagonal", got.first_zero_diagonal, cases[i].want.first_zero_diagonal);
    }
    const ref_matrix before = ref_from_dense(2, 2, (ref_value[]){2, 1, 1, 2});
    const ref_matrix after = ref_from_dense(2, 2, (ref_value[]){2, 0, 1, 2});
    const test_dist dist = distribute(&team, &before, SHARD_F64, SPLIT_EVEN);
    MUST(shard_dist_matrix_properties(dist.matrix, &got));
    EXPECT_EQ("before", got.symmetric && !got.lower, true);
    set_values(&team, &dist, &after);
    MUST(shard_dist_matrix_properties(dist.matrix, &got));
    EXPECT_EQ("after", !got.symmetric && got.lower, true);
}
