/* How much more host memory the process could fill before Linux, which grants any request, ends it. */
#ifndef SHARD_HOST_MEMORY_H
#define SHARD_HOST_MEMORY_H

#include <stddef.h>

/* In bytes: what the machine has available, or what a container's or a batch job's control groups still allow. */
size_t shard_host_available(void);

/* The same from the proc/ and sys/ under `root`. */
size_t shard_host_available_under(const char *root);

#endif
