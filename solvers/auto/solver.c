/* The solver's public calls: arguments, agreement and ownership. */
#include "solver.h"

#include "dist/comm/arguments.h"

#include <stdlib.h>

/* Collective. Lays `options` over the defaults in `taken`, and checks them, on each rank and across ranks. */
static shard_status take_options(const char *caller, shard_comm *comm, shard_status status, bool has_matrix,
                                 const shard_solver_options *options, shard_solver_options *taken) {
    *taken = shard_solver_defaults();
    if (status == SHARD_OK) status = shard_take_options(caller, options, taken);
    if (status == SHARD_OK) status = shard_check_solver_options(caller, taken);
    if (status == SHARD_OK && !has_matrix && taken->precond > SHARD_PRECOND_NONE)
        status = SHARD_BAD_ARGUMENT(caller, "options", SHARD_ERR_ARGUMENT,
                                    "asks for a preconditioner that needs the entries of a matrix");
    const double digest = shard_solver_options_digest(taken);
    double highest[] = {digest, -digest};
    SHARD_CHECK(shard_allreduce(comm, status, highest, 2, MPI_DOUBLE, MPI_MAX));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options, highest[0] == -highest[1], "differs between ranks");
    return SHARD_OK;
}

static shard_status create(const char *caller, shard_layout *layout, shard_status status, shard_type type,
                           shard_dist_matrix *a, const shard_solver_options *options, shard_solver **out) {
    if (status == SHARD_OK) status = shard_check_present(caller, "out", (const void *)out);
    shard_solver_options taken;
    SHARD_CHECK(take_options(caller, layout->comm, status, a != NULL, options, &taken));
    shard_solver *solver = NULL;
    status = SHARD_HOST_ALLOC(solver, 1);
    if (status == SHARD_OK) status = shard_system_open(layout, type, &solver->system);
    status = shard_agree(layout->comm, status);
    if (status != SHARD_OK || !out) {
        shard_solver_destroy(solver);
        return status;
    }
    solver->options = taken;
    if (a) solver->system.matrix = shard_dist_matrix_retain(a);
    *out = solver;
    return SHARD_OK;
}

shard_status shard_solver_create(shard_dist_matrix *a, const shard_solver_options *options, shard_solver **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, options=%p", (void *)a, (const void *)options);
    SHARD_REQUIRE_SIZE(a, a->rows->global == a->columns->global, "must be square, got %lld x %lld",
                       (long long)a->rows->global, (long long)a->columns->global);
    SHARD_REQUIRE_SIZE(a, shard_layout_equal(a->rows, a->columns), "must have its rows and columns split alike");
    return create(__func__, a->rows, SHARD_OK, a->type, a, options, out);
}

shard_status shard_solver_create_matrix_free(shard_layout *layout, shard_type type, shard_operator a,
                                             const shard_solver_options *options, shard_solver **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "layout=%p, type=%s, options=%p", (void *)layout, shard_type_name(type),
                (const void *)options);
    shard_status status = SHARD_OK;
    if (!a.apply) status = SHARD_BAD_ARGUMENT(__func__, "a", SHARD_ERR_ARGUMENT, "has no function to apply");
    if (!shard_is_value_type(type))
        status = SHARD_BAD_ARGUMENT(__func__, "type", SHARD_ERR_UNSUPPORTED, "must be f32, f64, c32 or c64, got %s",
                                    shard_type_name(type));
    SHARD_CHECK(shard_agree_equal(layout->comm, status, "the value type", type));
    SHARD_CHECK(create(__func__, layout, SHARD_OK, type, NULL, options, out));
    if (out) (*out)->system.callback = a;
    return SHARD_OK;
}

shard_status shard_solver_set_options(shard_solver *solver, const shard_solver_options *options) {
    SHARD_REQUIRE_POINTER(solver);
    shard_system *system = &solver->system;
    SHARD_TRACE(system->comm->context, "solver=%p, options=%p", (void *)solver, (const void *)options);
    shard_solver_options taken;
    SHARD_CHECK(take_options(__func__, system->comm, SHARD_OK, system->matrix != NULL, options, &taken));
    const shard_solver_options old = solver->options;
    solver->options = taken;
    solver->ready = false;
    if (old.method != taken.method || old.precond != taken.precond || old.direct != taken.direct ||
        !old.user_precond.apply != !taken.user_precond.apply) {
        solver->planned = 0;
        solver->rung = 0;
        solver->reuse = (shard_reuse){0};
    }
    if (old.restart != taken.restart) {
        shard_arnoldi_destroy(solver->arnoldi);
        solver->arnoldi = NULL;
    }
    const bool retuned = old.overlap != taken.overlap || old.fill != taken.fill || old.drop != taken.drop ||
                         old.matching_limit != taken.matching_limit || old.block_rows != taken.block_rows ||
                         old.serial_direct_limit != taken.serial_direct_limit;
    const shard_precond_kind *built = solver->built.precond;
    const bool other_levels = old.smoother != taken.smoother || old.aggregation != taken.aggregation ||
                              old.sweeps != taken.sweeps || old.strength != taken.strength ||
                              old.level_rows != taken.level_rows || old.single_levels != taken.single_levels;
    if (built && (built->make == shard_make_callback || (built->exacting && retuned) ||
                  (shard_solver_has_multigrid(solver) && other_levels)))
        solver->built.precond = NULL;
    return SHARD_OK;
}

shard_status shard_solver_setup(shard_solver *solver) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_TRACE(solver->system.comm->context, "solver=%p", (void *)solver);
    return shard_solver_prepare(solver);
}

shard_status shard_solver_solve(shard_solver *solver, shard_dense b, shard_dense x, shard_solver_result *result) {
    SHARD_REQUIRE_POINTER(solver);
    const shard_system *system = &solver->system;
    const shard_context *context = system->comm->context;
    SHARD_TRACE(context, "solver=%p, b=%p, x=%p", (void *)solver, b.values, x.values);
    shard_status status = shard_check_vector(__func__, "b", context, &b, system->type, system->layout->count);
    if (status == SHARD_OK)
        status = shard_check_vector(__func__, "x", context, &x, system->type, system->layout->count);
    if (status == SHARD_OK) status = shard_check_present(__func__, "result", result);
    SHARD_CHECK(shard_agree(system->comm, status));
    return shard_solver_run(solver, b.values, x.values, result);
}

shard_status shard_solver_describe_multigrid(const shard_solver *solver, shard_multigrid_info *info) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_REQUIRE_POINTER(info);
    *info = (shard_multigrid_info){0};
    if (shard_solver_has_multigrid(solver)) shard_describe_amg(solver->system.precond, info);
    return SHARD_OK;
}

void shard_solver_destroy(shard_solver *solver) {
    if (!solver) return;
    shard_arnoldi_destroy(solver->arnoldi);
    shard_vectors_free(&solver->near_null);
    shard_vectors_free(&solver->work);
    shard_vectors_free(&solver->vectors);
    shard_system_close(&solver->system);
    free(solver);
}
