/* The inside of an output file. */
#ifndef SHARD_DIST_IO_OUTPUT_H
#define SHARD_DIST_IO_OUTPUT_H

#include "dist/comm/comm.h"

#include <shard/io.h>

struct shard_output {
    shard_comm *comm;
    shard_file_format format;
    char *path;
    char *target, *temporary; /* NULL for a device or pipe */
    int direct;               /* rank 0's descriptor for a device or pipe, or -1 until a pipe has a reader */
};

/* Collective. shard_output_open() on behalf of another public call. */
shard_status shard_output_create(const char *caller, shard_comm *comm, shard_status status, const char *path,
                                 shard_file_format format, shard_output **out);

/* Rank 0 only. Gives the descriptor to write to, which a commit or an abandonment must follow. */
shard_status shard_output_begin(shard_output *output, int *descriptor);
shard_status shard_output_commit(const shard_output *output, int descriptor);
void shard_output_abandon(const shard_output *output, int descriptor);

/* Yields SHARD_ERR_OUTPUT, with errno's cause. */
shard_status shard_output_failure(const shard_output *output);

#endif
