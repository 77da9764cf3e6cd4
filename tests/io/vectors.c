/* Right-hand sides in every form. */
#include "files.h"

#include <string.h>

static const struct {
    const char *name, *text;
    int64_t cols;
    double columns[2][3][2];
} forms[] = {
    {"an array", BANNER "array real general\n3 1\n1\n0\n-3\n", 1, {{{1}, {0}, {-3}}}},
    {"coordinates", GENERAL "3 1 3\n3 1 -1\n1 1 1\n3 1 -2\n", 1, {{{1}, {0}, {-3}}}},
    {"a vector array", "%%MatrixMarket vector array real general\n3\n1\n0\n-3\n", 1, {{{1}, {0}, {-3}}}},
    {"vector coordinates", "%%MatrixMarket vector coordinate complex general\n3 1\n2 4 5\n", 1, {{{0}, {4, 5}}}},
    {"a length alone", "%%MatrixMarket vector coordinate real general\n3\n1 1\n2 0\n3 -3\n", 1, {{{1}, {0}, {-3}}}},
    {"a list", "1\n0\n-3", 1, {{{1}, {0}, {-3}}}},
    {"a list with a title", "\xef\xbb\xbf# saved\r\nRun 7\r\nload\r\n+1\r\n\r\n0\r\n-.3D1\r\n", 1, {{{1}, {0}, {-3}}}},
    {"a list of two", "1 4\n2\t5\n3 6\n", 2, {{{1}, {2}, {3}}, {{4}, {5}, {6}}}},
    {"a complex list", " (1e+00-2e+00j)\n3i\n-4\n", 1, {{{1, -2}, {0, 3}, {-4}}}},
    {"two complex columns",
     BANNER "array complex general\n3 2\n1 2\n3 4\n5 6\n7 8\n9 0\n1 2\n",
     2,
     {{{1, 2}, {3, 4}, {5, 6}}, {{7, 8}, {9, 0}, {1, 2}}}},
    {"two sparse columns", GENERAL "3 2 2\n2 2 5\n1 1 4\n", 2, {{{4}}, {{0}, {5}}}},
};

/* With a gap after each row or column, which must stay as it is. */
static void check_form(const workspace *space, shard_layout *layout, size_t form, shard_dense_order order) {
    shard_layout_info rows;
    MUST(shard_layout_describe(layout, &rows));
    const int64_t cols = forms[form].cols, ld = 4;
    const size_t bytes = sizeof(double[3][4][2]);
    void *values = test_output(space->env, bytes);
    EXPECT_OK(shard_read_vectors(layout, put_text(space, "b", forms[form].text),
                                 shard_dense_matrix(SHARD_C64, order, rows.local_rows, cols, ld, values)));
    double want[12][2];
    memset(want, TEST_POISON, bytes);
    for (int64_t i = 0; i < rows.local_rows; i++)
        for (int64_t j = 0; j < cols; j++)
            memcpy(want[order == SHARD_ROW_MAJOR ? i * ld + j : i + j * ld], forms[form].columns[j][rows.first + i],
                   sizeof *want);
    EXPECT_BYTES("vectors", test_download(space->env, values, bytes), want, bytes);
}

TEST_EACH_BACKEND(vectors_are_read_in_every_form) {
    const workspace space = workspace_for(env);
    shard_layout *layout = even_layout(&space, 3);
    for (size_t i = 0; i < COUNT(forms); i++) {
        test_describe("%s", forms[i].name);
        check_form(&space, layout, i, SHARD_COLUMN_MAJOR);
        check_form(&space, layout, i, SHARD_ROW_MAJOR);
    }
}

static const struct {
    const char *text, *cause;
} faults[] = {
    {BANNER "array real general\n2 1\n1\n2\n", "line 2: the length is wrong: it has 2 rows, and 3 are needed"},
    {"1\n2\n3\n4\n", "it has 4 rows, and 3 are needed"},
    {"1 2\n3 4\n5 6\n", "it has 2 columns, and not 1"},
    {"1\n2 2\n3\n", "line 2: a list without a banner needs as many numbers on each line"},
    {"1,5\n2\n3\n", "line 1: the value '1,5' has a decimal comma"},
    {"1\ntwo\n3\n", "line 2: the value 'two' is not a number"},
    {"1+2j\n2\n3\n", "complex, and cannot be read as f32"},
    {"1\n1e300\n3\n", "too large for the type f32"},
    {"% nothing\n", "holds no numbers"},
};

TEST_EACH_BACKEND(vectors_that_do_not_fit_are_refused) {
    const workspace space = workspace_for(env);
    shard_layout *layout = even_layout(&space, 3);
    shard_layout_info rows;
    MUST(shard_layout_describe(layout, &rows));
    const shard_dense b = shard_dense_vector(SHARD_F32, rows.local_rows, test_output(env, 3 * sizeof(float)));
    for (size_t i = 0; i < COUNT(faults); i++)
        EXPECT_ERROR(shard_read_vectors(layout, put_text(&space, "b", faults[i].text), b), SHARD_ERR_INPUT,
                     faults[i].cause);
}
