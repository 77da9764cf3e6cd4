/* The kernels of the sparse product, on operands that reach each of their paths. */
#include "fixtures.h"

#include "src/matrix/matrix.h"

typedef struct {
    ref_matrix a, b;
} factors;

static factors as_in_multigrid(const test_env *env, test_random *random) {
    const ref_matrix a = ref_stencil(test_size(env, 30, 9), test_size(env, 20, 7), test_size(env, 20, 5), 7);
    return (factors){a, ref_banded(a.rows, 12, 4, random)};
}

/* So many rows that each wavefront takes all that it can. */
static factors many_short_rows(const test_env *env, test_random *random) {
    const int64_t rows = env->gpu ? test_size(env, 1100000, 3200) : 3200;
    return (factors){ref_random(rows, 40, 1, random), ref_random(40, 9, 1, random)};
}

static factors crowded(const test_env *env, test_random *random) {
    (void)env;
    return (factors){ref_random(4, 500, 250, random), ref_random(500, 150, 50, random)};
}

static factors power_law(const test_env *env, test_random *random) {
    const int64_t rows = test_size(env, 2000, 150);
    return (factors){ref_power_law(rows, rows + 50, random), ref_power_law(rows + 50, 2 * rows, random)};
}

/* Among empty rows, rows of the result on either side of each power of two, with columns `spacing` apart. */
static factors graded(int64_t longest, int64_t spacing) {
    enum { ROWS = 2500 };
    ref_matrix a = ref_new(ROWS, longest + 1, 6 * longest);
    a.entries = 0;
    for (int64_t i = 0, power = 1; i < ROWS; a.offsets[++i] = a.entries) {
        if (i % 7 > 2 || power > longest) continue;
        for (int64_t j = 0; j < power + i % 7 - 1; j++) a.columns[a.entries++] = j;
        if (i % 7 == 2) power *= 2;
    }
    ref_matrix b = ref_diagonals(longest + 1, 0, 0);
    b.cols *= spacing;
    for (int64_t k = 0; k < b.entries; k++) b.columns[k] *= spacing;
    return (factors){a, b};
}

static factors of_every_length(const test_env *env, test_random *random) {
    (void)env, (void)random;
    return graded(4096, 1);
}

static factors far_apart(const test_env *env, test_random *random) {
    (void)env, (void)random;
    return graded(1024, 300);
}

static factors too_far_apart_for_a_bitmap(const test_env *env, test_random *random) {
    (void)env, (void)random;
    return graded(4096, 1000);
}

static factors long_rows_of_a(const test_env *env, test_random *random) {
    (void)env;
    const ref_matrix a = ref_random(30, 17000, 2, random);
    return (factors){ref_with_full_rows(&a, 3), ref_random(a.cols, 300, 1, random)};
}

/* Long only because they are wide too. */
static factors long_and_wide_rows(const test_env *env, test_random *random) {
    (void)env;
    const ref_matrix a = ref_random(6, 9000, 300, random);
    return (factors){ref_with_full_rows(&a, 2), ref_random(a.cols, 2000, 1, random)};
}

static factors long_rows_of_b(const test_env *env, test_random *random) {
    (void)env;
    const ref_matrix b = ref_random(3, 66000, 20, random);
    return (factors){ref_diagonals(3, -1, 0), ref_with_full_rows(&b, 1)};
}

/* The long row that is left without products must come out empty. */
static factors long_rows_that_meet_little(const test_env *env, test_random *random) {
    (void)env, (void)random;
    enum { LENGTH = 34000 };
    const ref_matrix a = ref_new(2, LENGTH + 1, 2 * LENGTH), b = ref_new(LENGTH + 1, 5, 1);
    for (int64_t i = 0; i < 2; a.offsets[i + 1] = (i + 1) * LENGTH, i++)
        for (int64_t j = 0; j < LENGTH; j++) a.columns[i * LENGTH + j] = i + j;
    b.offsets[b.rows] = 1;
    return (factors){a, b};
}

/* Values whose products are exact, so that only the order of a sum decides its bits. With `short_factors`, the sums are
 * exact too. */
static void set_values(const factors *pair, shard_type type, bool short_factors, test_random *random) {
    ref_matrix a = pair->a;
    (short_factors ? ref_set_halves : ref_set_random)(&a, type, random);
    const ref_value units[] = {1, -1, 0.5, -2, ref_complex(0, 1), ref_complex(0, -0.5)};
    for (int64_t k = 0; k < pair->b.entries; k++)
        pair->b.values[k] = units[test_random_below(random, ref_is_complex(type) ? 6 : 4)];
}

