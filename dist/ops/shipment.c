/* A rank gets one message for each block, so that the blocks' entries are packed one after the other. */
#include "shipment.h"

#include <stdlib.h>

/* The entries of one block that are sent. */
typedef struct {
    shard_index items; /* that each belongs to */
    int64_t *starts;   /* of each peer's, on the host */
} selection;

static shard_status select_entries(shard_device *device, const shard_manifest *manifest, const shard_csr_view *block,
                                   selection *selected, shard_index *picks, int64_t *count) {
    const shard_array_kernels *array = &device->kernels.array;
    const shard_peers *to = manifest->to;
    shard_index begins = {0}, starts = {0}, firsts = {0}, ends = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_index_alloc(device, to->items, true, &begins));
    SHARD_TRY(shard_index_alloc(device, to->items + 1, true, &starts));
    SHARD_TRY(
        array->look_up(device, to->items, &(shard_lookup){block->offsets, manifest->rows, .factor = 0}, begins.ints));
    const shard_lookup lengths = {shard_ints_from(block->offsets, 1), manifest->rows, begins.ints, -1};
    SHARD_TRY(array->look_up(device, to->items, &lengths, starts.ints));
    SHARD_TRY(array->scan(device, to->items, 0, starts.ints));

    SHARD_TRY(shard_index_upload(device, to->count + 1, to->starts, NULL, 0, &firsts));
    SHARD_TRY(shard_index_alloc(device, to->count + 1, true, &ends));
    SHARD_TRY(array->look_up(device, to->count + 1, &(shard_lookup){starts.ints, firsts.ints, .factor = 0}, ends.ints));
    SHARD_TRY(shard_ints_download(device, to->count + 1, ends.ints, &selected->starts));
    *count = selected->starts[to->count];

    /* Entry k of those sent lies at k + begins - starts of its item. */
    SHARD_TRY(shard_index_alloc(device, *count, to->items > INT32_MAX, &selected->items));
    SHARD_TRY(shard_index_alloc(device, *count, block->offsets.wide, picks));
    const shard_csr_view sent = {.rows = to->items, .entries = *count, .offsets = starts.ints};
    SHARD_TRY(device->kernels.pattern.expand(device, &sent, 0, selected->items.ints));
    SHARD_TRY(array->look_up(device, to->items, &(shard_lookup){begins.ints, .added = starts.ints, .factor = -1},
                             begins.ints));
    SHARD_TRY(
        array->look_up(device, *count, &(shard_lookup){begins.ints, selected->items.ints, .factor = 1}, picks->ints));
done:
    shard_index_free(&begins);
    shard_index_free(&starts);
    shard_index_free(&firsts);
    shard_index_free(&ends);
    return status;
}

static shard_status list_messages(const shard_peers *to, const selection *selected, shard_peers *out,
                                  int64_t **lengths) {
    SHARD_CHECK(shard_peers_alloc(SHARD_SHIPPED_BLOCKS * to->count, out));
    SHARD_CHECK(SHARD_HOST_ALLOC(*lengths, (int64_t)SHARD_SHIPPED_BLOCKS * to->count));
    for (const selection *block = selected; block < selected + SHARD_SHIPPED_BLOCKS; block++)
        for (int i = 0; block->starts && i < to->count; i++) {
            const int64_t length = (*lengths)[out->count] = block->starts[i + 1] - block->starts[i];
            if (length > 0) shard_peers_add(out, to->ranks[i], length);
        }
    return SHARD_OK;
}

/* Collective. Tells each rank the lengths of the messages that it will get. */
static shard_status connect_ranks(const shard_dist_matrix *a, shard_status status, const shard_peers *to,
                                  const selection *selected, shard_halo **halo) {
    const size_t value_bytes = shard_type_size(a->type);
    shard_peers out = {0}, in = {0};
    shard_route route = {0};
    int64_t *lengths = NULL, *expected = NULL;
    if (status == SHARD_OK) status = list_messages(to, selected, &out, &lengths);
    SHARD_TRY(shard_route_create(a->comm, status, out.count, out.ranks, &route));
    SHARD_TRY(shard_route_send(&route, SHARD_OK, sizeof *lengths, lengths, (void *)&expected));
    status = shard_peers_alloc((int)route.from.items, &in);
    for (int i = 0; status == SHARD_OK && i < route.from.count; i++)
        for (int64_t k = route.from.starts[i]; k < route.from.starts[i + 1]; k++)
            shard_peers_add(&in, route.from.ranks[i], expected[k]);
    status = shard_halo_between(a->comm, status, &out, &in,
                                value_bytes > sizeof(int64_t) ? value_bytes : sizeof(int64_t), halo);
done:
    shard_peers_free(&out);
    shard_peers_free(&in);
    shard_route_free(&route);
    free(lengths);
    free(expected);
    return status;
}

