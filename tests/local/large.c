/* All five operations on more than 2^31 entries. The matrix repeats one block along its diagonal, so the reference
 * need only work on that block. */
#include "fixtures.h"

#include "src/context/context.h"

/* The block is a full lower triangle and a superdiagonal, of which every other entry is a stored zero. */
enum { SIDE = 128, LOWER_ENTRIES = SIDE * (SIDE + 1) / 2, ENTRIES = LOWER_ENTRIES + SIDE - 1, ZEROS = SIDE / 2 };
static const double superdiagonal = 0x1p-10;

/* Block b's part of x is scaled by this, so that reading another block's part shows. */
static float block_scale(int64_t block) { return (float)(1 << block % 7); }

typedef struct {
    const test_env *env;
    int64_t blocks;
    ref_matrix block;
    const ref_value *block_x;
    shard_matrix *matrix;
    shard_dense x, y;
} repeated_block;

static void free_array(void *buffer) { shard_buffer_free(buffer); }

/* `copies` of a host array, end to end, built in back-end memory. Integers grow by `step` from one copy to the next. */
static void *repeat(const test_env *env, shard_type type, const void *first, int64_t length, int64_t copies,
                    int64_t step) {
    shard_device *device = &env->context->device;
    const size_t bytes = (size_t)length * ref_size(type);
    shard_buffer *buffer = test_alloc(1, sizeof *buffer);
    test_defer(free_array, buffer);
    MUST(shard_buffer_alloc(device, copies, bytes, buffer));
    MUST(shard_upload(env->context, buffer->data, first, bytes));
    for (int64_t done = 1; done < copies; done *= 2) {
        const int64_t more = done < copies - done ? done : copies - done;
        const shard_ints from = {buffer->data, type == SHARD_I64}, to = {(char *)from.data + done * bytes, from.wide};
        if (step) MUST(device->kernels.array.shift(device, more * length, from, done * step, to));
        else MUST(shard_copy_async(device, SHARD_COPY_WITHIN, to.data, from.data, more * bytes));
    }
    return buffer->data;
}

static repeated_block build(const test_env *env, int64_t blocks) {
    test_random random = {1};
    repeated_block a = {.env = env, .blocks = blocks, .block = ref_diagonals(SIDE, -SIDE, 1)};
    const int64_t *row_of = ref_row_indices(&a.block), rows = blocks * SIDE;
    for (int64_t k = 0; k < ENTRIES; k++) {
        const int64_t i = row_of[k], j = a.block.columns[k];
        const double below = (k % 2 ? 1 : -1) * test_random_between(&random, 0x1p-8, 0x1p-7);
        a.block.values[k] = ref_round(SHARD_F32, j > i ? superdiagonal * (double)(i % 2) : j == i ? 4 : below);
    }
    const shard_sparse one = host_arrays(&a.block, (storage){.indices = I64_I32});
    shard_sparse arrays = shard_sparse_of(SHARD_CSR, SHARD_F32, rows, rows, blocks * ENTRIES,
                                          repeat(env, SHARD_I64, one.offsets, SIDE, blocks + 1, ENTRIES),
                                          repeat(env, SHARD_I32, one.indices, ENTRIES, blocks, SIDE),
                                          repeat(env, SHARD_F32, one.values, ENTRIES, blocks, 0));
    arrays.offset_type = SHARD_I64;
    MUST(shard_matrix_borrow(env->context, &arrays, &a.matrix));
    keep_matrix(a.matrix);
    a.block_x = ref_random_values(SHARD_F32, SIDE, &random);
    float *x = test_alloc(rows, sizeof *x);
    for (int64_t i = 0; i < rows; i++) x[i] = (float)creal(a.block_x[i % SIDE]) * block_scale(i / SIDE);
    a.x = shard_dense_vector(SHARD_F32, rows, test_upload(env, x, (size_t)rows * sizeof *x));
    a.y = new_vector(env, SHARD_F32, rows, NULL);
    return a;
}

/* Expects each block's part of y to be `want`, scaled; then poisons y for the next result. */
static void expect_y(const repeated_block *a, const char *name, const ref_result *want) {
    const size_t bytes = (size_t)a->y.rows * sizeof(float);
    const float *y = test_download(a->env, a->y.values, bytes);
    ref_value part[SIDE];
    for (int64_t block = 0; block < a->blocks; block++) {
        for (int i = 0; i < SIDE; i++) part[i] = y[block * SIDE + i] / block_scale(block);
        if (EXPECT_RESULT(name, SHARD_F32, part, want)) continue;
        FAIL("that was block %ld", (long)block);
        break;
    }
    shard_device *device = &a->env->context->device;
    MUST(device->kernels.runtime.fill(device, a->y.values, 0xFF, bytes));
}

/* Expects `matrix` to repeat `block`. */
static void check_product(const repeated_block *a, const char *name, shard_matrix *matrix, const ref_matrix *block) {
    const size_t mark = test_mark();
    const float one = 1, zero = 0;
    shard_spmv_plan *plan = NULL;
    test_describe("%s", name);
    EXPECT_EQ("entries", arrays_of(matrix).entries, a->blocks * block->entries);
    MUST(shard_spmv_plan_create(matrix, NULL, &plan));
    MUST(shard_spmv(keep_spmv_plan(plan), &one, a->x, &zero, a->y));
    const ref_result want = ref_spmv(block, 1, a->block_x, 0, NULL);
    expect_y(a, "product", &want);
    test_release(mark);
}

