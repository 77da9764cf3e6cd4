/* The solve, which the library does where the options place it. */
#include "job.h"

/* Learns where the work is done. The command's own handle goes, so that the library can let a moved original go. */
static shard_status start_solver(job *run) {
    shard_solver_info info;
    show_progress("partitioning");
    charge(run, PHASE_SETUP);
    CHECK(shard_solver_create(run->a, &run->options.solver, &run->solver));
    CHECK(shard_solver_describe(run->solver, &info));
    shard_dist_matrix_destroy(run->a);
    run->a = NULL;
    run->seconds[PHASE_START] += info.start_seconds;
    run->clock += info.start_seconds;
    run->split = (shard_redistribution_info){.matrix = info.matrix, .partition = info.partition, .ranks = info.ranks};
    if (info.moved) CHECK(shard_redistribution_describe(info.redistribution, &run->split));
    else MPI_Allreduce(&info.local_ghosts, &run->split.ghosts, 1, MPI_INT64_T, MPI_SUM, crew());
    run->move_seconds -= info.move_seconds; /* which end_solver() counts */
    charge_move(run);
    if (run->options.solver.one_rank_per_gpu) CHECK(follow_to_gpus(run, info.comm));
    report_partition(run);
    charge(run, PHASE_SETUP);
    return SHARD_OK;
}

/* Without a guess, x starts as b and is solved for in place. The set-up comes before b = A x*, since it frees a moved
 * original. */
static shard_status solve(job *run) {
    block *b = run->guess_input ? &run->b : &run->x;
    shard_solver_info info;
    run->exact_known = !run->options.rhs_file && !run->options.rhs_ones;
    show_progress("setting up");
    CHECK(load_vectors(run, run->rows, b));
    if (run->guess_input) CHECK(read_vectors(run, run->guess_input, &run->x));
    CHECK(shard_solver_setup(run->solver));
    CHECK(shard_solver_describe(run->solver, &info));
    if (run->exact_known) CHECK(apply_matrix(run, info.redistribution, multiply, b));
    return shard_solver_solve(run->solver, b->part, run->x.part, &run->result);
}

/* Its memory goes before x is written. All its time but for the iterations is set-up. */
static void end_solver(job *run) {
    shard_solver_info info = {0};
    shard_solver_describe(run->solver, &info);
    run->levels = *info.multigrid;
    run->move_seconds += info.move_seconds;
    shard_solver_destroy(run->solver);
    run->solver = NULL;
    run->split.matrix = NULL;
    charge(run, PHASE_SETUP);
    run->seconds[PHASE_SETUP] -= run->result.solve_seconds;
    run->seconds[PHASE_SOLVE] += run->result.solve_seconds;
}

shard_status solve_system(job *run) {
    CHECK(give_hints(run));
    CHECK(start_solver(run));
    const shard_status status = solve(run);
    end_solver(run);
    if (status == SHARD_ERR_SINGULAR) { /* the preconditioner that was asked for cannot be built */
        run->result.residual = run->result.scaled_residual = run->result.estimated_error = NAN;
        end_unsolved(run, shard_stop_reason_name(SHARD_STOP_BREAKDOWN), EXIT_NOT_CONVERGED, shard_last_error());
        return SHARD_OK;
    }
    CHECK(status);
    const shard_stop_reason reason = run->result.reason;
    run->status = shard_stop_reason_name(reason);
    if (reason == SHARD_STOP_NONFINITE) {
        end_unsolved(run, run->status, EXIT_BAD_INPUT, NULL);
        return SHARD_OK;
    }
    if (run->exact_known) CHECK(distance_from_exact(run, &run->x, &run->error));
    report_result(run);
    if (reason != SHARD_STOP_CONVERGED) end_unsolved(run, run->status, EXIT_NOT_CONVERGED, NULL);
    run->clock = MPI_Wtime();
    return write_result(run, reason == SHARD_STOP_CONVERGED);
}
