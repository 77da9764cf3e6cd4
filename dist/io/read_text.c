/* Parsed entries go to the owners of their rows, a block at a time, and are put back in file order there. */
#include "dist/transport/route.h"
#include "input.h"

#include <stdlib.h>
#include <string.h>

/* Entries that have come from one block of the file. */
typedef struct {
    int64_t block, arrival;
    shard_entry_run run;
} parcel;

/* What a rank receives takes the place of the blocks that it has sent, and only the excess needs new memory. */
typedef struct {
    const shard_layout *layout;
    shard_scanned *scanned;
    int64_t sent, refilled; /* blocks, in the order of sending */
    shard_entry_run hole;   /* what is still free of the last block refilled */
    parcel *parcels;
    int64_t count, capacity;
    int *owners;
} exchange;

static shard_status balance_entries(shard_comm *comm, int64_t rows, const shard_entries *entries,
                                    shard_layout **layout) {
    if (comm->size == 1) return shard_layout_make(comm, SHARD_OK, rows, layout);
    shard_row_histogram histogram;
    const shard_status status = shard_histogram_create(comm, rows, &histogram);
    const shard_entries list = *entries;
    for (int64_t i = 0; status == SHARD_OK && i < list.count; i++)
        histogram.entries[shard_bucket_of(&histogram, shard_entry_row(list.shape, shard_entry_at(&list, i)))]++;
    return shard_balance(comm, status, &histogram, layout, &(int64_t){0});
}

/* Ranks begin at different places in the file. In a sorted file they would otherwise all send to one owner at once. */
static int64_t round_to_send(const shard_comm *comm, int rank, int64_t step, int64_t rounds) {
    return (step + rank * rounds / comm->size) % rounds;
}

static shard_entry_run block_to_send(const exchange *trade, int64_t step) {
    const shard_comm *comm = trade->layout->comm;
    return trade->scanned->blocks[round_to_send(comm, comm->rank, step, trade->scanned->rounds)];
}

static shard_status find_owners(exchange *trade, shard_entry_run run) {
    const shard_layout *layout = trade->layout;
    const shard_entries entries = trade->scanned->entries;
    SHARD_CHECK(shard_host_resize(run.count, sizeof *trade->owners, (void *)&trade->owners));
    int owner = 0;
    for (int64_t i = 0; i < run.count; i++) {
        const int64_t row = shard_entry_row(entries.shape, shard_entry_at(&entries, run.first + i));
        if (row < layout->starts[owner] || row >= layout->starts[owner + 1]) owner = shard_layout_owner(layout, row);
        trade->owners[i] = owner;
    }
    return SHARD_OK;
}

/* Finds room for some or all of `count` entries. */
static shard_status find_room(exchange *trade, int64_t count, shard_entry_run *room) {
    shard_entries *entries = &trade->scanned->entries;
    shard_entry_run *hole = &trade->hole;
    while (hole->count == 0 && trade->refilled < trade->sent) *hole = block_to_send(trade, trade->refilled++);
    if (hole->count == 0) {
        SHARD_CHECK(shard_entries_reserve(entries, count));
        *hole = (shard_entry_run){entries->count, count};
        entries->count += count;
    }
    *room = (shard_entry_run){hole->first, count < hole->count ? count : hole->count};
    *hole = (shard_entry_run){hole->first + room->count, hole->count - room->count};
    return SHARD_OK;
}

static shard_status keep(exchange *trade, int64_t block, const char *items, int64_t count) {
    const shard_entries *entries = &trade->scanned->entries;
    const size_t bytes = shard_entry_bytes(entries->shape);
    for (shard_entry_run room; count > 0; count -= room.count, items += (size_t)room.count * bytes) {
        SHARD_CHECK(find_room(trade, count, &room));
        memcpy(shard_entry_at(entries, room.first), items, (size_t)room.count * bytes);
        if (trade->count == trade->capacity) {
            SHARD_CHECK(shard_host_resize(2 * trade->count + 1, sizeof *trade->parcels, (void *)&trade->parcels));
            trade->capacity = 2 * trade->count + 1;
        }
        trade->parcels[trade->count] = (parcel){block, trade->count, room};
        trade->count++;
    }
    return SHARD_OK;
}

