#include "saddle.h"

#include "dist/matrix/block.h"
#include "dist/matrix/host_rows.h"
#include "dist/ops/derived.h"
#include "solvers/precond/preconditioner.h"

#include <shard/dist_vector.h>
#include <stdlib.h>

/* The gradient of a constant pressure is zero but at a boundary. With couplings of random signs, a constant has 1.7
 * times the image that noise has. */
static const double most_leak = 0.9;

static int64_t length_of(const shard_host_blocks *blocks, int64_t row, int64_t *cursor) {
    const shard_row_parts parts = shard_row_parts_of(blocks, row, cursor);
    return parts.end - parts.begin + parts.last - parts.left;
}

/* `counts` ends with the dense rows that are ordinary. */
static shard_status assign_roles(const shard_dist_matrix *a, int8_t *roles, int64_t counts[SHARD_ROLES + 1]) {
    shard_host_blocks own = {0}, given = {0};
    shard_status status = shard_host_blocks_read(a, SHARD_READ_OFFSETS, &own);
    if (status == SHARD_OK && a->hints.schur)
        status = shard_host_blocks_read(a->hints.schur, SHARD_READ_OFFSETS, &given);
    for (int64_t i = 0, cursors[2] = {0}; status == SHARD_OK && i < a->rows->count; counts[roles[i++]]++) {
        if (a->hints.schur && length_of(&given, i, &cursors[1]) > 0) roles[i] = SHARD_CONSTRAINT;
        if (!shard_is_dense_row(length_of(&own, i, &cursors[0]), a->rows->global)) continue;
        if (roles[i] == SHARD_ORDINARY) counts[SHARD_ROLES]++;
        else roles[i] = SHARD_MULTIPLIER;
    }
    shard_host_blocks_free(&own);
    shard_host_blocks_free(&given);
    return status;
}

static shard_status mark_constraints(const shard_dist_matrix *a, void *ones) {
    const size_t bytes = shard_type_size(a->type);
    void *marks = NULL;
    SHARD_CHECK(shard_host_alloc(a->rows->count, bytes, (void *)&marks));
    for (int64_t i = 0; i < a->rows->count; i++)
        if (a->hints.saddle.roles[i] == SHARD_CONSTRAINT) shard_set_value(a->type, marks, i, shard_scalar_of(1, 0));
    const shard_status status =
        shard_copy_in(a->comm->device, ones, SHARD_MEMORY_HOST, marks, (size_t)a->rows->count * bytes);
    free(marks);
    return status;
}

enum { ONES, NOISE, REST, OWN, VECTORS };

static shard_dense vector_of(const shard_dist_matrix *a, const shard_vectors *work, int index) {
    return shard_dense_vector(a->type, a->rows->count, shard_vector_at(work, index));
}

/* Collective. Splits A x between the constraints' own rows and the rest, where x may be REST too. */
static shard_status split_image(shard_dist_matrix *a, shard_status status, const shard_vectors *work, int x,
                                bool weighs) {
    void *rest = shard_vector_at(work, REST), *own = shard_vector_at(work, OWN);
    const shard_spmv_args args = {.alpha.value.re = 1, .x = shard_vector_at(work, x), .y = own};
    status = shard_dist_multiply(a, status, SHARD_OP_NONE, a->type, &args);
    shard_pass pass = {0};
    if (weighs) shard_pass_multiply(&pass, rest, own, a->properties.weights.data);
    else shard_pass_copy(&pass, rest, own);
    shard_pass_multiply(&pass, own, rest, shard_vector_at(work, ONES));
    shard_pass_add(&pass, rest, shard_constant(-1), own);
    return shard_agree(a->comm, shard_pass_run_on(a->rows, a->type, status, &pass));
}

/* Collective. Compares the image of a constant on the constraints with that of noise there. `sign` may be NULL; it gets
 * x^H L U x over |U x|^2 for that noise, which is -1 where L = -U^H. */
static shard_status test_constraints(shard_dist_matrix *a, shard_saddle *saddle, double *sign) {
    shard_device *device = a->comm->device;
    shard_vectors work = {0};
    double norms[NOISE + 1][VECTORS] = {{0}}, dot[2] = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_agree(a->comm, shard_vectors_reserve(a->rows, a->type, VECTORS, &work)));
    void *noise = shard_vector_at(&work, NOISE);
    const shard_row_job job = {SHARD_ROWS_NOISE, shard_matrix_view(a->interior), .out = noise, .first = a->rows->first};
    shard_pass pass = {0};
    shard_pass_multiply(&pass, noise, noise, shard_vector_at(&work, ONES));
    status = mark_constraints(a, shard_vector_at(&work, ONES));
    if (status == SHARD_OK) status = device->kernels.rows.run(device, &job, NULL);
    status = shard_pass_run_on(a->rows, a->type, status, &pass);
    for (int x = ONES; x <= NOISE; x++) {
        SHARD_TRY(split_image(a, status, &work, x, true));
        for (int part = REST; part <= OWN; part++)
            SHARD_TRY(shard_dist_norm(a->rows, SHARD_NORM_2, vector_of(a, &work, part), &norms[x][part]));
    }
    const double rounding = (shard_is_single(a->type) ? 1e2 : 1e4) * shard_epsilon(a->type);
    saddle->suits = norms[ONES][REST] < most_leak * norms[NOISE][REST];
    saddle->floats =
        norms[ONES][REST] < rounding * norms[NOISE][REST] && norms[ONES][OWN] <= rounding * norms[NOISE][OWN];
    if (!sign) goto done;
    SHARD_TRY(split_image(a, status, &work, NOISE, false));
    SHARD_TRY(shard_dist_norm(a->rows, SHARD_NORM_2, vector_of(a, &work, REST), sign));
    SHARD_TRY(split_image(a, status, &work, REST, false));
    SHARD_TRY(shard_dist_dot(a->rows, vector_of(a, &work, NOISE), vector_of(a, &work, OWN), dot));
    *sign = dot[0] / *sign / *sign;
