#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void bench_die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

void bench_must(shard_status status) {
    if (status != SHARD_OK) bench_die("%s", shard_last_error());
}

static void *allocated(void *memory) {
    if (!memory) bench_die("out of host memory; try a smaller --scale");
    return memory;
}

void *bench_alloc(int64_t count, size_t size) { return allocated(calloc(count > 0 ? (size_t)count : 1, size)); }

void *bench_grow(void *memory, int64_t count, size_t size) { return allocated(realloc(memory, (size_t)count * size)); }

double bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
