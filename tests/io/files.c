#include "files.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static void must(const char *what, bool held) {
    if (!EXPECT(what, held)) test_abandon();
}

static int visit_files(const char *folder, bool remove_them) {
    DIR *listing = opendir(folder);
    int count = 0;
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        if (remove_them) unlinkat(dirfd(listing), entry->d_name, 0);
        count++;
    }
    if (listing) closedir(listing);
    return count;
}

static void remove_folder(void *folder) {
    MPI_Barrier(MPI_COMM_WORLD);
    visit_files(folder, true);
    rmdir(folder);
}

static void release_context(void *context) { shard_context_destroy(context); }
static void release_comm(void *comm) { shard_comm_destroy(comm); }
static void release_matrix(void *a) { shard_dist_matrix_destroy(a); }
static void release_layout(void *layout) { shard_layout_destroy(layout); }

workspace workspace_for(const test_env *env) {
    workspace space = {.env = env, .folder = test_alloc(PATH_MAX, 1)};
    MPI_Comm_rank(MPI_COMM_WORLD, &space.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &space.ranks);
    const char *scratch = getenv("TMPDIR");
    snprintf(space.folder, PATH_MAX, "%s/shard io XXXXXX", scratch ? scratch : "/tmp");
    if (space.rank == 0) must("a scratch folder", mkdtemp(space.folder));
    MPI_Bcast(space.folder, PATH_MAX, MPI_CHAR, 0, MPI_COMM_WORLD);
    test_defer(remove_folder, space.folder);
    MUST(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &space.comm));
    test_defer(release_comm, space.comm);
    return space;
}

workspace workspace_with_threads(const test_env *env, int threads) {
    test_env *threaded = test_alloc(1, sizeof *threaded);
    *threaded = *env;
    threaded->options.threads = threads;
    MUST(shard_context_create(&threaded->options, &threaded->context));
    test_defer(release_context, threaded->context);
    return workspace_for(threaded);
}

const char *path_in(const workspace *space, const char *name) {
    char *path = test_alloc(PATH_MAX, 1);
    snprintf(path, PATH_MAX, "%s/%s", space->folder, name);
    return path;
}

int files_in(const workspace *space) {
    const int count = visit_files(space->folder, false);
    MPI_Barrier(MPI_COMM_WORLD);
    return count;
}

static const char *put(const workspace *space, const char *name, const char *mode, const void *bytes, size_t count) {
    const char *path = path_in(space, name);
    MPI_Barrier(MPI_COMM_WORLD);
    if (space->rank == 0) {
        gzFile file = gzopen(path, mode);
        must("a scratch file", file && gzfwrite(bytes, 1, count, file) == count && gzclose(file) == Z_OK);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return path;
}

const char *put_bytes(const workspace *space, const char *name, const void *bytes, size_t count) {
    return put(space, name, "wT", bytes, count);
}

const char *put_text(const workspace *space, const char *name, const char *text) {
    return put_bytes(space, name, text, strlen(text));
}

const char *put_zipped(const workspace *space, const char *name, const char *text) {
    return put(space, name, "w1", text, strlen(text));
}

char *file_bytes(const char *path, size_t *count) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        FAIL("%s cannot be opened", path);
        test_abandon();
    }
    must(path, fseek(file, 0, SEEK_END) == 0);
    const long size = ftell(file);
    char *bytes = test_alloc(size + 1, 1);
    must(path, fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, (size_t)size, file) == (size_t)size);
    fclose(file);
    if (count) *count = (size_t)size;
    MPI_Barrier(MPI_COMM_WORLD);
    return bytes;
}

shard_dist_matrix *kept_matrix(shard_dist_matrix *a) {
    test_defer(release_matrix, a);
    return a;
}

shard_dist_matrix *must_read(const workspace *space, const char *path, shard_type type) {
    shard_dist_matrix *a = NULL;
    MUST(shard_read_matrix(space->comm, path, type, &a));
    return kept_matrix(a);
}

shard_layout *even_layout(const workspace *space, int64_t rows) {
    shard_layout *layout = NULL;
    MUST(shard_layout_create_even(space->comm, rows, &layout));
    test_defer(release_layout, layout);
    return layout;
}

own_rows rows_of(const shard_dist_matrix *a) {
    own_rows rows = {0};
    MUST(shard_dist_matrix_describe(a, &rows.info));
    rows.parts = rows.info.type == SHARD_C64 ? 2 : 1;
    rows.offsets = test_alloc(rows.info.local_rows + 1, sizeof *rows.offsets);
    rows.columns = test_alloc(rows.info.local_entries, sizeof *rows.columns);
    rows.values = test_alloc(rows.info.local_entries * rows.parts, sizeof *rows.values);
    MUST(shard_dist_matrix_get_csr(a, rows.offsets, rows.columns, rows.values));
    return rows;
}

void expect_dense(const shard_dist_matrix *a, int64_t rows, int64_t cols, const double *whole) {
    const own_rows own = rows_of(a);
    if (!EXPECT_EQ("rows", own.info.rows, rows) || !EXPECT_EQ("cols", own.info.cols, cols)) return;
    const int64_t width = cols * own.parts;
    double *got = test_alloc(own.info.local_rows * width, sizeof *got);
    for (int64_t i = 0; i < own.info.local_rows; i++)
        for (int64_t k = own.offsets[i] * own.parts; k < own.offsets[i + 1] * own.parts; k++)
            got[i * width + own.columns[k / own.parts] * own.parts + k % own.parts] = own.values[k];
    for (int64_t k = 0; k < own.info.local_rows * width; k++)
        if (!EXPECT_NEAR("an element", got[k], whole[own.info.first_row * width + k], 0)) return;
}

void expect_refused(const workspace *space, const char *path, int64_t line, const char *cause) {
    shard_dist_matrix *a = NULL;
    EXPECT_ERROR(shard_read_matrix(space->comm, path, SHARD_TYPE_AUTO, &a), SHARD_ERR_INPUT, cause);
    char start[PATH_MAX];
    snprintf(start, sizeof start, line ? "%s: line %" PRId64 ": " : "%s: ", path, line);
    if (strncmp(shard_last_error(), start, strlen(start)) != 0)
        FAIL("'%s' should begin '%s'", shard_last_error(), start);
    EXPECT("no matrix", !a);
    shard_dist_matrix_destroy(a);
}
