#include "halo.h"

#include "host.h"
#include "port.h"

#include <stdlib.h>

/* The elements that meet one port, and where each is in the caller's array. */
typedef struct {
    shard_port port;
    shard_index places;
    void *array; /* of the exchange in flight */
} halo_side;

struct shard_halo {
    shard_comm *comm;
    halo_side own, ghosts;
    /* The exchange in flight. */
    const shard_transport *transport;
    shard_exchange exchange;
    halo_side *source, *target;
    shard_type type;
    shard_status status;
    bool sent;
};

void shard_halo_destroy(shard_halo *halo) {
    if (!halo) return;
    shard_port_close(&halo->own.port);
    shard_port_close(&halo->ghosts.port);
    shard_index_free(&halo->own.places);
    shard_index_free(&halo->ghosts.places);
    shard_comm_destroy(halo->comm);
    free(halo);
}

static shard_status open_ports(shard_comm *comm, shard_peers *own, shard_peers *ghosts, size_t max_bytes,
                               shard_halo **out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    **out = (shard_halo){.comm = shard_comm_retain(comm)};
    SHARD_CHECK(shard_port_open(comm, own, max_bytes, &(*out)->own.port));
    return shard_port_open(comm, ghosts, max_bytes, &(*out)->ghosts.port);
}

static shard_status finish(shard_comm *comm, shard_status status, shard_halo *halo, shard_halo **out) {
    status = shard_agree(comm, status);
    *out = status == SHARD_OK ? halo : NULL;
    if (status == SHARD_OK) halo->own.port.tag = halo->ghosts.port.tag = shard_comm_tag(comm);
    else shard_halo_destroy(halo);
    return status;
}

shard_status shard_halo_create(shard_layout *layout, shard_status status, int64_t count, const int64_t *ghosts,
                               size_t max_bytes, shard_halo **out) {
    shard_device *device = layout->comm->device;
    shard_halo *halo = NULL;
    shard_route route = {0};
    status = shard_route_to_owners(layout, status, count, ghosts, &route);
    const int64_t asked = route.from.items;
    if (status == SHARD_OK) status = open_ports(layout->comm, &route.from, &route.to, max_bytes, &halo);
    if (status == SHARD_OK) status = shard_index_upload(device, asked, route.asked, NULL, 0, &halo->own.places);
    if (status == SHARD_OK && route.order)
        status = shard_index_upload(device, count, NULL, route.order, 0, &halo->ghosts.places);
    shard_route_free(&route);
    return finish(layout->comm, status, halo, out);
}

shard_status shard_halo_along(shard_route *route, shard_status status, const int64_t *picks, size_t max_bytes,
                              shard_halo **out) {
    shard_halo *halo = NULL;
    const int64_t count = route->to.items;
    if (status == SHARD_OK) status = open_ports(route->comm, &route->to, &route->from, max_bytes, &halo);
    if (status == SHARD_OK)
        status = shard_index_upload(route->comm->device, count, picks, route->order, 0, &halo->own.places);
    return finish(route->comm, status, halo, out);
}

shard_status shard_halo_between(shard_comm *comm, shard_status status, shard_peers *out, shard_peers *in,
                                size_t max_bytes, shard_halo **halo) {
    shard_halo *made = NULL;
    if (status == SHARD_OK) status = open_ports(comm, out, in, max_bytes, &made);
    return finish(comm, status, made, halo);
}

static shard_status copy_peers(const shard_peers *from, shard_peers *to) {
    SHARD_CHECK(shard_peers_alloc(from->count, to));
    for (int i = 0; i < from->count; i++) shard_peers_add(to, from->ranks[i], from->starts[i + 1] - from->starts[i]);
    return SHARD_OK;
}

