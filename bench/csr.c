#include "csr.h"

#include <stdlib.h>

static int32_t checked_count(int64_t count) {
    if (count >= INT32_MAX) bench_die("the matrix does not fit 32-bit indices; try a smaller --scale");
    return (int32_t)count;
}

bench_csr bench_csr_begin(int64_t rows) {
    bench_csr a = {.rows = checked_count(rows)};
    a.offsets = bench_alloc(rows + 1, sizeof *a.offsets);
    return a;
}

void bench_csr_reserve(bench_csr *a) {
    for (int32_t i = 0; i < a->rows; i++) a->offsets[i + 1] = checked_count((int64_t)a->offsets[i] + a->offsets[i + 1]);
    a->columns = bench_alloc(bench_entries(a), sizeof *a->columns);
}

void bench_csr_free(bench_csr *a) {
    free(a->offsets);
    free(a->columns);
    free(a->values);
    free(a->imaginary);
    *a = (bench_csr){0};
}

bench_csr bench_csr_filter(const bench_csr *a, bench_filter *keep, double parameter) {
    bench_csr kept = bench_csr_begin(a->rows);
#pragma omp parallel for schedule(dynamic, 4096)
    for (int32_t i = 0; i < a->rows; i++)
        for (int32_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) kept.offsets[i + 1] += keep(a, i, k, parameter);
    bench_csr_reserve(&kept);
    kept.values = bench_alloc(bench_entries(&kept), sizeof(double));
    if (a->imaginary) kept.imaginary = bench_alloc(bench_entries(&kept), sizeof(double));
#pragma omp parallel for schedule(dynamic, 4096)
    for (int32_t i = 0; i < a->rows; i++) {
        for (int32_t k = a->offsets[i], to = kept.offsets[i]; k < a->offsets[i + 1]; k++) {
            if (!keep(a, i, k, parameter)) continue;
            kept.columns[to] = a->columns[k];
            bench_set_value(&kept, to++, bench_value(a, k));
        }
    }
    return kept;
}

static bool is_on_side(const bench_csr *a, int32_t row, int32_t entry, double side) {
    return (a->columns[entry] - row) * side >= 0;
}

bench_csr bench_csr_triangle(const bench_csr *a, bool upper) { return bench_csr_filter(a, is_on_side, upper ? 1 : -1); }
