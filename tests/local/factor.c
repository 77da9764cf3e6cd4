/* ILU(0) and IC(0), against the textbook recurrences. */
#include "fixtures.h"

static void release_factor(void *factor) { shard_factor_destroy(factor); }

static shard_factor_options options_for(shard_factor_type type, bool shift) {
    shard_factor_options options = shard_factor_defaults();
    options.type = type;
    options.shift = shift;
    return options;
}

static shard_factor *factorise(shard_matrix *a, shard_factor_type type) {
    const shard_factor_options options = options_for(type, true);
    shard_factor *factor = NULL;
    MUST(shard_factor_create(a, &options, &factor));
    test_defer(release_factor, factor);
    return factor;
}

static shard_factor_info info_of(const shard_factor *factor) {
    shard_factor_info info;
    MUST(shard_factor_describe(factor, &info));
    return info;
}

/* `a` is sorted and stores its diagonal. IC(0) gives L alone. */
static ref_matrix reference_factors(const ref_matrix *a, shard_factor_type type) {
    ref_matrix f = type == SHARD_IC0 ? ref_extract(a, SHARD_LOWER, SHARD_NON_UNIT) : ref_sorted(a);
    ref_value **in_row = test_alloc(f.rows, sizeof *in_row), *pivots = test_alloc(f.rows, sizeof *pivots);
    for (int64_t i = 0; i < f.rows; i++) {
        for (int64_t k = f.offsets[i]; k < f.offsets[i + 1]; k++) in_row[f.columns[k]] = &f.values[k];
        for (int64_t k = f.offsets[i]; f.columns[k] < i; k++) {
            const int64_t j = f.columns[k];
            if (type == SHARD_ILU0) f.values[k] /= pivots[j];
            for (int64_t m = f.offsets[j]; m < f.offsets[j + 1]; m++) {
                ref_value *same_column = in_row[f.columns[m]];
                if (!same_column) continue;
                if (type == SHARD_ILU0 && f.columns[m] > j) *same_column -= f.values[k] * f.values[m];
                if (type == SHARD_IC0 && f.columns[m] < j) f.values[k] -= *same_column * conj(f.values[m]);
            }
            if (type == SHARD_ILU0) continue;
            f.values[k] /= pivots[j];
            *in_row[i] -= f.values[k] * conj(f.values[k]);
        }
        if (type == SHARD_IC0) *in_row[i] = sqrt(creal(*in_row[i]));
        pivots[i] = *in_row[i];
        for (int64_t k = f.offsets[i]; k < f.offsets[i + 1]; k++) in_row[f.columns[k]] = NULL;
    }
    return f;
}

static void expect_factors(const test_env *env, shard_factor *factor, const ref_matrix *a, shard_type type,
                           shard_factor_type kind, test_random *random) {
    const ref_matrix f = reference_factors(a, kind);
    const bool cholesky = kind == SHARD_IC0;
    const ref_value *x = ref_random_values(type, a->rows, random);
    const ref_result half = ref_sptrsv(&f, SHARD_OP_NONE, SHARD_LOWER, cholesky ? SHARD_NON_UNIT : SHARD_UNIT, 1, x);
    ref_result want = ref_sptrsv(&f, cholesky ? SHARD_OP_CONJUGATE_TRANSPOSE : SHARD_OP_NONE,
                                 cholesky ? SHARD_LOWER : SHARD_UPPER, SHARD_NON_UNIT, 1, half.values);
    for (int64_t i = 0; i < a->rows; i++) want.scale[i] += half.scale[i];

    const shard_dense in = new_vector(env, type, a->rows, x), out = new_vector(env, type, a->rows, NULL);
    EXPECT_OK(shard_factor_apply(factor, in, out));
    EXPECT_RESULT("apart", type, read_vector(env, out), &want);
    EXPECT_OK(shard_factor_apply(factor, in, in));
    EXPECT_VALUES("in place", a->rows, read_vector(env, in), read_vector(env, out));
    EXPECT_EQ("entries", info_of(factor).entries, f.entries);
}

static void set_values(ref_matrix *a, shard_type type, shard_factor_type kind, test_random *random) {
    ref_set_dominant(a, type, random);
    for (int64_t i = 0; i < a->rows && kind == SHARD_IC0; i++)
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            if (a->columns[k] == i) a->values[k] = creal(a->values[k]);
}

