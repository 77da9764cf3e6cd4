/* The command's failures, which are kept as the library's are. Every step fails on all ranks or on none. */
#ifndef SOLVE_FAILURE_H
#define SOLVE_FAILURE_H

#include <shard/dist.h>

enum { EXIT_DONE, EXIT_NOT_CONVERGED, EXIT_BAD_INPUT, EXIT_NO_RESOURCES };

/* The ranks that do the run: all, unless form_crew() has put some to sleep. */
MPI_Comm crew(void);

/* Collective. Makes a failure on any rank that of all. */
static inline shard_status together(shard_status status) {
    const shard_status agreed = shard_agree_on_status(crew(), status);
    return agreed != SHARD_OK ? agreed : status;
}

/* Sets the message and yields `status`. */
#define FAIL(status, ...) (shard_set_error(__VA_ARGS__), (status))

/* Returns a failure at once. What a step has made by then belongs to the job, which releases it. */
#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        const shard_status checked_ = (call);                                                                          \
        if (checked_ != SHARD_OK) return checked_;                                                                     \
    } while (0)

#endif
