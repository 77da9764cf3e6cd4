/* What every part of the benchmarks uses. They are programs, so running out of host memory simply ends them. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <shard/types.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Prints the message and exits with status 2. */
_Noreturn void bench_die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Dies with Shard's message unless the status is SHARD_OK. */
void bench_must(shard_status status);

/* Cleared memory for free(); never NULL. */
void *bench_alloc(int64_t count, size_t size) __attribute__((returns_nonnull));

/* As realloc(), but never NULL. */
void *bench_grow(void *memory, int64_t count, size_t size) __attribute__((returns_nonnull));

/* Seconds on a monotonic clock. */
double bench_now(void);

/* Sorts the values, of which there is at least one. */
double bench_median(double *values, int count);

/* Random bits that depend on the arguments alone, so that any number of threads makes the same data. */
static inline uint64_t bench_hash(uint64_t stream, uint64_t position) {
    uint64_t bits = stream * 0xd1342543de82ef95U + position * 0x9e3779b97f4a7c15U + 1;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* Uniform in [0, 1). */
static inline double bench_uniform(uint64_t stream, uint64_t position) {
    return (double)(int64_t)(bench_hash(stream, position) >> 11) * 0x1p-53;
}

#endif
