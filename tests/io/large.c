/* Files of several rounds of blocks. */
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 150, LINES = 30000, LINE_BYTES = 400, MEBIBYTE = 1 << 20 };

typedef struct {
    char *text, *late_line; /* the entry on line LINES - 10 */
    double *whole;
} generated;

/* Duplicates of very different sizes, so that any other order of summing gives other bits. Comments make the file
 * long, without making it slow to read. */
static generated generate(bool symmetric) {
    generated file = {.text = test_alloc(LINES + 2, LINE_BYTES), .whole = test_alloc(SIZE * SIZE, sizeof(double))};
    test_random random = {7};
    char *at = file.text + sprintf(file.text, "%scoordinate real %s\n%d %d %d\n", BANNER,
                                   symmetric ? "symmetric" : "general", SIZE, SIZE, LINES);
    for (int line = 3; line < LINES + 3; line++) {
        const int64_t row = test_random_below(&random, SIZE),
                      col = test_random_below(&random, symmetric ? row + 1 : 20);
        const double value = ldexp(test_random_between(&random, -1, 1), (int)test_random_below(&random, 40));
        if (line == LINES - 10) file.late_line = at;
        at += sprintf(at, "%3" PRId64 " %3" PRId64 " %.17g %%%*s\n", row + 1, col + 1, value, 280 + line % 50, "");
        file.whole[row * SIZE + col] += value;
        if (symmetric && row != col) file.whole[col * SIZE + row] += value;
    }
    return file;
}

TEST_CPU(duplicates_are_summed_in_file_order) {
    const workspace space = workspace_for(env);
    for (int symmetric = 0; symmetric < 2; symmetric++) {
        const generated file = generate(symmetric);
        expect_dense(must_read(&space, put_text(&space, "a.mtx", file.text), SHARD_F64), SIZE, SIZE, file.whole);
        expect_dense(must_read(&space, put_zipped(&space, "a.gz", file.text), SHARD_F64), SIZE, SIZE, file.whole);
    }
}

TEST_CPU(a_late_fault_has_its_line) {
    const workspace space = workspace_for(env);
    const generated file = generate(true);
    const char upper[] = "  1   2";
    memcpy(file.late_line, upper, sizeof upper - 1);
    expect_refused(&space, put_text(&space, "a.mtx", file.text), LINES - 10, "both triangles");
    file.late_line[2] = '0';
    expect_refused(&space, put_zipped(&space, "a.gz", file.text), LINES - 10, "0-based");
}

TEST_CPU(damaged_gzip_data_is_refused) {
    const workspace space = workspace_for(env);
    size_t count = 0;
    char *bytes = file_bytes(put_zipped(&space, "a.gz", generate(false).text), &count);
    expect_refused(&space, put_bytes(&space, "b.gz", bytes, count / 2), 0, "gzip data is truncated");
    expect_refused(&space, put_bytes(&space, "b.gz", bytes, count - 4), LINES + 3, "gzip data is truncated");
    expect_refused(&space, put_bytes(&space, "b.gz", bytes, 12), 1, "gzip data is truncated");
    bytes[count - 6] ^= 1;
    expect_refused(&space, put_bytes(&space, "b.gz", bytes, count), 0, "gzip data is corrupt");
}

TEST_CPU(a_file_that_shrinks_is_refused) {
    const workspace space = workspace_for(env);
    shard_input *input = NULL;
    shard_dist_matrix *a = NULL;
    MUST(shard_input_open(space.comm, put_text(&space, "a.mtx", generate(false).text), SHARD_INPUT_MATRIX, &input));
    put_text(&space, "a.mtx", GENERAL);
    EXPECT_ERROR(shard_input_read_matrix(input, space.comm, SHARD_F64, &a), SHARD_ERR_INPUT, "shrank");
    shard_input_close(input);
}

TEST_CPU(a_line_may_be_a_mebibyte_long) {
    const workspace space = workspace_for(env);
    char *text = test_alloc(5, MEBIBYTE);
    const int lengths[] = {MEBIBYTE, MEBIBYTE + 1, 4 * MEBIBYTE};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        sprintf(text, "%s1 2 2\n1 1 3\n%*s\n", GENERAL, lengths[i] - 1, "1 2 4");
        for (int zipped = 0; zipped < 2; zipped++) {
            const char *path = (zipped ? put_zipped : put_text)(&space, "a", text);
            if (i == 0) expect_dense(must_read(&space, path, SHARD_F64), 1, 2, (double[]){3, 4});
            else expect_refused(&space, path, 4, "longer than the limit");
        }
    }
}

TEST_CPU(rows_are_split_to_balance_entries) {
    enum { ROWS = 40000, LONG_ROWS = 400, LENGTH = 300, ENTRIES = LONG_ROWS * LENGTH };
    const workspace space = workspace_for(env);
    char *text = test_alloc(ENTRIES + 10, 16);
    char *at = text + sprintf(text, "%scoordinate pattern general\n%d %d %d\n", BANNER, ROWS, ROWS, ENTRIES);
    for (int k = 0; k < ENTRIES; k++) at += sprintf(at, "%d %d\n", k % LONG_ROWS + 1, LENGTH - k / LONG_ROWS);
    const own_rows own = rows_of(must_read(&space, put_text(&space, "a.mtx", text), SHARD_F64));
    const double share = (double)(ROWS + ENTRIES) / space.ranks;
    EXPECT_NEAR("rows and entries", (double)(own.info.local_rows + own.info.local_entries), share, 0.1 * share);
    for (int64_t k = 0; k < own.info.local_entries; k++)
        if (!EXPECT_EQ("a sorted column", own.columns[k], k % LENGTH)) break;
}

TEST_CPU(a_long_matrix_is_split_between_nodes) {
    const workspace space = workspace_for(env);
    const char *path = put_text(&space, "a.mtx", GENERAL "100002 100002 2\n1 1 1\n100002 3 1\n");
    const own_rows own = rows_of(must_read(&space, path, SHARD_F64));
    EXPECT_EQ("rows of a part of a node", own.info.local_rows % 6, 0);
    EXPECT_NEAR("rows", (double)own.info.local_rows, 100002.0 / space.ranks, 12);
}
