/* The inside of a context, and what every public function needs from it. */
#ifndef SHARD_SRC_CONTEXT_H
#define SHARD_SRC_CONTEXT_H

#include "kernels/base/buffer.h"

struct shard_context {
    shard_device device;
    shard_memory pointer_mode;
    shard_logger logger;
    shard_interrupt interrupt;
    int references;
};

/* An object keeps its context alive with this, and lets go with shard_context_destroy(). */
shard_context *shard_context_retain(shard_context *context);

static inline bool shard_logs(const shard_context *context, shard_log_level level) {
    return context && context->logger.write && level <= context->logger.level;
}

void shard_log(const shard_context *context, shard_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A failure of this rank alone, if the program wants the work cut short. */
static inline shard_status shard_check_interrupt(const shard_context *context) {
    const shard_interrupt *interrupt = &context->interrupt;
    if (!interrupt->is_wanted || !interrupt->is_wanted(interrupt->user)) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_CALLBACK, "the solve was interrupted");
}

/* Logs the enclosing public call. The format describes its arguments. */
#define SHARD_TRACE(context, format, ...)                                                                              \
    do {                                                                                                               \
        if (shard_logs(context, SHARD_LOG_TRACE))                                                                      \
            shard_log(context, SHARD_LOG_TRACE, "%s(" format ")", __func__, __VA_ARGS__);                              \
    } while (0)

/* Lays the caller's options, which begin with their size, over `defaults`, so that a program built against an older,
 * shorter struct keeps working. NULL keeps the defaults. */
shard_status shard_take_options(const char *caller, const void *options, void *defaults);

/* Gives a result to a caller whose struct has `size` bytes: the part that both know, and zeros for the rest. */
void shard_give(void *out, size_t size, const void *value, size_t value_size);

/* The same for default options, which begin with the caller's `size`. NULL is harmless. */
void shard_give_options(void *out, size_t size, const void *defaults, size_t defaults_size);

/* A field added in tail padding would not change the size, so a struct that may grow must have none. */
#define SHARD_ENDS_WITH(type, last)                                                                                    \
    _Static_assert(sizeof(type) == offsetof(type, last) + sizeof(((type *)0)->last), #type " must end with " #last)

#endif
