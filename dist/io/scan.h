/* Parsing a text file on all ranks. In each round every rank takes the next block of lines, in rank order. */
#ifndef SHARD_DIST_IO_SCAN_H
#define SHARD_DIST_IO_SCAN_H

#include "input.h"

/* A rank's entries, wherever they belong. It starts as {0}. */
typedef struct {
    shard_entries entries;
    shard_entry_run *blocks; /* one for each round */
    int64_t rounds;
} shard_scanned;

/* Collective. Reports the file's first fault, whatever the number of ranks. `out` needs freeing even then. */
shard_status shard_scan_text(shard_input *input, shard_comm *comm, shard_scanned *out);

void shard_scanned_free(shard_scanned *scanned);

#endif
