#include "host.h"

#include "kernels/base/host_memory.h"
#include "kernels/common/any_value.h"
#include "src/matrix/staging.h"

#include <stdlib.h>
#include <string.h>

static bool on_gpu(const shard_device *device) { return device->backend == SHARD_BACKEND_GPU; }

shard_status shard_host_coefficient(shard_device *device, shard_coefficient *coefficient) {
    if (!coefficient->pointer) return SHARD_OK;
    union {
        float narrow[2];
        double wide[2];
    } copy = {{0}};
    SHARD_CHECK(
        shard_copy_out(device, SHARD_MEMORY_HOST, &copy, coefficient->pointer, shard_type_size(coefficient->type)));
    coefficient->value = shard_value_at(coefficient->type, &copy, 0);
    return SHARD_OK;
}

shard_status shard_copy_packed(shard_device *device, shard_copy_direction direction, const shard_dense *vectors,
                               void *packed) {
    const size_t size = shard_type_size(vectors->type);
    const int64_t elements = vectors->rows * vectors->cols;
    int64_t run = vectors->order == SHARD_ROW_MAJOR ? vectors->cols : vectors->rows;
    if (run == vectors->ld) run = elements;
    const bool up = direction == SHARD_COPY_UP, on_host = shard_needs_staging(device, vectors);
    shard_status status = SHARD_OK;
    for (int64_t line = 0; line * run < elements && status == SHARD_OK; line++) {
        char *host = (char *)packed + (size_t)(line * run) * size;
        char *given = (char *)vectors->values + (size_t)(line * vectors->ld) * size;
        char *to = up ? given : host, *from = up ? host : given;
        if (on_host) memcpy(to, from, (size_t)run * size);
        else status = shard_copy_async(device, direction, to, from, (size_t)run * size);
    }
    const shard_status waited = device->kernels.runtime.wait(device); /* even after a failure: `packed` is freed next */
    return status != SHARD_OK ? status : waited;
}

void shard_host_array_free(shard_host_array *array) {
    free(array->copy);
    *array = (shard_host_array){0};
}

shard_status shard_host_read(shard_device *device, shard_memory where, const void *array, int64_t count,
                             size_t element_bytes, shard_host_array *out) {
    out->data = (void *)array;
    if (where == SHARD_MEMORY_HOST || !on_gpu(device) || count == 0) return SHARD_OK;
    SHARD_CHECK(shard_bulk_alloc(count, element_bytes, (void *)&out->copy));
    out->data = out->copy;
    return shard_copy_out(device, SHARD_MEMORY_HOST, out->copy, array, (size_t)count * element_bytes);
}

shard_status shard_host_draft(shard_device *device, int64_t count, size_t element_bytes, shard_buffer *draft) {
    if (!on_gpu(device) || count == 0) return shard_buffer_alloc(device, count, element_bytes, draft);
    draft->bytes = (size_t)count * element_bytes;
    return shard_bulk_alloc(count, element_bytes, (void *)&draft->data);
}

shard_status shard_host_publish(shard_device *device, shard_buffer *draft) {
    if (draft->device || !draft->data) return SHARD_OK;
    shard_buffer written = *draft;
    *draft = (shard_buffer){0};
    const shard_status status =
        shard_buffer_clone(device, SHARD_MEMORY_HOST, written.data, (int64_t)written.bytes, 1, draft);
    shard_buffer_free(&written);
    return status;
}

shard_status shard_ints_draft(shard_device *device, int64_t count, bool wide, shard_buffer *draft, shard_ints *ints) {
    SHARD_CHECK(shard_host_draft(device, count, shard_int_bytes(wide), draft));
    *ints = (shard_ints){draft->data, wide};
    return SHARD_OK;
}

shard_status shard_ints_publish(shard_device *device, shard_buffer *draft, shard_ints *ints) {
    SHARD_CHECK(shard_host_publish(device, draft));
    ints->data = draft->data;
    return SHARD_OK;
}

shard_status shard_host_csr_read_offsets(shard_device *device, shard_memory where, const shard_csr_view *a,
                                         shard_host_csr *out) {
    SHARD_CHECK(
        shard_host_read(device, where, a->offsets.data, a->rows + 1, shard_int_bytes(a->offsets.wide), &out->offsets));
    out->view = *a;
    out->view.offsets.data = out->offsets.data;
    out->view.values = out->view.columns.data = NULL;
    return SHARD_OK;
}

