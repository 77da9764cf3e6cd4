/* The jobs of table/coarsen.h that turn the tentative prolongation into P. */
#ifndef SHARD_COARSEN_SMOOTHING_H
#define SHARD_COARSEN_SMOOTHING_H

#include "coarsen_nodes.h"

SHARD_INLINE const shard_csr_view *shard_side_of(const shard_two_blocks *a, int side) {
    return side == 0 ? &a->interior : &a->boundary;
}

SHARD_INLINE float *shard_marks_of(const shard_entry_marks *marks, int side) {
    return side == 0 ? marks->interior : marks->boundary;
}

SHARD_INLINE bool shard_has_entries(const shard_two_blocks *a, int64_t row) {
    const shard_span own = shard_span_of(&a->interior, row);
    if (own.end > own.begin) return true;
    const shard_span other = shard_span_of(&a->boundary, row);
    return other.end > other.begin;
}

/* A soft node beside a stiff region follows that region, though it is nothing to the region in return. */
SHARD_INLINE int64_t shard_mark_strong(shard_type type, const shard_mark_strong_args *job, int64_t row,
                                       shard_lane lane) {
    const double usual = 0.2;
    const shard_scalar opposing = shard_with_phase(type, -1, shard_value_at(type, job->signs, row));
    double largest = 0, least = 0;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *a = shard_side_of(&job->marks.a, side);
        const shard_span span = shard_span_of(a, row);
        for (int64_t k = span.begin; k < span.end; k++) {
            const bool is_other = side == 1 || shard_columns_of(a)[k] != row;
            const double coupling = shard_times(type, opposing, shard_get(type, a, k)).re * is_other;
            largest = coupling > largest ? coupling : largest;
            least = coupling < least ? coupling : least;
        }
    }
    const double bar =
        shard_has_entries(&job->tentative, row) ? shard_strong_bar(usual, largest, job->cancel ? least : 0) : INFINITY;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *a = shard_side_of(&job->marks.a, side);
        const shard_span span = shard_span_of(a, row);
        for (int64_t k = span.begin + lane.number; k < span.end; k += lane.count) {
            const bool is_strong = shard_times(type, opposing, shard_get(type, a, k)).re > bar;
            shard_marks_of(&job->marks, side)[k] = (float)(is_strong | (side == 0 && shard_columns_of(a)[k] == row));
        }
    }
    return 0;
}

/* Takes the least of the row's marks that are not zero down to zero. Of equals, that is the first. */
SHARD_INLINE void shard_unmark_least(const shard_entry_marks *marks, int64_t row) {
    float least = INFINITY, *place = NULL;
    for (int side = 0; side < 2; side++) {
        const shard_span span = shard_span_of(shard_side_of(&marks->a, side), row);
        float *mark = shard_marks_of(marks, side);
        for (int64_t k = span.begin; k < span.end; k++) {
            const float size = mark[k] > 0 ? mark[k] : INFINITY;
            place = size < least ? &mark[k] : place;
            least = size < least ? size : least;
        }
    }
    if (place) *place = 0;
}

SHARD_INLINE int64_t shard_mark_largest(shard_type type, const shard_mark_largest_args *job, int64_t row) {
    double largest = 0;
    int64_t kept = 0;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *a = shard_side_of(&job->marks.a, side);
        const shard_span span = shard_span_of(a, row);
        for (int64_t k = span.begin; k < span.end; k++) {
            const double size = shard_modulus(type, shard_get(type, a, k));
            largest = size > largest ? size : largest;
        }
    }
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *a = shard_side_of(&job->marks.a, side);
        const shard_span span = shard_span_of(a, row);
        for (int64_t k = span.begin; k < span.end; k++) {
            const double size = shard_modulus(type, shard_get(type, a, k));
            const bool is_large = size > job->share * largest;
            shard_marks_of(&job->marks, side)[k] = (float)(size * is_large);
            kept += is_large;
        }
    }
    for (; kept > job->most; kept--) shard_unmark_least(&job->marks, row);
    return 0;
}

