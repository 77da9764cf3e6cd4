/* How the CPU back end's files put their kernels in the table. */
#ifndef SHARD_CPU_H
#define SHARD_CPU_H

#include "kernels.h"

#define SHARD_JOIN_NOW(a, b) a##_##b
#define SHARD_JOIN(a, b) SHARD_JOIN_NOW(a, b)

/* Each fills in its part of the table. device.c calls them all. */
void shard_cpu_add_runtime(shard_kernels *kernels);
void shard_cpu_add_rows(shard_kernels *kernels);
void shard_cpu_add_spmv(shard_kernels *kernels);
void shard_cpu_add_triangular(shard_kernels *kernels);
void shard_cpu_add_vector(shard_kernels *kernels);

#endif