/* Columns `first` to `end` - 1 of A, and those rows of B. */
static factors term_of(const factors *whole, int64_t first, int64_t end) {
    ref_matrix a = ref_new(whole->a.rows, end - first, whole->a.entries);
    a.entries = 0;
    for (int64_t i = 0; i < a.rows; a.offsets[++i] = a.entries) {
        for (int64_t k = whole->a.offsets[i]; k < whole->a.offsets[i + 1]; k++) {
            if (whole->a.columns[k] < first || whole->a.columns[k] >= end) continue;
            a.columns[a.entries] = whole->a.columns[k] - first;
            a.values[a.entries++] = whole->a.values[k];
        }
    }
    return (factors){a, ref_rows(&whole->b, first, end - first)};
}

static shard_csr_view view_of(const test_env *env, const ref_matrix *a, shard_type type, test_random *random) {
    const storage how = {.type = type, .indices = test_random_below(random, 2) ? I64_I32 : I32_I32};
    const shard_sparse arrays = upload_arrays(env, host_arrays(a, how));
    return shard_sparse_view(&arrays);
}

/* With two terms, A's rows are sorted, so that the order of the sums stays the same. */
static shard_spgemm_operands operands_of(const test_env *env, const factors *pair, shard_type type, int terms,
                                         shard_block_shape blocks, test_random *random) {
    shard_spgemm_operands operands = {.terms = terms, .blocks = blocks};
    const int64_t inner = pair->a.cols;
    const int64_t cuts[] = {0, terms == 1 ? inner : inner * 3 / 4 / blocks.inner * blocks.inner, inner};
    for (int t = 0; t < terms; t++) {
        const factors term = term_of(pair, cuts[t], cuts[t + 1]);
        operands.a[t] = view_of(env, &term.a, type, random);
        operands.b[t] = view_of(env, &term.b, type, random);
    }
    return operands;
}

static void free_buffer(void *buffer) { shard_buffer_free(buffer); }

static shard_buffer *new_buffer(void) {
    shard_buffer *buffer = test_alloc(1, sizeof *buffer);
    test_defer(free_buffer, buffer);
    return buffer;
}

static shard_status run_kernels(const test_env *env, const shard_spgemm_operands *operands, shard_csr_view *c) {
    shard_device *device = &env->context->device;
    shard_buffer *offsets = new_buffer(), *columns = new_buffer();
    *c = (shard_csr_view){.rows = operands->a[0].rows, .cols = operands->b[0].cols, .type = operands->a[0].type};
    SHARD_CHECK(device->kernels.spgemm.find_pattern(device, operands, offsets, columns, &c->entries));
    c->offsets.data = offsets->data;
    c->columns.data = columns->data;
    bool memo = false;
    shard_spgemm_operands noted = *operands;
    noted.memo = &memo;
    /* If the kernel makes a note, the values are those of a second call, which uses it. */
    for (int call = 0; call < 1 + memo; call++) {
        void *values = test_output(env, (size_t)c->entries * ref_size(c->type));
        c->values = values;
        SHARD_CHECK(device->kernels.spgemm.multiply(device, &noted, c, values));
    }
    return shard_context_wait(env->context);
}

static int64_t *read_narrow(const test_env *env, int64_t count, shard_ints ints) {
    return read_ints(env, shard_dense_vector(SHARD_I32, count, ints.data), 0);
}

static ref_matrix read_view(const test_env *env, const shard_csr_view *c) {
    return (ref_matrix){c->rows,
                        c->cols,
                        c->entries,
                        read_narrow(env, c->rows + 1, c->offsets),
                        read_narrow(env, c->entries, c->columns),
                        read_values(env, c->type, c->entries, c->values)};
}

static void expect_exact_product(const test_env *env, factors pair, shard_type type, int terms,
                                 shard_block_shape blocks, test_random *random) {
    const size_t mark = test_mark();
    const bool promised = blocks.rows * blocks.inner * blocks.columns > 1;
    set_values(&pair, type, promised, random);
    if (!promised && terms == 1 && type % 2) pair.a = ref_shuffled(&pair.a, 10, random);
    const shard_spgemm_operands operands = operands_of(env, &pair, type, terms, blocks, random);
    shard_csr_view c;
    MUST(run_kernels(env, &operands, &c));
    const ref_matrix got = read_view(env, &c);
    const ref_matrix products = ref_unsummed_product(&pair.a, &pair.b), want = ref_summed(&products, type);
    EXPECT_MATRIX("product", &got, &want);
    test_release(mark);
}

