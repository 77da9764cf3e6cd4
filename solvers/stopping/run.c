#include "run.h"

enum { RAPID_PERIOD = 10 };

/* A multigrid cycle is a graph already, so one of the whole step repays itself only in a long solve. */
enum { STEPS_BEFORE_GRAPH = 8, RAPID_STEPS_BEFORE_GRAPH = 32 };

/* What the inner solves towards one goal have learned. */
typedef struct {
    const shard_goal *goal;
    shard_iterate lowest;   /* the lowest residuals so far */
    shard_iterate rounding; /* as last measured; zero until then */
    int fruitless;          /* inner solves in a row */
    bool cautious, reached, weighted;
    double deepening; /* by how much further a method must aim, whose estimate is in a norm of its own */
} attempt;

static bool meets(const shard_iterates *iterates, const shard_goal *goal) {
    const shard_iterate *now = &iterates->current;
    return now->residual <= goal->enough || now->length < goal->least_length ||
           (now->residual <= goal->residual && now->scaled <= goal->scaled);
}

/* A long row gathers more rounding than the measure of it shows. That comes out when an inner solve reaches its target,
 * and the true residual has not moved. */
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

/* Behind a preconditioner that is as ill-conditioned as the matrix, GMRES must be cautious and weighted. */
static bool is_exacting(const shard_basic_solver *solver) {
    return (solver->precond.traits & SHARD_NEAR_INVERSE) && solver->method == &shard_gmres;
}

/* The factor by which an inner solve should lower the residual, and the norm to do so in. */
static double choose_target(const shard_run *run, attempt *state) {
    const shard_basic_solver *solver = run->iterates.solver;
    const shard_goal *goal = state->goal;
    const shard_iterate *now = &run->iterates.current;
    const bool may_weigh = solver->method->weighs && solver->system.matrix && isfinite(now->scaled) && now->scaled > 0;
    const bool exacting = is_exacting(solver);
    if (shard_runs_fixed_steps(solver)) {
        state->weighted = may_weigh && exacting;
        return shard_is_single(solver->system.type) ? 1e-10 : 1e-60; /* well before underflow */
    }
    const double plain = still_needed(now->residual, goal->residual, goal->literal ? 0 : state->rounding.residual);
    const double scaled = still_needed(now->scaled, goal->scaled, state->rounding.scaled);
    const bool plain_is_done = plain == 1 || now->residual <= state->rounding.residual;
    state->weighted =
        may_weigh && scaled < 1 && (exacting || shard_has_fields(solver) || plain_is_done || scaled < 0.1 * plain);
    const double needed = fmax(fmin(plain, scaled), goal->enough / now->residual) * state->deepening;
    /* One that follows a false dawn aims further. */
    const double target = state->reached ? fmin(0.5 * needed, 0.25) : needed;
    return fmax(target, fmax(goal->least_target, shard_epsilon(solver->system.type)));
}

static shard_krylov plan_inner_solve(shard_run *run, attempt *state) {
    shard_basic_solver *solver = run->iterates.solver;
    const shard_iterates *iterates = &run->iterates;
    const shard_solver_options *options = &solver->options;
    const bool was_weighted = state->weighted;
    const double target = choose_target(run, state);
    const unsigned traits = solver->system.a->traits | solver->precond.traits;
    const bool deflates = shard_system_deflates(&solver->system), rapid = solver->precond.traits & SHARD_MULTILEVEL;
    const bool replays = options->graphs && !(traits & SHARD_CALLS_BACK);
    run->start_residual = state->weighted ? iterates->current.scaled : iterates->current.residual;
    if (run->marks.residual == INFINITY || state->weighted != was_weighted)
        run->marks = (shard_progress_marks){.residual = run->start_residual, .step = run->steps};
    run->marks.energy = 0;
    run->marks.gain = 1;
    return (shard_krylov){.system = &solver->system,
                          .method = solver->method,
                          .work = &solver->work,
                          .arnoldi = solver->arnoldi,
                          .r = shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL),
                          .x = shard_iterates_spare(iterates),
                          .weights = state->weighted ? solver->system.weights : NULL,
                          .norm = run->start_residual * (state->weighted ? iterates->scaled_b_norm : iterates->b_norm),
                          .target = target,
                          .step_limit = run->step_limit - run->steps,
                          .period = rapid ? RAPID_PERIOD : SHARD_CHECK_PERIOD,
                          .graph_after = !replays ? 0
                                         : rapid  ? RAPID_STEPS_BEFORE_GRAPH
                                                  : STEPS_BEFORE_GRAPH,
                          .cautious = state->cautious || is_exacting(solver),
                          .need_definite = options->method == SHARD_METHOD_AUTO && !shard_runs_fixed_steps(solver),
                          .every_step = (options->monitor.watch && run->is_callers) || shard_needs_every_step(solver),
                          .sums_within = (traits & SHARD_COMMUNICATES) || deflates,
                          .observe = shard_observe,
                          .observer = run};
}

