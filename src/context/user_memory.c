/* Back-end memory for the caller's own arrays. */
#include "context.h"

shard_status shard_malloc(shard_context *context, size_t bytes, void **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "bytes=%zu", bytes);
    shard_buffer buffer = {0};
    SHARD_CHECK(shard_buffer_alloc(&context->device, 1, bytes, &buffer));
    context->device.bytes_in_use -= buffer.bytes; /* it is the caller's from here on */
    *out = buffer.data;
    return SHARD_OK;
}

void shard_free(shard_context *context, void *memory) {
    if (!context) return;
    SHARD_TRACE(context, "memory=%p", memory);
    shard_buffer buffer = {.data = memory, .device = &context->device, .space = SHARD_SPACE_POOL};
    shard_buffer_free(&buffer);
}

static shard_status check_copy(const char *caller, const shard_context *context, const void *to, const void *from,
                               size_t bytes) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, context, context != NULL, "is NULL");
    shard_log(context, SHARD_LOG_TRACE, "%s(to=%p, from=%p, bytes=%zu)", caller, to, from, bytes);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, to, to || bytes == 0, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, from, from || bytes == 0, "is NULL");
    return SHARD_OK;
}

shard_status shard_upload(shard_context *context, void *to, const void *from, size_t bytes) {
    SHARD_CHECK(check_copy(__func__, context, to, from, bytes));
    return shard_copy_in(&context->device, to, SHARD_MEMORY_HOST, from, bytes);
}

shard_status shard_download(shard_context *context, void *to, const void *from, size_t bytes) {
    SHARD_CHECK(check_copy(__func__, context, to, from, bytes));
    return shard_copy_out(&context->device, SHARD_MEMORY_HOST, to, from, bytes);
}