static shard_status pack_rows(shard_device *device, const shard_manifest *manifest, const selection *selected,
                              const shard_shipment *shipment, shard_ints out) {
    for (int i = 0; i < SHARD_SHIPPED_BLOCKS; out = shard_ints_from(out, shipment->counts[i++]))
        SHARD_CHECK(device->kernels.array.look_up(
            device, shipment->counts[i], &(shard_lookup){manifest->labels, selected[i].items.ints, .factor = 0}, out));
    return SHARD_OK;
}

/* From here on, the picks are those of the values. */
static shard_status pack_columns(shard_device *device, const shard_manifest *manifest, const shard_shipment *shipment,
                                 shard_ints out) {
    const shard_array_kernels *array = &device->kernels.array;
    for (int i = 0; i < SHARD_SHIPPED_BLOCKS; out = shard_ints_from(out, shipment->counts[i++])) {
        const shard_csr_view *block = &manifest->blocks[i].pattern;
        const shard_ints picks = shipment->picks[i].ints, columns = manifest->blocks[i].columns;
        const int64_t count = shipment->counts[i];
        SHARD_CHECK(array->look_up(device, count, &(shard_lookup){block->columns, picks, .factor = 0}, out));
        if (columns.data) SHARD_CHECK(array->look_up(device, count, &(shard_lookup){columns, out, .factor = 0}, out));
        SHARD_CHECK(array->shift(device, count, out, manifest->blocks[i].shift, out));
        if (block->source.data)
            SHARD_CHECK(array->look_up(device, count, &(shard_lookup){block->source, picks, .factor = 0}, picks));
    }
    return SHARD_OK;
}

static shard_status exchange(shard_halo *halo, shard_status status, shard_type type, void *to) {
    return shard_halo_end(halo, shard_halo_begin(halo, status, SHARD_HALO_FORWARD, type, shard_halo_outbox(halo), to));
}

static shard_status send_pattern(shard_device *device, const shard_manifest *manifest, const selection *selected,
                                 const shard_shipment *shipment, shard_arrivals *arrivals) {
    shard_halo *halo = shipment->halo;
    if (shard_halo_is_idle(halo)) return SHARD_OK;
    arrivals->count = shard_halo_sources(halo)->items;
    shard_status status = shard_index_alloc(device, arrivals->count, false, &arrivals->rows);
    if (status == SHARD_OK) status = shard_index_alloc(device, arrivals->count, true, &arrivals->columns);
    if (status == SHARD_OK)
        status = pack_rows(device, manifest, selected, shipment, (shard_ints){shard_halo_outbox(halo), false});
    status = exchange(halo, status, SHARD_I32, arrivals->rows.ints.data);
    if (status == SHARD_OK)
        status = pack_columns(device, manifest, shipment, (shard_ints){shard_halo_outbox(halo), true});
    status = exchange(halo, status, SHARD_I64, arrivals->columns.ints.data);
    /* Indices from a rank that has failed must not be used, so the agreement has to know how they came. */
    return shard_first_failure(status, device->kernels.runtime.wait(device));
}

shard_status shard_shipment_open(const shard_dist_matrix *a, shard_status status, const shard_manifest *manifest,
                                 shard_shipment *shipment, shard_arrivals *arrivals) {
    shard_device *device = a->comm->device;
    selection selected[SHARD_SHIPPED_BLOCKS] = {0};
    for (int i = 0; status == SHARD_OK && i < SHARD_SHIPPED_BLOCKS; i++)
        if (manifest->to->items > 0 && manifest->blocks[i].pattern.entries > 0)
            status = select_entries(device, manifest, &manifest->blocks[i].pattern, &selected[i], &shipment->picks[i],
                                    &shipment->counts[i]);
    SHARD_TRY(connect_ranks(a, status, manifest->to, selected, &shipment->halo));
    status = shard_agree(a->comm, send_pattern(device, manifest, selected, shipment, arrivals));
done:
    for (int i = 0; i < SHARD_SHIPPED_BLOCKS; i++) {
        shard_index_free(&selected[i].items);
        free(selected[i].starts);
    }
    return status;
}

shard_status shard_shipment_send(const shard_shipment *shipment, const shard_dist_matrix *a,
                                 const void *const values[SHARD_SHIPPED_BLOCKS], const void **arrived) {
    const size_t bytes = shard_type_size(a->type);
    shard_status status = SHARD_OK;
    for (int i = 0; i < SHARD_SHIPPED_BLOCKS && status == SHARD_OK; i++)
        status = shard_pick(a->comm->device, shipment->counts[i], bytes, shipment->picks[i].ints, values[i],
                            shard_address_of(shard_halo_outbox(shipment->halo), i * shipment->counts[0], bytes));
    void *inbox = shard_halo_ghosts(shipment->halo);
    *arrived = inbox;
    return exchange(shipment->halo, status, a->type, inbox);
}

void shard_arrivals_free(shard_arrivals *arrivals) {
    shard_index_free(&arrivals->rows);
    shard_index_free(&arrivals->columns);
}

void shard_shipment_close(shard_shipment *shipment) {
    shard_halo_destroy(shipment->halo);
    for (int i = 0; i < SHARD_SHIPPED_BLOCKS; i++) shard_index_free(&shipment->picks[i]);
}
