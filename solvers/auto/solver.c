/* The life of a solver: its arguments, its options and what it owns. */
#include "auto.h"
#include "options.h"

#include "dist/comm/arguments.h"

#include <stdlib.h>

shard_status shard_solver_make(shard_linop *a, const shard_solver_options *options, shard_solver **out) {
    shard_solver *solver = NULL;
    shard_status status = SHARD_HOST_ALLOC(solver, 1);
    if (status == SHARD_OK) {
        *solver = (shard_solver){.rows = shard_layout_retain(a->rows), .type = a->type, .basic.options = *options};
        status = shard_system_open(a, &solver->basic.system);
    }
    status = shard_agree(a->rows->comm, status);
    if (status == SHARD_OK) *out = solver;
    else shard_solver_destroy(solver);
    return status;
}

/* Collective. `has_entries` says whether there is a matrix to build a preconditioner from. */
static shard_status take_options(const char *caller, shard_comm *comm, shard_status status, bool has_entries,
                                 bool can_move, const shard_solver_options *options, shard_solver_options *taken) {
    SHARD_CHECK(shard_take_solver_options(caller, comm, status, options, taken));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options, has_entries || taken->precond <= SHARD_PRECOND_NONE,
                     "asks for a preconditioner that needs the entries of a matrix");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_UNSUPPORTED, options,
                     !shard_asks_to_move(taken) || (can_move && !taken->user_precond.apply),
                     "asks to move the system, which the caller's operator or preconditioner cannot follow");
    return SHARD_OK;
}

/* It takes `a`, which is NULL if `status` is a failure that the ranks have agreed on. */
static shard_status create(const char *caller, shard_status status, shard_linop *a, const shard_solver_options *options,
                           shard_solver **out) {
    SHARD_CHECK(status);
    shard_solver_options taken;
    shard_solver *solver = NULL;
    status = shard_check_present(caller, "out", (const void *)out);
    if (status == SHARD_OK) status = shard_check_alike(caller, "a", a, a);
    SHARD_TRY(take_options(caller, a->rows->comm, status, a->matrix != NULL, a->matrix != NULL, options, &taken));
    SHARD_TRY(shard_solver_make(a, &taken, &solver));
    SHARD_TRY(shard_solver_place(solver, &taken));
done:
    shard_linop_destroy(a);
    if (status == SHARD_OK && out) *out = solver;
    else shard_solver_destroy(solver);
    return status;
}

shard_status shard_solver_create(shard_dist_matrix *a, const shard_solver_options *options, shard_solver **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, options=%p", (void *)a, (const void *)options);
    SHARD_REQUIRE_SIZE(a, a->rows->global == a->columns->global, "must be square, got %lld x %lld",
                       (long long)a->rows->global, (long long)a->columns->global);
    SHARD_REQUIRE_SIZE(a, shard_layout_equal(a->rows, a->columns), "must have its rows and columns split alike");
    shard_linop *op = NULL;
    const shard_status status = shard_linop_from_matrix(a, SHARD_OP_NONE, &op);
    return create(__func__, status, op, options, out);
}

shard_status shard_solver_create_from_linop(shard_linop *a, const shard_solver_options *options, shard_solver **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->rows->comm->context, "a=%p, options=%p", (void *)a, (const void *)options);
    return create(__func__, SHARD_OK, shard_linop_retain(a), options, out);
}

shard_status shard_solver_create_matrix_free(shard_layout *layout, shard_type type, shard_operator a,
                                             const shard_solver_options *options, shard_solver **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(layout);
    SHARD_TRACE(layout->comm->context, "layout=%p, type=%s, options=%p", (void *)layout, shard_type_name(type),
                (const void *)options);
    shard_linop *op = NULL;
    const shard_status status =
        shard_take_callback(__func__, "a", SHARD_OK, layout, layout, type, a, SHARD_LINEAR | SHARD_COMMUNICATES, &op);
    return create(__func__, status, op, options, out);
}

