#include "folder.h"

#include "generated.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

bool bench_is_folder(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

/* NULL for an optional file that is not there. */
static shard_input *open_file(shard_comm *self, const char *folder, const char *stem, shard_input_kind kind,
                              bool optional) {
    char path[PATH_MAX];
    struct stat file;
    shard_input *input = NULL;
    snprintf(path, sizeof path, "%s/%s.petsc", folder, stem);
    if (!optional || stat(path, &file) == 0) bench_must(shard_input_open(self, path, kind, &input));
    return input;
}

static bench_csr read_matrix(shard_comm *self, shard_input *input, int64_t *cols, shard_dist_properties *is) {
    if (!input) return (bench_csr){0};
    shard_dist_matrix *a = NULL;
    shard_dist_matrix_info info;
    bench_must(shard_input_read_matrix(input, self, SHARD_F64, &a));
    bench_must(shard_dist_matrix_describe(a, &info));
    if (is) bench_must(shard_dist_matrix_properties(a, is));
    if (info.entries > INT32_MAX) bench_die("the peers take at most 2^31 entries");
    host_rows rows = fetch_rows(a);
    const bench_csr narrow = {(int32_t)info.rows, bench_alloc(info.rows + 1, sizeof(int32_t)),
                              bench_alloc(info.entries, sizeof(int32_t)), rows.values, NULL};
    for (int64_t i = 0; i <= info.rows; i++) narrow.offsets[i] = (int32_t)rows.offsets[i];
    for (int64_t k = 0; k < info.entries; k++) narrow.columns[k] = (int32_t)rows.columns[k];
    *cols = info.cols;
    rows.values = NULL;
    free_rows(&rows);
    shard_dist_matrix_destroy(a);
    shard_input_close(input);
    return narrow;
}

static shard_dense read_vectors(shard_comm *self, shard_input *input) {
    if (!input) return shard_dense_batch(SHARD_F64, 0, 0, 0, NULL);
    shard_input_info file;
    shard_layout *layout = NULL;
    bench_must(shard_input_describe(input, &file));
    bench_must(shard_layout_create(self, file.rows, &layout));
    const shard_dense vectors = shard_dense_batch(SHARD_F64, file.rows, file.cols, file.rows,
                                                  bench_alloc(file.rows * file.cols, sizeof(double)));
    bench_must(shard_input_read_vectors(input, layout, vectors));
    shard_layout_destroy(layout);
    shard_input_close(input);
    return vectors;
}

bench_folder bench_folder_read(const char *path) {
    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_CPU;
    shard_context *host = NULL;
    shard_comm *self = NULL;
    bench_must(shard_context_create(&options, &host));
    bench_must(shard_comm_create(host, MPI_COMM_SELF, NULL, &self));
    bench_folder folder;
    shard_dist_properties is = {0};
    int64_t cols = 0, nodes = 0;
    folder.a = read_matrix(self, open_file(self, path, "A", SHARD_INPUT_MATRIX, false), &cols, &is);
    folder.gradient = read_matrix(self, open_file(self, path, "G", SHARD_INPUT_MATRIX, true), &nodes, NULL);
    folder.b = read_vectors(self, open_file(self, path, "b", SHARD_INPUT_VECTORS, false));
    folder.coordinates = read_vectors(self, open_file(self, path, "xyz", SHARD_INPUT_VECTORS, true));
    shard_comm_destroy(self);
    shard_context_destroy(host);

    const int64_t rows = folder.a.rows;
    const shard_dense xyz = folder.coordinates;
    if (cols != rows || folder.b.rows != rows) bench_die("%s: A must be square, and b as long as it", path);
    if (nodes > 0 && (folder.gradient.rows != rows || xyz.rows != nodes || xyz.cols != 3))
        bench_die("%s: G must have A's rows, and xyz three coordinates for each of its columns", path);
    if (nodes > 0) folder.kind = KIND_EDGES;
    else if (!is.symmetric) folder.kind = KIND_NONSYMMETRIC;
    else folder.kind = xyz.cols == 3 && 3 * xyz.rows == rows ? KIND_STRUCTURE : KIND_SYMMETRIC;
    return folder;
}

void bench_folder_free(bench_folder *folder) {
    bench_csr_free(&folder->a);
    bench_csr_free(&folder->gradient);
    free(folder->b.values);
    free(folder->coordinates.values);
}

static bench_share share_of(int64_t count, int32_t unit) {
    int rank = 0, ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int32_t first = (int32_t)(count / unit * rank / ranks), end = (int32_t)(count / unit * (rank + 1) / ranks);
    return (bench_share){unit * first, unit * (end - first)};
}

bench_share bench_folder_rows(const bench_folder *folder) {
    return share_of(folder->a.rows, folder->kind == KIND_STRUCTURE ? 3 : 1);
}

bench_share bench_folder_nodes(const bench_folder *folder) { return share_of(folder->coordinates.rows, 1); }

shard_dense bench_folder_coordinates(const bench_folder *folder) {
    const bench_share nodes = bench_folder_nodes(folder);
    shard_dense mine = folder->coordinates;
    mine.rows = nodes.count;
    if (mine.values) mine.values = (double *)mine.values + nodes.first;
    return mine;
}

static shard_dist_matrix *distribute(shard_comm *comm, const bench_csr *whole, bench_share rows, bench_share cols) {
    const int32_t start = whole->offsets[rows.first];
    int32_t *offsets = bench_alloc(rows.count + 1, sizeof *offsets);
    for (int32_t i = 0; i <= rows.count; i++) offsets[i] = whole->offsets[rows.first + i] - start;
    const shard_dist_csr csr = {
        SHARD_I32, SHARD_I32, SHARD_F64, 0, SHARD_MEMORY_HOST, offsets, whole->columns + start, whole->values + start};
    shard_layout *row_layout = NULL, *column_layout = NULL;
    shard_dist_matrix *a = NULL;
    bench_must(shard_layout_create(comm, rows.count, &row_layout));
    bench_must(shard_layout_create(comm, cols.count, &column_layout));
    bench_must(shard_dist_matrix_from_csr(row_layout, column_layout, &csr, &a));
    shard_layout_destroy(row_layout);
    shard_layout_destroy(column_layout);
    free(offsets);
    return a;
}

shard_dist_matrix *bench_folder_matrix(const bench_folder *folder, shard_comm *comm) {
    return distribute(comm, &folder->a, bench_folder_rows(folder), bench_folder_rows(folder));
}

shard_dist_matrix *bench_folder_gradient(const bench_folder *folder, shard_comm *comm) {
    if (folder->kind != KIND_EDGES) return NULL;
    return distribute(comm, &folder->gradient, bench_folder_rows(folder), bench_folder_nodes(folder));
}

void bench_give_hints(shard_dist_matrix *a, shard_dist_matrix *gradient, shard_dense coordinates) {
    if (gradient) bench_must(shard_dist_matrix_set_gradient(a, gradient, coordinates));
    else if (coordinates.cols > 0) bench_must(shard_dist_matrix_set_coordinates(a, coordinates));
}
