/* Numbers to and from text, exactly and in any locale. */
#ifndef SHARD_IO_NUMBER_H
#define SHARD_IO_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHARD_NUMBER_BYTES = 32 }; /* the most that a number takes when written */

/* Reads the number at `text`, which may have a leading + or any of Fortran's exponents, and returns where it ends.
 * Returns NULL if there is none, or if it is too large for a double; one that is too small becomes zero. */
const char *shard_parse_real(const char *text, const char *end, double *value);

/* Whether shard_parse_real() failed on a number for its size alone. */
bool shard_real_out_of_range(const char *text, const char *end);

enum { SHARD_MOST_DECADES = 288 }; /* so that 19 digits times any such power are a normal double */

/* fraction * 2^exponent, rounded down, with the fraction's top bit set. */
typedef struct {
    uint64_t fraction;
    int exponent;
} shard_power;

/* From 10^-SHARD_MOST_DECADES on. */
typedef struct {
    shard_power of[2 * SHARD_MOST_DECADES + 1];
} shard_power_table;

extern const shard_power_table shard_powers_of_ten;

/* These return the end of what they wrote: the fewest digits that read back as the same value. */
char *shard_print_real(char *text, double value);
char *shard_print_integer(char *text, int64_t value);

#ifdef __cplusplus
}
#endif

#endif
