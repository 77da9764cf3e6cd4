/* The public matrix product and transpose. */
#include "fixtures.h"

#include "src/matrix/matrix.h"

static void release_plan(void *plan) { shard_refresh_plan_destroy(plan); }

typedef struct {
    shard_matrix *matrix;
    shard_refresh_plan *plan;
} derived;

static derived keep(derived made) {
    keep_matrix(made.matrix);
    test_defer(release_plan, made.plan);
    return made;
}

static derived multiply(placed_matrix a, placed_matrix b) {
    derived c;
    MUST(shard_matrix_multiply(a.handle, b.handle, &c.matrix, &c.plan));
    return keep(c);
}

static void expect_exact(const test_env *env, const shard_matrix *got, const ref_matrix *a, const ref_matrix *b,
                         shard_type type) {
    const ref_matrix terms = ref_unsummed_product(a, b), want = ref_summed(&terms, type);
    const shard_sparse c = arrays_of(got);
    /* Where entries of an operand cancel, the sign of a zero depends on when they are added. */
    const ref_result values = {want.entries, want.values, test_alloc(want.entries, sizeof(double))};
    if (!EXPECT_EQ("entries", c.entries, want.entries)) return;
    ref_matrix pattern = want;
    pattern.values = read_values(env, type, c.entries, c.values);
    EXPECT_RESULT("values", type, pattern.values, &values);
    expect_stored(env, got, &pattern, (storage){.type = type});
}

TEST(product_of_the_example_with_itself) {
    static const int64_t rows[] = {0, 0, 1, 1, 1, 1, 2, 3, 3, 3, 3}, columns[] = {0, 2, 0, 1, 2, 3, 2, 0, 1, 2, 3};
    static const ref_value values[] = {4, -0.5, 6.75, 15.5, -0.375, 2.25, 1, 19, -18, 0.5, 24.5};
    const ref_matrix a = example_matrix(), want = ref_from_triplets(4, 4, COUNT(values), rows, columns, values);
    const storage how = {.type = SHARD_F64};
    shard_matrix *placed = place(env, &a, how).handle, *square = NULL;
    MUST(shard_matrix_multiply(placed, placed, &square, NULL));
    expect_stored(env, keep_matrix(square), &want, how);
}

TEST(product_keeps_entries_that_cancel) {
    const ref_matrix a = ref_from_dense(1, 2, (ref_value[]){1, 1}),
                     b = ref_from_dense(2, 2, (ref_value[]){3, 0, -3, 0});
    const ref_matrix want = ref_from_dense(1, 2, (ref_value[]){0, 0});
    const storage how = {.type = SHARD_F32};
    expect_stored(env, multiply(place(env, &a, how), place(env, &b, how)).matrix, &want, how);
}

/* Sorted, shuffled, or shuffled with repeats. */
static ref_matrix any_order(int64_t rows, int64_t cols, test_random *random) {
    const ref_matrix sorted = ref_random(rows, cols, 3, random);
    const int64_t order = test_random_below(random, 3);
    return order == 0 ? sorted : ref_shuffled(&sorted, order == 1 ? 0 : 20, random);
}

/* One size in ten is zero. */
static int64_t any_size(test_random *random) { return test_random_below(random, 10) * 3; }

TEST_EACH_BACKEND(product_takes_any_storage_and_follows_new_values) {
    test_random random = {1};
    for (int round = 0; round < 6 * FORMATS * FORMATS; round++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        const int64_t rows = any_size(&random), inner = any_size(&random), cols = any_size(&random);
        ref_matrix a = any_order(rows, inner, &random), b = any_order(inner, cols, &random);
        ref_set_halves(&a, type, &random);
        ref_set_halves(&b, type, &random);
        const placed_matrix left = place(env, &a, random_storage(type, round % FORMATS, &random));
        const placed_matrix right = place(env, &b, random_storage(type, round / FORMATS % FORMATS, &random));
        test_describe("round %d, B is %s", round, storage_name(right.how));
        const derived c = multiply(left, right);
        expect_exact(env, c.matrix, &a, &b, type);
        ref_set_halves(&a, type, &random);
        ref_set_halves(&b, type, &random);
        change_values(env, &left, &a);
        change_values(env, &right, &b);
        MUST(shard_refresh(c.plan));
        expect_exact(env, c.matrix, &a, &b, type);
        test_release(mark);
    }
}

