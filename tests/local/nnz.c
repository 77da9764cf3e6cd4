/* Counting the nonzeros of a dense matrix. */
#include "fixtures.h"

#include <inttypes.h>

static void expect_counts(const test_env *env, shard_dense a, shard_direction direction, shard_type count_type,
                          const int64_t *want) {
    const shard_dense counts = new_vector(env, count_type, direction == SHARD_BY_ROW ? a.rows : a.cols, NULL);
    void *total = scalar_result(env, sizeof(int64_t));
    MUST(shard_nnz(env->context, a, direction, counts, total));
    EXPECT_INTS("counts", counts.rows, read_ints(env, counts, 0), want);
    int64_t sum = 0;
    for (int64_t i = 0; i < counts.rows; i++) sum += want[i];
    EXPECT_EQ("total", *(const int64_t *)read_scalars(env, total, sizeof sum), sum);
}

TEST(nnz_worked_example) {
    static const ref_value elements[] = {0, 2, -0.0, NAN, 0, 1e-310};
    static const int64_t by_row[] = {1, 2}, by_column[] = {1, 1, 1};
    for (int order = SHARD_COLUMN_MAJOR; order <= SHARD_ROW_MAJOR; order++) {
        const shard_dense a = new_dense(env, SHARD_F64, (shard_dense_order)order, 2, 3, 0, elements);
        expect_counts(env, a, SHARD_BY_ROW, SHARD_I32, by_row);
        expect_counts(env, a, SHARD_BY_COLUMN, SHARD_I64, by_column);
        const shard_dense counts = new_vector(env, SHARD_I32, 2, NULL);
        MUST(shard_nnz(env->context, a, SHARD_BY_ROW, counts, NULL));
        EXPECT_INTS("counts without a total", 2, read_ints(env, counts, 0), by_row);
    }
}

static void check_shape(const test_env *env, shard_type type, shard_dense_order order, int64_t rows, int64_t cols,
                        test_random *random) {
    static const int64_t leading_dimensions[] = {0, 0, 64, 100, 512, 1000, 2000};
    const size_t mark = test_mark();
    const int64_t ld = leading_dimensions[test_random_below(random, test_size(env, COUNT(leading_dimensions), 4))];
    const int64_t line = order == SHARD_ROW_MAJOR ? cols : rows, gap = ld > line && rows + cols < 5000 ? ld - line : 0;
    test_describe("%" PRId64 " x %" PRId64 " %s, order %d, gap %" PRId64, rows, cols, shard_type_name(type), order,
                  gap);
    const ref_value *elements = awkward_values(type, rows * cols, 70, random);
    const shard_dense a = new_dense(env, type, order, rows, cols, gap, elements);
    for (int direction = SHARD_BY_ROW; direction <= SHARD_BY_COLUMN; direction++) {
        use_pointer_mode(env, (shard_memory)test_random_below(random, 2));
        expect_counts(env, a, (shard_direction)direction, test_random_below(random, 2) ? SHARD_I32 : SHARD_I64,
                      ref_count_nonzeros(rows, cols, elements, (shard_direction)direction));
    }
    test_release(mark);
}

TEST(nnz_small_and_empty_shapes_in_every_type_and_order) {
    static const int64_t sizes[] = {0, 1, 3, 8, 13, 17, 32, 64, 256};
    test_random random = {1};
    for (size_t shape = 0; shape < COUNT(sizes) * COUNT(sizes); shape++)
        for (int variant = 0; variant < 2 * VALUE_TYPES; variant++)
            if (!env->small || (size_t)variant / 2 == shape % VALUE_TYPES)
                check_shape(env, (shard_type)(variant / 2), (shard_dense_order)(variant % 2),
                            sizes[shape / COUNT(sizes)], sizes[shape % COUNT(sizes)], &random);
}

TEST(nnz_large_tall_and_wide_shapes) {
    static const int64_t shapes[][2] = {{2, 9001},   {9001, 2},  {531, 241}, {1000, 241},
                                        {531, 1000}, {3, 70001}, {70001, 3}};
    test_random random = {2};
    for (int variant = 0; variant < 2 * test_size(env, COUNT(shapes), 2); variant++)
        check_shape(env, (shard_type)(variant / 2 % VALUE_TYPES), (shard_dense_order)(variant % 2),
                    shapes[variant / 2][0], shapes[variant / 2][1], &random);
}

TEST_EACH_BACKEND(nnz_8000_by_4000) {
    /* Element (i, j) is nonzero where i + j is a multiple of 4. */
    const int64_t rows = test_size(env, 8000, 400), cols = rows / 2;
    float *elements = test_alloc(rows * cols, sizeof *elements);
    int64_t *by_row = test_alloc(rows, sizeof *by_row), *by_column = test_alloc(cols, sizeof *by_column);
    for (int64_t j = 0; j < cols; j++) {
        by_column[j] = rows / 4;
        for (int64_t i = (4 - j % 4) % 4; i < rows; i += 4) elements[i + j * rows] = 1;
    }
    for (int64_t i = 0; i < rows; i++) by_row[i] = cols / 4;
    const shard_dense a = shard_dense_matrix(SHARD_F32, SHARD_COLUMN_MAJOR, rows, cols, rows,
                                             test_upload(env, elements, (size_t)(rows * cols) * sizeof *elements));
    expect_counts(env, a, SHARD_BY_ROW, SHARD_I32, by_row);
    expect_counts(env, a, SHARD_BY_COLUMN, SHARD_I32, by_column);
}
