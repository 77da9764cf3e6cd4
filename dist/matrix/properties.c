/* What a matrix's values say about it, found on the host. */
#include "dist/comm/arguments.h"
#include "dist_matrix.h"
#include "kernels/common/row_jobs.h"

#include <stdlib.h>

/* Each finding is the least over the ranks: 0 once a property is refuted, or a first row. */
enum { SYMMETRIC, HERMITIAN, POSITIVE, NEGATIVE, LOWER, UPPER, FINITE, MISSING, ZERO, FINDINGS };

typedef struct {
    const shard_dist_matrix *a;
    shard_csr_view rows;
    int64_t found[FINDINGS];
} inspection;

/* An entry, on its way to be compared with its mirror image. */
typedef struct {
    int64_t row, column;
    shard_scalar value;
    double diagonal; /* the modulus of its row's */
} probe;

static void note(inspection *look, int finding, bool holds, int64_t otherwise) {
    if (!holds && otherwise < look->found[finding]) look->found[finding] = otherwise;
}

static shard_split_row split_row(const inspection *look, int64_t row, int64_t column) {
    return shard_split_at(&look->rows, row - look->a->rows->first, column);
}

static shard_scalar value_at(const inspection *look, int64_t row, int64_t column) {
    return shard_middle_entry(look->a->type, &look->rows, split_row(look, row, column));
}

/* Rounding is judged by the two entries, or by the smaller of their diagonals where they come of cancellation. */
static void compare_with_mirror(inspection *look, const probe *entry) {
    const shard_type type = look->a->type;
    const shard_scalar value = entry->value, mirror = value_at(look, entry->column, entry->row);
    if (value.re == mirror.re && value.im == 0 && mirror.im == 0) return;
    const double diagonal = fmin(entry->diagonal, shard_modulus(type, value_at(look, entry->column, entry->column)));
    const double size = fmin(fmax(diagonal, shard_modulus(type, value)), DBL_MAX);
    const double slack = 16 * shard_epsilon(type) * size;
    note(look, SYMMETRIC, hypot(value.re - mirror.re, value.im - mirror.im) <= slack, 0);
    note(look, HERMITIAN, hypot(value.re - mirror.re, value.im + mirror.im) <= slack, 0);
}

/* Entries whose mirror images are on other ranks are added to `probes`. */
static void inspect_row(inspection *look, int64_t row, probe *probes, int64_t *probe_count) {
    const shard_dist_matrix *a = look->a;
    const shard_split_row split = split_row(look, row, row);
    const shard_scalar diagonal = shard_middle_entry(a->type, &look->rows, split);
    const double diagonal_size = shard_modulus(a->type, diagonal);
    if (row < a->columns->global) {
        note(look, MISSING, split.right > split.middle, row);
        note(look, ZERO, diagonal_size != 0, row);
        note(look, POSITIVE, diagonal.re > 0 && diagonal.im == 0, 0);
        note(look, NEGATIVE, diagonal.re < 0 && diagonal.im == 0, 0);
    }
    for (int64_t k = split.begin; k < split.end; k++) {
        const probe entry = {row, shard_column_of(&look->rows, k), shard_entry(a->type, &look->rows, k), diagonal_size};
        const bool zero = entry.value.re == 0 && entry.value.im == 0;
        note(look, LOWER, zero || entry.column <= row, 0);
        note(look, UPPER, zero || entry.column >= row, 0);
        note(look, FINITE, isfinite(entry.value.re) && isfinite(entry.value.im), 0);
        if (!look->found[SYMMETRIC] && !look->found[HERMITIAN]) continue;
        if (shard_layout_owns(a->rows, entry.column)) compare_with_mirror(look, &entry);
        else probes[(*probe_count)++] = entry;
    }
}

static shard_status inspect(inspection *look) {
    const shard_dist_matrix *a = look->a;
    shard_host_rows rows = {0};
    shard_route route = {0};
    probe *probes = NULL, *arrived = NULL;
    int64_t *mirror_rows = NULL, foreign = 0, count = 0;
    shard_status status = shard_dist_host_rows(a, &rows);
    look->rows =
        (shard_csr_view){.offsets = {rows.offsets, true}, .columns = {rows.columns, true}, .values = rows.values};
    for (int64_t k = 0; status == SHARD_OK && look->found[SYMMETRIC] && k < a->local_entries; k++)
        foreign += !shard_layout_owns(a->rows, rows.columns[k]);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(probes, foreign);
    for (int64_t i = 0; status == SHARD_OK && i < rows.rows; i++) inspect_row(look, a->rows->first + i, probes, &count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(mirror_rows, count);
    for (int64_t i = 0; status == SHARD_OK && i < count; i++) mirror_rows[i] = probes[i].column;
    SHARD_TRY(shard_route_to_owners(a->rows, status, count, mirror_rows, &route));
    SHARD_TRY(shard_route_send(&route, status, sizeof *probes, probes, (void *)&arrived));
    for (int64_t i = 0; i < route.from.items; i++) compare_with_mirror(look, &arrived[i]);
    status = shard_allreduce(a->comm, status, look->found, FINDINGS, MPI_INT64_T, MPI_MIN);
done:
    shard_host_rows_free(&rows);
    shard_route_free(&route);
    free(probes);
    free(arrived);
    free(mirror_rows);
    return status;
}

shard_status shard_dist_matrix_properties(shard_dist_matrix *a, shard_dist_properties *properties) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p", (void *)a);
    SHARD_CHECK(shard_agree(a->comm, shard_check_present(__func__, "properties", properties)));
    inspection look = {.a = a};
    int64_t *found = look.found;
    for (int i = 0; i < FINDINGS; i++) found[i] = INT64_MAX;
    if (a->rows->global != a->columns->global) found[SYMMETRIC] = found[HERMITIAN] = 0;
    SHARD_CHECK(inspect(&look));
    *properties = (shard_dist_properties){.symmetric = found[SYMMETRIC],
                                          .hermitian = found[HERMITIAN],
                                          .positive_diagonal = found[POSITIVE],
                                          .negative_diagonal = found[NEGATIVE],
                                          .lower = found[LOWER],
                                          .upper = found[UPPER],
                                          .finite = found[FINITE],
                                          .first_missing_diagonal = found[MISSING] < INT64_MAX ? found[MISSING] : -1,
                                          .first_zero_diagonal = found[ZERO] < INT64_MAX ? found[ZERO] : -1};
    return SHARD_OK;
}
