/* What an MPI can do with a GPU's memory. */
#ifndef SHARD_DIST_GPU_AWARE_H
#define SHARD_DIST_GPU_AWARE_H

#include <stdbool.h>

/* Local, after MPI_Init(). */
bool shard_mpi_takes_gpu_memory(void);

#endif
