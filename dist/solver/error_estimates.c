/* Ways to learn the error in x, from the cheapest to the surest. W scales each row's largest entry to 1. */
#include "convergence.h"

/* Noise has a part of about 0.6 along every direction, the weakest too. A solve for it that leaves a residual this
 * small has therefore found that direction, but for a chance of 1 in 70. */
static const double probe_residual = 0.01;

/* |M^-1 r|, with r brought near 1 for the sake of levels in single precision. */
static double precondition_residual(const shard_iterates *iterates) {
    shard_solver *solver = iterates->solver;
    void *unit = shard_vector_at(&solver->work, 0);
    const double norm = iterates->current.residual * iterates->b_norm;
    shard_pass pass = {0};
    shard_pass_scale(&pass, unit, shard_constant(1 / norm), shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL));
    const void *z = shard_system_precondition(&solver->system, &pass, unit, shard_vector_at(&solver->work, 1));
    return norm * shard_system_norm(&solver->system, &pass, z);
}

/* How much larger the scaled residual is with each row weighed as its lightest neighbour. */
static double local_contrast(const shard_iterates *iterates) {
    shard_solver *solver = iterates->solver;
    const shard_row_job job = {.kind = SHARD_ROWS_WEIGH_AS_NEIGHBOURS,
                               .out = shard_vector_at(&solver->work, 0),
                               .weights = shard_solver_weights(solver),
                               .x = shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL)};
    shard_pass pass = {0};
    shard_system_run_job(&solver->system, job, NULL);
    return shard_system_norm(&solver->system, &pass, job.out) / (iterates->current.scaled * iterates->scaled_b_norm);
}

/* The error is at most |M^-1 r| times the condition number of M^-1 A, which the pace so far suggests. A mode that M
 * misses would not have shown in that pace, and is likelier where the pace is slow. Multigrid also misses the ways in
 * which a stiff piece can move without strain, other than as a constant. Only its light surroundings hold those, so
 * there the residual counts at their scale. */
shard_rough_error shard_estimate_by_precond(shard_solve *solve) {
    const shard_iterates *iterates = &solve->run.iterates;
    const shard_iterate *now = &iterates->current;
    shard_solver *solver = iterates->solver;
    if (now->residual == 0) return (shard_rough_error){0, 0};
    const double correction =
        solve->run.preconditioned > 0 ? solve->run.preconditioned : precondition_residual(iterates);
    const double error = solver->precond_condition * correction / now->length,
                 doubt = solver->precond_condition * error;
    if (solver->known.largest_weight == 0)
        solver->known.largest_weight = shard_system_largest(&solver->system, shard_solver_weights(solver));
    const double any_contrast =
        solver->known.largest_weight * now->residual * iterates->b_norm / (now->scaled * iterates->scaled_b_norm);
    const bool is_plainly_small = doubt * any_contrast <= sqrt(shard_solver_rtol(solver));
    return (shard_rough_error){error, doubt * (is_plainly_small ? any_contrast : local_contrast(iterates))};
}

void shard_notice_new_operator(shard_solver *solver) {
    if (solver->system.matrix) return;
    void *noise = shard_vector_at(&solver->work, 0), *image = shard_vector_at(&solver->work, 1);
    shard_pass pass = {0};
    shard_system_noise(&solver->system, NULL, noise);
    shard_system_multiply(&solver->system, noise, image, NULL, NULL);
    const double fingerprint = shard_system_norm(&solver->system, &pass, image);
    if (!(fabs(fingerprint - solver->known.fingerprint) <= 4 * shard_epsilon(solver->system.type) * fingerprint))
        solver->known = (shard_knowledge){.fingerprint = fingerprint};
}

/* Varah's bound, which is for the maximum norm. */
double shard_bound_by_dominance(shard_solver *solver) {
    shard_system *system = &solver->system;
    if (!system->matrix || (solver->found & SHARD_FOUND_ZERO_DIAGONAL)) return INFINITY;
    if (solver->known.dominance_bound > 0) return solver->known.dominance_bound;
    const shard_row_job job = {.kind = SHARD_ROWS_DOMINANCE,
                               .out = shard_vector_at(&solver->work, 0),
                               .weights = shard_solver_weights(solver)};
    shard_system_run_job(system, job, NULL);
    const double bound = shard_system_largest(system, job.out);
    if (!system->failed) solver->known.dominance_bound = bound;
    return bound;
}

/* A run for another right-hand side, in the vectors that the caller's leaves free. The rung has just done as much, so
 * it gets as long to show progress, and steps that the caller's limit does not cut short. */
