/* Triangular solves of regular systems. */
#include "sptrsv_fixture.h"

static ref_matrix random_system(int64_t rows, int64_t per_row, shard_type type, test_random *random) {
    const ref_matrix pattern = ref_random(rows, rows, per_row, random);
    ref_matrix a = ref_with_diagonal(&pattern);
    ref_set_dominant(&a, type, random);
    return a;
}

static x_layout any_layout(test_random *random) { return (x_layout)test_random_below(random, X_LAYOUTS); }

static shard_sptrsv_options any_triangle(test_random *random) {
    shard_sptrsv_options options = triangle_variant(test_random_below(random, TRIANGLE_VARIANTS));
    options.share_analysis = test_random_below(random, 2);
    return options;
}

static storage any_storage(test_random *random) {
    const shard_type type = (shard_type)test_random_below(random, VALUE_TYPES);
    return random_storage(type, (shard_format)test_random_below(random, FORMATS), random);
}

TEST(sptrsv_worked_examples) {
    static const struct {
        const char *name;
        shard_op op;
        shard_diag diag;
        ref_value x[4], y[4];
    } examples[] = {
        {"non-unit", SHARD_OP_NONE, SHARD_NON_UNIT, {1, 2.5, -1.5, 11.25}, {1, 1, 3, 4}},
        {"unit", SHARD_OP_NONE, SHARD_UNIT, {1, 2.5, -1.5, 11.25}, {2, 3, -3, 24}},
        {"transposed", SHARD_OP_TRANSPOSE, SHARD_NON_UNIT, {8, -2, -0.5, 10}, {1.5, 1, 3, 4}},
    };
    const ref_matrix m = example_matrix();
    const double alpha = 2;
    for (size_t i = 0; i < COUNT(examples); i++) {
        shard_sptrsv_options options = shard_sptrsv_defaults();
        options.op = examples[i].op;
        options.diag = examples[i].diag;
        shard_sptrsv_plan *plan = NULL;
        MUST(shard_sptrsv_plan_create(place(env, &m, (storage){.type = SHARD_F64}).handle, i ? &options : NULL, &plan));
        const shard_dense y = new_vector(env, SHARD_F64, 4, NULL);
        MUST(shard_sptrsv(keep_sptrsv_plan(plan), &alpha, new_vector(env, SHARD_F64, 4, examples[i].x), y));
        const ref_value *got = read_vector(env, y);
        for (int row = 0; row < 4; row++)
            EXPECT_NEAR(examples[i].name, creal(got[row]), creal(examples[i].y[row]), 1e-14);
    }
}

TEST(sptrsv_every_type_format_triangle_and_algorithm) {
    test_random random = {1};
    for (int variant = 0; variant < TRIANGLE_VARIANTS * FORMATS * VALUE_TYPES; variant++) {
        const int format = variant / TRIANGLE_VARIANTS % FORMATS, type = variant / TRIANGLE_VARIANTS / FORMATS;
        if (env->small && (variant + variant / 4 + format) % VALUE_TYPES != type) continue;
        const size_t mark = test_mark();
        const storage how = random_storage((shard_type)type, (shard_format)format, &random);
        const ref_matrix a = random_system(77, 4, how.type, &random);
        const sptrsv_fixture fixture =
            sptrsv_prepare(env, "random", &a, 1, how, triangle_variant(variant % TRIANGLE_VARIANTS));
        sptrsv_check_random(&fixture, 1, any_layout(&random), &random);
        test_release(mark);
    }
}

TEST(sptrsv_sizes_from_empty_to_large) {
    static const int64_t sizes[] = {0, 1, 2, 8, 64, 128, 768, 1024, 1536, 3072, 6144, 9381, 16384, 32768, 37017};
    static const char *const names[] = {"random", "3 diagonals", "5 diagonals"};
    test_random random = {2};
    for (size_t variant = 0; variant < 3 * (size_t)test_size(env, COUNT(sizes), 7); variant++) {
        const size_t mark = test_mark();
        const int64_t rows = sizes[variant / 3], reach = (int64_t)variant % 3;
        const storage how = any_storage(&random);
        ref_matrix a = reach ? ref_diagonals(rows, -reach, reach) : random_system(rows, 3, how.type, &random);
        ref_set_dominant(&a, how.type, &random);
        shard_sptrsv_options options = any_triangle(&random);
        if (reach && rows > test_size(env, 4000, 200)) options.algorithm = SHARD_SPTRSV_DEFAULT;
        const sptrsv_fixture fixture = sptrsv_prepare(env, names[reach], &a, 1, how, options);
        sptrsv_check_random(&fixture, 1, any_layout(&random), &random);
        test_release(mark);
    }
}

