/* The method for a preconditioner that solves the system outright. Further inner solves are iterative refinement. */
#include "krylov.h"

static void start(shard_krylov *krylov, shard_pass *pass) { shard_system_run(krylov->system, pass); }

static void step(shard_krylov *krylov) {
    shard_pass pass = {0};
    shard_pass_copy(&pass, krylov->x, shard_system_precondition(krylov->system, &pass, krylov->r, krylov->x));
    shard_system_run(krylov->system, &pass);
}

static void check(shard_krylov *krylov) {
    krylov->steps = 1;
    krylov->estimate = shard_epsilon(krylov->system->type);
    krylov->ending = SHARD_KRYLOV_REACHED;
}

const shard_krylov_method shard_substitution = {.name = "triangular", .start = start, .step = step, .check = check};