static const void *value_bytes(const test_env *env, const shard_matrix *c) {
    return test_download(env, arrays_of(c).values, (size_t)arrays_of(c).entries * ref_size(arrays_of(c).type));
}

TEST(product_refreshed_has_the_bits_of_a_new_one) {
    test_random random = {2};
    const int64_t rows = test_size(env, 1500, 120);
    ref_matrix a = ref_power_law(rows, rows, &random), b = ref_random(rows, 200, 6, &random);
    for (int type = 0; type < VALUE_TYPES; type++) {
        test_describe("%s", shard_type_name(type));
        const storage how = {.type = type, .owned = type % 2};
        const placed_matrix left = place(env, &a, how), right = place(env, &b, how);
        const derived old = multiply(left, right);
        ref_set_random(&a, type, &random);
        ref_set_random(&b, type, &random);
        change_values(env, &left, &a);
        change_values(env, &right, &b);
        MUST(shard_refresh(old.plan));
        const shard_matrix *fresh = multiply(left, right).matrix;
        const ref_result want = ref_product_values(&a, &b);
        if (!EXPECT_EQ("entries", arrays_of(fresh).entries, want.length)) return;
        EXPECT_RESULT("values", type, ref_unpack(type, want.length, value_bytes(env, fresh)), &want);
        EXPECT_BYTES("bits", value_bytes(env, old.matrix), value_bytes(env, fresh), want.length * ref_size(type));
    }
}

static void expect_transpose_follows(const test_env *env, ref_matrix a, storage given, bool conjugate,
                                     test_random *random) {
    const shard_type type = given.type;
    ref_set_random(&a, type, random);
    const placed_matrix placed = place(env, &a, given);
    storage how = {.type = type, .indices = given.indices};
    if (given.format == SHARD_COO && how.indices == I64_I32) how.indices = I32_I32;
    derived t;
    MUST(shard_matrix_transpose(placed.handle, conjugate, &t.matrix, &t.plan));
    keep(t);
    for (int turn = 0; turn < 2; turn++) {
        const ref_matrix summed = ref_summed(&a, type);
        const ref_matrix want =
            ref_apply(&summed, conjugate && ref_is_complex(type) ? SHARD_OP_CONJUGATE_TRANSPOSE : SHARD_OP_TRANSPOSE);
        expect_stored(env, t.matrix, &want, how);
        ref_set_random(&a, type, random);
        change_values(env, &placed, &a);
        MUST(shard_refresh(t.plan));
    }
}

TEST_EACH_BACKEND(transpose_takes_any_storage_and_follows_new_values) {
    test_random random = {3};
    for (int round = 0; round < 4 * FORMATS * VALUE_TYPES; round++) {
        const size_t mark = test_mark();
        const shard_type type = round / FORMATS % VALUE_TYPES;
        const bool conjugate = round / (FORMATS * VALUE_TYPES) % 2;
        const int64_t rows = any_size(&random);
        const ref_matrix a = any_order(rows, any_size(&random), &random);
        const storage how = random_storage(type, round % FORMATS, &random);
        test_describe("round %d, %s", round, storage_name(how));
        expect_transpose_follows(env, a, how, conjugate, &random);
        test_release(mark);
    }
}

/* Sorted CSR with i32 indices is transposed without a conversion. */
TEST(transpose_of_plain_rows_follows_new_values) {
    test_random random = {5};
    const int64_t rows = test_size(env, 5000, 600);
    const ref_matrix a = ref_random(rows, rows + 70, 4, &random);
    for (int round = 0; round < 2 * VALUE_TYPES; round++) {
        const storage how = {.type = round / 2, .base = round % 2, .owned = round % 3 == 0};
        test_describe("%s", storage_name(how));
        expect_transpose_follows(env, a, how, round % 2, &random);
    }
}

