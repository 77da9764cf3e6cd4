/* A short cut for numbers in their usual spelling, which takes eight digits at a time. It gives what number.h would, or
 * else declines and returns NULL. */
#ifndef SHARD_IO_DECIMAL_H
#define SHARD_IO_DECIMAL_H

#include "kernels/base/data.h"
#include "number.h"
#include "words.h"

#include <endian.h>
#include <stdlib.h>

/* Appends up to eight digits to `*number`, and returns how many there were. It reads eight bytes. */
SHARD_INLINE int shard_take_digits(const char *at, uint64_t *number) {
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t each = 0x0101010101010101;
    uint64_t bytes = 0;
    memcpy(&bytes, at, sizeof bytes);
    bytes = le64toh(bytes) ^ each * '0';
    const uint64_t others = (bytes | (bytes + each * (0x80 - 10))) & each * 0x80;
    const int count = others ? __builtin_ctzll(others) / 8 : 8;
    if (count == 0) return 0;
    bytes <<= 64 - 8 * count;
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
    *number = *number * scales[count] + (uint32_t)(bytes * 10000 + (bytes >> 32));
    return count;
}

/* A word of up to 16 digits. */
SHARD_INLINE const char *shard_parse_plain_count(const char *at, const char *text_end, int64_t *count) {
    if (text_end - at <= 16) return NULL;
    uint64_t number = 0;
    int digits = shard_take_digits(at, &number);
    if (digits == 8) digits += shard_take_digits(at + 8, &number);
    *count = (int64_t)number;
    return digits > 0 && shard_ends_word(at[digits]) ? at + digits : NULL;
}

/* The bits of the double nearest to digits * 10^exponent, for digits above 0 and an exponent in the table. The product
 * with the rounded power is within 2 of the exact one, and gives 0 if that is too near a tie to decide. */
SHARD_INLINE uint64_t shard_nearest_double(uint64_t digits, int exponent) {
    enum { SPARE_BITS = 11, HALF = 1 << (SPARE_BITS - 1), DOUBT = 8, BIAS = 1023, FRACTION_BITS = 52 };
    const shard_power power = shard_powers_of_ten.of[exponent + SHARD_MOST_DECADES];
    const int unused = __builtin_clzll(digits);
    uint64_t product = (uint64_t)((__uint128_t)(digits << unused) * power.fraction >> 64);
    const int lacking = !(product >> 63);
    product <<= lacking;
    if ((product & (2 * HALF - 1)) - (HALF - DOUBT) <= 2 * (uint64_t)DOUBT) return 0;
    /* The leading bit adds 1 to the exponent's field, and so does a carry from rounding. */
    const uint64_t field = (uint64_t)(power.exponent + 127 - unused - lacking + BIAS - 1);
    return (field << FRACTION_BITS) + (product >> SPARE_BITS) + (product >> (SPARE_BITS - 1) & 1);
}

/* A word such as -12.5 or 1.25e-03, with up to 19 digits from the first that is not 0. */
SHARD_INLINE const char *shard_parse_plain_real(const char *at, const char *text_end, double *value) {
    enum { MOST_DIGITS = 19, MOST_ZEROS = 8, MOST_BYTES_SEEN = 64 };
    if (text_end - at < MOST_BYTES_SEEN) return NULL;
    const bool negative = *at == '-';
    at += negative;
    if (!shard_is_digit(*at)) return NULL;
    uint64_t digits = (uint64_t)(*at++ - '0');
    int count = 1, exponent = 0;
    for (; shard_is_digit(*at) && count <= MOST_DIGITS; count++) digits = 10 * digits + (uint64_t)(*at++ - '0');
    if (*at == '.') {
        const char *first = ++at;
        if (digits == 0 && count == 1)
            for (count = 0; *at == '0' && at - first < MOST_ZEROS;) at++;
        for (int taken = 8; taken == 8 && count <= MOST_DIGITS; count += taken, at += taken)
            taken = shard_take_digits(at, &digits);
        exponent = (int)(first - at);
    }
    if ((*at == 'e' || *at == 'E') && (at[1] == '-' || at[1] == '+') && shard_is_digit(at[2])) {
        const int sign = at[1] == '-' ? -1 : 1;
        int decades = at[2] - '0';
        const char *end = at + 5;
        for (at += 3; shard_is_digit(*at) && at < end; at++) decades = 10 * decades + (*at - '0');
        exponent += sign * decades;
    }
    if (count > MOST_DIGITS || !shard_ends_word(*at) || abs(exponent) > SHARD_MOST_DECADES) return NULL;
    uint64_t bits = digits ? shard_nearest_double(digits, exponent) : 0;
    if (digits && !bits) return NULL;
    bits |= (uint64_t)negative << 63;
    memcpy(value, &bits, sizeof bits);
    return at;
}

#endif
