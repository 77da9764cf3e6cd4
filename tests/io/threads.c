/* Many more threads than cores read the same bits, give the same messages and write the same bytes as one. */
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MANY_THREADS = 13, SIZE = 9000, BAND = 16, ENTRIES = 120000, LINE_BYTES = 64 };

typedef enum { BY_ROW, BY_COLUMN, SHUFFLED } entry_order;

typedef struct {
    char *text;
    double *band; /* element (i, j) is at (2 BAND + 1) i + BAND + j - i */
} banded_file;

static double *element(const banded_file *file, int64_t row, int64_t col) {
    return &file->band[(2 * BAND + 1) * row + BAND + col - row];
}

/* A lower triangle with many duplicates of very different sizes, so that any other order of summing gives other bits.
 */
static banded_file generate(entry_order order, bool symmetric) {
    const banded_file file = {test_alloc(ENTRIES + 2, LINE_BYTES), test_alloc(SIZE, (2 * BAND + 1) * sizeof(double))};
    test_random random = {11};
    char *at = file.text + sprintf(file.text, "%scoordinate real %s\n%d %d %d\n", BANNER,
                                   symmetric ? "symmetric" : "general", SIZE, SIZE, ENTRIES);
    for (int64_t k = 0; k < ENTRIES; k++) {
        const int64_t line = order == SHUFFLED ? test_random_below(&random, SIZE - BAND) : k * (SIZE - BAND) / ENTRIES;
        const int64_t distance = test_random_below(&random, BAND);
        const int64_t col = order == BY_ROW ? line + BAND - distance : line, row = col + distance;
        const double value = ldexp(test_random_between(&random, -1, 1), (int)test_random_below(&random, 40));
        at += sprintf(at, "%4" PRId64 " %4" PRId64 " %.17g\n", row + 1, col + 1, value);
        *element(&file, row, col) += value;
        if (symmetric && row != col) *element(&file, col, row) += value;
    }
    return file;
}

static void expect_band(const shard_dist_matrix *a, const banded_file *file) {
    const own_rows own = rows_of(a);
    for (int64_t i = 0; i < own.info.local_rows; i++) {
        const int64_t row = own.info.first_row + i;
        int64_t k = own.offsets[i];
        for (int64_t col = row - BAND; col <= row + BAND; col++) {
            if (*element(file, row, col) == 0) continue;
            if (!EXPECT("an entry", k < own.offsets[i + 1] && own.columns[k] == col)) return;
            if (!EXPECT_NEAR("its value", own.values[k++], *element(file, row, col), 0)) return;
        }
        if (!EXPECT_EQ("the row's end", own.offsets[i + 1], k)) return;
    }
}

TEST_CPU(threads_read_entries_in_any_order) {
    const workspace space = workspace_with_threads(env, MANY_THREADS);
    for (entry_order order = BY_ROW; order <= SHUFFLED; order++) {
        test_describe("order %d", order);
        const banded_file file = generate(order, order == BY_COLUMN);
        expect_band(must_read(&space, put_text(&space, "a.mtx", file.text), SHARD_F64), &file);
    }
}

static char *line_of(char *text, int64_t line) {
    while (--line > 0) text = strchr(text, '\n') + 1;
    return text;
}

TEST_CPU(threads_report_the_first_fault) {
    const workspace space = workspace_with_threads(env, MANY_THREADS);
    char *text = generate(BY_COLUMN, true).text;
    /* Each is earlier in the file than those before it, which stay. */
    static const struct {
        int64_t line, faulty_line;
        const char *start, *cause;
    } faults[] = {{ENTRIES + 2, ENTRIES + 2, "%", "the file ends after 119999 of"},
                  {100000, 100000, "   0", "0-based"},
                  {70000, 70000, "   1", "both triangles"},
                  {2, 50003, "9000 9000  50000", "more entries than the 50000"},
                  {20000, 20000, "   x", "the row index 'x'"}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        memcpy(line_of(text, faults[i].line), faults[i].start, strlen(faults[i].start));
        expect_refused(&space, put_text(&space, "a.mtx", text), faults[i].faulty_line, faults[i].cause);
        if (i == 3) expect_refused(&space, put_zipped(&space, "a.gz", text), faults[i].faulty_line, faults[i].cause);
    }
}

