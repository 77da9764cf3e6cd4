/* Each bad argument of each call gets its status and a message that names it, and nothing is written. */
#include "fixtures.h"

#define INVALID(call, name) EXPECT_ERROR(call, SHARD_ERR_ARGUMENT, "'" name)
#define WRONG_SIZE(call, name) EXPECT_ERROR(call, SHARD_ERR_SIZE, "'" name)
#define UNSUPPORTED(call, name) EXPECT_ERROR(call, SHARD_ERR_UNSUPPORTED, "'" name)

/* Copies a valid struct as `bad`, sets one field, and makes the expectation. */
#define WITH(valid, field, value, expectation)                                                                         \
    do {                                                                                                               \
        __auto_type bad = (valid);                                                                                     \
        bad.field = (value);                                                                                           \
        test_describe(#field " = " #value);                                                                            \
        expectation;                                                                                                   \
    } while (0)

/* The faults that any dense argument can have. `call` passes `bad` in its place. */
#define EACH_BAD_DENSE(valid, call, name)                                                                              \
    do {                                                                                                               \
        WITH(valid, values, NULL, INVALID(call, name));                                                                \
        WITH(valid, order, (shard_dense_order)2, INVALID(call, name));                                                 \
        WITH(valid, type, (shard_type)9, INVALID(call, name));                                                         \
        WITH(valid, type, SHARD_I8, UNSUPPORTED(call, name));                                                          \
        WITH(valid, rows, -1, WRONG_SIZE(call, name));                                                                 \
        WITH(valid, cols, -1, WRONG_SIZE(call, name));                                                                 \
        if (env->gpu) WITH(valid, values, (char *)bad.values + 1, INVALID(call, name));                                \
    } while (0)
#define EACH_BAD_MATRIX(valid, call, name)                                                                             \
    do {                                                                                                               \
        EACH_BAD_DENSE(valid, call, name);                                                                             \
        WITH(valid, ld, 3, WRONG_SIZE(call, name));                                                                    \
        WITH(valid, ld, -8, WRONG_SIZE(call, name));                                                                   \
        WITH(valid, ld, INT64_MAX, WRONG_SIZE(call, name));                                                            \
    } while (0)
#define EACH_BAD_VECTOR(valid, call, name)                                                                             \
    do {                                                                                                               \
        EACH_BAD_DENSE(valid, call, name);                                                                             \
        WITH(valid, rows, bad.rows - 1, WRONG_SIZE(call, name));                                                       \
    } while (0)

/* A call that makes an object clears `out` when it fails. */
#define CLEARS(out, expectation) ((out) = test_alloc(1, 1), (expectation), EXPECT("no object", (out) == NULL))

static shard_matrix *example(const test_env *env, shard_type type, shard_format format) {
    const ref_matrix m = example_matrix();
    return place(env, &m, (storage){.type = type, .format = format, .slice_height = 2}).handle;
}

static shard_matrix *example_twice(const test_env *env, shard_type type, shard_format format) {
    test_random random = {1};
    const ref_matrix m = example_matrix(), twice = ref_shuffled(&m, 100, &random);
    return place(env, &twice, (storage){.type = type, .format = format, .slice_height = 2}).handle;
}

static shard_matrix *example_batch(const test_env *env) {
    const ref_matrix m = example_matrix();
    shard_sparse host = host_arrays(&m, (storage){0});
    host.batch_count = 2;
    host.batch_stride = m.entries;
    host.values = test_alloc(2 * m.entries, sizeof(float));
    return place_arrays(env, host, (storage){0}).handle;
}

static shard_dense poisoned_matrix(const test_env *env, int64_t rows, int64_t cols) {
    return shard_dense_batch(SHARD_F32, rows, cols, rows, new_vector(env, SHARD_F32, rows * cols, NULL).values);
}

static void expect_refused_arrays(const test_env *env, const shard_sparse *arrays, shard_status status) {
    shard_matrix *out = NULL;
    if (arrays && !arrays->values) EXPECT_OK(shard_sparse_validate(env->context, arrays, NULL)); /* it needs none */
    else EXPECT_ERROR(shard_sparse_validate(env->context, arrays, NULL), status, "'arrays");
    CLEARS(out, EXPECT_ERROR(shard_matrix_borrow(env->context, arrays, &out), status, "'arrays"));
    CLEARS(out, EXPECT_ERROR(shard_matrix_create(env->context, arrays, SHARD_MEMORY_BACKEND, &out), status, "'arrays"));
}

TEST_EACH_BACKEND(arguments_in_sparse_arrays) {
    const shard_sparse csr = arrays_of(example(env, SHARD_F32, SHARD_CSR)), batch = arrays_of(example_batch(env));
    const shard_sparse coo = arrays_of(example(env, SHARD_F32, SHARD_COO));
    const shard_sparse sell = arrays_of(example(env, SHARD_F32, SHARD_SELL));
#define REFUSED(valid, field, value, status) WITH(valid, field, value, expect_refused_arrays(env, &bad, status))
    expect_refused_arrays(env, NULL, SHARD_ERR_ARGUMENT);
    REFUSED(csr, format, (shard_format)4, SHARD_ERR_ARGUMENT);
    REFUSED(csr, type, (shard_type)9, SHARD_ERR_ARGUMENT);
    REFUSED(csr, type, SHARD_I64, SHARD_ERR_UNSUPPORTED);
    REFUSED(csr, offset_type, SHARD_F32, SHARD_ERR_UNSUPPORTED);
    REFUSED(csr, index_type, SHARD_I8, SHARD_ERR_UNSUPPORTED);
    REFUSED(csr, index_type, SHARD_I64, SHARD_ERR_UNSUPPORTED);
    REFUSED(csr, base, 2, SHARD_ERR_ARGUMENT);
    REFUSED(csr, base, -1, SHARD_ERR_ARGUMENT);
    REFUSED(csr, rows, -1, SHARD_ERR_SIZE);
    REFUSED(csr, cols, -1, SHARD_ERR_SIZE);
    REFUSED(csr, entries, -1, SHARD_ERR_SIZE);
    REFUSED(csr, rows, INT64_MAX, SHARD_ERR_SIZE);
    REFUSED(csr, cols, INT64_C(1) << 32, SHARD_ERR_SIZE);
    REFUSED(csr, entries, INT64_C(3000000000), SHARD_ERR_SIZE);
    REFUSED(csr, offsets, NULL, SHARD_ERR_ARGUMENT);
    REFUSED(csr, indices, NULL, SHARD_ERR_ARGUMENT);
    REFUSED(csr, values, NULL, SHARD_ERR_ARGUMENT);
    REFUSED(csr, batch_count, 0, SHARD_ERR_SIZE);
    REFUSED(batch, batch_stride, -1, SHARD_ERR_SIZE);
    REFUSED(batch, batch_stride, INT64_MAX, SHARD_ERR_SIZE);
    REFUSED(coo, coo_rows, NULL, SHARD_ERR_ARGUMENT);
    REFUSED(coo, rows, INT64_C(1) << 32, SHARD_ERR_SIZE);
    REFUSED(sell, slice_height, 0, SHARD_ERR_SIZE);
    REFUSED(sell, slice_height, -2, SHARD_ERR_SIZE);
#undef REFUSED
}

TEST_EACH_BACKEND(arguments_of_matrix_calls) {
    shard_context *context = env->context;
    const ref_matrix m = example_matrix();
    shard_matrix *view = example(env, SHARD_F32, SHARD_CSR), *owned = place(env, &m, (storage){.owned = true}).handle,
                 *out = NULL;
    shard_sparse arrays = arrays_of(view);
    INVALID(shard_sparse_validate(NULL, &arrays, NULL), "context");
    CLEARS(out, INVALID(shard_matrix_borrow(NULL, &arrays, &out), "context"));
    INVALID(shard_matrix_borrow(context, &arrays, NULL), "out");
    CLEARS(out, INVALID(shard_matrix_create(NULL, &arrays, SHARD_MEMORY_BACKEND, &out), "context"));
    CLEARS(out, INVALID(shard_matrix_create(context, &arrays, (shard_memory)2, &out), "where"));
    INVALID(shard_matrix_create(context, &arrays, SHARD_MEMORY_BACKEND, NULL), "out");
    INVALID(shard_matrix_set_values(NULL, SHARD_MEMORY_BACKEND, arrays.values), "matrix");
    INVALID(shard_matrix_set_values(view, SHARD_MEMORY_BACKEND, arrays.values), "matrix");
    INVALID(shard_matrix_set_values(owned, (shard_memory)2, arrays.values), "where");
    INVALID(shard_matrix_set_values(owned, SHARD_MEMORY_HOST, NULL), "values");
    INVALID(shard_matrix_describe(NULL, &arrays), "matrix");
    INVALID(shard_matrix_describe(view, NULL), "arrays");
    expect_stored(env, owned, &m, (storage){0});
    shard_matrix_destroy(NULL);
    shard_filter_destroy(NULL);
    shard_spmv_plan_destroy(NULL);
    shard_sptrsv_plan_destroy(NULL);
}

static void expect_refused_conversion(const test_env *env, const shard_convert_options *options, shard_status status) {
    const shard_dense dense = shard_dense_batch(SHARD_C32, 1, 1, 1, new_vector(env, SHARD_C32, 1, NULL).values);
    shard_matrix *a = example(env, SHARD_C32, SHARD_CSR), *out = NULL;
    CLEARS(out, EXPECT_ERROR(shard_matrix_convert(a, SHARD_SELL, options, &out), status, "'options"));
    CLEARS(out,
           EXPECT_ERROR(shard_matrix_from_dense(env->context, dense, SHARD_SELL, options, &out), status, "'options"));
}

TEST_EACH_BACKEND(arguments_of_conversions) {
    shard_convert_options options = shard_convert_defaults();
#define REFUSED(field, value, status) WITH(options, field, value, expect_refused_conversion(env, &bad, status))
    REFUSED(size, 0, SHARD_ERR_ARGUMENT);
    REFUSED(base, 2, SHARD_ERR_ARGUMENT);
    REFUSED(base, -2, SHARD_ERR_ARGUMENT);
    REFUSED(type, (shard_type)9, SHARD_ERR_ARGUMENT);
    REFUSED(type, SHARD_F64, SHARD_ERR_UNSUPPORTED);
    REFUSED(type, SHARD_F16, SHARD_ERR_UNSUPPORTED);
    REFUSED(offset_type, SHARD_F32, SHARD_ERR_UNSUPPORTED);
    REFUSED(index_type, SHARD_I8, SHARD_ERR_UNSUPPORTED);
    REFUSED(slice_height, 0, SHARD_ERR_SIZE);
    options.offset_type = SHARD_I32;
    REFUSED(index_type, SHARD_I64, SHARD_ERR_UNSUPPORTED);
#undef REFUSED
    shard_matrix *a = example(env, SHARD_F32, SHARD_CSR), *batch = example_batch(env), *out = NULL;
    WITH(options, slice_height, INT64_C(1) << 30,
         EXPECT_STATUS("too many slots", shard_matrix_convert(a, SHARD_SELL, &bad, &out), SHARD_ERR_SIZE));
    WITH(shard_convert_defaults(), slice_height, INT64_MAX,
         EXPECT_STATUS("too many slots", shard_matrix_convert(a, SHARD_SELL, &bad, &out), SHARD_ERR_SIZE));
    CLEARS(out, INVALID(shard_matrix_convert(NULL, SHARD_CSR, NULL, &out), "a"));
    CLEARS(out, UNSUPPORTED(shard_matrix_convert(batch, SHARD_CSR, NULL, &out), "a"));
    CLEARS(out, INVALID(shard_matrix_convert(a, (shard_format)4, NULL, &out), "format"));
    INVALID(shard_matrix_convert(a, SHARD_CSR, NULL, NULL), "out");
    CLEARS(out, INVALID(shard_matrix_sort(NULL, &out), "a"));
    CLEARS(out, UNSUPPORTED(shard_matrix_sort(batch, &out), "a"));
    INVALID(shard_matrix_sort(a, NULL), "out");
    CLEARS(out, INVALID(shard_matrix_sum_duplicates(NULL, &out), "a"));
    CLEARS(out, UNSUPPORTED(shard_matrix_sum_duplicates(batch, &out), "a"));
    EXPECT_STATUS("summing i8", shard_matrix_sum_duplicates(example_twice(env, SHARD_I8, SHARD_CSR), &out),
                  SHARD_ERR_UNSUPPORTED);
    INVALID(shard_matrix_sum_duplicates(a, NULL), "out");

    const shard_dense dense = poisoned_matrix(env, 4, 4);
    CLEARS(out, INVALID(shard_matrix_from_dense(NULL, dense, SHARD_CSR, NULL, &out), "context"));
    CLEARS(out, INVALID(shard_matrix_from_dense(env->context, dense, (shard_format)4, NULL, &out), "format"));
    INVALID(shard_matrix_from_dense(env->context, dense, SHARD_CSR, NULL, NULL), "out");
    EACH_BAD_MATRIX(dense, shard_matrix_from_dense(env->context, bad, SHARD_CSR, NULL, &out), "a");
    INVALID(shard_matrix_to_dense(NULL, dense), "a");
    UNSUPPORTED(shard_matrix_to_dense(batch, dense), "a");
    EACH_BAD_MATRIX(dense, shard_matrix_to_dense(a, bad), "out");
    WITH(dense, cols, 3, WRONG_SIZE(shard_matrix_to_dense(a, bad), "out"));
    WITH(dense, type, SHARD_F64, UNSUPPORTED(shard_matrix_to_dense(a, bad), "out"));
    EXPECT("nothing written", test_untouched(env, dense.values, 16 * sizeof(float)));
}

TEST_EACH_BACKEND(arguments_of_nnz) {
    shard_context *context = env->context;
    const shard_dense a = poisoned_matrix(env, 4, 5), counts = new_vector(env, SHARD_I32, 4, NULL);
    int64_t total = -1;
    INVALID(shard_nnz(NULL, a, (shard_direction)2, counts, &total), "context");
    INVALID(shard_nnz(context, a, (shard_direction)2, counts, &total), "direction");
    EACH_BAD_MATRIX(a, shard_nnz(context, bad, SHARD_BY_ROW, counts, &total), "a");
    WITH(a, order, SHARD_ROW_MAJOR, WRONG_SIZE(shard_nnz(context, bad, SHARD_BY_ROW, counts, &total), "a"));
    WITH(shard_dense_batch(SHARD_F32, 4, 0, 4, NULL), ld, 3,
         WRONG_SIZE(shard_nnz(context, bad, SHARD_BY_ROW, counts, &total), "a"));
    EACH_BAD_VECTOR(counts, shard_nnz(context, a, SHARD_BY_ROW, bad, &total), "counts");
    WRONG_SIZE(shard_nnz(context, a, SHARD_BY_COLUMN, counts, &total), "counts");
    WITH(a, cols, INT64_C(1) << 31, WRONG_SIZE(shard_nnz(context, bad, SHARD_BY_ROW, counts, &total), "counts"));
    EXPECT("nothing written", vector_untouched(env, counts) && total == -1);
}

TEST_EACH_BACKEND(arguments_of_prune_and_extract) {
    static const double bad_thresholds[] = {-1, -5e-324, NAN}, bad_percentages[] = {-1, 100.001, NAN};
    shard_context *context = env->context;
    shard_matrix *a = example(env, SHARD_F32, SHARD_CSR), *out = NULL;
    shard_matrix *unsupported[] = {example(env, SHARD_F32, SHARD_COO), example(env, SHARD_F32, SHARD_SELL),
                                   example_batch(env)};
    const shard_dense dense = poisoned_matrix(env, 4, 4);
    for (int i = 0; i < 3; i++) {
        CLEARS(out, INVALID(shard_prune(a, bad_thresholds[i], &out), "threshold"));
        CLEARS(out, INVALID(shard_prune_dense(context, dense, bad_thresholds[i], &out), "threshold"));
        CLEARS(out, INVALID(shard_prune_percentage(a, bad_percentages[i], &out), "percentage"));
        CLEARS(out, INVALID(shard_prune_dense_percentage(context, dense, bad_percentages[i], &out), "percentage"));
        CLEARS(out, UNSUPPORTED(shard_prune(unsupported[i], 1, &out), "a"));
        CLEARS(out, UNSUPPORTED(shard_prune_percentage(unsupported[i], 1, &out), "a"));
        CLEARS(out, UNSUPPORTED(shard_extract(unsupported[i], SHARD_LOWER, SHARD_UNIT, &out), "a"));
        shard_filter *filter = NULL;
        CLEARS(filter, UNSUPPORTED(shard_filter_create(unsupported[i], 0, &filter), "a"));
    }
    EXPECT_STATUS("f16", shard_prune(example(env, SHARD_F16, SHARD_CSR), 1, &out), SHARD_ERR_UNSUPPORTED);
    EXPECT_STATUS("i8", shard_prune_percentage(example(env, SHARD_I8, SHARD_CSR), 1, &out), SHARD_ERR_UNSUPPORTED);
    INVALID(shard_prune(NULL, 1, &out), "a");
    INVALID(shard_prune(a, 1, NULL), "out");
    INVALID(shard_prune_percentage(NULL, 1, &out), "a");
    INVALID(shard_prune_percentage(a, 1, NULL), "out");
    INVALID(shard_prune_dense(NULL, dense, 1, &out), "context");
    INVALID(shard_prune_dense(context, dense, 1, NULL), "out");
    EACH_BAD_MATRIX(dense, shard_prune_dense(context, bad, 1, &out), "a");
    INVALID(shard_prune_dense_percentage(NULL, dense, 1, &out), "context");
    INVALID(shard_prune_dense_percentage(context, dense, 1, NULL), "out");
    EACH_BAD_MATRIX(dense, shard_prune_dense_percentage(context, bad, 1, &out), "a");
    INVALID(shard_extract(NULL, SHARD_LOWER, SHARD_UNIT, &out), "a");
    INVALID(shard_extract(a, (shard_fill)2, SHARD_UNIT, &out), "fill");
    INVALID(shard_extract(a, SHARD_LOWER, (shard_diag)2, &out), "diag");
    INVALID(shard_extract(a, SHARD_LOWER, SHARD_UNIT, NULL), "out");
}

TEST_EACH_BACKEND(arguments_of_the_count_stage) {
    shard_matrix *a = example(env, SHARD_F32, SHARD_CSR);
    const shard_dense dense = poisoned_matrix(env, 4, 4), offsets = new_vector(env, SHARD_I32, 5, NULL);
    shard_filter *filter = NULL;
    CLEARS(filter, INVALID(shard_filter_create(NULL, 0, &filter), "a"));
    CLEARS(filter, INVALID(shard_filter_create(a, 2, &filter), "base"));
    INVALID(shard_filter_create(a, 0, NULL), "out");
    CLEARS(filter, INVALID(shard_filter_create_dense(NULL, dense, 0, &filter), "context"));
    CLEARS(filter, INVALID(shard_filter_create_dense(env->context, dense, -1, &filter), "base"));
    INVALID(shard_filter_create_dense(env->context, dense, 0, NULL), "out");
    EACH_BAD_MATRIX(dense, shard_filter_create_dense(env->context, bad, 0, &filter), "a");

    const double one = 1, negative = -1, nan = NAN;
    int64_t total = -1;
    MUST(shard_filter_create_dense(env->context, dense, 0, &filter));
    UNSUPPORTED(shard_extract_count(keep_filter(filter), SHARD_LOWER, SHARD_UNIT, offsets, &total), "filter");
    MUST(shard_filter_create(a, 0, &filter));
    keep_filter(filter);
    INVALID(shard_prune_count(NULL, &one, offsets, &total), "filter");
    INVALID(shard_prune_count(filter, NULL, offsets, &total), "threshold");
    INVALID(shard_prune_count(filter, &negative, offsets, &total), "threshold");
    INVALID(shard_prune_count(filter, &nan, offsets, &total), "threshold");
    INVALID(shard_prune_count(filter, &one, offsets, NULL), "total");
    EACH_BAD_VECTOR(offsets, shard_prune_count(filter, &one, bad, &total), "offsets");
    INVALID(shard_prune_count_percentage(NULL, 1, offsets, &total, NULL), "filter");
    INVALID(shard_prune_count_percentage(filter, 101, offsets, &total, NULL), "percentage");
    INVALID(shard_prune_count_percentage(filter, NAN, offsets, &total, NULL), "percentage");
    INVALID(shard_prune_count_percentage(filter, 1, offsets, NULL, NULL), "total");
    EACH_BAD_VECTOR(offsets, shard_prune_count_percentage(filter, 1, bad, &total, NULL), "offsets");
    INVALID(shard_extract_count(NULL, SHARD_LOWER, SHARD_UNIT, offsets, &total), "filter");
    INVALID(shard_extract_count(filter, (shard_fill)2, SHARD_UNIT, offsets, &total), "fill");
    INVALID(shard_extract_count(filter, SHARD_LOWER, (shard_diag)2, offsets, &total), "diag");
    INVALID(shard_extract_count(filter, SHARD_LOWER, SHARD_UNIT, offsets, NULL), "total");
    EACH_BAD_VECTOR(offsets, shard_extract_count(filter, SHARD_LOWER, SHARD_UNIT, bad, &total), "offsets");
    EXPECT("nothing written", vector_untouched(env, offsets) && total == -1);
}

TEST_EACH_BACKEND(arguments_of_the_fill_stage) {
    const shard_dense offsets = new_vector(env, SHARD_I32, 5, NULL);
    const shard_dense indices = new_vector(env, SHARD_I32, 4, NULL), values = new_vector(env, SHARD_F32, 4, NULL);
    shard_filter *filter = NULL;
    int64_t total = 0;
    MUST(shard_filter_create(example(env, SHARD_F32, SHARD_CSR), 0, &filter));
    INVALID(shard_filter_fill(keep_filter(filter), indices, values), "filter");
    MUST(shard_extract_count(filter, SHARD_LOWER, SHARD_UNIT, offsets, &total));
    INVALID(shard_filter_fill(NULL, indices, values), "filter");
    EACH_BAD_VECTOR(indices, shard_filter_fill(filter, bad, values), "indices");
    EACH_BAD_VECTOR(values, shard_filter_fill(filter, indices, bad), "values");

    use_pointer_mode(env, SHARD_MEMORY_BACKEND);
    MUST(shard_extract_count(filter, SHARD_LOWER, SHARD_NON_UNIT, offsets, scalar_result(env, sizeof total)));
    shard_status status = shard_filter_fill(filter, indices, values);
    if (env->gpu && status == SHARD_OK) status = shard_context_wait(env->context);
    EXPECT_STATUS("too little room for a total that the host has not seen", status, SHARD_ERR_SIZE);
    EXPECT("nothing written", vector_untouched(env, indices) && vector_untouched(env, values));
}

TEST_EACH_BACKEND(arguments_of_spmv) {
    shard_matrix *a = example(env, SHARD_F32, SHARD_CSR);
    const shard_spmv_options options = shard_spmv_defaults();
    shard_spmv_plan *plan = NULL;
    CLEARS(plan, INVALID(shard_spmv_plan_create(NULL, NULL, &plan), "a"));
    CLEARS(plan, UNSUPPORTED(shard_spmv_plan_create(example_batch(env), NULL, &plan), "a"));
    INVALID(shard_spmv_plan_create(a, NULL, NULL), "out");
    WITH(options, size, 0, INVALID(shard_spmv_plan_create(a, &bad, &plan), "options"));
    WITH(options, op, (shard_op)3, INVALID(shard_spmv_plan_create(a, &bad, &plan), "options"));
    WITH(options, x_type, (shard_type)9, INVALID(shard_spmv_plan_create(a, &bad, &plan), "options"));
    WITH(options, y_type, (shard_type)-2, INVALID(shard_spmv_plan_create(a, &bad, &plan), "options"));
    WITH(options, scalar_type, (shard_type)9, INVALID(shard_spmv_plan_create(a, &bad, &plan), "options"));
    WITH(options, scalar_type, SHARD_C32, UNSUPPORTED(shard_spmv_plan_create(a, &bad, &plan), "options"));
    WITH(options, scalar_type, SHARD_F16, UNSUPPORTED(shard_spmv_plan_create(a, &bad, &plan), "options"));

    MUST(shard_spmv_plan_create(a, NULL, &plan));
    keep_spmv_plan(plan);
    const shard_dense room = new_vector(env, SHARD_F32, 16, NULL), x = shard_dense_vector(SHARD_F32, 4, room.values);
    const shard_dense y = shard_dense_vector(SHARD_F32, 4, (float *)room.values + 8);
    const float one = 1;
    INVALID(shard_spmv(NULL, &one, x, &one, y), "plan");
    INVALID(shard_spmv(plan, NULL, x, &one, y), "alpha");
    INVALID(shard_spmv(plan, &one, x, NULL, y), "beta");
    EACH_BAD_VECTOR(x, shard_spmv(plan, &one, bad, &one, y), "x");
    EACH_BAD_VECTOR(y, shard_spmv(plan, &one, x, &one, bad), "y");
    WITH(x, order, SHARD_ROW_MAJOR, UNSUPPORTED(shard_spmv(plan, &one, bad, &one, y), "x"));
    WITH(x, cols, 2, UNSUPPORTED(shard_spmv(plan, &one, bad, &one, y), "x"));
    WITH(y, cols, 2, UNSUPPORTED(shard_spmv(plan, &one, x, &one, bad), "y"));
    INVALID(shard_spmv(plan, &one, y, &one, y), "y");
    WITH(y, values, (float *)x.values + 3, INVALID(shard_spmv(plan, &one, x, &one, bad), "y"));
    EXPECT("nothing written", vector_untouched(env, room));
    WITH(y, values, (float *)x.values + 4, EXPECT_OK(shard_spmv(plan, &one, x, &one, bad)));
}

TEST_EACH_BACKEND(arguments_of_sptrsv_analysis) {
    shard_matrix *a = example(env, SHARD_F32, SHARD_CSR);
    const shard_sptrsv_options options = shard_sptrsv_defaults();
    shard_sptrsv_plan *plan = NULL;
    const ref_matrix m = example_matrix(), wide = ref_rows(&m, 0, 3);
    CLEARS(plan, INVALID(shard_sptrsv_plan_create(NULL, NULL, &plan), "a"));
    CLEARS(plan, UNSUPPORTED(shard_sptrsv_plan_create(example(env, SHARD_F16, SHARD_CSR), NULL, &plan), "a"));
    CLEARS(plan, WRONG_SIZE(shard_sptrsv_plan_create(place(env, &wide, (storage){0}).handle, NULL, &plan), "a"));
    for (int format = 0; format < FORMATS; format++) {
        shard_matrix *twice = example_twice(env, SHARD_F32, (shard_format)format);
        CLEARS(plan, EXPECT_STATUS("repeats", shard_sptrsv_plan_create(twice, NULL, &plan), SHARD_ERR_PATTERN));
    }
    INVALID(shard_sptrsv_plan_create(a, NULL, NULL), "out");
    WITH(options, size, 0, INVALID(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, op, (shard_op)3, INVALID(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, fill, (shard_fill)2, INVALID(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, diag, (shard_diag)2, INVALID(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, algorithm, (shard_sptrsv_algorithm)2, INVALID(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, scalar_type, (shard_type)9, INVALID(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, scalar_type, SHARD_C64, UNSUPPORTED(shard_sptrsv_plan_create(a, &bad, &plan), "options"));
    WITH(options, right_hand_sides, 0, WRONG_SIZE(shard_sptrsv_plan_create(a, &bad, &plan), "options"));

    MUST(shard_sptrsv_plan_create(example_batch(env), NULL, &plan));
    int64_t results[3] = {-7, -7, -7};
    INVALID(shard_sptrsv_singularity(NULL, 2, results, NULL), "plan");
    WRONG_SIZE(shard_sptrsv_singularity(keep_sptrsv_plan(plan), 1, results, NULL), "count");
    WRONG_SIZE(shard_sptrsv_singularity(plan, 3, results, NULL), "count");
    WRONG_SIZE(shard_sptrsv_singularity(plan, -1, results, NULL), "count");
    INVALID(shard_sptrsv_levels(NULL, results, NULL), "plan");
    INVALID(shard_sptrsv_levels(plan, NULL, NULL), "level_count");
    EXPECT_EQ("nothing written", results[0], -7);
}

TEST_EACH_BACKEND(arguments_of_sptrsv) {
    shard_sptrsv_plan *plan = NULL, *batch_plan = NULL;
    MUST(shard_sptrsv_plan_create(example(env, SHARD_F32, SHARD_CSR), NULL, &plan));
    keep_sptrsv_plan(plan);
    MUST(shard_sptrsv_plan_create(example_batch(env), NULL, &batch_plan));
    keep_sptrsv_plan(batch_plan);
    const shard_dense room = new_vector(env, SHARD_F32, 64, NULL),
                      x = shard_dense_batch(SHARD_F32, 4, 3, 8, room.values);
    const shard_dense y = shard_dense_batch(SHARD_F32, 4, 3, 8, (float *)room.values + 32);
    const float one = 1;
    INVALID(shard_sptrsv(NULL, &one, x, y), "plan");
    INVALID(shard_sptrsv(plan, NULL, x, y), "alpha");
    EACH_BAD_VECTOR(x, shard_sptrsv(plan, &one, bad, y), "x");
    EACH_BAD_VECTOR(y, shard_sptrsv(plan, &one, x, bad), "y");
    WITH(x, cols, 2, WRONG_SIZE(shard_sptrsv(plan, &one, bad, y), "x"));
    WITH(x, ld, -8, WRONG_SIZE(shard_sptrsv(plan, &one, bad, y), "x"));
    WITH(y, ld, 3, WRONG_SIZE(shard_sptrsv(plan, &one, x, bad), "y"));
    WITH(y, ld, 0, WRONG_SIZE(shard_sptrsv(plan, &one, x, bad), "y"));
    WITH(y, ld, INT64_MAX, WRONG_SIZE(shard_sptrsv(plan, &one, x, bad), "y"));
    EXPECT_STATUS("3 systems for 2 matrices", shard_sptrsv(batch_plan, &one, x, y), SHARD_ERR_SIZE);
    WITH(y, ld, 4, INVALID(shard_sptrsv(plan, &one, bad, y), "y"));
    WITH(y, cols, 1, INVALID(shard_sptrsv(plan, &one, bad, y), "y"));
    WITH(y, values, (float *)x.values + 1, INVALID(shard_sptrsv(plan, &one, x, bad), "y"));
    WITH(y, values, (float *)x.values + 19, INVALID(shard_sptrsv(plan, &one, x, bad), "y"));
    EXPECT("nothing written", vector_untouched(env, room));
    WITH(y, values, (float *)x.values + 4, EXPECT_OK(shard_sptrsv(plan, &one, x, bad))); /* interleaved, but apart */
    WITH(shard_dense_vector(SHARD_F32, 4, x.values), ld, 0, EXPECT_OK(shard_sptrsv(plan, &one, bad, y)));
}
