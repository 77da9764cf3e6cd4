/* The identity between two splits of the same rows. As a prolongation it moves a level, its near-null vectors and its
 * residuals, with no code of their own. */
#include "amg.h"

#include "dist/partition/partition.h"

/* The boundary numbers its columns by the ghosts, so its blocks are whole only if the ghosts' are. */
static bool has_whole_ghosts(const shard_dist_matrix *a, int block) {
    if (a->ghost_count % block != 0) return false;
    for (int64_t i = 0; i < a->ghost_count; i += block)
        if (a->ghosts[i] % block != 0 || a->ghosts[i + block - 1] != a->ghosts[i] + block - 1) return false;
    return true;
}

shard_status shard_has_whole_nodes(shard_dist_matrix *a, int block, bool *whole) {
    *whole = !shard_splits_nodes(a->rows, block);
    if (block == 1 || !*whole) return SHARD_OK;
    const shard_tally_rows_args job = {.stride = block, .what = SHARD_TALLY_BROKEN_NODES, .block = block};
    shard_tally broken = {.sum = !has_whole_ghosts(a, block)};
    SHARD_CHECK(shard_tally_matrix(a, job, &broken));
    *whole = broken.sum == 0;
    return SHARD_OK;
}

static int64_t first_row_of(const shard_layout *rows, int rank, int group, int block) {
    const int64_t leader = ((int64_t)rank + group - 1) / group * group;
    return rows->starts[leader < rows->comm->size ? leader : rows->comm->size] / block * block;
}

/* `places` is NULL if each row keeps its number. */
static shard_status write_identity(const shard_layout *rows, const int64_t *places, int width, shard_type type,
                                   shard_host_rows *out) {
    SHARD_CHECK(shard_host_rows_alloc(rows->count, rows->count * width, type, out));
    for (int64_t i = 0, entry = 0; i < rows->count; out->offsets[++i] = entry) {
        const int64_t row = places ? places[i] : rows->first + i;
        for (int j = 0; j < width; j++, entry++) {
            out->columns[entry] = row / width * width + j;
            shard_set_value(type, out->values, entry, shard_scalar_of(out->columns[entry] == row, 0));
        }
    }
    return SHARD_OK;
}

static shard_status move_rows(shard_level *level, int64_t count, const int64_t *places, int width) {
    shard_layout *rows = level->a->rows, *regrouped = NULL;
    SHARD_CHECK(shard_layout_make(rows->comm, SHARD_OK, count, &regrouped));
    shard_host_rows identity = {0};
    shard_dist_matrix *p = NULL;
    shard_status status = write_identity(rows, places, width, level->a->type, &identity);
    status = shard_assemble_rows(rows, regrouped, status, level->a->type, &identity, &p);
    shard_host_rows_free(&identity);
    shard_layout_destroy(regrouped);
    if (status == SHARD_OK) status = shard_level_set_p(level, p, level->block);
    if (status == SHARD_OK) status = shard_level_set_r(level, p);
    shard_dist_matrix_destroy(p);
    return status;
}

shard_status shard_regroup(shard_level *level, int group, bool pad) {
    const shard_layout *rows = level->a->rows;
    const int rank = rows->comm->rank, block = level->block;
    const int64_t count = first_row_of(rows, rank + 1, group, block) - first_row_of(rows, rank, group, block);
    return move_rows(level, count, NULL, pad ? block : 1);
}

/* A node goes to the rank of its first row, unless that would crowd a few ranks, as when those rows all come first. */
shard_status shard_gather_nodes(shard_level *level, const shard_node_map *nodes) {
    const shard_layout *rows = level->a->rows;
    const int rank = rows->comm->rank, ranks = rows->comm->size;
    int64_t most[] = {nodes->leading * nodes->size, rows->count};
    SHARD_CHECK(shard_allreduce(rows->comm, SHARD_OK, most, 2, MPI_INT64_T, MPI_MAX));
    const int64_t even = nodes->count / ranks + (rank < nodes->count % ranks);
    return move_rows(level, (4 * most[0] > 5 * most[1] ? even : nodes->leading) * nodes->size, nodes->places,
                     nodes->size);
}