done:
    shard_vectors_free(&work);
    return status;
}

/* Collective. Many codes negate a stabilised pressure's rows, which leaves a diagonal of one sign. They are then sought
 * in the last field, or the last unknown of a node, whose couplings with the rest must be skew. */
static shard_status find_negated_constraints(shard_dist_matrix *a, shard_saddle *saddle) {
    const shard_hints *hints = &a->hints;
    int count = hints->field_count;
    if (!a->properties.tested[SHARD_HERMITIAN] || a->properties.has[SHARD_HERMITIAN]) return SHARD_OK;
    if (count == 0) SHARD_CHECK(shard_dist_block_size(a, &count));
    if (count < 2) return SHARD_OK;
    SHARD_CHECK(shard_agree(a->comm, SHARD_HOST_ALLOC(saddle->roles, a->rows->count)));
    for (int64_t i = 0; i < a->rows->count; i++)
        saddle->roles[i] =
            (int8_t)((hints->field_count ? hints->fields[i] : (a->rows->first + i) % count) == count - 1);
    double sign = 0;
    SHARD_CHECK(test_constraints(a, saddle, &sign));
    saddle->has_constraints = saddle->suits && sign < -0.5 && sign > -2;
    if (saddle->has_constraints) return SHARD_OK;
    free(saddle->roles);
    *saddle = (shard_saddle){0};
    return SHARD_OK;
}

/* Collective. */
static shard_status read_diagonal(shard_dist_matrix *a, shard_saddle *saddle) {
    int64_t counts[SHARD_ROLES + 1] = {0};
    SHARD_CHECK(shard_dist_find_constraints(a, &saddle->roles));
    SHARD_CHECK(shard_allreduce(a->comm, assign_roles(a, saddle->roles, counts), counts, SHARD_ROLES + 1, MPI_INT64_T,
                                MPI_SUM));
    saddle->has_constraints = counts[SHARD_CONSTRAINT] > 0;
    saddle->has_multipliers = counts[SHARD_MULTIPLIER] > 0;
    if (saddle->has_constraints && !saddle->has_multipliers) SHARD_CHECK(test_constraints(a, saddle, NULL));
    saddle->suits |= saddle->has_multipliers || (saddle->has_constraints && (a->hints.schur || a->hints.field_count));
    /* A dense row would fill the Schur complement, and more constraints than unknowns make it singular. */
    saddle->suits &=
        counts[SHARD_ROLES] == 0 && counts[SHARD_CONSTRAINT] + counts[SHARD_MULTIPLIER] < counts[SHARD_ORDINARY];
    return SHARD_OK;
}

shard_status shard_study_saddle(shard_dist_matrix *a) {
    shard_saddle *saddle = &a->hints.saddle;
    if (saddle->version == a->version + a->hints.version) return SHARD_OK;
    free(saddle->roles);
    *saddle = (shard_saddle){0};
    SHARD_CHECK(shard_dist_find_properties(a));
    const bool has_one_sign = shard_coupled_rows_have_one_sign(a->properties.found) && !a->hints.schur;
    if (!(a->properties.found & SHARD_FOUND_NONFINITE))
        SHARD_CHECK((has_one_sign ? find_negated_constraints : read_diagonal)(a, saddle));
    if (a->properties.tested[SHARD_HERMITIAN] || !has_one_sign) saddle->version = a->version + a->hints.version;
    return SHARD_OK;
}

shard_status shard_float_constraints(shard_system *system) {
    shard_dist_matrix *a = system->matrix, *members = NULL;
    SHARD_CHECK(shard_study_saddle(a));
    if (!a->hints.saddle.floats || shard_system_deflates(system)) return SHARD_OK;
    shard_layout *part = NULL;
    int64_t *names = NULL;
    SHARD_CHECK(shard_layout_make(a->comm, SHARD_OK, a->comm->rank == 0, &part));
    shard_status status = SHARD_HOST_ALLOC(names, a->rows->count);
    for (int64_t i = 0; status == SHARD_OK && i < a->rows->count; i++)
        names[i] = a->hints.saddle.roles[i] == SHARD_CONSTRAINT ? 0 : -1;
    const shard_type wide = shard_is_complex(a->type) ? SHARD_C64 : SHARD_F64;
    status = shard_one_entry_a_row(a->rows, part, status, names, wide, shard_scalar_of(1, 0), &members);
    free(names);
    shard_layout_destroy(part);
    if (status == SHARD_OK) status = shard_float_parts(system, members, 1);
    if (status != SHARD_OK) shard_floating_parts_free(&system->floating);
    return status;
}
