#include "failure.h"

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
