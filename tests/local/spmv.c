/* SpMV's rules, in every type, format and operation. */
#include "spmv_fixture.h"

static const struct {
    ref_value alpha, beta;
} scalars[] = {{1.1, -1.5},
               {0, -2},
               {0.5, 0.7},
               {1, 0},
               {-1, 1},
               {3, -4},
               {1, 1},
               {0, 0},
               {0, 1},
               {1.1 - 0.5 * I, 0},
               {0.75 * I, -1.5 * I},
               {1 + I, 1 + I},
               {0, 1 - 2 * I}};

static void check_any_scalars(const spmv_fixture *fixture, test_random *random) {
    const int64_t pick = test_random_below(random, COUNT(scalars));
    use_pointer_mode(fixture->env, (shard_memory)test_random_below(random, 2));
    spmv_check_random(fixture, scalars[pick].alpha, scalars[pick].beta, random);
}

TEST(spmv_worked_example) {
    static const int32_t offsets[] = {0, 9, 21};
    static const int32_t columns[] = {0, 0, 2, 2, 1, -1, -1, 3, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1};
    static const double values[] = {2, 1, -1, -0.5, 4, 0, 0, 0.25, 0, 3, 0, 0, -2, 0, 0, 0.5, 0, 0, 5, 0, 0};
    static const ref_value x[] = {1, 2, 3, 4}, ones[] = {1, 1, 1, 1}, want[2][4] = {{0, 19, -7, 40}, {31, -1, -4, 40}};
    shard_sparse sell = shard_sparse_of(SHARD_SELL, SHARD_F64, 4, 4, COUNT(values), offsets, columns, values);
    sell.slice_height = 3;
    const ref_matrix m = example_matrix();
    const placed_matrix matrices[] = {place_arrays(env, sell, (storage){0}),
                                      place(env, &m, (storage){.type = SHARD_F64})};
    const double alpha = 2, beta = -1;
    for (int i = 0; i < 2 * OPS; i++) {
        shard_spmv_options options = shard_spmv_defaults();
        options.op = (shard_op)(i % OPS);
        shard_spmv_plan *plan = NULL;
        MUST(shard_spmv_plan_create(matrices[i / OPS].handle, i == 0 ? NULL : &options, &plan));
        const shard_dense y = new_vector(env, SHARD_F64, 4, ones);
        MUST(shard_spmv(keep_spmv_plan(plan), &alpha, new_vector(env, SHARD_F64, 4, x), &beta, y));
        EXPECT_VALUES("y", 4, read_vector(env, y), want[options.op != SHARD_OP_NONE]);
    }
}

TEST(spmv_all_42_combinations_in_every_format_and_op) {
    test_random random = {1};
    ref_matrix a = ref_random(87, 143, 6, &random);
    for (int combination = 0; combination < PRODUCTS * INDEX_PAIRS; combination++) {
        const product_types types = products[combination / INDEX_PAIRS];
        ref_set_random(&a, types.a, &random);
        for (int variant = 0; variant < FORMATS * OPS; variant++) {
            if (env->small && variant % OPS != (combination + variant / OPS) % OPS) continue;
            const size_t mark = test_mark();
            storage how = random_storage(types.a, (shard_format)(variant / OPS), &random);
            how.indices = (index_pair)(combination % INDEX_PAIRS);
            const spmv_fixture fixture = spmv_prepare(env, "random", &a, how, types, (shard_op)(variant % OPS));
            use_pointer_mode(env, (shard_memory)test_random_below(&random, 2));
            spmv_check_random(&fixture, 2 - I, -3 + 0.5 * I, &random);
            check_any_scalars(&fixture, &random);
            test_release(mark);
        }
    }
}

