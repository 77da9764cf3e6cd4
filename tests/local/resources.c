/* What calls allocate, how they fail when they cannot, and what they log. */
#include "filter_fixture.h"
#include "spmv_fixture.h"
#include "sptrsv_fixture.h"

#include <stdio.h>
#include <string.h>

/* The inputs of every kind of set-up, and a place for the one object that it makes. */
typedef struct {
    const test_env *env;
    ref_matrix a;
    placed_matrix matrix;
    shard_dense dense;
    shard_matrix *new_matrix;
    shard_filter *filter;
    shard_spmv_plan *product;
    shard_sptrsv_plan *solve;
} set_up;

typedef enum {
    VALIDATE,
    BORROW,
    CREATE,
    TO_CSC,
    TO_COO,
    TO_SELL,
    SUM,
    FROM_DENSE,
    TO_DENSE,
    PLAN_PRODUCT,
    PLAN_TRANSPOSED_PRODUCT,
    PLAN_SOLVE,
    PLAN_TRANSPOSED_SOLVE,
    PRUNE_DENSE,
    FILTER_DENSE,
    PRUNE,
    PRUNE_PERCENTAGE,
    EXTRACT,
    FILTER, /* these take only CSR and CSC */
    SET_UP_KINDS
} set_up_kind;

static shard_status attempt(set_up_kind kind, set_up *s) {
    shard_context *context = s->env->context;
    shard_matrix *a = s->matrix.handle;
    const shard_sparse arrays = arrays_of(a);
    shard_spmv_options product = shard_spmv_defaults();
    shard_sptrsv_options solve = shard_sptrsv_defaults();
    product.op = solve.op = SHARD_OP_CONJUGATE_TRANSPOSE;
    solve.algorithm = SHARD_SPTRSV_BY_LEVEL;
    switch (kind) {
    case VALIDATE: return shard_sparse_validate(context, &arrays, NULL);
    case BORROW: return shard_matrix_borrow(context, &arrays, &s->new_matrix);
    case CREATE: return shard_matrix_create(context, &arrays, SHARD_MEMORY_BACKEND, &s->new_matrix);
    case TO_CSC: return shard_matrix_convert(a, SHARD_CSC, NULL, &s->new_matrix);
    case TO_COO: return shard_matrix_convert(a, SHARD_COO, NULL, &s->new_matrix);
    case TO_SELL: return shard_matrix_convert(a, SHARD_SELL, NULL, &s->new_matrix);
    case SUM: return shard_matrix_sum_duplicates(a, &s->new_matrix);
    case FROM_DENSE: return shard_matrix_from_dense(context, s->dense, arrays.format, NULL, &s->new_matrix);
    case TO_DENSE: return shard_matrix_to_dense(a, s->dense);
    case PLAN_PRODUCT: return shard_spmv_plan_create(a, NULL, &s->product);
    case PLAN_TRANSPOSED_PRODUCT: return shard_spmv_plan_create(a, &product, &s->product);
    case PLAN_SOLVE: return shard_sptrsv_plan_create(a, NULL, &s->solve);
    case PLAN_TRANSPOSED_SOLVE: return shard_sptrsv_plan_create(a, &solve, &s->solve);
    case PRUNE_DENSE: return shard_prune_dense_percentage(context, s->dense, 50, &s->new_matrix);
    case FILTER_DENSE: return shard_filter_create_dense(context, s->dense, 0, &s->filter);
    case PRUNE: return shard_prune(a, 0.01, &s->new_matrix);
    case PRUNE_PERCENTAGE: return shard_prune_percentage(a, 50, &s->new_matrix);
    case EXTRACT: return shard_extract(a, SHARD_UPPER, SHARD_UNIT, &s->new_matrix);
    default: return shard_filter_create(a, 0, &s->filter);
    }
}

/* A plan may do without memory that only makes it faster, so any plan that comes back must work. */
static void check_plans(const set_up *s, set_up_kind kind, test_random *random) {
    const shard_type type = s->matrix.how.type;
    spmv_fixture product = {s->env,     &s->a,     s->matrix, products[type], shard_spmv_defaults(),
                            s->product, s->a.rows, s->a.rows};
    sptrsv_fixture solve = {s->env, &s->a, 1, s->matrix, shard_sptrsv_defaults(), s->solve};
    if (kind == PLAN_TRANSPOSED_PRODUCT || kind == PLAN_TRANSPOSED_SOLVE)
        product.options.op = solve.options.op = SHARD_OP_CONJUGATE_TRANSPOSE;
    if (s->product) spmv_check_random(&product, 2, 1, random);
    if (s->solve) sptrsv_check_random(&solve, 1, SEPARATE_X, random);
}

