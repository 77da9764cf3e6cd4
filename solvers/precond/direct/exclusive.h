/* One thread of a process at a time in MUMPS and its BLAS, which keep their working state in global variables. */
#ifndef SHARD_PRECOND_EXCLUSIVE_H
#define SHARD_PRECOND_EXCLUSIVE_H

#include "dist/comm/comm.h"

/* Collective. Waits until the calling threads have the turn in all processes of `mpi`. It cannot deadlock, in whatever
 * order threads with other communicators arrive. After a failure there is no turn to end. */
shard_status shard_exclusive_begin(MPI_Comm mpi);

/* Local. */
void shard_exclusive_end(void);

#endif
