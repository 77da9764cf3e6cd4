/* Small files as people write them: those that are read, and those that are refused with their line and cause. */
#include "files.h"

#include <math.h>
#include <string.h>

#define SYMMETRIC BANNER "coordinate real symmetric\n"

static const double clean[] = {1.5, 0, -2, 0, 300, 0.25};

static const struct {
    const char *name, *text;
} spellings[] = {
    {"clean", GENERAL "2 3 4\n1 1 1.5\n1 3 -2\n2 2 300\n2 3 0.25\n"},
    {"CRLF", BANNER "coordinate real general\r\n2 3 4\r\n1 1 1.5\r\n1 3 -2\r\n2 2 300\r\n2 3 0.25\r\n"},
    {"a UTF-8 BOM", "\xef\xbb\xbf" GENERAL "2 3 4\n1 1 1.5\n1 3 -2\n2 2 300\n2 3 0.25\n"},
    {"tabs and spaces",
     " %%MatrixMarket\tmatrix  coordinate real general \n 2\t3  4 \n\t1 1\t1.5\t\n  1  3  -2\n2 2 300 \n2 3 .25\n"},
    {"letter case", "%%matrixmarket MATRIX Coordinate REAL General\n2 3 4\n1 1 1.5\n1 3 -2\n2 2 3E2\n2 3 0.25\n"},
    {"blank lines and comments",
     "\n% above\n" GENERAL "\n%\n2 3 4 % sizes\n% 9 9 9\n1 1 1.5 %a\n \n1 3 -2\n# b\n2 2 300\n2 3 0.25\n\n% end"},
    {"a title", "2024 results, run 7\n\n" GENERAL "2 3 4\n1 1 1.5\n1 3 -2\n2 2 300\n2 3 0.25\n"},
    {"no final newline", GENERAL "2 3 4\n1 1 1.5\n1 3 -2\n2 2 300\n2 3 0.25"},
    {"leading plus signs", GENERAL "+2 +3 +4\n+1 +1 +1.5\n1 3 -2.\n2 2 +3e+002\n002 3 +.25\n"},
    {"D exponents", GENERAL "2 3 4\n1 1 1.5D0\n1 3 -0.2d+01\n2 2 3D2\n2 3 25.0D-2"},
    {"Q exponents", GENERAL "2 3 4\n1 1 1.5Q0\n1 3 -0.2q+01\n2 2 3Q2\n2 3 0.25\n"},
    {"indices and sizes as reals",
     GENERAL "2.0 3.0000000e+00 4.\n1.0000000e+00 0.1D1 1.5\n1.0 3. -2\n2e0 20e-1 300\n2 3.000 0.25\n"},
    {"Octave's sparse matrix", OCTAVE "sparse matrix\n# nnz: 4\n# rows: 2\n# columns: 3\n"
                                      "1 1 1.5\n2 2 300\n1 3 -2\n2 3 0.25\n\n\n"},
    {"Octave's full matrix", OCTAVE "matrix\n# rows: 2\n# columns: 3\n 1.5 0 -2\n 0 300 0.25\n\n\n"},
    {"one percent sign", "%MatrixMarket matrix coordinate double general\n2 3 4\n1 1 1.5\n1 3 -2\n2 2 300\n2 3 0.25\n"},
    {"any order, with duplicates", GENERAL "2 3 6\n2 3 0.25\n2 2 100\n1 3 -2\n1 1 1.5\n2 2 200\n2 1 0\n"},
    {"a value below the range", GENERAL "2 3 5\n1 1 1.5\n1 2 1e-400\n1 3 -2\n2 2 300\n2 3 0.25\n"},
    {"an array", BANNER "array real general\n2 3\n1.5\n0\n0\n300\n-2\n0.25\n"},
};

