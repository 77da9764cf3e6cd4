/* What the solver learns from the matrix's values, without taking them out of back-end memory. */
#include "solver.h"

#include "src/matrix/matrix.h"

static shard_status survey_rows(const shard_dist_matrix *a, void *weights, uint32_t *found) {
    shard_device *device = a->comm->device;
    const size_t bytes = (size_t)a->rows->count * shard_type_size(a->type);
    if (bytes == 0) return SHARD_OK;
    SHARD_CHECK(device->kernels.runtime.fill(device, weights, 0, bytes));
    uint32_t in_boundary = 0;
    if (a->ghost_count > 0) {
        const shard_row_job boundary = {.kind = SHARD_ROWS_BOUNDARY_NORMS,
                                        .a = shard_matrix_view(a->boundary.matrix),
                                        .out = weights,
                                        .targets = shard_row_block_targets(&a->boundary),
                                        .first = a->ghosts_before};
        SHARD_CHECK(device->kernels.rows.run(device, &boundary, &in_boundary));
    }
    const shard_row_job interior = {
        .kind = SHARD_ROWS_INVERSE_NORMS, .a = shard_matrix_view(a->interior), .out = weights};
    SHARD_CHECK(device->kernels.rows.run(device, &interior, found));
    *found |= in_boundary;
    return SHARD_OK;
}

shard_status shard_solver_survey(shard_solver *solver) {
    shard_dist_matrix *a = solver->system.matrix;
    solver->found = 0;
    if (!a) return SHARD_OK;
    shard_status status = shard_dist_prepare(a, SHARD_OP_NONE, a->type);
    if (status == SHARD_OK) status = survey_rows(a, shard_solver_weights(solver), &solver->found);
    shard_floating_parts_free(&solver->system.floating);
    SHARD_CHECK(shard_allreduce(a->comm, status, &solver->found, 1, MPI_UINT32_T, MPI_BOR));
    return solver->found & SHARD_FOUND_NONFINITE ? SHARD_OK : shard_find_floating_parts(solver);
}

/* For a Hermitian A, x^H A y equals (A x)^H y; for any other, it does so only for a vanishing share of all x. That
 * takes two products and no transpose. The weights give every row the same say. */
shard_status shard_solver_find_hermitian(shard_solver *solver, bool but_for_fixed, bool *hermitian) {
    shard_system *system = &solver->system;
    const void *weights = shard_solver_weights(solver);
    void *x = shard_vector_at(&solver->work, 0), *y = shard_vector_at(&solver->work, 1);
    void *product = shard_vector_at(&solver->vectors, SHARD_VECTOR_RESIDUAL);
    shard_scalar *dots = shard_system_scratch(system), *on_host = system->host_scalars.data;
    shard_system_noise(system, weights, x);
    if (but_for_fixed) shard_system_run_job(system, (shard_row_job){.kind = SHARD_ROWS_CLEAR_FIXED, .out = x}, NULL);
    shard_system_multiply(system, x, product, NULL, NULL);
    shard_pass pass = {0};
    shard_pass_multiply(&pass, y, weights, product);
    shard_pass_dot(&pass, &dots[0], product, y);
    shard_system_run(system, &pass);
    shard_system_multiply(system, y, product, x, &dots[1]);
    shard_system_sum(system, dots, 2);
    shard_system_read(system, on_host, dots, 2);
    SHARD_CHECK(shard_system_settle(system));
    const double difference = hypot(on_host[0].re - on_host[1].re, on_host[0].im - on_host[1].im);
    *hermitian = difference <= (shard_is_single(system->type) ? 2e-6 : 1e-11) * on_host[0].re && isfinite(difference);
    return SHARD_OK;
}
