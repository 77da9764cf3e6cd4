/* A look at some rows from the middle of each rank's, for signs of nodes. */
#include "block.h"

#include <string.h>

enum { LEAST_ROWS_A_RANK = 64, SAMPLED_ROWS = 1024 };

/* Bits that stay set unless some rank's sample speaks against them. The first two are shifted by the rows of a node. */
enum { CONSECUTIVE = 1, IN_PARTS = 1 << 16, TWINS = 1 };

/* For another rank's column, it is enough that any row has it. */
static bool has_column(const shard_dist_matrix *a, shard_ints columns, int64_t length, int64_t column) {
    const int64_t own = column - a->columns->first;
    if (own < 0 || own >= a->columns->count) return shard_find_id(a->ghosts, a->ghost_count, column) >= 0;
    for (int64_t k = 0; k < length; k++)
        if (shard_ints_get(columns, k) == own) return true;
    return false;
}

static void judge_sample(const shard_dist_matrix *a, int64_t first, int64_t count, shard_ints starts,
                         shard_ints columns, unsigned *signs) {
    const int64_t base = shard_ints_get(starts, 0), all = a->rows->global;
    const size_t bytes = shard_int_bytes(columns.wide);
    int64_t twins = 0;
    for (int64_t i = 1; i < count; i++) {
        const int64_t begin = shard_ints_get(starts, i) - base, length = shard_ints_get(starts, i + 1) - base - begin;
        const shard_ints own = shard_ints_from(columns, begin);
        const bool alike = length > 0 && own.data && shard_ints_get(starts, i - 1) - base == begin - length &&
                           memcmp(shard_ints_from(columns, begin - length).data, own.data, (size_t)length * bytes) == 0;
        twins += alike;
        for (int size = 2; size <= SHARD_MAX_NEAR_NULL; size++) {
            if (!alike && (first + i) % size != 0) *signs &= ~(CONSECUTIVE << size);
            if (*signs & IN_PARTS << size && !has_column(a, own, length, (first + i + all / size) % all))
                *signs &= ~(IN_PARTS << size);
        }
    }
    if (3 * twins < count - 1) *signs &= ~TWINS;
}

static shard_status rule_out(const shard_dist_matrix *a, unsigned *signs) {
    const shard_csr_view rows = shard_matrix_view(a->interior);
    const int64_t count = rows.rows < SAMPLED_ROWS ? rows.rows : SAMPLED_ROWS, first = (rows.rows - count) / 2;
    shard_status status = SHARD_OK;
    shard_host_array offsets = {0}, columns = {0};
    if (count == 0) return SHARD_OK;
    SHARD_TRY(shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, shard_ints_from(rows.offsets, first).data,
                              count + 1, shard_int_bytes(rows.offsets.wide), &offsets));
    const shard_ints starts = {offsets.data, rows.offsets.wide};
    const int64_t base = shard_ints_get(starts, 0);
    SHARD_TRY(shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, shard_ints_from(rows.columns, base).data,
                              shard_ints_get(starts, count) - base, shard_int_bytes(rows.columns.wide), &columns));
    judge_sample(a, a->rows->first + first, count, starts, (shard_ints){columns.data, rows.columns.wide}, signs);
done:
    shard_host_array_free(&offsets);
    shard_host_array_free(&columns);
    return status;
}

shard_status shard_sample_nodes(const shard_dist_matrix *a, shard_node_sample *out) {
    *out = (shard_node_sample){.block_size = 1};
    if (a->rows->global / a->comm->size < LEAST_ROWS_A_RANK) return SHARD_OK;
    unsigned signs = TWINS;
    for (int size = 2; size <= SHARD_MAX_NEAR_NULL; size++)
        if (a->rows->global % size == 0) signs |= (CONSECUTIVE | IN_PARTS) << size;
    SHARD_CHECK(shard_allreduce(a->comm, rule_out(a, &signs), &signs, 1, MPI_UNSIGNED, MPI_BAND));
    for (int size = 2; size <= SHARD_MAX_NEAR_NULL; size++)
        if (signs & CONSECUTIVE << size) out->block_size = size;
    out->has_twins = signs & TWINS;
    out->has_far_twins = signs >= IN_PARTS;
    return SHARD_OK;
}
