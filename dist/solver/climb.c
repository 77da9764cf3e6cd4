/* One solve: cycles on a rung for as long as the true residual gains from them, and then the next rung.
 * Every decision is made from numbers that all ranks share, and none from the clock. */
#include "iterates.h"

typedef struct {
    shard_iterates iterates;
    shard_solver *solver;
    int64_t iterations;
    bool singular;   /* proved so */
    bool cut_short;  /* the pair of the last rung was left lower down, while it might still have converged */
    bool monitored;  /* the monitor has asked to stop */
    double next_log; /* the time of the next progress line */
    int64_t watched; /* the last iteration that the monitor saw */
    /* The cycle's first residual, and the last level that counted as progress. */
    double cycle_residual, mark;
    int64_t mark_iteration;
} solve_state;

/* Why a rung was left. */
typedef enum { DONE, SLOW, STUCK, DIVERGED, BROKE_DOWN, INDEFINITE, AT_LIMIT } verdict;

static const char *const complaints[] = {[SLOW] = "is too slow",
                                         [STUCK] = "stagnated",
                                         [DIVERGED] = "diverged",
                                         [BROKE_DOWN] = "broke down",
                                         [INDEFINITE] = "found the matrix indefinite",
                                         [AT_LIMIT] = "reached its accuracy limit"};

enum { RAPID_PERIOD = 10 };

static const double divergence = 1e10, progress_seconds = 2;

/* `auto` goes on until the row-scaled residual meets the tolerance too. */
static bool wants_scaled(const shard_solver *solver) {
    return solver->options.precond == SHARD_PRECOND_AUTO && !solver->options.user_precond.apply;
}

static double shortfall(const shard_solver *solver, const shard_iterate *iterate) {
    return wants_scaled(solver) ? fmax(iterate->residual, iterate->scaled) : iterate->residual;
}

static bool is_done(const solve_state *state) {
    const shard_solver *solver = state->solver;
    return solver->system.failed || state->monitored || state->iterations >= solver->options.max_iterations ||
           shortfall(solver, &state->iterates.best) <= solver->options.rtol;
}

/* An impatient rung must gain a digit in a number of steps that grows with the cost of the rungs above it. */
static bool is_slow(solve_state *state, int64_t iteration, double residual) {
    const shard_solver *solver = state->solver;
    const int patience = shard_solver_rung(solver)->patience;
    if (residual <= state->mark * (patience ? 0.1 : 0.5)) {
        state->mark = residual;
        state->mark_iteration = iteration;
    }
    const double rows = (double)solver->system.layout->global;
    /* Near-null vectors mark a structure, on which the rungs above slow multigrid are seldom quicker. */
    const bool rapid = shard_solver_rung(solver)->precond->rapid && solver->near_null.count == 0;
    const double usual = rapid ? fmin(100, fmax(20, sqrt(rows) / 20)) : fmin(1000, fmax(100, sqrt(rows)));
    const double wait =
        patience ? patience * usual : fmin(30 * rows, fmax(1000, (double)solver->options.max_iterations / 5));
    return (double)(iteration - state->mark_iteration) >= wait;
}

static void call_monitor(solve_state *state, int64_t iteration, double residual) {
    shard_system *system = &state->solver->system;
    const shard_monitor *monitor = &state->solver->options.monitor;
    if (!monitor->watch || iteration == state->watched) return;
    state->watched = iteration;
    int stop = monitor->watch(monitor->user, iteration, residual);
    system->status = shard_allreduce(system->comm, system->status, &stop, 1, MPI_INT, MPI_MAX);
    system->failed = system->status != SHARD_OK;
    state->monitored = stop;
}

static bool observe(void *observer, const shard_cycle *cycle) {
    solve_state *state = observer;
    const shard_solver *solver = state->solver;
    const int64_t iteration = state->iterations + cycle->steps;
    const double residual = state->iterates.current.residual * cycle->estimate;
    if (cycle->steps > 0) shard_record_residual(iteration, residual);
    call_monitor(state, iteration, residual);
    if (shard_logs(solver->system.comm->context, SHARD_LOG_PROGRESS) && MPI_Wtime() >= state->next_log) {
        SHARD_LOG_ONCE(solver->system.comm, SHARD_LOG_PROGRESS, "%s with %s: iteration %lld, residual %.2e",
                       cycle->method->name, shard_solver_rung(solver)->precond->name, (long long)iteration, residual);
        state->next_log = MPI_Wtime() + progress_seconds;
    }
    if (state->monitored || solver->system.failed) return true;
    if (solver->options.rtol == 0 || cycle->steps % cycle->period != 0) return false;
    return cycle->estimate > divergence || is_slow(state, iteration, state->cycle_residual * cycle->estimate);
}

