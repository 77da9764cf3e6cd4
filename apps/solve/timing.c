/* --op: one distributed operation, timed. Rates count the bytes of plain CSR with 32-bit indices, whatever the library
 * really moves, so that they can be compared with other libraries'. */
#include "job.h"

#include <inttypes.h>
#include <stdlib.h>

enum { INDEX_BYTES = 4 };

static const double most_dense_bytes = 4e9;

/* The first call, which may analyse the matrix, counts as set-up. A rank that fails goes on calling, since its
 * neighbours wait for it. */
static shard_status measure(job *run, step call, void *state) {
    show_progress("timing");
    CHECK(together(call(run, state)));
    CHECK(together(shard_context_wait(run->context)));
    charge(run, PHASE_SETUP);
    shard_status status = SHARD_OK;
    for (int i = 0; i < run->options.repeat; i++) {
        const shard_status called = call(run, state);
        if (status == SHARD_OK) status = called;
    }
    if (status == SHARD_OK) status = shard_context_wait(run->context);
    charge(run, PHASE_SOLVE);
    run->measurement.seconds = run->seconds[PHASE_SOLVE] / run->options.repeat;
    MPI_Allreduce(MPI_IN_PLACE, &run->measurement.seconds, 1, MPI_DOUBLE, MPI_MAX, crew());
    return together(status);
}

static double value_bytes(const job *run) { return (double)shard_type_size(run->type); }

static double csr_bytes(const job *run, int64_t entries) {
    return ((double)run->declared.rows + 1) * INDEX_BYTES + (double)entries * (INDEX_BYTES + value_bytes(run));
}

static double dense_bytes(const job *run) {
    return (double)run->declared.rows * (double)run->declared.cols * value_bytes(run);
}

/* A complex multiplication and addition are four times the work of real ones. */
static double product_flops(const job *run, int64_t entries) {
    return (run->type == SHARD_C64 ? 8 : 2) * (double)entries;
}

static shard_status count_and_release(shard_dist_matrix *result, int64_t *entries) {
    shard_dist_matrix_info info = {0};
    const shard_status status = shard_dist_matrix_describe(result, &info);
    *entries = info.entries;
    shard_dist_matrix_destroy(result);
    return status;
}

static shard_status call_prune(job *run, void *unused) {
    (void)unused;
    shard_dist_matrix *kept = NULL;
    CHECK(prune_matrix(run, &kept));
    return count_and_release(kept, &run->measurement.count);
}

static shard_status call_extract(job *run, void *unused) {
    (void)unused;
    shard_dist_matrix *kept = NULL;
    CHECK(shard_dist_extract(run->a, run->options.extract.fill, run->options.extract.diag, &kept));
    return count_and_release(kept, &run->measurement.count);
}

static shard_status call_nnz(job *run, void *unused) {
    (void)unused;
    return count_nonzeros(run, &run->measurement.count);
}

static shard_status measure_product(job *run, void *x) { return measure(run, multiply, x); }

static shard_status call_sptrsv(job *run, void *plan) {
    static const double one[2] = {1, 0};
    return shard_dist_sptrsv(plan, one, run->b.part, run->x.part);
}

/* nnz takes a dense matrix, so a sparse one is spread out. */
static shard_status spread_out(job *run) {
    const shard_dist_matrix_info *a = &run->matrix;
    if (dense_bytes(run) > most_dense_bytes)
        return FAIL(SHARD_ERR_SIZE,
                    "--op nnz counts in a dense copy of the matrix, which would take %.3g GB; the limit "
                    "is %g GB",
                    dense_bytes(run) / 1e9, most_dense_bytes / 1e9);
    CHECK(block_create(run, a->row_layout, a->cols, &run->dense));
    const int64_t parts = run->type == SHARD_C64 ? 2 : 1, elements = a->local_rows * a->cols;
    host_rows rows = {0};
    double *dense = NULL;
    shard_status status = host_alloc((double)elements, shard_type_size(run->type), (void **)&dense);
    if (status == SHARD_OK) status = fetch_rows(run, &rows);
    for (int64_t i = 0; status == SHARD_OK && i < a->local_rows; i++)
        for (int64_t k = rows.offsets[i] * parts; k < rows.offsets[i + 1] * parts; k++)
            dense[(i + rows.columns[k / parts] * a->local_rows) * parts + k % parts] = rows.values[k];
    if (status == SHARD_OK)
        status =
            shard_upload(run->context, run->dense.part.values, dense, (size_t)elements * shard_type_size(run->type));
    free_rows(&rows);
    free(dense);
    return together(status);
}

static shard_status time_nnz(job *run) {
    if (run->a) CHECK(spread_out(run));
    run->measurement.bytes = dense_bytes(run) + (double)run->declared.rows * INDEX_BYTES;
    return measure(run, call_nnz, NULL);
}

shard_status time_on_input(job *run) {
    if (run->options.op == OP_NNZ) return time_nnz(run);
    if (run->options.op != OP_PRUNE) return SHARD_OK;
    CHECK(measure(run, call_prune, NULL));
    run->measurement.bytes =
        (run->a ? csr_bytes(run, run->matrix.entries) : dense_bytes(run)) + csr_bytes(run, run->measurement.count);
    return SHARD_OK;
}

