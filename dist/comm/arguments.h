/* Argument checks as expressions, since a collective call must not return before it agrees. */
#ifndef SHARD_DIST_ARGUMENTS_H
#define SHARD_DIST_ARGUMENTS_H

#include "src/matrix/checks.h"

static inline shard_status shard_check_present(const char *caller, const char *name, const void *pointer) {
    return pointer ? SHARD_OK : SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "is NULL");
}

/* For enumerations that run from 0 to `last`. */
static inline shard_status shard_check_choice(const char *caller, const char *name, int64_t choice, int last) {
    if (choice >= 0 && choice <= last) return SHARD_OK;
    return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "is out of range, got %d", (int)choice);
}

/* An array of `count` elements in either memory. */
static inline shard_status shard_check_input(const char *caller, const char *name, const shard_context *context,
                                             shard_memory where, const void *array, int64_t count, shard_type type) {
    return shard_check_array(caller, name, where == SHARD_MEMORY_BACKEND ? context : NULL, array, count, type);
}

#endif
