/* Failures: a status to return, and a message kept for the calling thread. */
#ifndef SHARD_ERROR_H
#define SHARD_ERROR_H

#include <shard/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHARD_MESSAGE_BYTES = 2048 };

/* All that is known of a failure but its status. It holds no pointer, so that it can be kept or sent. */
typedef struct {
    char message[SHARD_MESSAGE_BYTES]; /* first: see last_error.c */
    char argument[64];
    size_t cause; /* where it starts in the message */
} shard_error;

/* The calling thread's latest. */
static inline shard_error *shard_thread_error(void) { return (shard_error *)shard_last_error(); }

/* Puts "caller: argument 'name' " before the thread's message, which becomes the cause. */
void shard_blame_argument(const char *caller, const char *name);

#ifdef __cplusplus
}
#endif

/* Sets the message and yields `status`. A macro, so that static analysis sees the result. */
#define SHARD_FAIL(status, ...) (shard_set_error(__VA_ARGS__), (status))

/* The same, with the message "caller: argument 'name' ...". */
#define SHARD_BAD_ARGUMENT(caller, name, status, ...)                                                                  \
    (shard_set_error(__VA_ARGS__), shard_blame_argument(caller, name), (status))

/* For functions with one exit: sets `status` and jumps to `done`. */
#define SHARD_TRY(call)                                                                                                \
    do {                                                                                                               \
        status = (call);                                                                                               \
        if (status != SHARD_OK) goto done;                                                                             \
    } while (0)

/* For functions that hold nothing: returns a failure at once. */
#define SHARD_CHECK(call)                                                                                              \
    do {                                                                                                               \
        const shard_status checked_ = (call);                                                                          \
        if (checked_ != SHARD_OK) return checked_;                                                                     \
    } while (0)

/* Argument checks. A helper that checks for a public function passes that function's name as `caller`. */
#define SHARD_REQUIRE_IN(caller, status, argument, condition, ...)                                                     \
    do {                                                                                                               \
        if (!(condition)) return SHARD_BAD_ARGUMENT(caller, #argument, status, __VA_ARGS__);                           \
    } while (0)
#define SHARD_REQUIRE(argument, condition, ...)                                                                        \
    SHARD_REQUIRE_IN(__func__, SHARD_ERR_ARGUMENT, argument, condition, __VA_ARGS__)
#define SHARD_REQUIRE_SIZE(argument, condition, ...)                                                                   \
    SHARD_REQUIRE_IN(__func__, SHARD_ERR_SIZE, argument, condition, __VA_ARGS__)
#define SHARD_REQUIRE_POINTER(argument) SHARD_REQUIRE(argument, (argument) != NULL, "is NULL")
/* For enumerations that run from 0 to `last`. */
#define SHARD_REQUIRE_ENUM(argument, last)                                                                             \
    SHARD_REQUIRE(argument, (unsigned)(argument) <= (unsigned)(last), "is out of range, got %d", (int)(argument))

#endif
