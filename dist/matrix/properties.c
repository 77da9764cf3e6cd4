#include "dist/comm/arguments.h"
#include "dist_matrix.h"
#include "kernels/common/row_jobs.h"

void shard_properties_free(shard_properties *properties) {
    shard_buffer_free(&properties->weights);
    shard_buffer_free(&properties->dots);
}

static shard_status run_job(const shard_dist_matrix *a, shard_row_job job, uint32_t *found) {
    job.a = shard_matrix_view(a->interior);
    return a->comm->device->kernels.rows.run(a->comm->device, &job, found);
}

static shard_status measure_rows(const shard_dist_matrix *a, shard_buffer *weights, uint32_t *found) {
    shard_device *device = a->comm->device;
    if (a->rows->count == 0) return SHARD_OK;
    if (!weights->data) SHARD_CHECK(shard_buffer_alloc(device, a->rows->count, shard_type_size(a->type), weights));
    SHARD_CHECK(device->kernels.runtime.fill(device, weights->data, 0, weights->bytes));
    uint32_t in_boundary = 0;
    if (a->ghost_count > 0) {
        const shard_row_job boundary = {.kind = SHARD_ROWS_BOUNDARY_NORMS,
                                        .a = shard_matrix_view(a->boundary.matrix),
                                        .out = weights->data,
                                        .targets = shard_row_block_targets(&a->boundary),
                                        .first = a->ghosts_before};
        SHARD_CHECK(device->kernels.rows.run(device, &boundary, &in_boundary));
    }
    SHARD_CHECK(run_job(a, (shard_row_job){.kind = SHARD_ROWS_INVERSE_NORMS, .out = weights->data}, found));
    *found |= in_boundary;
    return SHARD_OK;
}

shard_status shard_dist_find_properties(shard_dist_matrix *a) {
    shard_properties *known = &a->properties;
    if (known->version == a->version) return SHARD_OK;
    *known = (shard_properties){.weights = known->weights, .dots = known->dots};
    const shard_status status = measure_rows(a, &known->weights, &known->found);
    SHARD_CHECK(shard_allreduce(a->comm, status, &known->found, 1, MPI_UINT32_T, MPI_BOR));
    known->version = a->version;
    return SHARD_OK;
}

static shard_status make_probe(shard_dist_matrix *a, shard_symmetry kind, void *x) {
    shard_row_job job = {
        .kind = SHARD_ROWS_NOISE, .out = x, .weights = a->properties.weights.data, .first = a->rows->first};
    SHARD_CHECK(run_job(a, job, NULL));
    if (kind != SHARD_SELF_ADJOINT) return SHARD_OK;
    job.kind = SHARD_ROWS_CLEAR_FIXED;
    if (a->ghost_count > 0) SHARD_CHECK(shard_dist_boundary_view(a, &job.boundary));
    return run_job(a, job, NULL);
}

/* y = the weighted product, and the first dot product is product^H y. */
static shard_status weigh(const shard_dist_matrix *a, const void *product, void *y) {
    shard_device *device = a->comm->device;
    const shard_step steps[] = {{.kind = SHARD_STEP_MULTIPLY, .out = y, .x = a->properties.weights.data, .y = product},
                                {.kind = SHARD_STEP_DOT, .out = a->properties.dots.data, .x = product, .y = y}};
    SHARD_IN_PHASE(device, SHARD_PHASE_VECTOR);
    SHARD_COUNT(SHARD_COUNT_BYTES, 3 * a->properties.weights.bytes);
    return device->kernels.vector.pass(device, &(shard_vector_shape){a->type, a->rows->count, NULL}, steps, 2);
}

/* For a Hermitian A, x^H A y equals (A x)^H y; for any other, it does so only for a vanishing share of all x. That
 * takes two products and no transpose. The weights give every row the same say. Since x is real, conjugating y turns
 * it into the test of x^T A y against (A x)^T y. */
static shard_status test_symmetry(shard_dist_matrix *a, shard_status status, shard_symmetry kind, void *const *scratch,
                                  bool *has) {
    shard_device *device = a->comm->device;
    shard_buffer *dots = &a->properties.dots;
    void *x = scratch[0], *y = scratch[1], *product = scratch[2];
    shard_scalar sums[2] = {{0, 0}, {0, 0}};
    if (status == SHARD_OK && !dots->data) status = shard_buffer_alloc(device, 2, sizeof *sums, dots);
    if (status == SHARD_OK) status = make_probe(a, kind, x);
    shard_spmv_args args = {.alpha = {.value = {1, 0}}, .x = x, .y = product};
    status = shard_dist_multiply(a, status, SHARD_OP_NONE, a->type, &args);
    if (status == SHARD_OK) status = weigh(a, product, y);
    if (status == SHARD_OK && kind == SHARD_SYMMETRIC)
        status = run_job(a, (shard_row_job){.kind = SHARD_ROWS_CONJUGATE_VECTOR, .out = y}, NULL);
    args.x = y;
    args.dot_with = x;
    args.dot = shard_address_of(dots->data, 1, sizeof *sums);
    status = shard_dist_multiply(a, status, SHARD_OP_NONE, a->type, &args);
    if (status == SHARD_OK) status = shard_copy_out(device, SHARD_MEMORY_HOST, sums, dots->data, sizeof sums);
    SHARD_CHECK(shard_allreduce(a->comm, status, sums, 4, MPI_DOUBLE, MPI_SUM));
    const double difference = hypot(sums[0].re - sums[1].re, sums[0].im - sums[1].im);
    *has = difference <= (shard_is_single(a->type) ? 2e-6 : 1e-11) * sums[0].re && isfinite(difference);
    return SHARD_OK;
}