TEST_EACH_BACKEND(spmv_refuses_every_other_combination) {
    enum { TYPES = SHARD_I64 + 1 };
    const ref_matrix m = example_matrix();
    for (int a = SHARD_F32; a <= SHARD_I8; a++) {
        shard_matrix *matrix = place(env, &m, (storage){.type = (shard_type)a}).handle;
        for (int vectors = 0; vectors < TYPES * TYPES; vectors++) {
            shard_spmv_options options = shard_spmv_defaults();
            options.x_type = (shard_type)(vectors / TYPES);
            options.y_type = (shard_type)(vectors % TYPES);
            bool listed = false;
            for (int i = 0; i < PRODUCTS; i++)
                listed |= products[i].a == a && products[i].x == options.x_type && products[i].y == options.y_type;
            shard_spmv_plan *plan = NULL;
            if (!listed) EXPECT_STATUS("plan", shard_spmv_plan_create(matrix, &options, &plan), SHARD_ERR_UNSUPPORTED);
        }
    }
}

TEST(spmv_every_alpha_and_beta_in_both_pointer_modes) {
    test_random random = {2};
    ref_matrix a = ref_random(70, 45, 4, &random);
    for (int variant = 0; variant < test_size(env, PRODUCTS, VALUE_TYPES + 1) * 2; variant++) {
        const product_types types = products[variant / 2];
        ref_set_random(&a, types.a, &random);
        const storage how = random_storage(types.a, variant % 2 ? SHARD_SELL : SHARD_CSR, &random);
        const spmv_fixture fixture = spmv_prepare(env, "random", &a, how, types, SHARD_OP_NONE);
        for (size_t i = 0; i < 2 * COUNT(scalars); i++) {
            use_pointer_mode(env, (shard_memory)(i % 2));
            spmv_check_random(&fixture, scalars[i / 2].alpha, scalars[i / 2].beta, &random);
        }
    }
}

/* Any types and operation on a random matrix of this shape. */
static void check_shape(const test_env *env, const int64_t shape[3], storage how, test_random *random) {
    const size_t mark = test_mark();
    const product_types types = products[test_random_below(random, PRODUCTS)];
    ref_matrix a = ref_random(shape[0], shape[1], shape[2], random);
    ref_set_random(&a, types.a, random);
    const spmv_fixture fixture = spmv_prepare(env, "random", &a, how, types, (shard_op)test_random_below(random, OPS));
    spmv_check_random(&fixture, 1.1, -1.5, random);
    check_any_scalars(&fixture, random);
    test_release(mark);
}

TEST(spmv_sliced_ell_of_any_height) {
    static const int64_t heights[] = {1, 2, 5, 6, 7, 8, 9, 10, 11, 12, 32, 56, 64, 89, 238, 756};
    static const int64_t shapes[][3] = {{87, 143, 5},  {243, 143, 9},   {87, 257, 20},  {243, 257, 2},
                                        {300, 300, 0}, {2000, 2000, 4}, {5467, 6514, 3}};
    test_random random = {3};
    for (size_t i = 0; i < COUNT(heights) * (size_t)test_size(env, COUNT(shapes), 5); i++) {
        storage how = random_storage(SHARD_F32, SHARD_SELL, &random);
        how.slice_height = heights[i % COUNT(heights)];
        check_shape(env, shapes[i / COUNT(heights)], how, &random);
    }
}

TEST(spmv_scales_y_for_empty_and_tiny_shapes) {
    static const int64_t shapes[][3] = {{0, 0, 0}, {0, 7, 0},     {7, 0, 0},  {70, 9, 0},
                                        {1, 1, 3}, {1, 300, 200}, {300, 1, 1}};
    test_random random = {4};
    for (size_t i = 0; i < COUNT(shapes) * FORMATS * (size_t)test_size(env, 8, 2); i++)
        check_shape(env, shapes[i / FORMATS % COUNT(shapes)],
                    random_storage(SHARD_F32, (shard_format)(i % FORMATS), &random), &random);
}

TEST_EACH_BACKEND(spmv_a_million_rows) {
    test_random random = {5};
    const int64_t shape[] = {test_size(env, 1000003, 10003), test_size(env, 900001, 9001), 1};
    check_shape(env, shape, (storage){.owned = true}, &random);
}

