/* A call to solve: for each right-hand side in turn, wherever the vectors live. */
#include "auto.h"

#include "dist/comm/arguments.h"

shard_status shard_solver_setup(shard_solver *solver) {
    SHARD_REQUIRE_POINTER(solver);
    SHARD_TRACE(solver->rows->comm->context, "solver=%p", (void *)solver);
    return solver->moved ? shard_moved_prepare(solver) : shard_solver_prepare(solver);
}

static double worse(double a, double b) { return isnan(a) || a > b ? a : b; }

static void add_result(shard_solver_result *all, const shard_solver_result *one) {
    if (all->reason == SHARD_STOP_CONVERGED || one->reason == SHARD_STOP_NONFINITE) {
        all->reason = one->reason;
        all->nonfinite = one->nonfinite;
        all->method = one->method;
        all->precond = one->precond;
    }
    all->iterations += one->iterations;
    all->check_iterations += one->check_iterations;
    all->setup_seconds += one->setup_seconds;
    all->solve_seconds += one->solve_seconds;
    all->residual = worse(all->residual, one->residual);
    all->scaled_residual = worse(all->scaled_residual, one->scaled_residual);
    all->condition = worse(all->condition, one->condition);
    all->estimated_error = worse(all->estimated_error, one->estimated_error);
    all->excess = worse(all->excess, one->excess);
    all->one_of_many |= one->one_of_many;
    all->ill_conditioned |= one->ill_conditioned;
}

static shard_status check_vectors(const char *caller, const shard_solver *solver, const shard_dense *b,
                                  const shard_dense *x) {
    const shard_context *context = solver->rows->comm->context;
    SHARD_CHECK(shard_check_stageable(caller, "b", context, b, solver->type, solver->rows->count));
    SHARD_CHECK(shard_check_stageable(caller, "x", context, x, solver->type, solver->rows->count));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, b, b->cols > 0, "has no vectors");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, x, x->cols == b->cols, "has %lld vectors, and b has %lld",
                     (long long)x->cols, (long long)b->cols);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, x,
                     b->cols == 1 || (x->values == b->values && x->ld == b->ld) || !shard_vectors_overlap(b, x),
                     "overlaps b, and is not b itself");
    return SHARD_OK;
}

static shard_status stage_column(const shard_solver *solver, shard_dense all, int64_t j, bool upload,
                                 shard_staged *out) {
    void *values = all.values ? shard_address_of(all.values, j * all.ld, shard_type_size(all.type)) : NULL;
    const shard_dense column = shard_dense_at(shard_dense_vector(all.type, all.rows, values), all.location);
    return shard_stage(solver->rows->comm->device, &column, upload, out);
}

/* Collective. One message agrees, and shows whether the counts vary: n times their squares is their sum squared. */
static shard_status start_column(shard_solver *solver, shard_status status, shard_dense b, shard_dense x, int64_t j) {
    shard_comm *comm = solver->rows->comm;
    if (status == SHARD_OK) status = stage_column(solver, b, j, true, &solver->b);
    if (status == SHARD_OK) status = stage_column(solver, x, j, solver->basic.options.initial_guess, &solver->x);
    shard_scalar sums = {(double)b.cols, (double)b.cols * (double)b.cols};
    SHARD_CHECK(shard_first_failure(shard_sum_on_host(comm, status, &sums), status));
    if (comm->size * sums.im == sums.re * sums.re) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "the number of right-hand sides must be the same on all ranks");
}

/* Collective. Does the first inner solves of the columns from `first` on, unless a batch has done that of the first. */
static shard_status work_ahead(shard_solver *solver, shard_dense b, shard_dense x, int64_t first) {
    int count = 0;
    SHARD_CHECK((solver->moved ? shard_moved_open_batch : shard_solver_open_batch)(solver, b.cols - first, &count));
    for (int64_t j = first; j < first + count; j++) {
        if (j > first) SHARD_CHECK(start_column(solver, SHARD_OK, b, x, j));
        SHARD_CHECK(solver->moved
                        ? shard_moved_add_to_batch(solver)
                        : shard_solver_add_to_batch(solver, solver->b.on_backend.values, solver->x.on_backend.values));
    }
    return count > 0 ? start_column(solver, SHARD_OK, b, x, first) : SHARD_OK;
}

static shard_status solve_columns(shard_solver *solver, shard_status status, shard_dense b, shard_dense x,
                                  shard_solver_result *all) {
    shard_solver_result one = {0};
    int64_t j = 0;
    do {
        SHARD_CHECK(start_column(solver, status, b, x, j));
        if (j + 1 < b.cols) SHARD_CHECK(work_ahead(solver, b, x, j));
        SHARD_CHECK(solver->moved ? shard_moved_run(solver, &one)
                                  : shard_solver_run(solver, solver->b.on_backend.values, &solver->x, &one));
        add_result(all, &one);
    } while (++j < b.cols && one.reason != SHARD_STOP_NONFINITE && one.reason != SHARD_STOP_MONITOR);
    return SHARD_OK;
}

shard_status shard_solver_solve_sized(shard_solver *solver, shard_dense b, shard_dense x, shard_solver_result *result,
                                      size_t size) {
    static const char caller[] = "shard_solver_solve";
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, solver, solver != NULL, "is NULL");
    const shard_context *context = solver->rows->comm->context;
    shard_log(context, SHARD_LOG_TRACE, "%s(solver=%p, b=%p, x=%p)", caller, (void *)solver, b.values, x.values);
    shard_status status = check_vectors(caller, solver, &b, &x);
    if (status == SHARD_OK) status = shard_check_present(caller, "result", result);
    shard_solver_result all = {0};
    status = solve_columns(solver, status, b, x, &all);
    const shard_solver *worker = solver->moved ? shard_moved_worker(solver->moved) : solver;
    if (worker) shard_batch_forget(worker->basic.batch);
    if (status == SHARD_OK) shard_give(result, size, &all, sizeof all);
    return status;
}
