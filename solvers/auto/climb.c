/* One solve: tries to converge on a rung, and then on the next, and names the ending. */
#include "auto.h"
#include "thresholds.h"

#include "solvers/stopping/convergence.h"

typedef struct {
    shard_solve solve;
    shard_solver *solver;
    shard_verdict verdict;
    const char *method, *precond; /* the last that ran */
    bool cut_short; /* the pair of the last rung was left lower down, while it might still have converged */
} climb_state;

static const char *const complaints[] = {[SHARD_CUT_OFF] = "ran out of steps or memory",
                                         [SHARD_SLOW] = "is too slow",
                                         [SHARD_STUCK] = "stagnated",
                                         [SHARD_DIVERGED] = "diverged",
                                         [SHARD_BROKE_DOWN] = "broke down",
                                         [SHARD_INDEFINITE] = "found the matrix indefinite"};

static bool seems_singular(const shard_solver *solver) {
    return solver->basic.known.singular ||
           solver->basic.known.condition * shard_epsilon(solver->basic.system.type) >= 0.1;
}

static bool has_retry(const shard_solver *solver, int rung) {
    const shard_rung *last = &solver->ladder.rungs[solver->ladder.count - 1];
    return solver->ladder.rungs[rung].method == last->method && solver->ladder.rungs[rung].kind == last->kind;
}

static bool is_above_first_try(const shard_solver *solver) {
    for (int rung = 0; rung < solver->rung; rung++)
        if (has_retry(solver, rung)) return true;
    return false;
}

static bool has_next_rung(const climb_state *state) {
    const shard_solver *solver = state->solver;
    if (solver->rung + 1 == solver->ladder.count) return false;
    return !solver->ladder.rungs[solver->rung + 1].retry || (state->cut_short && !seems_singular(solver));
}

/* Returns whether another rung might do better. */
static bool try_rung(climb_state *state) {
    shard_solver *solver = state->solver;
    const shard_system *system = &solver->basic.system;
    const shard_rung *rung = shard_solver_rung(solver);
    shard_run *run = &state->solve.run;
    shard_iterates *iterates = &run->iterates;
    state->method = shard_solver_method_name(solver);
    state->precond = solver->basic.precond.name;
    /* A null space that is deflated explains a singular matrix. */
    const shard_dist_matrix *a = system->matrix;
    const bool proved = a && ((a->properties.found & SHARD_FOUND_ZERO_ROW) ||
                              (rung->kind && solver->precond->matrix == a && solver->precond->singular));
    solver->basic.known.singular |= proved && !shard_system_deflates(system);
    state->verdict = shard_converge(&state->solve);
    if (state->verdict < SHARD_CUT_OFF || shard_runs_fixed_steps(&solver->basic)) return false;
    state->cut_short |= state->verdict == SHARD_SLOW && has_retry(solver, solver->rung);

    if (rung->method->is_cg && !state->solve.is_checking && iterates->best.residual > iterates->rtol) {
        /* CG only ever nears a solution, so it runs off along a null vector only if there is none. */
        if (system->hermitian && shard_iterates_found_null_vector(iterates)) {
            solver->basic.known.singular = true;
            return false;
        }
        /* Each of its steps lowers the error, even where the residual rises. */
        if (state->verdict <= SHARD_SLOW && run->is_steady && !system->failed) iterates->best = iterates->current;
    }
    return !run->monitored && run->steps < run->step_limit && !rung->conclusive;
}

static const char *precond_name(const shard_solver *solver, const shard_rung *rung) {
    return shard_rung_precond_name(rung, shard_solver_facts(solver).given != NULL);
}

static void log_climb(const climb_state *state, const shard_rung *left) {
    const shard_rung *next = shard_solver_rung(state->solver);
    const shard_iterate *best = &state->solve.run.iterates.best;
    SHARD_LOG_ONCE(state->solver->basic.system.comm, SHARD_LOG_INFO,
                   "%s with %s %s%s (iteration %lld, residual %.1e, row-scaled %.1e); trying %s with %s%s",
                   left->method->name, precond_name(state->solver, left), complaints[state->verdict],
                   state->solve.is_checking ? " while checking the error" : "", (long long)state->solve.run.steps,
                   best->residual, best->scaled, next->method->name, next->wants & SHARD_WANT_STRONG ? "a denser " : "",
                   precond_name(state->solver, next));
}

/* Once there is work to lose, running out of memory ends a rung and not the solve. */
static shard_status forgive_memory(const climb_state *state, shard_status status) {
    shard_solver *solver = state->solver;
    if (status != SHARD_ERR_MEMORY || state->solve.run.steps == 0) return status;
    SHARD_LOG_ONCE(solver->basic.system.comm, SHARD_LOG_WARNING, "%s is given up: %s",
                   precond_name(solver, shard_solver_rung(solver)), shard_last_error());
    return shard_solver_unbuild(solver);
}