TEST(factors_match_the_reference_and_take_new_values) {
    test_random random = {31};
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++)
        for (shard_factor_type kind = SHARD_ILU0; kind <= SHARD_IC0; kind++) {
            const size_t mark = test_mark();
            const ref_matrix bare = zoo[pattern].make(env, &random);
            ref_matrix a = ref_with_diagonal(&bare);
            const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
            const storage how = random_storage(type, pattern % 3 ? SHARD_CSR : SHARD_CSC, &random);
            test_describe("%s, %s, %s", zoo[pattern].name, kind == SHARD_IC0 ? "IC(0)" : "ILU(0)", storage_name(how));
            set_values(&a, type, kind, &random);
            const placed_matrix matrix = place(env, &a, how);
            shard_factor *factor = factorise(matrix.handle, kind);
            EXPECT("no shift", info_of(factor).shift == 0 && info_of(factor).failed_row == -1);
            expect_factors(env, factor, &a, type, kind, &random);

            set_values(&a, type, kind, &random);
            change_values(env, &matrix, &a);
            EXPECT_OK(shard_factor_update(factor, matrix.handle));
            expect_factors(env, factor, &a, type, kind, &random);
            test_release(mark);
        }
}

/* Off-diagonal entries this large make every update of the elimination count, even in single precision. */
TEST(factors_of_strongly_coupled_rows_match_in_every_type) {
    test_random random = {32};
    const ref_matrix grid = ref_stencil(4, 3, 3, 27), line = ref_stencil(5, 4, 1, 7);
    const ref_matrix band = ref_diagonals(301, -2, 2), full_rows = ref_with_full_rows(&band, 3);
    const ref_matrix full_columns = ref_apply(&full_rows, SHARD_OP_TRANSPOSE);
    const ref_matrix patterns[] = {grid, ref_union(&full_rows, &full_columns), ref_blocks(&line, 3),
                                   ref_diagonals(70, -69, 69), ref_diagonals(300, -1, 1)};
    for (size_t p = 0; p < COUNT(patterns); p++)
        for (shard_type type = SHARD_F32; type <= SHARD_C64; type++)
            for (shard_factor_type kind = SHARD_ILU0; kind <= SHARD_IC0; kind++) {
                test_describe("pattern %zu, %s, kind %d", p, shard_type_name(type), kind);
                ref_matrix a = patterns[p];
                const int64_t middle = a.rows / 2, length = a.offsets[middle + 1] - a.offsets[middle];
                ref_set_constant(&a, type, 2.0 * (double)(length + 4), ref_complex(-0.8, 0.6));
                const ref_matrix shuffled = ref_shuffled(&a, 0, &random);
                const placed_matrix matrix = place(env, &shuffled, (storage){.type = type});
                expect_factors(env, factorise(matrix.handle, kind), &a, type, kind, &random);
            }
}

static ref_matrix from_dense(int64_t rows, const ref_value *dense) {
    const ref_matrix full = ref_from_dense(rows, rows, dense);
    return ref_prune(&full, 0);
}

TEST_EACH_BACKEND(a_diagonal_entry_that_is_not_stored_is_a_zero) {
    const ref_matrix a = from_dense(2, (ref_value[]){1, 1, 1, 0});
    shard_factor *factor = factorise(place(env, &a, (storage){.type = SHARD_F64}).handle, SHARD_ILU0);
    EXPECT("the factors are exact, with no shift", info_of(factor).shift == 0);
    EXPECT_EQ("entries", info_of(factor).entries, 4);
    EXPECT_EQ("levels", info_of(factor).levels, 2);
    const shard_dense x = new_vector(env, SHARD_F64, 2, (ref_value[]){5, 2});
    EXPECT_OK(shard_factor_apply(factor, x, x));
    EXPECT_VALUES("x", 2, read_vector(env, x), ((ref_value[]){2, 3}));
}

