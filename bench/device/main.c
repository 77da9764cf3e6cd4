/* Times Shard on one device, beside the GPU vendor's library where the build has it. */
#include "operations.h"

#include <math.h>
#include <mpi.h>
#include <string.h>

static const char *const operations[] = {"spmv",
                                         "spmv-small",
                                         "spmv-borrowed",
                                         "spmv-sell",
                                         "spmv-i64",
                                         "spmv-mixed",
                                         "spmv-transposed",
                                         "spmv-transposed-borrowed",
                                         "spmm-columns",
                                         "spmm-rows",
                                         "sptrsv-lower",
                                         "sptrsv-upper",
                                         "sptrsv-16",
                                         "sptrsv-borrowed",
                                         "sptrsv-transposed",
                                         "ilu0",
                                         "cg-jacobi",
                                         "cg-ilu0",
                                         "prune",
                                         "extract",
                                         "new-values",
                                         "spgemm",
                                         "spgemm-refresh",
                                         "transpose",
                                         "nnz",
                                         NULL};

bench_result bench_run(const bench_arena *arena, const char *matrix, const char *operation, bench_contest contest) {
    char label[128];
    snprintf(label, sizeof label, "%s, %s", matrix, operation);
    contest.label = label;
    contest.task.workspace.context = arena->context;
    contest.task.distributed |= arena->options->distributed;
    bench_result result;
    result.shard = bench_compete(&contest, contest.task.distributed ? &bench_shard_distributed : &bench_shard);
    result.peer = bench_compete(&contest, result.shard.stopped_early ? NULL : arena->peer);
    return result;
}

bench_row bench_row_of(bench_result result, const char *operation, const char *group, double bytes) {
    return (bench_row){.operation = operation,
                       .group = group,
                       .seconds = result.shard.run_seconds,
                       .peer_seconds = result.peer.run_seconds,
                       .bytes = bytes,
                       .failed = result.shard.failed};
}

static bool wants_a_matrix(const bench_options *options) {
    for (const char *const *operation = operations; *operation; operation++)
        if (strcmp(*operation, "nnz") != 0 && bench_wants(options, *operation)) return true;
    return false;
}

static int run_all(bench_arena *arena) {
    const bench_options *options = arena->options;
    shard_context_info info;
    bench_must(shard_context_describe(arena->context, &info));
#ifdef BENCH_PEER
    if (options->use_peer && info.backend == SHARD_BACKEND_GPU) arena->peer = &BENCH_PEER;
#endif
    /* A copy reads and writes each byte. Small runs are for testing, and may measure the cache. */
    const size_t bytes = (size_t)ceil(fmin(4 * options->scale, 1) * (1 << 30));
    arena->report = (bench_report){.options = options,
                                   .device = info.name,
                                   .peer = arena->peer ? arena->peer->name : NULL,
                                   .bandwidth = 2 * (double)bytes / bench_time_copy(arena->context, bytes)};
    bench_report_begin(&arena->report);
    for (int i = 0; i < options->matrices.count && wants_a_matrix(options); i++) {
        const double start = bench_now();
        bench_matrix matrix = bench_matrix_load(options->matrices.names[i], options->scale, options->type);
        printf("%s: %d rows, %d entries, made in %.1f s\n", matrix.name, matrix.csr.rows, bench_entries(&matrix.csr),
               bench_now() - start);
        bench_sparse_operations(arena, &matrix);
        bench_product_operations(arena, &matrix);
        bench_csr_free(&matrix.csr);
    }
    if (bench_wants(options, "nnz") && !bench_is_narrow(options->type)) bench_dense_operations(arena);
    return bench_report_end(&arena->report);
}

int main(int argc, char **argv) {
    bench_options options = bench_parse_options(argc, argv, operations);
    int provided = 0, ranks = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks > 1) bench_die("this benchmark runs on one rank");
    shard_context_options context_options = shard_context_defaults();
    context_options.backend = options.backend;
    bench_arena arena = {.options = &options};
    bench_must(shard_context_create(&context_options, &arena.context));
    const int status = run_all(&arena);
    shard_context_destroy(arena.context);
    bench_names_free(&options.matrices);
    MPI_Finalize();
    return status;
}
