/* What a solver that is used again learns from each solve: when to try a cheaper rung again, when to move up to
 * multigrid, and when multigrid needs new levels. */
#include "auto.h"
#include "thresholds.h"

/* Has multigrid choose its levels again with the next values, once they have grown slow. */
static void watch_levels(shard_solver *solver, double digits) {
    const double pace = (double)solver->reuse.steps / fmax(0.1, digits);
    if (solver->first_pace == 0) solver->first_pace = pace;
    solver->stale = solver->reuse.steps >= SHARD_STALE_STEPS && pace > SHARD_STALE_PACE * solver->first_pace;
}

/* After a solve with multigrid. If it was on trial and was no quicker, it waits until the steps have doubled. */
static void judge_trial(shard_solver *solver) {
    shard_reuse *reuse = &solver->reuse;
    if (reuse->steps_to_beat > 0 && SHARD_MULTIGRID_STEP_COST * reuse->steps > reuse->steps_to_beat) {
        reuse->steps_for_next_trial = 2 * reuse->steps_to_beat;
        reuse->needs_multigrid = false;
        shard_solver_replan(solver);
    }
    reuse->steps_to_beat = 0;
}

/* After a solve without. Multigrid that has just failed, or could not be built, waits likewise. */
static void consider_trial(shard_solver *solver) {
    shard_reuse *reuse = &solver->reuse;
    if (reuse->needs_multigrid || reuse->multigrid_failed) reuse->steps_for_next_trial = 2 * reuse->steps;
    reuse->multigrid_failed = false;
    reuse->needs_multigrid = reuse->steps >= SHARD_MULTIGRID_COST && reuse->steps >= reuse->steps_for_next_trial;
    const shard_ladder_facts facts = shard_solver_facts(solver);
    reuse->needs_multigrid &= shard_suits_multigrid(&facts); /* which takes smaller matrices in need */
    reuse->steps_to_beat = reuse->needs_multigrid ? reuse->steps : 0;
    if (reuse->needs_multigrid) shard_solver_replan(solver);
}

void shard_review_solve(shard_solver *solver, bool worked, double digits) {
    solver->reuse.worked = worked || shard_runs_fixed_steps(&solver->basic);
    if (shard_solver_has_multigrid(solver)) watch_levels(solver, digits);
    if (!worked && solver->rung > 0) shard_solver_replan(solver);
    if (!worked) return;
    if (solver->rung == solver->reuse.lowest_rung) solver->reuse.values_seen_above = 0;
    if (!solver->basic.precond.chosen || shard_runs_fixed_steps(&solver->basic)) return;
    if (shard_solver_has_multigrid(solver)) judge_trial(solver);
    else consider_trial(solver);
}

/* At the 1st, 2nd, 4th and 8th new values, and so on, so that failures take a vanishing share of the time. */
void shard_reconsider_rung(shard_solver *solver) {
    shard_reuse *reuse = &solver->reuse;
    if (solver->rung <= reuse->lowest_rung || solver->basic.options.keep_precond) return;
    const uint64_t seen = ++reuse->values_seen_above;
    if ((seen & (seen - 1)) == 0) solver->rung = reuse->lowest_rung;
}
