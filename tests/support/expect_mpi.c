#include "test.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

void expect_same_error(const char *name, shard_status got, shard_status want, const char *mention) {
    char message[1024];
    test_expect_status(__FILE__, __LINE__, name, got, want, mention);
    snprintf(message, sizeof message, "%s", shard_last_error());
    MPI_Bcast(message, sizeof message, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (strcmp(message, shard_last_error()) != 0)
        FAIL("%s: got '%s', and rank 0 '%s'", name, shard_last_error(), message);
}