TEST_CPU(threads_write_and_read_back_every_format) {
    const workspace space = workspace_with_threads(env, MANY_THREADS), plain = workspace_for(env);
    const banded_file file = generate(BY_ROW, false);
    const char *source = put_text(&space, "source.mtx", file.text);
    const shard_dist_matrix *a = must_read(&space, source, SHARD_F64), *alone = must_read(&plain, source, SHARD_F64);
    static const char *const names[] = {"a.mtx", "a.gz", "a.petsc"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *path = path_in(&space, names[i]), *other = path_in(&plain, names[i]);
        size_t bytes = 0, other_bytes = 0;
        MUST(shard_write_matrix(a, path));
        MUST(shard_write_matrix(alone, other));
        const char *written = file_bytes(path, &bytes), *expected = file_bytes(other, &other_bytes);
        EXPECT(names[i], bytes == other_bytes && memcmp(written, expected, bytes) == 0);
        expect_band(must_read(&space, path, SHARD_F64), &file);
    }
}

TEST_CPU(threads_place_the_values_of_arrays_and_lists) {
    enum { ROWS = 100000, COLS = 3 };
    const workspace space = workspace_with_threads(env, MANY_THREADS);
    shard_layout *layout = even_layout(&space, ROWS);
    shard_layout_info own;
    MUST(shard_layout_describe(layout, &own));
    char *list = test_alloc(ROWS, LINE_BYTES), *at = list;
    for (int i = 0; i < ROWS; i++) at += sprintf(at, "%d.5 -%d %d\n", i, i, 3 * i);
    const char *path = put_text(&space, "list", list);
    for (int round = 0; round < 2; round++) {
        float *x = test_alloc(own.local_rows * COLS, sizeof *x);
        const shard_dense vectors = shard_dense_batch(SHARD_F32, own.local_rows, COLS, own.local_rows, x);
        MUST(shard_read_vectors(layout, path, vectors));
        for (int64_t i = 0, n = own.local_rows; i < n; i++) {
            const float row = (float)(own.first + i);
            if (!EXPECT("a row", x[i] == row + 0.5F && x[n + i] == -row && x[2 * n + i] == 3 * row)) break;
        }
        path = path_in(&space, "array.mtx");
        MUST(shard_write_vectors(layout, path, vectors));
    }
}

TEST_CPU(a_loaded_input_becomes_a_matrix_on_another_context) {
    const workspace space = workspace_with_threads(env, 2), other = workspace_for(env);
    shard_input *input = NULL;
    shard_dist_matrix *a = NULL;
    double x[2];
    MUST(shard_input_open(space.comm, put_text(&space, "a", GENERAL "2 1 1\n2 1 7\n"), SHARD_INPUT_MATRIX, &input));
    EXPECT_OK(shard_input_load(input));
    put_text(&space, "a", "no longer needed");
    EXPECT_OK(shard_input_load(input));
    shard_layout *layout = even_layout(&space, 2);
    shard_layout_info own;
    MUST(shard_layout_describe(layout, &own));
    EXPECT_ERROR(shard_input_read_vectors(input, layout, shard_dense_vector(SHARD_F64, own.local_rows, x)),
                 SHARD_ERR_ARGUMENT, "loaded as a matrix");
    if (EXPECT_OK(shard_input_read_matrix(input, other.comm, SHARD_F64, &a)))
        expect_dense(kept_matrix(a), 2, 1, (double[]){0, 7});
    EXPECT_ERROR(shard_input_load(input), SHARD_ERR_ARGUMENT, "read already");
    shard_input_close(input);
}
