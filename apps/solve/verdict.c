/* Saying how a solve went. */
#include "job.h"

#include <inttypes.h>
#include <stdio.h>

static const char *what_is_not_finite(const job *run) {
    switch (run->result.nonfinite) {
    case SHARD_NONFINITE_MATRIX: return "the matrix holds an infinity or a NaN";
    case SHARD_NONFINITE_RHS:
        return run->exact_known ? "the matrix is so large that b = A x* overflows"
                                : "the right-hand side holds an infinity or a NaN";
    case SHARD_NONFINITE_GUESS: return "the initial guess holds an infinity or a NaN";
    case SHARD_NONFINITE_RESIDUAL: return "the initial guess is so large that its residual overflows";
    default: return "the solution is too large for double precision";
    }
}

static const char *explain(const job *run) {
    const shard_solver_result *result = &run->result;
    const bool residual_is_small = result->residual <= run->options.solver.rtol;
    switch (result->reason) {
    case SHARD_STOP_MAX_ITERATIONS:
        return residual_is_small ? "the limit of --max-iterations was reached before x was known to be right"
                                 : "the limit of --max-iterations was reached";
    case SHARD_STOP_STAGNATED:
        return residual_is_small ? "the residual is small, but the error in x could not be shown to be"
                                 : "the residual stopped falling";
    case SHARD_STOP_ACCURACY_LIMIT:
        return run->options.solver.rtol == SHARD_DEFAULT_RTOL
                   ? "the system is too ill-conditioned for double precision to give x to four digits"
                   : "--rtol is below what double precision can reach for this system";
    case SHARD_STOP_SINGULAR:
        return result->excess > SHARD_MAX_EXCESS
                   ? "the matrix is singular, and b does not sum to zero on a part that nothing holds in "
                     "place; x is the least-squares solution"
                   : "the matrix is singular, and no x was found that fits b";
    case SHARD_STOP_NONFINITE: return what_is_not_finite(run);
    default: return "the method broke down";
    }
}

static void warn_of_doubts(const job *run) {
    const shard_solver_result *result = &run->result;
    if (result->reason != SHARD_STOP_CONVERGED) return;
    if (result->one_of_many) warn("the matrix is singular to working precision, so x is one solution of many");
    if (result->excess > 0) warn("%.1e of b lay outside the range of the matrix, and was removed", result->excess);
    if (result->ill_conditioned && !result->one_of_many && isnan(result->estimated_error))
        warn("the condition number is at least %.1e, so a small residual promises little about x", result->condition);
}

static void report_levels(const shard_multigrid_info *found) {
    char nodes[48] = "", vectors[48] = "";
    if (found->count == 0) return;
    if (found->block_size > 1) snprintf(nodes, sizeof nodes, "; nodes of %d rows", found->block_size);
    if (found->near_null)
        snprintf(vectors, sizeof vectors, "; %" PRId64 " near-null vector%s", found->near_null,
                 plural(found->near_null));
    report("levels", "%d in %s, operator complexity %.2f%s%s", found->count, shard_type_name(found->type),
           found->operator_complexity, nodes, vectors);
    if (found->wants_coordinates) report("hint", "if this is a structure, --coordinates would save most iterations");
}

void report_result(const job *run) {
    const shard_solver_result *result = &run->result;
    char sides[64] = "", error[64] = "", steps[64] = "";
    if (run->x.part.cols > 1) snprintf(sides, sizeof sides, ", over %" PRId64 " right-hand sides", run->x.part.cols);
    if (run->exact_known) snprintf(error, sizeof error, "; error in x %.2e", run->error);
    if (result->check_iterations > 0)
        snprintf(steps, sizeof steps, ", from %" PRId64 " more iteration%s", result->check_iterations,
                 plural(result->check_iterations));
    report("method", "%s, preconditioner %s", result->method, result->precond);
    report_levels(&run->levels);
    report("result", "%s after %" PRId64 " iteration%s%s", run->status, result->iterations, plural(result->iterations),
           sides);
    report("residual", "%.2e, row-scaled %.2e%s", result->residual, result->scaled_residual, error);
    if (!isnan(result->estimated_error)) report("estimate", "error in x %.1e%s", result->estimated_error, steps);
    warn_of_doubts(run);
}

void end_unsolved(job *run, const char *status, int exit_status, const char *cause) {
    char message[1200];
    snprintf(message, sizeof message, "not converged (%s): %s", status, cause ? cause : explain(run));
    print_error(message);
    run->status = status;
    run->exit_status = exit_status;
}
