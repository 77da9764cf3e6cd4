/* The direct solve on the coarsest level. It has so few rows that the host inverts it, and the solve is one more
 * product.
 *
 * Gauss-Jordan elimination takes the diagonal pivot that is largest against its row's norm. So the pivots that a
 * singular matrix lacks come last, and their rows and columns are left out: that gives one of its many solutions. */
#include "amg.h"

#include "kernels/common/coarsen_rows.h"

#include <stdlib.h>

typedef struct {
    int64_t order;
    shard_type type; /* that the level is stored in */
    shard_scalar *values;
    const void *norms;
    bool *taken;
} dense_matrix;

static shard_scalar *row_of(const dense_matrix *m, int64_t row) { return m->values + row * m->order; }

static double norm_of(const dense_matrix *m, int64_t i) { return shard_value_at(m->type, m->norms, i).re; }

static double diagonal_of(const dense_matrix *m, int64_t i) { return shard_modulus(SHARD_C64, row_of(m, i)[i]); }

static double share_left(const dense_matrix *m, int64_t i) {
    return !m->taken[i] && norm_of(m, i) > 0 ? diagonal_of(m, i) / norm_of(m, i) : 0;
}

SHARD_INLINE void subtract_row(shard_type type, int64_t length, shard_scalar factor, const shard_scalar *restrict from,
                               shard_scalar *restrict to) {
    for (int64_t j = 0; j < length; j++) to[j] = shard_scalar_subtract(to[j], shard_times(type, factor, from[j]));
}

static void eliminate(const dense_matrix *m, int64_t pivot) {
    shard_scalar *top = row_of(m, pivot);
    const shard_scalar inverse = shard_scalar_divide(shard_scalar_of(1, 0), top[pivot]);
    top[pivot] = shard_scalar_of(1, 0);
    for (int64_t j = 0; j < m->order; j++) top[j] = shard_times(SHARD_C64, inverse, top[j]);
    for (int64_t i = 0; i < m->order; i++) {
        if (i == pivot) continue;
        shard_scalar *row = row_of(m, i);
        const shard_scalar factor = row[pivot];
        row[pivot] = shard_scalar_of(0, 0);
        if (shard_is_complex(m->type)) subtract_row(SHARD_C64, m->order, factor, top, row);
        else subtract_row(SHARD_F64, m->order, factor, top, row);
    }
    m->taken[pivot] = true;
}

/* Takes the pivots that are not rounding by a margin of `slack`, and returns how many are left. */
static int64_t take_pivots(const dense_matrix *m, int null_space, double slack) {
    int64_t left = 0;
    for (int64_t i = 0; i < m->order; i++) left += !m->taken[i] && norm_of(m, i) > 0;
    for (; left > 0; left--) {
        int64_t best = 0;
        for (int64_t i = 1; i < m->order; i++)
            if (share_left(m, i) > share_left(m, best)) best = i;
        /* A null vector's pivot holds the rounding of all rows, and not only of its own. */
        if (!(share_left(m, best) > 0) ||
            shard_is_rounding(m->type, slack * share_left(m, best), (double)(left > null_space ? 1 : m->order)))
            break;
        eliminate(m, best);
    }
    return left;
}

/* Rounding moves the eigenvalues of the finest l1-scaled matrix by up to the precision, which should stay below the
 * least of them, outside the null space. The sum of their inverses is a trace. */
static bool is_precise(const dense_matrix *m, int null_space, double slack) {
    if (take_pivots(m, null_space, slack) > null_space) return false;
    double trace = 0;
    for (int64_t i = 0; i < m->order; i++) trace += m->taken[i] ? diagonal_of(m, i) * norm_of(m, i) : 0;
    return trace * shard_epsilon(m->type) < slack;
}

enum { PRECISE, DOUBTFUL, IMPRECISE };

/* That bound is for the worst case. Where there is a more precise matrix to compare with, more may be tried. */
static int invert(const shard_amg *amg, const dense_matrix *m) {
    const double most_slack = 100;
    if (is_precise(m, amg->null_space, 1)) return PRECISE;
    return amg->finest != amg->original && amg->null_space == 0 && is_precise(m, 0, most_slack) ? DOUBTFUL : IMPRECISE;
}

static shard_status write_inverse(const shard_amg *amg, const shard_level *level, shard_host_rows *out,
                                  int *precision) {
    const shard_dist_matrix *a = level->a;
    const int64_t order = a->rows->count;
    dense_matrix m = {.order = order, .type = a->type};
    shard_host_csr sparse = {0};
    shard_host_array norms = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_host_csr_of(a->interior, true, &sparse));
    SHARD_TRY(SHARD_HOST_ALLOC(m.values, order * order));
    SHARD_TRY(
        shard_host_read(a->comm->device, SHARD_MEMORY_BACKEND, level->norms, order, shard_type_size(a->type), &norms));
    m.norms = norms.data;
    SHARD_TRY(SHARD_HOST_ALLOC(m.taken, order));
    SHARD_TRY(SHARD_HOST_ALLOC(out->offsets, order + 1));
    SHARD_TRY(SHARD_HOST_ALLOC(out->columns, order * order));
    SHARD_TRY(shard_host_alloc(order * order, shard_type_size(a->type), (void *)&out->values));
    for (int64_t row = 0; row < order; row++)
        for (int64_t k = shard_row_begin(&sparse.view, row); k < shard_row_begin(&sparse.view, row + 1); k++)
            row_of(&m, row)[shard_column_of(&sparse.view, k)] = shard_value_at(a->type, sparse.view.values, k);
    *precision = invert(amg, &m);
    for (int64_t row = 0, k = 0; row < order; out->offsets[++row] = k) {
        for (int64_t column = 0; column < order; column++, k++) {
            out->columns[k] = column;
            if (m.taken[row] && m.taken[column]) shard_set_value(a->type, out->values, k, m.values[k]);
        }
    }
done:
    free(m.values);
    shard_host_array_free(&norms);
    free(m.taken);
    shard_host_csr_free(&sparse);
    return status;
}

shard_status shard_invert_coarsest(shard_amg *amg, shard_level *level) {
    shard_dist_matrix *a = level->a;
    shard_host_rows inverse = {0};
    int precision = PRECISE;
    shard_status status = write_inverse(amg, level, &inverse, &precision);
    SHARD_TRY(shard_allreduce(a->comm, status, &precision, 1, MPI_INT, MPI_MAX));
    amg->lossy |= precision == IMPRECISE;
    amg->imprecise |= precision == IMPRECISE && amg->finest != amg->original;
    const shard_dist_csr csr = {SHARD_I64,         SHARD_I64,       a->type,         0,
                                SHARD_MEMORY_HOST, inverse.offsets, inverse.columns, inverse.values};
    shard_dist_matrix *matrix = amg->inverse;
    SHARD_TRY(matrix ? shard_dist_update(matrix, SHARD_OK, SHARD_MEMORY_HOST, inverse.values)
                     : shard_assemble_csr(a->rows, a->rows, SHARD_OK, &csr, false, &matrix));
    level->solver = amg->inverse = matrix;
    if (precision == DOUBTFUL) status = shard_check_rounding(amg, level);
done:
    shard_host_rows_free(&inverse);
    return status;
}
