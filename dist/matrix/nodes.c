/* Finds nodes in any numbering. Rows with the same columns are twins, and since each has its diagonal entry, a row
 * finds all of its twins among its own columns: by a hash, which is all that it needs of other ranks' rows. */
#include "host_rows.h"

#include "dist/transport/route.h"

#include <stdlib.h>

/* Two nodes at a corner of a mesh can have the same columns, and so can all those inside an element. */
enum { MOST_TWINS = 64 };

/* It starts as {0}. */
typedef struct {
    const shard_dist_matrix *a;
    shard_host_blocks blocks;
    uint64_t *hashes, *ghost_hashes;
    int64_t cursor;
} finder;

static uint64_t mix(int64_t column) {
    const uint64_t bits = (uint64_t)(column + 1) * 0xd1342543de82ef95U;
    return (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
}

static shard_status hash_rows(finder *self) {
    const shard_dist_matrix *a = self->a;
    SHARD_CHECK(shard_host_blocks_read(a, SHARD_READ_PATTERN, &self->blocks));
    SHARD_CHECK(SHARD_HOST_ALLOC(self->hashes, a->rows->count));
    for (int64_t row = 0; row < a->rows->count; row++) {
        const shard_row_parts parts = shard_row_parts_of(&self->blocks, row, &self->cursor);
        uint64_t hash = 0;
        for (int64_t k = parts.begin; k < parts.end; k++)
            hash += mix(a->columns->first + shard_column_of(&self->blocks.interior.view, k));
        for (int64_t k = parts.left; k < parts.last; k++)
            hash += mix(a->ghosts[shard_column_of(&self->blocks.boundary.view, k)]);
        self->hashes[row] = hash;
    }
    return SHARD_OK;
}

typedef struct {
    int count, own; /* the row itself is among them */
    int64_t rows[MOST_TWINS + 1];
} twins;

static void add_twin(twins *found, int64_t row) {
    if (found->count <= MOST_TWINS) found->rows[found->count++] = row;
}

static void add_ghost_twins(const finder *self, int64_t begin, int64_t end, uint64_t hash, twins *found) {
    for (int64_t k = begin; k < end; k++) {
        const int64_t ghost = shard_column_of(&self->blocks.boundary.view, k);
        if (self->ghost_hashes[ghost] == hash) add_twin(found, self->a->ghosts[ghost]);
    }
}

/* In ascending order. A row that lacks its diagonal entry, or has too many twins, is left alone. */
static void find_twins(finder *self, int64_t row, twins *found) {
    const shard_row_parts parts = shard_row_parts_of(&self->blocks, row, &self->cursor);
    const int64_t first = self->a->rows->first;
    const uint64_t hash = self->hashes[row];
    found->count = 0;
    found->own = -1;
    add_ghost_twins(self, parts.left, parts.right, hash, found);
    for (int64_t k = parts.begin; k < parts.end; k++) {
        const int64_t column = shard_column_of(&self->blocks.interior.view, k);
        if (column == row) found->own = found->count;
        if (self->hashes[column] == hash) add_twin(found, first + column);
    }
    add_ghost_twins(self, parts.right, parts.last, hash, found);
    if (found->own >= 0 && found->count <= MOST_TWINS) return;
    found->count = 1;
    found->own = 0;
    found->rows[0] = first + row;
}

/* Collective. The number of twins that at least half of a sample of the rows have. */
static shard_status choose_size(finder *self, int *size) {
    const int stride = 7;
    int64_t tally[SHARD_MAX_NEAR_NULL + 1] = {0}; /* the first is of all rows */
    twins found;
    for (int64_t row = 0; row < self->a->rows->count; row += stride, tally[0]++) {
        find_twins(self, row, &found);
        if (found.count <= SHARD_MAX_NEAR_NULL) tally[found.count]++;
    }
    SHARD_CHECK(shard_allreduce(self->a->comm, SHARD_OK, tally, SHARD_MAX_NEAR_NULL + 1, MPI_INT64_T, MPI_SUM));
    *size = 1;
    for (int each = 2; each <= SHARD_MAX_NEAR_NULL; each++)
        if (tally[each] > 0 && 2 * tally[each] >= tally[0]) *size = each;
    return SHARD_OK;
}

/* Sets `leaders` to the first row of each row's node, and the places as if every node were the first. More twins than a
 * node has are several nodes: one after another if they lie together, and otherwise numbered axis by axis. */
static void group_twins(finder *self, shard_node_map *map, int64_t *leaders) {
    const int size = map->size;
    twins found;
    for (int64_t row = 0; row < self->a->rows->count; row++) {
        find_twins(self, row, &found);
        const int nodes = (found.count + size - 1) / size;
        const bool together = nodes == 1 || found.rows[size - 1] == found.rows[0] + size - 1;
        const int place = together ? found.own % size : found.own / nodes;
        leaders[row] = found.rows[together ? found.own - place : found.own % nodes];
        map->places[row] = place;
        map->axes[row] = (int8_t)(found.count % size == 0 ? place : -1);
        map->leading += place == 0;
    }
}

/* Collective. */
static shard_status number_nodes(finder *self, shard_node_map *map) {
    const shard_layout *rows = self->a->rows;
    int64_t *leaders = NULL, *nodes = NULL;
    shard_layout *split = NULL;
    shard_status status = SHARD_HOST_ALLOC(leaders, rows->count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(map->places, rows->count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(map->axes, rows->count);
    if (status == SHARD_OK) group_twins(self, map, leaders);
    SHARD_TRY(shard_layout_make(rows->comm, status, map->leading, &split));
    map->count = split->global;
    for (int64_t row = 0, next = split->first; row < rows->count; row++)
        if (map->places[row] == 0) self->hashes[row] = (uint64_t)next++; /* they have done their work */
    SHARD_TRY(shard_fetch_items(rows, SHARD_OK, sizeof *nodes, self->hashes, rows->count, leaders, (void *)&nodes));
    for (int64_t row = 0; row < rows->count; row++) map->places[row] += nodes[row] * map->size;
done:
    shard_layout_destroy(split);
    free(leaders);
    free(nodes);
    return status;
}

shard_status shard_dist_find_nodes(shard_dist_matrix *a) {
    shard_node_map *map = &a->hints.nodes;
    if (map->size > 0) return SHARD_OK;
    map->size = 1;
    if (!shard_layout_equal(a->rows, a->columns)) return SHARD_OK;
    finder self = {.a = a};
    shard_status status = hash_rows(&self);
    SHARD_TRY(shard_fetch_items(a->rows, status, sizeof *self.hashes, self.hashes, a->ghost_count, a->ghosts,
                                (void *)&self.ghost_hashes));
    SHARD_TRY(choose_size(&self, &map->size));
    if (map->size > 1) status = number_nodes(&self, map);
done:
    if (status != SHARD_OK) shard_node_map_free(map);
    shard_host_blocks_free(&self.blocks);
    free(self.hashes);
    free(self.ghost_hashes);
    return status;
}

void shard_node_map_free(shard_node_map *map) {
    free(map->places);
    free(map->axes);
    *map = (shard_node_map){0};
}
