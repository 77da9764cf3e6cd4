#include "reference.h"

#include <stdlib.h>

int64_t *ref_count_nonzeros(int64_t rows, int64_t cols, const ref_value *dense, shard_direction direction) {
    int64_t *counts = test_alloc(direction == SHARD_BY_ROW ? rows : cols, sizeof *counts);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) counts[direction == SHARD_BY_ROW ? i : j] += dense[i * cols + j] != 0;
    return counts;
}

static ref_matrix select_entries(const ref_matrix *a, const bool *keep) {
    ref_matrix kept = ref_new(a->rows, a->cols, a->entries);
    kept.entries = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            if (!keep[k]) continue;
            kept.columns[kept.entries] = a->columns[k];
            kept.values[kept.entries++] = a->values[k];
        }
        kept.offsets[i + 1] = kept.entries;
    }
    return kept;
}

static bool is_nan(ref_value value) { return isnan(creal(value)) || isnan(cimag(value)); }

ref_matrix ref_prune(const ref_matrix *a, double threshold) {
    bool *keep = test_alloc(a->entries, sizeof *keep);
    for (int64_t k = 0; k < a->entries; k++) keep[k] = is_nan(a->values[k]) || !(cabs(a->values[k]) <= threshold);
    return select_entries(a, keep);
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double ref_percentage_threshold(const ref_matrix *a, double percentage) {
    const int64_t rank = (int64_t)ceil((double)a->entries * percentage / 100);
    if (rank == 0) return 0;
    double *magnitudes = test_alloc(a->entries, sizeof *magnitudes);
    for (int64_t k = 0; k < a->entries; k++) magnitudes[k] = is_nan(a->values[k]) ? INFINITY : cabs(a->values[k]);
    qsort(magnitudes, (size_t)a->entries, sizeof *magnitudes, ascending);
    return magnitudes[rank - 1];
}

ref_matrix ref_extract(const ref_matrix *a, shard_fill fill, shard_diag diag) {
    bool *keep = test_alloc(a->entries, sizeof *keep);
    for (int64_t i = 0; i < a->rows; i++) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const int64_t j = a->columns[k];
            keep[k] = j == i ? diag == SHARD_NON_UNIT : (j < i) == (fill == SHARD_LOWER);
        }
    }
    return select_entries(a, keep);
}

ref_matrix ref_unsummed_product(const ref_matrix *a, const ref_matrix *b) {
    int64_t pairs = 0;
    for (int64_t k = 0; k < a->entries; k++) pairs += b->offsets[a->columns[k] + 1] - b->offsets[a->columns[k]];
    ref_matrix c = ref_new(a->rows, b->cols, pairs);
    c.entries = 0;
    for (int64_t i = 0; i < a->rows; c.offsets[++i] = c.entries) {
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            for (int64_t j = b->offsets[a->columns[k]]; j < b->offsets[a->columns[k] + 1]; j++) {
                c.columns[c.entries] = b->columns[j];
                c.values[c.entries++] = ref_multiply(a->values[k], b->values[j]);
            }
        }
    }
    return c;
}

static double rough_size(ref_value value) { return fabs(creal(value)) + fabs(cimag(value)); }

static ref_result new_result(int64_t length) {
    return (ref_result){length, test_alloc(length, sizeof(ref_value)), test_alloc(length, sizeof(double))};
}

ref_result ref_spmv(const ref_matrix *a, ref_value alpha, const ref_value *x, ref_value beta, const ref_value *y) {
    const ref_result result = new_result(a->rows);
    for (int64_t i = 0; i < a->rows; i++) {
        if (beta != 0) result.values[i] = ref_multiply(beta, y[i]);
        result.scale[i] = rough_size(result.values[i]);
        if (alpha == 0) continue;
        ref_value sum = 0;
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            const ref_value term = ref_multiply(a->values[k], x[a->columns[k]]);
            sum += term;
            result.scale[i] += rough_size(alpha) * rough_size(term);
        }
        result.values[i] += ref_multiply(alpha, sum);
    }
    return result;
}

