#include "json.h"

#include <string.h>

void bench_json_number(FILE *json, const char *key, double value) {
    if (value > 0) fprintf(json, ", \"%s\": %.6g", key, value);
    else fprintf(json, ", \"%s\": null", key);
}

void bench_json_string(FILE *json, const char *before, const char *key, const char *text) {
    fprintf(json, "%s\"%s\": %s", before, key, text ? "\"" : "null");
    if (!text) return;
    for (; *text; text++) fprintf(json, (unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c", *text);
    fputc('"', json);
}
