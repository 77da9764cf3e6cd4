/* Parsed entries go to the owners of their rows, a run at a time, and are put back in file order there. */
#include "dist/transport/route.h"
#include "input.h"
#include "src/io/tasks.h"

#include <stdlib.h>
#include <string.h>

/* What a rank is told of the entries that it is about to get from one run. */
typedef struct {
    int64_t line, count;
} label;

/* What a rank receives takes the place of the runs that it has sent, and only the excess needs new memory. */
typedef struct {
    const shard_layout *layout;
    shard_entry_list *list;   /* of the rank's own rows */
    shard_entry_run *leaving; /* the runs with other ranks' rows */
    int64_t leaving_count, sent, refilled;
    shard_entry_run hole; /* what is still free of the last run refilled */
    label *labels;        /* of the run being sent, with their owners */
    int *owners;
} exchange;

typedef struct {
    const shard_entry_list *list;
    shard_row_histogram *histogram;
    int64_t *counts; /* a histogram's for each part */
} census;

static void count_part(void *argument, int part, int parts) {
    const census *job = argument;
    const shard_entry_list *list = job->list;
    int64_t *counts = job->counts + part * job->histogram->buckets;
    const shard_range own = shard_share(list->count, part, parts);
    for (int64_t i = own.begin; i < own.end; i++)
        for (shard_entry_run rest = list->runs[i]; rest.count > 0;) {
            const int64_t bucket = shard_bucket_of(job->histogram, shard_run_row(list->shape, &rest, 0));
            counts[bucket] += shard_run_cut(list->shape, &rest, (bucket + 1) * shard_bucket_rows(job->histogram)).count;
        }
}

static shard_status count_entries(const shard_entry_list *list, int threads, shard_row_histogram *histogram) {
    const int parts = (int)shard_min(threads, list->count + 1);
    census job = {list, histogram, NULL};
    SHARD_CHECK(SHARD_HOST_ALLOC(job.counts, parts * histogram->buckets));
    shard_run_parts(count_part, &job, parts);
    for (int part = 0; part < parts; part++)
        for (int64_t b = 0; b < histogram->buckets; b++)
            histogram->entries[b] += job.counts[part * histogram->buckets + b];
    free(job.counts);
    return SHARD_OK;
}

static shard_status balance_entries(shard_comm *comm, int64_t rows, const shard_entry_list *list,
                                    shard_layout **layout) {
    if (comm->size == 1) return shard_layout_make(comm, SHARD_OK, rows, layout);
    shard_row_histogram histogram;
    shard_status status = shard_histogram_create(comm, rows, &histogram);
    if (status == SHARD_OK) status = count_entries(list, comm->device->threads, &histogram);
    return shard_balance(comm, status, &histogram, layout, &(int64_t){0});
}

static shard_status set_aside_leaving(exchange *trade) {
    shard_entry_list *list = trade->list;
    SHARD_CHECK(SHARD_HOST_ALLOC(trade->labels, trade->layout->comm->size));
    SHARD_CHECK(SHARD_HOST_ALLOC(trade->owners, trade->layout->comm->size));
    SHARD_CHECK(SHARD_HOST_ALLOC(trade->leaving, list->count));
    int64_t staying = 0;
    for (int64_t i = 0; i < list->count; i++) {
        const shard_entry_run *run = &list->runs[i];
        const bool stays = shard_layout_owns(trade->layout, shard_run_row(list->shape, run, 0)) &&
                           shard_layout_owns(trade->layout, shard_run_row(list->shape, run, run->count - 1));
        if (stays) list->runs[staying++] = *run;
        else trade->leaving[trade->leaving_count++] = *run;
    }
    list->count = staying;
    return SHARD_OK;
}

/* Ranks begin at different places in their runs. Of a sorted stream they would otherwise all send to one owner. */
static shard_entry_run run_to_send(const exchange *trade, int64_t step) {
    const shard_comm *comm = trade->layout->comm;
    if (step >= trade->leaving_count) return (shard_entry_run){0};
    return trade->leaving[(step + comm->rank * trade->leaving_count / comm->size) % trade->leaving_count];
}

/* Returns the number of owners. */
static int write_labels(const exchange *trade, shard_entry_run run) {
    const shard_entry_shape shape = trade->list->shape;
    int count = 0;
    for (; run.count > 0; count++) {
        const int owner = shard_layout_owner(trade->layout, shard_run_row(shape, &run, 0));
        trade->owners[count] = owner;
        trade->labels[count] = (label){run.line, shard_run_cut(shape, &run, trade->layout->starts[owner + 1]).count};
    }
    return count;
}