TEST(sptrsv_batches_with_shared_a_or_shared_x_and_in_place) {
    static const int64_t counts[] = {2, 3, 5, 17, 70, 4096};
    test_random random = {3};
    for (size_t variant = 0; variant < 4 * (size_t)test_size(env, COUNT(counts), 5); variant++) {
        const size_t mark = test_mark();
        const int64_t systems = counts[variant / 4], matrices = variant % 2 ? systems : 1;
        storage how = any_storage(&random);
        how.owned = variant / 2 % 2;
        ref_matrix *a = test_alloc(matrices, sizeof *a);
        a[0] = random_system(systems > 20 ? 8 : test_size(env, 777, 90), 3, how.type, &random);
        for (int64_t k = 1; k < matrices; k++) a[k] = ref_rows(a, 0, a->rows);
        shard_sptrsv_options options = any_triangle(&random);
        options.right_hand_sides = 1 + test_random_below(&random, systems + 1);
        const sptrsv_fixture fixture = sptrsv_prepare(env, "batch", a, matrices, how, options);
        for (int layout = 0; layout < X_LAYOUTS; layout++) {
            sptrsv_check_random(&fixture, systems, (x_layout)layout, &random);
            for (int64_t k = 0; k < matrices; k++) ref_set_dominant(&a[k], how.type, &random);
            sptrsv_change_values(&fixture);
        }
        if (matrices == 1) sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
        test_release(mark);
    }
}

static int64_t longest_line(const ref_matrix *a) {
    const ref_matrix transpose = ref_apply(a, SHARD_OP_TRANSPOSE);
    int64_t longest = 1;
    for (int64_t i = 0; i < a->rows; i++) {
        if (a->offsets[i + 1] - a->offsets[i] > longest) longest = a->offsets[i + 1] - a->offsets[i];
        if (transpose.offsets[i + 1] - transpose.offsets[i] > longest)
            longest = transpose.offsets[i + 1] - transpose.offsets[i];
    }
    return longest;
}

/* Each pattern meets both triangles in each type; the rest of the options turn with the pattern. */
TEST(sptrsv_zoo_with_new_values) {
    for (int pattern = 0; pattern < ZOO_SIZE; pattern++) {
        const size_t outer_mark = test_mark();
        test_random random = {10 + pattern};
        const ref_matrix bare = zoo[pattern].make(env, &random);
        ref_matrix a = ref_with_diagonal(&bare);
        const ref_value others = (-0.3 + 0.2 * I) / (double)longest_line(&a);
        for (int variant = 0; variant < 2 * VALUE_TYPES; variant++) {
            const int turn = variant / 2 + 3 * (variant % 2) + pattern;
            if (env->small && (variant / 2 + variant + pattern) % 2) continue;
            const size_t mark = test_mark();
            storage how = random_storage((shard_type)(variant / 2), SHARD_CSR, &random);
            how.owned = turn % 4 < 2;
            shard_sptrsv_options options = any_triangle(&random);
            options.fill = (shard_fill)(variant % 2);
            options.algorithm = variant == (pattern * 3) % 8 ? SHARD_SPTRSV_BY_LEVEL : SHARD_SPTRSV_DEFAULT;
            if (turn % 3) options.op = SHARD_OP_NONE;
            ref_set_constant(&a, how.type, 6 - I, others);
            const sptrsv_fixture fixture = sptrsv_prepare(env, zoo[pattern].name, &a, 1, how, options);
            sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
            ref_set_dominant(&a, how.type, &random);
            sptrsv_change_values(&fixture);
            sptrsv_check_random(&fixture, 1, IN_PLACE, &random);
            test_release(mark);
        }
        test_release(outer_mark);
    }
}

TEST(sptrsv_big_zoo_with_new_values_and_a_zero_pivot) {
    for (int pattern = 0; pattern < BIG_ZOO_SIZE; pattern++) {
        const size_t outer_mark = test_mark();
        test_random random = {30 + pattern};
        const ref_matrix bare = big_zoo[pattern].make(env, &random);
        ref_matrix a = ref_with_diagonal(&bare);
        for (int fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
            const size_t mark = test_mark();
            const int turn = pattern + fill + (int)env->options.isa;
            const storage how = {.type = turn % 2 ? SHARD_F64 : (shard_type)((turn / 2 + 2) % VALUE_TYPES),
                                 .owned = turn % 3};
            ref_set_constant(&a, how.type, 6, -0.5 / (double)longest_line(&a));
            const sptrsv_fixture fixture =
                sptrsv_prepare(env, big_zoo[pattern].name, &a, 1, how, triangle_variant(fill));
            sptrsv_check_random(&fixture, 1, IN_PLACE, &random);
            ref_set_dominant(&a, how.type, &random);
            a.values[fill == SHARD_LOWER ? a.entries - 1 : 0] = 0; /* the last pivot to be met */
            sptrsv_change_values(&fixture);
            sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
            test_release(mark);
        }
        test_release(outer_mark);
    }
}