TEST(a_failed_pivot_is_shifted_or_reported) {
    static const struct {
        const char *name;
        shard_factor_type kind;
        ref_value dense[9];
        int64_t row;
        const char *mention;
    } cases[] = {
        {"no diagonal", SHARD_ILU0, {0, 1, 0, 1, 0, 0, 0, 0, 1}, 0, "row 0"},
        {"a pivot that cancels", SHARD_ILU0, {1, 2, 0, 2, 4, 1, 0, 1, 1}, 1, "row 1"},
        {"an empty last row", SHARD_ILU0, {1, 0, 0, 0, 1, 0, 0, 0, 0}, 2, "row 2"},
        {"an indefinite matrix", SHARD_IC0, {1, 0, 0, 0, 1, 3, 0, 3, 1}, 2, "row 2"},
        {"a negative diagonal", SHARD_IC0, {1, 0, 0, 0, -1, 0, 0, 0, -1}, 1, "row 1"},
        {"a negligible diagonal", SHARD_IC0, {1, 1, 0, 1, 1e-20, 0, 0, 0, 1}, 1, "row 1"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        for (shard_type type = SHARD_F32; type <= SHARD_C64; type++) {
            test_describe("%s, %s", cases[i].name, shard_type_name(type));
            const ref_matrix a = from_dense(3, cases[i].dense);
            shard_matrix *matrix = place(env, &a, (storage){.type = type}).handle;
            const shard_factor_options strict = options_for(cases[i].kind, false);
            shard_factor *factor = NULL;
            EXPECT_ERROR(shard_factor_create(matrix, &strict, &factor), SHARD_ERR_SINGULAR, cases[i].mention);
            EXPECT("no factor", factor == NULL);

            factor = factorise(matrix, cases[i].kind);
            EXPECT("shifted", info_of(factor).shift > 0);
            EXPECT_EQ("failed row", info_of(factor).failed_row, cases[i].row);
            const shard_dense x = new_vector(env, type, 3, (ref_value[]){1, 2, 3});
            EXPECT_OK(shard_factor_apply(factor, x, x));
            const ref_value *y = read_vector(env, x);
            EXPECT("a finite result", isfinite(cabs(y[0]) + cabs(y[1]) + cabs(y[2])));
        }
}

TEST_EACH_BACKEND(a_failed_update_can_be_followed_by_a_good_one) {
    test_random random = {33};
    ref_matrix a = ref_stencil(6, 5, 1, 7);
    ref_set_constant(&a, SHARD_F64, 8, -1);
    const placed_matrix matrix = place(env, &a, (storage){.type = SHARD_F64});
    shard_factor *factor = factorise(matrix.handle, SHARD_ILU0);
    a.values[a.offsets[7]] = NAN;
    change_values(env, &matrix, &a);
    EXPECT_ERROR(shard_factor_update(factor, matrix.handle), SHARD_ERR_SINGULAR, "row 7");
    const shard_dense x = new_vector(env, SHARD_F64, a.rows, NULL);
    EXPECT_ERROR(shard_factor_apply(factor, x, x), SHARD_ERR_ARGUMENT, "update failed");
    a.values[a.offsets[7]] = -2;
    change_values(env, &matrix, &a);
    EXPECT_OK(shard_factor_update(factor, matrix.handle));
    expect_factors(env, factor, &a, SHARD_F64, SHARD_ILU0, &random);
}

TEST_EACH_BACKEND(factors_refuse_bad_matrices) {
    const storage how = {.type = SHARD_F64};
    const ref_matrix repeated =
        ref_from_triplets(2, 2, 3, (int64_t[]){0, 1, 1}, (int64_t[]){0, 1, 1}, (ref_value[]){1, 1, 1});
    const ref_matrix wide = ref_new(2, 3, 0), empty = ref_new(0, 0, 0), other = example_matrix();
    shard_factor *factor = NULL;
    EXPECT_ERROR(shard_factor_create(place(env, &repeated, how).handle, NULL, &factor), SHARD_ERR_PATTERN, "twice");
    EXPECT_ERROR(shard_factor_create(place(env, &wide, how).handle, NULL, &factor), SHARD_ERR_SIZE, "square");
    EXPECT_ERROR(shard_factor_create(NULL, NULL, &factor), SHARD_ERR_ARGUMENT, "'a'");
    factor = factorise(place(env, &empty, how).handle, SHARD_IC0);
    const shard_dense nothing = shard_dense_vector(SHARD_F64, 0, NULL);
    EXPECT_OK(shard_factor_apply(factor, nothing, nothing));
    EXPECT_ERROR(shard_factor_update(factor, place(env, &other, how).handle), SHARD_ERR_SIZE, "differs");
}

TEST_EACH_BACKEND(factors_survive_failed_allocations) {
    env = test_fallible(env);
    ref_matrix a = ref_stencil(4, 4, 2, 7);
    ref_set_constant(&a, SHARD_F64, 8, -1);
    shard_matrix *matrix = place(env, &a, (storage){.type = SHARD_F64}).handle;
    for (shard_factor_type kind = SHARD_ILU0; kind <= SHARD_IC0; kind++)
        for (int64_t n = 0, failed = 1; failed; n++) {
            const shard_factor_options options = options_for(kind, true);
            shard_factor *factor = NULL;
            test_fail_allocation(n);
            const shard_status status = shard_factor_create(matrix, &options, &factor);
            failed = test_allocation_failed();
            EXPECT_STATUS("status", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
            shard_factor_destroy(factor);
        }
}
