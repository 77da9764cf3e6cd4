/* What Linux does with large amounts of host memory: how much of it there is, and the size of its pages. */
#ifndef SHARD_HOST_MEMORY_H
#define SHARD_HOST_MEMORY_H

#include "buffer.h"

enum { SHARD_HUGE_PAGE_BYTES = 1 << 21 };

/* Page faults would otherwise cost as much as the work that fills the memory. The advice may go unheeded. */
void shard_ask_for_huge_pages(void *memory, size_t bytes);

/* Gives back the whole pages within part of an allocation whose contents are no longer needed. */
void shard_discard_pages(void *memory, size_t bytes);

/* Uncleared host memory that is about to be filled, in huge pages if the system has them. Release it with free(). */
shard_status shard_bulk_alloc(int64_t count, size_t element_bytes, void *out);

/* The bytes that the process could still fill before Linux, which grants any request, ends it: what the machine has
 * available, or what the control groups of a container or a batch job allow. The ranks of a node share them. */
size_t shard_host_available(void);

/* The same from the proc/ and sys/ under `root`. */
size_t shard_host_available_under(const char *root);

/* The bytes that the process could still allocate, filled or not, under `ulimit -v` and `ulimit -d`. They are its own,
 * however many ranks the node has. SIZE_MAX if there is no such limit. */
size_t shard_address_space_left(void);

/* Whether Linux would grant that many bytes now. */
bool shard_can_map(size_t bytes);

#endif
