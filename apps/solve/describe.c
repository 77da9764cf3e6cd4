/* The matrix in words: a line for every run, and more for --info. */
#include "job.h"

#include <inttypes.h>
#include <math.h>

static const char *structure_name(const job *run) {
    const shard_dist_properties *found = &run->properties;
    if (found->lower && found->upper) return "diagonal";
    if (found->lower || found->upper) return found->lower ? "lower triangular" : "upper triangular";
    if (run->matrix.rows != run->matrix.cols) return "rectangular";
    if (found->hermitian && run->type == SHARD_C64) return "Hermitian";
    return found->symmetric ? "symmetric" : "nonsymmetric";
}

void report_matrix(const job *run) {
    const shard_dist_matrix_info *a = &run->matrix;
    report("matrix", "%s: %" PRId64 " x %" PRId64 ", %" PRId64 " %s, %s", matrix_name(run), a->rows, a->cols,
           a->entries, a->entries == 1 ? "entry" : "entries", run->declared.is_complex ? "complex" : "real");
}

static double magnitude(const job *run, const double *values, int64_t k) {
    return run->type == SHARD_C64 ? hypot(values[2 * k], values[2 * k + 1]) : fabs(values[k]);
}

static statistics gather_statistics(const job *run, const int64_t *offsets, const double *values) {
    /* Least values are negated, so that one kind of reduction finds both ends. */
    int64_t lengths[2] = {-run->matrix.entries, 0}, nonzeros = 0;
    double sizes[2] = {-INFINITY, 0}, squares = 0;
    for (int64_t i = 0; i < run->matrix.local_rows; i++) {
        const int64_t length = offsets[i + 1] - offsets[i];
        if (-length > lengths[0]) lengths[0] = -length;
        if (length > lengths[1]) lengths[1] = length;
    }
    for (int64_t k = 0; k < run->matrix.local_entries; k++) {
        const double size = magnitude(run, values, k);
        if (size == 0) continue;
        nonzeros++;
        if (-size > sizes[0]) sizes[0] = -size;
        if (size > sizes[1]) sizes[1] = size;
    }
    MPI_Allreduce(MPI_IN_PLACE, lengths, 2, MPI_INT64_T, MPI_MAX, crew());
    MPI_Allreduce(MPI_IN_PLACE, sizes, 2, MPI_DOUBLE, MPI_MAX, crew());
    MPI_Allreduce(MPI_IN_PLACE, &nonzeros, 1, MPI_INT64_T, MPI_SUM, crew());
    const double scale = sizes[1] > 0 && isfinite(sizes[1]) ? sizes[1] : 1;
    for (int64_t k = 0; k < run->matrix.local_entries; k++) {
        const double scaled = magnitude(run, values, k) / scale;
        squares += scaled * scaled;
    }
    MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, crew());
    return (statistics){.nonzeros = nonzeros,
                        .shortest_row = -lengths[0],
                        .longest_row = lengths[1],
                        .smallest = nonzeros ? -sizes[0] : 0,
                        .largest = sizes[1],
                        .frobenius = scale * sqrt(squares)};
}

static shard_status find_statistics(job *run) {
    host_rows rows = {0};
    const shard_status status = together(fetch_rows(run, &rows));
    if (status == SHARD_OK) run->statistics = gather_statistics(run, rows.offsets, rows.values);
    free_rows(&rows);
    return status;
}

static void report_diagonal(const shard_dist_properties *found) {
    if (found->first_zero_diagonal >= 0)
        report("diagonal", "%s in row %" PRId64 " first",
               found->first_missing_diagonal == found->first_zero_diagonal ? "missing" : "zero",
               found->first_zero_diagonal + 1);
    else
        report("diagonal", "%s",
               found->positive_diagonal   ? "positive"
               : found->negative_diagonal ? "negative"
                                          : "nonzero");
}

static void report_split(const job *run) {
    int64_t most[3] = {run->matrix.local_entries, run->matrix.ghosts, run->matrix.neighbours};
    MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_INT64_T, MPI_MAX, crew());
    report("split", "a rank has at most %" PRId64 " entries, %" PRId64 " ghosts and %" PRId64 " neighbours", most[0],
           most[1], most[2]);
}

shard_status describe_matrix(job *run) {
    CHECK(find_statistics(run));
    const statistics *found = &run->statistics;
    CHECK(shard_dist_matrix_properties(run->a, &run->properties));
    report("structure", "%s", structure_name(run));
    report("rows", "%" PRId64 " to %" PRId64 " entries long", found->shortest_row, found->longest_row);
    report("values", "%" PRId64 " nonzero, of magnitude %.3g to %.3g; Frobenius norm %.10g%s", found->nonzeros,
           found->smallest, found->largest, found->frobenius,
           run->properties.finite ? "" : "; some are infinite or NaN");
    if (run->matrix.rows == run->matrix.cols) report_diagonal(&run->properties);
    if (run->ranks > 1) report_split(run);
    run->status = "info";
    charge(run, PHASE_SETUP);
    return SHARD_OK;
}
