#include "host_matrix.h"

#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "src/io/tasks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The least that a matrix takes: its rows as read, the matrix itself, and a few vectors to use it with. */
enum { BYTES_PER_ROW = 64, INDEX_BYTES_PER_ENTRY = 8, COPIES = 2 };

shard_status shard_require_room(shard_comm *comm, shard_status status, double rows, double entries,
                                double dense_elements, bool is_complex) {
    const double value_bytes = is_complex ? 16 : 8, too_little_to_ask = 1 << 24;
    const double needed =
        rows * BYTES_PER_ROW + entries * INDEX_BYTES_PER_ENTRY + (entries + dense_elements) * COPIES * value_bytes;
    SHARD_CHECK(shard_agree(comm, status));
    if (needed < too_little_to_ask) return SHARD_OK;
    shard_placement place = {.node_ranks = 1};
    status = shard_place_rank(comm->mpi, SHARD_BACKEND_CPU, &place);
    double available = fmin((double)shard_host_available() / place.node_ranks, (double)shard_address_space_left());
    SHARD_CHECK(shard_allreduce(comm, status, &available, 1, MPI_DOUBLE, MPI_SUM));
    if (needed > available)
        status = SHARD_FAIL(SHARD_ERR_MEMORY,
                            "%.15g rows and %.15g entries need at least %.3g GB of memory, but %.3g GB "
                            "are available",
                            rows, fmax(entries, dense_elements), needed / 1e9, available / 1e9);
    else if (rows > (double)INT32_MAX * comm->size)
        status = SHARD_FAIL(SHARD_ERR_SIZE, "%.15g rows need more ranks, which hold fewer than 2^31 each", rows);
    return shard_agree(comm, status);
}

static shard_status store(shard_type type, void *to, int64_t place, const shard_file_rows *rows, int64_t entry) {
    const shard_scalar value = shard_value_at(rows->parts == 2 ? SHARD_C64 : SHARD_F64, rows->values, entry);
    shard_set_value(type, to, place, value);
    const shard_scalar stored = shard_value_at(type, to, place);
    if (!isinf(stored.re) == !isinf(value.re) && !isinf(stored.im) == !isinf(value.im)) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_INPUT, "a value is too large for the type %s", shard_type_name(type));
}

enum { VALUES_A_TASK = 1 << 18 };

typedef struct {
    const shard_file_rows *rows;
    shard_type type;
    void *to;
    const shard_dense *vectors; /* whose packed values `to` is, if it is not a matrix's */
} conversion;

static shard_status convert_entries(void *argument, int64_t task, int lane) {
    (void)lane;
    const conversion *job = argument;
    const shard_range own = shard_task_items(job->rows->offsets[job->rows->rows], VALUES_A_TASK, task);
    for (int64_t k = own.begin; k < own.end; k++) SHARD_CHECK(store(job->type, job->to, k, job->rows, k));
    return SHARD_OK;
}

static shard_status convert(const shard_file_rows *rows, shard_type type, int threads, void **values) {
    const int64_t entries = rows->offsets[rows->rows];
    SHARD_CHECK(shard_bulk_alloc(entries, shard_type_size(type), (void *)values));
    return shard_run_tasks(threads, shard_tasks_for(entries, VALUES_A_TASK), convert_entries,
                           &(conversion){rows, type, *values, NULL});
}

shard_status shard_matrix_from_file_rows(shard_layout *layout, shard_status status, int64_t cols, shard_type type,
                                         shard_file_rows *rows, shard_dist_matrix **out) {
    shard_layout *columns = NULL;
    void *converted = NULL;
    if (status == SHARD_OK && type != (rows->parts == 2 ? SHARD_C64 : SHARD_F64))
        status = convert(rows, type, layout->comm->device->threads, &converted);
    SHARD_TRY(shard_agree(layout->comm, status));
    if (cols != layout->global) SHARD_TRY(shard_layout_create_even(layout->comm, cols, &columns));
    const shard_dist_csr csr = shard_dist_csr_of(SHARD_MEMORY_HOST, (shard_ints){rows->offsets, true}, rows->columns,
                                                 type, converted ? converted : rows->values);
    status = shard_assemble_csr(layout, columns ? columns : layout, SHARD_OK, &csr, false, out);
done:
    shard_layout_destroy(columns);
    free(converted);
    shard_file_rows_free(rows);
    return status;
}

static int64_t rows_a_task(const shard_dense *vectors) { return VALUES_A_TASK / (vectors->cols + 1) + 1; }

static shard_status convert_rows(void *argument, int64_t task, int lane) {
    (void)lane;
    const conversion *job = argument;
    const shard_file_rows *rows = job->rows;
    const shard_range own = shard_task_items(rows->rows, rows_a_task(job->vectors), task);
    for (int64_t i = own.begin; i < own.end; i++)
        for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++)
            SHARD_CHECK(store(job->type, job->to, shard_packed_place(job->vectors, i, shard_ints_get(rows->columns, k)),
                              rows, k));
    return SHARD_OK;
}

shard_status shard_vectors_from_file_rows(shard_device *device, const shard_file_rows *rows,
                                          const shard_dense *vectors) {
    const int64_t elements = vectors->rows * vectors->cols;
    const size_t bytes = shard_type_size(vectors->type);
    conversion job = {rows, vectors->type, NULL, vectors};
    shard_status status = SHARD_OK;
    SHARD_CHECK(shard_bulk_alloc(elements, bytes, (void *)&job.to));
    if (rows->offsets[rows->rows] < elements) memset(job.to, 0, (size_t)elements * bytes);
    SHARD_TRY(shard_run_tasks(device->threads, shard_tasks_for(rows->rows, rows_a_task(vectors)), convert_rows, &job));
    status = shard_copy_packed(device, SHARD_COPY_UP, vectors, job.to);
done:
    free(job.to);
    return status;
}