static shard_status keep(exchange *trade, shard_entry_run arrived) {
    const shard_entry_shape shape = trade->list->shape;
    shard_entry_run *hole = &trade->hole;
    for (int piece = 0; arrived.count > 0; piece++) {
        if (hole->count == 0 && trade->refilled < trade->sent) *hole = run_to_send(trade, trade->refilled++);
        if (hole->count == 0) {
            SHARD_CHECK(shard_store_reserve(trade->list->stores, arrived.count));
            *hole = shard_store_take(trade->list->stores, arrived.count);
        }
        shard_entry_run room = shard_run_split(shape, hole, shard_min(arrived.count, hole->count));
        memcpy(room.words, shard_run_split(shape, &arrived, room.count).words,
               (size_t)room.count * shard_entry_bytes(shape));
        room.line = arrived.line;
        room.piece = piece;
        SHARD_CHECK(shard_entry_list_add(trade->list, room));
    }
    return SHARD_OK;
}

static shard_status list_peers(const shard_peers *like, const label *labels, shard_peers *out) {
    SHARD_CHECK(shard_peers_alloc(like->count, out));
    for (int peer = 0; peer < like->count; peer++) shard_peers_add(out, like->ranks[peer], labels[peer].count);
    return SHARD_OK;
}

/* Collective. `kept` carries this rank's failure to keep what it got, which the others learn of in the next step. */
static shard_status trade_run(exchange *trade, int64_t step, shard_status *kept) {
    shard_comm *comm = trade->layout->comm;
    const shard_entry_shape shape = trade->list->shape;
    const shard_entry_run run = run_to_send(trade, step);
    shard_route owners = {0}, entries = {.comm = comm};
    label *labels = NULL;
    shard_word *words = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_route_create(comm, *kept, write_labels(trade, run), trade->owners, &owners));
    SHARD_TRY(shard_route_send(&owners, SHARD_OK, sizeof *labels, trade->labels, (void *)&labels));
    status = list_peers(&owners.to, trade->labels, &entries.to);
    if (status == SHARD_OK) status = list_peers(&owners.from, labels, &entries.from);
    SHARD_TRY(shard_route_send(&entries, status, shard_entry_bytes(shape), run.words, (void *)&words));
    trade->sent += run.count > 0;
    for (int i = 0; i < entries.from.count && *kept == SHARD_OK; i++)
        *kept = keep(trade, (shard_entry_run){.words = words + entries.from.starts[i] * shard_entry_words(shape),
                                              .count = labels[i].count,
                                              .line = labels[i].line});
done:
    free(labels);
    free(words);
    shard_route_free(&owners);
    shard_route_free(&entries);
    return status;
}

static int compare_runs(const void *a, const void *b) {
    const shard_entry_run *left = a, *right = b;
    const int64_t difference = left->line != right->line ? left->line - right->line : left->piece - right->piece;
    return (difference > 0) - (difference < 0);
}

/* Collective. Replaces a rank's runs by those that hold its own rows. */
static shard_status send_to_owners(const shard_layout *layout, shard_entry_list *list) {
    exchange trade = {.layout = layout, .list = list};
    shard_status status = set_aside_leaving(&trade), kept = SHARD_OK;
    int64_t steps = trade.leaving_count;
    SHARD_TRY(shard_allreduce(layout->comm, status, &steps, 1, MPI_INT64_T, MPI_MAX));
    for (int64_t step = 0; step < steps; step++) SHARD_TRY(trade_run(&trade, step, &kept));
    SHARD_TRY(shard_agree(layout->comm, kept));
    if (list->count > 0) qsort(list->runs, (size_t)list->count, sizeof *list->runs, compare_runs);
done:
    free(trade.leaving);
    free(trade.labels);
    free(trade.owners);
    return status;
}

shard_status shard_read_text_rows(shard_input *input, shard_comm *comm, shard_layout **layout, shard_file_rows *rows) {
    shard_status status = SHARD_OK;
    shard_entry_list list = {0};
    SHARD_TRY(shard_scan_text(input, comm, &list));
    shard_source_close(input->source); /* with its buffers, before the most memory is needed */
    input->source = NULL;
    SHARD_TRY(shard_input_check_rows(input, *layout));
    if (!*layout) SHARD_TRY(balance_entries(comm, input->header.rows, &list, layout));
    if (comm->size > 1) SHARD_TRY(send_to_owners(*layout, &list));
    status = shard_input_alloc_rows(input, *layout, shard_entry_list_entries(&list), rows);
    if (status == SHARD_OK) status = shard_file_rows_collect(rows, &list, comm->device->threads);
    status = shard_agree(comm, status);
done:
    shard_entry_list_free(&list);
    return status;
}
