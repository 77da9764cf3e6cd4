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
    {"pairs", "(2,1)\n(0,0)\n(0,-3)\n", 1, {{{2, 1}, {0}, {0, -3}}}},
    {"pairs with blanks", " (  2.0   ,  1.0  )\n (0, 0)\n ( 0.0,-0.3D1)\n", 1, {{{2, 1}, {0}, {0, -3}}}},
    {"exponents without a letter", "0.5-100\n0.5+100\n0.5-100\n", 1, {{{0.5e-100}, {0.5e100}, {0.5e-100}}}},
    {"an imaginary part of three digits", "0.5-100j\n0.5+100i\n0.5-100\n", 1, {{{0.5, -100}, {0.5, 100}, {0.5e-100}}}},
    {"Octave's matrix",
     OCTAVE "matrix\n# rows: 3\n# columns: 2\n 7 4\n 8 5\n 9 6\n\n\n",
     2,
     {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"Octave's global single matrix",
     OCTAVE "global float matrix\n# rows: 3\n# columns: 1\n 1.5\n 0\n -3\n",
     1,
     {{{1.5}, {0}, {-3}}}},
    {"Octave's complex matrix",
     OCTAVE "complex matrix\n# rows: 3\n# columns: 1\n (2,1)\n (0,0)\n (0,-3)\n",
     1,
     {{{2, 1}, {0}, {0, -3}}}},
    {"Octave's sparse matrix",
     OCTAVE "sparse matrix\n# nnz: 3\n# rows: 3\n# columns: 1\n1 1 1.5\n2 1 0\n3 1 -3\n",
     1,
     {{{1.5}, {0}, {-3}}}},
    {"Octave's sparse complex matrix",
     OCTAVE "sparse complex matrix\n# nnz: 2\n# rows: 3\n# columns: 1\n1 1 (2,1)\n3 1 (0,-3)\n",
     1,
     {{{2, 1}, {0}, {0, -3}}}},
    {"Octave's sparse truths",
     OCTAVE "sparse bool matrix\n# nnz: 1\n# rows: 3\n# columns: 1\n2 1 1\n",
     1,
     {{{0}, {1}, {0}}}},
    {"Octave's integers",
     OCTAVE "uint8 matrix\n# ndims: 2\n 3 2\n  7\n  8\n  9\n  4\n  5\n  6\n",
     2,
     {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"Octave's without a signature",
     "# name: b\r\n# type: sparse matrix\r\n# nnz: 2\r\n# rows: 3\r\n# columns: 1\r\n1 1 1.5\r\n3 1 -3",
     1,
     {{{1.5}, {0}, {-3}}}},
    {"comments that are not Octave's", "# name: wind\n# type: load\n1.5\n0\n-3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"R's table", "\"x\"\n\"1\" 1.5\n\"2\" 0\n\"3\" -3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"R's table without quotes", "x\n1 1.5\n2 0\n3 -3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"R's table of some rows", "V1 V2\n11 7 4\n12 8 5\n13 9 6\n", 2, {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"R's table without a heading", "\"1\" 2+1i\n\"2\" 0+0i\n\"3\" 0-3i\n", 1, {{{2, 1}, {0}, {0, -3}}}},
    {"R's table with an empty heading", "\"\" \"x\"\n\"1\" 1.5\n\"2\" 0\n\"3\" -3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"R's table with names and a title",
     "Run 7\n\"x\"\n\"left #1\" 1.5\n\"mid\" 0\n\"right, top\" -3\n",
     1,
     {{{1.5}, {0}, {-3}}}},
    {"R's table with bare names", "x\nmini 1.5\nmidi 0\nmaxi -3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"R's printed matrix",
     "     [,1] [,2]\n[1,]    7    4\n[2,]    8    5\n[3,]    9    6\n",
     2,
     {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"R's CSV", "\"\",\"V1\",\"V2\"\r\n\"1\",7,4\r\n\"2\",8,5\r\n\"3\",9,6\r\n", 2, {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"R's CSV with semicolons",
     "\"\";\"V1\";\"V2\"\n\"1\";7;4\n\"2\";8;5\n\"3\";9;6\n",
     2,
     {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"pandas' CSV", ",0\n0,1.5\n1,0.0\n2,-3.0\n", 1, {{{1.5}, {0}, {-3}}}},
    {"pandas' CSV with names", ",wind load,b\nu,7,4\nv,8,5\nw,9,6\n", 2, {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"a CSV all in quotes", "\"\",\"0\"\n\"0\",\"1.5\"\n\"1\",\"0\"\n\"2\",\"-3\"\n", 1, {{{1.5}, {0}, {-3}}}},
    {"a CSV from a spreadsheet", "Loads,,\n,,\n,b,\n0,1.5,\n,,\n1,0,\n2,-3,\n,,\n", 1, {{{1.5}, {0}, {-3}}}},
    {"pandas' complex CSV", ",b\n0,(2+1j)\n1,0j\n2,-3j\n", 1, {{{2, 1}, {0}, {0, -3}}}},
    {"pandas' tabs", "\t0\t1\n0\t7\t4\n1\t8\t5\n2\t9\t6\n", 2, {{{7}, {8}, {9}}, {{4}, {5}, {6}}}},
    {"pandas' tabs with a name of two words", "\twind load\n0\t1.5\n1\t0\n2\t-3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"a column headed as an index", "Node, load\n1, 1.5\n2, 0\n3, -3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"the same in a comment", "# index b\n0.000e+00 1.500e+00\n1.000e+00 0\n2.000e+00 -3\n", 1, {{{1.5}, {0}, {-3}}}},
    {"a title of one word over two columns", "loads\n0.5 4\n8 5\n9 6\n", 2, {{{0.5}, {8}, {9}}, {{4}, {5}, {6}}}},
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
    if (cols == 1) return;
    double host[12][2];
    memset(host, TEST_POISON, bytes);
    const shard_dense on_host = shard_dense_matrix(SHARD_C64, order, rows.local_rows, cols, ld, host);
    EXPECT_OK(shard_read_vectors(layout, path_in(space, "b"), on_host));
    EXPECT_BYTES("vectors on the host", host, want, bytes);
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
    {"1\n(2,1)\n3\n", "line 2: the value '(2,1)' is complex"},
    {"   (1,1)   2\n   (2,1)   4\n   (3,1)   6\n", "line 1: the line has a position in brackets"},
    {"  (0, 0)\t2\n  (1, 0)\t4\n  (2, 0)\t6\n", "line 1: the line has a position in brackets"},
    {",k,b\n0,0,2\n1,1,4\n2,2,6\n", "line 2: after the rows' names comes a column that looks like another index"},
    {"\"node\" \"b\"\n\"1\" 30 2\n\"2\" 10 4\n\"3\" 20 6\n", "line 2: after the rows' names comes a column"},
    {",b\n0,\n1,2\n2,3\n", "line 2: the value is missing"},
    {",b\n0,1\n1,#DIV/0!\n2,3\n", "line 3: the value '#DIV/0!' is not a number"},
    {"\"a\",\"b\"\n\"1\",\"2\"\n\"3\",\"4\"\n\"5\",\"6\"\n", "no numbers but in quotes"},
    {"node load\n3 6\n1 2\n2 4\n", "line 2: the first column is headed as an index, but does not count up"},
    {"\"x\"\n\"1\" NA\n\"2\" 2\n\"3\" 3\n", "line 2: the value 'NA' stands for a missing one"},
    {",b\n0,1\n1,\n2,3\n", "line 3: a value is missing"},
    {",b\n0,1\n1,2,5\n2,3\n",
     "line 3: a list without a banner needs as many numbers on each line, but this has 2 after"},
    {"\"\";\"x\"\n\"1\";1,5\n\"2\";2\n\"3\";3\n", "line 2: the value '1,5' has a decimal comma"},
    {"x\n1,5\n2,5\n3,5\n", "line 2: the value '1,5' has a decimal comma"},
    {",5\n1,5\n2,5\n", "line 1: the value ',5' has a decimal comma"},
    {OCTAVE "diagonal matrix\n# rows: 3\n# columns: 3\n1\n2\n3\n",
     "line 3: the Octave variable's type is 'diagonal matrix'"},
    {OCTAVE "double_range\n# base, limit, increment\n1 3 1\n", "line 3: the Octave variable's type is 'double_range'"},
    {OCTAVE "matrix\n# ndims: 3\n 1 1 3\n 1\n 2\n 3\n", "line 5: the Octave array has 3 dimensions"},
    {OCTAVE "matrix\n 1\n 2\n 3\n", "line 3: the Octave variable does not declare its rows"},
    {OCTAVE "matrix\n# rows: 3\n# columns: 1\n 1\n 2\n",
     "line 7: the file ends after 2 of the 3 entries that the header declares"},
    {OCTAVE "matrix\n# rows: 3\n# columns: 1\n 1\n 2\n 3\n 4\n", "line 9: there are more entries than the 3"},
    {OCTAVE "matrix\n# rows: 3\n# columns: 1\n 1\n 2\n 3\n\n# name: c\n# type: scalar\n4\n",
     "line 10: a second Octave variable"},
    {OCTAVE "scalar\n1\n\n# name: c\n# type: scalar\n2\n# name: d\n# type: scalar\n3\n", "it has 1 rows"},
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
