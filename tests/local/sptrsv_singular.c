/* Triangular solves with missing and zero pivots, and with values that are not ordinary numbers. */
#include "sptrsv_fixture.h"

#include <string.h>

static ref_value *diagonal_of(const ref_matrix *a, int64_t row) {
    int64_t k = a->offsets[row];
    while (a->columns[k] != row) k++;
    return &a->values[k];
}

/* Sparse enough that most rows do not depend on any given one. */
static ref_matrix loose_system(int64_t rows, shard_type type, test_random *random) {
    const ref_matrix pattern = ref_banded(rows, 40, 2, random);
    ref_matrix a = ref_with_diagonal(&pattern);
    ref_set_dominant(&a, type, random);
    return a;
}

TEST(sptrsv_singular_worked_example) {
    static const ref_value x[] = {1, 2.5, -1.5, 11.25}, want[] = {1, NAN, 3, NAN};
    const ref_matrix m = example_matrix();
    *diagonal_of(&m, 1) = 0;
    shard_sptrsv_plan *plan = NULL;
    MUST(shard_sptrsv_plan_create(place(env, &m, (storage){.type = SHARD_F64, .base = 1}).handle, NULL, &plan));
    int64_t position = 0;
    MUST(shard_sptrsv_singularity(keep_sptrsv_plan(plan), 1, &position, NULL));
    EXPECT_EQ("after analysis", position, -1);
    const double alpha = 2;
    const shard_dense y = new_vector(env, SHARD_F64, 4, NULL);
    MUST(shard_sptrsv(plan, &alpha, new_vector(env, SHARD_F64, 4, x), y));
    MUST(shard_sptrsv_singularity(plan, 1, &position, NULL));
    EXPECT_EQ("after the solve", position, 2);
    EXPECT_VALUES("y", 4, read_vector(env, y), want);
}

TEST(sptrsv_singular_rows_are_found_afresh_for_each_system) {
    test_random random = {1};
    const int64_t rows = test_size(env, 1500, 150);
    for (int variant = 0; variant < TRIANGLE_VARIANTS * test_size(env, 3, 1); variant++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        const storage how = random_storage(type, (shard_format)test_random_below(&random, FORMATS), &random);
        ref_matrix a[3] = {loose_system(rows, type, &random)};
        a[1] = ref_rows(a, 0, rows);
        a[2] = ref_rows(a, 0, rows);
        *diagonal_of(&a[0], test_random_below(&random, rows)) = 0;
        *diagonal_of(&a[0], test_random_below(&random, rows)) = ref_round(type, ref_complex(-0.0, -0.0));
        *diagonal_of(&a[2], variant % 3 ? rows - 1 : 0) = -0.0;
        const int64_t matrices = test_random_below(&random, 3) ? 3 : 1;
        const sptrsv_fixture fixture =
            sptrsv_prepare(env, "zero pivots", a, matrices, how, triangle_variant(variant % TRIANGLE_VARIANTS));
        sptrsv_check_random(&fixture, 3, SEPARATE_X, &random);
        ref_set_dominant(&a[0], type, &random);
        *diagonal_of(&a[1], rows / 2) = 0;
        sptrsv_change_values(&fixture);
        sptrsv_check_random(&fixture, 3, IN_PLACE, &random);
        test_release(mark);
    }
}

TEST(sptrsv_singular_patterns_still_solve) {
    test_random random = {2};
    const int64_t rows = test_size(env, 1500, 150);
    for (int variant = 0; variant < TRIANGLE_VARIANTS * test_size(env, 3, 1); variant++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        const storage how = random_storage(type, (shard_format)test_random_below(&random, FORMATS), &random);
        const ref_matrix whole = loose_system(rows, type, &random);
        *diagonal_of(&whole, rows / 3 + test_random_below(&random, rows / 3)) = 0;
        *diagonal_of(&whole, rows - 1) = 0;
        const ref_matrix a = variant % 5 == 4 ? ref_new(rows, rows, 0) : ref_prune(&whole, 0);
        const sptrsv_fixture fixture =
            sptrsv_prepare(env, "missing pivots", &a, 1, how, triangle_variant(variant % TRIANGLE_VARIANTS));
        sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
        if (a.entries > 0) {
            *diagonal_of(&a, variant % 3 ? 5 : rows - 5) = 0; /* before or after the first missing one */
            sptrsv_change_values(&fixture);
            sptrsv_check_random(&fixture, 2, SHARED_X, &random);
        }
        test_release(mark);
    }
}

