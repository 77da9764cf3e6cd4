#include "generated.h"

#include <stdlib.h>

host_rows fetch_rows(const shard_dist_matrix *a) {
    shard_dist_matrix_info info;
    bench_must(shard_dist_matrix_describe(a, &info));
    const host_rows rows = {bench_alloc(info.local_rows + 1, sizeof(int64_t)),
                            bench_alloc(info.local_entries, sizeof(int64_t)),
                            bench_alloc(info.local_entries, sizeof(double))};
    bench_must(shard_dist_matrix_get_csr(a, rows.offsets, rows.columns, rows.values));
    return rows;
}

void free_rows(host_rows *rows) {
    free(rows->offsets);
    free(rows->columns);
    free(rows->values);
}

shard_dense bench_new_vectors(shard_context *context, int64_t rows, int64_t count) {
    shard_dense vectors = shard_dense_batch(SHARD_F64, rows, count, rows, NULL);
    bench_must(shard_malloc(context, (size_t)(rows * count) * sizeof(double), &vectors.values));
    return vectors;
}

shard_dense bench_modes(shard_context *context, shard_comm *comm, const char *name, const shard_dist_matrix *a) {
    shard_problem_info problem;
    shard_dist_matrix_info info;
    bench_must(shard_problem_describe(name, &problem));
    bench_must(shard_dist_matrix_describe(a, &info));
    if (problem.unknowns == 1) return (shard_dense){0};
    const shard_dense coordinates = bench_new_vectors(context, info.local_rows / 3, 3);
    const shard_dense modes = bench_new_vectors(context, info.local_rows, 6);
    shard_layout *points = NULL;
    bench_must(shard_layout_create(comm, coordinates.rows, &points));
    bench_must(shard_problem_coordinates(points, name, coordinates));
    bench_must(shard_rigid_body_modes(info.row_layout, coordinates, modes));
    shard_layout_destroy(points);
    shard_free(context, coordinates.values);
    return modes;
}

void bench_change_values(shard_dist_matrix *a) {
    shard_dist_matrix_info info;
    bench_must(shard_dist_matrix_describe(a, &info));
    host_rows rows = fetch_rows(a);
    for (int64_t i = 0; i < info.local_rows; i++)
        for (int64_t k = rows.offsets[i]; k < rows.offsets[i + 1]; k++)
            if (rows.columns[k] == info.first_row + i) rows.values[k] *= 1 + 1e-4 * bench_uniform(1, rows.columns[k]);
    bench_must(shard_dist_matrix_set_values(a, SHARD_MEMORY_HOST, rows.values));
    free_rows(&rows);
}