static void release_set_up(shard_solver *solver) {
    shard_preconditioner_destroy(solver->precond);
    shard_arnoldi_destroy(solver->basic.arnoldi);
    shard_batch_destroy(solver->basic.batch);
    shard_vectors_free(&solver->basic.work);
    shard_vectors_free(&solver->basic.vectors);
    solver->precond = NULL;
    solver->basic.arnoldi = NULL;
    solver->basic.batch = NULL;
}

shard_status shard_solver_set_options(shard_solver *solver, const shard_solver_options *options) {
    SHARD_REQUIRE_POINTER(solver);
    shard_comm *comm = solver->rows->comm;
    SHARD_TRACE(comm->context, "solver=%p, options=%p", (void *)solver, (const void *)options);
    const bool has_matrix = solver->moved || solver->basic.system.matrix;
    const bool can_move = has_matrix && !solver->given_precond && !solver->precond_matrix;
    shard_solver_options taken;
    SHARD_CHECK(
        take_options(__func__, comm, SHARD_OK, has_matrix || solver->precond_matrix, can_move, options, &taken));
    if (shard_staled_by(&solver->basic.options, &taken, "") & SHARD_STALES_PLACEMENT) {
        SHARD_REQUIRE(options, !solver->moved,
                      "cannot change 'partition' or 'one-rank-per-gpu' once the system has moved");
        SHARD_CHECK(shard_solver_place(solver, &taken));
        if (solver->moved) release_set_up(solver);
    }
    shard_solver_take_options(solver, &taken);
    if (solver->moved) shard_moved_notice(solver->moved, &taken, false);
    return SHARD_OK;
}

shard_status shard_solver_get_options(const shard_solver *solver, shard_solver_options *options) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_REQUIRE_POINTER(options);
    SHARD_REQUIRE(options, options->size >= sizeof options->size && options->size <= sizeof *options,
                  "has a wrong size: start from the defaults");
    shard_give_options(options, options->size, &solver->basic.options, sizeof *options);
    return SHARD_OK;
}

shard_status shard_solver_describe_sized(const shard_solver *solver, shard_solver_info *info, size_t size) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_REQUIRE_POINTER(info);
    shard_dist_matrix *a = solver->basic.system.matrix;
    shard_solver_info found = {.matrix = a,
                               .layout = solver->rows,
                               .type = solver->type,
                               .comm = solver->rows->comm,
                               .ranks = solver->rows->comm->size,
                               .partition = SHARD_PARTITION_BLOCKS,
                               .local_ghosts = a ? a->ghost_count : 0};
    if (solver->moved) shard_moved_describe(solver->moved, &found);
    else found.multigrid = shard_solver_has_multigrid(solver) ? &solver->precond->levels : &shard_no_levels;
    shard_give(info, size, &found, sizeof found);
    return SHARD_OK;
}

shard_status shard_solver_describe_multigrid_sized(const shard_solver *solver, shard_multigrid_info *info,
                                                   size_t size) {
    shard_solver_info all;
    SHARD_REQUIRE_POINTER(info);
    SHARD_CHECK(shard_solver_describe(solver, &all));
    shard_give(info, size, all.multigrid, sizeof *all.multigrid);
    return SHARD_OK;
}

void shard_solver_destroy(shard_solver *solver) {
    if (!solver) return;
    shard_moved_destroy(solver->moved);
    release_set_up(solver);
    shard_linop_destroy(solver->callback);
    shard_linop_destroy(solver->given_precond);
    shard_dist_matrix_destroy(solver->precond_matrix);
    shard_dist_matrix_destroy(solver->own_matrix);
    shard_vectors_free(&solver->null_space);
    shard_vectors_free(&solver->near_null);
    shard_staged_free(&solver->b);
    shard_staged_free(&solver->x);
    shard_system_close(&solver->basic.system);
    shard_layout_destroy(solver->rows);
    free(solver);
}
