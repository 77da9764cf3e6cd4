/* Shard as a contender, through its local API. */
#include "contender.h"

#include <shard/factor.h>

static struct state {
    shard_matrix *a;
    shard_spmv_plan *product;
    shard_sptrsv_plan *solve;
    shard_factor *factor;
    shard_filter *filter;
} held;

static const char *open_task(bench_task *task, int algorithm) {
    (void)algorithm;
    shard_context *context = task->workspace.context;
    if (task->kind == BENCH_NNZ) return NULL;
    return bench_shard_failure(task->borrowed ? shard_matrix_borrow(context, &task->a, &held.a)
                                              : shard_matrix_create(context, &task->a, SHARD_MEMORY_BACKEND, &held.a));
}

static const char *analyse(bench_task *task) {
    shard_spmv_options product = shard_spmv_defaults();
    product.op = task->op;
    product.save_memory = task->saves_memory;
    product.x_type = task->x.type;
    product.y_type = task->y.type;
    shard_sptrsv_options solve = shard_sptrsv_defaults();
    solve.op = task->op;
    solve.fill = task->fill;
    solve.right_hand_sides = task->x.cols;
    shard_factor_options factor = shard_factor_defaults();
    factor.shift = false;
    switch (task->kind) {
    case BENCH_SPMM:
    case BENCH_SPMV: return bench_shard_failure(shard_spmv_plan_create(held.a, &product, &held.product));
    case BENCH_SPTRSV: return bench_shard_failure(shard_sptrsv_plan_create(held.a, &solve, &held.solve));
    case BENCH_ILU0: return bench_shard_failure(shard_factor_create(held.a, &factor, &held.factor));
    case BENCH_PRUNE:
    case BENCH_EXTRACT: return bench_shard_failure(shard_filter_create(held.a, 0, &held.filter));
    default: return NULL;
    }
}

static const char *run(bench_task *task) {
    const shard_dense x = task->x, y = task->y;
    const bench_scalar one = bench_scalar_of(bench_compute_type(y.type), 1), zero = {0};
    switch (task->kind) {
    case BENCH_SPMM: return bench_shard_failure(shard_spmm(held.product, &one, x, &zero, y));
    case BENCH_SPMV: return bench_shard_failure(shard_spmv(held.product, &one, x, &zero, y));
    case BENCH_SPTRSV: return bench_shard_failure(shard_sptrsv(held.solve, &one, x, y));
    case BENCH_ILU0: return bench_shard_failure(shard_factor_apply(held.factor, x, y));
    case BENCH_PRUNE:
        BENCH_TRY(bench_shard_failure(shard_prune_count(held.filter, &task->threshold, task->offsets, &task->total)));
        return bench_shard_failure(shard_filter_fill(held.filter, task->indices, y));
    case BENCH_EXTRACT:
        BENCH_TRY(bench_shard_failure(
            shard_extract_count(held.filter, SHARD_LOWER, SHARD_NON_UNIT, task->offsets, &task->total)));
        return bench_shard_failure(shard_filter_fill(held.filter, task->indices, y));
    default:
        return bench_shard_failure(shard_nnz(task->workspace.context, x, task->direction, task->offsets, &task->total));
    }
}

static void close_task(void) {
    shard_filter_destroy(held.filter);
    shard_factor_destroy(held.factor);
    shard_sptrsv_plan_destroy(held.solve);
    shard_spmv_plan_destroy(held.product);
    shard_matrix_destroy(held.a);
    held = (struct state){0};
}

const bench_contender bench_shard = {"Shard", bench_one_algorithm, open_task, analyse, run, close_task, NULL};