/* CG lowers the error by 2 exp(-2 k / sqrt(c)) in k steps, where c is the condition number of M^-1 A. */
static void note_pace(shard_basic_solver *solver, const shard_krylov *krylov) {
    if (!(krylov->estimate < 0.1)) return;
    const double products = (double)krylov->steps * (krylov->method == &shard_bicgstab ? 2 : 1);
    const double root = 2 * products / log(2 / fmax(krylov->estimate, DBL_MIN));
    solver->precond.condition = fmax(solver->precond.condition, fmax(1, root * root));
}

static double preconditioned_norm(const shard_run *run, const shard_krylov *krylov) {
    const bool wanted =
        run->is_callers && shard_trusts_precond(run->iterates.solver) && run->iterates.solver->precond.mild;
    if (!wanted || krylov->ending != SHARD_KRYLOV_REACHED || !krylov->method->preconditioned_residual) return 0;
    shard_pass pass = {0};
    return shard_system_norm(krylov->system, &pass, krylov->method->preconditioned_residual(krylov)) / krylov->scale;
}

/* Whether an inner solve earned another. */
static bool was_fruitful(const shard_run *run, const shard_krylov *krylov, attempt *state) {
    const shard_iterate *now = &run->iterates.current;
    shard_iterate *lowest = &state->lowest;
    const double gain = krylov->ending == SHARD_KRYLOV_REACHED ? 0.5 : 0.999;
    const bool gained = (lowest->residual > state->goal->residual && now->residual < gain * lowest->residual) ||
                        (lowest->scaled > state->goal->scaled && now->scaled < gain * lowest->scaled);
    lowest->residual = fmin(lowest->residual, now->residual);
    lowest->scaled = fmin(lowest->scaled, now->scaled);
    if (shard_runs_fixed_steps(run->iterates.solver)) return krylov->steps > 0;
    /* BiCGStab wanders, and may well restart from higher up; shard_is_slow() judges it. */
    return gained || (krylov->method == &shard_bicgstab && krylov->ending == SHARD_KRYLOV_RESTART &&
                      krylov->steps >= SHARD_CHECK_PERIOD);
}

/* The first inner solve may have been done in a batch. Its norm shows that it was for this residual. */
static void run_or_adopt(shard_run *run, shard_krylov *krylov) {
    const shard_krylov *done = run->done;
    void *x = krylov->x;
    shard_pass pass = {0};
    run->done = NULL;
    if (!done || done->norm != krylov->norm || done->weights != krylov->weights) {
        shard_krylov_run(krylov);
        return;
    }
    *krylov = *done;
    krylov->x = x;
    shard_pass_copy(&pass, x, done->x);
    shard_system_run(krylov->system, &pass);
}

/* Runs an inner solve and takes its correction. Returns what ends the run, unless the goal is met; or else SHARD_MET.
 */