TEST_CPU(every_spelling_gives_the_same_matrix) {
    const workspace space = workspace_for(env);
    for (size_t i = 0; i < COUNT(spellings); i++) {
        test_describe("%s", spellings[i].name);
        expect_dense(must_read(&space, put_text(&space, "a.mtx", spellings[i].text), SHARD_F64), 2, 3, clean);
        expect_dense(must_read(&space, put_zipped(&space, "a.mtx", spellings[i].text), SHARD_F64), 2, 3, clean);
    }
}

static const struct {
    const char *text;
    int64_t entries;
    double whole[18];
} banners[] = {
    {SYMMETRIC "3 3 3\n1 1 4\n3 1 5\n3 2 6\n", 5, {4, 0, 5, 0, 0, 6, 5, 6, 0}},
    {SYMMETRIC "3 3 3\n1 1 4\n1 3 5\n2 3 6\n", 5, {4, 0, 5, 0, 0, 6, 5, 6, 0}},
    {BANNER "coordinate integer skew-symmetric\n3 3 3\n2 2 0\n3 1 5\n3 2 -6\n", 5, {0, 0, -5, 0, 0, 6, 5, -6, 0}},
    {BANNER "coordinate pattern general\n3 3 2\n1 2\n3 3\n", 2, {0, 1, 0, 0, 0, 0, 0, 0, 1}},
    {BANNER "coordinate pattern general\n3 3 2\n1 2 7\n3 3\n", 2, {0, 1, 0, 0, 0, 0, 0, 0, 1}},
    {BANNER "coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n", 3, {0, 1, 0, 1, 0, 0, 0, 0, 1}},
    {BANNER "coordinate complex symmetric\n3 3 2\n1 1 4 1\n2 1 5 6\n", 3, {4, 1, 5, 6, 0, 0, 5, 6}},
    {BANNER "coordinate complex hermitian\n3 3 2\n1 1 4 0\n2 1 5 6\n", 3, {4, 0, 5, -6, 0, 0, 5, 6}},
    {BANNER "coordinate complex skew-symmetric\n3 3 1\n2 1 5 6\n", 2, {0, 0, -5, -6, 0, 0, 5, 6}},
    {BANNER "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n", 9, {1, 2, 3, 2, 4, 5, 3, 5, 6}},
    {BANNER "array integer skew-symmetric\n3 3\n1\n2\n3\n", 9, {0, -1, -2, 1, 0, -3, 2, 3, 0}},
    {BANNER "array complex hermitian\n3 3\n1 0\n2 1\n3 2\n4 0\n5 3\n6 0\n",
     9,
     {1, 0, 2, -1, 3, -2, 2, 1, 4, 0, 5, -3, 3, 2, 5, 3, 6, 0}},
    {GENERAL "3 3 3\n1 1 -Inf\n1 2 NaN\n1 3 5e-324\n", 3, {-INFINITY, NAN, 5e-324}},
    {GENERAL "3 3 4\n1 1 0.1234567-100\n1 2 -0.25+101\r\n1 3 1.0-400\n2 1 1.-300",
     4,
     {0.1234567e-100, -0.25e101, 0, 1e-300}},
    {BANNER "coordinate complex general\n3 3 3\n1 1 (4,-1)\n1 2 (  5.0    , 0.5-100 )\n1 3 0.5+100 0.5-100\n",
     3,
     {4, -1, 5, 0.5e-100, 0.5e100, 0.5e-100}},
    {GENERAL "3 3 0\n", 0, {0}},
};

TEST_EACH_BACKEND(every_field_and_symmetry_is_expanded) {
    const workspace space = workspace_for(env);
    for (size_t i = 0; i < COUNT(banners); i++) {
        test_describe("%s", banners[i].text);
        const shard_dist_matrix *a = must_read(&space, put_text(&space, "a.mtx", banners[i].text), SHARD_TYPE_AUTO);
        expect_dense(a, 3, 3, banners[i].whole);
        EXPECT_EQ("entries", rows_of(a).info.entries, banners[i].entries);
    }
}