shard_status time_extract(job *run) {
    if (run->options.op != OP_EXTRACT) return SHARD_OK;
    CHECK(measure(run, call_extract, NULL));
    const int64_t kept = run->measurement.count; /* only their values are read */
    run->measurement.bytes = 2 * csr_bytes(run, kept) + (double)(run->matrix.entries - kept) * INDEX_BYTES;
    return SHARD_OK;
}

static shard_status time_plan(job *run, shard_dist_sptrsv_plan *plan) {
    int64_t row = -1;
    CHECK(measure(run, call_sptrsv, plan));
    CHECK(shard_dist_sptrsv_singularity(plan, &row, NULL));
    if (row < 0) return SHARD_OK;
    return FAIL(SHARD_ERR_SINGULAR, "the triangle is singular: row %" PRId64 " has no nonzero diagonal entry", row + 1);
}

static shard_status count_triangle(const job *run, shard_fill fill, shard_diag diag, int64_t *entries) {
    shard_dist_matrix *triangle = NULL;
    CHECK(shard_dist_extract(run->a, fill, diag, &triangle));
    return count_and_release(triangle, entries);
}

/* It solves with the lower triangle, unless nothing is below the diagonal. A strict triangle gets a unit diagonal. */
static shard_status time_sptrsv(job *run) {
    shard_dist_sptrsv_options triangle = shard_dist_sptrsv_defaults();
    int64_t entries = 0;
    charge(run, PHASE_SETUP);
    CHECK(count_triangle(run, SHARD_LOWER, SHARD_UNIT, &entries));
    triangle.fill = entries > 0 ? SHARD_LOWER : SHARD_UPPER;
    triangle.diag = run->options.extract.diag;
    CHECK(count_triangle(run, triangle.fill, triangle.diag, &entries));
    run->clock = MPI_Wtime(); /* counting is no part of the set-up */
    const double vectors = (double)run->b.part.cols;
    run->measurement.bytes = csr_bytes(run, entries) + 2 * vectors * (double)run->matrix.rows * value_bytes(run);
    run->measurement.flops = vectors * product_flops(run, entries);
    shard_dist_sptrsv_plan *plan = NULL;
    shard_status status = shard_dist_sptrsv_plan_create(run->a, &triangle, &plan);
    if (plan) status = time_plan(run, plan);
    shard_dist_sptrsv_plan_destroy(plan);
    return status;
}

/* Of the five operations, only the product means the same in any order of the rows. */
static shard_status move_matrix(job *run) {
    const shard_partition asked = run->options.solver.partition;
    shard_redistribution_options wanted = shard_redistribution_defaults();
    wanted.partition = asked == SHARD_PARTITION_NONE ? SHARD_PARTITION_BLOCKS : asked;
    wanted.updatable = false;
    wanted.block_size = 1;
    CHECK(give_hints(run));
    show_progress("partitioning");
    charge(run, PHASE_SETUP);
    CHECK(shard_redistribution_create(run->a, run->comm, &wanted, &run->plan));
    CHECK(shard_redistribution_describe(run->plan, &run->split));
    shard_dist_matrix_destroy(run->a);
    run->a = NULL;
    charge_move(run);
    report_partition(run);
    return SHARD_OK;
}

static shard_status time_spmv(job *run) {
    const shard_dist_matrix_info *a = &run->matrix;
    run->measurement.bytes = csr_bytes(run, a->entries) + (double)(a->rows + a->cols) * value_bytes(run);
    run->measurement.flops = product_flops(run, a->entries);
    if (a->rows == a->cols) CHECK(move_matrix(run));
    return apply_matrix(run, run->plan, measure_product, &run->x);
}

shard_status time_on_vectors(job *run) {
    const shard_dist_matrix_info *a = &run->matrix;
    if (run->options.op != OP_SPMV && run->options.op != OP_SPTRSV) return SHARD_OK;
    run->measurement.count = -1;
    CHECK(load_vectors(run, a->column_layout, run->options.op == OP_SPMV ? &run->x : &run->b));
    if (run->options.op == OP_SPMV) return time_spmv(run);
    CHECK(block_create(run, a->row_layout, run->b.part.cols, &run->x));
    return time_sptrsv(run);
}

void report_measurement(job *run) {
    const measurement *found = &run->measurement;
    const char *name = run->options.op_name;
    const double milliseconds = found->seconds * 1e3, gigabytes = found->bytes / found->seconds / 1e9;
    if (found->count < 0)
        report(name, "%.4g ms, %.4g GB/s, %.4g GFlop/s; mean of %d", milliseconds, gigabytes,
               found->flops / found->seconds / 1e9, run->options.repeat);
    else
        report(name, "%.4g ms, %.4g GB/s, %" PRId64 " %s; mean of %d", milliseconds, gigabytes, found->count,
               run->options.op == OP_NNZ ? "nonzeros" : "entries kept", run->options.repeat);
    run->status = "timed";
}
