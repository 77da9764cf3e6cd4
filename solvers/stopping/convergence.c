#include "convergence.h"

#include "batch.h"

double shard_solver_rtol(const shard_basic_solver *solver) {
    const double rtol = solver->options.rtol;
    return rtol == SHARD_DEFAULT_RTOL ? shard_default_rtol(solver->system.type) : rtol;
}

static shard_goal residual_goal(const shard_iterates *iterates) {
    const shard_solver_options *options = &iterates->solver->options;
    const double rtol = shard_solver_rtol(iterates->solver);
    return (shard_goal){.residual = rtol,
                        .scaled = rtol,
                        .enough = options->atol > 0 ? options->atol * iterates->b_factor / iterates->b_norm : 0,
                        .literal = options->rtol != SHARD_DEFAULT_RTOL};
}

static bool is_enough(const shard_solve *solve, const shard_goal *goal) {
    return goal->enough > 0 && solve->run.iterates.best.residual <= goal->enough;
}

/* An iterate that meets a goal is the best, whatever its residuals. */
static shard_verdict advance(shard_solve *solve, const shard_goal *goal) {
    shard_iterates *iterates = &solve->run.iterates;
    const shard_verdict verdict = shard_run_towards(&solve->run, goal);
    if (shard_succeeded(verdict) || (verdict == SHARD_AT_LIMIT && !iterates->best.x))
        iterates->best = iterates->current;
    return verdict;
}

/* Whether M^-1 r shows the error to be small enough. A few more digits are cheaper than a probe, so it goes on for
 * those, and may leave a failure in `verdict`. */
static bool check_by_precond(shard_solve *solve, shard_goal goal, double tolerance, shard_verdict *verdict) {
    const double most_shortfall = shard_has_fields(solve->run.iterates.solver) ? 1e8 : 1e3;
    for (int round = 0; round < 3 && solve->run.iterates.solver->precond.condition > 0; round++) {
        const shard_rough_error rough = shard_estimate_by_precond(solve);
        if (rough.doubt <= tolerance) {
            solve->error = rough.error;
            return true;
        }
        if (!(rough.doubt <= most_shortfall * tolerance) || *verdict == SHARD_ROUNDED) break;
        goal.scaled = 0.5 * solve->run.iterates.current.scaled * tolerance / rough.doubt;
        *verdict = advance(solve, &goal);
        if (!shard_succeeded(*verdict) || is_enough(solve, &goal)) return true;
    }
    return false;
}

/* Takes a correction unless it spoils the residual. */
static bool correct(shard_solve *solve, const shard_iterate *correction, double allowed_residual) {
    shard_iterates *iterates = &solve->run.iterates;
    const bool kept =
        shard_iterates_advance(iterates, correction->x, 1) && iterates->current.residual <= allowed_residual;
    if (kept) iterates->best = iterates->current;
    else shard_iterates_rewind(iterates);
    return kept;
}

/* Iterative refinement, for an x whose residual is all rounding, and so too large for the bound to pass it. Each
 * correction measures the error. When they stop shrinking, they are as large as the data leave x uncertain. */
static shard_verdict refine(shard_solve *solve, const shard_goal *goal, double tolerance) {
    shard_iterates *iterates = &solve->run.iterates;
    const shard_basic_solver *solver = iterates->solver;
    for (double previous = INFINITY;;) {
        const double bound = shard_estimate_by_probe(iterates);
        const double factor = solver->known.samples ? 0 : 0.1 * tolerance / bound;
        shard_iterate correction = {0};
        const shard_verdict verdict = shard_find_correction(solve, factor, &correction);
        if (verdict != SHARD_MET || solver->known.singular) return verdict == SHARD_MET ? SHARD_UNDETERMINED : verdict;
        const double unseen = isfinite(bound) ? fmin(bound * correction.scaled, 0.1 * tolerance) : 0;
        solve->error = correction.x ? correction.length / iterates->current.length + unseen : bound;
        if (solve->error <= tolerance) return SHARD_MET;
        const double residual = iterates->current.residual;
        const double allowed = residual <= goal->residual ? goal->residual : 10 * residual;
        if (!correction.x || !(correction.length < 0.5 * previous) || !correct(solve, &correction, allowed))
            return SHARD_UNDETERMINED;
        previous = correction.length;
        solve->error = NAN;
    }
}