/* A^T A, of which the caller has let go of all but the plans. */
TEST_EACH_BACKEND(product_plans_chain_and_reach_the_plans_of_the_result) {
    test_random random = {4};
    ref_matrix a = ref_random(50, 30, 4, &random);
    const placed_matrix placed = place(env, &a, (storage){.type = SHARD_F64, .owned = true});
    derived t, c;
    shard_spmv_plan *spmv = NULL;
    MUST(shard_matrix_transpose(placed.handle, false, &t.matrix, &t.plan));
    MUST(shard_matrix_multiply(t.matrix, placed.handle, &c.matrix, &c.plan));
    MUST(shard_spmv_plan_create(c.matrix, NULL, &spmv));
    shard_matrix_destroy(t.matrix);
    shard_matrix_destroy(c.matrix);
    ref_set_random(&a, SHARD_F64, &random);
    change_values(env, &placed, &a);
    EXPECT_OK(shard_refresh(t.plan));
    EXPECT_OK(shard_refresh(c.plan));
    shard_refresh_plan_destroy(t.plan);
    shard_refresh_plan_destroy(c.plan);

    const ref_matrix transposed = ref_apply(&a, SHARD_OP_TRANSPOSE), terms = ref_unsummed_product(&transposed, &a);
    const ref_value *x = ref_random_values(SHARD_F64, a.cols, &random);
    const shard_dense y = new_vector(env, SHARD_F64, a.cols, NULL);
    MUST(shard_spmv(keep_spmv_plan(spmv), &(double){1}, new_vector(env, SHARD_F64, a.cols, x), &(double){0}, y));
    const ref_result want = ref_spmv(&terms, 1, x, 0, NULL);
    EXPECT_RESULT("y", SHARD_F64, read_vector(env, y), &want);
}

static ref_matrix with_last_column(int64_t cols) {
    return ref_from_triplets(2, cols, 3, (int64_t[]){0, 0, 1}, (int64_t[]){0, cols - 1, cols - 1},
                             (ref_value[]){1, 2, 3});
}

TEST_EACH_BACKEND(product_reaches_the_last_column_that_it_allows) {
    const ref_matrix a = ref_from_dense(1, 2, (ref_value[]){1, 2}), b = with_last_column(INT32_MAX);
    const storage how = {.type = SHARD_F32, .indices = I64_I64};
    expect_exact(env, multiply(place(env, &a, how), place(env, &b, how)).matrix, &a, &b, SHARD_F32);
}

static shard_context_info memory_of(const test_env *env) {
    shard_context_info info;
    MUST(shard_context_describe(env->context, &info));
    return info;
}

/* Takes the peak from here on. Returns the bytes in use. */
static size_t restart_peak(const test_env *env) {
    return env->context->device.peak_bytes = env->context->device.bytes_in_use;
}

static ref_matrix spread_out(ref_matrix a, int64_t spacing) {
    a.cols *= spacing;
    for (int64_t k = 0; k < a.entries; k++) a.columns[k] *= spacing;
    return a;
}

TEST_CPU(product_scratch_follows_the_entries_and_not_the_width) {
    test_random random = {6};
    ref_matrix a = ref_random(500, 1000, 2, &random), b = spread_out(ref_random(1000, 2000, 3, &random), 1000000);
    const shard_format formats[] = {SHARD_CSR, SHARD_COO};
    for (size_t i = 0; i < COUNT(formats); i++) {
        ref_set_halves(&a, SHARD_F64, &random);
        ref_set_halves(&b, SHARD_F64, &random);
        const size_t before = restart_peak(env);
        const placed_matrix left = place(env, &a, (storage){.type = SHARD_F64});
        const placed_matrix right = place(env, &b, (storage){.type = SHARD_F64, .format = formats[i]});
        const derived c = multiply(left, right);
        expect_exact(env, c.matrix, &a, &b, SHARD_F64);
        ref_set_halves(&b, SHARD_F64, &random);
        change_values(env, &right, &b);
        MUST(shard_refresh(c.plan));
        expect_exact(env, c.matrix, &a, &b, SHARD_F64);
        EXPECT("the peak is under a megabyte", memory_of(env).peak_bytes - before < 1 << 20);
    }
}

TEST_CPU(product_scratch_counts_in_the_peak) {
    const int64_t cols = 10000;
    const ref_matrix a = ref_from_dense(1, 2, (ref_value[]){1, 2}), b = with_last_column(cols);
    const storage how = {.type = SHARD_F64};
    const derived c = multiply(place(env, &a, how), place(env, &b, how));
    const size_t before = restart_peak(env);
    MUST(shard_refresh(c.plan));
    EXPECT_EQ("a dense row", memory_of(env).peak_bytes - before, cols * sizeof(double));
    EXPECT_EQ("and none of it stays", memory_of(env).bytes_in_use, before);
}