/* The factor by which a cycle should lower the residual. One that follows a false dawn aims further. */
static double choose_target(const solve_state *state, bool reached_before) {
    const shard_solver *solver = state->solver;
    const double rtol = solver->options.rtol, epsilon = shard_epsilon(solver->system.type);
    if (rtol == 0) return shard_is_single(solver->system.type) ? 1e-10 : 1e-60; /* well before underflow */
    const double needed = fmax(rtol, 0.01 * epsilon) / shortfall(solver, &state->iterates.current);
    return fmax(epsilon, reached_before ? fmin(0.5 * needed, 0.25) : needed);
}

static shard_cycle plan_cycle(solve_state *state, bool cautious, bool reached_before) {
    shard_solver *solver = state->solver;
    const shard_rung *rung = shard_solver_rung(solver);
    const shard_iterates *iterates = &state->iterates;
    const shard_solver_options *options = &solver->options;
    const bool exacting = rung->precond->exacting && rung->method == &shard_gmres;
    const bool weighted = exacting && iterates->current.scaled > options->rtol && isfinite(iterates->current.scaled);
    const bool opaque = options->user_precond.apply || !solver->system.matrix || solver->system.null_space.count > 0;
    state->cycle_residual = weighted ? iterates->current.scaled : iterates->current.residual;
    return (shard_cycle){.system = &solver->system,
                         .method = rung->method,
                         .work = &solver->work,
                         .arnoldi = solver->arnoldi,
                         .r = shard_vector_at(&solver->vectors, SHARD_VECTOR_RESIDUAL),
                         .x = shard_iterates_spare(iterates),
                         .weights = weighted ? shard_solver_weights(solver) : NULL,
                         .norm = state->cycle_residual * (weighted ? iterates->scaled_b_norm : iterates->b_norm),
                         .target = choose_target(state, reached_before),
                         .step_limit = options->max_iterations - state->iterations,
                         .period = rung->precond->rapid ? RAPID_PERIOD : SHARD_CHECK_PERIOD,
                         .cautious = cautious || exacting,
                         .need_definite = options->method == SHARD_METHOD_AUTO && options->rtol > 0,
                         .every_step = options->monitor.watch || opaque || rung->conclusive,
                         .sums_within = opaque || rung->precond->exacting,
                         .observe = observe,
                         .observer = state};
}

/* Whether a cycle earned another. `lowest` holds the lowest residuals of the rung so far. */
static bool was_fruitful(const solve_state *state, const shard_cycle *cycle, shard_iterate *lowest) {
    const shard_iterate *now = &state->iterates.current;
    const double rtol = state->solver->options.rtol, gain = cycle->ending == SHARD_CYCLE_REACHED ? 0.5 : 0.999;
    const bool gained = (lowest->residual > rtol && now->residual < gain * lowest->residual) ||
                        (lowest->scaled > rtol && now->scaled < gain * lowest->scaled);
    lowest->residual = fmin(lowest->residual, now->residual);
    lowest->scaled = fmin(lowest->scaled, now->scaled);
    if (rtol == 0) return cycle->steps > 0;
    /* BiCGStab wanders, and may well restart from higher up; is_slow() judges it. */
    return gained || (cycle->method == &shard_bicgstab && cycle->ending == SHARD_CYCLE_RESTART &&
                      cycle->steps >= SHARD_CHECK_PERIOD);
}

static verdict run_rung(solve_state *state) {
    shard_iterates *iterates = &state->iterates;
    shard_iterate lowest = iterates->current;
    bool cautious = false, reached = false;
    state->mark = INFINITY;
    for (int fruitless = 0; !is_done(state);) {
        shard_cycle cycle = plan_cycle(state, cautious, reached);
        if (state->mark == INFINITY) state->mark = state->cycle_residual, state->mark_iteration = state->iterations;
        shard_cycle_run(&cycle);
        state->iterations += cycle.steps;
        const bool finite = shard_iterates_advance(iterates, cycle.x, cycle.scale);
        if (is_done(state)) break;
        if (cycle.ending == SHARD_CYCLE_INDEFINITE) return INDEFINITE;
        if (cycle.ending == SHARD_CYCLE_INTERRUPTED) return cycle.estimate > divergence ? DIVERGED : SLOW;
        if (cycle.ending == SHARD_CYCLE_REACHED) reached = true, state->mark = INFINITY;
        else if (state->solver->options.rtol > 0 &&
                 is_slow(state, state->iterations, state->cycle_residual * cycle.estimate))
            return SLOW;
        fruitless = finite && was_fruitful(state, &cycle, &lowest) ? 0 : fruitless + 1;
        if (fruitless > 0 && shard_iterates_at_limit(iterates)) return AT_LIMIT;
        const bool broke = !finite || cycle.ending == SHARD_CYCLE_BREAKDOWN || cycle.ending == SHARD_CYCLE_RESTART;
        if (fruitless == 2) return broke ? BROKE_DOWN : STUCK;
        cautious |= fruitless > 0 || (cycle.method == &shard_gmres && cycle.ending == SHARD_CYCLE_RESTART);
    }
    return DONE;
}