static void check_filters(const repeated_block *a) {
    static const char *const names[] = {"extract", "prune", "prune by percentage"};
    const ref_matrix lower = ref_extract(&a->block, SHARD_LOWER, SHARD_NON_UNIT), nonzeros = ref_prune(&a->block, 0);
    for (int turn = 0; turn < 3; turn++) {
        const size_t mark = test_mark();
        shard_matrix *out = NULL;
        test_describe("%s", names[turn]);
        if (turn == 0) MUST(shard_extract(a->matrix, SHARD_LOWER, SHARD_NON_UNIT, &out));
        else if (turn == 1) MUST(shard_prune(a->matrix, 0, &out));
        else MUST(shard_prune_percentage(a->matrix, 100.0 * (ZEROS + 10) / ENTRIES, &out));
        check_product(a, names[turn], keep_matrix(out), turn == 1 ? &nonzeros : &lower);
        test_release(mark);
    }
}

static void check_solve(const repeated_block *a) {
    const size_t mark = test_mark();
    const float one = 1;
    shard_sptrsv_plan *plan = NULL;
    test_describe("sptrsv");
    MUST(shard_sptrsv_plan_create(a->matrix, NULL, &plan));
    MUST(shard_sptrsv(keep_sptrsv_plan(plan), &one, a->x, a->y));
    const ref_result want = ref_sptrsv(&a->block, SHARD_OP_NONE, SHARD_LOWER, SHARD_NON_UNIT, 1, a->block_x);
    expect_y(a, "solution", &want);
    test_release(mark);
}

/* The value array serves as a dense matrix with a column for each block. */
static void check_nnz(const repeated_block *a) {
    const shard_dense dense = shard_dense_batch(SHARD_F32, ENTRIES, a->blocks, ENTRIES, arrays_of(a->matrix).values);
    for (int direction = SHARD_BY_ROW; direction <= SHARD_BY_COLUMN; direction++) {
        test_describe("nnz, direction %d", direction);
        const shard_dense counts = new_vector(a->env, SHARD_I32, direction == SHARD_BY_ROW ? ENTRIES : a->blocks, NULL);
        int64_t total = 0, *want = test_alloc(counts.rows, sizeof *want);
        for (int64_t i = 0; i < counts.rows; i++)
            want[i] = direction == SHARD_BY_ROW ? a->blocks * (a->block.values[i] != 0) : ENTRIES - ZEROS;
        MUST(shard_nnz(a->env->context, dense, (shard_direction)direction, counts, &total));
        EXPECT_EQ("total", total, a->blocks * (ENTRIES - ZEROS));
        EXPECT_INTS("counts", counts.rows, read_ints(a->env, counts, 0), want);
    }
}

static void check_all(const repeated_block *a) {
    check_nnz(a);
    check_product(a, "the whole matrix", a->matrix, &a->block);
    check_filters(a);
    check_solve(a);
}

/* With a diagonal matrix on either side. */
static void check_matrix_products(const repeated_block *a) {
    const int64_t rows = a->x.rows;
    const float two = 2;
    const int32_t *count = repeat(a->env, SHARD_I32, &(int32_t){0}, 1, rows + 1, 1);
    const shard_sparse arrays = shard_sparse_of(SHARD_CSR, SHARD_F32, rows, rows, rows, count, count,
                                                repeat(a->env, SHARD_F32, &two, 1, rows, 0));
    shard_matrix *doubling = NULL, *product = NULL;
    MUST(shard_matrix_borrow(a->env->context, &arrays, &doubling));
    keep_matrix(doubling);
    const ref_matrix doubled = ref_sorted(&a->block);
    for (int64_t k = 0; k < ENTRIES; k++) doubled.values[k] *= 2;
    for (int on_left = 0; on_left < 2; on_left++) {
        const size_t mark = test_mark();
        MUST(shard_matrix_multiply(on_left ? doubling : a->matrix, on_left ? a->matrix : doubling, &product, NULL));
        check_product(a, on_left ? "2 I A" : "A 2 I", keep_matrix(product), &doubled);
        test_release(mark);
    }
}

TEST_EACH_BACKEND(large_in_miniature) {
    const repeated_block a = build(env, test_size(env, 101, 3));
    check_all(&a);
    check_matrix_products(&a);
}

TEST_IN(TEST_ON_REQUEST, large_products) {
    const repeated_block a = build(env, (INT64_C(1) << 31) / ENTRIES + 1000);
    check_matrix_products(&a);
}

/* Every result has more than 2^31 entries too. The matrix takes 18 GB, and the case up to three times that. */
TEST_IN(TEST_ON_REQUEST, large) {
    const repeated_block a = build(env, (INT64_C(1) << 31) / LOWER_ENTRIES + 1000);
    check_all(&a);
    test_describe("i32 offsets");
    shard_filter *filter = NULL;
    int64_t total = 0;
    MUST(shard_filter_create(a.matrix, 0, &filter));
    const shard_dense offsets = new_vector(env, SHARD_I32, a.x.rows + 1, NULL);
    EXPECT_STATUS("too many for them",
                  shard_extract_count(keep_filter(filter), SHARD_LOWER, SHARD_NON_UNIT, offsets, &total),
                  SHARD_ERR_SIZE);
    EXPECT_OK(shard_extract_count(filter, SHARD_UPPER, SHARD_UNIT, offsets, &total));
    EXPECT_EQ("few enough for them", total, a.blocks * (SIDE - 1));
}
