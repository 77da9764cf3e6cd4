/* The members of a JSON object. */
#ifndef BENCH_JSON_H
#define BENCH_JSON_H

#include <stdio.h>

/* After a comma. It is null unless it is above zero. */
void bench_json_number(FILE *json, const char *key, double value);

/* After `before`. NULL is null. */
void bench_json_string(FILE *json, const char *before, const char *key, const char *text);

#endif
