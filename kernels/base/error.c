#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void shard_set_error(const char *format, ...) {
    char message[SHARD_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    shard_error *error = shard_thread_error();
    memcpy(error->message, message, strlen(message) + 1);
    error->argument[0] = '\0';
    error->cause = 0;
}

void shard_blame_argument(const char *caller, const char *name) {
    shard_error *error = shard_thread_error();
    shard_set_error("%s: argument '%s' %s", caller, name, error->message);
    (void)snprintf(error->argument, sizeof error->argument, "%s", name);
    error->cause = strnlen(error->message, strlen(caller) + strlen(": argument '' ") + strlen(name));
}

const char *shard_last_error_argument(void) { return shard_thread_error()->argument; }

const char *shard_last_error_cause(void) { return shard_last_error() + shard_thread_error()->cause; }

const char *shard_status_name(shard_status status) {
    switch (status) {
    case SHARD_OK: return "success";
    case SHARD_ERR_ARGUMENT: return "invalid argument";
    case SHARD_ERR_SIZE: return "invalid size";
    case SHARD_ERR_UNSUPPORTED: return "not supported";
    case SHARD_ERR_PATTERN: return "malformed pattern";
    case SHARD_ERR_SINGULAR: return "singular";
    case SHARD_ERR_MEMORY: return "out of memory";
    case SHARD_ERR_DEVICE: return "device failure";
    case SHARD_ERR_INPUT: return "bad input";
    case SHARD_ERR_OUTPUT: return "output failure";
    case SHARD_ERR_MPI: return "MPI failure";
    case SHARD_ERR_CALLBACK: return "callback failure";
    }
    return "unknown status";
}
