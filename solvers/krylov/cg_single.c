/* Conjugate gradients with one sum a step, after Chronopoulos and Gear. Both forms multiply the preconditioned residual
 * u, and not the direction p, so that all of a step's dot products are at hand together; s = A p comes by recurrence.
 *
 * The pipelined form, after Ghysels and Vanroose, has recurrences for u and w = A u too, so that it can precondition
 * and multiply while the sum travels. Rounding parts them from their definitions, which replace them at intervals. */
#include "cg.h"

/* The pipelined form adds q = M s, z = A q, m = M w, n = A m, and the first residual. */
enum { U, W, P, S, Q, Z, M, N, FIRST_R, PIPELINED_VECTORS };
/* DRIFT is the square of what a replacement changed in r. */
enum { NEW_RHO = SHARD_SLOT_OWN, DELTA, SQUARE_NORM, DRIFT, RHO, ALPHA, BETA, T };
enum { SINGLE_VECTORS = S + 1, SUMS = DRIFT - NEW_RHO, REPLACEMENT_PERIOD = 50 };

static const shard_instruction begin[] = {
    {SHARD_DIVIDE, ALPHA, NEW_RHO, DELTA},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_BREAKDOWN, ALPHA, 0},
    {SHARD_COPY, RHO, NEW_RHO, 0},
};

/* Judges the step just taken, and finds the next. Its curvature is delta - beta rho / alpha. */
static const shard_instruction advance[] = {
    SHARD_CG_JUDGE_STEP(SQUARE_NORM, ALPHA, RHO),
    {SHARD_DIVIDE, BETA, NEW_RHO, RHO},
    {SHARD_COPY, RHO, NEW_RHO, 0},
    {SHARD_DIVIDE, T, RHO, ALPHA},
    {SHARD_MULTIPLY, T, T, BETA},
    {SHARD_SUBTRACT, T, DELTA, T},
    {SHARD_DIVIDE, DELTA, RHO, T},
    {SHARD_STOP_IF_NONFINITE, SHARD_CYCLE_RESTART, DELTA, 0},
    {SHARD_MULTIPLY, T, DELTA, ALPHA},
    {SHARD_COPY, ALPHA, DELTA, 0},
    {SHARD_STOP_IF_AT_MOST, SHARD_CYCLE_INDEFINITE, T, SHARD_SLOT_TOLERANCE},
};

static void *vector(const shard_cycle *cycle, int index) { return shard_vector_at(cycle->work, index); }

/* Without a preconditioner, u is r, q is s, and m is w. */
static void *preconditioned(const shard_cycle *cycle, const void *x, int index) {
    return (void *)shard_system_preconditioned(cycle->system, x, vector(cycle, index));
}

/* p = u + beta p, s = w + beta s, x += alpha p, r -= alpha s */
static void move(const shard_cycle *cycle, shard_pass *pass) {
    void *p = vector(cycle, P), *s = vector(cycle, S);
    shard_pass_combine(pass, p, shard_plus(cycle, BETA), p, shard_constant(1), preconditioned(cycle, cycle->r, U));
    shard_pass_add(pass, cycle->x, shard_plus(cycle, ALPHA), p);
    shard_pass_combine(pass, s, shard_plus(cycle, BETA), s, shard_constant(1), vector(cycle, W));
    shard_pass_add(pass, cycle->r, shard_minus(cycle, ALPHA), s);
}

/* u and w from r, and this rank's share of the sums. */
static void derive(shard_cycle *cycle, shard_pass *pass) {
    shard_cg_measure(cycle, pass, SQUARE_NORM, vector(cycle, W));
    if (pass->count + 2 > SHARD_MAX_STEPS) shard_system_run(cycle->system, pass);
    const void *u = shard_system_precondition(cycle->system, pass, cycle->r, vector(cycle, U));
    shard_pass_dot(pass, shard_slot(cycle, NEW_RHO), cycle->r, u);
    shard_system_run(cycle->system, pass);
    shard_system_multiply(cycle->system, u, vector(cycle, W), u, shard_slot(cycle, DELTA));
}

static void start_single(shard_cycle *cycle, shard_pass *pass) {
    shard_pass_set(pass, vector(cycle, P), 0);
    shard_pass_set(pass, vector(cycle, S), 0);
    derive(cycle, pass);
    shard_cycle_calculate(cycle, NEW_RHO, SUMS, begin, sizeof begin);
}

static void step_single(shard_cycle *cycle) {
    shard_pass pass = {0};
    move(cycle, &pass);
    derive(cycle, &pass);
    shard_cycle_calculate(cycle, NEW_RHO, SUMS, advance, sizeof advance);
}

/* y = M x, and then the product of that. */
static void precondition_and_multiply(shard_cycle *cycle, int x, int y, int product) {
    shard_pass pass = {0};
    const void *factor = shard_system_precondition(cycle->system, &pass, vector(cycle, x), vector(cycle, y));
    shard_system_run(cycle->system, &pass);
    shard_system_multiply(cycle->system, factor, vector(cycle, product), NULL, NULL);
}