SHARD_INLINE int64_t shard_truncate_row(shard_type type, const shard_truncate_row_args *job, int64_t row) {
    shard_scalar rest = {0, 0};
    double moduli = 0;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *from = shard_side_of(&job->a, side), *to = shard_side_of(&job->out, side);
        const shard_span all = shard_span_of(from, row), kept = shard_span_of(to, row);
        for (int64_t k = all.begin, next = kept.begin; k < all.end; k++) {
            const shard_scalar value = shard_get(type, from, k);
            if (next < kept.end && shard_columns_of(to)[next] == shard_columns_of(from)[k]) {
                moduli += shard_modulus(type, value);
                shard_put(type, to, next++, value);
            } else {
                rest = shard_scalar_add(rest, value);
            }
        }
    }
    rest = shard_times(type, shard_scalar_of(shard_safe_inverse(type, moduli), 0), rest);
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *to = shard_side_of(&job->out, side);
        const shard_span kept = shard_span_of(to, row);
        for (int64_t k = kept.begin; k < kept.end; k++) {
            const shard_scalar value = shard_get(type, to, k), size = shard_scalar_of(shard_modulus(type, value), 0);
            shard_put(type, to, k, shard_scalar_add(value, shard_times(type, size, rest)));
        }
    }
    return 0;
}

SHARD_INLINE void shard_scale_row(shard_type type, shard_scalar factor, const shard_two_blocks *a, int64_t row) {
    const shard_span own = shard_span_of(&a->interior, row), other = shard_span_of(&a->boundary, row);
    for (int64_t k = own.begin; k < own.end; k++)
        shard_put(type, &a->interior, k, shard_times(type, factor, shard_get(type, &a->interior, k)));
    for (int64_t k = other.begin; k < other.end; k++)
        shard_put(type, &a->boundary, k, shard_times(type, factor, shard_get(type, &a->boundary, k)));
}

typedef struct {
    shard_scalar lumped; /* the diagonal entry, plus those that were left out */
    double moduli;       /* of the others */
    int64_t middle;      /* the place of the diagonal entry */
} shard_filtered_row;

/* Copies the entries of the row that `to` has. `diagonal` is -1 for the boundary. */
SHARD_INLINE void shard_filter_block(shard_type type, const shard_two_blocks *tentative, const shard_csr_view *from,
                                     const shard_csr_view *to, int64_t row, int64_t diagonal, shard_filtered_row *out) {
    const shard_span all = shard_span_of(from, row), kept = shard_span_of(to, row);
    for (int64_t k = all.begin, next = kept.begin; k < all.end; k++) {
        const int32_t column = shard_columns_of(from)[k];
        const shard_scalar value = shard_get(type, from, k);
        if (column == diagonal) {
            out->lumped = shard_scalar_add(out->lumped, value);
            out->middle = next++;
        } else if (next < kept.end && shard_columns_of(to)[next] == column) {
            out->moduli += shard_modulus(type, value);
            shard_put(type, to, next++, value);
        } else if (diagonal < 0 || shard_has_entries(tentative, column)) {
            out->lumped = shard_scalar_add(out->lumped, value);
        }
    }
}

SHARD_INLINE int64_t shard_filter_smoother(shard_type type, const shard_filter_smoother_args *job, int64_t row) {
    const shard_csr_view *own = &job->out.interior;
    shard_filtered_row filtered = {{0, 0}, 0, 0};
    shard_filter_block(type, &job->tentative, &job->a.interior, own, row, row, &filtered);
    shard_filter_block(type, &job->tentative, &job->a.boundary, &job->out.boundary, row, -1, &filtered);
    const double inverse =
        filtered.moduli > 0 ? shard_safe_inverse(type, filtered.moduli + shard_modulus(type, filtered.lumped)) : 0;
    const shard_scalar factor =
        shard_with_phase(type, -job->damping * inverse, shard_value_at(type, job->weights, row));
    shard_put(type, own, filtered.middle, filtered.lumped);
    shard_scale_row(type, factor, &job->out, row);
    shard_put(type, own, filtered.middle,
              shard_scalar_add(shard_scalar_of(1, 0), shard_times(type, factor, filtered.lumped)));
    return 0;
}

SHARD_INLINE int64_t shard_smooth_product(shard_type type, const shard_smooth_product_args *job, int64_t row) {
    const shard_csr_view *own = &job->product.interior, *t = &job->tentative;
    const shard_span span = shard_span_of(own, row), tentative = shard_span_of(t, row);
    const shard_scalar factor =
        shard_times(type, shard_scalar_of(-job->damping, 0), shard_value_at(type, job->weights, row));
    shard_scale_row(type, factor, &job->product, row);
    if (tentative.begin == tentative.end) return 0;
    int64_t to = shard_find_column(own, span.begin, span.end, shard_columns_of(t)[tentative.begin]);
    for (int64_t k = tentative.begin; k < tentative.end; k++, to++)
        shard_put(type, own, to, shard_scalar_add(shard_get(type, own, to), shard_get(type, t, k)));
    return 0;
}

#endif