static void fail_each_allocation(set_up inputs, set_up_kind kind, test_random *random) {
    for (int64_t n = 0, failed = 1; failed; n++) {
        test_describe("set-up %d, allocation %d, %d rows, %s", kind, (int)n, (int)inputs.a.rows,
                      storage_name(inputs.matrix.how));
        const size_t mark = test_mark();
        set_up s = inputs;
        test_fail_allocation(n);
        const shard_status status = attempt(kind, &s);
        failed = test_allocation_failed();
        keep_matrix(s.new_matrix);
        keep_filter(s.filter);
        keep_spmv_plan(s.product);
        keep_sptrsv_plan(s.solve);
        if (failed && !(status == SHARD_OK && (s.product || s.solve))) {
            EXPECT_ERROR(status, SHARD_ERR_MEMORY, "memory");
            EXPECT("no object", !s.new_matrix && !s.filter && !s.product && !s.solve);
        } else if (EXPECT_OK(status)) {
            check_plans(&s, kind, random);
        }
        test_release(mark);
    }
}

TEST(resources_set_up_survives_each_failed_allocation) {
    test_random random = {1};
    for (int variant = 0; variant < 2 * FORMATS; variant++) {
        if (env->small && variant % 2 != variant / 2 % 2) continue;
        const size_t mark = test_mark();
        const storage how = {.type = (shard_type)(variant / 2),
                             .format = (shard_format)(variant / 2),
                             .slice_height = 3,
                             .owned = variant % 2};
        const ref_matrix sorted = ref_stencil(5, 4, 2, 7);
        set_up s = {.env = test_fallible(env), .a = variant % 3 ? sorted : ref_shuffled(&sorted, 0, &random)};
        ref_set_dominant(&s.a, how.type, &random);
        s.matrix = place(s.env, &s.a, how);
        s.dense =
            new_dense(s.env, how.type, (shard_dense_order)(variant % 2), s.a.rows, s.a.cols, 0, ref_to_dense(&s.a));
        for (int kind = 0; kind < (how.format <= SHARD_CSC ? SET_UP_KINDS : PRUNE_DENSE); kind++)
            fail_each_allocation(s, (set_up_kind)kind, &random);
        test_release(mark);
    }
}

/* Whether or not the update succeeds, products and solves use the values that the matrix then has. */
static void fail_each_allocation_in_an_update(set_up s, test_random *random) {
    const shard_type type = s.matrix.how.type;
    MUST(attempt(PLAN_PRODUCT, &s));
    keep_spmv_plan(s.product);
    MUST(attempt(PLAN_SOLVE, &s));
    keep_sptrsv_plan(s.solve);
    ref_matrix varying = ref_rows(&s.a, 0, s.a.rows);
    ref_set_dominant(&varying, type, random);
    const void *values[] = {ref_pack(type, s.a.entries, varying.values), ref_pack(type, s.a.entries, s.a.values)};
    for (int64_t n = 0, failures = 1; failures; n++) {
        failures = 0;
        for (int turn = 0; turn < 2; turn++) {
            test_fail_allocation(n);
            const shard_status status = shard_matrix_set_values(s.matrix.handle, SHARD_MEMORY_HOST, values[turn]);
            const bool failed = test_allocation_failed();
            failures += failed;
            if (status != SHARD_OK) EXPECT_STATUS("update", status, failed ? SHARD_ERR_MEMORY : SHARD_OK);
            s.a.values = read_values(s.env, type, s.a.entries, arrays_of(s.matrix.handle).values);
            check_plans(&s, PLAN_PRODUCT, random);
        }
    }
}

TEST_EACH_BACKEND(resources_zoo_analyses_and_updates_survive_each_failed_allocation) {
    test_env small = *env;
    small.small = true;
    for (int pattern = 0; pattern < ZOO_SIZE; pattern += (int)test_size(env, 1, 4)) {
        const size_t mark = test_mark();
        test_random random = {10 + pattern};
        const ref_matrix bare = zoo[pattern].make(&small, &random);
        set_up s = {.env = test_fallible(env), .a = ref_with_diagonal(&bare)};
        ref_set_constant(&s.a, SHARD_F64, 2, -0.5 / (double)s.a.rows);
        s.matrix = place(s.env, &s.a, (storage){.type = SHARD_F64, .owned = true});
        fail_each_allocation(s, PLAN_PRODUCT, &random);
        fail_each_allocation(s, PLAN_SOLVE, &random);
        fail_each_allocation_in_an_update(s, &random);
        test_release(mark);
    }
}

TEST_CPU(resources_threaded_analyses_survive_each_failed_allocation) {
    test_env threaded = *env;
    threaded.options.threads = 3;
    test_random random = {4};
    set_up s = {.env = test_fallible(&threaded), .a = big_zoo[0].make(env, &random)};
    ref_set_dominant(&s.a, SHARD_F32, &random);
    s.matrix = place(s.env, &s.a, (storage){.owned = true});
    fail_each_allocation(s, PLAN_PRODUCT, &random);
    fail_each_allocation(s, PLAN_SOLVE, &random);
}

