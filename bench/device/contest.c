#include "contest.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SAMPLES = 9 };

/* Short calls are timed in batches, so that the wait at the end does not count. Long ones get fewer samples. */
static const double batch_seconds = 2e-3, enough_seconds = 0.03;

const char *bench_vendor_failure(int status, const char *call) {
    static char message[128];
    if (status == 0) return NULL;
    snprintf(message, sizeof message, "%.*s gave status %d", (int)strcspn(call, ","), call, status);
    return message;
}

const char *bench_workspace(bench_task *task, size_t bytes, void **out) {
    *out = bench_try_reserve(&task->workspace, bytes);
    return *out ? NULL : shard_last_error();
}

typedef const char *action(bench_task *task);

static const char *wait_for_stream(const bench_task *task) {
    return shard_context_wait(task->workspace.context) == SHARD_OK ? NULL : shard_last_error();
}

static const char *time_batch(action *act, bench_task *task, int calls, double *seconds) {
    BENCH_TRY(wait_for_stream(task));
    const double start = bench_now();
    for (int call = 0; call < calls; call++) BENCH_TRY(act(task));
    BENCH_TRY(wait_for_stream(task));
    *seconds = (bench_now() - start) / calls;
    return NULL;
}

static const char *time_runs(action *act, bench_task *task, double *seconds) {
    double samples[MOST_SAMPLES];
    BENCH_TRY(time_batch(act, task, 1, &samples[0])); /* warms up */
    BENCH_TRY(time_batch(act, task, 1, &samples[0]));
    const int calls = (int)fmin(ceil(batch_seconds / samples[0]), 200);
    int count = calls == 1;
    for (const double start = bench_now(); count < 3 || (count < MOST_SAMPLES && bench_now() - start < enough_seconds);)
        BENCH_TRY(time_batch(act, task, calls, &samples[count++]));
    *seconds = bench_median(samples, count);
    return NULL;
}

static size_t bytes_in_use(const bench_task *task) {
    shard_context_info info;
    bench_must(shard_context_describe(task->workspace.context, &info));
    return info.bytes_in_use;
}

static void close_task(const bench_contender *contender, bench_task *task) {
    contender->close();
    bench_release(&task->workspace);
}

/* Leaves the task open and analysed. The first analysis loads kernels and grows the memory pool, and is not counted. */
static const char *analyse(const bench_contest *contest, const bench_contender *contender, int algorithm,
                           bench_task *task, bench_outcome *outcome) {
    double samples[MOST_SAMPLES + 1], spent = 0;
    const size_t bytes_before = bytes_in_use(task);
    int count = 0;
    do {
        if (count > 0) close_task(contender, task);
        BENCH_TRY(contender->open(task, algorithm));
        BENCH_TRY(time_batch(contender->analyse, task, 1, &samples[count]));
        if (count > 0) spent += samples[count];
    } while (++count <= 5 && contest->time_analysis && spent < 2 * enough_seconds);
    if (count > 1) outcome->analysis_seconds = bench_median(samples + 1, count - 1);
    outcome->bytes_held = bytes_in_use(task) - bytes_before;
    return NULL;
}

/* So that one contender's result cannot pass for the next one's. The bytes make large finite numbers. */
static void spoil_outputs(bench_task *task) {
    const shard_dense outputs[] = {task->y, task->offsets, task->indices};
    for (size_t i = 0; i < COUNT(outputs); i++) bench_fill(task->workspace.context, outputs[i], 0x47);
}

static const char *measure(const bench_contest *contest, const bench_contender *contender, int algorithm,
                           bench_task *task, bench_outcome *outcome) {
    double baseline = 0;
    BENCH_TRY(analyse(contest, contender, algorithm, task, outcome));
    task->steps = contest->few_steps;
    if (contest->many_steps) BENCH_TRY(time_runs(contender->run, task, &baseline));
    spoil_outputs(task);
    task->steps = task->steps_taken = contest->many_steps;
    BENCH_TRY(time_runs(contender->run, task, &outcome->run_seconds));
    if (contest->many_steps)
        outcome->run_seconds = fmax(outcome->run_seconds - baseline, 0) / (contest->many_steps - contest->few_steps);
    if (contender->deliver) BENCH_TRY(contender->deliver(task));
    outcome->stopped_early = task->steps_taken != task->steps;
    return contest->is_right(task, contest->expected) ? NULL : "the result is wrong";
}

bench_outcome bench_compete(const bench_contest *contest, const bench_contender *contender) {
    bench_outcome best = {0};
    for (int algorithm = 0; contender && algorithm < contender->algorithms(&contest->task); algorithm++) {
        bench_task task = contest->task;
        bench_outcome outcome = {0};
        const char *failure = measure(contest, contender, algorithm, &task, &outcome);
        if (failure) fprintf(stderr, "bench: %s, %s: %s\n", contest->label, contender->name, failure);
        close_task(contender, &task);
        if (failure || outcome.stopped_early)
            outcome = (bench_outcome){.failed = failure != NULL, .stopped_early = outcome.stopped_early};
        if (best.run_seconds == 0 || (outcome.run_seconds > 0 && outcome.run_seconds < best.run_seconds))
            best = outcome;
    }
    return best;
}

static const char *copy_x_to_y(bench_task *task) {
    bench_copy(task->workspace.context, task->y.values, task->x.values, (size_t)task->x.rows);
    return NULL;
}

double bench_time_copy(shard_context *context, size_t bytes) {
    bench_task task = {.workspace = {.context = context}};
    task.x = bench_reserve(&task.workspace, SHARD_I8, (int64_t)bytes);
    task.y = bench_reserve(&task.workspace, SHARD_I8, (int64_t)bytes);
    bench_fill(context, task.x, 0x47);
    double seconds = 0;
    const char *failure = time_runs(copy_x_to_y, &task, &seconds);
    if (failure) bench_die("%s", failure);
    bench_release(&task.workspace);
    return seconds;
}
