/* The caller's stream, and compute stages captured in a graph and replayed on new data. */
#include "filter_fixture.h"
#include "gpu_runtime.h"
#include "spmv_fixture.h"
#include "sptrsv_fixture.h"

static void leave_stream(void *context) { EXPECT_OK(shard_context_set_stream(context, NULL)); }

static void *use_new_stream(const test_env *env) {
    void *stream = gpu_new_stream();
    MUST(shard_context_set_stream(env->context, stream));
    test_defer(leave_stream, env->context);
    return stream;
}

static const ref_value *randomise(const test_env *env, shard_type type, int64_t count, const void *array,
                                  test_random *random) {
    const ref_value *values = ref_random_values(type, count, random);
    MUST(shard_upload(env->context, (void *)array, ref_pack(type, count, values), (size_t)count * ref_size(type)));
    return values;
}

/* The values that replays meet: constant ones, which plans compress, and then ones that no longer compress. */
enum { REPLAYS = 3 };

static void set_values_for(int replay, ref_matrix *a, shard_type type, test_random *random) {
    if (replay == 1) ref_set_dominant(a, type, random);
    else ref_set_constant(a, type, 3 + replay, -0.5 / (double)a->rows);
}

static void destroy_context(void *context) { shard_context_destroy(context); }

TEST_GPU(stream_of_the_caller_orders_all_work) {
    test_env *own = test_alloc(1, sizeof *own);
    *own = *env;
    void *stream = own->options.stream = gpu_new_stream();
    MUST(shard_context_create(&own->options, &own->context));
    test_defer(destroy_context, own->context);
    own->storage = own->context;
    shard_context_info info;
    MUST(shard_context_describe(own->context, &info));
    EXPECT("the stream", info.stream == stream);

    test_random random = {1};
    ref_matrix a = ref_diagonals(test_size(env, 300000, 300), -1, 0);
    ref_set_constant(&a, SHARD_F64, 2, 0.5);
    const storage how = {.type = SHARD_F64};
    const spmv_fixture product = spmv_prepare(own, "chain", &a, how, products[how.type], SHARD_OP_NONE);
    const ref_value *values = ref_random_values(how.type, a.rows, &random);
    const shard_dense source = new_vector(own, how.type, a.rows, values), x = new_vector(own, how.type, a.rows, NULL);
    const shard_dense y = new_vector(own, how.type, a.rows, NULL);
    const size_t bytes = (size_t)a.rows * sizeof(double);
    void *got = test_alloc(a.rows, sizeof(double));
    double one = 1, zero = 0;
    gpu_queue_copy(stream, x.values, source.values, bytes);
    MUST(shard_spmv(product.plan, &one, x, &zero, y));
    one = zero = NAN; /* host scalars were read by the call */
    gpu_read(stream, got, y.values, bytes);
    const ref_result want = ref_spmv(&a, 1, values, 0, NULL);
    EXPECT_RESULT("y", how.type, ref_unpack(how.type, a.rows, got), &want);
}

static void check_product_graph(const test_env *env, void *stream, const char *name, ref_matrix *a, storage how,
                                shard_op op, test_random *random) {
    set_values_for(0, a, how.type, random);
    const spmv_fixture product = spmv_prepare(env, name, a, how, products[how.type], op);
    const bool live_scalars = test_random_below(random, 2);
    use_pointer_mode(env, live_scalars ? SHARD_MEMORY_BACKEND : SHARD_MEMORY_HOST);
    const void *alpha = scalar_argument(env, how.type, 2), *beta = scalar_argument(env, how.type, 0);
    const shard_dense x = new_vector(env, how.type, a->rows, NULL), y = new_vector(env, how.type, a->rows, NULL);
    gpu_begin_capture(stream);
    EXPECT_OK(shard_spmv(product.plan, alpha, x, beta, y));
    void *graph = gpu_end_capture(stream);
    EXPECT("capturing runs nothing", vector_untouched(env, y));
    for (int replay = 0; replay < REPLAYS; replay++) {
        set_values_for(replay, a, how.type, random);
        if (replay > 0) change_values(env, &product.matrix, a);
        const ref_value *x_values = randomise(env, how.type, a->rows, x.values, random);
        const ref_value *y_values = randomise(env, how.type, a->rows, y.values, random);
        const ref_value alpha_value = live_scalars ? *randomise(env, how.type, 1, alpha, random) : 2;
        const ref_value beta_value = live_scalars ? *randomise(env, how.type, 1, beta, random) : 0;
        gpu_run_graph(graph, stream);
        const ref_matrix applied = ref_apply(a, op);
        const ref_result want = ref_spmv(&applied, alpha_value, x_values, beta_value, y_values);
        EXPECT_RESULT("replayed y", how.type, read_vector(env, y), &want);
        if (replay == 1) spmv_check_random(&product, 1, 1, random);
    }
}

