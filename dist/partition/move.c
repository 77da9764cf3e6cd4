#include "move.h"

#include "kernels/base/host_memory.h"

#include <stdlib.h>

void shard_move_free(shard_move *move) {
    shard_route_free(&move->rows);
    shard_route_free(&move->entries);
    shard_layout_destroy(move->from);
    shard_layout_destroy(move->to);
    free(move->firsts);
    *move = (shard_move){0};
}

static int64_t row_sent(const shard_move *move, int64_t k) { return move->rows.order ? move->rows.order[k] : k; }

static shard_device *target_device(const shard_move *move) { return move->to ? move->to->comm->device : NULL; }

static shard_status count_entries(const shard_move *move, const shard_dist_matrix *a, int64_t **counts) {
    const shard_peers *to = &move->rows.to;
    shard_packed_rows packed = {0};
    shard_status status = SHARD_HOST_ALLOC(*counts, to->count);
    if (status == SHARD_OK) status = shard_pack_lengths(a, &packed);
    for (int peer = 0; status == SHARD_OK && peer < to->count; peer++)
        for (int64_t k = to->starts[peer]; k < to->starts[peer + 1]; k++)
            (*counts)[peer] += shard_ints_get(packed.lengths, row_sent(move, k));
    shard_packed_rows_free(&packed);
    return status;
}

static shard_status list_peers(const shard_peers *like, const int64_t *counts, shard_peers *out) {
    SHARD_CHECK(shard_peers_alloc(like->count, out));
    for (int peer = 0; peer < like->count; peer++) shard_peers_add(out, like->ranks[peer], counts[peer]);
    return SHARD_OK;
}

/* Each rank tells its peers how many entries to expect, and hears where its rows will start. */
static shard_status introduce(shard_move *move, const shard_dist_matrix *a) {
    const shard_peers *to = &move->rows.to, *from = &move->rows.from;
    shard_route peers = {0};
    int64_t *counts = NULL, *expected = NULL;
    shard_status status = count_entries(move, a, &counts);
    SHARD_TRY(shard_route_create(a->comm, status, to->count, to->ranks, &peers));
    SHARD_TRY(shard_route_send(&peers, SHARD_OK, sizeof *counts, counts, (void *)&expected));
    move->entries.comm = a->comm;
    status = list_peers(to, counts, &move->entries.to);
    if (status == SHARD_OK) status = list_peers(from, expected, &move->entries.from);
    for (int peer = 0; move->to && peer < from->count; peer++) expected[peer] = move->to->first + from->starts[peer];
    status = shard_route_reply(&peers, status, sizeof *expected, expected, (void *)&move->firsts);
done:
    shard_route_free(&peers);
    free(counts);
    free(expected);
    return status;
}

static shard_status send_origins(shard_move *move) {
    int64_t *origins = NULL, *arrived = NULL;
    shard_status status = shard_bulk_alloc(move->from->count, sizeof *origins, (void *)&origins);
    for (int64_t i = 0; status == SHARD_OK && i < move->from->count; i++)
        origins[i] = shard_layout_origin(move->from, i);
    status = shard_route_send(&move->rows, status, sizeof *origins, origins, (void *)&arrived);
    if (move->to) move->to->origins = arrived;
    else free(arrived);
    free(origins);
    return status;
}

shard_status shard_move_create(const shard_dist_matrix *a, shard_status status, const int *owners, int64_t *order,
                               bool renumbers, shard_comm *target, shard_move *move) {
    move->from = shard_layout_retain(a->rows);
    status = shard_route_create(a->comm, status, a->rows->count, owners, &move->rows);
    if (order) move->rows.order = order;
    SHARD_CHECK(status);
    if (target) status = shard_layout_make(target, SHARD_OK, move->rows.from.items, &move->to);
    SHARD_CHECK(shard_agree(a->comm, status));
    SHARD_CHECK(introduce(move, a));
    return renumbers || a->rows->origins ? send_origins(move) : SHARD_OK;
}

