/* A preconditioner on its own: the first on the ladder that suits the matrix. */
#include "ladder.h"
#include "options.h"

#include "dist/comm/arguments.h"
#include "dist/matrix/hints.h"

shard_status shard_complete_request(const shard_precond_kind *kind, void *const *scratch,
                                    shard_precond_request *request) {
    shard_dist_matrix *a = request->matrix;
    request->found = a->properties.found;
    request->weights = a->properties.weights.data;
    request->self_adjoint = request->hermitian;
    if (request->null_space == 0) request->null_space = a->hints.null_space.count;
    if (!(kind->traits & SHARD_MULTILEVEL)) return SHARD_OK;
    if (!request->hermitian)
        SHARD_CHECK(shard_dist_has_symmetry(a, SHARD_SELF_ADJOINT, scratch, &request->self_adjoint));
    const int given = request->block_size;
    request->may_find_nodes = given == 0 && a->hints.block_size == 0;
    if (given == 0) SHARD_CHECK(shard_dist_block_size(a, &request->block_size));
    /* Rigid-body modes are of no use on other nodes than those of the coordinates. */
    const bool has_other_nodes = given > 0 && given != a->hints.coordinates.node_rows && a->hints.near_null.count == 0;
    if (request->near_null.cols > 0 || has_other_nodes) return SHARD_OK;
    const shard_vectors *near_null = NULL;
    SHARD_CHECK(shard_dist_near_null(a, &near_null));
    request->near_null = shard_vectors_as_dense(a->rows, a->type, near_null);
    return SHARD_OK;
}

static shard_status start_request(shard_dist_matrix *a, const shard_solver_options *options,
                                  shard_precond_request *request) {
    *request = (shard_precond_request){.matrix = a, .options = options};
    SHARD_CHECK(shard_dist_find_properties(a));
    if (a->properties.found & SHARD_FOUND_NONFINITE)
        return SHARD_FAIL(SHARD_ERR_SINGULAR, "the matrix holds an infinity or a NaN");
    return shard_dist_has_symmetry(a, SHARD_HERMITIAN, NULL, &request->hermitian);
}

static shard_status build(const shard_precond_kind *kind, shard_precond_request request, bool anew,
                          shard_preconditioner **precond) {
    shard_comm *comm = request.matrix->comm;
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_SETUP);
    SHARD_CHECK(shard_complete_request(kind, NULL, &request));
    SHARD_CHECK(shard_precond_build(kind, &request, anew, precond));
    (*precond)->hints_version = request.matrix->hints.version;
    return shard_agree(comm, comm->device->kernels.runtime.wait(comm->device));
}

static shard_status build_first(shard_dist_matrix *a, const shard_solver_options *options, shard_preconditioner **out) {
    shard_precond_request request;
    SHARD_CHECK(start_request(a, options, &request));
    const shard_linop op = {.rows = a->rows, .matrix = a};
    shard_ladder_facts facts = {options, &op, .source = a, .hermitian = request.hermitian,
                                .is_hard = shard_dist_has_near_null(a)};
    SHARD_CHECK(shard_study_source(a, NULL, &facts));
    const shard_ladder ladder = shard_choose_ladder(&facts);
    /* A named kind heeds only a method that is named too, as on the last rung. */
    const int first = options->precond == SHARD_PRECOND_AUTO ? 0 : ladder.count - 1;
    shard_status status = SHARD_ERR_UNSUPPORTED;
    for (int i = first; i < ladder.count && shard_is_unsuited(status); i++) {
        request.optional = i + 1 < ladder.count;
        request.wants = ladder.rungs[i].wants;
        status = build(ladder.rungs[i].kind, request, true, out);
    }
    return status;
}

shard_status shard_preconditioner_create(shard_dist_matrix *a, const shard_solver_options *options,
                                         shard_preconditioner **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, options=%p", (void *)a, (const void *)options);
    SHARD_REQUIRE_SIZE(a, shard_layout_equal(a->rows, a->columns), "must be square, with rows and columns split alike");
    shard_solver_options taken;
    SHARD_CHECK(shard_take_solver_options(__func__, a->comm, shard_check_present(__func__, "out", (const void *)out),
                                          options, &taken));
    shard_preconditioner *made = NULL;
    const shard_status status = build_first(a, &taken, &made);
    if (status == SHARD_OK && out) *out = made;
    else shard_preconditioner_destroy(made);
    return status;
}

shard_status shard_preconditioner_update(shard_preconditioner *precond) {
    SHARD_REQUIRE_POINTER(precond);
    shard_dist_matrix *a = precond->matrix;
    SHARD_TRACE(a->comm->context, "precond=%p", (void *)precond);
    const bool has_new_hints = precond->hints_version != a->hints.version;
    if (precond->version == a->version && !has_new_hints) return SHARD_OK;
    const shard_solver_options options = precond->options;
    shard_precond_request request;
    shard_status status = start_request(a, &options, &request);
    request.wants = precond->wants;
    if (status == SHARD_OK) status = build(precond->kind, request, has_new_hints, &precond);
    if (status != SHARD_OK) shard_precond_disable(precond);
    return status;
}
