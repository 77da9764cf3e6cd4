/* Parsed entries go to the owners of their rows, a block at a time, and are put back in file order there. */
#include "balance.h"
#include "route.h"
#include "scan.h"

#include <stdlib.h>
#include <string.h>

/* The entries that one block of the file has for this rank. */
typedef struct {
    int64_t block;
    shard_entry_run span;
} parcel;

typedef struct {
    shard_entries entries;
    parcel *parcels;
    int64_t count, capacity;
} inbox;

static shard_status balance_entries(shard_comm *comm, int64_t rows, const shard_entries *entries, shard_layout **layout,
                                    int64_t *local_entries) {
    if (comm->size == 1) return shard_layout_make(comm, SHARD_OK, rows, layout);
    shard_row_histogram histogram;
    const shard_status status = shard_histogram_create(comm, rows, &histogram);
    const shard_entries list = *entries;
    for (int64_t i = 0; status == SHARD_OK && i < list.count; i++)
        histogram.entries[shard_entry_row(list.shape, shard_entry_at(&list, i)) >> histogram.shift]++;
    return shard_balance(comm, status, &histogram, layout, local_entries);
}

/* Ranks begin at different places in the file. In a sorted file they would otherwise all send to one owner at once. */
static int64_t round_to_send(const shard_comm *comm, int rank, int64_t step, int64_t rounds) {
    return (step + rank * rounds / comm->size) % rounds;
}

static shard_status find_owners(const shard_layout *layout, const shard_entries *entries, shard_entry_run span,
                                int **owners) {
    SHARD_CHECK(shard_host_resize(span.count, sizeof **owners, (void *)owners));
    int owner = 0;
    for (int64_t i = 0; i < span.count; i++) {
        const int64_t row = shard_entry_row(entries->shape, shard_entry_at(entries, span.first + i));
        if (row < layout->starts[owner] || row >= layout->starts[owner + 1]) owner = shard_layout_owner(layout, row);
        (*owners)[i] = owner;
    }
    return SHARD_OK;
}

static shard_status receive(inbox *in, const shard_route *route, const void *items, int64_t step, int64_t rounds) {
    const shard_peers *from = &route->from;
    SHARD_CHECK(shard_entries_reserve(&in->entries, from->items));
    if (in->count + from->count > in->capacity) {
        in->capacity = 2 * (in->count + from->count);
        SHARD_CHECK(shard_host_resize(in->capacity, sizeof *in->parcels, (void *)&in->parcels));
    }
    for (int i = 0; i < from->count; i++) {
        const int64_t round = round_to_send(route->comm, from->ranks[i], step, rounds);
        in->parcels[in->count++] =
            (parcel){round * route->comm->size + from->ranks[i],
                     {in->entries.count + from->starts[i], from->starts[i + 1] - from->starts[i]}};
    }
    memcpy(shard_entry_at(&in->entries, in->entries.count), items,
           (size_t)from->items * shard_entry_bytes(in->entries.shape));
    in->entries.count += from->items;
    return SHARD_OK;
}

/* Collective. A rank's memory for the entries that it has sent is released as those that it receives take their place.
 */
static shard_status exchange(const shard_layout *layout, shard_scanned *scanned, int64_t expected, inbox *in) {
    shard_comm *comm = layout->comm;
    shard_entries *entries = &scanned->entries;
    int *owners = NULL;
    in->entries.shape = entries->shape;
    shard_status status = shard_entries_reserve(&in->entries, expected);
    for (int64_t step = 0; step < scanned->rounds; step++) {
        const shard_entry_run span = scanned->blocks[round_to_send(comm, comm->rank, step, scanned->rounds)];
        shard_route route = {0};
        void *items = NULL;
        if (status == SHARD_OK) status = find_owners(layout, entries, span, &owners);
        status = shard_route_create(comm, status, span.count, owners, &route);
        if (status == SHARD_OK)
            status = shard_route_send(&route, status, shard_entry_bytes(entries->shape),
                                      shard_entry_at(entries, span.first), (void *)&items);
        const bool stop = status != SHARD_OK; /* on all ranks alike, unlike a failure to receive */
        if (!stop) status = receive(in, &route, items, step, scanned->rounds);
        free(items);
        shard_route_free(&route);
        shard_entries_discard(entries, span);
        if (stop) break;
    }
    free(owners);
    return shard_agree(comm, status);
}

static int compare_parcels(const void *a, const void *b) {
    const int64_t left = ((const parcel *)a)->block, right = ((const parcel *)b)->block;
    return (left > right) - (left < right);
}

/* Collective. Replaces a rank's blocks by those that hold its own rows. */
static shard_status send_to_owners(const shard_layout *layout, shard_scanned *scanned, int64_t expected) {
    inbox in = {0};
    shard_status status = exchange(layout, scanned, expected, &in);
    shard_scanned_free(scanned);
    scanned->entries = in.entries;
    SHARD_TRY(status);
    SHARD_TRY(SHARD_HOST_ALLOC(scanned->blocks, in.count));
    if (in.count > 0) qsort(in.parcels, (size_t)in.count, sizeof *in.parcels, compare_parcels);
    for (; scanned->rounds < in.count; scanned->rounds++)
        scanned->blocks[scanned->rounds] = in.parcels[scanned->rounds].span;
done:
    free(in.parcels);
    return shard_agree(layout->comm, status);
}

shard_status shard_read_text_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows) {
    shard_status status = SHARD_OK;
    shard_scanned scanned = {0};
    SHARD_TRY(shard_scan_text(input, comm, &scanned));
    SHARD_TRY(shard_input_check_rows(input, *layout));
    int64_t expected = scanned.entries.count;
    if (!*layout) SHARD_TRY(balance_entries(comm, input->header.rows, &scanned.entries, layout, &expected));
    if (comm->size > 1) SHARD_TRY(send_to_owners(*layout, &scanned, expected));
    status = shard_input_alloc_rows(input, *layout, scanned.entries.count, rows);
    if (status == SHARD_OK) status = shard_file_rows_collect(rows, &scanned.entries, scanned.blocks, scanned.rounds);
    status = shard_agree(comm, status);
done:
    shard_scanned_free(&scanned);
    return status;
}