TEST(spmv_random_unsorted_matrices_with_repeats) {
    for (uint64_t seed = 0; seed < (uint64_t)test_size(env, 200, 40); seed++) {
        const size_t mark = test_mark();
        test_random random = {seed};
        const product_types types = products[seed % PRODUCTS];
        const int64_t rows = test_random_below(&random, 300), cols = test_random_below(&random, 300);
        const ref_matrix sorted = seed % 3 ? ref_random(rows, cols, test_random_below(&random, 20), &random)
                                           : ref_stencil(1 + rows / 4, 1 + cols / 40, 2, 7);
        ref_matrix a = ref_shuffled(&sorted, 20 * (int)test_random_below(&random, 2), &random);
        if (seed % 5) ref_set_random(&a, types.a, &random);
        else ref_set_constant(&a, types.a, 6, -1);
        const storage how = random_storage(types.a, (shard_format)test_random_below(&random, FORMATS), &random);
        const spmv_fixture fixture =
            spmv_prepare(env, "shuffled", &a, how, types, (shard_op)test_random_below(&random, OPS));
        check_any_scalars(&fixture, &random);
        test_release(mark);
    }
}

TEST(spmv_skips_padding_anywhere_and_rows_past_the_last) {
    /* Rows (. 1 2), (3 . .) and (. . 4) in slices of 2, with base 1. The fourth row's slots hold valid columns. */
    static const int32_t offsets[] = {1, 7, 11}, columns[] = {0, -1, 3, 1, 2, -7, -1, 1, 3, 2};
    static const double values[] = {NAN, NAN, 2, 3, 1, NAN, NAN, NAN, 4, NAN};
    static const ref_value x[] = {1, 10, 100}, want[2][3] = {{210, 3, 400}, {30, 1, 402}};
    shard_sparse sell = shard_sparse_of(SHARD_SELL, SHARD_F64, 3, 3, COUNT(values), offsets, columns, values);
    sell.slice_height = 2;
    sell.base = 1;
    const double one = 1, zero = 0;
    for (int i = 0; i < 4; i++) {
        shard_spmv_options options = shard_spmv_defaults();
        options.op = (shard_op)(i % 2);
        shard_spmv_plan *plan = NULL;
        MUST(shard_spmv_plan_create(place_arrays(env, sell, (storage){.owned = i / 2}).handle, &options, &plan));
        const shard_dense y = new_vector(env, SHARD_F64, 3, NULL);
        MUST(shard_spmv(keep_spmv_plan(plan), &one, new_vector(env, SHARD_F64, 3, x), &zero, y));
        EXPECT_VALUES("y", 3, read_vector(env, y), want[i % 2]);
    }
}

static spmv_fixture prepare_variant(const test_env *env, const ref_matrix *a, int variant, product_types types) {
    const storage how = {
        .format = (shard_format)(variant % FORMATS), .slice_height = 3, .owned = variant / FORMATS % 2};
    return spmv_prepare(env, "special values", a, how, types, (shard_op)(variant / FORMATS / 2));
}

enum { VARIANTS = FORMATS * 2 * 2 };

TEST(spmv_alpha_zero_only_scales_y) {
    static const ref_value x[] = {NAN, INFINITY, -INFINITY, 1}, y[] = {1, -2, 0.5, 3};
    ref_matrix a = example_matrix();
    a.values[0] = NAN;
    a.values[9] = INFINITY;
    for (int variant = 0; variant < 2 * VARIANTS; variant++) {
        const shard_type type = (shard_type)((variant + variant / FORMATS) % VALUE_TYPES);
        const spmv_fixture fixture = prepare_variant(env, &a, variant % VARIANTS, products[type]);
        use_pointer_mode(env, (shard_memory)(variant / VARIANTS));
        spmv_check(&fixture, 0, x, -2, y);
        spmv_check(&fixture, -0.0, x, 0, x);
        const size_t bytes = 4 * ref_size(type);
        void *nans = packed_nans(type, 8), *out = test_upload(env, (char *)nans + bytes, bytes);
        MUST(shard_spmv(fixture.plan, scalar_argument(env, type, 0), new_vector(env, type, 4, x),
                        scalar_argument(env, type, 1), shard_dense_vector(type, 4, out)));
        EXPECT_BYTES("y with beta = 1", test_download(env, out, bytes), (char *)nans + bytes, bytes);
    }
}

