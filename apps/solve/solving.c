/* Solving for each right-hand side. */
#include "job.h"

#include <math.h>

static shard_status make_vectors(job *run) {
    run->exact_known = !run->options.rhs_file && !run->options.rhs_ones;
    block *given = run->exact_known ? &run->x : &run->b;
    charge(run, PHASE_SETUP);
    CHECK(load_vectors(run, run->matrix.row_layout, given));
    CHECK(move_forward(run, given));
    CHECK(block_create_moved(run, given->part.cols, run->exact_known ? &run->b : &run->x));
    if (!run->exact_known) return SHARD_OK;
    return shard_redistribution_join(run->plan, work_matrix(run) ? multiply(run, &run->x, &run->b) : SHARD_OK, NULL);
}

static shard_status load_guess_and_null_space(job *run) {
    if (run->guess_input) {
        block_free(&run->x);
        CHECK(read_vectors(run, run->guess_input, &run->x));
        CHECK(move_forward(run, &run->x));
    }
    if (!run->null_space_input) return SHARD_OK;
    CHECK(read_vectors(run, run->null_space_input, &run->null_space));
    return move_forward(run, &run->null_space);
}

static shard_status give_null_space(job *run, shard_solver *solver) {
    const shard_dense *vectors = run->null_space_input ? &run->null_space.part : NULL;
    const shard_status status = shard_solver_set_null_space(solver, run->options.constant_is_null, vectors);
    block_free(&run->null_space);
    return blame_file(run->options.null_space, status);
}

/* After a solve for this column has said that something is not finite, and has left x as it was. */
static shard_status find_what_is_not_finite(job *run, int64_t column) {
    double in_b = 0, in_guess = 0;
    CHECK(shard_dist_matrix_properties(work_matrix(run), &run->properties));
    CHECK(shard_dist_norm(run->b.layout, SHARD_NORM_MAX, block_column(run, &run->b, column), &in_b));
    if (run->guess_input)
        CHECK(shard_dist_norm(run->x.layout, SHARD_NORM_MAX, block_column(run, &run->x, column), &in_guess));
    if (!run->properties.finite) run->not_finite = "the matrix holds an infinity or a NaN";
    else if (!isfinite(in_b) && run->exact_known) run->not_finite = "the matrix is so large that b = A x* overflows";
    else if (!isfinite(in_b)) run->not_finite = "the right-hand side holds an infinity or a NaN";
    else if (!isfinite(in_guess)) run->not_finite = "the initial guess holds an infinity or a NaN";
    else if (run->result.iterations == 0) run->not_finite = "the initial guess is so large that its residual overflows";
    else run->not_finite = "the solution is too large for double precision";
    return SHARD_OK;
}

static double worse(double a, double b) { return isnan(a) || a > b ? a : b; }

static void add_result(shard_solver_result *all, const shard_solver_result *one) {
    if (all->reason == SHARD_STOP_CONVERGED || one->reason == SHARD_STOP_NONFINITE) {
        all->reason = one->reason;
        all->method = one->method;
        all->precond = one->precond;
    }
    all->iterations += one->iterations;
    all->residual = worse(all->residual, one->residual);
    all->scaled_residual = worse(all->scaled_residual, one->scaled_residual);
    all->condition = worse(all->condition, one->condition);
    all->estimated_error = worse(all->estimated_error, one->estimated_error);
    all->excess = worse(all->excess, one->excess);
    all->check_iterations += one->check_iterations;
    all->one_of_many |= one->one_of_many;
    all->ill_conditioned |= one->ill_conditioned;
    all->solve_seconds += one->solve_seconds;
}

/* Only for ranks that work. */
static shard_status solve_columns(job *run) {
    shard_solver *solver = NULL;
    shard_status status = shard_solver_create(work_matrix(run), &run->options.solver, &solver);
    if (status == SHARD_OK) status = give_near_null(run, solver);
    if (status == SHARD_OK) status = give_null_space(run, solver);
    for (int64_t j = 0; status == SHARD_OK && j < run->b.part.cols && run->result.reason != SHARD_STOP_NONFINITE; j++) {
        shard_solver_result result;
        status = shard_solver_solve(solver, block_column(run, &run->b, j), block_column(run, &run->x, j), &result);
        if (status == SHARD_OK) add_result(&run->result, &result);
        if (status == SHARD_OK && result.reason == SHARD_STOP_NONFINITE) status = find_what_is_not_finite(run, j);
    }
    if (status == SHARD_OK) status = shard_solver_describe_multigrid(solver, &run->levels);
    shard_solver_destroy(solver);
    return status;
}

static shard_status solve_or_sit_out(job *run) {
    shard_status status = work_matrix(run) ? solve_columns(run) : SHARD_OK;
    status = shard_redistribution_join(run->plan, status, &run->result);
    if (status == SHARD_OK) share_levels(run);
    charge(run, PHASE_SETUP); /* all of it, but for the iterations */
    run->seconds[PHASE_SETUP] -= run->result.solve_seconds;
    run->seconds[PHASE_SOLVE] += run->result.solve_seconds;
    return status;
}

shard_status solve_system(job *run) {
    CHECK(load_near_null(run));
    CHECK(move_matrix(run));
    if (run->near_null_count) CHECK(move_forward(run, &run->near_null));
    show_progress("setting up");
    CHECK(make_vectors(run));
    CHECK(load_guess_and_null_space(run));
    const shard_status status = solve_or_sit_out(run);
    if (status == SHARD_ERR_SINGULAR) { /* the preconditioner that was asked for cannot be built */
        run->result.residual = run->result.scaled_residual = run->result.estimated_error = NAN;
        end_unsolved(run, shard_stop_reason_name(SHARD_STOP_BREAKDOWN), EXIT_NOT_CONVERGED, shard_last_error());
        return SHARD_OK;
    }
    CHECK(status);
    const shard_stop_reason reason = run->result.reason;
    run->status = shard_stop_reason_name(reason);
    if (reason == SHARD_STOP_NONFINITE) {
        end_unsolved(run, run->status, EXIT_BAD_INPUT, NULL);
        return SHARD_OK;
    }
    CHECK(move_back(run, &run->x));
    if (run->exact_known) CHECK(distance_from_exact(run, &run->x, &run->error));
    report_result(run);
    if (reason != SHARD_STOP_CONVERGED) end_unsolved(run, run->status, EXIT_NOT_CONVERGED, NULL);
    run->clock = MPI_Wtime();
    return write_result(run, reason == SHARD_STOP_CONVERGED);
}
