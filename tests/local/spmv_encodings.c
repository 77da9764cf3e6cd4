/* SpMV on the patterns and values for which analysis picks different encodings. */
#include "spmv_fixture.h"

#include "src/context/context.h"
#include "src/ops/plans.h"

#include <string.h>

typedef enum { CONSTANT, VARYING, ONE_ODD_ENTRY, FEW_VALUES, SINGLE_PRECISION, VALUE_KINDS } value_kind;

static void set_values(ref_matrix *a, shard_type type, value_kind kind, test_random *random) {
    if (kind == VARYING) ref_set_random(a, type, random);
    else if (kind == SINGLE_PRECISION && ref_size(type) >= 8)
        ref_set_random(a, ref_is_complex(type) ? SHARD_C32 : SHARD_F32, random);
    else ref_set_constant(a, type, 6.1 + 0.3 * I, -1.1 - 0.7 * I);
    if (kind == ONE_ODD_ENTRY) a->values[test_random_below(random, a->entries)] = 0;
    if (kind != FEW_VALUES) return;
    const ref_value *few = ref_random_values(type, 9, random);
    for (int64_t k = 0; k < a->entries; k++) a->values[k] = few[test_random_below(random, 9)];
}

/* Only rows that name a NaN or an infinity may see it, though padding often points at the ends of x. */
static void check_special_x(const spmv_fixture *fixture, test_random *random) {
    static const double specials[] = {NAN, INFINITY, -INFINITY};
    if (fixture->types.x == SHARD_I8) return;
    ref_value *x = ref_random_values(fixture->types.x, fixture->x_length, random);
    x[0] = x[fixture->x_length - 1] = NAN;
    for (int64_t i = 0; i < fixture->x_length / 100; i++)
        x[test_random_below(random, fixture->x_length)] = specials[i % 3];
    spmv_check(fixture, 1, x, 0, test_alloc(fixture->y_length, sizeof *x));
}

static void check_value_history(const test_env *env, const char *name, ref_matrix *a, product_types types, storage how,
                                const value_kind *history, test_random *random) {
    const size_t mark = test_mark();
    set_values(a, types.a, history[0], random);
    const spmv_fixture fixture = spmv_prepare(env, name, a, how, types, SHARD_OP_NONE);
    spmv_check_random(&fixture, -2 + I, 3 - I, random);
    check_special_x(&fixture, random);
    while (*++history != VALUE_KINDS) {
        set_values(a, types.a, *history, random);
        change_values(env, &fixture.matrix, a);
        spmv_check_random(&fixture, 1, 0, random);
    }
    test_release(mark);
}

/* y = start + weights (2 b - A x), with the vectors that the bits of `given` choose. Without b, y takes its place. */
static void check_smoothing_step(const spmv_fixture *fixture, unsigned given, test_random *random) {
    enum { B, WEIGHTS, START, Y, X, VECTORS };
    const shard_type type = fixture->types.y;
    ref_value *values[VECTORS];
    shard_dense vectors[VECTORS];
    for (int i = 0; i < VECTORS; i++) {
        const int64_t length = i == X ? fixture->x_length : fixture->y_length;
        values[i] = ref_random_values(type, length, random);
        vectors[i] = new_vector(fixture->env, type, length, values[i]);
    }
    const shard_spmv_args args = {.alpha.value.re = -1,
                                  .beta.value.re = 2,
                                  .x = vectors[X].values,
                                  .y = vectors[Y].values,
                                  .b = given >> B & 1 ? vectors[B].values : NULL,
                                  .weights = given >> WEIGHTS & 1 ? vectors[WEIGHTS].values : NULL,
                                  .start = given >> START & 1 ? vectors[START].values : NULL};
    MUST(shard_spmv_run(fixture->plan, &args));
    const ref_result want = ref_spmv(fixture->a, -1, values[X], 2, values[args.b ? B : Y]);
    for (int64_t i = 0; i < want.length; i++) {
        const ref_value weight = args.weights ? values[WEIGHTS][i] : 1, start = args.start ? values[START][i] : 0;
        want.values[i] = start + weight * want.values[i];
        want.scale[i] = 2 * (cabs(start) + cabs(weight) * want.scale[i]);
    }
    EXPECT_RESULT("the step", type, read_vector(fixture->env, vectors[Y]), &want);
}

