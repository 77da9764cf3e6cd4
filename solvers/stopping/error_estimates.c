/* Ways to learn the error in x, from the cheapest to the surest. W scales each row's largest entry to 1. */
#include "convergence.h"

/* Noise has a part of about 0.6 along every direction, the weakest too. A solve for it that leaves a residual this
 * small has therefore found that direction, but for a chance of 1 in 70. */
static const double probe_residual = 0.01, noise_deviation = 0.57735;

static double scaled_norm(const shard_iterates *iterates) { return iterates->current.scaled * iterates->scaled_b_norm; }

/* |M^-1 r|, with W r brought near 1 for the sake of levels in single precision. */
static double precondition_residual(const shard_iterates *iterates) {
    shard_basic_solver *solver = iterates->solver;
    void *unit = shard_vector_at(&solver->work, 0);
    const double norm = scaled_norm(iterates);
    shard_pass pass = {0};
    shard_pass_scale(&pass, unit, shard_constant(1 / norm), shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL));
    const void *z = shard_system_precondition(&solver->system, &pass, unit, shard_vector_at(&solver->work, 1));
    return norm * shard_system_norm(&solver->system, &pass, z);
}

/* The largest share of any field of x that M^-1 r is. */
static double compare_fields(const shard_iterates *iterates) {
    shard_system *system = &iterates->solver->system;
    void *z = shard_vector_at(&iterates->solver->work, 1);
    double share = NAN;
    shard_pass pass = {0};
    precondition_residual(iterates);
    shard_system_deflate(system, &pass, z);
    if (!system->failed)
        shard_system_note(system, system->precond->compare(system->precond, z, iterates->current.x, 0, &share));
    return share * scaled_norm(iterates);
}

/* How much larger the scaled residual is with each row weighed as its lightest neighbour. */
static double local_contrast(const shard_iterates *iterates) {
    shard_basic_solver *solver = iterates->solver;
    const shard_row_job job = {.kind = SHARD_ROWS_WEIGH_AS_NEIGHBOURS,
                               .out = shard_vector_at(&solver->work, 0),
                               .weights = solver->system.weights,
                               .x = shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL)};
    shard_pass pass = {0};
    shard_system_run_job(&solver->system, job, NULL);
    return shard_system_norm(&solver->system, &pass, job.out) / scaled_norm(iterates);
}

/* The error is at most |M^-1 r| times the condition number of M^-1 A, which the pace so far suggests. A mode that M
 * misses would not have shown in that pace, and is likelier where the pace is slow. Multigrid also misses the ways in
 * which a stiff piece can move without strain, other than as a constant. Only its light surroundings hold those, so
 * there the residual counts at their scale. */
shard_rough_error shard_estimate_by_precond(shard_solve *solve) {
    const double usual_condition = 5, least_margin = 10; /* a first few steps flatter any preconditioner */
    const shard_iterates *iterates = &solve->run.iterates;
    const shard_iterate *now = &iterates->current;
    shard_basic_solver *solver = iterates->solver;
    if (now->residual == 0) return (shard_rough_error){0, 0};
    const double condition = fmax(solver->precond.condition, usual_condition);
    if (shard_has_fields(solver)) { /* where it is not trusted, a probe follows and settles any doubt */
        const double worst = now->x ? condition * compare_fields(iterates) : INFINITY;
        return (shard_rough_error){worst, shard_trusts_precond(solver) ? fmax(condition, least_margin) * worst : worst};
    }
    const double correction =
        solve->run.preconditioned > 0 ? solve->run.preconditioned : precondition_residual(iterates);
    const double error = condition * correction / now->length, doubt = fmax(condition, least_margin) * error;
    if (solver->known.largest_weight == 0)
        solver->known.largest_weight = shard_system_largest(&solver->system, solver->system.weights);
    const double any_contrast = solver->known.largest_weight * now->residual * iterates->b_norm / scaled_norm(iterates);
    const bool is_plainly_small = doubt * any_contrast <= sqrt(shard_solver_rtol(solver));
    const double unseen = shard_bound_error(iterates, solver->precond.unseen_inverse);
    return (shard_rough_error){error,
                               fmax(unseen, doubt * (is_plainly_small ? any_contrast : local_contrast(iterates)))};
}

