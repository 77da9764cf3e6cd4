#include "vectors.h"

#include "kernels/common/any_value.h"

#include <shard/dist_vector.h>

enum { PAGE_BYTES = 4096, STAGGER_BYTES = 256 };

shard_status shard_vectors_reserve(const shard_layout *layout, shard_type type, int count, shard_vectors *vectors) {
    if (count <= vectors->count) return SHARD_OK;
    /* Staggered, so that the vectors of one pass do not all compete for the same cache sets. */
    const size_t bytes = (size_t)layout->count * shard_type_size(type);
    const size_t grain = bytes > PAGE_BYTES ? PAGE_BYTES : STAGGER_BYTES;
    vectors->stride_bytes = (bytes + grain - 1) / grain * grain + STAGGER_BYTES;
    vectors->count = 0;
    SHARD_CHECK(shard_buffer_alloc(layout->comm->device, count, vectors->stride_bytes, &vectors->memory));
    vectors->count = count;
    return SHARD_OK;
}

void shard_vectors_free(shard_vectors *vectors) {
    shard_buffer_free(&vectors->memory);
    vectors->count = 0;
}

shard_status shard_stage_vector(const char *caller, const char *name, const shard_layout *layout, shard_type type,
                                const shard_dense *x, bool upload, shard_staged *out) {
    SHARD_CHECK(shard_check_value_type(caller, name, x->type));
    SHARD_CHECK(
        shard_check_vector(caller, name, shard_context_holding(layout->comm->context, x), x, type, layout->count));
    return shard_stage(layout->comm->device, x, upload, out);
}

/* Collective. The plain sum of squares, unless that has overflowed or lost its digits. */
static shard_status length_of(shard_layout *layout, shard_status status, shard_dense v, double *length) {
    double square[2] = {0};
    SHARD_CHECK(shard_agree(layout->comm, status));
    SHARD_CHECK(shard_dist_dot(layout, v, v, square));
    *length = sqrt(square[0]);
    if (square[0] >= (shard_is_single(v.type) ? 1e-25 : 1e-250) && square[0] <= DBL_MAX) return SHARD_OK;
    return shard_dist_norm(layout, SHARD_NORM_2, v, length);
}

/* Takes v's part along `basis` out of it. All ranks call it, and a failure is for the next agreement. */
static shard_status project_out(shard_comm *comm, shard_status status, const shard_basis *basis, shard_dense v,
                                shard_scalar *parts) {
    shard_device *device = comm->device;
    const shard_vector_shape shape = {v.type, v.rows, NULL};
    if (status == SHARD_OK) status = device->kernels.vector.project(device, &shape, basis, v.values, parts);
    SHARD_CHECK(shard_reduce(comm, status, parts, basis->count));
    return device->kernels.vector.expand(device, &shape, basis, -1, parts, v.values, NULL);
}

shard_status shard_orthonormalise(shard_layout *layout, shard_status status, shard_type type, shard_vectors *vectors,
                                  int *independent) {
    shard_comm *comm = layout->comm;
    shard_buffer parts = {0};
    if (status == SHARD_OK) status = shard_buffer_alloc(comm->device, vectors->count, sizeof(shard_scalar), &parts);
    SHARD_TRY(shard_agree(comm, status));
    for (*independent = 0; *independent < vectors->count; ++*independent) {
        const shard_basis earlier = shard_basis_of(vectors, type, 0, *independent);
        const shard_dense v = shard_dense_vector(type, layout->count, shard_vector_at(vectors, *independent));
        double before = 0, after = 0;
        SHARD_TRY(length_of(layout, status, v, &before));
        for (int round = 0; round < 2 && earlier.count > 0; round++)
            status = project_out(comm, status, &earlier, v, parts.data);
        SHARD_TRY(length_of(layout, status, v, &after));
        if (!(after > 64 * shard_epsilon(type) * before)) break;
        status = shard_run_step(
            layout, type,
            (shard_step){.kind = SHARD_STEP_SCALE, .out = v.values, .x = v.values, .a = {1 / after, NULL}});
    }
    status = shard_agree(comm, status);
done:
    shard_buffer_free(&parts);
    return status;
}

static shard_status check_vectors(const char *caller, const shard_layout *layout, shard_type type,
                                  const shard_dense *vectors, int most) {
    SHARD_CHECK(shard_check_stageable(caller, "vectors", layout->comm->context, vectors, type, layout->count));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, vectors, vectors->cols <= most, "must hold at most %d vectors, got %lld",
                     most, (long long)vectors->cols);
    return SHARD_OK;
}

static shard_status fill(const shard_layout *layout, shard_type type, bool constant, const shard_dense *vectors,
                         const shard_vectors *out) {
    if (constant)
        SHARD_CHECK(shard_run_step(layout, type,
                                   (shard_step){.kind = SHARD_STEP_SET, .out = out->memory.data, .a = {1, NULL}}));
    const shard_memory where = vectors ? shard_memory_of(layout->comm->device, vectors) : SHARD_MEMORY_HOST;
    for (int i = 0; vectors && i < vectors->cols; i++)
        SHARD_CHECK(shard_copy_in(layout->comm->device, shard_vector_at(out, constant + i), where,
                                  shard_dense_column(vectors, i), (size_t)layout->count * shard_type_size(type)));
    return SHARD_OK;
}

shard_status shard_take_basis(const char *caller, shard_layout *layout, shard_type type, bool constant,
                              const shard_dense *vectors, int most, shard_vectors *basis) {
    shard_status status = vectors ? check_vectors(caller, layout, type, vectors, most) : SHARD_OK;
    const int count = constant + (vectors && status == SHARD_OK ? (int)vectors->cols : 0);
    SHARD_CHECK(shard_agree_equal(layout->comm, status, "the size of the null space", count));

    shard_vectors made = {0};
    int independent = 0;
    status = shard_vectors_reserve(layout, type, count, &made);
    if (status == SHARD_OK) status = fill(layout, type, constant, vectors, &made);
    status = shard_orthonormalise(layout, status, type, &made, &independent);
    if (status == SHARD_OK && independent < count)
        status = SHARD_BAD_ARGUMENT(caller, "vectors", SHARD_ERR_ARGUMENT,
                                    "has a vector, number %d from 0, that is zero, not finite or dependent on those "
                                    "before it",
                                    independent - constant);
    shard_vectors_free(status == SHARD_OK ? basis : &made);
    if (status == SHARD_OK) *basis = made;
    return status;
}
