/* The bytes of an input file, plain or gzipped, handed out as whole lines. Messages give the cause but not the file. */
#ifndef SHARD_IO_SOURCE_H
#define SHARD_IO_SOURCE_H

#include "kernels/base/error.h"

enum {
    SHARD_BLOCK_BYTES = 1 << 20, /* the most that is asked for at once */
    SHARD_LINE_LIMIT = 1 << 20,
    SHARD_TEXT_BYTES = SHARD_BLOCK_BYTES + SHARD_LINE_LIMIT + (1 << 13) /* the most that is handed out at once */
};

/* Lines, the last of which ends in a newline too. A line over the limit may be cut short, but stays over it. */
typedef struct {
    const char *begin, *end;
} shard_text;

/* What tells a plain file from another of the same name on another node. */
typedef struct {
    int64_t bytes; /* -1 for input that can only be read in order: a pipe, or gzip */
    int64_t inode;
} shard_file_identity;

typedef struct shard_source shard_source;

shard_status shard_source_open(const char *path, shard_source **out);
/* Opens a plain file that another process has open. Gives NULL, and no error, if `path` names something else here. */
shard_status shard_source_open_same(const char *path, shard_file_identity identity, shard_source **out);
void shard_source_close(shard_source *source);

/* Lets a gzipped file be unzipped on that many threads from now on, if that gains, as `*used` tells. Call it once. */
shard_status shard_source_use_threads(shard_source *source, int threads, bool *used);

shard_file_identity shard_source_identity(const shard_source *source);
/* An upper bound on the bytes that it holds in all, or INT64_MAX. */
int64_t shard_source_capacity(const shard_source *source);
/* The bytes consumed so far. */
int64_t shard_source_position(const shard_source *source);

/* Shows the next `bytes` bytes, or as many as there are. Unlike other text, they need not end in a newline. */
shard_text shard_source_peek(shard_source *source, size_t bytes);
/* Shows the lines that start within the next `bytes` bytes; none at the end. Text lasts until the next call. */
shard_status shard_source_peek_lines(shard_source *source, size_t bytes, shard_text *text);
/* Consumes what was shown, up to `end`. */
void shard_source_consume(shard_source *source, const char *end);

/* Consumes the next block of lines, and returns it in `*buffer`, whose SHARD_TEXT_BYTES it trades for its own. There
 * are none at the end, or after a failure, which peeking then gives. */
shard_text shard_source_take_lines(shard_source *source, char **buffer);

/* Plain files only, on any thread. Reads into SHARD_TEXT_BYTES at `buffer` the lines that start within `bytes` bytes
 * from `offset`, which is past the first byte of a line or, if `at_line_start`, on it. */
shard_status shard_source_lines_at(const shard_source *file, int64_t offset, size_t bytes, bool at_line_start,
                                   char *buffer, shard_text *text);
/* Likewise. */
shard_status shard_source_read_at(const shard_source *source, int64_t offset, size_t bytes, void *to);

/* Puts the file, and the line unless it is 0, before the latest message. */
void shard_name_file(const char *path, int64_t line);

static inline shard_status shard_blame_file(shard_status status, const char *path, int64_t line) {
    if (status != SHARD_OK) shard_name_file(path, line);
    return status;
}

#endif
