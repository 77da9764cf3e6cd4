#include "run.h"

enum { RAPID_PERIOD = 10 };

/* What the cycles towards one goal have learned. */
typedef struct {
    const shard_goal *goal;
    shard_iterate lowest;   /* the lowest residuals so far */
    shard_iterate rounding; /* as last measured; zero until then */
    int fruitless;          /* cycles in a row */
    bool cautious, reached, weighted;
    double deepening; /* by how much further a method must aim, whose estimate is in a norm of its own */
} attempt;

static bool meets(const shard_iterates *iterates, const shard_goal *goal) {
    const shard_iterate *now = &iterates->current;
    return now->residual <= goal->enough || now->length < goal->least_length ||
           (now->residual <= goal->residual && now->scaled <= goal->scaled);
}

/* A long row gathers more rounding than the measure of it shows. That comes out when a cycle reaches its target, and
 * the true residual has not moved. */
static bool is_rounded(const shard_iterates *iterates, const attempt *state, bool literal) {
    const shard_iterate *now = &iterates->current;
    const double slack = state->fruitless > 1 && state->reached ? 1000 : 1;
    /* An x that has run off along a null vector has a residual that is all rounding too. */
    const bool ran_off = now->residual > 1e-3 && now->residual >= fmin(1, 2 * iterates->best.residual);
    if (ran_off && now->residual > state->goal->residual) return false;
    return now->residual <= fmax(state->goal->residual, literal ? 0 : slack * state->rounding.residual) &&
           now->scaled <= fmax(state->goal->scaled, slack * state->rounding.scaled);
}

/* The factor by which a residual has still to fall. The measure of rounding is generous, so this aims below it. */
static double still_needed(double residual, double goal, double rounding) {
    return residual <= fmax(goal, rounding) ? 1 : fmax(goal, rounding / 4) / residual;
}

/* The factor by which a cycle should lower the residual, and the norm to do so in. */
static double choose_target(const shard_run *run, attempt *state) {
    const shard_solver *solver = run->iterates.solver;
    const shard_rung *rung = shard_solver_rung(solver);
    const shard_goal *goal = state->goal;
    const shard_iterate *now = &run->iterates.current;
    const bool may_weigh = rung->method->weighs && solver->system.matrix && isfinite(now->scaled) && now->scaled > 0;
    const bool exacting = rung->precond->exacting && rung->method == &shard_gmres;
    if (shard_runs_fixed_steps(solver)) {
        state->weighted = may_weigh && exacting;
        return shard_is_single(solver->system.type) ? 1e-10 : 1e-60; /* well before underflow */
    }
    const double plain = still_needed(now->residual, goal->residual, goal->literal ? 0 : state->rounding.residual);
    const double scaled = still_needed(now->scaled, goal->scaled, state->rounding.scaled);
    const bool plain_is_done = plain == 1 || now->residual <= state->rounding.residual;
    state->weighted = may_weigh && scaled < 1 && (exacting || plain_is_done || scaled < 0.1 * plain);
    const double needed = fmax(fmin(plain, scaled), goal->enough / now->residual) * state->deepening;
    /* One that follows a false dawn aims further. */
    const double target = state->reached ? fmin(0.5 * needed, 0.25) : needed;
    return fmax(target, fmax(goal->least_target, shard_epsilon(solver->system.type)));
}

static shard_cycle plan_cycle(shard_run *run, attempt *state) {
    shard_solver *solver = run->iterates.solver;
    const shard_rung *rung = shard_solver_rung(solver);
    const shard_iterates *iterates = &run->iterates;
    const shard_solver_options *options = &solver->options;
    const bool was_weighted = state->weighted;
    const double target = choose_target(run, state);
    const bool opaque = options->user_precond.apply || !solver->system.matrix || shard_system_deflates(&solver->system);
    run->cycle_residual = state->weighted ? iterates->current.scaled : iterates->current.residual;
    if (run->marks.residual == INFINITY || state->weighted != was_weighted)
        run->marks = (shard_progress_marks){.residual = run->cycle_residual, .step = run->steps};
    run->marks.energy = 0;
    run->marks.gain = 1;
    return (shard_cycle){.system = &solver->system,
                         .method = rung->method,
                         .work = &solver->work,
                         .arnoldi = solver->arnoldi,
                         .r = shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL),
                         .x = shard_iterates_spare(iterates),
                         .weights = state->weighted ? shard_solver_weights(solver) : NULL,
                         .norm = run->cycle_residual * (state->weighted ? iterates->scaled_b_norm : iterates->b_norm),
                         .target = target,
                         .step_limit = run->step_limit - run->steps,
                         .period = rung->precond->rapid ? RAPID_PERIOD : SHARD_CHECK_PERIOD,
                         .cautious = state->cautious || (rung->precond->exacting && rung->method == &shard_gmres),
                         .need_definite = options->method == SHARD_METHOD_AUTO && !shard_runs_fixed_steps(solver),
                         .every_step = (options->monitor.watch && run->is_callers) || opaque || rung->conclusive,
                         .sums_within = opaque || rung->precond->exacting,
                         .observe = shard_observe,
                         .observer = run};
}

/* CG lowers the error by 2 exp(-2 k / sqrt(c)) in k steps, where c is the condition number of M^-1 A. */
static void note_pace(shard_solver *solver, const shard_cycle *cycle) {
    if (!(cycle->estimate < 0.1)) return;
    const double products = (double)cycle->steps * (cycle->method == &shard_bicgstab ? 2 : 1);
    const double root = 2 * products / log(2 / fmax(cycle->estimate, DBL_MIN));
    solver->precond_condition = fmax(solver->precond_condition, fmax(1, root * root));
}