/* Collective. `kept` carries this rank's failure to keep what it got, which the others learn of in the next step. */
static shard_status trade_block(exchange *trade, shard_status *kept) {
    shard_comm *comm = trade->layout->comm;
    const shard_entries *entries = &trade->scanned->entries;
    const size_t bytes = shard_entry_bytes(entries->shape);
    const int64_t step = trade->sent++;
    const shard_entry_run run = block_to_send(trade, step);
    shard_route route = {0};
    char *items = NULL;
    shard_status status = *kept == SHARD_OK ? find_owners(trade, run) : *kept;
    SHARD_TRY(shard_route_create(comm, status, run.count, trade->owners, &route));
    SHARD_TRY(shard_route_send(&route, SHARD_OK, bytes, shard_entry_at(entries, run.first), (void *)&items));
    const shard_peers *from = &route.from;
    for (int i = 0; i < from->count && *kept == SHARD_OK; i++) {
        const int64_t round = round_to_send(comm, from->ranks[i], step, trade->scanned->rounds);
        *kept = keep(trade, round * comm->size + from->ranks[i], items + (size_t)from->starts[i] * bytes,
                     from->starts[i + 1] - from->starts[i]);
    }
done:
    free(items);
    shard_route_free(&route);
    return status;
}

static int compare_parcels(const void *a, const void *b) {
    const parcel *left = a, *right = b;
    const int64_t difference =
        left->block != right->block ? left->block - right->block : left->arrival - right->arrival;
    return (difference > 0) - (difference < 0);
}

static shard_status list_in_file_order(const exchange *trade) {
    shard_scanned *scanned = trade->scanned;
    SHARD_CHECK(shard_host_resize(trade->count, sizeof *scanned->blocks, (void *)&scanned->blocks));
    if (trade->count > 0) qsort(trade->parcels, (size_t)trade->count, sizeof *trade->parcels, compare_parcels);
    for (int64_t i = 0; i < trade->count; i++) scanned->blocks[i] = trade->parcels[i].run;
    scanned->rounds = trade->count;
    return SHARD_OK;
}

/* Collective. Replaces a rank's blocks by those that hold its own rows. */
static shard_status send_to_owners(const shard_layout *layout, shard_scanned *scanned) {
    exchange trade = {.layout = layout, .scanned = scanned};
    shard_status status = SHARD_OK, kept = SHARD_OK;
    while (trade.sent < scanned->rounds) SHARD_TRY(trade_block(&trade, &kept));
    status = shard_agree(layout->comm, kept == SHARD_OK ? list_in_file_order(&trade) : kept);
done:
    free(trade.parcels);
    free(trade.owners);
    return status;
}

shard_status shard_read_text_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows) {
    shard_status status = SHARD_OK;
    shard_scanned scanned = {0};
    SHARD_TRY(shard_scan_text(input, comm, &scanned));
    SHARD_TRY(shard_input_check_rows(input, *layout));
    if (!*layout) SHARD_TRY(balance_entries(comm, input->header.rows, &scanned.entries, layout));
    if (comm->size > 1) SHARD_TRY(send_to_owners(*layout, &scanned));
    int64_t entries = 0;
    for (int64_t i = 0; i < scanned.rounds; i++) entries += scanned.blocks[i].count;
    status = shard_input_alloc_rows(input, *layout, entries, rows);
    if (status == SHARD_OK) status = shard_file_rows_collect(rows, &scanned.entries, scanned.blocks, scanned.rounds);
    status = shard_agree(comm, status);
done:
    shard_scanned_free(&scanned);
    return status;
}