void shard_notice_new_operator(shard_basic_solver *solver) {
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
double shard_bound_by_dominance(shard_basic_solver *solver) {
    shard_system *system = &solver->system;
    if (!system->matrix || (system->matrix->properties.found & SHARD_FOUND_ZERO_DIAGONAL)) return INFINITY;
    if (solver->known.dominance_bound > 0) return solver->known.dominance_bound;
    const shard_row_job job = {
        .kind = SHARD_ROWS_DOMINANCE, .out = shard_vector_at(&solver->work, 0), .weights = solver->system.weights};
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

static shard_verdict run_for(shard_solve *solve, shard_run *run, const shard_goal *goal) {
    const shard_verdict verdict = shard_run_towards(run, goal);
    solve->check_steps += run->steps;
    return verdict;
}

/* No method can solve a singular system for noise, so a run that failed to may mean either. It has left an x that is
 * rich in the weakest directions. Solving A x = 0 from there takes away all but a null vector; and if it takes away
 * everything, the rung copes with this matrix after all. Returns whether it came to either end. */
static bool look_for_null_vector(shard_solve *solve, const shard_run *failed) {
    shard_basic_solver *solver = failed->iterates.solver;
    shard_system *system = &solver->system;
    if (system->failed) return false;
    solver->known.singular = solver->method->is_cg && shard_iterates_found_null_vector(&failed->iterates);
    if (solver->known.singular) return true;
    const shard_iterate *left = &failed->iterates.current;
    void *start = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B);
    shard_pass pass = {0};
    if (isnormal(left->length)) shard_pass_scale(&pass, start, shard_constant(1 / left->length), left->x);
    else shard_system_noise(system, NULL, start);
    shard_system_run(system, &pass);

    shard_run run = run_beside(solve, NULL);
    run.iterates.homogeneous = true;
    shard_iterates_start(&run.iterates, true, start);
    /* A x carries rounding that is outside the range, so an inner solve that aimed much further would run off. */
    const double root = sqrt(shard_epsilon(system->type));
    const shard_goal goal = {.residual = INFINITY, .least_length = root, .least_target = root};
    if (!shard_succeeded(run_for(solve, &run, &goal))) return false;
    solver->known.singular = run.iterates.current.length >= root;
    return true;
}

/* Noise, raised by four deviations along the constant vector: most hidden modes are of one sign, and a large one is
 * then hardly ever missed. It is at the scale of each row, unless the probe `samples`. */
static void make_probe(shard_basic_solver *solver, bool samples, void *b) {
    shard_system *system = &solver->system;
    void *bias = shard_vector_at(&solver->work, 0);
    shard_pass pass = {0};
    shard_system_noise(system, NULL, b);
    shard_pass_set(&pass, bias, 4 * noise_deviation / sqrt((double)system->layout->global));
    shard_pass_add(&pass, b, shard_constant(1), bias);
    if (!samples && system->matrix) shard_pass_divide(&pass, b, b, solver->system.weights);
    shard_system_run(system, &pass);
    if (samples && !system->hermitian)
        shard_system_run_job(system, (shard_row_job){.kind = SHARD_ROWS_CLEAR_FIXED, .out = b}, NULL);
}

shard_verdict shard_probe(shard_solve *solve) {
    shard_basic_solver *solver = solve->run.iterates.solver;
    void *b = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B);
    /* Noise at one scale is lost in the rounding of fields that have others. */
    const bool samples =
        !shard_has_fields(solver) && shard_system_is_self_adjoint(&solver->system, SHARD_SCRATCH(solver));
    make_probe(solver, samples, b);
    shard_run run = run_beside(solve, b);
    const shard_iterates *iterates = &run.iterates;
    const shard_iterate *y = &iterates->current;
    shard_iterates_start(&run.iterates, false, NULL);
    const double factor =
        probe_residual * fmin(1, iterates->b_factor / (samples ? iterates->b_norm : iterates->scaled_b_norm));
    const shard_goal goal = {.residual = samples ? factor : INFINITY, .scaled = samples ? INFINITY : factor};
    const shard_verdict verdict = run_for(solve, &run, &goal);
    /* Factors cope with a y that only a poor choice of units makes look like a null vector. */
    const bool ran_off = (samples ? y->residual : y->scaled) > 0.5 && !solver->precond.exact;
    if (!shard_succeeded(verdict) || ran_off) {
        if (!look_for_null_vector(solve, &run)) return shard_succeeded(verdict) ? SHARD_DIVERGED : verdict;
        solver->known.probe_length = INFINITY; /* which leaves the error to refinement */
        return SHARD_MET;
    }

    shard_pass pass = {0};
    void *kept = shard_solver_vector(solver, SHARD_VECTOR_PROBE);
    if (samples && y->x) shard_pass_scale(&pass, kept, shard_constant(1 / y->length), y->x);
    shard_system_run(&solver->system, &pass);
    solver->known.samples = samples && y->x;
    solver->known.probe_length = fmax(y->length / iterates->b_factor, DBL_MIN);
    return SHARD_MET;
}

