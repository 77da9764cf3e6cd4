#include "staging.h"

#include <stdlib.h>
#include <string.h>

bool shard_needs_staging(const shard_device *device, const shard_dense *a) {
    if (device->backend != SHARD_BACKEND_GPU) return false;
    if (a->location != SHARD_LOCATION_AUTO) return a->location == SHARD_LOCATION_HOST;
    return a->values && device->kernels.runtime.locate(device, a->values) == SHARD_MEMORY_HOST;
}

const shard_context *shard_context_holding(const shard_context *context, const shard_dense *a) {
    return shard_needs_staging(&context->device, a) ? NULL : context;
}

shard_status shard_check_stageable(const char *caller, const char *name, const shard_context *context,
                                   const shard_dense *x, shard_type type, int64_t length) {
    return shard_check_vectors(caller, name, shard_context_holding(context, x), x, type, length);
}

/* Lines with gaps are packed on the host, as a table's may be far too short and many for a copy each. */
static shard_status transfer(const shard_staged *staged, bool up) {
    const shard_dense *host = &staged->callers;
    const size_t element = shard_type_size(host->type), line = (size_t)shard_line_length(host) * element;
    const int64_t lines = shard_line_count(host);
    const bool gaps = lines > 1 && host->ld != shard_line_length(host);
    char *packed = host->values;
    if (gaps) SHARD_CHECK(shard_host_alloc(lines, line, (void *)&packed));
    for (int64_t k = 0; gaps && up && k < lines; k++)
        memcpy(packed + (size_t)k * line, shard_address_of(host->values, k * host->ld, element), line);
    const shard_buffer *copy = &staged->copy;
    const size_t bytes = (size_t)lines * line;
    const shard_status status = up ? shard_copy_in(copy->device, copy->data, SHARD_MEMORY_HOST, packed, bytes)
                                   : shard_copy_out(copy->device, SHARD_MEMORY_HOST, packed, copy->data, bytes);
    for (int64_t k = 0; gaps && !up && status == SHARD_OK && k < lines; k++)
        memcpy(shard_address_of(host->values, k * host->ld, element), packed + (size_t)k * line, line);
    if (gaps) free(packed);
    return status;
}

shard_status shard_stage(shard_device *device, const shard_dense *vectors, bool upload, shard_staged *out) {
    out->callers = *vectors;
    out->on_backend = shard_dense_at(out->callers, SHARD_LOCATION_BACKEND);
    const shard_dense *a = &out->callers;
    if (a->rows == 0 || a->cols == 0 || !shard_needs_staging(device, a)) return SHARD_OK;
    const size_t line = (size_t)shard_line_length(a) * shard_type_size(a->type);
    if (out->copy.device != device || out->copy.bytes / line < (size_t)shard_line_count(a))
        SHARD_CHECK(shard_buffer_alloc(device, shard_line_count(a), line, &out->copy));
    out->on_backend.values = out->copy.data;
    out->on_backend.ld = shard_line_length(a);
    return upload ? transfer(out, true) : SHARD_OK;
}

shard_status shard_unstage(const shard_staged *staged) {
    return staged->on_backend.values == staged->callers.values ? SHARD_OK : transfer(staged, false);
}

void shard_staged_free(shard_staged *staged) {
    shard_buffer_free(&staged->copy);
    *staged = (shard_staged){0};
}
