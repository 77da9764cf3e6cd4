#include "words.h"

#include "number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* 1.23457e+06 has lost its last digit. 1e+05 and 1.2e+07 are how R shortens a number without loss. */
static bool may_be_rounded(const char *at, const char *end, int64_t number) {
    int64_t needed = 1, written = 0;
    for (; number >= 10; number /= 10) needed++;
    for (const char *c = at; c < end && (shard_is_digit(*c) || *c == '.' || c == at); c++)
        written += shard_is_digit(*c) && (written > 0 || *c != '0');
    return written > 1 && written < needed && end - at >= needed;
}

static const char *parse_integral(const char *at, double *value) {
    const char *end = shard_parse_real(at, shard_skip_word(at), value);
    return end && isfinite(*value) && *value == floor(*value) ? end : NULL;
}

static const double first_inexact = 0x1p53;

const char *shard_parse_leading_whole(const char *at, int64_t *count) {
    double value = 0;
    const char *end = parse_integral(at, &value);
    if (!end || value < 0 || value >= first_inexact || may_be_rounded(at, end, (int64_t)value)) return NULL;
    *count = (int64_t)value;
    return end;
}

const char *shard_parse_whole(const char *at, int64_t *count) {
    const char *end = shard_parse_count(at, count);
    if (!end) end = shard_parse_leading_whole(at, count);
    return end && shard_ends_word(*end) ? end : NULL;
}

const char *shard_parse_pair(const char *at, const char *text_end, double parts[2]) {
    for (int i = 0; i < 2; i++) {
        if (*at != "(,"[i]) return NULL;
        at = shard_parse_real(shard_skip_blanks(at + 1), text_end, &parts[i]);
        if (!at) return NULL;
        at = shard_skip_blanks(at);
    }
    return *at == ')' ? at + 1 : NULL;
}

bool shard_is_text(const char *at, const char *text_end) {
    double value = 0;
    const char *end = shard_parse_real(at, text_end, &value);
    return !(end && shard_ends_word(*end)) && !shard_is_digit(*at) && !strchr("+-.,(", *at);
}

int64_t shard_lines_before(const char *line, shard_text text) {
    int64_t lines = 0;
    for (const char *at = text.begin; at < line; at = shard_next_line(at, text)) lines++;
    return lines;
}

int64_t shard_count_words(const char *at) {
    int64_t words = 0;
    for (at = shard_skip_blanks(at); !shard_ends_data(*at); at = shard_skip_blanks(shard_skip_word(at))) words++;
    return words;
}

bool shard_starts_with(const char *at, const char *lower) {
    for (; *lower; at++, lower++) /* not strncasecmp, for which a Turkish I is no i */
        if ((*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *lower) return false;
    return true;
}

shard_quote shard_quote_word(const char *at) {
    shard_quote quote = {{0}};
    size_t length = 0;
    for (; !shard_ends_word(*at) && length + sizeof "\\xff..." <= sizeof quote.text; at++) {
        const bool printable = *at >= ' ' && *at <= '~';
        length += (size_t)snprintf(quote.text + length, sizeof quote.text - length, printable ? "%c" : "\\x%02x",
                                   (unsigned char)*at);
    }
    if (!shard_ends_word(*at)) memcpy(quote.text + length, "...", sizeof "...");
    return quote;
}

static const char *why_not_whole(const char *at, const char *end) {
    double value = 0;
    if (parse_integral(at, &value) != end) return "is not a whole number";
    if (value < 0) return "is negative";
    return value < 0x1p63 ? "may have been rounded: write all its digits" : "is too large for 64 bits";
}

static bool is_complex(const char *at, const char *end) {
    double parts[2];
    const char *line_end = end;
    while (*line_end != '\n') line_end++;
    const char *stop = shard_parse_pair(at, line_end, parts);
    if (stop) return shard_ends_word(*stop);
    if (*at == '(' && end[-1] == ')') at++, end--;
    stop = shard_parse_real(at, end, parts);
    if (stop && (*stop == '+' || *stop == '-')) stop = shard_parse_real(stop, end, parts);
    return stop && stop + 1 == end && (*stop == 'j' || *stop == 'i');
}

static const char *why_no_number(const char *at, bool whole) {
    const char *end = shard_skip_word(at);
    const size_t length = (size_t)(end - at);
    const char *comma = memchr(at, ',', length);
    if (!whole && is_complex(at, end))
        return "is complex, where a real number is due: declare the file complex, or write every value of a list so";
    if (*at == '(' && comma) return "is not a complex number such as (1.5,2)";
    if (*at == '"') return "is in quotes: save numbers without them";
    if (length == 2 && shard_starts_with(at, "na")) return "stands for a missing one";
    if (!whole && comma && !memchr(at, '.', length) && shard_is_digit(comma[1]) &&
        !memchr(comma + 1, ',', (size_t)(end - comma - 1)))
        return "has a decimal comma: write a point, and separate numbers by spaces";
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)at[i] > '~')
            return "has a character that is not ASCII, such as a no-break space or a typographic minus";
    if (comma || memchr(at, ';', length))
        return "has a comma or a semicolon: separate numbers by spaces, and do not group their digits";
    if (whole) return why_not_whole(at, end);
    return shard_real_out_of_range(at, end) ? "is out of the range of double precision" : "is not a number";
}

shard_status shard_fail_number(const char *at, const char *role, bool whole) {
    if (shard_ends_data(*at)) return SHARD_FAIL(SHARD_ERR_INPUT, "the %s is missing", role);
    const shard_quote word = shard_quote_word(at);
    return SHARD_FAIL(SHARD_ERR_INPUT, "the %s '%s' %s", role, word.text, why_no_number(at, whole));
}

shard_status shard_fail_long_line(void) {
    return SHARD_FAIL(SHARD_ERR_INPUT, "the line is longer than the limit of %d bytes", SHARD_LINE_LIMIT);
}
