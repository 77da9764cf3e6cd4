/* zlib's inflation of a gzip file, from its start or from any block within it. Checksums are left to the caller. */
#ifndef SHARD_IO_INFLATER_H
#define SHARD_IO_INFLATER_H

#include "kernels/base/error.h"

#include <zlib.h>

enum { SHARD_WINDOW_BYTES = 1 << 15 }; /* how far back a block may refer */

typedef enum {
    SHARD_INFLATED_SOME,   /* and nothing else happened */
    SHARD_INFLATED_BLOCK,  /* the next thing is the start of a block */
    SHARD_INFLATED_MEMBER, /* whose trailer has been read */
    SHARD_INFLATED_ALL,    /* what follows the last member is ignored, as gzip does */
    SHARD_INFLATE_FAILED   /* with a message */
} shard_inflation;

/* What a member's trailer declares of its text, or what some text has. */
typedef struct {
    uint32_t crc, bytes;
} shard_checksum;

/* It starts as {0}, with its descriptor. */
typedef struct {
    int descriptor;
    z_stream zip;
    enum { SHARD_BEFORE_MEMBER, SHARD_IN_HEADER, SHARD_IN_BLOCKS, SHARD_IN_TRAILER } part;
    int64_t offset; /* in the file, of the end of what is buffered */
    shard_checksum trailer;
    unsigned char input[1 << 16];
} shard_inflater;

shard_status shard_inflater_start(shard_inflater *inflater);
void shard_inflater_end(shard_inflater *inflater);

/* Moves to the block that starts at a bit of the file, after the text in `window`. */
bool shard_inflater_seek(shard_inflater *inflater, int64_t bit, const unsigned char *window, size_t window_bytes);

/* Where it stands in the file: exactly, after SHARD_INFLATED_BLOCK. */
int64_t shard_inflater_bit(const shard_inflater *inflater);

/* Inflates to `text + *bytes`, which is before `text + room`, and moves `*bytes` on, even if it fails. */
shard_inflation shard_inflate(shard_inflater *inflater, unsigned char *text, size_t room, size_t *bytes);

/* A bit within the file's bytes [first, end) at which a block most likely starts, or -1. It spoils `scratch`. */
int64_t shard_inflater_find_block(shard_inflater *inflater, int64_t first, int64_t end, unsigned char *scratch);

enum { SHARD_SEARCH_BYTES = 1 << 19 }; /* of that scratch */

/* These set the message for damaged gzip data. */
shard_status shard_fail_truncated_gzip(void);
shard_status shard_fail_corrupt_gzip(void);

#endif
