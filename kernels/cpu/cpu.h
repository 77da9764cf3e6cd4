/* How the CPU back end's files put their kernels in the table. */
#ifndef SHARD_CPU_H
#define SHARD_CPU_H

#include "kernels.h"

#define SHARD_JOIN_NOW(a, b) a##_##b
#define SHARD_JOIN(a, b) SHARD_JOIN_NOW(a, b)

/* Kernels that are compiled once. device.c calls these first. */
void shard_cpu_add_runtime(shard_kernels *kernels);
void shard_cpu_add_rows(shard_kernels *kernels);

/* Kernels that are compiled for each instruction set. device.c then calls the best of these that it may. */
void shard_cpu_add_simd_portable(shard_kernels *kernels);
void shard_cpu_add_simd_avx2(shard_kernels *kernels);
void shard_cpu_add_simd_avx512(shard_kernels *kernels);

/* The files that hold such kernels give their external names this suffix. */
#define ISA_NAME(name) SHARD_JOIN(name, SHARD_CPU_ISA)

#endif