/* At the accuracy limit, a larger residual than this may come from a wild x, which a better method would avoid. */
static bool is_small(const solve_state *state) {
    const double small = shard_is_single(state->solver->system.type) ? 1e-3 : 1e-9;
    return state->iterates.best.residual <= fmax(small, state->solver->options.rtol);
}

static bool seems_singular(const solve_state *state) {
    return state->singular || state->solver->condition * shard_epsilon(state->solver->system.type) >= 0.01;
}

static bool has_encore(const shard_solver *solver, int rung) {
    const shard_rung *last = &solver->ladder[solver->rungs - 1];
    return solver->ladder[rung].method == last->method && solver->ladder[rung].precond == last->precond;
}

static bool is_above_first_try(const shard_solver *solver) {
    for (int rung = 0; rung < solver->rung; rung++)
        if (has_encore(solver, rung)) return true;
    return false;
}

static bool should_climb(const solve_state *state, verdict outcome) {
    const shard_solver *solver = state->solver;
    if (outcome == DONE || solver->options.rtol == 0 || (outcome == AT_LIMIT && is_small(state))) return false;
    if (shard_solver_rung(solver)->conclusive || solver->rung + 1 == solver->rungs) return false;
    return !solver->ladder[solver->rung + 1].encore || (state->cut_short && !seems_singular(state));
}

static shard_status climb(solve_state *state, verdict *outcome) {
    shard_solver *solver = state->solver;
    shard_system *system = &solver->system;
    for (;;) {
        const shard_rung rung = *shard_solver_rung(solver);
        state->singular |= system->precond && system->precond->singular;
        *outcome = run_rung(state);
        state->cut_short |= *outcome == SLOW && has_encore(solver, solver->rung);
        if (*outcome != DONE && *outcome != AT_LIMIT && shard_iterates_at_limit(&state->iterates)) *outcome = AT_LIMIT;
        /* CG only ever nears a solution, so it runs off along a null vector only if there is none. */
        if (*outcome != DONE && rung.method->is_cg && !is_small(state) &&
            shard_iterates_found_null_vector(&state->iterates)) {
            state->singular = true;
            return SHARD_OK;
        }
        if (!should_climb(state, *outcome)) return SHARD_OK;
        SHARD_CHECK(shard_system_settle(system));
        /* Aggregates that were chosen for other values get no say in whether multigrid suits these. */
        if (solver->inherited) solver->built.precond = NULL;
        else solver->rung++;
        const shard_rung *next = shard_solver_rung(solver);
        const shard_iterate *best = &state->iterates.best;
        SHARD_LOG_ONCE(system->comm, SHARD_LOG_INFO,
                       "%s with %s %s (iteration %lld, residual %.1e, row-scaled %.1e); trying %s with %s%s",
                       rung.method->name, rung.precond->name, complaints[*outcome], (long long)state->iterations,
                       best->residual, best->scaled, next->method->name, next->strong ? "a denser " : "",
                       next->precond->name);
        solver->ready = false;
        const shard_status status = shard_solver_prepare(solver);
        if (status == SHARD_ERR_SINGULAR) return SHARD_OK; /* the best iterate so far stands */
        SHARD_CHECK(status);
        shard_iterates_rewind(&state->iterates);
    }
}

