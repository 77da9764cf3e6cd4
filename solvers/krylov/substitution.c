/* The method for a preconditioner that solves the system outright. Further cycles are iterative refinement. */
#include "cycle.h"

static void start(shard_cycle *cycle, shard_pass *pass) { shard_system_run(cycle->system, pass); }

static void step(shard_cycle *cycle) {
    shard_pass pass = {0};
    shard_pass_copy(&pass, cycle->x, shard_system_precondition(cycle->system, &pass, cycle->r, cycle->x));
    shard_system_run(cycle->system, &pass);
}

static void check(shard_cycle *cycle) {
    cycle->steps = 1;
    cycle->estimate = shard_epsilon(cycle->system->type);
    cycle->ending = SHARD_CYCLE_REACHED;
}

const shard_krylov_method shard_substitution = {.name = "triangular", .start = start, .step = step, .check = check};
