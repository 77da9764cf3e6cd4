/* Watches a run between the steps of a cycle: for the monitor, the log and the profile, and for lack of progress. */
#include "run.h"

static const double progress_seconds = 2;

bool shard_has_diverged(const shard_cycle *cycle) { return cycle->estimate > 1e10; }

/* The steps in which an impatient rung must gain a digit, which grow with the cost of the rungs above it. Where
 * multigrid is slow on a self-adjoint matrix, those are seldom quicker; where it is slow on a flow, ILU often is. */
static double usual_wait(const shard_solver *solver) {
    const double root = sqrt((double)solver->system.layout->global);
    const bool rapid =
        shard_solver_rung(solver)->precond->rapid && !solver->self_adjoint && solver->near_null.count == 0;
    return rapid ? fmin(100, fmax(20, root / 20)) : fmin(1000, fmax(100, root));
}

/* Under a smooth load, CG's residual stays above b's for long, while its error falls all the time. That shows in the
 * energy: first the sum of the gains grows, and then a step's share of it shrinks. */
static bool has_gained_energy(shard_progress_marks *marks, const shard_cycle *cycle, double digit) {
    if (!cycle->method->is_cg || !(cycle->gain > 0)) return false;
    const double share = sqrt(cycle->gain / cycle->energy);
    const bool grew = digit * cycle->energy >= marks->energy, shrank = share <= digit * marks->gain;
    if (grew) marks->energy = cycle->energy;
    if (shrank) marks->gain = share;
    return grew || shrank;
}

bool shard_is_slow(shard_run *run, const shard_cycle *cycle, int64_t step) {
    const shard_solver *solver = run->iterates.solver;
    const int patience = shard_solver_rung(solver)->patience;
    const double residual = run->cycle_residual * cycle->estimate, digit = patience ? 0.1 : 0.5;
    const bool fell = residual <= digit * run->marks.residual;
    if (fell) run->marks.residual = residual;
    if (has_gained_energy(&run->marks, cycle, digit) || fell) run->marks.step = step;
    const double rows = (double)solver->system.layout->global, allowed = (double)solver->options.max_iterations;
    const double wait = patience ? patience * usual_wait(solver) : fmin(30 * rows, fmax(1000, allowed / 5));
    return (double)(step - run->marks.step) >= fmax(wait, (double)run->least_wait);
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

static void log_progress(shard_run *run, const shard_cycle *cycle, int64_t step, double residual) {
    const shard_solver *solver = run->iterates.solver;
    if (!shard_logs(solver->system.comm->context, SHARD_LOG_PROGRESS)) return;
    const double now = MPI_Wtime();
    if (run->next_log > 0 && now < run->next_log) return;
    if (run->next_log > 0)
        SHARD_LOG_ONCE(solver->system.comm, SHARD_LOG_PROGRESS, "%s with %s: %siteration %lld, residual %.2e",
                       cycle->method->name, shard_solver_rung(solver)->precond->name,
                       run->is_callers ? "" : "checking the error, ", (long long)step, residual);
    run->next_log = now + progress_seconds;
}

bool shard_observe(void *observer, const shard_cycle *cycle) {
    shard_run *run = observer;
    const shard_solver *solver = run->iterates.solver;
    const int64_t step = run->steps + cycle->steps;
    const double residual = run->iterates.current.residual * cycle->estimate;
    if (run->is_callers && cycle->steps > 0) shard_record_residual(step, residual);
    if (run->is_callers) call_monitor(run, step, residual);
    log_progress(run, cycle, step, residual);
    if (run->monitored || solver->system.failed) return true;
    if (shard_runs_fixed_steps(solver) || cycle->steps % cycle->period != 0) return false;
    return shard_has_diverged(cycle) || shard_is_slow(run, cycle, step);
}