/* Lowers the residual until the probe passes the error, or until it is all rounding. */
static shard_verdict check_by_probe(shard_solve *solve, shard_goal goal, double tolerance) {
    const shard_iterates *iterates = &solve->run.iterates;
    shard_verdict verdict = SHARD_MET;
    for (; shard_succeeded(verdict); verdict = advance(solve, &goal)) {
        const double error = shard_estimate_by_probe(iterates);
        if (error <= tolerance || is_enough(solve, &goal)) {
            solve->error = error;
            return SHARD_MET;
        }
        if (verdict == SHARD_ROUNDED || iterates->current.scaled == 0) return refine(solve, &goal, tolerance);
        goal.scaled = iterates->current.scaled * fmin(0.5 * tolerance / error, 0.5);
    }
    return verdict;
}

/* For a singular matrix. Near the end a method may run off along the null space, and what it had by then stands. It
 * can wander there for long, so the last two digits get no more steps than all those before. */
static shard_verdict reach_rounding(shard_solve *solve, shard_goal goal) {
    const double near = 100;
    goal.scaled = near * shard_iterates_rounding(&solve->run.iterates).scaled;
    const shard_verdict verdict = advance(solve, &goal);
    if (!shard_succeeded(verdict)) return verdict;
    const int64_t limit = solve->run.step_limit, steps = solve->run.steps;
    const int64_t more = steps > SHARD_CHECK_PERIOD ? steps : SHARD_CHECK_PERIOD;
    if (more < limit - steps) solve->run.step_limit = steps + more;
    goal.scaled = 0;
    advance(solve, &goal);
    solve->run.step_limit = limit;
    return SHARD_UNDETERMINED;
}

static shard_verdict check_error(shard_solve *solve, shard_goal goal, double tolerance, shard_verdict verdict) {
    shard_iterates *iterates = &solve->run.iterates;
    shard_basic_solver *solver = iterates->solver;
    const shard_knowledge *known = &solver->known;
    shard_notice_new_operator(solver);
    const bool trusts = shard_trusts_precond(solver); /* a probe sees only all of x, so fields are checked either way */
    if (!known->singular && (trusts || shard_has_fields(solver)) &&
        check_by_precond(solve, goal, tolerance, &verdict)) {
        if (trusts || !shard_succeeded(verdict)) return shard_succeeded(verdict) ? SHARD_MET : verdict;
    }
    if (!known->singular && known->probe_length == 0) {
        const double bound = shard_bound_error(iterates, shard_bound_by_dominance(solver));
        if (bound <= tolerance) {
            solve->error = bound;
            return SHARD_MET;
        }
        verdict = shard_probe(solve);
        if (verdict != SHARD_MET) return verdict;
        shard_iterates_rewind(iterates);
    }
    return known->singular ? reach_rounding(solve, goal) : check_by_probe(solve, goal, tolerance);
}

/* The check of the error does the work of the scaled residual, and asks for no more steps than the error needs. So a
 * preconditioner that was named goes on for that residual only if some rows have swamped the rest. */
static shard_verdict meet_residuals(shard_solve *solve, shard_goal *goal) {
    const shard_basic_solver *solver = solve->run.iterates.solver;
    if (!solver->options.check_error || solver->precond.chosen || (solver->precond.traits & SHARD_NEAR_INVERSE))
        return advance(solve, goal);
    goal->scaled = INFINITY;
    const shard_verdict verdict = advance(solve, goal);
    if (verdict > SHARD_AT_LIMIT || solve->run.iterates.current.scaled <= sqrt(goal->residual)) return verdict;
    goal->scaled = goal->residual;
    return advance(solve, goal);
}

