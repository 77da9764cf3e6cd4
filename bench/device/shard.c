/* Shard as a contender, through its public API. */
#include "contender.h"

#include <shard/dist.h>
#include <shard/factor.h>

static struct state {
    shard_matrix *a;
    shard_spmv_plan *product;
    shard_sptrsv_plan *solve;
    shard_factor *factor;
    shard_filter *filter;
    shard_comm *comm;
    shard_layout *layout;
    shard_dist_matrix *dist;
    shard_solver *solver;
    shard_solver_options solver_options;
} held;

static const char *failure(shard_status status) { return status == SHARD_OK ? NULL : shard_last_error(); }

static int algorithms(const bench_task *task) {
    (void)task;
    return 1;
}

static const char *open_distributed(const bench_task *task) {
    const shard_sparse *a = &task->a;
    const shard_dist_csr csr = {SHARD_I32,  SHARD_I32,  a->type,  0, SHARD_MEMORY_BACKEND,
                                a->offsets, a->indices, a->values};
    BENCH_TRY(failure(shard_comm_create(task->workspace.context, MPI_COMM_SELF, NULL, &held.comm)));
    BENCH_TRY(failure(shard_layout_create(held.comm, a->rows, &held.layout)));
    return failure(shard_dist_matrix_from_csr(held.layout, NULL, &csr, &held.dist));
}

static const char *open_task(bench_task *task, int algorithm) {
    (void)algorithm;
    shard_context *context = task->workspace.context;
    switch (task->kind) {
    case BENCH_NNZ: return NULL;
    case BENCH_CG_JACOBI:
    case BENCH_CG_ILU0:
    case BENCH_NEW_VALUES: return open_distributed(task);
    default:
        return failure(task->borrowed ? shard_matrix_borrow(context, &task->a, &held.a)
                                      : shard_matrix_create(context, &task->a, SHARD_MEMORY_BACKEND, &held.a));
    }
}

static const char *set_up_cg(shard_precond precond) {
    held.solver_options = shard_solver_defaults();
    held.solver_options.method = SHARD_METHOD_CG;
    held.solver_options.precond = precond;
    held.solver_options.rtol = 0;
    BENCH_TRY(failure(shard_solver_create(held.dist, &held.solver_options, &held.solver)));
    return failure(shard_solver_setup(held.solver));
}

static const char *analyse(bench_task *task) {
    shard_spmv_options product = shard_spmv_defaults();
    product.op = task->op;
    product.x_type = task->x.type;
    shard_sptrsv_options solve = shard_sptrsv_defaults();
    solve.op = task->op;
    solve.fill = task->fill;
    solve.right_hand_sides = task->x.cols;
    shard_factor_options factor = shard_factor_defaults();
    factor.shift = false;
    switch (task->kind) {
    case BENCH_SPMV: return failure(shard_spmv_plan_create(held.a, &product, &held.product));
    case BENCH_SPTRSV: return failure(shard_sptrsv_plan_create(held.a, &solve, &held.solve));
    case BENCH_ILU0: return failure(shard_factor_create(held.a, &factor, &held.factor));
    case BENCH_PRUNE:
    case BENCH_EXTRACT: return failure(shard_filter_create(held.a, 0, &held.filter));
    case BENCH_CG_JACOBI: return set_up_cg(SHARD_PRECOND_JACOBI);
    case BENCH_CG_ILU0: return set_up_cg(SHARD_PRECOND_ILU0);
    default: return NULL;
    }
}

static const char *run_cg(bench_task *task) {
    if (held.solver_options.max_iterations != task->steps) {
        held.solver_options.max_iterations = task->steps;
        BENCH_TRY(failure(shard_solver_set_options(held.solver, &held.solver_options)));
    }
    shard_solver_result result;
    BENCH_TRY(failure(shard_solver_solve(held.solver, task->x, task->y, &result)));
    task->steps_taken = (int)result.iterations;
    return NULL;
}

static const char *run(bench_task *task) {
    const shard_dense x = task->x, y = task->y;
    const bench_scalar one = bench_scalar_of(x.type, 1), zero = bench_scalar_of(x.type, 0);
    switch (task->kind) {
    case BENCH_SPMV: return failure(shard_spmv(held.product, &one, x, &zero, y));
    case BENCH_SPTRSV: return failure(shard_sptrsv(held.solve, &one, x, y));
    case BENCH_ILU0: return failure(shard_factor_apply(held.factor, x, y));
    case BENCH_PRUNE:
        BENCH_TRY(failure(shard_prune_count(held.filter, &task->threshold, task->offsets, &task->total)));
        return failure(shard_filter_fill(held.filter, task->indices, y));
    case BENCH_EXTRACT:
        BENCH_TRY(failure(shard_extract_count(held.filter, SHARD_LOWER, SHARD_NON_UNIT, task->offsets, &task->total)));
        return failure(shard_filter_fill(held.filter, task->indices, y));
    case BENCH_NNZ: return failure(shard_nnz(task->workspace.context, x, task->direction, task->offsets, &task->total));
    case BENCH_NEW_VALUES:
        for (int step = 0; step < task->steps; step++)
            BENCH_TRY(failure(shard_dist_matrix_set_values(held.dist, SHARD_MEMORY_BACKEND, task->new_values)));
        return failure(shard_dist_spmv(held.dist, SHARD_OP_NONE, &one, x, &zero, y));
    default: return run_cg(task);
    }
}

static void close_task(void) {
    shard_solver_destroy(held.solver);
    shard_dist_matrix_destroy(held.dist);
    shard_layout_destroy(held.layout);
    shard_comm_destroy(held.comm);
    shard_filter_destroy(held.filter);
    shard_factor_destroy(held.factor);
    shard_sptrsv_plan_destroy(held.solve);
    shard_spmv_plan_destroy(held.product);
    shard_matrix_destroy(held.a);
    held = (struct state){0};
}

const bench_contender bench_shard = {"Shard", algorithms, open_task, analyse, run, close_task};
