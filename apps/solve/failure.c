#include "failure.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    shard_status status;
    char text[2048];
} failure;

static failure own;

void set_failure(const char *format, ...) {
    char text[sizeof own.text]; /* the arguments may include the present message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(own.text, text, strlen(text) + 1);
}

const char *failure_message(void) { return own.text[0] ? own.text : shard_last_error(); }

shard_status lowest_failure(shard_status status) {
    int first = INT_MAX;
    if (status != SHARD_OK) {
        MPI_Comm_rank(MPI_COMM_WORLD, &first);
        own.status = FAIL(status, "%s", failure_message());
    }
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == INT_MAX) return SHARD_OK;
    MPI_Bcast(&own, sizeof own, MPI_BYTE, first, MPI_COMM_WORLD);
    return own.status;
}

int exit_status_for(shard_status status) {
    switch (status) {
    case SHARD_OK: return EXIT_DONE;
    case SHARD_ERR_SINGULAR: return EXIT_NOT_CONVERGED;
    case SHARD_ERR_MEMORY:
    case SHARD_ERR_DEVICE:
    case SHARD_ERR_OUTPUT:
    case SHARD_ERR_MPI: return EXIT_NO_RESOURCES;
    default: return EXIT_BAD_INPUT;
    }
}
