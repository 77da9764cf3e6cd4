/* Between the runner, the expectations and the two kinds of main(). */
#ifndef SHARD_TEST_RUNNER_H
#define SHARD_TEST_RUNNER_H

#include "test.h"

typedef struct {
    int rank;
    /* Both NULL without MPI. */
    int (*sum)(int value);
    void (*abort)(void);
} test_ranks;

/* Runs the cases that the arguments and the environment select, and returns the exit status. */
int test_run(int argc, char **argv, test_ranks ranks);

/* Starts a new count of failures, which are printed under `label`. */
void test_begin_case(const char *label);
int test_failure_count(void);

#endif
