/* rocSPARSE as a contender. It has no sliced ELL before version 7, and CG would need rocBLAS too. */
#include "contender.h"

#include <rocsparse/rocsparse.h>

/* Calls the s, d, c or z form of a function. */
#define TYPED(type, name, ...)                                                                                         \
    ((type) == SHARD_F32   ? rocsparse_s##name(handle, __VA_ARGS__)                                                    \
     : (type) == SHARD_F64 ? rocsparse_d##name(handle, __VA_ARGS__)                                                    \
     : (type) == SHARD_C32 ? rocsparse_c##name(handle, __VA_ARGS__)                                                    \
                           : rocsparse_z##name(handle, __VA_ARGS__))
#define REAL_TYPED(type, name, ...)                                                                                    \
    ((type) == SHARD_F32 ? rocsparse_s##name(handle, __VA_ARGS__) : rocsparse_d##name(handle, __VA_ARGS__))

static const rocsparse_operation plain = rocsparse_operation_none;
static const rocsparse_analysis_policy reuse = rocsparse_analysis_policy_reuse;
static const rocsparse_solve_policy automatic = rocsparse_solve_policy_auto;

typedef struct {
    rocsparse_mat_descr description;
    void *buffer;
} triangle;

static rocsparse_handle handle;

static struct state {
    bench_scalar one, zero;
    int rows, entries;
    bool adaptive; /* SpMV with an analysis */
    rocsparse_mat_descr general;
    rocsparse_mat_info info;
    triangle first, second;
    void *factors, *between, *buffer;
} held;

static const void *const one = &held.one, *const zero = &held.zero;

static int algorithms(const bench_task *task) {
    const bool is_variant = task->op != SHARD_OP_NONE || task->a.index_type == SHARD_I64 ||
                            task->a.type != task->x.type || bench_is_narrow(task->a.type);
    if (task->kind != BENCH_NNZ && is_variant) return 0;
    switch (task->kind) {
    case BENCH_SPMV: return task->a.format == SHARD_CSR ? 2 : 0;
    case BENCH_PRUNE: return !bench_is_complex(task->a.type);
    default: return task->kind == BENCH_SPTRSV || task->kind == BENCH_ILU0 || task->kind == BENCH_NNZ;
    }
}

static const char *open_task(bench_task *task, int algorithm) {
    if (!handle) BENCH_VENDOR(rocsparse_create_handle(&handle));
    held.one = bench_scalar_of(task->x.type, 1);
    held.rows = (int)task->a.rows;
    held.entries = (int)task->a.entries;
    held.adaptive = algorithm == 0;
    BENCH_VENDOR(rocsparse_create_mat_descr(&held.general));
    BENCH_VENDOR(rocsparse_create_mat_info(&held.info));
    if (task->kind != BENCH_ILU0) return NULL;
    const size_t size = shard_type_size(task->a.type);
    BENCH_TRY(bench_workspace(task, (size_t)held.rows * size, &held.between));
    BENCH_TRY(bench_workspace(task, (size_t)held.entries * size, &held.factors));
    bench_copy(task->workspace.context, held.factors, task->a.values, (size_t)held.entries * size);
    return NULL;
}

static const char *describe_triangle(triangle *t, shard_fill fill, rocsparse_diag_type diagonal) {
    BENCH_VENDOR(rocsparse_create_mat_descr(&t->description));
    BENCH_VENDOR(rocsparse_set_mat_fill_mode(t->description, fill == SHARD_LOWER ? rocsparse_fill_mode_lower
                                                                                 : rocsparse_fill_mode_upper));
    BENCH_VENDOR(rocsparse_set_mat_diag_type(t->description, diagonal));
    return NULL;
}

static const char *analyse_solve(bench_task *task, triangle *t, const void *values) {
    const shard_sparse *a = &task->a;
    size_t bytes = 0;
    BENCH_VENDOR(TYPED(a->type, csrsv_buffer_size, plain, held.rows, held.entries, t->description, values, a->offsets,
                       a->indices, held.info, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &t->buffer));
    BENCH_VENDOR(TYPED(a->type, csrsv_analysis, plain, held.rows, held.entries, t->description, values, a->offsets,
                       a->indices, held.info, reuse, automatic, t->buffer));
    return NULL;
}

static const char *solve(const shard_sparse *a, const triangle *t, const void *values, const void *x, void *y) {
    BENCH_VENDOR(TYPED(a->type, csrsv_solve, plain, held.rows, held.entries, one, t->description, values, a->offsets,
                       a->indices, held.info, x, y, automatic, t->buffer));
    return NULL;
}

static const char *analyse_block_solve(bench_task *task) {
    const shard_sparse *a = &task->a;
    const int count = (int)task->x.cols;
    size_t bytes = 0;
    BENCH_VENDOR(TYPED(a->type, csrsm_buffer_size, plain, plain, held.rows, count, held.entries, one,
                       held.first.description, a->values, a->offsets, a->indices, task->x.values, held.rows, held.info,
                       automatic, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    BENCH_VENDOR(TYPED(a->type, csrsm_analysis, plain, plain, held.rows, count, held.entries, one,
                       held.first.description, a->values, a->offsets, a->indices, task->x.values, held.rows, held.info,
                       reuse, automatic, held.buffer));
    return NULL;
}

/* It solves only in place. */
static const char *solve_block(const bench_task *task) {
    const shard_sparse *a = &task->a;
    bench_copy(task->workspace.context, task->y.values, task->x.values,
               (size_t)(a->rows * task->x.cols) * shard_type_size(a->type));
    BENCH_VENDOR(TYPED(a->type, csrsm_solve, plain, plain, held.rows, (int)task->x.cols, held.entries, one,
                       held.first.description, a->values, a->offsets, a->indices, task->y.values, held.rows, held.info,
                       automatic, held.buffer));
    return NULL;
}

static const char *factorise(bench_task *task) {
    const shard_sparse *a = &task->a;
    size_t bytes = 0;
    BENCH_VENDOR(TYPED(a->type, csrilu0_buffer_size, held.rows, held.entries, held.general, held.factors, a->offsets,
                       a->indices, held.info, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    BENCH_VENDOR(TYPED(a->type, csrilu0_analysis, held.rows, held.entries, held.general, held.factors, a->offsets,
                       a->indices, held.info, reuse, automatic, held.buffer));
    BENCH_VENDOR(TYPED(a->type, csrilu0, held.rows, held.entries, held.general, held.factors, a->offsets, a->indices,
                       held.info, automatic, held.buffer));
    return NULL;
}

/* The two solves are analysed in the warm-up. */
static const char *apply_factors(bench_task *task) {
    if (!held.first.description) {
        BENCH_TRY(describe_triangle(&held.first, SHARD_LOWER, rocsparse_diag_type_unit));
        BENCH_TRY(describe_triangle(&held.second, SHARD_UPPER, rocsparse_diag_type_non_unit));
        BENCH_TRY(analyse_solve(task, &held.first, held.factors));
        BENCH_TRY(analyse_solve(task, &held.second, held.factors));
    }
    BENCH_TRY(solve(&task->a, &held.first, held.factors, task->x.values, held.between));
    return solve(&task->a, &held.second, held.factors, held.between, task->y.values);
}

/* Finds the size of the workspace if there is none yet. */
static const char *prune(bench_task *task) {
    const shard_sparse *a = &task->a;
    const bench_scalar limit = bench_scalar_of(a->type, task->threshold);
    const void *threshold = &limit;
    if (!held.buffer) {
        size_t bytes = 0;
        BENCH_VENDOR(REAL_TYPED(a->type, prune_csr2csr_buffer_size, held.rows, held.rows, held.entries, held.general,
                                a->values, a->offsets, a->indices, threshold, held.general, task->y.values,
                                task->offsets.values, task->indices.values, &bytes));
        BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    }
    rocsparse_int total = 0;
    BENCH_VENDOR(REAL_TYPED(a->type, prune_csr2csr_nnz, held.rows, held.rows, held.entries, held.general, a->values,
                            a->offsets, a->indices, threshold, held.general, task->offsets.values, &total,
                            held.buffer));
    BENCH_VENDOR(REAL_TYPED(a->type, prune_csr2csr, held.rows, held.rows, held.entries, held.general, a->values,
                            a->offsets, a->indices, threshold, held.general, task->y.values, task->offsets.values,
                            task->indices.values, held.buffer));
    task->total = total;
    return NULL;
}

static const char *count_nonzeros(bench_task *task) {
    const bench_column_major x = bench_as_column_major(task);
    rocsparse_int total = 0;
    BENCH_VENDOR(TYPED(task->x.type, nnz, x.by_row ? rocsparse_direction_row : rocsparse_direction_column, x.rows,
                       x.cols, held.general, task->x.values, x.rows, task->offsets.values, &total));
    task->total = total;
    return NULL;
}

static const char *analyse(bench_task *task) {
    const shard_sparse *a = &task->a;
    switch (task->kind) {
    case BENCH_SPMV:
        if (held.adaptive)
            BENCH_VENDOR(TYPED(a->type, csrmv_analysis, plain, held.rows, held.rows, held.entries, held.general,
                               a->values, a->offsets, a->indices, held.info));
        return NULL;
    case BENCH_SPTRSV:
        BENCH_TRY(describe_triangle(&held.first, task->fill, rocsparse_diag_type_non_unit));
        return task->x.cols > 1 ? analyse_block_solve(task) : analyse_solve(task, &held.first, a->values);
    case BENCH_ILU0: return factorise(task);
    default: return NULL;
    }
}

static const char *run(bench_task *task) {
    const shard_sparse *a = &task->a;
    switch (task->kind) {
    case BENCH_SPMV:
        BENCH_VENDOR(TYPED(a->type, csrmv, plain, held.rows, held.rows, held.entries, one, held.general, a->values,
                           a->offsets, a->indices, held.adaptive ? held.info : NULL, task->x.values, zero,
                           task->y.values));
        return NULL;
    case BENCH_SPTRSV:
        return task->x.cols > 1 ? solve_block(task) : solve(a, &held.first, a->values, task->x.values, task->y.values);
    case BENCH_ILU0: return apply_factors(task);
    case BENCH_PRUNE: return prune(task);
    default: return count_nonzeros(task);
    }
}

static void close_task(void) {
    const rocsparse_mat_descr descriptions[] = {held.general, held.first.description, held.second.description};
    for (size_t i = 0; i < COUNT(descriptions); i++)
        if (descriptions[i]) rocsparse_destroy_mat_descr(descriptions[i]);
    if (held.info) rocsparse_destroy_mat_info(held.info);
    held = (struct state){0};
}

const bench_contender bench_rocsparse = {"rocSPARSE", algorithms, open_task, analyse, run, close_task, NULL};
