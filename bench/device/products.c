/* The square of a matrix and its transpose, with Shard as a contender for them. */
#include "checks.h"
#include "operations.h"

#include <stdlib.h>

/* A square with more products than this would fit few devices. */
static const double most_products = 0x1p33;

static struct state {
    shard_matrix *a, *result;
    shard_refresh_plan *plan;
} held;

static const char *open_task(bench_task *task, int algorithm) {
    (void)algorithm;
    return bench_shard_failure(shard_matrix_borrow(task->workspace.context, &task->a, &held.a));
}

static const char *deliver(bench_task *task) {
    return bench_shard_failure(shard_matrix_describe(held.result, &task->result));
}

static const char *analyse(bench_task *task) {
    if (task->kind != BENCH_REFRESH) return NULL;
    BENCH_TRY(bench_shard_failure(shard_matrix_multiply(held.a, held.a, &held.result, &held.plan)));
    BENCH_TRY(deliver(task));
    task->y = shard_dense_vector(task->a.type, task->result.entries, task->result.values);
    return NULL;
}

static const char *run(bench_task *task) {
    if (task->kind == BENCH_REFRESH) return bench_shard_failure(shard_refresh(held.plan));
    shard_matrix_destroy(held.result);
    return bench_shard_failure(task->kind == BENCH_SQUARE ? shard_matrix_multiply(held.a, held.a, &held.result, NULL)
                                                          : shard_matrix_transpose(held.a, false, &held.result, NULL));
}

static void close_task(void) {
    shard_refresh_plan_destroy(held.plan);
    shard_matrix_destroy(held.result);
    shard_matrix_destroy(held.a);
    held = (struct state){0};
}

static const bench_contender shard = {"Shard", bench_one_algorithm, open_task, analyse, run, close_task, deliver};

typedef struct {
    const bench_csr *a;
    bench_vector x;
    int64_t entries; /* of the first result, or -1 */
} expectation;

/* On the host, for free(); NULL if the result is not a valid matrix. */
static void *apply_result(const bench_task *task, shard_op op, bench_vector x) {
    shard_context *context = task->workspace.context;
    shard_matrix *result = NULL;
    if (shard_matrix_borrow(context, &task->result, &result) != SHARD_OK) return NULL;
    bench_memory memory = {.context = context};
    const shard_dense y = bench_reserve(&memory, x.type, task->a.rows);
    const bench_scalar one = bench_scalar_of(x.type, 1), zero = {0};
    shard_spmv_options options = shard_spmv_defaults();
    options.op = op;
    shard_spmv_plan *plan = NULL;
    bench_must(shard_spmv_plan_create(result, &options, &plan));
    bench_must(shard_spmv(plan, &one, bench_upload(&memory, x.type, y.rows, x.data), &zero, y));
    void *on_host = bench_download(context, y, y.rows);
    shard_spmv_plan_destroy(plan);
    shard_matrix_destroy(result);
    bench_release(&memory);
    return on_host;
}

/* The result is judged by what it does to a random vector. */
static bool is_right(const bench_task *task, void *argument) {
    expectation *expected = argument;
    const bool transposed = task->kind == BENCH_TRANSPOSE;
    const bench_vector x = expected->x;
    const bench_vector y = {x.type, apply_result(task, transposed ? SHARD_OP_TRANSPOSE : SHARD_OP_NONE, x)};
    if (expected->entries < 0) expected->entries = task->result.entries;
    const bool right = y.data && task->result.entries == expected->entries &&
                       (transposed ? bench_is_product : bench_is_square_product)(expected->a, x, y);
    free(y.data);
    return right;
}

static double products_in_square(const bench_csr *a) {
    double products = 0;
#pragma omp parallel for reduction(+ : products)
    for (int32_t k = 0; k < bench_entries(a); k++) products += bench_row_length(a, a->columns[k]);
    return products;
}

static void time_one(bench_arena *arena, const bench_matrix *matrix, const char *operation, bench_task task) {
    char label[128];
    snprintf(label, sizeof label, "%s, %s", matrix->name, operation);
    expectation expected = {&matrix->csr, bench_random_vector(task.a.type, task.a.rows), -1};
    const bench_contest contest = {.task = task, .label = label, .is_right = is_right, .expected = &expected};
    bench_result result = {.shard = bench_compete(&contest, &shard)};
#ifdef BENCH_PRODUCT_PEER
    if (arena->peer) result.peer = bench_compete(&contest, &BENCH_PRODUCT_PEER);
#endif
    const double entry_bytes = 4.0 + (double)shard_type_size(task.a.type);
    const double bytes = 8.0 * (double)task.a.rows + entry_bytes * (double)(task.a.entries + expected.entries);
    bench_report_add(&arena->report, matrix->name, bench_row_of(result, operation, matrix->group, bytes));
    free(expected.x.data);
}

void bench_product_operations(bench_arena *arena, const bench_matrix *matrix) {
    static const struct {
        const char *name;
        bench_kind kind;
    } operations[] = {{"spgemm", BENCH_SQUARE}, {"spgemm-refresh", BENCH_REFRESH}, {"transpose", BENCH_TRANSPOSE}};
    const bench_options *options = arena->options;
    if (options->distributed || bench_is_narrow(options->type)) return;
    bench_memory memory = {.context = arena->context};
    bench_task task = {.workspace = memory};
    for (size_t i = 0; i < COUNT(operations); i++) {
        task.kind = operations[i].kind;
        if (!bench_wants(options, operations[i].name)) continue;
        if (task.kind != BENCH_TRANSPOSE && products_in_square(&matrix->csr) > most_products) continue;
        if (memory.count == 0) task.a = bench_upload_matrix(&memory, options->type, &matrix->csr);
        time_one(arena, matrix, operations[i].name, task);
    }
    bench_release(&memory);
}
