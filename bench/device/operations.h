/* What is timed: each operation prepares its arrays and its check, and adds its rows to the report. */
#ifndef BENCH_OPERATIONS_H
#define BENCH_OPERATIONS_H

#include "contest.h"
#include "report.h"

typedef struct {
    shard_context *context;
    const bench_options *options;
    const bench_contender *peer; /* may be NULL */
    bench_report report;
} bench_arena;

typedef struct {
    bench_outcome shard, peer;
} bench_result;

/* Runs a contest for both contenders. Its label and workspace are filled in here. */
bench_result bench_run(const bench_arena *arena, const char *matrix, const char *operation, bench_contest contest);

/* The row for a result's runs. */
bench_row bench_row_of(bench_result result, const char *operation, const char *group, double bytes);

/* Run the operations that were asked for. */
void bench_sparse_operations(bench_arena *arena, const bench_matrix *matrix);
void bench_product_operations(bench_arena *arena, const bench_matrix *matrix);
void bench_dense_operations(bench_arena *arena);

#endif
