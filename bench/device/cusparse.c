/* cuSPARSE and cuBLAS as a contender. */
#define DISABLE_CUSPARSE_DEPRECATED /* its ILU(0) and prune are deprecated, but have no successors */
#include "contender.h"

#include <cublas_v2.h>
#include <cusparse.h>

/* Calls the S, D, C or Z form of a function. */
#define TYPED(type, prefix, name, ...)                                                                                 \
    ((type) == SHARD_F32   ? prefix##S##name(__VA_ARGS__)                                                              \
     : (type) == SHARD_F64 ? prefix##D##name(__VA_ARGS__)                                                              \
     : (type) == SHARD_C32 ? prefix##C##name(__VA_ARGS__)                                                              \
                           : prefix##Z##name(__VA_ARGS__))
#define REAL_TYPED(type, name, ...) ((type) == SHARD_F32 ? cusparseS##name(__VA_ARGS__) : cusparseD##name(__VA_ARGS__))

static const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
static const cudaDataType types[] = {
    [SHARD_F32] = CUDA_R_32F, [SHARD_F64] = CUDA_R_64F,   [SHARD_C32] = CUDA_C_32F, [SHARD_C64] = CUDA_C_64F,
    [SHARD_F16] = CUDA_R_16F, [SHARD_BF16] = CUDA_R_16BF, [SHARD_I8] = CUDA_R_8I,   [SHARD_I32] = CUDA_R_32I};

/* The task's x and y, and CG's residual, preconditioned residual, direction and its product; T lies between L and U. */
typedef enum { X, Y, R, Z, P, Q, T, VECTORS } vector_name;

typedef struct {
    cusparseSpMatDescr_t matrix;
    cusparseSpSVDescr_t analysis;
    vector_name from, to;
} triangle;

static cusparseHandle_t sparse;
static cublasHandle_t blas;

static struct state {
    bench_scalar one, zero;
    cudaDataType type; /* of the sums and scalars */
    cusparseOperation_t op;
    cusparseSpMVAlg_t algorithm;
    cusparseSpMMAlg_t block_algorithm;
    void *arrays[VECTORS];
    cusparseDnVecDescr_t vectors[VECTORS];
    cusparseSpMatDescr_t a;
    triangle first, second;
    cusparseDnMatDescr_t x_block, y_block;
    cusparseSpSMDescr_t block_analysis;
    cusparseMatDescr_t general;
    csrilu02Info_t ilu;
    void *factors, *buffer;
} held;

static int algorithms(const bench_task *task) {
    switch (task->kind) {
    case BENCH_SPMV: return task->a.format == SHARD_CSR ? 2 : 1;
    case BENCH_SPMM: return 3;
    case BENCH_CG_JACOBI: return 2;
    case BENCH_PRUNE: return !bench_is_complex(task->a.type);
    case BENCH_EXTRACT:
    case BENCH_NEW_VALUES: return 0;
    default: return 1;
    }
}

static const char *describe_csr(const shard_sparse *a, const void *values, cusparseSpMatDescr_t *out) {
    const cusparseIndexType_t indices = a->index_type == SHARD_I64 ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    BENCH_VENDOR(cusparseCreateCsr(out, a->rows, a->cols, a->entries, (void *)a->offsets, (void *)a->indices,
                                   (void *)values, indices, indices, CUSPARSE_INDEX_BASE_ZERO, types[a->type]));
    return NULL;
}

static const char *describe_triangle(const shard_sparse *a, const void *values, shard_fill fill, shard_diag diag,
                                     cusparseSpMatDescr_t *out) {
    cusparseFillMode_t mode = fill == SHARD_LOWER ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
    cusparseDiagType_t diagonal = diag == SHARD_UNIT ? CUSPARSE_DIAG_TYPE_UNIT : CUSPARSE_DIAG_TYPE_NON_UNIT;
    BENCH_TRY(describe_csr(a, values, out));
    BENCH_VENDOR(cusparseSpMatSetAttribute(*out, CUSPARSE_SPMAT_FILL_MODE, &mode, sizeof mode));
    BENCH_VENDOR(cusparseSpMatSetAttribute(*out, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal));
    return NULL;
}

static size_t vector_bytes(const bench_task *task) { return (size_t)task->a.rows * shard_type_size(task->a.type); }

static const char *open_task(bench_task *task, int algorithm) {
    const bool is_cg = task->kind == BENCH_CG_JACOBI || task->kind == BENCH_CG_ILU0;
    if (!sparse) BENCH_VENDOR(cusparseCreate(&sparse));
    if (!blas && is_cg) BENCH_VENDOR(cublasCreate(&blas));
    held.one = bench_scalar_of(bench_compute_type(task->y.type), 1);
    held.type = types[bench_compute_type(task->y.type)];
    const bool conjugates = task->op == SHARD_OP_CONJUGATE_TRANSPOSE && bench_is_complex(task->a.type);
    held.op = task->op == SHARD_OP_NONE ? plain
              : conjugates              ? CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE
                                        : CUSPARSE_OPERATION_TRANSPOSE;
    held.algorithm = algorithm == 0 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
    held.block_algorithm = algorithm == 0   ? CUSPARSE_SPMM_CSR_ALG1
                           : algorithm == 1 ? CUSPARSE_SPMM_CSR_ALG2
                                            : CUSPARSE_SPMM_CSR_ALG3;
    BENCH_VENDOR(cusparseCreateMatDescr(&held.general));
    if (task->kind == BENCH_NNZ || task->kind == BENCH_PRUNE) return NULL;

    held.arrays[X] = task->x.values;
    held.arrays[Y] = task->y.values;
    for (int v = 0; v < (is_cg || task->kind == BENCH_ILU0 ? VECTORS : R); v++) {
        if (!held.arrays[v]) BENCH_TRY(bench_workspace(task, vector_bytes(task), &held.arrays[v]));
        BENCH_VENDOR(cusparseCreateDnVec(&held.vectors[v], task->a.rows, held.arrays[v],
                                         types[v == Y ? task->y.type : task->x.type]));
    }
    if (task->kind != BENCH_ILU0 && task->kind != BENCH_CG_ILU0) return NULL;
    const size_t bytes = (size_t)task->a.entries * shard_type_size(task->a.type);
    BENCH_TRY(bench_workspace(task, bytes, &held.factors));
    bench_copy(task->workspace.context, held.factors, task->a.values, bytes);
    return NULL;
}

static const char *analyse_product(bench_task *task, vector_name from, vector_name to) {
    const shard_sparse *a = &task->a;
    if (a->format == SHARD_SELL) {
        held.algorithm = CUSPARSE_SPMV_SELL_ALG1;
        BENCH_VENDOR(cusparseCreateSlicedEll(&held.a, a->rows, a->cols, task->nonzeros, a->entries, a->slice_height,
                                             (void *)a->offsets, (void *)a->indices, (void *)a->values,
                                             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                             types[a->type]));
    } else {
        BENCH_TRY(describe_csr(a, a->values, &held.a));
    }
    size_t bytes = 0;
    BENCH_VENDOR(cusparseSpMV_bufferSize(sparse, held.op, &held.one, held.a, held.vectors[from], &held.zero,
                                         held.vectors[to], held.type, held.algorithm, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    const cusparseStatus_t status =
        cusparseSpMV_preprocess(sparse, held.op, &held.one, held.a, held.vectors[from], &held.zero, held.vectors[to],
                                held.type, held.algorithm, held.buffer);
    const bool has_no_preprocessing = status == CUSPARSE_STATUS_NOT_SUPPORTED || a->format == SHARD_SELL;
    return has_no_preprocessing ? NULL : bench_vendor_failure(status, "cusparseSpMV_preprocess");
}

static const char *multiply(vector_name from, vector_name to) {
    BENCH_VENDOR(cusparseSpMV(sparse, held.op, &held.one, held.a, held.vectors[from], &held.zero, held.vectors[to],
                              held.type, held.algorithm, held.buffer));
    return NULL;
}

static const char *analyse_solve(bench_task *task, triangle *t, vector_name from, vector_name to) {
    size_t bytes = 0;
    void *buffer = NULL;
    t->from = from;
    t->to = to;
    BENCH_VENDOR(cusparseSpSV_createDescr(&t->analysis));
    BENCH_VENDOR(cusparseSpSV_bufferSize(sparse, held.op, &held.one, t->matrix, held.vectors[from], held.vectors[to],
                                         held.type, CUSPARSE_SPSV_ALG_DEFAULT, t->analysis, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &buffer));
    BENCH_VENDOR(cusparseSpSV_analysis(sparse, held.op, &held.one, t->matrix, held.vectors[from], held.vectors[to],
                                       held.type, CUSPARSE_SPSV_ALG_DEFAULT, t->analysis, buffer));
    return NULL;
}

static const char *solve(const triangle *t) {
    BENCH_VENDOR(cusparseSpSV_solve(sparse, held.op, &held.one, t->matrix, held.vectors[t->from], held.vectors[t->to],
                                    held.type, CUSPARSE_SPSV_ALG_DEFAULT, t->analysis));
    return NULL;
}

static const char *describe_blocks(const bench_task *task) {
    const shard_dense x = task->x, y = task->y;
    const cusparseOrder_t order = x.order == SHARD_ROW_MAJOR ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    BENCH_VENDOR(cusparseCreateDnMat(&held.x_block, x.rows, x.cols, x.ld, x.values, held.type, order));
    BENCH_VENDOR(cusparseCreateDnMat(&held.y_block, y.rows, y.cols, y.ld, y.values, held.type, order));
    return NULL;
}

static const char *analyse_block_product(bench_task *task) {
    size_t bytes = 0;
    BENCH_TRY(describe_csr(&task->a, task->a.values, &held.a));
    BENCH_TRY(describe_blocks(task));
    BENCH_VENDOR(cusparseSpMM_bufferSize(sparse, plain, plain, &held.one, held.a, held.x_block, &held.zero,
                                         held.y_block, held.type, held.block_algorithm, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    const cusparseStatus_t status =
        cusparseSpMM_preprocess(sparse, plain, plain, &held.one, held.a, held.x_block, &held.zero, held.y_block,
                                held.type, held.block_algorithm, held.buffer);
    return status == CUSPARSE_STATUS_NOT_SUPPORTED ? NULL : bench_vendor_failure(status, "cusparseSpMM_preprocess");
}

static const char *multiply_block(void) {
    BENCH_VENDOR(cusparseSpMM(sparse, plain, plain, &held.one, held.a, held.x_block, &held.zero, held.y_block,
                              held.type, held.block_algorithm, held.buffer));
    return NULL;
}

static const char *analyse_block_solve(bench_task *task) {
    size_t bytes = 0;
    BENCH_TRY(describe_blocks(task));
    BENCH_VENDOR(cusparseSpSM_createDescr(&held.block_analysis));
    BENCH_VENDOR(cusparseSpSM_bufferSize(sparse, plain, plain, &held.one, held.first.matrix, held.x_block, held.y_block,
                                         held.type, CUSPARSE_SPSM_ALG_DEFAULT, held.block_analysis, &bytes));
    BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    BENCH_VENDOR(cusparseSpSM_analysis(sparse, plain, plain, &held.one, held.first.matrix, held.x_block, held.y_block,
                                       held.type, CUSPARSE_SPSM_ALG_DEFAULT, held.block_analysis, held.buffer));
    return NULL;
}

static const char *solve_block(void) {
    BENCH_VENDOR(cusparseSpSM_solve(sparse, plain, plain, &held.one, held.first.matrix, held.x_block, held.y_block,
                                    held.type, CUSPARSE_SPSM_ALG_DEFAULT, held.block_analysis));
    return NULL;
}

static const char *factorise(bench_task *task) {
    const shard_sparse *a = &task->a;
    const int rows = (int)a->rows, entries = (int)a->entries;
    int bytes = 0;
    void *buffer = NULL;
    BENCH_VENDOR(cusparseCreateCsrilu02Info(&held.ilu));
    BENCH_VENDOR(TYPED(a->type, cusparse, csrilu02_bufferSize, sparse, rows, entries, held.general, held.factors,
                       a->offsets, a->indices, held.ilu, &bytes));
    BENCH_TRY(bench_workspace(task, (size_t)bytes, &buffer));
    BENCH_VENDOR(TYPED(a->type, cusparse, csrilu02_analysis, sparse, rows, entries, held.general, held.factors,
                       a->offsets, a->indices, held.ilu, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
    BENCH_VENDOR(TYPED(a->type, cusparse, csrilu02, sparse, rows, entries, held.general, held.factors, a->offsets,
                       a->indices, held.ilu, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
    return NULL;
}

/* The two solves are analysed in the warm-up, so unlike Shard's they do not count towards the factorisation. */
static const char *apply_factors(bench_task *task, vector_name from, vector_name to) {
    if (!held.first.matrix) {
        BENCH_TRY(describe_triangle(&task->a, held.factors, SHARD_LOWER, SHARD_UNIT, &held.first.matrix));
        BENCH_TRY(describe_triangle(&task->a, held.factors, SHARD_UPPER, SHARD_NON_UNIT, &held.second.matrix));
        BENCH_TRY(analyse_solve(task, &held.first, from, T));
        BENCH_TRY(analyse_solve(task, &held.second, T, to));
    }
    BENCH_TRY(solve(&held.first));
    return solve(&held.second);
}

/* Finds the size of the workspace if there is none yet. */
static const char *prune(bench_task *task) {
    const shard_sparse *a = &task->a;
    const int rows = (int)a->rows, entries = (int)a->entries;
    const bench_scalar limit = bench_scalar_of(a->type, task->threshold);
    const void *threshold = &limit;
    if (!held.buffer) {
        size_t bytes = 0;
        BENCH_VENDOR(REAL_TYPED(a->type, pruneCsr2csr_bufferSizeExt, sparse, rows, rows, entries, held.general,
                                a->values, a->offsets, a->indices, threshold, held.general, task->y.values,
                                task->offsets.values, task->indices.values, &bytes));
        BENCH_TRY(bench_workspace(task, bytes, &held.buffer));
    }
    int total = 0;
    BENCH_VENDOR(REAL_TYPED(a->type, pruneCsr2csrNnz, sparse, rows, rows, entries, held.general, a->values, a->offsets,
                            a->indices, threshold, held.general, task->offsets.values, &total, held.buffer));
    BENCH_VENDOR(REAL_TYPED(a->type, pruneCsr2csr, sparse, rows, rows, entries, held.general, a->values, a->offsets,
                            a->indices, threshold, held.general, task->y.values, task->offsets.values,
                            task->indices.values, held.buffer));
    task->total = total;
    return NULL;
}

static const char *count_nonzeros(bench_task *task) {
    const bench_column_major x = bench_as_column_major(task);
    int total = 0;
    BENCH_VENDOR(TYPED(task->x.type, cusparse, nnz, sparse,
                       x.by_row ? CUSPARSE_DIRECTION_ROW : CUSPARSE_DIRECTION_COLUMN, x.rows, x.cols, held.general,
                       task->x.values, x.rows, task->offsets.values, &total));
    task->total = total;
    return NULL;
}

/* The real part of u^H v, which is all that CG needs. */
static const char *dot(const bench_task *task, vector_name u, vector_name v, double *out) {
    bench_scalar sum = {0};
    void *result = &sum;
    const int n = (int)task->a.rows;
    const void *left = held.arrays[u], *right = held.arrays[v];
    switch (task->a.type) {
    case SHARD_F32: BENCH_VENDOR(cublasSdot(blas, n, left, 1, right, 1, result)); break;
    case SHARD_F64: BENCH_VENDOR(cublasDdot(blas, n, left, 1, right, 1, result)); break;
    case SHARD_C32: BENCH_VENDOR(cublasCdotc(blas, n, left, 1, right, 1, result)); break;
    default: BENCH_VENDOR(cublasZdotc(blas, n, left, 1, right, 1, result));
    }
    *out = creal(bench_is_single(task->a.type) ? sum.single : sum.twice);
    return NULL;
}

static const char *add_multiple(const bench_task *task, double factor, vector_name from, vector_name to) {
    const bench_scalar alpha = bench_scalar_of(task->a.type, factor);
    BENCH_VENDOR(TYPED(task->a.type, cublas, axpy, blas, (int)task->a.rows, (const void *)&alpha, held.arrays[from], 1,
                       held.arrays[to], 1));
    return NULL;
}

/* p = z + factor * p, in one pass. */
static const char *update_direction(const bench_task *task, double factor) {
    const bench_scalar beta = bench_scalar_of(task->a.type, factor);
    const int n = (int)task->a.rows;
    BENCH_VENDOR(TYPED(task->a.type, cublas, geam, blas, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, (const void *)&beta,
                       held.arrays[P], n, (const void *)&held.one, held.arrays[Z], n, held.arrays[P], n));
    return NULL;
}

static const char *precondition(bench_task *task) {
    if (task->kind == BENCH_CG_ILU0) return apply_factors(task, R, Z);
    const int n = (int)task->a.rows;
    BENCH_VENDOR(TYPED(task->a.type, cublas, dgmm, blas, CUBLAS_SIDE_LEFT, n, 1, held.arrays[R], n,
                       task->inverse_diagonal, 1, held.arrays[Z], n));
    return NULL;
}

/* Like Shard's, each step forms the residual's norm for a convergence test. */
static const char *run_cg(bench_task *task) {
    shard_context *context = task->workspace.context;
    bench_fill(context, task->y, 0);
    bench_fill(context, shard_dense_vector(task->a.type, task->a.rows, held.arrays[P]), 0);
    bench_copy(context, held.arrays[R], held.arrays[X], vector_bytes(task));
    double previous = 1, rz = 0, pq = 0, rr = 1;
    for (task->steps_taken = 0; task->steps_taken < task->steps && rr > 0; task->steps_taken++) {
        BENCH_TRY(precondition(task));
        BENCH_TRY(dot(task, R, Z, &rz));
        BENCH_TRY(update_direction(task, rz / previous));
        BENCH_TRY(multiply(P, Q));
        BENCH_TRY(dot(task, P, Q, &pq));
        if (pq <= 0) break;
        BENCH_TRY(add_multiple(task, rz / pq, P, Y));
        BENCH_TRY(add_multiple(task, -rz / pq, Q, R));
        BENCH_TRY(dot(task, R, R, &rr));
        previous = rz;
    }
    return NULL;
}

static const char *analyse(bench_task *task) {
    switch (task->kind) {
    case BENCH_SPMV: return analyse_product(task, X, Y);
    case BENCH_SPMM: return analyse_block_product(task);
    case BENCH_SPTRSV:
        BENCH_TRY(describe_triangle(&task->a, task->a.values, task->fill, SHARD_NON_UNIT, &held.first.matrix));
        return task->x.cols > 1 ? analyse_block_solve(task) : analyse_solve(task, &held.first, X, Y);
    case BENCH_ILU0: return factorise(task);
    case BENCH_CG_ILU0: BENCH_TRY(factorise(task)); return analyse_product(task, P, Q);
    case BENCH_CG_JACOBI: return analyse_product(task, P, Q);
    default: return NULL;
    }
}

static const char *run(bench_task *task) {
    switch (task->kind) {
    case BENCH_SPMV: return multiply(X, Y);
    case BENCH_SPMM: return multiply_block();
    case BENCH_SPTRSV: return task->x.cols > 1 ? solve_block() : solve(&held.first);
    case BENCH_ILU0: return apply_factors(task, X, Y);
    case BENCH_PRUNE: return prune(task);
    case BENCH_NNZ: return count_nonzeros(task);
    default: return run_cg(task);
    }
}

static void close_triangle(const triangle *t) {
    if (t->analysis) cusparseSpSV_destroyDescr(t->analysis);
    if (t->matrix) cusparseDestroySpMat(t->matrix);
}

static void close_task(void) {
    if (held.block_analysis) cusparseSpSM_destroyDescr(held.block_analysis);
    if (held.x_block) cusparseDestroyDnMat(held.x_block);
    if (held.y_block) cusparseDestroyDnMat(held.y_block);
    close_triangle(&held.first);
    close_triangle(&held.second);
    if (held.ilu) cusparseDestroyCsrilu02Info(held.ilu);
    if (held.general) cusparseDestroyMatDescr(held.general);
    if (held.a) cusparseDestroySpMat(held.a);
    for (int v = 0; v < VECTORS; v++)
        if (held.vectors[v]) cusparseDestroyDnVec(held.vectors[v]);
    held = (struct state){0};
    (void)cudaGetLastError(); /* or Shard's next launch would be blamed for a failure here */
}

const bench_contender bench_cusparse = {"cuSPARSE", algorithms, open_task, analyse, run, close_task, NULL};