/* Each history ends with VALUE_KINDS. */
static const value_kind from_constant[] = {CONSTANT, VARYING, CONSTANT, VALUE_KINDS};
static const value_kind only_varying[] = {VARYING, VALUE_KINDS};
static const value_kind from_varying[] = {VARYING, CONSTANT, VALUE_KINDS};

TEST(spmv_zoo_in_each_value_type_with_new_values) {
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {10 + pattern};
        ref_matrix a = zoo[pattern].make(env, &random);
        for (int type = 0; type < VALUE_TYPES; type++) {
            storage how = random_storage((shard_type)type, SHARD_CSR, &random);
            how.owned = true;
            check_value_history(env, zoo[pattern].name, &a, products[type], how, from_constant, &random);
            how.owned = (pattern + type) % 2;
            if (how.owned) check_value_history(env, zoo[pattern].name, &a, products[type], how, from_varying, &random);
            how.owned = false;
            check_value_history(env, zoo[pattern].name, &a, products[type], how,
                                type == pattern % VALUE_TYPES ? from_constant : only_varying, &random);
        }
        test_release(mark);
    }
}

TEST(spmv_takes_a_smoothing_step_in_the_same_pass) {
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {70 + pattern};
        const product_types types = products[pattern % VALUE_TYPES];
        ref_matrix a = zoo[pattern].make(env, &random);
        for (value_kind kind = CONSTANT; kind <= VARYING; kind++) {
            set_values(&a, types.a, kind, &random);
            storage how = random_storage(types.a, SHARD_CSR, &random);
            how.owned = kind == CONSTANT || pattern % 3 > 0;
            const spmv_fixture fixture = spmv_prepare(env, zoo[pattern].name, &a, how, types, SHARD_OP_NONE);
            check_smoothing_step(&fixture, kind == VARYING ? 7 : 1 + (unsigned)pattern % 7, &random);
        }
        test_release(mark);
    }
}

TEST(spmv_zoo_in_mixed_types_and_with_compressible_values) {
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {30 + pattern};
        ref_matrix a = zoo[pattern].make(env, &random);
        for (int product = 0; product < PRODUCTS; product++) {
            const value_kind history[] = {(value_kind)((pattern + product) % VALUE_KINDS),
                                          product < VALUE_TYPES ? ONE_ODD_ENTRY : VALUE_KINDS, VALUE_KINDS};
            storage how = random_storage(SHARD_F32, SHARD_CSR, &random);
            how.owned = product < VALUE_TYPES || (pattern + product) % 3;
            check_value_history(env, zoo[pattern].name, &a, products[product], how, history, &random);
        }
        test_release(mark);
    }
}

TEST(spmv_zoo_transposed_and_in_other_formats_with_new_values) {
    for (int variant = 0; variant < 2 * ZOO_SIZE; variant++) {
        const size_t mark = test_mark();
        test_random random = {50 + variant};
        const shard_type type = (shard_type)test_random_below(&random, VALUE_TYPES);
        ref_matrix a = zoo[variant / 2].make(env, &random);
        storage how = random_storage(type, (shard_format)test_random_below(&random, FORMATS), &random);
        how.owned = variant % 2;
        how.slice_height = 1 + how.slice_height % 4;
        set_values(&a, type, CONSTANT, &random);
        const shard_op op =
            (shard_op)(how.format == SHARD_CSR ? SHARD_OP_CONJUGATE_TRANSPOSE : test_random_below(&random, OPS));
        const spmv_fixture fixture = spmv_prepare(env, zoo[variant / 2].name, &a, how, products[type], op);
        check_special_x(&fixture, &random);
        set_values(&a, type, VARYING, &random);
        change_values(env, &fixture.matrix, &a);
        spmv_check_random(&fixture, 0.5, 1, &random);
        test_release(mark);
    }
}