static shard_verdict take_inner_solve(shard_run *run, attempt *state) {
    shard_iterates *iterates = &run->iterates;
    const shard_iterate before = iterates->current;
    shard_krylov krylov = plan_inner_solve(run, state);
    if (shard_leaves_out_fixed_rows(iterates->solver))
        shard_clear_fixed_rows(krylov.system, krylov.r); /* of rounding */
    if (run->plan) {
        *run->plan = krylov;
        return SHARD_CUT_OFF;
    }
    run_or_adopt(run, &krylov);
    run->steps += krylov.steps;
    note_pace(iterates->solver, &krylov);
    const double preconditioned = preconditioned_norm(run, &krylov);
    const bool finite = shard_iterates_advance(iterates, krylov.x, krylov.scale);
    const shard_iterate *now = &iterates->current;
    if (run->is_callers && state->weighted) shard_record_residual(run->steps, now->residual);
    const double achieved = (state->weighted ? now->scaled : now->residual) / run->start_residual;
    run->preconditioned = achieved <= 2 * krylov.estimate ? preconditioned : 0;
    run->is_steady = finite && krylov.gain > 0 && (double)krylov.steps * krylov.gain <= 4 * krylov.energy;

    state->fruitless = finite && was_fruitful(run, &krylov, state) ? 0 : state->fruitless + 1;
    state->reached = krylov.ending == SHARD_KRYLOV_REACHED;
    state->cautious |= state->fruitless > 0 || (krylov.method == &shard_gmres && krylov.ending == SHARD_KRYLOV_RESTART);
    if (state->reached) run->marks.residual = INFINITY;
    if (state->reached && !krylov.method->weighs && before.x)
        state->deepening = fmin(1, krylov.estimate / fmin(1, now->scaled / before.scaled));

    const bool fixed = shard_runs_fixed_steps(iterates->solver);
    if (!fixed && !meets(iterates, state->goal) && (krylov.ending != SHARD_KRYLOV_STEP_LIMIT || state->fruitless > 0))
        state->rounding = shard_iterates_rounding(iterates);
    if (krylov.ending == SHARD_KRYLOV_INDEFINITE) return SHARD_INDEFINITE;
    if (krylov.ending == SHARD_KRYLOV_INTERRUPTED) return shard_has_diverged(&krylov) ? SHARD_DIVERGED : SHARD_SLOW;
    if (!fixed && !state->reached && shard_is_slow(run, &krylov, run->steps)) return SHARD_SLOW;
    if (state->fruitless < 2) return SHARD_MET;
    const bool broke = !finite || krylov.ending == SHARD_KRYLOV_BREAKDOWN || krylov.ending == SHARD_KRYLOV_RESTART;
    return broke ? SHARD_BROKE_DOWN : SHARD_STUCK;
}

/* Returns whether it has moved the iterate. */
static bool set_fixed_unknowns(shard_iterates *iterates) {
    shard_basic_solver *solver = iterates->solver;
    void *correction = shard_iterates_spare(iterates);
    return shard_leaves_out_fixed_rows(solver) &&
           shard_correct_fixed_rows(&solver->system, shard_solver_vector(solver, SHARD_VECTOR_RESIDUAL), correction) &&
           shard_iterates_advance(iterates, correction, 1);
}

shard_verdict shard_run_towards(shard_run *run, const shard_goal *goal) {
    shard_iterates *iterates = &run->iterates;
    const bool has_moved = !meets(iterates, goal) && set_fixed_unknowns(iterates);
    attempt state = {.goal = goal, .lowest = iterates->current, .deepening = 1};
    run->marks.residual = INFINITY;
    if ((run->steps > 0 || !run->is_callers || has_moved) && !meets(iterates, goal))
        state.rounding = shard_iterates_rounding(iterates);
    for (shard_verdict trouble = SHARD_MET;; trouble = take_inner_solve(run, &state)) {
        if (iterates->solver->system.failed) return SHARD_CUT_OFF;
        if (meets(iterates, goal)) return SHARD_MET;
        if (is_rounded(iterates, &state, goal->literal)) return SHARD_ROUNDED;
        if (run->monitored || run->steps >= run->step_limit) return SHARD_CUT_OFF;
        if ((state.fruitless > 0 || trouble != SHARD_MET) && is_rounded(iterates, &state, false)) return SHARD_AT_LIMIT;
        if (trouble != SHARD_MET) return trouble;
    }
}