static shard_status find_symmetry(shard_dist_matrix *a, shard_symmetry kind, void *const *scratch) {
    shard_properties *known = &a->properties;
    if (known->tested[kind] || known->found & SHARD_FOUND_NONFINITE) return SHARD_OK;
    const size_t bytes = shard_type_size(a->type);
    shard_buffer own[3] = {{0}};
    shard_status status = SHARD_OK;
    for (int i = 0; i < 3 && !scratch && status == SHARD_OK; i++)
        status = shard_buffer_alloc(a->comm->device, a->rows->count, bytes, &own[i]);
    void *const allocated[] = {own[0].data, own[1].data, own[2].data};
    status = test_symmetry(a, status, kind, scratch ? scratch : allocated, &known->has[kind]);
    known->tested[kind] = status == SHARD_OK;
    for (int i = 0; i < 3; i++) shard_buffer_free(&own[i]);
    return status;
}

shard_status shard_dist_has_symmetry(shard_dist_matrix *a, shard_symmetry kind, void *const *scratch, bool *has) {
    SHARD_CHECK(shard_dist_find_properties(a));
    if (kind == SHARD_SYMMETRIC && !shard_is_complex(a->type)) kind = SHARD_HERMITIAN;
    if (kind == SHARD_SELF_ADJOINT) {
        SHARD_CHECK(find_symmetry(a, SHARD_HERMITIAN, scratch));
        if (a->properties.has[SHARD_HERMITIAN]) kind = SHARD_HERMITIAN;
    }
    SHARD_CHECK(find_symmetry(a, kind, scratch));
    *has = a->properties.has[kind];
    return SHARD_OK;
}

/* On the host, where columns are global, so that the diagonal can lie in either block. `first` is the first row whose
 * diagonal entry is missing, and the first where it is zero. */
static shard_status measure_on_host(const shard_dist_matrix *a, uint32_t *found, int64_t first[2]) {
    shard_host_rows rows = {0};
    const shard_status status = shard_dist_host_rows(a, &rows);
    const shard_csr_view view = {
        .offsets = {rows.offsets, true}, .columns = {rows.columns, true}, .values = rows.values};
    for (int64_t i = rows.rows - 1; status == SHARD_OK && i >= 0; i--) {
        const int64_t row = a->rows->first + i;
        const shard_split_row split = shard_split_at(&view, i, row);
        const uint32_t in_row = shard_measure_row(a->type, &view, split, &(double){0});
        *found |= in_row;
        if (row >= a->columns->global) continue;
        if (split.right == split.middle) first[0] = row;
        if (in_row & SHARD_FOUND_ZERO_DIAGONAL) first[1] = row;
    }
    shard_host_rows_free(&rows);
    SHARD_CHECK(shard_allreduce(a->comm, status, found, 1, MPI_UINT32_T, MPI_BOR));
    return shard_allreduce(a->comm, SHARD_OK, first, 2, MPI_INT64_T, MPI_MIN);
}

shard_status shard_dist_find_structure(shard_dist_matrix *a, shard_dist_properties *out) {
    const bool alike = shard_layout_equal(a->rows, a->columns);
    int64_t first[2] = {INT64_MAX, INT64_MAX};
    if (alike) SHARD_CHECK(shard_dist_find_properties(a));
    uint32_t found = a->properties.found;
    if (!alike || found & SHARD_FOUND_ZERO_DIAGONAL) SHARD_CHECK(measure_on_host(a, &found, first));
    const bool signs = first[1] == INT64_MAX && !(found & SHARD_FOUND_UNREAL_DIAGONAL);
    *out = (shard_dist_properties){.positive_diagonal = signs && !(found & SHARD_FOUND_NEGATIVE_DIAGONAL),
                                   .negative_diagonal = signs && !(found & SHARD_FOUND_POSITIVE_DIAGONAL),
                                   .lower = !(found & SHARD_FOUND_UPPER),
                                   .upper = !(found & SHARD_FOUND_LOWER),
                                   .finite = !(found & SHARD_FOUND_NONFINITE),
                                   .first_missing_diagonal = first[0] < INT64_MAX ? first[0] : -1,
                                   .first_zero_diagonal = first[1] < INT64_MAX ? first[1] : -1};
    return SHARD_OK;
}

static shard_status split_alike(const shard_dist_matrix *a, shard_dist_matrix **out) {
    shard_host_rows rows = {0};
    shard_status status = shard_dist_host_rows(a, &rows);
    status = shard_assemble_rows(a->rows, a->rows, status, a->type, &rows, out);
    shard_host_rows_free(&rows);
    return status;
}

shard_status shard_dist_matrix_properties(shard_dist_matrix *a, shard_dist_properties *properties) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p", (void *)a);
    SHARD_CHECK(shard_agree(a->comm, shard_check_present(__func__, "properties", properties)));
    if (a->rows->global != a->columns->global) return shard_dist_find_structure(a, properties);
    shard_dist_matrix *copy = NULL;
    shard_status status = SHARD_OK;
    if (!shard_layout_equal(a->rows, a->columns)) SHARD_TRY(split_alike(a, &copy));
    if (copy) a = copy;
    SHARD_TRY(shard_dist_find_structure(a, properties));
    SHARD_TRY(shard_dist_has_symmetry(a, SHARD_HERMITIAN, NULL, &properties->hermitian));
    SHARD_TRY(shard_dist_has_symmetry(a, SHARD_SYMMETRIC, NULL, &properties->symmetric));
done:
    shard_dist_matrix_destroy(copy);
    return status;
}