shard_status shard_host_csr_read_entries(shard_device *device, shard_memory where, const shard_csr_view *a,
                                         bool with_values, shard_host_csr *out) {
    SHARD_CHECK(
        shard_host_read(device, where, a->columns.data, a->entries, shard_int_bytes(a->columns.wide), &out->columns));
    if (with_values)
        SHARD_CHECK(shard_host_read(device, where, a->values, a->entries, shard_type_size(a->type), &out->values));
    out->view.columns.data = out->columns.data;
    out->view.values = out->values.data;
    return SHARD_OK;
}

shard_status shard_host_csr_of(const shard_matrix *a, bool with_values, shard_host_csr *out) {
    const shard_csr_view view = shard_matrix_view(a);
    SHARD_CHECK(shard_host_csr_read_offsets(&a->context->device, SHARD_MEMORY_BACKEND, &view, out));
    return shard_host_csr_read_entries(&a->context->device, SHARD_MEMORY_BACKEND, &view, with_values, out);
}

void shard_host_csr_free(shard_host_csr *csr) {
    shard_host_array_free(&csr->offsets);
    shard_host_array_free(&csr->columns);
    shard_host_array_free(&csr->values);
}

shard_status shard_backend_read(shard_device *device, shard_memory where, const void *array, int64_t count,
                                size_t element_bytes, shard_buffer *copy, const void **out) {
    *out = array;
    if (where == SHARD_MEMORY_BACKEND || !on_gpu(device)) return SHARD_OK;
    SHARD_CHECK(shard_buffer_clone(device, where, array, count, element_bytes, copy));
    *out = copy->data;
    return SHARD_OK;
}

shard_status shard_backend_ints(shard_device *device, shard_memory where, int64_t count, shard_buffer *copy,
                                shard_ints *ints) {
    const void *data = NULL;
    SHARD_CHECK(shard_backend_read(device, where, ints->data, count, shard_int_bytes(ints->wide), copy, &data));
    ints->data = (void *)data;
    return SHARD_OK;
}

shard_status shard_host_sort(shard_device *device, int64_t count, int64_t limit, const int64_t *keys, int64_t **order) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*order, count));
    bool sorted = true;
    for (int64_t i = 0; i < count; i++) {
        (*order)[i] = i;
        sorted &= i == 0 || keys[i - 1] <= keys[i];
    }
    if (sorted) return SHARD_OK;
    shard_buffer copy = {0}, places = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_buffer_clone(device, SHARD_MEMORY_HOST, keys, count, sizeof *keys, &copy));
    SHARD_TRY(shard_buffer_alloc(device, count, sizeof **order, &places));
    SHARD_TRY(device->kernels.array.sort(device, count, limit, (shard_ints){copy.data, true},
                                         (shard_ints){places.data, true}));
    SHARD_TRY(shard_copy_out(device, SHARD_MEMORY_HOST, *order, places.data, places.bytes));
done:
    shard_buffer_free(&copy);
    shard_buffer_free(&places);
    return status;
}

static int64_t index_at(const int64_t *values, const int64_t *order, int64_t i) {
    const int64_t position = order ? order[i] : i;
    return values ? values[position] : position;
}

shard_status shard_index_upload(shard_device *device, int64_t count, const int64_t *values, const int64_t *order,
                                int64_t shift, shard_index *out) {
    bool wide = false;
    for (int64_t i = 0; i < count; i++) wide |= index_at(values, order, i) + shift > INT32_MAX;
    SHARD_CHECK(shard_ints_draft(device, count, wide, &out->buffer, &out->ints));
    const shard_ints ints = out->ints;
    for (int64_t i = 0; i < count; i++) shard_ints_set(ints, i, index_at(values, order, i) + shift);
    return shard_ints_publish(device, &out->buffer, &out->ints);
}

shard_status shard_ints_download(shard_device *device, int64_t count, shard_ints ints, int64_t **out) {
    shard_host_array read = {0};
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, count));
    const shard_status status =
        shard_host_read(device, SHARD_MEMORY_BACKEND, ints.data, count, shard_int_bytes(ints.wide), &read);
    for (int64_t i = 0; status == SHARD_OK && i < count; i++)
        (*out)[i] = shard_ints_get((shard_ints){read.data, ints.wide}, i);
    shard_host_array_free(&read);
    return status;
}

void shard_index_free(shard_index *index) {
    shard_buffer_free(&index->buffer);
    *index = (shard_index){0};
}
