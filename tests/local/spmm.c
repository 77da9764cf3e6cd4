/* The product with several vectors. */
#include "spmv_fixture.h"

/* Of elements in row order. */
static ref_value *column_of(const ref_value *elements, int64_t rows, int64_t cols, int64_t j) {
    ref_value *column = test_alloc(rows, sizeof *column);
    for (int64_t i = 0; i < rows; i++) column[i] = elements[i * cols + j];
    return column;
}

static void check_product(const spmv_fixture *fixture, int64_t cols, ref_value beta, test_random *random) {
    const test_env *env = fixture->env;
    const shard_type type = fixture->types.a;
    const int64_t rows = fixture->y_length;
    const ref_value alpha = ref_round(type, ref_complex(1.5, -0.5));
    const ref_value *x = ref_random_values(type, fixture->x_length * cols, random);
    ref_value *y = ref_random_values(type, rows * cols, random);
    for (int64_t k = 0; beta == 0 && k < rows * cols; k++) y[k] = NAN;
    const shard_dense in = new_dense(env, type, (shard_dense_order)test_random_below(random, 2), fixture->x_length,
                                     cols, test_random_below(random, 2), x);
    const shard_dense out = new_dense(env, type, (shard_dense_order)test_random_below(random, 2), rows, cols,
                                      test_random_below(random, 2), y);
    MUST(shard_spmm(fixture->plan, scalar_argument(env, type, alpha), in, scalar_argument(env, type, beta), out));
    if (rows == 0) return;
    const bool by_row = out.order == SHARD_ROW_MAJOR;
    const int64_t run = by_row ? cols : rows, length = ((by_row ? rows : cols) - 1) * out.ld + run;
    const ref_value *got = read_values(env, type, length, out.values);
    const ref_matrix a = ref_apply(fixture->a, fixture->options.op);
    for (int64_t j = 0; j < cols; j++) {
        const ref_result want =
            ref_spmv(&a, alpha, column_of(x, fixture->x_length, cols, j), beta, column_of(y, rows, cols, j));
        EXPECT_RESULT("y", type, by_row ? column_of(got, rows, out.ld, j) : got + j * out.ld, &want);
    }
    for (int64_t k = run; run < out.ld && k < length; k += out.ld) EXPECT("a gap is left alone", isnan(creal(got[k])));
}

static ref_matrix pattern_for(const test_env *env, int round, test_random *random) {
    const int64_t size = test_size(env, 2000, 70);
    const ref_matrix wide = ref_random(5, 9000, 3, random);
    switch (round % 5) {
    case 0: return ref_random(size, size / 2, 6, random);
    case 1: return ref_with_full_rows(&wide, 2);
    case 2: return ref_power_law(size / 2, size, random);
    case 3: return ref_new(round % 2 ? 4 : 0, 3, 0);
    default: return round % 2 ? ref_diagonals(33, -1, 2) : ref_random(9, 300, 150, random);
    }
}

TEST(spmm_matches_a_product_for_each_column) {
    static const int64_t widths[] = {1, 3, 4, 7, 8, 16, 21};
    test_random random = {19};
    for (int round = 0; round < test_size(env, 70, 14); round++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)(round % VALUE_TYPES);
        ref_matrix a = pattern_for(env, round, &random);
        ref_set_random(&a, type, &random);
        const storage how = random_storage(type, (shard_format)test_random_below(&random, FORMATS), &random);
        const spmv_fixture fixture = spmv_prepare(env, "spmm", &a, how, products[type], (shard_op)(round % OPS));
        use_pointer_mode(env, round % 3 ? SHARD_MEMORY_HOST : SHARD_MEMORY_BACKEND);
        check_product(&fixture, widths[round % COUNT(widths)], 0, &random);
        ref_set_random(&a, type, &random);
        change_values(env, &fixture.matrix, &a);
        check_product(&fixture, widths[round % COUNT(widths)], -2, &random);
        test_release(mark);
    }
}

TEST_EACH_BACKEND(spmm_refuses_what_does_not_fit) {
    const ref_matrix a = example_matrix();
    const ref_value *values = test_alloc(16, sizeof *values);
    shard_spmv_plan *plan = spmv_prepare(env, "f64", &a, (storage){0}, products[SHARD_F64], SHARD_OP_NONE).plan;
    shard_spmv_plan *mixed = spmv_prepare(env, "mixed", &a, (storage){0}, products[10], SHARD_OP_NONE).plan;
    const shard_dense x = new_dense(env, SHARD_F64, SHARD_ROW_MAJOR, 4, 3, 0, values);
    const shard_dense y = new_dense(env, SHARD_F64, SHARD_COLUMN_MAJOR, 4, 3, 0, values);
    const double one = 1;
    EXPECT_ERROR(shard_spmm(plan, &one, x, &one, x), SHARD_ERR_ARGUMENT, "overlaps x");
    EXPECT_ERROR(shard_spmm(plan, NULL, x, &one, y), SHARD_ERR_ARGUMENT, "alpha");
    EXPECT_ERROR(shard_spmm(mixed, &one, x, &one, y), SHARD_ERR_UNSUPPORTED, "one type");
    EXPECT_ERROR(shard_spmm(plan, &one, x, &one, new_dense(env, SHARD_F64, SHARD_ROW_MAJOR, 4, 2, 0, values)),
                 SHARD_ERR_SIZE, "has 2 columns");
    EXPECT_ERROR(shard_spmm(plan, &one, new_dense(env, SHARD_F64, SHARD_ROW_MAJOR, 3, 3, 0, values), &one, y),
                 SHARD_ERR_SIZE, "must have 4 rows");
    EXPECT_ERROR(shard_spmm(plan, &one, new_dense(env, SHARD_F32, SHARD_ROW_MAJOR, 4, 3, 0, values), &one, y),
                 SHARD_ERR_UNSUPPORTED, "must hold f64");
}
