/* The arguments that reading and writing share: paths, communicators and vectors. */
#ifndef SHARD_DIST_IO_OPERANDS_H
#define SHARD_DIST_IO_OPERANDS_H

#include "dist/comm/arguments.h"
#include "dist/comm/layout.h"

/* Collective. Gives every rank a copy of rank 0's `text`, or NULL for NULL. Release it with free(). */
shard_status shard_share_text(shard_comm *comm, shard_status status, const char *text, char **out);

/* Local. Refuses an argument `name` whose communicator is missing, or has other ranks than the file's. */
shard_status shard_check_same_ranks(const char *caller, const char *name, const shard_comm *of_file,
                                    const shard_comm *other);

/* Local. Checks the arguments `layout` and `vectors`. */
shard_status shard_check_file_vectors(const char *caller, const shard_comm *of_file, const shard_layout *layout,
                                      const shard_dense *vectors);

#endif
