/* Scratch files, and whole matrices on every rank. All of it is collective, and released when the case ends. */
#ifndef SHARD_TEST_IO_FILES_H
#define SHARD_TEST_IO_FILES_H

#include "test.h"

#include <shard/dist.h>

#define BANNER "%%MatrixMarket matrix "
#define GENERAL BANNER "coordinate real general\n"
#define OCTAVE "# Created by Octave 9.2.0, Mon Mar 03 10:00:00 2025 UTC <me@here>\n# name: b\n# type: "

typedef struct {
    const test_env *env;
    shard_comm *comm;
    int rank, ranks;
    char *folder;
} workspace;

workspace workspace_for(const test_env *env);
workspace workspace_with_threads(const test_env *env, int threads);
const char *path_in(const workspace *space, const char *name);
int files_in(const workspace *space);

/* These return the path. */
const char *put_bytes(const workspace *space, const char *name, const void *bytes, size_t count);
const char *put_text(const workspace *space, const char *name, const char *text);
const char *put_zipped(const workspace *space, const char *name, const char *text);

/* The file's bytes and then a zero; `count` may be NULL. */
char *file_bytes(const char *path, size_t *count);

shard_dist_matrix *kept_matrix(shard_dist_matrix *a);
shard_dist_matrix *must_read(const workspace *space, const char *path, shard_type type);
shard_layout *even_layout(const workspace *space, int64_t rows);

/* The rank's rows of an f64 or c64 matrix. */
typedef struct {
    shard_dist_matrix_info info;
    int parts;
    int64_t *offsets, *columns;
    double *values;
} own_rows;

own_rows rows_of(const shard_dist_matrix *a);

/* The rank's rows have the bits of `whole`, which is dense and row-major with `parts` doubles an element. The sign of
 * a zero does not count. */
void expect_dense(const shard_dist_matrix *a, int64_t rows, int64_t cols, const double *whole);

/* Reading fails with a message that names the file, the line unless it is 0, and `cause`. */
void expect_refused(const workspace *space, const char *path, int64_t line, const char *cause);

#endif
