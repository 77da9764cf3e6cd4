/* Finding the distinct ones among some indices, and numbering them, all in back-end memory. */
#ifndef SHARD_DIST_NUMBERING_H
#define SHARD_DIST_NUMBERING_H

#include "dist/transport/host.h"

/* It starts as {0}, and needs freeing even after a failure. */
typedef struct {
    int64_t count;
    shard_index keys;    /* ascending, and as wide as they were given */
    shard_index starts;  /* of each one's run among the sorted keys, and then their end */
    shard_index numbers; /* the place in `keys` of each key that was given; only from shard_number_keys() */
} shard_numbering;

/* Local. There is at least one key, and all are in [0, limit). The first takes them sorted. */
shard_status shard_find_runs(shard_device *device, int64_t limit, int64_t count, shard_ints keys, shard_numbering *out);
shard_status shard_number_keys(shard_device *device, int64_t limit, int64_t count, shard_ints keys,
                               shard_numbering *out);
void shard_numbering_free(shard_numbering *numbering);

#endif
