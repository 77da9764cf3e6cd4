/* Nodes: runs of consecutive rows that must stay together, and in their order. */
#include "partition.h"

#include "dist/transport/host.h"

#include <shard/dist_hints.h>
#include <string.h>

enum { LEAST_ROWS_A_RANK = 64, SAMPLED_ROWS = 1024 };

/* Clears bit b of `sizes` if, among some rows from the middle of the rank's, two of a node of b differ in their
 * columns. */
static shard_status rule_out_sizes(const shard_dist_matrix *a, unsigned *sizes) {
    const shard_csr_view rows = shard_matrix_view(a->interior);
    const int64_t count = rows.rows < SAMPLED_ROWS ? rows.rows : SAMPLED_ROWS, first = (rows.rows - count) / 2;
    const size_t bytes = shard_int_bytes(rows.columns.wide);
    shard_status status = SHARD_OK;
    shard_host_array offsets = {0}, columns = {0};
    if (count == 0) return SHARD_OK;
    SHARD_TRY(shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, shard_ints_from(rows.offsets, first).data,
                              count + 1, shard_int_bytes(rows.offsets.wide), &offsets));
    const shard_ints starts = {offsets.data, rows.offsets.wide};
    const int64_t base = shard_ints_get(starts, 0);
    SHARD_TRY(shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, shard_ints_from(rows.columns, base).data,
                              shard_ints_get(starts, count) - base, bytes, &columns));
    for (int64_t i = 1; i < count && *sizes; i++) {
        const int64_t begin = shard_ints_get(starts, i) - base, length = shard_ints_get(starts, i + 1) - base - begin;
        const char *row = shard_address_of(columns.data, begin, bytes);
        const bool alike = length > 0 && shard_ints_get(starts, i - 1) - base == begin - length &&
                           memcmp(row - (size_t)length * bytes, row, (size_t)length * bytes) == 0;
        for (int size = 2; !alike && size <= SHARD_MAX_NEAR_NULL; size++)
            if ((a->rows->first + first + i) % size != 0) *sizes &= ~(1U << size);
    }
done:
    shard_host_array_free(&offsets);
    shard_host_array_free(&columns);
    return status;
}

shard_status shard_guess_node_size(const shard_dist_matrix *a, int *size) {
    *size = a->problem.unknowns > 0 ? a->problem.unknowns : 1;
    if (a->problem.unknowns > 0 || a->rows->global / a->comm->size < LEAST_ROWS_A_RANK) return SHARD_OK;
    unsigned sizes = 0;
    for (int each = 2; each <= SHARD_MAX_NEAR_NULL; each++) sizes |= (unsigned)(a->rows->global % each == 0) << each;
    SHARD_CHECK(shard_allreduce(a->comm, rule_out_sizes(a, &sizes), &sizes, 1, MPI_UNSIGNED, MPI_BAND));
    for (int each = 2; each <= SHARD_MAX_NEAR_NULL; each++)
        if (sizes >> each & 1) *size = each;
    return SHARD_OK;
}

bool shard_splits_nodes(const shard_layout *rows, int size) {
    for (int rank = 1; rank < rows->comm->size; rank++)
        if (rows->starts[rank] % size != 0) return true;
    return false;
}

/* The rank's rows before its first whole node follow the last node that starts on a lower rank. A running maximum finds
 * that one's part, with the rank in the upper bits. */
shard_status shard_keep_nodes_whole(const shard_layout *rows, int size, int *part_of) {
    if (size == 1) return SHARD_OK;
    const int64_t last_start = (rows->first + rows->count - 1) / size * size - rows->first;
    const int64_t own = rows->count > 0 && last_start >= 0 ? (int64_t)rows->comm->rank << 32 | part_of[last_start] : 0;
    int64_t before = 0;
    SHARD_CHECK(shard_mpi(MPI_Exscan(&own, &before, 1, MPI_INT64_T, MPI_MAX, rows->comm->mpi)));
    int part = (int)(before & INT32_MAX);
    for (int64_t i = 0; i < rows->count; i++) {
        if ((rows->first + i) % size == 0) part = part_of[i];
        part_of[i] = part;
    }
    return SHARD_OK;
}

void shard_order_by_nodes(int64_t rows, int size, int64_t *order) {
    int64_t nodes = 0;
    for (int64_t k = 0; k < rows; k++)
        if (order[k] % size == 0) order[nodes++] = order[k];
    for (int64_t k = rows - 1; k >= 0; k--) order[k] = order[k / size] + k % size;
}