TEST(resources_compute_stages_never_allocate) {
    test_random random = {2};
    env = test_fallible(env);
    for (int variant = 0; variant < 2 * FORMATS; variant++) {
        const size_t mark = test_mark();
        const storage how = {.format = (shard_format)(variant / 2), .slice_height = 4, .owned = variant % 2};
        ref_matrix a = ref_stencil(test_size(env, 90, 9), 9, 9, 7);
        ref_set_dominant(&a, how.type, &random);
        const spmv_fixture product =
            spmv_prepare(env, "stencil", &a, how, products[how.type], (shard_op)(variant % OPS));
        const sptrsv_fixture solve = sptrsv_prepare(env, "stencil", &a, 1, how, triangle_variant(3 * variant));
        shard_filter *filter = NULL;
        if (how.format <= SHARD_CSC) MUST(shard_filter_create(product.matrix.handle, 0, &filter));
        keep_filter(filter);
        const shard_dense x = new_vector(env, how.type, a.rows, a.values),
                          y = new_vector(env, how.type, 3 * a.rows, NULL);
        const float one = 1;
        use_pointer_mode(env, SHARD_MEMORY_HOST);
        const int64_t before = test_allocation_count();
        MUST(shard_spmv(product.plan, &one, x, &one, shard_dense_vector(how.type, a.rows, y.values)));
        MUST(shard_sptrsv(solve.plan, &one, x, shard_dense_batch(how.type, a.rows, 3, a.rows, y.values)));
        for (int kind = BY_THRESHOLD; filter && kind <= BY_TRIANGLE; kind++) {
            const filter_rule rule = {.kind = kind, .amount = 1};
            const filter_arrays arrays = new_filter_arrays(env, &a, a.entries, rule, how);
            run_filter(filter, rule, &arrays);
        }
        EXPECT_EQ("allocations", test_allocation_count() - before, 0);
        test_release(mark);
    }
}

typedef struct {
    char text[1 << 16];
} transcript;

static void record(void *user, shard_log_level level, const char *line) {
    transcript *log = user;
    const size_t length = strlen(log->text);
    snprintf(log->text + length, sizeof log->text - length, "%d %s\n", level, line);
}

static const char *log_every_call(const test_env *env, shard_log_level level) {
    transcript *log = test_alloc(1, sizeof *log);
    test_env logged = *env;
    logged.options.logger = (shard_logger){record, log, level};
    set_up s = {.env = test_fallible(&logged), .a = example_matrix()};
    s.matrix = place(s.env, &s.a, (storage){.owned = true});
    s.dense = new_dense(s.env, SHARD_F32, SHARD_ROW_MAJOR, 4, 4, 0, ref_to_dense(&s.a));
    test_random random = {3};
    for (int kind = 0; kind < SET_UP_KINDS; kind++) {
        set_up made = s;
        MUST(attempt((set_up_kind)kind, &made));
        keep_matrix(made.new_matrix);
        keep_filter(made.filter);
        keep_spmv_plan(made.product);
        keep_sptrsv_plan(made.solve);
        check_plans(&made, (set_up_kind)kind, &random);
    }
    const filter_rule rules[] = {{.kind = BY_THRESHOLD}, {.kind = BY_PERCENTAGE}, {.kind = BY_TRIANGLE}};
    check_sparse_filter(s.env, &s.a, (storage){0}, rules, COUNT(rules), &random);
    change_values(s.env, &s.matrix, &s.a);
    MUST(shard_nnz(s.env->context, s.dense, SHARD_BY_ROW, new_vector(s.env, SHARD_I32, 4, NULL), NULL));
    return log->text;
}

TEST_EACH_BACKEND(resources_trace_logs_each_call_with_its_arguments) {
    static const char *const calls[] = {"context_create",
                                        "context_set_pointer_mode",
                                        "sparse_validate",
                                        "matrix_borrow",
                                        "matrix_create",
                                        "matrix_set_values",
                                        "matrix_convert",
                                        "matrix_sum_duplicates",
                                        "matrix_from_dense",
                                        "matrix_to_dense",
                                        "nnz",
                                        "prune",
                                        "prune_percentage",
                                        "prune_dense_percentage",
                                        "extract",
                                        "filter_create",
                                        "filter_create_dense",
                                        "prune_count",
                                        "prune_count_percentage",
                                        "extract_count",
                                        "filter_fill",
                                        "spmv_plan_create",
                                        "spmv",
                                        "sptrsv_plan_create",
                                        "sptrsv",
                                        "sptrsv_singularity"};
    const char *trace = log_every_call(env, SHARD_LOG_TRACE);
    for (size_t i = 0; i < COUNT(calls); i++) {
        char start[64];
        snprintf(start, sizeof start, "%d shard_%s(", SHARD_LOG_TRACE, calls[i]);
        EXPECT(calls[i], strstr(trace, start) != NULL);
    }
    EXPECT("an argument", strstr(trace, "threshold=0.01") != NULL);
    EXPECT("silence at the default level", *log_every_call(env, SHARD_LOG_WARNING) == '\0');
}