static shard_run run_beside(const shard_solve *solve, const void *b) {
    const shard_run *callers = &solve->run;
    const int64_t ample = 1000 + 10 * callers->steps;
    return (shard_run){.iterates = {.solver = callers->iterates.solver, .b = b, .reserved = callers->iterates.best.x},
                       .step_limit = callers->step_limit > ample ? callers->step_limit : ample,
                       .least_wait = callers->steps};
}

static shard_verdict finish_beside(shard_solve *solve, shard_run *run, shard_goal goal) {
    goal.residual = goal.backward = INFINITY;
    const shard_verdict verdict = shard_run_towards(run, &goal);
    solve->check_steps += run->steps;
    return verdict;
}

/* No method can solve a singular system for noise, and so a `failed` run may mean either. It has left an x that is
 * rich in the weakest directions. Solving A x = 0 from there takes away all but a null vector. */
static shard_verdict excuse_if_singular(shard_solve *solve, const shard_run *failed, shard_verdict failure) {
    shard_solver *solver = failed->iterates.solver;
    shard_system *system = &solver->system;
    if (system->failed) return failure;
    const shard_iterate *left = &failed->iterates.current;
    const bool usable = left->length > 0 && isfinite(1 / left->length);
    void *start = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B);
    shard_pass pass = {0};
    if (usable) shard_pass_scale(&pass, start, shard_constant(1 / left->length), left->x);
    else shard_system_noise(system, NULL, start);
    shard_system_run(system, &pass);

    shard_run run = run_beside(solve, NULL);
    run.iterates.homogeneous = true;
    shard_iterates_start(&run.iterates, true, start);
    /* A x carries rounding that is outside the range, so a cycle that aimed much further would run off. */
    const double root = sqrt(shard_epsilon(system->type));
    const shard_goal goal = {.least_length = root, .least_target = root};
    if (!shard_succeeded(finish_beside(solve, &run, goal)) || run.iterates.current.length < root) return failure;
    solver->known.singular = true;
    return SHARD_MET;
}

/* For W A y = g with noise g, |y| is about the Frobenius norm of the inverse times the noise's deviation. */
shard_verdict shard_probe(shard_solve *solve) {
    shard_solver *solver = solve->run.iterates.solver;
    shard_system *system = &solver->system;
    void *b = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B);
    shard_pass pass = {0};
    shard_system_noise(system, NULL, b);
    if (system->matrix) shard_pass_divide(&pass, b, b, shard_solver_weights(solver));
    shard_system_run(system, &pass);

    shard_run run = run_beside(solve, b);
    const shard_iterates *iterates = &run.iterates;
    shard_iterates_start(&run.iterates, false, NULL);
    const shard_goal goal = {.scaled = probe_residual * fmin(1, iterates->b_factor / iterates->scaled_b_norm)};
    const shard_verdict verdict = finish_beside(solve, &run, goal);
    /* Factors cope with a y that only a poor choice of units makes look like a null vector. */
    const bool ran_off = iterates->current.scaled > 0.5 && !shard_solver_rung(solver)->conclusive;
    if (!shard_succeeded(verdict) || ran_off)
        return excuse_if_singular(solve, &run, shard_succeeded(verdict) ? SHARD_DIVERGED : verdict);
    solver->known.inverse_norm = fmax(sqrt(3) * iterates->current.length / iterates->b_factor, DBL_MIN);
    return SHARD_MET;
}

shard_verdict shard_find_correction(shard_solve *solve, double factor, shard_iterate *correction) {
    shard_solver *solver = solve->run.iterates.solver;
    void *b = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B);
    shard_pass pass = {0};
    shard_pass_copy(&pass, b, shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL));
    shard_system_run(&solver->system, &pass);

    shard_run run = run_beside(solve, b);
    shard_iterates_start(&run.iterates, false, NULL);
    /* Below this, the rounding in r has as much along the weakest direction as what is left of it. */
    const double least = 0.1 * probe_residual / sqrt((double)solver->system.layout->global);
    const shard_verdict verdict = finish_beside(solve, &run, (shard_goal){.scaled = fmax(factor, least)});
    if (!shard_succeeded(verdict)) return excuse_if_singular(solve, &run, verdict);
    *correction = run.iterates.current;
    correction->length /= run.iterates.b_factor;
    if (correction->x) shard_pass_scale(&pass, correction->x, shard_constant(1 / run.iterates.b_factor), correction->x);
    shard_system_run(&solver->system, &pass);
    return SHARD_MET;
}