/* Sets up the next rung that can be. `solver->ready` says whether there is one. */
static shard_status move_up(climb_state *state) {
    shard_solver *solver = state->solver;
    const shard_rung left = *shard_solver_rung(solver);
    solver->reuse.multigrid_failed |= state->verdict == SHARD_INDEFINITE ||
                                      (shard_solver_has_multigrid(solver) && !shard_has_inherited_levels(solver));
    solver->ready = false;
    solver->faults[solver->rung] = complaints[state->verdict];
    do {
        /* Levels that were chosen for other values get no say in whether multigrid suits these. */
        if (shard_has_inherited_levels(solver)) solver->must_rebuild = true, solver->rival.most_operations = 0;
        else if (solver->rival.most_operations == 0) solver->rung++;
        SHARD_CHECK(shard_consider_rival(solver, shard_usual_wait((double)solver->rows->global, false)));
        log_climb(state, &left);
        const shard_status status = shard_solver_prepare(solver);
        if (status == SHARD_ERR_SINGULAR) return SHARD_OK; /* the best iterate so far stands */
        SHARD_CHECK(forgive_memory(state, status));
    } while (!solver->ready && has_next_rung(state));
    return SHARD_OK;
}

static shard_status climb(climb_state *state) {
    shard_solver *solver = state->solver;
    for (;;) {
        const int64_t earlier_steps = state->solve.run.steps;
        const bool may_do_better = try_rung(state);
        if (!may_do_better) solver->rival.most_operations = 0;
        solver->reuse.steps = state->solve.run.steps - earlier_steps;
        const shard_status status = shard_system_outcome(&solver->basic.system);
        SHARD_CHECK(forgive_memory(state, status));
        if (status != SHARD_OK) state->verdict = SHARD_CUT_OFF, state->solve.fits = false;
        if ((!may_do_better && status == SHARD_OK) || !has_next_rung(state)) return SHARD_OK;
        SHARD_CHECK(move_up(state));
        if (!solver->ready) return SHARD_OK;
        shard_iterates_rewind(&state->solve.run.iterates);
        state->solve.run.done = NULL;
        state->solve.run.preconditioned = 0;
    }
}

static shard_stop_reason name_ending(const climb_state *state) {
    const shard_solver *solver = state->solver;
    const shard_run *run = &state->solve.run;
    const double residual = run->iterates.best.residual;
    const bool fits = residual <= run->iterates.rtol,
               nearly_fits = residual <= shard_default_rtol(solver->basic.system.type);
    if (state->verdict == SHARD_MET || state->solve.fits) return SHARD_STOP_CONVERGED;
    if (state->verdict == SHARD_AT_LIMIT) return SHARD_STOP_ACCURACY_LIMIT;
    if (state->verdict == SHARD_UNDETERMINED)
        return nearly_fits || state->solve.error < 0.1 ? SHARD_STOP_ACCURACY_LIMIT : SHARD_STOP_SINGULAR;
    if (run->monitored) return SHARD_STOP_MONITOR;
    if (run->steps >= run->step_limit) return SHARD_STOP_MAX_ITERATIONS;
    if (seems_singular(solver) && !fits && !nearly_fits) return SHARD_STOP_SINGULAR;
    return state->verdict == SHARD_BROKE_DOWN ? SHARD_STOP_BREAKDOWN : SHARD_STOP_STAGNATED;
}

static void describe_ending(const climb_state *state, shard_solver_result *result) {
    const shard_solver *solver = state->solver;
    const shard_iterates *iterates = &state->solve.run.iterates;
    const shard_iterate *best = &iterates->best;
    const bool floats = solver->basic.system.floating.count > 0;
    const shard_excess excess = floats ? shard_measure_excess(iterates) : (shard_excess){.fits = true};
    const shard_stop_reason reason = name_ending(state);
    const bool is_final = reason == SHARD_STOP_CONVERGED || reason == SHARD_STOP_ACCURACY_LIMIT;
    result->reason = is_final && !excess.fits ? SHARD_STOP_SINGULAR : reason;
    result->residual = excess.fits ? best->residual : excess.residual;
    result->scaled_residual = excess.fits ? best->scaled : excess.scaled;
    result->excess = excess.largest_share;
    result->estimated_error = state->solve.error;
    result->one_of_many = result->reason == SHARD_STOP_CONVERGED && (floats || state->verdict == SHARD_UNDETERMINED);
    /* The error in x may be as large as the condition number times the residual, and this bound is a low one. */
    const double promise = solver->basic.known.condition * fmax(best->scaled, shard_epsilon(solver->basic.system.type));
    result->ill_conditioned = best->x && solver->basic.known.condition >= 1e4 && promise >= 1e-3;
}