static const shard_block_shape no_blocks = {1, 1, 1};

static const struct {
    const char *name;
    factors (*make)(const test_env *env, test_random *random);
    bool in_every_type;
} shapes[] = {{"as in multigrid", as_in_multigrid, true},
              {"many short rows", many_short_rows, false},
              {"crowded", crowded, true},
              {"power law", power_law, true},
              {"rows of every length", of_every_length, false},
              {"columns far apart", far_apart, false},
              {"columns too far apart for a bitmap", too_far_apart_for_a_bitmap, false},
              {"long rows of A", long_rows_of_a, true},
              {"long and wide rows", long_and_wide_rows, false},
              {"long rows of B", long_rows_of_b, false},
              {"long rows that meet little", long_rows_that_meet_little, false}};

TEST(spgemm_kernels_sum_in_the_order_of_a) {
    test_random random = {1};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const size_t mark = test_mark();
        const factors pair = shapes[i].make(env, &random);
        for (size_t turn = 0; turn < (shapes[i].in_every_type ? VALUE_TYPES : 1); turn++) {
            const shard_type type = (shard_type)((i + turn) % VALUE_TYPES);
            const int terms = 1 + (int)((i / 4 + turn / 2 + 1) % 2);
            test_describe("%s, %s, %d terms", shapes[i].name, shard_type_name(type), terms);
            expect_exact_product(env, pair, type, terms, no_blocks, &random);
        }
        test_release(mark);
    }
}

static factors in_blocks(factors pair, shard_block_shape blocks) {
    return (factors){ref_oblong_blocks(&pair.a, blocks.rows, blocks.inner),
                     ref_oblong_blocks(&pair.b, blocks.inner, blocks.columns)};
}

TEST(spgemm_kernels_take_blocks_of_any_shape) {
    static const shard_block_shape hints[] = {{3, 3, 6}, {6, 3, 6}, {6, 6, 6}, {3, 3, 3}, {2, 2, 3}, {3, 2, 3},
                                              {1, 1, 2}, {2, 1, 1}, {1, 4, 1}, {8, 8, 8}, {5, 7, 3}};
    test_random random = {2};
    for (size_t i = 0; i < COUNT(hints); i++) {
        const int64_t nodes = test_size(env, 60, 7);
        const factors by_node = {ref_random(nodes, 12, 3, &random), ref_random(12, 70, 2, &random)};
        for (int type = 0; type < VALUE_TYPES; type++) {
            test_describe("%d x %d x %d, %s", hints[i].rows, hints[i].inner, hints[i].columns, shard_type_name(type));
            expect_exact_product(env, in_blocks(by_node, hints[i]), type, 1 + (int)(i + type) % 2, hints[i], &random);
        }
    }
}

TEST(spgemm_kernels_take_long_rows_of_blocks) {
    test_random random = {3};
    const shard_block_shape square = {2, 2, 2}, flat = {1, 2, 1};
    const ref_matrix few = ref_random(5, 2100, 20, &random), wide = ref_new(1, 17000, 0);
    const factors many_columns = {ref_with_full_rows(&few, 1), ref_diagonals(few.cols, 0, 0)};
    const factors many_factors = {ref_with_full_rows(&wide, 1), ref_random(wide.cols, 30, 1, &random)};
    expect_exact_product(env, in_blocks(many_columns, square), SHARD_F32, 2, square, &random);
    expect_exact_product(env, in_blocks(many_factors, flat), SHARD_F64, 1, flat, &random);
}

static factors spread_out(factors pair, int64_t spacing) {
    pair.b.cols *= spacing;
    for (int64_t k = 0; k < pair.b.entries; k++) pair.b.columns[k] *= spacing;
    return pair;
}

TEST_CPU(spgemm_kernels_take_few_entries_in_many_columns) {
    static const shard_block_shape hints[] = {{1, 1, 1}, {3, 3, 6}, {2, 2, 3}};
    test_random random = {7};
    for (int turn = 0; turn < (int)COUNT(hints) * VALUE_TYPES * 2; turn++) {
        const shard_block_shape blocks = hints[turn / 2 / VALUE_TYPES];
        const shard_type type = turn / 2 % VALUE_TYPES;
        const int64_t nodes = blocks.rows == 1 ? 3000 : 60;
        const factors by_node = {ref_random(nodes, 40, 3, &random), ref_random(40, 70, 4, &random)};
        test_describe("blocks of %d rows, %s, %d terms", blocks.rows, shard_type_name(type), 1 + turn % 2);
        expect_exact_product(env, in_blocks(spread_out(by_node, 5000000), blocks), type, 1 + turn % 2, blocks, &random);
    }
}