TEST(spmv_stored_zeros_multiply_x_and_denormals_survive) {
    static const ref_value infinite[] = {1, 2, INFINITY, 4}, zeros[4] = {0};
    ref_matrix a = example_matrix();
    a.values[1] = 0;
    a.values[5] = -0.0;
    for (int variant = 0; variant < VARIANTS * VALUE_TYPES; variant++) {
        const shard_type type = (shard_type)(variant / VARIANTS);
        const double tiny = type == SHARD_F32 || type == SHARD_C32 ? 0x1p-144 : 0x1p-1070;
        const ref_value denormal[] = {tiny, 2 * tiny, -tiny, 3 * tiny};
        const spmv_fixture fixture = prepare_variant(env, &a, variant % VARIANTS, products[type]);
        spmv_check(&fixture, 1, infinite, 0, zeros);
        spmv_check(&fixture, 1, denormal, 1, denormal);
    }
}

TEST(spmv_rounds_a_16_bit_y_once) {
    /* Added one at a time, the ones would stall at 2048 in f16 and at 256 in bf16. */
    enum { LENGTH = 3000 };
    ref_value *ones = test_alloc(LENGTH, sizeof *ones);
    for (int i = 0; i < LENGTH; i++) ones[i] = 1;
    for (int variant = 0; variant < 8; variant++) {
        const shard_type type = variant % 2 ? SHARD_F16 : SHARD_BF16;
        const shard_op op = (shard_op)(variant / 2 % 2);
        const ref_matrix a = op == SHARD_OP_NONE ? ref_from_dense(1, LENGTH, ones) : ref_from_dense(LENGTH, 1, ones);
        const storage how = {.format = variant / 4 ? SHARD_SELL : SHARD_CSR, .slice_height = 1};
        const spmv_fixture fixture =
            spmv_prepare(env, "ones", &a, how, (product_types){type, type, type, SHARD_F32}, op);
        spmv_check(&fixture, 1, ones, 1, ones);
    }
}

TEST(spmv_converts_every_16_bit_value) {
    enum { VALUES = 1 << 16 };
    uint16_t *bits = test_alloc(VALUES, sizeof *bits);
    const int64_t count = test_size(env, VALUES, VALUES / 31);
    for (int64_t i = 0; i < count; i++) bits[i] = (uint16_t)(i * (VALUES / count));
    ref_matrix a = ref_diagonals(count, 0, 0);
    ref_set_constant(&a, SHARD_F32, 1, 0);
    for (int i = 0; i < PRODUCTS; i++) {
        if (ref_size(products[i].x) != 2) continue;
        const ref_value *x = ref_unpack(products[i].x, count, bits);
        const spmv_fixture fixture =
            spmv_prepare(env, "identity", &a, (storage){.owned = i % 2}, products[i], SHARD_OP_NONE);
        spmv_check(&fixture, 1, x, 0, x);
    }
}

TEST(spmv_converts_scalars_of_another_type) {
    static const shard_type scalar_types[] = {SHARD_I32, SHARD_F32, SHARD_F64, SHARD_C32, SHARD_C64};
    static const ref_value x[] = {1, 2, 3, 4};
    ref_matrix a = example_matrix();
    for (int64_t k = 0; k < a.entries; k++) a.values[k] *= 4;
    for (size_t variant = 0; variant < PRODUCTS * COUNT(scalar_types); variant++) {
        const product_types types = products[variant / COUNT(scalar_types)];
        const shard_type scalar_type = scalar_types[variant % COUNT(scalar_types)];
        if (ref_is_complex(scalar_type) && !ref_is_complex(types.compute)) continue;
        spmv_fixture fixture = spmv_prepare(env, shard_type_name(scalar_type), &a, (storage){0}, types, SHARD_OP_NONE);
        fixture.types.compute = fixture.options.scalar_type = scalar_type;
        MUST(shard_spmv_plan_create(fixture.matrix.handle, &fixture.options, &fixture.plan));
        keep_spmv_plan(fixture.plan);
        for (int mode = SHARD_MEMORY_HOST; mode <= SHARD_MEMORY_BACKEND; mode++) {
            use_pointer_mode(env, (shard_memory)mode);
            spmv_check(&fixture, 2 + I, x, -3 - I, x);
        }
    }
}
