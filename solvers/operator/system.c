#include "system.h"

#include "dist/transport/transports.h"
#include "script.h"
#include "src/matrix/matrix.h"

#include <shard/dist_vector.h>
#include <string.h>

enum { ALL_SCALARS = SHARD_METHOD_SCALARS + SHARD_MAX_NULL_SPACE };

shard_status shard_system_open(shard_linop *a, shard_system *system) {
    static const shard_vectors none = {0};
    system->a = shard_linop_retain(a);
    system->matrix = a->matrix;
    system->layout = a->rows;
    system->comm = a->rows->comm;
    system->device = system->comm->device;
    system->type = a->type;
    system->null_space = &none;
    SHARD_CHECK(shard_buffer_alloc(system->device, ALL_SCALARS, sizeof(shard_scalar), &system->scalars));
    return shard_buffer_alloc_in(system->device, SHARD_SPACE_PINNED, ALL_SCALARS, sizeof(shard_scalar),
                                 &system->host_scalars);
}

void shard_system_close(shard_system *system) {
    shard_floating_parts_free(&system->floating);
    shard_vectors_free(&system->fixed);
    shard_buffer_free(&system->scalars);
    shard_buffer_free(&system->host_scalars);
    shard_linop_destroy(system->a);
    *system = (shard_system){0};
}

static void take_verdict(shard_system *system, shard_status agreed) {
    system->status = agreed;
    system->failed = agreed != SHARD_OK;
}

void shard_system_review_transport(shard_system *system) {
    if (system->failed) return;
    const shard_status agreed = shard_review_transport(system->comm);
    if (agreed != SHARD_OK) take_verdict(system, agreed);
}

void shard_system_agree(shard_system *system) {
    if (!system->failed) take_verdict(system, shard_agree(system->comm, system->status));
}

shard_status shard_system_outcome(shard_system *system) {
    shard_system_agree(system);
    const shard_status status = system->status;
    take_verdict(system, SHARD_OK);
    return status;
}

static shard_vector_shape shape_of(const shard_system *system) {
    return (shard_vector_shape){system->type, system->layout->count, system->stop};
}

static size_t bytes_of(const shard_system *system, int vectors) {
    return (size_t)vectors * (size_t)system->layout->count * shard_type_size(system->type);
}

/* Returns whether the action has gone into a script. */
#define WRITTEN_DOWN(system, ...)                                                                                      \
    ((system)->script && ((system)->script->actions[(system)->script->count++] = (shard_action){__VA_ARGS__}, true))

void shard_system_run(shard_system *system, shard_pass *pass) {
    if (pass->count > 0 && WRITTEN_DOWN(system, SHARD_ACT_PASS, .pass = *pass)) pass->count = 0;
    const shard_vector_shape shape = shape_of(system);
    system->status = shard_pass_run(system->device, &shape, system->status, pass);
}

void shard_system_project(shard_system *system, const shard_basis *basis, const void *w, shard_scalar *dots) {
    if (WRITTEN_DOWN(system, SHARD_ACT_PROJECT, .basis = *basis, .x = w, .scalars = dots)) return;
    shard_device *device = system->device;
    SHARD_IN_PHASE(device, SHARD_PHASE_VECTOR);
    SHARD_COUNT(SHARD_COUNT_BYTES, bytes_of(system, basis->count + 1));
    const shard_vector_shape shape = shape_of(system);
    shard_system_note(system, device->kernels.vector.project(device, &shape, basis, w, dots));
}

void shard_system_expand(shard_system *system, const shard_basis *basis, double scale, const shard_scalar *weights,
                         void *w, shard_scalar *square_norm) {
    if (WRITTEN_DOWN(system, SHARD_ACT_EXPAND, .basis = *basis, .scale = scale, .weights = weights, .y = w,
                     .scalars = square_norm))
        return;
    shard_device *device = system->device;
    SHARD_IN_PHASE(device, SHARD_PHASE_VECTOR);
    SHARD_COUNT(SHARD_COUNT_BYTES, bytes_of(system, basis->count + 2));
    const shard_vector_shape shape = shape_of(system);
    shard_system_note(system, device->kernels.vector.expand(device, &shape, basis, scale, weights, w, square_norm));
}

void shard_system_calculate(shard_system *system, shard_scalar *scalars, const shard_instruction *program, int count) {
    if (WRITTEN_DOWN(system, SHARD_ACT_CALCULATE, .scalars = scalars, .count = count))
        memcpy(system->script->actions[system->script->count - 1].program, program, (size_t)count * sizeof *program);
    else shard_system_note(system, system->device->kernels.vector.calculate(system->device, scalars, program, count));
}

void shard_system_multiply(shard_system *system, const void *x, void *y, const void *dot_with, shard_scalar *dot) {
    if (system->failed) return;
    if (system->matrix && !system->script) {
        const shard_spmv_args args = {.alpha = {.value = {1, 0}}, .x = x, .y = y, .dot_with = dot_with, .dot = dot};
        system->status = shard_dist_multiply(system->matrix, system->status, SHARD_OP_NONE, system->type, &args);
        return;
    }
    SHARD_IN_PHASE(system->device, SHARD_PHASE_SPMV);
    if (!WRITTEN_DOWN(system, SHARD_ACT_MULTIPLY, .x = x, .y = y))
        system->status = shard_linop_run(system->a, system->status, x, y);
    shard_pass pass = {0};
    if (dot) shard_pass_dot(&pass, dot, dot_with, y);
    shard_system_run(system, &pass);
}