TEST(spmv_big_zoo_with_new_values) {
    for (int pattern = 0; pattern < BIG_ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {60 + pattern};
        ref_matrix a = big_zoo[pattern].make(env, &random);
        const shard_type other_type = (shard_type)((pattern + env->options.isa) % VALUE_TYPES);
        const char *name = big_zoo[pattern].name;
        check_value_history(env, name, &a, products[SHARD_F64], (storage){.owned = true}, from_constant, &random);
        check_value_history(env, name, &a, products[other_type], (storage){0}, only_varying, &random);
        test_release(mark);
    }
}

/* A GPU forms these terms as the values lie, and sums them afterwards. One column is long enough to be cut. */
TEST_EACH_BACKEND(spmv_transposed_with_scattered_values_that_overflow_the_cache) {
    const bool huge = env->gpu && !env->small;
    const int64_t size = huge ? 800001 : 5001;
    test_random random = {64};
    const ref_matrix scattered = ref_random(size, size, 6, &random), one_row = ref_with_full_rows(&scattered, 1);
    ref_matrix a = ref_apply(&one_row, SHARD_OP_TRANSPOSE);
    for (int product = huge ? SHARD_C64 : 0; product < (huge ? VALUE_TYPES : PRODUCTS); product++) {
        const size_t mark = test_mark();
        const storage how = {
            .format = product % 2 ? SHARD_CSR : SHARD_SELL, .slice_height = 2, .base = product % 3 == 0};
        ref_set_random(&a, products[product].a, &random);
        const spmv_fixture fixture =
            spmv_prepare(env, "scattered", &a, how, products[product], SHARD_OP_CONJUGATE_TRANSPOSE);
        check_special_x(&fixture, &random);
        ref_set_random(&a, products[product].a, &random);
        change_values(env, &fixture.matrix, &a);
        spmv_check_random(&fixture, -2 + I, 3 - I, &random);
        test_release(mark);
    }
}

/* Rows of one length, so that they pack well, whose column gaps lie on each side of 2^15 and 2^16 in turn. */
TEST(spmv_gaps_at_the_limits_of_16_bits) {
    static const int64_t gaps[] = {32767, 32768, 65534, 65535, 65536, 65537, 131072};
    enum { LENGTH = 6, ROWS_EACH = 300, ROWS = ROWS_EACH * COUNT(gaps), COLS = 140000 };
    test_random random = {65};
    ref_matrix a = ref_new(ROWS, COLS, ROWS * LENGTH);
    for (int64_t i = 0; i < ROWS; i++) {
        const int64_t far = i % 50 ? 0 : 1 + test_random_below(&random, LENGTH - 1);
        int64_t *columns = a.columns + i * LENGTH;
        for (int k = 0; k < LENGTH; k++)
            columns[k] =
                k == 0 ? i : columns[k - 1] + (k == far ? gaps[i / ROWS_EACH] : 1 + test_random_below(&random, 900));
        a.offsets[i + 1] = (i + 1) * LENGTH;
    }
    for (int product = 0; product < PRODUCTS; product += product < VALUE_TYPES ? 1 : 3) {
        const storage how = {.owned = true, .base = product % 2, .indices = (index_pair)(product % INDEX_PAIRS)};
        check_value_history(env, "wide gaps", &a, products[product], how, from_varying, &random);
    }
}

/* Stretches of up to 40 consecutive columns near the diagonal. A few rows reach all over x, one is very long, thousands
 * in a row are empty, and the last ends at the last column. */
static ref_matrix stretches(int64_t rows, test_random *random) {
    enum { COLS = 1 << 20, LONG = 5000, EMPTY = 4500, MOST = 120 };
    ref_matrix a = ref_new(rows + EMPTY, COLS, rows * MOST + LONG);
    a.entries = 0;
    for (int64_t i = 0; i < a.rows; a.offsets[++i] = a.entries) {
        if (i > rows / 2 && i <= rows / 2 + EMPTY) continue;
        const bool scattered = i % 500 == 250, last = i == a.rows - 1;
        for (int64_t count = scattered ? MOST : 3, column = i % 50000; count > 0; count--) {
            const int64_t length = scattered ? 1 : i == 7 && count == 1 ? LONG : 1 + test_random_below(random, 40);
            column = last && count == 1 ? COLS - length : column + test_random_below(random, scattered ? 8000 : 3000);
            for (int64_t k = 0; k < length; k++) a.columns[a.entries++] = column++;
        }
    }
    return a;
}

