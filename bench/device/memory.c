#include "memory.h"

/* The public API has no copy or fill within back-end memory. The kernel table's are the vendor's own calls. */
#include "src/context/context.h"

#include <stdlib.h>

void *bench_try_reserve(bench_memory *memory, size_t bytes) {
    void *array = NULL;
    if (memory->count == COUNT(memory->arrays)) bench_die("too many arrays at once");
    if (shard_malloc(memory->context, bytes ? bytes : 1, &array) == SHARD_OK) memory->arrays[memory->count++] = array;
    return array;
}

void bench_release(bench_memory *memory) {
    while (memory->count > 0) shard_free(memory->context, memory->arrays[--memory->count]);
}

shard_dense bench_reserve(bench_memory *memory, shard_type type, int64_t length) {
    void *array = bench_try_reserve(memory, (size_t)length * shard_type_size(type));
    if (!array) bench_must(SHARD_ERR_MEMORY);
    return shard_dense_vector(type, length, array);
}

shard_dense bench_upload(bench_memory *memory, shard_type type, int64_t length, const void *from) {
    const shard_dense array = bench_reserve(memory, type, length);
    bench_must(shard_upload(memory->context, array.values, from, (size_t)length * shard_type_size(type)));
    return array;
}

const void *bench_upload_values(bench_memory *memory, shard_type type, const bench_csr *a, double factor) {
    if (type == SHARD_F64 && factor == 1) return bench_upload(memory, type, bench_entries(a), a->values).values;
    const bench_vector values = bench_vector_create(type, bench_entries(a));
#pragma omp parallel for
    for (int32_t k = 0; k < bench_entries(a); k++) bench_set(values, k, factor * bench_value(a, k));
    const shard_dense array = bench_upload(memory, type, bench_entries(a), values.data);
    free(values.data);
    return array.values;
}

shard_sparse bench_upload_matrix(bench_memory *memory, shard_type type, const bench_csr *a) {
    const void *offsets = bench_upload(memory, SHARD_I32, a->rows + 1, a->offsets).values;
    const void *columns = bench_upload(memory, SHARD_I32, bench_entries(a), a->columns).values;
    return shard_sparse_of(SHARD_CSR, type, a->rows, a->rows, bench_entries(a), offsets, columns,
                           bench_upload_values(memory, type, a, 1));
}

void *bench_download(shard_context *context, shard_dense from, int64_t length) {
    void *to = bench_alloc(length, shard_type_size(from.type));
    bench_must(shard_download(context, to, from.values, (size_t)length * shard_type_size(from.type)));
    return to;
}

void bench_copy(shard_context *context, void *to, const void *from, size_t bytes) {
    bench_must(context->device.kernels.runtime.copy(&context->device, SHARD_COPY_WITHIN, to, from, bytes));
}

void bench_fill(shard_context *context, shard_dense array, int byte) {
    const size_t bytes = (size_t)(array.rows * array.cols) * shard_type_size(array.type);
    if (bytes) bench_must(context->device.kernels.runtime.fill(&context->device, array.values, byte, bytes));
}
