/* The message has a file to itself so that error.c reaches it through the exported call. Then a program that loads both
 * libshard and libshard_local has one message, whichever library the call resolves to. */
#include "error.h"

const char *shard_last_error(void) {
    static _Thread_local char message[SHARD_MESSAGE_BYTES];
    return message;
}
