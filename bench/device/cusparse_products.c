/* cuSPARSE as a contender for the square of a matrix and its transpose. */
#include "contender.h"

#include <cusparse.h>

static const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
static const cudaDataType types[] = {
    [SHARD_F32] = CUDA_R_32F, [SHARD_F64] = CUDA_R_64F, [SHARD_C32] = CUDA_C_32F, [SHARD_C64] = CUDA_C_64F};

/* The first two are those of SpGEMMreuse, which alone can take new values. */
enum { REUSING = 2 };
static const cusparseSpGEMMAlg_t choices[] = {CUSPARSE_SPGEMM_CSR_ALG_NONDETERMINITIC,
                                              CUSPARSE_SPGEMM_CSR_ALG_DETERMINITIC, CUSPARSE_SPGEMM_ALG1,
                                              CUSPARSE_SPGEMM_ALG2, CUSPARSE_SPGEMM_ALG3};
/* Of the products, for ALG3 to form at a time. */
static const float chunk_fraction = 0.2F;

static cusparseHandle_t sparse;

static struct state {
    bench_scalar one, zero;
    cudaDataType type;
    int choice;
    cusparseSpMatDescr_t a, c;
    cusparseSpGEMMDescr_t product;
    bench_memory memory; /* the latest result, and its workspace */
} held;

/* What the calls of SpGEMM begin with, with scalars and without. */
#define SCALED                                                                                                         \
    sparse, plain, plain, &held.one, held.a, held.a, &held.zero, held.c, held.type, choices[held.choice], held.product
#define UNSCALED sparse, plain, plain, held.a, held.a, held.c, choices[held.choice], held.product

static int algorithms(const bench_task *task) {
    return task->kind == BENCH_TRANSPOSE ? 1 : task->kind == BENCH_SQUARE ? (int)COUNT(choices) : REUSING;
}

static const char *reserve(size_t bytes, void **out) {
    *out = bench_try_reserve(&held.memory, bytes);
    return *out ? NULL : shard_last_error();
}

static const char *describe(const shard_sparse *a, cusparseSpMatDescr_t *out) {
    BENCH_VENDOR(cusparseCreateCsr(out, a->rows, a->cols, a->entries, (void *)a->offsets, (void *)a->indices,
                                   (void *)a->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                   held.type));
    return NULL;
}

static const char *open_task(bench_task *task, int algorithm) {
    if (!sparse) BENCH_VENDOR(cusparseCreate(&sparse));
    held.type = types[task->a.type];
    held.one = bench_scalar_of(task->a.type, 1);
    held.choice = algorithm;
    held.memory.context = task->workspace.context;
    return describe(&task->a, &held.a);
}

static void drop_result(void) {
    if (held.product) cusparseSpGEMM_destroyDescr(held.product);
    if (held.c) cusparseDestroySpMat(held.c);
    held.product = NULL;
    held.c = NULL;
    bench_release(&held.memory);
}

static const char *start_result(bench_task *task) {
    drop_result();
    task->result = shard_sparse_of(SHARD_CSR, task->a.type, task->a.rows, task->a.rows, 0, NULL, NULL, NULL);
    return reserve((size_t)(task->a.rows + 1) * sizeof(int32_t), (void **)&task->result.offsets);
}

static const char *reserve_entries(shard_sparse *c) {
    BENCH_TRY(reserve((size_t)c->entries * sizeof(int32_t), (void **)&c->indices));
    return reserve((size_t)c->entries * shard_type_size(c->type), (void **)&c->values);
}

static const char *start_product(bench_task *task) {
    BENCH_TRY(start_result(task));
    BENCH_VENDOR(cusparseSpGEMM_createDescr(&held.product));
    return describe(&task->result, &held.c);
}

static const char *size_product(shard_sparse *c) {
    BENCH_VENDOR(cusparseSpMatGetSize(held.c, &c->rows, &c->cols, &c->entries));
    BENCH_TRY(reserve_entries(c));
    BENCH_VENDOR(cusparseCsrSetPointers(held.c, (void *)c->offsets, (void *)c->indices, (void *)c->values));
    return NULL;
}

