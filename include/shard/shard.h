/** Shard on one rank. This header needs no MPI; <shard/dist.h> adds the distributed toolkit. */
#ifndef SHARD_H
#define SHARD_H

#include <shard/context.h>
#include <shard/types.h>

#endif
