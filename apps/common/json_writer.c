#include "json_writer.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

enum { LAST_CODE_POINT = 0x10FFFF, EXACT_DIGITS = 17 };

/* A file's name is any bytes, and JSON is UTF-8: a byte that is not becomes U+FFFD. */
static void put_quoted(FILE *stream, const char *text) {
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), previous = uselocale(utf8);
    fputc('"', stream);
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        size_t bytes = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (bytes > left || character > LAST_CODE_POINT) {
            fputs("\\ufffd", stream);
            bytes = 1;
        } else if (character < ' ' || character == '"' || character == '\\') {
            fprintf(stream, "\\u%04x", (unsigned)character);
        } else {
            fwrite(text, 1, bytes, stream);
        }
        text += bytes;
        left -= bytes;
    }
    fputc('"', stream);
    uselocale(previous);
    if (utf8) freelocale(utf8);
}

static void start_line(const json_writer *json) { fprintf(json->stream, "\n%*s", 2 * json->depth, ""); }

/* All that comes before a value. */
static void put_key(json_writer *json, const char *key) {
    const bool new_line = key && !json->one_line;
    if (json->begun) fputs(new_line ? "," : ", ", json->stream);
    json->begun = true;
    if (new_line) start_line(json);
    if (!key) return;
    put_quoted(json->stream, key);
    fputs(": ", json->stream);
}

void json_open_object(json_writer *json, const char *key) {
    put_key(json, key);
    fputc('{', json->stream);
    json->depth++;
    json->begun = false;
}

void json_close_object(json_writer *json) {
    json->depth--;
    if (!json->one_line) start_line(json);
    fputs(json->depth > 0 ? "}" : "}\n", json->stream);
    json->begun = true;
}

void json_open_array(json_writer *json, const char *key) {
    put_key(json, key);
    fputc('[', json->stream);
    json->begun = false;
}

void json_close_array(json_writer *json) {
    fputc(']', json->stream);
    json->begun = true;
}

void json_string(json_writer *json, const char *key, const char *text) {
    put_key(json, key);
    if (text) put_quoted(json->stream, text);
    else fputs("null", json->stream);
}

void json_integer(json_writer *json, const char *key, int64_t value) {
    put_key(json, key);
    fprintf(json->stream, "%" PRId64, value);
}

void json_flag(json_writer *json, const char *key, bool value) {
    put_key(json, key);
    fputs(value ? "true" : "false", json->stream);
}

void json_real(json_writer *json, const char *key, double value) {
    put_key(json, key);
    if (isfinite(value)) fprintf(json->stream, "%.*g", json->digits > 0 ? json->digits : EXACT_DIGITS, value);
    else fputs("null", json->stream);
}

void json_positive(json_writer *json, const char *key, double value) { json_real(json, key, value > 0 ? value : NAN); }
