/* Nodes: runs of consecutive rows that must stay together, and in their order. */
#include "partition.h"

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
