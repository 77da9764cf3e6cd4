#include "runs.h"

#include "kernels/base/host_memory.h"
#include "kernels/cpu/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DIGIT_BITS = 12 };

shard_status shard_store_reserve(shard_entry_store *store, int64_t count) {
    if (store->slab && count <= store->room) return SHARD_OK;
    const int64_t capacity = count + store->growth;
    const size_t bytes = shard_entry_bytes(store->shape);
    shard_word *slab = NULL;
    SHARD_CHECK(shard_bulk_alloc(capacity + 1, bytes, (void *)&slab));
    if (store->slab) shard_discard_pages(store->next, (size_t)store->room * bytes); /* the rest of a huge page */
    slab->link = store->slab;
    *store = (shard_entry_store){store->shape, slab, slab + shard_entry_words(store->shape), capacity,
                                 shard_max(count, capacity / 4)};
    return SHARD_OK;
}

shard_status shard_entry_list_start(const shard_header *header, int threads, int64_t expected_entries,
                                    shard_entry_list *list) {
    const bool wide = header->rows < 0 || header->rows > INT32_MAX || header->cols > INT32_MAX;
    list->shape = (shard_entry_shape){wide, header->parts == 2};
    SHARD_CHECK(SHARD_HOST_ALLOC(list->stores, threads));
    for (; list->store_count < threads; list->store_count++)
        list->stores[list->store_count] =
            (shard_entry_store){.shape = list->shape, .growth = expected_entries / threads};
    return SHARD_OK;
}

shard_status shard_entry_list_add(shard_entry_list *list, shard_entry_run run) {
    if (run.count == 0) return SHARD_OK;
    if (list->count == list->capacity) {
        SHARD_CHECK(shard_host_resize(2 * list->count + 1, sizeof *list->runs, (void *)&list->runs));
        list->capacity = 2 * list->count + 1;
    }
    list->runs[list->count++] = run;
    return SHARD_OK;
}

int64_t shard_entry_list_entries(const shard_entry_list *list) {
    int64_t entries = 0;
    for (int64_t i = 0; i < list->count; i++) entries += list->runs[i].count;
    return entries;
}

void shard_entry_list_free(shard_entry_list *list) {
    for (int i = 0; i < list->store_count; i++)
        for (shard_word *slab = list->stores[i].slab, *earlier = NULL; slab; slab = earlier) {
            earlier = slab->link;
            free(slab);
        }
    free(list->stores);
    free(list->runs);
    *list = (shard_entry_list){0};
}

shard_status shard_entry_list_add_diagonal(shard_entry_list *list, int64_t rows, int64_t line) {
    SHARD_CHECK(shard_store_reserve(list->stores, rows));
    shard_entry_run run = shard_store_take(list->stores, rows);
    run.line = line;
    memset(run.words, 0, (size_t)rows * shard_entry_bytes(list->shape));
    for (int64_t i = 0; i < rows; i++) shard_entry_move_to(list->shape, shard_entry_at(list->shape, &run, i), i, i);
    return shard_entry_list_add(list, run);
}

/* One pass of a radix sort, by the `bits` bits from `shift` on of each row's distance from `lowest`. */
SHARD_INLINE void sort_by_digit(shard_entry_shape shape, shard_entry_run from, int64_t lowest, int shift, int bits,
                                shard_word *to) {
    const int words = shard_entry_words(shape);
    const int64_t mask = ((int64_t)1 << bits) - 1;
    const shard_word *end = shard_entry_at(shape, &from, from.count);
    uint32_t next[1 << MOST_DIGIT_BITS];
    memset(next, 0, sizeof *next << bits);
    for (const shard_word *entry = from.words; entry < end; entry += words)
        next[(shard_entry_row(shape, entry) - lowest) >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        start += next[digit];
        next[digit] = start - next[digit];
    }
    for (const shard_word *entry = from.words; entry < end; entry += words)
        shard_entry_copy(shape, to + (size_t)next[(shard_entry_row(shape, entry) - lowest) >> shift & mask]++ * words,
                         entry);
}

SHARD_INLINE shard_status sort_run(shard_entry_shape shape, shard_entry_run run, shard_sort_room *room) {
    int64_t sorted = 1;
    while (sorted < run.count && shard_run_row(shape, &run, sorted - 1) <= shard_run_row(shape, &run, sorted)) sorted++;
    if (sorted >= run.count) return SHARD_OK;
    int64_t lowest = INT64_MAX, highest = 0;
    for (int64_t i = 0; i < run.count; i++) {
        lowest = shard_min(lowest, shard_run_row(shape, &run, i));
        highest = shard_max(highest, shard_run_row(shape, &run, i));
    }
    if (run.count > room->capacity) {
        SHARD_CHECK(shard_host_resize(run.count + run.count / 4, shard_entry_bytes(shape), (void *)&room->words));
        room->capacity = run.count + run.count / 4;
    }
    const int all_bits = 64 - __builtin_clzll((uint64_t)(highest - lowest));
    const int passes = (all_bits - 1) / MOST_DIGIT_BITS + 1, bits = (all_bits - 1) / passes + 1;
    const shard_entry_run spare = {.words = room->words, .count = run.count};
    for (int pass = 0; pass < passes; pass++)
        sort_by_digit(shape, pass % 2 ? spare : run, lowest, pass * bits, bits, pass % 2 ? run.words : spare.words);
    if (passes % 2) memcpy(run.words, spare.words, (size_t)run.count * shard_entry_bytes(shape));
    return SHARD_OK;
}

shard_status shard_run_sort(shard_entry_shape shape, const shard_entry_run *run, shard_sort_room *room) {
    return shard_is_usual_shape(shape) ? sort_run(SHARD_USUAL_SHAPE, *run, room) : sort_run(shape, *run, room);
}

shard_entry_run shard_run_cut(shard_entry_shape shape, shard_entry_run *run, int64_t row) {
    int64_t low = 0, high = 0;
    if (run->count > 0 && shard_run_row(shape, run, run->count - 1) < row) low = high = run->count;
    while (high < run->count && shard_run_row(shape, run, high) < row) {
        low = high + 1;
        high = shard_min(2 * low, run->count);
    }
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (shard_run_row(shape, run, middle) < row) low = middle + 1;
        else high = middle;
    }
    return shard_run_split(shape, run, low);
}
