/* A seeded generator (SplitMix64) that gives the same numbers everywhere: `test_random random = {seed};` */
#ifndef SHARD_TEST_RANDOM_H
#define SHARD_TEST_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} test_random;

static inline uint64_t test_random_bits(test_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* In [0, limit), or 0 if that is empty. */
static inline int64_t test_random_below(test_random *random, int64_t limit) {
    return limit > 0 ? (int64_t)(test_random_bits(random) % (uint64_t)limit) : 0;
}

/* In [low, high). */
static inline double test_random_between(test_random *random, double low, double high) {
    return low + (high - low) * 0x1p-53 * (double)(test_random_bits(random) >> 11);
}

#endif
