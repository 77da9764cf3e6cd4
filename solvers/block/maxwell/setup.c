/* The nodal matrices and their multigrid. They come from products that remember how, so new values take the same path
 * as the first. Functions are collective unless they say otherwise. */
#include "maxwell.h"

#include "dist/matrix/build.h"
#include "solvers/multigrid/amg.h"
#include "src/ops/product.h"

/* What rounding may leave of a diagonal entry whose terms cancel, in units of the precision of their sum. */
static const double roundings = 8;

static void close_space(shard_nodal_space *space) {
    shard_preconditioner_destroy(space->multigrid);
    shard_derived_destroy(space->product);
    shard_derived_destroy(space->half_product);
    shard_derived_destroy(space->restriction);
    shard_dist_matrix_destroy(space->p);
    shard_vectors_free(&space->vectors);
    *space = (shard_nodal_space){0};
}

/* All that is in the level's precision. */
static void close_level(shard_maxwell *self) {
    close_space(&self->fields);
    shard_dist_matrix_destroy(self->aligned);
    shard_dist_matrix_destroy(self->level.a);
    shard_level_close(&self->level);
    shard_vectors_free(&self->edge_vectors);
    self->aligned = NULL;
}

void shard_maxwell_release(shard_preconditioner *precond) {
    shard_maxwell *self = (shard_maxwell *)precond;
    close_level(self);
    shard_derived_destroy(self->mirror);
    close_space(&self->gradients);
    shard_buffer_free(&self->is_free);
}

/* Copies A to the level, as `type` unless it has a copy. `fits` says whether its rows are within the copy's range. */
static shard_status fill_level(shard_maxwell *self, shard_type type, bool *fits) {
    shard_dist_matrix *a = self->base.matrix, *copy = self->level.a;
    if (!copy) SHARD_CHECK(shard_dist_convert(a, type, true, &copy));
    shard_status status =
        self->level.a ? shard_dist_convert_again(a, copy) : shard_level_open(copy, 0, 1, &self->level);
    int64_t troubles = 0;
    if (status == SHARD_OK) status = shard_level_weigh(&self->level, 1, copy->type == a->type ? NULL : &troubles);
    SHARD_CHECK(shard_allreduce(a->comm, status, &troubles, 1, MPI_INT64_T, MPI_SUM));
    *fits = troubles == 0;
    return SHARD_OK;
}

static shard_status set_up_level(shard_maxwell *self, const shard_precond_request *request) {
    const shard_type type = self->base.matrix->type, narrow = shard_is_complex(type) ? SHARD_C32 : SHARD_F32;
    const bool may_narrow = request->options->single_levels && !(request->wants & SHARD_WANT_LINEAR);
    bool fits = true;
    self->smoother = shard_choose_smoother(request->options, request->self_adjoint);
    SHARD_CHECK(fill_level(self, may_narrow ? narrow : type, &fits));
    if (fits) return SHARD_OK;
    close_level(self);
    return fill_level(self, type, &fits);
}

/* After a job has written them. */
static shard_status note_new_values(shard_dist_matrix *a, shard_status status) {
    a->version++;
    return shard_agree(a->comm, status == SHARD_OK ? shard_dist_values_changed(a) : status);
}

static shard_status transpose(shard_dist_matrix *a, bool conjugate, shard_derived **out) {
    return *out ? shard_derived_update(*out, SHARD_OK) : shard_derive_transpose(a, SHARD_OK, conjugate, out);
}

static shard_status multiply(shard_dist_matrix *a, shard_dist_matrix *b, shard_derived **out) {
    return *out ? shard_derived_update(*out, SHARD_OK) : shard_derive_product(a, b, SHARD_OK, shard_no_blocks(), out);
}

static shard_status open_space(const shard_dist_matrix *gradient, shard_type type, shard_nodal_space *space) {
    if (space->p) return SHARD_OK;
    SHARD_CHECK(shard_dist_convert(gradient, type, true, &space->p));
    SHARD_CHECK(shard_agree(gradient->comm, shard_vectors_reserve(gradient->columns, type, 3, &space->vectors)));
    space->b = shard_vector_at(&space->vectors, 0);
    space->x = shard_vector_at(&space->vectors, 1);
    space->correction = shard_vector_at(&space->vectors, 2);
    return SHARD_OK;
}

/* The job's axes are those along which the mesh extends, and its scale makes the longest extent 1. */
static shard_status measure_edges(const shard_dist_matrix *a, shard_trace_edges_args *job) {
    double longest = 0;
    for (int axis = 0; axis < a->hints.edges.count; axis++) {
        void *along = shard_vector_at(&a->hints.edges, axis);
        double extent = 0;
        SHARD_CHECK(shard_dist_largest(a->rows, SHARD_OK, a->type, along, &extent));
        if (extent > 0) job->edges.along[job->edges.count++] = along;
        longest = fmax(longest, extent);
    }
    job->scale = longest > 0 ? 1 / longest : 0;
    return SHARD_OK;
}