/* It overflows the cache, so that wide values are multiplied where they lie. */
TEST_GPU(spmv_columns_in_runs_take_little_memory) {
    test_random random = {67};
    ref_matrix a = stretches(test_size(env, 150000, 600), &random);
    for (int product = 0; product < PRODUCTS; product++) {
        if (ref_size(products[product].a) < 8 || (!env->small && product > SHARD_C32)) continue;
        const size_t mark = test_mark();
        ref_set_random(&a, products[product].a, &random);
        const storage how = {.owned = true, .base = product % 2};
        spmv_fixture fixture = spmv_prepare(env, "stretches", &a, how, products[product], SHARD_OP_NONE);
        const size_t before = env->context->device.bytes_in_use;
        fixture.options.save_memory = true;
        MUST(shard_spmv_plan_create(fixture.matrix.handle, &fixture.options, &fixture.plan));
        keep_spmv_plan(fixture.plan);
        const size_t plan_bytes = env->context->device.bytes_in_use - before;
        EXPECT("the plan has runs", plan_bytes > (size_t)a.entries / 4 && plan_bytes < (size_t)a.entries);
        spmv_check_random(&fixture, -2 + I, 3 - I, &random);
        ref_set_random(&a, products[product].a, &random);
        change_values(env, &fixture.matrix, &a);
        check_special_x(&fixture, &random);
        test_release(mark);
    }
}

/* Runs of 1 to `tallest` rows that have the same columns, of any number up to 70. */
static ref_matrix shared_columns(int64_t cols, int64_t tallest, test_random *random) {
    enum { ROWS = 300, LONGEST = 70 };
    ref_matrix a = ref_new(ROWS, cols, ROWS * LONGEST);
    for (int64_t i = 0, end = 0, length = 0; i < ROWS; i++) {
        const bool repeats = i < end;
        if (!repeats) end = i + 1 + test_random_below(random, tallest);
        if (!repeats) length = test_random_below(random, LONGEST + 1);
        int64_t *columns = a.columns + a.offsets[i];
        for (int64_t k = 0; k < length; k++)
            columns[k] = repeats ? columns[k - length] : k * (cols / length) + test_random_below(random, cols / length);
        a.entries = a.offsets[i + 1] = a.offsets[i] + length;
    }
    return a;
}

TEST_CPU(spmv_rows_that_share_their_columns_or_are_long) {
    test_random random = {66};
    for (int variant = 0; variant < 4 * PRODUCTS; variant++) {
        const size_t mark = test_mark();
        const product_types types = products[variant / 4];
        ref_matrix a = shared_columns(variant % 2 ? 70001 : 501, variant / 2 % 2 ? 7 : 1, &random);
        storage how = random_storage(types.a, SHARD_CSR, &random);
        how.owned = true;
        check_value_history(env, "shared columns", &a, types, how, from_varying, &random);
        ref_matrix transposed = ref_apply(&a, SHARD_OP_TRANSPOSE);
        const spmv_fixture fixture =
            spmv_prepare(env, "shared rows", &transposed, how, types, SHARD_OP_CONJUGATE_TRANSPOSE);
        set_values(&transposed, types.a, VARYING, &random);
        change_values(env, &fixture.matrix, &transposed);
        spmv_check_random(&fixture, 1, 0, &random);
        test_release(mark);
    }
}

TEST(spmv_takes_nans_of_every_payload_as_values) {
    for (int variant = 0; variant < 2 * VALUE_TYPES; variant++) {
        const shard_type type = (shard_type)(variant / 2);
        test_random random = {70 + variant};
        ref_matrix a = ref_stencil(70, 9, 1, 7);
        ref_set_constant(&a, type, 4, -1);
        const storage how = {.type = type, .owned = variant % 2};
        const spmv_fixture fixture = spmv_prepare(env, "NaN values", &a, how, products[type], SHARD_OP_NONE);
        const size_t size = ref_size(type);
        char *values = ref_pack(type, a.entries, a.values);
        const char *nans = packed_nans(type, a.entries);
        for (int64_t k = 0; k < a.entries; k += 101) {
            memcpy(values + k * size, nans + k * size, size);
            a.values[k] = NAN;
        }
        change_packed_values(env, &fixture.matrix, values, (size_t)a.entries * size);
        spmv_check_random(&fixture, 1, 0, &random);
    }
}

