/* Counting the nonzeros of square, wide and tall dense matrices. */
#include "operations.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_SIDE = 8192 };

static bool is_nonzero(int64_t position) { return bench_hash(13, (uint64_t)position) & 1; }

static bool is_right_count(const bench_task *task, void *expected) {
    (void)expected;
    const bench_column_major x = bench_as_column_major(task);
    const int64_t length = x.by_row ? x.cols : x.rows, across = x.by_row ? 1 : x.rows, along = x.by_row ? x.rows : 1;
    int32_t *counts = bench_download(task->workspace.context, task->offsets, task->offsets.rows);
    int64_t wrong = 0, total = 0;
#pragma omp parallel for reduction(+ : wrong, total)
    for (int64_t line = 0; line < task->offsets.rows; line++) {
        int32_t count = 0;
        for (int64_t i = 0; i < length; i++) count += is_nonzero(line * across + i * along);
        wrong += counts[line] != count;
        total += count;
    }
    free(counts);
    return wrong == 0 && total == task->total;
}

static void time_count(bench_arena *arena, shard_dense x, shard_direction direction) {
    bench_memory memory = {.context = arena->context};
    bench_contest contest = {.task = {.kind = BENCH_NNZ, .x = x, .direction = direction}, .is_right = is_right_count};
    contest.task.offsets = bench_reserve(&memory, SHARD_I32, direction == SHARD_BY_ROW ? x.rows : x.cols);
    const char *operation = direction == SHARD_BY_ROW ? "nnz-by-row" : "nnz-by-column";
    char name[64];
    snprintf(name, sizeof name, "%dx%d %s-major", (int)x.rows, (int)x.cols, x.order == SHARD_ROW_MAJOR ? "row" : "col");
    const double bytes = (double)(x.rows * x.cols) * (double)shard_type_size(x.type);
    bench_report_add(&arena->report, name,
                     bench_row_of(bench_run(arena, name, operation, contest), operation, "other", bytes));
    bench_release(&memory);
}

void bench_dense_operations(bench_arena *arena) {
    const shard_type type = arena->options->type;
    const int64_t narrow = (int64_t)ceil(USUAL_SIDE * sqrt(fmin(arena->options->scale, 16)) / 32), side = 32 * narrow;
    const int64_t count = side * side;
    const bench_vector host = bench_vector_create(type, count);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) bench_set(host, i, is_nonzero(i) ? 1.5 : 0);
    bench_memory memory = {.context = arena->context};
    const void *values = bench_upload(&memory, type, count, host.data).values;
    free(host.data);

    const int64_t heights[] = {side, narrow, count / narrow};
    for (size_t i = 0; i < COUNT(heights); i++) {
        const int64_t rows = heights[i], cols = count / rows;
        for (shard_direction direction = SHARD_BY_ROW; direction <= SHARD_BY_COLUMN; direction++) {
            time_count(arena, shard_dense_matrix(type, SHARD_COLUMN_MAJOR, rows, cols, rows, values), direction);
            time_count(arena, shard_dense_matrix(type, SHARD_ROW_MAJOR, rows, cols, cols, values), direction);
        }
    }
    bench_release(&memory);
}
