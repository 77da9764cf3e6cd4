/* PETSc binary files, against an encoding that is spelled out here. */
#include "files.h"

#include <string.h>

enum { MATRIX = 1211216, VECTOR = 1211214 };

typedef struct {
    unsigned char bytes[512];
    size_t count;
} encoding;

static void add(encoding *file, int width, size_t count, const int64_t *integers) {
    for (size_t i = 0; i < count; i++)
        for (int byte = width - 1; byte >= 0; byte--)
            file->bytes[file->count++] = (unsigned char)((uint64_t)integers[i] >> 8 * byte);
}

#define ADD(file, width, ...) add(file, width, COUNT(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

/* The values first, first + 1 and so on. */
static void add_values(encoding *file, int first, int count) {
    for (int i = first; i < first + count; i++) {
        const union {
            double number;
            int64_t bits;
        } value = {i};
        add(file, 8, 1, &value.bits);
    }
}

static encoding sparse(int width, int parts) {
    encoding file = {0};
    ADD(&file, width, MATRIX, 3, 2, 3, /* lengths */ 2, 0, 1, /* columns */ 0, 1, 1);
    add_values(&file, 1, 3 * parts);
    return file;
}

static const char *put(const workspace *space, const encoding *file) {
    return put_bytes(space, "a", file->bytes, file->count);
}

/* Reads `cols` vectors of 3 rows, which count up from `first`; returns them. */
static shard_dense expect_counting(const workspace *space, shard_layout *layout, const char *path, int64_t cols,
                                   int first) {
    shard_layout_info rows;
    MUST(shard_layout_describe(layout, &rows));
    const shard_dense b =
        shard_dense_batch(SHARD_F64, rows.local_rows, cols, 3, test_output(space->env, sizeof(double[6])));
    MUST(shard_read_vectors(layout, path, b));
    const double *got = test_download(space->env, b.values, sizeof(double[6]));
    for (int64_t j = 0; j < cols; j++)
        for (int64_t i = 0; i < rows.local_rows; i++)
            EXPECT_NEAR("an element", got[i + 3 * j], first + rows.first + i + 3 * j, 0);
    return b;
}

static void expect_file(const char *path, const encoding *want) {
    size_t count = 0;
    const char *got = file_bytes(path, &count);
    if (EXPECT_EQ("size", count, want->count)) EXPECT_BYTES("file", got, want->bytes, count);
}

TEST_EACH_BACKEND(petsc_matrices_are_read_and_written) {
    static const double wholes[2][12] = {{1, 2, 0, 0, 0, 3}, {1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 5, 6}};
    const workspace space = workspace_for(env);
    const char *copy = path_in(&space, "copy.petsc");
    for (int width = 4; width <= 8; width += 4) {
        for (int parts = 1; parts <= 2; parts++) {
            test_describe("%d-byte integers, %d parts", width, parts);
            encoding file = sparse(width, parts);
            const shard_dist_matrix *a = must_read(&space, put(&space, &file), SHARD_TYPE_AUTO);
            expect_dense(a, 3, 2, wholes[parts - 1]);
            ADD(&file, width, VECTOR, 3);
            add_values(&file, 7, 3 * parts);
            expect_dense(must_read(&space, put(&space, &file), SHARD_TYPE_AUTO), 3, 2, wholes[parts - 1]);
            if (parts == 1) expect_counting(&space, even_layout(&space, 3), put(&space, &file), 1, 7);
            EXPECT_OK(shard_write_matrix(a, copy));
            file = sparse(4, parts);
            expect_file(copy, &file);
        }
    }
    encoding dense = {0};
    ADD(&dense, 4, MATRIX, 3, 2, -1);
    add_values(&dense, 1, 6);
    expect_dense(must_read(&space, put(&space, &dense), SHARD_F64), 3, 2, (double[]){1, 2, 3, 4, 5, 6});
}

TEST_CPU(petsc_entries_are_counted_if_the_header_could_not_hold_them) {
    const workspace space = workspace_for(env);
    encoding file = {0};
    ADD(&file, 4, MATRIX, 3, 2, INT32_MAX, /* lengths */ 2, 0, 1, /* columns */ 0, 1, 1);
    add_values(&file, 1, 3);
    encoding cut = file;
    ADD(&file, 4, VECTOR, 3);
    add_values(&file, 7, 3);
    expect_dense(must_read(&space, put(&space, &file), SHARD_TYPE_AUTO), 3, 2, (double[]){1, 2, 0, 0, 0, 3});
    expect_counting(&space, even_layout(&space, 3), put(&space, &file), 1, 7);
    for (cut.count--; cut.count >= 16; cut.count -= 5) expect_refused(&space, put(&space, &cut), 0, "truncated");
}

TEST_EACH_BACKEND(petsc_vectors_are_read_and_written) {
    const workspace space = workspace_for(env);
    shard_layout *layout = even_layout(&space, 3);
    const char *copy = path_in(&space, "copy.bin");
    encoding file = {0};
    for (int cols = 1; cols <= 2; cols++) {
        ADD(&file, 4, VECTOR, 3);
        add_values(&file, 3 * cols, 3);
        EXPECT_OK(shard_write_vectors(layout, copy, expect_counting(&space, layout, put(&space, &file), cols, 3)));
        expect_file(copy, &file);
    }
}

TEST_CPU(damaged_petsc_files_are_refused) {
    static const struct {
        int integer;
        int64_t value;
        const char *cause;
    } faults[] = {{1, -3, "negative size"},
                  {1, INT64_MAX, "does not fit its header"},
                  {3, INT64_MAX, "does not fit its header"},
                  {5, 9, "row 1, counting from 0"},
                  {5, 1, "4 entries in all"},
                  {9, 2, "entry 2, counting from 0"}};
    const workspace space = workspace_for(env);
    for (size_t i = 0; i < COUNT(faults); i++) {
        encoding file = sparse(8, 1);
        const size_t count = file.count;
        file.count = 8 * (size_t)faults[i].integer;
        ADD(&file, 8, faults[i].value);
        file.count = count;
        expect_refused(&space, put(&space, &file), 0, faults[i].cause);
    }
    encoding file = sparse(4, 1);
    for (file.count--; file.count >= 4; file.count -= 3) expect_refused(&space, put(&space, &file), 0, "truncated");
}