/* Local. */
static shard_status run_trace(shard_maxwell *self, shard_trace_edges_args job, shard_buffer *norms) {
    shard_dist_matrix *a = self->base.matrix;
    shard_device *device = a->comm->device;
    SHARD_CHECK(shard_buffer_alloc(device, a->rows->count, shard_type_size(a->type), norms));
    if (!self->is_free.data)
        SHARD_CHECK(shard_buffer_alloc(device, a->rows->count, shard_type_size(a->type), &self->is_free));
    SHARD_CHECK(shard_vectors_reserve(a->rows, job.inner, job.edges.count + 1, &self->edge_vectors));
    self->edges.count = job.edges.count;
    for (int axis = 0; axis < job.edges.count; axis++)
        self->edges.along[axis] = shard_vector_at(&self->edge_vectors, axis);
    job.unit_edges = self->edges;
    job.norms = norms->data;
    job.is_free = self->is_free.data;
    SHARD_CHECK(shard_two_blocks_of(a, &job.a));
    SHARD_CHECK(shard_two_blocks_of(a->hints.gradient, &job.gradient));
    SHARD_CHECK(shard_two_blocks_of(self->gradients.p, &job.free_gradient));
    SHARD_CHECK(shard_two_blocks_of(self->fields.p, &job.ends));
    return device->kernels.coarsen.trace_edges(device, shard_nodes_of(a, 1), &job, NULL);
}

/* Sets both spaces' P and its transpose, and `edges`. The gradients' b becomes what the diagonal of G^T A G would be if
 * nothing cancelled in it. */
static shard_status trace_edges(shard_maxwell *self) {
    shard_dist_matrix *a = self->base.matrix;
    shard_nodal_space *gradients = &self->gradients, *fields = &self->fields;
    shard_trace_edges_args job = {.inner = self->level.a->type};
    SHARD_CHECK(measure_edges(a, &job));
    SHARD_CHECK(open_space(a->hints.gradient, a->type, gradients));
    SHARD_CHECK(open_space(a->hints.gradient, job.inner, fields));
    shard_buffer norms = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(note_new_values(gradients->p, run_trace(self, job, &norms)));
    SHARD_TRY(note_new_values(fields->p, SHARD_OK));
    SHARD_TRY(transpose(gradients->p, false, &gradients->restriction));
    SHARD_TRY(transpose(fields->p, false, &fields->restriction));
    const shard_spmv_args sum = {.alpha.value.re = 1, .x = norms.data, .y = gradients->b};
    status = shard_dist_multiply(fields->restriction->matrix, SHARD_OK, SHARD_OP_NONE, a->type, &sum);
    status = shard_agree(a->comm, status);
done:
    shard_buffer_free(&norms);
    return status;
}

static shard_status align_edges(shard_maxwell *self) {
    shard_dist_matrix *a = self->level.a;
    shard_device *device = a->comm->device;
    const size_t bytes = shard_type_size(a->type);
    if (!self->aligned) SHARD_CHECK(shard_dist_convert(a, a->type, true, &self->aligned));
    shard_align_edges_args job = {.edges = self->edges};
    shard_buffer ghosts = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_agree(a->comm, shard_buffer_alloc(device, self->edges.count * a->ghost_count, bytes, &ghosts)));
    for (int axis = 0; axis < self->edges.count; axis++) {
        void *theirs = job.ghost_edges.along[axis] = shard_address_of(ghosts.data, axis * a->ghost_count, bytes);
        status = shard_halo_begin(a->halo, status, SHARD_HALO_FORWARD, a->type, self->edges.along[axis], theirs);
        status = shard_halo_end(a->halo, status);
    }
    if (status == SHARD_OK) status = shard_two_blocks_of(a, &job.a);
    if (status == SHARD_OK) status = shard_two_blocks_of(self->aligned, &job.out);
    if (status == SHARD_OK) status = device->kernels.coarsen.align_edges(device, shard_nodes_of(a, 1), &job, NULL);
    status = note_new_values(self->aligned, status);
done:
    shard_buffer_free(&ghosts);
    return status;
}

static shard_status form_matrix(shard_nodal_space *space, shard_dist_matrix *a) {
    SHARD_CHECK(multiply(space->restriction->matrix, a, &space->half_product));
    return multiply(space->half_product->matrix, space->p, &space->product);
}

/* As shard_shift_nodes_args says. `lost` gets the tally of all ranks. */
static shard_status shift_matrix(shard_nodal_space *space, double shift, void *norms, int64_t *lost) {
    shard_dist_matrix *a = space->product->matrix;
    shard_device *device = a->comm->device;
    const shard_shift_nodes_args job = {shard_matrix_view(a->interior), shift, norms};
    SHARD_CHECK(note_new_values(a, device->kernels.coarsen.shift_nodes(device, shard_nodes_of(a, 1), &job, lost)));
    return lost ? shard_allreduce(a->comm, SHARD_OK, lost, 1, MPI_INT64_T, MPI_SUM) : SHARD_OK;
}

