#include "context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *shard_version(void) { return SHARD_VERSION; }

shard_status shard_take_options(const char *caller, const void *options, void *defaults) {
    if (!options) return SHARD_OK;
    const size_t given = *(const size_t *)options, known = *(const size_t *)defaults;
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options, given > sizeof given && given <= known,
                     "has size %zu, not %zu: start from the defaults", given, known);
    memcpy((char *)defaults + sizeof given, (const char *)options + sizeof given, given - sizeof given);
    return SHARD_OK;
}

void shard_give(void *out, size_t size, const void *value, size_t value_size) {
    const size_t common = size < value_size ? size : value_size;
    memcpy(out, value, common);
    memset((char *)out + common, 0, size - common);
}

void shard_give_options(void *out, size_t size, const void *defaults, size_t defaults_size) {
    if (!out || size < sizeof size) return;
    shard_give(out, size, defaults, defaults_size);
    memcpy(out, &size, sizeof size);
}

void shard_log(const shard_context *context, shard_log_level level, const char *format, ...) {
    if (!shard_logs(context, level)) return;
    char line[SHARD_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    context->logger.write(context->logger.user, level, line);
}

void shard_context_options_init(shard_context_options *options, size_t size) {
    SHARD_ENDS_WITH(shard_context_options, interrupt);
    static const shard_context_options defaults = {.backend = SHARD_BACKEND_AUTO,
                                                   .device = -1,
                                                   .isa = SHARD_ISA_AUTO,
                                                   .pointer_mode = SHARD_MEMORY_HOST,
                                                   .logger.level = SHARD_LOG_WARNING};
    shard_give_options(options, size, &defaults, sizeof defaults);
}

static shard_status create(const shard_context_options *options, shard_context **out) {
    shard_context *context = NULL;
    SHARD_CHECK(SHARD_HOST_ALLOC(context, 1));
    context->pointer_mode = options->pointer_mode;
    context->logger = options->logger;
    context->interrupt = options->interrupt;
    context->references = 1;
    context->device.allocator = options->allocator;
    const bool on_gpu =
        options->backend == SHARD_BACKEND_GPU || (options->backend == SHARD_BACKEND_AUTO && shard_gpu_count() > 0);
    if (on_gpu) context->device.stream = options->stream;
    const shard_status status = (on_gpu ? shard_gpu_open : shard_cpu_open)(options, &context->device);
    if (status == SHARD_OK) *out = context;
    else free(context);
    return status;
}

shard_status shard_context_create(const shard_context_options *options, shard_context **out) {
    SHARD_REQUIRE_POINTER(out);
    *out = NULL;
    shard_context_options taken = shard_context_defaults();
    SHARD_CHECK(shard_take_options(__func__, options, &taken));
    options = &taken;
    SHARD_REQUIRE_ENUM(options->backend, SHARD_BACKEND_GPU);
    SHARD_REQUIRE_ENUM(options->isa, SHARD_ISA_AVX512);
    SHARD_REQUIRE_ENUM(options->pointer_mode, SHARD_MEMORY_BACKEND);
    SHARD_REQUIRE_ENUM(options->logger.level, SHARD_LOG_TRACE);
    SHARD_REQUIRE(options->device, options->device >= -1, "must be -1 or greater, got %d", options->device);
    SHARD_REQUIRE(options->threads, options->threads >= 0, "must be zero or greater, got %d", options->threads);
    SHARD_REQUIRE(options->allocator, !options->allocator.allocate == !options->allocator.release,
                  "needs both of its functions, or neither");
    SHARD_CHECK(create(options, out));
    SHARD_TRACE(*out, "backend=%d, device=%d, threads=%d", options->backend, options->device, options->threads);
    return SHARD_OK;
}

shard_context *shard_context_retain(shard_context *context) {
    context->references++;
    return context;
}

void shard_context_destroy(shard_context *context) {
    if (!context || --context->references > 0) return;
    context->device.kernels.runtime.close(&context->device);
    free(context);
}

shard_status shard_context_describe(const shard_context *context, shard_context_info *info) {
    SHARD_REQUIRE_POINTER(context);
    SHARD_REQUIRE_POINTER(info);
    const shard_device *device = &context->device;
    *info = (shard_context_info){.backend = device->backend,
                                 .name = device->name,
                                 .device = device->id,
                                 .threads = device->threads,
                                 .stream = device->stream,
                                 .bytes_in_use = device->bytes_in_use,
                                 .peak_bytes = device->peak_bytes,
                                 .bytes_transferred = device->bytes_transferred};
    return SHARD_OK;
}

shard_status shard_context_set_pointer_mode(shard_context *context, shard_memory mode) {
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "mode=%d", mode);
    SHARD_REQUIRE_ENUM(mode, SHARD_MEMORY_BACKEND);
    context->pointer_mode = mode;
    return SHARD_OK;
}

shard_status shard_context_set_stream(shard_context *context, void *stream) {
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "stream=%p", stream);
    shard_device *device = &context->device;
    if (device->backend != SHARD_BACKEND_GPU || device->stream == stream) return SHARD_OK;
    SHARD_CHECK(device->kernels.runtime.wait(device));
    device->stream = stream;
    return SHARD_OK;
}

shard_status shard_context_wait(shard_context *context) {
    SHARD_REQUIRE_POINTER(context);
    SHARD_TRACE(context, "context=%p", (void *)context);
    return context->device.kernels.runtime.wait(&context->device);
}
