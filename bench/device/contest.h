/* Timing and checking one task, for Shard and then for its peer. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include "contender.h"

/* Seconds are medians, and 0 if there is no result. */
typedef struct {
    double analysis_seconds, run_seconds;
    size_t bytes_held;  /* by Shard's objects after the analysis */
    bool failed;        /* with an error or a wrong result, whose cause has been printed */
    bool stopped_early; /* CG could not take all its steps, so there is no time for one */
} bench_outcome;

typedef struct {
    bench_task task;
    const char *label; /* for messages */
    bool time_analysis;
    /* If `many_steps` is not 0, the time is that of one step: the difference between runs of these two lengths. */
    int few_steps, many_steps;
    bool (*is_right)(const bench_task *task, void *expected);
    void *expected;
} bench_contest;

/* The outcome of the contender's fastest algorithm. The contender may be NULL. */
bench_outcome bench_compete(const bench_contest *contest, const bench_contender *contender);

/* The seconds that the back end takes to copy an array. */
double bench_time_copy(shard_context *context, size_t bytes);

#endif