/* `request` is A's. */
static shard_status build_multigrid(shard_nodal_space *space, const shard_precond_request *request, int null_space) {
    shard_dist_matrix *a = space->product->matrix;
    shard_solver_options options = *request->options;
    options.precond = SHARD_PRECOND_AMG;
    options.single_levels = false; /* the gradients' are too ill-conditioned, and the fields' are so already */
    if (options.aggregation == SHARD_AGGREGATION_AUTO) options.aggregation = SHARD_AGGREGATION_SMOOTHED;
    SHARD_CHECK(shard_dist_find_properties(a));
    const shard_precond_request nodal = {.matrix = a,
                                         .options = &options,
                                         .weights = a->properties.weights.data,
                                         .found = a->properties.found,
                                         .hermitian = request->self_adjoint,
                                         .self_adjoint = request->self_adjoint,
                                         .block_size = 1,
                                         .null_space = null_space};
    return shard_precond_build(&shard_amg_kind, &nodal, false, &space->multigrid);
}

/* With natural boundaries and little mass, a constant field has less energy than rounding, so the matrix is shifted. */
static shard_status set_up_fields(shard_maxwell *self, const shard_precond_request *request) {
    if (self->edges.count == 0) return SHARD_OK;
    SHARD_CHECK(align_edges(self));
    SHARD_CHECK(form_matrix(&self->fields, self->aligned));
    SHARD_CHECK(shift_matrix(&self->fields, roundings * shard_epsilon(self->aligned->type), NULL, NULL));
    return build_multigrid(&self->fields, request, 0);
}

/* The gradient of a node that has no mass is a null vector of A, and gets no correction worth the name. So is that of a
 * conductor among such nodes. A shift near a Laplacian's least eigenvalue keeps rounding from growing along that one.
 *
 * A field that has no curl and is no gradient, as round a hole, is missed. Its energy is the mass term's, so the
 * inverse is as large on it as the factor by which the diagonal of G^T A G has cancelled. */
static shard_status set_up_gradients(shard_maxwell *self, const shard_precond_request *request) {
    shard_nodal_space *space = &self->gradients;
    shard_dist_matrix *a = self->base.matrix;
    int64_t massless = 0;
    SHARD_CHECK(form_matrix(space, a));
    SHARD_CHECK(shift_matrix(space, roundings * shard_epsilon(a->type), space->b, &massless));
    const double least_eigenvalue = pow((double)space->p->columns->global, -2 / fmax(2, self->edges.count));
    if (massless > 0) SHARD_CHECK(shift_matrix(space, least_eigenvalue, NULL, NULL));
    SHARD_CHECK(shard_dist_largest(space->p->columns, SHARD_OK, a->type, space->b, &self->base.unseen_inverse));
    SHARD_CHECK(build_multigrid(space, request, 1)); /* G may send the constant to zero */
    self->base.singular = massless > 0 && request->self_adjoint;
    self->base.thorough = space->multigrid->thorough && massless == 0 && self->edges.count > 1;
    return transpose(space->half_product->matrix, request->self_adjoint, &self->mirror);
}

/* Local, so that no application allocates. */
static shard_status plan_products(const shard_maxwell *self) {
    const shard_nodal_space *gradients = &self->gradients;
    shard_dist_matrix *used[] = {self->fields.p,
                                 self->fields.restriction->matrix,
                                 gradients->p,
                                 gradients->restriction->matrix,
                                 gradients->half_product->matrix,
                                 gradients->product->matrix,
                                 self->mirror->matrix};
    for (size_t i = 0; i < sizeof used / sizeof *used; i++)
        SHARD_CHECK(shard_plan_transfer(used[i], &self->base.options));
    return shard_dist_prepare(self->level.a, SHARD_OP_NONE, self->level.a->type);
}

/* Complex values that have become Hermitian, or ceased to be, are mirrored in another way. */
static shard_status set_up(shard_maxwell *self, const shard_precond_request *request) {
    if (self->self_adjoint != request->self_adjoint) {
        shard_derived_destroy(self->mirror);
        self->mirror = NULL;
    }
    self->self_adjoint = request->self_adjoint;
    self->base.negated = request->self_adjoint && !(request->found & SHARD_FOUND_POSITIVE_COUPLED);
    SHARD_CHECK(set_up_level(self, request));
    SHARD_CHECK(trace_edges(self));
    SHARD_CHECK(set_up_fields(self, request));
    SHARD_CHECK(set_up_gradients(self, request));
    return shard_agree(request->matrix->comm, plan_products(self));
}

shard_status shard_maxwell_set_up(shard_preconditioner *precond, const shard_precond_request *request) {
    if (!request->matrix->hints.gradient)
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "the preconditioner maxwell needs the matrix's discrete gradient");
    if (request->found & SHARD_FOUND_ZERO_DIAGONAL)
        return SHARD_FAIL(SHARD_ERR_SINGULAR, "the preconditioner maxwell needs a diagonal without zeros; try ilut");
    /* Neither space is solved so nearly that more sweeps would pay. */
    shard_solver_options options = *request->options;
    if (options.sweeps == 0) options.sweeps = 1;
    shard_precond_request light = *request;
    light.options = &options;
    const shard_status status = set_up((shard_maxwell *)precond, &light);
    const bool may_decline = status == SHARD_ERR_MEMORY && options.precond == SHARD_PRECOND_AUTO;
    return may_decline ? SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "its levels do not fit in memory") : status;
}
