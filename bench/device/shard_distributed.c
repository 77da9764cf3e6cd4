/* Shard as a contender, through its distributed API on one rank. */
#include "contender.h"

#include <shard/dist.h>
#include <stdlib.h>

static struct state {
    shard_comm *comm;
    shard_layout *layout;
    shard_dist_matrix *a, *filtered;
    shard_dist_sptrsv_plan *solve;
    shard_solver *solver;
    shard_solver_options solver_options;
} held;

static int algorithms(const bench_task *task) { return task->kind != BENCH_ILU0; }

static const char *open_task(bench_task *task, int algorithm) {
    (void)algorithm;
    const shard_sparse *a = &task->a;
    const shard_dist_csr csr = {a->offset_type,       a->index_type, a->type,    0,
                                SHARD_MEMORY_BACKEND, a->offsets,    a->indices, a->values};
    BENCH_TRY(bench_shard_failure(shard_comm_create(task->workspace.context, MPI_COMM_SELF, NULL, &held.comm)));
    BENCH_TRY(bench_shard_failure(shard_layout_create(held.comm, task->x.rows, &held.layout)));
    return task->kind == BENCH_NNZ ? NULL
                                   : bench_shard_failure(shard_dist_matrix_from_csr(held.layout, NULL, &csr, &held.a));
}

static const char *multiply(const bench_task *task) {
    const bench_scalar one = bench_scalar_of(task->y.type, 1), zero = {0};
    return bench_shard_failure(shard_dist_spmv(held.a, task->op, &one, task->x, &zero, task->y));
}

static const char *set_up_cg(shard_precond precond) {
    held.solver_options = shard_solver_defaults();
    held.solver_options.method = SHARD_METHOD_CG;
    held.solver_options.precond = precond;
    held.solver_options.rtol = 0;
    BENCH_TRY(bench_shard_failure(shard_solver_create(held.a, &held.solver_options, &held.solver)));
    return bench_shard_failure(shard_solver_setup(held.solver));
}

static const char *analyse(bench_task *task) {
    shard_dist_sptrsv_options solve = shard_dist_sptrsv_defaults();
    solve.op = task->op;
    solve.fill = task->fill;
    solve.right_hand_sides = (int)task->x.cols;
    switch (task->kind) {
    case BENCH_SPMV: return multiply(task); /* the first product analyses */
    case BENCH_SPTRSV: return bench_shard_failure(shard_dist_sptrsv_plan_create(held.a, &solve, &held.solve));
    case BENCH_CG_JACOBI: return set_up_cg(SHARD_PRECOND_JACOBI);
    case BENCH_CG_ILU0: return set_up_cg(SHARD_PRECOND_ILU0);
    default: return NULL;
    }
}

static const char *run_cg(bench_task *task) {
    if (held.solver_options.max_iterations != task->steps) {
        held.solver_options.max_iterations = task->steps;
        BENCH_TRY(bench_shard_failure(shard_solver_set_options(held.solver, &held.solver_options)));
    }
    shard_solver_result result;
    BENCH_TRY(bench_shard_failure(shard_solver_solve(held.solver, task->x, task->y, &result)));
    task->steps_taken = (int)result.iterations;
    return NULL;
}

static const char *run(bench_task *task) {
    const bench_scalar one = bench_scalar_of(task->x.type, 1);
    shard_dist_matrix_destroy(held.filtered);
    held.filtered = NULL;
    switch (task->kind) {
    case BENCH_SPMV: return multiply(task);
    case BENCH_SPTRSV: return bench_shard_failure(shard_dist_sptrsv(held.solve, &one, task->x, task->y));
    case BENCH_PRUNE: return bench_shard_failure(shard_dist_prune(held.a, task->threshold, &held.filtered));
    case BENCH_EXTRACT:
        return bench_shard_failure(shard_dist_extract(held.a, SHARD_LOWER, SHARD_NON_UNIT, &held.filtered));
    case BENCH_NNZ:
        return bench_shard_failure(shard_dist_nnz(held.layout, task->x, task->direction, task->offsets, &task->total));
    case BENCH_NEW_VALUES:
        for (int step = 0; step < task->steps; step++)
            BENCH_TRY(
                bench_shard_failure(shard_dist_matrix_set_values(held.a, SHARD_MEMORY_BACKEND, task->new_values)));
        return multiply(task);
    default: return run_cg(task);
    }
}

static void upload_narrowed(shard_context *context, shard_dense to, const int64_t *wide) {
    int32_t *narrow = bench_alloc(to.rows, sizeof *narrow);
    for (int64_t i = 0; i < to.rows; i++) narrow[i] = (int32_t)wide[i];
    bench_must(shard_upload(context, to.values, narrow, (size_t)to.rows * sizeof *narrow));
    free(narrow);
}

static const char *deliver(bench_task *task) {
    if (!held.filtered) return NULL;
    shard_dist_matrix_info info;
    bench_must(shard_dist_matrix_describe(held.filtered, &info));
    task->total = info.entries;
    if (info.entries != task->indices.rows) return "the result has the wrong number of entries";
    int64_t *offsets = bench_alloc(info.rows + 1, sizeof *offsets),
            *columns = bench_alloc(info.entries, sizeof *columns);
    void *values = bench_alloc(info.entries, shard_type_size(info.type));
    bench_must(shard_dist_matrix_get_csr(held.filtered, offsets, columns, values));
    upload_narrowed(task->workspace.context, task->offsets, offsets);
    upload_narrowed(task->workspace.context, task->indices, columns);
    bench_must(shard_upload(task->workspace.context, task->y.values, values,
                            (size_t)info.entries * shard_type_size(info.type)));
    free(offsets);
    free(columns);
    free(values);
    return NULL;
}

static void close_task(void) {
    shard_solver_destroy(held.solver);
    shard_dist_sptrsv_plan_destroy(held.solve);
    shard_dist_matrix_destroy(held.filtered);
    shard_dist_matrix_destroy(held.a);
    shard_layout_destroy(held.layout);
    shard_comm_destroy(held.comm);
    held = (struct state){0};
}

const bench_contender bench_shard_distributed = {"Shard", algorithms, open_task, analyse, run, close_task, deliver};