static const struct {
    const char *text;
    int64_t line;
    const char *cause;
} faults[] = {
    {"", 1, "is empty"},
    {"2 2 1\n1 1 1\n", 1, "no Matrix Market banner"},
    {BANNER "coordinate real\n1 1 0\n", 1, "lacks its symmetry"},
    {"title\n" BANNER "sparse real general\n1 1 0\n", 2, "format is 'sparse'"},
    {BANNER "coordinate real general symmetric\n1 1 0\n", 1, "a word too many"},
    {BANNER "array pattern general\n1 1\n", 1, "cannot be a pattern"},
    {BANNER "coordinate real general\r1 1 1\r1 1 1\r", 1, "bare CR"},
    {GENERAL "% nothing\n", 3, "ends before its size line"},
    {GENERAL "2 2\n", 2, "has 2 numbers"},
    {GENERAL "2 -2 1\n", 2, "is negative"},
    {GENERAL "99999999999999999999 2 1\n", 2, "too large"},
    {SYMMETRIC "2 3 0\n", 2, "not square"},
    {GENERAL "2 2 3\n1 1 1\n\n1 2 1,5\n2 2 x\n", 5, "decimal comma"},
    {GENERAL "2 2 1\n1,1,1.5\n", 3, "separate numbers by spaces"},
    {GENERAL "2 2 1\n1 1 1,234.5\n", 3, "do not group"},
    {GENERAL "2 2 1\n1 1 1 234.5\n", 3, "'234.5' follows"},
    {GENERAL "2 2 2\n1 1 1\n1 0 1\n", 4, "0-based"},
    {GENERAL "2 2 2\n1 1 1\n3 1 1\n", 4, "row index 3 is beyond"},
    {GENERAL "2 2 1\n1.5 1 1\n", 3, "not a whole number"},
    {GENERAL "2 2 1\n1 1\n", 3, "value is missing"},
    {GENERAL "2 2 1\n1 1 1e999\n", 3, "out of the range"},
    {GENERAL "2 2 1\n1 1 +-1\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 1.0-30\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 1.0-030\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 1-300\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 1.0-300.5\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 1.0e1-300\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 1.0+400\n", 3, "out of the range"},
    {GENERAL "2 2 1\n1 1 (2,1)\n", 3, "'(2,1)' is complex"},
    {GENERAL "2 2 1\n1 1 2+1j\n", 3, "'2+1j' is complex"},
    {GENERAL "2 2 1\n1.5e+00 1 1\n", 3, "not a whole number"},
    {GENERAL "2 2 1\n0.0e+00 1 1\n", 3, "0-based"},
    {GENERAL "2 2 1\n-1.0 1 1\n", 3, "is negative"},
    {GENERAL "2 2 1\n1 3.0e+00 1\n", 3, "column index 3 is beyond"},
    {GENERAL "2 2000000 1\n1 1.23457e+06 1\n", 3, "'1.23457e+06' may have been rounded"},
    {GENERAL "2 2 1\n1 1 1.#INF\n", 3, "'1.#INF' is not a number"},
    {GENERAL "2 2 1\n1 1 15%\n", 3, "'15%' is not a number"},
    {GENERAL "2 2 1\n1 1 \xe2\x88\x92"
             "5\n",
     3, "typographic minus"},
    {GENERAL "2 2 1\n1 1 1e\n", 3, "not a number"},
    {GENERAL "2 2 1\n1 1 \x1b[2J\xe2\n", 3, "'\\x1b[2J\\xe2'"},
    {BANNER "coordinate complex general\n2 2 1\n1 1 1\n", 3, "imaginary part is missing"},
    {GENERAL "2 2 3\n1 1 1\n2 2 1\n", 4, "ends after 2 of the 3"},
    {GENERAL "2 2 2\n1 1 1\n2 2 1\n% more\n1 2 1\n2 1 x\n", 6, "more entries than the 2"},
    {SYMMETRIC "3 3 5\n1 1 1\n2 1 1\n3 1 1\n3 3 1\n1 2 1\n", 7, "both triangles are stored (line 4"},
    {BANNER "coordinate real skew-symmetric\n2 2 1\n1 1 3\n", 3, "nonzero diagonal"},
    {GENERAL "9 9 3000000000\n1 1 1\n", 2, "more than the file can hold"},
    {BANNER "array real general\n4000000000 4000000000\n1\n", 2, "more values than any file"},
    {"Title   Key\n 4 1 1 1 0\nRUA      1 1 1 0\n(16I5) (16I5) (5E16.8)\n 1 2\n 1\n 1.0\n", 1, "Harwell-Boeing"},
    {"\xff\xfe%", 1, "UTF-16"},
    {"BZh91AY", 1, "bzip2"},
    {"Octave-1-L", 1, "save -text"},
    {"\x93NUMPY\1", 1, "NumPy array"},
    {"\x89HDF\r\n", 1, "HDF5"},
};