static double preconditioned_norm(const shard_run *run, const shard_cycle *cycle) {
    const bool wanted = run->is_callers && shard_trusts_precond(run->iterates.solver) && cycle->system->precond->mild;
    if (!wanted || cycle->ending != SHARD_CYCLE_REACHED || !cycle->method->preconditioned_residual) return 0;
    shard_pass pass = {0};
    return shard_system_norm(cycle->system, &pass, cycle->method->preconditioned_residual(cycle)) / cycle->scale;
}

/* Whether a cycle earned another. */
static bool was_fruitful(const shard_run *run, const shard_cycle *cycle, attempt *state) {
    const shard_iterate *now = &run->iterates.current;
    shard_iterate *lowest = &state->lowest;
    const double gain = cycle->ending == SHARD_CYCLE_REACHED ? 0.5 : 0.999;
    const bool gained = (lowest->residual > state->goal->residual && now->residual < gain * lowest->residual) ||
                        (lowest->scaled > state->goal->scaled && now->scaled < gain * lowest->scaled);
    lowest->residual = fmin(lowest->residual, now->residual);
    lowest->scaled = fmin(lowest->scaled, now->scaled);
    if (shard_runs_fixed_steps(run->iterates.solver)) return cycle->steps > 0;
    /* BiCGStab wanders, and may well restart from higher up; shard_is_slow() judges it. */
    return gained || (cycle->method == &shard_bicgstab && cycle->ending == SHARD_CYCLE_RESTART &&
                      cycle->steps >= SHARD_CHECK_PERIOD);
}

/* Runs a cycle and takes its correction. Returns what ends the run, unless the goal is met; or else SHARD_MET. */
static shard_verdict take_cycle(shard_run *run, attempt *state) {
    shard_iterates *iterates = &run->iterates;
    const shard_iterate before = iterates->current;
    shard_cycle cycle = plan_cycle(run, state);
    shard_cycle_run(&cycle);
    run->steps += cycle.steps;
    note_pace(iterates->solver, &cycle);
    const double preconditioned = preconditioned_norm(run, &cycle);
    const bool finite = shard_iterates_advance(iterates, cycle.x, cycle.scale);
    const shard_iterate *now = &iterates->current;
    if (run->is_callers && state->weighted) shard_record_residual(run->steps, now->residual);
    const double achieved = (state->weighted ? now->scaled : now->residual) / run->cycle_residual;
    run->preconditioned = achieved <= 2 * cycle.estimate ? preconditioned : 0;
    run->has_settled = finite && cycle.gain > 0 && (double)cycle.steps * cycle.gain <= 4 * cycle.energy;

    state->fruitless = finite && was_fruitful(run, &cycle, state) ? 0 : state->fruitless + 1;
    state->reached = cycle.ending == SHARD_CYCLE_REACHED;
    state->cautious |= state->fruitless > 0 || (cycle.method == &shard_gmres && cycle.ending == SHARD_CYCLE_RESTART);
    if (state->reached) run->marks.residual = INFINITY;
    if (state->reached && !cycle.method->weighs && before.x)
        state->deepening = fmin(1, cycle.estimate / fmin(1, now->scaled / before.scaled));

    const bool fixed = shard_runs_fixed_steps(iterates->solver);
    if (!fixed && !meets(iterates, state->goal) && (cycle.ending != SHARD_CYCLE_STEP_LIMIT || state->fruitless > 0))
        state->rounding = shard_iterates_rounding(iterates);
    if (cycle.ending == SHARD_CYCLE_INDEFINITE) return SHARD_INDEFINITE;
    if (cycle.ending == SHARD_CYCLE_INTERRUPTED) return shard_has_diverged(&cycle) ? SHARD_DIVERGED : SHARD_SLOW;
    if (!fixed && !state->reached && shard_is_slow(run, &cycle, run->steps)) return SHARD_SLOW;
    if (state->fruitless < 2) return SHARD_MET;
    const bool broke = !finite || cycle.ending == SHARD_CYCLE_BREAKDOWN || cycle.ending == SHARD_CYCLE_RESTART;
    return broke ? SHARD_BROKE_DOWN : SHARD_STUCK;
}

shard_verdict shard_run_towards(shard_run *run, const shard_goal *goal) {
    shard_iterates *iterates = &run->iterates;
    attempt state = {.goal = goal, .lowest = iterates->current, .deepening = 1};
    run->marks.residual = INFINITY;
    if ((run->steps > 0 || !run->is_callers) && !meets(iterates, goal))
        state.rounding = shard_iterates_rounding(iterates);
    for (shard_verdict trouble = SHARD_MET;; trouble = take_cycle(run, &state)) {
        if (iterates->solver->system.failed) return SHARD_CUT_OFF;
        if (meets(iterates, goal)) return SHARD_MET;
        if (is_rounded(iterates, &state, goal->literal)) return SHARD_ROUNDED;
        if (run->monitored || run->steps >= run->step_limit) return SHARD_CUT_OFF;
        if ((state.fruitless > 0 || trouble != SHARD_MET) && is_rounded(iterates, &state, false)) return SHARD_AT_LIMIT;
        if (trouble != SHARD_MET) return trouble;
    }
}
