/* What all the CPU back end's files share, and how they put their kernels in the table. */
#ifndef SHARD_CPU_H
#define SHARD_CPU_H

#include "kernels/table/kernels.h"

#define SHARD_JOIN_NOW(a, b) a##_##b
#define SHARD_JOIN(a, b) SHARD_JOIN_NOW(a, b)

enum { CACHE_LINE_BYTES = 64 };

/* A prefetch outside an array is harmless, but forming a pointer there is not, so the address is an integer. */
SHARD_INLINE void shard_prefetch(const void *array, int64_t element, size_t element_bytes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)array + (uintptr_t)element * element_bytes));
}

SHARD_INLINE void shard_prefetch_int(shard_ints array, int64_t i) {
    shard_prefetch(array.data, i, array.wide ? sizeof(int64_t) : sizeof(int32_t));
}

enum { STREAM_AHEAD_BYTES = 4096 };

/* Asks for the `bytes` that lie some way past `at`, in an array that is read from end to end. Processors lose track of
 * such streams when the loops over them are short and uneven. */
SHARD_INLINE void shard_prefetch_stream(const void *at, size_t bytes) {
    for (size_t i = 0; i < bytes; i += CACHE_LINE_BYTES) shard_prefetch(at, STREAM_AHEAD_BYTES + (int64_t)i, 1);
}

/* Each fills in its part of the table. device.c calls them all. */
void shard_cpu_add_runtime(shard_kernels *kernels);
void shard_cpu_add_array(shard_kernels *kernels);
void shard_cpu_add_coarsen(shard_kernels *kernels);
void shard_cpu_add_pattern(shard_kernels *kernels);
void shard_cpu_add_sorting(shard_kernels *kernels);
void shard_cpu_add_norm(shard_kernels *kernels);
void shard_cpu_add_rows(shard_kernels *kernels);
void shard_cpu_add_spmv(shard_kernels *kernels);
void shard_cpu_add_triangular(shard_kernels *kernels);
void shard_cpu_add_vector(shard_kernels *kernels);

/* device.c calls the ones for its instruction set. */
void shard_cpu_add_filter_portable(shard_kernels *kernels);
void shard_cpu_add_filter_avx2(shard_kernels *kernels);
void shard_cpu_add_filter_avx512(shard_kernels *kernels);
void shard_cpu_add_spgemm_portable(shard_kernels *kernels);
void shard_cpu_add_spgemm_avx2(shard_kernels *kernels);
void shard_cpu_add_spgemm_avx512(shard_kernels *kernels);
void shard_cpu_add_spmm_portable(shard_kernels *kernels);
void shard_cpu_add_spmm_avx2(shard_kernels *kernels);
void shard_cpu_add_spmm_avx512(shard_kernels *kernels);

#endif
