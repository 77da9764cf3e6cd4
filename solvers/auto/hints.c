/* What the caller gives one solver, in place of what its matrix would give. */
#include "auto.h"
#include "options.h"

#include "dist/comm/arguments.h"

void shard_notice_null_space(shard_solver *solver, bool has_other_size) {
    solver->must_rebuild |= has_other_size && shard_solver_has_multigrid(solver);
    solver->examined = 0; /* the floating parts and the norm of the inverse depend on it */
    solver->ready = false;
    if (solver->moved) shard_moved_notice(solver->moved, NULL, true);
}

void shard_notice_near_null(shard_solver *solver) {
    solver->must_rebuild |= shard_solver_has_multigrid(solver);
    shard_solver_replan(solver);
    if (solver->moved) shard_moved_notice(solver->moved, NULL, true);
}

shard_status shard_solver_set_null_space(shard_solver *solver, bool constant, const shard_dense *vectors) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_TRACE(solver->rows->comm->context, "solver=%p, constant=%d, vectors=%p", (void *)solver, constant,
                (const void *)vectors);
    const int before = solver->null_space.count;
    SHARD_CHECK(shard_take_basis(__func__, solver->rows, solver->type, constant, vectors, SHARD_MAX_NULL_VECTORS,
                                 &solver->null_space));
    shard_notice_null_space(solver, solver->null_space.count != before);
    return SHARD_OK;
}

shard_status shard_solver_set_near_null_space(shard_solver *solver, int block_size, const shard_dense *vectors) {
    SHARD_REQUIRE_POINTER(solver);
    shard_layout *rows = solver->rows;
    SHARD_TRACE(rows->comm->context, "solver=%p, block_size=%d, vectors=%p", (void *)solver, block_size,
                (const void *)vectors);
    SHARD_CHECK(shard_agree_equal(rows->comm, shard_check_block_size(__func__, rows->global, block_size),
                                  "the block size", block_size));
    SHARD_CHECK(
        shard_take_basis(__func__, rows, solver->type, false, vectors, SHARD_MAX_NEAR_NULL, &solver->near_null));
    solver->block_size = block_size;
    shard_notice_near_null(solver);
    return SHARD_OK;
}

/* Collective. `op` stands for what is given, and may be NULL. */
static shard_status check_given(const char *caller, const char *name, const shard_solver *solver,
                                const shard_linop *op) {
    const shard_linop like = {.rows = solver->rows, .type = solver->type};
    shard_status status = op ? shard_check_alike(caller, name, op, &like) : SHARD_OK;
    if (op && shard_asks_to_move(&solver->basic.options))
        status = SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED,
                                    "cannot follow a system that 'partition' or 'one-rank-per-gpu' may move");
    return shard_agree_equal(solver->rows->comm, status, "whether it is NULL", op == NULL);
}

shard_status shard_solver_set_preconditioner(shard_solver *solver, shard_linop *precond) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_TRACE(solver->rows->comm->context, "solver=%p, precond=%p", (void *)solver, (void *)precond);
    SHARD_CHECK(check_given(__func__, "precond", solver, precond));
    shard_linop_retain(precond);
    shard_linop_destroy(solver->given_precond);
    solver->given_precond = precond;
    shard_solver_replan(solver);
    return SHARD_OK;
}

shard_status shard_solver_set_preconditioner_matrix(shard_solver *solver, shard_dist_matrix *matrix) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_TRACE(solver->rows->comm->context, "solver=%p, matrix=%p", (void *)solver, (void *)matrix);
    SHARD_CHECK(check_given(__func__, "matrix", solver,
                            matrix ? &(shard_linop){matrix->rows, matrix->columns, .type = matrix->type} : NULL));
    if (matrix) shard_dist_matrix_retain(matrix);
    shard_dist_matrix_destroy(solver->precond_matrix);
    solver->precond_matrix = matrix;
    shard_solver_replan(solver);
    return SHARD_OK;
}
