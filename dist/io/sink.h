/* One write of an output file. It is made of sections, in each of which every rank adds its bytes, in rank order.
 *
 * Rank 0 writes as it goes. The others keep a section until they know where it belongs, and then write it there; or
 * they send it to rank 0, if the output is a pipe, or they cannot all reach the file and safely write it at once. */
#ifndef SHARD_DIST_IO_SINK_H
#define SHARD_DIST_IO_SINK_H

#include "kernels/cpu/parallel.h"
#include "output.h"

enum { SHARD_SINK_ITEM_BYTES = 128, SHARD_SINK_CHUNK_BYTES = 1 << 18 };

typedef struct {
    shard_output *output;
    shard_status status; /* this rank's first failure, after which its bytes are dropped */
    int descriptor;
    bool in_place;      /* every rank writes its own bytes */
    bool has_own_cache; /* and rank 0 cannot flush them */
    char *chunk;        /* for what other ranks send */
    char *kept;
    int64_t kept_bytes, kept_capacity;
    int64_t written; /* by rank 0, or before its place in the file */
} shard_sink;

/* Collective. shard_sink_close() must follow, even after a failure. */
shard_status shard_sink_open(shard_output *output, shard_status status, shard_sink *sink);

/* Writes `items` at `at`, in up to SHARD_SINK_ITEM_BYTES each, and returns their end. It runs on any thread. */
typedef char *shard_item_writer(const void *job, shard_range items, char *at);

/* Adds `count` items, which `threads` threads format and compress. The bytes do not depend on their number. */
void shard_sink_put(shard_sink *sink, int threads, int64_t count, shard_item_writer *writer, const void *job);

/* Collective. */
void shard_sink_end_section(shard_sink *sink);

/* Collective. Ends the last section and puts the file in place, or removes it after any failure. */
shard_status shard_sink_close(shard_sink *sink, shard_status status);

#endif
