/* Watches a run between the steps of an inner solve: for the monitor, the log and the profile, and for lack of
 * progress. */
#include "run.h"

static const double progress_seconds = 2;

bool shard_has_diverged(const shard_krylov *krylov) { return krylov->estimate > 1e10; }

/* Under a smooth load, CG's residual stays above b's for long, while its error falls all the time. That shows in the
 * energy: first the sum of the gains grows, and then a step's share of it shrinks. */
static bool has_gained_energy(shard_progress_marks *marks, const shard_krylov *krylov, double digit) {
    if (!krylov->method->is_cg || !(krylov->gain > 0)) return false;
    const double share = sqrt(krylov->gain / krylov->energy);
    const bool grew = digit * krylov->energy >= marks->energy, shrank = share <= digit * marks->gain;
    if (grew) marks->energy = krylov->energy;
    if (shrank) marks->gain = share;
    return grew || shrank;
}

bool shard_is_slow(shard_run *run, const shard_krylov *krylov, int64_t step) {
    const shard_basic_solver *solver = run->iterates.solver;
    const double residual = run->start_residual * krylov->estimate, digit = solver->wait > 0 ? 0.1 : 0.5;
    const bool fell = residual <= digit * run->marks.residual;
    if (fell) run->marks.residual = residual;
    if (has_gained_energy(&run->marks, krylov, digit) || fell) run->marks.step = step;
    const double rows = (double)solver->system.layout->global, allowed = (double)solver->options.max_iterations;
    const double wait = solver->wait > 0 ? solver->wait : fmin(30 * rows, fmax(1000, allowed / 5));
    return (double)(step - run->marks.step) >= fmax(wait, (double)run->least_wait);
}

/* Notes where the run is, and returns where it was after a half to a quarter of its steps. */
static shard_milestone pass_milestone(shard_run *run, const shard_krylov *krylov, int64_t step) {
    shard_progress_marks *marks = &run->marks;
    if (marks->first.residual == 0)
        marks->first = marks->earlier = marks->later = marks->latest =
            (shard_milestone){run->start_residual, 0, run->steps};
    marks->latest = (shard_milestone){fmin(marks->latest.residual, run->start_residual * krylov->estimate),
                                      krylov->method->is_cg ? krylov->gain / krylov->scale / krylov->scale : 0, step};
    if (step - marks->first.step >= 2 * (marks->later.step - marks->first.step)) {
        marks->earlier = marks->later;
        marks->later = marks->latest;
    }
    return marks->earlier;
}

/* The steps that are still to come, at the recent pace, though a lull counts only half. CG's gains fall as the square
 * of its error, from the first steps on. Other methods may stand still until they are nearly done, so their slow start
 * says less. */
static double foresee_steps(shard_run *run, const shard_krylov *krylov, int64_t step) {
    const shard_basic_solver *solver = run->iterates.solver;
    const shard_milestone then = pass_milestone(run, krylov, step), first = run->marks.first, now = run->marks.latest;
    const bool has_gains = isnormal(now.gain);
    const double mean_over_last = krylov->energy / (double)krylov->steps / krylov->gain;
    const double by_gain = !has_gains ? 0 : log(isnormal(then.gain) ? then.gain / now.gain : mean_over_last) / 2;
    const double recent = fmax(log(then.residual / now.residual), by_gain) / (double)(now.step - then.step);
    const double done = (double)(step - first.step), overall = log(first.residual / now.residual) / done;
    const double pace = fmax(recent, (recent + overall) / 2), furthest = (has_gains ? 12 : 4) * done;
    const double left = pace > 0 ? fmin(furthest, log(krylov->estimate / krylov->target) / pace) : furthest;
    /* A probe of the error takes about half as many as the solve. */
    const bool probes = solver->options.check_error && !shard_trusts_precond(solver) && solver->known.probe_length == 0;
    return probes ? left + (done + left) / 2 : left;
}

static bool is_outrun(shard_run *run, const shard_krylov *krylov, int64_t step) {
    const shard_basic_solver *solver = run->iterates.solver;
    if (!solver->is_outrun || !run->is_callers || krylov->ending != SHARD_KRYLOV_RUNNING || krylov->steps == 0)
        return false;
    return solver->is_outrun(solver->owner, foresee_steps(run, krylov, step));
}

static void call_monitor(shard_run *run, int64_t step, double residual) {
    shard_system *system = &run->iterates.solver->system;
    const shard_monitor *monitor = &run->iterates.solver->options.monitor;
    if (!monitor->watch || step == run->watched) return;
    run->watched = step;
    int stop = monitor->watch(monitor->user, step, residual);
    system->status = shard_allreduce(system->comm, system->status, &stop, 1, MPI_INT, MPI_MAX);
    system->failed = system->status != SHARD_OK;
    run->monitored = stop;
}

static void log_progress(shard_run *run, const shard_krylov *krylov, int64_t step, double residual) {
    const shard_basic_solver *solver = run->iterates.solver;
    if (!shard_logs(solver->system.comm->context, SHARD_LOG_PROGRESS)) return;
    const double now = MPI_Wtime();
    if (run->next_log > 0 && now < run->next_log) return;
    if (run->next_log > 0)
        SHARD_LOG_ONCE(solver->system.comm, SHARD_LOG_PROGRESS, "%s with %s: %siteration %lld, residual %.2e",
                       krylov->method->name, solver->precond.name, run->is_callers ? "" : "checking the error, ",
                       (long long)step, residual);
    run->next_log = now + progress_seconds;
}

bool shard_observe(void *observer, const shard_krylov *krylov) {
    shard_run *run = observer;
    const shard_basic_solver *solver = run->iterates.solver;
    const int64_t step = run->steps + krylov->steps;
    const double residual = run->iterates.current.residual * krylov->estimate;
    if (run->is_callers && krylov->steps > 0) shard_record_residual(step, residual);
    if (run->is_callers) call_monitor(run, step, residual);
    log_progress(run, krylov, step, residual);
    if (run->monitored || solver->system.failed) return true;
    if (shard_runs_fixed_steps(solver) || krylov->steps % krylov->period != 0) return false;
    return shard_has_diverged(krylov) || shard_is_slow(run, krylov, step) || is_outrun(run, krylov, step);
}