ref_result ref_product_values(const ref_matrix *a, const ref_matrix *b) {
    const ref_matrix terms = ref_unsummed_product(a, b), sums = ref_summed(&terms, SHARD_C64);
    for (int64_t k = 0; k < terms.entries; k++) terms.values[k] = rough_size(terms.values[k]);
    const ref_matrix sizes = ref_summed(&terms, SHARD_C64);
    const ref_result result = {sums.entries, sums.values, test_alloc(sums.entries, sizeof(double))};
    for (int64_t k = 0; k < sums.entries; k++) result.scale[k] = creal(sizes.values[k]);
    return result;
}

ref_result ref_dot(int64_t length, const ref_value *x, const ref_value *y) {
    const ref_result result = new_result(1);
    long double complex sum = 0; /* the terms may all have one sign */
    for (int64_t i = 0; i < length; i++) {
        sum += ref_multiply(conj(x[i]), y[i]);
        result.scale[0] += rough_size(x[i]) * rough_size(y[i]);
    }
    result.values[0] = (ref_value)sum;
    return result;
}

/* op(T), which is solved from its first row down if `*downwards`, and else from its last row up. */
static ref_matrix applied_triangle(const ref_matrix *a, shard_op op, shard_fill fill, shard_diag diag,
                                   bool *downwards) {
    const ref_matrix triangle = ref_extract(a, fill, diag);
    *downwards = (fill == SHARD_LOWER) == (op == SHARD_OP_NONE);
    return op == SHARD_OP_NONE ? triangle : ref_apply(&triangle, op);
}

ref_result ref_sptrsv(const ref_matrix *a, shard_op op, shard_fill fill, shard_diag diag, ref_value alpha,
                      const ref_value *x) {
    bool downwards = false;
    const ref_matrix t = applied_triangle(a, op, fill, diag, &downwards);
    const ref_result y = new_result(t.rows);
    for (int64_t step = 0; step < t.rows; step++) {
        const int64_t i = downwards ? step : t.rows - 1 - step;
        ref_value sum = ref_multiply(alpha, x[i]), pivot = diag == SHARD_UNIT ? 1 : 0;
        /* Each term may be taken from the right-hand side in turn, with a rounding at its size. */
        double scale = rough_size(sum) * (1 + sqrt((double)(t.offsets[i + 1] - t.offsets[i])) / 8);
        for (int64_t k = t.offsets[i]; k < t.offsets[i + 1]; k++) {
            if (t.columns[k] == i) {
                pivot = t.values[k];
                continue;
            }
            sum -= ref_multiply(t.values[k], y.values[t.columns[k]]);
            scale += rough_size(t.values[k]) * y.scale[t.columns[k]];
        }
        if (pivot == 0) y.values[i] = NAN;
        else if (cimag(pivot) == 0 && cimag(sum) == 0) y.values[i] = creal(sum) / creal(pivot);
        else y.values[i] = sum / pivot;
        y.scale[i] = scale / rough_size(pivot);
    }
    return y;
}

int64_t ref_first_singular_row(const ref_matrix *a, bool or_zero) {
    for (int64_t i = 0; i < a->rows; i++) {
        bool usable = false;
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            if (a->columns[k] == i) usable = !or_zero || a->values[k] != 0;
        if (!usable) return i;
    }
    return -1;
}

int64_t *ref_levels(const ref_matrix *a, shard_op op, shard_fill fill) {
    bool downwards = false;
    const ref_matrix t = applied_triangle(a, op, fill, SHARD_UNIT, &downwards);
    int64_t *levels = test_alloc(t.rows, sizeof *levels);
    for (int64_t step = 0; step < t.rows; step++) {
        const int64_t i = downwards ? step : t.rows - 1 - step;
        for (int64_t k = t.offsets[i]; k < t.offsets[i + 1]; k++)
            if (levels[t.columns[k]] >= levels[i]) levels[i] = levels[t.columns[k]] + 1;
    }
    return levels;
}
