/* The command's own failures, beside the library's. Every step fails on all ranks or on none. */
#ifndef SOLVE_FAILURE_H
#define SOLVE_FAILURE_H

#include <shard/dist.h>

enum { EXIT_DONE, EXIT_NOT_CONVERGED, EXIT_BAD_INPUT, EXIT_NO_RESOURCES };

void set_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The command's own message if it has one, and otherwise the library's. */
const char *failure_message(void);

shard_status lowest_failure(shard_status status);

/* Collective. Makes a failure on any rank that of all. */
static inline shard_status together(shard_status status) {
    const shard_status agreed = lowest_failure(status);
    return agreed != SHARD_OK ? agreed : status;
}

int exit_status_for(shard_status status);

/* Sets the message and yields `status`. */
#define FAIL(status, ...) (set_failure(__VA_ARGS__), (status))

/* Returns a failure at once. What a step has made by then belongs to the job, which releases it. */
#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        const shard_status checked_ = (call);                                                                          \
        if (checked_ != SHARD_OK) return checked_;                                                                     \
    } while (0)

#endif
