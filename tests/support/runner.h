/* Between the runner, the expectations and the two kinds of main(). */
#ifndef SHARD_TEST_RUNNER_H
#define SHARD_TEST_RUNNER_H

#include "test.h"

typedef struct {
    int rank;
    /* All NULL without MPI. */
    int (*sum)(int value);
    void (*abort)(void);
    int (*take_leaked_handles)(void); /* communicators and persistent requests, as test_take_leaked_blocks() does */
} test_ranks;

/* Runs the cases that the arguments and the environment select, and returns the exit status. */
int test_run(int argc, char **argv, test_ranks ranks);

/* Starts a new count of failures, which are printed under `label`. */
void test_begin_case(const char *label);
int test_failure_count(void);

/* The host blocks that the library has made since the previous call, and has not freed. */
int test_take_leaked_blocks(void);

/* Begins the definition of what the linker's --wrap calls in place of `name`, which it knows as real_NAME. It is
 * visible because the linker also wraps the references of shared libraries, though at run time they reach the real one.
 */
#define WRAPPED(result, name, parameters)                                                                              \
    result real_##name parameters __asm__("__real_" #name);                                                            \
    __attribute__((visibility("default"))) result wrap_##name parameters __asm__("__wrap_" #name);                     \
    result wrap_##name parameters

#endif
