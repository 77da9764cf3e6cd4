/* The text of a gzipped regular file, in order. On any number of threads it gives the same bytes before a failure, and
 * the same failure. */
#ifndef SHARD_IO_UNZIP_H
#define SHARD_IO_UNZIP_H

#include "kernels/base/error.h"

typedef struct shard_unzipper shard_unzipper;

/* The descriptor stays the caller's. `*out` needs destroying even after a failure. */
shard_status shard_unzipper_create(int descriptor, shard_unzipper **out);
void shard_unzipper_destroy(shard_unzipper *unzipper);

/* Lets later reads use that many threads, if they are enough to gain by it, as `*used` tells. Call it only once. */
shard_status shard_unzipper_use_threads(shard_unzipper *unzipper, int threads, bool *used);

/* `*got` is less than `bytes` only at the end, or with a failure. */
shard_status shard_unzip(shard_unzipper *unzipper, char *to, size_t bytes, size_t *got);

#endif
