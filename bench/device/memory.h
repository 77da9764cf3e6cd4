/* Back-end arrays that are released together. Failures end the program. */
#ifndef BENCH_MEMORY_H
#define BENCH_MEMORY_H

#include "csr.h"
#include "vector.h"

#include <shard/shard.h>

typedef struct {
    shard_context *context;
    int count;
    void *arrays[16];
} bench_memory;

/* NULL if there is no room. */
void *bench_try_reserve(bench_memory *memory, size_t bytes);
void bench_release(bench_memory *memory);

shard_dense bench_reserve(bench_memory *memory, shard_type type, int64_t length);
shard_dense bench_upload(bench_memory *memory, shard_type type, int64_t length, const void *from);
const void *bench_upload_values(bench_memory *memory, shard_type type, const bench_csr *a, double factor);
shard_sparse bench_upload_matrix(bench_memory *memory, shard_type type, const bench_csr *a);

/* A host copy of a vector's first elements, for free(). */
void *bench_download(shard_context *context, shard_dense from, int64_t length);

/* These two queue their work. */
void bench_copy(shard_context *context, void *to, const void *from, size_t bytes);
void bench_fill(shard_context *context, shard_dense array, int byte);

#endif
