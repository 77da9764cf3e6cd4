/* How much of the free memory the ranks would take, so that all can refuse together what would not fit. */
#ifndef SHARD_DIST_MEMORY_LOAD_H
#define SHARD_DIST_MEMORY_LOAD_H

#include "comm.h"

/* Collective. Ranks on a node are taken to share the `available` bytes of back-end memory. Gives the largest part of
 * them that any node would need, if each rank took its own `bytes`; or a larger number that is still at most a half.
 * On the CPU it is at least the part that any rank would need of the address space that is left to it. */
shard_status shard_memory_load(shard_comm *comm, double bytes, size_t available, double *load);

/* Collective. The same for back-end memory, which on a GPU is not the node's to share. */
shard_status shard_backend_load(shard_comm *comm, double bytes, double *load);

/* Collective. The same for host memory, on any back end. `unfilled` more bytes take address space, but no memory. */
shard_status shard_host_load(shard_comm *comm, double bytes, double unfilled, double *load);

#endif
