/* The words of a line of text. Every line ends in a newline, so these need no other bound. */
#ifndef SHARD_IO_WORDS_H
#define SHARD_IO_WORDS_H

#include "source.h"

#include <string.h>

static inline bool shard_is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static inline bool shard_is_digit(char c) { return (unsigned char)(c - '0') <= 9; }

/* Whether nothing but a comment is left on the line. */
static inline bool shard_ends_data(char c) { return c == '\n' || c == '%' || c == '#'; }

/* A comment cannot start within a word, or 1.#INF and 15% would pass for numbers. */
static inline bool shard_ends_word(char c) { return shard_is_blank(c) || c == '\n'; }

static inline const char *shard_skip_blanks(const char *at) {
    while (shard_is_blank(*at)) at++;
    return at;
}

static inline const char *shard_skip_word(const char *at) {
    while (!shard_ends_word(*at)) at++;
    return at;
}

/* Reads a word that is a whole number of zero or more, and returns its end; NULL if it is not, or is too large. */
static inline const char *shard_parse_count(const char *at, int64_t *count) {
    if (*at == '+') at++;
    if (!shard_is_digit(*at)) return NULL;
    int64_t value = 0;
    do {
        if (value >= INT64_MAX / 10) return NULL;
        value = 10 * value + (*at++ - '0');
    } while (shard_is_digit(*at));
    *count = value;
    return shard_ends_word(*at) ? at : NULL;
}

/* The same in any spelling, such as 1.0000000e+00, and whatever follows it. */
const char *shard_parse_leading_whole(const char *at, int64_t *count);

/* The same for a word, where speed does not matter. */
const char *shard_parse_whole(const char *at, int64_t *count);

/* Reads a complex number as Fortran, C++ and Octave write it, (1.5,2), and returns its end; NULL if there is none. */
const char *shard_parse_pair(const char *at, const char *text_end, double parts[2]);

/* Whether the word at `at` is neither a number nor an attempt at one. */
bool shard_is_text(const char *at, const char *text_end);

static inline const char *shard_next_line(const char *at, shard_text text) {
    return (const char *)memchr(at, '\n', (size_t)(text.end - at)) + 1;
}

int64_t shard_lines_before(const char *line, shard_text text);

/* The words from `at` to the end of the line's data. */
int64_t shard_count_words(const char *at);

/* Whether the text at `at` begins with `lower`, in any letter case. */
bool shard_starts_with(const char *at, const char *lower);

/* A word for a message: shortened, and with anything unprintable spelled out. */
typedef struct {
    char text[64];
} shard_quote;

shard_quote shard_quote_word(const char *at);

/* Says why the word at `at` is not the number that it should be. `role` is, for example, "row index". */
shard_status shard_fail_number(const char *at, const char *role, bool whole);

shard_status shard_fail_long_line(void);

/* fields.c: the fields of a line in a list or a table. Unlike a word, one may hold blanks within quotes or brackets.
 * They are parted by `separator`, or by blanks if that is 0. */

/* The end of the field at `at`, without the blanks after it. */
const char *shard_field_end(const char *at, char separator);

/* Whether the rest of the line is blanks, commas and semicolons, as a spreadsheet leaves for empty cells. */
bool shard_only_empty_fields(const char *at);

/* The start of the field after the one at `at`, or NULL if only empty ones follow. */
const char *shard_next_field(const char *at, char separator);

int64_t shard_count_fields(const char *at, char separator);

/* Says why the field at `at` is not a value. */
shard_status shard_fail_field(const char *at, char separator);

#endif
