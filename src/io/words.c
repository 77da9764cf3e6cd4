#include "words.h"

#include "number.h"

#include <stdio.h>
#include <string.h>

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

static const char *why_no_number(const char *at, bool whole) {
    const char *end = shard_skip_word(at);
    const size_t length = (size_t)(end - at);
    const char *comma = memchr(at, ',', length);
    if (!whole && comma && !memchr(at, '.', length) && shard_is_digit(comma[1]) &&
        !memchr(comma + 1, ',', (size_t)(end - comma - 1)))
        return "has a decimal comma: write a point, and separate numbers by spaces";
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)at[i] > '~')
            return "has a character that is not ASCII, such as a no-break space or a typographic minus";
    if (comma || memchr(at, ';', length))
        return "has a comma or a semicolon: separate numbers by spaces, and do not group their digits";
    if (!whole) return shard_real_out_of_range(at, end) ? "is out of the range of double precision" : "is not a number";
    const char *digits = at + (*at == '-' || *at == '+');
    if (digits == end || digits + strspn(digits, "0123456789") != end) return "is not a whole number";
    return *at == '-' ? "is negative" : "is too large for 64 bits";
}

shard_status shard_fail_number(const char *at, const char *role, bool whole) {
    if (shard_ends_data(*at)) return SHARD_FAIL(SHARD_ERR_INPUT, "the %s is missing", role);
    const shard_quote word = shard_quote_word(at);
    return SHARD_FAIL(SHARD_ERR_INPUT, "the %s '%s' %s", role, word.text, why_no_number(at, whole));
}

shard_status shard_fail_long_line(void) {
    return SHARD_FAIL(SHARD_ERR_INPUT, "the line is longer than the limit of %d bytes", SHARD_LINE_LIMIT);
}