TEST(sptrsv_singular_position_belongs_to_its_plan) {
    test_random random = {3};
    const ref_matrix m = example_matrix();
    *diagonal_of(&m, 2) = 0;
    const ref_matrix a = ref_prune(&m, 0);
    const sptrsv_fixture non_unit = sptrsv_prepare(env, "shared", &a, 1, (storage){0}, shard_sptrsv_defaults());
    sptrsv_fixture unit = non_unit;
    unit.options.diag = SHARD_UNIT;
    MUST(shard_sptrsv_plan_create(unit.matrix.handle, &unit.options, &unit.plan));
    keep_sptrsv_plan(unit.plan);
    sptrsv_check_random(&unit, 1, SEPARATE_X, &random);
    sptrsv_check_random(&non_unit, 1, SEPARATE_X, &random);
}

TEST(sptrsv_reports_no_pivot_that_is_not_exactly_zero) {
    static const ref_value x[] = {1, 1, 1, 1};
    for (int variant = 0; variant < 4 * VALUE_TYPES; variant++) {
        const storage how = {.type = (shard_type)(variant / 4), .owned = variant % 2};
        const ref_matrix a = ref_diagonals(4, 0, 0);
        a.values[0] = NAN;
        a.values[1] = how.type == SHARD_F32 || how.type == SHARD_C32 ? 0x1p-127 : 0x1p-1023;
        a.values[2] = ref_is_complex(how.type) ? 2 * I : 2;
        a.values[3] = 1 / a.values[1] / 4;
        shard_sptrsv_options options = shard_sptrsv_defaults();
        options.algorithm = (shard_sptrsv_algorithm)(variant / 2 % 2);
        const sptrsv_fixture fixture =
            sptrsv_prepare(env, "NaN, denormal, imaginary and huge pivots", &a, 1, how, options);
        sptrsv_check(&fixture, 1, x, 1, SEPARATE_X);
    }
}

/* The entries of the last row, divided by its pivot, overflow or underflow, though no term of the solve does. */
TEST(sptrsv_keeps_entries_that_are_far_from_their_pivot_in_size) {
    enum { ROWS = 300 };
    test_random random = {6};
    for (int variant = 0; variant < 2 * VALUE_TYPES; variant++) {
        const storage how = {.type = (shard_type)(variant / 2), .owned = true};
        const int exponent = how.type == SHARD_F32 || how.type == SHARD_C32 ? 80 : 600;
        const double scale = ldexp(1, variant % 2 ? exponent : -exponent);
        const ref_matrix pattern = ref_banded(ROWS, 40, 12, &random);
        ref_matrix a = ref_with_diagonal(&pattern);
        ref_set_dominant(&a, how.type, &random);
        const sptrsv_fixture fixture = sptrsv_prepare(env, "a lopsided row", &a, 1, how, shard_sptrsv_defaults());
        ref_value *x = ref_random_values(how.type, ROWS, &random);
        for (int64_t i = 0; i < ROWS - 1; i++) x[i] /= scale;
        x[ROWS - 1] = 0;
        for (int64_t k = a.offsets[ROWS - 1]; k < a.entries; k++)
            a.values[k] *= a.columns[k] == ROWS - 1 ? 1 / scale : scale;
        sptrsv_change_values(&fixture);
        sptrsv_check(&fixture, 1, x, 1, SEPARATE_X);
        ref_set_dominant(&a, how.type, &random);
        sptrsv_change_values(&fixture);
        sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
    }
}

