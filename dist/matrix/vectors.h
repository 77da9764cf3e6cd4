/* Sets of vectors that are split as a layout is. */
#ifndef SHARD_DIST_VECTORS_H
#define SHARD_DIST_VECTORS_H

#include "dist/comm/layout.h"
#include "src/matrix/staging.h"

/* Vectors of one type and length, in one allocation of back-end memory. It starts as {0}. */
typedef struct {
    shard_buffer memory;
    size_t stride_bytes;
    int count;
} shard_vectors;

/* Local. Makes room for at least `count` vectors; growing loses their contents. */
shard_status shard_vectors_reserve(const shard_layout *layout, shard_type type, int count, shard_vectors *vectors);
void shard_vectors_free(shard_vectors *vectors);

static inline void *shard_vector_at(const shard_vectors *vectors, int index) {
    return (char *)vectors->memory.data + (size_t)index * vectors->stride_bytes;
}

static inline shard_basis shard_basis_of(const shard_vectors *vectors, shard_type type, int first, int count) {
    const int64_t stride = (int64_t)(vectors->stride_bytes / shard_type_size(type));
    return (shard_basis){shard_vector_at(vectors, first), stride, count};
}

static inline shard_dense shard_vectors_as_dense(const shard_layout *layout, shard_type type,
                                                 const shard_vectors *vectors) {
    const shard_basis all = shard_basis_of(vectors, type, 0, vectors->count);
    const int64_t stride = vectors->count > 0 ? all.stride : layout->count;
    return shard_dense_at(shard_dense_batch(type, layout->count, vectors->count, stride, vectors->memory.data),
                          SHARD_LOCATION_BACKEND);
}

/* Local. Checks that the argument `name` is one vector of the layout, in either memory, and stages it. */
shard_status shard_stage_vector(const char *caller, const char *name, const shard_layout *layout, shard_type type,
                                const shard_dense *x, bool upload, shard_staged *out);

static inline shard_status shard_run_step(const shard_layout *layout, shard_type type, shard_step step) {
    shard_device *device = layout->comm->device;
    return device->kernels.vector.pass(device, &(shard_vector_shape){type, layout->count, NULL}, &step, 1);
}

/* Where a caller's checked vectors are, for a copy. */
static inline shard_memory shard_memory_of(const shard_device *device, const shard_dense *vectors) {
    return shard_needs_staging(device, vectors) ? SHARD_MEMORY_HOST : SHARD_MEMORY_BACKEND;
}

/* Collective. Makes the vectors orthonormal in their order, up to the first that is zero, not finite or dependent on
 * those before it. `independent` counts those before that one. */
shard_status shard_orthonormalise(shard_layout *layout, shard_status status, shard_type type, shard_vectors *vectors,
                                  int *independent);

/* Collective. Replaces `basis` with an orthonormal one for the constant, if asked for, and for up to `most` vectors
 * that a user gave to `caller`. `vectors` may be NULL. A failure leaves `basis` as it was. */
shard_status shard_take_basis(const char *caller, shard_layout *layout, shard_type type, bool constant,
                              const shard_dense *vectors, int most, shard_vectors *basis);

#endif