TEST_CPU(spgemm_kernels_count_the_scratch_of_a_pattern) {
    test_random random = {8};
    const factors pair = spread_out((factors){ref_diagonals(2, 0, 0), ref_diagonals(2, 0, 0)}, 5000);
    const shard_spgemm_operands operands = operands_of(env, &pair, SHARD_F32, 1, no_blocks, &random);
    shard_device *device = &env->context->device;
    const size_t before = device->peak_bytes = device->bytes_in_use;
    int64_t entries = 0;
    MUST(device->kernels.spgemm.find_pattern(device, &operands, new_buffer(), new_buffer(), &entries));
    EXPECT("a mark for each column", device->peak_bytes - before >= (size_t)pair.b.cols * sizeof(int32_t));
}

TEST(spgemm_kernels_take_empty_operands) {
    static const int64_t sizes[][5] = {/* rows, inner, columns, and entries a row in A and in B */
                                       {0, 0, 0, 0, 0}, {0, 6, 4, 0, 2}, {6, 0, 4, 0, 0},
                                       {6, 4, 0, 2, 0}, {6, 4, 8, 0, 2}, {6, 4, 8, 2, 0}};
    test_random random = {4};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const int64_t *n = sizes[i];
        const factors pair = {ref_random(n[0], n[1], n[3], &random), ref_random(n[1], n[2], n[4], &random)};
        const shard_block_shape blocks = {2, 3, 2};
        for (int terms = 1; terms <= SHARD_MAX_TERMS; terms++) {
            test_describe("case %zu, %d terms", i, terms);
            expect_exact_product(env, pair, SHARD_F64, terms, no_blocks, &random);
            expect_exact_product(env, in_blocks(pair, blocks), SHARD_F32, terms, blocks, &random);
        }
    }
}

TEST(spgemm_kernels_spread_nan_and_infinity_only_to_their_entries) {
    static const shard_block_shape hints[] = {{1, 1, 1}, {3, 3, 6}, {2, 2, 3}};
    test_random random = {5};
    for (int turn = 0; turn < (int)COUNT(hints) * VALUE_TYPES; turn++) {
        const shard_block_shape blocks = hints[turn / VALUE_TYPES];
        const shard_type type = turn % VALUE_TYPES;
        test_describe("blocks of %d rows, %s", blocks.rows, shard_type_name(type));
        factors pair = in_blocks((factors){ref_random(20, 30, 3, &random), ref_random(30, 25, 3, &random)}, blocks);
        ref_set_random(&pair.a, type, &random);
        ref_set_random(&pair.b, type, &random);
        for (int64_t k = 0; k < pair.a.entries; k += 97) pair.a.values[k] = k % 2 ? NAN : -INFINITY;
        for (int64_t k = 0; k < pair.b.entries; k += 41) pair.b.values[k] = k % 2 ? NAN : INFINITY;
        const shard_spgemm_operands operands = operands_of(env, &pair, type, 2, blocks, &random);
        shard_csr_view c;
        MUST(run_kernels(env, &operands, &c));
        const ref_result want = ref_product_values(&pair.a, &pair.b);
        if (EXPECT_EQ("entries", c.entries, want.length))
            EXPECT_RESULT("values", type, read_view(env, &c).values, &want);
    }
}

static void fail_each_allocation(const test_env *env, factors pair, test_random *random) {
    const shard_spgemm_operands operands = operands_of(env, &pair, SHARD_F32, 1, no_blocks, random);
    for (int64_t n = 0, failed = 1; failed; n++) {
        const size_t mark = test_mark();
        shard_csr_view c;
        test_fail_allocation(n);
        const shard_status status = run_kernels(env, &operands, &c);
        failed = test_allocation_failed();
        EXPECT_STATUS("status", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
        test_release(mark);
    }
}

TEST_EACH_BACKEND(spgemm_kernels_survive_failed_allocations) {
    test_random random = {6};
    env = test_fallible(env);
    const ref_matrix wide = ref_random(2, 17000, 2, &random);
    ref_matrix b = ref_new(wide.cols, 3, 1);
    b.offsets[b.rows] = 1;
    fail_each_allocation(env, (factors){ref_with_full_rows(&wide, 1), b}, &random);
    const factors small = {ref_random(5, 9, 3, &random), ref_random(9, 20, 3, &random)};
    fail_each_allocation(env, spread_out(small, 10000), &random);
}
