/* The error has a file to itself so that all others reach it through the exported call. Then a program that loads both
 * libshard and libshard_local has one message, whichever library the call resolves to. */
#include "error.h"

const char *shard_last_error(void) {
    static _Thread_local shard_error error;
    return error.message;
}
