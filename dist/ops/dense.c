/* Row-distributed dense matrices: counting their nonzeros, and pruning them to sparse ones. */
#include "dist/matrix/build.h"

#include <shard/prune.h>

static shard_status check_dense(const char *caller, const shard_layout *rows, const shard_dense *a) {
    SHARD_CHECK(shard_check_dense(caller, "a", rows->comm->context, a));
    if (a->rows == rows->count) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, "a", SHARD_ERR_SIZE, "has %lld rows, and the layout gives rank %d %lld",
                              (long long)a->rows, rows->comm->rank, (long long)rows->count);
}

/* Collective. Sums the ranks' counts, which may differ in width, into `counts`. */
static shard_status sum_columns(shard_comm *comm, shard_status status, int64_t length, void *mine, shard_ints counts) {
    shard_device *device = comm->device;
    shard_host_array sums = {0};
    if (status == SHARD_OK)
        status = shard_host_read(device, SHARD_MEMORY_BACKEND, mine, length, sizeof(int64_t), &sums);
    SHARD_TRY(shard_allreduce(comm, status, sums.data, length, MPI_INT64_T, MPI_SUM));
    if (sums.copy)
        SHARD_TRY(shard_copy_in(device, mine, SHARD_MEMORY_HOST, sums.copy, (size_t)length * sizeof(int64_t)));
    SHARD_TRY(device->kernels.array.shift(device, length, (shard_ints){mine, true}, 0, counts));
done:
    shard_host_array_free(&sums);
    return status;
}

static shard_status count(shard_comm *comm, const shard_dense *a, bool by_row, shard_ints counts, int64_t *total) {
    shard_device *device = comm->device;
    const bool summed = !by_row && comm->size > 1;
    shard_buffer scratch = {0}; /* the total, and then the rank's own counts if they are to be summed */
    shard_status status = shard_buffer_alloc(device, 1 + (summed ? a->cols : 0), sizeof *total, &scratch);
    const shard_ints mine = summed ? (shard_ints){shard_address_of(scratch.data, 1, sizeof *total), true} : counts;
    if (status == SHARD_OK) status = device->kernels.filter.count_nonzeros(device, a, by_row, mine, scratch.data);
    if (summed) status = sum_columns(comm, status, a->cols, mine.data, counts);
    if (status == SHARD_OK) status = shard_copy_out(device, SHARD_MEMORY_HOST, total, scratch.data, sizeof *total);
    shard_buffer_free(&scratch);
    return shard_allreduce(comm, status, total, 1, MPI_INT64_T, MPI_SUM);
}

shard_status shard_dist_nnz(shard_layout *rows, shard_dense a, shard_direction direction, shard_dense counts,
                            int64_t *total) {
    SHARD_REQUIRE_POINTER(rows);
    shard_comm *comm = rows->comm;
    SHARD_TRACE(comm->context, "a=%p, direction=%d, counts=%p", a.values, direction, counts.values);
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_FILTER);
    const bool by_row = direction == SHARD_BY_ROW;
    shard_status status = check_dense(__func__, rows, &a);
    if (status == SHARD_OK) status = shard_check_choice(__func__, "direction", direction, SHARD_BY_COLUMN);
    if (status == SHARD_OK)
        status = shard_check_ints(__func__, "counts", comm->context, &counts, by_row ? a.rows : a.cols,
                                  by_row ? a.cols : rows->global);
    SHARD_CHECK(
        shard_agree_equal(comm, status, "the number of columns and the direction", 2.0 * (double)a.cols + by_row));
    int64_t sum = 0;
    SHARD_CHECK(count(comm, &a, by_row, shard_ints_of(counts.values, counts.type), &sum));
    if (total) *total = sum;
    return SHARD_OK;
}

/* `amount` is a percentage or a threshold. */
static shard_status prune(const char *caller, shard_layout *rows, shard_layout *columns, const shard_dense *a,
                          bool by_percentage, double amount, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, rows, rows != NULL, "is NULL");
    shard_comm *comm = rows->comm;
    shard_log(comm->context, SHARD_LOG_TRACE, "%s(a=%p, %s=%g)", caller, a->values,
              by_percentage ? "percentage" : "threshold", amount);
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_FILTER);
    const int64_t cols = (columns ? columns : rows)->global;
    shard_status status =
        by_percentage ? shard_check_percentage(caller, amount) : shard_check_threshold(caller, amount);
    if (status == SHARD_OK) status = check_dense(caller, rows, a);
    if (status == SHARD_OK && a->cols != cols)
        status = SHARD_BAD_ARGUMENT(caller, "a", SHARD_ERR_SIZE, "has %lld columns, and their layout has %lld",
                                    (long long)a->cols, (long long)cols);
    SHARD_CHECK(shard_agree_on_matrix(caller, status, rows, &columns, a->type, out));
    SHARD_CHECK(shard_agree_equal(comm, SHARD_OK, "the threshold or percentage", amount));

    double threshold = amount;
    shard_matrix *kept = NULL;
    if (by_percentage) status = shard_dist_select_threshold(comm, a, 1, amount, &threshold);
    if (status == SHARD_OK) status = shard_prune_dense(comm->context, *a, threshold, &kept);
    const shard_csr_view view = kept ? shard_matrix_view(kept) : (shard_csr_view){0};
    const shard_dist_csr csr =
        shard_dist_csr_of(SHARD_MEMORY_BACKEND, view.offsets, view.columns, a->type, view.values);
    status = shard_assemble_csr(rows, columns, status, &csr, false, out);
    shard_matrix_destroy(kept);
    return status;
}

shard_status shard_dist_prune_dense(shard_layout *rows, shard_layout *columns, shard_dense a, double threshold,
                                    shard_dist_matrix **out) {
    return prune(__func__, rows, columns, &a, false, threshold, out);
}

shard_status shard_dist_prune_dense_percentage(shard_layout *rows, shard_layout *columns, shard_dense a,
                                               double percentage, shard_dist_matrix **out) {
    return prune(__func__, rows, columns, &a, true, percentage, out);
}
