/* Files written by other programs, against the values that the folder's index.tsv lists for them. */
#include "files.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PATH,
    REPOSITORY,
    SOURCE_PATH,
    CLASS,
    VERDICT,
    BANNER_WORDS,
    ROWS,
    COLS,
    ENTRIES,
    NONZEROS,
    FROBENIUS,
    SUM_RE,
    SUM_IM,
    SUM_ABS,
    FIELDS
};

static void expect_near(const char *name, double got, const char *listed, double scale) {
    const double want = strtod(listed, NULL);
    if (isfinite(want)) EXPECT_NEAR(name, got, want, 1e-12 * scale);
    else EXPECT(name, !isfinite(got));
}

static void expect_listed_values(const shard_dist_matrix *a, char *const *field) {
    const own_rows rows = rows_of(a);
    double sums[4] = {0}; /* nonzeros, squares, and both parts of the sum of A x */
    for (int64_t k = 0; k < rows.info.local_entries; k++) {
        const double re = rows.values[k * rows.parts], im = rows.parts == 2 ? rows.values[2 * k + 1] : 0;
        const double x = 1 + (double)(rows.columns[k] % 7) / 7;
        sums[0] += re != 0 || im != 0;
        sums[1] += re * re + im * im;
        sums[2] += re * x;
        sums[3] += im * x;
    }
    MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ("nonzeros", sums[0], strtoll(field[NONZEROS], NULL, 10));
    EXPECT_EQ("rows", rows.info.rows, strtoll(field[ROWS], NULL, 10));
    EXPECT_EQ("cols", rows.info.cols, strtoll(field[COLS], NULL, 10));
    EXPECT_EQ("entries", rows.info.entries, strtoll(field[ENTRIES], NULL, 10));
    expect_near("Frobenius norm", sqrt(sums[1]), field[FROBENIUS], sqrt(sums[1]));
    expect_near("real sum", sums[2], field[SUM_RE], strtod(field[SUM_ABS], NULL));
    if (rows.parts == 2) expect_near("imaginary sum", sums[3], field[SUM_IM], strtod(field[SUM_ABS], NULL));
}

/* The message is the one that a single rank gives, and has the file and a line. */
static void expect_one_message(shard_comm *alone, const char *path) {
    char message[1024];
    snprintf(message, sizeof message, "%s", shard_last_error());
    EXPECT(message, strncmp(message, path, strlen(path)) == 0 && strstr(message, ": line "));
    shard_dist_matrix *a = NULL;
    EXPECT_ERROR(shard_read_matrix(alone, path, SHARD_TYPE_AUTO, &a), SHARD_ERR_INPUT, message);
}

static void check_row(const workspace *space, shard_comm *alone, char *const *field) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", test_matrix_folder(), field[PATH]);
    test_describe("%s", field[PATH]);
    const bool rhs = strcmp(field[CLASS], "rhs") == 0;
    const bool must_read_it =
        strcmp(field[VERDICT], "accept") == 0 || rhs || strcmp(field[BANNER_WORDS], "petsc-binary") == 0;
    shard_input *input = NULL;
    shard_dist_matrix *a = NULL;
    shard_status status = shard_input_open(space->comm, path, rhs ? SHARD_INPUT_VECTORS : SHARD_INPUT_MATRIX, &input);
    if (status == SHARD_OK) status = shard_input_read_matrix(input, space->comm, SHARD_TYPE_AUTO, &a);
    if (must_read_it) EXPECT_OK(status);
    if (strcmp(field[VERDICT], "refuse") == 0) EXPECT_STATUS("status", status, SHARD_ERR_INPUT);
    if (status != SHARD_OK) expect_one_message(alone, path);
    else if (strcmp(field[ROWS], "-") != 0) expect_listed_values(a, field);
    shard_dist_matrix_destroy(a);
    shard_input_close(input);
}

TEST_CPU(public_files_are_read_or_refused_as_listed) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/index.tsv", test_matrix_folder());
    const workspace space = workspace_for(env);
    shard_comm *alone = NULL;
    MUST(shard_comm_create(env->context, MPI_COMM_SELF, NULL, &alone));
    char *rest = file_bytes(path, NULL);
    int checked = 0;
    strsep(&rest, "\n");
    for (char *line = NULL; (line = strsep(&rest, "\n")) && *line; checked++) {
        char *field[FIELDS];
        for (int i = 0; i < FIELDS; i++) field[i] = strsep(&line, "\t");
        const size_t mark = test_mark();
        if (EXPECT("a whole row", field[FIELDS - 1])) check_row(&space, alone, field);
        test_release(mark);
    }
    EXPECT("the index lists files", checked > 0);
    shard_comm_destroy(alone);
}