static shard_status number_rows(const shard_move *move, int64_t **numbers) {
    const shard_peers *to = &move->rows.to;
    SHARD_CHECK(shard_bulk_alloc(move->from->count, sizeof **numbers, (void *)numbers));
    for (int peer = 0; peer < to->count; peer++)
        for (int64_t k = to->starts[peer]; k < to->starts[peer + 1]; k++)
            (*numbers)[row_sent(move, k)] = move->firsts[peer] + k - to->starts[peer];
    return SHARD_OK;
}

/* Collective, but a failure may be this rank's alone. */
static shard_status pack(const shard_move *move, const shard_dist_matrix *a, shard_packed_rows *packed) {
    int64_t *own = NULL, *ghosts = NULL;
    shard_status status = number_rows(move, &own);
    SHARD_TRY(shard_fetch_items(a->columns, status, sizeof *own, own, a->ghost_count, a->ghosts, (void *)&ghosts));
    SHARD_TRY(shard_pack_lengths(a, packed));
    SHARD_TRY(shard_pack_entries(a, move->rows.order, own, ghosts, packed));
done:
    free(own);
    free(ghosts);
    return status;
}

/* Collective. `out` gets room for `spare` more items than arrive. */
static shard_status deliver(const shard_move *move, const shard_route *route, shard_status status, size_t bytes,
                            const void *items, int64_t spare, shard_buffer *out) {
    shard_device *device = target_device(move);
    if (status == SHARD_OK && device) status = shard_buffer_alloc(device, route->from.items + spare, bytes, out);
    return shard_route_deliver(route, status, bytes, items, device, out->data);
}

/* Collective over the target. The rows' lengths become their offsets. */
static shard_status assemble(shard_layout *rows, shard_type type, bool wide_offsets, bool wide_columns,
                             const shard_storage *arrived, shard_dist_matrix **out) {
    shard_device *device = rows->comm->device;
    const shard_ints offsets = {arrived->outer.data, wide_offsets}, columns = {arrived->indices.data, wide_columns};
    const shard_dist_csr csr = shard_dist_csr_of(SHARD_MEMORY_BACKEND, offsets, columns, type, arrived->values.data);
    return shard_assemble_csr(rows, NULL, device->kernels.array.scan(device, rows->count, 0, offsets), &csr, false,
                              out);
}

shard_status shard_move_matrix(const shard_move *move, const shard_dist_matrix *a, shard_dist_matrix **out) {
    shard_packed_rows packed = {0};
    shard_storage arrived = {0};
    *out = NULL;
    shard_status status = pack(move, a, &packed);
    const shard_ints lengths = packed.lengths, columns = packed.columns;
    status = deliver(move, &move->rows, status, shard_int_bytes(lengths.wide), lengths.data, 1, &arrived.outer);
    status = deliver(move, &move->entries, status, shard_int_bytes(columns.wide), columns.data, 0, &arrived.indices);
    status = deliver(move, &move->entries, status, shard_type_size(a->type), packed.values, 0, &arrived.values);
    shard_packed_rows_free(&packed);
    if (status == SHARD_OK && move->to) status = assemble(move->to, a->type, lengths.wide, columns.wide, &arrived, out);
    shard_storage_free(&arrived);
    status = shard_rejoin(a->comm, status, !move->to);
    if (status != SHARD_OK) {
        shard_dist_matrix_destroy(*out);
        *out = NULL;
    }
    return status;
}

shard_status shard_move_values(const shard_move *move, const shard_dist_matrix *a, shard_dist_matrix *moved) {
    shard_packed_rows packed = {0};
    shard_buffer arrived = {0};
    shard_status status = pack(move, a, &packed);
    status = deliver(move, &move->entries, status, shard_type_size(a->type), packed.values, 0, &arrived);
    shard_packed_rows_free(&packed);
    if (status == SHARD_OK && moved) status = shard_dist_update(moved, SHARD_OK, SHARD_MEMORY_BACKEND, arrived.data);
    shard_buffer_free(&arrived);
    return shard_rejoin(a->comm, status, !moved);
}