TEST_EACH_BACKEND(product_and_transpose_refuse_bad_arguments) {
    const ref_matrix square = ref_diagonals(2, 0, 0), larger = ref_diagonals(3, 0, 0);
    const ref_matrix too_wide = with_last_column(INT64_C(1) << 31);
    shard_matrix *a = place(env, &square, (storage){0}).handle, *out = a;
    shard_matrix *wide = place(env, &too_wide, (storage){.indices = I64_I64}).handle;
    shard_matrix *half = place(env, &square, (storage){.type = SHARD_F16}).handle;
    shard_sparse twice = host_arrays(&square, (storage){0});
    twice.batch_count = 2;
    shard_matrix *batch = place_arrays(env, twice, (storage){0}).handle;
    shard_refresh_plan *plan = (shard_refresh_plan *)a;
#define REFUSED(a, b, status, mention) EXPECT_ERROR(shard_matrix_multiply(a, b, &out, &plan), status, mention)
    REFUSED(NULL, a, SHARD_ERR_ARGUMENT, "'a' is NULL");
    EXPECT("the outputs are cleared", !out && !plan);
    REFUSED(a, NULL, SHARD_ERR_ARGUMENT, "'b' is NULL");
    REFUSED(a, place(env, &larger, (storage){0}).handle, SHARD_ERR_SIZE, "2 columns of 'a', not 3");
    REFUSED(a, place(env, &square, (storage){.type = SHARD_F64}).handle, SHARD_ERR_UNSUPPORTED, "f32 as 'a' does");
    REFUSED(half, half, SHARD_ERR_UNSUPPORTED, "not f16");
    REFUSED(a, batch, SHARD_ERR_UNSUPPORTED, "'b' is a batch");
    REFUSED(a, wide, SHARD_ERR_SIZE, "at most 2^31 - 1");
    REFUSED(a, place(test_fallible(env), &square, (storage){0}).handle, SHARD_ERR_ARGUMENT, "another context");
    EXPECT_ERROR(shard_matrix_multiply(a, a, NULL, &plan), SHARD_ERR_ARGUMENT, "'out'");
    EXPECT_ERROR(shard_matrix_transpose(a, false, NULL, &plan), SHARD_ERR_ARGUMENT, "'out'");
    EXPECT_ERROR(shard_matrix_transpose(NULL, false, &out, &plan), SHARD_ERR_ARGUMENT, "'a' is NULL");
    EXPECT_ERROR(shard_matrix_transpose(half, false, &out, &plan), SHARD_ERR_UNSUPPORTED, "not f16");
    EXPECT_ERROR(shard_matrix_transpose(batch, false, &out, &plan), SHARD_ERR_UNSUPPORTED, "batch");
    EXPECT_ERROR(shard_refresh(NULL), SHARD_ERR_ARGUMENT, "'plan'");
    shard_refresh_plan_destroy(NULL);
}

TEST_EACH_BACKEND(product_and_transpose_survive_failed_allocations) {
    test_random random = {5};
    env = test_fallible(env);
    const ref_matrix band = ref_diagonals(9, -1, 2), a = ref_shuffled(&band, 30, &random);
    shard_matrix *placed = place(env, &a, (storage){.type = SHARD_C32, .format = SHARD_CSC}).handle;
    for (int transposed = 0; transposed < 2; transposed++) {
        for (int64_t n = 0, failed = 1; failed; n++) {
            derived made;
            test_fail_allocation(n);
            shard_status status = transposed ? shard_matrix_transpose(placed, true, &made.matrix, &made.plan)
                                             : shard_matrix_multiply(placed, placed, &made.matrix, &made.plan);
            EXPECT("a failure leaves nothing", status == SHARD_OK || (!made.matrix && !made.plan));
            if (status == SHARD_OK) status = shard_refresh(made.plan);
            failed = test_allocation_failed();
            EXPECT_STATUS("status", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
            shard_matrix_destroy(made.matrix);
            shard_refresh_plan_destroy(made.plan);
        }
    }
}