static void check_solve_graph(const test_env *env, void *stream, const char *name, ref_matrix *a, storage how,
                              shard_sptrsv_options options, test_random *random) {
    set_values_for(0, a, how.type, random);
    const sptrsv_fixture solve = sptrsv_prepare(env, name, a, 1, how, options);
    const int64_t systems = 1 + test_random_below(random, 2), rows = a->rows;
    use_pointer_mode(env, SHARD_MEMORY_BACKEND);
    const void *alpha = scalar_argument(env, how.type, 0);
    const shard_dense room = new_vector(env, how.type, systems * rows, NULL);
    const shard_dense y = shard_dense_batch(how.type, rows, systems, rows, room.values);
    gpu_begin_capture(stream);
    EXPECT_OK(shard_sptrsv(solve.plan, alpha, y, y));
    void *graph = gpu_end_capture(stream);
    EXPECT("capturing runs nothing", vector_untouched(env, room));
    for (int replay = 0; replay < REPLAYS; replay++) {
        set_values_for(replay, a, how.type, random);
        if (replay == REPLAYS - 1) a->values[a->entries - 1] = 0; /* the last pivot */
        if (replay > 0) sptrsv_change_values(&solve);
        const ref_value *x = randomise(env, how.type, room.rows, room.values, random);
        const ref_value alpha_value = *randomise(env, how.type, 1, alpha, random);
        gpu_run_graph(graph, stream);
        const ref_value *got = read_vector(env, room);
        for (int64_t k = 0; k < systems; k++) {
            const ref_result want = ref_sptrsv(a, options.op, options.fill, options.diag, alpha_value, x + k * rows);
            EXPECT_RESULT("replayed y", how.type, got + k * rows, &want);
        }
        sptrsv_expect_singularities(&solve, 1, true);
    }
}

TEST_GPU(graph_of_spmv_and_sptrsv_on_the_zoo) {
    void *stream = use_new_stream(env);
    for (int variant = 0; variant < 2 * ZOO_SIZE; variant++) {
        if (env->small && variant % 2 && variant % 5) continue;
        const size_t mark = test_mark();
        test_random random = {10 + variant};
        const named_pattern *pattern = &zoo[variant / 2];
        const ref_matrix bare = pattern->make(env, &random);
        ref_matrix a = ref_with_diagonal(&bare);
        const storage how = {.type = (shard_type)test_random_below(&random, VALUE_TYPES), .owned = variant % 2 == 0};
        check_product_graph(env, stream, pattern->name, &a, how, SHARD_OP_NONE, &random);
        check_solve_graph(env, stream, pattern->name, &a, how, triangle_variant(variant / 2 % 2), &random);
        test_release(mark);
    }
}

TEST_GPU(graph_of_spmv_and_sptrsv_in_every_format_and_op) {
    void *stream = use_new_stream(env);
    test_random random = {2};
    ref_matrix a = ref_stencil(9, 5, 3, 7);
    for (int variant = 0; variant < FORMATS * OPS * 2; variant++) {
        const size_t mark = test_mark();
        storage how = random_storage((shard_type)test_random_below(&random, VALUE_TYPES),
                                     (shard_format)(variant / 2 / OPS), &random);
        how.owned = variant % 2;
        shard_sptrsv_options options = triangle_variant(test_random_below(&random, TRIANGLE_VARIANTS));
        options.op = (shard_op)(variant / 2 % OPS);
        check_product_graph(env, stream, "stencil", &a, how, options.op, &random);
        check_solve_graph(env, stream, "stencil", &a, how, options, &random);
        test_release(mark);
    }
}

