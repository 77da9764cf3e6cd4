/* How much of the free memory the ranks would take, so that all can refuse together what would not fit. */
#ifndef SHARD_DIST_MEMORY_LOAD_H
#define SHARD_DIST_MEMORY_LOAD_H

#include "comm.h"

/* Collective. Gives the largest part of the free back-end memory that the ranks of any GPU would need, or on the CPU
 * those of any node, if each took its own `bytes`; or a larger number that is still at most a half. On the CPU it is at
 * least the part that any rank would need of the address space that is left to it. */
shard_status shard_backend_load(shard_comm *comm, double bytes, double *load);

/* Collective. The same for host memory, on any back end. `unfilled` more bytes take address space, but no memory. */
shard_status shard_host_load(shard_comm *comm, double bytes, double unfilled, double *load);

#endif
