/* Data in back-end memory, which the host reaches only by copies. */
#include "job.h"

#include <math.h>
#include <stdlib.h>

enum { STREAM_EXACT = 0 };

static const double most_bytes = 0x1p60;

shard_status host_alloc(double count, size_t element_bytes, void **out) {
    const double bytes = count * (double)element_bytes;
    *out = bytes < most_bytes ? calloc((size_t)bytes + 1, 1) : NULL;
    return *out ? SHARD_OK : FAIL(SHARD_ERR_MEMORY, "out of host memory: cannot allocate %.6g MB", bytes / 1e6);
}

shard_status fetch_rows(const job *run, host_rows *out) {
    const shard_dist_matrix_info *a = &run->matrix;
    CHECK(host_alloc((double)a->local_rows + 1, sizeof *out->offsets, (void **)&out->offsets));
    CHECK(host_alloc((double)a->local_entries, sizeof *out->columns, (void **)&out->columns));
    CHECK(host_alloc((double)a->local_entries, shard_type_size(a->type), (void **)&out->values));
    return shard_dist_matrix_get_csr(run->a, out->offsets, out->columns, out->values);
}

void free_rows(host_rows *rows) {
    free(rows->offsets);
    free(rows->columns);
    free(rows->values);
}

static size_t column_bytes(const block *vectors) {
    return (size_t)vectors->part.rows * shard_type_size(vectors->part.type);
}

shard_status block_create_in(shard_context *context, shard_layout *layout, shard_type type, int64_t count, block *out) {
    shard_layout_info rows = {0};
    if (layout) shard_layout_describe(layout, &rows);
    *out = (block){context, layout, shard_dense_batch(type, rows.local_rows, count, rows.local_rows, NULL)};
    const double bytes = fmin((double)column_bytes(out) * (double)count, most_bytes);
    return together(context ? shard_malloc(context, (size_t)bytes, &out->part.values) : SHARD_OK);
}

shard_status block_create(const job *run, shard_layout *layout, int64_t count, block *out) {
    return block_create_in(run->context, layout, run->type, count, out);
}

void block_free(block *vectors) {
    if (vectors->part.values) shard_free(vectors->context, vectors->part.values);
    *vectors = (block){0};
}

static double exact_element(int64_t row) { return 2 * shard_problem_random(STREAM_EXACT, row) - 1; }

static int64_t first_row(const block *vector) {
    shard_layout_info rows = {0};
    shard_layout_describe(vector->layout, &rows);
    return rows.first;
}

shard_status block_fill(const job *run, bool ones, const block *vector) {
    const int64_t parts = run->type == SHARD_C64 ? 2 : 1, first = first_row(vector);
    double *values = NULL;
    shard_status status = host_alloc((double)vector->part.rows, shard_type_size(run->type), (void **)&values);
    for (int64_t i = 0; status == SHARD_OK && i < vector->part.rows; i++)
        values[i * parts] = ones ? 1 : exact_element(first + i);
    if (status == SHARD_OK) status = shard_upload(run->context, vector->part.values, values, column_bytes(vector));
    free(values);
    return together(status);
}

shard_status distance_from_exact(const job *run, const block *x, double *relative_error) {
    const int64_t parts = run->type == SHARD_C64 ? 2 : 1, first = first_row(x);
    double *values = NULL, squares[2] = {0, 0};
    shard_status status = host_alloc((double)x->part.rows, shard_type_size(run->type), (void **)&values);
    if (status == SHARD_OK) status = shard_download(run->context, values, x->part.values, column_bytes(x));
    for (int64_t i = 0; status == SHARD_OK && i < x->part.rows; i++) {
        const double exact = exact_element(first + i), off = values[i * parts] - exact;
        squares[0] += off * off + (parts == 2 ? values[2 * i + 1] * values[2 * i + 1] : 0);
        squares[1] += exact * exact;
    }
    free(values);
    MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, crew());
    *relative_error = squares[1] > 0 ? sqrt(squares[0] / squares[1]) : 0;
    return together(status);
}