TEST_GPU(graph_of_count_and_fill) {
    void *stream = use_new_stream(env);
    use_pointer_mode(env, SHARD_MEMORY_BACKEND);
    test_random random = {3};
    const int64_t size = test_size(env, 300, 40);
    const ref_matrix full = ref_diagonals(size, -size, size);
    for (int variant = 0; variant < 8; variant++) {
        const bool dense = variant >= 6;
        const storage how = {.type = (shard_type)(variant % VALUE_TYPES), .owned = variant < 3};
        filter_rule rule = {.kind = variant % 3, .amount = 30};
        test_describe("rule %d, %s", rule.kind, dense ? "dense" : storage_name(how));
        ref_matrix a = dense ? full : ref_random(10 * size, size, 5, &random);
        const placed_matrix matrix = place(env, &a, how);
        const shard_dense elements =
            shard_dense_matrix(how.type, SHARD_ROW_MAJOR, size, size, size, arrays_of(matrix.handle).values);
        shard_filter *filter = NULL;
        MUST(dense ? shard_filter_create_dense(env->context, elements, 0, &filter)
                   : shard_filter_create(matrix.handle, 0, &filter));
        const filter_arrays arrays = new_filter_arrays(env, &a, a.entries, rule, how);
        keep_filter(filter);
        gpu_begin_capture(stream);
        run_filter(filter, rule, &arrays);
        void *graph = gpu_end_capture(stream);
        EXPECT("capturing runs nothing", vector_untouched(env, arrays.offsets));
        for (int replay = 0; replay < REPLAYS; replay++) {
            ref_set_random(&a, how.type, &random);
            change_values(env, &matrix, &a);
            if (rule.kind == BY_THRESHOLD)
                rule.amount = creal(*randomise(env, SHARD_F64, 1, arrays.threshold_in, &random));
            gpu_run_graph(graph, stream);
            const ref_matrix want = filter_reference(&a, rule);
            expect_filtered(env, &arrays, &want);
        }
    }
}

TEST_GPU(graph_of_nnz) {
    void *stream = use_new_stream(env);
    use_pointer_mode(env, SHARD_MEMORY_BACKEND);
    test_random random = {4};
    const int64_t rows = test_size(env, 700, 70), cols = 90, elements = rows * cols;
    const shard_dense a = shard_dense_matrix(SHARD_F64, SHARD_ROW_MAJOR, rows, cols, cols,
                                             new_vector(env, SHARD_F64, elements, NULL).values);
    for (int direction = SHARD_BY_ROW; direction <= SHARD_BY_COLUMN; direction++) {
        const shard_dense counts = new_vector(env, SHARD_I32, direction == SHARD_BY_ROW ? rows : cols, NULL);
        const shard_dense total = new_vector(env, SHARD_I64, 1, NULL);
        gpu_begin_capture(stream);
        EXPECT_OK(shard_nnz(env->context, a, (shard_direction)direction, counts, total.values));
        void *graph = gpu_end_capture(stream);
        for (int replay = 0; replay < REPLAYS; replay++) {
            const ref_value *values = awkward_values(a.type, elements, 70, &random);
            MUST(shard_upload(env->context, a.values, ref_pack(a.type, elements, values),
                              (size_t)elements * sizeof(double)));
            gpu_run_graph(graph, stream);
            EXPECT_INTS("counts", counts.rows, read_ints(env, counts, 0),
                        ref_count_nonzeros(rows, cols, values, (shard_direction)direction));
            EXPECT_INTS("total", 1, read_ints(env, total, 0), ref_count_nonzeros(1, elements, values, SHARD_BY_ROW));
        }
    }
}
