/* Failures: a status to return, and a message kept for the calling thread. */
#ifndef SHARD_ERROR_H
#define SHARD_ERROR_H

#include <shard/types.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHARD_MESSAGE_BYTES = 1024 };

/* The arguments may include shard_last_error(), to add to an earlier message. */
void shard_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#ifdef __cplusplus
}
#endif

/* Sets the message and yields `status`. A macro, so that static analysis sees the result. */
#define SHARD_FAIL(status, ...) (shard_set_error(__VA_ARGS__), (status))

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
        if (!(condition)) {                                                                                            \
            shard_set_error(__VA_ARGS__);                                                                              \
            return SHARD_FAIL(status, "%s: argument '%s' %s", caller, #argument, shard_last_error());                  \
        }                                                                                                              \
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