typedef struct {
    shard_device *device;
    shard_spmv_analysis *analysis;
} kept_analysis;

static void destroy_analysis(void *object) {
    const kept_analysis *kept = object;
    kept->device->kernels.spmv.destroy(kept->device, kept->analysis);
}

static const kept_analysis *analyse(const test_env *env, const ref_matrix *a, shard_type type,
                                    shard_repacking repacking) {
    const shard_sparse arrays = upload_arrays(env, host_arrays(a, (storage){.type = type}));
    const shard_csr_view view = {.rows = a->rows,
                                 .cols = a->cols,
                                 .entries = a->entries,
                                 .offsets = {(void *)arrays.offsets, false},
                                 .columns = {(void *)arrays.indices, false},
                                 .type = type,
                                 .values = arrays.values};
    shard_product product;
    shard_type compute;
    EXPECT("a product", shard_product_find(type, type, type, &product, &compute));
    kept_analysis *kept = test_alloc(1, sizeof *kept);
    kept->device = &env->context->device;
    MUST(kept->device->kernels.spmv.analyse(kept->device, &view, product, repacking, &kept->analysis));
    test_defer(destroy_analysis, kept);
    return kept;
}

static void check_fused_dot(const test_env *env, const ref_matrix *a, shard_type type, const kept_analysis *kept,
                            int variant, test_random *random) {
    enum { WITH_X, ADDED_WITH_Y, ALPHA_ZERO };
    const ref_value alpha = variant == ALPHA_ZERO ? 0 : 1, beta = variant == WITH_X ? 0 : 1, before = 0.25;
    const ref_value *x = ref_random_values(type, a->cols, random), *y = ref_random_values(type, a->rows, random);
    const shard_dense in = new_vector(env, type, a->cols, x), out = new_vector(env, type, a->rows, y);
    const shard_dense dot = new_vector(env, SHARD_C64, 1, &before);
    const shard_spmv_args args = {.alpha.value.re = creal(alpha),
                                  .beta.value.re = creal(beta),
                                  .x = in.values,
                                  .y = out.values,
                                  .dot_with = variant == ADDED_WITH_Y ? out.values : in.values,
                                  .dot = dot.values,
                                  .add_to_dot = variant == ADDED_WITH_Y};
    MUST(kept->device->kernels.spmv.multiply(kept->device, kept->analysis, &args));
    const ref_value *got = read_vector(env, out);
    const ref_result want = ref_spmv(a, alpha, x, beta, y);
    EXPECT_RESULT("y", type, got, &want);
    const ref_result sum = ref_dot(a->rows, variant == ADDED_WITH_Y ? got : x, got);
    if (args.add_to_dot) sum.values[0] += before;
    EXPECT_RESULT("dot", type, read_vector(env, dot), &sum);
}

TEST(spmv_fuses_a_dot_product) {
    static const shard_repacking turns[] = {SHARD_REPACK_FOR_SPEED, SHARD_REPACK_FOR_SPEED, SHARD_REPACK_NOTHING,
                                            SHARD_REPACK_FOR_MEMORY};
    for (int pattern = 0; pattern <= ZOO_SIZE; pattern++) {
        const size_t mark = test_mark();
        test_random random = {90 + pattern};
        ref_matrix a = pattern < ZOO_SIZE ? zoo[pattern].make(env, &random) : ref_new(0, 0, 0);
        for (int turn = 0; turn < (int)COUNT(turns); turn++) {
            const shard_type type = (shard_type)((pattern + turn) % VALUE_TYPES);
            const value_kind kind = turn == 0 ? CONSTANT : VARYING;
            test_describe("%s, %s, turn %d", pattern < ZOO_SIZE ? zoo[pattern].name : "no rows", shard_type_name(type),
                          turn);
            set_values(&a, type, kind, &random);
            const kept_analysis *kept = analyse(env, &a, type, turns[turn]);
            for (int variant = 0; variant < 3; variant++) check_fused_dot(env, &a, type, kept, variant, &random);
        }
        test_release(mark);
    }
}
