#include "words.h"

#include <string.h>

/* Past a quoted name or a bracket that closes on this line. */
static const char *skip_enclosed(const char *at) {
    if (*at != '"' && *at != '(') return at;
    const char closing = *at == '"' ? '"' : ')';
    const char *end = at + 1;
    while (*end != closing && *end != '\n') end++;
    return *end == closing ? end + 1 : at;
}

const char *shard_field_end(const char *at, char separator) {
    const char *end = skip_enclosed(at);
    if (!separator) return shard_skip_word(end);
    for (at = end; *at != separator && *at != '\n'; at++)
        if (!shard_is_blank(*at)) end = at + 1;
    return end;
}

bool shard_only_empty_fields(const char *at) {
    while (shard_is_blank(*at) || *at == ',' || *at == ';') at++;
    return *at == '\n';
}

const char *shard_next_field(const char *at, char separator) {
    at = shard_skip_blanks(shard_field_end(at, separator));
    if (!separator) return shard_ends_data(*at) ? NULL : at;
    return *at == separator && !shard_only_empty_fields(at) ? shard_skip_blanks(at + 1) : NULL;
}

int64_t shard_count_fields(const char *at, char separator) {
    at = shard_skip_blanks(at);
    if (shard_ends_data(*at)) return 0;
    int64_t fields = 0;
    for (; at; at = shard_next_field(at, separator)) fields++;
    return fields;
}

shard_status shard_fail_field(const char *at, char separator) {
    char line[128];
    size_t length = (size_t)(shard_field_end(at, separator) - at);
    if (length >= sizeof line) length = sizeof line - 1;
    memcpy(line, at, length);
    line[length] = '\n';
    if (*at == '#' || *at == '%')
        return SHARD_FAIL(SHARD_ERR_INPUT, "the value '%s' is not a number", shard_quote_word(line).text);
    return shard_fail_number(line, "value", false);
}