static const char *square(bench_task *task) {
    size_t bytes[3] = {0};
    void *buffers[3] = {0};
    BENCH_TRY(start_product(task));
    BENCH_VENDOR(cusparseSpGEMM_workEstimation(SCALED, &bytes[0], NULL));
    BENCH_TRY(reserve(bytes[0], &buffers[0]));
    BENCH_VENDOR(cusparseSpGEMM_workEstimation(SCALED, &bytes[0], buffers[0]));
    if (choices[held.choice] == CUSPARSE_SPGEMM_ALG1) {
        BENCH_VENDOR(cusparseSpGEMM_compute(SCALED, &bytes[1], NULL));
    } else {
        BENCH_VENDOR(cusparseSpGEMM_estimateMemory(SCALED, chunk_fraction, &bytes[2], NULL, NULL));
        BENCH_TRY(reserve(bytes[2], &buffers[2]));
        BENCH_VENDOR(cusparseSpGEMM_estimateMemory(SCALED, chunk_fraction, &bytes[2], buffers[2], &bytes[1]));
        shard_free(held.memory.context, held.memory.arrays[--held.memory.count]);
    }
    BENCH_TRY(reserve(bytes[1], &buffers[1]));
    BENCH_VENDOR(cusparseSpGEMM_compute(SCALED, &bytes[1], buffers[1]));
    BENCH_TRY(size_product(&task->result));
    BENCH_VENDOR(cusparseSpGEMM_copy(SCALED));
    return NULL;
}

static const char *find_pattern(bench_task *task) {
    size_t bytes[5] = {0};
    void *buffers[5] = {0};
    BENCH_TRY(start_product(task));
    BENCH_VENDOR(cusparseSpGEMMreuse_workEstimation(UNSCALED, &bytes[0], NULL));
    BENCH_TRY(reserve(bytes[0], &buffers[0]));
    BENCH_VENDOR(cusparseSpGEMMreuse_workEstimation(UNSCALED, &bytes[0], buffers[0]));
    BENCH_VENDOR(cusparseSpGEMMreuse_nnz(UNSCALED, &bytes[1], NULL, &bytes[2], NULL, &bytes[3], NULL));
    for (int i = 1; i <= 3; i++) BENCH_TRY(reserve(bytes[i], &buffers[i]));
    BENCH_VENDOR(
        cusparseSpGEMMreuse_nnz(UNSCALED, &bytes[1], buffers[1], &bytes[2], buffers[2], &bytes[3], buffers[3]));
    BENCH_TRY(size_product(&task->result));
    BENCH_VENDOR(cusparseSpGEMMreuse_copy(UNSCALED, &bytes[4], NULL));
    BENCH_TRY(reserve(bytes[4], &buffers[4]));
    BENCH_VENDOR(cusparseSpGEMMreuse_copy(UNSCALED, &bytes[4], buffers[4]));
    return NULL;
}

static const char *transpose(bench_task *task) {
    const shard_sparse *a = &task->a;
    shard_sparse *t = &task->result;
    size_t bytes = 0;
    void *buffer = NULL;
    BENCH_TRY(start_result(task));
    t->entries = a->entries;
    BENCH_TRY(reserve_entries(t));
#define TRANSPOSITION                                                                                                  \
    sparse, (int)a->rows, (int)a->cols, (int)a->entries, a->values, a->offsets, a->indices, (void *)t->values,         \
        (int *)t->offsets, (int *)t->indices, held.type, CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO,            \
        CUSPARSE_CSR2CSC_ALG1
    BENCH_VENDOR(cusparseCsr2cscEx2_bufferSize(TRANSPOSITION, &bytes));
    BENCH_TRY(reserve(bytes, &buffer));
    BENCH_VENDOR(cusparseCsr2cscEx2(TRANSPOSITION, buffer));
    return NULL;
}

static const char *analyse(bench_task *task) {
    if (task->kind != BENCH_REFRESH) return NULL;
    BENCH_TRY(find_pattern(task));
    task->y = shard_dense_vector(task->a.type, task->result.entries, task->result.values);
    return NULL;
}

static const char *run(bench_task *task) {
    if (task->kind == BENCH_TRANSPOSE) return transpose(task);
    if (held.choice >= REUSING) return square(task);
    if (task->kind == BENCH_SQUARE) BENCH_TRY(find_pattern(task));
    BENCH_VENDOR(cusparseSpGEMMreuse_compute(SCALED));
    return NULL;
}

static void close_task(void) {
    drop_result();
    if (held.a) cusparseDestroySpMat(held.a);
    held = (struct state){0};
    (void)cudaGetLastError(); /* or Shard's next launch would be blamed for a failure here */
}

const bench_contender bench_cusparse_products = {"cuSPARSE", algorithms, open_task, analyse, run, close_task, NULL};