/* Leaves the best iterate in x, unless it is too large for the type. */
static void deliver(const shard_iterates *iterates, const shard_staged *staged, shard_solver_result *result) {
    shard_system *system = &iterates->solver->system;
    const void *best = iterates->best.x;
    void *x = staged->on_backend.values;
    const double most = shard_is_single(system->type) ? FLT_MAX : DBL_MAX;
    if (best && iterates->b_factor < 1 && shard_system_largest(system, best) > most * iterates->b_factor) {
        result->reason = SHARD_STOP_NONFINITE;
        result->nonfinite = SHARD_NONFINITE_SOLUTION;
        return;
    }
    shard_pass pass = {0};
    if (best) shard_pass_scale(&pass, x, shard_constant(1 / iterates->b_factor), best);
    else shard_pass_set(&pass, x, 0);
    shard_system_run(system, &pass);
    shard_system_note(system, system->device->kernels.runtime.wait(system->device));
    if (system->status == SHARD_OK) system->status = shard_unstage(staged);
}

static shard_status solve_finite(climb_state *state, const shard_staged *x, shard_solver_result *result) {
    shard_solver *solver = state->solver;
    const shard_iterates *iterates = &state->solve.run.iterates;
    const double first_residual = iterates->best.residual;
    SHARD_CHECK(climb(state));
    describe_ending(state, result);
    SHARD_CHECK(shard_system_outcome(&solver->basic.system));
    deliver(iterates, x, result);
    const bool worked = state->verdict < SHARD_CUT_OFF || state->solve.run.monitored;
    if (state->solve.run.steps > 0) shard_review_solve(solver, worked, log10(first_residual / iterates->best.residual));
    return SHARD_OK;
}

/* For a solve that could not start. */
static shard_nonfinite find_nonfinite(shard_solver *solver, const void *b, const void *guess) {
    shard_system *system = &solver->basic.system;
    if (shard_solver_is_nonfinite(solver)) return SHARD_NONFINITE_MATRIX;
    if (!solver->basic.options.initial_guess || !isfinite(shard_system_largest(system, b))) return SHARD_NONFINITE_RHS;
    return isfinite(shard_system_largest(system, guess)) ? SHARD_NONFINITE_RESIDUAL : SHARD_NONFINITE_GUESS;
}

static void start_run(shard_solver *solver, const void *b, const void *guess, shard_run *run) {
    *run = (shard_run){.step_limit = solver->basic.options.max_iterations, .is_callers = true};
    run->iterates = (shard_iterates){
        .solver = &solver->basic, .b = b, .rtol = shard_solver_rtol(&solver->basic), .best.residual = NAN};
    if (!shard_solver_is_nonfinite(solver))
        shard_iterates_start(&run->iterates, solver->basic.options.initial_guess, guess);
}

/* A batch is not watched, so it waits until a solve has shown that the rung works, and how long it takes. */
shard_status shard_solver_open_batch(shard_solver *solver, int64_t wanted, int *count) {
    *count = 0;
    SHARD_CHECK(shard_solver_prepare(solver));
    if (!solver->reuse.worked || shard_batch_is_pending(solver->basic.batch) || shard_solver_is_nonfinite(solver))
        return SHARD_OK;
    return shard_batch_open(&solver->basic, wanted, 2 * solver->reuse.steps + 10, count);
}

shard_status shard_solver_add_to_batch(shard_solver *solver, const void *b, const void *guess) {
    shard_solve solve = {0};
    const double start = MPI_Wtime();
    start_run(solver, b, guess, &solve.run);
    shard_converge_in_batch(&solve);
    solver->batch_seconds += MPI_Wtime() - start;
    return shard_system_outcome(&solver->basic.system);
}

shard_status shard_solver_run(shard_solver *solver, const void *b, const shard_staged *x, shard_solver_result *result) {
    SHARD_CHECK(shard_solver_prepare(solver));
    const double start = MPI_Wtime(), earlier_setup = solver->setup_seconds;
    climb_state state = {.solver = solver,
                         .method = shard_solver_method_name(solver),
                         .precond = precond_name(solver, shard_solver_rung(solver)),
                         .cut_short = is_above_first_try(solver)};
    shard_run *run = &state.solve.run;
    start_run(solver, b, x->on_backend.values, run);
    run->done = shard_batch_next(solver->basic.batch);
    shard_record_residual(0, run->iterates.best.residual);

    shard_solver_result found = {
        .reason = SHARD_STOP_NONFINITE, .residual = NAN, .scaled_residual = NAN, .estimated_error = NAN};
    if (isfinite(run->iterates.best.residual)) SHARD_CHECK(solve_finite(&state, x, &found));
    else found.nonfinite = find_nonfinite(solver, b, x->on_backend.values);
    SHARD_CHECK(shard_system_outcome(&solver->basic.system));
    found.iterations = run->steps;
    found.check_iterations = state.solve.check_steps;
    found.condition = solver->basic.known.condition;
    found.method = state.method;
    found.precond = state.precond;
    found.setup_seconds = solver->setup_seconds;
    found.solve_seconds = MPI_Wtime() - start - (solver->setup_seconds - earlier_setup) + solver->batch_seconds;
    solver->setup_seconds = solver->batch_seconds = 0;
    *result = found;
    return SHARD_OK;
}
