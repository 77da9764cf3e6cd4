#include "route.h"

#include <stdlib.h>
#include <string.h>

enum { ROUND_BYTES = 1 << 20 }; /* to or from one peer */

void shard_peers_free(shard_peers *peers) {
    free(peers->ranks);
    free(peers->starts);
    *peers = (shard_peers){0};
}

void shard_route_free(shard_route *route) {
    shard_peers_free(&route->to);
    shard_peers_free(&route->from);
    free(route->order);
    free(route->asked);
    *route = (shard_route){0};
}

shard_status shard_peers_alloc(int most, shard_peers *peers) {
    SHARD_CHECK(SHARD_HOST_ALLOC(peers->ranks, most));
    return SHARD_HOST_ALLOC(peers->starts, most + 1);
}

int shard_peer_of(const shard_peers *peers, int64_t item) { return shard_block_of(peers->starts, peers->count, item); }

/* Lists the ranks whose count in the communicator's scratch is not zero. */
static shard_status list_peers(const shard_comm *comm, shard_peers *peers) {
    int count = 0;
    for (int rank = 0; rank < comm->size; rank++) count += comm->rank_scratch[rank] > 0;
    SHARD_CHECK(shard_peers_alloc(count, peers));
    for (int rank = 0; rank < comm->size; rank++)
        if (comm->rank_scratch[rank] > 0) shard_peers_add(peers, rank, comm->rank_scratch[rank]);
    return SHARD_OK;
}

static void clear_scratch(const shard_comm *comm) {
    memset(comm->rank_scratch, 0, (size_t)comm->size * sizeof *comm->rank_scratch);
}

static shard_status sort_by_owner(shard_route *route, int64_t count, const int *owners) {
    int64_t *next = route->comm->rank_scratch;
    bool ordered = true;
    clear_scratch(route->comm);
    for (int64_t i = 0; i < count; i++) {
        next[owners[i]]++;
        ordered &= i == 0 || owners[i - 1] <= owners[i];
    }
    SHARD_CHECK(list_peers(route->comm, &route->to));
    if (ordered) return SHARD_OK;
    SHARD_CHECK(SHARD_HOST_ALLOC(route->order, count));
    for (int i = 0; i < route->to.count; i++) next[route->to.ranks[i]] = route->to.starts[i];
    for (int64_t i = 0; i < count; i++) route->order[next[owners[i]]++] = i;
    return SHARD_OK;
}

static shard_status take_any_count(const shard_comm *comm) {
    MPI_Status found;
    int waiting = 0;
    SHARD_CHECK(shard_mpi(MPI_Iprobe(MPI_ANY_SOURCE, SHARD_TAG_COUNT, comm->mpi, &waiting, &found)));
    if (!waiting) return SHARD_OK;
    return shard_mpi(MPI_Recv(&comm->rank_scratch[found.MPI_SOURCE], 1, MPI_INT64_T, found.MPI_SOURCE, SHARD_TAG_COUNT,
                              comm->mpi, MPI_STATUS_IGNORE));
}

/* Leaves in the scratch how many items each rank has for this one. A rank joins the barrier once its own counts have
 * been received, so when the barrier ends none is in flight (Hoefler, Siebert and Lumsdaine's NBX). */
static shard_status exchange_counts(const shard_route *route, int64_t *counts, MPI_Request *sends) {
    const shard_comm *comm = route->comm;
    const shard_peers *to = &route->to;
    clear_scratch(comm);
    for (int i = 0; i < to->count; i++) {
        counts[i] = to->starts[i + 1] - to->starts[i];
        SHARD_CHECK(
            shard_mpi(MPI_Issend(&counts[i], 1, MPI_INT64_T, to->ranks[i], SHARD_TAG_COUNT, comm->mpi, &sends[i])));
    }
    for (int received = 0; !received;) {
        SHARD_CHECK(take_any_count(comm));
        SHARD_CHECK(shard_mpi(MPI_Testall(to->count, sends, &received, MPI_STATUSES_IGNORE)));
    }
    MPI_Request barrier = MPI_REQUEST_NULL;
    SHARD_CHECK(shard_mpi(MPI_Ibarrier(comm->mpi, &barrier)));
    for (int over = 0; !over;) {
        SHARD_CHECK(take_any_count(comm));
        SHARD_CHECK(shard_mpi(MPI_Test(&barrier, &over, MPI_STATUS_IGNORE)));
    }
    return SHARD_OK;
}