/* |y^H v|, for the probe's solution y. */
static double along_probe(shard_basic_solver *solver, const void *v) {
    shard_system *system = &solver->system;
    shard_scalar *dot = shard_system_scratch(system), *on_host = system->host_scalars.data;
    shard_pass pass = {0};
    shard_pass_dot(&pass, dot, shard_solver_vector(solver, SHARD_VECTOR_PROBE), v);
    shard_system_run(system, &pass);
    shard_system_sum(system, dot, 1);
    shard_system_read(system, on_host, dot, 1);
    return system->failed ? NAN : hypot(on_host->re, on_host->im) * solver->known.probe_length;
}

/* The probe leaves out the rows that fix their own unknowns. Their error is their scaled residual, and it spreads. */
static double sample_fixed_rows(shard_basic_solver *solver) {
    shard_system *system = &solver->system;
    void *fixed = shard_vector_at(&solver->work, 0), *rest = shard_vector_at(&solver->work, 1);
    shard_pass pass = {0};
    shard_pass_multiply(&pass, fixed, solver->system.weights, shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL));
    shard_pass_copy(&pass, rest, fixed);
    shard_system_run(system, &pass);
    shard_system_run_job(system, (shard_row_job){.kind = SHARD_ROWS_CLEAR_FIXED, .out = rest}, NULL);
    shard_pass_add(&pass, fixed, shard_constant(-1), rest);
    const double own = shard_system_norm(system, &pass, fixed);
    shard_system_multiply(system, fixed, rest, NULL, NULL);
    return hypot(noise_deviation * own, along_probe(solver, rest));
}

/* With A y = g for a self-adjoint A, y^H r is g^H e: the error's length times a normal variate. The margin covers that
 * 59 times in 60, and an error that is ten times too large passes once in 600. */
static double sample_error(const shard_iterates *iterates) {
    const double margin = 50;
    shard_basic_solver *solver = iterates->solver;
    const double fixed = solver->system.hermitian ? 0 : sample_fixed_rows(solver);
    const double sample = hypot(along_probe(solver, shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL)), fixed);
    return margin / noise_deviation * sample / iterates->current.length;
}

/* A residual that comes out as zero has been rounded too. */
double shard_bound_error(const shard_iterates *iterates, double inverse_norm) {
    const shard_system *system = &iterates->solver->system;
    const double least = system->matrix ? shard_epsilon(system->type) / sqrt((double)system->layout->global) : 0;
    shard_iterate rounded = iterates->current; /* the length of x may be that of one field alone */
    rounded.scaled = fmax(rounded.scaled, shard_epsilon(system->type));
    if (shard_has_fields(iterates->solver)) return inverse_norm * shard_backward_error(iterates, &rounded);
    return inverse_norm * fmax(shard_backward_error(iterates, &iterates->current), least);
}

/* With W A y = g for any other matrix, |y| is about the Frobenius norm of the inverse times the noise's deviation. */
double shard_estimate_by_probe(const shard_iterates *iterates) {
    const double margin = 5;
    const shard_knowledge *known = &iterates->solver->known;
    if (!known->samples)
        return shard_bound_error(iterates, fmax(margin / noise_deviation * known->probe_length, known->condition));
    return iterates->current.residual > 0 ? sample_error(iterates) : shard_bound_error(iterates, known->condition);
}

shard_verdict shard_find_correction(shard_solve *solve, double factor, shard_iterate *correction) {
    shard_basic_solver *solver = solve->run.iterates.solver;
    void *b = shard_solver_vector(solver, SHARD_VECTOR_OTHER_B);
    shard_pass pass = {0};
    shard_pass_copy(&pass, b, shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL));
    shard_system_run(&solver->system, &pass);

    shard_run run = run_beside(solve, b);
    shard_iterates_start(&run.iterates, false, NULL);
    /* Below this, the rounding in r has as much along the weakest direction as what is left of it. */
    const double least = 0.1 * probe_residual / sqrt((double)solver->system.layout->global);
    const shard_verdict verdict =
        run_for(solve, &run, &(shard_goal){.residual = INFINITY, .scaled = fmax(factor, least)});
    if (!shard_succeeded(verdict))
        return look_for_null_vector(solve, &run) && solver->known.singular ? SHARD_MET : verdict;
    *correction = run.iterates.current;
    correction->length /= run.iterates.b_factor;
    if (correction->x) shard_pass_scale(&pass, correction->x, shard_constant(1 / run.iterates.b_factor), correction->x);
    shard_system_run(&solver->system, &pass);
    return SHARD_MET;
}