TEST(sptrsv_never_reads_the_other_triangle_or_a_unit_diagonal) {
    test_random random = {4};
    for (int variant = 0; variant < TRIANGLE_VARIANTS; variant++) {
        const shard_sptrsv_options options = triangle_variant(variant);
        const storage how = random_storage((shard_type)test_random_below(&random, VALUE_TYPES), SHARD_CSR, &random);
        ref_matrix a = ref_stencil(11, 7, 1, 27);
        ref_set_dominant(&a, how.type, &random);
        const int64_t *rows = ref_row_indices(&a);
        for (int64_t k = 0; k < a.entries; k++)
            if (a.columns[k] == rows[k] ? options.diag == SHARD_UNIT
                                        : (a.columns[k] > rows[k]) == (options.fill == SHARD_LOWER))
                a.values[k] = NAN;
        const sptrsv_fixture fixture = sptrsv_prepare(env, "NaN outside", &a, 1, how, options);
        sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
    }
}

TEST(sptrsv_spreads_nan_and_infinity_only_to_dependent_rows) {
    test_random random = {5};
    const int64_t rows = test_size(env, 3000, 300);
    for (int variant = 0; variant < 4 * VALUE_TYPES; variant++) {
        const size_t mark = test_mark();
        const storage how = {.type = (shard_type)(variant / 4), .owned = variant % 2};
        const ref_matrix a = loose_system(rows, how.type, &random);
        shard_sptrsv_options options = triangle_variant(test_random_below(&random, 4));
        options.algorithm = (shard_sptrsv_algorithm)(variant / 2 % 2);
        const sptrsv_fixture fixture = sptrsv_prepare(env, "special x", &a, 1, how, options);
        ref_value *x = ref_random_values(how.type, rows, &random);
        x[0] = x[rows - 1] = NAN;
        x[rows / 2] = INFINITY;
        x[rows / 3] = -INFINITY;
        sptrsv_check(&fixture, 1, x, 1, SEPARATE_X);
        sptrsv_check(&fixture, 0, x, 1, IN_PLACE); /* alpha = 0 has no shortcut */
        test_release(mark);
    }
}

/* A solve that marks unfinished rows with one NaN must not wait for ever when a true result is that NaN. */
TEST(sptrsv_finishes_on_nans_of_every_payload) {
    enum { ROWS = 200, PAYLOADS = 8 };
    for (int variant = 0; variant < 8 * VALUE_TYPES; variant++) {
        const storage how = {.type = (shard_type)(variant / 8), .owned = variant / 4 % 2};
        const bool in_matrix = variant % 2;
        const size_t size = ref_size(how.type);
        ref_matrix a = ref_stencil(ROWS / 4, 4, 1, 7);
        ref_set_constant(&a, how.type, 1, 0.25);
        const sptrsv_fixture fixture = sptrsv_prepare(env, "NaN payloads", &a, 1, how, triangle_variant(variant & 2));
        const shard_dense y = new_vector(env, how.type, ROWS, NULL);
        const char *nans = packed_nans(how.type, PAYLOADS);
        for (int payload = 0; payload < test_size(env, PAYLOADS, 2); payload++) {
            char *values = ref_pack(how.type, a.entries, a.values), *x = test_alloc(ROWS, size);
            for (int64_t k = 0; k < (in_matrix ? a.entries : ROWS); k++)
                memcpy((in_matrix ? values : x) + k * size, nans + payload * size, size);
            change_packed_values(env, &fixture.matrix, values, (size_t)a.entries * size);
            MUST(shard_upload(env->context, y.values, x, ROWS * size));
            MUST(shard_sptrsv(fixture.plan, scalar_argument(env, how.type, 1), y, y));
            MUST(shard_context_wait(env->context));
            const ref_value *got = read_vector(env, y);
            for (int row = 1; row < ROWS; row++) EXPECT("NaN", isnan(creal(got[row])));
        }
    }
}