/* More rows than a GPU holds at once, in lines longer than a wavefront; a few rows are cut from the one before. */
TEST_EACH_BACKEND(sptrsv_grid_of_long_broken_lines) {
    test_random random = {5};
    ref_matrix grid = ref_stencil(211, test_size(env, 23, 4), test_size(env, env->gpu ? 130 : 3, 3), 7);
    for (int64_t k = 0; k < grid.entries; k++) grid.values[k] = test_random_below(&random, 200) != 0;
    const ref_matrix broken = ref_prune(&grid, 0);
    ref_matrix a = ref_with_diagonal(&broken);
    ref_set_dominant(&a, SHARD_F32, &random);
    for (int fill = SHARD_LOWER; fill <= SHARD_UPPER; fill++) {
        const sptrsv_fixture fixture = sptrsv_prepare(env, "lines", &a, 1, (storage){0}, triangle_variant(fill));
        sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
    }
}

TEST_EACH_BACKEND(sptrsv_scattered_systems_that_overflow_the_cache) {
    test_random random = {6};
    const ref_matrix a = random_system(test_size(env, env->gpu ? 700001 : 9001, 1501), 8, SHARD_C64, &random);
    shard_sptrsv_options options = shard_sptrsv_defaults();
    options.right_hand_sides = 64;
    const sptrsv_fixture fixture = sptrsv_prepare(env, "scattered", &a, 1, (storage){.type = SHARD_C64}, options);
    sptrsv_check_random(&fixture, 3, IN_PLACE, &random);
}

TEST(sptrsv_random_unsorted_systems) {
    for (uint64_t seed = 0; seed < (uint64_t)test_size(env, 150, 25); seed++) {
        const size_t mark = test_mark();
        test_random random = {100 + seed};
        const storage how = any_storage(&random);
        const int64_t rows = test_random_below(&random, test_size(env, 400, 150));
        const ref_matrix sorted = random_system(rows, test_random_below(&random, 25), how.type, &random);
        const ref_matrix a = ref_shuffled(&sorted, 0, &random);
        const sptrsv_fixture fixture = sptrsv_prepare(env, "shuffled", &a, 1, how, any_triangle(&random));
        const int64_t systems = 1 + test_random_below(&random, 3);
        sptrsv_check_random(&fixture, systems, any_layout(&random), &random);
        test_release(mark);
    }
}

TEST(sptrsv_shared_analysis_saves_memory_and_outlives_its_first_plan) {
    test_random random = {4};
    const ref_matrix a = random_system(500, 4, SHARD_F64, &random);
    for (int variant = 0; variant < OPS * 2; variant++) {
        shard_sptrsv_options options = triangle_variant(variant / 2 * 4 + variant % 2);
        sptrsv_fixture fixture = sptrsv_prepare(env, "private", &a, 1, (storage){.type = SHARD_F64}, options);
        shard_sptrsv_plan *plans[3] = {NULL};
        size_t sizes[3];
        for (int i = 0; i < 3; i++) {
            options.share_analysis = i != 1;
            const size_t before = bytes_in_use(env);
            MUST(shard_sptrsv_plan_create(fixture.matrix.handle, &options, &plans[i]));
            sizes[i] = bytes_in_use(env) - before;
        }
        EXPECT("sharing saves memory", sizes[2] < sizes[1]);
        shard_sptrsv_plan_destroy(plans[0]);
        for (int i = 1; i < 3; i++) {
            fixture.plan = keep_sptrsv_plan(plans[i]);
            sptrsv_check_random(&fixture, 1, SEPARATE_X, &random);
        }
    }
}

TEST(sptrsv_converts_alpha_of_another_type) {
    static const shard_type scalar_types[] = {SHARD_I32, SHARD_F32, SHARD_F64, SHARD_C32, SHARD_C64};
    static const ref_value x[] = {1, 2.5, -1.5, 11.25};
    const ref_matrix m = example_matrix();
    for (size_t variant = 0; variant < VALUE_TYPES * COUNT(scalar_types); variant++) {
        const storage how = {.type = (shard_type)(variant % VALUE_TYPES)};
        shard_sptrsv_options options = shard_sptrsv_defaults();
        options.scalar_type = scalar_types[variant / VALUE_TYPES];
        if (ref_is_complex(options.scalar_type) && !ref_is_complex(how.type)) continue;
        const sptrsv_fixture fixture = sptrsv_prepare(env, shard_type_name(options.scalar_type), &m, 1, how, options);
        for (int mode = SHARD_MEMORY_HOST; mode <= SHARD_MEMORY_BACKEND; mode++) {
            use_pointer_mode(env, (shard_memory)mode);
            sptrsv_check(&fixture, -0.75 * I + 3, x, 1, SEPARATE_X);
        }
    }
}