static shard_stop_reason name_ending(const solve_state *state, verdict outcome) {
    const shard_solver *solver = state->solver;
    const double residual = state->iterates.best.residual;
    if (residual <= solver->options.rtol) return SHARD_STOP_CONVERGED;
    if (state->monitored) return SHARD_STOP_MONITOR;
    if (outcome == DONE) return SHARD_STOP_MAX_ITERATIONS;
    if (outcome == AT_LIMIT && (residual <= 1e-3 || !solver->system.matrix)) return SHARD_STOP_ACCURACY_LIMIT;
    if (seems_singular(state)) return SHARD_STOP_SINGULAR;
    if (outcome == AT_LIMIT) return SHARD_STOP_ACCURACY_LIMIT;
    return outcome == BROKE_DOWN ? SHARD_STOP_BREAKDOWN : SHARD_STOP_STAGNATED;
}

/* Has multigrid choose its aggregates again with the next values, once a digit takes twice the steps that it did. */
static void watch_wear(const solve_state *state, double first_residual) {
    enum { LEAST_STEPS = 10 };
    shard_solver *solver = state->solver;
    if (!shard_solver_has_multigrid(solver) || state->iterations == 0) return;
    const double pace = (double)state->iterations / fmax(0.1, log10(first_residual / state->iterates.best.residual));
    if (solver->first_pace == 0) solver->first_pace = pace;
    solver->worn = state->iterations >= LEAST_STEPS && pace > 2 * solver->first_pace;
}

/* Iterates, and leaves the best iterate in x. */
static shard_status solve_finite(solve_state *state, void *x, shard_stop_reason *reason) {
    shard_solver *solver = state->solver;
    shard_system *system = &solver->system;
    verdict outcome = DONE;
    const double first_residual = state->iterates.best.residual;
    SHARD_CHECK(climb(state, &outcome));
    watch_wear(state, first_residual);
    if (solver->ready && !solver->probed && !state->monitored && shard_solver_rung(solver)->precond->exacting) {
        shard_cycle rough = plan_cycle(state, true, false);
        rough.step_limit = wants_scaled(solver) ? (int64_t)fmin(50, 10 + (double)state->iterations / 4) : 2;
        shard_probe_condition(&state->iterates, rough);
    }
    SHARD_CHECK(shard_system_settle(system));
    solver->probed = true;
    *reason = name_ending(state, outcome);
    shard_pass pass = {0};
    if (state->iterates.best.x) shard_pass_copy(&pass, x, state->iterates.best.x);
    else shard_pass_set(&pass, x, 0);
    shard_system_run(system, &pass);
    shard_system_note(system, system->device->kernels.runtime.wait(system->device));
    return SHARD_OK;
}

shard_status shard_solver_run(shard_solver *solver, const void *b, void *x, shard_solver_result *result) {
    SHARD_CHECK(shard_solver_prepare(solver));
    const double start = MPI_Wtime(), earlier_setup = solver->setup_seconds;
    solve_state state = {.iterates = {.solver = solver, .b = b, .best = {NULL, NAN, NAN}},
                         .solver = solver,
                         .singular = solver->found & SHARD_FOUND_ZERO_ROW,
                         .cut_short = is_above_first_try(solver),
                         .next_log = start + progress_seconds};
    const shard_iterate *best = &state.iterates.best;
    shard_stop_reason reason = SHARD_STOP_NONFINITE;
    if (!(solver->found & SHARD_FOUND_NONFINITE))
        shard_iterates_start(&state.iterates, solver->options.initial_guess, x);
    shard_record_residual(0, best->residual);
    if (isfinite(best->residual)) SHARD_CHECK(solve_finite(&state, x, &reason));
    SHARD_CHECK(shard_system_settle(&solver->system));

    /* The error in x may be as large as the condition number times the residual, and this bound is a low one. */
    const double promise = solver->condition * fmax(best->scaled, shard_epsilon(solver->system.type));
    *result = (shard_solver_result){.reason = reason,
                                    .iterations = state.iterations,
                                    .residual = best->residual,
                                    .scaled_residual = best->scaled,
                                    .condition = solver->condition,
                                    .ill_conditioned = best->x && solver->condition >= 1e4 && promise >= 1e-3,
                                    .method = shard_solver_method_name(solver),
                                    .precond = shard_solver_rung(solver)->precond->name,
                                    .setup_seconds = solver->setup_seconds,
                                    .solve_seconds = MPI_Wtime() - start - (solver->setup_seconds - earlier_setup)};
    solver->setup_seconds = 0;
    /* The next solve starts on the rung that worked. After one that failed everywhere, it starts afresh. */
    if (state.iterations > 0 && solver->rung > 0 && reason != SHARD_STOP_CONVERGED &&
        reason != SHARD_STOP_ACCURACY_LIMIT && reason != SHARD_STOP_MONITOR) {
        solver->rung = 0;
        solver->ready = false;
    }
    return SHARD_OK;
}
