/* Runs of entries, each from one block of a file and sorted by row, and the memory that holds them. */
#ifndef SHARD_IO_RUNS_H
#define SHARD_IO_RUNS_H

#include "entries.h"

/* Memory for one thread's runs, in slabs that never move. What is never written costs nothing. */
typedef struct {
    shard_entry_shape shape;
    shard_word *slab; /* the latest, whose first word leads to the one before */
    shard_word *next;
    int64_t room, growth; /* in entries: at `next`, and what a new slab has beyond what is asked for */
} shard_entry_store;

/* Makes room for `count` entries at `next`. */
shard_status shard_store_reserve(shard_entry_store *store, int64_t count);

/* Takes the first `count` entries of that room. */
static inline shard_entry_run shard_store_take(shard_entry_store *store, int64_t count) {
    const shard_entry_run run = {.words = store->next, .count = count};
    store->next += count * shard_entry_words(store->shape);
    store->room -= count;
    return run;
}

/* A rank's entries. It starts as {0}. */
typedef struct {
    shard_entry_shape shape;
    shard_entry_store *stores;
    int store_count;
    shard_entry_run *runs; /* in file order, and none is empty */
    int64_t count, capacity;
} shard_entry_list;

shard_status shard_entry_list_start(const shard_header *header, int threads, int64_t expected_entries,
                                    shard_entry_list *list);
shard_status shard_entry_list_add(shard_entry_list *list, shard_entry_run run);
int64_t shard_entry_list_entries(const shard_entry_list *list);
void shard_entry_list_free(shard_entry_list *list);

/* Adds zeros on the diagonal, which a skew-symmetric array leaves out, as a run after `line`. */
shard_status shard_entry_list_add_diagonal(shard_entry_list *list, int64_t rows, int64_t line);

/* Scratch for sorting. It starts as {0}; release `words` with free(). */
typedef struct {
    shard_word *words;
    int64_t capacity;
} shard_sort_room;

/* Entries of one row keep their order. */
shard_status shard_run_sort(shard_entry_shape shape, const shard_entry_run *run, shard_sort_room *room);

/* Removes the entries of the rows below `row` from a sorted run, and returns them. It is quick if they are few. */
shard_entry_run shard_run_cut(shard_entry_shape shape, shard_entry_run *run, int64_t row);

#endif