/* A residual that is all rounding comes of a smooth solution, or of an x that has run off along a null vector because
 * there is none. The second has no energy. */
static bool b_fits(shard_iterates *iterates) {
    const double least_energy = 1e3;
    const shard_basic_solver *solver = iterates->solver;
    if (iterates->best.residual <= iterates->rtol) return true;
    if (solver->options.rtol != SHARD_DEFAULT_RTOL || !solver->system.hermitian || !iterates->best.x) return false;
    shard_iterates_rewind(iterates);
    return shard_iterates_energy(iterates) >= least_energy;
}

/* Where the matrix is singular to working precision, rounding excuses any residual, and a correction can be short only
 * because x has run so far. Large grids come near that bound in single precision. */
static bool has_run_off(shard_solve *solve) {
    shard_iterates *iterates = &solve->run.iterates;
    const shard_basic_solver *solver = iterates->solver;
    const shard_type type = solver->system.type;
    const shard_goal goal = residual_goal(iterates);
    return solver->known.condition * shard_epsilon(type) >= (shard_is_single(type) ? 2 : 0.005) &&
           iterates->best.residual > shard_default_rtol(type) && !shard_runs_fixed_steps(solver) &&
           !is_enough(solve, &goal) && !b_fits(iterates);
}

static shard_verdict converge(shard_solve *solve) {
    shard_iterates *iterates = &solve->run.iterates;
    const shard_basic_solver *solver = iterates->solver;
    solve->is_checking = false;
    solve->error = iterates->b_norm == 0 ? 0 : NAN;
    if (iterates->b_norm == 0) return SHARD_MET;
    shard_goal goal = residual_goal(iterates);
    const shard_verdict verdict = meet_residuals(solve, &goal);
    const double residual = iterates->best.residual;
    if (is_enough(solve, &goal) || shard_runs_fixed_steps(solver) || verdict > SHARD_AT_LIMIT) return verdict;
    if (!solver->options.check_error) {
        /* An x that has run off along a null vector has a residual that is all rounding too. */
        const bool is_wild = residual > goal.residual && (solver->known.singular || residual > 0.5);
        return is_wild ? SHARD_UNDETERMINED : verdict == SHARD_ROUNDED ? SHARD_MET : verdict;
    }
    solve->is_checking = true;
    double tolerance = sqrt(goal.residual);
    if (verdict == SHARD_AT_LIMIT) { /* all that is left to learn is whether a stronger rung could give a better x */
        tolerance = fmax(tolerance, sqrt(shard_default_rtol(solver->system.type)));
        goal.residual = goal.scaled = INFINITY;
        shard_iterates_rewind(iterates);
    }
    const shard_verdict checked = check_error(solve, goal, tolerance, verdict);
    return checked == SHARD_MET && verdict == SHARD_AT_LIMIT ? SHARD_AT_LIMIT : checked;
}

void shard_converge_in_batch(shard_solve *solve) {
    shard_iterates *iterates = &solve->run.iterates;
    shard_krylov planned = {0};
    solve->run.plan = &planned;
    if (iterates->b_norm > 0 && isfinite(iterates->best.residual)) {
        shard_goal goal = residual_goal(iterates);
        meet_residuals(solve, &goal);
    }
    solve->run.plan = NULL;
    shard_batch_add(iterates->solver, planned.method ? &planned : NULL);
}

shard_verdict shard_converge(shard_solve *solve) {
    shard_verdict verdict = converge(solve);
    if (verdict <= SHARD_UNDETERMINED && has_run_off(solve)) verdict = SHARD_UNDETERMINED, solve->error = NAN;
    solve->fits = verdict == SHARD_UNDETERMINED && b_fits(&solve->run.iterates);
    return verdict;
}
