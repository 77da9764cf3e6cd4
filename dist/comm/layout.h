/* The inside of a layout. */
#ifndef SHARD_DIST_LAYOUT_H
#define SHARD_DIST_LAYOUT_H

#include "comm.h"

struct shard_layout {
    shard_comm *comm;
    int references;
    int64_t global, first, count; /* rows in all; this rank's are [first, first + count) */
    int64_t *starts;              /* each rank's `first`, and then `global` */
    int64_t *origins;             /* the user's number for each of the rank's rows; NULL unless they were renumbered */
};

shard_layout *shard_layout_retain(shard_layout *layout);

/* Collective. shard_layout_create(), after work that may have failed. */
shard_status shard_layout_make(shard_comm *comm, shard_status status, int64_t local_rows, shard_layout **out);

/* The i for which starts[i] <= position < starts[i + 1], among `count` blocks. */
int shard_block_of(const int64_t *starts, int count, int64_t position);

/* The rank that owns a row in [0, global). */
int shard_layout_owner(const shard_layout *layout, int64_t row);

static inline bool shard_layout_owns(const shard_layout *layout, int64_t row) {
    return (uint64_t)row - (uint64_t)layout->first < (uint64_t)layout->count;
}

/* The number by which the user knows the rank's i-th row. */
static inline int64_t shard_layout_origin(const shard_layout *layout, int64_t i) {
    return layout->origins ? layout->origins[i] : layout->first + i;
}

/* The ranks that have rows. */
int shard_layout_holders(const shard_layout *layout);

/* A number that is the same for equal layouts, and hardly ever for others. */
uint32_t shard_layout_fingerprint(const shard_layout *layout);

/* The answer is the same on every rank. */
bool shard_layout_equal(const shard_layout *a, const shard_layout *b);

#endif
