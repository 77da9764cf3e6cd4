/* Set-up reads and writes patterns on the host. These give it such arrays, with no copy where the back end is the CPU.
 */
#ifndef SHARD_DIST_HOST_H
#define SHARD_DIST_HOST_H

#include "src/matrix/matrix.h"

/* An array that the host may read. It starts as {0}. */
typedef struct {
    void *data;
    void *copy; /* on a GPU */
} shard_host_array;

/* The elements of `array`, for reading. */
shard_status shard_host_read(shard_device *device, shard_memory where, const void *array, int64_t count,
                             size_t element_bytes, shard_host_array *out);
void shard_host_array_free(shard_host_array *array);

/* Fills an empty buffer with uncleared elements, for the host to write and then publish. */
shard_status shard_host_draft(shard_device *device, int64_t count, size_t element_bytes, shard_buffer *draft);
/* Moves a draft to back-end memory, which changes its address on a GPU. Any other buffer stays as it is. */
shard_status shard_host_publish(shard_device *device, shard_buffer *draft);

/* The same two steps for indices, with a view that follows them. */
shard_status shard_ints_draft(shard_device *device, int64_t count, bool wide, shard_buffer *draft, shard_ints *ints);
shard_status shard_ints_publish(shard_device *device, shard_buffer *draft, shard_ints *ints);

/* Sets the `value` of a coefficient that is in back-end memory, and waits for that. */
shard_status shard_host_coefficient(shard_device *device, shard_coefficient *coefficient);

/* Where element (i, j) is in a copy on the host, which has the same order and no gaps. */
static inline int64_t shard_packed_place(const shard_dense *vectors, int64_t i, int64_t j) {
    return vectors->order == SHARD_ROW_MAJOR ? i * vectors->cols + j : i + j * vectors->rows;
}

/* Local. Fills such a copy, or the vectors from it, which may be on the host too. Waits for the stream. */
shard_status shard_copy_packed(shard_device *device, shard_copy_direction direction, const shard_dense *vectors,
                               void *packed);

/* A CSR matrix that the host may read. It starts as {0}. */
typedef struct {
    shard_csr_view view;
    shard_host_array offsets, columns, values;
} shard_host_csr;

/* The two steps of reading `a`, which has no source. What has not been read is NULL in the view. */
shard_status shard_host_csr_read_offsets(shard_device *device, shard_memory where, const shard_csr_view *a,
                                         shard_host_csr *out);
shard_status shard_host_csr_read_entries(shard_device *device, shard_memory where, const shard_csr_view *a,
                                         bool with_values, shard_host_csr *out);
/* Both steps. */
shard_status shard_host_csr_of(const shard_matrix *a, bool with_values, shard_host_csr *out);
void shard_host_csr_free(shard_host_csr *csr);

/* Zero-based CSR on the host, with global columns, sorted and without repeats. It starts as {0}. */
typedef struct {
    int64_t rows;
    int64_t *offsets, *columns;
    void *values;
} shard_host_rows;

/* order[i] is the place of the i-th smallest key, ties in their order. Keys are in [0, limit). Release it with free().
 */
shard_status shard_host_sort(shard_device *device, int64_t count, int64_t limit, const int64_t *keys, int64_t **order);

/* Back-end memory as it is, or a copy of a host array in `copy`, where a GPU needs one. */
shard_status shard_backend_read(shard_device *device, shard_memory where, const void *array, int64_t count,
                                size_t element_bytes, shard_buffer *copy, const void **out);

/* The same for indices, which are redirected in place. */
shard_status shard_backend_ints(shard_device *device, shard_memory where, int64_t count, shard_buffer *copy,
                                shard_ints *ints);

/* Indices in back-end memory. It starts as {0}, which stands for no reordering. */
typedef struct {
    shard_buffer buffer;
    shard_ints ints;
} shard_index;

/* Entry i is values[order[i]] + shift. `order` may be NULL for i itself, or `values` for order[i] itself.
 * `out` needs freeing even after a failure. */
shard_status shard_index_upload(shard_device *device, int64_t count, const int64_t *values, const int64_t *order,
                                int64_t shift, shard_index *out);
/* Uncleared. */
static inline shard_status shard_index_alloc(shard_device *device, int64_t count, bool wide, shard_index *out) {
    return shard_ints_alloc(device, count, wide, &out->buffer, &out->ints);
}
/* Waits for the stream. Release `*out` with free(), even after a failure. */
shard_status shard_ints_download(shard_device *device, int64_t count, shard_ints ints, int64_t **out);
void shard_index_free(shard_index *index);

#endif
