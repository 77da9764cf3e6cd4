/* A binary heap of items with keys, the least first. Its owner provides the array, and sees that there is room. */
#ifndef SHARD_DIST_HEAP_H
#define SHARD_DIST_HEAP_H

#include <stdint.h>

typedef struct {
    double key;
    int32_t item;
} shard_keyed;

typedef struct {
    shard_keyed *entries;
    int64_t count;
} shard_heap;

static inline void shard_heap_push(shard_heap *heap, double key, int32_t item) {
    int64_t hole = heap->count++;
    for (; hole > 0 && heap->entries[(hole - 1) / 2].key > key; hole = (hole - 1) / 2)
        heap->entries[hole] = heap->entries[(hole - 1) / 2];
    heap->entries[hole] = (shard_keyed){key, item};
}

static inline shard_keyed shard_heap_pop(shard_heap *heap) {
    shard_keyed *entries = heap->entries;
    const shard_keyed least = entries[0], last = entries[--heap->count];
    int64_t hole = 0;
    for (int64_t child = 1; child < heap->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < heap->count && entries[child + 1].key < entries[child].key;
        if (entries[child].key >= last.key) break;
        entries[hole] = entries[child];
    }
    entries[hole] = last;
    return least;
}

#endif
