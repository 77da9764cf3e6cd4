/* The transports, and how a communicator comes to use one. */
#ifndef SHARD_DIST_TRANSPORTS_H
#define SHARD_DIST_TRANSPORTS_H

#include "dist/comm/comm.h"

extern const shard_transport shard_mpi_direct, shard_mpi_staged, shard_ccl;

/* Local. Makes the transport_state of the first two, which needs closing even after a failure. */
shard_status shard_mpi_open(shard_comm *comm);

/* Collective, with no sum in flight. Starts RCCL or NCCL, tests it, and has it take the place of MPI. After a failure,
 * the communicator is as it was. */
shard_status shard_ccl_start(shard_comm *comm);

/* Collective, with no sum in flight. An iteration calls this whenever it looks at its progress. It makes that start
 * once waiting for the GPU has cost about as much. Sums and halos have the same bits before and after. */
shard_status shard_review_transport(shard_comm *comm);

#endif
