#include "whole.h"

#include "kernels/common/any_value.h"

#include <stdlib.h>

static shard_csr_view view_of(const shard_host_rows *rows, shard_type type) {
    return (shard_csr_view){.rows = rows->rows,
                            .offsets = {rows->offsets, true},
                            .columns = {rows->columns, true},
                            .type = type,
                            .values = rows->values};
}

shard_status shard_read_own_rows(const shard_dist_matrix *a, shard_matrix_rows *out) {
    const bool in_place = a->comm->size == 1;
    SHARD_CHECK(in_place ? shard_host_csr_of(a->interior, true, &out->in_place)
                         : shard_dist_host_rows(a, &out->copied));
    out->view = in_place ? out->in_place.view : view_of(&out->copied, a->type);
    return SHARD_OK;
}

shard_status shard_read_whole(const shard_dist_matrix *a, shard_matrix_rows *out) {
    if (a->comm->size == 1) return shard_read_own_rows(a, out);
    SHARD_CHECK(shard_copy_rows(a, SHARD_OK, a->type, 0, a->comm->rank == 0 ? a->rows->global : 0, NULL, &out->copied));
    out->view = view_of(&out->copied, a->type);
    return SHARD_OK;
}

double shard_whole_bytes(const shard_dist_matrix *a) {
    const int64_t moved = a->comm->size == 1 ? 0 : a->local_entries + (a->comm->rank == 0 ? a->entries : 0);
    return (double)(sizeof(int64_t) + shard_type_size(a->type)) * (double)(a->local_entries + 2 * moved);
}

void shard_matrix_rows_free(shard_matrix_rows *rows) {
    shard_host_csr_free(&rows->in_place);
    shard_host_rows_free(&rows->copied);
}

/* Cheaper than the modulus, and as good here. */
static double size_of(shard_scalar value) { return fabs(value.re) + fabs(value.im); }

/* Of the rows so far. */
typedef struct {
    const shard_csr_view *a;
    double *largest, *diagonal; /* sizes */
    int64_t *unmatched;         /* the first entry right of the diagonal whose mirror image has not come */
    bool symmetric, symmetric_pattern;
    bool indefinite;                  /* by a 2 x 2 minor */
    int64_t weak, positive, negative; /* diagonal entries */
} findings;

static void compare(findings *found, int64_t i, int64_t j, shard_scalar entry, shard_scalar image) {
    const double rounding = 8 * shard_epsilon(found->a->type);
    const double difference = size_of(shard_scalar_of(entry.re - image.re, entry.im - image.im));
    found->symmetric &= difference <= rounding * found->largest[i] && difference <= rounding * found->largest[j];
}

/* Goes along row `i` as far as column `end`, over entries that have no mirror image. */
static void pass_unmatched(findings *found, int64_t i, int64_t end) {
    const shard_csr_view *a = found->a;
    for (int64_t *k = &found->unmatched[i]; *k < shard_row_begin(a, i + 1) && shard_column_of(a, *k) < end; ++*k) {
        compare(found, i, shard_column_of(a, *k), shard_value_at(a->type, a->values, *k), shard_scalar_of(0, 0));
        found->symmetric_pattern = false;
    }
}

static shard_scalar take_image(findings *found, int64_t i, int64_t j) {
    const shard_csr_view *a = found->a;
    pass_unmatched(found, j, i);
    const int64_t k = found->unmatched[j];
    const bool stored = k < shard_row_begin(a, j + 1) && shard_column_of(a, k) == i;
    found->symmetric_pattern &= stored;
    found->unmatched[j] += stored;
    return stored ? shard_value_at(a->type, a->values, k) : shard_scalar_of(0, 0);
}

static void take_row(findings *found, int64_t i) {
    const double pivot_threshold = 0.01; /* MUMPS's */
    const shard_csr_view *a = found->a;
    const int64_t begin = shard_row_begin(a, i), end = shard_row_begin(a, i + 1);
    const int64_t middle = shard_find_column(a, begin, end, i);
    double largest = 0;
    for (int64_t k = begin; k < end; k++) {
        const double size = size_of(shard_value_at(a->type, a->values, k));
        largest = size > largest ? size : largest;
    }
    found->largest[i] = largest;
    const bool stored = middle < end && shard_column_of(a, middle) == i;
    const shard_scalar diagonal = stored ? shard_value_at(a->type, a->values, middle) : shard_scalar_of(0, 0);
    found->diagonal[i] = size_of(diagonal);
    for (int64_t k = begin; k < middle; k++) {
        const int64_t j = shard_column_of(a, k);
        const shard_scalar entry = shard_value_at(a->type, a->values, k);
        compare(found, i, j, entry, take_image(found, i, j));
        found->indefinite |= entry.re * entry.re > found->diagonal[i] * found->diagonal[j];
    }
    found->unmatched[i] = middle + stored;
    found->weak += !(size_of(diagonal) > pivot_threshold * found->largest[i]);
    found->positive += diagonal.re > 0;
    found->negative += diagonal.re < 0;
}

/* The solver's own test of symmetry is of one sum, in which a few entries may hide; this one is of every entry. */
shard_status shard_find_pivoting(const shard_csr_view *a, shard_pivoting *out) {
    findings found = {.a = a, .symmetric = true, .symmetric_pattern = true};
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(found.largest, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(found.diagonal, a->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(found.unmatched, a->rows));
    for (int64_t i = 0; i < a->rows; i++) take_row(&found, i);
    for (int64_t i = 0; i < a->rows; i++) pass_unmatched(&found, i, a->rows);
    const bool one_sign = found.positive == a->rows || found.negative == a->rows;
    const bool saddle_point = (found.symmetric || found.symmetric_pattern) && found.weak <= a->rows / 5;
    out->symmetric = found.symmetric;
    out->may_be_definite = found.symmetric && one_sign && !found.indefinite && !shard_is_complex(a->type);
    out->needs_matching = found.weak > 0 && !saddle_point && !out->may_be_definite;
done:
    free(found.largest);
    free(found.diagonal);
    free(found.unmatched);
    return status;
}