static void sum_and_look_ahead(shard_cycle *cycle, int count) {
    shard_scalar *sums = shard_slot(cycle, NEW_RHO);
    shard_system_begin_sum(cycle->system, sums, count);
    if (cycle->sums_within) shard_system_end_sum(cycle->system, sums, count);
    precondition_and_multiply(cycle, W, M, N);
    if (!cycle->sums_within) shard_system_end_sum(cycle->system, sums, count);
}

static void start_pipelined(shard_cycle *cycle, shard_pass *pass) {
    shard_pass_copy(pass, vector(cycle, FIRST_R), cycle->r);
    for (int index = P; index <= Z; index++) shard_pass_set(pass, vector(cycle, index), 0);
    shard_system_run(cycle->system, pass);
    derive(cycle, pass);
    sum_and_look_ahead(cycle, SUMS);
    shard_cycle_calculate(cycle, 0, 0, begin, sizeof begin);
}

/* q = m + beta q, z = n + beta z, u -= alpha q, w -= alpha z, and this rank's share of the sums. */
static void recur(shard_cycle *cycle, shard_pass *pass) {
    void *u = preconditioned(cycle, cycle->r, U), *w = vector(cycle, W), *q = vector(cycle, Q), *z = vector(cycle, Z);
    if (u != cycle->r) {
        shard_pass_combine(pass, q, shard_plus(cycle, BETA), q, shard_constant(1), vector(cycle, M));
        shard_pass_add(pass, u, shard_minus(cycle, ALPHA), q);
    }
    shard_pass_dot(pass, shard_slot(cycle, NEW_RHO), cycle->r, u);
    shard_system_run(cycle->system, pass);
    shard_pass_combine(pass, z, shard_plus(cycle, BETA), z, shard_constant(1), vector(cycle, N));
    shard_pass_add(pass, w, shard_minus(cycle, ALPHA), z);
    shard_pass_dot(pass, shard_slot(cycle, DELTA), u, w);
    shard_cg_measure(cycle, pass, SQUARE_NORM, vector(cycle, N));
    shard_system_run(cycle->system, pass);
}

/* Makes all but x and p anew from those two. m and n are free until the sum begins. */
static void replace(shard_cycle *cycle, shard_pass *pass) {
    shard_system *system = cycle->system;
    void *r = cycle->r, *fresh = vector(cycle, N), *change = vector(cycle, M);
    shard_system_run(system, pass);
    shard_system_multiply(system, vector(cycle, P), vector(cycle, S), NULL, NULL);
    precondition_and_multiply(cycle, S, Q, Z);
    shard_system_multiply(system, cycle->x, fresh, NULL, NULL);
    shard_pass_combine(pass, fresh, shard_constant(-1), fresh, shard_constant(1), vector(cycle, FIRST_R));
    shard_pass_combine(pass, change, shard_constant(-1), r, shard_constant(1), fresh);
    if (cycle->weights) shard_pass_multiply(pass, change, cycle->weights, change);
    shard_pass_dot(pass, shard_slot(cycle, DRIFT), change, change);
    shard_pass_copy(pass, r, fresh);
    derive(cycle, pass);
}

static void step_pipelined(shard_cycle *cycle) {
    /* A replacement that changes r by half its length leaves p no use. */
    static const shard_instruction check_drift[] = {{SHARD_ADD, T, DRIFT, DRIFT},
                                                    {SHARD_ADD, T, T, T},
                                                    {SHARD_STOP_IF_AT_MOST, SHARD_CYCLE_RESTART, SQUARE_NORM, T}};
    const bool replacing = (cycle->queued + 1) % REPLACEMENT_PERIOD == 0;
    shard_pass pass = {0};
    move(cycle, &pass);
    (replacing ? replace : recur)(cycle, &pass);
    sum_and_look_ahead(cycle, SUMS + replacing);
    shard_cycle_calculate(cycle, 0, 0, advance, sizeof advance);
    if (replacing) shard_cycle_calculate(cycle, 0, 0, check_drift, sizeof check_drift);
}

/* Rounding can turn a pipelined step round too, so that is a cause to restart and proves nothing of the matrix. */
static double pipelined_tolerance(const shard_cycle *cycle) {
    (void)cycle;
    return 0;
}

static void finish_pipelined(shard_cycle *cycle) {
    if (cycle->ending == SHARD_CYCLE_INDEFINITE) cycle->ending = SHARD_CYCLE_RESTART;
}

static const void *preconditioned_residual(const shard_cycle *cycle) { return vector(cycle, U); }

const shard_krylov_method shard_cg_single = {.name = "cg",
                                             .is_cg = true,
                                             .weighs = true,
                                             .vectors = SINGLE_VECTORS,
                                             .tolerance = shard_cg_tolerance,
                                             .start = start_single,
                                             .step = step_single,
                                             .preconditioned_residual = preconditioned_residual};

const shard_krylov_method shard_cg_pipelined = {.name = "cg",
                                                .is_cg = true,
                                                .weighs = true,
                                                .vectors = PIPELINED_VECTORS,
                                                .tolerance = pipelined_tolerance,
                                                .start = start_pipelined,
                                                .step = step_pipelined,
                                                .finish = finish_pipelined};