const void *shard_system_precondition(shard_system *system, shard_pass *pass, const void *x, void *y) {
    shard_linop *precond = system->precond;
    if (!precond) return x;
    if (precond->apply) {
        shard_system_run(system, pass);
        SHARD_IN_PHASE(system->device, SHARD_PHASE_PRECOND);
        if (!system->failed && !WRITTEN_DOWN(system, SHARD_ACT_PRECONDITION, .x = x, .y = y))
            system->status = precond->apply(precond, system->status, x, y);
    } else {
        shard_pass_multiply(pass, y, precond->diagonal, x);
    }
    shard_system_deflate(system, pass, y);
    return y;
}

void shard_system_run_job(shard_system *system, shard_row_job job, uint32_t *found) {
    shard_dist_matrix *a = system->matrix;
    job.a = a ? shard_matrix_view(a->interior) : (shard_csr_view){.rows = system->layout->count, .type = system->type};
    if (a && a->ghost_count > 0) shard_system_note(system, shard_dist_boundary_view(a, &job.boundary));
    if (system->status == SHARD_OK) system->status = system->device->kernels.rows.run(system->device, &job, found);
}

void shard_system_noise(shard_system *system, const void *weights, void *x) {
    const shard_row_job job = {.kind = SHARD_ROWS_NOISE, .out = x, .weights = weights, .first = system->layout->first};
    shard_system_run_job(system, job, NULL);
}

/* A failure since the sum began waits for the next. */
static void take_sum(shard_system *system, shard_status summed) {
    if (!shard_sums_agree(system->comm)) shard_system_note(system, summed);
    else if (summed != SHARD_OK) take_verdict(system, summed);
}

void shard_system_sum(shard_system *system, shard_scalar *sums, int count) {
    if (WRITTEN_DOWN(system, SHARD_ACT_SUM, .scalars = sums, .count = count)) return;
    if (!system->failed) take_sum(system, shard_reduce(system->comm, system->status, sums, count));
}

void shard_system_begin_sum(shard_system *system, shard_scalar *sums, int count) {
    if (system->script) shard_system_sum(system, sums, count);
    else if (!system->failed) shard_reduce_begin(system->comm, system->status, sums, count);
}

void shard_system_end_sum(shard_system *system, shard_scalar *sums, int count) {
    if (!system->failed && !system->script) take_sum(system, shard_reduce_end(system->comm, sums, count));
}

void shard_system_read(shard_system *system, shard_scalar *to, const shard_scalar *from, int64_t count) {
    if (system->failed) return;
    shard_system_note(system, shard_copy_out(system->device, SHARD_MEMORY_HOST, to, from, (size_t)count * sizeof *to));
    if (system->status == SHARD_OK) system->status = shard_check_interrupt(system->comm->context);
    /* All ranks are about to decide from these numbers, and only on a GPU can one of them have failed to get them. */
    if (system->device->backend == SHARD_BACKEND_GPU) shard_system_agree(system);
}

static double careful_norm(shard_system *system, const void *x) {
    double norm = NAN;
    const shard_dense vector = shard_dense_vector(system->type, system->layout->count, x);
    shard_system_agree(system);
    if (!system->failed)
        take_verdict(system, shard_dist_norm(system->layout, SHARD_NORM_2,
                                             shard_dense_at(vector, SHARD_LOCATION_BACKEND), &norm));
    return norm;
}

double shard_system_largest(shard_system *system, const void *x) {
    double largest = NAN;
    if (!system->failed)
        take_verdict(system, shard_dist_largest(system->layout, system->status, system->type, x, &largest));
    return system->failed ? NAN : largest;
}

bool shard_system_is_self_adjoint(shard_system *system, void *const scratch[3]) {
    if (system->hermitian || !system->matrix) return system->hermitian;
    bool is = false;
    shard_system_agree(system);
    if (!system->failed)
        take_verdict(system, shard_dist_has_symmetry(system->matrix, SHARD_SELF_ADJOINT, scratch, &is));
    return is;
}

void shard_system_norms(shard_system *system, shard_pass *pass, int count, const void *const *vectors, double *norms) {
    shard_scalar *squares = shard_system_scratch(system);
    shard_scalar *on_host = (shard_scalar *)system->host_scalars.data + SHARD_METHOD_SCALARS;
    for (int i = 0; i < count; i++) shard_pass_dot(pass, &squares[i], vectors[i], vectors[i]);
    shard_system_run(system, pass);
    shard_system_sum(system, squares, count);
    shard_system_read(system, on_host, squares, count);
    const double least = shard_is_single(system->type) ? 1e-25 : 1e-250;
    for (int i = 0; i < count; i++) {
        if (system->failed) norms[i] = NAN;
        else if (on_host[i].re >= least && on_host[i].re <= DBL_MAX) norms[i] = sqrt(on_host[i].re);
        else norms[i] = careful_norm(system, vectors[i]);
    }
}
