#include "shipment.h"

#include <stdlib.h>

shard_status shard_manifest_alloc(int64_t count, shard_manifest *manifest) {
    SHARD_CHECK(SHARD_HOST_ALLOC(manifest->ranks, count));
    SHARD_CHECK(SHARD_HOST_ALLOC(manifest->rows, count));
    SHARD_CHECK(SHARD_HOST_ALLOC(manifest->columns, count));
    return SHARD_HOST_ALLOC(manifest->entries, count);
}

void shard_manifest_free(shard_manifest *manifest) {
    free(manifest->ranks);
    free(manifest->rows);
    free(manifest->columns);
    free(manifest->entries);
}

/* Replaces each entry by its place among the packed values. */
static shard_status plan_packing(const shard_dist_matrix *a, shard_manifest *manifest, shard_shipment *shipment) {
    shard_device *device = a->comm->device;
    const int64_t interior_entries = a->interior->arrays.entries;
    int64_t *entries = manifest->entries, *picks = NULL, *counts = shipment->counts;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(picks, manifest->count));
    for (int64_t i = 0; i < manifest->count; i++) counts[entries[i] >= interior_entries]++;
    int64_t next[] = {0, counts[0]};
    for (int64_t i = 0; i < manifest->count; i++) {
        const int64_t place = next[entries[i] >= interior_entries]++;
        picks[place] = entries[i];
        entries[i] = place;
    }
    SHARD_TRY(shard_index_upload(device, counts[0], picks, NULL, 0, &shipment->picks[0]));
    SHARD_TRY(shard_index_upload(device, counts[1], picks + counts[0], NULL, -interior_entries, &shipment->picks[1]));
    SHARD_TRY(shard_buffer_alloc(device, manifest->count, shard_type_size(a->type), &shipment->packed));
done:
    free(picks);
    return status;
}

shard_status shard_shipment_open(const shard_dist_matrix *a, shard_status status, shard_manifest *manifest,
                                 shard_shipment *shipment, shard_arrivals *arrivals) {
    shard_route route = {0};
    if (status == SHARD_OK) status = plan_packing(a, manifest, shipment);
    SHARD_TRY(shard_route_create(a->comm, status, manifest->count, manifest->ranks, &route));
    arrivals->count = route.from.items;
    SHARD_TRY(shard_route_send(&route, status, sizeof *manifest->rows, manifest->rows, (void *)&arrivals->rows));
    SHARD_TRY(
        shard_route_send(&route, status, sizeof *manifest->columns, manifest->columns, (void *)&arrivals->columns));
    SHARD_TRY(shard_halo_along(&route, status, manifest->entries, shard_type_size(a->type), &shipment->halo));
done:
    shard_route_free(&route);
    return status;
}

shard_status shard_shipment_send(const shard_shipment *shipment, const shard_dist_matrix *a, const void **arrived) {
    const size_t bytes = shard_type_size(a->type);
    const shard_matrix *blocks[] = {a->interior, a->boundary.matrix};
    shard_status status = SHARD_OK;
    for (int i = 0; i < 2 && status == SHARD_OK; i++)
        status =
            shard_pick(a->comm->device, shipment->counts[i], bytes, shipment->picks[i].ints, blocks[i]->arrays.values,
                       shard_address_of(shipment->packed.data, i * shipment->counts[0], bytes));
    void *inbox = shard_halo_ghosts(shipment->halo);
    *arrived = inbox;
    status = shard_halo_begin(shipment->halo, status, SHARD_HALO_FORWARD, a->type, shipment->packed.data, inbox);
    return shard_halo_end(shipment->halo, status);
}

void shard_shipment_close(shard_shipment *shipment) {
    shard_halo_destroy(shipment->halo);
    for (int i = 0; i < 2; i++) shard_index_free(&shipment->picks[i]);
    shard_buffer_free(&shipment->packed);
}