shard_status shard_halo_widen(const shard_halo *like, size_t max_bytes, shard_halo **out) {
    shard_peers sent = {0}, received = {0};
    shard_status status = copy_peers(&like->own.port.messages, &sent);
    if (status == SHARD_OK) status = copy_peers(&like->ghosts.port.messages, &received);
    status = shard_halo_between(like->comm, status, &sent, &received, max_bytes, out);
    shard_peers_free(&sent);
    shard_peers_free(&received);
    return status;
}

shard_ints shard_halo_picks(const shard_halo *halo, int64_t *count) {
    *count = halo->own.port.messages.items;
    return halo->own.places.ints;
}

void *shard_halo_outbox(const shard_halo *halo) { return halo->own.port.data.data; }

const shard_peers *shard_halo_sources(const shard_halo *halo) { return &halo->ghosts.port.messages; }

bool shard_halo_is_idle(const shard_halo *halo) {
    return halo->own.port.messages.count == 0 && halo->ghosts.port.messages.count == 0;
}

void *shard_halo_ghosts(const shard_halo *halo) { return halo->ghosts.port.data.data; }

static shard_status pack(shard_halo *halo) {
    halo_side *source = halo->source;
    if (source->port.messages.count == 0) return SHARD_OK;
    return shard_pick(halo->comm->device, source->port.messages.items, halo->exchange.bytes, source->places.ints,
                      source->array, source->port.data.data);
}

static shard_status unpack(const shard_halo *halo) {
    shard_device *device = halo->comm->device;
    const halo_side *target = halo->target;
    const shard_peers *messages = &target->port.messages;
    const shard_ints places = target->places.ints;
    const size_t bytes = halo->exchange.bytes;
    const void *data = target->port.data.data;
    if (target == &halo->ghosts) {
        if (!places.data) return shard_pick(device, messages->items, bytes, places, data, target->array);
        return device->kernels.array.scatter(device, messages->items, bytes, places, data, target->array);
    }
    /* An element may be in several messages, but only once in each. */
    for (int i = 0; i < messages->count; i++) {
        const int64_t first = messages->starts[i];
        SHARD_CHECK(device->kernels.array.scatter_add(device, messages->starts[i + 1] - first, halo->type,
                                                      shard_ints_from(places, first),
                                                      shard_address_of(data, first, bytes), target->array));
    }
    return SHARD_OK;
}

static shard_status begin(shard_halo *halo, shard_status status, bool reverse, size_t bytes, void *own, void *ghosts) {
    halo->source = reverse ? &halo->ghosts : &halo->own;
    halo->target = reverse ? &halo->own : &halo->ghosts;
    halo->own.array = own;
    halo->ghosts.array = ghosts;
    halo->sent = false;
    halo->transport = halo->comm->transport;
    halo->exchange = (shard_exchange){&halo->source->port, &halo->target->port, bytes};
    halo->status = halo->transport->prepare(&halo->exchange, status == SHARD_OK ? pack(halo) : status);
    const bool would_wait = halo->comm->device->backend == SHARD_BACKEND_GPU && !halo->transport->queues;
    return would_wait ? halo->status : shard_halo_send(halo);
}

shard_status shard_halo_begin(shard_halo *halo, shard_status status, shard_halo_direction direction, shard_type type,
                              void *own, void *ghosts) {
    halo->type = type;
    return begin(halo, status, direction == SHARD_HALO_REVERSE_ADD, shard_type_size(type), own, ghosts);
}

shard_status shard_halo_begin_packed(shard_halo *halo, shard_status status, size_t bytes) {
    return begin(halo, status, false, bytes, shard_halo_outbox(halo), shard_halo_ghosts(halo));
}

shard_status shard_halo_send(shard_halo *halo) {
    if (!halo->sent) halo->status = halo->transport->send(&halo->exchange, halo->status);
    halo->sent = true;
    return halo->status;
}

shard_status shard_halo_end(shard_halo *halo, shard_status status) {
    SHARD_CHECK(halo->transport->receive(&halo->exchange, shard_first_failure(status, shard_halo_send(halo))));
    return halo->target->port.messages.count > 0 ? unpack(halo) : SHARD_OK;
}