shard_status shard_route_create(shard_comm *comm, shard_status status, int64_t count, const int *owners,
                                shard_route *route) {
    int64_t *counts = NULL;
    MPI_Request *sends = NULL;
    *route = (shard_route){.comm = comm};
    if (status == SHARD_OK) status = sort_by_owner(route, count, owners);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(counts, route->to.count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(sends, route->to.count);
    SHARD_TRY(shard_agree(comm, status));
    status = exchange_counts(route, counts, sends);
    if (status == SHARD_OK) status = list_peers(comm, &route->from);
    status = shard_agree(comm, status);
done:
    free(counts);
    free((void *)sends);
    return status;
}

shard_status shard_route_to_owners(const shard_layout *layout, shard_status status, int64_t count, const int64_t *rows,
                                   shard_route *route) {
    int *owners = NULL, owner = 0;
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(owners, count);
    for (int64_t i = 0; status == SHARD_OK && i < count; i++) {
        if (rows[i] < layout->starts[owner] || rows[i] >= layout->starts[owner + 1])
            owner = shard_layout_owner(layout, rows[i]);
        owners[i] = owner;
    }
    status = shard_route_create(layout->comm, status, count, owners, route);
    free(owners);
    SHARD_CHECK(status);
    SHARD_CHECK(shard_route_send(route, SHARD_OK, sizeof *rows, rows, (void *)&route->asked));
    for (int64_t i = 0; i < route->from.items; i++) route->asked[i] -= layout->first;
    return SHARD_OK;
}

/* One end of a transfer. With an order, or on a GPU, its items pass through `packed`, one round at a time. */
typedef struct {
    const shard_peers *peers;
    const int64_t *order;
    char *items, *packed;
    size_t bytes;
    int64_t round_items;
    shard_device *gpu; /* that has the items, which then have no order; or NULL */
    shard_buffer pinned;
    shard_status copied; /* a failure does not stop the rounds, which other ranks wait for */
} transfer_end;

static int64_t items_in_round(const transfer_end *end, int peer, int64_t done) {
    const int64_t left = end->peers->starts[peer + 1] - end->peers->starts[peer] - done;
    return left < 0 ? 0 : left < end->round_items ? left : end->round_items;
}

static shard_status prepare_end(transfer_end *end) {
    int64_t most = 0;
    end->round_items = end->bytes < ROUND_BYTES ? ROUND_BYTES / (int64_t)end->bytes : 1;
    for (int peer = 0; peer < end->peers->count; peer++) most += items_in_round(end, peer, 0);
    if (end->order) return shard_host_alloc(most, end->bytes, (void *)&end->packed);
    if (end->gpu) SHARD_CHECK(shard_buffer_alloc_in(end->gpu, SHARD_SPACE_PINNED, most, end->bytes, &end->pinned));
    end->packed = end->pinned.data;
    return SHARD_OK;
}

static void release_end(transfer_end *end) {
    if (end->order) free(end->packed);
    shard_buffer_free(&end->pinned);
}

static shard_status copy_round(const transfer_end *end, int64_t done, bool pack) {
    char *packed = end->packed;
    for (int peer = 0; peer < end->peers->count; peer++) {
        const size_t bytes = (size_t)items_in_round(end, peer, done) * end->bytes;
        if (bytes == 0) continue;
        char *items = end->items + (size_t)(end->peers->starts[peer] + done) * end->bytes;
        SHARD_CHECK(shard_copy_async(end->gpu, pack ? SHARD_COPY_DOWN : SHARD_COPY_UP, pack ? packed : items,
                                     pack ? items : packed, bytes));
        packed += bytes;
    }
    return end->gpu->kernels.runtime.wait(end->gpu);
}

static void reorder(transfer_end *end, int64_t done, bool pack) {
    if (end->gpu && end->copied == SHARD_OK) end->copied = copy_round(end, done, pack);
    char *packed = end->packed;
    for (int peer = 0; end->order && peer < end->peers->count; peer++) {
        const int64_t first = end->peers->starts[peer] + done, last = first + items_in_round(end, peer, done);
        for (int64_t k = first; k < last; k++, packed += end->bytes) {
            char *item = end->items + (size_t)end->order[k] * end->bytes;
            memcpy(pack ? packed : item, pack ? item : packed, end->bytes);
        }
    }
}

static shard_status post_round(const shard_comm *comm, const transfer_end *end, int64_t done, bool send,
                               MPI_Request *requests, int *posted) {
    size_t packed = 0;
    for (int peer = 0; peer < end->peers->count; peer++) {
        const int bytes = (int)((size_t)items_in_round(end, peer, done) * end->bytes), rank = end->peers->ranks[peer];
        if (bytes == 0) continue;
        char *data =
            end->packed ? end->packed + packed : end->items + (size_t)(end->peers->starts[peer] + done) * end->bytes;
        MPI_Request *request = &requests[(*posted)++];
        packed += (size_t)bytes;
        SHARD_CHECK(shard_mpi(send ? MPI_Isend(data, bytes, MPI_BYTE, rank, SHARD_TAG_ITEMS, comm->mpi, request)
                                   : MPI_Irecv(data, bytes, MPI_BYTE, rank, SHARD_TAG_ITEMS, comm->mpi, request)));
    }
    return SHARD_OK;
}

static shard_status run_rounds(const shard_comm *comm, transfer_end *out, transfer_end *in, MPI_Request *requests) {
    for (int64_t done = 0;; done += out->round_items) {
        int posted = 0;
        SHARD_CHECK(post_round(comm, in, done, false, requests, &posted));
        reorder(out, done, true);
        SHARD_CHECK(post_round(comm, out, done, true, requests, &posted));
        if (posted == 0) return SHARD_OK;
        SHARD_CHECK(shard_wait_all(posted, requests, MPI_STATUSES_IGNORE));
        reorder(in, done, false);
    }
}

static shard_status transfer(shard_comm *comm, shard_status status, transfer_end *out, transfer_end *in) {
    MPI_Request *requests = NULL;
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(requests, out->peers->count + in->peers->count);
    if (status == SHARD_OK) status = prepare_end(out);
    if (status == SHARD_OK) status = prepare_end(in);
    status = shard_agree(comm, status);
    if (status == SHARD_OK) status = run_rounds(comm, out, in, requests);
    release_end(out);
    release_end(in);
    free((void *)requests);
    return shard_first_failure(status, shard_first_failure(out->copied, in->copied));
}

static shard_status transfer_to_new(shard_comm *comm, shard_status status, transfer_end out, transfer_end in,
                                    void *received) {
    if (status == SHARD_OK) status = shard_host_alloc(in.peers->items, in.bytes, (void *)&in.items);
    status = transfer(comm, status, &out, &in);
    if (status != SHARD_OK) {
        free(in.items);
        in.items = NULL;
    }
    memcpy(received, (const void *)&in.items, sizeof in.items);
    return status;
}

static transfer_end near_end(const shard_route *route, size_t bytes, const void *items) {
    return (transfer_end){.peers = &route->to, .order = route->order, .items = (char *)items, .bytes = bytes};
}

static transfer_end far_end(const shard_route *route, size_t bytes, shard_device *device, const void *items) {
    shard_device *gpu = device && device->backend == SHARD_BACKEND_GPU ? device : NULL;
    return (transfer_end){.peers = &route->from, .items = (char *)items, .bytes = bytes, .gpu = gpu};
}

shard_status shard_route_send(const shard_route *route, shard_status status, size_t bytes, const void *items,
                              void *received) {
    return transfer_to_new(route->comm, status, near_end(route, bytes, items), far_end(route, bytes, NULL, NULL),
                           received);
}

shard_status shard_route_reply(const shard_route *route, shard_status status, size_t bytes, const void *replies,
                               void *received) {
    return transfer_to_new(route->comm, status, far_end(route, bytes, NULL, replies), near_end(route, bytes, NULL),
                           received);
}

shard_status shard_route_look_up(const shard_route *route, shard_status status, size_t bytes, const void *own,
                                 void *received) {
    const transfer_end out = {.peers = &route->from, .order = route->asked, .items = (char *)own, .bytes = bytes};
    return transfer_to_new(route->comm, status, out, near_end(route, bytes, NULL), received);
}

shard_status shard_route_deliver(const shard_route *route, shard_status status, size_t bytes, const void *items,
                                 shard_device *device, void *received) {
    transfer_end out = near_end(route, bytes, items), in = far_end(route, bytes, device, received);
    return shard_agree(route->comm, transfer(route->comm, status, &out, &in));
}

shard_status shard_route_retrieve(const shard_route *route, shard_status status, size_t bytes, shard_device *device,
                                  const void *replies, void *received) {
    transfer_end out = far_end(route, bytes, device, replies), in = near_end(route, bytes, received);
    return shard_agree(route->comm, transfer(route->comm, status, &out, &in));
}

shard_status shard_fetch_items(const shard_layout *layout, shard_status status, size_t bytes, const void *own,
                               int64_t count, const int64_t *wanted, void *fetched) {
    shard_route route = {0};
    status = shard_route_to_owners(layout, status, count, wanted, &route);
    status = shard_route_look_up(&route, status, bytes, own, fetched);
    shard_route_free(&route);
    return status;
}
