/* What a solver that is used again learns from each solve: when to try a cheaper rung again, when to move up to
 * multigrid, and when multigrid needs new aggregates. */
#include "solver.h"

/* In steps with an incomplete factorisation: what a step with multigrid costs, and its set-up and solve where it suits.
 */
enum { MULTIGRID_STEP_COST = 3, MULTIGRID_COST = 25 * MULTIGRID_STEP_COST };

static void start_afresh(shard_solver *solver) {
    solver->rung = 0;
    solver->planned = 0;
    solver->ready = false;
}

/* Has multigrid choose its aggregates again with the next values, once a digit takes twice the steps that it did. */
static void watch_aggregates(shard_solver *solver, double digits) {
    enum { LEAST_STEPS = 10 };
    const double pace = (double)solver->reuse.steps / fmax(0.1, digits);
    if (solver->first_pace == 0) solver->first_pace = pace;
    solver->stale = solver->reuse.steps >= LEAST_STEPS && pace > 2 * solver->first_pace;
}

/* After a solve with multigrid. If it was on trial and was no quicker, it waits until the steps have doubled. */
static void judge_trial(shard_solver *solver) {
    shard_reuse *reuse = &solver->reuse;
    if (reuse->steps_to_beat > 0 && MULTIGRID_STEP_COST * reuse->steps > reuse->steps_to_beat) {
        reuse->steps_for_next_trial = 2 * reuse->steps_to_beat;
        reuse->needs_multigrid = false;
        start_afresh(solver);
    }
    reuse->steps_to_beat = 0;
}

/* After a solve without. Multigrid that has just failed, or could not be built, waits likewise. */
static void consider_trial(shard_solver *solver) {
    shard_reuse *reuse = &solver->reuse;
    if (reuse->needs_multigrid || reuse->multigrid_failed) reuse->steps_for_next_trial = 2 * reuse->steps;
    reuse->multigrid_failed = false;
    reuse->needs_multigrid = reuse->steps >= MULTIGRID_COST && reuse->steps >= reuse->steps_for_next_trial;
    reuse->needs_multigrid &= shard_may_suit_multigrid(solver); /* which takes smaller matrices in need */
    reuse->steps_to_beat = reuse->needs_multigrid ? reuse->steps : 0;
    if (reuse->needs_multigrid) start_afresh(solver);
}

void shard_review_solve(shard_solver *solver, bool worked, double digits) {
    if (shard_solver_has_multigrid(solver)) watch_aggregates(solver, digits);
    if (!worked && solver->rung > 0) start_afresh(solver);
    if (!worked) return;
    if (solver->rung == solver->reuse.lowest_rung) solver->reuse.values_seen_above = 0;
    if (!shard_chooses_precond(solver) || shard_runs_fixed_steps(solver)) return;
    if (shard_solver_has_multigrid(solver)) judge_trial(solver);
    else consider_trial(solver);
}

/* At the 1st, 2nd, 4th and 8th new values, and so on, so that failures take a vanishing share of the time. */
void shard_reconsider_rung(shard_solver *solver) {
    shard_reuse *reuse = &solver->reuse;
    if (solver->rung <= reuse->lowest_rung || solver->options.keep_precond) return;
    const uint64_t seen = ++reuse->values_seen_above;
    if ((seen & (seen - 1)) == 0) solver->rung = reuse->lowest_rung;
}
