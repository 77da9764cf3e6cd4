#include "checks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static double epsilon(shard_type type) {
    if (type == SHARD_F16 || type == SHARD_BF16) return ldexp(1, -bench_fraction_bits(type));
    return bench_is_single(type) ? FLT_EPSILON : DBL_EPSILON;
}

/* For results whose rounding errors build up over many rows or steps. */
static double loose_tolerance(shard_type type) { return 8 * sqrt(epsilon(type)); }

/* Within a factor of 1.5 of the modulus, and much cheaper. */
static double size_of(double complex value) { return fabs(creal(value)) + fabs(cimag(value)); }

/* A sum, and the sum of its terms' sizes, which bounds its rounding error. */
typedef struct {
    double complex value;
    double size;
} bounded_sum;

static bounded_sum multiply_entries(const bench_csr *a, int32_t first, int32_t end, bench_vector x) {
    bounded_sum sum = {0, 0};
    for (int32_t k = first; k < end; k++) {
        const double complex term = bench_value(a, k) * bench_get(x, a->columns[k]);
        sum.value += term;
        sum.size += size_of(term);
    }
    return sum;
}

static bounded_sum multiply_row(const bench_csr *a, int32_t row, bench_vector x) {
    return multiply_entries(a, a->offsets[row], a->offsets[row + 1], x);
}

static bool is_near(bounded_sum sum, double complex value, double tolerance) {
    return isfinite(sum.size) && size_of(sum.value - value) <= tolerance * sum.size;
}

bench_vector bench_random_vector(shard_type type, int64_t length) {
    const bench_vector x = bench_vector_create(type, length);
#pragma omp parallel for
    for (int64_t i = 0; i < length; i++) {
        double real = 2 * bench_uniform(10, (uint64_t)i) - 1;
        if (bench_is_narrow(type)) real = rint(64 * real) / (type == SHARD_I8 ? 1 : 64);
        bench_set(x, i, __builtin_complex(real, 2 * bench_uniform(11, (uint64_t)i) - 1));
    }
    return x;
}

bench_vector bench_multiply(const bench_csr *a, bench_vector x) {
    const bench_vector y = bench_vector_create(x.type, a->rows);
#pragma omp parallel for schedule(dynamic, 4096)
    for (int32_t i = 0; i < a->rows; i++) bench_set(y, i, multiply_row(a, i, x).value);
    return y;
}

bool bench_is_product(const bench_csr *a, bench_vector x, bench_vector y) {
    const double each_term = 2 * epsilon(bench_compute_type(y.type)),
                 storing = bench_is_narrow(y.type) ? 2 * epsilon(y.type) : 0;
    int64_t wrong = 0;
#pragma omp parallel for schedule(dynamic, 4096) reduction(+ : wrong)
    for (int32_t i = 0; i < a->rows; i++)
        wrong += !is_near(multiply_row(a, i, x), bench_get(y, i), each_term * (bench_row_length(a, i) + 8) + storing);
    return wrong == 0;
}

static bool is_any_entry(const bench_csr *a, int32_t row, int32_t entry, double parameter) {
    (void)a, (void)row, (void)entry, (void)parameter;
    return true;
}

bench_csr bench_ilu0(const bench_csr *a) {
    bench_csr f = bench_csr_filter(a, is_any_entry, 0);
    int32_t *diagonals = bench_alloc(f.rows, sizeof *diagonals);
    double complex *row = bench_alloc(f.rows, sizeof *row); /* elements outside the row's pattern are never read */
    for (int32_t i = 0; i < f.rows; i++) {
        diagonals[i] = bench_diagonal(&f, i);
        for (int32_t k = f.offsets[i]; k < f.offsets[i + 1]; k++) row[f.columns[k]] = bench_value(&f, k);
        for (int32_t k = f.offsets[i]; k < diagonals[i]; k++) {
            const int32_t j = f.columns[k];
            const double complex factor = row[j] /= bench_value(&f, diagonals[j]);
            for (int32_t u = diagonals[j] + 1; u < f.offsets[j + 1]; u++)
                row[f.columns[u]] -= factor * bench_value(&f, u);
        }
        for (int32_t k = f.offsets[i]; k < f.offsets[i + 1]; k++) bench_set_value(&f, k, row[f.columns[k]]);
    }
    free(diagonals);
    free(row);
    return f;
}

/* Adds the products of some entries with sums that have errors of their own. */
static bounded_sum add_products(bounded_sum sum, const bench_csr *a, int32_t first, int32_t end, const bounded_sum *x) {
    for (int32_t k = first; k < end; k++) {
        sum.value += bench_value(a, k) * x[a->columns[k]].value;
        sum.size += size_of(bench_value(a, k)) * x[a->columns[k]].size;
    }
    return sum;
}

bool bench_is_square_product(const bench_csr *a, bench_vector x, bench_vector y) {
    bounded_sum *once = bench_alloc(a->rows, sizeof *once);
#pragma omp parallel for
    for (int32_t i = 0; i < a->rows; i++) once[i] = multiply_row(a, i, x);
    int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (int32_t i = 0; i < a->rows; i++) {
        const bounded_sum twice = add_products((bounded_sum){0, 0}, a, a->offsets[i], a->offsets[i + 1], once);
        wrong += !is_near(twice, bench_get(y, i), loose_tolerance(x.type));
    }
    free(once);
    return wrong == 0;
}

bool bench_is_factor_product(const bench_csr *factors, bench_vector x, bench_vector y) {
    bounded_sum *upper = bench_alloc(factors->rows, sizeof *upper);
#pragma omp parallel for
    for (int32_t i = 0; i < factors->rows; i++)
        upper[i] = multiply_entries(factors, bench_diagonal(factors, i), factors->offsets[i + 1], x);
    int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (int32_t i = 0; i < factors->rows; i++) {
        const bounded_sum sum = add_products(upper[i], factors, factors->offsets[i], bench_diagonal(factors, i), upper);
        wrong += !is_near(sum, bench_get(y, i), loose_tolerance(x.type));
    }
    free(upper);
    return wrong == 0;
}

bool bench_is_cg_iterate(const bench_csr *a, bench_vector b, bench_vector x, double *residual) {
    double xb = 0, xr = 0, bb = 0, rr = 0;
#pragma omp parallel for reduction(+ : xb, xr, bb, rr)
    for (int32_t i = 0; i < a->rows; i++) {
        const double complex xi = bench_get(x, i), bi = bench_get(b, i), ri = bi - multiply_row(a, i, x).value;
        xb += creal(conj(xi) * bi);
        xr += creal(conj(xi) * ri);
        bb += creal(conj(bi) * bi);
        rr += creal(conj(ri) * ri);
    }
    *residual = sqrt(rr / bb);
    return xb > 0 && fabs(xr) <= cbrt(epsilon(x.type)) * xb;
}

bool bench_residuals_agree(shard_type type, double first, double second) {
    return fabs(first - second) <= 0.05 * first + loose_tolerance(type);
}