TEST_CPU(a_fault_is_named_with_its_line) {
    const workspace space = workspace_for(env);
    for (size_t i = 0; i < COUNT(faults); i++) {
        test_describe("%s", faults[i].text);
        expect_refused(&space, put_text(&space, "a.mtx", faults[i].text), faults[i].line, faults[i].cause);
        expect_refused(&space, put_zipped(&space, "a.gz", faults[i].text), faults[i].line, faults[i].cause);
    }
}

TEST_CPU(other_kinds_of_file_are_named) {
    const workspace space = workspace_for(env);
    char archive[1024] = "matrix/matrix.mtx";
    memcpy(archive + 257, "ustar", sizeof "ustar");
    memcpy(archive + 512, GENERAL "1 1 0\n", sizeof GENERAL "1 1 0\n");
    expect_refused(&space, put_bytes(&space, "a.tar", archive, sizeof archive), 1, "tar archive");
    expect_refused(&space, put_bytes(&space, "a.mtx", "%\0%\0M\0a\0", 8), 1, "UTF-16");
    expect_refused(&space, put_bytes(&space, "a.mtx", "\0\0\0\7", 4), 1, "binary data");
    expect_refused(&space, path_in(&space, "absent.mtx"), 0, "No such file");
    expect_refused(&space, space.folder, 0, "is a folder");
}

TEST_CPU(a_header_beyond_memory_is_refused) {
    const workspace space = workspace_for(env);
    const char *path = put_text(&space, "a.mtx", GENERAL "900000000000000 900000000000000 1\n1 1 1\n");
    shard_dist_matrix *a = NULL;
    EXPECT_ERROR(shard_read_matrix(space.comm, path, SHARD_F64, &a), SHARD_ERR_MEMORY, "line 2: 900000000000000 rows");
    EXPECT_ERROR(shard_problem_create(space.comm, "poisson27:90000", SHARD_F64, &a), SHARD_ERR_MEMORY, "GB of memory");
}

TEST_EACH_BACKEND(columns_beyond_32_bits_are_kept) {
    const workspace space = workspace_for(env);
    const char *path = put_text(&space, "a.mtx", GENERAL "1 5000000000 3\n1 4999999999 1\n1 7 2\n1 4999999999 4\n");
    const own_rows rows = rows_of(must_read(&space, path, SHARD_F64));
    if (!EXPECT_EQ("entries", rows.info.entries, 2) || rows.info.local_rows == 0) return;
    EXPECT_BYTES("columns", rows.columns, ((int64_t[]){6, 4999999998}), 2 * sizeof(int64_t));
    EXPECT_BYTES("values", rows.values, ((double[]){2, 5}), 2 * sizeof(double));
}

TEST_CPU(indices_that_r_shortens_are_exact) {
    const workspace space = workspace_for(env);
    const char *path = put_text(&space, "a.mtx", GENERAL "1 2e+07 2\n1 1e+05 1\n1 1.2e+07 2\n");
    const own_rows rows = rows_of(must_read(&space, path, SHARD_F64));
    if (!EXPECT_EQ("entries", rows.info.entries, 2) || rows.info.local_rows == 0) return;
    EXPECT_BYTES("columns", rows.columns, ((int64_t[]){99999, 11999999}), 2 * sizeof(int64_t));
}
