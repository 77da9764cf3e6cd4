/* Solving for each right-hand side, and saying how it went. */
#include "job.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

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
    all->ill_conditioned |= one->ill_conditioned;
    all->solve_seconds += one->solve_seconds;
}

/* Only for ranks that work. */
static shard_status solve_columns(job *run) {
    shard_solver *solver = NULL;
    shard_status status = shard_solver_create(work_matrix(run), &run->options.solver, &solver);
    if (status == SHARD_OK) status = give_near_null(run, solver);
    for (int64_t j = 0; status == SHARD_OK && j < run->b.part.cols && run->result.reason != SHARD_STOP_NONFINITE; j++) {
        shard_solver_result result;
        status = shard_solver_solve(solver, block_column(run, &run->b, j), block_column(run, &run->x, j), &result);
        if (status == SHARD_OK) add_result(&run->result, &result);
    }
    if (status == SHARD_OK && run->result.reason == SHARD_STOP_NONFINITE)
        status = shard_dist_matrix_properties(work_matrix(run), &run->properties);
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

static const char *explain(const job *run) {
    switch (run->result.reason) {
    case SHARD_STOP_MAX_ITERATIONS: return "the limit of --max-iterations was reached";
    case SHARD_STOP_STAGNATED: return "the residual stopped falling";
    case SHARD_STOP_ACCURACY_LIMIT: return "--rtol is below what double precision can reach for this system";
    case SHARD_STOP_SINGULAR: return "the matrix is singular, and no x was found that fits b";
    case SHARD_STOP_NONFINITE:
        return run->properties.finite ? "the right-hand side holds an infinity or a NaN"
                                      : "the matrix holds an infinity or a NaN";
    default: return "the method broke down";
    }
}

static void report_result(const job *run) {
    const shard_solver_result *result = &run->result;
    char sides[64] = "", error[64] = "";
    if (run->b.part.cols > 1) snprintf(sides, sizeof sides, ", over %" PRId64 " right-hand sides", run->b.part.cols);
    if (run->exact_known) snprintf(error, sizeof error, "; error in x %.2e", run->error);
    report("method", "%s, preconditioner %s", result->method, result->precond);
    report_levels(run);
    report("result", "%s after %" PRId64 " iteration%s%s", run->status, result->iterations, plural(result->iterations),
           sides);
    report("residual", "%.2e, row-scaled %.2e%s", result->residual, result->scaled_residual, error);
    if (result->ill_conditioned)
        report("note", "the condition number is at least %.1e, so a small residual promises little about x",
               result->condition);
}

static void end_unsolved(job *run, const char *reason, int exit_status, const char *cause) {
    char message[1200];
    snprintf(message, sizeof message, "not converged (%s): %s", reason, cause);
    print_error(message);
    run->status = reason;
    run->exit_status = exit_status;
}

shard_status solve_system(job *run) {
    CHECK(load_near_null(run));
    CHECK(move_matrix(run));
    if (run->near_null_count) CHECK(move_forward(run, &run->near_null));
    show_progress("setting up");
    CHECK(make_vectors(run));
    const shard_status status = solve_or_sit_out(run);
    if (status == SHARD_ERR_SINGULAR) { /* the preconditioner that was asked for cannot be built */
        run->result.residual = run->result.scaled_residual = NAN;
        end_unsolved(run, shard_stop_reason_name(SHARD_STOP_BREAKDOWN), EXIT_NOT_CONVERGED, shard_last_error());
        return SHARD_OK;
    }
    CHECK(status);
    const shard_stop_reason reason = run->result.reason;
    run->status = shard_stop_reason_name(reason);
    if (reason == SHARD_STOP_NONFINITE) {
        end_unsolved(run, run->status, EXIT_BAD_INPUT, explain(run));
        return SHARD_OK;
    }
    CHECK(move_back(run, &run->x));
    if (run->exact_known) CHECK(distance_from_exact(run, &run->x, &run->error));
    report_result(run);
    if (reason != SHARD_STOP_CONVERGED) end_unsolved(run, run->status, EXIT_NOT_CONVERGED, explain(run));
    run->clock = MPI_Wtime();
    return write_result(run, reason == SHARD_STOP_CONVERGED);
}
