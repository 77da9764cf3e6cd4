/* Writes JSON, for the command and the benchmarks. A failure to write is left in the stream's error flag.
 *
 * `key` is NULL for an element of an array, and for the outermost object, whose end also ends the line. */
#ifndef SHARD_JSON_WRITER_H
#define SHARD_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Give the first three, and leave the rest zero. */
typedef struct {
    FILE *stream;
    int digits;    /* significant ones, of a real number; 0 gives as many as read back exactly */
    bool one_line; /* otherwise each member has its own */
    int depth;     /* of objects */
    bool begun;    /* something is in the present object or array */
} json_writer;

void json_open_object(json_writer *json, const char *key);
void json_close_object(json_writer *json);
void json_open_array(json_writer *json, const char *key);
void json_close_array(json_writer *json);

/* Any bytes. NULL is null. */
void json_string(json_writer *json, const char *key, const char *text);
void json_integer(json_writer *json, const char *key, int64_t value);
void json_flag(json_writer *json, const char *key, bool value);
/* An infinity or a NaN is null. */
void json_real(json_writer *json, const char *key, double value);
/* For a figure that is unknown, and so null, unless it is above zero. */
void json_positive(json_writer *json, const char *key, double value);

#endif
